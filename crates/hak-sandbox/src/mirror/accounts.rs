use serde_json::{Value, json};

use super::page::Page;
use super::request::Request;
use super::snapshots::{Balances, Moment};
use super::{Answer, Route, render, transactions};
use crate::ledger::account::{ACCOUNTS, Account};
use crate::ledger::ids::Num;
use crate::ledger::time::SECOND;
use crate::store::Order;

pub(super) const ROUTES: &[Route] = &[
    Route::get(
        "accounts",
        "account.balance account.id account.publickey balance limit order",
        list,
    ),
    Route::get(
        "accounts/{}",
        "limit order timestamp transactiontype transactions",
        one,
    ),
    Route::get(
        "balances",
        "account.balance account.id account.publickey limit order timestamp",
        balances,
    ),
    Route::get("accounts/{}/rewards", "limit order timestamp", rewards),
];

const MAX_TOKENS_OF_ONE: usize = 1000;
const MAX_TOKENS_IN_LIST: usize = 50;

fn list(request: &mut Request) -> Answer {
    let with_balance = request.flag("balance")?.unwrap_or(true);
    let page = request.page(["account.id"], Order::Ascending)?;
    Ok(
        page.list("accounts", matching(request, &page)?, |_, account| {
            let balances = || request.balances(&account, Moment::Present, MAX_TOKENS_IN_LIST);
            Some(show(&account, with_balance.then(balances).flatten()))
        }),
    )
}

fn one(request: &mut Request) -> Answer {
    let account = request.account()?;
    // With no snapshot the mirror node gives the HBAR that it has, and no tokens.
    let balances = (request.balances(&account, request.moment()?, MAX_TOKENS_OF_ONE))
        .or_else(|| request.balances(&account, Moment::Present, 0));
    let mut reply = show(&account, balances);
    let mut history = match request.flag("transactions")? {
        Some(false) => json!({ "transactions": [], "links": { "next": null } }),
        _ => transactions::list_for(request, Some(account.num))?,
    };
    for field in ["transactions", "links"] {
        reply[field] = history[field].take();
    }
    Ok(reply)
}

fn balances(request: &mut Request) -> Answer {
    let (moment, mut time) = (request.moment()?, None);
    let page = request.page(["account.id"], Order::Descending)?;
    let mut reply = page.list("balances", matching(request, &page)?, |[num], account| {
        let balances = request.balances(&account, moment, MAX_TOKENS_IN_LIST)?;
        time = Some(balances.time);
        Some(json!({ "account": render::entity(num), "balance": balances.hbar, "tokens": tokens(&balances) }))
    });
    reply["timestamp"] = time.map(render::time).into();
    Ok(reply)
}

/// The sandbox pays no staking rewards.
fn rewards(request: &mut Request) -> Answer {
    request.account()?;
    Ok(request.page(["timestamp"], Order::Descending)?.list(
        "rewards",
        std::iter::empty(),
        |_, reward| reward,
    ))
}

fn matching(
    request: &Request,
    page: &Page<1>,
) -> Answer<impl Iterator<Item = ([Num; 1], Account)>> {
    let (balance, has_key) = (
        request.filter("account.balance")?,
        request.key_filter("account.publickey")?,
    );
    let accounts = request.state.scan(ACCOUNTS, page.range(), page.order);
    Ok(accounts
        .filter(move |(_, account)| balance.accepts(account.balance) && has_key(&account.key))
        .map(|(num, account)| ([num], account)))
}

fn tokens(balances: &Balances) -> Vec<Value> {
    let show = |(token, balance): (&Num, &i64)| json!({ "token_id": render::entity(*token), "balance": balance });
    balances.tokens.iter().map(show).collect()
}

fn show(account: &Account, balances: Option<Balances>) -> Value {
    let balance = balances.map(|it| json!({ "balance": it.hbar, "timestamp": render::time(it.time), "tokens": tokens(&it) }));
    let has_alias = !account.alias.is_empty() && !account.is_contract;
    json!({
        "account": render::entity(account.num),
        "alias": has_alias.then(|| data_encoding::BASE32_NOPAD.encode(&account.alias)),
        "auto_renew_period": account.auto_renew_period,
        "balance": balance,
        "created_timestamp": render::time(account.created),
        "decline_reward": account.decline_reward,
        "deleted": account.deleted,
        "ethereum_nonce": account.ethereum_nonce,
        "evm_address": render::hex(account.evm_address()),
        "expiry_timestamp": render::time(account.expiry.saturating_mul(SECOND)),
        "key": render::key(&account.key),
        "max_automatic_token_associations": account.max_auto_associations,
        "memo": account.memo,
        "pending_reward": 0,
        "receiver_sig_required": account.receiver_sig_required,
        "staked_account_id": render::entity(account.staked_account),
        "staked_node_id": account.staked_node,
        "stake_period_start": account.stake_period_start().map(render::time),
    })
}
