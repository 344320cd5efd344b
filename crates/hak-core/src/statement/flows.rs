//! A statement's reading of one transaction, for the tools that search an account's history.

use serde::Deserialize;
use serde_json::Value;

use super::movements::{self, Facts, Kind};
use super::reader::malformed;
use crate::network::records::Transaction;
use crate::{Asset, EntityId, Result, TransactionId};

/// What passed between an account and another party. A network fee or a staking reward is none.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Flow {
    /// How it came about.
    pub kind: Kind,
    /// What moved.
    pub asset: Asset,
    /// `None` if there was none, or several stood on each side.
    pub counterparty: Option<EntityId>,
    /// Base units, negative if they left the account.
    pub units: i128,
}

impl Flow {
    /// Those of `account` in a row of the mirror node's list of transactions. Nothing is looked up,
    /// so custom fees are part of them.
    pub fn all_in(row: &Value, account: EntityId) -> Result<Vec<Self>> {
        let unreadable = || malformed("lists a transaction of an unexpected form");
        let row = Transaction::deserialize(row).map_err(|error| unreadable().with_cause(error))?;
        let id = row.transaction_id.as_ref().and_then(|it| it.parse().ok());
        let facts = Facts {
            fee_payer: id.map(TransactionId::payer).ok_or_else(unreadable)?,
            custom_fees: Vec::new(),
            whole_treasury: 1,
        };
        let all = movements::split(account, &row, &facts).into_iter();
        let flows = all.filter(|it| it.units != 0 && it.kind != Kind::StakingReward);
        Ok(flows
            .map(|it| Self {
                kind: it.kind,
                asset: it.asset,
                counterparty: it.counterparty,
                units: it.units,
            })
            .collect())
    }
}
