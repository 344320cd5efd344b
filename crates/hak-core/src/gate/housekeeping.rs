//! The Gate's restricted handle, for audit messages and anchors.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::dispatch::{Advance, Batch, Terms};
use super::record::{Record, State, queue};
use super::step::{Step, StepState};
use super::{Backend, Journal};
use crate::store::{Meter, Scope, Store, Window};
use crate::wire::{Body, Data};
use crate::{
    Amount, Context, Effects, EntityId, Error, IntoPlan, Measure, Needs, Network, PublicKey,
    Receipt, Result, codes, effects,
};

const DAY: Duration = Duration::from_secs(86_400);

/// Writes to topics at the operator's expense. It skips hooks and policies, so that a refusal can
/// still be recorded, and can spend only network fees, from a daily allowance of its own.
#[derive(Clone)]
pub struct Housekeeping {
    pub(crate) backend: Arc<Backend>,
    /// The toolkit's context with the operator as payer, whatever the mode.
    pub(crate) context: Context,
    pub(crate) daily_tinybars: u128,
}

impl Housekeeping {
    /// Submits a topic message, or creates a topic with no fees. Gives the last receipt.
    pub async fn submit(&self, transaction: impl IntoPlan) -> Result<Receipt> {
        let mut plan = transaction.into_plan()?;
        let (payer, _) = self
            .operator()
            .ok_or_else(|| Error::config("writing to a topic needs an operator account and key"))?;
        plan.check(payer)?;
        let refuse = || {
            Error::msg("housekeeping can only create topics and write to topics that charge no fee")
        };
        let is_allowed = |body: &Body| match &body.data {
            Some(Data::ConsensusSubmitMessage(_)) => true,
            Some(Data::ConsensusCreateTopic(create)) => create.custom_fees.is_empty(),
            _ => false,
        };
        if !plan.bodies.iter().all(is_allowed)
            || plan
                .body_bytes()
                .iter()
                .any(|body| self.backend.is_secret_in(body))
        {
            return Err(refuse());
        }

        let needs = Needs::default().complete_effects().tight_fees();
        effects::write_caps(&mut plan.bodies, &Effects::default(), &needs, &self.context).await?;
        let all = Effects::combine(&effects::assess(&plan.bodies, &needs, &self.context).await?);
        if !all.outflows().is_empty() {
            return Err(refuse());
        }
        let step = |body: Body| Step {
            batch: 0,
            independent: false,
            spends: vec![(Measure::HOUSEKEEPING.into(), body.transaction_fee.into())],
            body: Arc::new(body),
            deferred_fee: 0,
            hold: 0,
            state: StepState::Planned,
        };
        let batch = Batch {
            number: 0,
            steps: plan.bodies.into_iter().map(step).collect(),
            effects: Arc::new(all),
        };
        let this = self.clone();
        let sent = self
            .backend
            .tasks
            .spawn(async move { this.send(batch, payer).await })
            .await;
        sent.unwrap_or_else(|_| Err(Error::new(codes::CANCELLED, "the message was interrupted")))
    }

    async fn send(&self, batch: Batch, payer: EntityId) -> Result<Receipt> {
        let scope = Arc::new(Scope {
            ledger: self.backend.ledger().await?,
            payer: payer.to_string(),
            agent: self.context.agent().to_owned(),
        });
        let allowance = self.allowance(&scope);
        let mut record = Record::new(scope, "housekeeping");
        (record.doc.housekeeping, record.owner) = (true, Some(self.backend.store.owner().await?));
        let _listener = super::Listener::new(&record.id);
        let mut journal = Journal::new(self.backend.clone(), record);

        let terms = Terms {
            payer,
            limits: &[allowance],
            hand_out: false,
            halts: 0,
        };
        let mut reconciled = false;
        let failure = loop {
            match journal.advance(&batch, terms).await? {
                Advance::More => {}
                Advance::Complete => break None,
                Advance::Failed(error) => break Some(error),
                Advance::OverLimit if !std::mem::replace(&mut reconciled, true) => {
                    self.backend.reconcile(queue::HOUSEKEEPING).await?
                }
                Advance::OverLimit => break Some(self.used_up()),
                _ => {
                    break Some(Error::msg(
                        "it is not known whether the message was written",
                    ));
                }
            }
        };
        let closed = journal.update(|record, change| {
            record.release_held(&mut change.spends);
            (record.doc.state, record.owner) = (
                if failure.is_none() {
                    State::Succeeded
                } else {
                    State::Open
                },
                None,
            );
            record.version > 0
        });
        closed.await?;
        let receipt = journal
            .record
            .doc
            .steps
            .last()
            .and_then(Step::receipt)
            .cloned();
        failure.map_or_else(
            || receipt.ok_or_else(|| Error::msg("the message has no receipt")),
            Err,
        )
    }

    pub(super) fn allowance(&self, scope: &Scope) -> (Arc<Meter>, u128) {
        let meter = Meter {
            ledger: scope.ledger.clone(),
            payer: scope.payer.clone(),
            agent: None,
            tools: None,
            measures: vec![Measure::Housekeeping.to_string()],
            window: Window::rolling(DAY),
        };
        (Arc::new(meter), self.daily_tinybars)
    }

    pub(super) fn used_up(&self) -> Error {
        let hbar = Amount::from_tinybars(self.daily_tinybars);
        Error::msg(format!(
            "the {hbar} HBAR a day of housekeeping_fees are used up"
        ))
    }

    /// The account that pays, and its key.
    pub fn operator(&self) -> Option<(EntityId, PublicKey)> {
        self.context.setting.operator
    }

    /// The toolkit's store.
    pub fn store(&self) -> &Arc<dyn Store> {
        &self.backend.store
    }

    /// The toolkit's network.
    pub fn network(&self) -> &Network {
        &self.backend.network
    }
}

impl fmt::Debug for Housekeeping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Housekeeping").finish_non_exhaustive()
    }
}
