//! Reading a file that a person saved.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use hak_core::text::quote;
use hak_core::{Error, Result};

const MAX_BYTES: u64 = 4 << 20;

/// Reads at most 4 MiB of UTF-8, or of UTF-16 with a byte-order mark. Messages call it `name`.
pub fn read_text(reader: impl Read, name: &str) -> Result<String> {
    let mut bytes = Vec::new();
    reader
        .take(MAX_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(name, &error))?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(Error::config(format!(
            "{name} is larger than the limit of 4 MiB"
        )));
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    match text.find(|c| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER)) {
        Some(offset) => Err(Error::config(format!(
            "{name} line {}: this is not UTF-8 text; save the file as UTF-8",
            line_at(&text, offset)
        ))),
        None => Ok(text.into_owned()),
    }
}

/// [`read_text`] of the file at `path`.
pub fn read_file(path: &Path) -> Result<String> {
    let name = name_of(path);
    read_text(
        std::fs::File::open(path).map_err(|error| unreadable(&name, &error))?,
        &name,
    )
}

/// A path as written in a file, where no shell expands `~`. A relative one starts at `folder`.
pub(super) fn path_from(text: &str, folder: &Path) -> PathBuf {
    let path = Path::new(text.trim());
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => folder.join(path),
    }
}

/// A path for a message. A key that was pasted in place of a path is not repeated.
pub(super) fn name_of(path: &Path) -> String {
    let name = path.display().to_string();
    if holds_key(&name) { quote(&name) } else { name }
}

/// Whether `text` has as long a run of hex digits as a private key.
pub(super) fn holds_key(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_hexdigit())
        .any(|run| run.len() >= 64)
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes()
        .take(offset)
        .filter(|byte| *byte == b'\n')
        .count()
        + 1
}

fn unreadable(name: &str, error: &io::Error) -> Error {
    Error::config(match error.kind() {
        io::ErrorKind::NotFound => format!("cannot read {name}: there is no such file"),
        _ => format!("cannot read {name}: {error}"),
    })
}
