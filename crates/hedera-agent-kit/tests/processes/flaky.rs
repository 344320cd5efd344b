//! A store that is cut off now and then, for databases that have no connection to cut.

use std::sync::Arc;

use hedera_agent_kit::jiff::Timestamp;
use hedera_agent_kit::store::{
    AuditEntry, AuditHead, AuditQuery, CallQuery, CallRow, Change, Committed, Holder, Meter,
    Recipients, Scope, Shares, Spend, Store, TagQuery, Usage,
};
use hedera_agent_kit::{Error, Result, async_trait, codes};
use parking_lot::Mutex;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

pub(crate) struct Flaky {
    store: Arc<dyn Store>,
    percent: u32,
    random: Mutex<StdRng>,
}

impl Flaky {
    pub(crate) fn new(store: Arc<dyn Store>, percent: u32, seed: u64) -> Self {
        Self {
            store,
            percent,
            random: Mutex::new(StdRng::seed_from_u64(seed)),
        }
    }

    fn chance(&self) -> Result<()> {
        match self.random.lock().random_ratio(self.percent, 100) {
            true => Err(Error::new(
                codes::STORE_UNAVAILABLE,
                "the store was cut off",
            )),
            false => Ok(()),
        }
    }
}

#[async_trait]
impl Store for Flaky {
    /// Loses the request, or the reply.
    async fn commit(&self, change: Change) -> Result<Committed> {
        self.chance()?;
        let committed = self.store.commit(change).await;
        self.chance().and(committed)
    }

    async fn calls(&self, query: CallQuery) -> Result<Vec<CallRow>> {
        self.chance()?;
        self.store.calls(query).await
    }

    async fn holders(&self, scope: &Arc<Scope>, tags: Vec<TagQuery>) -> Result<Vec<Holder>> {
        self.chance()?;
        self.store.holders(scope, tags).await
    }

    async fn usage(&self, meter: &Meter) -> Result<Usage> {
        self.chance()?;
        self.store.usage(meter).await
    }

    async fn audit(&self, query: AuditQuery) -> Result<Vec<AuditEntry>> {
        self.store.audit(query).await
    }

    async fn audit_head(&self) -> Result<AuditHead> {
        self.store.audit_head().await
    }

    async fn shares(&self, meter: &Meter, recipients: &Recipients) -> Result<Shares> {
        self.chance()?;
        self.store.shares(meter, recipients).await
    }

    async fn spends(&self, call: &str) -> Result<Vec<(Spend, Timestamp)>> {
        self.store.spends(call).await
    }

    async fn note(&self, name: &str) -> Result<Option<String>> {
        self.store.note(name).await
    }

    async fn now(&self) -> Result<Timestamp> {
        self.store.now().await
    }
}
