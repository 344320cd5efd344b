//! Telling the outcome from the journal's record. A tool adds to it and cannot change it.

use jiff::Timestamp;
use serde_json::Value;

use super::catalog::KEY_PARAM;
use super::trial::Stop;
use crate::gate::record::{Asked, Record, State};
use crate::gate::step::{Step, StepState};
use crate::result::{Unsigned, hints};
use crate::{
    Error, Network, Output, Party, Receipt, Status, ToolResult, TransactionId, codes, effects,
};

/// What a tool cannot claim in a success.
pub(super) fn without_runner_keys(mut output: Output) -> Output {
    for key in ["errorCode", "replayed", "approvalId"] {
        output.raw.shift_remove(key);
    }
    output
}

/// `first`, with the other's keys and message after its own.
pub(super) fn joined(mut first: Output, second: Output) -> Output {
    for (key, value) in second.raw {
        first.raw.entry(key).or_insert(value);
    }
    first.beside.extend(second.beside);
    let gap = if first.message.is_empty() || second.message.is_empty() {
        ""
    } else {
        "\n"
    };
    first.message.extend([gap, &second.message]);
    first
}

/// The result of a call whose every step has succeeded or been handed out.
pub(super) fn success(record: &Record, output: Output, network: &Network) -> ToolResult {
    let mut output = without_runner_keys(output);
    let unsigned: Vec<_> = record
        .doc
        .steps
        .iter()
        .filter_map(|step| match step.state {
            StepState::Handed { stamp } => Some(Unsigned {
                body: &step.body,
                stamp,
            }),
            _ => None,
        })
        .collect();
    if !unsigned.is_empty() {
        let mut result = ToolResult::unsigned(&unsigned, network);
        result.output = joined(result.output, new_accounts(record, "will create"));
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

    let receipts: Vec<_> = record.doc.steps.iter().filter_map(Step::receipt).collect();
    let Some(last) = receipts.last() else {
        output.raw.shift_remove("transactionId");
        return ToolResult::new(Status::Success, output);
    };
    let id = last.transaction_id.to_string();
    if output.message.is_empty() {
        "The transaction succeeded.".clone_into(&mut output.message);
    }
    let is_later = !record.doc.effects.timings().is_empty();
    output = joined(
        output,
        new_accounts(record, if is_later { "creates" } else { "created" }),
    );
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

/// A mistyped address takes a payment as readily as the right one, so the caller must hear of it.
fn new_accounts(record: &Record, verb: &str) -> Output {
    let parties = record.doc.effects.new_accounts();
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

/// Adds what became of the schedule that the call's `schedulingParams` asked for, if they did.
pub(super) async fn with_schedule(record: &Record, output: Output, cx: &crate::Context) -> Output {
    let receipt = record
        .doc
        .steps
        .first()
        .and_then(Step::receipt)
        .filter(|_| record.doc.scheduling.is_some());
    let Some((transaction, schedule)) =
        receipt.and_then(|it| Some((it.transaction_id, it.schedule_id?)))
    else {
        return output;
    };
    // Boxed, so that a call with no schedule does not carry this future's size.
    let status = Box::pin(crate::ScheduleStatus::after(transaction, schedule, cx)).await;
    let created = Output::new(format!("Created a schedule. Schedule ID: {schedule}"));
    joined(status.tell(created), output)
}

fn add_entities(output: &mut Output, receipts: &[&Receipt]) {
    let last =
        |field: fn(&Receipt) -> Option<Value>| receipts.iter().copied().rev().find_map(field);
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

/// The result of a call that stopped before it reached the journal.
pub(super) fn refused(stop: &Stop, reworded: Option<String>) -> ToolResult {
    ToolResult::new(Status::Error, cause(stop, reworded))
}

fn cause(stop: &Stop, reworded: Option<String>) -> Output {
    let error = stop.to_error();
    let output = Output::new(error.message()).with_error(&error);
    match stop {
        Stop::Blocked(refusal) => output
            .with("policyName", refusal.policy.as_str())
            .with("stage", refusal.stage),
        _ => output.with_message(reworded.unwrap_or_else(|| with_next_step(&error))),
    }
}

fn with_next_step(error: &Error) -> String {
    let next = match error.code() {
        codes::NETWORK_UNREACHABLE => {
            "Nothing was sent; check the network settings, or try again later."
        }
        codes::NOT_EXECUTED => "Nothing was paid; call again to retry.",
        codes::STORE_UNAVAILABLE => {
            "Nothing new is signed until the owner has the store working again. If this repeats a call, that call may have executed: do not pay another way."
        }
        code if crate::wire::is_status_name(code) => hints::next_step(code),
        _ => return error.to_string(),
    };
    format!("{}. {next}", error.message().trim_end_matches('.'))
}

/// The result of a call that has a record and did not succeed. `in_doubt` are transactions whose
/// outcome is open although the record does not say so.
pub(super) fn stopped(
    record: &Record,
    stop: &Stop,
    reworded: Option<String>,
    in_doubt: &[TransactionId],
    now: Timestamp,
) -> ToolResult {
    let steps = &record.doc.steps;
    let open = steps
        .iter()
        .filter(|step| !step.is_on_offer(now))
        .filter_map(Step::stamp)
        .map(|stamp| stamp.id);
    let unknown: Vec<_> = open.chain(in_doubt.iter().copied()).collect();
    let executed: Vec<_> = steps
        .iter()
        .filter_map(Step::receipt)
        .map(|receipt| receipt.transaction_id)
        .collect();
    let failure = steps.iter().find_map(Step::failure).map(Stop::Failed);

    let (status, mut output) = match (record.doc.state, &record.doc.approval, stop) {
        (State::Pending, Some(asked), _) => (Status::PendingApproval, pending(asked)),
        (State::Denied, Some(asked), _) => {
            let error = Error::new(
                codes::APPROVAL_DENIED,
                "The owner denied this call. Do not try to get round that; ask the owner.",
            );
            (
                Status::Error,
                cause(&error.into(), None).with("approvalId", asked.id.as_str()),
            )
        }
        (_, _, Stop::AsRecorded) if !unknown.is_empty() => (Status::Unknown, Output::default()),
        (_, _, Stop::AsRecorded) => (Status::Error, cause(failure.as_ref().unwrap_or(stop), None)),
        _ => (Status::Error, cause(stop, reworded)),
    };
    let list = |ids: &[TransactionId]| {
        ids.iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
            .join(", ")
    };
    let (status, warning) = match (executed.as_slice(), unknown.as_slice()) {
        ([], []) => (status, String::new()),
        ([], _) => {
            output = Output::default();
            (
                Status::Unknown,
                format!(
                    "It is not known whether transaction {} executed.",
                    list(&unknown)
                ),
            )
        }
        (_, []) => (
            Status::Partial,
            format!(
                "This call stopped after {} of its transactions had executed.",
                executed.len()
            ),
        ),
        _ => (
            Status::Partial,
            format!(
                "{} of this call's transactions executed, and it is not known whether {} did.",
                executed.len(),
                list(&unknown)
            ),
        ),
    };
    if !warning.is_empty() {
        let when = if record.key.is_some() {
            ""
        } else {
            ", within the hour,"
        };
        let advice = format!(
            "Do not repeat it as a new call, with other parameters or another {KEY_PARAM}: that could pay twice. Exactly the same call{when} is safe; it finds out and sends only what is left."
        );
        output = joined(joined(Output::new(warning), output), Output::new(advice));
        output = output.with("transactionIds", [executed.as_slice(), &unknown].concat());
    }
    if !executed.is_empty() && !unknown.is_empty() {
        output = output.with("unknownTransactionIds", unknown.clone());
    }
    let failed = steps
        .iter()
        .filter(|step| step.failure().is_some())
        .find_map(Step::transaction_id);
    if let Some(id) = unknown.first().or(executed.last()).copied().or(failed) {
        output
            .raw
            .shift_insert(0, "transactionId".to_owned(), id.into());
    }
    ToolResult::new(status, output)
}

pub(super) fn pending(asked: &Asked) -> Output {
    let (summary, asks) = (
        asked.effects.in_words(),
        asked
            .asks
            .iter()
            .map(|ask| ask.message.as_str())
            .collect::<Vec<_>>(),
    );
    let advice = format!(
        "The owner must decide approval {} by {:.0}. Tell them, and do not try another way; the same call again gives the outcome. With no {KEY_PARAM} it is a new payment from an hour after it was carried out, so then ask after the approval instead.",
        asked.id, asked.expires_at
    );
    let lines = ["This waits for a human's approval; it has not been signed."]
        .into_iter()
        .chain(asks.iter().copied());
    let lines: Vec<_> = lines
        .chain(summary.iter().map(String::as_str))
        .chain([advice.as_str()])
        .collect();
    Output::new(lines.join("\n"))
        .with("approvalId", asked.id.as_str())
        .with(
            "effects",
            serde_json::to_value(&asked.effects).unwrap_or_default(),
        )
        .with("summary", summary)
        .with("asks", asks)
        .with("expiresAt", format!("{:.0}", asked.expires_at))
}

/// A success after a refusal at stage 7. If nothing was sent, the refusal is all that is left.
pub(super) fn withheld(result: &ToolResult, stop: &Stop, was_sent: bool) -> ToolResult {
    let Some(id) = result.text("transactionId").filter(|_| was_sent) else {
        return refused(stop, None);
    };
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
    if let Stop::Blocked(refusal) = stop {
        output = output
            .with("policyName", refusal.policy.as_str())
            .with("stage", refusal.stage);
    }
    ToolResult::new(Status::Success, output)
}

/// Says that `result` is an earlier call's.
pub(super) fn mark_replayed(result: &mut ToolResult) {
    result.set("replayed", true);
    if result.is_success() && result.bytes.is_none() {
        let note = format!(
            "This is the result of an earlier call; nothing was done again. To do it once more, give a new {KEY_PARAM}.\n"
        );
        result.output.message.insert_str(0, &note);
    }
}

/// Says that some of a success dates from an earlier attempt.
pub(super) fn resumed(output: Output, executed: usize, when: Timestamp) -> Output {
    let note = format!(
        "This finished an earlier call: {executed} of its transactions had executed by {when:.0}, and were not sent again. To do all of it once more, give a new {KEY_PARAM}."
    );
    joined(Output::new(note).with("resumed", true), output)
}
