//! Where a sealed folder's files are, and how they are locked and replaced.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use hedera_agent_kit::config::Environment;
use hedera_agent_kit::remote::GuardAddress;
use hedera_agent_kit::{Error, Result};

pub(crate) const LOCK_FILE: &str = "hak.lock";

/// The folder of a configuration file, sealed or not.
#[derive(Clone)]
pub(crate) struct Folder {
    pub(crate) path: PathBuf,
    /// The configuration file, which need not exist.
    pub(crate) config: PathBuf,
}

/// Held by whoever may write `hak.key`: the guard, or a command while no guard runs.
pub(crate) struct Lock(#[expect(dead_code, reason = "closing it unlocks")] File);

impl Folder {
    /// The folder that `--config` or `HAK_CONFIG` names, or else the working one. No file is parsed
    /// in a sealed one, so that no edit can keep its owner from pausing or starting its guard.
    pub(crate) fn find(flag: Option<&Path>) -> Result<Self> {
        let is_here = GuardAddress::is_sealed(Path::new(""));
        let named = match flag {
            Some(file) => Some(file.to_owned()),
            None if is_here => std::env::var_os("HAK_CONFIG")
                .filter(|it| !it.is_empty())
                .map(PathBuf::from),
            None => Environment::load()?.get("HAK_CONFIG")?.map(PathBuf::from),
        };
        let config = named.unwrap_or_else(|| "hak.toml".into());
        let config = std::path::absolute(&config).unwrap_or(config);
        let path = config.parent().unwrap_or(&config).to_owned();
        Ok(Self { path, config })
    }

    pub(crate) fn is_sealed(&self) -> bool {
        GuardAddress::is_sealed(&self.path)
    }

    pub(crate) fn key_file(&self) -> PathBuf {
        self.path.join(GuardAddress::KEY_FILE)
    }

    pub(crate) fn address_file(&self) -> PathBuf {
        self.path.join(GuardAddress::FILE)
    }

    pub(crate) fn dotenv(&self) -> PathBuf {
        self.path.join(".env")
    }

    /// Whether `file`, or where it leads, is in the folder or in `HAK_HOME`. It need not exist.
    pub(crate) fn shares_with_agent(&self, file: &Path, environment: &Environment) -> bool {
        let file = std::path::absolute(file).unwrap_or(file.to_owned());
        let places = [self.path.clone()].into_iter().chain(environment.home());
        let places: Vec<_> = places.filter_map(|it| it.canonicalize().ok()).collect();
        let mut real = file
            .ancestors()
            .take(2)
            .filter_map(|it| it.canonicalize().ok());
        real.any(|it| places.iter().any(|place| it.starts_with(place)))
    }

    pub(crate) fn lock(&self) -> Result<Lock> {
        Lock::take(&self.path.join(LOCK_FILE))?.ok_or_else(|| {
            Error::config(format!(
                "a guard is already running in {}, or another command is changing its key. Stop that first, with Ctrl-C or `systemctl stop`",
                self.path.display()
            ))
        })
    }

    pub(crate) fn is_locked(&self) -> bool {
        matches!(Lock::take(&self.path.join(LOCK_FILE)), Ok(None))
    }

    pub(crate) fn write_address(&self, address: &GuardAddress, for_group: bool) -> Result<()> {
        let mode = if for_group { 0o640 } else { 0o600 };
        replace(&self.address_file(), &serde_json::to_vec(address)?, mode)
    }
}

impl Lock {
    /// `None` if someone has it.
    pub(crate) fn take(path: &Path) -> Result<Option<Self>> {
        let mut options = OpenOptions::new();
        let file = options.read(true).write(true).create(true).open(path);
        let file = file.map_err(|error| unwritable(path, &error))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(unwritable(path, &error)),
        }
    }
}

/// Puts `bytes` at `path`, on disk, so that a crash leaves either the old file or the new.
pub(crate) fn replace(path: &Path, bytes: &[u8], mode: u32) -> Result<()> {
    let folder = path
        .parent()
        .filter(|it| *it != Path::new(""))
        .unwrap_or(Path::new("."));
    let write = || -> io::Result<()> {
        let mut file = tempfile::Builder::new()
            .prefix(".hak-")
            .tempfile_in(folder)?;
        #[cfg(unix)]
        (file.as_file()).set_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode))?;
        #[cfg(not(unix))]
        let _ = mode;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        #[cfg(unix)]
        File::open(folder)?.sync_all()?;
        Ok(())
    };
    write().map_err(|error| unwritable(path, &error))
}

pub(crate) fn unwritable(path: &Path, error: &io::Error) -> Error {
    Error::msg(format!("cannot write {}: {error}", path.display()))
}
