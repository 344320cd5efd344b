//! Contracts, their storage, their results and logs, and simulated calls.

mod call;
mod logs;
mod results;

use serde_json::{Value, json};

use super::request::Request;
use super::{Answer, Refusal, Route, render};
use crate::ledger::account::{ACCOUNTS, Account};
use crate::ledger::contract::{CONTRACTS, Contract, SLOTS, Word};
use crate::ledger::ids::{Num, id, long_zero_address};
use crate::ledger::time::SECOND;
use crate::store::{Order, State};

pub(super) const ROUTES: &[Route] = &[
    Route {
        method: "POST",
        pattern: "contracts/call",
        parameters: "",
        answer: call::simulate,
    },
    Route::get("contracts", "contract.id limit order", list),
    Route::get("contracts/results", results::FILTERS, results::all),
    Route::get("contracts/results/logs", logs::FILTERS, logs::all),
    Route::get(
        "contracts/results/{}",
        "hbar nonce",
        results::by_transaction,
    ),
    Route::get("contracts/{}", "timestamp", one),
    Route::get("contracts/{}/state", "limit order slot timestamp", storage),
    Route::get(
        "contracts/{}/results",
        results::FILTERS,
        results::of_contract,
    ),
    Route::get(
        "contracts/{}/results/logs",
        logs::FILTERS,
        logs::of_contract,
    ),
    Route::get("contracts/{}/results/{}", "hbar", results::by_time),
];

/// The entity that the path's first argument names, which need not exist.
fn contract_num(request: &Request) -> Answer<Num> {
    request.argument(0, "contractid", |text| request.account_num(text))
}

fn existing(request: &Request) -> Answer<(Account, Contract)> {
    request
        .state
        .contract(&id(contract_num(request)?))
        .or(Err(Refusal::not_found()))
}

fn address_of(state: &State, num: Num) -> String {
    render::hex(state.evm_spelling(long_zero_address(num)))
}

/// Up to 64 hex digits, padded on the left.
fn word(text: &str) -> Option<Word> {
    let digits = text.strip_prefix("0x").unwrap_or(text);
    hex::FromHex::from_hex(format!("{digits:0>64}"))
        .ok()
        .filter(|_| !digits.is_empty())
}

fn list(request: &mut Request) -> Answer {
    let page = request.page(["contract.id"], Order::Descending)?;
    let rows = request
        .state
        .scan(CONTRACTS, page.range(), page.order)
        .map(|(num, contract)| ([num], contract));
    Ok(page.list("contracts", rows, |[num], contract| {
        Some(show(&request.state.get(ACCOUNTS, num)?, &contract))
    }))
}

fn one(request: &mut Request) -> Answer {
    request.present_only()?;
    let (account, contract) = existing(request)?;
    let mut shown = show(&account, &contract);
    shown["bytecode"] = render::hex(&contract.initcode).into();
    shown["runtime_bytecode"] = render::hex(&contract.code).into();
    Ok(shown)
}

fn show(account: &Account, contract: &Contract) -> Value {
    json!({
        "admin_key": render::key(&account.key),
        "auto_renew_account": render::entity(contract.auto_renew_account),
        "auto_renew_period": account.auto_renew_period,
        "contract_id": render::entity(account.num),
        "created_timestamp": render::time(account.created),
        "deleted": account.deleted,
        "evm_address": render::hex(account.evm_address()),
        "expiration_timestamp": render::time(account.expiry.saturating_mul(SECOND)),
        "file_id": render::entity(contract.file),
        "max_automatic_token_associations": account.max_auto_associations,
        "memo": account.memo,
        "nonce": account.ethereum_nonce,
        "obtainer_id": render::entity(contract.obtainer),
        "permanent_removal": account.deleted.then_some(false),
        "proxy_account_id": null,
        "timestamp": render::since(contract.modified),
    })
}

/// Slots are wider than the numbers that other lists are sorted by, so this one pages by itself.
fn storage(request: &mut Request) -> Answer {
    request.present_only()?;
    let (account, _) = existing(request)?;
    let page = request.page([], Order::Ascending)?;
    let (mut low, mut high, mut wanted, mut unwanted) =
        ([0; 32], [0xff; 32], Vec::new(), Vec::new());
    for text in request.values("slot") {
        let (operator, slot) = text.split_once(':').unwrap_or(("eq", text));
        let slot = word(slot).ok_or_else(|| Refusal::invalid("slot"))?;
        match operator {
            "eq" => wanted.push(slot),
            "gt" | "gte" => low = low.max(slot),
            "lt" | "lte" => high = high.min(slot),
            _ => return Err(Refusal::invalid("slot")),
        }
        unwanted.extend(matches!(operator, "gt" | "lt").then_some(slot));
    }
    let rows = request
        .state
        .scan(SLOTS, (account.num, low)..=(account.num, high), page.order);
    let rows = rows.filter(|((_, slot), _)| {
        !unwanted.contains(slot) && (wanted.is_empty() || wanted.contains(slot))
    });
    let rows: Vec<_> = rows.take(page.limit).collect();

    let next = rows
        .last()
        .filter(|_| rows.len() == page.limit)
        .map(|((_, last), _)| {
            let onward = if page.order == Order::Ascending {
                "gt"
            } else {
                "lt"
            };
            let kept = request
                .parameters
                .iter()
                .filter(|(name, value)| name != "slot" || !value.starts_with(onward));
            let kept: String = kept
                .map(|(name, value)| format!("{name}={value}&"))
                .collect();
            format!("{}?{kept}slot={onward}:{}", request.path, render::hex(last))
        });
    let state = rows.iter().map(|((_, slot), stored)| {
        json!({
            "address": render::hex(account.evm_address()),
            "contract_id": render::entity(account.num),
            "timestamp": render::time(stored.modified),
            "slot": render::hex(slot),
            "value": render::hex(&stored.value),
        })
    });
    Ok(json!({ "state": state.collect::<Value>(), "links": { "next": next } }))
}
