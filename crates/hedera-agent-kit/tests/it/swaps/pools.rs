//! Anyone can create a pool of two listed tokens, and set its price.

use hedera_agent_kit::ContractDescription;
use serde_json::json;

use super::bounds::{allow_both_routers, refused, under};
use super::deploy::Deployer;
use super::market::{FEES, HOLDING, Market, TokenKind};
use super::order::{FORMS, Form, Order, RouterCall, budget, described, multicall};
use crate::support::succeeded;

const UNLISTED: &str = "which the owner has not listed";
const RIGGED_FEE: u32 = 10_000;

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn nothing_is_sold_through_a_pool_that_a_stranger_has_added() {
    let market = Market::new(TokenKind::Erc20);
    let Market {
        a,
        b,
        c,
        user,
        stranger,
        wrapped,
        ..
    } = market;
    let limits =
        json!({ "HBAR": 100, a.id.to_string(): 100, b.id.to_string(): 0, c.id.to_string(): 0 });
    let kit = described(&market, under(&market, &[budget(limits)]));
    allow_both_routers(&market);

    // The new pools give a hundredth of what A is worth.
    let rigger = Deployer {
        sandbox: &market.sandbox,
        account: stranger,
    };
    for token in [a, b, c] {
        for spender in [market.v2_router, market.v3_makers.1] {
            market.approve(token, stranger, spender, token.units(HOLDING));
        }
    }
    let much_a = (a.address, a.units(10_000));
    let with_c = [much_a, (c.address, c.units(1_000))];
    rigger.v2_pool(market.v2_router, with_c);
    rigger.v3_pool(market.v3_makers, FEES[0], with_c);
    rigger.v3_pool(
        market.v3_makers,
        RIGGED_FEE,
        [much_a, (b.address, b.units(200))],
    );

    let sell = |form, path: &[_]| Order::fair(&market, form, path, a.units(10));
    for form in FORMS {
        for path in [&[a, c][..], &[a, c, b], &[wrapped, a, c]] {
            refused(&market, &kit, &sell(form, path).call(&market), UNLISTED).await;
        }
        let in_new_tier = Order {
            fee: RIGGED_FEE,
            ..sell(form, &[a, b])
        };
        if !in_new_tier.is_v2() {
            let call = in_new_tier.with_slippage(&market, 50).call(&market);
            refused(&market, &kit, &call, UNLISTED).await;
        }
    }
    let steps = [[a, b], [a, c]].map(|path| sell(Form::V3, &path).v3_steps(&market));
    let both = RouterCall {
        router: market.v3_router,
        data: multicall(&steps.concat()),
        tinybars: 0,
    };
    refused(&market, &kit, &both, UNLISTED).await;

    // Without B, the stranger's pool is the only way from A to C.
    let order = json!({ "sellAsset": a.id, "buyAsset": c.id, "sellAmount": 10 });
    let without_b = budget(json!({ a.id.to_string(): 100, c.id.to_string(): 0 }));
    let narrow = described(&market, under(&market, &[without_b]));
    assert_eq!(
        narrow.call("swap_tool", &order).await.error_code(),
        Some("NOT_FOUND")
    );
    assert_eq!(market.balance(a, user), a.units(HOLDING));

    succeeded(kit.call("swap_tool", order).await);
    assert_eq!(market.balance(a, user), a.units(HOLDING - 10));
    assert!(market.balance(c, user) > c.units(HOLDING + 99));
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn a_listed_pool_that_does_not_exist_is_found() {
    let market = Market::new(TokenKind::Hedera);
    let (hbar, [a, b, c]) = (
        "HBAR",
        [market.a, market.b, market.c].map(|it| it.id.to_string()),
    );
    let (v3, quoter) = (market.v3_router.id, market.quoter_v2.id);
    let tiers = [(hbar, &a, FEES[0]), (&b, &a, FEES[1]), (&a, &b, RIGGED_FEE)];
    let kit = under(&market, &[])
        .contract(ContractDescription::uniswap_v2_router(
            market.v2_router.id,
            [(hbar, &a), (&a, &c)],
        ))
        .contract(ContractDescription::uniswap_v3_router(v3, quoter, tiers))
        .build()
        .unwrap();
    let (cx, mut missing) = (kit.context(), Vec::new());
    for router in cx.contracts().routers() {
        missing.extend(router.missing_pools(cx.mirror()).await.unwrap());
    }
    assert_eq!(
        missing,
        [format!("{a} with {c}"), format!("{a} with {b} at 1%")]
    );
}
