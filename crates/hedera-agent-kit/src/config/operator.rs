//! The private key: where it is, and whose it is.

use std::path::{Path, PathBuf};

use hak_core::text::holds_key;
use hak_core::{EntityId, Error, PrivateKey, Result};
use sha2::{Digest, Sha256};

use super::Loaded;
use super::environment::Given;
use super::text::{path_from, read_key_file};

pub(super) const SANDBOX_OPERATOR: EntityId = EntityId::from_num(1002);

pub(super) enum KeySource {
    Text(Given),
    /// Read only by a toolkit that signs.
    File(Given, PathBuf),
}

impl KeySource {
    pub(super) fn file(given: Given, folder: &Path) -> Result<Self> {
        let path = path_from(&given.value, folder);
        if holds_key(&given.value) && !path.exists() {
            return Err(given
                .blame("write the path of a file that holds the key, and never the key itself"));
        }
        Ok(Self::File(given, path))
    }

    pub(super) fn given(&self) -> &Given {
        match self {
            Self::Text(given) | Self::File(given, _) => given,
        }
    }

    fn text(&self) -> Result<String> {
        let text = match self {
            Self::Text(given) => given.value.clone(),
            Self::File(_, path) => read_key_file(path)?,
        };
        let words = || text.split_whitespace();
        let problem = match words().count() {
            0 => "the key file is empty",
            _ if text.contains("-----BEGIN") => return Ok(text),
            12 | 24 if words().all(|word| word.chars().all(char::is_alphabetic)) => {
                "this is a recovery phrase; export the account's private key from the wallet, as hex"
            }
            _ if text
                .trim()
                .trim_end_matches('=')
                .contains(['"', '\'', '“', '‘', '=']) =>
            {
                "give the key's PEM text or hex digits alone, with no name or quotes"
            }
            _ => return Ok(text),
        };
        Err(Error::config(problem))
    }
}

impl Loaded {
    /// The key of `account`. Raw hex costs one request to the mirror node, to learn its type.
    pub(super) async fn key_of(&self, account: EntityId) -> Result<PrivateKey> {
        let Some(source) = &self.key else {
            return self
                .well_known_key(account)
                .unwrap_or_else(|| Err(self.no_key(account)));
        };
        let key = async {
            PrivateKey::for_account(&source.text()?, account, &self.network.network).await
        };
        key.await.map_err(|error| source.given().blame(error))
    }

    /// Derived as the sandbox derives it, which spares start-up the work of opening one.
    pub(super) fn well_known_key(&self, account: EntityId) -> Option<Result<PrivateKey>> {
        let num = u32::try_from(account.num())
            .ok()
            .filter(|num| self.network.name == "sandbox" && EntityId::from_num(*num) == account)?;
        let secret = hex::encode(Sha256::digest(format!("hak sandbox account {num}")));
        match num {
            1002..=1011 => Some(PrivateKey::ecdsa(&secret)),
            1014..=1023 => Some(PrivateKey::ed25519(&secret)),
            _ => None,
        }
    }

    fn no_key(&self, account: EntityId) -> Error {
        let hint = if self.network.name == "local" {
            " (`hak sandbox --json` prints its accounts' keys)"
        } else {
            ""
        };
        Error::config(format!(
            "there is no private key for {account}; set HEDERA_PRIVATE_KEY or key_file{hint}. \
             To run without a key, use return-bytes mode or --read-only"
        ))
    }
}
