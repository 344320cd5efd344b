//! An account has one call to a described contract in flight at a time, so that each call is compared
//! with its Effects before the next is signed.
//!
//! A run holds the turn from its look at the earlier calls until its own call is in the journal, where
//! the next run finds it. The turn is not held while the transaction is in flight.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::sync::MutexGuard;
use tokio::time::{Instant, sleep, timeout_at};

use super::backend::Backend;
use super::driver::Driver;
use crate::store::{CallRow, Change, Committed};
use crate::{Error, Result, codes};

/// A row whose version is odd while some run has the turn.
const ROW: &str = "contract_turn";
/// A run needs the turn for one commit. If it has had the turn for this long, its process has died.
const ABANDONED: Duration = Duration::from_secs(10);
const PATIENCE: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

pub(super) enum Turn<'a> {
    /// A guard's is in its memory, where no agent can edit it.
    Locked(MutexGuard<'a, ()>),
    /// The version of the row that took it.
    Stored(CallRow),
}

impl Turn<'_> {
    pub(super) async fn end(self, backend: &Backend) {
        match self {
            Self::Locked(lock) => drop(lock),
            Self::Stored(mut row) => {
                row.version += 1;
                // If this fails, the next run finds the turn abandoned.
                write(backend, row).await.ok();
            }
        }
    }
}

impl Driver {
    /// [`clear_contracts`](Self::clear_contracts), once the account has no other call to any of `names`
    /// in flight. No other run gets past this until the turn has ended.
    pub(super) async fn take_turn<'a>(
        &mut self,
        backend: &'a Backend,
        names: &BTreeSet<&String>,
    ) -> Result<Turn<'a>> {
        let (deadline, mut pause) = (Instant::now() + PATIENCE, FIRST_PAUSE);
        let mut held_since = (0, Instant::now());
        while Instant::now() < deadline {
            if let Some(sealed) = &backend.sealed {
                // The first look may wait for the mirror node, which must not hold up other contracts.
                if !self.clear_contracts(names).await?
                    && let Ok(lock) = timeout_at(deadline, sealed.contract_turn()).await
                    && !self.clear_contracts(names).await?
                {
                    return Ok(Turn::Locked(lock));
                }
            } else {
                let next = backend.next_version_row(ROW).await?;
                if next.version % 2 == 1 {
                    // The write fails if anyone has had the turn since the row was read.
                    if !self.clear_contracts(names).await? && write(backend, next.clone()).await? {
                        return Ok(Turn::Stored(next));
                    }
                } else if held_since.0 != next.version {
                    held_since = (next.version, Instant::now());
                } else if held_since.1.elapsed() > ABANDONED {
                    write(backend, next).await?;
                }
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        let message = "Other calls to the same contract are still under way, and the kit sends one at a time. Nothing more was signed. Make the same call again shortly.";
        Err(Error::new(codes::CANCELLED, message))
    }
}

/// False if someone else has written that version.
async fn write(backend: &Backend, row: CallRow) -> Result<bool> {
    let change = Change {
        call: Some(row),
        ..Change::default()
    };
    Ok(backend.journal.store.commit(change).await? == Committed::Done)
}
