//! `wait_for_payment_tool`

use std::time::Duration;

use hak_core::text::quote;
use hak_core::{
    Address, Amount, Asset, Claim, Claims, Context, CoreAction, Error, HBAR_DECIMALS, Output,
    Result, Tool, ToolSpec, async_trait, codes, tool_names,
};
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::incoming::{Incoming, Terms, consensus_time};
use crate::plugins::reading::pages::{List, PAGE_ROWS};
use crate::plugins::reading::{Moment, asset, lacks};

/// MCP clients commonly give up after 30 or 60 seconds.
const USUAL_SECONDS: u8 = 25;
const LOOK_BACK: SignedDuration = SignedDuration::from_hours(1);
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);
/// How long after the time is up a look may still go on.
const GRACE: Duration = Duration::from_secs(4);
/// How many pages one call reads beyond the first of each look.
const MAX_PAGES: usize = 100;
const MAX_MEMO_BYTES: usize = 100;
/// How many transactions with the memo a refusal tells of.
const MAX_SHOWN: usize = 5;

pub(super) struct WaitForPayment;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual The whole memo that the payment must have.
    memo: String,
    /// HBAR, or a token's name or id.
    #[schemars(extend("format" = "hak-text"))]
    asset: String,
    /// @manual In display units.
    min_amount: Amount,
    /// Unique to this order; reuse it when you retry.
    #[schemars(length(max = 200), extend("format" = "hak-text"))]
    order_id: Option<String>,
    /// Only from this account.
    #[schemars(extend("x-hak-decisive" = true))]
    from: Option<Address>,
    /// Default: an hour ago.
    start_time: Option<Moment>,
    /// @manual How long to wait. Default: 25.
    #[schemars(range(max = 100))]
    timeout_seconds: Option<u8>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    #[serde(flatten)]
    terms: Terms,
    order_id: Option<String>,
    /// `None` is an hour ago. Parameters that changed with the time would match no approval.
    start_time: Option<Moment>,
    timeout_seconds: u8,
}

#[async_trait]
impl Tool for WaitForPayment {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Waits for a payment to your account, and counts it for one order only. Repeating an orderId returns the same payment.";
        ToolSpec::query(
            tool_names::WAIT_FOR_PAYMENT_TOOL,
            "Wait for Payment",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, cx: &Context) -> Result<Normalised> {
        let memo = params.memo.trim().to_owned();
        if !(1..=MAX_MEMO_BYTES).contains(&memo.len()) {
            let problem =
                format!("must have 1 to {MAX_MEMO_BYTES} bytes, as a transaction's memo does");
            return Err(Error::invalid_param("memo", problem));
        }
        let asset = asset(&params.asset, cx)?;
        let decimals = match asset {
            Asset::Token(token) if cx.mirror().is_nft(token).await? => {
                return Err(Error::invalid_param(
                    "asset",
                    "is an NFT collection, and not a fungible token",
                ));
            }
            Asset::Token(token) => cx.mirror().token_decimals(token).await?,
            _ => HBAR_DECIMALS,
        };
        if (params.min_amount.to_units(decimals)).map_err(|it| it.for_param("minAmount"))? == 0 {
            return Err(Error::invalid_param("minAmount", "must be more than 0"));
        }
        let from = match params.from {
            Some(payer) => Some(cx.existing_account(payer).await?),
            None => None,
        };
        Ok(Normalised {
            terms: Terms {
                account_id: cx.account()?,
                memo,
                asset,
                decimals,
                min_amount: params.min_amount,
                from,
            },
            order_id: params.order_id,
            start_time: params.start_time,
            timeout_seconds: params.timeout_seconds.unwrap_or(USUAL_SECONDS),
        })
    }

    async fn core_action(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
        let seconds = if cx.is_dry_run() {
            0
        } else {
            params.timeout_seconds
        };
        let an_hour_ago = cx.now().checked_sub(LOOK_BACK).unwrap_or_default();
        let start = params.start_time.map_or(an_hour_ago, |it| it.0);
        let mut search = Search {
            terms: &params.terms,
            order: params.order_id.as_deref(),
            claims: cx.guard()?.into_claims(),
            cx,
            start,
            next: start,
            end: Instant::now() + Duration::from_secs(seconds.into()),
            pages: 0,
            passed_over: Vec::new(),
        };
        search.run().await.map(CoreAction::from)
    }
}

/// One call's reading of the account's credits, oldest first.
struct Search<'a> {
    terms: &'a Terms,
    order: Option<&'a str>,
    claims: Claims,
    cx: &'a Context,
    start: Timestamp,
    /// The earliest consensus time that has not been looked at.
    next: Timestamp,
    end: Instant,
    /// How many pages it has read that had a next.
    pages: usize,
    /// The latest transactions that had the memo, each with why it does not count.
    passed_over: Vec<(Incoming, Option<Claim>)>,
}

impl Search<'_> {
    async fn run(&mut self) -> Result<Output> {
        if let Some(order) = self.order
            && let Some(claim) = self.claims.of_order(order).await?
        {
            return self.again(&claim).await;
        }
        loop {
            if let Some(paid) = self.look().await? {
                return Ok(paid);
            }
            let left = self.end.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return Err(self.not_paid(true));
            }
            self.claims.pause(left.min(BETWEEN_LOOKS)).await?;
        }
    }

    /// Reads what the mirror node has by now.
    async fn look(&mut self) -> Result<Option<Output>> {
        let mut list = (self.transactions())
            .filter(
                "timestamp",
                [format!("gte:{}", Moment(self.next).to_ledger())],
            )
            .filter("type", ["credit"])
            .filter("result", ["success"])
            .filter("order", ["asc"]);
        let limit = self.end + GRACE;
        while let Some(page) = list.next(self.cx.mirror(), PAGE_ROWS).await? {
            for row in &page {
                if let Some(incoming) = self.terms.judge(row, self.cx).await?
                    && let Some(paid) = self.count(incoming).await?
                {
                    return Ok(Some(paid));
                }
                let at = consensus_time(row)?;
                self.next = at.checked_add(SignedDuration::from_nanos(1)).unwrap_or(at);
                if Instant::now() > limit {
                    return Err(self.not_paid(false));
                }
            }
            if list.cursor().is_some() {
                self.pages += 1;
                if self.pages >= MAX_PAGES || Instant::now() > limit {
                    return Err(self.not_paid(false));
                }
            }
        }
        Ok(None)
    }

    fn transactions(&self) -> List {
        let list = List::new("/api/v1/transactions".to_owned(), "transactions");
        list.filter("account.id", [self.terms.account_id])
    }

    /// A call that names no order is a new one, which no earlier payment can settle.
    async fn count(&mut self, incoming: Incoming) -> Result<Option<Output>> {
        let made_up = || format!("payment-{}", Moment(incoming.at).to_ledger());
        let order = self.order.map_or_else(made_up, str::to_owned);
        let mut earlier = None;
        if incoming.flaw.is_none() {
            match self.claims.take(&order, incoming.at).await? {
                None => return Ok(Some(self.paid(&incoming, &order, None))),
                Some(own) if self.order == Some(&own.order) => {
                    return self.again(&own).await.map(Some);
                }
                other => earlier = other,
            }
        }
        if self.passed_over.len() == MAX_SHOWN {
            self.passed_over.remove(0);
        }
        self.passed_over.push((incoming, earlier));
        Ok(None)
    }

    /// The payment that the order has. The store says only which it is; the ledger says what it paid.
    async fn again(&self, claim: &Claim) -> Result<Output> {
        let mut list =
            (self.transactions()).filter("timestamp", [Moment(claim.payment).to_ledger()]);
        let rows = list.next(self.cx.mirror(), 1).await?.unwrap_or_default();
        let row = rows
            .iter()
            .find(|it| consensus_time(it).is_ok_and(|at| at == claim.payment));
        let row = row.ok_or_else(|| lacks("record of the payment that this order has"))?;
        let flaw = match self.terms.judge(row, self.cx).await? {
            Some(incoming) => match &incoming.flaw {
                None => return Ok(self.paid(&incoming, &claim.order, Some(claim))),
                Some(flaw) => flaw.clone(),
            },
            None => "it has another memo".to_owned(),
        };
        let message = format!(
            "Order {} already has a payment, and that payment does not match this call: {flaw}. Use a new orderId for another order or a further payment.",
            quote(&claim.order)
        );
        Err(Error::new(codes::IDEMPOTENCY_CONFLICT, message))
    }

    fn paid(&self, incoming: &Incoming, order: &str, earlier: Option<&Claim>) -> Output {
        let from = (incoming.from).map(|it| format!(" from {it}"));
        let standing = match earlier {
            None => "The payment now counts for this order, and for no other.".to_owned(),
            Some(Claim { agent, at, .. }) => format!(
                "Agent {} already counted this payment for this order at {at:.0}. It is not a new payment, so do not deliver twice.",
                quote(agent)
            ),
        };
        let worth = self.terms.worth(incoming.amount);
        Output::new(format!(
            "Received {worth}{}. {standing}",
            from.unwrap_or_default()
        ))
        .with("orderId", order)
        .with("alreadyCounted", earlier.is_some())
        .with("transactionId", incoming.id)
        .with("time", incoming.at.to_string())
        .with("from", incoming.from)
        .with("asset", self.terms.asset.to_string())
        .with("amount", incoming.amount)
    }

    /// It is an error, so that nothing which goes by the status takes an unpaid order for paid.
    fn not_paid(&self, has_seen_all: bool) -> Error {
        let mut message = match has_seen_all {
            true => format!(
                "No matching payment has arrived since {:.0}, so this order is not paid yet. Call again to wait longer, or give an earlier startTime.",
                self.start
            ),
            false => format!(
                "It is not known whether this order is paid: the search stopped before the end of the account's history. Call again with startTime {}.",
                self.next
            ),
        };
        let mut passed_over = Vec::<Value>::new();
        for (incoming, claim) in &self.passed_over {
            let counted = |it: &Claim| {
                format!(
                    "it was counted for order {} at {:.0}",
                    quote(&it.order),
                    it.at
                )
            };
            let reason = claim.as_ref().map(counted).or(incoming.flaw.clone());
            message += &format!(
                "\n- {} has the memo, but {}.",
                incoming.id,
                reason.unwrap_or_default()
            );
            passed_over.push(json!({
                "transactionId": incoming.id,
                "amount": incoming.amount,
                "countedFor": claim.as_ref().map(|it| &it.order),
            }));
        }
        if self.passed_over.iter().any(|(_, claim)| claim.is_some()) {
            message += "\nA payment can count for only one order.";
        }
        Error::new(codes::NOT_PAID, message)
            .with_detail("searchedAll", has_seen_all)
            .with_detail("passedOver", passed_over)
    }
}
