//! `get_account_token_balances_query_tool`

use hak_core::{
    Address, Context, CoreAction, EntityId, Output, Result, Tool, ToolSpec, async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::plugins::reading::confirm_account;
use crate::plugins::reading::pages::{List, Page};
use crate::plugins::reading::size::Limit;
use crate::plugins::reading::tokens::Tokens;
use crate::plugins::reading::words::{listed, units, untrusted};
use crate::plugins::solidity::holding::{Holding, token_number};

pub(super) struct GetTokenBalances;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Account id or EVM address. Default: yours.
    account_id: Option<Address>,
    /// Only this token, which may be an ERC-20 or ERC-721 contract.
    token_id: Option<Address>,
    /// Most tokens to list. Default: a short page.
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
impl Tool for GetTokenBalances {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Lists the Hedera tokens that an account holds. balance is in base units, display_balance in display units.";
        ToolSpec::query(
            tool_names::GET_ACCOUNT_TOKEN_BALANCES_QUERY_TOOL,
            "Get Account Token Balances",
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
    let list = List::new(format!("/api/v1/accounts/{account}/tokens"), "tokens")
        .filter("token.id", params.token_id);
    let list = list.resume(params.cursor.as_deref(), &["token.id"])?;
    let Page {
        mut rows,
        links,
        rest,
    } = list.read(cx.mirror(), limit).await?;
    confirm_account(cx, account, &rows).await?;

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
                + "\nERC-20 and ERC-721 contracts are not listed; give one as tokenId for its balance."
        }
    };
    rows.extend(in_contract.as_ref().map(Holding::to_row));
    let count = rows.len();
    let output = Output::new(message);
    let output = output
        .with("accountId", account)
        .with("tokenBalances", json!({ "tokens": rows, "links": links }));
    Ok((
        untrusted(rest.tell(output), &["tokenBalances.tokens[].symbol"]),
        count,
    ))
}
