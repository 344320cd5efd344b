//! Balances as the mirror node gives them: now, and in the snapshots that it takes about every 15 minutes.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Deserialize;

use super::reader::{Reader, few_at_a_time, stamp};
use crate::id::ledger_time;
use crate::{Asset, EntityId, Error, Result, codes};

/// How many tokens `/balances` lists for an account, and how many `/accounts/{id}` does.
const SHORT_LIST: usize = 50;
const LONG_LIST: usize = 1000;

/// Base units by asset, with no zeros.
#[derive(Clone, Default)]
pub(super) struct Units(BTreeMap<Asset, i128>);

impl Units {
    pub(super) fn of(&self, asset: Asset) -> i128 {
        self.0.get(&asset).copied().unwrap_or(0)
    }

    pub(super) fn assets(&self) -> impl ExactSizeIterator<Item = Asset> {
        self.0.keys().copied()
    }

    pub(super) fn add(&mut self, asset: Asset, units: i128) {
        match self.of(asset) + units {
            0 => self.0.remove(&asset),
            sum => self.0.insert(asset, sum),
        };
    }
}

#[derive(Clone)]
pub(super) struct Balances {
    /// A snapshot's time. For present balances it is when the HBAR last changed, and tokens may have since.
    pub(super) at: Timestamp,
    pub(super) is_snapshot: bool,
    pub(super) units: Units,
    /// The last token of a list that the mirror node cut short.
    cut_after: Option<EntityId>,
}

#[derive(Deserialize)]
struct Account {
    balance: Option<Listed>,
    created_timestamp: Option<String>,
}

#[derive(Deserialize)]
struct Snapshot {
    timestamp: Option<String>,
    balances: Vec<Listed>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Listed {
    timestamp: Option<String>,
    balance: Option<i64>,
    tokens: Vec<Held>,
}

#[derive(Deserialize)]
struct Held {
    token_id: EntityId,
    balance: i64,
}

impl Balances {
    /// Those of an account that does not exist yet.
    pub(super) fn nothing(at: Timestamp) -> Self {
        Self::new(at, true, &Listed::default())
    }

    fn new(at: Timestamp, is_snapshot: bool, listed: &Listed) -> Self {
        let mut units = Units::default();
        units.add(Asset::Hbar, listed.balance.unwrap_or(0).into());
        for held in &listed.tokens {
            units.add(Asset::Token(held.token_id), held.balance.into());
        }
        let last = listed.tokens.iter().map(|held| held.token_id).max();
        Self {
            at,
            is_snapshot,
            units,
            cut_after: last.filter(|_| listed.tokens.len() >= LONG_LIST),
        }
    }
}

impl Reader<'_> {
    /// The account's balances now, and when it was created if the mirror node saw that.
    pub(super) async fn present(&self) -> Result<(Balances, Option<Timestamp>)> {
        let path = format!("accounts/{}?transactions=false", self.account);
        let account = self.get::<Account>(&path).await?.ok_or_else(|| {
            let message = format!("there is no account {} on this network", self.account);
            Error::new(codes::NOT_FOUND, message)
        })?;
        let listed = account.balance.unwrap_or_default();
        let at = listed.timestamp.as_deref().and_then(ledger_time);
        Ok((
            Balances::new(at.unwrap_or_default(), false, &listed),
            account.created_timestamp.as_deref().and_then(ledger_time),
        ))
    }

    /// The latest snapshot up to `time`, if it has the account.
    ///
    /// `/accounts/{id}` is not asked first, since with no snapshot it gives another time's HBAR and no tokens.
    pub(super) async fn snapshot(&self, time: Timestamp) -> Result<Option<Balances>> {
        let account = self.account;
        let path = format!(
            "balances?account.id={account}&timestamp=lte:{}",
            stamp(time)
        );
        let found = self.get::<Snapshot>(&path).await?.and_then(|mut it| {
            let at = ledger_time(it.timestamp.as_deref()?)?;
            Some((at, it.balances.pop()?))
        });
        let Some((at, mut listed)) = found.filter(|(at, _)| *at <= time) else {
            return Ok(None);
        };
        if listed.tokens.len() >= SHORT_LIST {
            let path = format!(
                "accounts/{account}?transactions=false&timestamp=lte:{}",
                stamp(at)
            );
            let longer = self.get::<Account>(&path).await?;
            listed = longer.and_then(|it| it.balance).unwrap_or(listed);
        }
        Ok(Some(Balances::new(at, true, &listed)))
    }

    /// The units of `balances`, with those of `assets` that its list had no room for.
    pub(super) async fn completed(
        &self,
        balances: &Balances,
        assets: &BTreeSet<Asset>,
    ) -> Result<Units> {
        let when = match balances.is_snapshot {
            true => format!("&timestamp=lte:{}", stamp(balances.at)),
            false => String::new(),
        };
        let unlisted = assets.iter().filter_map(|asset| match *asset {
            Asset::Token(id) if balances.cut_after.is_some_and(|last| id > last) => Some(id),
            _ => None,
        });
        let read = |token| {
            let path = format!("tokens/{token}/balances?account.id={}{when}", self.account);
            async move {
                let found = self.get::<Snapshot>(&path).await?;
                Ok((token, found.and_then(|it| it.balances.first()?.balance)))
            }
        };
        let (requests, mut units) = (unlisted.map(read).collect(), balances.units.clone());
        for (token, held) in few_at_a_time(requests).await? {
            units.add(Asset::Token(token), held.unwrap_or(0).into());
        }
        Ok(units)
    }
}
