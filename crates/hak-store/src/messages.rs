//! What both stores say when they fail. Each problem follows "the store at ...".

use std::fmt::Display;

use hak_types::{Error, codes};

pub(crate) const DISK_FULL: &str =
    "cannot be written because the disk is full; free some space and try again";

pub(crate) fn later_format(found: impl Display) -> String {
    format!("has format {found}, which a later release wrote; upgrade hak")
}

pub(crate) fn unavailable(message: impl Into<String>) -> Error {
    Error::new(codes::STORE_UNAVAILABLE, message)
}
