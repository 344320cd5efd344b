//! The owner's names in what agents and approvers are told. The journal's words have ids alone,
//! so a name is always the one that is in force when they are shown.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use hak_payment::{Payment, Row};
use serde_json::Value;

use super::call_run::CallRun;
use super::catalog::PAID_ROWS_PARAM;
use super::tool_state::ToolState;
use super::{Approval, CallRecord, Toolkit};
use crate::names::folded;
use crate::text::quote;
use crate::{Address, Context, Effects, Error, Party, Result, Status, ToolResult, codes};

/// An approval is shown with bare ids rather than wait longer for the mirror node.
const LOOK_UP_LIMIT: Duration = Duration::from_secs(3);
const PARALLEL_LOOK_UPS: usize = 8;
/// How many names follow the message of a tool whose words are not labelled.
const MAX_LISTED: usize = 20;

impl CallRun {
    /// The names of what a new payment involves, by id, for the journal.
    pub(super) fn names_in(&self, effects: &Effects) -> BTreeMap<Address, String> {
        let cx = &self.context;
        if cx.names().is_empty() {
            return BTreeMap::new();
        }
        let name = |id: Address| {
            let name = cx.contact_of(id).or_else(|| cx.names().of_token(id.id()?));
            Some((id, name?.to_owned()))
        };
        let all = recipients(effects).chain(self.call.named.iter().copied());
        all.filter_map(name).collect()
    }

    /// Refuses to mend a list by paying `unpaid` to a contact whom `payer` has paid at another account.
    pub(super) fn refuse_moved_payees<'a>(
        &self,
        unpaid: impl Iterator<Item = &'a Row>,
        payer: &Payment,
    ) -> Result<()> {
        let (cx, then) = (&self.context, ToolState::names_of(payer));
        let paid_to = |row: &Row| Some((then.get(&row.to.parse().ok()?)?, row.asset.clone()));
        let paid = payer.paid_rows().filter_map(paid_to);
        let paid: BTreeSet<_> = paid.map(|(name, asset)| (folded(name), asset)).collect();
        for row in unpaid {
            if let Some(name) = row.to.parse().ok().and_then(|it| cx.contact_of(it))
                && paid.contains(&(folded(name), row.asset.clone()))
            {
                let problem = format!(
                    "{} was paid while that name stood for another account, so nothing was signed. Take that payee out of the list. If they are still owed the money, pay them in a separate call",
                    quote(name)
                );
                return Err(Error::invalid_param(PAID_ROWS_PARAM, problem));
            }
        }
        Ok(())
    }

    /// Puts names beside the ids in `result`. A second time changes nothing.
    pub(super) fn add_names(&self, result: &mut ToolResult) {
        let cx = &self.context;
        if cx.names().is_empty() {
            return;
        }
        let is_the_kits = cx.dry_run
            || result.status() == Status::PendingApproval
            || result.error_code() == Some(codes::POLICY_BLOCKED);
        let output = &mut result.output;
        if !self.entry.labels_ids && !is_the_kits {
            // Its words may hold a stranger's unquoted, so only its parameters are known to be ids.
            let named = self.call.named.iter().take(MAX_LISTED);
            let named: Vec<_> = named.map(|it| cx.label(&it.to_string())).collect();
            let line = format!("\nThe call names {}.", named.join(", "));
            if !named.is_empty() && !output.message.contains(&line) {
                output.message.push_str(&line);
            }
            return;
        }
        output.message = cx.label(&output.message);
        for key in ["summary", "asks"] {
            let lines = output.raw.get_mut(key).and_then(Value::as_array_mut);
            for line in lines.into_iter().flatten() {
                if let Value::String(line) = line {
                    *line = cx.label(line);
                }
            }
        }
        let verdicts = output.raw.get_mut("verdicts").and_then(Value::as_array_mut);
        for verdict in verdicts.into_iter().flatten() {
            if let Some(Value::String(message)) = verdict.get_mut("message") {
                *message = cx.label(message);
            }
        }
    }
}

impl Toolkit {
    /// `approval` with names beside its ids.
    pub(super) async fn with_names(&self, mut approval: Approval, payment: &Payment) -> Approval {
        let cx = self.current().context();
        if cx.names().has_evm_contacts() {
            let looking = learn_aliases(&approval.effects, &cx);
            tokio::time::timeout(LOOK_UP_LIMIT, looking).await.ok();
        }
        let lines = approval.summary.iter_mut().chain(&mut approval.asks);
        for line in lines.chain([&mut approval.total]) {
            *line = cx.label(line);
        }
        approval.asks.extend(changes_since(payment, &cx));
        approval
    }
}

impl CallRecord {
    pub(super) fn with_names(mut self, cx: &Context) -> Self {
        let rows = self.steps.iter_mut().flat_map(|step| &mut step.rows);
        rows.for_each(|row| *row = cx.label(row));
        // A failure may be in a tool's own words.
        if self.outcome == "PENDING_APPROVAL" {
            self.message = cx.label(&self.message);
        }
        self
    }
}

/// Says which names have come to mean something else since `payment` was made, if any has.
pub(super) fn changes_since(payment: &Payment, cx: &Context) -> Option<String> {
    let names = Some(cx.names()).filter(|it| !it.is_empty())?;
    let change = |(then, name): (Address, String)| {
        let now = (names.account(&name)).or_else(|| names.token(&name).map(Address::Id))?;
        // An EVM address may be the same account.
        let differs = now != then && now.id().is_some() == then.id().is_some();
        differs.then(|| {
            format!(
                "{} stood for {then}, and is now {name} ({now})",
                quote(&name)
            )
        })
    };
    let changes = ToolState::names_of(payment).into_iter().filter_map(change);
    let changes: Vec<_> = changes.take(MAX_LISTED).collect();
    (!changes.is_empty()).then(|| {
        format!(
            "When this call was made, {}. The call is still for the earlier id.",
            changes.join("; ")
        )
    })
}

pub(super) fn recipients(effects: &Effects) -> impl Iterator<Item = Address> + use<> {
    (effects.recipients().into_iter()).filter_map(|party| match party {
        Party::Account(account) => Some(account),
        _ => None,
    })
}

/// Effects know an account by its number, and a contact may be listed by its EVM address.
async fn learn_aliases(effects: &Effects, cx: &Context) {
    let unnamed = recipients(effects).filter(|it| cx.contact_of(*it).is_none());
    stream::iter(unnamed.filter_map(Address::id).collect::<Vec<_>>())
        .for_each_concurrent(PARALLEL_LOOK_UPS, |id| cx.mirror().learn_alias(id))
        .await;
}
