//! A sealed folder on disk: its key, what is in force, and the passphrases that open them.

pub(crate) mod applied;
pub(crate) mod cipher;
pub(crate) mod folder;
pub(crate) mod plaintext;
pub(crate) mod prompt;
pub(crate) mod rotation;
pub(crate) mod state;
pub(crate) mod vault;
