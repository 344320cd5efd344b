//! Paying for a query that a plugin makes with an SDK, from the housekeeping allowance.

use std::sync::Arc;
use std::time::Duration;

use super::record::{Record, State, queue};
use super::step::{Step, StepState};
use super::{Housekeeping, Journal, Updated};
use crate::store::{CallQuery, Scope};
use crate::wire::convert::{self, Numbered};
use crate::wire::envelope::Stamp;
use crate::wire::{Body, Data, pb, plain_transfer};
use crate::{EntityId, Error, Measure, Result};

/// The SDKs' own default limit on the cost of a query.
const MAX_TINYBARS: i64 = 100_000_000;
const MAX_WAITS: usize = 10;
/// Keeps these entries' keys apart from every agent's.
const AGENT: &str = "(query payments)";

impl Housekeeping {
    /// Signs a `TransactionBody` that pays one of the network's nodes at most 1 HBAR for a query,
    /// after counting it and its maximum fee. Any other body is refused.
    ///
    /// A payment of nothing, with which an SDK asks what a query costs, is never executed, and gets
    /// a signature that is not valid.
    pub async fn sign_query_payment(&self, bytes: &[u8]) -> Result<Vec<u8>> {
        let refuse = || {
            Error::msg(
                "this client signs only payments for queries; a transaction must go through handleTransaction",
            )
        };
        let (payer, _) = self.operator().ok_or_else(refuse)?;
        let body = plain_transfer::decode(bytes).ok_or_else(refuse)?;
        if entries(&body).iter().all(|entry| entry.amount == 0) {
            return Ok(vec![0; 64]);
        }
        let id = body
            .transaction_id
            .as_ref()
            .and_then(convert::transaction_id)
            .filter(|id| id.payer == payer)
            .ok_or_else(refuse)?;
        let node = body.node_account_id.entity().ok_or_else(refuse)?;
        let amount = paid_to(&body, payer, node).ok_or_else(refuse)?;
        if !self
            .backend
            .network
            .nodes()
            .in_order()
            .any(|known| known == node)
        {
            return Err(refuse());
        }

        // The SDK signs a copy for each node. They share an id, so one at most can execute.
        let most = amount + u128::from(body.transaction_fee);
        let seconds = body
            .transaction_valid_duration
            .map_or(0, |duration| duration.seconds);
        let scope = Arc::new(Scope {
            ledger: self.backend.ledger().await?,
            payer: payer.to_string(),
            agent: AGENT.to_owned(),
        });
        let mut record = Record::new(scope.clone(), "housekeeping");
        (record.key, record.fingerprint) =
            (Some(id.to_string()), format!("{most} within {seconds}"));
        (
            record.doc.housekeeping,
            record.doc.state,
            record.doc.moved_at,
        ) = (true, State::Handed, self.context.now());
        let measure = Measure::HOUSEKEEPING.into();
        let hold = record.spend(0, &measure, most, true);
        let state = StepState::Handed {
            stamp: Stamp {
                id,
                first_chunk: None,
            },
        };
        let spends = vec![(measure, most)];
        record.doc.steps = vec![Step {
            batch: 0,
            independent: false,
            body: Arc::new(body),
            spends,
            deferred_fee: amount,
            hold: 0,
            state,
        }];

        let mut journal = Journal::new(self.backend.clone(), record);
        for tries in 0..=MAX_WAITS {
            let reserved = journal.update(|_, change| {
                (change.synced, change.transaction_ids) = (true, vec![id.to_string()]);
                (change.spends, change.limits) = (vec![hold.clone()], vec![self.allowance(&scope)]);
                true
            });
            match reserved.await? {
                Updated::OverLimit => {
                    // Each query holds an SDK's maximum fee of 1 HBAR until the mirror node shows it.
                    if tries > 0 {
                        let (meter, _) = self.allowance(&scope);
                        if self.backend.store.usage(&meter).await?.held == 0 {
                            return Err(self.used_up());
                        }
                        tokio::time::sleep(Duration::from_secs(1)).await;
                    }
                    self.backend.reconcile(queue::HOUSEKEEPING).await?;
                }
                Updated::KeyTaken => {
                    let first = self
                        .backend
                        .load(CallQuery::Key(scope, id.to_string()))
                        .await?;
                    first
                        .filter(|first| first.fingerprint == journal.record.fingerprint)
                        .ok_or_else(refuse)?;
                    return self.backend.signature(payer, bytes).await;
                }
                Updated::Done | Updated::Skipped => {
                    return self.backend.signature(payer, bytes).await;
                }
            }
        }
        Err(Error::msg(format!(
            "{}, in part by signed payments that may never be sent; those are freed within 3 minutes",
            self.used_up()
        )))
    }
}

/// What `body` moves from `payer` to `node`, if it is small and the body does nothing else.
fn paid_to(body: &Body, payer: EntityId, node: EntityId) -> Option<u128> {
    let entries = entries(body);
    let of = |account| {
        entries
            .iter()
            .find(|entry| entry.account_id.entity() == Some(account))
            .map(|entry| entry.amount)
    };
    let amount = of(node).filter(|amount| (0..=MAX_TINYBARS).contains(amount))?;
    (entries.len() == 2 && of(payer) == Some(-amount)).then_some(amount.unsigned_abs().into())
}

fn entries(body: &Body) -> &[pb::AccountAmount] {
    match &body.data {
        Some(Data::CryptoTransfer(pb::CryptoTransferTransactionBody {
            transfers: Some(list),
            ..
        })) => &list.account_amounts,
        _ => &[],
    }
}
