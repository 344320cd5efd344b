use serde_json::{Value, json};

use super::request::{self, Request};
use super::{Answer, Refusal, Route, render};
use crate::ledger::Status;
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::time::{Nanos, nanos};
use crate::ledger::transaction::{BY_ACCOUNT, TRANSACTIONS, Transaction, is_indexed};
use crate::pb::{self, transaction_body::Data};
use crate::services::{batch, mirror_name};
use crate::store::{Order, State};

pub(super) const ROUTES: &[Route] = &[
    Route::get(
        "transactions",
        "account.id limit order result timestamp transactiontype type",
        list,
    ),
    Route::get("transactions/{}", "nonce scheduled", by_id),
];

const TYPE_PREFIXES: [&str; 12] = [
    "ATOMIC",
    "CONSENSUS",
    "CONTRACT",
    "CRYPTO",
    "ETHEREUM",
    "FILE",
    "FREEZE",
    "NODE",
    "SCHEDULE",
    "SYSTEM",
    "TOKEN",
    "U",
];

fn list(request: &mut Request) -> Answer {
    list_for(request, request.filter("account.id")?.only())
}

/// A page of all transactions, or of one account's.
pub(super) fn list_for(request: &Request, account: Option<Num>) -> Answer {
    let page = request.page(["timestamp"], Order::Descending)?;
    let accounts = request.filter("account.id")?;
    let is_wanted =
        |num: Num| account.is_none_or(|account| account == num) && accounts.accepts(num);
    let succeeded = request.choice("result", &[("success", true), ("fail", false)])?;
    let sign = request.choice("type", &[("credit", 1), ("debit", -1)])?;
    let names: Vec<_> = request
        .values("transactiontype")
        .map(str::to_uppercase)
        .collect();
    if !names
        .iter()
        .all(|name| TYPE_PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
    {
        return Err(Refusal::invalid("transactiontype"));
    }

    let state = &*request.state;
    let rows: Box<dyn Iterator<Item = (Nanos, Transaction)>> =
        match account.filter(|account| is_indexed(*account)) {
            Some(account) => Box::new(
                state
                    .scan(BY_ACCOUNT, page.range_under(account), page.order)
                    .filter_map(|((_, time), ())| Some((time, state.get(TRANSACTIONS, time)?))),
            ),
            None => Box::new(state.scan(TRANSACTIONS, page.range(), page.order)),
        };
    Ok(page.list(
        "transactions",
        rows.map(|(time, row)| ([time], row)),
        |_, transaction| {
            let tokens = transaction
                .record
                .token_transfer_lists
                .iter()
                .flat_map(|list| &list.transfers);
            let mut amounts = transaction.hbar_transfers().chain(tokens);
            let matches = request.has_kept(&transaction)
                && transaction.parties().into_iter().any(is_wanted)
                && succeeded
                    .is_none_or(|wanted| wanted == (transaction.status() == Status::Success))
                && (names.is_empty() || names.contains(&mirror_name(&transaction.body)))
                && sign.is_none_or(|sign| {
                    amounts.any(|entry| {
                        entry.amount.signum() == sign
                            && entry.account_id.num().is_some_and(is_wanted)
                    })
                });
            matches.then(|| show(&transaction))
        },
    ))
}

/// Hashes have no index, which would cost every transaction for the sake of a rare look-up.
fn by_hash(request: &Request, hash: [u8; 48]) -> impl Iterator<Item = Transaction> {
    let all = request
        .state
        .scan(TRANSACTIONS, 0..=Nanos::MAX, Order::Descending);
    all.map(|(_, found)| found)
        .filter(move |found| found.record.transaction_hash == hash)
}

fn by_id(request: &mut Request) -> Answer {
    let hash = request.argument(0, "transactionId", |text| {
        hex::FromHex::from_hex(text.strip_prefix("0x").unwrap_or(text)).ok()
    });
    let named: Vec<_> = match (
        hash,
        request.argument(0, "transactionId", request::transaction_id),
    ) {
        (Ok(hash), _) => by_hash(request, hash).collect(),
        (_, Ok(family)) => {
            let own = request.state.transactions_of(family);
            own.flat_map(|found| with_inner(request.state, found))
                .collect()
        }
        _ => {
            return Err(Refusal::bad_request(
                "Invalid Transaction id. Please use \"shard.realm.num-sss-nnn\" format where sss are seconds and nnn are nanoseconds",
            ));
        }
    };
    let (nonce, scheduled) = (
        request.parameter("nonce", request::number)?,
        request.flag("scheduled")?,
    );
    let found: Vec<_> = named
        .into_iter()
        .filter(|found| request.has_kept(found))
        .filter(|found| nonce.is_none_or(|nonce| nonce == i64::from(found.nonce())))
        .filter(|found| scheduled.is_none_or(|scheduled| scheduled == found.is_scheduled()))
        .map(|found| show_in_detail(&found))
        .collect();
    if found.is_empty() {
        Err(Refusal::not_found())
    } else {
        Ok(json!({ "transactions": found }))
    }
}

/// A batch's id also finds its inner transactions and their children, which come right after it.
fn with_inner(state: &State, found: Transaction) -> Vec<Transaction> {
    let time = found.consensus_time();
    let mut rows = vec![found];
    if matches!(rows[0].body.data, Some(Data::AtomicBatch(_))) {
        let after = time + 1..=time + batch::MAX_RECORDS as Nanos;
        rows.extend(
            state
                .scan(TRANSACTIONS, after, Order::Ascending)
                .map(|(_, row)| row),
        );
    }
    rows
}

fn show_in_detail(transaction: &Transaction) -> Value {
    let mut shown = show(transaction);
    let fees = &transaction.record.assessed_custom_fees;
    if !fees.is_empty() {
        let fees = fees.iter().map(|fee| {
            json!({
                "amount": fee.amount,
                "collector_account_id": render::id(&fee.fee_collector_account_id),
                "effective_payer_account_ids": fee.effective_payer_account_id.iter().map(render::id).collect::<Vec<_>>(),
                "token_id": render::id(&fee.token_id),
            })
        });
        shown["assessed_custom_fees"] = fees.collect();
    }
    shown
}

fn show(transaction: &Transaction) -> Value {
    let Transaction {
        record,
        body,
        entity,
        ..
    } = transaction;
    let amount = |token: Option<pb::TokenId>, entry: &pb::AccountAmount| {
        let is_approval = spent_by_allowance(body, token, &entry.account_id);
        json!({ "account": render::id(&entry.account_id), "amount": entry.amount, "is_approval": is_approval })
    };
    let (mut token_transfers, mut nft_transfers) = (Vec::new(), Vec::new());
    for list in &record.token_transfer_lists {
        for entry in &list.transfers {
            let mut shown = amount(list.token, entry);
            shown["token_id"] = render::id(&list.token);
            token_transfers.push(shown);
        }
        nft_transfers.extend(list.nft_transfers.iter().map(|nft| {
            json!({
                "is_approval": spent_by_allowance(body, list.token, &nft.sender_account_id),
                "receiver_account_id": render::id(&nft.receiver_account_id),
                "sender_account_id": render::id(&nft.sender_account_id),
                "serial_number": nft.serial_number,
                "token_id": render::id(&list.token),
            })
        }));
    }
    let valid_start = record
        .transaction_id
        .as_ref()
        .and_then(|id| id.transaction_valid_start);
    json!({
        "batch_key": render::key(&body.batch_key),
        "bytes": null,
        "charged_tx_fee": record.transaction_fee,
        "consensus_timestamp": render::time(transaction.consensus_time()),
        "entity_id": render::entity(*entity),
        "max_fee": body.transaction_fee.to_string(),
        "memo_base64": render::base64(&body.memo),
        "name": mirror_name(body),
        "nft_transfers": nft_transfers,
        "node": render::id(&body.node_account_id),
        "nonce": transaction.nonce(),
        "parent_consensus_timestamp": record.parent_consensus_timestamp.map(nanos).map(render::time),
        "result": transaction.status().as_str_name(),
        "scheduled": transaction.is_scheduled(),
        "staking_reward_transfers": [],
        "token_transfers": token_transfers,
        "transaction_hash": render::base64(&record.transaction_hash),
        "transaction_id": render::transaction_id(&record.transaction_id),
        "transfers": transaction.hbar_transfers().map(|entry| amount(None, entry)).collect::<Vec<_>>(),
        "valid_duration_seconds": body.transaction_valid_duration.unwrap_or_default().seconds.to_string(),
        "valid_start_timestamp": render::time(valid_start.map_or(0, nanos)),
    })
}

/// A record holds only net amounts, so the mirror looks in the body for this.
pub(super) fn spent_by_allowance(
    body: &pb::TransactionBody,
    token: Option<pb::TokenId>,
    owner: &Option<pb::AccountId>,
) -> bool {
    let Some(Data::CryptoTransfer(transfer)) = &body.data else {
        return false;
    };
    let is_approved = |entry: &pb::AccountAmount| entry.is_approval && entry.account_id == *owner;
    if token.is_none() {
        return transfer
            .transfers
            .iter()
            .flat_map(|list| &list.account_amounts)
            .any(is_approved);
    }
    transfer
        .token_transfers
        .iter()
        .filter(|list| list.token == token)
        .any(|list| {
            list.transfers.iter().any(is_approved)
                || list
                    .nft_transfers
                    .iter()
                    .any(|nft| nft.is_approval && nft.sender_account_id == *owner)
        })
}
