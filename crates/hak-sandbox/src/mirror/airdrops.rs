use serde_json::json;

use super::request::Request;
use super::{Answer, Route, render};
use crate::ledger::token::{AIRDROPS, AIRDROPS_BY_RECEIVER};
use crate::store::Order;

pub(super) const ROUTES: &[Route] = &[
    Route::get(
        "accounts/{}/airdrops/outstanding",
        "limit order receiver.id serialnumber token.id",
        |request| list(request, true),
    ),
    Route::get(
        "accounts/{}/airdrops/pending",
        "limit order sender.id serialnumber token.id",
        |request| list(request, false),
    ),
];

fn list(request: &Request, is_sender: bool) -> Answer {
    let account = request.owner()?;
    let (table, other) = if is_sender {
        (AIRDROPS, "receiver.id")
    } else {
        (AIRDROPS_BY_RECEIVER, "sender.id")
    };
    let page = request.page([other, "token.id", "serialnumber"], Order::Ascending)?;
    let (low, high) = page.range().into_inner();
    let range = (account, low, i64::MIN, i64::MIN)..=(account, high, i64::MAX, i64::MAX);
    let rows = request.state.scan(table, range, page.order);
    let rows = rows.map(|((_, other, token, serial), airdrop)| ([other, token, serial], airdrop));
    Ok(
        page.list("airdrops", rows, |[other, token, serial], airdrop| {
            let (sender, receiver) = if is_sender {
                (account, other)
            } else {
                (other, account)
            };
            Some(json!({
                "amount": airdrop.amount,
                "receiver_id": render::entity(receiver),
                "sender_id": render::entity(sender),
                "serial_number": (serial > 0).then_some(serial),
                "timestamp": render::since(airdrop.since),
                "token_id": render::entity(token),
            }))
        }),
    )
}
