//! The names, and looking them up.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use sha2::{Digest, Sha256};

use super::spelling::{folded, written};
use crate::text::quote;
use crate::{Address, EntityId, Error, Result};

/// The owner's contacts and tokens: `[contacts]` and `[tokens]` of `hak.toml`. It is cheap to clone.
///
/// A name is matched in any letter case, however its accents and spaces are encoded. Nothing on the
/// ledger gives a name.
#[derive(Clone, Default)]
pub struct Names(Arc<Book>);

#[derive(Clone, Default)]
struct Book {
    contacts: Vec<(String, Address)>,
    tokens: Vec<(String, EntityId)>,
    by_name: HashMap<String, Place>,
    by_account: HashMap<Address, usize>,
    by_token: HashMap<EntityId, usize>,
    has_evm_contacts: bool,
    digest: OnceLock<String>,
}

#[derive(Clone, Copy)]
enum Place {
    Contact(usize),
    Token(usize),
}

impl Names {
    /// Adds a contact: an account or contract, by id or EVM address. Of several names for one
    /// account, the first is shown.
    pub fn with_contact(self, name: &str, account: impl Into<Address>) -> Result<Self> {
        let (name, account) = (written(name, false)?, account.into());
        if matches!(account, Address::Key(_)) {
            return Err(Error::config(
                "a contact cannot be a public-key alias; write the account's id, such as \"0.0.1234\"",
            ));
        }
        let mut book = Arc::unwrap_or_clone(self.0);
        let place = book.contacts.len();
        book.claim(&name, Place::Contact(place))?;
        book.by_account.entry(account).or_insert(place);
        book.has_evm_contacts |= account.id().is_none();
        book.contacts.push((name, account));
        Ok(Self(Arc::new(book)))
    }

    /// Adds a token, or an ERC-20 or ERC-721 contract.
    pub fn with_token(self, name: &str, token: EntityId) -> Result<Self> {
        let name = written(name, true)?;
        let mut book = Arc::unwrap_or_clone(self.0);
        let place = book.tokens.len();
        book.claim(&name, Place::Token(place))?;
        book.by_token.entry(token).or_insert(place);
        book.tokens.push((name, token));
        Ok(Self(Arc::new(book)))
    }

    /// The account of the contact of this name.
    pub fn account(&self, name: &str) -> Option<Address> {
        match self.0.place_of(name)? {
            Place::Contact(place) => Some(self.0.contacts.get(place)?.1),
            Place::Token(_) => None,
        }
    }

    /// The token of this name.
    pub fn token(&self, name: &str) -> Option<EntityId> {
        match self.0.place_of(name)? {
            Place::Token(place) => Some(self.0.tokens.get(place)?.1),
            Place::Contact(_) => None,
        }
    }

    /// The name of this account.
    pub fn of_account(&self, account: Address) -> Option<&str> {
        let place = *self.0.by_account.get(&account)?;
        Some(&self.0.contacts.get(place)?.0)
    }

    /// The name of this token.
    pub fn of_token(&self, token: EntityId) -> Option<&str> {
        let place = *self.0.by_token.get(&token)?;
        Some(&self.0.tokens.get(place)?.0)
    }

    /// `ana (0.0.1003)`, or the id alone if it has no name.
    pub fn show_account(&self, account: Address) -> String {
        with_name(self.of_account(account), account)
    }

    /// The contacts, in the owner's order.
    pub fn contacts(&self) -> impl ExactSizeIterator<Item = (&str, Address)> {
        let contacts = self.0.contacts.iter();
        contacts.map(|(name, account)| (name.as_str(), *account))
    }

    /// The tokens, in the owner's order.
    pub fn tokens(&self) -> impl ExactSizeIterator<Item = (&str, EntityId)> {
        let tokens = self.0.tokens.iter();
        tokens.map(|(name, token)| (name.as_str(), *token))
    }

    /// Whether nothing has a name.
    pub fn is_empty(&self) -> bool {
        self.0.by_name.is_empty()
    }

    /// A test of whether a name has `part` in it, by the rules by which names are matched.
    #[doc(hidden)]
    pub fn search(part: &str) -> impl Fn(&str) -> bool + use<> {
        let part = folded(part);
        move |name| (part.as_deref().zip(folded(name))).is_some_and(|(part, it)| it.contains(part))
    }

    /// Whether any contact is listed by its EVM address.
    #[doc(hidden)]
    pub fn has_evm_contacts(&self) -> bool {
        self.0.has_evm_contacts
    }

    /// It changes with any name or id. With no names it is empty.
    pub(crate) fn digest(&self) -> &str {
        self.0.digest.get_or_init(|| match self.is_empty() {
            true => String::new(),
            false => hex::encode(Sha256::digest(format!(
                "{:?}",
                (&self.0.contacts, &self.0.tokens)
            ))),
        })
    }
}

impl Book {
    fn place_of(&self, name: &str) -> Option<Place> {
        self.by_name.get(&folded(name)?).copied()
    }

    fn claim(&mut self, name: &str, place: Place) -> Result<()> {
        self.digest.take();
        let taken = self.by_name.insert(folded(name).unwrap_or_default(), place);
        let (kind, other) = match taken {
            None => return Ok(()),
            Some(Place::Contact(at)) => ("contact", self.contacts.get(at).map(|it| &it.0)),
            Some(Place::Token(at)) => ("token", self.tokens.get(at).map(|it| &it.0)),
        };
        Err(Error::config(format!(
            "{} and the {kind} {} are the same name, because letter case, spacing and the encoding of accents do not count; rename one of them",
            quote(name),
            quote(other.map_or("", String::as_str))
        )))
    }
}

fn with_name(name: Option<&str>, id: impl fmt::Display) -> String {
    match name {
        Some(name) => format!("{name} ({id})"),
        None => id.to_string(),
    }
}

impl fmt::Debug for Names {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Names")
            .field("contacts", &self.0.contacts.len())
            .field("tokens", &self.0.tokens.len())
            .finish()
    }
}
