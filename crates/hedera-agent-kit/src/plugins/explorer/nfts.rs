//! `get_account_nfts_query_tool`

use hak_core::{
    Address, Context, CoreAction, EntityId, Error, Output, Result, Tool, ToolSpec, async_trait,
    tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::plugins::reading::pages::{List, Page};
use crate::plugins::reading::size::Limit;
use crate::plugins::reading::words::{decoded, listed, plain, quoted, untrusted};
use crate::plugins::reading::{confirm_account, entity};
use crate::plugins::solidity::holding::{Holding, token_number};

pub(super) struct GetNfts;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Account id or EVM address. Default: yours.
    account_id: Option<Address>,
    /// Only this collection. Of an ERC-721 contract it gives the count.
    token_id: Option<Address>,
    /// Most NFTs to list. Default: a short page.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u16>,
    /// The last result's nextCursor, to go on.
    #[schemars(extend("format" = "hak-text"))]
    cursor: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    account_id: EntityId,
    token_id: Option<EntityId>,
    #[serde(flatten)]
    limit: Limit,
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
            token_id: match token_id {
                Some(token) => Some(token_number(cx, token).await?),
                None => None,
            },
            limit: Limit::new(limit, 50),
            cursor,
        })
    }

    async fn core_action(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
        params.limit.page(|limit| page(params, limit, cx)).await
    }
}

async fn page(params: &Normalised, limit: u16, cx: &Context) -> Result<(Output, usize)> {
    let account = params.account_id;
    let list = List::new(format!("/api/v1/accounts/{account}/nfts"), "nfts")
        .filter("token.id", params.token_id);
    let list = list.resume(params.cursor.as_deref(), &["token.id", "serialnumber"])?;
    let Page { mut rows, rest, .. } = list.read(cx.mirror(), limit).await?;
    confirm_account(cx, account, &rows).await?;

    if let Some(token) = params.token_id.filter(|_| rows.is_empty()) {
        if let Some(holding) = Holding::of(cx, account, token).await? {
            let output = Output::new(holding.in_words())
                .with("accountId", account)
                .with("nfts", rows)
                .with("contractBalance", holding.to_row());
            return Ok((untrusted(rest.tell(output), &["contractBalance.symbol"]), 0));
        }
        if !cx.mirror().is_nft(token).await? {
            let problem = format!(
                "{token} is fungible; {} gives a balance of it",
                tool_names::GET_ACCOUNT_TOKEN_BALANCES_QUERY_TOOL
            );
            return Err(Error::invalid_param("tokenId", problem));
        }
    }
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
        match params.token_id {
            Some(token) => format!("No NFTs found for {account} in {token}."),
            None => format!(
                "No NFTs found for {account}. Those of ERC-721 contracts are not listed; give one as tokenId to count them."
            ),
        },
    );
    let count = rows.len();
    let output = Output::new(message)
        .with("accountId", account)
        .with("nfts", rows);
    Ok((
        untrusted(
            rest.tell(output),
            &["nfts[].metadata", "nfts[].metadata_text"],
        ),
        count,
    ))
}
