//! Whether other users of the machine can read a secret.

use std::collections::BTreeMap;
use std::path::Path;

use hedera_agent_kit::config::Config;

use super::{Finding, Health, finding};
use crate::ui;

const OTHER_SECRETS: [&str; 5] = [
    "HAK_HTTP_TOKEN",
    "HAK_CONSOLE_TOKEN",
    "HAK_METRICS_TOKEN",
    "HAK_WEBHOOK_SECRET",
    "HAK_PKCS11_PIN",
];

/// A finding for each exposed file, or else one for them all.
pub(super) fn check(config: &Config) -> Vec<Finding> {
    if cfg!(not(unix)) {
        return vec![finding(
            Health::Skipped,
            "File permissions are checked on Unix only",
        )];
    }
    let findings: Vec<_> = files_with_secrets(config)
        .into_iter()
        .filter(|(path, _)| others_can_read(Path::new(path)))
        .map(|(path, holds_key)| {
            let (health, secret) = match holds_key {
                true => (Health::Failed, "a private key"),
                false => (Health::Warning, "a token"),
            };
            let problem = format!("{path} holds {secret}, and other users can read it");
            finding(health, problem).fix(format!("chmod 600 {}", ui::shell_word(&path)))
        })
        .collect();
    match findings.is_empty() {
        true => vec![finding(Health::Ok, "No other user can read a key or token")],
        false => findings,
    }
}

/// Each with whether it holds a private key, be it the one in use or not.
fn files_with_secrets(config: &Config) -> BTreeMap<String, bool> {
    let mut files = BTreeMap::<_, bool>::new();
    let mut note = |path: &Path, holds_key: bool| {
        // The same .env can be found under two names.
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        *files.entry(path.display().to_string()).or_default() |= holds_key;
    };
    for (name, file) in config.environment().names() {
        let is = |known: &str| name.eq_ignore_ascii_case(known);
        let holds_key = super::variables::names_a_key(name);
        let mut tokens = config.token_variables().chain(OTHER_SECRETS);
        if let Some(file) = file.filter(|_| holds_key || tokens.any(is)) {
            note(file, holds_key);
        }
    }
    if let Some(file) = config.key_file() {
        note(&file, true);
    }
    files
}

#[cfg(unix)]
fn others_can_read(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    path.metadata().is_ok_and(|it| it.mode() & 0o044 != 0)
}

#[cfg(not(unix))]
fn others_can_read(_: &Path) -> bool {
    false
}
