//! An account's transactions, read by pages.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Included};

use base64::prelude::*;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::balances::Units;
use super::movements::{self, CustomFee, EVERY_SERIAL, Facts, Movement};
use super::reader::{Pages, Reader, few_at_a_time, malformed, stamp};
use crate::clock::shift;
use crate::id::ledger_time;
use crate::network::records::{Links, NftTransfer, Transaction, Transactions};
use crate::{Asset, EntityId, Error, Result, TransactionId};

const MAX_ROWS: usize = 250_000;

/// One transaction, as it touched the account.
pub(super) struct Entry {
    pub(super) at: Timestamp,
    pub(super) id: TransactionId,
    pub(super) name: String,
    pub(super) result: String,
    pub(super) memo: String,
    /// If another's schedule ran it, the account's own transactions that signed that schedule.
    pub(super) signed_in: Vec<TransactionId>,
    pub(super) movements: Vec<Movement>,
}

/// By consensus time, which no two transactions share, so that one read twice counts once.
#[derive(Default)]
pub(super) struct History {
    pub(super) entries: BTreeMap<Timestamp, Entry>,
    rows: usize,
}

impl History {
    pub(super) fn add(&mut self, entry: Entry) -> Result<()> {
        self.rows += entry.movements.len();
        let replaced = self.entries.insert(entry.at, entry);
        self.rows -= replaced.map_or(0, |it| it.movements.len());
        if self.rows > MAX_ROWS {
            return Err(Error::invalid(format!(
                "a statement has at most {MAX_ROWS} rows; ask for a shorter period"
            )));
        }
        Ok(())
    }

    /// Those later than `after`, up to and including `until`.
    pub(super) fn between(
        &self,
        after: Timestamp,
        until: Timestamp,
    ) -> impl Iterator<Item = &Entry> {
        let range = (Excluded(after), Included(until.max(after)));
        self.entries.range(range).map(|(_, entry)| entry)
    }
}

impl Entry {
    /// Adds its movements to `units`, or with a `sign` of -1 takes them away.
    pub(super) fn apply(&self, units: &mut Units, sign: i128) {
        (self.movements.iter()).for_each(|it| units.add(it.asset, sign * it.net()));
    }
}

#[derive(Deserialize)]
struct InDetail {
    transactions: Vec<Detail>,
}

#[derive(Deserialize)]
struct Detail {
    consensus_timestamp: Option<String>,
    name: String,
    entity_id: Option<EntityId>,
    assessed_custom_fees: Option<Vec<CustomFee>>,
}

#[derive(Deserialize)]
struct Schedule {
    payer_account_id: EntityId,
    #[serde(default)]
    signatures: Vec<Signature>,
}

#[derive(Deserialize)]
struct Signature {
    consensus_timestamp: String,
}

impl Reader<'_> {
    /// Reads what is later than `after`. If it `is_exact` it stops at `until`, and otherwise on the page that passes it.
    pub(super) async fn read_into(
        &self,
        history: &mut History,
        after: Timestamp,
        until: Timestamp,
        is_exact: bool,
    ) -> Result<()> {
        let mut pages = self.pages(after, is_exact.then_some(until));
        while let Some(page) = pages.next(self.mirror, links).await? {
            // Each token is read once, and not by every row that first meets it.
            for token in page.transactions.iter().flat_map(tokens_of) {
                self.token(token).await?;
            }
            let requests = page.transactions.into_iter().map(|row| self.entry(row));
            let entries = few_at_a_time(requests.collect()).await?;
            let has_passed = entries.last().is_some_and(|it| it.at > until);
            entries.into_iter().try_for_each(|it| history.add(it))?;
            if has_passed {
                break;
            }
        }
        Ok(())
    }

    fn pages(&self, after: Timestamp, until: Option<Timestamp>) -> Pages {
        let until = until.map(|it| format!("&timestamp=lte:{}", stamp(it)));
        Pages::of(&format!(
            "transactions?account.id={}&order=asc&limit=100&timestamp=gt:{}{}",
            self.account,
            stamp(after),
            until.unwrap_or_default()
        ))
    }

    pub(super) async fn entry(&self, row: Transaction) -> Result<Entry> {
        let at = row.consensus_timestamp.as_deref().and_then(ledger_time);
        let id = row.transaction_id.as_ref().and_then(|it| it.parse().ok());
        let (Some(at), Some::<TransactionId>(id)) = (at, id) else {
            return Err(malformed("lists a transaction with no time or id"));
        };
        let mut facts = Facts {
            fee_payer: id.payer,
            custom_fees: Vec::new(),
            whole_treasury: 0,
        };
        let is_scheduled = row.scheduled == Some(true);
        let (mut schedule, mut signed_in) = (None, Vec::new());

        if is_scheduled || self.may_have_custom_fees(&row).await? {
            let path = format!("transactions/{}", id.to_mirror_form());
            let found = self.get::<InDetail>(&path).await?;
            for detail in found.into_iter().flat_map(|it| it.transactions) {
                if detail.consensus_timestamp == row.consensus_timestamp {
                    facts.custom_fees = detail.assessed_custom_fees.unwrap_or_default();
                } else if is_scheduled && detail.name == "SCHEDULECREATE" {
                    schedule = schedule.or(detail.entity_id);
                }
            }
        }
        // Its id is that of the schedule's creator, who may have named another to pay.
        if let Some(schedule) = schedule
            && let Some(it) = (self.get::<Schedule>(&format!("schedules/{schedule}"))).await?
        {
            facts.fee_payer = it.payer_account_id;
            if id.payer != self.account {
                signed_in = self.own_signings(it.signatures).await?;
            }
        }
        let is_whole = |it: &&NftTransfer| it.serial_number == EVERY_SERIAL;
        if let Some(nft) = row.nft_transfers.iter().find(is_whole)
            && let (Some(treasury), Some(token)) = (nft.sender_account_id, nft.token_id)
        {
            let treasury = Reader::new(self.mirror, treasury);
            facts.whole_treasury = Box::pin(treasury.nfts_before(token, at)).await?;
        }

        let memo = (row.memo_base64.as_ref()).and_then(|it| BASE64_STANDARD.decode(it).ok());
        Ok(Entry {
            at,
            id,
            memo: String::from_utf8_lossy(&memo.unwrap_or_default()).into_owned(),
            signed_in,
            movements: movements::split(self.account, &row, &facts),
            name: row.name,
            result: row.result,
        })
    }

    async fn own_signings(&self, signatures: Vec<Signature>) -> Result<Vec<TransactionId>> {
        let mut ids = Vec::new();
        let times = signatures.iter().map(|it| &it.consensus_timestamp);
        for time in BTreeSet::from_iter(times.filter_map(|it| ledger_time(it))) {
            let path = format!(
                "transactions?account.id={}&transactiontype=SCHEDULESIGN&timestamp={}",
                self.account,
                stamp(time)
            );
            let found = self.get::<Transactions>(&path).await?;
            let rows = found.into_iter().flat_map(|it| it.transactions);
            ids.extend(rows.filter_map(|it| it.transaction_id?.parse::<TransactionId>().ok()));
        }
        Ok(ids)
    }

    /// A list leaves custom fees out, so each transaction in which a collector gained is asked for.
    async fn may_have_custom_fees(&self, row: &Transaction) -> Result<bool> {
        let gained = |collector: Option<EntityId>| {
            let lists = [&row.transfers, &row.token_transfers];
            let mut entries = lists.into_iter().flatten().flatten();
            entries.any(|it| it.account == collector && it.amount > 0)
        };
        for token in tokens_of(row) {
            let token = self.token(token).await?;
            let Some(fees) = token.as_ref().and_then(|it| it.custom_fees.as_ref()) else {
                continue;
            };
            if (fees.fixed_fees.iter()).any(|it| gained(it.collector_account_id))
                || (fees.fractional_fees.iter()).any(|it| gained(it.collector_account_id))
                || (fees.royalty_fees.iter()).any(|it| gained(it.collector_account_id))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// How many of a collection the account held just before `time`.
    async fn nfts_before(&self, token: EntityId, time: Timestamp) -> Result<i128> {
        let (asset, before) = (
            Asset::Token(token),
            shift(time, SignedDuration::from_nanos(-1)),
        );
        let (after, mut count) = match self.snapshot(before).await? {
            Some(it) => (it.at, self.completed(&it, &[asset].into()).await?.of(asset)),
            None => (self.present().await?.1.unwrap_or_default(), 0),
        };
        let (mut pages, own) = (self.pages(after, Some(before)), Some(self.account));
        while let Some(page) = pages.next(self.mirror, links).await? {
            let nfts = page.transactions.iter().flat_map(|it| &it.nft_transfers);
            for nft in nfts.filter(|it| it.token_id == Some(token)) {
                count += i128::from(nft.receiver_account_id == own);
                count -= i128::from(nft.sender_account_id == own);
            }
        }
        Ok(count)
    }
}

fn links(page: &mut Transactions) -> &mut Links {
    &mut page.links
}

fn tokens_of(row: &Transaction) -> Vec<EntityId> {
    let fungible = row.token_transfers.iter().flatten().map(|it| it.token_id);
    let nfts = row.nft_transfers.iter().map(|it| it.token_id);
    let mut tokens: Vec<_> = fungible.chain(nfts).flatten().collect();
    tokens.dedup();
    tokens
}
