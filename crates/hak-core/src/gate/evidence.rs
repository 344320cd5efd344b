//! What the ledger proves about a transaction. Nothing here sends one.

mod delegated;
mod refusals;

use std::time::Duration;

use base64::prelude::*;
use hak_payment::{Custody, Event, Json, Payment, Step, StepState, TransactionOutcome};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::OnceCell;

use super::backend::Backend;
use super::history::{History, rows};
use crate::clock::shift;
use crate::id::ledger_time;
use crate::journal::transaction;
use crate::network::receipts::{Polled, poll};
use crate::network::records::{Account, Block, Blocks, Transaction, Transactions, Transfer};
use crate::network::system_calls;
use crate::store::Scope;
use crate::wire::convert::Numbered;
use crate::wire::envelope::BACKDATE;
use crate::wire::{Body, Data, pb};
use crate::{EntityId, Error, MirrorClient, Receipt, Result, TransactionId, codes};

/// Allows for mirror replicas that are a little apart.
pub(crate) const MARGIN: SignedDuration = SignedDuration::from_secs(30);
pub(crate) const LONGEST_VALIDITY: SignedDuration = SignedDuration::from_secs(180);

/// The consensus time up to which the mirror has every transaction. It must be read before the
/// transaction is looked for, or the mirror could import both in between.
#[derive(Clone, Copy)]
pub(super) struct Horizon(Option<Timestamp>);

impl Horizon {
    pub(super) async fn read(mirror: &MirrorClient) -> Result<Self> {
        let newest = end_block(mirror, "desc").await?;
        Ok(Self(
            newest.and_then(|block| ledger_time(&block.timestamp.to)),
        ))
    }

    pub(super) fn time(self) -> Option<Timestamp> {
        self.0
    }

    pub(super) fn is_past(self, expiry: Timestamp) -> bool {
        self.0.is_some_and(|newest| newest > shift(expiry, MARGIN))
    }
}

async fn end_block(mirror: &MirrorClient, order: &str) -> Result<Option<Block>> {
    let path = format!("/api/v1/blocks?limit=1&order={order}");
    let page = mirror.get_first::<Blocks>(&path).await?;
    Ok(page.and_then(|page| page.blocks.into_iter().next()))
}

/// One look at the mirror node, for any number of transactions. What they share is read once.
pub(crate) struct Evidence<'a> {
    backend: &'a Backend,
    horizon: OnceCell<Horizon>,
    history: History,
    oldest: OnceCell<Option<Block>>,
    knows_operator: OnceCell<Option<bool>>,
    has_witness: OnceCell<Option<bool>>,
}

impl<'a> Evidence<'a> {
    pub(super) fn new(backend: &'a Backend) -> Self {
        Self {
            backend,
            horizon: OnceCell::new(),
            history: History::default(),
            oldest: OnceCell::new(),
            knows_operator: OnceCell::new(),
            has_witness: OnceCell::new(),
        }
    }

    /// With the rows of `ids` read by pages, if they are several.
    pub(super) async fn about(backend: &'a Backend, ids: &[TransactionId]) -> Self {
        let mut evidence = Self::new(backend);
        if ids.len() > 1 {
            evidence.horizon().await;
            let history = History::read(backend.network.mirror(), ids).await;
            evidence.history = history.unwrap_or_default();
        }
        evidence
    }

    async fn horizon(&self) -> Horizon {
        let read =
            async || (Horizon::read(self.backend.network.mirror()).await).unwrap_or(Horizon(None));
        *self.horizon.get_or_init(read).await
    }

    /// What a node or the mirror shows of a step that is in flight.
    pub(super) async fn look_up(
        &self,
        scope: &Scope,
        payment: &Payment,
        step: &Step,
    ) -> Option<Event> {
        let StepState::InFlight {
            expires, custody, ..
        } = step.state
        else {
            return None;
        };
        if custody == Custody::Delegated {
            let named = transaction::named(payment, step);
            return Box::pin(self.of_delegated(scope, step, expires, named)).await;
        }
        let (id, nodes) = (transaction::id(step)?, self.backend.network.nodes());
        let is_purchase = step.transaction.offer.is_some();
        let shown = match is_purchase {
            true => self.purchase_outcome(scope, id, expires).await,
            false => {
                let owner = scope.payer.parse().ok()?;
                self.outcome_for(&scope.ledger, owner, id, expires).await
            }
        };
        let outcome = match shown {
            None if custody != Custody::External && !is_purchase => {
                self.backend.update_nodes().await.ok()?;
                match poll(nodes, nodes.first(), id).await {
                    Polled::Final(receipt) => self.backend.reached(&receipt),
                    _ => None,
                }
            }
            outcome => outcome,
        };
        Some(Event::Observed {
            id: id.to_string(),
            outcome: outcome?,
            is_only_copy: false,
        })
    }

    /// What the mirror node proves of a transaction on `ledger`.
    pub(super) async fn outcome(
        &self,
        ledger: &str,
        id: TransactionId,
        expiry: Timestamp,
    ) -> Option<TransactionOutcome> {
        self.outcome_for(ledger, id.payer, id, expiry).await
    }

    /// The same of a transaction of `owner`'s, whose id may name a payer that does not exist.
    async fn outcome_for(
        &self,
        ledger: &str,
        owner: EntityId,
        id: TransactionId,
        expiry: Timestamp,
    ) -> Option<TransactionOutcome> {
        let has_expired = self.horizon().await.is_past(expiry);
        // A page can show that it executed, or that it is too early to tell. Absence needs its own answer.
        match self
            .history
            .listed(id, None)
            .map(|rows| own_receipt(rows, id))
        {
            // An account's page need not list the children of its contract call.
            Some(Some(receipt)) if !self.history.is_contract_call(id) => {
                return self.backend.outcome(&receipt);
            }
            Some(None) if !has_expired => return None,
            _ => {}
        }
        let rows = rows(self.backend.network.mirror(), id).await.ok()?;
        if let Some(receipt) = own_receipt(&rows, id) {
            return self.backend.outcome(&receipt);
        }
        let is_absent =
            has_expired && !has_duplicate(&rows) && self.would_show(ledger, owner, id).await?;
        is_absent.then(|| absent(id, "expired without executing"))
    }

    /// What the mirror node proves of a purchase's transfer. Its id is the facilitator's, who can
    /// put any transaction under it, and can have one fail in a way that leaves the id free.
    async fn purchase_outcome(
        &self,
        scope: &Scope,
        id: TransactionId,
        expiry: Timestamp,
    ) -> Option<TransactionOutcome> {
        let (has_expired, owner) = (
            self.horizon().await.is_past(expiry),
            scope.payer.parse().ok()?,
        );
        if !has_expired && self.history.listed(id, None).is_some_and(<[_]>::is_empty) {
            return None;
        }
        let rows = rows(self.backend.network.mirror(), id).await.ok()?;
        let own = rows.iter().filter(|row| is_own(row));
        let mut judged = own.filter(|row| receipt(row, id).is_final());
        // The network takes an id for used once it has charged that id's payer.
        let has_used_id = |row: &&Transaction| {
            let mut entries = row.transfers.iter().flatten();
            entries.any(|it| it.account == Some(id.payer) && it.amount < 0)
        };
        match judged.clone().find(|row| row.result == "SUCCESS") {
            Some(row) if row.takes_from(owner) => return outcome(&receipt(row, id)),
            Some(_) => {
                return Some(absent(
                    id,
                    "cannot execute, because another transaction has used its id",
                ));
            }
            None => {}
        }
        if let Some(row) = judged.clone().find(has_used_id) {
            return outcome(&receipt(row, id));
        }
        let is_whole = judged.next().is_some() || !has_duplicate(&rows);
        let is_absent =
            has_expired && is_whole && self.would_show(&scope.ledger, owner, id).await?;
        is_absent.then(|| absent(id, "expired without executing"))
    }

    /// Whether the mirror node would have `id` had it executed: its history reaches back that far,
    /// and it is this ledger's, where `owner` has the key that signed.
    async fn would_show(&self, ledger: &str, owner: EntityId, id: TransactionId) -> Option<bool> {
        let (backend, mirror) = (self.backend, self.backend.network.mirror());
        let oldest = self
            .oldest
            .get_or_init(async || end_block(mirror, "asc").await.ok()?);
        let oldest = oldest.await.as_ref()?;
        let begins = ledger_time(&oldest.timestamp.from)?;
        // A ledger can be younger than a valid start, though not than the making of the id.
        let made =
            |id: &TransactionId| shift(id.valid_start, BACKDATE + SignedDuration::from_secs(1));
        let earliest = if oldest.number == Some(0) {
            made(&id)
        } else {
            id.valid_start
        };
        if begins > earliest {
            return Some(false);
        }

        let keys = async || {
            let path = format!("/api/v1/accounts/{owner}?transactions=false");
            let payer = mirror.get_first::<Account>(&path).await.ok()??;
            Some(payer.key.map(|key| key.members()).unwrap_or_default())
        };
        let knows_payer = match backend.operator.as_ref().filter(|(it, _)| *it == owner) {
            Some((_, signer)) => {
                let has_our_key = async || Some(keys().await?.contains(&signer.public_key()));
                (*self.knows_operator.get_or_init(has_our_key).await)?
            }
            None => keys().await.is_some(),
        };

        let horizon = self.horizon().await;
        let witness = *backend.witness.lock();
        let is_due = |it: &TransactionId| begins <= made(it) && horizon.is_past(it.valid_start);
        let has_witness = async || match witness.filter(is_due) {
            Some(witness) => Some(!rows(mirror, witness).await.ok()?.is_empty()),
            None => Some(true),
        };
        let has_witness = (*self.has_witness.get_or_init(has_witness).await)?;
        Some(knows_payer && has_witness && backend.journal.ledger().await.ok()? == ledger)
    }
}

impl Backend {
    /// Has later reads wait for the mirror node to show the transaction.
    pub(super) fn reached(&self, receipt: &Receipt) -> Option<TransactionOutcome> {
        (self.network.mirror()).expect(receipt.transaction_id, Duration::ZERO);
        self.outcome(receipt)
    }

    fn outcome(&self, receipt: &Receipt) -> Option<TransactionOutcome> {
        self.learn_from(&receipt.status);
        outcome(receipt)
    }

    /// A fee that fell short means that the rate or the prices have moved since they were read.
    pub(super) fn learn_from(&self, status: &str) {
        if status == "INSUFFICIENT_TX_FEE" {
            self.network.mirror().forget_prices();
        }
    }

    /// What the mirror node shows of any transaction.
    pub(crate) async fn outcome_of(&self, id: TransactionId) -> Result<Option<TransactionOutcome>> {
        let (ledger, expiry) = (
            self.journal.ledger().await?,
            shift(id.valid_start, LONGEST_VALIDITY),
        );
        Ok(Evidence::new(self).outcome(&ledger, id, expiry).await)
    }

    /// Whether a private network has made no block since a transaction of `payment` expired, long
    /// enough ago that one would prove it. It says so once in ten minutes.
    pub(super) async fn awaits_a_block(&self, payment: &Payment) -> bool {
        let (network, now) = (&self.network, self.now());
        let expiries = payment.steps.iter().filter_map(|step| match step.state {
            StepState::InFlight { expires, .. } => Some(expires),
            _ => None,
        });
        let is_due = |expiry: &Timestamp| now > shift(*expiry, MARGIN * 2) && !network.is_public();
        let Some(expiry) = expiries.max().filter(is_due) else {
            return false;
        };
        let horizon = Horizon::read(network.mirror()).await;
        if !horizon.is_ok_and(|it| it.0.is_some() && !it.is_past(expiry)) {
            return false;
        }
        let mut woken = self.woken.lock();
        let is_time = woken.is_none_or(|at| now > shift(at, SignedDuration::from_mins(10)));
        *woken = if is_time { Some(now) } else { *woken };
        is_time
    }

    /// Whether the transaction that executed under `id` is plainly not `body`.
    pub(super) async fn is_anothers(&self, id: TransactionId, body: &Body) -> bool {
        let path = format!("/api/v1/transactions/{}", id.to_mirror_form());
        let page = self.network.mirror().get::<Transactions>(&path).await;
        let rows = page.ok().flatten().map(|page| page.transactions);
        let is_final =
            |row: &&Transaction| is_own(row) && !row.is_anothers(id) && receipt(row, id).is_final();
        (rows.iter().flatten().find(is_final)).is_some_and(|row| differs(row, body))
    }
}

/// A duplicate means that another copy executed, wherever its row may be.
fn has_duplicate(rows: &[Transaction]) -> bool {
    rows.iter().any(|row| row.result == "DUPLICATE_TRANSACTION")
}

fn absent(id: TransactionId, why: &str) -> TransactionOutcome {
    let error = Error::new(codes::NOT_EXECUTED, format!("transaction {id} {why}"));
    TransactionOutcome::Absent(transaction::failure(&error))
}

fn differs(row: &Transaction, body: &Body) -> bool {
    let fee = row.max_fee.as_ref().and_then(|fee| fee.parse::<u64>().ok());
    let memo = row
        .memo_base64
        .as_ref()
        .and_then(|memo| BASE64_STANDARD.decode(memo).ok());
    let credits = match &body.data {
        Some(Data::CryptoTransfer(pb::CryptoTransferTransactionBody {
            transfers: Some(list),
            token_transfers,
        })) if token_transfers.is_empty() && row.result == "SUCCESS" => &list.account_amounts[..],
        _ => &[],
    };
    let is_missing = |credit: &pb::AccountAmount| {
        let account = credit.account_id.entity();
        let has = |all: &Vec<_>| all.iter().any(|it: &Transfer| it.account == account);
        credit.amount > 0
            && account.is_some()
            && row.transfers.as_ref().is_some_and(|all| !has(all))
    };
    fee.is_some_and(|fee| fee != body.transaction_fee)
        || memo.is_some_and(|memo| memo != body.memo.as_bytes())
        || credits.iter().any(is_missing)
}

pub(super) fn outcome(receipt: &Receipt) -> Option<TransactionOutcome> {
    if receipt.is_success() {
        return Json::of(receipt).ok().map(TransactionOutcome::Executed);
    }
    let (id, status) = (receipt.transaction_id, &receipt.status);
    let mut message = format!("transaction {id} failed with {status}");
    // A schedule that is refused as a copy names the original.
    message.extend(receipt.schedule_id.map(|it| format!(" (schedule {it})")));
    let error = Error::new(status.clone(), message);
    Some(TransactionOutcome::Failed(transaction::failure(&error)))
}

/// Duplicates, children and scheduled runs are listed under the same id.
fn is_own(row: &Transaction) -> bool {
    row.nonce.unwrap_or(0) == 0 && row.scheduled != Some(true)
}

pub(super) fn own_receipt(rows: &[Transaction], id: TransactionId) -> Option<Receipt> {
    let own = rows.iter().filter(|row| is_own(row));
    let found = own.map(|row| receipt(row, id)).find(Receipt::is_final)?;
    Some(with_children(found, rows))
}

fn with_children(mut receipt: Receipt, rows: &[Transaction]) -> Receipt {
    let children = (rows.iter()).filter(|row| !is_own(row) && row.scheduled != Some(true));
    receipt.refused_step = system_calls::refused_step(children, receipt.transaction_id.payer);
    receipt
}

fn receipt(row: &Transaction, id: TransactionId) -> Receipt {
    let mut receipt = Receipt::new(id, row.result.clone());
    match row.name.as_str() {
        _ if !receipt.is_success() => {}
        "CRYPTOCREATEACCOUNT" => receipt.account_id = row.entity_id,
        "TOKENCREATION" => receipt.token_id = row.entity_id,
        "CONSENSUSCREATETOPIC" => receipt.topic_id = row.entity_id,
        "SCHEDULECREATE" => receipt.schedule_id = row.entity_id,
        "CONTRACTCREATEINSTANCE" | "CONTRACTCALL" => receipt.contract_id = row.entity_id,
        "FILECREATE" => receipt.file_id = row.entity_id,
        "TOKENMINT" => {
            receipt.serials = row
                .nft_transfers
                .iter()
                .map(|nft| nft.serial_number)
                .collect();
            receipt.serials.sort_unstable();
        }
        _ => {}
    }
    receipt
}
