//! `get_pending_airdrop_tool`

use hak_core::{
    Address, Context, CoreAction, EntityId, Output, Result, Tool, ToolSpec, async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::plugins::reading::pages::{List, Page};
use crate::plugins::reading::size::Limit;
use crate::plugins::reading::tokens::Tokens;
use crate::plugins::reading::words::{listed, plain, units};
use crate::plugins::reading::{confirm_account, integer};

pub(super) struct GetPendingAirdrops;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Default: yours. @manual Give an account id or EVM address.
    account_id: Option<Address>,
    /// List sent airdrops. @manual By default, the tool lists the airdrops that were sent to the account.
    sent: Option<bool>,
    /// @manual Most airdrops to list. Default: a short page.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u16>,
    /// A result's nextCursor. @manual The list continues from there.
    #[schemars(extend("format" = "hak-text"))]
    cursor: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    account_id: EntityId,
    sent: bool,
    #[serde(flatten)]
    limit: Limit,
    cursor: Option<String>,
}

#[async_trait]
impl Tool for GetPendingAirdrops {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Lists the airdrops that an account has yet to claim. amount is in base units, display_amount in display units.";
        ToolSpec::query(
            tool_names::GET_PENDING_AIRDROP_TOOL,
            "Get Pending Airdrops",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        Ok(Normalised {
            account_id: cx.account_or_default(params.account_id).await?,
            sent: params.sent.unwrap_or(false),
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
    let (route, other, whose) = if params.sent {
        ("outstanding", "receiver.id", "sent by")
    } else {
        ("pending", "sender.id", "for")
    };
    let list = List::new(
        format!("/api/v1/accounts/{account}/airdrops/{route}"),
        "airdrops",
    );
    let list = list.resume(
        params.cursor.as_deref(),
        &[other, "token.id", "serialnumber"],
    )?;
    let Page {
        mut rows,
        links,
        rest,
    } = list.read(cx.mirror(), limit).await?;
    confirm_account(cx, account, &rows).await?;

    let tokens = Tokens::of(cx, &rows).await;
    rows.iter_mut().for_each(|row| tokens.label(row, "amount"));
    let line = |row: &Value| {
        let what = match integer::<u64>(&row["serial_number"]) {
            Some(serial @ 1..) => format!("NFT #{serial}"),
            _ => units(&row["amount"], tokens.decimals(row)),
        };
        format!(
            "{what} of {} from {} to {}",
            tokens.name(row),
            plain(&row["sender_id"]),
            plain(&row["receiver_id"])
        )
    };
    let none = format!("No pending airdrops {whose} {account}.");
    let count = rows.len();
    let output = Output::new(listed(
        format!("Pending airdrops {whose} {account}:"),
        rows.iter().map(line),
        none,
    ));
    let output = output.with("accountId", account).with(
        "pendingAirdrops",
        json!({ "airdrops": rows, "links": links }),
    );
    let output = rest.finish(output, &["pendingAirdrops.airdrops[].symbol"]);
    Ok((output, count))
}
