//! Calls and their transaction ids.

use std::sync::Arc;

use futures_util::future::join_all;
use hak_types::store::{
    AuditQuery, AuditRecord, CallQuery, CallRow, ChainState, Change, Committed, Scope, Usage,
    verify_chain,
};
use jiff::Timestamp;

use crate::site::{Site, call, done, holders, ids, meter, noting, record, scope, spend, writing};

#[tokio::test]
async fn a_call_changes_only_from_the_version_before() {
    for site in Site::all().await {
        let store = site.open();
        for (version, expected) in [
            (2, Committed::Conflict),
            (0, Committed::Conflict),
            (1, Committed::Done),
            (1, Committed::Conflict),
            (3, Committed::Conflict),
            (2, Committed::Done),
            (2, Committed::Conflict),
            (u64::MAX, Committed::Conflict),
        ] {
            let row = CallRow {
                version,
                document: version.to_string(),
                ..call("a")
            };
            assert_eq!(
                store.commit(writing(row)).await.unwrap(),
                expected,
                "version {version}"
            );
        }
        let stored = site.open().calls(CallQuery::Id("a".into())).await.unwrap();
        assert_eq!(
            stored,
            [CallRow {
                version: 2,
                document: "2".into(),
                ..call("a")
            }]
        );
    }
}

#[tokio::test]
async fn of_many_who_take_a_call_over_one_wins() {
    for site in Site::all().await {
        let stores = [site.open(), site.open(), site.open()];
        done(&*stores[0], writing(call("a"))).await;
        let attempts = (0..30).map(|n| {
            stores[n % 3].commit(writing(CallRow {
                version: 2,
                ..call("a")
            }))
        });
        let results = join_all(attempts).await.into_iter().map(Result::unwrap);
        assert_eq!(
            results.filter(|result| *result == Committed::Done).count(),
            1
        );
    }
}

#[tokio::test]
async fn a_transaction_id_is_taken_once_on_a_ledger() {
    for site in Site::all().await {
        let store = site.open();
        let taking = |call, ids: &[&str]| Change {
            transaction_ids: ids.iter().map(ToString::to_string).collect(),
            ..writing(call)
        };
        done(&*store, taking(call("a"), &["1", "2"])).await;
        for ids in [["3", "2"], ["3", "3"]] {
            assert_eq!(
                store.commit(taking(call("b"), &ids)).await.unwrap(),
                Committed::Conflict
            );
        }
        done(&*store, taking(call("b"), &["3"])).await;
        let elsewhere = Arc::new(Scope {
            ledger: "testnet".into(),
            ..Scope::clone(&scope())
        });
        done(
            &*store,
            taking(
                CallRow {
                    scope: elsewhere,
                    ..call("c")
                },
                &["1"],
            ),
        )
        .await;
        for (ledger, id, expected) in [
            ("sandbox", "1", &["a"][..]),
            ("sandbox", "3", &["b"]),
            ("testnet", "1", &["c"]),
            ("testnet", "2", &[]),
        ] {
            let query = CallQuery::Transaction {
                ledger: ledger.into(),
                id: id.into(),
            };
            assert_eq!(ids(&*store, query).await, expected);
        }
    }
}

#[tokio::test]
async fn a_refused_change_leaves_nothing_and_spoils_no_neighbour() {
    for site in Site::all().await {
        let store = site.open();
        let change = |id: &str, version, limit| Change {
            synced: true,
            call: Some(CallRow {
                version,
                ..call(id)
            }),
            tags: vec![(id.into(), Some(Timestamp::MAX))],
            transaction_ids: vec![id.into()],
            spends: vec![
                spend(&format!("{id}/held"), 5, true),
                spend(&format!("{id}/spent"), 7, false),
            ],
            limits: vec![
                (meter().into(), 100),
                (meter().into(), limit),
                (meter().into(), limit),
            ],
            audit: Some(record(id)),
            ..noting(id, "written")
        };
        let batch = [
            change("over", 1, 11),
            change("good", 1, 12),
            change("stale", 2, 0),
        ];
        let results: Vec<_> = join_all(batch.map(|it| store.commit(it)))
            .await
            .into_iter()
            .flatten()
            .collect();
        assert_eq!(
            results,
            [
                Committed::OverLimit(1),
                Committed::Done,
                Committed::Conflict
            ]
        );

        assert_eq!(
            store.usage(&meter()).await.unwrap(),
            Usage { spent: 7, held: 5 }
        );
        assert_eq!(store.audit_head().await.unwrap().sequence, 1);
        for (id, kept) in [("over", false), ("good", true), ("stale", false)] {
            assert_eq!(store.note(id).await.unwrap().is_some(), kept);
            assert_eq!(
                holders(&*store, id, Timestamp::MIN).await.len(),
                usize::from(kept)
            );
            assert_eq!(
                ids(&*store, CallQuery::Id(id.into())).await.len(),
                usize::from(kept)
            );
        }
        done(&*store, change("over", 1, 24)).await;
    }
}

#[tokio::test]
async fn calls_are_found_by_queue_and_age() {
    for site in Site::all().await {
        let store = site.open();
        let waiting = |id| CallRow {
            queue: Some("q".into()),
            ..call(id)
        };
        // A language's collation would order these otherwise.
        for row in [
            waiting("a"),
            waiting("B"),
            waiting("_"),
            waiting("gone"),
            CallRow {
                version: 2,
                ..call("gone")
            },
            CallRow {
                queue: Some("other".into()),
                ..waiting("c")
            },
            CallRow {
                scope: Arc::new(Scope {
                    payer: "0.0.3".into(),
                    ..Scope::clone(&scope())
                }),
                ..waiting("y")
            },
            CallRow {
                scope: Arc::new(Scope {
                    ledger: "testnet".into(),
                    ..Scope::clone(&scope())
                }),
                ..waiting("z")
            },
        ] {
            done(&*store, writing(row)).await;
        }
        let page = |before: Option<&str>| CallQuery::Queue {
            ledger: scope().ledger.clone(),
            queue: "q".into(),
            before: before.map(Into::into),
            limit: 3,
        };
        assert_eq!(ids(&*store, page(None)).await, ["y", "a", "_"]);
        assert_eq!(ids(&*store, page(Some("_"))).await, ["B"]);
        assert_eq!(ids(&*store, CallQuery::Latest(scope())).await, ["gone"]);
    }
}

#[tokio::test]
async fn any_text_comes_back_as_it_went_in() {
    let long: String = (0..5000_u32)
        .map(|n| format!("{:x}", n.wrapping_mul(2_654_435_761)))
        .collect();
    let texts = [
        "",
        "\0",
        "\u{1}\u{1}",
        "\u{1}\0\u{2}\u{1}",
        "'; DROP TABLE calls; --",
        "\\u0000 \"{,}\" NULL",
        "請求書 🧾\r\n",
        &long,
    ];
    for site in Site::all().await {
        let store = site.open();
        for (n, text) in texts.map(str::to_owned).into_iter().enumerate() {
            let row = CallRow {
                document: text.clone(),
                ..call(&n.to_string())
            };
            let ids = vec![text.chars().take(50).collect()];
            let entry = AuditRecord {
                tool: text.clone(),
                detail: text.clone(),
                transaction_ids: ids,
                ..record("x")
            };
            done(
                &*store,
                Change {
                    call: Some(row.clone()),
                    tags: vec![(text.clone(), Some(Timestamp::MAX))],
                    audit: Some(entry.clone()),
                    ..noting("n", &text)
                },
            )
            .await;

            assert_eq!(
                holders(&*store, &text, Timestamp::MAX).await,
                [n.to_string()]
            );
            let rival = Change {
                unless_held: vec![(text.clone(), Timestamp::MAX)],
                ..writing(call("rival"))
            };
            assert_eq!(store.commit(rival).await.unwrap(), Committed::TagHeld);
            assert_eq!(
                store.calls(CallQuery::Id(n.to_string())).await.unwrap(),
                [row]
            );
            assert_eq!(store.note("n").await.unwrap().as_ref(), Some(&text));
            let found = store
                .audit(AuditQuery {
                    tool: Some(text),
                    limit: 9,
                    ..AuditQuery::default()
                })
                .await
                .unwrap();
            assert_eq!(
                found.into_iter().map(|it| it.record).collect::<Vec<_>>(),
                [entry]
            );
        }
        let head = store.audit_head().await.unwrap();
        let chain = verify_chain(&*store, Default::default()).await.unwrap();
        assert_eq!(chain, ChainState::Intact(head));
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn many_may_make_the_first_use_at_once() {
    for site in Site::durable().await {
        let stores: Vec<_> = (0..8).map(|_| site.open()).collect();
        let first_use = |store| {
            done(
                store,
                Change {
                    audit: Some(record("x")),
                    ..Change::default()
                },
            )
        };
        join_all(stores.iter().map(|store| first_use(&**store))).await;
        drop(stores);
        assert_eq!(site.open().audit_head().await.unwrap().sequence, 8);
    }
}
