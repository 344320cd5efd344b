//! Paying for a query that a plugin makes with an SDK, from the housekeeping allowance.

use std::sync::Arc;
use std::time::Duration;

use hak_payment::{Event, Json, JudgedPlan, Kind, Queue, Stamp, Transaction};

use super::driver::Commit;
use super::housekeeping::{Housekeeping, counted};
use crate::store::CallQuery;
use crate::wire::convert::{self, Numbered};
use crate::wire::{Body, Data, envelope, pb, plain_transfer};
use crate::{EntityId, Error, Result};

/// The SDKs' own default limit on the cost of a query.
const MAX_TINYBARS: i64 = 100_000_000;
const MAX_WAITS: usize = 10;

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
        self.backend.update_nodes().await?;
        if !self.backend.network.nodes().in_order().contains(&node) {
            return Err(refuse());
        }

        // The SDK signs a copy for each node. They share an id, so one at most can execute.
        let most = amount + u128::from(body.transaction_fee);
        let expires = envelope::expiry(id, &body);
        let terms = format!("{most} until {expires}");
        let mut driver = self.new_payment(Kind::QueryPayment, terms.clone()).await?;
        let transaction = Transaction {
            deferred_fee: amount,
            ..counted(&body, most)
        };
        let cleared = Event::Cleared {
            run: 0,
            kind: Kind::QueryPayment,
            plan: JudgedPlan {
                number: 0,
                is_last: true,
                transactions: vec![Arc::new(transaction)],
                effects: Json::default(),
            },
            approval: None,
            stamps: vec![Stamp {
                id: id.to_string(),
                expires,
            }],
        };

        let (journal, scope) = (&self.backend.journal, driver.stored.scope.clone());
        let allowance = self.allowance(&scope);
        for tries in 0..=MAX_WAITS {
            let reserve = driver.commit_with(Some(&cleared), |_, change| {
                change.limits.push(allowance.clone());
            });
            match reserve.await? {
                Commit::Done(_) => return self.backend.signature(payer, bytes).await,
                // Each query holds an SDK's maximum fee of 1 HBAR until the mirror node shows it.
                Commit::OverLimit => {
                    if tries > 0 {
                        if journal.store.usage(&allowance.0).await?.held == 0 {
                            return Err(self.used_up());
                        }
                        tokio::time::sleep(Duration::from_secs(1)).await;
                    }
                    self.backend.reconcile(&[Queue::Housekeeping]).await?;
                }
                // Its id is taken, which is right only for another node's copy.
                Commit::Rejected(_) | Commit::TagHeld => {
                    let (ledger, id) = (scope.ledger.clone(), id.to_string());
                    let first = journal.load(CallQuery::Transaction { ledger, id }).await?;
                    let request = first.ok_or_else(refuse)?.payment.request;
                    if request.kind != Kind::QueryPayment || request.fingerprint != terms {
                        return Err(refuse());
                    }
                    return self.backend.signature(payer, bytes).await;
                }
            }
        }
        Err(Error::msg(format!(
            "{}. Part of it is reserved for signed payments that may never be sent, and that part is freed within 3 minutes",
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
