//! Contract calls whose receipts say `SUCCESS` though one of Hedera's services refused them.

use hak_payment::{Event, Failure, Json, Payment, TransactionOutcome};

use super::own_receipt;
use crate::effects::held;
use crate::gate::backend::Backend;
use crate::gate::history::rows;
use crate::journal::transaction;
use crate::network::receipts::{Polled, poll};
use crate::wire::{Body, Data, RefusedStep, convert};
use crate::{Receipt, TransactionId};

impl Backend {
    /// `event`, with its outcome as [`with_refusal`](Self::with_refusal) gives it.
    pub(in crate::gate) async fn with_system_failure(
        &self,
        payment: &Payment,
        mut event: Event,
    ) -> Option<Event> {
        if let Event::Observed { id, outcome, .. } = &mut event
            && let Some(step) = (payment.steps.iter())
                .find(|it| it.transaction.watch.is_some() && it.id() == Some(id))
        {
            let body = transaction::body(&step.transaction).ok()?;
            *outcome = Box::pin(self.with_refusal(&body, outcome.clone())).await?;
        }
        Some(event)
    }

    /// The `outcome` of `body`, but a failure if `body` did nothing except call a system contract that
    /// returned a failure code. A batch's receipt takes on the refusal of a call inside it. `None`
    /// while the ledger cannot say.
    pub(super) async fn with_refusal(
        &self,
        body: &Body,
        outcome: TransactionOutcome,
    ) -> Option<TransactionOutcome> {
        let TransactionOutcome::Executed(receipt) = &outcome else {
            return Some(outcome);
        };
        let mut receipt: Receipt = receipt.parse().ok()?;
        let (id, mut sole_call) = (receipt.transaction_id, None);
        match &body.data {
            Some(Data::ContractCall(call)) => sole_call = Some(call.clone()),
            Some(Data::AtomicBatch(batch)) => {
                for inner in batch.transactions.iter().filter_map(|it| held::batched(it)) {
                    let own = (inner.transaction_id.as_ref()).and_then(convert::transaction_id);
                    if let (Some(own), Some(Data::ContractCall(call))) = (own, inner.data) {
                        let refused = self.refused_in_batch(id, own).await?;
                        receipt.refused_step = refused.or(receipt.refused_step.take());
                        sole_call = (batch.transactions.len() == 1).then_some(call);
                    }
                }
            }
            _ => {}
        }
        let Some(refused) = &receipt.refused_step else {
            return Some(outcome);
        };
        if let Some(call) = sole_call
            && (self.network.mirror().came_to_nothing(&call, refused).await).ok()?
        {
            return Some(TransactionOutcome::Failed(Failure {
                code: refused.status.clone(),
                message: format!("transaction {id} failed with {}", refused.status),
                is_passing: false,
            }));
        }
        Json::of(&receipt).ok().map(TransactionOutcome::Executed)
    }

    /// What the call `id` inside `batch` was refused, if anything. The outer `None` means that neither a
    /// node nor the mirror node shows that yet.
    async fn refused_in_batch(
        &self,
        batch: TransactionId,
        id: TransactionId,
    ) -> Option<Option<RefusedStep>> {
        let (nodes, mirror) = (self.network.nodes(), self.network.mirror());
        if self.update_nodes().await.is_ok()
            && let Polled::Final(receipt) = poll(nodes, nodes.first(), id).await
        {
            return Some(receipt.refused_step);
        }
        // A mirror node that shows a batch shows what was inside it.
        own_receipt(&rows(mirror, batch).await.ok()?, batch)?;
        let receipt = own_receipt(&rows(mirror, id).await.ok()?, id);
        Some(receipt.and_then(|it| it.refused_step))
    }
}
