//! How a payment's spends and audit entries are named in the store.

use std::sync::Arc;

use hak_payment::{Payment, Phase, SpendChange, StepState, WAITING_APPROVALS};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::document::StoredPayment;
use crate::store::{AuditRecord, Meter, Scope, Spend, Window};

/// The tool of every spend that a program makes through a guard.
pub(crate) const PROGRAM: &str = "program";

/// How every telling of that outcome begins.
pub(crate) const UNDELIVERED: &str = "Paid, but the seller gave nothing.";

/// The write to the store that `change` stands for.
pub(crate) fn spend(stored: &StoredPayment, change: &SpendChange) -> Spend {
    let (call, SpendChange { hold, measure, .. }) = (&stored.id, change);
    let tool = &stored.payment.request.tool;
    Spend {
        id: match &change.recipient {
            Some(recipient) => format!("{call}/{hold}/{measure}/{recipient}"),
            None => format!("{call}/{hold}/{measure}"),
        },
        scope: match measure.as_str() {
            WAITING_APPROVALS => Arc::new(any_payer(&stored.scope)),
            _ => stored.scope.clone(),
        },
        tool: tool.split_once(':').map_or(&**tool, |_| PROGRAM).into(),
        measure: measure.as_str().into(),
        recipient: change.recipient.clone(),
        amount: change.amount,
        held: change.held,
    }
}

/// The cap on waiting approvals is on the agent, whichever account would pay.
fn any_payer(scope: &Scope) -> Scope {
    Scope {
        payer: "any".to_owned(),
        ..scope.clone()
    }
}

/// Counts the calls of this scope's agent that wait for approval.
pub(crate) fn waiting_meter(scope: &Scope) -> Meter {
    let scope = any_payer(scope);
    Meter {
        ledger: scope.ledger,
        payer: scope.payer,
        agent: Some(scope.agent),
        tools: None,
        measures: vec![WAITING_APPROVALS.to_owned()],
        window: Window::since(Timestamp::UNIX_EPOCH),
    }
}

/// The entry for outcomes that no caller was told of.
pub(crate) fn resolution(scope: &Scope, payment: &Payment) -> AuditRecord {
    let outcomes = payment.steps.iter().filter_map(|step| {
        let status = match &step.state {
            StepState::Executed { .. } => "SUCCESS",
            StepState::Failed { failure, .. } => &failure.code,
            _ => "UNKNOWN",
        };
        Some(format!("{}: {status}", step.id()?))
    });
    let message = outcomes.collect::<Vec<_>>().join("; ");
    let (outcome, message) = match payment.phase {
        Phase::Undelivered | Phase::Abandoned
            if payment.is_purchase() && payment.has_executed() =>
        {
            ("undelivered", format!("{UNDELIVERED} {message}"))
        }
        _ => ("resolved", message),
    };
    about(scope, payment, outcome, json!({ "message": message }))
}

/// An entry about a stored payment, with the keys of `more` in its detail.
pub(crate) fn about(scope: &Scope, payment: &Payment, outcome: &str, more: Value) -> AuditRecord {
    let request = &payment.request;
    let mut detail = json!({
        "payer": scope.payer,
        "params": request.params,
        "idempotencyKey": request.key,
        "effects": payment.effects,
    });
    if let (Value::Object(detail), Value::Object(more)) = (&mut detail, more) {
        detail.extend(more);
    }
    AuditRecord {
        ledger: scope.ledger.clone(),
        agent: scope.agent.clone(),
        tool: request.tool.clone(),
        outcome: outcome.to_owned(),
        transaction_ids: payment.transaction_ids().map(str::to_owned).collect(),
        detail: detail.to_string(),
    }
}
