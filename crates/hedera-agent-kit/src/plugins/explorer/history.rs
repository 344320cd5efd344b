//! `get_transaction_history_query_tool`

use hak_core::{
    Address, Context, CoreAction, EntityId, Error, Output, Result, Tool, ToolSpec, async_trait,
    tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::filter::{Direction, Filter};
use crate::plugins::reading::pages::{List, Page, Rest};
use crate::plugins::reading::size::Limit;
use crate::plugins::reading::transactions::{headline, id_of, movements};
use crate::plugins::reading::words::{decoded, listed, plain, time};
use crate::plugins::reading::{End, Moment, Period, asset, confirm_account, entity};

/// The mirror node's names for what an account can send.
const KINDS: &str = "ATOMICBATCH CONSENSUSCREATETOPIC CONSENSUSDELETETOPIC CONSENSUSSUBMITMESSAGE \
    CONSENSUSUPDATETOPIC CONTRACTCALL CONTRACTCREATEINSTANCE CONTRACTDELETEINSTANCE \
    CONTRACTUPDATEINSTANCE CRYPTOAPPROVEALLOWANCE CRYPTOCREATEACCOUNT CRYPTODELETE \
    CRYPTODELETEALLOWANCE CRYPTOTRANSFER CRYPTOUPDATEACCOUNT ETHEREUMTRANSACTION FILEAPPEND \
    FILECREATE FILEDELETE FILEUPDATE SCHEDULECREATE SCHEDULEDELETE SCHEDULESIGN TOKENAIRDROP \
    TOKENASSOCIATE TOKENBURN TOKENCANCELAIRDROP TOKENCLAIMAIRDROP TOKENCREATION TOKENDELETION \
    TOKENDISSOCIATE TOKENFEESCHEDULEUPDATE TOKENFREEZE TOKENGRANTKYC TOKENMINT TOKENPAUSE \
    TOKENREJECT TOKENREVOKEKYC TOKENUNFREEZE TOKENUNPAUSE TOKENUPDATE TOKENUPDATENFTS TOKENWIPE \
    UTILPRNG";

pub(super) struct GetHistory;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// Account id or EVM address. Default: yours.
    account_id: Option<Address>,
    /// Only this kind, such as CRYPTOTRANSFER, TOKENMINT or CONTRACTCALL.
    #[schemars(extend("format" = "hak-text"))]
    transaction_type: Option<String>,
    /// @manual Money coming in, or going out.
    direction: Option<Direction>,
    /// @manual The other account.
    counterparty: Option<Address>,
    /// HBAR, or a token's name or id.
    #[schemars(extend("format" = "hak-text"))]
    asset: Option<String>,
    /// @manual Text in the memo.
    #[schemars(length(max = 100), extend("format" = "hak-text"))]
    memo: Option<String>,
    /// Not before this: ISO 8601 with offset, or a UTC date.
    start_time: Option<Moment>,
    /// Not after this; a date includes that whole day.
    end_time: Option<End>,
    /// Most transactions to list. Default: a short page.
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
    transaction_type: Option<String>,
    #[serde(flatten)]
    filter: Filter,
    #[serde(flatten)]
    period: Period,
    #[serde(flatten)]
    limit: Limit,
    cursor: Option<String>,
}

#[async_trait]
impl Tool for GetHistory {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Lists an account's transactions, newest first, with what each did to its balances, fees included.";
        ToolSpec::query(
            tool_names::GET_TRANSACTION_HISTORY_QUERY_TOOL,
            "Get Transaction History",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        let kind = params
            .transaction_type
            .map(|kind| kind.replace(['_', ' '], "").to_ascii_uppercase());

        if kind
            .as_ref()
            .is_some_and(|kind| !KINDS.split(' ').any(|known| known == kind))
        {
            return Err(Error::invalid_param(
                "transactionType",
                format!("must be one of {KINDS}"),
            ));
        }
        let counterparty = match params.counterparty {
            Some(party) => Some(cx.existing_account(party).await?),
            None => None,
        };
        Ok(Normalised {
            filter: Filter {
                direction: params.direction,
                counterparty,
                asset: params.asset.map(|it| asset(&it, cx)).transpose()?,
                memo: params.memo.map(|it| it.to_lowercase()),
            },
            period: Period::new(params.start_time, params.end_time)?,
            account_id: cx.account_or_default(params.account_id).await?,
            transaction_type: kind,
            limit: Limit::new(params.limit, 25),
            cursor: params.cursor,
        })
    }

    async fn core_action(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
        let account = params.account_id;
        let list = List::new("/api/v1/transactions".to_owned(), "transactions")
            .filter("account.id", [account])
            .filter("transactiontype", &params.transaction_type)
            .filter("timestamp", params.period.bounds())
            .filter("order", ["desc"])
            .resume(params.cursor.as_deref(), &["timestamp"])?;
        if params.filter.is_empty() {
            let read = |limit| {
                let list = list.clone();
                async move {
                    let Page { rows, rest, .. } = list.read(cx.mirror(), limit).await?;
                    page(account, &rows, rest, None, cx).await
                }
            };
            return params.limit.page(read).await;
        }
        let found = (params.filter).search(list, account, params.limit.most(), cx);
        let found = &found.await?;
        let part = |limit: u16| async move {
            let (rows, left) = found.rows.split_at(found.rows.len().min(limit.into()));
            match rows.last().filter(|_| !left.is_empty()) {
                Some(last) => page(account, rows, params.after(last), None, cx).await,
                None => {
                    let (rest, reached) = (Rest(found.cursor.clone()), Some(&found.reached));
                    page(account, rows, rest, reached, cx).await
                }
            }
        };
        params.limit.page(part).await
    }
}

impl Normalised {
    /// What follows `row`. A cursor takes the place of both bounds of the period.
    fn after(&self, row: &Value) -> Rest {
        let start = self.period.bounds().filter(|it| it.starts_with("gte"));
        let bounds = start.chain([format!("lt:{}", plain(&row["consensus_timestamp"]))]);
        let bounds: Vec<_> = bounds.map(|it| format!("timestamp={it}")).collect();
        Rest(Some(bounds.join("&")))
    }
}

/// `reached` is the consensus time back to which a search has looked.
async fn page(
    account: EntityId,
    rows: &[Value],
    rest: Rest,
    reached: Option<&Value>,
    cx: &Context,
) -> Result<(Output, usize)> {
    confirm_account(cx, account, rows).await?;

    let (mut lines, mut transactions) = (Vec::new(), Vec::new());
    for row in rows {
        let changes = movements(cx, row, |party| entity(party) == Some(account)).await;
        lines.push([vec![headline(row)], changes].concat().join("; "));
        // The hash, node and fee limit would double the length, and a model has no use for them.
        transactions.push(json!({
            "transaction_id": id_of(row),
            "consensus_timestamp": row["consensus_timestamp"],
            "name": row["name"],
            "result": row["result"],
            "charged_tx_fee": row["charged_tx_fee"],
            "entity_id": row["entity_id"],
            "scheduled": row["scheduled"],
            "memo": decoded(&row["memo_base64"]),
            "transfers": row["transfers"],
            "token_transfers": row["token_transfers"],
            "nft_transfers": row["nft_transfers"],
        }));
    }
    let none = match (&rest.0, reached.filter(|it| !it.is_null())) {
        (None, _) => format!("No transactions found for {account}."),
        (Some(_), None) => "The search is not finished, and has found nothing so far.".to_owned(),
        (Some(_), Some(reached)) => format!(
            "The search is not finished: it has gone back to {}, and has found nothing so far.",
            time(reached)
        ),
    };
    let count = rows.len();
    let output = Output::new(listed(
        format!("Transactions of {account}, newest first:"),
        lines,
        none,
    ));
    let output = output
        .with("accountId", account)
        .with("transactions", transactions);
    let output = rest.finish(output, &["transactions[].memo"]);
    Ok((output, count))
}
