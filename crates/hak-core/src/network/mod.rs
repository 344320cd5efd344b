//! The network that a toolkit talks to: its consensus nodes and its mirror node.

mod account_key;
mod address_book;
mod channel;
mod checksum;
mod contracts;
mod directory;
mod grpc;
mod health;
mod http;
mod known;
mod mirror;
mod nodes;
mod pacer;
mod quotes;
pub(crate) mod receipts;
pub(crate) mod records;
mod rekey;
mod requests;
pub(crate) mod system_calls;
mod tls;
mod transport;

use std::fmt;
use std::num::NonZeroU32;
use std::sync::Arc;

use self::address_book::AddressBook;
use self::directory::Settings;
use self::http::HttpMirror;
pub(crate) use self::known::Fungible;
pub use self::mirror::MirrorClient;
pub(crate) use self::mirror::not_found;
pub(crate) use self::nodes::{Nodes, REPLY_TIMEOUT};
pub(crate) use self::pacer::AT_ONCE;
use self::pacer::{PUBLIC_RATE, Pacer};
pub use self::quotes::ExchangeRate;
pub(crate) use self::quotes::Priced;
pub(crate) use self::requests::is_throttle;
pub use self::requests::{Mirror, MirrorReply};
pub use self::tls::http_client;
pub use self::transport::{SendError, Transport};
use crate::keys::is_sandbox_key;
use crate::text::{nearest, quote};
use crate::{Clock, EntityId, Error, PublicKey, Result};

const NAMES: [&str; 4] = ["local", "testnet", "previewnet", "mainnet"];
/// A wallet can send to any of this many nodes.
const NODES_OFFERED: usize = 3;
const MAINNET_LEDGER_ID: u8 = 0;
const LOCAL_LEDGER_ID: u8 = 3;
/// How many new accounts the network's throttle saves up room for. Each node has an equal share.
const SAVED_CREATIONS: usize = 30;
/// A transaction can have this many records before its own.
const MAX_PRECEDING_RECORDS: usize = 3;

/// A Hedera network. Making one dials nothing.
#[derive(Clone)]
pub struct Network {
    name: Arc<str>,
    ledger_id: u8,
    instance: Option<Arc<dyn Fn() -> String + Send + Sync>>,
    nodes: Arc<Nodes>,
    node_settings: Settings,
    mirror: MirrorClient,
    /// `None` unless the mirror node is reached over HTTP.
    http: Option<HttpMirror>,
    mirror_rate: Option<NonZeroU32>,
    clock: Clock,
}

impl Network {
    /// `testnet`, `previewnet` or `mainnet`, with the public mirror node and the nodes that it lists,
    /// over TLS; or `local`, with a node on 127.0.0.1:50211 and a mirror on port 5551.
    pub fn named(name: &str) -> Result<Self> {
        let name = name.trim().to_ascii_lowercase();
        let (ledger_id, book, host) = match name.as_str() {
            "mainnet" => (MAINNET_LEDGER_ID, address_book::MAINNET, "mainnet-public"),
            "testnet" => (1, address_book::TESTNET, "testnet"),
            "previewnet" => (2, address_book::PREVIEWNET, "previewnet"),
            "local" | "local-node" | "localhost" => {
                let node = ("127.0.0.1:50211".to_owned(), EntityId::from_num(3));
                return Self::remote("local", LOCAL_LEDGER_ID, None, "http://127.0.0.1:5551")?
                    .with_nodes([node]);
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
        let mirror_url = format!("https://{host}.mirrornode.hedera.com");
        Self::remote(&name, ledger_id, Some(book), &mirror_url)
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
            nodes: Nodes::through(transport, vec![EntityId::from_num(3)]),
            node_settings: Settings::default(),
            mirror: MirrorClient::new(mirror),
            http: None,
            mirror_rate: None,
            clock: Clock::system(),
        }
    }

    fn remote(
        name: &str,
        ledger_id: u8,
        built_in: Option<&'static str>,
        mirror_url: &str,
    ) -> Result<Self> {
        let node_settings = Settings {
            built_in,
            ..Settings::default()
        };
        let http = HttpMirror::new(mirror_url)?;
        Ok(Self {
            name: name.into(),
            ledger_id,
            instance: None,
            nodes: Nodes::over_grpc(node_settings.clone()),
            node_settings,
            mirror: paced(http.clone(), None, true),
            http: Some(http),
            mirror_rate: None,
            clock: Clock::system(),
        })
    }

    /// Makes the clients anew, after a change to what they are made from.
    fn reconnect(mut self) -> Self {
        if self.nodes.are_remote() {
            self.nodes = Nodes::over_grpc(self.node_settings.clone());
        }
        if let Some(http) = self.http.clone() {
            let is_limited = self.nodes.are_discovered() || !http.is_on_this_machine();
            self.mirror = paced(http, self.mirror_rate, is_limited);
        }
        self
    }

    fn with_listed(mut self, listed: Option<Vec<(::http::uri::Authority, EntityId)>>) -> Self {
        self.node_settings.listed = listed;
        self.nodes = Nodes::over_grpc(self.node_settings.clone());
        self.reconnect()
    }

    /// Uses these nodes, each a `host:port` with its account. Port 50212 is reached by TLS, with the
    /// certificate that the address book has for the account. Any other is plaintext, and must be on
    /// this machine unless [`allow_plaintext`](Self::allow_plaintext) was called first.
    pub fn with_nodes(self, nodes: impl IntoIterator<Item = (String, EntityId)>) -> Result<Self> {
        let read = |(address, id): (String, _)| Ok((self.node_settings.address(&address)?, id));
        let listed = nodes.into_iter().map(read).collect::<Result<Vec<_>>>()?;
        if listed.is_empty() {
            return Err(no_nodes());
        }
        Ok(self.with_listed(Some(listed)))
    }

    /// Uses the nodes that the mirror node lists, as a public network does from the start.
    #[must_use]
    pub fn discover_nodes(self) -> Self {
        self.with_listed(None)
    }

    /// Lets nodes and a mirror node on other machines be reached without TLS.
    /// Anyone on the way can then forge a refusal, and so have a payment made twice.
    #[must_use]
    pub fn allow_plaintext(mut self) -> Self {
        self.node_settings.allows_plaintext = true;
        self.reconnect()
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
            nodes: Nodes::through(transport, ids),
            ..self
        })
    }

    /// Uses the mirror node at `url`, with or without `/api/v1`. A public network's must be
    /// HTTPS or on this machine, unless [`allow_plaintext`](Self::allow_plaintext) was called first.
    pub fn with_mirror_url(self, url: &str) -> Result<Self> {
        let http = HttpMirror::new(url)?;
        if self.is_public() && !http.is_authentic() && !self.node_settings.allows_plaintext {
            return Err(Error::config(
                "over plain HTTP, anyone on the network path could forge the mirror node's answers and cause a second payment; use https://. On a network that you trust, you can set allow_plaintext instead",
            ));
        }
        let http = Some(http);
        Ok(Self { http, ..self }.reconnect())
    }

    /// Keeps within this many requests a second to the mirror node, in place of the public one's 50.
    #[must_use]
    pub fn with_mirror_rate(mut self, requests: NonZeroU32) -> Self {
        self.mirror_rate = Some(requests);
        self.reconnect()
    }

    /// Uses `mirror` in place of HTTP.
    #[must_use]
    pub fn with_mirror(self, mirror: impl Mirror) -> Self {
        Self {
            mirror: MirrorClient::new(mirror),
            http: None,
            ..self
        }
        .reconnect()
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

    /// Whether it is mainnet, or under another name has one of mainnet's nodes. It fails if the mirror node cannot say.
    #[doc(hidden)]
    pub async fn reaches_mainnet(&self) -> Result<bool> {
        let mainnet = AddressBook::built_in(address_book::MAINNET);
        let mut listed = self.node_settings.listed.iter().flatten();
        Ok(self.ledger_id == MAINNET_LEDGER_ID
            || listed.any(|(address, _)| mainnet.has_host(address.host()))
            || (AddressBook::read(&self.mirror).await?).shares_a_pin(&mainnet))
    }

    /// Whether it runs in this process, as the embedded sandbox does.
    pub fn is_in_process(&self) -> bool {
        self.instance.is_some() && !self.nodes.are_remote()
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
        if given.eq_ignore_ascii_case(&checksum::of(id, self.ledger_id)) {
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
        self.nodes.update(&self.mirror, None).await?;
        receipts::ping(&self.nodes, self.clock.now()).await
    }

    /// One that stands for a guard's by its name, and reaches nothing.
    #[doc(hidden)]
    pub fn of_guard(name: &str) -> Result<Self> {
        match name {
            "sandbox" => Ok(Self {
                name: "sandbox".into(),
                ..Self::named("local")?
            }),
            name => Self::named(name),
        }
    }

    pub(crate) fn nodes(&self) -> &Nodes {
        &self.nodes
    }

    /// The nodes to which a wallet may send unsigned bytes. An SDK refuses bytes that name a node it
    /// does not know: so the newest nodes come last, and a served sandbox lists only its first.
    pub(crate) fn nodes_for_wallets(&self) -> Vec<EntityId> {
        let mut nodes = self.nodes.in_order();
        if self.instance.is_some() {
            return Vec::from_iter(nodes.into_iter().min());
        }
        let book = self.node_settings.built_in.unwrap_or_default();
        nodes.sort_by_cached_key(|node| !AddressBook::lists(book, *node));
        nodes.truncate(NODES_OFFERED);
        nodes
    }

    /// How many accounts one transfer can create. A node never has room for more than its share.
    pub(crate) fn new_accounts_per_transfer(&self) -> usize {
        match self.ledger_id {
            MAINNET_LEDGER_ID => 1,
            _ => (SAVED_CREATIONS / self.nodes.len().max(1)).clamp(1, MAX_PRECEDING_RECORDS),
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
            if given.eq_ignore_ascii_case(&checksum::of(id, ledger_id)) {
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
            .field("nodes", &self.nodes.in_order())
            .finish_non_exhaustive()
    }
}

fn no_nodes() -> Error {
    Error::config(
        "the network has no nodes; list at least one, such as \"127.0.0.1:50211\" = \"0.0.3\"",
    )
}

fn paced(http: HttpMirror, rate: Option<NonZeroU32>, is_limited: bool) -> MirrorClient {
    let is_limited = is_limited || rate.is_some();
    let pacer = Pacer::of(&http.origin(), rate.unwrap_or(PUBLIC_RATE), is_limited);
    MirrorClient::over_http(http, pacer)
}
