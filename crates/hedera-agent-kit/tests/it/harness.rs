//! A sandbox, a store and a node that tests of the Gate can make misbehave.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use hedera_agent_kit::jiff::Timestamp;
use hedera_agent_kit::proto::{self, ResponseCodeEnum};
use hedera_agent_kit::sandbox::{self, Fault, OPERATOR, Sandbox};
use hedera_agent_kit::store::*;
use hedera_agent_kit::*;
use parking_lot::Mutex;
use prost::Message;
use serde_json::{Value, json};
use tokio::sync::Notify;

use crate::outside;
use crate::support::{HBAR, memory_store, received};

/// What the node does with one transaction.
#[derive(Clone)]
pub(crate) enum Reply {
    Normal,
    /// It answers with this code, and the transaction goes nowhere.
    Precheck(ResponseCodeEnum),
    /// Nothing arrives, and the sender cannot tell.
    Lost,
    /// A proxy forwards it, loses the reply and forwards it again. The second reply is this code, if one is given.
    Repeated(Option<ResponseCodeEnum>),
    /// It does the second thing once it is notified.
    Held(Arc<Notify>, Box<Reply>),
}

#[derive(Clone)]
pub(crate) struct Harness {
    pub(crate) sandbox: Sandbox,
    pub(crate) store: Arc<FlakyStore>,
    script: Arc<Mutex<VecDeque<Reply>>>,
    /// The id of each transaction that a node was offered.
    pub(crate) sent: Arc<Mutex<Vec<proto::TransactionId>>>,
}

impl Harness {
    pub(crate) fn new() -> Self {
        let sandbox = Sandbox::ephemeral();
        let store = FlakyStore::new(memory_store(&sandbox));
        Self {
            sandbox,
            store,
            script: Arc::default(),
            sent: Arc::default(),
        }
    }

    pub(crate) fn network(&self) -> Network {
        sandbox::network(&self.sandbox)
            .with_transport(self.clone(), [3, 4].map(EntityId::from_num))
            .unwrap()
    }

    pub(crate) fn key(&self) -> PrivateKey {
        sandbox::key_of(&self.sandbox, OPERATOR).unwrap()
    }

    pub(crate) fn builder(&self) -> ToolkitBuilder {
        Toolkit::builder(self.network())
            .operator(OPERATOR, self.key())
            .plugin(outside::plugin())
            .store(self.store.clone())
    }

    /// The store as a guard has it once the folder is sealed.
    pub(crate) async fn sealed(&self) -> SealedStore {
        let (network, secret) = (self.network(), Secret::new(&[7; 32]));
        let adoption = SealedStore::adopt(&*self.store, &network, OPERATOR, &secret);
        let (adoption, clock) = (adoption.await.unwrap(), network.clock().clone());
        let store = SealedStore::open(
            self.store.clone(),
            OPERATOR,
            secret,
            vec![],
            adoption,
            clock,
        );
        let store = store.await.unwrap();
        store.set_witnessed(true);
        store
    }

    pub(crate) fn kit(&self, policy: impl Policy) -> Toolkit {
        self.builder().policy(policy).build().unwrap()
    }

    pub(crate) fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        *self.script.lock() = replies.into_iter().collect();
    }

    /// Holds the next transaction at the node until the result is notified.
    pub(crate) fn hold(&self, then: Reply) -> Arc<Notify> {
        let release = Arc::new(Notify::new());
        self.script([Reply::Held(release.clone(), Box::new(then))]);
        release
    }

    pub(crate) async fn until_sent(&self, count: usize) {
        while self.sent.lock().len() < count {
            tokio::task::yield_now().await;
        }
    }

    /// Transactions execute, and neither a node nor the mirror will say so.
    pub(crate) fn blind(&self) {
        self.sandbox
            .inject(Fault::ReceiptsUnavailable { count: u32::MAX })
            .unwrap();
        self.sandbox
            .inject(Fault::MirrorDown { count: u32::MAX })
            .unwrap();
    }

    pub(crate) fn heal(&self) {
        self.script([]);
        self.sandbox.clear_faults().unwrap();
    }

    pub(crate) fn wait(&self, seconds: u64) {
        self.sandbox
            .advance_clock(Duration::from_secs(seconds))
            .unwrap();
    }

    /// Whole HBAR that 0.0.1003 has received.
    pub(crate) fn paid(&self) -> i64 {
        received(&self.sandbox, "0.0.1003") / HBAR
    }

    pub(crate) async fn outcomes(&self) -> Vec<String> {
        let entries = self
            .store
            .audit(AuditQuery {
                ascending: true,
                limit: 100,
                ..AuditQuery::default()
            })
            .await
            .unwrap();
        entries
            .into_iter()
            .map(|entry| entry.record.outcome)
            .collect()
    }
}

pub(crate) fn payout(hbar: u32) -> Call {
    Call::new("payout_tool", json!({ "amount": hbar }).to_string())
}

/// A payout with a key of its own, so that it is no repeat of any other.
pub(crate) fn another(hbar: u32) -> Call {
    static KEYS: AtomicU64 = AtomicU64::new(0);
    payout(hbar).idempotency_key(format!("payout {}", KEYS.fetch_add(1, Ordering::Relaxed)))
}

/// Spent and held, of the first budget.
pub(crate) async fn used(kit: &Toolkit) -> Value {
    let budget = kit.budgets().await.unwrap().remove(0);
    json!([budget.spent, budget.held])
}

#[async_trait]
impl Transport for Harness {
    async fn call(
        &self,
        node: EntityId,
        method: &'static str,
        request: Vec<u8>,
    ) -> Result<Vec<u8>, SendError> {
        let mut reply = Reply::Normal;
        if !method.ends_with("Receipts") {
            let signed = proto::Transaction::decode(&*request)
                .unwrap()
                .signed_transaction_bytes;
            let body = proto::SignedTransaction::decode(&*signed)
                .unwrap()
                .body_bytes;
            self.sent.lock().push(
                proto::TransactionBody::decode(&*body)
                    .unwrap()
                    .transaction_id
                    .unwrap(),
            );
            reply = self.script.lock().pop_front().unwrap_or(reply);
        }
        if let Reply::Held(release, then) = reply {
            release.notified().await;
            reply = *then;
        }
        if let Reply::Repeated(code) = reply {
            self.sandbox.call(node.num(), method, &request).unwrap();
            reply = code.map_or(Reply::Normal, Reply::Precheck);
        }
        match reply {
            Reply::Precheck(code) => Ok(proto::TransactionResponse {
                node_transaction_precheck_code: code.into(),
                cost: 0,
            }
            .encode_to_vec()),
            Reply::Lost => Err(SendError::Unanswered("lost".into())),
            _ => self
                .sandbox
                .call(node.num(), method, &request)
                .map_err(|error| match error {
                    hak_sandbox::CallError::NodeDown => SendError::NotSent(error.to_string()),
                    _ => SendError::Unanswered(error.to_string()),
                }),
        }
    }
}

/// What the store does with one commit.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Commit {
    Works,
    /// It works after this long.
    Slow(Duration),
    Fails,
    /// It is applied, and the caller is told that it failed.
    AppliedButFails,
    /// It is applied, and the caller is never told.
    AppliedButHangs,
    /// It is neither applied nor answered, as if the caller had died.
    Hangs,
}

pub(crate) struct FlakyStore {
    inner: Arc<dyn Store>,
    commits: Mutex<VecDeque<Commit>>,
    /// How old the answer to a search for a repeated call is when it arrives.
    pub(crate) search_lag: Mutex<Option<Duration>>,
    /// How long a request for a call's record waits before it is read.
    pub(crate) load_delay: Mutex<Option<Duration>>,
}

impl FlakyStore {
    pub(crate) fn new(inner: Arc<dyn Store>) -> Arc<Self> {
        Arc::new(Self {
            inner,
            commits: Mutex::default(),
            search_lag: Mutex::default(),
            load_delay: Mutex::default(),
        })
    }

    pub(crate) fn script(&self, commits: impl IntoIterator<Item = Commit>) {
        *self.commits.lock() = commits.into_iter().collect();
    }
}

#[async_trait]
impl Store for FlakyStore {
    async fn commit(&self, change: Change) -> Result<Committed> {
        let next = self.commits.lock().pop_front().unwrap_or(Commit::Works);
        match next {
            Commit::Works => return self.inner.commit(change).await,
            Commit::Slow(delay) => {
                tokio::time::sleep(delay).await;
                return self.inner.commit(change).await;
            }
            Commit::AppliedButFails => drop(self.inner.commit(change).await),
            Commit::AppliedButHangs => {
                self.inner.commit(change).await?;
                return std::future::pending().await;
            }
            Commit::Hangs => return std::future::pending().await,
            Commit::Fails => {}
        }
        Err(Error::new(
            codes::STORE_UNAVAILABLE,
            "the database went away",
        ))
    }

    async fn calls(&self, query: CallQuery) -> Result<Vec<CallRow>> {
        let delay = *self.load_delay.lock();
        if let Some(delay) = delay {
            tokio::time::sleep(delay).await;
        }
        self.inner.calls(query).await
    }

    async fn holders(&self, scope: &Arc<Scope>, tags: Vec<TagQuery>) -> Result<Vec<Holder>> {
        let found = self.inner.holders(scope, tags).await;
        let lag = *self.search_lag.lock();
        if let Some(lag) = lag {
            tokio::time::sleep(lag).await;
        }
        found
    }

    async fn usage(&self, meter: &Meter) -> Result<Usage> {
        self.inner.usage(meter).await
    }

    async fn audit(&self, query: AuditQuery) -> Result<Vec<AuditEntry>> {
        self.inner.audit(query).await
    }

    async fn audit_head(&self) -> Result<AuditHead> {
        self.inner.audit_head().await
    }

    async fn shares(&self, meter: &Meter, recipients: &Recipients) -> Result<Shares> {
        self.inner.shares(meter, recipients).await
    }

    async fn spends(&self, call: &str) -> Result<Vec<(Spend, Timestamp)>> {
        self.inner.spends(call).await
    }

    async fn note(&self, name: &str) -> Result<Option<String>> {
        self.inner.note(name).await
    }

    async fn now(&self) -> Result<Timestamp> {
        self.inner.now().await
    }
}
