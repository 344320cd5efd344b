use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;

use crate::controls::{Session, Sessions};
use crate::ledger::address_book::Endpoint;
use crate::ledger::{NODES, time};
use crate::mirror::{self, Answer, Refusal};
use crate::node::{self, Door, payments};
use crate::services::schedule;
use crate::store::{self, State};
use crate::{CallError, Error, Fault, GenesisAccount, SnapshotId, admin, genesis};

/// A Hedera network. Clones share it.
#[derive(Clone)]
pub struct Sandbox {
    state: Arc<Mutex<State>>,
    /// Whether a request can have to wait for the disk or for another process.
    pub(crate) is_on_disk: bool,
}

/// What the REST server answers.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RestReply {
    /// The HTTP status.
    pub status: u16,
    /// JSON.
    pub body: Vec<u8>,
}

impl Sandbox {
    /// A new network in memory.
    pub fn ephemeral() -> Self {
        Self::over(State::in_memory(), false)
    }

    /// The network kept in `dir`, which is created if need be. Any number of processes may have
    /// it open at once.
    pub fn open(dir: &Path) -> Result<Self, Error> {
        let sandbox = Self::over(State::on_disk(dir)?, true);
        sandbox.session(|_| ())?;
        Ok(sandbox)
    }

    /// Returns the network in `dir` to genesis, also for the processes that have it open. A file
    /// that is damaged is replaced.
    pub fn reset(dir: &Path) -> Result<(), Error> {
        match State::on_disk(dir).and_then(|mut state| state.transact(State::clear)) {
            Err(Error::Open { .. } | Error::Storage(_)) => store::remove_files(dir),
            result => result,
        }
    }

    fn over(state: State, is_on_disk: bool) -> Self {
        Self {
            is_on_disk,
            state: Arc::new(Mutex::new(state)),
        }
    }

    /// Tells this ledger from any other. It is random, and changes on a reset or a restore.
    /// It is empty while the ledger's file cannot be read.
    pub fn instance_id(&self) -> String {
        self.session(|session| session.instance_id())
            .unwrap_or_default()
    }

    /// The accounts funded at genesis: ten ECDSA ones from 0.0.1002, then ten ED25519 ones.
    pub fn accounts(&self) -> Vec<GenesisAccount> {
        genesis::accounts()
    }

    /// The nodes' account numbers.
    pub fn nodes(&self) -> Vec<u64> {
        NODES.map(i64::unsigned_abs).to_vec()
    }

    /// Makes a unary gRPC call, such as `/proto.CryptoService/cryptoTransfer`, to a node. The
    /// request and the reply are protobuf, without gRPC's framing.
    pub fn call(&self, node: u64, grpc_path: &str, request: &[u8]) -> Result<Vec<u8>, CallError> {
        node::call(self, Door::Node(node.cast_signed()), grpc_path, request)
    }

    /// Makes a request to the mirror node (`/api/v1`) or to the admin routes (`/sandbox/v1`).
    pub fn rest(&self, method: &str, path_and_query: &str, body: &[u8]) -> RestReply {
        self.rest_with(&[], method, path_and_query, body)
    }

    pub(crate) fn rest_with(
        &self,
        endpoints: &[Endpoint],
        method: &str,
        target: &str,
        body: &[u8],
    ) -> RestReply {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let answer = self.session(|session| {
            if body.len() > mirror::MAX_BODY_BYTES {
                return Err(Refusal::too_large());
            }
            match path.strip_prefix("/sandbox/v1/") {
                Some(path) => admin::answer(session, method, path, body),
                None => mirror::answer(session, endpoints, method, path, query, body),
            }
        });
        rest_reply(answer.unwrap_or_else(|error| Err(error.into())))
    }

    /// Creates an account like the ECDSA ones of genesis, with a new key.
    pub fn create_account(&self, tinybars: u64) -> Result<GenesisAccount, Error> {
        self.session(|session| session.create_account(tinybars))?
    }

    /// The network's time. It runs with the machine's, plus whatever it has been advanced by.
    pub fn now(&self) -> Result<SystemTime, Error> {
        self.session(|session| UNIX_EPOCH + Duration::from_nanos(session.now.unsigned_abs()))
    }

    /// Moves the network's clock forward. Transaction ids must then be made from [`Sandbox::now`],
    /// or they will have expired.
    pub fn advance_clock(&self, by: Duration) -> Result<(), Error> {
        self.session(|session| session.advance_clock(time::span(by)))?
    }

    /// Makes the mirror node show each later transaction, and its effects, only after `lag`.
    pub fn set_mirror_lag(&self, lag: Duration) -> Result<(), Error> {
        self.session(|session| session.set_mirror_lag(time::span(lag)))?
    }

    /// Marks the present state of the ledger and of its clock.
    pub fn snapshot(&self) -> Result<SnapshotId, Error> {
        self.session(|session| session.snapshot())?
    }

    /// Returns to a snapshot, which can be returned to again. Later snapshots are forgotten.
    pub fn restore(&self, snapshot: SnapshotId) -> Result<(), Error> {
        self.session(|session| session.restore(snapshot))?
    }

    /// Stages a fault, after any that are already waiting.
    pub fn inject(&self, fault: Fault) -> Result<(), Error> {
        self.session(|session| session.inject(fault))?
    }

    /// Removes every staged fault.
    pub fn clear_faults(&self) -> Result<(), Error> {
        self.session(|session| session.clear_faults())
    }
}

impl Sessions for Sandbox {
    fn session<T>(&self, work: impl FnOnce(&mut Session) -> T) -> Result<T, Error> {
        let catch_up = |state: &mut State, now| {
            payments::release_due(state, now);
            schedule::run_expired(state, now);
        };
        self.state
            .lock()
            .transact(|state| work(&mut Session::begin(state, genesis::create, catch_up)))
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Sandbox").finish_non_exhaustive()
    }
}

pub(crate) fn rest_reply(answer: Answer) -> RestReply {
    let (status, body) = answer.map_or_else(
        |refusal| (refusal.status, refusal.body()),
        |body| (200, body),
    );
    RestReply {
        status,
        body: body.to_string().into_bytes(),
    }
}
