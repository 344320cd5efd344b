//! Why the network would refuse a plan, as far as the mirror node can tell. A dry run gives it as
//! advice, and a list is not begun against it. Nothing's safety rests on it: the mirror lags, and the
//! ledger can change before the real call.
//!
//! As with Effects, the checks do no I/O. They name the records that they lack, and run again
//! once those are fetched.

mod entities;
mod ledger;
mod payments;
mod requests;
mod tokens;

use std::collections::HashSet;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use tokio::time::timeout;

use self::ledger::Ledger;
use self::requests::{Answers, Request};
use crate::effects::Facts;
use crate::wire::{Body, Data, pb, schedule, split};
use crate::{Address, Context, Effects, EntityId, Needs, Party, Plan, Result, effects};

const PATIENCE: Duration = Duration::from_secs(15);
/// How many failures are spelled out.
const SHOWN: usize = 20;

#[derive(Default)]
pub(crate) struct Forecast {
    pub(crate) failures: Vec<Obstacle>,
    /// Whether the mirror node left some question unanswered.
    is_incomplete: bool,
}

/// A reason for which the network would refuse a transaction.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Obstacle {
    /// The name of Hedera's status.
    pub code: &'static str,
    /// The same in words.
    pub reason: String,
    /// The row that it is about, unless it is about the whole plan.
    #[serde(skip)]
    pub blamed: Option<Blamed>,
    /// Whether the call would succeed, and the transaction in its schedule would fail.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) scheduled: bool,
}

/// A row of a list.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Blamed {
    /// The one that pays this account.
    Payee(pb::AccountId),
    /// The one that sends this NFT.
    Serial(i64),
}

/// What need not be asked again.
#[derive(Default)]
pub(crate) struct Known(Answers);

impl Known {
    pub(crate) fn of(facts: &Facts) -> Self {
        let answer = |(account, token, record): (_, _, Option<_>)| {
            let page = json!({ "tokens": record.as_slice() });
            (Request::Holding(account, token), Some(page))
        };
        Self(facts.holdings().map(answer).collect())
    }
}

impl Obstacle {
    /// All that stands in the way of a list's plan.
    pub async fn find(plan: &Plan, cx: &Context) -> Result<Vec<Self>> {
        cx.mirror().catch_up().await;
        let needs = Needs::default().complete_effects().fee_estimate();
        let mut facts = Facts::new(&needs, cx)?;
        let each = effects::assess(&plan.bodies, &mut facts, &needs, cx).await?;
        obstacles(plan, &Effects::combine(&each), Known::of(&facts), cx).await
    }
}

/// All that stands in the way of a list, however long that takes to find. The sender of a scheduled
/// one has time to find the money.
pub(crate) async fn obstacles(
    plan: &Plan,
    effects: &Effects,
    Known(mut answers): Known,
    cx: &Context,
) -> Result<Vec<Obstacle>> {
    ask(plan, effects, &mut answers, cx).await?;
    let (_, mut found) = check(plan, effects, &answers, cx)?;
    found.retain(|it| !it.scheduled || it.blamed.is_some());
    Ok(found)
}

/// What can be found soon.
pub(crate) async fn of(plan: &Plan, effects: &Effects, cx: &Context) -> Forecast {
    let mut answers = Answers::new();
    let asked = timeout(PATIENCE, ask(plan, effects, &mut answers, cx)).await;
    let Ok((_, failures)) = check(plan, effects, &answers, cx) else {
        return Forecast::default();
    };
    Forecast {
        is_incomplete: !matches!(asked, Ok(Ok(()))),
        ..Forecast::from(failures)
    }
}

/// Fetches until the checks lack nothing.
async fn ask(plan: &Plan, effects: &Effects, answers: &mut Answers, cx: &Context) -> Result<()> {
    loop {
        let (wanted, _) = check(plan, effects, answers, cx)?;
        if wanted.is_empty() {
            return Ok(());
        }
        requests::fetch(wanted, answers, cx.mirror()).await?;
    }
}

fn check(
    plan: &Plan,
    effects: &Effects,
    answers: &Answers,
    cx: &Context,
) -> Result<(HashSet<Request>, Vec<Obstacle>)> {
    let alias = |party| match party {
        Party::Account(address) => Some(address.into()),
        Party::Key(key) => Some(Address::Key(key).into()),
        _ => None,
    };
    let new_accounts = effects.new_accounts().into_iter().filter_map(alias);
    let new_accounts = new_accounts.collect();
    let mut ledger = Ledger::new(answers, &new_accounts, cx.payer()?, cx);
    ledger.check_plan(plan, effects);
    Ok(ledger.finish())
}

impl From<Vec<Obstacle>> for Forecast {
    fn from(mut failures: Vec<Obstacle>) -> Self {
        failures.dedup_by(|a, b| (&a.reason, a.scheduled) == (&b.reason, b.scheduled));
        failures.truncate(SHOWN);
        Self {
            failures,
            is_incomplete: false,
        }
    }
}

impl Forecast {
    pub(crate) fn unanswered() -> Self {
        Self {
            failures: Vec::new(),
            is_incomplete: true,
        }
    }

    pub(crate) fn in_words(&self) -> impl Iterator<Item = String> {
        let failures = self.failures.iter().map(|failure| {
            let Obstacle { code, reason, .. } = failure;
            match failure.scheduled {
                true => format!(
                    "As things stand, the scheduled transaction would fail with {code}: {reason}."
                ),
                false => format!("It would fail with {code}: {reason}."),
            }
        });
        let doubt = "The mirror node did not answer every question, so the call may fail for a reason that is not shown.";
        failures.chain(self.is_incomplete.then(|| doubt.to_owned()))
    }
}

impl Ledger<'_> {
    fn check_plan(&mut self, plan: &Plan, effects: &Effects) {
        // A later transaction of an ordered plan may rest on what an earlier one does.
        let is_payment = |body: &Body| {
            matches!(
                body.data,
                Some(Data::CryptoTransfer(_) | Data::TokenAirdrop(_))
            )
        };
        let stand_alone = plan.independent || plan.bodies.iter().all(is_payment);
        let bodies = split::with_mints_joined(&plan.bodies);
        for body in bodies.iter().take(if stand_alone { usize::MAX } else { 1 }) {
            self.check(body);
        }
        self.check_balances(effects);
    }

    /// `None` ends the checks of one thing, because it fails or a record is lacking.
    fn check(&mut self, body: &Body) -> Option<()> {
        let data = body.data.as_ref()?;
        match data {
            Data::CryptoTransfer(transfer) => {
                let hbar = transfer
                    .transfers
                    .iter()
                    .flat_map(|list| &list.account_amounts);
                hbar.for_each(|entry| _ = self.check_hbar(entry));
                self.check_token_lists(&transfer.token_transfers, false)
            }
            Data::TokenAirdrop(airdrop) => self.check_token_lists(&airdrop.token_transfers, true),
            Data::ScheduleCreate(create) => {
                let named = self.account_if_named(&create.payer_account_id)?;
                self.check_scheduled(&schedule::scheduled_body(data)?, named)
            }
            _ => self
                .check_token_change(data)
                .and(self.check_entity_change(data)),
        }
    }

    fn check_scheduled(&mut self, body: &Body, payer: EntityId) -> Option<()> {
        // The schedule gathers signatures of its own.
        (self.payer, self.is_scheduled) = (payer, true);
        let checked = self.check(body);
        (self.payer, self.is_scheduled) = (self.fee_payer, false);
        checked
    }
}
