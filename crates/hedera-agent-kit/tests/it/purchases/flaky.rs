//! Many purchases from a seller that fails, stalls, lies and settles late at random.
//! `HAK_PURCHASES` sets how many.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use futures_util::{StreamExt, stream};
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::seller::{Visit, body_of, response, stalled};
use super::*;

const DEALS: [(Deal, u32); 8] = [
    (Deal::Honest, 120),
    (Deal::Takes(402), 15),
    (Deal::Takes(500), 10),
    (Deal::Keeps(402), 25),
    (Deal::Keeps(503), 10),
    (Deal::Keeps(200), 10),
    (Deal::TakesAndBreaksOff, 9),
    (Deal::TakesAndStalls, 1),
];

/// What the seller has done about one resource.
#[derive(Default)]
struct Dealings {
    requests: u64,
    was_served: bool,
}

type Books = Arc<Mutex<HashMap<String, Dealings>>>;

/// The same for the same request about the same resource, in whatever order they come.
fn dice(books: &Books, visit: &Visit) -> StdRng {
    let mut books = books.lock();
    let dealings = books.entry(visit.path.clone()).or_default();
    dealings.requests += 1;
    StdRng::seed_from_u64(visit.path[1..].parse::<u64>().unwrap() << 16 | dealings.requests)
}

fn misbehave(seller: &Seller, books: &Books) {
    let noted = books.clone();
    seller.answers(
        move |visit| match dice(&noted, visit).random_range(0..400) {
            0 => Some(response(200, ("a", "b"), stalled())),
            1..20 => Some(response(500, ("a", "b"), "")),
            _ => None,
        },
    );
    let (books, shop) = (books.clone(), seller.clone());
    seller.deals_by(move |visit| {
        let (mut dice, payment) = (dice(&books, visit), visit.payment.clone().unwrap());
        let (deal, _) = *DEALS.choose_weighted(&mut dice, |it| it.1).unwrap();
        let serves = deal == Deal::Keeps(200) || (deal == Deal::Honest && shop.settle(&payment));
        books.lock().get_mut(&visit.path).unwrap().was_served |= serves;
        if matches!(deal, Deal::Keeps(_)) && dice.random_bool(0.5) {
            let (shop, delay) = (shop.clone(), dice.random_range(0..500));
            tokio::spawn(async move {
                tokio::time::sleep(Duration::from_millis(delay)).await;
                shop.settle(&payment);
            });
        }
        deal
    });
}

/// An agent that wants one resource. It gives no key, keeps one, or makes up another while in doubt.
struct Buyer {
    number: usize,
    key: usize,
    last: Option<ToolResult>,
}

impl Buyer {
    async fn try_twice(&mut self, market: &Market, kits: &[Toolkit], books: &Books) {
        let path = format!("/{}", self.number);
        for attempt in 0..2 {
            let last = self.last.as_ref().map(ToolResult::status);
            if last == Some(Status::Success) {
                return;
            }
            self.key += usize::from(self.number % 3 == 2 && last == Some(Status::Unknown));
            let key = (!self.number.is_multiple_of(3)).then(|| format!("{path} {}", self.key));
            let call = market.with(&path, json!({ "idempotencyKey": key }));
            let result = kits[(self.number + attempt) % kits.len()].run(call).await;
            let was_served = books.lock().get(&path).is_some_and(|it| it.was_served);
            assert_eq!(result.is_success(), was_served, "{}", result.to_json());
            self.last = Some(result);
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn none_is_paid_twice_and_the_budget_equals_the_ledger() {
    let count = std::env::var("HAK_PURCHASES").map_or(300, |it| it.parse().unwrap());
    let (market, books) = (Market::new().await, Books::default());
    misbehave(&market.seller, &books);
    let kits = [(); 2].map(|()| {
        let settings = market.settings().timeout(Duration::from_secs(9));
        market
            .builder()
            .x402(settings)
            .policy(budget(1_000_000))
            .build()
            .unwrap()
    });
    let buyer = |number| Buyer {
        number,
        key: 0,
        last: None,
    };
    let mut buyers = Vec::from_iter((0..count).map(buyer));
    for _ in 0..3 {
        let tries = stream::iter(&mut buyers);
        (tries.for_each_concurrent(24, |it| it.try_twice(&market, &kits, &books))).await;
        market.net.wait(200);
        kits[0].sweep().await.unwrap();
    }
    // A late settlement can no longer succeed, so the ledger is final.
    kits[1].sweep().await.unwrap();

    let mut ids = HashMap::<_, HashSet<_>>::new();
    for Visit { path, payment, .. } in market.seller.visits() {
        let start = payment.and_then(|it| body_of(&it).transaction_id?.transaction_valid_start);
        let id = start.map(|it| format!("0.0.402-{}-{:09}", it.seconds, it.nanos));
        ids.entry(path).or_default().extend(id);
    }
    let executed = |id: &&String| {
        let path = format!("/api/v1/transactions/{id}");
        market.net.sandbox.rest("GET", &path, &[]).status == 200
    };
    let mut endings = BTreeMap::<_, usize>::new();
    let mut payments = 0;
    for Buyer { number, last, .. } in buyers {
        let (last, paid) = (
            last.unwrap(),
            ids[&format!("/{number}")].iter().filter(executed).count(),
        );
        assert!(paid <= 1, "resource {number} was paid for {paid} times");
        match last.status() {
            Status::Error => assert_eq!(paid, 0, "{}", last.to_json()),
            Status::Partial => assert_eq!(paid, 1, "{}", last.to_json()),
            _ => {}
        }
        *endings
            .entry((last.status().to_string(), paid))
            .or_default() += 1;
        payments += paid as i64;
    }
    assert_eq!(market.paid(), 2 * payments);
    assert_eq!(
        used(&kits[0]).await,
        json!([market.paid().to_string(), "0"])
    );
    println!(
        "{} requests; by last status and payments: {endings:?}",
        market.seller.visits().len()
    );
}
