//! The ledger, held against what the agents were told and against the kit's own books.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use hedera_agent_kit::store::{AuditHead, AuditQuery, ChainState, verify_chain};
use hedera_agent_kit::{Amount, TransactionId};
use serde_json::Value;

use crate::agent::{Order, PAYEES, Told};
use crate::world::{PAYER, World};

/// The transactions that paid each payee each amount.
fn ledger(world: &World) -> BTreeMap<(u64, u64), Vec<TransactionId>> {
    let mut paid = BTreeMap::<_, Vec<_>>::new();
    let mut next = Some(format!(
        "/api/v1/transactions?account.id={PAYER}&limit=100&type=debit"
    ));
    while let Some(path) = next {
        let page: Value =
            serde_json::from_slice(&world.sandbox().rest("GET", &path, &[]).body).unwrap();
        for row in page["transactions"].as_array().unwrap() {
            for credit in row["transfers"].as_array().unwrap() {
                if let Some(payee) = PAYEES
                    .iter()
                    .find(|it| credit["account"] == format!("0.0.{it}"))
                {
                    let id = row["transaction_id"].as_str().unwrap().parse().unwrap();
                    paid.entry((*payee, credit["amount"].as_u64().unwrap()))
                        .or_default()
                        .push(id);
                }
            }
        }
        next = page["links"]["next"].as_str().map(str::to_owned);
    }
    paid
}

pub(crate) async fn check(world: &Arc<World>, orders: &[Order], told: &[Told]) {
    // Late requests arrive, sweeps finish what is left, and every copy of a transaction expires.
    tokio::time::sleep(Duration::from_secs(300)).await;
    let (seed, mut paid, kit) = (world.seed, ledger(world), world.any_process().kit);
    let total: u64 = paid
        .iter()
        .map(|((_, tinybars), ids)| tinybars * ids.len() as u64)
        .sum();
    assert!(total <= world.budget, "seed {seed}: the budget was passed");
    let budget = kit.budgets().await.unwrap().remove(0);
    let counted = (Amount::from_tinybars(total.into()), Amount::ZERO);
    assert_eq!(
        (budget.spent, budget.held),
        counted,
        "seed {seed}: the budget against the ledger"
    );

    let store = kit.store().as_ref();
    assert!(matches!(
        verify_chain(store, AuditHead::default()).await.unwrap(),
        ChainState::Intact(_)
    ));
    let trail = store
        .audit(AuditQuery {
            limit: u32::MAX,
            ..AuditQuery::default()
        })
        .await
        .unwrap();
    let says_paid =
        |outcome: &str| ["success", "replayed", "resolved", "partial"].contains(&outcome);
    let audited: Vec<_> = (trail.iter().filter(|it| says_paid(&it.record.outcome)))
        .flat_map(|it| &it.record.transaction_ids)
        .collect();

    for (order, told) in orders.iter().zip(told) {
        let ids: Vec<_> = order
            .rows
            .iter()
            .map(|row| paid.remove(row).unwrap_or_default())
            .collect();
        let times: Vec<_> = ids.iter().map(Vec::len).collect();
        let (least, most) = (times.iter().min().unwrap(), times.iter().max().unwrap());
        let expected = match told {
            Told::Paid => (&1, &1),
            Told::Refused => (&0, &0),
            Told::Partial => (&0, &1),
        };
        assert_eq!(
            (least, most),
            expected,
            "seed {seed}: {order:?} was told {told:?}, and paid by {ids:?}"
        );
        let size: u64 = order.rows.iter().map(|(_, tinybars)| tinybars).sum();
        assert!(
            *told == Told::Paid || world.budget < 1_000_000_000,
            "seed {seed}: {size} tinybars were refused"
        );
        for id in ids.iter().flatten() {
            assert!(
                audited.contains(&&id.to_string()),
                "seed {seed}: {id} is not in the audit trail"
            );
        }
        world.count(if *told == Told::Paid {
            "payments made"
        } else {
            "payments refused"
        });
    }
    assert!(paid.is_empty(), "seed {seed}: nobody ordered {paid:?}");
}
