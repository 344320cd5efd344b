use serde_json::{Value, json};

use super::request::{self, Request};
use super::{Answer, Refusal, Route, render};
use crate::ledger::ids::Num;
use crate::ledger::time::nanos;
use crate::ledger::topic::{TOPICS, TopicMessage};
use crate::pb;
use crate::store::Order;

pub(super) const ROUTES: &[Route] = &[
    Route::get("topics/messages/{}", "", message_by_time),
    Route::get("topics/{}", "", one),
    Route::get(
        "topics/{}/messages",
        "encoding limit order sequencenumber timestamp",
        messages,
    ),
    Route::get("topics/{}/messages/{}", "", message_by_number),
];

#[derive(Clone, Copy)]
enum Encoding {
    Base64,
    Text,
}

fn topic_num(request: &Request) -> Answer<Num> {
    request.argument(0, "topic.id", request::entity)
}

fn one(request: &mut Request) -> Answer {
    let topic = request
        .state
        .get(TOPICS, topic_num(request)?)
        .ok_or_else(Refusal::not_found)?;
    let fees = topic.custom_fees.iter().map(|fee| {
        let fixed = fee.fixed_fee.unwrap_or_default();
        json!({
            "amount": fixed.amount,
            "collector_account_id": render::id(&fee.fee_collector_account_id),
            "denominating_token_id": render::id(&fixed.denominating_token_id),
        })
    });
    Ok(json!({
        "admin_key": render::key(&topic.admin_key),
        "auto_renew_account": render::entity(topic.auto_renew_account),
        "auto_renew_period": topic.auto_renew_period,
        "created_timestamp": render::time(topic.created),
        "custom_fees": { "created_timestamp": render::time(topic.custom_fees_since), "fixed_fees": fees.collect::<Value>() },
        "deleted": topic.deleted,
        "fee_exempt_key_list": topic.fee_exempt_keys.into_iter().map(|key| render::key(&Some(key))).collect::<Value>(),
        "fee_schedule_key": render::key(&topic.fee_schedule_key),
        "memo": topic.memo,
        "submit_key": render::key(&topic.submit_key),
        "timestamp": render::since(topic.modified),
        "topic_id": render::entity(topic.num),
    }))
}

/// As on the mirror node, an unknown topic has no messages and is no error.
fn messages(request: &mut Request) -> Answer {
    let topic = topic_num(request)?;
    let encodings = [
        ("base64", Encoding::Base64),
        ("utf-8", Encoding::Text),
        ("utf8", Encoding::Text),
    ];
    let encoding = request
        .choice("encoding", &encodings)?
        .unwrap_or(Encoding::Base64);
    let page = request.page(["timestamp"], Order::Ascending)?;
    let (numbers, wanted) = (request.filter("sequencenumber")?, page.range());

    let rows = request
        .state
        .message_times(topic, numbers.range())
        .into_iter()
        .flat_map(|times| {
            let times = *times.start().max(wanted.start())..=*times.end().min(wanted.end());
            request.state.messages(topic, times, page.order)
        });
    Ok(page.list(
        "messages",
        rows.map(|message| ([message.time], message)),
        |_, message| {
            numbers
                .accepts(message.receipt.topic_sequence_number.cast_signed())
                .then(|| show(&message, encoding))
        },
    ))
}

fn message_by_number(request: &mut Request) -> Answer {
    let number = request.argument(1, "sequencenumber", |text| {
        request::number(text).filter(|number| *number > 0)
    })?;
    let times = request
        .state
        .message_times(topic_num(request)?, number..=number);
    found(times.and_then(|times| request.state.message_at(*times.start())))
}

fn message_by_time(request: &mut Request) -> Answer {
    found(
        request
            .state
            .message_at(request.argument(0, "timestamp", request::timestamp)?),
    )
}

fn found(message: Option<TopicMessage>) -> Answer {
    Ok(show(
        &message.ok_or_else(Refusal::not_found)?,
        Encoding::Base64,
    ))
}

fn show(
    TopicMessage {
        time,
        payer,
        body,
        receipt,
    }: &TopicMessage,
    encoding: Encoding,
) -> Value {
    let message = match encoding {
        Encoding::Base64 => render::base64(&body.message),
        Encoding::Text => String::from_utf8_lossy(&body.message).into_owned(),
    };
    json!({
        "chunk_info": body.chunk_info.as_ref().map(show_chunk),
        "consensus_timestamp": render::time(*time),
        "message": message,
        "payer_account_id": render::entity(*payer),
        "running_hash": render::base64(&receipt.topic_running_hash),
        "running_hash_version": receipt.topic_running_hash_version,
        "sequence_number": receipt.topic_sequence_number,
        "topic_id": render::id(&body.topic_id),
    })
}

fn show_chunk(chunk: &pb::ConsensusMessageChunkInfo) -> Value {
    let initial = chunk.initial_transaction_id.clone().unwrap_or_default();
    json!({
        "initial_transaction_id": {
            "account_id": render::id(&initial.account_id),
            "nonce": initial.nonce,
            "scheduled": initial.scheduled,
            "transaction_valid_start": render::time(initial.transaction_valid_start.map_or(0, nanos)),
        },
        "number": chunk.number,
        "total": chunk.total,
    })
}
