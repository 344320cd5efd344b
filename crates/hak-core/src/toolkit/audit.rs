//! What the audit trail is told of an outcome.

use std::sync::Arc;

use hak_payment::Payment;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::Toolkit;
use super::audit_size::shortened;
use super::call_run::{CallRun, RecordedVerdict};
use crate::gate::Proposal;
use crate::store::{AuditRecord, Change};
use crate::text::{EVENTS, json_text};
use crate::{Context, Effects, EntityId, Error, Result, Status, ToolKind, ToolResult, codes, x402};

/// [`AuditRecord::detail`].
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Detail<'a> {
    payer: Option<EntityId>,
    params: &'a Value,
    idempotency_key: Option<&'a str>,
    verdicts: Vec<RecordedVerdict>,
    effects: Option<Arc<Effects>>,
    result: Kept<'a>,
    message: &'a str,
}

/// A result without its bulk, and without the data that a query read.
struct Kept<'a> {
    result: &'a ToolResult,
    is_answer: bool,
}

impl Serialize for Kept<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_kept = |key: &str| match key {
            "status" => true,
            "bytesBase64" | "transactions" | "effects" => false,
            "summary" if self.result.bytes().is_some() => false,
            _ => !self.is_answer,
        };
        serializer.collect_map(self.result.raw().iter().filter(|(key, _)| is_kept(key)))
    }
}

impl CallRun {
    /// The entry that goes with a commit, if the toolkit keeps an audit trail.
    pub(super) fn audit_entry(
        &self,
        proposal: &Proposal<'_>,
        result: &ToolResult,
        outcome: &str,
    ) -> Option<AuditRecord> {
        let (stored, payment) = (proposal.stored, &proposal.next.payment);
        let has_news = stored.payment.unaudited || stored.payment.steps != payment.steps;
        let has_sent = has_news && payment.transaction_ids().next().is_some();
        let entry = || {
            self.audit_record(
                &stored.scope.ledger,
                Some(payment),
                result,
                outcome,
                has_sent,
            )
        };
        self.kit.0.backend.journal.keeps_records.then(entry)
    }

    pub(super) fn audit_record(
        &self,
        ledger: &str,
        payment: Option<&Payment>,
        result: &ToolResult,
        outcome: &str,
        has_sent: bool,
    ) -> AuditRecord {
        let is_answer = self.entry.info.spec.kind == ToolKind::Query && result.is_success();
        let bare = self.entry.buys().then(|| {
            let mut bare = result.clone();
            x402::without_response(&mut bare.output.raw);
            bare
        });
        let result = bare.as_ref().unwrap_or(result);
        let detail = Detail {
            payer: self.context.payer().ok(),
            params: &self.call.params,
            idempotency_key: self.call.key.as_deref(),
            verdicts: self.verdicts(),
            effects: self.effects(payment),
            result: Kept { result, is_answer },
            message: if is_answer {
                ""
            } else {
                result.human_message()
            },
        };
        let detail = json_text(&detail).unwrap_or_default();
        let ids = payment.into_iter().flat_map(Payment::transaction_ids);
        let transaction_ids: Vec<_> = ids.map(str::to_owned).collect();
        // Only what reaches the ledger is bounded by the limits, so only that is kept whole.
        let is_done = !transaction_ids.is_empty() && matches!(outcome, "success" | "prepared");
        AuditRecord {
            ledger: ledger.to_owned(),
            agent: self.context.agent().to_owned(),
            tool: self.entry.method().to_owned(),
            outcome: outcome.to_owned(),
            transaction_ids,
            detail: if has_sent || is_done {
                detail
            } else {
                shortened(detail)
            },
        }
    }
}

impl CallRun {
    /// One line for each payment and each refusal. It has none of the agent's words.
    pub(super) fn log(&self, result: &ToolResult, outcome: &str) {
        if self.entry.info.spec.kind == ToolKind::Query && outcome != "blocked" {
            return;
        }
        let raw = |key| result.text(key);
        tracing::info!(
            target: EVENTS,
            event = outcome,
            agent = self.context.agent(),
            tool = self.entry.method(),
            code = result.error_code(),
            policy = raw("policyName"),
            transaction = raw("transactionId"),
            approval = raw("approvalId"),
            total = self.effects(None).map(|it| it.total_in_words()),
        );
    }
}

impl Toolkit {
    pub(super) async fn audit(&self, record: impl FnOnce(&str) -> AuditRecord) -> Result<()> {
        let journal = &self.0.backend.journal;
        if journal.keeps_records {
            let audit = Some(record(&journal.last_ledger().await?));
            journal
                .store
                .commit(Change {
                    audit,
                    ..Change::default()
                })
                .await?;
        }
        Ok(())
    }

    pub(super) async fn refuse_unknown_tool(&self, cx: &Context, error: Error) -> ToolResult {
        let mut result = ToolResult::from(error);
        let detail =
            json!({ "params": null, "result": result.raw(), "message": result.human_message() });
        let record = |ledger: &str| AuditRecord {
            ledger: ledger.to_owned(),
            agent: cx.agent().to_owned(),
            tool: "unknown".to_owned(),
            outcome: "invalid".to_owned(),
            transaction_ids: Vec::new(),
            detail: detail.to_string(),
        };
        if !cx.dry_run
            && let Err(error) = self.audit(record).await
        {
            result.warn(&format!("the audit record of this call was lost: {error}"));
        }
        result
    }
}

/// The audit trail's word for a result.
pub(super) fn outcome(result: &ToolResult) -> &'static str {
    match (result.status(), result.error_code()) {
        (Status::Success, _) if result.bytes.is_some() => "prepared",
        (Status::Success, _) => "success",
        (Status::PendingApproval, _) => "pending",
        (Status::Unknown, _) => "unknown",
        (Status::Partial, Some(codes::PAID_NOT_DELIVERED)) => "undelivered",
        (Status::Partial, _) => "partial",
        (_, Some(codes::ALREADY_PAID)) => "already_paid",
        (
            _,
            Some(
                codes::POLICY_BLOCKED
                | codes::PAUSED
                | codes::CONTRACT_PAUSED
                | codes::APPROVAL_DENIED
                | codes::TOO_MANY_APPROVALS
                | codes::EARLIER_CALL_OPEN,
            ),
        ) => "blocked",
        (_, Some(codes::INVALID_PARAMS | codes::IDEMPOTENCY_CONFLICT)) => "invalid",
        _ => "failed",
    }
}
