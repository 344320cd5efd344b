//! `get_account_nfts_query_tool`

use hak_core::{
    Address, Context, CoreAction, EntityId, Output, Result, Tool, ToolSpec, async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::plugins::reading::pages::{List, Page};
use crate::plugins::reading::words::{decoded, listed, plain, quoted, untrusted};
use crate::plugins::reading::{confirm_account, entity};

pub(super) struct GetNfts;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Account id or EVM address. Default: yours.
    account_id: Option<Address>,
    /// Only this collection.
    token_id: Option<EntityId>,
    /// Most NFTs to list. Default 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u16>,
    /// The last result's nextCursor, to go on.
    cursor: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    account_id: EntityId,
    token_id: Option<EntityId>,
    limit: u16,
    cursor: Option<String>,
}

#[async_trait]
impl Tool for GetNfts {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Lists the Hedera NFTs that an account holds, with their metadata and approved spenders.";
        ToolSpec::query(
            tool_names::GET_ACCOUNT_NFTS_QUERY_TOOL,
            "Get Account NFTs",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        let Params {
            account_id,
            token_id,
            limit,
            cursor,
        } = params;
        Ok(Normalised {
            account_id: cx.account_or_default(account_id).await?,
            token_id,
            limit: limit.unwrap_or(100),
            cursor,
        })
    }

    async fn core_action(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
        let account = params.account_id;
        let list = List::new(format!("/api/v1/accounts/{account}/nfts"), "nfts")
            .filter("token.id", params.token_id);
        let list = list.resume(params.cursor.as_deref(), &["token.id", "serialnumber"])?;
        let Page { mut rows, rest, .. } = list.read(cx.mirror(), params.limit).await?;
        confirm_account(cx, account, &rows).await?;

        for row in &mut rows {
            row["metadata_text"] = decoded(&row["metadata"]).into();
        }
        let line = |row: &Value| {
            let metadata = row["metadata_text"]
                .as_str()
                .map_or("binary metadata".to_owned(), quoted);
            let spender = entity(&row["spender"])
                .map(|spender| format!(", which {spender} may take"))
                .unwrap_or_default();
            format!(
                "{} #{}: {metadata}{spender}",
                plain(&row["token_id"]),
                plain(&row["serial_number"])
            )
        };
        let message = listed(
            format!("NFTs of {account}:"),
            rows.iter().map(line),
            format!("No NFTs found for {account}."),
        );
        let output = Output::new(message)
            .with("accountId", account)
            .with("nfts", rows);
        Ok(untrusted(
            rest.tell(output),
            &["nfts[].metadata", "nfts[].metadata_text"],
        )
        .into())
    }
}
