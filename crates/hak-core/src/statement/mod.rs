//! An account's statement: each movement of a period as the mirror node has it, checked against the
//! mirror node's own balances, with what the journal knows of who made it.

mod authors;
mod balances;
mod check;
mod flows;
mod history;
mod movements;
mod nfts;
mod rates;
mod reader;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub(crate) use self::authors::Authors;
pub use self::authors::Origin;
use self::balances::Units;
use self::check::{Checked, NANOSECOND};
pub use self::flows::Flow;
pub use self::movements::Kind;
use self::rates::Rates;
use self::reader::{Reader, few_at_a_time};
use crate::clock::shift;
use crate::{Amount, Asset, Context, EntityId, HBAR_DECIMALS, Result, TransactionId};

/// Amounts are signed decimals in display units, and what leaves the account is negative.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Statement {
    /// Whose it is.
    pub account: EntityId,
    /// The network's name.
    pub network: String,
    /// The first moment that it covers.
    pub from: Timestamp,
    /// The first moment that it does not cover.
    pub to: Timestamp,
    /// Whether the rows of every asset add up.
    pub is_balanced: bool,
    /// Where it covers less than was asked for, in words.
    pub warnings: Vec<String>,
    /// HBAR, and each token that was held or moved.
    pub assets: Vec<Summary>,
    /// Oldest first.
    pub rows: Vec<Row>,
}

/// One asset over the period.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// `HBAR`, or a token's id.
    pub asset: String,
    /// The owner's name for the token.
    pub asset_name: Option<String>,
    /// By the mirror node.
    pub opening: String,
    /// The sum of the amounts that came in.
    pub received: String,
    /// The sum of those that went out, without its sign.
    pub paid: String,
    /// The sum of the network's fees.
    pub fees: String,
    /// By the mirror node.
    pub closing: String,
    /// What the closing balance has beyond the opening balance and the rows, if anything.
    pub difference: Option<String>,
}

/// One movement of one asset.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    /// When its transaction reached consensus.
    pub time: Timestamp,
    /// What sort of movement it is.
    #[serde(rename = "type")]
    pub kind: Kind,
    /// The other side, if there is just one.
    pub counterparty: Option<EntityId>,
    /// The owner's name for them.
    pub name: Option<String>,
    /// `HBAR`, or a token's id.
    pub asset: String,
    /// The owner's name for the token.
    pub asset_name: Option<String>,
    /// That of an NFT.
    pub serial: Option<i64>,
    /// Without the fee.
    pub amount: String,
    /// What the network charged the account. A transaction has it on one row, whose asset is HBAR.
    pub fee: Option<String>,
    /// The amount less the fee.
    pub net: String,
    /// The opening balance and the rows so far.
    pub balance: String,
    /// An amount of HBAR in dollars, at the network's rate of the time.
    pub usd: Option<String>,
    /// The same of the fee.
    pub fee_usd: Option<String>,
    /// The transaction's memo.
    pub memo: String,
    /// Whether the kit made the transaction.
    pub origin: Origin,
    /// The agent whose call it was.
    pub agent: Option<String>,
    /// Who approved that call.
    pub approvers: Vec<String>,
    /// The tool that was called.
    pub tool: Option<String>,
    /// A transaction shares it with its children, its duplicates and what it schedules.
    pub transaction_id: TransactionId,
    /// As the mirror node names it.
    pub transaction_type: String,
    /// Hedera's status.
    pub result: String,
}

/// One asset, as its rows are added up.
struct Tally {
    name: Option<String>,
    decimals: u32,
    opening: i128,
    received: i128,
    paid: i128,
    fees: i128,
}

impl Tally {
    fn balance(&self) -> i128 {
        self.opening + self.received - self.paid - self.fees
    }

    fn show(&self, units: i128) -> String {
        signed(units, self.decimals)
    }

    fn summary(self, asset: Asset, closing: i128) -> Summary {
        let difference = closing - self.balance();
        Summary {
            asset: asset.to_string(),
            opening: self.show(self.opening),
            received: self.show(self.received),
            paid: self.show(self.paid),
            fees: self.show(self.fees),
            closing: self.show(closing),
            difference: (difference != 0).then(|| self.show(difference)),
            asset_name: self.name,
        }
    }
}

fn signed(units: i128, decimals: u32) -> String {
    let sign = if units < 0 { "-" } else { "" };
    let amount = Amount::from_units(units.unsigned_abs(), decimals);
    format!("{sign}{amount}")
}

impl Statement {
    pub(crate) async fn read(
        cx: &Context,
        mut authors: Authors<'_>,
        from: Option<Timestamp>,
        to: Option<Timestamp>,
    ) -> Result<Self> {
        let reader = Reader::new(cx.mirror(), cx.payer()?);
        let checked = Checked::read(&reader, from, to, cx.now()).await?;
        let mut tallies = tallies(&reader, cx, &checked).await?;
        let in_hbar = (checked.entries.iter())
            .filter(|entry| entry.movements.iter().any(|it| it.asset == Asset::Hbar));
        let rates = Rates::read(cx.mirror(), in_hbar.map(|it| it.at).collect()).await?;

        let (contacts, mut rows) = (contacts(cx).await?, Vec::new());
        for entry in checked.entries {
            let author = authors.of(&entry).await?;
            let dollars = |tinybars| {
                let worth = rates.dollars(tinybars, entry.at)?;
                Some(signed(worth, rates::DECIMALS))
            };
            for movement in &entry.movements {
                let Some(tally) = tallies.get_mut(&movement.asset) else {
                    continue;
                };
                tally.received += movement.units.max(0);
                tally.paid -= movement.units.min(0);
                tally.fees += movement.fee;
                let fee = Some(movement.fee).filter(|fee| *fee != 0);
                let name = (movement.counterparty).and_then(|it| contacts.get(&it).copied());
                rows.push(Row {
                    time: entry.at,
                    kind: movement.kind,
                    counterparty: movement.counterparty,
                    name: name.map(str::to_owned),
                    asset: movement.asset.to_string(),
                    asset_name: tally.name.clone(),
                    serial: movement.serial,
                    amount: tally.show(movement.units),
                    fee: fee.map(|fee| tally.show(fee)),
                    net: tally.show(movement.net()),
                    balance: tally.show(tally.balance()),
                    usd: dollars(movement.units).filter(|_| movement.asset == Asset::Hbar),
                    fee_usd: fee.and_then(dollars),
                    memo: entry.memo.clone(),
                    origin: author.origin,
                    agent: author.agent.clone(),
                    approvers: author.approvers.clone(),
                    tool: author.tool.clone(),
                    transaction_id: entry.id,
                    transaction_type: entry.name.clone(),
                    result: entry.result.clone(),
                });
            }
        }

        let assets: Vec<_> = (tallies.into_iter())
            .map(|(asset, tally)| tally.summary(asset, checked.closing.of(asset)))
            .collect();
        Ok(Self {
            account: reader.account,
            network: cx.network().name().to_owned(),
            from: shift(checked.before, NANOSECOND),
            to: shift(checked.last, NANOSECOND),
            is_balanced: assets.iter().all(|it| it.difference.is_none()),
            warnings: checked.warnings,
            assets,
            rows,
        })
    }
}

/// The mirror node lists accounts by id, and a contact may be written as an EVM address.
async fn contacts(cx: &Context) -> Result<BTreeMap<EntityId, &str>> {
    let (names, addresses): (Vec<_>, Vec<_>) = cx.names().contacts().unzip();
    let requests = addresses.into_iter().map(|it| cx.mirror().resolve(it));
    let accounts = few_at_a_time(requests.collect()).await?;
    // Of several names for one account, the first is kept.
    let named = accounts.into_iter().zip(names).rev();
    Ok(named.filter_map(|(id, name)| Some((id?, name))).collect())
}

/// An empty tally for HBAR, and for each token that was held or moved.
async fn tallies(
    reader: &Reader<'_>,
    cx: &Context,
    checked: &Checked,
) -> Result<BTreeMap<Asset, Tally>> {
    let moved = checked.entries.iter().flat_map(|entry| &entry.movements);
    let assets: BTreeSet<_> = [&checked.opening, &checked.closing]
        .into_iter()
        .flat_map(Units::assets)
        .chain(moved.map(|it| it.asset))
        .chain([Asset::Hbar])
        .collect();
    let tally = |asset| async move {
        let (name, decimals) = match asset {
            Asset::Token(id) => (
                cx.names().of_token(id).map(str::to_owned),
                reader.mirror.token_decimals(id).await?,
            ),
            _ => (None, HBAR_DECIMALS),
        };
        let tally = Tally {
            name,
            decimals,
            opening: checked.opening.of(asset),
            received: 0,
            paid: 0,
            fees: 0,
        };
        Ok((asset, tally))
    };
    let tallies = few_at_a_time(assets.into_iter().map(tally).collect()).await?;
    Ok(tallies.into_iter().collect())
}
