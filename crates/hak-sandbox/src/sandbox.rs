use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use parking_lot::Mutex;

use crate::controls::{Session, Sessions, Stats};
use crate::ledger::address_book::{Endpoint, Roster};
use crate::ledger::{X402_FEE_PAYER, time};
use crate::mirror::{self, Answer, Refusal};
use crate::node::{self, Door, Failure};
use crate::store::{self, State};
use crate::{CallError, Error, Fault, GenesisAccount, SnapshotId, admin, facilitator, genesis};

/// A Hedera network. Clones share it.
#[derive(Clone)]
pub struct Sandbox {
    state: Arc<Mutex<State>>,
    /// Whether a request can have to wait for the disk or for another process.
    pub(crate) is_on_disk: bool,
    pub(crate) roster: Roster,
    stats: Arc<Mutex<Stats>>,
}

/// What the REST server answers.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RestReply {
    /// The HTTP status.
    pub status: u16,
    /// JSON, or nothing when the mirror's rate limit answers.
    pub body: Vec<u8>,
}

impl Sandbox {
    /// A new network in memory.
    pub fn ephemeral() -> Self {
        Self::over(State::in_memory(), false)
    }

    /// A new network in memory that behaves as mainnet does: 29 nodes with TLS, throttles and
    /// short-lived connections, three seconds to consensus, no balance query, and a mirror node
    /// that lags by two seconds and allows 50 requests a second.
    pub fn like_mainnet() -> Self {
        let sandbox = Self {
            roster: Roster::Mainnet,
            ..Self::ephemeral()
        };
        // Neither memory nor these settings can fail.
        let _ = sandbox.session(|session| session.become_like_mainnet());
        sandbox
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
            roster: Roster::Local,
            stats: Arc::default(),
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

    /// The account, as `0.0.N`, with which the x402 facilitator pays the network's fees.
    pub fn x402_fee_payer(&self) -> String {
        format!("0.0.{X402_FEE_PAYER}")
    }

    /// The nodes' account numbers, with those that have retired.
    pub fn nodes(&self) -> Vec<u64> {
        self.roster
            .accounts()
            .iter()
            .map(|node| node.unsigned_abs())
            .collect()
    }

    /// Makes a unary gRPC call, such as `/proto.CryptoService/cryptoTransfer`, to a node. The
    /// request and the reply are protobuf, without gRPC's framing.
    pub fn call(&self, node: u64, grpc_path: &str, request: &[u8]) -> Result<Vec<u8>, CallError> {
        let node = node.cast_signed();
        if !self.roster.accounts().contains(&node) {
            return Err(CallError::NodeDown);
        }
        let door = Door { node, link: None };
        node::call(self, door, grpc_path, request).map_err(|failure| match failure {
            Failure::Call(error) => error,
            Failure::StreamRefused | Failure::Silence => CallError::NodeDown,
        })
    }

    /// Makes a request to the mirror node (`/api/v1`), the admin routes (`/sandbox/v1`) or the x402
    /// facilitator (`/x402`). With a consensus delay, `/x402/settle` blocks for up to 20 seconds.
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
        if let Some(path) = path.strip_prefix("/x402/") {
            return match facilitator::answer(self, method, path, body) {
                Ok((status, body)) => RestReply {
                    status,
                    ..rest_reply(Ok(body))
                },
                Err(refusal) => rest_reply(Err(refusal)),
            };
        }
        let admin_path = path.strip_prefix("/sandbox/v1/");
        let answer = self.session(|session| {
            if body.len() > mirror::MAX_BODY_BYTES {
                return Err(Refusal::too_large());
            }
            match admin_path {
                Some(path) => admin::answer(session, &self.stats(), method, path, body),
                None => mirror::answer(session, endpoints, method, path, query, body),
            }
        });
        let reply = rest_reply(answer.unwrap_or_else(|error| Err(error.into())));
        if admin_path.is_none() {
            self.count(|stats| {
                stats.mirror_requests += 1;
                stats.mirror_throttled += u64::from(reply.status == 429);
            });
        }
        reply
    }

    /// What this sandbox has been sent, and how it answered.
    pub fn stats(&self) -> Stats {
        self.stats.lock().clone()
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
        self.state
            .lock()
            .transact(|state| work(&mut Session::begin(state, genesis::create, node::catch_up)))
    }

    fn count(&self, note: impl FnOnce(&mut Stats)) {
        note(&mut self.stats.lock());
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
        |body| (200, Some(body)),
    );
    RestReply {
        status,
        body: body
            .map(|body| body.to_string().into_bytes())
            .unwrap_or_default(),
    }
}
