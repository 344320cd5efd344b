//! `get_allowances_query_tool`

use hak_core::{
    Address, Context, CoreAction, EntityId, Error, HBAR_DECIMALS, Output, Result, Tool, ToolSpec,
    async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::plugins::reading::confirm_account;
use crate::plugins::reading::pages::{List, Page, Rest};
use crate::plugins::reading::size::Limit;
use crate::plugins::reading::tokens::Tokens;
use crate::plugins::reading::words::{hbar, listed, plain, units};

/// The mirror node's three lists, in the order in which they are read: each one's route, its
/// key in the result, and the filter that names the spender.
const KINDS: [(&str, &str, &str); 3] = [
    ("crypto", "hbar", "spender.id"),
    ("tokens", "tokens", "spender.id"),
    ("nfts", "nfts", "account.id"),
];

pub(super) struct GetAllowances;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// The owner's id or EVM address. Default: yours.
    account_id: Option<Address>,
    /// Only allowances granted to this account.
    spender_account_id: Option<Address>,
    /// Most allowances to list. Default: a short page.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u16>,
    /// The last result's nextCursor. @manual The list continues from there.
    #[schemars(extend("format" = "hak-text"))]
    cursor: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    account_id: EntityId,
    spender_account_id: Option<EntityId>,
    #[serde(flatten)]
    limit: Limit,
    cursor: Option<String>,
}

#[async_trait]
impl Tool for GetAllowances {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Lists the HBAR, token and whole-collection NFT allowances that an account has granted, with what is left of each. For single NFTs use get_account_nfts_query_tool.";
        ToolSpec::query(
            tool_names::GET_ALLOWANCES_QUERY_TOOL,
            "Get Allowances",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        let spender_account_id = match params.spender_account_id {
            Some(spender) => Some(cx.existing_account(spender).await?),
            None => None,
        };
        let account_id = cx.account_or_default(params.account_id).await?;

        Ok(Normalised {
            account_id,
            spender_account_id,
            limit: Limit::new(params.limit, 50),
            cursor: params.cursor,
        })
    }

    async fn core_action(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
        params.limit.page(|limit| page(params, limit, cx)).await
    }
}

async fn page(params: &Normalised, limit: u16, cx: &Context) -> Result<(Output, usize)> {
    let account = params.account_id;
    let (mut rows, rest) = read(params, limit, cx).await?;
    confirm_account(cx, account, &rows).await?;
    // The mirror node goes on listing one that was revoked or used up.
    rows.retain(|row| row["approved_for_all"] != false && row["amount"] != 0);

    let tokens = Tokens::of(cx, &rows).await;
    let mut lines = Vec::new();
    for row in &mut rows {
        let what = match row["kind"].as_str() {
            Some("hbar") => {
                row["display_amount"] = units(&row["amount"], Some(HBAR_DECIMALS)).into();
                hbar(&row["amount"])
            }
            Some("tokens") => {
                tokens.label(row, "amount");
                format!(
                    "{} of {}",
                    units(&row["amount"], tokens.decimals(row)),
                    tokens.name(row)
                )
            }
            _ => format!("every NFT of {}", tokens.name(row)),
        };
        let decimals = if row["kind"] == "hbar" {
            Some(HBAR_DECIMALS)
        } else {
            tokens.decimals(row)
        };
        let granted = match &row["amount_granted"] {
            granted if granted.is_null() || *granted == row["amount"] => String::new(),
            granted => format!(", of {} granted", units(granted, decimals)),
        };
        lines.push(format!(
            "{} may still take {what}{granted}",
            plain(&row["spender"])
        ));
    }
    let message = listed(
        format!("Allowances granted by {account}:"),
        lines,
        format!(
            "No allowances found for {account}. This tool does not list allowances on single NFTs, or allowances in ERC-20 and ERC-721 contracts."
        ),
    );
    let count = rows.len();
    let output = Output::new(message)
        .with("accountId", account)
        .with("allowances", rows);
    let output = rest.finish(output, &["allowances[].symbol"]);
    Ok((output, count))
}

/// Reads the three lists as one. A cursor is a kind, a slash, and the place in that kind's list.
async fn read(params: &Normalised, limit: u16, cx: &Context) -> Result<(Vec<Value>, Rest)> {
    let cursor = params.cursor.as_deref().unwrap_or("hbar/").split_once('/');
    let cursor = cursor.filter(|(first, _)| KINDS.iter().any(|(_, kind, _)| kind == first));
    let (first, place) = cursor.ok_or_else(|| {
        Error::invalid_param(
            "cursor",
            "copy nextCursor from this tool's last result, or leave it out",
        )
    })?;

    let mut all = Vec::new();
    for (route, kind, spender) in KINDS.into_iter().skip_while(|(_, kind, _)| *kind != first) {
        let wanted = limit.saturating_sub(u16::try_from(all.len()).unwrap_or(u16::MAX));
        let list = List::new(
            format!("/api/v1/accounts/{}/allowances/{route}", params.account_id),
            "allowances",
        );
        let list = list
            .filter(spender, params.spender_account_id)
            .resume((kind == first).then_some(place), &[spender, "token.id"])?;
        let Page { mut rows, rest, .. } = list.read(cx.mirror(), wanted).await?;
        rows.iter_mut().for_each(|row| row["kind"] = kind.into());
        all.extend(rows);
        if let Rest(Some(place)) = rest {
            return Ok((all, Rest(Some(format!("{kind}/{place}")))));
        }
    }
    Ok((all, Rest(None)))
}
