//! A name where an id may stand.

use super::book::Names;
use super::spelling::reads_as_id;
use crate::text::{misspelt, quote};
use crate::{Address, Error, Result};

/// Which names may stand in a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Named {
    /// Contacts.
    Account,
    /// Tokens.
    Token,
    /// Both, since a contract may be a payee or an ERC token.
    Contract,
}

impl Names {
    /// What `text` names. `None` if it is written as an id, or if nothing has a name, so that it is
    /// read and refused as an id is.
    #[doc(hidden)]
    pub fn resolve(&self, text: &str, wanted: Named) -> Result<Option<Address>> {
        if self.is_empty() || reads_as_id(text) {
            return Ok(None);
        }
        let problem = match (wanted, self.account(text), self.token(text)) {
            (Named::Account | Named::Contract, Some(account), _) => return Ok(Some(account)),
            (Named::Token | Named::Contract, _, Some(token)) => return Ok(Some(token.into())),
            (_, Some(_), _) => "is a contact, and a token is needed here".to_owned(),
            (_, _, Some(_)) => "is a token, and an account is needed here".to_owned(),
            _ => self.unknown(text, wanted),
        };
        Err(Error::invalid(format!("{} {problem}", quote(text))))
    }

    fn unknown(&self, text: &str, wanted: Named) -> String {
        let contacts = self.contacts().map(|it| it.0);
        let tokens = self.tokens().map(|it| it.0);
        let (tables, close) = match wanted {
            Named::Account => ("[contacts]", misspelt(text, contacts)),
            Named::Token => ("[tokens]", misspelt(text, tokens)),
            Named::Contract => (
                "[contacts] or [tokens]",
                misspelt(text, contacts.chain(tokens)),
            ),
        };
        let close = close.map(|name| {
            let name = quote(name);
            format!(" ({name} is close, but may not be the one that is meant)")
        });
        format!(
            "is not an id, or a name in the owner's {tables}{}; give an id like 0.0.1234, or a name that the owner has listed",
            close.unwrap_or_default()
        )
    }
}
