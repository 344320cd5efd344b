//! The ledger as the witness of a guard's journal: reading what the account has paid for, and
//! what each payment that the journal lacks must count as.

use std::collections::BTreeMap;

use hak_payment::Row;
use jiff::Timestamp;

use super::backend::Backend;
use super::evidence::Horizon;
use super::likeness;
use crate::id::ledger_time;
use crate::journal::sealed::{Missing, SealedStore, Trace};
use crate::network::records::{Transaction, Transactions};
use crate::{Asset, Effects, EntityId, Error, Measure, Result, TransactionId, codes};

/// The types of transaction that can give away more than their record shows.
const OPEN_ENDED: [&str; 8] = [
    "ATOMICBATCH",
    "CONTRACTCALL",
    "CONTRACTCREATEINSTANCE",
    "CRYPTOAPPROVEALLOWANCE",
    "ETHEREUMTRANSACTION",
    "SCHEDULECREATE",
    "SCHEDULESIGN",
    "TOKENAIRDROP",
];

impl Backend {
    /// The time up to which the mirror node has every transaction.
    pub(crate) async fn mirror_horizon(&self) -> Result<Option<Timestamp>> {
        Ok(Horizon::read(self.network.mirror()).await?.time())
    }

    /// What `payer` has paid for between two times, of which `sealed` has no record.
    pub(crate) async fn find_missing(
        &self,
        sealed: &SealedStore,
        payer: EntityId,
        from: Timestamp,
        to: Timestamp,
    ) -> Result<Vec<Missing>> {
        let (ledger, mut found) = (self.journal.ledger().await?, BTreeMap::new());
        let mut next = Some(format!(
            "/api/v1/transactions?account.id={payer}&type=debit&timestamp=gte:{}&timestamp=lte:{}&order=asc&limit=100",
            from.as_second().max(0),
            to.as_second() + 1,
        ));
        while let Some(path) = next {
            let page = self
                .network
                .mirror()
                .get_first::<Transactions>(&path)
                .await?;
            let unlisted = || {
                Error::new(
                    codes::MIRROR_UNAVAILABLE,
                    "the mirror node does not list the account's transactions",
                )
            };
            let page = page.ok_or_else(unlisted)?;
            for row in &page.transactions {
                let id = row.transaction_id.as_ref().and_then(|it| it.parse().ok());
                if let Some(id) = id.filter(|id| sealed.lacks(&ledger, *id)) {
                    let missing = found.entry(id.valid_start);
                    let missing = missing.or_insert_with(|| first(id, row, &ledger));
                    add(missing, row, id.payer == payer);
                }
            }
            next = page.links.next();
        }
        Ok(found.into_values().collect())
    }
}

fn first(id: TransactionId, row: &Transaction, ledger: &str) -> Missing {
    Missing {
        transaction_id: id,
        at: id.valid_start,
        summary: row.name.clone(),
        is_open_ended: false,
        ledger: ledger.to_owned(),
        amounts: vec![(Measure::Transactions, 1)],
        traces: Vec::new(),
    }
}

/// What a repeat of the transaction would do too.
fn traces(row: &Transaction) -> Vec<Trace> {
    let paid = |to: EntityId, asset: String, amount: u128| {
        Trace::Row(Row {
            to: to.to_string(),
            is_alias: false,
            asset,
            amount,
        })
    };
    let gains = likeness::shown(row).into_iter().filter(|it| it.1 > 0);
    let gains = gains.map(|((to, token), units)| {
        let asset = token.map_or(Asset::Hbar, Asset::Token);
        paid(to, asset.to_string(), units.unsigned_abs())
    });
    let nfts = row.nft_transfers.iter().filter_map(|it| {
        let asset = format!("{}#{}", it.token_id?, it.serial_number);
        Some(paid(it.receiver_account_id?, asset, 1))
    });
    let is_other_kind = row.name != "CRYPTOTRANSFER" && row.nonce.unwrap_or(0) == 0;
    let kind = is_other_kind.then(|| Trace::Kind(row.name.clone()));
    gains.chain(nfts).chain(kind).collect()
}

/// Adds one row of the transaction. Whatever anyone lost in it counts, since a budget also counts
/// what is spent under an allowance.
fn add(missing: &mut Missing, row: &Transaction, is_our_fee: bool) {
    let at = row.consensus_timestamp.as_deref().and_then(ledger_time);
    missing.at = missing.at.max(at.unwrap_or_default());
    missing.is_open_ended |= row.result == "SUCCESS" && OPEN_ENDED.contains(&row.name.as_str());
    if row.result == "SUCCESS" {
        missing.traces.extend(traces(row));
    }
    let (fee, is_mint) = (u128::from(row.charged_tx_fee), row.name == "TOKENMINT");
    if is_our_fee {
        (missing.amounts).extend([(Measure::Fees, fee), (Measure::UnapprovedFees, fee)]);
    }

    let mut moved = BTreeMap::<_, u128>::new();
    for entry in [&row.transfers, &row.token_transfers]
        .into_iter()
        .flatten()
        .flatten()
    {
        if (entry.amount < 0) != (is_mint && entry.token_id.is_some()) {
            let asset = entry.token_id.map_or(Asset::Hbar, Asset::Token);
            *moved.entry(asset).or_default() += u128::from(entry.amount.unsigned_abs());
        }
    }
    for token in row.nft_transfers.iter().filter_map(|it| it.token_id) {
        *moved.entry(Asset::Token(token)).or_default() += 1;
    }
    moved
        .entry(Asset::Hbar)
        .and_modify(|it| *it = it.saturating_sub(fee));
    for (asset, units) in moved.into_iter().filter(|(_, units)| *units > 0) {
        let amount = Effects::default().describe_amount(asset, units);
        missing.summary.extend([", ", &amount]);
        match is_mint && asset != Asset::Hbar {
            true => missing.amounts.push((Measure::Minted(asset), units)),
            false => (missing.amounts).extend([
                (Measure::Outflow(asset), units),
                (Measure::Unapproved(asset), units),
            ]),
        }
    }
}
