//! `get_transaction_record_query_tool`

use hak_core::{
    Context, CoreAction, Output, Result, Tool, ToolSpec, TransactionId, async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::reference;
use crate::plugins::reading::items;
use crate::plugins::reading::size::unless_full;
use crate::plugins::reading::transactions::{charges, headline, movements};
use crate::plugins::reading::words::{listed, untrusted};

pub(super) struct GetTransactionRecord;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Id or hash. @manual An id looks like 0.0.5@1700000000.000000001. A consensus time also works.
    #[schemars(extend("format" = "hak-text"))]
    transaction_id: String,
    /// Picks a child transaction. @manual 0 is the parent.
    nonce: Option<u16>,
    /// @manual True returns all of a long answer.
    full: Option<bool>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    transaction_id: TransactionId,
    nonce: Option<u16>,
    full: Option<bool>,
}

#[async_trait]
impl Tool for GetTransactionRecord {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Gets a transaction's result, fee and transfers. Amounts in transactionRecord are in base units.";
        ToolSpec::query(
            tool_names::GET_TRANSACTION_RECORD_QUERY_TOOL,
            "Get Transaction Record",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        let (transaction_id, nonce) = reference::resolve(&params.transaction_id, cx).await?;
        Ok(Normalised {
            transaction_id,
            nonce: params.nonce.or(nonce),
            full: params.full,
        })
    }

    async fn core_action(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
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
        let record = record
            .filter(|record| !items(&record["transactions"]).is_empty())
            .ok_or_else(|| reference::not_shown(&format!("transaction {id}")))?;
        let mut parts = Vec::new();
        for transaction in items(&record["transactions"]) {
            parts.push(listed(
                headline(transaction),
                [
                    movements(cx, transaction, |_| true).await,
                    charges(cx, transaction).await,
                ]
                .concat(),
                headline(transaction),
            ));
        }
        let output = Output::new(parts.join("\n"))
            .with("transactionId", id.to_mirror_form())
            .with("transactionRecord", record);
        Ok(unless_full(
            params.full,
            untrusted(output, &["transactionRecord.transactions[].memo_base64"]),
        ))
    }
}
