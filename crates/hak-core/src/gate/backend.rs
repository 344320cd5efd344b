//! What the Gate works with, shared by every call of a toolkit.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::sync::{Mutex, OnceCell};
use tokio::time::{Instant, sleep};
use tokio_util::task::TaskTracker;

use crate::journal::sealed::SealedStore;
use crate::journal::{Journal, transaction};
use crate::store::{CallQuery, MemoryStore, Scope, Store};
use crate::{EntityId, Error, Network, Result, Signer, TransactionId};

/// The least time for which a toolkit with no store remembers a finished call.
const REMEMBERED: SignedDuration = SignedDuration::from_mins(10);
const DOUBT_INTERVAL: Duration = Duration::from_millis(5);

pub(crate) struct Backend {
    pub(crate) network: Network,
    pub(crate) journal: Journal,
    /// The journal's store, if this is a guard.
    pub(crate) sealed: Option<SealedStore>,
    /// Private to the Gate: nothing else can reach the signer.
    pub(super) operator: Option<(EntityId, Arc<dyn Signer>)>,
    /// How long to wait for a transaction's outcome.
    pub(crate) patience: Duration,
    /// Payments that finish whether or not their callers wait.
    pub(crate) tasks: TaskTracker,
    /// When the last look at the mirror node for lower fees began.
    pub(super) reconciled: Mutex<Option<Instant>>,
    /// How long after it was sent the last receipt was still to come.
    pub(super) consensus_time: parking_lot::Mutex<Duration>,
    /// The last transaction that a node gave a receipt for, which this ledger's mirror must show.
    pub(super) witness: parking_lot::Mutex<Option<TransactionId>>,
    /// When a transaction was last sent only to have a block made.
    pub(super) woken: parking_lot::Mutex<Option<Timestamp>>,
    /// The payments that a run of this toolkit is sending, each with its caller.
    sending: parking_lot::Mutex<HashMap<String, Waiter>>,
    recalled: OnceCell<()>,
}

struct Waiter {
    /// Alive while the caller waits.
    waiting: Weak<()>,
    /// Whether the caller is a guard's client that may have died since it was asked for stage 7.
    is_doubted: bool,
}

/// Keeps a payment among those that are [being sent](Backend::sending), until it is dropped.
pub(super) struct Sending(Arc<Backend>, String);

impl Sending {
    pub(super) fn new(backend: &Arc<Backend>, id: &str, caller: &Weak<()>) -> Self {
        let waiter = Waiter {
            waiting: caller.clone(),
            is_doubted: false,
        };
        backend.sending.lock().insert(id.to_owned(), waiter);
        Self(backend.clone(), id.to_owned())
    }
}

impl Drop for Sending {
    fn drop(&mut self) {
        self.0.sending.lock().remove(&self.1);
    }
}

impl Backend {
    pub(crate) fn new(
        network: Network,
        store: Option<Arc<dyn Store>>,
        sealed: Option<SealedStore>,
        operator: Option<(EntityId, Arc<dyn Signer>)>,
        patience: Duration,
        repeat_window: SignedDuration,
    ) -> Self {
        let keeps_records = store.is_some();
        let store = store.unwrap_or_else(|| {
            let (clock, retention) = (network.clock().clone(), repeat_window.max(REMEMBERED));
            Arc::new(MemoryStore::forgetful(clock, retention))
        });
        Self {
            journal: Journal::new(network.clone(), store, keeps_records),
            network,
            sealed,
            operator,
            patience,
            tasks: TaskTracker::new(),
            reconciled: Mutex::default(),
            consensus_time: parking_lot::Mutex::default(),
            witness: parking_lot::Mutex::default(),
            woken: parking_lot::Mutex::default(),
            sending: parking_lot::Mutex::default(),
            recalled: OnceCell::new(),
        }
    }

    /// Whether the payment's caller is known to be waiting for its outcome. Of another process's, that is never known.
    pub(crate) fn is_awaited(&self, id: &str) -> bool {
        (self.sending.lock().get(id)).is_some_and(|it| it.waiting.strong_count() > 0)
    }

    /// Notes that only the end of the payment's run will show whether its caller is still there.
    pub(crate) fn doubt_caller(&self, id: &str) {
        if let Some(waiter) = self.sending.lock().get_mut(id) {
            waiter.is_doubted = true;
        }
    }

    /// Waits for the run of a [doubted](Self::doubt_caller) caller, which stage 7's time limit ends.
    pub(crate) async fn outwait_doubt(&self, id: &str) {
        let is_doubted = || self.sending.lock().get(id).is_some_and(|it| it.is_doubted);
        while is_doubted() {
            sleep(DOUBT_INTERVAL).await;
        }
    }

    /// The time by the network's clock.
    pub(crate) fn now(&self) -> Timestamp {
        self.network.clock().now()
    }

    /// Brings the list of nodes up to date, if it is old or has proved wrong.
    pub(crate) async fn update_nodes(&self) -> Result<()> {
        let (network, journal) = (&self.network, &self.journal);
        let ledger = match journal.keeps_records && network.nodes().are_discovered() {
            true => journal.last_ledger().await.ok(),
            false => None,
        };
        let kept = ledger.as_deref().map(|ledger| (&*journal.store, ledger));
        network.nodes().update(network.mirror(), kept).await
    }

    /// Refuses a call before it is judged, if nothing may be signed for now.
    pub(crate) async fn admit(&self) -> Result<()> {
        self.journal.refuse_if_paused().await?;
        if let Some(sealed) = self.sealed.as_ref().filter(|it| !it.is_witnessed()) {
            Box::pin(sealed.await_witness()).await?;
            self.journal.refuse_if_paused().await?;
        }
        Ok(())
    }

    /// Whether the signer answers, and its key is still the account's.
    pub(crate) async fn check_key(&self) -> Result<()> {
        let Some((account, signer)) = &self.operator else {
            return Ok(());
        };
        signer.probe().await?;
        let keys = self.network.mirror().account_keys(*account).await?;
        // An account that was made by a payment to its address has no key until it first signs.
        match keys.is_empty() || keys.contains(&signer.public_key()) {
            true => Ok(()),
            false => Err(Error::config(format!(
                "the configured key is not the key of account {account}"
            ))),
        }
    }

    pub(crate) fn has_signer(&self) -> bool {
        self.operator.is_some()
    }

    pub(crate) fn is_secret_in(&self, data: &[u8]) -> bool {
        self.operator
            .as_ref()
            .is_some_and(|(_, signer)| signer.is_revealed_by(data))
    }

    pub(crate) fn has_recalled(&self) -> bool {
        self.recalled.initialized()
    }

    /// Has the first reads of this process wait for what the last process did.
    pub(crate) async fn recall_last_write(&self, scope: &Arc<Scope>) {
        let recall = async || {
            let Ok(Some(last)) = self.journal.load(CallQuery::Latest(scope.clone())).await else {
                return;
            };
            let (mirror, payment) = (self.network.mirror(), last.payment);
            let executed = payment.steps.iter().rfind(|step| step.is_executed());
            if let Some(id) = executed.and_then(transaction::id)
                && mirror.lags_behind().is_none()
            {
                mirror.expect(
                    id,
                    self.now().duration_since(payment.moved_at).unsigned_abs(),
                );
            }
        };
        self.recalled.get_or_init(recall).await;
    }
}
