//! What a guard does after a start: it checks its journal against the ledger before it signs.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::time::{Instant, sleep};

use super::Toolkit;
use crate::Result;
use crate::clock::shift;
use crate::contain::contained;
use crate::gate::{LONGEST_VALIDITY, PROOF_MARGIN};
use crate::journal::sealed::SealedStore;

/// How far back the ledger is read at the least, since a lost payment could also be made again.
pub(super) const LEAST_HISTORY: SignedDuration = SignedDuration::from_hours(7 * 24);
const WHILE_WAITING: Duration = Duration::from_millis(250);
const WHILE_SIGNING: Duration = Duration::from_secs(5);
/// How long a private network may make no block before it is given a reason to, and again.
const IDLE: [Duration; 2] = [Duration::from_secs(3), Duration::from_secs(60)];

impl Toolkit {
    /// The earliest time from which any of its budgets counts, and at least a week ago.
    #[doc(hidden)]
    pub async fn counts_since(&self) -> Result<Timestamp> {
        let (kit, cx) = (self.current(), self.context());
        let mut since = shift(cx.now(), -LEAST_HISTORY);
        for policy in kit.0.rules.iter().filter_map(|rule| rule.policy()) {
            let quotas = async { policy.standing_quotas(&cx).await };
            let quotas = contained("the policy", self.0.rule_timeout, quotas).await?;
            since = (quotas.iter().map(|it| it.window.start(cx.now()))).fold(since, Timestamp::min);
        }
        Ok(since)
    }

    /// Counts every payment from `since` on that the ledger shows and the journal lacks, and pauses
    /// if there is one that the owner has not seen. Signing may begin once the mirror node has
    /// passed the guard's start. It ends when nothing that an earlier run signed can still execute.
    #[doc(hidden)]
    pub async fn witness(&self, sealed: &SealedStore, mut since: Timestamp) {
        let opened = sealed.opened_at();
        let end = shift(opened, LONGEST_VALIDITY + PROOF_MARGIN);
        let (mut wake_at, mut was_told) = (Instant::now() + IDLE[0], false);
        loop {
            match self.read_ledger(sealed, since, end).await {
                Ok(Some(horizon)) if horizon >= opened => {
                    sealed.set_witnessed(true);
                    if horizon > end {
                        return;
                    }
                    since = shift(horizon, -PROOF_MARGIN);
                }
                Ok(_)
                    if Instant::now() >= wake_at
                        && !sealed.is_witnessed()
                        && !self.0.backend.network.is_public() =>
                {
                    wake_at = Instant::now() + IDLE[1];
                    self.housekeeping().wake_ledger().await;
                }
                Ok(_) => {}
                Err(error) if !std::mem::replace(&mut was_told, true) => {
                    tracing::warn!(%error, "the journal cannot be checked against the ledger yet");
                }
                Err(_) => {}
            }
            sleep(if sealed.is_witnessed() {
                WHILE_SIGNING
            } else {
                WHILE_WAITING
            })
            .await;
        }
    }

    /// Gives the time up to which it has seen everything.
    async fn read_ledger(
        &self,
        sealed: &SealedStore,
        since: Timestamp,
        end: Timestamp,
    ) -> Result<Option<Timestamp>> {
        let backend = &self.0.backend;
        let horizon = backend.mirror_horizon().await?;
        let Some(horizon) = horizon.filter(|it| *it >= sealed.opened_at()) else {
            return Ok(None);
        };
        let found = backend
            .find_missing(sealed, self.context().payer()?, since, end)
            .await?;
        let unseen = sealed.count_missing(found).await?;
        if unseen > 0 {
            let reason = format!(
                "The ledger shows {unseen} of the guard's transactions that the journal lacks, so the store was restored or edited. Those transactions now count against the budgets."
            );
            // The pause holds even if the store fails, and the count would not come again.
            if let Err(error) = self.pause("the guard", &reason).await {
                tracing::warn!(%error, "the pause could not be written to the store");
            }
            self.abandon_open_calls(sealed).await;
        }
        Ok(Some(horizon))
    }
}
