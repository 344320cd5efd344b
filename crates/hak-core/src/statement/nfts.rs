//! The NFT transfers that an account's list lacks.
//!
//! The mirror node lists a transaction for its payer and for whoever gained or lost HBAR or a fungible
//! token. One that only brings an NFT, or takes one, is in that NFT's own history.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Deserialize;

use super::history::History;
use super::reader::{Pages, Reader, few_at_a_time, stamp};
use crate::id::ledger_time;
use crate::network::records::{Links, Transactions};
use crate::{Asset, EntityId, Result};

/// How far a collection is searched for NFTs that have left the account.
const MAX_PAGES: usize = 100;

#[derive(Deserialize)]
struct Nfts {
    nfts: Vec<Nft>,
    #[serde(default)]
    links: Links,
}

#[derive(Deserialize)]
struct Nft {
    serial_number: i64,
    modified_timestamp: Option<String>,
}

#[derive(Deserialize)]
struct Moves {
    transactions: Vec<Move>,
    #[serde(default)]
    links: Links,
}

#[derive(Deserialize)]
struct Move {
    consensus_timestamp: String,
    sender_account_id: Option<EntityId>,
    receiver_account_id: Option<EntityId>,
}

impl Reader<'_> {
    /// Adds the transfers later than `after` of the NFTs that the account holds or was seen to move.
    /// If it `searches_all`, those of the collection's other NFTs too.
    pub(super) async fn add_unlisted(
        &self,
        history: &mut History,
        token: EntityId,
        after: Timestamp,
        searches_all: bool,
    ) -> Result<()> {
        let moved = history.entries.values().flat_map(|it| &it.movements);
        let mut serials: BTreeSet<_> = moved
            .filter(|it| it.asset == Asset::Token(token) && it.units < 0)
            .filter_map(|it| it.serial)
            .collect();
        let mut pages = Pages::of(&match searches_all {
            true => format!("tokens/{token}/nfts?limit=100"),
            false => format!("tokens/{token}/nfts?limit=100&account.id={}", self.account),
        });
        for _ in 0..MAX_PAGES {
            let page = pages.next(self.mirror, |it: &mut Nfts| &mut it.links);
            let Some(page) = page.await? else { break };
            let has_moved = |nft: &&Nft| {
                let modified = nft.modified_timestamp.as_deref().and_then(ledger_time);
                modified.is_none_or(|it| it > after)
            };
            let moved = page.nfts.iter().filter(has_moved);
            serials.extend(moved.map(|nft| nft.serial_number));
        }

        let requests = serials.into_iter().map(|it| self.moves(token, it, after));
        let times = few_at_a_time(requests.collect()).await?;
        let mut times: BTreeSet<_> = times.into_iter().flatten().collect();
        times.retain(|time| !history.entries.contains_key(time));
        for time in times {
            let path = format!("transactions?timestamp={}", stamp(time));
            let found = self.get::<Transactions>(&path).await?;
            for row in found.into_iter().flat_map(|it| it.transactions) {
                history.add(self.entry(row).await?)?;
            }
        }
        Ok(())
    }

    /// When one NFT came to the account or left it.
    async fn moves(
        &self,
        token: EntityId,
        serial: i64,
        after: Timestamp,
    ) -> Result<Vec<Timestamp>> {
        let (mut times, own) = (Vec::new(), Some(self.account));
        let mut pages = Pages::of(&format!(
            "tokens/{token}/nfts/{serial}/transactions?limit=100&timestamp=gt:{}",
            stamp(after)
        ));
        while let Some(page) = (pages.next(self.mirror, |it: &mut Moves| &mut it.links)).await? {
            let moves = (page.transactions.iter())
                .filter(|it| it.sender_account_id == own || it.receiver_account_id == own);
            times.extend(moves.filter_map(|it| ledger_time(&it.consensus_timestamp)));
        }
        Ok(times)
    }
}
