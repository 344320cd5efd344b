//! What became of a schedule. Its receipt does not say, since the transaction inside has its own.

use std::time::Duration;

use base64::prelude::*;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::{Output, hints};
use crate::id::ledger_time;
use crate::network::{not_found, records, system_calls};
use crate::wire::{Data, decode_whole, pb, schedule};
use crate::{Context, EntityId, Result, TransactionId};

/// For a schedule that names no expiry.
const DEFAULT_LIFETIME: SignedDuration = SignedDuration::from_mins(30);
/// The call's own transaction is settled, so a mirror node that lags must not hold it up for long.
const PATIENCE: Duration = Duration::from_secs(10);

/// Whether a schedule has run, with what result, and whether it can still be cancelled.
#[derive(Clone, Debug)]
pub struct ScheduleStatus {
    id: EntityId,
    state: State,
}

#[derive(Clone, Debug)]
enum State {
    Pending {
        expiry: String,
        waits: bool,
        has_admin_key: bool,
    },
    Executed {
        at: Timestamp,
        result: Option<String>,
        was_early: bool,
    },
    Deleted,
    Expired {
        expiry: String,
    },
    Unknown,
}

#[derive(Deserialize)]
struct Record {
    admin_key: Option<records::Key>,
    consensus_timestamp: Option<String>,
    deleted: Option<bool>,
    executed_timestamp: Option<String>,
    expiration_time: Option<String>,
    payer_account_id: Option<EntityId>,
    transaction_body: Option<String>,
    wait_for_expiry: Option<bool>,
}

impl ScheduleStatus {
    /// Reads it from the mirror node.
    pub async fn of(id: EntityId, cx: &Context) -> Result<Self> {
        let record = cx
            .mirror()
            .get::<Record>(&format!("/api/v1/schedules/{id}"))
            .await?;
        let record = record.ok_or_else(|| not_found("schedule", id))?;
        let time = |field: &Option<String>| field.as_deref().and_then(ledger_time);
        let (named_expiry, waits) = (
            time(&record.expiration_time),
            record.wait_for_expiry == Some(true),
        );
        let ends = named_expiry.or_else(|| {
            time(&record.consensus_timestamp)?
                .checked_add(DEFAULT_LIFETIME)
                .ok()
        });
        let expiry = ends.map_or("its expiry".to_owned(), |ends| format!("{ends:.0}"));
        let state = match time(&record.executed_timestamp) {
            Some(at) => State::Executed {
                at,
                result: result_at(at, &record, cx).await,
                was_early: named_expiry.is_some() && !waits,
            },
            None if record.deleted == Some(true) => State::Deleted,
            None if ends.is_some_and(|ends| ends < cx.now()) => State::Expired { expiry },
            None => State::Pending {
                expiry,
                waits,
                has_admin_key: record.admin_key.is_some(),
            },
        };
        Ok(Self { id, state })
    }

    /// As it stands after `transaction`, which created or signed it. The state is `unknown` if the
    /// mirror node does not show that transaction soon.
    pub async fn after(transaction: TransactionId, id: EntityId, cx: &Context) -> Self {
        let read = async {
            let path = format!("/api/v1/transactions/{}", transaction.to_mirror_form());
            cx.mirror()
                .get::<records::Transactions>(&path)
                .await
                .ok()??;
            Self::of(id, cx).await.ok()
        };
        let status = tokio::time::timeout(PATIENCE, read).await.ok().flatten();
        status.unwrap_or(Self {
            id,
            state: State::Unknown,
        })
    }

    /// Whether the mirror node shows that it was deleted, or that its transaction failed.
    pub(crate) fn came_to_nothing(&self) -> bool {
        match &self.state {
            State::Deleted => true,
            State::Executed { result, .. } => {
                result.as_ref().is_some_and(|it| !it.starts_with("SUCCESS"))
            }
            _ => false,
        }
    }

    /// `pending`, `executed`, `deleted`, `expired` or `unknown`.
    pub fn state(&self) -> &'static str {
        match self.state {
            State::Pending { .. } => "pending",
            State::Executed { .. } => "executed",
            State::Deleted => "deleted",
            State::Expired { .. } => "expired",
            State::Unknown => "unknown",
        }
    }

    /// Adds it to `output`: in words, and as `scheduleState`, `scheduledResult` and `cancellable`.
    #[must_use]
    pub fn tell(&self, output: Output) -> Output {
        let (result, cancellable) = match &self.state {
            State::Pending { has_admin_key, .. } => (None, Some(*has_admin_key)),
            State::Executed { result, .. } => (result.clone(), Some(false)),
            State::Deleted | State::Expired { .. } => (None, Some(false)),
            State::Unknown => (None, None),
        };
        let message = format!(
            "{}\nSchedule {} {}",
            output.message(),
            self.id,
            self.state.in_words()
        );
        output
            .with_message(message.trim_start())
            .with("scheduleState", self.state())
            .with("scheduledResult", result)
            .with("cancellable", cancellable)
    }
}

async fn result_at(time: Timestamp, record: &Record, cx: &Context) -> Option<String> {
    let path = format!(
        "/api/v1/transactions?timestamp={}.{:09}",
        time.as_second(),
        time.subsec_nanosecond()
    );
    let found = cx
        .mirror()
        .get_as_is::<records::Transactions>(&path)
        .await
        .ok()??;
    let scheduled = found
        .transactions
        .into_iter()
        .find(|it| it.scheduled == Some(true))?;
    let call = record.call().filter(|_| scheduled.result == "SUCCESS");
    let (Some(call), Some(payer)) = (call, record.payer_account_id) else {
        return Some(scheduled.result);
    };
    // A system contract tells of a failure only in a child.
    let (mirror, time) = (cx.mirror(), scheduled.consensus_timestamp?);
    let path = format!("/api/v1/transactions/{}", scheduled.transaction_id?);
    let rows = mirror
        .get_as_is::<records::Transactions>(&path)
        .await
        .ok()??;
    let children = rows.transactions.iter().filter(|it| it.is_child_of(&time));
    match system_calls::refused_step(children, payer) {
        Some(refused) if mirror.came_to_nothing(&call, &refused).await.ok()? => {
            Some(refused.status)
        }
        _ => Some(scheduled.result),
    }
}

impl Record {
    fn call(&self) -> Option<pb::ContractCallTransactionBody> {
        let bytes = BASE64_STANDARD
            .decode(self.transaction_body.as_ref()?)
            .ok()?;
        match schedule::unwrap(decode_whole(&bytes)?).data? {
            Data::ContractCall(call) => Some(call),
            _ => None,
        }
    }
}

impl State {
    fn in_words(&self) -> String {
        match self {
            Self::Pending { expiry, waits, has_admin_key } => {
                let when = match waits {
                    true => format!("runs at {expiry}, if it is fully signed by then"),
                    false => format!("runs once it is fully signed, and expires at {expiry} if it has not run by then"),
                };
                let cancelling = match has_admin_key {
                    true => "Until then the holder of its admin key can cancel it with schedule_delete_tool.",
                    false => "It has no admin key, so it cannot be cancelled.",
                };
                format!("has not run. It {when}. {cancelling}")
            }
            Self::Executed { at, result, was_early } => {
                let early = match was_early {
                    true => " Without waitForExpiry a schedule runs as soon as it is signed, and expirationTime is only its deadline.",
                    false => "",
                };
                let outcome = match result.as_deref() {
                    Some("SUCCESS") => "and its transaction succeeded, so do not send that transaction again.".to_owned(),
                    Some(code) => format!(
                        "and its transaction failed with {code}; it will not be tried again. {}",
                        hints::next_step(code)
                    ),
                    None => "but the mirror node does not say whether its transaction succeeded. Look the transaction up before you send it again.".to_owned(),
                };
                format!("has already run, at {at:.0}, {outcome} It cannot be cancelled.{early}")
            }
            Self::Deleted => "was deleted, and will not run.".to_owned(),
            Self::Expired { expiry } => format!("expired at {expiry}, and has not been seen to run."),
            Self::Unknown => "may already have run, but the mirror node does not show it yet. A schedule without waitForExpiry runs as soon as it is fully signed. Do not send its transaction again. Look the schedule up to see whether it ran or can be cancelled.".to_owned(),
        }
    }
}
