//! Sending a batch of changes so that it is applied at most once, and never after it was given up.
//!
//! A batch whose answer was lost may still be on its way, in a pooler or a hung connection. So
//! each has a token, and the server takes a token once. Sending the batch again is then safe, and
//! taking its token with no changes cancels it for good unless it has already been applied.

use std::collections::BTreeSet;

use hak_types::store::{Change, Committed};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::connection::Row;
use super::database::{Database, SYNCED};
use super::encode::{self, Now};
use super::failure::Failure;

const UNSYNCED: &str = "SET LOCAL synchronous_commit = off;";

/// The tokens of the batches that were reported as failed and may yet be applied.
#[derive(Default)]
pub(super) struct InDoubt(Mutex<BTreeSet<u128>>);

impl InDoubt {
    /// Once this succeeds, each batch that had failed before it was called is applied or never will be.
    pub(super) async fn settle(&self, database: &Database) -> Result<(), Failure> {
        let tokens = self.0.lock().clone();
        if tokens.is_empty() {
            return Ok(());
        }
        let rows: Vec<_> = tokens.iter().map(|it| format!("('{it:032x}')")).collect();
        // The insert waits for a transaction that has taken the token and not yet ended.
        let sql = format!(
            "{SYNCED} INSERT INTO hak_commits VALUES {} ON CONFLICT DO NOTHING",
            rows.join(", ")
        );
        database.query(&sql).await?;
        self.0.lock().retain(|token| !tokens.contains(token));
        Ok(())
    }
}

/// Puts its token in doubt if it is dropped while the batch's fate is unknown.
struct Token<'a> {
    value: u128,
    is_unanswered: bool,
    in_doubt: &'a InDoubt,
}

impl<'a> Token<'a> {
    fn new(in_doubt: &'a InDoubt) -> Self {
        // The time comes first so that the table's index grows at its end.
        let time = u128::from(Timestamp::now().as_millisecond().unsigned_abs());
        Self {
            value: time << 80 | rand::random::<u128>() >> 48,
            is_unanswered: false,
            in_doubt,
        }
    }
}

impl Drop for Token<'_> {
    fn drop(&mut self) {
        if self.is_unanswered {
            self.in_doubt.0.lock().insert(self.value);
        }
    }
}

/// Applies `changes` in one transaction, and gives the result of each.
pub(super) async fn commit(
    database: &Database,
    in_doubt: &InDoubt,
    changes: &[&Change],
    now: Now,
) -> Result<Vec<Committed>, Failure> {
    in_doubt.settle(database).await?;
    let mut token = Token::new(in_doubt);
    let is_synced = changes.iter().any(|change| change.synced);
    let sql = format!(
        "{} SELECT hak_commit('{:032x}', {}) AS result",
        if is_synced { SYNCED } else { UNSYNCED },
        token.value,
        encode::batch(changes, now),
    );

    let request = database.request(&sql).await?;
    token.is_unanswered = true;
    let rows = match request.send().await {
        Err(failure) if failure.is_refusal() => {
            token.is_unanswered = false;
            return Err(failure);
        }
        // If this is refused, nothing is known of the first copy, so the token stays in doubt.
        Err(failure) if failure.is_lost_connection() => {
            let again = database.request(&sql).await?.send().await;
            again.map_err(|second| match second {
                // The caller would answer these by sending the changes under a new token.
                Failure::OtherPeriod(_) => failure,
                second if second.is_about_values() => failure,
                second => second,
            })?
        }
        answer => answer?,
    };
    if rows.len() != changes.len() {
        return Err(Failure::Unexpected);
    }
    token.is_unanswered = false;
    rows.iter().map(result).collect()
}

fn result(row: &Row) -> Result<Committed, Failure> {
    Ok(match row.text("result")?.as_str() {
        "done" => Committed::Done,
        "conflict" => Committed::Conflict,
        "tag held" => Committed::TagHeld,
        _ => Committed::OverLimit(row.parse("result")?),
    })
}
