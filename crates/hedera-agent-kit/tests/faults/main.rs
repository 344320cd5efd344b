//! A seeded simulation of the real driver: one thread, paused time, the sandbox in this process.
//!
//! Agents on several toolkits repeat each payment until they hear that it was made, while nodes,
//! the mirror node and the store fail, processes are killed, the power is cut and callers give up
//! at any await. The ledger is the judge. `HAK_FAULT_SEEDS`, such as `0..10000`, sets the runs.
#![allow(clippy::unwrap_used, clippy::panic)]

mod agent;
mod books;
mod process;
mod world;

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::time::timeout;

use crate::agent::Order;
use crate::world::World;

const ORDERS: u64 = 100;

async fn simulate(seed: u64) -> BTreeMap<String, u64> {
    // Every fourth run has a budget with room for about half of what is ordered.
    let world = World::new(seed, seed % 4 == 3);
    let orders: Vec<_> = (0..ORDERS)
        .map(|number| Order::draw(&world, number))
        .collect();
    let agents = join_all(orders.iter().map(|order| order.see_through(&world)));
    let day = Duration::from_secs(86_400);
    let (told, ()) = tokio::select! {
        done = timeout(day, async { tokio::join!(agents, world.cause_trouble()) }) => {
            done.unwrap_or_else(|_| panic!("seed {seed}: a payment was never made"))
        }
        () = world.approve_everything() => unreachable!(),
    };
    books::check(&world, &orders, &told).await;
    world.counts()
}

#[test]
fn no_payment_is_doubled_lost_or_over_the_limit() {
    let seeds = std::env::var("HAK_FAULT_SEEDS").unwrap_or("0..20".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let seeds = Mutex::new(first.parse::<u64>().unwrap()..end.parse().unwrap());
    let totals = Mutex::new(BTreeMap::<_, u64>::new());
    let next_seed = || seeds.lock().next();
    let work = || {
        while let Some(seed) = next_seed() {
            let mut runtime = tokio::runtime::Builder::new_current_thread();
            let runtime = runtime.enable_time().start_paused(true).build().unwrap();
            for (what, count) in runtime.block_on(simulate(seed)) {
                *totals.lock().entry(what).or_default() += count;
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().unwrap().get() {
            scope.spawn(work);
        }
    });
    let totals = totals.into_inner();
    println!("{totals:#?}");
    let expected = "UNKNOWN PARTIAL ALREADY_PAID EARLIER_CALL_OPEN PENDING_APPROVAL POLICY_BLOCKED \
        STORE_UNAVAILABLE replayed dropped kills power-cuts proxy-repeats late-requests";
    for what in expected.split_whitespace() {
        assert!(
            totals.get(what) >= Some(&5),
            "too few {what} to show anything"
        );
    }
}
