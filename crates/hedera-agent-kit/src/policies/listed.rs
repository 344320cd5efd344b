//! Lists of accounts and keys, matched however an account is spelled.

use std::collections::HashSet;
use std::fmt::Display;

use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use hak_core::text::quote;
use hak_core::{Address, Context, EntityId, Error, Party, PublicKey, Result, codes};
use serde_json::Value;

/// A public mirror node allows about 50 requests a second.
const PARALLEL_LOOK_UPS: usize = 8;

#[derive(Clone, Debug, Default)]
pub(super) struct Listed {
    pub(super) in_order: Vec<Party>,
    parties: HashSet<Party>,
    has_evm_addresses: bool,
    /// Whether it has all the owner's contacts too.
    pub(super) has_contacts: bool,
}

impl Listed {
    pub(super) fn parse(entries: impl IntoIterator<Item = impl Display>) -> Result<Self> {
        let entries = entries.into_iter().map(|entry| entry.to_string());
        let (contacts, entries): (Vec<_>, Vec<_>) = entries.partition(|it| is_my_contacts(it));
        let in_order = entries.iter().map(|entry| parse_party(entry));
        let in_order: Vec<_> = in_order.collect::<Result<_>>()?;
        let has_evm_addresses = in_order
            .iter()
            .any(|party| matches!(party, Party::Account(Address::Evm(_))));
        Ok(Self {
            parties: in_order.iter().copied().collect(),
            in_order,
            has_evm_addresses,
            has_contacts: !contacts.is_empty(),
        })
    }

    pub(super) fn with_contacts(self) -> Self {
        Self {
            has_contacts: true,
            ..self
        }
    }

    /// Its entries, in words.
    pub(super) fn entries(&self) -> Vec<String> {
        let contacts = self.has_contacts.then(|| "the owner's contacts".to_owned());
        let others = self.in_order.iter().map(Party::to_string);
        contacts.into_iter().chain(others).collect()
    }

    fn contains(&self, party: Party, cx: &Context) -> bool {
        let is_contact = matches!(party, Party::Account(it) if cx.names().of_account(it).is_some());
        self.parties.contains(&party) || (self.has_contacts && is_contact)
    }

    /// The first of `parties` that is on the list if `is_listed`, or else the first that is not.
    pub(super) async fn find(
        &self,
        parties: Vec<Party>,
        is_listed: bool,
        cx: &Context,
    ) -> Result<Option<Party>> {
        let mut answers = Box::pin(self.check(parties, cx));
        while let Some((party, holds)) = answers.try_next().await? {
            if holds == is_listed {
                return Ok(Some(party));
            }
        }
        Ok(None)
    }

    /// Those of `parties` that are not on the list.
    pub(super) async fn without(&self, parties: Vec<Party>, cx: &Context) -> Result<Vec<Party>> {
        let answers: Vec<_> = self.check(parties, cx).try_collect().await?;
        let unlisted = answers.into_iter().filter(|(_, holds)| !holds);
        Ok(unlisted.map(|(party, _)| party).collect())
    }

    /// Each of `parties` in turn, with whether it is on the list.
    fn check(
        &self,
        parties: Vec<Party>,
        cx: &Context,
    ) -> impl Stream<Item = Result<(Party, bool)>> + Send {
        let has_addresses =
            self.has_evm_addresses || (self.has_contacts && cx.names().has_evm_contacts());
        let answer = move |party| async move {
            Ok(match has_addresses {
                true => (party, self.holds(party, cx).await?),
                false => (party, self.contains(party, cx)),
            })
        };
        stream::iter(parties)
            .map(answer)
            .buffered(PARALLEL_LOOK_UPS)
    }

    /// The account's own address is looked up, and not each listed one: a list can be long.
    async fn holds(&self, party: Party, cx: &Context) -> Result<bool> {
        let alias = match party {
            _ if self.contains(party, cx) => return Ok(true),
            Party::Key(key) => key.to_evm_address(),
            Party::Account(Address::Id(id)) => {
                let account = cx
                    .mirror()
                    .look_up::<Value>(&format!("/api/v1/accounts/{id}?transactions=false"))
                    .await?;
                account.and_then(|account| account["evm_address"].as_str()?.parse().ok())
            }
            _ => None,
        };
        Ok(alias.is_some_and(|alias| self.contains(Party::Account(alias), cx)))
    }

    /// The keys that the listed accounts have now.
    pub(super) async fn account_keys(&self, cx: &Context) -> Result<Vec<PublicKey>> {
        let keys_of = |party: Party| async move {
            let Party::Account(address) = party else {
                return Ok(Vec::new());
            };
            let Some(account) = cx.mirror().resolve(address).await? else {
                return Ok(Vec::new());
            };
            match cx.mirror().account_keys(account).await {
                Err(error) if error.code() == codes::NOT_FOUND => Ok(Vec::new()),
                keys => keys,
            }
        };
        stream::iter(self.in_order.clone())
            .map(keys_of)
            .buffer_unordered(PARALLEL_LOOK_UPS)
            .try_concat()
            .await
    }
}

pub(super) fn is_my_contacts(entry: &str) -> bool {
    let words = entry.split_whitespace().map(str::to_ascii_lowercase);
    words.eq(["my", "contacts"])
}

fn parse_party(text: &str) -> Result<Party> {
    match parse_address(text) {
        Ok(address) => Ok(Party::Account(address)),
        // No public key is as short as an EVM address, whose checksum may be what is wrong.
        Err(error) if text.contains('.') || matches!(text.trim().len(), 40 | 42) => Err(error),
        Err(_) => text.parse().map(Party::Key).map_err(|_| {
            let forms = "write an id such as \"0.0.1234\", an EVM address, or a public key in hex, or a name from [contacts]";
            Error::config(format!("{} is not an account; {forms}", quote(text)))
        }),
    }
}

pub(super) fn parse_address(text: &str) -> Result<Address> {
    let address = if text.contains('-') {
        EntityId::on_any_network(text).map(Address::Id)
    } else {
        text.parse()
    };
    match address {
        // Effects name an account by its number, so such an entry would never match.
        Ok(Address::Key(_)) => Err(Error::config(
            "a public-key alias cannot be listed; write the account's id, such as \"0.0.1234\"",
        )),
        address => address.map_err(|error| Error::config(error.message())),
    }
}

pub(super) fn parse_id(text: &str) -> Result<EntityId> {
    let not_an_id = || {
        Error::config(format!(
            "{} is an EVM address; write its id, such as \"0.0.1234\"",
            quote(text)
        ))
    };
    match parse_address(text) {
        Ok(address) => address.id().ok_or_else(not_an_id),
        Err(_) => EntityId::on_any_network(text).map_err(|error| Error::config(error.message())),
    }
}
