//! The official kit's plain-text audit trail.

use hak_core::{EntityId, Finished, Hook, Result, RuleInfo, async_trait};
use serde_json::Value;

use super::publishing::{Publishing, lost, message, publishing_options};

/// Keeps a record to a few chunks, so that a long call cannot use up the day's fees.
const MAX_FIELD_BYTES: usize = 2_048;
const ID_LABELS: [(&str, &str); 4] = [
    ("Token", "tokenId"),
    ("Topic", "topicId"),
    ("Schedule", "scheduleId"),
    ("Account", "accountId"),
];

/// Writes one topic message for each call, refusals and failures included, with the labels of
/// the official kit's hook of this name.
#[derive(Clone, Debug)]
pub struct HcsAuditTrailHook {
    topic: EntityId,
    publishing: Publishing,
}

impl HcsAuditTrailHook {
    /// Records every call of a transaction tool on `topic`, which the operator must be able to write to.
    pub fn new(topic: EntityId) -> Self {
        Self {
            topic,
            publishing: Publishing::default(),
        }
    }

    /// What an agent wrote stays inside one line of JSON, so it cannot pass for a label.
    fn record(&self, call: &Finished<'_>) -> String {
        let result = call.result;
        let field = |key| result.text(key).unwrap_or("N/A");
        let disclose = |part: &Value| self.publishing.disclose_result(call, part, MAX_FIELD_BYTES);
        let mut lines = vec![
            format!(
                "Agent called tool {} with params {}",
                call.method,
                (self.publishing).disclose(call, call.raw_params, MAX_FIELD_BYTES)
            ),
            format!("Transaction ID: {}", field("transactionId")),
            format!("Transaction Status: {}", result.status()),
        ];
        lines.extend(ID_LABELS.map(|(label, key)| format!("{label} ID: {}", field(key))));
        lines.push(format!("Outcome: {}", call.outcome));
        let facts = [
            ("Error Code", "errorCode"),
            ("Policy", "policyName"),
            ("Approval ID", "approvalId"),
        ];
        lines.extend(facts.iter().filter_map(|(label, key)| {
            Some(format!("{label}: {}", result.text(key)?.escape_debug()))
        }));
        lines.extend(
            result
                .raw()
                .get("error")
                .map(|error| format!("Error: {}", disclose(error))),
        );
        lines.join("\n")
    }
}

publishing_options!(HcsAuditTrailHook);

#[async_trait]
impl Hook for HcsAuditTrailHook {
    fn info(&self) -> RuleInfo {
        self.publishing.info(
            "HCS Audit Trail Hook",
            format!("Records each call on topic {}.", self.topic),
        )
    }

    async fn on_finish(&self, call: &Finished<'_>) -> Result<()> {
        let Some(payer) = self.publishing.payer_for(call) else {
            return Ok(());
        };
        let written = payer.submit(message(self.topic, self.record(call))?).await;
        written
            .map(drop)
            .map_err(|error| lost("audit record", self.topic, error))
    }
}
