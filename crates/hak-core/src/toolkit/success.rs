//! The result of a call that succeeded. A tool adds to it, and cannot change its status or ids.

use base64::prelude::*;
use hak_payment::{Payment, Phase};
use jiff::Timestamp;
use serde_json::Value;

use super::catalog::KEY_PARAM;
use super::purchase;
use crate::gate::{Stop, paused_by};
use crate::journal::transaction;
use crate::result::{Unsigned, joined, without_runner_keys};
use crate::{
    Context, Effects, Network, Output, Party, Receipt, ScheduleStatus, Status, ToolResult, effects,
};

/// The success that the journal holds, or the plain facts if no tool has worded it.
pub(super) fn stored(payment: &Payment, network: &Network) -> ToolResult {
    let output = match &payment.phase {
        Phase::Succeeded {
            output: Some(output),
            ..
        }
        | Phase::ReturnedUnsigned(output) => output.parse().ok(),
        _ => None,
    };
    let Some(output) = output else {
        return of(payment, Output::default(), network);
    };
    let mut result = ToolResult::new(Status::Success, output);
    if payment.is_purchase() {
        purchase::bring_up_to_date(&mut result, payment);
    }
    if matches!(payment.phase, Phase::ReturnedUnsigned(_)) {
        let bytes = result.text("bytesBase64");
        result.bytes = bytes.and_then(|bytes| BASE64_STANDARD.decode(bytes).ok());
        if !result.raw().contains_key("summary") {
            result.set("summary", transaction::effects(&payment.effects).in_words());
        }
    }
    result
}

/// The result of a call whose every step has succeeded or been handed out.
pub(super) fn of(payment: &Payment, output: Output, network: &Network) -> ToolResult {
    if payment.is_purchase() {
        return purchase::served(payment, output);
    }
    let (mut output, effects) = (
        without_runner_keys(output),
        transaction::effects(&payment.effects),
    );
    let steps = payment
        .steps
        .iter()
        .enumerate()
        .filter(|(_, step)| step.is_in_flight());
    let stamped: Vec<_> = steps
        .filter_map(|(index, _)| transaction::stamped(payment, index).ok())
        .collect();
    let unsigned: Vec<_> = stamped
        .iter()
        .map(|(body, stamp)| Unsigned {
            body,
            stamp: *stamp,
            assembled: (payment.assembled.get(&stamp.id.to_string()))
                .and_then(|bytes| BASE64_STANDARD.decode(bytes).ok()),
        })
        .collect();
    if !unsigned.is_empty() {
        let mut result = ToolResult::unsigned(&unsigned, network);
        result.output = joined(result.output, new_accounts(&effects, "will create"));
        output.raw.shift_remove("bytes");
        return ToolResult {
            output: joined(
                result.output,
                Output {
                    message: String::new(),
                    ..output
                },
            ),
            ..result
        };
    }

    let receipts: Vec<_> = payment
        .steps
        .iter()
        .filter_map(transaction::receipt)
        .collect();
    let Some(last) = receipts.last() else {
        output.raw.shift_remove("transactionId");
        return ToolResult::new(Status::Success, output);
    };
    let id = last.transaction_id.to_string();
    if output.message.is_empty() {
        "The transaction succeeded.".clone_into(&mut output.message);
    }
    let is_later = !effects.timings().is_empty();
    output = joined(
        output,
        new_accounts(&effects, if is_later { "creates" } else { "created" }),
    );
    output = joined(joined(output, refused_steps(payment)), paused_by(payment));
    if !output.message.contains(&id) {
        output.message.extend(["\nTransaction ID: ", &id]);
    }
    add_entities(&mut output, &receipts);
    output
        .raw
        .shift_insert(0, "transactionId".to_owned(), id.into());
    if receipts.len() > 1 {
        output = output.with(
            "transactionIds",
            receipts
                .iter()
                .map(|receipt| receipt.transaction_id)
                .collect::<Value>(),
        );
    }
    ToolResult::new(Status::Success, output)
}

/// A contract can go on after one of Hedera's services has refused it something.
fn refused_steps(payment: &Payment) -> Output {
    let calls = payment
        .steps
        .iter()
        .filter(|it| it.transaction.watch.is_some());
    let refused = calls.filter_map(|it| transaction::receipt(it)?.refused_step);
    let codes: Vec<_> = refused.map(|it| it.status).collect();
    if codes.is_empty() {
        return Output::default();
    }
    let message = format!(
        "The call succeeded, but a Hedera service, such as the token service, refused a step of it with {}. Check what the call did before you call again.",
        codes.join(" and ")
    );
    Output::new(message).with("refusedSteps", codes)
}

/// A mistyped address takes a payment as readily as the right one, so the caller must hear of it.
fn new_accounts(effects: &Effects, verb: &str) -> Output {
    let parties = effects.new_accounts();
    if parties.is_empty() {
        return Output::default();
    }
    let line = |party: &Party| {
        let alias = effects::alias(*party);
        format!("No account had {alias}, so this payment {verb} a new account for it.")
    };
    let lines: Vec<_> = parties.iter().map(line).collect();
    let aliases: Vec<_> = parties.iter().map(Party::to_string).collect();
    Output::new(lines.join("\n")).with("newAccounts", aliases)
}

/// Adds what became of the schedule that the call's `schedulingParams` asked for.
pub(super) async fn add_schedule(output: &mut Output, payment: &Payment, cx: &Context) {
    let receipt = payment.steps.first().and_then(transaction::receipt);
    if let Some((transaction, schedule)) =
        receipt.and_then(|it| Some((it.transaction_id, it.schedule_id?)))
    {
        // Boxed, so that a call with no schedule does not carry this future's size.
        let status = Box::pin(ScheduleStatus::after(transaction, schedule, cx)).await;
        let created = Output::new(format!("Created a schedule. Schedule ID: {schedule}"));
        *output = joined(status.tell(created), std::mem::take(output));
    }
}

fn add_entities(output: &mut Output, receipts: &[Receipt]) {
    let last = |field: fn(&Receipt) -> Option<Value>| receipts.iter().rev().find_map(field);
    for (key, found) in [
        ("accountId", last(|it| it.account_id.map(Value::from))),
        ("tokenId", last(|it| it.token_id.map(Value::from))),
        ("topicId", last(|it| it.topic_id.map(Value::from))),
        ("scheduleId", last(|it| it.schedule_id.map(Value::from))),
    ] {
        match found {
            Some(id) => drop(output.raw.insert(key.to_owned(), id)),
            None => drop(output.raw.entry(key).or_insert(Value::Null)),
        }
    }
    // Strings, and never absent, as in the official kit.
    let serials = receipts.iter().flat_map(|receipt| &receipt.serials);
    for (key, found) in [
        ("contractId", last(|it| it.contract_id.map(Value::from))),
        ("fileId", last(|it| it.file_id.map(Value::from))),
        ("serials", Some(serials.map(i64::to_string).collect())),
        (
            "topicSequenceNumber",
            last(|it| it.topic_sequence_number.map(Value::from)),
        ),
        (
            "scheduledTransactionId",
            last(|it| it.scheduled_transaction_id.map(Value::from)),
        ),
    ] {
        if let Some(value) = found {
            output.raw.entry(key).or_insert(value);
        }
    }
}

/// A success after a refusal at stage 7. `None` if it names no transaction.
pub(super) fn withheld(result: &ToolResult, stop: &Stop) -> Option<ToolResult> {
    let id = result.text("transactionId")?;
    let message = format!(
        "The transaction succeeded, so do not repeat it. Transaction ID: {id}\nIts output is withheld: {}",
        stop.to_error()
    );
    let mut output = Output::new(message)
        .with("transactionId", id)
        .with("withheld", true);
    output.raw.extend(
        result
            .raw()
            .get("transactionIds")
            .map(|ids| ("transactionIds".to_owned(), ids.clone())),
    );
    if let Stop::Blocked { policy, stage, .. } = stop {
        output = output
            .with("policyName", policy.as_str())
            .with("stage", *stage);
    }
    Some(ToolResult::new(Status::Success, output))
}

/// Says that some of a success dates from an earlier attempt.
pub(super) fn add_resumed(output: &mut Output, executed: usize, when: Timestamp) {
    let note = format!(
        "This call finished an earlier call. {executed} of its transactions had executed by {when:.0}, and were not sent again. To do the whole call once more, give a new {KEY_PARAM}."
    );
    *output = joined(
        Output::new(note).with("resumed", true),
        std::mem::take(output),
    );
}
