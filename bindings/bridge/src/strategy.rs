//! A transaction strategy that is written in the host language.

use std::sync::Arc;

use base64::prelude::*;
use hedera_agent_kit::{
    Context, Error, Result, StampedTransaction, StrategyResult, TransactionStrategy, async_trait,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::host::{Host, from_base64};
use crate::tool::output;

pub(crate) struct HostStrategy(pub(crate) Arc<Host>);

/// All that is read of what the strategy returned.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Returned {
    transaction_id: Option<String>,
    bytes: Option<String>,
    message: String,
    raw: Map<String, Value>,
    beside: Map<String, Value>,
}

#[async_trait]
impl TransactionStrategy for HostStrategy {
    async fn handle(
        &self,
        transaction: &StampedTransaction,
        cx: &Context,
    ) -> Result<StrategyResult> {
        let bodies = transaction
            .nodes()
            .iter()
            .map(|it| transaction.body_for(*it));
        let bodies: Vec<_> = bodies.map(|it| BASE64_STANDARD.encode(it)).collect();
        let request = json!({ "op": "strategy", "bodies": bodies, "account": cx.account().ok() });
        // The toolkit limits its time, since a person may be waited for.
        let returned: Returned = self.0.ask_without_limit(request).await?;
        let said = output(returned.raw, returned.message, returned.beside);
        if cx.mode().returns_bytes() {
            let bytes = returned
                .bytes
                .ok_or_else(|| Error::msg("the strategy returned no bytes"))?;
            return Ok(StrategyResult::Bytes(from_base64(&bytes)?).with_output(said));
        }
        let named = returned.transaction_id.and_then(|id| id.parse().ok());
        Ok(StrategyResult::Sent(named.unwrap_or(transaction.id())).with_output(said))
    }
}
