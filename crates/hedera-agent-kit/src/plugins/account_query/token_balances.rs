//! `get_account_token_balances_query_tool`

use hak_core::{
    Address, Context, CoreAction, Output, Result, Tool, ToolSpec, async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::plugins::reading::holdings::Holdings;
use crate::plugins::reading::pages::Page;
use crate::plugins::reading::tokens::Tokens;
use crate::plugins::reading::words::{listed, units};
use crate::plugins::solidity::holding::Holding;

pub(super) struct GetTokenBalances;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Default: yours. @manual Give an account id or EVM address.
    account_id: Option<Address>,
    /// May be an ERC contract. @manual The tool then shows only this token, which may be a Hedera, ERC-20 or ERC-721 token.
    token_id: Option<Address>,
    /// @manual Most tokens to list. Default: a short page.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u16>,
    /// A result's nextCursor. @manual The list continues from there.
    #[schemars(extend("format" = "hak-text"))]
    cursor: Option<String>,
}

#[async_trait]
impl Tool for GetTokenBalances {
    type Params = Params;
    type Normalised = Holdings;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Lists the Hedera tokens that an account holds. balance is in base units, display_balance in display units.";
        ToolSpec::query(
            tool_names::GET_ACCOUNT_TOKEN_BALANCES_QUERY_TOOL,
            "Get Account Token Balances",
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
    let Page {
        mut rows,
        links,
        rest,
    } = params.read("tokens", &["token.id"], limit, cx).await?;

    let tokens = Tokens::of(cx, &rows).await;
    rows.iter_mut().for_each(|row| tokens.label(row, "balance"));
    let line = |row: &Value| {
        let frozen = if row["freeze_status"] == "FROZEN" {
            ", frozen"
        } else {
            ""
        };
        let kyc = if row["kyc_status"] == "REVOKED" {
            ", KYC not granted"
        } else {
            ""
        };
        format!(
            "{}: {}{frozen}{kyc}",
            tokens.name(row),
            units(&row["balance"], tokens.decimals(row))
        )
    };
    let in_contract = match params.token_id.filter(|_| rows.is_empty()) {
        Some(token) => Holding::of(cx, account, token).await?,
        None => None,
    };
    let heading = format!("Token balances of {account}:");
    let message = match (&in_contract, params.token_id) {
        (Some(holding), _) => holding.in_words(),
        (None, Some(token)) => {
            let none = format!(
                "Account {account} is not associated with token {token}, and holds none of it."
            );
            listed(heading, rows.iter().map(line), none)
        }
        (None, None) => {
            let none = format!("No tokens found for account {account}.");
            listed(heading, rows.iter().map(line), none)
                + "\nERC-20 and ERC-721 contracts are not listed; to get the balance of such a contract, give its id as tokenId."
        }
    };
    rows.extend(in_contract.as_ref().map(Holding::to_row));
    let count = rows.len();
    let output = Output::new(message);
    let output = output
        .with("accountId", account)
        .with("tokenBalances", json!({ "tokens": rows, "links": links }));
    let output = rest.finish(output, &["tokenBalances.tokens[].symbol"]);
    Ok((output, count))
}
