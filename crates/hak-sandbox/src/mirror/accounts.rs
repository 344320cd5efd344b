use serde_json::{Value, json};

use super::page::Page;
use super::request::Request;
use super::{Answer, Route, render, transactions};
use crate::ledger::account::{ACCOUNTS, Account};
use crate::ledger::ids::Num;
use crate::ledger::time::SECOND;
use crate::ledger::token::HOLDINGS;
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
            Some(show(
                request,
                &account,
                with_balance.then_some(MAX_TOKENS_IN_LIST),
            ))
        }),
    )
}

fn one(request: &mut Request) -> Answer {
    let account = request.account()?;
    let mut reply = show(request, &account, Some(MAX_TOKENS_OF_ONE));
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
    request.present_only()?;
    let page = request.page(["account.id"], Order::Descending)?;
    let mut reply = page.list("balances", matching(request, &page)?, |[num], account| {
        let tokens = token_balances(request, num, MAX_TOKENS_IN_LIST);
        Some(
            json!({ "account": render::entity(num), "balance": account.balance, "tokens": tokens }),
        )
    });
    reply["timestamp"] = render::time(request.now).into();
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

fn token_balances(request: &Request, account: Num, limit: usize) -> Vec<Value> {
    let holdings = request.state.under(HOLDINGS, account).take(limit);
    holdings.map(|((_, token), holding)| json!({ "token_id": render::entity(token), "balance": holding.balance })).collect()
}

/// With its balance and at most `max_tokens` of its tokens, or with no balance for `None`.
fn show(request: &Request, account: &Account, max_tokens: Option<usize>) -> Value {
    let balance = max_tokens.map(|limit| {
        let tokens = token_balances(request, account.num, limit);
        json!({ "balance": account.balance, "timestamp": render::time(request.now), "tokens": tokens })
    });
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
