//! Reading a file that a person saved.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use hak_core::text::{holds_key, quote};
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

/// What a file held when it was read, to tell later whether it has been edited.
#[derive(Clone)]
pub(super) struct Snapshot {
    path: PathBuf,
    /// `None` if there is no such file.
    text: Result<Option<String>>,
    is_optional: bool,
    /// A pipe, such as a secrets manager makes, gives its text once.
    is_stream: bool,
}

impl Snapshot {
    pub(super) fn required(path: &Path) -> Self {
        Self::take(path, false, true)
    }

    /// Text that stands for the file at `path`, whatever that holds now.
    pub(super) fn fixed(path: &Path, text: String) -> Self {
        Self {
            path: path.to_owned(),
            text: Ok(Some(text)),
            is_optional: false,
            is_stream: true,
        }
    }

    /// A folder counts as no file: Python projects often have one called `.env`.
    pub(super) fn optional(path: &Path) -> Self {
        Self::take(path, true, true)
    }

    /// The same file as it is now.
    pub(super) fn again(&self) -> Self {
        match self.is_stream {
            true => self.clone(),
            false => Self::take(&self.path, self.is_optional, false),
        }
    }

    fn take(path: &Path, is_optional: bool, may_wait: bool) -> Self {
        let kind = path.metadata().ok().map(|metadata| metadata.file_type());
        let is_absent = kind.is_none_or(|kind| kind.is_dir());
        let is_stream = kind.is_some_and(|kind| !kind.is_file() && !kind.is_dir());
        let text = match (is_absent && is_optional, is_stream && !may_wait) {
            (true, _) => Ok(None),
            (_, true) => Err(Error::config(format!(
                "{} is not a regular file",
                name_of(path)
            ))),
            _ => read_file(path).map(Some),
        };
        Self {
            path: path.to_owned(),
            text,
            is_optional,
            is_stream: is_stream && may_wait,
        }
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn is_blank(&self) -> bool {
        matches!(&self.text, Ok(Some(text)) if text.trim().is_empty())
    }

    pub(super) fn text(&self) -> Result<Option<&str>> {
        self.text
            .as_ref()
            .map(Option::as_deref)
            .map_err(Error::clone)
    }
}

impl PartialEq for Snapshot {
    fn eq(&self, other: &Self) -> bool {
        self.text.as_ref().map_err(Error::message) == other.text.as_ref().map_err(Error::message)
    }
}

/// The text of a key file. One that is binary DER, as `openssl -outform DER` writes it, becomes hex.
pub(super) fn read_key_file(path: &Path) -> Result<String> {
    const SEQUENCE: u8 = 0x30;
    const INTEGER: u8 = 0x02;
    let (name, mut bytes) = (name_of(path), Vec::new());
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| unreadable(&name, &error))?;
    match bytes.starts_with(&[SEQUENCE]) && bytes.contains(&INTEGER) {
        true => Ok(hex::encode(bytes)),
        false => read_text(bytes.as_slice(), &name),
    }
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
