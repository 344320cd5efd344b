//! Who is alive. Each open store locks a file of its own in `<database>-owners`, and the system
//! frees that lock the moment the process dies.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::columns::{new_owner, owner_name, parse_owner};

pub(super) struct OwnerLock {
    name: String,
    path: PathBuf,
    file: File,
}

impl OwnerLock {
    pub(super) fn take(database: &Path) -> io::Result<Self> {
        let folder = folder(database)?;
        fs::create_dir_all(&folder)?;
        for entry in fs::read_dir(&folder)?.flatten() {
            if entry.file_name().to_str().and_then(parse_owner).is_some() {
                // Only to clear away what killed processes left.
                let _ = is_locked(&entry.path());
            }
        }
        loop {
            let name = owner_name(new_owner());
            let path = folder.join(&name);
            let file = File::create_new(&path)?;
            file.lock()?;
            // Until it was locked, another process could take it for a dead owner's.
            if path.try_exists()? {
                return Ok(Self { name, path, file });
            }
        }
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }
}

impl Drop for OwnerLock {
    fn drop(&mut self) {
        // Either is enough to be seen as closed.
        let _ = self.file.unlock();
        let _ = fs::remove_file(&self.path);
    }
}

pub(super) fn is_alive(database: &Path, owner: &str) -> io::Result<bool> {
    if parse_owner(owner).is_none() {
        return Ok(false);
    }
    match folder(database).and_then(|folder| is_locked(&folder.join(owner))) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        answer => answer,
    }
}

/// Removes the file if it is not. The probe is a shared lock, so probes do not see each other.
fn is_locked(path: &Path) -> io::Result<bool> {
    let file = File::open(path)?;
    match file.try_lock_shared() {
        Ok(()) => {
            let _ = fs::remove_file(path);
            Ok(false)
        }
        Err(TryLockError::WouldBlock) => Ok(true),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// The same folder by whichever link the database was reached.
fn folder(database: &Path) -> io::Result<PathBuf> {
    let mut name = database.canonicalize()?.into_os_string();
    name.push("-owners");
    Ok(name.into())
}
