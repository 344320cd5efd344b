//! Reading from the mirror node: waiting out its lag, and caches of what cannot change.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use data_encoding::BASE32_NOPAD;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::http::HttpMirror;
use super::known::{KnownContracts, remember};
use super::pacer::{Pacer, Priority};
use super::quotes::{ExchangeRate, Priced, Quotes};
use super::records;
use super::requests::{Mirror, Requests, unavailable};
use crate::id::key_alias;
use crate::text::unhex;
use crate::wire::is_status_name;
use crate::{Address, EntityId, Error, PublicKey, Result, TransactionId, codes};

/// How long after a write a read waits for the mirror to show it.
const LAG_WAIT: Duration = Duration::from_secs(12);
/// How long after a write a read still asks whether the mirror shows it.
const LAG_MEMORY: Duration = Duration::from_secs(120);
const ERC20_DECIMALS: [u8; 4] = [0x31, 0x3c, 0xe5, 0x67];

/// A network's mirror node. Paths start with `/api/v1`.
#[derive(Clone)]
pub struct MirrorClient(Arc<Shared>);

struct Shared {
    requests: Requests,
    /// The scheme, host and port, if it is reached over HTTP.
    origin: Option<String>,
    is_authentic: bool,
    /// Our newest transaction, until the mirror is seen to have it.
    unseen: Mutex<Option<(TransactionId, Instant)>>,
    decimals: Mutex<HashMap<Address, u32>>,
    is_nft: Mutex<HashMap<EntityId, bool>>,
    /// The EVM address of each account that has been seen.
    aliases: Mutex<HashMap<EntityId, Option<Address>>>,
    contracts: KnownContracts,
    quotes: LazyLock<Quotes>,
}

impl Shared {
    fn new(mirror: impl Mirror, pacer: Option<Arc<Pacer>>) -> Self {
        let mirror = Box::new(mirror);
        Self {
            requests: Requests { mirror, pacer },
            origin: None,
            is_authentic: true,
            unseen: Mutex::default(),
            decimals: Mutex::default(),
            is_nft: Mutex::default(),
            aliases: Mutex::default(),
            contracts: KnownContracts::default(),
            quotes: LazyLock::new(Quotes::new),
        }
    }
}

impl MirrorClient {
    pub(super) fn new(mirror: impl Mirror) -> Self {
        Self(Arc::new(Shared::new(mirror, None)))
    }

    pub(super) fn over_http(mirror: HttpMirror, pacer: Arc<Pacer>) -> Self {
        Self(Arc::new(Shared {
            origin: Some(mirror.origin()),
            is_authentic: mirror.is_authentic(),
            ..Shared::new(mirror, Some(pacer))
        }))
    }

    pub(super) fn contracts(&self) -> &KnownContracts {
        &self.0.contracts
    }

    pub(crate) fn origin(&self) -> Option<&str> {
        self.0.origin.as_deref()
    }

    /// Whether nobody on the way can forge its answers.
    pub(super) fn is_authentic(&self) -> bool {
        self.0.is_authentic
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
    /// Any other failure, such as `INSUFFICIENT_GAS`, is an error with that code.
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
        let (path, request) = ("/api/v1/contracts/call", request.to_string());
        let reply = (self.0.requests)
            .send(Priority::Ordinary, path, Some(request.as_bytes()))
            .await?;
        let bytes = |value: &Value| value.as_str().and_then(unhex);
        let error = match reply.status {
            400 => reply.first_error(),
            _ => Value::Null,
        };
        match error["message"].as_str() {
            Some(status) if status.starts_with("CONTRACT_") => {
                return Ok(Err(bytes(&error["data"]).unwrap_or_default()));
            }
            None | Some("BUSY" | "FAIL_INVALID" | "THROTTLED_AT_CONSENSUS") => {}
            Some(status) if is_status_name(status) => {
                let message = format!("the mirror node ran the call, and it failed with {status}");
                return Err(Error::new(status.to_owned(), message));
            }
            Some(_) => {}
        }
        let result = reply
            .parse::<Value>()?
            .and_then(|reply| bytes(&reply["result"]));
        result
            .map(Ok)
            .ok_or_else(|| unavailable("gave no result for a contract call"))
    }

    /// What a contract answers to a question that it may not know. `None` if the call fails in any way.
    pub(crate) async fn ask_contract(&self, to: [u8; 20], data: &[u8]) -> Result<Option<Vec<u8>>> {
        match self.call_contract(to, None, data).await {
            Err(error) if is_status_name(error.code()) => Ok(None),
            outcome => Ok(outcome?.ok()),
        }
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
        Ok(account.map(|account| {
            remember(&self.0.aliases, account.account, account.evm_address);
            account.account
        }))
    }

    /// The EVM address of an account, if it has been looked up.
    pub(crate) fn known_alias(&self, account: EntityId) -> Option<Address> {
        *self.0.aliases.lock().get(&account)?
    }

    /// Makes an account's EVM address [known](Self::known_alias), if the mirror node answers.
    pub(crate) async fn learn_alias(&self, account: EntityId) {
        self.evm_address(account).await.ok();
    }

    /// The EVM address of an account, which never changes.
    pub(crate) async fn evm_address(&self, account: EntityId) -> Result<Option<Address>> {
        if !self.0.aliases.lock().contains_key(&account) {
            self.holder_of(&account.to_string()).await?;
        }
        Ok(self.known_alias(account))
    }

    /// The address by which contracts know an account.
    pub(crate) async fn evm_address_of(&self, account: EntityId) -> Result<[u8; 20]> {
        if self.known_alias(account).is_none() {
            self.holder_of(&account.to_string()).await?;
        }
        Ok(match self.known_alias(account) {
            Some(Address::Evm(alias)) => alias,
            _ => account.to_evm_address(),
        })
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
            .ask_contract(contract, &ERC20_DECIMALS)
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
        Box::pin(self.0.quotes.rate(&self.0.requests)).await
    }

    /// See [`Quotes::price`].
    pub(crate) async fn price(
        &self,
        priced: Priced,
        sample: impl FnOnce() -> Vec<u8>,
    ) -> Option<u128> {
        Box::pin(self.0.quotes.price(&self.0.requests, priced, sample)).await
    }

    /// Has the exchange rate and the prices read again.
    pub(crate) fn forget_prices(&self) {
        self.0.quotes.forget();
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
        (self.0.requests.send(Priority::Ordinary, path, None).await?).parse()
    }

    /// [`get_as_is`](Self::get_as_is) ahead of other look-ups, for what settles a payment.
    pub(crate) async fn get_first<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        (self.0.requests.send(Priority::First, path, None).await?).parse()
    }

    /// [`get_as_is`](Self::get_as_is) with no queue and no retry.
    pub(crate) async fn get_once<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        self.0.requests.mirror.request(path, None).await?.parse()
    }

    /// Drops all that was learned of a ledger that is gone.
    pub(crate) fn forget(&self) {
        self.0.decimals.lock().clear();
        self.0.is_nft.lock().clear();
        self.0.aliases.lock().clear();
        self.0.contracts.forget();
        *self.0.unseen.lock() = None;
        self.forget_prices();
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

    pub(crate) async fn catch_up(&self) {
        let Some((id, at)) = self.lags_behind() else {
            return;
        };
        let path = format!("/api/v1/transactions/{}", id.to_mirror_form());
        let mut pause = Duration::from_millis(100);
        loop {
            let reply = self.0.requests.send(Priority::Ordinary, &path, None).await;
            match reply.map(|reply| reply.status) {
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
