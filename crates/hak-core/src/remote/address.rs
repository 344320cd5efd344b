//! The file `hak.guard`, by which clients find the guard of a sealed folder. It holds no secret
//! but a token with which to make an agent's calls.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{EntityId, Error, PublicKey, Result, codes};

const FORMAT: u32 = 1;
const MAX_BYTES: u64 = 16 << 10;

/// What a guard tells its clients of itself.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[doc(hidden)]
pub struct GuardAddress {
    format: u32,
    /// The network's name.
    pub network: String,
    /// The account that pays.
    pub account: EntityId,
    /// Its key.
    pub public_key: PublicKey,
    /// The store, if it is a SQLite file, so that a pause can be written while no guard runs.
    pub store: Option<PathBuf>,
    /// Where it listens, and its token, while it runs.
    pub listening: Option<(String, String)>,
}

impl GuardAddress {
    /// The file's name.
    pub const FILE: &str = "hak.guard";
    /// The name of the sealed key's file, which is beside it.
    pub const KEY_FILE: &str = "hak.key";
    /// How a sealed key's file begins.
    pub const KEY_FILE_START: &str = "hak sealed key";

    /// That of a guard that is not running.
    pub fn new(
        network: &str,
        account: EntityId,
        public_key: PublicKey,
        store: Option<PathBuf>,
    ) -> Self {
        Self {
            format: FORMAT,
            network: network.to_owned(),
            account,
            public_key,
            store,
            listening: None,
        }
    }

    /// Whether `folder` is sealed. Either file is enough, so that losing one does not unseal it.
    pub fn is_sealed(folder: &Path) -> bool {
        let start = start_of(
            &folder.join(Self::KEY_FILE),
            Self::KEY_FILE_START.len() as u64,
        );
        folder.join(Self::FILE).symlink_metadata().is_ok()
            || start.is_ok_and(|it| it == Self::KEY_FILE_START.as_bytes())
    }

    /// The file for a `place` that names it, its folder, or a configuration file beside it.
    pub fn file_of(place: &Path) -> PathBuf {
        let file = match place.extension() {
            _ if place.is_dir() => place.join(Self::FILE),
            Some(extension) if extension == "toml" => place.with_file_name(Self::FILE),
            _ => place.to_owned(),
        };
        std::path::absolute(&file).unwrap_or(file)
    }

    /// Reads the file.
    pub fn read(file: &Path) -> Result<Self> {
        let bytes =
            start_of(file, MAX_BYTES).map_err(|error| not_running(file).with_cause(error))?;
        let address: Self =
            serde_json::from_slice(&bytes).map_err(|error| not_running(file).with_cause(error))?;
        match address.format {
            FORMAT => Ok(address),
            _ => Err(Error::config(format!(
                "{} is of a newer version of hak; upgrade this one",
                file.display()
            ))),
        }
    }
}

/// Opening a pipe would wait for ever.
fn start_of(path: &Path, most: u64) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if path.metadata()?.is_file() {
        File::open(path)?.take(most).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

pub(super) fn not_running(file: &Path) -> Error {
    let folder = file.parent().unwrap_or(file).display();
    let message = format!(
        "the guard of {folder} is not running, so nothing was signed. The owner must run `hak serve` in that folder"
    );
    Error::new(codes::GUARD_UNAVAILABLE, message)
}

impl std::fmt::Debug for GuardAddress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("GuardAddress")
            .field("account", &self.account)
            .finish_non_exhaustive()
    }
}
