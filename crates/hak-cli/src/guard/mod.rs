//! The guard: the one process that holds a sealed folder's key, policies and store.

pub(crate) mod client;
mod door;
mod orders;
pub(crate) mod protocol;
mod roster;
pub(crate) mod routes;
mod upkeep;

use std::net::SocketAddr;
use std::sync::Arc;

use hak_mcp::Metrics;
use hedera_agent_kit::config::{Config, StoreLocation};
use hedera_agent_kit::policies::OfferedToolsPolicy;
use hedera_agent_kit::remote::GuardAddress;
use hedera_agent_kit::{Clock, Error, Result, SealedStore, Sessions, Toolkit, ToolkitBuilder};
use parking_lot::{Mutex, RwLock};

use self::door::Door;
use self::roster::Roster;
use crate::seal::folder::{Folder, Lock};
use crate::seal::plaintext;
use crate::seal::state::State;
use crate::seal::vault::{Held, Vault};
use crate::setup::Setup;

pub(crate) struct Guard {
    setup: Setup,
    folder: Folder,
    /// Whoever changes what is in force holds it throughout.
    vault: tokio::sync::Mutex<Vault>,
    /// As they were at the start, with the network and the store that are in use.
    first: Config,
    /// With all that lasts as long as the process.
    base: ToolkitBuilder,
    store: SealedStore,
    roster: RwLock<Arc<Roster>>,
    /// Toolkits that have been replaced, and may have payments under way.
    replaced: Mutex<Vec<Toolkit>>,
    sessions: Sessions,
    door: Door,
    listening: Listening,
    metrics: Arc<Metrics>,
    /// Where the key lay in the clear at the start, in words.
    copies_of_key: Vec<String>,
    _store_lock: Option<Lock>,
}

/// How clients reach the guard.
pub(crate) struct Listening {
    pub(crate) socket: SocketAddr,
    pub(crate) url: String,
    pub(crate) token: String,
    /// Whether members of the address file's group may be clients.
    pub(crate) for_group: bool,
}

impl Guard {
    /// Reads the journal, and builds each agent's toolkit. It signs nothing until it is [kept up](Self::keep_up).
    pub(crate) async fn open(
        setup: &Setup,
        vault: Vault,
        first: Config,
        listening: Listening,
    ) -> Result<Arc<Self>> {
        let (folder, state, keys) = (vault.folder.clone(), vault.state()?, &vault.keys);
        let signer = keys.current.signer(setup, &folder, &state.applied).await?;
        if signer.public_key() != state.public_key {
            return Err(Error::config(
                "the hardware token's key with that label is not the key that this folder was sealed with",
            ));
        }
        let copies_of_key = plaintext::copies(&folder, None, &*signer);
        first.store().audit_head().await?;
        let store_lock = lock_store(&first, state)?;
        let retired = (state.earlier_keys.iter()).map(|it| Held::Key(it.clone()).secret());
        let clock = if first.network().is_in_process() {
            first.network().clock().clone()
        } else {
            Clock::system()
        };
        let (inner, secret) = (first.store().clone(), keys.current.secret());
        let store = SealedStore::open(
            inner,
            state.account,
            secret,
            retired.collect(),
            state.adoption,
            clock,
        )
        .await?;
        store.keep_pause(&state.pause);
        store.keep_contract_pauses(&state.paused_contracts);
        let base = Toolkit::builder(first.network().clone())
            .operator_arc(state.account, signer)
            .sealed(store.clone(), OfferedToolsPolicy);

        let metrics = Arc::<Metrics>::default();
        let (roster, counted) = (
            Roster::new(setup, &folder, state, &base, &listening, &metrics)?,
            metrics.clone(),
        );
        Ok(Arc::new(Self {
            setup: setup.clone(),
            door: Door::new(vault.owner.clone()),
            folder,
            vault: vault.into(),
            first,
            base,
            store,
            roster: RwLock::new(Arc::new(roster)),
            replaced: Mutex::default(),
            sessions: Sessions::new(move |agent, tool, result, took| {
                counted.count_call(agent, tool, result, took)
            }),
            listening,
            metrics,
            copies_of_key,
            _store_lock: store_lock,
        }))
    }

    fn roster(&self) -> Arc<Roster> {
        self.roster.read().clone()
    }

    /// The toolkit of calls that name no agent, through which the store is read.
    pub(crate) fn records(&self) -> Toolkit {
        self.roster().main().clone()
    }

    pub(crate) fn store(&self) -> &SealedStore {
        &self.store
    }

    fn address(&self, is_running: bool) -> GuardAddress {
        let Listening { url, token, .. } = &self.listening;
        let mut address = self.roster().state.address(&self.first);
        address.listening = is_running.then(|| (url.clone(), token.clone()));
        address
    }

    /// Tells clients where it is, or that it has stopped.
    pub(crate) fn publish(&self, is_running: bool) -> Result<()> {
        (self.folder).write_address(&self.address(is_running), self.listening.for_group)
    }

    /// Refuses new calls, and waits for the payments under way.
    pub(crate) async fn shutdown(&self) {
        self.sessions.end_programs();
        let mut kits = std::mem::take(&mut *self.replaced.lock());
        kits.extend(self.roster().kits().cloned());
        futures_util::future::join_all(kits.iter().map(Toolkit::shutdown)).await;
        self.keep_pause().await;
        self.tidy().await;
    }
}

/// Two guards of one account on one store would each take the other's calls for forgeries.
fn lock_store(config: &Config, state: &State) -> Result<Option<Lock>> {
    let StoreLocation::Sqlite(path) = config.store_location() else {
        return Ok(None);
    };
    let taken = || {
        Error::config(format!(
            "another guard of {} is already running on the store {}; stop it first",
            state.account,
            path.display()
        ))
    };
    let lock = Lock::take(&path.with_added_extension(format!("{}.lock", state.account)))?;
    lock.ok_or_else(taken).map(Some)
}
