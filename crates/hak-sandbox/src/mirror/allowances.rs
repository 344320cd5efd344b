use serde_json::{Value, json};

use super::request::Request;
use super::{Answer, Route, render};
use crate::ledger::allowance::{
    Allowance, HBAR_ALLOWANCES, NFT_OPERATORS, NFT_OPERATORS_BY_SPENDER, TOKEN_ALLOWANCES,
};
use crate::ledger::ids::Num;
use crate::store::Order;

pub(super) const ROUTES: &[Route] = &[
    Route::get(
        "accounts/{}/allowances/crypto",
        "limit order spender.id",
        hbar,
    ),
    Route::get(
        "accounts/{}/allowances/tokens",
        "limit order spender.id token.id",
        tokens,
    ),
    Route::get(
        "accounts/{}/allowances/nfts",
        "account.id limit order owner token.id",
        nfts,
    ),
];

fn hbar(request: &mut Request) -> Answer {
    let owner = request.owner()?;
    let page = request.page(["spender.id"], Order::Descending)?;
    let rows = request
        .state
        .scan(HBAR_ALLOWANCES, page.range_under(owner), page.order);
    let rows = rows.map(|((_, spender), allowance)| ([spender], allowance));
    Ok(page.list("allowances", rows, |[spender], allowance| {
        Some(show(owner, spender, &allowance))
    }))
}

fn tokens(request: &mut Request) -> Answer {
    let owner = request.owner()?;
    let page = request.page(["spender.id", "token.id"], Order::Ascending)?;
    let rows = request
        .state
        .scan(TOKEN_ALLOWANCES, page.pairs_under(owner), page.order);
    let rows = rows.map(|((_, spender, token), allowance)| ([spender, token], allowance));
    Ok(
        page.list("allowances", rows, |[spender, token], allowance| {
            let mut shown = show(owner, spender, &allowance);
            shown["token_id"] = render::entity(token);
            Some(shown)
        }),
    )
}

fn nfts(request: &mut Request) -> Answer {
    let account = request.owner()?;
    let is_owner = request.flag("owner")?.unwrap_or(true);
    let page = request.page(["account.id", "token.id"], Order::Ascending)?;
    let table = if is_owner {
        NFT_OPERATORS
    } else {
        NFT_OPERATORS_BY_SPENDER
    };
    let rows = request
        .state
        .scan(table, page.pairs_under(account), page.order);
    let rows = rows.map(|((_, other, token), since)| ([other, token], since));
    Ok(page.list("allowances", rows, |[other, token], since| {
        let (owner, spender) = if is_owner {
            (account, other)
        } else {
            (other, account)
        };
        Some(json!({
            "approved_for_all": true,
            "owner": render::entity(owner),
            "spender": render::entity(spender),
            "timestamp": render::since(since),
            "token_id": render::entity(token),
        }))
    }))
}

fn show(owner: Num, spender: Num, allowance: &Allowance) -> Value {
    json!({
        "amount": allowance.remaining,
        "amount_granted": allowance.granted,
        "owner": render::entity(owner),
        "spender": render::entity(spender),
        "timestamp": render::since(allowance.since),
    })
}
