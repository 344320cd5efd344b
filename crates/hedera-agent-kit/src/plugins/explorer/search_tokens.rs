//! `search_tokens_query_tool`

use hak_core::{
    Context, CoreAction, Error, Output, Result, Tool, ToolSpec, async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::plugins::reading::integer;
use crate::plugins::reading::pages::List;
use crate::plugins::reading::size::Limit;
use crate::plugins::reading::words::{listed, plain, quoted_field, untrusted};

pub(super) struct SearchTokens;

#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Params {
    /// Part of the token's name, not its symbol.
    #[schemars(length(min = 3, max = 100))]
    name: String,
    /// Most tokens to list. Default: a short page.
    #[schemars(range(min = 1, max = 100))]
    limit: Option<u16>,
}

#[async_trait]
impl Tool for SearchTokens {
    type Params = Params;
    type Normalised = Params;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Finds Hedera tokens by name, oldest first. Anyone can copy a name, so confirm the id with the user before sending value.";
        ToolSpec::query(
            tool_names::SEARCH_TOKENS_QUERY_TOOL,
            "Search Tokens",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, _: &Context) -> Result<Params> {
        let name = params.name.trim().to_owned();
        if !(3..=100).contains(&name.len()) {
            return Err(Error::invalid_param(
                "name",
                "must have 3 to 100 bytes, not counting spaces at either end",
            ));
        }
        Ok(Params { name, ..params })
    }

    async fn core_action(&self, params: &Params, cx: &Context) -> Result<CoreAction> {
        Limit::new(params.limit, 25)
            .page(|limit| page(params, limit.into(), cx))
            .await
    }
}

/// The mirror node has no cursor for a search by name.
async fn page(params: &Params, limit: usize, cx: &Context) -> Result<(Output, usize)> {
    let mut list = List::new("/api/v1/tokens".to_owned(), "tokens")
        .filter("name", [&params.name])
        .filter("order", ["asc"]);
    let rows = list.next(cx.mirror(), limit).await?.unwrap_or_default();
    let has_more = rows.len() >= limit;

    let line = |row: &Value| {
        let (name, symbol) = (quoted_field(&row["name"]), quoted_field(&row["symbol"]));
        format!(
            "{}: {name}, symbol {symbol}, {}, {} decimals",
            plain(&row["token_id"]),
            plain(&row["type"]),
            plain(&row["decimals"])
        )
    };
    let heading =
        "These tokens match the name. A name does not prove who issued a token:".to_owned();
    let mut message = listed(
        heading,
        rows.iter().map(line),
        "No token matches that name.".to_owned(),
    );
    if has_more {
        message += "\nThere may be more: give more of the name, or a limit of up to 100.";
    }
    let summary = |row: &Value| {
        let decimals = integer::<u32>(&row["decimals"]);
        json!({ "token_id": row["token_id"], "name": row["name"], "symbol": row["symbol"], "type": row["type"], "decimals": decimals })
    };
    let output = Output::new(message)
        .with("tokens", rows.iter().map(summary).collect::<Value>())
        .with("hasMore", has_more);
    Ok((
        untrusted(output, &["tokens[].name", "tokens[].symbol"]),
        rows.len(),
    ))
}
