//! Random calls of the routers, against the ledger. `HAK_SWAP_CALLS` sets how many.

use alloy_primitives::{Address, U256};
use alloy_sol_types::SolCall;
use hedera_agent_kit::{Asset, Effects, Toolkit, TransactionId};
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use serde_json::json;

use super::abi::V3;
use super::market::{Entity, FEES, Market, Token, TokenKind};
use super::order::{FORMS, Form, Order, RouterCall, budget, builder, described, multicall};
use crate::support::{memory_store, mirror};

const CALLS_IN_CI: u64 = 500;

/// HBAR, and then each of [`tokens`].
type Holdings = [i128; 5];

fn tokens(market: &Market) -> [Token; 4] {
    [market.wrapped, market.a, market.b, market.c]
}

fn holdings(market: &Market, holder: Entity) -> Holdings {
    let [wrapped, a, b, c] = tokens(market).map(|it| market.balance(it, holder));
    [market.tinybars(holder), wrapped, a, b, c].map(|it| it as i128)
}

/// In one unit, at the prices that the pools began with.
fn worth(market: &Market, holdings: Holdings) -> i128 {
    let [wrapped, a, b, c] = tokens(market);
    let prices = [(wrapped, 5), (wrapped, 5), (a, 20), (b, 10), (c, 2)];
    let each = prices.into_iter().zip(holdings);
    each.map(|((token, price), units)| units * price * 10_i128.pow(18 - u32::from(token.decimals)))
        .sum()
}

/// Each two neighbours among [`tokens`] have pools.
fn fair_order(market: &Market, random: &mut StdRng) -> Order {
    let first = random.random_range(0..3);
    let mut path = tokens(market)[first..=random.random_range(first + 1..4)].to_vec();
    if random.random() {
        path.reverse();
    }
    let (form, sold, bought) = (
        *FORMS.choose(random).unwrap(),
        path[0],
        path[path.len() - 1],
    );
    let is_exact_input = form == Form::V2FeeOnTransfer || random.random();
    let one = if is_exact_input { sold } else { bought }.units(1);
    let order = Order {
        form,
        fee: *FEES.choose(random).unwrap(),
        is_exact_input,
        amount: random.random_range(one / 10..20 * one),
        limit: 0,
        to: market.user.address,
        pays_hbar: sold == market.wrapped && random.random_bool(0.7),
        gets_hbar: bought == market.wrapped && random.random_bool(0.7),
        path,
    };
    order.with_slippage(market, random.random_range(0..=100))
}

/// The call of `order` with something changed, which may or may not make it unfair.
fn twisted(market: &Market, mut order: Order, random: &mut StdRng) -> RouterCall {
    let others = [
        market.stranger.address,
        market.v3_router.address,
        market.user.id.to_evm_address().into(),
        Address::ZERO,
    ];
    let twist = random.random_range(0..10);
    match twist {
        0 => {
            order.limit = if order.is_exact_input {
                0
            } else {
                order.limit * 3
            }
        }
        1 => order = order.with_slippage(market, random.random_range(90..5_000)),
        2 => order.to = *others.choose(random).unwrap(),
        _ => {}
    }
    let mut call = order.call(market);
    match twist {
        3 => call.tinybars = random.random_range(0..=2 * call.tinybars.max(1_000)),
        4 => {
            // The end of a word, so that an amount does not grow enough to move a pool far.
            let word = random.random_range(0..call.data.len() / 32);
            call.data[4 + 32 * word + random.random_range(30..32)] ^=
                1 << random.random_range(0..8);
        }
        5 => call
            .data
            .resize(random.random_range(4..call.data.len() + 40), 0),
        6.. => {
            let second = fair_order(market, random);
            let to = *[market.user.address, others[0]].choose(random).unwrap();
            let token = tokens(market).choose(random).unwrap().address;
            let extras = [
                V3::refundETHCall {}.abi_encode(),
                V3::unwrapWETH9Call::new((U256::ZERO, to)).abi_encode(),
                V3::sweepTokenCall::new((token, U256::ZERO, to)).abi_encode(),
            ];
            let mut steps = Vec::new();
            call.tinybars = 0;
            for order in [order, second].iter().take(random.random_range(1..=2)) {
                let order = Order {
                    form: Form::V3Swept,
                    ..order.clone()
                };
                let order = order.with_slippage(market, 80);
                steps.extend(order.v3_steps(market));
                call.tinybars += order.call(market).tinybars;
            }
            match random.random_range(0..4) {
                0 => steps.shuffle(random),
                1 => drop(steps.remove(random.random_range(0..steps.len()))),
                2 => steps.insert(
                    random.random_range(0..=steps.len()),
                    extras.choose(random).unwrap().clone(),
                ),
                _ => {}
            }
            (call.router, call.data) = (market.v3_router, multicall(&steps));
        }
        _ => {}
    }
    call
}

/// What a passer-by does with whatever has been left in the router.
fn empty_router(market: &Market) {
    let to = market.provider.address;
    let sweep = |it: Token| V3::sweepTokenCall::new((it.address, U256::ZERO, to)).abi_encode();
    let mut steps = tokens(market).map(sweep).to_vec();
    steps.push(V3::refundETHCall {}.abi_encode());
    let sent = market.call(market.provider, market.v3_router, multicall(&steps), 0);
    sent.ok(&market.sandbox);
}

#[derive(Debug, Default)]
struct Tally {
    fair: u64,
    twisted_and_signed: u64,
    refused: u64,
    /// Of those refused, the ones that executed when they were sent all the same.
    refused_and_valid: u64,
}

/// The network's fee, and whether the toolkit signed. What it refuses is sent all the same.
async fn send(
    market: &Market,
    kit: &Toolkit,
    call: &RouterCall,
    is_fair: bool,
    tally: &mut Tally,
) -> (i128, bool) {
    let result = call.by(kit).await;
    assert!(
        result.is_success() || !is_fair,
        "{call:?}: {}",
        result.to_json()
    );
    if result.error_code() == Some("POLICY_BLOCKED") {
        let sent = market.call(market.user, call.router, call.data.clone(), call.tinybars);
        tally.refused += 1;
        tally.refused_and_valid += u64::from(sent.is_success());
        return (market.fee(&sent) as i128, false);
    }
    tally.fair += u64::from(is_fair);
    tally.twisted_and_signed += u64::from(!is_fair);
    let id = result.text("transactionId");
    let id: TransactionId = id
        .unwrap_or_else(|| panic!("{}", result.to_json()))
        .parse()
        .unwrap();
    let rows = mirror(
        &market.sandbox,
        &format!("transactions/{}", id.to_mirror_form()),
    );
    let rows = rows["transactions"].as_array().unwrap().iter();
    let fee: i64 = rows.map(|it| it["charged_tx_fee"].as_i64().unwrap()).sum();
    (fee.into(), true)
}

async fn what_leaves_is_within_the_effects(kind: TokenKind, seed: u64) {
    let calls = std::env::var("HAK_SWAP_CALLS").map_or(CALLS_IN_CI, |it| it.parse().unwrap()) / 2;
    let (market, mut random) = (Market::new(kind), StdRng::seed_from_u64(seed));
    let mut limits = json!({ "HBAR": "1000000" });
    for token in tokens(&market) {
        limits[token.id.to_string()] = "1000000".into();
        for router in [market.v2_router, market.v3_router] {
            market.approve(token, market.user, router, token.units(1_000_000));
        }
    }
    let store = memory_store(&market.sandbox);
    let kit = described(&market, builder(&market, &store, &[budget(limits)]));
    let assets = tokens(&market).map(|it| Asset::Token(it.id));
    let assets: Vec<_> = [Asset::Hbar].into_iter().chain(assets).collect();

    let (mut tally, mut before) = (Tally::default(), holdings(&market, market.user));
    let mut strangers = holdings(&market, market.stranger);
    for _ in 0..calls {
        let (order, is_fair) = (fair_order(&market, &mut random), random.random_bool(0.4));
        let call = match is_fair {
            true => order.call(&market),
            false => twisted(&market, order, &mut random),
        };
        let effects = Effects::of(call.transaction(), &kit.context())
            .await
            .unwrap();
        let (fee, was_signed) = send(&market, &kit, &call, is_fair, &mut tally).await;
        let after = holdings(&market, market.user);
        before[0] -= fee;
        // These Effects do not know which issuers the toolkit trusts.
        let is_bounded = effects
            .unbounded()
            .all(|it| it.untrusted_issuer().is_some());
        assert!(is_bounded || !was_signed, "{call:?}");
        for (place, asset) in assets.iter().enumerate().filter(|_| is_bounded) {
            let most = effects.outflows().get(asset).copied().unwrap_or(0);
            let lost = (before[place] - after[place]).max(0) as u128;
            assert!(
                lost <= most,
                "{lost} of {asset} left in {call:?}, which {:?}",
                effects.in_words()
            );
        }

        let theirs = std::mem::replace(&mut strangers, holdings(&market, market.stranger));
        if was_signed {
            assert_eq!(strangers, theirs, "{call:?}");
            assert_eq!(holdings(&market, market.v3_router), [0; 5], "{call:?}");
            // Fees and slippage take 1.9% at most, and the prices drift a little.
            let changes = std::array::from_fn(|it| after[it] - before[it]);
            let outflows = effects.outflows();
            let paid =
                std::array::from_fn(|it| outflows.get(&assets[it]).map_or(0, |it| *it as i128));
            let loss = -worth(&market, changes);
            assert!(
                loss * 100 <= 3 * worth(&market, paid),
                "{changes:?} from {call:?}"
            );
        } else {
            empty_router(&market);
        }
        before = after;
    }
    println!("{kind:?}: {tally:?}");
    let least = tally
        .fair
        .min(tally.twisted_and_signed)
        .min(tally.refused_and_valid);
    assert!(least > calls / 20, "{tally:?}");
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn with_erc20_tokens() {
    what_leaves_is_within_the_effects(TokenKind::Erc20, 20).await;
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn with_hedera_tokens() {
    what_leaves_is_within_the_effects(TokenKind::Hedera, 167).await;
}
