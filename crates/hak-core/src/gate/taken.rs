//! Reading from the mirror node what a contract call took, alone or in a batch or schedule.

use std::collections::BTreeSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::evidence::{Horizon, LONGEST_VALIDITY};
use super::history::rows;
use super::losses::{self, Log, LoggedTransfer, Losses};
use crate::clock::shift;
use crate::effects::held;
use crate::id::ledger_time;
use crate::network::AT_ONCE;
use crate::network::records::{Transaction, Transactions};
use crate::wire::convert::{self, Numbered};
use crate::wire::{Body, Data};
use crate::{Asset, EntityId, MirrorClient, Result, Timing, TransactionId};

/// A mirror node that has shown a call for this long without its logs does not keep any.
const LOGS_DUE: SignedDuration = SignedDuration::from_mins(5);

/// What the mirror node shows of a transaction.
pub(super) enum Shown {
    NotYet,
    /// It holds a schedule that has not run, and still may.
    Waiting,
    Whole(Taken),
}

/// What the owner has less of.
#[derive(Default)]
pub(super) struct Taken {
    pub(super) losses: Losses,
    /// The tokens that only their issuers wiped.
    wiped: BTreeSet<EntityId>,
    /// The tokens whose own logs are all that shows it.
    logged: BTreeSet<EntityId>,
}

#[derive(Deserialize)]
struct ContractResult {
    logs: Option<Vec<Log>>,
}

#[derive(Deserialize)]
struct ContractResults {
    results: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct Schedule {
    payer_account_id: Option<EntityId>,
    deleted: Option<bool>,
    executed_timestamp: Option<String>,
    expiration_time: Option<String>,
}

/// Gathers the rows and logs of one transaction and of all that it holds.
pub(super) struct Reading<'a> {
    mirror: &'a MirrorClient,
    owner: EntityId,
    now: Timestamp,
    rows: Vec<Transaction>,
    fees: u128,
    transfers: Vec<LoggedTransfer>,
}

impl<'a> Reading<'a> {
    pub(super) fn new(mirror: &'a MirrorClient, owner: EntityId, now: Timestamp) -> Self {
        Self {
            mirror,
            owner,
            now,
            rows: Vec::new(),
            fees: 0,
            transfers: Vec::new(),
        }
    }

    /// Of `body`, which executed under `id`.
    pub(super) async fn of(mut self, id: TransactionId, body: Body) -> Result<Shown> {
        let inner = match &body.data {
            Some(Data::AtomicBatch(batch)) => &batch.transactions[..],
            _ => &[],
        };
        let inner = inner.iter().filter_map(|bytes| {
            let body = held::batched(bytes)?;
            Some((
                convert::transaction_id(body.transaction_id.as_ref()?)?,
                body,
            ))
        });
        let inner: Vec<_> = inner.collect();
        for (id, body) in [(id, body)].into_iter().chain(inner) {
            if let Some(shown) = self.add_transaction(id, &body).await? {
                return Ok(shown);
            }
        }
        self.total().await.map(Shown::Whole)
    }

    /// Gives why the reading ends here, if it does.
    async fn add_transaction(&mut self, id: TransactionId, body: &Body) -> Result<Option<Shown>> {
        let mut rows = rows(self.mirror, id).await?;
        rows.retain(|row| row.scheduled != Some(true));
        let is_own = |row: &&Transaction| row.nonce.unwrap_or(0) == 0 && row.result == "SUCCESS";
        let Some(own) = rows.iter().find(is_own) else {
            return Ok(Some(Shown::NotYet));
        };
        let schedule = match &body.data {
            Some(Data::ScheduleCreate(_)) => own.entity_id,
            Some(Data::ScheduleSign(sign)) => sign.schedule_id.entity(),
            _ => None,
        };
        if let Some(schedule) = schedule {
            return self.add_schedule(schedule, id).await;
        }
        let path = format!("/api/v1/contracts/results/{}", id.to_mirror_form());
        if !self.add_logs(own, &path).await? {
            return Ok(Some(Shown::NotYet));
        }
        self.add_rows(rows, Some(id.payer));
        Ok(None)
    }

    async fn add_schedule(&mut self, id: EntityId, by: TransactionId) -> Result<Option<Shown>> {
        let path = format!("/api/v1/schedules/{id}");
        let Some(mut schedule) = self.mirror.get_first::<Schedule>(&path).await? else {
            return Ok(Some(Shown::NotYet));
        };
        if schedule.executed_timestamp.is_none() && schedule.deleted != Some(true) {
            let expiry = schedule.expiration_time.as_deref().and_then(ledger_time);
            let (_, end) = Timing::OnceSigned(expiry).span(shift(by.valid_start, LONGEST_VALIDITY));
            if self.now < end || !Horizon::read(self.mirror).await?.is_past(end) {
                return Ok(Some(Shown::Waiting));
            }
            // Only what is read after the horizon proves that it never ran.
            schedule = self.mirror.get_first(&path).await?.unwrap_or(schedule);
        }
        let Some(time) = schedule.executed_timestamp.as_deref() else {
            return Ok(None);
        };
        let Some(rows) = scheduled_rows(self.mirror, time).await? else {
            return Ok(Some(Shown::NotYet));
        };
        if let Some(own) = rows.iter().find(|row| row.is_at(time))
            && let Some(contract) = own.entity_id
            && !(self.add_logs(own, &format!("/api/v1/contracts/{contract}/results/{time}")))
                .await?
        {
            return Ok(Some(Shown::NotYet));
        }
        self.add_rows(rows, schedule.payer_account_id);
        Ok(None)
    }

    /// False if `own` is a contract call whose result is still to come.
    async fn add_logs(&mut self, own: &Transaction, path: &str) -> Result<bool> {
        if own.name != "CONTRACTCALL" || own.result != "SUCCESS" {
            return Ok(true);
        }
        let Some(result) = self.mirror.get_first::<ContractResult>(path).await? else {
            let at = own.consensus_timestamp.as_deref().and_then(ledger_time);
            return Ok(at.is_some_and(|at| self.now > shift(at, LOGS_DUE)));
        };
        (self.transfers).extend(result.logs.iter().flatten().filter_map(Log::transfer));
        Ok(true)
    }

    fn add_rows(&mut self, mut rows: Vec<Transaction>, payer: Option<EntityId>) {
        if payer == Some(self.owner) {
            self.fees += (rows.iter().map(|it| u128::from(it.charged_tx_fee))).sum::<u128>();
        }
        // A child that failed or was reverted moved nothing, whatever it lists.
        rows.retain(|row| row.parent_consensus_timestamp.is_none() || row.result == "SUCCESS");
        self.rows.append(&mut rows);
    }

    async fn total(mut self) -> Result<Taken> {
        let rows: Vec<_> = self.rows.iter().collect();
        let mut losses = losses::of_records(&rows, self.owner, self.fees);
        let (wipes, others): (Vec<_>, Vec<_>) = rows.iter().partition(|it| it.name == "TOKENWIPE");
        let otherwise = losses::of_records(&others, self.owner, self.fees);
        let mut wiped = losses::tokens(&wipes);
        wiped.retain(|it| otherwise.get(&Asset::Token(*it)).is_none_or(|it| *it == 0));

        // A Hedera token logs what its records show already.
        let native = losses::tokens(&rows);
        self.transfers.retain(|it| !native.contains(&it.token));
        if !self.transfers.is_empty() {
            let address = self.mirror.evm_address_of(self.owner).await?;
            losses.extend(losses::of_logs(&self.transfers, address));
        }
        let logged = self.transfers.iter().map(|it| it.token).collect();
        Ok(Taken {
            losses,
            wiped,
            logged,
        })
    }
}

/// The rows of the scheduled transaction that ran at `time`, and of its children.
async fn scheduled_rows(mirror: &MirrorClient, time: &str) -> Result<Option<Vec<Transaction>>> {
    let path = format!("/api/v1/transactions?timestamp={time}");
    let page = mirror.get_first::<Transactions>(&path).await?;
    let id = page.and_then(|it| {
        it.transactions
            .first()?
            .transaction_id
            .as_ref()?
            .parse()
            .ok()
    });
    let Some(id) = id else {
        return Ok(None);
    };
    let mut rows = rows(mirror, id).await?;
    rows.retain(|row| row.is_at(time) || row.is_child_of(time));
    Ok((!rows.is_empty()).then_some(rows))
}

impl Taken {
    /// Those of `assets` whose loss no stranger can have staged. Anyone can log a transfer of a token of
    /// their own, or wipe one that they sent. But nobody can make it seem that `owner` has called their token,
    /// as an owner does to give an allowance.
    pub(super) async fn beyond_strangers(
        &self,
        mirror: &MirrorClient,
        owner: EntityId,
        assets: Vec<Asset>,
    ) -> Result<BTreeSet<Asset>> {
        let check = |asset| async move {
            let is_real = match asset {
                Asset::Token(token) if self.logged.contains(&token) => {
                    let path = format!("/api/v1/contracts/{token}/results?from={owner}&limit=1");
                    let calls = mirror.get_as_is::<ContractResults>(&path).await?;
                    calls.is_some_and(|it| !it.results.is_empty())
                }
                Asset::Token(token) => !self.wiped.contains(&token),
                _ => true,
            };
            Result::<_>::Ok(is_real.then_some(asset))
        };
        let checks = stream::iter(assets).map(check).buffer_unordered(AT_ONCE);
        let real: Vec<_> = checks.try_collect().await?;
        Ok(real.into_iter().flatten().collect())
    }
}
