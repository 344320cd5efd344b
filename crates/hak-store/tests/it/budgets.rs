//! Spends, windows and limits.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::future::join_all;
use hak_types::store::{CallQuery, Change, Committed, Meter, Scope, Spend, Usage, Window};
use jiff::Timestamp;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::site::{HOUR, Site, call, done, ids, meter, scope, spend, writing};

fn spending(spends: impl Into<Vec<Spend>>) -> Change {
    Change {
        spends: spends.into(),
        ..Change::default()
    }
}

#[tokio::test]
async fn a_spend_ages_out_from_its_first_write_and_a_hold_never() {
    for site in Site::all().await {
        let store = site.open();
        done(
            &*store,
            spending([spend("settles", 10, true), spend("stays", 3, true)]),
        )
        .await;
        site.advance(23 * HOUR);
        done(&*store, spending([spend("settles", 8, false)])).await;
        site.advance(HOUR);
        assert_eq!(
            store.usage(&meter()).await.unwrap(),
            Usage { spent: 8, held: 3 }
        );
        site.advance(1);
        assert_eq!(
            store.usage(&meter()).await.unwrap(),
            Usage { spent: 0, held: 3 }
        );
        site.advance(-100 * HOUR);
        assert_eq!(
            store.usage(&meter()).await.unwrap().spent,
            8,
            "a clock set back frees nothing"
        );
    }
}

#[tokio::test]
async fn sums_saturate_and_come_back_exactly() {
    for site in Site::all().await {
        let store = site.open();
        for held in [true, false] {
            let huge = |amount| [spend("a", amount, held), spend("b", amount, held)];
            done(&*store, spending([spend("small", 7, held)])).await;
            done(
                &*store,
                Change {
                    limits: vec![(meter().into(), u128::MAX)],
                    ..spending(huge(u128::MAX))
                },
            )
            .await;
            assert_eq!(store.usage(&meter()).await.unwrap().total(), u128::MAX);
            let tight = Change {
                limits: vec![(meter().into(), u128::MAX - 1)],
                ..Change::default()
            };
            assert_eq!(store.commit(tight).await.unwrap(), Committed::OverLimit(0));
            done(&*store, spending(huge(0))).await;
            assert_eq!(store.usage(&meter()).await.unwrap().total(), 7);
        }
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn racing_stores_use_a_limit_up_and_never_pass_it() {
    for site in Site::all().await {
        let stores: Vec<_> = (0..4).map(|_| site.open()).collect();
        let attempts = (0..256).map(|n| {
            let store = stores[n % 4].clone();
            let change = Change {
                synced: true,
                limits: vec![(meter().into(), 301)],
                ..spending([spend(&n.to_string(), 3, n % 3 == 0)])
            };
            tokio::spawn(async move { store.commit(change).await.unwrap() })
        });
        let results = join_all(attempts).await.into_iter().map(Result::unwrap);
        assert_eq!(
            results.filter(|result| *result == Committed::Done).count(),
            100
        );
        assert_eq!(site.open().usage(&meter()).await.unwrap().total(), 300);
    }
}

#[tokio::test]
async fn changes_committed_together_each_keep_their_own_limit() {
    for site in Site::all().await {
        let store = site.open();
        let attempts = (0..64).map(|n| {
            store.commit(Change {
                synced: true,
                limits: vec![
                    (meter().into(), 1000),
                    (meter().into(), if n < 63 { 1000 } else { 1 }),
                ],
                ..spending([spend(&n.to_string(), 2, true)])
            })
        });
        let results = join_all(attempts).await.into_iter().map(Result::unwrap);
        let refused: Vec<_> = results
            .enumerate()
            .filter(|(_, result)| *result != Committed::Done)
            .collect();
        assert_eq!(refused, [(63, Committed::OverLimit(1))]);
        assert_eq!(store.usage(&meter()).await.unwrap().total(), 126);
    }
}

/// The facts, added up the slow way.
#[derive(Clone, Default)]
struct Model(BTreeMap<String, (Spend, i64)>);

impl Model {
    fn put(&mut self, spend: &Spend, now: i64) {
        let (stored, _) = self
            .0
            .entry(spend.id.clone())
            .or_insert((spend.clone(), now));
        (stored.amount, stored.held) = (spend.amount, spend.held);
        if spend.amount == 0 {
            self.0.remove(&spend.id);
        }
    }

    fn usage(&self, meter: &Meter) -> Usage {
        let start = meter.window.start(Timestamp::UNIX_EPOCH).as_microsecond();
        let mut usage = Usage::default();
        for (spend, at) in self.0.values().filter(|(spend, _)| meter.covers(spend)) {
            usage.held += if spend.held { spend.amount } else { 0 };
            usage.spent += if !spend.held && *at >= start {
                spend.amount
            } else {
                0
            };
        }
        usage
    }
}

fn pick(random: &mut StdRng, names: &[&str]) -> String {
    (*names.choose(random).unwrap()).to_owned()
}

fn random_spend(random: &mut StdRng, step: usize) -> Spend {
    Spend {
        id: random.random_range(step / 2..=step).to_string(),
        scope: Arc::new(Scope {
            payer: pick(random, &["0.0.2", "0.0.2", "0.0.2", "0.0.3"]),
            agent: pick(random, &["a", "a", "a", "b"]),
            ..Scope::clone(&scope())
        }),
        tool: pick(random, &["x", "x", "x", "y"]).into(),
        measure: pick(random, &["m", "m", "m", "n"]).into(),
        recipient: None,
        amount: if random.random_ratio(1, 10) {
            0
        } else {
            random.random_range(1..1 << 100)
        },
        held: random.random_ratio(1, 4),
    }
}

/// Its window starts at or just beside a time when something was written.
fn random_meter(random: &mut StdRng, times: &[i64]) -> Meter {
    let start = times.choose(random).unwrap() + random.random_range(-1..=1);
    Meter {
        agent: random.random_ratio(1, 3).then(|| pick(random, &["a", "b"])),
        tools: random.random_ratio(1, 3).then(|| {
            (0..random.random_range(0..3))
                .map(|_| pick(random, &["x", "y"]))
                .collect()
        }),
        measures: (0..random.random_range(1..4))
            .map(|_| pick(random, &["m", "n"]))
            .collect(),
        window: Window::since(Timestamp::from_microsecond(start).unwrap()),
        ..meter()
    }
}

#[tokio::test]
async fn cached_totals_equal_the_sum_of_the_facts() {
    for site in Site::all().await {
        let (store, random) = (site.open(), &mut StdRng::seed_from_u64(5));
        let (mut model, mut times) = (Model::default(), Vec::new());
        for step in 0..600 {
            // From a microsecond to days, and at times backwards.
            let scale = 1 << random.random_range(0..39);
            let now = site.advance(random.random_range(-scale / 4..=scale));
            times.push(now);
            let spends: Vec<_> = (0..3).map(|_| random_spend(random, step)).collect();
            let mut after = model.clone();
            spends.iter().for_each(|spend| after.put(spend, now));

            let meter = random_meter(random, &times);
            let total = after.usage(&meter).total();
            let is_over = total > 0 && random.random_ratio(1, 5);
            let limits = vec![(meter.into(), total - u128::from(is_over))];
            let result = store
                .commit(Change {
                    limits,
                    ..spending(spends)
                })
                .await
                .unwrap();
            assert_eq!(
                result,
                if is_over {
                    Committed::OverLimit(0)
                } else {
                    Committed::Done
                },
                "step {step}"
            );
            if !is_over {
                model = after;
            }
            if step == 400 {
                site.rebuild_totals().await;
            }
            let meter = random_meter(random, &times);
            assert_eq!(
                store.usage(&meter).await.unwrap(),
                model.usage(&meter),
                "step {step}"
            );
        }
    }
}

#[tokio::test]
async fn a_spend_keeps_the_recipient_of_its_first_write() {
    for site in Site::durable().await {
        let store = site.open();
        let to = |recipient: &str| Spend {
            recipient: Some(recipient.into()),
            ..spend("a", 5, false)
        };
        done(&*store, spending([to("0.0.7"), spend("fee", 1, false)])).await;
        done(&*store, spending([to("0.0.8")])).await;
        site.edit("DELETE FROM $spends WHERE recipient = '0.0.7'")
            .await;
        site.rebuild_totals().await;
        assert_eq!(store.usage(&meter()).await.unwrap().spent, 1);
    }
}

#[tokio::test]
async fn every_call_is_listed_in_pages_and_gives_its_own_spends() {
    for site in Site::all().await {
        let store = site.open();
        for id in ["b", "ab", "a"] {
            let spends = vec![spend(&format!("{id}/1"), 7, id == "a")];
            done(
                &*store,
                Change {
                    spends,
                    ..writing(call(id))
                },
            )
            .await;
        }
        let page = |after: &str| CallQuery::All {
            after: after.into(),
            limit: 2,
        };
        assert_eq!(ids(&*store, page("")).await, ["a", "ab"]);
        assert_eq!(ids(&*store, page("ab")).await, ["b"]);
        let [(found, at)] = store.spends("a").await.unwrap().try_into().unwrap();
        assert_eq!(
            (&*found.id, found.amount, found.held, at.as_microsecond()),
            ("a/1", 7, true, site.advance(0))
        );
    }
}
