//! The private key: where it is, and whose it is.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hak_core::text::holds_key;
use hak_core::{EntityId, Error, PrivateKey, Result, Signer};
use sha2::{Digest, Sha256};

use super::Loaded;
use super::environment::Given;
use super::file::Pkcs11Table;
use super::text::{path_from, read_key_file};

pub(super) const SANDBOX_OPERATOR: EntityId = EntityId::from_num(1002);

pub(super) enum KeySource {
    Text(Given),
    /// Read only by a toolkit that signs.
    File(Given, PathBuf),
    /// With the module's path.
    #[cfg_attr(not(feature = "pkcs11"), expect(dead_code))]
    Hardware(Given, PathBuf, Pkcs11Table),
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

    pub(super) fn hardware(table: &Pkcs11Table, folder: &Path) -> Self {
        let Pkcs11Table {
            module,
            token_label,
            key_label,
        } = table;
        let given = Given {
            value: format!("{module} {token_label:?} {key_label:?}"),
            origin: "[pkcs11]".to_owned(),
        };
        Self::Hardware(given, path_from(module, folder), table.clone())
    }

    pub(super) fn given(&self) -> &Given {
        match self {
            Self::Text(given) | Self::File(given, _) | Self::Hardware(given, ..) => given,
        }
    }

    fn text(&self) -> Result<String> {
        let text = match self {
            Self::Text(given) => given.value.clone(),
            Self::File(_, path) => read_key_file(path)?,
            Self::Hardware(..) => {
                return Err(Error::config(
                    "the private key is in a PKCS #11 token, so it can sign but cannot be read",
                ));
            }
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
        if self.guard.is_some() {
            return Err(Error::config(
                "the folder is sealed, so only its guard (`hak serve`) can read the private key",
            ));
        }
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

    /// The key of `account`, or the token that holds it.
    pub(super) async fn signer_of(&self, account: EntityId) -> Result<Arc<dyn Signer>> {
        match &self.key {
            #[cfg(feature = "pkcs11")]
            Some(KeySource::Hardware(given, module, table)) => {
                let pin = self.sources.environment.get(super::PIN_VARIABLE)?;
                let pin =
                    pin.ok_or_else(|| given.blame("set HAK_PKCS11_PIN to the token's PIN"))?;
                let signer =
                    crate::Pkcs11Signer::open(module, &table.token_label, &table.key_label, &pin);
                Ok(Arc::new(signer.await.map_err(|error| given.blame(error))?))
            }
            #[cfg(not(feature = "pkcs11"))]
            Some(KeySource::Hardware(given, ..)) => {
                Err(given.blame("this build has no PKCS #11; turn on the feature `pkcs11`"))
            }
            _ => Ok(Arc::new(self.key_of(account).await?)),
        }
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

/// The key in `text`, or with no `text` in the file at `path`, as a key for `account`.
pub async fn read_key(
    text: Option<&str>,
    path: &Path,
    account: EntityId,
    network: &hak_core::Network,
) -> Result<PrivateKey> {
    let given = Given {
        value: text.unwrap_or_default().to_owned(),
        origin: String::new(),
    };
    let source = match text {
        Some(_) => KeySource::Text(given),
        None => KeySource::File(given, path.to_owned()),
    };
    PrivateKey::for_account(&source.text()?, account, network).await
}
