//! The assets, parties and things that Effects speak of. Their spellings are stored in the journal.

use std::fmt;
use std::str::FromStr;

use crate::text::{quote, serde_as_text};
use crate::{Address, EntityId, Error, PublicKey, Result};

/// Something that can be owned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Asset {
    /// HBAR, in tinybars.
    Hbar,
    /// A Hedera token, or an ERC-20 or ERC-721 contract.
    Token(EntityId),
    /// The token that the call creates.
    NewToken,
}

impl fmt::Display for Asset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hbar => f.write_str("HBAR"),
            Self::Token(id) => write!(f, "{id}"),
            Self::NewToken => f.write_str("new token"),
        }
    }
}

impl FromStr for Asset {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim() {
            "new token" => Ok(Self::NewToken),
            text if text.eq_ignore_ascii_case("HBAR") => Ok(Self::Hbar),
            text => text.parse().map(Self::Token),
        }
    }
}

/// Who gives or receives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Party {
    /// An account or contract. In complete Effects it has an EVM address only if no account does yet.
    Account(Address),
    /// Whoever holds this key, or a new account under it.
    Key(PublicKey),
    /// No key at all: the role is removed.
    Nobody,
    /// Someone whom the body does not identify.
    Unknown,
}

impl From<EntityId> for Party {
    fn from(id: EntityId) -> Self {
        Self::Account(id.into())
    }
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Account(address) => write!(f, "{address}"),
            Self::Key(key) => write!(f, "key {key}"),
            Self::Nobody => f.write_str("nobody"),
            Self::Unknown => f.write_str("an unknown party"),
        }
    }
}

impl FromStr for Party {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match (text, text.strip_prefix("key ")) {
            ("nobody", _) => Ok(Self::Nobody),
            ("an unknown party", _) => Ok(Self::Unknown),
            (_, Some(key)) => key.parse().map(Self::Key),
            (_, None) => text.parse().map(Self::Account),
        }
    }
}

/// What an effect acts on. `None` is the one that the transaction creates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Subject {
    /// An account.
    Account(Option<Address>),
    /// A contract.
    Contract(Option<Address>),
    /// A token.
    Token(Option<EntityId>),
    /// A topic.
    Topic(Option<EntityId>),
    /// A schedule.
    Schedule(Option<EntityId>),
    /// A file.
    File(Option<EntityId>),
}

impl Subject {
    pub(super) fn is_new(self) -> bool {
        self.parts().1.is_none()
    }

    fn parts(self) -> (&'static str, Option<Address>) {
        match self {
            Self::Account(address) => ("account", address),
            Self::Contract(address) => ("contract", address),
            Self::Token(id) => ("token", id.map(Address::Id)),
            Self::Topic(id) => ("topic", id.map(Address::Id)),
            Self::Schedule(id) => ("schedule", id.map(Address::Id)),
            Self::File(id) => ("file", id.map(Address::Id)),
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parts() {
            (noun, Some(address)) => write!(f, "{noun} {address}"),
            (noun, None) => write!(f, "a new {noun}"),
        }
    }
}

impl FromStr for Subject {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (noun, address) = match (text.strip_prefix("a new "), text.split_once(' ')) {
            (None, Some((noun, address))) => (noun, Some(address.parse::<Address>()?)),
            (noun, _) => (noun.unwrap_or_default(), None),
        };
        let id = address.and_then(Address::id);
        let subjects = [
            Self::Account(address),
            Self::Contract(address),
            Self::Token(id),
            Self::Topic(id),
            Self::Schedule(id),
            Self::File(id),
        ];
        let subject = subjects
            .into_iter()
            .find(|subject| subject.parts() == (noun, address));
        subject
            .ok_or_else(|| Error::invalid(format!("{} names nothing on the ledger", quote(text))))
    }
}

serde_as_text!(Asset);
serde_as_text!(Party);
serde_as_text!(Subject);
