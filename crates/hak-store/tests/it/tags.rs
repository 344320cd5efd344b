//! Tags, and the check that keeps two calls from holding one.

use std::sync::Arc;

use futures_util::future::join_all;
use hak_types::store::{CallRow, Change, Committed, MAX_HOLDERS, Scope};
use jiff::Timestamp;

use crate::site::{Site, call, done, holders, meter, scope, second, spend, writing};

fn tagging(id: &str, version: u64, tags: &[(&str, Option<Timestamp>)]) -> Change {
    Change {
        tags: tags.iter().map(|(tag, at)| ((*tag).into(), *at)).collect(),
        ..writing(CallRow {
            version,
            ..call(id)
        })
    }
}

fn unless_held(tag: &str, since: Timestamp, change: Change) -> Change {
    Change {
        unless_held: vec![(tag.into(), since)],
        ..change
    }
}

#[tokio::test]
async fn a_tag_is_kept_until_it_is_dated_anew_or_given_up() {
    for site in Site::all().await {
        let store = site.open();
        let (min, max) = (Timestamp::MIN, Timestamp::MAX);
        let first = [
            ("min", Some(min)),
            ("max", Some(max)),
            ("t", Some(second(9))),
        ];
        done(&*store, tagging("a", 1, &first)).await;
        let changes = [("t", None), ("t", Some(second(5))), ("absent", None)];
        done(&*store, tagging("a", 2, &changes)).await;
        let just_after = Timestamp::from_microsecond(5_000_001).unwrap();
        for (tag, since, expected) in [
            ("min", min, &["a"][..]),
            ("min", second(-1), &[]),
            ("max", max, &["a"]),
            ("t", second(5), &["a"]),
            ("t", just_after, &[]),
            ("absent", min, &[]),
        ] {
            assert_eq!(
                holders(&*store, tag, since).await,
                expected,
                "{tag} {since}"
            );
            let rival = Change {
                spends: vec![spend("s", 1, true)],
                limits: vec![(meter().into(), 0)],
                ..unless_held(tag, since, writing(call("b")))
            };
            let refusal = match expected {
                [] => Committed::OverLimit(0),
                _ => Committed::TagHeld,
            };
            assert_eq!(store.commit(rival).await.unwrap(), refusal, "{tag} {since}");
        }
        done(
            &*store,
            tagging("a", 3, &[("max", Some(max)), ("max", None)]),
        )
        .await;
        assert_eq!(holders(&*store, "max", min).await, [""; 0]);
        assert_eq!(holders(&*store, "t", min).await, ["a"]);
    }
}

#[tokio::test]
async fn a_tag_stops_only_other_calls_of_its_scope() {
    for site in Site::all().await {
        let store = site.open();
        let claiming = |id, version| {
            let change = tagging(id, version, &[("k", Some(Timestamp::MAX))]);
            unless_held("k", Timestamp::MIN, change)
        };
        done(&*store, claiming("a", 1)).await;
        done(&*store, claiming("a", 2)).await;
        assert_eq!(
            store.commit(claiming("b", 1)).await.unwrap(),
            Committed::TagHeld
        );
        assert_eq!(
            store.commit(claiming("b", 2)).await.unwrap(),
            Committed::Conflict
        );
        let own = || Scope::clone(&scope());
        for (id, other) in [
            (
                "c",
                Scope {
                    ledger: "x".into(),
                    ..own()
                },
            ),
            (
                "d",
                Scope {
                    payer: "x".into(),
                    ..own()
                },
            ),
            (
                "e",
                Scope {
                    agent: "x".into(),
                    ..own()
                },
            ),
        ] {
            let call = Some(CallRow {
                scope: Arc::new(other),
                ..call(id)
            });
            done(
                &*store,
                Change {
                    call,
                    ..claiming(id, 1)
                },
            )
            .await;
        }
        assert_eq!(holders(&*store, "k", Timestamp::MIN).await, ["a"]);
    }
}

#[tokio::test]
async fn holders_are_capped_and_the_check_is_not() {
    for site in Site::all().await {
        let store = site.open();
        // "B" sorts before "a" by bytes, and after it in a language's collation.
        let id = |n: i64| format!("{}{n:02}", if n % 2 == 0 { "B" } else { "a" });
        for n in 0..40 {
            done(&*store, tagging(&id(n), 1, &[("t", Some(second(n / 2)))])).await;
        }
        let latest: Vec<_> = (0..40).rev().map(id).collect();
        assert_eq!(
            holders(&*store, "t", Timestamp::MIN).await,
            latest[..MAX_HOLDERS]
        );
        assert_eq!(holders(&*store, "t", second(18)).await, latest[..4]);
        for (overlooked, expected) in [(39, Committed::TagHeld), (40, Committed::Done)] {
            let change = Change {
                except: latest[..overlooked].to_vec(),
                ..unless_held("t", Timestamp::MIN, writing(call("new")))
            };
            assert_eq!(store.commit(change).await.unwrap(), expected);
        }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn of_many_who_claim_a_tag_one_wins() {
    for site in Site::all().await {
        let stores: Vec<_> = (0..4).map(|_| site.open()).collect();
        for tag in (0..20).map(|round| round.to_string()) {
            let attempts = (0..12).map(|n| {
                let store = stores[n % 4].clone();
                let change = tagging(&format!("{tag}/{n}"), 1, &[(&tag, Some(second(1)))]);
                let change = unless_held(&tag, second(1), change);
                tokio::spawn(async move { store.commit(change).await.unwrap() })
            });
            let results = join_all(attempts).await.into_iter().map(Result::unwrap);
            assert_eq!(results.filter(|it| *it == Committed::TagHeld).count(), 11);
            assert_eq!(holders(&*stores[0], &tag, second(1)).await.len(), 1);
        }
    }
}

#[tokio::test]
async fn a_payroll_carries_thousands_of_long_tags() {
    let rows: Vec<_> = (0..3000).map(|n| format!("{n:01000}")).collect();
    let queries = || rows.iter().map(|row| (row.clone(), Timestamp::MIN));
    for site in Site::all().await {
        let store = site.open();
        let payroll = |id, version, time| Change {
            tags: rows.iter().map(|row| (row.clone(), time)).collect(),
            unless_held: queries().collect(),
            ..tagging(id, version, &[])
        };
        done(&*store, payroll("a", 1, Some(second(1)))).await;
        let held = store.holders(&scope(), queries().collect()).await.unwrap();
        assert!(held.iter().map(|holder| &holder.tag).eq(&rows));
        let last_row = || unless_held(&rows[2999], second(1), writing(call("b")));
        assert_eq!(store.commit(last_row()).await.unwrap(), Committed::TagHeld);
        done(&*store, payroll("a", 2, None)).await;
        done(&*store, last_row()).await;
    }
}
