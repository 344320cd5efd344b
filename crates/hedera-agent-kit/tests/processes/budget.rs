//! Four processes race for one budget.

use futures_util::future::join_all;

use crate::site::{HBAR, Paid, Site};
use crate::worker::{Payment, Worker};

/// All alike and with no key, so each call under way must also count as a payment of its own.
const ONE_HBAR: Payment = Payment {
    tinybars: HBAR,
    keyed: false,
};

/// Puts 64 calls in flight in each worker. Every one must be paid or be blocked by the budget.
async fn race(workers: &mut [Worker]) -> Vec<Paid> {
    for _ in 0..64 {
        workers.iter_mut().for_each(|worker| worker.ask(ONE_HBAR));
    }
    let replies = join_all(workers.iter_mut().map(Worker::replies))
        .await
        .into_iter()
        .flatten();
    let paid = replies
        .filter(|reply| reply.outcome() != "POLICY_BLOCKED")
        .map(|reply| {
            assert_eq!(reply.outcome(), "SUCCESS", "{reply:?}");
            (HBAR, reply.transaction_id())
        });
    paid.collect()
}

#[tokio::test]
async fn four_processes_use_up_a_shared_budget_and_never_pass_it() {
    for site in Site::all(100 * HBAR).await {
        let mut workers = join_all((0..4).map(|_| Worker::start(&site.setup))).await;
        let paid = race(&mut workers).await;
        assert_eq!(paid.len(), 100, "{}", site.kind());
        drop(workers);
        site.assert_books_show(paid).await;
    }
}

#[tokio::test]
async fn fees_that_share_the_budget_never_take_it_past_its_limit() {
    for mut site in Site::all(100 * HBAR).await {
        site.setup.budget_covers_fees = true;
        let mut workers = join_all((0..4).map(|_| Worker::start(&site.setup))).await;
        let mut paid = race(&mut workers).await;
        // Fees were held at their maximum, so there may be room again now that they are known.
        loop {
            let reply = workers[paid.len() % 4].pay(ONE_HBAR).await;
            if reply.outcome() == "POLICY_BLOCKED" {
                break;
            }
            paid.push((HBAR, reply.transaction_id()));
        }
        assert_eq!(paid.len(), 99, "{}", site.kind());
        assert!(site.outflow() <= 100 * HBAR);
        drop(workers);
        site.assert_books_show(paid).await;
    }
}
