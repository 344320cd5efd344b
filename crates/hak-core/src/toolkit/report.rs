//! Telling the outcome from the machine's view of a payment. A tool adds to it and cannot change it.

use hak_payment::{Approval, ApprovalRequest, Now, Payment, Phase, Status as Standing, View, view};
use serde_json::{Value, json};

use super::catalog::KEY_PARAM;
use super::{purchase, success};
use crate::gate::Stop;
use crate::journal::{StoredPayment, transaction};
use crate::result::{hints, joined};
use crate::{Context, Error, Network, Output, Status, ToolResult, codes};

/// The result of a call that stopped before it reached the journal.
pub(super) fn refused(stop: &Stop, reworded: Option<String>) -> ToolResult {
    ToolResult::new(Status::Error, cause(stop, reworded))
}

fn cause(stop: &Stop, reworded: Option<String>) -> Output {
    let error = stop.to_error();
    let output = Output::new(error.message()).with_error(&error);
    match stop {
        Stop::Blocked { policy, stage, .. } => output
            .with("policyName", policy.as_str())
            .with("stage", *stage),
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
            "The kit signs nothing new until the owner has the store working again. If this call repeats an earlier call, the earlier call may have executed. Do not pay another way."
        }
        // A list's refusal has many causes, and its code is only the first.
        _ if error.details().contains_key("problems") => return error.to_string(),
        code if crate::wire::is_status_name(code) => hints::next_step(code),
        _ => return error.to_string(),
    };
    format!("{}. {next}", error.message().trim_end_matches('.'))
}

/// The result of the call with journal id `id`. `stopped` is why this run of it ended, with the
/// tool's own words for that.
pub(super) fn of(
    id: &str,
    payment: &Payment,
    now: Now,
    stopped: Option<(&Stop, Option<String>)>,
    network: &Network,
) -> ToolResult {
    let view = view(payment, now);
    let why = match (&payment.approval, stopped) {
        _ if matches!(
            view.status,
            Standing::Succeeded | Standing::ReturnedUnsigned
        ) =>
        {
            return success::stored(payment, network);
        }
        _ if payment.is_purchase() && !payment.had_no_effect() => {
            return purchase::unserved(id, payment, now);
        }
        _ if payment.altered.is_some() => {
            (view.failure).map_or_else(Output::default, |it| failure(transaction::error(it)))
        }
        (Approval::Waiting(request), _) if now.store < request.expires_at => pending(request),
        (Approval::Denied(request), _)
            if payment.had_no_effect() || payment.awaits_owner(now.store) =>
        {
            let message = "The owner denied this call. Do not try another way to do the same thing. Ask the owner what to do.";
            failure(Error::new(codes::APPROVAL_DENIED, message))
                .with("approvalId", request.id.as_str())
        }
        _ if payment.phase == Phase::Abandoned => failure(Error::new(
            codes::ABANDONED,
            "The owner has closed this call, and no more of it will be sent.",
        )),
        _ if payment.is_mended => failure(Error::new(
            codes::ALREADY_PAID,
            "A corrected list has replaced this list, so the kit will send no more of this list.",
        )),
        // A tool's wording could make it sound as if nothing was paid.
        (_, Some((Stop::Failed(error), _))) if error.code() == codes::STRATEGY_FAILED => {
            failure(error.clone())
        }
        (_, Some((stop @ (Stop::Blocked { .. } | Stop::Failed(_)), reworded))) => {
            cause(stop, reworded)
        }
        (approval, _) => match (view.failure, approval) {
            (Some(stored), _) if view.in_doubt.is_empty() || view.status == Standing::Partial => {
                failure(transaction::error(stored))
            }
            _ if view.status != Standing::Failed => Output::default(),
            (_, Approval::Waiting(_) | Approval::Granted(_) | Approval::Expired(_)) => {
                failure(Error::new(
                    codes::APPROVAL_CLOSED,
                    "The approval expired, and nothing was signed.",
                ))
            }
            _ => failure(Error::new(
                codes::CANCELLED,
                "The call was stopped, and nothing was signed.",
            )),
        },
    };
    let (status, mut output) = match view.status {
        Standing::AwaitingApproval => (Status::PendingApproval, why),
        Standing::Approved => (Status::PendingApproval, approved(payment, why)),
        Standing::Unknown if payment.is_lent || has_code(&why, codes::STRATEGY_FAILED) => {
            (Status::Unknown, unfinished(id, payment, &view, why))
        }
        Standing::Unknown => (
            Status::Unknown,
            unfinished(id, payment, &view, Output::default()),
        ),
        Standing::Partial => (Status::Partial, unfinished(id, payment, &view, why)),
        _ => (Status::Error, why),
    };
    let failed = payment
        .steps
        .iter()
        .filter(|it| it.failure().is_some())
        .find_map(|it| it.id());
    if let Some(id) = view
        .in_doubt
        .first()
        .or(view.executed.last())
        .copied()
        .or(failed)
    {
        output
            .raw
            .shift_insert(0, "transactionId".to_owned(), id.into());
    }
    ToolResult::new(status, output)
}

fn failure(error: Error) -> Output {
    cause(&error.into(), None)
}

fn has_code(output: &Output, code: &str) -> bool {
    output.raw.get("errorCode").is_some_and(|it| it == code)
}

/// What is known of a call that is in doubt or partial, then `why` it stopped, then what to do.
fn unfinished(id: &str, payment: &Payment, view: &View<'_>, why: Output) -> Output {
    let (executed, in_doubt) = (view.executed.len(), view.in_doubt.join(", "));
    let known = match (executed, in_doubt.is_empty()) {
        (0, true) => "This call is still under way.".to_owned(),
        (0, false) => format!("It is not known whether transaction {in_doubt} executed."),
        (_, true) if payment.phase == Phase::Active => {
            format!(
                "{executed} of this call's transactions have executed, and it has not finished."
            )
        }
        (_, true) => {
            format!("This call stopped after {executed} of its transactions had executed.")
        }
        (_, false) => format!(
            "{executed} of this call's transactions executed, and it is not known whether {in_doubt} executed."
        ),
    };
    let is_closed = payment.phase == Phase::Abandoned
        || payment.altered.is_some()
        || has_code(&why, codes::ALREADY_PAID);
    let advice = match is_closed {
        true => String::new(),
        false if matches!(payment.phase, Phase::Void(_)) => {
            "Only an association or allowance was made, and nothing was swapped. This call is closed. If you repeat it, the kit starts a new swap and reuses the association or allowance.".to_owned()
        }
        false => format!(
            "Repeating exactly the same call is safe: the kit checks what has executed, and sends only what is left. Do not change the parameters or the {KEY_PARAM}, because that makes a new call and could pay twice."
        ),
    };
    let output = joined(joined(Output::new(known), why), Output::new(advice))
        .with("journalId", id)
        .with(
            "transactionIds",
            [&view.executed[..], &view.in_doubt].concat(),
        );
    match executed > 0 && !in_doubt.is_empty() {
        true => output.with("unknownTransactionIds", view.in_doubt.clone()),
        false => output,
    }
}

fn pending(request: &ApprovalRequest) -> Output {
    let summary = transaction::effects(&request.effects).in_words();
    let asks: Vec<_> = request
        .reasons
        .iter()
        .map(|it| it.message.as_str())
        .collect();
    let advice = format!(
        "The owner must decide approval {} by {:.0}. Tell the owner, and do not try another way. To learn what the owner decided, ask for the status of that approval (get_call_status_tool).",
        request.id, request.expires_at
    );
    let lines: Vec<_> = ["This call waits for a human's approval; it has not been signed."]
        .into_iter()
        .chain(asks.iter().copied())
        .chain(summary.iter().map(String::as_str))
        .chain([advice.as_str()])
        .collect();
    Output::new(lines.join("\n"))
        .with("approvalId", request.id.as_str())
        .with(
            "effects",
            request.effects.parse::<Value>().unwrap_or_default(),
        )
        .with("summary", summary)
        .with("asks", asks)
        .with("expiresAt", format!("{:.0}", request.expires_at))
}

/// An approved call that a passing failure has kept from being carried out. It is no `ERROR`,
/// since a sweep will try again.
fn approved(payment: &Payment, why: Output) -> Output {
    let lead = "The owner approved this call, and it has not been carried out yet.";
    let advice = "The approval is still valid, and the kit will try again. Do not make the payment another way. Repeating the same call is safe.";
    let id = payment.approval.request().map(|it| it.id.as_str());
    let output = joined(joined(Output::new(lead), why), Output::new(advice));
    output.with("approvalId", id).with("approved", true)
}

/// The answer to a call with no key that repeats a success which was answered.
pub(super) fn already_paid(earlier: &StoredPayment, cx: &Context) -> ToolResult {
    let result = success::stored(&earlier.payment, cx.network());
    let id = result.text("transactionId").unwrap_or_default();
    let message = format!(
        "An earlier call did the same thing at {:.0}, in transaction {id}, so nothing was signed now. details.result is the earlier call's result. To pay again on purpose, repeat the call with a new {KEY_PARAM}.",
        earlier.payment.moved_at
    );
    let error = match earlier.payment.is_purchase() {
        true => purchase::already_bought(&earlier.payment, &result, cx.now()),
        false => Error::new(codes::ALREADY_PAID, message),
    };
    let error = error
        .with_detail("journalId", earlier.id.as_str())
        .with_detail("transactionId", id);
    error.with_detail("result", json!(result)).into()
}

/// The refusal of a call that matches an open one which it may not join.
pub(super) fn still_open(earlier: &StoredPayment) -> Error {
    let (id, payment) = (&earlier.id, &earlier.payment);
    let message = format!(
        "Call {id} (made at {:.0}) does the same thing and has not finished. Nothing was signed now. The owner can finish that call with `hak calls resume {id}`, or close it with `hak calls abandon {id}`.",
        payment.request.made_at
    );
    Error::new(codes::EARLIER_CALL_OPEN, message)
        .with_detail("journalId", id.as_str())
        .with_detail(
            "transactionIds",
            payment.transaction_ids().collect::<Value>(),
        )
}

/// Names the payees whom the caller asked to leave out.
pub(super) fn skipped_rows(payment: &Payment) -> Output {
    let skipped: Vec<_> = (payment.request.skipped.iter())
        .map(|row| row.to.as_str())
        .collect();
    if skipped.is_empty() {
        return Output::default();
    }
    let message = format!(
        "Left out {} rows that an earlier call has paid; `skipped` lists them.",
        skipped.len()
    );
    Output::new(message).with("skipped", skipped)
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
