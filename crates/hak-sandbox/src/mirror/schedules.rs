use prost::Message;
use serde_json::{Value, json};

use super::request::{self, Request};
use super::{Answer, Refusal, Route, render};
use crate::ledger::schedule::{SCHEDULES, Schedule, ScheduleSignature};
use crate::ledger::time::nanos;
use crate::pb::signature_pair::Signature;
use crate::store::Order;

pub(super) const ROUTES: &[Route] = &[
    Route::get("schedules", "account.id limit order schedule.id", list),
    Route::get("schedules/{}", "", one),
];

fn list(request: &mut Request) -> Answer {
    let page = request.page(["schedule.id"], Order::Ascending)?;
    let creator = request.filter("account.id")?;
    let rows = request.state.scan(SCHEDULES, page.range(), page.order);
    Ok(page.list(
        "schedules",
        rows.map(|(num, schedule)| ([num], schedule)),
        |_, schedule| {
            creator
                .accepts_optional(schedule.creator())
                .then(|| show(&schedule))
        },
    ))
}

fn one(request: &mut Request) -> Answer {
    let num = request.argument(0, "scheduleId", request::entity)?;
    Ok(show(
        &request
            .state
            .get(SCHEDULES, num)
            .ok_or_else(Refusal::not_found)?,
    ))
}

fn show(schedule: &Schedule) -> Value {
    let terms = &schedule.terms;
    let body = terms
        .scheduled_transaction_body
        .as_ref()
        .map(Message::encode_to_vec);
    json!({
        "admin_key": render::key(&terms.admin_key),
        "consensus_timestamp": render::time(schedule.created),
        "creator_account_id": render::entity(schedule.creator()),
        "deleted": schedule.deleted.is_some(),
        "executed_timestamp": schedule.executed.map(render::time),
        "expiration_time": terms.expiration_time.map(nanos).map(render::time),
        "memo": terms.memo,
        "payer_account_id": render::entity(schedule.payer),
        "schedule_id": render::entity(schedule.num),
        "signatures": schedule.signatures.iter().filter_map(show_signature).collect::<Vec<_>>(),
        "transaction_body": render::base64(body.unwrap_or_default()),
        "wait_for_expiry": terms.wait_for_expiry,
    })
}

fn show_signature(ScheduleSignature { pair, time }: &ScheduleSignature) -> Option<Value> {
    let (kind, signature) = match pair.signature.as_ref()? {
        Signature::Ed25519(signature) => ("ED25519", signature),
        Signature::EcdsaSecp256k1(signature) => ("ECDSA_SECP256K1", signature),
        _ => return None,
    };
    Some(json!({
        "consensus_timestamp": render::time(*time),
        "public_key_prefix": render::base64(&pair.pub_key_prefix),
        "signature": render::base64(signature),
        "type": kind,
    }))
}
