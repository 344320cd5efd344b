use serde_json::{Value, json};

use super::request::{self, Request};
use super::transactions::spent_by_allowance;
use super::{Answer, Refusal, Route, render};
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::token::{NFTS, NFTS_BY_OWNER, Nft, TOKENS};
use crate::ledger::transaction::{BY_NFT, TRANSACTIONS};
use crate::services::mirror_name;
use crate::store::{Order, State};

pub(super) const ROUTES: &[Route] = &[
    Route::get(
        "accounts/{}/nfts",
        "limit order serialnumber spender.id token.id",
        of_account,
    ),
    Route::get(
        "tokens/{}/nfts",
        "account.id limit order serialnumber",
        of_token,
    ),
    Route::get("tokens/{}/nfts/{}", "", one),
    Route::get(
        "tokens/{}/nfts/{}/transactions",
        "limit order timestamp",
        history,
    ),
];

fn of_account(request: &mut Request) -> Answer {
    let account = request.owner()?;
    let page = request.page(["token.id", "serialnumber"], Order::Descending)?;
    let spender = request.filter("spender.id")?;
    let rows = request
        .state
        .scan(NFTS_BY_OWNER, page.pairs_under(account), page.order);
    Ok(page.list(
        "nfts",
        rows.map(|((_, token, serial), ())| ([token, serial], ())),
        |[token, serial], ()| {
            let nft = request.state.get(NFTS, (token, serial))?;
            spender
                .accepts_optional(nft.spender)
                .then(|| show(request.state, token, serial, &nft))
        },
    ))
}

fn of_token(request: &mut Request) -> Answer {
    let token = request.argument(0, "tokenid", request::entity)?;
    let page = request.page(["serialnumber"], Order::Descending)?;
    let owner = request.filter("account.id")?;
    let rows = request
        .state
        .scan(NFTS, page.range_under(token), page.order);
    Ok(page.list(
        "nfts",
        rows.map(|((_, serial), nft)| ([serial], nft)),
        |[serial], nft| {
            owner
                .accepts_optional(nft.owner)
                .then(|| show(request.state, token, serial, &nft))
        },
    ))
}

fn token_and_serial(request: &Request) -> Answer<(Num, i64)> {
    Ok((
        request.argument(0, "tokenid", request::entity)?,
        request.argument(1, "serialnumber", |text| {
            request::number(text).filter(|serial| *serial > 0)
        })?,
    ))
}

fn one(request: &mut Request) -> Answer {
    let (token, serial) = token_and_serial(request)?;
    let nft = request
        .state
        .get(NFTS, (token, serial))
        .ok_or_else(Refusal::not_found)?;
    Ok(show(request.state, token, serial, &nft))
}

fn history(request: &mut Request) -> Answer {
    let (token, serial) = token_and_serial(request)?;
    let page = request.page(["timestamp"], Order::Descending)?;
    let (from, to) = page.range().into_inner();
    let rows = request.state.scan(
        BY_NFT,
        (token, serial, from)..=(token, serial, to),
        page.order,
    );
    Ok(page.list(
        "transactions",
        rows.map(|((_, _, time), ())| ([time], ())),
        |[time], ()| {
            let transaction = request
                .state
                .get(TRANSACTIONS, time)
                .filter(|found| request.has_kept(found))?;
            let list = transaction
                .record
                .token_transfer_lists
                .iter()
                .find(|list| list.token.num() == Some(token))?;
            // One transaction can pass an NFT through several hands.
            let moves = list
                .nft_transfers
                .iter()
                .filter(|nft| nft.serial_number == serial);
            let (sender, receiver) = (
                &moves.clone().next()?.sender_account_id,
                &moves.clone().next_back()?.receiver_account_id,
            );
            Some(json!({
                "consensus_timestamp": render::time(time),
                "is_approval": spent_by_allowance(&transaction.body, list.token, sender),
                "nonce": transaction.nonce(),
                "receiver_account_id": render::id(receiver),
                "sender_account_id": render::id(sender),
                "transaction_id": render::transaction_id(&transaction.record.transaction_id),
                "type": mirror_name(&transaction.body),
            }))
        },
    ))
}

fn show(state: &State, token: Num, serial: i64, nft: &Nft) -> Value {
    json!({
        "account_id": render::entity(nft.owner),
        "created_timestamp": render::time(nft.created),
        "delegating_spender": render::entity(nft.delegating_spender),
        "deleted": nft.owner.is_none() || state.get(TOKENS, token).is_some_and(|token| token.deleted),
        "metadata": render::base64(&nft.metadata),
        "modified_timestamp": render::time(nft.modified),
        "serial_number": serial,
        "spender": render::entity(nft.spender),
        "token_id": render::entity(token),
    })
}
