//! Taking a key that has been sealed out of the files where it lay in the clear.

use std::path::{Path, PathBuf};

use hedera_agent_kit::config::{PIN_VARIABLE, read_file, without_settings};
use hedera_agent_kit::{Result, Signer};

use super::folder::{Folder, replace, unwritable};

/// A larger file is not searched for the key.
const MAX_BYTES: u64 = 1 << 20;

/// Removes the key, or the token's PIN, from `.env`, and deletes a `key_file` that is in the
/// folder. It gives a warning for each copy that it leaves.
pub(crate) fn remove(
    folder: &Folder,
    key_file: Option<PathBuf>,
    signer: &dyn Signer,
) -> Result<Vec<String>> {
    let dotenv = folder.dotenv();
    if dotenv.is_file() {
        let text = zeroize::Zeroizing::new(read_file(&dotenv)?);
        let kept = without_settings(&text, |text: &str, names: &[&str]| {
            is_secret(signer, text, names)
        });
        if kept != *text {
            // If it is a link, the key is in the file that it leads to.
            replace(
                &dotenv.canonicalize().unwrap_or(dotenv),
                kept.as_bytes(),
                0o600,
            )?;
        }
    }
    let is_inside = |path: &Path| match (path.canonicalize(), folder.path.canonicalize()) {
        (Ok(path), Ok(folder)) => path.starts_with(folder),
        _ => false,
    };
    if let Some(file) = key_file
        .as_ref()
        .filter(|it| holds_key(signer, it) && is_inside(it))
    {
        std::fs::remove_file(file).map_err(|error| unwritable(file, &error))?;
    }

    Ok(copies(folder, key_file, signer))
}

/// A warning for each file in the folder, and each variable, that holds the key or the token's PIN.
pub(crate) fn copies(
    folder: &Folder,
    key_file: Option<PathBuf>,
    signer: &dyn Signer,
) -> Vec<String> {
    let mut warnings = Vec::new();
    let beside = std::fs::read_dir(&folder.path)
        .into_iter()
        .flatten()
        .flatten();
    for path in beside
        .map(|it| it.path())
        .chain(key_file)
        .filter(|it| holds_key(signer, it))
    {
        warnings.push(format!(
            "{} still holds the key; move it to where the agent cannot read it",
            path.display()
        ));
    }
    for (name, value) in std::env::vars_os() {
        let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
        if !value.is_empty() && is_secret(signer, &value, &[&name]) {
            warnings.push(format!("this shell's {name} is still set; unset it, and remove it from any profile that the agent's shell reads"));
        }
    }
    warnings
}

fn is_secret(signer: &dyn Signer, text: &str, names: &[&str]) -> bool {
    signer.is_revealed_by(text.as_bytes())
        || names.iter().any(|it| it.eq_ignore_ascii_case(PIN_VARIABLE))
}

fn holds_key(signer: &dyn Signer, path: &Path) -> bool {
    let is_small = path
        .metadata()
        .is_ok_and(|it| it.is_file() && it.len() <= MAX_BYTES);
    let read = || {
        read_file(path)
            .map(String::into_bytes)
            .or_else(|_| std::fs::read(path))
    };
    is_small && read().is_ok_and(|bytes| signer.is_revealed_by(&bytes))
}
