//! Four processes race for one budget.

use futures_util::future::join_all;
use hedera_agent_kit::{Policy, PreToolExecution, Result, RuleInfo, Verdict, async_trait};
use tokio::sync::Mutex;

use crate::site::{HBAR, Paid, Site};
use crate::worker::{Payment, Worker};

/// All alike and with no key, so the workers run with the repeat rule off.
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
    for mut site in Site::all(100 * HBAR).await {
        site.setup.ignores_repeats = true;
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
        (site.setup.budget_covers_fees, site.setup.ignores_repeats) = (true, true);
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

#[tokio::test]
async fn four_processes_that_make_one_call_with_no_key_pay_once() {
    for site in Site::all(100 * HBAR).await {
        let mut workers = join_all((0..4).map(|_| Worker::start(&site.setup))).await;
        for _ in 0..8 {
            workers.iter_mut().for_each(|worker| worker.ask(ONE_HBAR));
        }
        let replies = join_all(workers.iter_mut().map(Worker::replies)).await;
        let replies: Vec<_> = replies.into_iter().flatten().collect();
        let count = |outcome| replies.iter().filter(|it| it.outcome() == outcome).count();
        assert_eq!((count("SUCCESS"), count("ALREADY_PAID")), (1, 31));
        drop(workers);
        site.assert_books_show(vec![(HBAR, replies[0].transaction_id())])
            .await;
    }
}

/// Has another process make the payment after this call has found its key unused.
struct Overtaken(Mutex<Worker>, Payment);

#[async_trait]
impl Policy for Overtaken {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("overtaken", "Lets another process pay first")
    }

    async fn should_block_pre_tool_execution(&self, _: &PreToolExecution<'_>) -> Result<Verdict> {
        self.0.lock().await.pay(self.1).await;
        Ok(Verdict::Allow)
    }
}

#[tokio::test]
async fn a_call_whose_twin_took_the_last_of_the_budget_is_told_of_the_payment() {
    for site in Site::all(HBAR).await {
        let payment = Payment {
            keyed: true,
            ..ONE_HBAR
        };
        let twin = Overtaken(Mutex::new(Worker::start(&site.setup).await), payment);
        let result = site
            .setup
            .builder()
            .policy(twin)
            .build()
            .unwrap()
            .run(payment.call())
            .await;
        assert!(
            result.is_success() && result.is_replay(),
            "{}",
            result.to_json()
        );
        assert_eq!(
            site.ledger(),
            [(HBAR, result.text("transactionId").unwrap().to_owned())]
        );
    }
}
