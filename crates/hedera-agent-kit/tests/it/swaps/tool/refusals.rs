//! Swaps for which nothing is signed.

use hedera_agent_kit::sandbox::Sandbox;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::*;
use crate::support::failed;

async fn refused(market: &Market, kit: &Toolkit, params: Value, code: &str, words: &str) {
    let (result, kinds, _) = watched(market, kit, &params).await;
    assert!(kinds.is_empty(), "{params}: {}", result.to_json());
    let result = failed(result, code);
    assert!(
        result.human_message().contains(words),
        "{}",
        result.to_json()
    );
}

#[tokio::test]
async fn with_no_router_both_tools_say_what_to_describe() {
    let kit = sandbox::toolkit(&Sandbox::ephemeral()).plugin(plugins::swaps_plugin());
    let kit = kit.build().unwrap();
    for tool in [SWAP, QUOTE] {
        let params = json!({ "sellAsset": "HBAR", "buyAsset": "0.0.5000", "sellAmount": 1 });
        let result = failed(kit.call(tool, params).await, "INVALID_CONFIG");
        assert!(result.human_message().contains("[[contract]]"));
    }
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn a_refusal_says_what_would_pass() {
    let market = Market::new(TokenKind::Erc20);
    let Market { a, b, c, .. } = market;
    let kit = builder(&market, 500).build().unwrap();
    const INVALID: &str = "INVALID_PARAMS";
    let schedule = json!({ "isScheduled": true });
    #[rustfmt::skip]
    let cases = [
        (json!({}), INVALID, "exactly one"),
        (json!({ "sellAmount": 1, "buyAmount": 2 }), INVALID, "exactly one"),
        (json!({ "sellAmount": 0 }), INVALID, "more than 0"),
        (json!({ "sellAmount": "0.0000001" }), INVALID, "too many decimals"),
        (json!({ "sellAmount": 1, "minBuyAmount": 0 }), INVALID, "more than 0"),
        (json!({ "sellAmount": 1, "maxSellAmount": 1 }), INVALID, "goes with buyAmount"),
        (json!({ "sellAmount": 1, "slippage": "1.01%" }), INVALID, "max_slippage of 1%"),
        (json!({ "sellAmount": 1, "slippage": 0.5 }), INVALID, "with its sign"),
        (json!({ "sellAmount": 1, "routerId": c.id }), INVALID, "not a router"),
        (json!({ "sellAmount": 1, "schedulingParams": schedule }), INVALID, "schedul"),
        (json!({ "sellAmount": 1, "minBuyAmount": 2 }), "PRICE_TOO_HIGH", "minBuyAmount of 2"),
        (json!({ "buyAmount": 2, "maxSellAmount": 1 }), "PRICE_TOO_HIGH", "maxSellAmount of 1"),
        (json!({ "sellAmount": 100_001 }), "INSUFFICIENT_TOKEN_BALANCE", "holds 100000"),
        (json!({ "buyAmount": 250_000, "maxSellAmount": 200_000 }), "INSUFFICIENT_TOKEN_BALANCE", "holds 100000"),
        (json!({ "buyAmount": 3_000_000 }), "NOT_FOUND", "no quote"),
        (json!({ "sellAmount": 501 }), "POLICY_BLOCKED", "budget"),
        (json!({ "sellAmount": 1, "recipientId": market.provider.id }), "POLICY_BLOCKED", "recipients"),
    ];
    for (more, code, words) in cases {
        refused(&market, &kit, order(a, b, more), code, words).await;
    }
    let one = || json!({ "sellAmount": 1 });
    refused(&market, &kit, order(a, a, one()), INVALID, "name another").await;
    let wrapping = order(None, market.wrapped, one());
    refused(&market, &kit, wrapping, INVALID, "wrapped HBAR").await;

    let kit = listing(&market, &[a, c], 500).build().unwrap();
    refused(&market, &kit, order(a, b, one()), INVALID, "not listed").await;
    // The only path is through B.
    refused(
        &market,
        &kit,
        order(a, c, one()),
        "NOT_FOUND",
        "another token",
    )
    .await;
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn a_large_price_impact_needs_the_users_own_limit() {
    let market = Market::new(TokenKind::Erc20);
    let Market { user, a, b, .. } = market;
    let kit = builder(&market, 100_000).build().unwrap();
    for more in [
        json!({ "sellAmount": 60_000 }),
        json!({ "buyAmount": 120_000 }),
    ] {
        let params = order(a, b, more);
        let quote = succeeded(kit.call(QUOTE, &params).await);
        let impact = quote.text("priceImpact").unwrap();
        assert!(impact.starts_with("5."), "{impact}");
        assert!(quote.human_message().contains("refuses more than 5%"));
        refused(&market, &kit, params, "PRICE_TOO_HIGH", impact).await;
    }

    // A limit that the owner's max_slippage would refuse is tightened.
    let own = |least| order(a, b, json!({ "sellAmount": 60_000, "minBuyAmount": least }));
    let loose = succeeded(kit.call(QUOTE, own(1)).await);
    assert!(units(b, &loose.raw()["minBuyAmount"]) > b.units(112_500));
    let result = succeeded(kit.call(SWAP, own(112_300)).await);
    assert_eq!(result.raw()["quote"]["minBuyAmount"], "112300");
    assert_eq!(market.balance(a, user), a.units(HOLDING - 60_000));
    assert!(market.balance(b, user) > b.units(HOLDING + 113_000));
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn a_token_with_custom_fees_is_not_swapped_or_gone_through() {
    let market = Market::new(TokenKind::Hedera);
    let Market { a, b, c, .. } = market;
    let fee = pb::CustomFee {
        fee_collector_account_id: Some(market.provider.id.into()),
        fee: Some(pb::custom_fee::Fee::FixedFee(pb::FixedFee {
            amount: 1,
            denominating_token_id: None,
        })),
        ..Default::default()
    };
    let update = Data::TokenFeeScheduleUpdate(pb::TokenFeeScheduleUpdateTransactionBody {
        token_id: Some(b.id.into()),
        custom_fees: vec![fee],
    });
    raw::send(&market.sandbox, market.provider.id, update).ok(&market.sandbox);
    let (kit, one) = (
        builder(&market, 500).build().unwrap(),
        json!({ "sellAmount": 1 }),
    );
    for (sell, buy, code, words) in [
        (a, b, "INVALID_PARAMS", "custom fees"),
        (b, a, "INVALID_PARAMS", "custom fees"),
        (a, c, "NOT_FOUND", "no quote"),
    ] {
        refused(&market, &kit, order(sell, buy, one.clone()), code, words).await;
    }
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn arbitrary_parameters_are_refused_or_swap_what_they_say() {
    let market = Market::new(TokenKind::Erc20);
    let Market { user, a, b, c, .. } = market;
    let kit = builder(&market, 1_000_000).build().unwrap();
    let (mut rng, mut made) = (StdRng::seed_from_u64(1), 0);
    let assets = [None, Some(a), Some(b), Some(c)];
    let amounts = [
        "0.000001", "0.0001", "1", "37.5", "4100", "1e20", "1e38", "1e70",
    ];
    let router = market.v2_router.id.to_string();
    let odd = [
        "",
        "null",
        "0%",
        "100%",
        "-1",
        "0x",
        "0.0.1003",
        "\0",
        "0.0.999999",
        &router,
    ];
    let others = [
        "sellAsset",
        "buyAsset",
        "slippage",
        "routerId",
        "minBuyAmount",
        "maxSellAmount",
    ];
    for turn in 0..80 {
        let [sell, buy] = [(); 2].map(|()| *assets.choose(&mut rng).unwrap());
        let (side, told, exact) = match rng.random() {
            true => ("sellAmount", "soldAmount", sell),
            false => ("buyAmount", "boughtAmount", buy),
        };
        let more = json!({ side: amounts.choose(&mut rng), "idempotencyKey": format!("k{turn}") });
        let mut params = order(sell, buy, more);
        if rng.random_bool(0.4) {
            params[others.choose(&mut rng).unwrap()] = json!(odd.choose(&mut rng));
        }
        let before = [sell, buy].map(|it| holding(&market, it, user));
        let (result, kinds, fees) = watched(&market, &kit, &params).await;
        if !result.is_success() {
            assert!(kinds.is_empty(), "{params}: {}", result.to_json());
            assert_ne!(result.error_code(), Some("TOOL_FAILED"), "{params}");
            continue;
        }
        let after = |it: Asset| holding(&market, it, user) + it.map_or(fees, |_| 0);
        let raw = result.raw();
        assert_eq!(units(exact, &raw[told]), units(exact, &params[side]));
        assert_eq!(before[0] - after(sell), units(sell, &raw["soldAmount"]));
        assert_eq!(after(buy) - before[1], units(buy, &raw["boughtAmount"]));
        made += 1;
    }
    assert!(made >= 10, "only {made} swaps were made");
}
