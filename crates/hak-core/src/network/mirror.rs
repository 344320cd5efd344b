//! Reading from the mirror node: retries, waiting out its lag, and caches of what cannot change.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use data_encoding::BASE32_NOPAD;
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout_at};

use super::records;
use crate::id::key_alias;
use crate::text::{quote, unhex};
use crate::{Address, EntityId, Error, PublicKey, Result, TransactionId, codes};

/// For one request with its retries.
const PATIENCE: Duration = Duration::from_secs(12);
/// How long after a write a read waits for the mirror to show it.
const LAG_WAIT: Duration = Duration::from_secs(12);
/// How long after a write a read still asks whether the mirror shows it.
const LAG_MEMORY: Duration = Duration::from_secs(120);
const RATE_LIFETIME: Duration = Duration::from_secs(60);
const CACHE_ENTRIES: usize = 10_000;
const ERC20_DECIMALS: [u8; 4] = [0x31, 0x3c, 0xe5, 0x67];

/// Carries requests to a mirror node's REST API.
#[async_trait]
pub trait Mirror: Send + Sync + 'static {
    /// GETs `path`, which starts with `/`, or POSTs `body` to it as JSON.
    async fn request(&self, path: &str, body: Option<&[u8]>) -> Result<MirrorReply>;
}

/// An HTTP reply from a [`Mirror`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MirrorReply {
    /// The HTTP status.
    pub status: u16,
    /// The body.
    pub body: Vec<u8>,
    /// The `Retry-After` header.
    pub retry_after: Option<Duration>,
}

impl MirrorReply {
    /// A reply with no headers.
    pub fn new(status: u16, body: Vec<u8>) -> Self {
        Self {
            status,
            body,
            retry_after: None,
        }
    }

    fn first_error(&self) -> Value {
        let body = serde_json::from_slice::<Value>(&self.body).unwrap_or_default();
        body.pointer("/_status/messages/0")
            .cloned()
            .unwrap_or_default()
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let problem = match self.status {
            200..300 => match serde_json::from_slice(&self.body) {
                Ok(value) => return Ok(Some(value)),
                Err(error) => {
                    return Err(unavailable("sent a reply of an unexpected form").with_cause(error));
                }
            },
            404 => return Ok(None),
            429 => "is limiting our requests; wait a little and try again".to_owned(),
            status => format!(
                "answered {status} {}",
                quote(self.first_error()["message"].as_str().unwrap_or(""))
            ),
        };
        Err(unavailable(&problem))
    }
}

/// The network's price of HBAR.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct ExchangeRate {
    cent_equivalent: std::num::NonZeroU32,
    hbar_equivalent: std::num::NonZeroU32,
}

impl ExchangeRate {
    /// What `dollars` buy, rounded down.
    pub fn to_tinybars(self, dollars: crate::Amount) -> u128 {
        // A cent has as many of these units as an HBAR has tinybars.
        let tinycents = dollars.floor_units(crate::HBAR_DECIMALS + 2);
        tinycents.saturating_mul(self.hbar_equivalent.get().into())
            / u128::from(self.cent_equivalent.get())
    }
}

/// A network's mirror node. Paths start with `/api/v1`.
#[derive(Clone)]
pub struct MirrorClient(Arc<Shared>);

struct Shared {
    mirror: Box<dyn Mirror>,
    /// Our newest transaction, until the mirror is seen to have it.
    unseen: Mutex<Option<(TransactionId, Instant)>>,
    decimals: Mutex<HashMap<Address, u32>>,
    is_nft: Mutex<HashMap<EntityId, bool>>,
    rate: Mutex<Option<(ExchangeRate, Instant)>>,
}

fn unavailable(problem: &str) -> Error {
    Error::new(
        codes::MIRROR_UNAVAILABLE,
        format!("the mirror node {problem}"),
    )
}

impl MirrorClient {
    pub(super) fn new(mirror: impl Mirror) -> Self {
        Self(Arc::new(Shared {
            mirror: Box::new(mirror),
            unseen: Mutex::default(),
            decimals: Mutex::default(),
            is_nft: Mutex::default(),
            rate: Mutex::default(),
        }))
    }

    /// Reads something that changes, once the mirror shows what this toolkit has just done.
    /// `None` is a 404.
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        self.catch_up().await;
        self.get_as_is(path).await
    }

    /// Reads something for which an answer a few seconds old will do. It waits for the mirror
    /// only if the thing is missing and may just have been made.
    pub async fn look_up<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        let was_behind = self.lags_behind().is_some();
        match self.get_as_is(path).await? {
            None if was_behind => self.get(path).await,
            found => Ok(found),
        }
    }

    /// Runs a contract function without a transaction. The inner error is the data it reverted with.
    pub async fn call_contract(
        &self,
        to: [u8; 20],
        from: Option<[u8; 20]>,
        data: &[u8],
    ) -> Result<Result<Vec<u8>, Vec<u8>>> {
        let hex = |bytes: &[u8]| format!("0x{}", hex::encode(bytes));
        let mut request =
            json!({ "to": hex(&to), "data": hex(data), "block": "latest", "estimate": false });
        if let Some(from) = from {
            request["from"] = hex(&from).into();
        }
        self.catch_up().await;
        let reply = self
            .request(
                "/api/v1/contracts/call",
                Some(request.to_string().as_bytes()),
            )
            .await?;
        let bytes = |value: &Value| value.as_str().and_then(unhex);
        if reply.status == 400 {
            let error = reply.first_error();
            if error["message"]
                .as_str()
                .is_some_and(|message| message.starts_with("CONTRACT_"))
            {
                return Ok(Err(bytes(&error["data"]).unwrap_or_default()));
            }
        }
        let result = reply
            .parse::<Value>()?
            .and_then(|reply| bytes(&reply["result"]));
        result
            .map(Ok)
            .ok_or_else(|| unavailable("gave no result for a contract call"))
    }

    /// The number of the account or contract at `address`; `None` if nothing is there yet.
    pub async fn resolve(&self, address: Address) -> Result<Option<EntityId>> {
        let key = match address {
            Address::Id(id) => return Ok(Some(id)),
            Address::Evm(_) => return self.holder_of(&address.to_string()).await,
            Address::Key(key) => key,
        };
        let holder = self
            .holder_of(&BASE32_NOPAD.encode(&key_alias(key)))
            .await?;
        // The network also takes an ECDSA key for the EVM address that it controls.
        match (holder, key.to_evm_address()) {
            (None, Some(address)) => self.holder_of(&address.to_string()).await,
            _ => Ok(holder),
        }
    }

    /// Not cached: an alias passes to a new account when its holder is deleted.
    async fn holder_of(&self, alias: &str) -> Result<Option<EntityId>> {
        let account = self
            .look_up::<records::Account>(&format!("/api/v1/accounts/{alias}?transactions=false"))
            .await?;
        Ok(account.map(|account| account.account))
    }

    /// A Hedera token's decimals. It is an error if the token or its decimals are unknown.
    pub async fn token_decimals(&self, token: EntityId) -> Result<u32> {
        if let Some(decimals) = self.0.decimals.lock().get(&token.into()) {
            return Ok(*decimals);
        }
        let record = self
            .token(token)
            .await?
            .ok_or_else(|| not_found("token", token))?;
        record.decimals().ok_or_else(|| {
            unavailable(&format!("does not say how many decimals token {token} has"))
        })
    }

    /// Whether a Hedera token is an NFT collection. It is an error if the token is unknown.
    pub async fn is_nft(&self, token: EntityId) -> Result<bool> {
        if let Some(is_nft) = self.0.is_nft.lock().get(&token) {
            return Ok(*is_nft);
        }
        let record = self.token(token).await?;
        let is_nft = record.ok_or_else(|| not_found("token", token))?.is_nft();
        remember(&self.0.is_nft, token, is_nft);
        Ok(is_nft)
    }

    /// What the `decimals()` of the contract at this EVM address returns; `None` if it has no
    /// such function.
    pub async fn erc20_decimals(&self, contract: [u8; 20]) -> Result<Option<u32>> {
        let key = Address::from_evm(contract);
        if let Some(decimals) = self.0.decimals.lock().get(&key) {
            return Ok(Some(*decimals));
        }
        let word = self
            .call_contract(contract, None, &ERC20_DECIMALS)
            .await?
            .unwrap_or_default();
        let decimals = match word.strip_prefix(&[0; 31]) {
            Some([decimals]) => u32::from(*decimals),
            _ => return Ok(None),
        };
        remember(&self.0.decimals, key, decimals);
        Ok(Some(decimals))
    }

    /// The current exchange rate, at most a minute old.
    pub async fn exchange_rate(&self) -> Result<ExchangeRate> {
        #[derive(Deserialize)]
        struct Rates {
            current_rate: ExchangeRate,
        }
        if let Some((rate, _)) = self
            .0
            .rate
            .lock()
            .filter(|(_, read)| read.elapsed() < RATE_LIFETIME)
        {
            return Ok(rate);
        }
        let rates = self
            .get_as_is::<Rates>("/api/v1/network/exchangerate")
            .await?;
        let rate = rates
            .ok_or_else(|| unavailable("has no exchange rate"))?
            .current_rate;
        *self.0.rate.lock() = Some((rate, Instant::now()));
        Ok(rate)
    }

    /// The plain public keys in an account's key: one, unless it is a list or threshold.
    pub async fn account_keys(&self, account: EntityId) -> Result<Vec<PublicKey>> {
        let record = self
            .look_up::<records::Account>(&format!("/api/v1/accounts/{account}?transactions=false"))
            .await?;
        let key = record.ok_or_else(|| not_found("account", account))?.key;
        Ok(key.map(|key| key.members()).unwrap_or_default())
    }

    /// A token's decimals, if they have been read before.
    pub(crate) fn known_decimals(&self, token: EntityId) -> Option<u32> {
        self.0.decimals.lock().get(&token.into()).copied()
    }

    pub(crate) async fn token(&self, token: EntityId) -> Result<Option<records::Token>> {
        let record = self
            .look_up::<records::Token>(&format!("/api/v1/tokens/{token}"))
            .await?;
        if let Some(decimals) = record.as_ref().and_then(records::Token::decimals) {
            remember(&self.0.decimals, token.into(), decimals);
        }
        Ok(record)
    }

    /// Reads without regard to lag.
    pub(crate) async fn get_as_is<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        self.request(path, None).await?.parse()
    }

    /// [`get_as_is`](Self::get_as_is) with no retry.
    pub(crate) async fn get_once<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        self.0.mirror.request(path, None).await?.parse()
    }

    /// Drops all that was learned of a ledger that is gone.
    pub(crate) fn forget(&self) {
        self.0.decimals.lock().clear();
        self.0.is_nft.lock().clear();
        (*self.0.unseen.lock(), *self.0.rate.lock()) = (None, None);
    }

    pub(crate) async fn request(&self, path: &str, body: Option<&[u8]>) -> Result<MirrorReply> {
        let deadline = Instant::now() + PATIENCE;
        let mut pause = Duration::from_millis(50);
        let mut failures = 0;
        loop {
            let reply = timeout_at(deadline, self.0.mirror.request(path, body)).await;
            let reply = reply.map_err(|_| unavailable("did not answer in time"))?;
            let wait = match &reply {
                Ok(MirrorReply {
                    status: 429,
                    retry_after,
                    ..
                }) => retry_after.unwrap_or(pause).max(pause),
                Ok(MirrorReply {
                    status: 500 | 502..=504,
                    ..
                })
                | Err(_)
                    if failures < 2 =>
                {
                    failures += 1;
                    pause
                }
                _ => return reply,
            };
            if wait >= deadline.saturating_duration_since(Instant::now()) {
                return reply;
            }
            sleep(wait).await;
            pause *= 2;
        }
    }

    /// Notes a transaction that reached consensus `ago`, for later reads to wait for.
    pub(crate) fn expect(&self, id: TransactionId, ago: Duration) {
        *self.0.unseen.lock() = Instant::now().checked_sub(ago).map(|at| (id, at));
    }

    /// A recent transaction of ours that the mirror has not been seen to have.
    pub(crate) fn lags_behind(&self) -> Option<(TransactionId, Instant)> {
        self.0
            .unseen
            .lock()
            .filter(|(_, at)| at.elapsed() < LAG_MEMORY)
    }

    /// Whether a read has waited for the mirror in vain, so that its answer may be stale.
    pub(crate) fn is_stale(&self) -> bool {
        self.lags_behind()
            .is_some_and(|(_, at)| at.elapsed() >= LAG_WAIT)
    }

    async fn catch_up(&self) {
        let Some((id, at)) = self.lags_behind() else {
            return;
        };
        let path = format!("/api/v1/transactions/{}", id.to_mirror_form());
        let mut pause = Duration::from_millis(100);
        loop {
            match self.request(&path, None).await.map(|reply| reply.status) {
                Ok(200) => break,
                Ok(404) if at.elapsed() < LAG_WAIT => sleep(pause).await,
                // The read that follows reports a mirror that is failing.
                _ => return,
            }
            pause = (pause * 2).min(Duration::from_millis(800));
        }
        self.0.unseen.lock().take_if(|(newest, _)| *newest == id);
    }
}

pub(crate) fn not_found(what: &str, id: impl std::fmt::Display) -> Error {
    Error::new(
        codes::NOT_FOUND,
        format!("there is no {what} {id} on this network; check the id"),
    )
}

fn remember<K: Eq + Hash, V>(cache: &Mutex<HashMap<K, V>>, key: K, value: V) {
    let mut cache = cache.lock();
    if cache.len() >= CACHE_ENTRIES {
        cache.clear();
    }
    cache.insert(key, value);
}
