//! Past balances. As on the mirror node, a time is answered from the last snapshot before it.
//!
//! There is one at genesis and at each quarter of an hour. None is stored: it is the present
//! balances with the later transfers undone.

use std::collections::BTreeMap;

use super::Answer;
use super::request::Request;
use crate::ledger::account::Account;
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::time::{Nanos, SECOND};
use crate::ledger::token::HOLDINGS;
use crate::ledger::transaction::{BY_ACCOUNT, TRANSACTIONS, Transaction, is_indexed};
use crate::pb;
use crate::store::Order;

const INTERVAL: Nanos = 15 * 60 * SECOND;

/// The time that a request's balances are of.
#[derive(Clone, Copy)]
pub(super) enum Moment {
    Present,
    Snapshot(Nanos),
    /// No snapshot is in the range that was asked for.
    Unknown,
}

pub(super) struct Balances {
    pub time: Nanos,
    pub hbar: i64,
    pub tokens: BTreeMap<Num, i64>,
}

impl Request<'_> {
    pub(super) fn moment(&self) -> Answer<Moment> {
        if self.values("timestamp").next().is_none() {
            return Ok(Moment::Present);
        }
        let filter = self.filter("timestamp")?;
        // One exact time stands for any up to it.
        let range = (filter.only()).map_or(filter.range(), |time| Nanos::MIN..=time);
        let latest = self.now.min(*range.end());
        let time = (latest - latest.rem_euclid(INTERVAL)).max(self.state.counters().genesis);
        Ok(match range.contains(&time) && time >= self.history_start {
            true => Moment::Snapshot(time),
            false => Moment::Unknown,
        })
    }

    /// With at most `max_tokens` tokens. `None` if no snapshot of that moment has the account.
    pub(super) fn balances(
        &self,
        account: &Account,
        moment: Moment,
        max_tokens: usize,
    ) -> Option<Balances> {
        let holdings = self.state.under(HOLDINGS, account.num).take(max_tokens);
        let mut balances = Balances {
            time: self.now,
            hbar: account.balance,
            tokens: holdings
                .map(|((_, token), it)| (token, it.balance))
                .collect(),
        };
        match moment {
            Moment::Present => return Some(balances),
            Moment::Snapshot(time) if time >= account.created => balances.time = time,
            _ => return None,
        }
        let last_listed = (balances.tokens.keys().next_back().copied())
            .filter(|_| balances.tokens.len() == max_tokens);
        let is_own = |id: &Option<pb::AccountId>| id.num() == Some(account.num);
        let gain = |entries: &[pb::AccountAmount]| {
            let own = entries.iter().filter(|entry| is_own(&entry.account_id));
            own.map(|entry| entry.amount).sum::<i64>()
        };
        for Transaction { record, .. } in self.newest_after(account.num, balances.time) {
            balances.hbar -= record
                .transfer_list
                .map_or(0, |it| gain(&it.account_amounts));
            for list in &record.token_transfer_lists {
                let nfts = list.nft_transfers.iter().map(|nft| {
                    i64::from(is_own(&nft.receiver_account_id))
                        - i64::from(is_own(&nft.sender_account_id))
                });
                let gained = gain(&list.transfers) + nfts.sum::<i64>();
                if let Some(token) = list.token.num().filter(|_| gained != 0) {
                    *balances.tokens.entry(token).or_default() -= gained;
                }
            }
        }
        let is_listed = |(token, _): &(Num, i64)| last_listed.is_none_or(|last| *token <= last);
        let tokens = balances.tokens.into_iter().filter(is_listed);
        balances.tokens = tokens.take(max_tokens).collect();
        Some(balances)
    }

    fn newest_after(
        &self,
        account: Num,
        time: Nanos,
    ) -> Box<dyn Iterator<Item = Transaction> + '_> {
        let (state, order) = (&*self.state, Order::Descending);
        if !is_indexed(account) {
            let all = state.scan(TRANSACTIONS, time + 1..=Nanos::MAX, order);
            return Box::new(all.map(|(_, transaction)| transaction));
        }
        let own = state.scan(
            BY_ACCOUNT,
            (account, time + 1)..=(account, Nanos::MAX),
            order,
        );
        Box::new(own.filter_map(|((_, time), ())| state.get(TRANSACTIONS, time)))
    }
}
