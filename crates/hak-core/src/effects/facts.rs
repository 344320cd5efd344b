//! What Effects need to know beyond the body, and how the mirror node is asked for it.

use std::collections::{BTreeSet, HashMap, HashSet};

use futures_util::{StreamExt, TryStreamExt, stream};
use prost::Message;
use serde_json::Value;

use super::read::{self, Reading};
use super::{Party, samples};
use crate::contracts::{self, Signature};
use crate::network::{AT_ONCE, Fungible, Priced, not_found, records};
use crate::wire::{Body, pb};
use crate::{
    Address, Context, Contracts, EntityId, Error, ExchangeRate, MirrorClient, Needs, PublicKey,
    Result, TransactionId, codes,
};

/// A question for the mirror node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Want {
    /// The account that has this EVM address or key as its alias.
    Alias(Party),
    /// The address by which contracts know this account.
    EvmAddress(EntityId),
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
    /// The fungible token that a described contract is told of by this address.
    Fungible(Address),
    /// The token that stands for HBAR in this router's pools.
    WrappedHbar(EntityId),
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
    EvmAddress(Address),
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
    Fungible(Fungible),
    WrappedHbar([u8; 20]),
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
    pub(super) contracts: Contracts,
    /// The functions that the owner's policies name, and the one that the agent says it calls.
    signatures: Vec<Signature>,
    agents_signature: Option<Signature>,
    pub(super) rate: Option<ExchangeRate>,
    pub(super) found: HashMap<Want, Fact>,
    /// `None` where the mirror node gives no price.
    pub(super) quotes: HashMap<Priced, Option<u128>>,
}

impl Facts {
    pub(crate) fn new(needs: &Needs, cx: &Context) -> Result<Self> {
        // An address passes to another account only if its own is deleted, and the call then fails.
        let (mirror, payer) = (cx.mirror(), cx.payer()?);
        let described = cx
            .contracts
            .ids()
            .filter_map(|it| mirror.known_contract(it));
        let described = described.map(|it| (Address::from_evm(it.evm_address()), it.contract_id));
        let aliases = described.chain(mirror.known_alias(payer).zip(Some(payer)));
        let alias = |(address, id)| (Want::Alias(Party::Account(address)), Fact::Account(id));
        let signatures = needs.functions.iter().flat_map(|it| Signature::parse(it));
        Ok(Self {
            contracts: cx.contracts.clone(),
            signatures: signatures.collect(),
            found: aliases.map(alias).collect(),
            account: cx.setting.account.filter(|_| cx.caller.is_none()),
            key: cx.known_key(),
            trusted: needs.contracts.clone(),
            trusted_issuers: needs.trusted_issuers.clone(),
            ..Self::none(payer)
        })
    }

    /// Takes note of the signature that a tool was given. It only names what the data is found to fit.
    pub(crate) fn hear_of(&mut self, signature: &str) {
        self.agents_signature = Signature::parse(signature).ok();
    }

    /// A function of `contract`, and whether only the agent says so.
    pub(super) fn signature(
        &self,
        contract: Address,
        selector: [u8; 4],
    ) -> Option<(&Signature, bool)> {
        let is_it = |it: &&Signature| it.selector() == selector;
        let described = contract.id().and_then(|id| self.contracts.get(id));
        let known = (described.and_then(|it| it.signature(selector)))
            .or_else(|| contracts::well_known(selector))
            .or_else(|| self.signatures.iter().find(is_it));
        let agents = self.agents_signature.iter().find(is_it);
        known.map(|it| (it, false)).or(agents.map(|it| (it, true)))
    }

    /// The id of an account, contract or token, if it has been looked up by `address`.
    pub(super) fn known_id(&self, address: Address) -> Address {
        let wants = [
            Want::Alias(Party::Account(address)),
            Want::Fungible(address),
        ];
        let id = |want| match self.found.get(want)? {
            Fact::Account(id) | Fact::Fungible(Fungible { id, .. }) => Some((*id).into()),
            _ => None,
        };
        wants.iter().find_map(id).unwrap_or(address)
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
            contracts: Contracts::default(),
            signatures: Vec::new(),
            agents_signature: None,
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
                self.found.extend(Box::pin(fetch_all(wants, cx)).await?);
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

async fn fetch_all(wants: HashSet<Want>, cx: &Context) -> Result<Vec<(Want, Fact)>> {
    let fetches = stream::iter(wants).map(|want| async move { Ok((want, fetch(want, cx).await?)) });
    fetches.buffer_unordered(AT_ONCE).try_collect().await
}

async fn fetch(want: Want, cx: &Context) -> Result<Fact> {
    let mirror = cx.mirror();
    Ok(match want {
        Want::Alias(party) => account_with_alias(party, mirror)
            .await?
            .map_or(Fact::Absent, Fact::Account),
        Want::EvmAddress(account) => {
            (mirror.evm_address(account).await?).map_or(Fact::Absent, Fact::EvmAddress)
        }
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
            .contract(address)
            .await?
            .map_or(Fact::Absent, Fact::Contract),
        // A Hedera token answers ERC calls too.
        Want::Standard(id, None) => token(id, mirror).await?.unwrap_or(Fact::Absent),
        Want::Standard(_, Some(contract)) => standard(contract, mirror).await?,
        Want::Fungible(address) => {
            (mirror.fungible(address).await?).map_or(Fact::Absent, Fact::Fungible)
        }
        Want::WrappedHbar(id) => match cx.contracts.routers().find(|it| it.id == id) {
            Some(router) => {
                (router.wrapped_hbar(mirror).await?).map_or(Fact::Absent, Fact::WrappedHbar)
            }
            None => Fact::Absent,
        },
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
    if mirror.is_erc721(contract).await? {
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
