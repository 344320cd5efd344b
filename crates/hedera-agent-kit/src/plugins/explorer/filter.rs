//! The filters of history that the mirror node does not have, and a bounded search with them.

use hak_core::statement::Flow;
use hak_core::{Asset, Context, EntityId, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::plugins::reading::pages::{List, PAGE_ROWS};
use crate::plugins::reading::words::decoded;
use crate::plugins::reading::{entity, items};

/// How many pages one call reads.
const MAX_PAGES: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(inline)]
pub(super) enum Direction {
    In,
    Out,
}

/// Direction, counterparty and asset must all hold of one movement.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Filter {
    pub(super) direction: Option<Direction>,
    pub(super) counterparty: Option<EntityId>,
    pub(super) asset: Option<Asset>,
    /// In lower case.
    pub(super) memo: Option<String>,
}

/// What a search found, newest first.
pub(super) struct Found {
    pub(super) rows: Vec<Value>,
    /// Where it stopped looking, unless the history ends there.
    pub(super) cursor: Option<String>,
    /// The consensus time of the oldest transaction that it looked at.
    pub(super) reached: Value,
}

impl Filter {
    pub(super) fn is_empty(&self) -> bool {
        self.memo.is_none() && !self.is_of_movements()
    }

    /// Reads pages of `list` until it has `wanted` rows of `account`'s, or has read enough.
    pub(super) async fn search(
        &self,
        list: List,
        account: EntityId,
        wanted: usize,
        cx: &Context,
    ) -> Result<Found> {
        // The mirror node's credits and debits leave NFTs out.
        let is_fungible = match self.asset.filter(|_| self.direction.is_some()) {
            Some(Asset::Token(token)) => !cx.mirror().is_nft(token).await?,
            asset => asset.is_some(),
        };
        let side = self.direction.filter(|_| is_fungible).map(|it| match it {
            Direction::In => "credit",
            Direction::Out => "debit",
        });
        let list = list.filter("result", self.is_of_movements().then_some("success"));
        let (mut list, mut rows, mut reached) =
            (list.filter("type", side), Vec::new(), Value::Null);
        for _ in 0..MAX_PAGES {
            let Some(page) = list.next(cx.mirror(), PAGE_ROWS).await? else {
                break;
            };
            for row in page {
                reached = row["consensus_timestamp"].clone();
                if self.keeps(&row, account)? {
                    rows.push(row);
                }
            }
            if rows.len() >= wanted {
                break;
            }
        }
        Ok(Found {
            rows,
            cursor: list.cursor(),
            reached,
        })
    }

    fn is_of_movements(&self) -> bool {
        self.direction.is_some() || self.counterparty.is_some() || self.asset.is_some()
    }

    fn keeps(&self, row: &Value, account: EntityId) -> Result<bool> {
        let memo = || {
            decoded(&row["memo_base64"])
                .unwrap_or_default()
                .to_lowercase()
        };
        if self
            .memo
            .as_ref()
            .is_some_and(|part| !memo().contains(part))
        {
            return Ok(false);
        }
        // With several parties on each side, any on the other side may be the one.
        let is_opposite = |flow: &Flow, party| {
            let mut entries = items(&row["transfers"])
                .iter()
                .chain(items(&row["token_transfers"]));
            entries.any(|it| {
                entity(&it["account"]) == Some(party)
                    && entity(&it["token_id"]).map_or(Asset::Hbar, Asset::Token) == flow.asset
                    && it["amount"]
                        .as_i64()
                        .is_some_and(|it| (it > 0) != (flow.units > 0))
            })
        };
        let fits = |flow: &Flow| {
            self.asset.is_none_or(|it| it == flow.asset)
                && self
                    .direction
                    .is_none_or(|it| (it == Direction::In) == (flow.units > 0))
                && self.counterparty.is_none_or(|party| {
                    flow.counterparty
                        .map_or_else(|| is_opposite(flow, party), |it| it == party)
                })
        };
        Ok(!self.is_of_movements() || Flow::all_in(row, account)?.iter().any(fits))
    }
}
