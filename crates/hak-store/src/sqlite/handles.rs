//! Handles of our own on files that SQLite has open.
//!
//! Closing any handle on a file drops this process's POSIX locks on it, SQLite's too. So there is
//! one for each file, which is closed only once the file has been deleted.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

static HANDLES: Mutex<Vec<Arc<File>>> = Mutex::new(Vec::new());

pub(super) fn lasting(path: &Path) -> io::Result<Arc<File>> {
    let identity = |file: Metadata| (file.dev(), file.ino());
    let wanted = identity(path.metadata()?);
    let mut handles = HANDLES.lock();
    handles.retain(|handle| !handle.metadata().is_ok_and(|file| file.nlink() == 0));
    let is_wanted = |handle: &&Arc<File>| handle.metadata().is_ok_and(|it| identity(it) == wanted);
    if let Some(handle) = handles.iter().find(is_wanted) {
        return Ok(handle.clone());
    }
    let handle = Arc::new(File::open(path)?);
    handles.push(handle.clone());
    Ok(handle)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_handle_follows_its_file_and_is_closed_only_once_that_is_gone() {
        let folder = tempfile::tempdir().unwrap();
        let [path, moved] = ["first", "moved"].map(|name| folder.path().join(name));
        fs::write(&path, "").unwrap();
        let first = Arc::downgrade(&lasting(&path).unwrap());
        let is_first = |path| Arc::as_ptr(&lasting(path).unwrap()) == first.as_ptr();
        assert!(is_first(&path));

        fs::rename(&path, &moved).unwrap();
        fs::write(&path, "").unwrap();
        assert!(!is_first(&path) && is_first(&moved));

        fs::remove_file(&moved).unwrap();
        assert!(!is_first(&path) && first.upgrade().is_none());
    }
}
