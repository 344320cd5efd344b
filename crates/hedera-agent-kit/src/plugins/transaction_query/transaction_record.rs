//! `get_transaction_record_query_tool`

use hak_core::{
    Context, CoreAction, Error, Output, Result, Tool, ToolSpec, TransactionId, async_trait, codes,
    tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::plugins::reading::items;
use crate::plugins::reading::transactions::{headline, movements};
use crate::plugins::reading::words::{listed, untrusted};

pub(super) struct GetTransactionRecord;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Like 0.0.5@1700000000.000000001 or 0.0.5-1700000000-000000001.
    transaction_id: TransactionId,
    /// Only this child transaction; 0 is the parent.
    nonce: Option<u16>,
}

#[async_trait]
impl Tool for GetTransactionRecord {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Gets a transaction's result, fee and transfers. Amounts in transactionRecord are in base units.";
        ToolSpec::query(
            tool_names::GET_TRANSACTION_RECORD_QUERY_TOOL,
            "Get Transaction Record",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, _: &Context) -> Result<Params> {
        Ok(params)
    }

    async fn core_action(&self, params: &Params, cx: &Context) -> Result<CoreAction> {
        let id = params.transaction_id;
        let query = params
            .nonce
            .map(|nonce| format!("?nonce={nonce}"))
            .unwrap_or_default();
        let record = cx
            .mirror()
            .get::<Value>(&format!(
                "/api/v1/transactions/{}{query}",
                id.to_mirror_form()
            ))
            .await?;
        let record = record.filter(|record| !items(&record["transactions"]).is_empty()).ok_or_else(|| {
            let message = format!(
                "the mirror node has no transaction {id}; check the id. One sent in the last three minutes may still appear, so do not take this as a reason to send it again"
            );
            Error::new(codes::NOT_FOUND, message)
        })?;
        let mut parts = Vec::new();
        for transaction in items(&record["transactions"]) {
            parts.push(listed(
                headline(transaction),
                movements(cx, transaction, |_| true).await,
                headline(transaction),
            ));
        }
        let output = Output::new(parts.join("\n"))
            .with("transactionId", id.to_mirror_form())
            .with("transactionRecord", record);
        Ok(untrusted(output, &["transactionRecord.transactions[].memo_base64"]).into())
    }
}
