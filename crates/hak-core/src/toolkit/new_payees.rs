//! Asking about a payee once, and remembering the answer.
//!
//! A payee is known by a spend that is reserved and settled with the approved transaction. So it is
//! known only if that transaction took effect, and a guard's seal covers the record.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use hak_payment::{Cost, JudgedPlan};

use super::call_run::CallRun;
use super::catalog::Rule;
use super::judge::STAGE;
use super::{payees, quotas};
use crate::gate::{Driver, Stop};
use crate::journal::sameness::name_of;
use crate::journal::transaction::cost;
use crate::store::Meter;
use crate::{Action, Effect, Effects, Measure, Party, Quota, Reason, Verdict};

/// How many payees a message names.
const SHOWN: usize = 10;

impl CallRun {
    /// Objects if any of the quota's payees is new, and gives those that a human is asked about.
    pub(super) async fn ask_about_new_payees(
        &self,
        rule: &Rule,
        quota: &Quota,
        driver: &Driver,
    ) -> Result<Vec<Party>, Stop> {
        let meter = Meter {
            measures: vec![Measure::APPROVED_PAYEE.to_owned()],
            ..quotas::meter(rule, quota, &driver.stored.scope)
        };
        let store = &*driver.backend.journal.store;
        let new = payees::never_paid(&quota.unlisted_payees, &meter, store, &self.context).await;
        let mut new = new.map_err(|error| self.block_on(rule, STAGE, &error))?;
        if !new.is_empty() {
            self.note(rule, STAGE, Verdict::Block(reason(&rule.info.name, &new)))?;
        }
        new.retain(|_| rule.info.action == Action::Ask);
        Ok(new)
    }
}

fn reason(policy: &str, new: &[Party]) -> Reason {
    let shown: Vec<_> = new.iter().take(SHOWN).map(Party::to_string).collect();
    let list = shown.join(", ");
    let facts = match new.len() {
        1 => format!("{list} is a new payee"),
        count @ ..=SHOWN => format!("{count} payees are new: {list}"),
        count => format!("{count} payees are new: {list} and {} more", count - SHOWN),
    };
    let facts = format!("Policy \"{policy}\": {facts}.");
    Reason::new(format!(
        "{facts} Only the owner's contacts and payees that the owner has approved would pass."
    ))
    .when_asking(format!(
        "{facts} The owner must approve the first payment to each payee."
    ))
    .with("payees", shown)
    .with("payeeCount", new.len())
}

/// Has each transaction of an approved plan record which of `new` it gives something of value.
/// A key or a role is no payment, so it makes nobody known.
pub(super) fn remember(new: &HashSet<Party>, plan: &mut JudgedPlan, each: &[Effects]) {
    if new.is_empty() {
        return;
    }
    for (transaction, effects) in plan.transactions.iter_mut().zip(each) {
        let of_value = effects.items().iter().filter(|it| it.asset.is_some());
        // An initial balance names no recipient, and is a payment to whoever has the account's key.
        let payments = effects.payments().map(|(_, to, ..)| to);
        let paid = of_value.filter_map(Effect::recipient).chain(payments);
        let paid = paid.filter(|it| new.contains(it));
        let names: BTreeSet<_> = paid.map(name_of).collect();
        let record = |name| Cost {
            recipient: Some(name),
            ..cost(Measure::APPROVED_PAYEE, 1)
        };
        (Arc::make_mut(transaction).costs).extend(names.into_iter().map(record));
    }
}
