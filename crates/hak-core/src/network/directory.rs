//! Keeping the nodes' addresses up to date: from the store, the mirror node or the built-in list.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use http::Uri;
use http::uri::Authority;
use jiff::{SignedDuration, Timestamp};
use rand::seq::SliceRandom;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use super::address_book::{AddressBook, TLS_PORT, is_loopback};
use super::channel::Endpoint;
use super::grpc::Grpc;
use super::mirror::MirrorClient;
use super::requests::unavailable;
use crate::store::{Change, Store};
use crate::text::quote;
use crate::{EntityId, Error, Result};

const KEPT_FOR: SignedDuration = SignedDuration::from_hours(24);
/// The longest that a call waits for the list, if there is an older one to go on with.
const PATIENCE: Duration = Duration::from_secs(3);
/// A list is not asked for more often, however many nodes fail.
const LEAST_GAP: Duration = Duration::from_secs(15);

/// The public networks' lists by their mirror nodes, for a program that makes many toolkits.
static SHARED: parking_lot::Mutex<BTreeMap<String, AddressBook>> =
    parking_lot::Mutex::new(BTreeMap::new());

/// What the owner has said of the nodes.
#[derive(Clone, Default)]
pub(super) struct Settings {
    /// `None` stands for all in the address book.
    pub(super) listed: Option<Vec<(Authority, EntityId)>>,
    /// The address book to go on with when the mirror node gives none. Only a public network has one.
    pub(super) built_in: Option<&'static str>,
    pub(super) allows_plaintext: bool,
}

pub(super) struct Directory {
    pub(super) settings: Settings,
    pub(super) grpc: Arc<Grpc>,
    /// Whether a node has turned out not to be as listed.
    is_doubted: AtomicBool,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    book: Option<AddressBook>,
    /// When the mirror node was last asked in vain, or because of a doubt.
    asked: Option<Instant>,
    failure: Option<Error>,
}

impl Settings {
    /// Reads an address that the owner gave.
    pub(super) fn address(&self, text: &str) -> Result<Authority> {
        let text = text.trim();
        let uri = format!("http://{}", text.trim_start_matches("http://")).parse::<Uri>();
        let address = uri.ok().and_then(|uri| uri.into_parts().authority);
        let address = address.filter(|it| it.port().is_some()).ok_or_else(|| {
            let text = quote(text);
            Error::config(format!(
                "{text} is not a node address; write it as host:port"
            ))
        })?;
        if is_tls(&address) || self.allows_plaintext || is_loopback(address.host()) {
            return Ok(address);
        }
        Err(Error::config(format!(
            "{address} would be reached in plaintext, so anyone on the network path could forge a node's answer and cause a second payment; use the node's TLS port, {TLS_PORT}. On a network that you trust, you can set allow_plaintext (allowPlaintext in TypeScript) instead"
        )))
    }

    fn endpoints(&self, book: &AddressBook) -> Vec<(EntityId, Vec<Endpoint>)> {
        let Some(listed) = &self.listed else {
            let is_private = self.built_in.is_none();
            let mut nodes = book
                .endpoints(|it| is_private && (self.allows_plaintext || is_loopback(it.host())));
            // Spread the kit's users over the nodes.
            nodes.shuffle(&mut rand::rng());
            return nodes;
        };
        let mut nodes = BTreeMap::<_, Vec<_>>::new();
        for (address, id) in listed {
            let (endpoints, address) = (nodes.entry(*id).or_default(), address.clone());
            match (is_tls(&address), book.pin_of(*id)) {
                (false, _) => endpoints.push(Endpoint { address, pin: None }),
                (true, None) => {}
                (true, pin) => endpoints.push(Endpoint { address, pin }),
            }
        }
        nodes.into_iter().collect()
    }

    fn needs_a_book(&self) -> bool {
        let listed = self.listed.as_ref();
        listed.is_none_or(|listed| listed.iter().any(|(address, _)| is_tls(address)))
    }
}

fn is_tls(address: &Authority) -> bool {
    address.port_u16() == Some(TLS_PORT)
}

impl Directory {
    /// Gives the nodes that are known without asking.
    pub(super) fn new(settings: Settings) -> (Self, Vec<EntityId>) {
        let book = AddressBook::built_in(settings.built_in.unwrap_or_default());
        let directory = Self {
            settings,
            grpc: Arc::default(),
            is_doubted: AtomicBool::new(false),
            known: Mutex::default(),
        };
        let ids = directory.adopt(&book);
        (directory, ids)
    }

    fn adopt(&self, book: &AddressBook) -> Vec<EntityId> {
        let nodes = self.settings.endpoints(book);
        let ids = nodes.iter().map(|(id, _)| *id).collect();
        self.grpc.set(nodes);
        ids
    }

    pub(super) fn doubt(&self) {
        self.is_doubted.store(true, Ordering::Relaxed);
    }

    /// Brings the list up to date if it is old or doubted, and tells `changed` of the new nodes.
    /// `kept` is the store that keeps it for other processes, and the ledger's name there. It fails
    /// only if there is no list at all.
    pub(super) async fn update(
        &self,
        mirror: &MirrorClient,
        kept: Option<(&dyn Store, &str)>,
        changed: impl Fn(Vec<EntityId>),
    ) -> Result<()> {
        if !self.settings.needs_a_book() {
            return Ok(());
        }
        // A pin is worth nothing if anyone on the way could have written it.
        if !mirror.is_authentic() && !self.settings.allows_plaintext {
            return Err(Error::config(
                "the nodes' certificates cannot be taken from a mirror node over plain HTTP; use https://, or set allow_plaintext",
            ));
        }
        let mut known = self.known.lock().await;
        let (origin, is_public) = (mirror.origin(), self.settings.built_in.is_some());
        let shared_as = origin.filter(|_| is_public);
        let note = kept.map(|(store, ledger)| {
            let name = format!("nodes of {ledger} from {}", origin.unwrap_or_default());
            (store, name)
        });
        if known.book.is_none() && known.asked.is_none() {
            known.book = shared_as.and_then(|it| SHARED.lock().get(it).cloned());
            if let (None, Some((store, name))) = (&known.book, &note) {
                let json = store.note(name).await.ok().flatten();
                known.book = json.as_deref().and_then(AddressBook::from_json);
            }
            known.book.iter().for_each(|book| changed(self.adopt(book)));
        }

        let is_fresh =
            |book: &AddressBook| Timestamp::now().duration_since(book.read_at).abs() < KEPT_FOR;
        let has_nodes = is_public || known.book.is_some();
        let is_doubted = self.is_doubted.load(Ordering::Relaxed);
        let gap = if has_nodes { LEAST_GAP } else { PATIENCE };
        let was_just_asked = known.asked.is_some_and(|at| at.elapsed() < gap);
        if was_just_asked || (known.book.as_ref().is_some_and(is_fresh) && !is_doubted) {
            return known
                .failure
                .clone()
                .filter(|_| !has_nodes)
                .map_or(Ok(()), Err);
        }
        let book = self
            .read(mirror, if has_nodes { PATIENCE } else { PATIENCE * 5 })
            .await;
        known.asked = (is_doubted || book.is_err()).then(Instant::now);
        known.failure = book.as_ref().err().cloned();
        let book = match book {
            Err(_) if has_nodes => return Ok(()),
            book => book?,
        };
        self.is_doubted.store(false, Ordering::Relaxed);
        changed(self.adopt(&book));
        (SHARED.lock()).extend(shared_as.map(|origin| (origin.to_owned(), book.clone())));
        if let (Some((store, name)), Ok(json)) = (note, serde_json::to_string(&book)) {
            let mut change = Change::default();
            change.notes.push((name, json));
            if let Err(error) = store.commit(change).await {
                tracing::debug!(%error, "the list of nodes was not kept");
            }
        }
        known.book = Some(book);
        Ok(())
    }

    async fn read(&self, mirror: &MirrorClient, patience: Duration) -> Result<AddressBook> {
        let book = timeout(patience, Box::pin(AddressBook::read(mirror))).await;
        let book = book.map_err(|_| unavailable("did not list the nodes in time"))??;
        let nodes = self.settings.endpoints(&book);
        match nodes.iter().any(|(_, endpoints)| !endpoints.is_empty()) {
            true => Ok(book),
            false => Err(unavailable(
                "lists no node with a certificate hash, and no node that may be reached without TLS",
            )),
        }
    }
}
