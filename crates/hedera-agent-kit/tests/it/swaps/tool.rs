//! `swap_tool` and `get_swap_quote_query_tool`, by what the ledger shows.

mod refusals;
mod repeats;
mod saucerswap;

use std::sync::Arc;

use hedera_agent_kit::proto::{self as pb, transaction_body::Data};
use hedera_agent_kit::sandbox;
use hedera_agent_kit::{
    AgentMode, Amount, Names, Status, ToolResult, Toolkit, ToolkitBuilder, plugins,
};
use serde_json::{Value, json};

use super::market::{Entity, FEES, HOLDING, Market, Token, TokenKind};
use super::order::descriptions;
use super::raw;
use crate::agent::policy;
use crate::support::{memory_store, mirror, succeeded};
use crate::tools::wallet;

const SWAP: &str = "swap_tool";
const QUOTE: &str = "get_swap_quote_query_tool";

/// `None` is HBAR.
type Asset = Option<Token>;

/// With both routers described, and a budget of `limit` for each of `tokens`.
fn listing(market: &Market, tokens: &[Token], limit: u32) -> ToolkitBuilder {
    let mut limits = json!({ "HBAR": 100_000 });
    for token in tokens {
        limits[token.id.to_string()] = limit.into();
    }
    let [v2, v3] = descriptions(market).map(|it| it.recipients([market.stranger.id]));
    sandbox::toolkit(&market.sandbox)
        .plugin(plugins::swaps_plugin())
        .store(memory_store(&market.sandbox))
        .trusted_issuers(tokens.iter().map(|it| it.id))
        .contract(v2)
        .contract(v3)
        .policy(policy(
            json!({ "type": "budget", "limits": limits, "per": "24h" }),
        ))
}

fn builder(market: &Market, limit: u32) -> ToolkitBuilder {
    listing(market, &[market.a, market.b, market.c], limit)
}

fn name(asset: Asset) -> String {
    asset.map_or("HBAR".to_owned(), |it| it.id.to_string())
}

/// The parameters for a swap of `sell` for `buy`, with those of `more`.
fn order(sell: impl Into<Asset>, buy: impl Into<Asset>, mut more: Value) -> Value {
    (more["sellAsset"], more["buyAsset"]) = (name(sell.into()).into(), name(buy.into()).into());
    more
}

#[track_caller]
fn units(asset: impl Into<Asset>, amount: &Value) -> u128 {
    let amount: Amount = amount.as_str().unwrap().parse().unwrap();
    let decimals = asset.into().map_or(8, |it| it.decimals);
    amount.to_wide_units(decimals.into()).unwrap()
}

fn holding(market: &Market, asset: Asset, holder: Entity) -> u128 {
    asset.map_or_else(|| market.tinybars(holder), |it| market.balance(it, holder))
}

/// The user's newest transactions, newest first.
fn history(market: &Market) -> Vec<Value> {
    let path = format!("transactions?account.id={}&limit=100", market.user.id);
    let page = mirror(&market.sandbox, &path);
    let mut rows = page["transactions"].as_array().unwrap().clone();
    let payer = format!("{}-", market.user.id);
    rows.retain(|it| it["transaction_id"].as_str().unwrap().starts_with(&payer));
    rows
}

/// Makes the call, and gives the kinds of transaction that it sent, in order, and their fees.
async fn watched(
    market: &Market,
    kit: &Toolkit,
    params: &Value,
) -> (ToolResult, Vec<String>, u128) {
    let newest = history(market).first().cloned();
    let result = kit.call(SWAP, params).await;
    let rows = history(market).into_iter();
    let mut rows = Vec::from_iter(rows.take_while(|it| Some(it) != newest.as_ref()));
    let fees = rows.iter().map(|it| it["charged_tx_fee"].as_u64().unwrap());
    let fees = fees.sum::<u64>().into();
    rows.retain(|it| it["nonce"] == 0);
    let kinds = rows
        .iter()
        .rev()
        .map(|it| it["name"].as_str().unwrap().to_owned());
    (result, kinds.collect(), fees)
}

async fn spent(kit: &Toolkit, token: Token) -> u128 {
    let budgets = kit.budgets().await.unwrap();
    let budget = budgets.iter().find(|it| it.unit == token.id.to_string());
    let (budget, decimals) = (budget.unwrap(), token.decimals.into());
    budget.spent.floor_units(decimals) + budget.held.floor_units(decimals)
}

/// Leaves `holder` with none of a Hedera token, and with no association.
fn dissociate(market: &Market, token: Token, holder: Entity, slots: i32) {
    market.give(
        token,
        holder,
        market.provider,
        market.balance(token, holder),
    );
    let dissociate = pb::TokenDissociateTransactionBody {
        account: Some(holder.id.into()),
        tokens: vec![token.id.into()],
    };
    let update = pb::CryptoUpdateTransactionBody {
        account_id_to_update: Some(holder.id.into()),
        max_automatic_token_associations: Some(slots),
        ..Default::default()
    };
    for data in [
        Data::TokenDissociate(dissociate),
        Data::CryptoUpdateAccount(update),
    ] {
        raw::send(&market.sandbox, holder.id, data).ok(&market.sandbox);
    }
}

async fn every_form_pays_what_it_says(kind: TokenKind) {
    let market = Market::new(kind);
    let Market { user, a, b, c, .. } = market;
    let [a, b, c] = [a, b, c].map(Some);
    for router in [market.v2_router, market.v3_router] {
        for (sell, buy) in [(a, b), (a, c), (None, a), (b, None)] {
            for (side, bound) in [
                ("sellAmount", "minBuyAmount"),
                ("buyAmount", "maxSellAmount"),
            ] {
                let kit = builder(&market, 1000).build().unwrap();
                let params = order(sell, buy, json!({ side: "100.5", "routerId": router.id }));
                let quote = succeeded(kit.call(QUOTE, &params).await).raw().clone();
                let before = [sell, buy].map(|it| holding(&market, it, user));
                let (result, kinds, fees) = watched(&market, &kit, &params).await;
                let result = succeeded(result).raw().clone();

                let after = |it: Asset| holding(&market, it, user) + it.map_or(fees, |_| 0);
                let (sold, bought) = (before[0] - after(sell), after(buy) - before[1]);
                assert_eq!(sold, units(sell, &result["soldAmount"]), "{params}");
                assert_eq!(bought, units(buy, &result["boughtAmount"]), "{params}");
                assert_eq!(sold, units(sell, &quote["sellAmount"]), "{params}");
                assert_eq!(bought, units(buy, &quote["buyAmount"]), "{params}");
                assert_eq!(quote[side], "100.5");
                assert_eq!(result["quote"][bound], quote[bound]);
                assert_eq!(kinds.len(), 1 + usize::from(sell.is_some()), "{params}");
                for asset in [sell, buy, Some(market.wrapped)] {
                    assert_eq!(holding(&market, asset, router), 0, "{params}");
                }

                let most = match side {
                    "sellAmount" => {
                        assert_eq!(units(buy, &quote[bound]), bought * 995 / 1000);
                        sold
                    }
                    _ => (sold * 1005).div_ceil(1000),
                };
                if let Some(token) = sell {
                    assert_eq!(market.allowance(token, user, router), most - sold);
                    assert_eq!(spent(&kit, token).await, most, "{params}");
                }
            }
        }
    }
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn erc20_tokens_and_hbar_are_swapped_in_every_form() {
    every_form_pays_what_it_says(TokenKind::Erc20).await;
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn hedera_tokens_and_hbar_are_swapped_in_every_form() {
    every_form_pays_what_it_says(TokenKind::Hedera).await;
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn the_best_router_and_pools_are_chosen() {
    let market = Market::new(TokenKind::Erc20);
    let Market { a, b, c, .. } = market;
    let names = Names::default().with_token("Gold", a.id).unwrap();
    let kit = builder(&market, 1000).names(names).build().unwrap();
    let params = json!({ "sellAsset": "gold", "buyAsset": c.id, "sellAmount": 100 });
    let quote = succeeded(kit.call(QUOTE, &params).await).raw().clone();
    assert_eq!(quote["routerId"], json!(market.v3_router.id));
    assert_eq!(quote["route"], json!([a.id, b.id, c.id]));
    assert_eq!(quote["poolFees"], json!(["0.05%", "0.05%"]));
    assert!(quote["price"].as_str().unwrap().starts_with("9.988"));
    assert_eq!(quote["priceImpact"], "0.01%");

    // B is now dear in the cheapest pool.
    repeats::move_price(&market, market.v3_router, 20_000);
    for side in ["sellAmount", "buyAmount"] {
        let params = order(a, c, json!({ side: 100 }));
        let before = market.balance(c, market.user);
        let result = succeeded(kit.call(SWAP, params).await).raw().clone();
        assert_eq!(result["quote"]["poolFees"], json!(["0.3%", "0.05%"]));
        let bought = market.balance(c, market.user) - before;
        assert_eq!(bought, units(c, &result["quote"]["buyAmount"]));
    }
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn a_standing_allowance_is_used_if_it_is_enough() {
    for kind in [TokenKind::Erc20, TokenKind::Hedera] {
        let market = Market::new(kind);
        let (Market { user, a, b, .. }, router) = (&market, market.v3_router);
        let kit = builder(&market, 1000).build().unwrap();
        market.approve(*a, *user, router, a.units(150));
        for (amount, transactions, left) in [(100, 1, 50), (60, 2, 0)] {
            let params = order(*a, *b, json!({ "sellAmount": amount }));
            let (result, kinds, _) = watched(&market, &kit, &params).await;
            succeeded(result);
            assert_eq!(kinds.len(), transactions);
            assert_eq!(market.allowance(*a, *user, router), a.units(left));
        }
        assert_eq!(market.balance(*a, *user), a.units(HOLDING - 160));
        assert_eq!(spent(&kit, *a).await, a.units(160));
    }
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn a_wallet_gets_the_association_the_allowance_and_the_swap_in_order() {
    let market = Market::new(TokenKind::Hedera);
    let Market { user, a, b, .. } = market;
    dissociate(&market, b, user, -1);
    let kit = builder(&market, 100).mode(AgentMode::ReturnBytes);
    let kit = kit.account(user.id).build().unwrap();
    let result = kit.call(SWAP, order(a, b, json!({ "sellAmount": 100 })));
    let bodies = wallet::bodies(succeeded(result.await).bytes().unwrap());
    assert!(matches!(
        Vec::from_iter(bodies.iter().flat_map(|it| &it.data))[..],
        [
            Data::TokenAssociate(_),
            Data::CryptoApproveAllowance(_),
            Data::ContractCall(_)
        ]
    ));
    assert_eq!(market.balance(a, user), a.units(HOLDING));

    let key = sandbox::key_of(&market.sandbox, user.id).unwrap();
    for body in &bodies {
        let receipt = wallet::execute(body, &key, &market.sandbox).await;
        assert_eq!(receipt.status(), pb::ResponseCodeEnum::Success);
    }
    assert_eq!(market.balance(a, user), a.units(HOLDING - 100));
    assert!(market.balance(b, user) > b.units(199));
    assert_eq!(spent(&kit, a).await, a.units(100));
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn a_listed_recipient_is_paid_if_it_can_receive() {
    let market = Market::new(TokenKind::Hedera);
    let Market { stranger, a, b, .. } = market;
    let kit = builder(&market, 1000).build().unwrap();
    let to = |buy: Asset, router: Entity| {
        let key = format!("{} {}", name(buy), router.id);
        let more = json!({ "sellAmount": 10, "recipientId": stranger.id, "routerId": router.id, "idempotencyKey": key });
        order(a, buy, more)
    };
    for router in [market.v2_router, market.v3_router] {
        // A and C have taken both.
        dissociate(&market, b, stranger, 2);
        let (result, kinds, _) = watched(&market, &kit, &to(Some(b), router)).await;
        assert_eq!((result.status(), kinds.len()), (Status::Error, 0));
        assert!(result.human_message().contains("has not associated"));

        let update = pb::CryptoUpdateTransactionBody {
            account_id_to_update: Some(stranger.id.into()),
            max_automatic_token_associations: Some(3),
            ..Default::default()
        };
        raw::send(
            &market.sandbox,
            stranger.id,
            Data::CryptoUpdateAccount(update),
        )
        .ok(&market.sandbox);
        for buy in [Some(b), None] {
            let before = holding(&market, buy, stranger);
            let result = succeeded(kit.call(SWAP, to(buy, router)).await);
            let bought = units(buy, &result.raw()["boughtAmount"]);
            assert_eq!(holding(&market, buy, stranger), before + bought);
        }
    }
}
