//! What Effects need to know beyond the body, and how the mirror node is asked for it.

use std::collections::{BTreeSet, HashMap, HashSet};

use alloy_primitives::{B256, FixedBytes};
use alloy_sol_types::{SolCall, sol};
use futures_util::{StreamExt, TryStreamExt, stream};
use prost::Message;
use serde_json::Value;

use super::read::{self, Reading};
use super::{Party, samples};
use crate::network::{AT_ONCE, Priced, not_found, records};
use crate::wire::{Body, pb};
use crate::{
    Address, Context, EntityId, Error, ExchangeRate, MirrorClient, Needs, PublicKey, Result,
    TransactionId, codes,
};

const ERC721_INTERFACE: [u8; 4] = [0x80, 0xac, 0x58, 0xcd];

sol! {
    function supportsInterface(bytes4 id);
}

/// A question for the mirror node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Want {
    /// The account that has this EVM address or key as its alias.
    Alias(Party),
    /// This account's key.
    Key(EntityId),
    Token(EntityId),
    /// Whether this account is associated with this token.
    Holding(EntityId, EntityId),
    Topic(EntityId),
    Schedule(EntityId),
    Contract(Address),
    /// What kind of token answers at this id, and at this EVM address if it is a contract.
    Standard(EntityId, Option<[u8; 20]>),
}

impl Want {
    /// A payment can create an account or an association, and a signature can release a
    /// schedule's fee, which falls on whoever has the key of its payer. Custom fees raise the network's.
    pub(super) fn bears_on_fees(self) -> bool {
        matches!(
            self,
            Self::Alias(_)
                | Self::Holding(..)
                | Self::Schedule(_)
                | Self::Key(_)
                | Self::Token(_)
                | Self::Topic(_)
        )
    }
}

/// The answer to a [`Want`].
pub(super) enum Fact {
    /// The mirror has none, and that is no fault.
    Absent,
    Account(EntityId),
    Key(records::Account),
    Token(Box<records::Token>),
    /// With the mirror node's record of that.
    Associated(Value),
    Topic(records::Topic),
    Schedule(records::Schedule),
    Contract(records::Contract),
    Erc20 {
        decimals: u32,
    },
    Erc721,
}

/// All that [`read`] knows but the body. What has been looked up for a plan is not looked up again.
pub(crate) struct Facts {
    pub(super) payer: EntityId,
    /// The configured account, if it is not the payer. One that a caller names is not ours.
    pub(super) account: Option<EntityId>,
    pub(super) key: Option<PublicKey>,
    /// Whether someone else pays the network's fees, as a seller's facilitator does.
    pub(crate) is_sponsored: bool,
    pub(super) trusted: Vec<Address>,
    pub(super) trusted_issuers: BTreeSet<EntityId>,
    pub(super) rate: Option<ExchangeRate>,
    pub(super) found: HashMap<Want, Fact>,
    /// `None` where the mirror node gives no price.
    pub(super) quotes: HashMap<Priced, Option<u128>>,
}

impl Facts {
    pub(crate) fn new(needs: &Needs, cx: &Context) -> Result<Self> {
        Ok(Self {
            account: cx.setting.account.filter(|_| cx.caller.is_none()),
            key: cx.known_key(),
            trusted: needs.contracts.clone(),
            trusted_issuers: needs.trusted_issuers.clone(),
            ..Self::none(cx.payer()?)
        })
    }

    /// For a transaction whose id has been changed to name `payer`.
    pub(crate) fn paid_by(self, payer: EntityId) -> Self {
        Self {
            payer,
            account: Some(self.payer),
            ..self
        }
    }

    pub(super) fn none(payer: EntityId) -> Self {
        Self {
            payer,
            account: None,
            key: None,
            is_sponsored: false,
            trusted: Vec::new(),
            trusted_issuers: BTreeSet::new(),
            rate: None,
            found: HashMap::new(),
            quotes: HashMap::new(),
        }
    }

    /// Each account and token that was asked about, with the record of their association.
    pub(crate) fn holdings(&self) -> impl Iterator<Item = (EntityId, EntityId, Option<&Value>)> {
        self.found.iter().filter_map(|found| match found {
            (Want::Holding(account, token), Fact::Associated(record)) => {
                Some((*account, *token, Some(record)))
            }
            (Want::Holding(account, token), _) => Some((*account, *token, None)),
            _ => None,
        })
    }

    /// From then on readings have fees in HBAR.
    pub(super) async fn read_rate(&mut self, cx: &Context) -> Result<ExchangeRate> {
        match self.rate {
            Some(rate) => Ok(rate),
            None => Ok(*self.rate.insert(cx.mirror().exchange_rate().await?)),
        }
    }

    /// Reads `bodies` until no needed fact is lacking. Facts lead to others only a few steps deep:
    /// a schedule to its contract, that to its token, that to the tokens of its fees.
    pub(super) async fn read(
        &mut self,
        bodies: &[Body],
        is_needed: impl Fn(&Want) -> bool,
        cx: &Context,
    ) -> Result<Vec<Reading>> {
        loop {
            let mut wants = HashSet::new();
            let read = |body| read::read(body, self, &mut wants);
            let mut readings: Vec<_> = bodies.iter().map(read).collect();
            wants.retain(&is_needed);
            // Boxed, so that a call with nothing to look up does not carry these futures' size.
            if !wants.is_empty() {
                self.found
                    .extend(Box::pin(fetch_all(wants, cx.mirror())).await?);
                continue;
            }
            // Last, as a price depends on the other facts.
            let unquoted = readings.iter_mut().flat_map(|it| it.unquoted.drain(..));
            let unquoted: HashMap<_, _> = unquoted.collect();
            if unquoted.is_empty() {
                return Ok(readings);
            }
            self.quotes
                .extend(Box::pin(quote_all(unquoted, self.payer, cx)).await);
        }
    }
}

async fn quote_all(
    samples: HashMap<Priced, Body>,
    payer: EntityId,
    cx: &Context,
) -> Vec<(Priced, Option<u128>)> {
    let quote = |(priced, body)| async move {
        let sample = || {
            let valid_start = cx.now();
            samples::transaction(&body, TransactionId { payer, valid_start })
        };
        (priced, cx.mirror().price(priced, sample).await)
    };
    let quotes = stream::iter(samples).map(quote);
    quotes.buffer_unordered(AT_ONCE).collect().await
}

async fn fetch_all(wants: HashSet<Want>, mirror: &MirrorClient) -> Result<Vec<(Want, Fact)>> {
    let fetches =
        stream::iter(wants).map(|want| async move { Ok((want, fetch(want, mirror).await?)) });
    fetches.buffer_unordered(AT_ONCE).try_collect().await
}

async fn fetch(want: Want, mirror: &MirrorClient) -> Result<Fact> {
    Ok(match want {
        Want::Alias(party) => account_with_alias(party, mirror)
            .await?
            .map_or(Fact::Absent, Fact::Account),
        Want::Key(account) => mirror
            .look_up::<records::Account>(&format!("/api/v1/accounts/{account}?transactions=false"))
            .await?
            .map_or(Fact::Absent, Fact::Key),
        Want::Token(id) => token(id, mirror)
            .await?
            .ok_or_else(|| not_found("token", id))?,
        Want::Holding(account, token) => {
            let path = format!("/api/v1/accounts/{account}/tokens?token.id={token}");
            let holdings = mirror.look_up::<records::Holdings>(&path).await?;
            (holdings.and_then(|it| it.of(token))).map_or(Fact::Absent, Fact::Associated)
        }
        Want::Topic(id) => Fact::Topic(
            mirror
                .look_up(&format!("/api/v1/topics/{id}"))
                .await?
                .ok_or_else(|| not_found("topic", id))?,
        ),
        Want::Schedule(id) => {
            let schedule = mirror.look_up(&format!("/api/v1/schedules/{id}")).await?;
            Fact::Schedule(schedule.ok_or_else(|| not_found("schedule", id))?)
        }
        Want::Contract(address) => mirror
            .look_up(&format!("/api/v1/contracts/{address}"))
            .await?
            .map_or(Fact::Absent, Fact::Contract),
        // A Hedera token answers ERC calls too.
        Want::Standard(id, None) => token(id, mirror).await?.unwrap_or(Fact::Absent),
        Want::Standard(_, Some(contract)) => standard(contract, mirror).await?,
    })
}

async fn token(id: EntityId, mirror: &MirrorClient) -> Result<Option<Fact>> {
    match mirror.token(id).await? {
        Some(token) if token.decimals().is_none() => {
            let message = format!("the mirror node does not say how many decimals token {id} has");
            Err(Error::new(codes::MIRROR_UNAVAILABLE, message))
        }
        token => Ok(token.map(Box::new).map(Fact::Token)),
    }
}

/// ERC-20 and ERC-721 share selectors, whose number is an amount in one and a serial in the other.
/// Some collections have `decimals()` as well, so they are asked about first.
async fn standard(contract: [u8; 20], mirror: &MirrorClient) -> Result<Fact> {
    let question = supportsInterfaceCall {
        id: FixedBytes(ERC721_INTERFACE),
    }
    .abi_encode();
    if mirror
        .ask_contract(contract, &question)
        .await?
        .is_some_and(|answer| answer == B256::with_last_byte(1).0)
    {
        return Ok(Fact::Erc721);
    }
    Ok(mirror
        .erc20_decimals(contract)
        .await?
        .map_or(Fact::Absent, |decimals| Fact::Erc20 { decimals }))
}

async fn account_with_alias(party: Party, mirror: &MirrorClient) -> Result<Option<EntityId>> {
    match party {
        Party::Account(address) => mirror.resolve(address).await,
        Party::Key(key) => {
            let alias = data_encoding::BASE32_NOPAD.encode(&pb::Key::from(key).encode_to_vec());
            let account = mirror
                .look_up::<records::Account>(&format!(
                    "/api/v1/accounts/{alias}?transactions=false"
                ))
                .await?;
            match (account, key.to_evm_address()) {
                (Some(account), _) => Ok(Some(account.account)),
                (None, Some(address)) => mirror.resolve(address).await,
                (None, None) => Ok(None),
            }
        }
        Party::Nobody | Party::Unknown => Ok(None),
    }
}
