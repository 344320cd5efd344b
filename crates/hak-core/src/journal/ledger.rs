//! Telling which ledger a network is. A `local` one may be a sandbox, whose every life is a new
//! ledger, with budgets and keys of its own. So is a test network after a reset.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::Deserialize;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout};

use crate::id::ledger_time;
use crate::network::records::Blocks;
use crate::store::{Change, Store};
use crate::{Error, Network, Result, codes};

/// The note that says which ledger a local network last turned out to be.
const LAST_LOCAL: &str = "local ledger";
/// Its value in a store of format 1 that has kept calls under the network's name without knowing.
const UNIDENTIFIED: &str = "unidentified";
const INFO: &str = "/sandbox/v1/info";
/// How long a call waits to hear that the ledger is still the one that it was.
const RECHECK_TIMEOUT: Duration = Duration::from_secs(2);

/// How often that is asked of a mirror node that limits its requests.
const LIMITED_RECHECKS: Duration = Duration::from_secs(5);
/// The same of a test network's, after an answer and after none.
const RESET_RECHECKS: Duration = Duration::from_secs(600);
const FAILED_RECHECKS: Duration = Duration::from_secs(15);

pub(super) struct LedgerName {
    network: Network,
    /// The store that the owner chose.
    store: Option<Arc<dyn Store>>,
    known: Mutex<Option<Known>>,
}

struct Known {
    /// What the mirror node said, if it answered.
    identity: Option<String>,
    name: String,
    asked: Instant,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Info {
    instance_id: String,
}

impl LedgerName {
    pub(super) fn new(network: Network, store: Option<Arc<dyn Store>>) -> Self {
        Self {
            network,
            store,
            known: Mutex::default(),
        }
    }

    /// Asks a local network again, since a sandbox can restart under a running program.
    pub(super) async fn now(&self) -> Result<String> {
        self.as_of(Some(Instant::now())).await
    }

    pub(super) async fn last(&self) -> Result<String> {
        self.as_of(None).await
    }

    pub(super) async fn last_or_plain(&self) -> String {
        let last = timeout(RECHECK_TIMEOUT / 4, self.last()).await;
        (last.ok().and_then(Result::ok)).unwrap_or_else(|| self.network.name().to_owned())
    }

    /// Callers that come together share one request.
    async fn as_of(&self, time: Option<Instant>) -> Result<String> {
        if let Some(instance) = self.network.instance() {
            return Ok(format!("sandbox:{instance}"));
        }
        if self.network.is_public() {
            return match &self.store {
                Some(store) if self.network.name() != "mainnet" => {
                    Box::pin(self.test_network(&**store, time.is_some())).await
                }
                _ => Ok(self.network.name().to_owned()),
            };
        }
        let gap = LIMITED_RECHECKS * u32::from(self.network.nodes().are_discovered());
        let mut known = self.known.lock().await;
        let known = match &mut *known {
            Some(known) => {
                if time.is_some_and(|time| known.asked + gap <= time) {
                    Box::pin(self.recheck(known)).await?;
                }
                known
            }
            None => known.insert(Box::pin(self.identify()).await?),
        };
        Ok(known.name.clone())
    }

    /// A test network has its plain name until it is reset. A mirror node that was set by mistake must
    /// not pass for that: so a new ledger must have begun after the newest block seen of the last, and an old one
    /// gets its name back.
    async fn test_network(&self, store: &dyn Store, may_ask: bool) -> Result<String> {
        let mut known = self.known.lock().await;
        let gap = |it: &Known| {
            it.identity
                .as_ref()
                .map_or(FAILED_RECHECKS, |_| RESET_RECHECKS)
        };
        let is_recent = |it: &&Known| !may_ask || it.asked.elapsed() < gap(it);
        if let Some(known) = known.as_ref().filter(is_recent) {
            return Ok(known.name.clone());
        }
        let (network, asked) = (self.network.name(), Instant::now());
        let last_note = last_life_note(network);
        let last = store.note(&last_note).await?;
        let last = last.as_ref().and_then(|it| it.split_once(' '));
        let mut name = last.map_or(network, |(_, name)| name).to_owned();
        if !may_ask {
            return Ok(name);
        }
        let (first, newest) = tokio::join!(self.block("asc"), self.block("desc"));
        let identity = first.and(newest).map(|_| network.to_owned());
        // A mirror node that has dropped its first blocks cannot tell.
        if let (Some((Some(0), began)), Some((_, newest))) = (first, newest) {
            let note = format!("life of {network} since {began}");
            let seen = last.and_then(|(seen, _)| seen.parse::<Timestamp>().ok());
            let is_new = seen.is_some_and(|seen| began > seen);
            let new_name = is_new.then(|| format!("{network}:{}", began.as_second()));
            let own_name = store
                .note(&note)
                .await?
                .or(new_name)
                .unwrap_or(name.clone());
            if std::mem::replace(&mut name, own_name) != name {
                self.network.mirror().forget();
            }
            let seen = format!("{newest} {name}");
            let mut change = Change::default();
            change
                .notes
                .extend([(note, name.clone()), (last_note, seen)]);
            store.commit(change).await?;
        }
        Ok(known
            .insert(Known {
                identity,
                name,
                asked,
            })
            .name
            .clone())
    }

    /// The number and time of the mirror node's first block in this order.
    async fn block(&self, order: &str) -> Option<(Option<u64>, Timestamp)> {
        let path = format!("/api/v1/blocks?limit=1&order={order}");
        let page = self.network.mirror().get_first::<Blocks>(&path);
        let page = timeout(RECHECK_TIMEOUT, page).await.ok()?.ok()??;
        let block = page.blocks.first()?;
        Some((block.number, ledger_time(&block.timestamp.from)?))
    }

    /// A guess could differ from another process's, and so give one account two budgets.
    async fn identify(&self) -> Result<Known> {
        let asked = Instant::now();
        let identity = match self.network.mirror().get_as_is(INFO).await {
            Ok(info) => Some(self.identity(info)),
            // With no store there is no budget, and nobody to disagree with.
            Err(_) if self.store.is_none() => None,
            Err(error) => {
                let message = format!("cannot tell which ledger the local network is: {error}");
                return Err(Error::new(codes::MIRROR_UNAVAILABLE, message));
            }
        };
        let name = match &identity {
            Some(identity) => self.name_of(identity).await?,
            None => self.network.name().to_owned(),
        };
        Ok(Known {
            identity,
            name,
            asked,
        })
    }

    /// Only a clear answer changes the ledger, so a mirror node that fails opens no second budget.
    async fn recheck(&self, known: &mut Known) -> Result<()> {
        let (mirror, asked) = (self.network.mirror(), Instant::now());
        if known.identity.is_some()
            && let Ok(Ok(Some(info))) = timeout(RECHECK_TIMEOUT, mirror.get_once(INFO)).await
            && let identity = self.identity(Some(info))
            && known.identity.as_ref() != Some(&identity)
        {
            mirror.forget();
            (known.name, known.identity) = (self.name_of(&identity).await?, Some(identity));
        }
        known.asked = asked;
        Ok(())
    }

    fn identity(&self, info: Option<Info>) -> String {
        info.map_or_else(
            || self.network.name().to_owned(),
            |info| format!("sandbox:{}", info.instance_id),
        )
    }

    /// The identity, unless a store of format 1 has kept that ledger's calls under another name.
    async fn name_of(&self, identity: &str) -> Result<String> {
        let Some(store) = &self.store else {
            return Ok(identity.to_owned());
        };
        let (last, alias) = (store.note(LAST_LOCAL).await?, alias_note(identity));
        if last.as_deref() != Some(identity) {
            let mut change = Change::default();
            (change.notes).push((LAST_LOCAL.to_owned(), identity.to_owned()));
            if last.as_deref() == Some(UNIDENTIFIED) {
                (change.notes).push((alias.clone(), self.network.name().to_owned()));
            }
            store.commit(change).await?;
        }
        Ok((store.note(&alias).await?).unwrap_or_else(|| identity.to_owned()))
    }
}

/// The notes by which a store knows `network`'s ledger, with the values that `read` gives.
pub(super) async fn notes(
    network: &Network,
    read: impl AsyncFn(&str) -> Result<Option<String>>,
) -> Result<Vec<(String, String)>> {
    let mut names = vec![LAST_LOCAL.to_owned(), last_life_note(network.name())];
    names.extend(read(LAST_LOCAL).await?.map(|it| alias_note(&it)));
    let mut notes = Vec::new();
    for name in names {
        notes.extend(read(&name).await?.map(|value| (name, value)));
    }
    Ok(notes)
}

fn last_life_note(network: &str) -> String {
    format!("last life of {network}")
}

fn alias_note(identity: &str) -> String {
    format!("alias of {identity}")
}
