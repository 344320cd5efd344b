//! `hak.key`: the key under the owner's passphrase, and the [`State`] under a secret of the key's.
//!
//! Format 1 is three lines: a title, a JSON object with the salt and the two encrypted parts, and a
//! SHA-256 of that line, by which damage is told from a wrong passphrase. The store has a copy of
//! the state, so that the key alone brings it back. Both copies carry a MAC under a secret that only
//! the passphrase gives: another folder may have the same key, and an agent may have read it.

use std::sync::Arc;

use hedera_agent_kit::config::{Config, PIN_VARIABLE, read_file};
use hedera_agent_kit::jiff::Timestamp;
use hedera_agent_kit::remote::GuardAddress;
use hedera_agent_kit::store::{Change, Store};
use hedera_agent_kit::{EntityId, Error, PrivateKey, Result, Signer, codes};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::applied::Applied;
use super::cipher::{Credential, Key, Salt};
use super::folder::{Folder, Lock, replace};
use super::prompt::{Prompt, Secret};
use super::state::{OWNER, State};
use crate::setup::Setup;

const FORMAT: &str = ", format 1";
const KEYS: &str = "keys 1";
const STATE: &str = "state 1";
const WAY_BACK: &str = "Put back a copy of the file, or seal the folder again from the key's recovery copy with `hak key restore`";

/// An open `hak.key`, which only this process may write.
pub(crate) struct Vault {
    pub(crate) folder: Folder,
    pub(crate) owner: Credential,
    pub(crate) keys: Keys,
    /// `None` until the key has an account.
    pub(crate) state: Option<State>,
    _lock: Lock,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Keys {
    pub(crate) current: Held,
    /// The key that is replacing it, and when the network was last asked to do so.
    pub(crate) next: Option<(Secret, Option<Timestamp>)>,
    /// Random, for the MAC of the state.
    folder_secret: [u8; 32],
    /// Whether the file has a state, so that none can be taken out of it.
    has_state: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Held {
    /// DER hex.
    Key(Secret),
    /// Random text stands for a key that cannot be read.
    Hardware { pin: Secret, seed: Secret },
}

#[derive(Serialize, Deserialize)]
struct Stored {
    salt: Salt,
    keys: String,
    state: Option<String>,
}

impl Held {
    pub(crate) fn hardware(pin: Secret) -> Self {
        Self::Hardware {
            pin,
            seed: hex::encode(rand::random::<[u8; 32]>()).into(),
        }
    }

    /// What authenticates the store and marks the transaction ids.
    pub(crate) fn secret(&self) -> hedera_agent_kit::Secret {
        hedera_agent_kit::Secret::new(&self.derive("store"))
    }

    fn derive(&self, purpose: &str) -> [u8; 32] {
        let (Self::Key(source) | Self::Hardware { seed: source, .. }) = self;
        let root = hedera_agent_kit::Secret::new(&Sha256::digest(source.as_bytes()).into());
        root.mac(&[b"hak guard", purpose.as_bytes()])
    }

    fn state_key(&self) -> Key {
        Key::new(self.derive("state"))
    }

    pub(crate) async fn signer(
        &self,
        setup: &Setup,
        folder: &Folder,
        applied: &Applied,
    ) -> Result<Arc<dyn Signer>> {
        let mut applied = applied.clone();
        if let Self::Hardware { pin, .. } = self {
            applied
                .variables
                .insert(PIN_VARIABLE.to_owned(), pin.to_string());
        }
        let config = applied.config(setup, folder)?;
        match (self, config.has_hardware_key()) {
            (Self::Key(key), false) => Ok(Arc::new(PrivateKey::from_der(key)?)),
            (Self::Hardware { .. }, true) => match config.pkcs11_module() {
                Some(module) if folder.shares_with_agent(&module, config.environment()) => {
                    Err(Error::config(format!(
                        "the [pkcs11] module {} is in the folder or in HAK_HOME, where the agent can replace it; install it elsewhere",
                        module.display()
                    )))
                }
                _ => Ok(config.signer().await?.1),
            },
            _ => Err(Error::config(
                "[pkcs11] cannot be added to a sealed folder or removed from one; seal a separate folder for the other key",
            )),
        }
    }

    /// Every state that this key opens, in `hak.key` and in `stores`, with no need of a passphrase.
    /// Whoever knows the key could have written any.
    pub(crate) async fn states(
        &self,
        folder: &Folder,
        stores: &[Arc<dyn Store>],
        account: EntityId,
    ) -> Vec<State> {
        let mut found = Vec::from_iter(Stored::read(folder).ok().and_then(|it| it.state));
        for store in stores {
            found.extend(store.note(&note_name(account)).await.ok().flatten());
        }
        let open = |it: &String| self.state_key().decrypt(STATE, it.split_once(' ')?.1);
        found.iter().filter_map(open).collect()
    }
}

impl Keys {
    fn mac(&self, encrypted: &str) -> String {
        let secret = hedera_agent_kit::Secret::new(&self.folder_secret);
        hex::encode(secret.mac(&[STATE.as_bytes(), encrypted.as_bytes()]))
    }

    fn close(&self, state: &State) -> Result<String> {
        let encrypted = self.current.state_key().encrypt(STATE, state)?;
        Ok(format!("{} {encrypted}", self.mac(&encrypted)))
    }

    fn open(&self, closed: &str) -> Option<State> {
        let (mac, encrypted) = closed.split_once(' ')?;
        let is_ours = bool::from(mac.as_bytes().ct_eq(self.mac(encrypted).as_bytes()));
        is_ours.then(|| self.current.state_key().decrypt(STATE, encrypted))?
    }
}

impl Vault {
    /// One that is not on disk yet.
    pub(crate) fn new(
        folder: &Folder,
        lock: Lock,
        current: Held,
        passphrase: &str,
    ) -> Result<Self> {
        Ok(Self {
            folder: folder.clone(),
            owner: Credential::new(passphrase)?,
            keys: Keys {
                current,
                next: None,
                folder_secret: rand::random(),
                has_state: false,
            },
            state: None,
            _lock: lock,
        })
    }

    /// Asks for the passphrase, once it is clear that there is a file for it to open. If the file has
    /// been put back to an earlier day and the store has not, the store's state is taken.
    pub(crate) async fn open(setup: &Setup, folder: &Folder, prompt: Prompt) -> Result<Self> {
        if !folder.is_sealed() {
            return Err(Error::config(format!(
                "{} is not sealed. Seal it with `hak key seal`, or make a new one with `hak init --network testnet`",
                folder.path.display()
            )));
        }
        let (lock, stored) = (folder.lock()?, Stored::read(folder)?);
        let owner = Credential::stretch(&prompt.passphrase()?, stored.salt)?;
        let keys: Keys = owner
            .key
            .decrypt(KEYS, &stored.keys)
            .ok_or_else(wrong_passphrase)?;
        let mut state = stored.state.and_then(|it| keys.open(&it));
        if state.is_some() != keys.has_state {
            return Err(damaged(folder));
        }
        if let Some(state) = &mut state
            && let Ok(config) = state.applied.config(setup, folder)
            && let Ok(Some(copy)) = config.store().note(&note_name(state.account)).await
            && let Some(copy) = keys.open(&copy).filter(|it| it.revision > state.revision)
        {
            *state = copy;
        }
        Ok(Self {
            folder: folder.clone(),
            owner,
            keys,
            state,
            _lock: lock,
        })
    }

    pub(crate) fn state(&self) -> Result<&State> {
        self.state.as_ref().ok_or_else(|| {
            Error::config("the key has no account yet. Set HEDERA_NETWORK and HEDERA_ACCOUNT_ID in .env, and run `hak apply`")
        })
    }

    /// Puts `state` in force, on disk. A store that fails keeps its older copy.
    pub(crate) async fn commit(&mut self, mut state: State, config: &Config) -> Result<()> {
        state.revision = self.state.as_ref().map_or(state.revision, |it| it.revision) + 1;
        let (name, copy) = (note_name(state.account), self.keys.close(&state)?);
        let before = self.state.replace(state);
        self.save().inspect_err(|_| self.state = before)?;
        let change = Change {
            synced: true,
            notes: vec![(name, copy)],
            ..Change::default()
        };
        if let Err(error) = config.store().commit(change).await {
            tracing::warn!(%error, "the configuration is in force, but its backup copy could not be written to the store");
        }
        Ok(())
    }

    /// Commits `state` while no guard runs, and audits that with an outcome and a message.
    pub(crate) async fn put_in_force(
        &mut self,
        setup: &Setup,
        state: State,
        config: &Config,
        (outcome, message): (&str, &str),
    ) -> Result<()> {
        let address = state.address(config);
        self.commit(state, config).await?;
        self.folder.write_address(&address, false)?;
        setup
            .records(config)?
            .audit_act(outcome, OWNER, message)
            .await
    }

    pub(crate) fn save(&mut self) -> Result<()> {
        let state = self.state.as_ref().map(|it| self.keys.close(it));
        self.keys.has_state = state.is_some();
        let stored = Stored {
            salt: self.owner.salt,
            keys: self.owner.key.encrypt(KEYS, &self.keys)?,
            state: state.transpose()?,
        };
        let line = serde_json::to_string(&stored)?;
        let text = format!(
            "{}{FORMAT}\n{line}\n{}\n",
            GuardAddress::KEY_FILE_START,
            checksum(&line)
        );
        replace(&self.folder.key_file(), text.as_bytes(), 0o600)
    }
}

impl Stored {
    fn read(folder: &Folder) -> Result<Self> {
        let path = folder.key_file();
        if !path.is_file() {
            return Err(Error::config(format!(
                "{} is missing. {WAY_BACK}",
                path.display()
            )));
        }
        std::fs::File::open(&path)
            .map_err(|error| Error::config(format!("cannot read {}: {error}", path.display())))?;
        let text = read_file(&path).map_err(|_| damaged(folder))?;
        let lines: Vec<_> = text
            .lines()
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .collect();
        let [title, line, sum] = lines[..] else {
            return Err(damaged(folder));
        };
        match title.strip_prefix(GuardAddress::KEY_FILE_START) {
            _ if sum != checksum(line) => Err(damaged(folder)),
            Some(FORMAT) => serde_json::from_str(line).map_err(|_| damaged(folder)),
            Some(other) if other.starts_with(", format ") => Err(Error::config(format!(
                "{} was written by a newer version of hak; upgrade hak",
                path.display()
            ))),
            _ => Err(damaged(folder)),
        }
    }
}

fn checksum(line: &str) -> String {
    hex::encode(Sha256::digest(line))
}

fn note_name(account: EntityId) -> String {
    format!("state of the guard of {account}")
}

fn damaged(folder: &Folder) -> Error {
    Error::config(format!(
        "{} is damaged. {WAY_BACK}",
        folder.key_file().display()
    ))
}

pub(crate) fn wrong_passphrase() -> Error {
    let message = "that is the wrong passphrase. If it is forgotten, seal the folder again from the key's recovery copy with `hak key restore`";
    Error::new(codes::WRONG_PASSPHRASE, message)
}
