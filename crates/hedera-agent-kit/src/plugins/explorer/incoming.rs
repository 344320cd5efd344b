//! Whether a transaction is the payment that an order waits for.

use hak_core::statement::{Flow, Kind};
use hak_core::{Amount, Asset, Context, EntityId, Result, TransactionId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::plugins::reading::words::{decoded, plain};
use crate::plugins::reading::{Moment, entity, integer, items, lacks};

/// What a payment must be.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Terms {
    pub(super) account_id: EntityId,
    pub(super) memo: String,
    pub(super) asset: Asset,
    pub(super) decimals: u32,
    pub(super) min_amount: Amount,
    pub(super) from: Option<EntityId>,
}

/// A transaction that has the memo.
pub(super) struct Incoming {
    pub(super) id: TransactionId,
    pub(super) at: Timestamp,
    /// What the account netted.
    pub(super) amount: Amount,
    /// Who sent it, if that was one account.
    pub(super) from: Option<EntityId>,
    /// Why it does not meet the terms.
    pub(super) flaw: Option<String>,
}

pub(super) fn consensus_time(row: &Value) -> Result<Timestamp> {
    let at = Moment::from_ledger(&plain(&row["consensus_timestamp"]));
    at.map(|it| it.0).ok_or_else(|| lacks("consensus time"))
}

impl Terms {
    /// `None` if `row` failed, or has another memo.
    pub(super) async fn judge(&self, row: &Value, cx: &Context) -> Result<Option<Incoming>> {
        let memo = decoded(&row["memo_base64"]);
        if row["result"] != "SUCCESS" || memo.is_none_or(|it| it.trim() != self.memo) {
            return Ok(None);
        }
        let id: TransactionId =
            (plain(&row["transaction_id"]).parse()).map_err(|_| lacks("transaction id"))?;
        let flows = Flow::all_in(row, self.account_id)?;
        let is_paid =
            |it: &&Flow| it.asset == self.asset && !matches!(it.kind, Kind::Mint | Kind::CustomFee);
        let paid: Vec<_> = flows.iter().filter(is_paid).collect();
        let sum = |from: Option<EntityId>| -> i128 {
            let parts = paid
                .iter()
                .filter(|it| from.is_none() || it.counterparty == from);
            parts.map(|it| it.units).sum()
        };
        let in_units = |units: i128| Amount::from_units(units.max(0).unsigned_abs(), self.decimals);
        // Anyone can send dust with the memo, and that must cost no request.
        let fees = match in_units(sum(None)) >= self.min_amount {
            true => self.fees_collected(id, row, cx).await?,
            false => 0,
        };
        let (amount, share) = (in_units(sum(None) - fees), in_units(sum(self.from) - fees));

        let flaw = if id.payer() == self.account_id || flows.iter().any(|it| it.units < 0) {
            Some("your own account made that transaction, or gave something away in it".to_owned())
        } else if amount.is_zero() {
            Some(format!("it paid your account nothing in {}", self.asset))
        } else if amount < self.min_amount {
            Some(format!("it paid only {}", self.worth(amount)))
        } else {
            let payer = self.from.filter(|_| share < self.min_amount);
            payer.map(|it| format!("less than minAmount came from {it}"))
        };
        Ok(Some(Incoming {
            id,
            at: consensus_time(row)?,
            amount,
            from: paid
                .first()
                .and_then(|it| it.counterparty)
                .filter(|_| paid.len() == 1),
            flaw,
        }))
    }

    pub(super) fn worth(&self, amount: Amount) -> String {
        match self.asset {
            Asset::Token(token) => format!("{amount} of token {token}"),
            asset => format!("{amount} {asset}"),
        }
    }

    /// What the account gained of the asset as a collector of custom fees, or as the node. A list
    /// of transactions does not tell that from a payment.
    async fn fees_collected(&self, id: TransactionId, row: &Value, cx: &Context) -> Result<i128> {
        let path = format!("/api/v1/transactions/{}", id.to_mirror_form());
        let family = cx.mirror().get::<Value>(&path).await?.unwrap_or_default();
        let mut members = items(&family["transactions"]).iter();
        let own = members.find(|it| it["consensus_timestamp"] == row["consensus_timestamp"]);
        let is_ours = |it: &Value| entity(it) == Some(self.account_id);
        let custom =
            items(&own.ok_or_else(|| lacks("record of the payment"))?["assessed_custom_fees"]);
        let custom = custom.iter().filter(|fee| {
            is_ours(&fee["collector_account_id"])
                && entity(&fee["token_id"]).map_or(Asset::Hbar, Asset::Token) == self.asset
        });
        let as_node =
            (self.asset == Asset::Hbar && is_ours(&row["node"])).then_some(&row["charged_tx_fee"]);
        let amounts = custom.map(|fee| &fee["amount"]).chain(as_node);
        let amounts = amounts.map(|it| {
            integer::<i64>(it)
                .map(i128::from)
                .ok_or_else(|| lacks("fee"))
        });
        amounts.sum()
    }
}
