//! The audit trail of the Hashgraph Online standards: an HCS-1 file for each entry, listed in an
//! HCS-2 registry.

use base64::prelude::*;
use hak_core::proto::{self, transaction_body::Data};
use hak_core::{
    EntityId, Error, Finished, Hook, Housekeeping, Plan, Result, RuleInfo, async_trait,
};
use serde_json::{Map, Value, json};

use super::publishing::{Publishing, lost, message, publishing_options, sha256};

const NINETY_DAYS: i64 = 7_776_000;
/// With its JSON wrapping, a piece fills one topic message.
const PIECE_CHARACTERS: usize = 1_008;
/// Keeps an entry under a hundred pieces, beyond which a piece's index would not fit.
const MAX_FIELD_BYTES: usize = 16_384;
const ALWAYS_PUBLISHED: [&str; 9] = [
    "status",
    "errorCode",
    "policyName",
    "approvalId",
    "transactionId",
    "accountId",
    "tokenId",
    "topicId",
    "scheduleId",
];

/// Writes each call, refusals and failures included, as a compressed JSON file on a topic of its
/// own, in the format of the official kit's hook of this name. An entry costs a topic's creation
/// and at least two messages.
#[derive(Clone, Debug)]
pub struct HolAuditTrailHook {
    session: EntityId,
    publishing: Publishing,
}

impl HolAuditTrailHook {
    /// Records every call of a transaction tool in the registry `session`, a topic with the memo `hcs-2:0:0`.
    pub fn new(session: EntityId) -> Self {
        Self {
            session,
            publishing: Publishing::default(),
        }
    }

    fn entry(&self, call: &Finished<'_>) -> String {
        let disclose =
            |value: Value| (self.publishing).disclose_result(call, &value, MAX_FIELD_BYTES);
        let params = if call.raw_params.is_null() {
            json!({})
        } else {
            call.raw_params.clone()
        };
        let mut raw = disclose(call.result.raw().clone().into());
        let ids = call
            .result
            .raw()
            .iter()
            .filter(|(key, _)| ALWAYS_PUBLISHED.contains(&key.as_str()));
        raw.as_object_mut()
            .unwrap_or(&mut Map::new())
            .extend(ids.map(|(key, value)| (key.clone(), value.clone())));
        let message = disclose(call.result.human_message().into());
        let entry = json!({
            "type": "hedera-agent-kit:audit-entry",
            "version": "1.0",
            "source": "hedera-agent-kit-rs",
            "timestamp": format!("{:.3}", call.context.now()),
            "tool": call.method,
            "params": self.publishing.disclose(call, &params, MAX_FIELD_BYTES),
            "result": { "raw": raw, "message": message.as_str() },
        });
        entry.to_string()
    }

    async fn write(&self, entry: &str, payer: &Housekeeping) -> Result<()> {
        let (operator, key) = payer
            .operator()
            .ok_or_else(|| Error::config("the toolkit has no operator to sign the record"))?;
        let create = Data::ConsensusCreateTopic(proto::ConsensusCreateTopicTransactionBody {
            memo: format!("{}:brotli:base64", sha256(entry)),
            submit_key: Some(key.into()),
            auto_renew_period: Some(proto::Duration {
                seconds: NINETY_DAYS,
            }),
            auto_renew_account: Some(operator.into()),
            ..Default::default()
        });
        let file = payer
            .submit(create)
            .await?
            .topic_id
            .ok_or_else(|| Error::msg("the network created no topic for the record"))?;

        let mut compressed = Vec::new();
        brotli::BrotliCompress(&mut entry.as_bytes(), &mut compressed, &Default::default())
            .map_err(|error| Error::msg("the record could not be compressed").with_cause(error))?;
        let content = format!(
            "data:application/json;base64,{}",
            BASE64_STANDARD.encode(compressed)
        );
        let mut pieces = Plan::default();
        for (order, piece) in content.as_bytes().chunks(PIECE_CHARACTERS).enumerate() {
            pieces = pieces.then(message(
                file,
                json!({ "o": order, "c": String::from_utf8_lossy(piece) }).to_string(),
            )?)?;
        }
        // Last, so that the registry never lists a file that is not whole.
        let register = message(
            self.session,
            json!({ "p": "hcs-2", "op": "register", "t_id": file }).to_string(),
        )?;
        payer.submit(pieces.then(register)?).await.map(drop)
    }
}

publishing_options!(HolAuditTrailHook);

#[async_trait]
impl Hook for HolAuditTrailHook {
    fn info(&self) -> RuleInfo {
        self.publishing.info(
            "HOL Audit Trail Hook",
            format!(
                "Records each call as a file listed on topic {}.",
                self.session
            ),
        )
    }

    async fn on_finish(&self, call: &Finished<'_>) -> Result<()> {
        let Some(payer) = self.publishing.payer_for(call) else {
            return Ok(());
        };
        self.write(&self.entry(call), payer)
            .await
            .map_err(|error| lost("audit record", self.session, error))
    }
}
