//! Why the network would refuse a plan, as far as the mirror node can tell. It is advice for a dry
//! run, and decides nothing: the mirror lags, and the ledger can change before the real call.
//!
//! As with Effects, the checks do no I/O. They name the records that they lack, and run again
//! once those are fetched.

mod entities;
mod ledger;
mod payments;
mod tokens;

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde::Serialize;
use tokio::time::{Instant, timeout_at};

use self::ledger::{Ledger, Request};
use crate::wire::{Body, Data, schedule};
use crate::{Context, Effects, EntityId, Plan};

const PARALLEL_LOOK_UPS: usize = 8;
const PATIENCE: Duration = Duration::from_secs(15);
/// How many failures are spelled out.
const SHOWN: usize = 20;

#[derive(Default)]
pub(crate) struct Forecast {
    pub(crate) failures: Vec<Failure>,
    /// Whether the mirror node left some question unanswered.
    is_incomplete: bool,
}

#[derive(Clone, PartialEq, Serialize)]
pub(crate) struct Failure {
    /// The name of Hedera's status.
    pub(crate) code: &'static str,
    pub(crate) reason: String,
    /// Whether the call would succeed, and the transaction in its schedule would fail.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) scheduled: bool,
}

pub(crate) async fn of(plan: &Plan, effects: &Effects, cx: &Context) -> Forecast {
    let Ok(payer) = cx.payer() else {
        return Forecast::default();
    };
    let deadline = Instant::now() + PATIENCE;
    let mut answers = HashMap::new();
    let mut is_incomplete = false;
    loop {
        let mut ledger = Ledger::new(&answers, payer, cx);
        ledger.check_plan(plan, effects);
        let (wanted, mut failures) = ledger.finish();
        if wanted.is_empty() || is_incomplete {
            failures.truncate(SHOWN);
            return Forecast {
                failures,
                is_incomplete,
            };
        }
        is_incomplete = !fetch(wanted, &mut answers, deadline, cx).await;
    }
}

/// False if some request failed, or the time ran out.
async fn fetch(
    wanted: HashSet<Request>,
    answers: &mut HashMap<Request, ledger::Answer>,
    deadline: Instant,
    cx: &Context,
) -> bool {
    let mut replies = stream::iter(wanted)
        .map(|request| async move { (request.send(cx.mirror()).await, request) })
        .buffer_unordered(PARALLEL_LOOK_UPS);
    loop {
        match timeout_at(deadline, replies.next()).await {
            Ok(Some((Ok(answer), request))) => drop(answers.insert(request, answer)),
            Ok(None) => return true,
            Ok(Some((Err(_), _))) | Err(_) => return false,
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
            let Failure { code, reason, .. } = failure;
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
        for body in plan
            .bodies
            .iter()
            .take(if stand_alone { usize::MAX } else { 1 })
        {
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
