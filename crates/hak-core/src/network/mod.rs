//! The network that a toolkit talks to: its consensus nodes and its mirror node.

mod account_key;
mod grpc;
mod http;
mod line;
mod mirror;
pub(crate) mod receipts;
pub(crate) mod records;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;

pub(crate) use self::mirror::not_found;
pub use self::mirror::{ExchangeRate, Mirror, MirrorClient, MirrorReply};
use crate::keys::is_sandbox_key;
use crate::text::{nearest, quote};
use crate::wire::sdk::address_book;
use crate::{Clock, EntityId, Error, PublicKey, Result};

const NAMES: [&str; 4] = ["local", "testnet", "previewnet", "mainnet"];
/// A wallet can send to any of this many nodes.
const NODES_OFFERED: usize = 3;
const LOCAL_LEDGER_ID: u8 = 3;

/// Carries protobuf bytes to consensus nodes.
#[async_trait]
pub trait Transport: Send + Sync + 'static {
    /// Calls the gRPC `method`, such as `/proto.CryptoService/cryptoTransfer`, on `node`.
    async fn call(
        &self,
        node: EntityId,
        method: &'static str,
        request: Vec<u8>,
    ) -> Result<Vec<u8>, SendError>;
}

/// Why a node gave no reply. The difference decides whether a payment may have been made.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SendError {
    /// It is certain that the request did not reach the node.
    NotSent(String),
    /// The request may have reached the node.
    Unanswered(String),
}

/// A Hedera network. Making one dials nothing.
#[derive(Clone)]
pub struct Network {
    name: Arc<str>,
    ledger_id: u8,
    instance: Option<Arc<dyn Fn() -> String + Send + Sync>>,
    nodes: Arc<Nodes>,
    mirror: MirrorClient,
    clock: Clock,
}

pub(crate) struct Nodes {
    pub(crate) transport: Arc<dyn Transport>,
    ids: Vec<EntityId>,
    /// Whether they are reached over sockets.
    are_remote: bool,
    preferred: AtomicUsize,
}

impl Network {
    /// `testnet`, `previewnet` or `mainnet`, with the SDK's address book and the public mirror
    /// node; or `local`, with a node on 127.0.0.1:50211 and a mirror on port 5551.
    pub fn named(name: &str) -> Result<Self> {
        let name = name.trim().to_ascii_lowercase();
        let (ledger_id, client, host): (u8, fn() -> hiero_sdk::Client, _) = match name.as_str() {
            "mainnet" => (0, hiero_sdk::Client::for_mainnet, "mainnet-public"),
            "testnet" => (1, hiero_sdk::Client::for_testnet, "testnet"),
            "previewnet" => (2, hiero_sdk::Client::for_previewnet, "previewnet"),
            "local" | "local-node" | "localhost" => {
                let node = ("127.0.0.1:50211".to_owned(), EntityId::from_num(3));
                return Self::remote(
                    "local",
                    LOCAL_LEDGER_ID,
                    vec![node],
                    "http://127.0.0.1:5551",
                );
            }
            other => {
                // A wild guess could send someone to mainnet.
                let guess = nearest(other, NAMES)
                    .filter(|guess| strsim::levenshtein(other, guess) <= 3)
                    .map(|guess| format!("did you mean \"{guess}\"?"));
                return Err(Error::config(format!(
                    "{} is not a network; {}",
                    quote(other),
                    guess.unwrap_or_else(|| format!("the names are {}", NAMES.join(", ")))
                )));
            }
        };
        let network = Self::remote(
            &name,
            ledger_id,
            address_book(client)?,
            &format!("https://{host}.mirrornode.hedera.com"),
        )?;
        // Spread the kit's users over the nodes.
        network
            .nodes
            .preferred
            .store(rand::random::<u16>().into(), Ordering::Relaxed);
        Ok(network)
    }

    /// A local network reached by other means than sockets, such as the sandbox in this process.
    /// `instance` names the present life of its ledger; budgets and keys start afresh when it changes.
    pub fn in_process(
        name: &str,
        instance: impl Fn() -> String + Send + Sync + 'static,
        transport: impl Transport,
        mirror: impl Mirror,
    ) -> Self {
        Self {
            name: name.into(),
            ledger_id: LOCAL_LEDGER_ID,
            instance: Some(Arc::new(instance)),
            nodes: Nodes::new(Arc::new(transport), vec![EntityId::from_num(3)], false),
            mirror: MirrorClient::new(mirror),
            clock: Clock::system(),
        }
    }

    fn remote(
        name: &str,
        ledger_id: u8,
        nodes: Vec<(String, EntityId)>,
        mirror_url: &str,
    ) -> Result<Self> {
        Ok(Self {
            name: name.into(),
            ledger_id,
            instance: None,
            nodes: Nodes::over_grpc(nodes)?,
            mirror: MirrorClient::new(http::HttpMirror::new(mirror_url)?),
            clock: Clock::system(),
        })
    }

    /// Uses these nodes, each a `host:port` with its account, over plaintext gRPC.
    pub fn with_nodes(self, nodes: impl IntoIterator<Item = (String, EntityId)>) -> Result<Self> {
        Ok(Self {
            nodes: Nodes::over_grpc(nodes.into_iter().collect())?,
            ..self
        })
    }

    /// Reaches the nodes with these accounts through `transport`.
    pub fn with_transport(
        self,
        transport: impl Transport,
        nodes: impl IntoIterator<Item = EntityId>,
    ) -> Result<Self> {
        let ids: Vec<_> = nodes.into_iter().collect();
        if ids.is_empty() {
            return Err(no_nodes());
        }
        Ok(Self {
            nodes: Nodes::new(Arc::new(transport), ids, false),
            ..self
        })
    }

    /// Uses the mirror node at `url`, with or without `/api/v1`.
    pub fn with_mirror_url(self, url: &str) -> Result<Self> {
        Ok(self.with_mirror(http::HttpMirror::new(url)?))
    }

    /// Uses `mirror` in place of HTTP.
    #[must_use]
    pub fn with_mirror(self, mirror: impl Mirror) -> Self {
        Self {
            mirror: MirrorClient::new(mirror),
            ..self
        }
    }

    /// Uses `clock` to date transactions and for policies.
    #[must_use]
    pub fn with_clock(self, clock: Clock) -> Self {
        Self { clock, ..self }
    }

    /// `sandbox`, `local`, `testnet`, `previewnet` or `mainnet`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether it is testnet, previewnet or mainnet.
    pub fn is_public(&self) -> bool {
        self.ledger_id != LOCAL_LEDGER_ID
    }

    /// Whether it runs in this process, as the embedded sandbox does.
    pub fn is_in_process(&self) -> bool {
        self.instance.is_some() && !self.nodes.are_remote
    }

    /// Its mirror node.
    pub fn mirror(&self) -> &MirrorClient {
        &self.mirror
    }

    /// Its clock.
    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// Reads an id that may carry a checksum, which must be right for this network.
    pub fn parse_id(&self, text: &str) -> Result<EntityId> {
        let Some((id, given)) = text.trim().split_once('-') else {
            return text.parse();
        };
        let id = id.parse().or_else(|_| text.parse())?;
        if given.eq_ignore_ascii_case(&crate::wire::sdk::checksum(id, self.ledger_id)?) {
            return Ok(id);
        }
        Err(Error::invalid(format!(
            "the checksum of {} is wrong for {}; the id may be mistyped or meant for another network",
            quote(text),
            self.name
        )))
    }

    /// Asks a node for a free receipt, to see that one answers. Gives that node's account.
    pub async fn ping(&self) -> Result<EntityId> {
        receipts::ping(self).await
    }

    pub(crate) fn nodes(&self) -> &Nodes {
        &self.nodes
    }

    /// The nodes to which a wallet may send unsigned bytes. The Rust SDK refuses bytes that name a
    /// node it does not know, and a served sandbox lists only its first node by default.
    pub(crate) fn nodes_for_wallets(&self) -> Vec<EntityId> {
        match self.instance {
            Some(_) => self.nodes.ids.iter().copied().take(1).collect(),
            None => self.nodes.in_order().take(NODES_OFFERED).collect(),
        }
    }

    pub(crate) fn instance(&self) -> Option<String> {
        self.instance.as_ref().map(|instance| instance())
    }

    pub(crate) fn refuse_sandbox_keys(
        &self,
        keys: impl IntoIterator<Item = PublicKey>,
    ) -> Result<()> {
        if self.is_public() && keys.into_iter().any(is_sandbox_key) {
            return Err(Error::config(format!(
                "this is one of the sandbox's well-known keys, which anyone can derive; use a key of your own on {}",
                self.name
            )));
        }
        Ok(())
    }
}

impl EntityId {
    /// Reads an id where the network is not known yet. A checksum must be right for some network,
    /// which still catches a mistyped number.
    #[doc(hidden)]
    pub fn on_any_network(text: &str) -> Result<Self> {
        let Some((id, given)) = text.trim().split_once('-') else {
            return text.parse();
        };
        let id = id.parse().or_else(|_| text.parse())?;
        for ledger_id in 0..=3 {
            if given.eq_ignore_ascii_case(&crate::wire::sdk::checksum(id, ledger_id)?) {
                return Ok(id);
            }
        }
        Err(Error::invalid(format!(
            "the checksum of {} is wrong; the id may be mistyped",
            quote(text)
        )))
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network")
            .field("name", &self.name)
            .field("nodes", &self.nodes.ids)
            .finish_non_exhaustive()
    }
}

fn no_nodes() -> Error {
    Error::config(
        "the network has no nodes; list at least one, such as \"127.0.0.1:50211\" = \"0.0.3\"",
    )
}

impl Nodes {
    fn new(transport: Arc<dyn Transport>, ids: Vec<EntityId>, are_remote: bool) -> Arc<Self> {
        Arc::new(Self {
            transport,
            ids,
            are_remote,
            preferred: AtomicUsize::new(0),
        })
    }

    fn over_grpc(nodes: Vec<(String, EntityId)>) -> Result<Arc<Self>> {
        let ids: BTreeSet<_> = nodes.iter().map(|(_, id)| *id).collect();
        if ids.is_empty() {
            return Err(no_nodes());
        }
        Ok(Self::new(
            Arc::new(grpc::Grpc::new(nodes)?),
            ids.into_iter().collect(),
            true,
        ))
    }

    pub(crate) fn len(&self) -> usize {
        self.ids.len()
    }

    /// The node that last worked, then the others.
    pub(crate) fn in_order(&self) -> impl Iterator<Item = EntityId> {
        let first = self.preferred.load(Ordering::Relaxed) % self.ids.len();
        self.ids
            .iter()
            .copied()
            .cycle()
            .skip(first)
            .take(self.ids.len())
    }

    pub(crate) fn first(&self) -> EntityId {
        self.in_order().next().unwrap_or(EntityId::from_num(3))
    }

    /// Moves on from `failed`, for this call and for those that follow.
    pub(crate) fn after(&self, failed: EntityId) -> EntityId {
        let next = self
            .ids
            .iter()
            .position(|id| *id == failed)
            .map_or(0, |index| (index + 1) % self.ids.len());
        self.preferred.store(next, Ordering::Relaxed);
        self.ids.get(next).copied().unwrap_or(failed)
    }
}
