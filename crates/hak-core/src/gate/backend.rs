//! What the Gate works with, shared by every call of a toolkit.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tokio::sync::{Mutex, OnceCell};
use tokio::time::Instant;
use tokio_util::task::TaskTracker;

use super::record::Record;
use super::starts::Starts;
use crate::store::{CallQuery, Change, Scope, Store};
use crate::{EntityId, Error, Network, Result, Signer, codes};

/// The note that says which ledger a local network last turned out to be.
const LAST_LOCAL: &str = "local ledger";
/// Its value in a store of format 1 that has kept calls under the network's name without knowing.
const UNIDENTIFIED: &str = "unidentified";

pub(crate) struct Backend {
    pub(crate) network: Network,
    pub(crate) store: Arc<dyn Store>,
    /// Whether the owner chose the store. If not, no spend or audit entry is kept.
    pub(crate) keeps_records: bool,
    /// Private to the Gate: nothing else can reach the signer.
    pub(super) operator: Option<(EntityId, Arc<dyn Signer>)>,
    pub(crate) patience: Duration,
    /// Payments that finish whether or not their callers wait.
    pub(crate) tasks: TaskTracker,
    /// When the last look at the mirror node for lower fees began.
    pub(super) reconciled: Mutex<Option<Instant>>,
    /// How long after it was sent the last receipt was still to come.
    pub(super) consensus_time: parking_lot::Mutex<Duration>,
    pub(super) starts: Starts,
    ledger: OnceCell<String>,
    recalled: OnceCell<()>,
}

impl Backend {
    pub(crate) fn new(
        network: Network,
        store: Option<Arc<dyn Store>>,
        operator: Option<(EntityId, Arc<dyn Signer>)>,
        patience: Duration,
    ) -> Self {
        Self {
            keeps_records: store.is_some(),
            starts: match store {
                Some(_) => Starts::in_a_band(),
                None => Starts::ANY,
            },
            store: store.unwrap_or_else(|| {
                Arc::new(crate::store::MemoryStore::forgetful(
                    network.clock().clone(),
                ))
            }),
            network,
            operator,
            patience,
            tasks: TaskTracker::new(),
            reconciled: Mutex::default(),
            consensus_time: parking_lot::Mutex::default(),
            ledger: OnceCell::new(),
            recalled: OnceCell::new(),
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

    /// The name under which this life of the network is kept in the store.
    pub(crate) async fn ledger(&self) -> Result<String> {
        match self.network.instance() {
            Some(instance) => Ok(format!("sandbox:{instance}")),
            None if self.network.is_public() || !self.keeps_records => {
                Ok(self.network.name().to_owned())
            }
            None => self
                .ledger
                .get_or_try_init(|| self.identify_local())
                .await
                .cloned(),
        }
    }

    /// A local network may be a sandbox, whose every life is a new ledger. Any guess at it could
    /// differ from another process's, and so give the same account two budgets.
    async fn identify_local(&self) -> Result<String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Info {
            instance_id: String,
        }
        let local = self.network.name().to_owned();
        let mirror = self.network.mirror();
        let info = mirror.get_as_is::<Info>("/sandbox/v1/info").await;
        let info = info.map_err(|error| {
            let message = format!("cannot tell which ledger the local network is: {error}");
            Error::new(codes::MIRROR_UNAVAILABLE, message)
        })?;
        let found = info.map_or_else(|| local.clone(), |it| format!("sandbox:{}", it.instance_id));

        let last = self.store.note(LAST_LOCAL).await?;
        let alias = format!("alias of {found}");
        let was_unidentified = last.as_deref() == Some(UNIDENTIFIED);
        if last.as_ref() != Some(&found) {
            let mut notes = vec![(LAST_LOCAL.to_owned(), found.clone())];
            notes.extend(was_unidentified.then(|| (alias.clone(), local)));
            self.store
                .commit(Change {
                    notes,
                    ..Change::default()
                })
                .await?;
        }
        Ok(self.store.note(&alias).await?.unwrap_or(found))
    }

    pub(crate) async fn load(&self, query: CallQuery) -> Result<Option<Record>> {
        self.store
            .calls(query)
            .await?
            .into_iter()
            .next()
            .map(Record::from_row)
            .transpose()
    }

    pub(crate) fn has_recalled(&self) -> bool {
        self.recalled.initialized()
    }

    /// Has the first reads of this process wait for what the last process did.
    pub(crate) async fn recall_last_write(&self, scope: &Arc<Scope>) {
        let recall = async || {
            let Ok(Some(record)) = self.load(CallQuery::Latest(scope.clone())).await else {
                return;
            };
            let receipt = record
                .doc
                .steps
                .iter()
                .rev()
                .find_map(|step| step.receipt());
            if let Some(receipt) = receipt.filter(|_| self.network.mirror().lags_behind().is_none())
            {
                let ago = self
                    .network
                    .clock()
                    .now()
                    .duration_since(record.doc.moved_at);
                self.network
                    .mirror()
                    .expect(receipt.transaction_id, ago.unsigned_abs());
            }
        };
        self.recalled.get_or_init(recall).await;
    }
}
