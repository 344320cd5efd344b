//! The audit chain.

use std::sync::Arc;

use futures_util::future::join_all;
use hak_types::store::{
    AuditHead, AuditQuery, AuditRecord, ChainState, Change, Store, verify_chain,
};

use crate::site::{Site, call, done, record, writing};

async fn append(store: &dyn Store, record: AuditRecord) {
    done(
        store,
        Change {
            audit: Some(record),
            ..Change::default()
        },
    )
    .await;
}

#[tokio::test]
async fn racing_stores_write_one_chain() {
    for site in Site::all().await {
        let stores = [site.open(), site.open(), site.open()];
        // Of several payers, which PostgreSQL writes side by side.
        let change = |n: usize| {
            let mut row = call(&n.to_string());
            Arc::make_mut(&mut row.scope).payer = format!("0.0.{}", n % 5);
            Change {
                audit: Some(record("success")),
                ..writing(row)
            }
        };
        join_all((0..1100).map(|n| done(&*stores[n % 3], change(n)))).await;
        let head = stores[0].audit_head().await.unwrap();
        assert_eq!(head.sequence, 1100);
        assert_eq!(
            verify_chain(&*site.open(), AuditHead::default())
                .await
                .unwrap(),
            ChainState::Intact(head)
        );
    }
}

#[tokio::test]
async fn every_filter_narrows_the_trail() {
    for site in Site::all().await {
        let store = site.open();
        for entry in [
            AuditRecord {
                transaction_ids: vec!["t1".into(), "t2".into(), "t2".into()],
                ..record("success")
            },
            AuditRecord {
                agent: "payroll".into(),
                ..record("blocked")
            },
            AuditRecord {
                tool: "mint".into(),
                transaction_ids: vec!["t2".into()],
                ..record("success")
            },
            AuditRecord {
                ledger: "testnet".into(),
                ..record("success")
            },
        ] {
            append(&*store, entry).await;
        }
        let all = || AuditQuery {
            limit: 10,
            ..AuditQuery::default()
        };
        let some = |text: &str| Some(text.to_owned());
        let cases: [(AuditQuery, &[u64]); 10] = [
            (all(), &[4, 3, 2, 1]),
            (
                AuditQuery {
                    ascending: true,
                    limit: 2,
                    ..all()
                },
                &[1, 2],
            ),
            (
                AuditQuery {
                    after: Some(1),
                    before: Some(4),
                    ..all()
                },
                &[3, 2],
            ),
            (
                AuditQuery {
                    after: Some(u64::MAX),
                    ..all()
                },
                &[],
            ),
            (
                AuditQuery {
                    ledger: some("testnet"),
                    ..all()
                },
                &[4],
            ),
            (
                AuditQuery {
                    agent: some("payroll"),
                    ..all()
                },
                &[2],
            ),
            (
                AuditQuery {
                    tool: some("pay"),
                    outcome: some("success"),
                    ..all()
                },
                &[4, 1],
            ),
            (
                AuditQuery {
                    transaction_id: some("t2"),
                    ..all()
                },
                &[3, 1],
            ),
            (
                AuditQuery {
                    transaction_id: some("t2"),
                    tool: some("mint"),
                    ..all()
                },
                &[3],
            ),
            (
                AuditQuery {
                    transaction_id: some("t"),
                    ..all()
                },
                &[],
            ),
        ];
        for (query, expected) in cases {
            let found = store.audit(query.clone()).await.unwrap();
            assert_eq!(
                found.iter().map(|entry| entry.sequence).collect::<Vec<_>>(),
                expected,
                "{query:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_transaction_is_found_however_old_even_after_a_damaged_entry() {
    for site in Site::durable().await {
        let store = site.open();
        let naming = |n: u64| AuditRecord {
            transaction_ids: vec![format!("t{n}")],
            ..record("success")
        };
        append(&*store, naming(1)).await;
        site.edit("UPDATE $audit SET transaction_ids = '{NULL}'")
            .await;
        for n in 2..=514 {
            append(&*store, naming(n)).await;
            for wanted in [2, 255, 256, 257, 512, 513, 514] {
                if wanted <= n && [0, 1, 2, 255].contains(&(n % 256)) {
                    let query = AuditQuery {
                        transaction_id: Some(format!("t{wanted}")),
                        limit: 10,
                        ..AuditQuery::default()
                    };
                    let found = store.audit(query).await.unwrap();
                    let found: Vec<_> = found.iter().map(|entry| entry.sequence).collect();
                    assert_eq!(found, [wanted], "among {n}");
                }
            }
        }
    }
}

#[tokio::test]
async fn an_edit_or_a_removal_is_found_at_its_entry() {
    for (edit, at, problem) in [
        (
            "UPDATE $audit SET detail = '{ }' WHERE sequence = 2",
            2,
            "was changed",
        ),
        (
            "UPDATE $audit SET at = 9000000000000000000 WHERE sequence = 2",
            2,
            "was changed",
        ),
        (
            "UPDATE $audit SET transaction_ids = '{NULL}' WHERE sequence = 1",
            1,
            "was changed",
        ),
        (
            "UPDATE $audit SET hash = 'x' WHERE sequence = 3",
            3,
            "was changed",
        ),
        ("DELETE FROM $audit WHERE sequence = 2", 2, "is missing"),
        ("DELETE FROM $audit WHERE sequence = 3", 3, "is missing"),
        ("DELETE FROM $audit", 1, "is missing"),
    ] {
        for site in Site::durable().await {
            let store = site.open();
            join_all((0..3).map(|_| append(&*store, record("success")))).await;
            site.edit(edit).await;
            let state = verify_chain(&*store, AuditHead::default()).await.unwrap();
            assert_eq!(
                state,
                ChainState::Broken {
                    sequence: at,
                    problem
                },
                "{edit}"
            );
        }
    }
}

#[tokio::test]
async fn a_change_that_the_database_rejects_fails_alone() {
    for site in Site::durable().await {
        let store = site.open();
        append(&*store, record("success")).await;
        site.edit("CREATE UNIQUE INDEX once ON $audit (outcome)")
            .await;
        let batch = ["a", "success", "b"].map(|outcome| Change {
            audit: Some(record(outcome)),
            ..Change::default()
        });
        let results = join_all(batch.map(|change| store.commit(change))).await;
        assert_eq!(
            results.iter().map(Result::is_ok).collect::<Vec<_>>(),
            [true, false, true]
        );
        let state = verify_chain(&*store, AuditHead::default()).await.unwrap();
        assert!(
            matches!(state, ChainState::Intact(AuditHead { sequence: 3, .. })),
            "{state:?}"
        );
    }
}
