//! What the guard does by itself: checking the ledger, sweeping, and keeping its files in place.

use std::sync::Arc;
use std::time::Duration;

use hedera_agent_kit::jiff::Timestamp;
use hedera_agent_kit::remote::GuardAddress;
use hedera_agent_kit::{Result, Toolkit};
use tokio::time::{Instant, sleep};

use super::Guard;
use crate::seal::state::State;

const TICK: Duration = Duration::from_secs(1);
const SWEEP_INTERVAL: Duration = Duration::from_secs(15);
/// One sweep takes only so many calls, so with more than these waiting the next comes at once.
const BACKLOG: usize = 5_000;

impl Guard {
    /// Begins its background work. It gives how many approvals must be given again: the whole folder
    /// may have been put back to a day on which they were not yet used.
    pub(crate) async fn keep_up(self: &Arc<Self>) -> Result<usize> {
        let (roster, kit) = (self.roster(), self.records());
        let reopened = kit.reopen_approvals(&self.store, None).await;
        self.watch_ledger(kit, roster.counts_since().await?);

        let guard = self.clone();
        tokio::spawn(async move {
            sleep(TICK).await;
            loop {
                guard.sweep().await;
                let due = Instant::now() + SWEEP_INTERVAL;
                sleep(TICK).await;
                while Instant::now() < due && guard.store.queued() < BACKLOG {
                    sleep(TICK).await;
                }
            }
        });
        for mut pauses in [self.store.pauses(), self.store.contract_pauses()] {
            let guard = self.clone();
            tokio::spawn(async move {
                while pauses.changed().await.is_ok() {
                    guard.keep_pause().await;
                    let kit = guard.records();
                    tokio::spawn(async move { kit.sweep_hooks().await });
                }
            });
        }
        Ok(reopened)
    }

    pub(super) fn watch_ledger(&self, kit: Toolkit, since: Timestamp) {
        let store = self.store.clone();
        tokio::spawn(async move { kit.witness(&store, since).await });
    }

    /// Puts back its files if they are removed or changed, and hears of a pause that another process writes.
    pub(crate) async fn stand_watch(&self) {
        let as_json = |address: GuardAddress| serde_json::to_string(&address).ok();
        loop {
            sleep(TICK).await;
            let written = GuardAddress::read(&self.folder.address_file()).ok();
            let mut kept = Ok(());
            if written.and_then(as_json) != as_json(self.address(true)) {
                kept = self.publish(true);
            }
            if !self.folder.key_file().exists() {
                kept = kept.and(self.vault.lock().await.save());
            }
            if let Err(error) = kept.and(self.records().paused().await) {
                tracing::debug!(%error, "the guard could not restore its files or read the pause");
            }
        }
    }

    async fn sweep(&self) {
        self.sessions.tidy();
        for kit in self.roster().kits() {
            if let Err(error) = kit.sweep().await {
                tracing::warn!(%error, "the sweep failed");
            }
        }
        self.tidy().await;
    }

    pub(super) async fn tidy(&self) {
        let tidy = async {
            match self.store.tidy().await? {
                Some(problem) => self
                    .records()
                    .pause("the guard", &format!("The store was edited: {problem}."))
                    .await
                    .map(drop),
                None => Ok(()),
            }
        };
        if let Err(error) = tidy.await {
            tracing::warn!(%error, "the store could not be checked");
        }
    }

    /// Writes the pauses in force, or that there are none, to `hak.key`.
    pub(super) async fn keep_pause(&self) {
        let mut vault = self.vault.lock().await;
        let pause = self.store.pauses().borrow().clone();
        let contracts = self.store.contract_pauses().borrow().clone();
        let differs = |it: &State| it.pause != pause || it.paused_contracts != contracts;
        if let Some(mut state) = vault.state.clone().filter(differs) {
            (state.pause, state.paused_contracts) = (pause, contracts);
            if let Err(error) = vault.commit(state, &self.first).await {
                tracing::warn!(%error, "the change to the pause could not be saved in hak.key");
            }
        }
    }
}
