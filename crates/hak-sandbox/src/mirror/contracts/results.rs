use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::{address_of, contract_num, logs, word};
use crate::evm::CHAIN_ID;
use crate::ledger::Status;
use crate::ledger::contract::{ANY_CONTRACT, RESULTS, RESULTS_BY_HASH};
use crate::ledger::ids::{EntityId, Num, long_zero_address};
use crate::ledger::time::Nanos;
use crate::ledger::transaction::{TRANSACTIONS, Transaction};
use crate::mirror::request::{self, Request};
use crate::mirror::{Answer, Refusal, render};
use crate::pb::contract_create_transaction_body::InitcodeSource;
use crate::pb::{contract_id::Contract, transaction_body::Data};
use crate::store::{Order, State};

pub(super) const FILTERS: &str =
    "block.hash block.number from hbar internal limit order timestamp transaction.index";

/// Where a transaction stands, in the terms of EVM tools.
pub(super) struct Position {
    pub block: i64,
    pub block_hash: String,
    /// Among the block's transactions that ran on the EVM.
    pub index: usize,
}

impl Position {
    pub(super) fn of(state: &State, time: Nanos) -> Self {
        let block = state.block_at(time);
        let earlier = results_within(
            state,
            ANY_CONTRACT,
            state.block_start(block)..=time - 1,
            Order::Ascending,
        );
        Self {
            block,
            block_hash: render::hex(state.block_hash(block)),
            index: earlier.count(),
        }
    }
}

fn results_within(
    state: &State,
    contract: Num,
    times: RangeInclusive<Nanos>,
    order: Order,
) -> impl Iterator<Item = Nanos> {
    state
        .scan(
            RESULTS,
            (contract, *times.start())..=(contract, *times.end()),
            order,
        )
        .map(|((_, time), ())| time)
}

pub(super) fn all(request: &mut Request) -> Answer {
    list(request, ANY_CONTRACT)
}

pub(super) fn of_contract(request: &mut Request) -> Answer {
    list(request, contract_num(request)?)
}

fn list(request: &Request, contract: Num) -> Answer {
    let state = &*request.state;
    let page = request.page(["timestamp"], Order::Descending)?;
    let sender = request.parameter("from", |text| request.account_num(text))?;
    let with_internal = request.flag("internal")?.unwrap_or(false);
    let (blocks, indexes) = (
        request.filter("block.number")?,
        request.filter("transaction.index")?,
    );
    let block_hash = request.parameter("block.hash", |text| {
        hex::decode(text.trim_start_matches("eq:").trim_start_matches("0x")).ok()
    })?;

    let times = results_within(state, contract, page.range(), page.order).filter(|time| {
        let block = state.block_at(*time);
        blocks.accepts(block)
            && block_hash
                .as_ref()
                .is_none_or(|hash| state.block_hash(block).starts_with(hash))
    });
    Ok(
        page.list("results", times.map(|time| ([time], ())), |[time], ()| {
            let transaction = state
                .get(TRANSACTIONS, time)
                .filter(|found| request.has_kept(found))
                .filter(|found| with_internal || found.nonce() == 0)?;
            let is_from_sender =
                sender.is_none() || sender == transaction.contract_result()?.sender_id.num();
            let position = is_from_sender.then(|| Position::of(state, time))?;
            indexes
                .accepts(position.index as i64)
                .then(|| show(state, &transaction, &position))?
        }),
    )
}

pub(super) fn by_transaction(request: &mut Request) -> Answer {
    let state = &*request.state;
    let nonce = request.parameter("nonce", request::number)?.unwrap_or(0);
    let found = request.argument(
        0,
        "transactionIdOrHash",
        |text| match request::transaction_id(text) {
            // A schedule's creation has no result, so its id finds the scheduled call.
            Some(family) => Some(state.transactions_of(family).find(|found| {
                i64::from(found.nonce()) == nonce && found.contract_result().is_some()
            })),
            None => {
                let hash = word(text).filter(|_| text.len() >= 64)?;
                Some(
                    state
                        .get(RESULTS_BY_HASH, hash)
                        .and_then(|time| state.get(TRANSACTIONS, time)),
                )
            }
        },
    )?;
    show_in_detail(request, found)
}

pub(super) fn by_time(request: &mut Request) -> Answer {
    let (contract, time) = (
        contract_num(request)?,
        request.argument(1, "timestamp", request::timestamp)?,
    );
    let found = request
        .state
        .get(RESULTS, (contract, time))
        .and_then(|()| request.state.get(TRANSACTIONS, time));
    show_in_detail(request, found)
}

fn show_in_detail(request: &Request, found: Option<Transaction>) -> Answer {
    let (state, found) = (
        &*request.state,
        found.filter(|found| request.has_kept(found)),
    );
    let shown = found.and_then(|transaction| {
        let mut shown = show(
            state,
            &transaction,
            &Position::of(state, transaction.consensus_time()),
        )?;
        shown["logs"] = (0..)
            .zip(&transaction.contract_result()?.log_info)
            .map(|(index, log)| logs::show(state, index, log))
            .collect();
        // A mirror node has these only from nodes that are set to export them.
        shown["state_changes"] = json!([]);
        Some(shown)
    });
    shown.ok_or_else(Refusal::not_found)
}

#[expect(
    deprecated,
    reason = "the mirror node still lists the contracts created"
)]
fn show(state: &State, transaction: &Transaction, position: &Position) -> Option<Value> {
    let result = transaction.contract_result()?;
    let succeeded = transaction.status() == Status::Success;
    let mut address = result.contract_id.num().map(|num| address_of(state, num));
    let mut failed_initcode = &[][..];
    let (amount, gas_limit, parameters) = match transaction.body.data.as_ref()? {
        Data::ContractCall(call) => {
            address = address.or_else(|| match call.contract_id.as_ref()?.contract.as_ref()? {
                Contract::ContractNum(num) => Some(address_of(state, *num)),
                Contract::EvmAddress(address) => Some(render::hex(address)),
            });
            (call.amount, call.gas, &call.function_parameters)
        }
        Data::ContractCreateInstance(create) => {
            if let (false, Some(InitcodeSource::Initcode(code))) =
                (succeeded, &create.initcode_source)
            {
                failed_initcode = code;
            }
            (
                create.initial_balance,
                create.gas,
                &create.constructor_parameters,
            )
        }
        // What a system contract did for its caller.
        _ => (0, result.gas, &result.function_parameters),
    };
    Some(json!({
        "access_list": null,
        "address": address.as_deref().unwrap_or("0x"),
        "amount": amount,
        "block_gas_used": null,
        "block_hash": position.block_hash,
        "block_number": position.block,
        "bloom": render::hex(&result.bloom),
        "call_result": render::hex(&result.contract_call_result),
        "chain_id": format!("{CHAIN_ID:#x}"),
        "contract_id": render::id(&result.contract_id),
        "created_contract_ids": result.created_contract_i_ds.iter().map(render::id).collect::<Value>(),
        "error_message": Some(&result.error_message).filter(|message| !message.is_empty()),
        "failed_initcode": render::hex(failed_initcode),
        "from": result.sender_id.num().map(|num| render::hex(long_zero_address(num))),
        "function_parameters": render::hex(parameters),
        "gas_consumed": result.gas_used,
        "gas_limit": gas_limit,
        "gas_price": format!("{:#x}", transaction.gas_price()),
        "gas_used": result.gas_used,
        "hash": render::hex(transaction.evm_hash()),
        "max_fee_per_gas": null,
        "max_priority_fee_per_gas": null,
        "nonce": null,
        "r": null,
        "result": transaction.status().as_str_name(),
        "s": null,
        "status": if succeeded { "0x1" } else { "0x0" },
        "timestamp": render::time(transaction.consensus_time()),
        "to": address,
        "transaction_index": position.index,
        "type": null,
        "v": null,
    }))
}
