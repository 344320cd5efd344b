//! `get_account_nfts_query_tool`

use hak_core::{
    Address, Context, CoreAction, Error, Output, Result, Tool, ToolSpec, async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::plugins::reading::entity;
use crate::plugins::reading::holdings::Holdings;
use crate::plugins::reading::pages::Page;
use crate::plugins::reading::words::{decoded, listed, plain, quoted};
use crate::plugins::solidity::holding::Holding;

pub(super) struct GetNfts;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Account id or EVM address. Default: yours.
    account_id: Option<Address>,
    /// Only this collection. For an ERC-721 contract, returns only a count.
    token_id: Option<Address>,
    /// Most NFTs to list. Default: a short page.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u16>,
    /// The last result's nextCursor. @manual The list continues from there.
    #[schemars(extend("format" = "hak-text"))]
    cursor: Option<String>,
}

#[async_trait]
impl Tool for GetNfts {
    type Params = Params;
    type Normalised = Holdings;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Lists the Hedera NFTs that an account holds, with their metadata and approved spenders.";
        ToolSpec::query(
            tool_names::GET_ACCOUNT_NFTS_QUERY_TOOL,
            "Get Account NFTs",
            description,
        )
    }

    async fn normalize_params(&self, it: Params, cx: &Context) -> Result<Holdings> {
        Holdings::new(it.account_id, it.token_id, it.limit, it.cursor, cx).await
    }

    async fn core_action(&self, params: &Holdings, cx: &Context) -> Result<CoreAction> {
        params.limit.page(|limit| page(params, limit, cx)).await
    }
}

async fn page(params: &Holdings, limit: u16, cx: &Context) -> Result<(Output, usize)> {
    let account = params.account_id;
    let keys = &["token.id", "serialnumber"];
    let Page { mut rows, rest, .. } = params.read("nfts", keys, limit, cx).await?;

    if let Some(token) = params.token_id.filter(|_| rows.is_empty()) {
        if let Some(holding) = Holding::of(cx, account, token).await? {
            let output = Output::new(holding.in_words())
                .with("accountId", account)
                .with("nfts", rows)
                .with("contractBalance", holding.to_row());
            return Ok((rest.finish(output, &["contractBalance.symbol"]), 0));
        }
        if !cx.mirror().is_nft(token).await? {
            let problem = format!(
                "{token} is fungible; use {} to get its balance",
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
                "No NFTs found for {account}. NFTs of ERC-721 contracts are not listed; to count them, give the contract's id as tokenId."
            ),
        },
    );
    let count = rows.len();
    let output = Output::new(message)
        .with("accountId", account)
        .with("nfts", rows);
    let output = rest.finish(output, &["nfts[].metadata", "nfts[].metadata_text"]);
    Ok((output, count))
}
