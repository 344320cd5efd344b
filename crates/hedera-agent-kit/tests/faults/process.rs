//! One process, and its unreliable link to the nodes, the mirror node and the store.

use std::sync::{Arc, Weak};

use hedera_agent_kit::jiff::Timestamp;
use hedera_agent_kit::proto::{ResponseCodeEnum, TransactionResponse};
use hedera_agent_kit::store::*;
use hedera_agent_kit::*;
use prost::Message;
use tokio::sync::watch;

use crate::world::{Outage, World};

#[derive(Clone)]
pub(crate) struct Process {
    pub(crate) kit: Toolkit,
    pub(crate) link: Link,
}

#[derive(Clone)]
pub(crate) struct Link {
    world: Weak<World>,
    is_dead: watch::Sender<bool>,
}

impl Link {
    pub(crate) fn new(world: &Arc<World>) -> Self {
        Self {
            world: Arc::downgrade(world),
            is_dead: watch::Sender::new(false),
        }
    }

    pub(crate) fn kill(&self) {
        self.is_dead.send_replace(true);
    }

    pub(crate) async fn while_alive<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut is_dead = self.is_dead.subscribe();
        tokio::select! {
            biased;
            _ = is_dead.wait_for(|is_dead| *is_dead) => None,
            result = work => Some(result),
        }
    }

    /// One way of a round trip. The tasks of a dead process get no further.
    async fn travel(&self, longest: u64) -> Arc<World> {
        if let Some(world) = self.world.upgrade() {
            world.pause(0..longest).await;
            if !*self.is_dead.borrow() {
                return world;
            }
        }
        std::future::pending().await
    }

    async fn read<T>(&self, read: impl AsyncFnOnce(&MemoryStore) -> Result<T>) -> Result<T> {
        let world = self.travel(10).await;
        fail_store(&world)?;
        let answer = read(&world.store()).await;
        self.travel(if world.strikes(2) { 5_000 } else { 10 }).await;
        answer
    }
}

fn fail_store(world: &World) -> Result<()> {
    match world.outage() == Outage::Store || world.strikes(2) {
        true => Err(Error::new(
            codes::STORE_UNAVAILABLE,
            "the store was cut off",
        )),
        false => Ok(()),
    }
}

fn precheck(code: ResponseCodeEnum) -> Vec<u8> {
    let response = TransactionResponse {
        node_transaction_precheck_code: code.into(),
        cost: 0,
    };
    response.encode_to_vec()
}

#[async_trait]
impl Transport for Link {
    async fn call(
        &self,
        node: EntityId,
        method: &'static str,
        request: Vec<u8>,
    ) -> Result<Vec<u8>, SendError> {
        let world = self.travel(100).await;
        let lost = || Err(SendError::Unanswered("lost".into()));
        let deliver =
            move |world: &World| world.sandbox().call(node.num(), method, &request).unwrap();
        if world.outage() == Outage::Nodes || world.strikes(3) {
            return Err(SendError::NotSent("refused".into()));
        }
        let reply = match world.pick(0..100) {
            _ if !world.is_troubled() => deliver(&world),
            _ if method.ends_with("Receipts") && world.outage() == Outage::Answers => {
                return lost();
            }
            0..8 => return lost(),
            _ if method.ends_with("Receipts") => deliver(&world),
            8..14 => precheck(ResponseCodeEnum::Busy),
            14..19 => precheck(ResponseCodeEnum::InsufficientPayerBalance),
            19..24 => {
                world.count("late-requests");
                tokio::spawn(async move {
                    world.pause(0..200_000).await;
                    deliver(&world);
                });
                return lost();
            }
            24..32 => {
                world.count("proxy-repeats");
                deliver(&world);
                match world.strikes(30) {
                    true => precheck(ResponseCodeEnum::Busy),
                    false => deliver(&world),
                }
            }
            _ => deliver(&world),
        };
        match self
            .travel(if world.strikes(3) { 8_000 } else { 100 })
            .await
            .strikes(8)
        {
            true => lost(),
            false => Ok(reply),
        }
    }
}

#[async_trait]
impl Mirror for Link {
    async fn request(&self, path: &str, _: Option<&[u8]>) -> Result<MirrorReply> {
        let world = self.travel(50).await;
        let is_hidden = world.outage() == Outage::Answers && path.contains("/transactions/");
        if is_hidden || world.outage() == Outage::Mirror || world.strikes(5) {
            return Ok(MirrorReply::new(503, Vec::new()));
        }
        let reply = world.sandbox().rest("GET", path, &[]);
        self.travel(50).await;
        Ok(MirrorReply::new(reply.status, reply.body))
    }
}

#[async_trait]
impl Store for Link {
    /// Loses the request, or the reply.
    async fn commit(&self, change: Change) -> Result<Committed> {
        let world = self.travel(10).await;
        fail_store(&world)?;
        let committed = world.commit(change).await;
        self.travel(if world.strikes(2) { 60_000 } else { 10 })
            .await;
        fail_store(&world).and(Ok(committed))
    }

    async fn calls(&self, query: CallQuery) -> Result<Vec<CallRow>> {
        self.read(async |store| store.calls(query).await).await
    }

    async fn holders(&self, scope: &Arc<Scope>, tags: Vec<TagQuery>) -> Result<Vec<Holder>> {
        self.read(async |store| store.holders(scope, tags).await)
            .await
    }

    async fn usage(&self, meter: &Meter) -> Result<Usage> {
        self.read(async |store| store.usage(meter).await).await
    }

    async fn audit(&self, query: AuditQuery) -> Result<Vec<AuditEntry>> {
        self.read(async |store| store.audit(query).await).await
    }

    async fn audit_head(&self) -> Result<AuditHead> {
        self.read(async |store| store.audit_head().await).await
    }

    async fn shares(&self, meter: &Meter, recipients: &Recipients) -> Result<Shares> {
        self.read(async |store| store.shares(meter, recipients).await)
            .await
    }

    async fn spends(&self, call: &str) -> Result<Vec<(Spend, Timestamp)>> {
        self.read(async |store| store.spends(call).await).await
    }

    async fn note(&self, name: &str) -> Result<Option<String>> {
        self.read(async |store| store.note(name).await).await
    }

    async fn now(&self) -> Result<Timestamp> {
        self.read(async |store| store.now().await).await
    }
}
