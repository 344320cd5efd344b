//! Stopping all signing, and allowing that or a paused contract again.

use serde_json::json;

use super::Toolkit;
use crate::journal::contract_pause::ContractPause;
use crate::journal::pause::{NOTE, Pause};
use crate::remote::protocol::Request;
use crate::store::{AuditRecord, Change};
use crate::text::EVENTS;
use crate::{EntityId, Result};

/// The most characters of a name or a reason that are kept.
const MAX_TEXT: usize = 500;

impl Toolkit {
    /// Stops all signing by every toolkit on this store, across restarts. What a node has already
    /// been sent still executes. If signing is paused already, that pause stays and is given.
    pub async fn pause(&self, by: &str, reason: &str) -> Result<Pause> {
        if let Some(remote) = &self.0.remote {
            return remote
                .ask(Request::Pause {
                    by: by.to_owned(),
                    reason: reason.to_owned(),
                })
                .await;
        }
        if let Ok(Some(pause)) = self.paused().await {
            return Ok(pause);
        }
        let kept = |text: &str| text.trim().chars().take(MAX_TEXT).collect::<String>();
        let pause = Pause {
            since: self.0.backend.now(),
            by: kept(by),
            reason: kept(reason),
        };
        let message = format!("Signing was paused by {}. {}", pause.by, pause.reason);
        self.note_pause(pause.to_note()?, "paused", &pause.by, message.trim())
            .await?;
        Ok(pause)
    }

    /// Allows signing again, in the name of `by`. It gives the pause that has ended, if there was one.
    pub async fn lift_pause(&self, by: &str) -> Result<Option<Pause>> {
        self.refuse_if_client("hak resume")?;
        let pause = self.paused().await?;
        if pause.is_some() {
            let message = format!("Signing was resumed by {by}.");
            self.note_pause(String::new(), "resumed", by, &message)
                .await?;
        }
        Ok(pause)
    }

    /// The pause that is in force.
    pub async fn paused(&self) -> Result<Option<Pause>> {
        if let Some(remote) = &self.0.remote {
            return remote.ask(Request::Paused).await;
        }
        self.0.backend.journal.pause().await
    }

    /// The contracts on this ledger that may not be called or be given an allowance, oldest first.
    /// Each is listed once for every transaction of it that took more than its Effects said.
    pub async fn paused_contracts(&self) -> Result<Vec<ContractPause>> {
        if let Some(remote) = &self.0.remote {
            return remote.ask(Request::PausedContracts).await;
        }
        let journal = &self.0.backend.journal;
        let mut pauses = journal.contract_pauses().await?;
        if !pauses.is_empty() {
            let ledger = journal.ledger().await?;
            pauses.retain(|it| it.ledger == ledger);
        }
        Ok(pauses)
    }

    /// Allows calls to `contract` again, in the name of `by`. It gives the pauses that have ended.
    /// What the contract took stays counted.
    pub async fn lift_contract_pause(
        &self,
        contract: EntityId,
        by: &str,
    ) -> Result<Vec<ContractPause>> {
        self.refuse_if_client("hak resume --contract")?;
        let backend = &self.0.backend;
        let ledger = backend.journal.ledger().await?;
        // Otherwise a call from before the pause could bring it back.
        if let Err(error) = Box::pin(backend.settle_calls_to(&ledger, contract)).await {
            tracing::warn!(%error, "the kit has not yet checked what earlier calls to the contract took");
        }
        let is_meant = |it: &ContractPause| it.contract_id == contract && it.ledger == ledger;
        let mut lifted = backend.journal.contract_pauses().await?;
        lifted.retain(is_meant);
        if !lifted.is_empty() {
            let message = format!("Contract {contract} was resumed by {by}.");
            let entry = self.owners_record("contract_resumed", by, &message).await;
            let lift = |all: &mut Vec<_>| all.retain(|it| !lifted.contains(it));
            backend.change_contract_pauses(entry, lift).await?;
        }
        Ok(lifted)
    }

    async fn note_pause(&self, note: String, outcome: &str, by: &str, message: &str) -> Result<()> {
        let record = self.owners_record(outcome, by, message).await;
        let change = Change {
            synced: true,
            notes: vec![(NOTE.to_owned(), note)],
            audit: Some(record),
            ..Change::default()
        };
        self.0.backend.journal.store.commit(change).await.map(drop)
    }

    /// Writes to the audit trail what a person has done, or tried, that concerns no one call.
    #[doc(hidden)]
    pub async fn audit_act(&self, outcome: &str, by: &str, message: &str) -> Result<()> {
        let record = self.owners_record(outcome, by, message).await;
        self.audit(|_| record).await
    }

    async fn owners_record(&self, outcome: &str, by: &str, message: &str) -> AuditRecord {
        tracing::info!(target: EVENTS, event = outcome, by = ?by, "{}", message.escape_debug());
        // An emergency stop must not wait on a network that does not answer.
        let ledger = self.0.backend.journal.ledger_if_known().await;
        AuditRecord {
            ledger,
            agent: self.0.setting.agent.clone(),
            tool: "guard".to_owned(),
            outcome: outcome.to_owned(),
            transaction_ids: Vec::new(),
            detail: json!({ "by": by, "message": message }).to_string(),
        }
    }
}
