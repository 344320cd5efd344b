//! Payments while processes are killed, replies are lost and the store is cut off.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use hak_sandbox::Fault;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use tokio::time::sleep;

use crate::proxy::Proxy;
use crate::site::Site;
use crate::worker::{Payment, Reply, Setup, Worker};

const IN_FLIGHT: usize = 32;

/// The payments of 1, 2, … `count` tinybars cost this together.
const fn total(count: u64) -> u64 {
    count * (count + 1) / 2
}

/// A client that repeats each payment until it hears of a success.
struct Client {
    waiting: VecDeque<Payment>,
    paid: BTreeMap<u64, String>,
    /// How often each thing happened.
    seen: BTreeMap<String, usize>,
}

impl Client {
    fn count(&mut self, what: &str) {
        *self.seen.entry(what.to_owned()).or_default() += 1;
    }

    fn hear(&mut self, reply: &Reply) {
        self.count(if reply.raw["replayed"] == true {
            "replayed"
        } else {
            reply.outcome()
        });
        match reply.outcome() {
            "SUCCESS" | "ALREADY_PAID" => {
                let known = self
                    .paid
                    .entry(reply.payment.tinybars)
                    .or_insert(reply.transaction_id());
                assert_eq!(
                    *known,
                    reply.transaction_id(),
                    "one payment was told of twice"
                );
            }
            "UNKNOWN" | "STORE_UNAVAILABLE" | "NETWORK_UNREACHABLE" | "BUSY" => {
                self.waiting.push_front(reply.payment);
            }
            // A fee cannot be estimated while the mirror node is down, so the budget blocks.
            "POLICY_BLOCKED" if reply.raw["details"]["cause"] == "MIRROR_UNAVAILABLE" => {
                self.waiting.push_front(reply.payment);
            }
            _ => panic!("{reply:?}"),
        }
    }
}

fn network_fault(random: &mut StdRng) -> Fault {
    let count = random.random_range(1..4);
    match random.random_range(0..8) {
        0 => Fault::DropRequest { count },
        1 => Fault::ReceiptsUnavailable { count },
        2 => Fault::Busy { count },
        3 => Fault::NodeDown { node: None, count },
        4 => Fault::MirrorDown { count },
        _ => Fault::DropReply { count },
    }
}

/// Has two workers make `count` payments, and kills one about every 40 replies.
async fn pay_through_crashes(
    site: &Site,
    mut setup: Setup,
    proxy: Option<&Proxy>,
    count: u64,
    keyed: bool,
) -> Client {
    let random = &mut StdRng::seed_from_u64(count);
    let waiting = (1..=count)
        .map(|tinybars| Payment { tinybars, keyed })
        .collect();
    let mut client = Client {
        waiting,
        paid: BTreeMap::new(),
        seen: BTreeMap::new(),
    };
    let mut workers = [Worker::start(&setup).await, Worker::start(&setup).await];
    for _ in 0..count * 20 {
        while let Some(worker) = workers
            .iter_mut()
            .min_by_key(|it| it.in_flight.len())
            .filter(|it| it.in_flight.len() < IN_FLIGHT)
            && let Some(payment) = client.waiting.pop_front()
        {
            worker.ask(payment);
            // An impatient client asks again before it has an answer.
            if keyed && random.random_ratio(1, 20) {
                client.waiting.push_front(payment);
            }
        }
        let [first, second] = &mut workers;
        let reply = tokio::select! {
            reply = first.reply(), if !first.in_flight.is_empty() => reply,
            reply = second.reply(), if !second.in_flight.is_empty() => reply,
            else => {
                println!("{}: {:?}", site.kind(), client.seen);
                return client;
            }
        };
        client.hear(&reply);
        // Mishaps come with progress, so that they cannot feed on each other.
        if reply.outcome() != "SUCCESS" {
            sleep(Duration::from_millis(1)).await;
            continue;
        }

        match (random.random_range(0..200), proxy) {
            (0..5, _) => {
                sleep(Duration::from_micros(random.random_range(0..20_000))).await;
                let victim = &mut workers[random.random_range(0..2)];
                victim
                    .kill()
                    .await
                    .iter()
                    .for_each(|reply| client.hear(reply));
                victim
                    .in_flight
                    .drain(..)
                    .for_each(|payment| client.waiting.push_front(payment));
                client.count("kills");
                setup.seed += 1;
                *victim = Worker::start(&setup).await;
            }
            (5..20, _) => {
                site.sandbox.inject(network_fault(random)).unwrap();
                client.count("network faults");
            }
            (20..22, Some(proxy)) => {
                proxy.cut().await;
                sleep(Duration::from_millis(random.random_range(0..150))).await;
                proxy.restore();
                client.count("cuts");
            }
            (22..25, Some(proxy)) => {
                let caught = proxy.catch_next_commit();
                tokio::spawn(async move {
                    if let Ok(mut commit) = caught.await {
                        commit.deliver().await;
                    }
                });
                client.count("commit replies lost");
            }
            _ => {}
        }
    }
    panic!(
        "{}: only {} were paid: {:?}",
        site.kind(),
        client.paid.len(),
        client.seen
    );
}

/// The budget is exactly enough, so a hold that leaked would also stop the last payments.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_thousand_keyed_payments_are_each_paid_exactly_once() {
    for site in Site::all(total(1000)).await {
        let (mut setup, mut proxy) = (site.setup.clone(), None);
        if site.is_postgres() {
            setup.store = proxy.insert(Proxy::start(&setup.store).await).url.clone();
        } else {
            setup.store_failure_percent = 2;
        }
        let client = pay_through_crashes(&site, setup, proxy.as_ref(), 1000, true).await;
        assert_eq!(client.paid.len(), 1000);
        for mishap in ["kills", "network faults", "replayed", "STORE_UNAVAILABLE"] {
            assert!(
                client.seen.get(mishap) >= Some(&5),
                "too few {mishap} to show anything"
            );
        }
        drop(proxy);

        // The journal gives the same answers to a process that saw none of this.
        let toolkit = site.setup.toolkit();
        for (tinybars, id) in &client.paid {
            let result = toolkit
                .run(
                    Payment {
                        tinybars: *tinybars,
                        keyed: true,
                    }
                    .call(),
                )
                .await;
            assert!(
                result.is_success() && result.is_replay(),
                "{}",
                result.to_json()
            );
            assert_eq!(result.text("transactionId"), Some(id.as_str()));
        }
        site.assert_books_show(client.paid.into_iter().collect())
            .await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_payment_with_no_key_that_a_crash_cut_short_is_not_made_twice() {
    let site = Site::sqlite(2 * total(300)).await;
    let client = pay_through_crashes(&site, site.setup.clone(), None, 300, false).await;
    assert!(client.paid.len() == 300 && client.seen["kills"] > 0);
    site.assert_books_show(client.paid.into_iter().collect())
        .await;
}

/// Nothing is repeated here, so each answer can be held against the ledger.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn while_the_store_fails_an_error_is_never_paid_and_a_success_always() {
    for site in Site::all(total(256)).await {
        let mut worker = Worker::start(&Setup {
            store_failure_percent: 20,
            ..site.setup.clone()
        })
        .await;
        let mut replies = Vec::new();
        for wave in 0..4 {
            (1..=64).for_each(|n| {
                worker.ask(Payment {
                    tinybars: wave * 64 + n,
                    keyed: n % 2 == 0,
                })
            });
            replies.extend(worker.replies().await);
        }
        drop(worker);
        site.settle().await;
        let ledger: BTreeMap<_, _> = site.ledger().into_iter().collect();
        for reply in &replies {
            let paid = ledger.get(&reply.payment.tinybars).cloned();
            match reply.outcome() {
                "SUCCESS" => assert_eq!(paid, Some(reply.transaction_id())),
                "UNKNOWN" => assert!(
                    paid.is_none_or(|id| id == reply.transaction_id()),
                    "{reply:?}"
                ),
                _ => assert_eq!(paid, None, "{reply:?}"),
            }
        }
        assert!(
            (20..236).contains(&ledger.len()),
            "both outcomes must be common"
        );
        site.assert_books_show(ledger.into_iter().collect()).await;
    }
}
