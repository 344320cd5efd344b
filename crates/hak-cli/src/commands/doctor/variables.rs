//! Variables that look meant for `hak` but are not read. No value is ever shown.

use std::collections::BTreeSet;

use hedera_agent_kit::config::{ACCOUNT_VARIABLES, Config, Environment, KEY_VARIABLES};

use super::{Finding, Health, finding};

const SETTINGS: [&str; 12] = [
    "HAK_METRICS_TOKEN",
    "HAK_WEBHOOK_URL",
    "HAK_WEBHOOK_SECRET",
    "HAK_PKCS11_PIN",
    "HEDERA_NETWORK",
    "HAK_CONFIG",
    "HAK_HOME",
    "HAK_STORE_URL",
    "HAK_HTTP_TOKEN",
    "HAK_CONSOLE_TOKEN",
    "HAK_MODEL",
    "HAK_MODEL_URL",
];
/// These are read from the process alone.
const LOG: [&str; 2] = ["HAK_LOG", "HAK_LOG_FORMAT"];
const PREFIXES: [&str; 3] = ["HAK_", "HEDERA_", "HIERO_"];
/// Hedera's tutorials and SDKs put these before a name.
const QUALIFIERS: [&str; 10] = [
    "HAK_",
    "HEDERA_",
    "HIERO_",
    "MY_",
    "TESTNET_",
    "MAINNET_",
    "OPERATOR_",
    "ECDSA_",
    "ED25519_",
    "DER_",
];
const MAX_TYPOS: usize = 2;

/// `config` is `None` if it does not load, and its agents' variables are then not known.
pub(super) fn check(environment: &Environment, config: Option<&Config>) -> Finding {
    let tokens = config.into_iter().flat_map(Config::token_variables);
    let read: Vec<_> = tokens
        .chain(SETTINGS)
        .chain(ACCOUNT_VARIABLES)
        .chain(KEY_VARIABLES)
        .collect();
    let mut unread = BTreeSet::new();
    for (name, file) in environment.names() {
        let upper = name.to_ascii_uppercase();
        let is_read = match file {
            Some(_) => read.iter().any(|it| it.eq_ignore_ascii_case(name)),
            None => read.contains(&name) || LOG.contains(&name),
        };
        let advice = match meant_as(&upper, &read) {
            _ if is_read => continue,
            _ if LOG.contains(&&*upper) && file.is_some() => {
                " (export it; .env cannot set it)".to_owned()
            }
            Some(meant) => format!(" (did you mean {meant}?)"),
            None if PREFIXES.iter().any(|it| upper.starts_with(it)) => String::new(),
            None => continue,
        };
        // A longer one has had its value run into it.
        let name = name.get(..40).map_or(name, |_| "a very long name");
        unread.insert(format!("{name}{advice}"));
    }
    for names in [ACCOUNT_VARIABLES, KEY_VARIABLES] {
        let used = environment.get_any(&names).ok().flatten();
        let differs = |name: &&str| {
            environment
                .get(name)
                .is_ok_and(|it| it.is_some() && it != used)
        };
        let beaten = names.into_iter().filter(differs);
        unread.extend(beaten.map(|name| {
            format!("{name} (another variable for the same setting takes precedence)")
        }));
    }

    if unread.is_empty() {
        return finding(Health::Ok, "No variable looks misspelt or ignored");
    }
    let list = Vec::from_iter(unread).join(", ");
    finding(Health::Warning, format!("Set, but not read: {list}"))
        .fix("Rename each variable that is meant for hak, or remove it")
}

/// Whether `name` is, or seems meant as, that of a variable for the private key.
pub(super) fn names_a_key(name: &str) -> bool {
    meant_as(&name.to_ascii_uppercase(), &KEY_VARIABLES)
        .is_some_and(|it| KEY_VARIABLES.contains(&it))
}

/// The variable that `name` misspells, or is another program's name for.
fn meant_as<'a>(name: &str, read: &[&'a str]) -> Option<&'a str> {
    let typos = |known: &&str| strsim::osa_distance(name, known);
    let nearest = read.iter().copied().min_by_key(typos);
    // Short names are near too much else: HAK_HOME is two letters from JDK_HOME.
    let is_near = |known: &&str| typos(known) <= MAX_TYPOS.min(known.len() / 6);
    let mut core = name;
    while let Some(rest) = QUALIFIERS.iter().find_map(|it| core.strip_prefix(it)) {
        core = rest;
    }
    let is_operators = name.contains("OPERATOR_");
    nearest.filter(is_near).or(match core {
        "NETWORK" | "NETWORK_NAME" => Some("HEDERA_NETWORK"),
        "ACCOUNT_ID" => Some("HEDERA_ACCOUNT_ID"),
        "ACCOUNT" if core != name => Some("HEDERA_ACCOUNT_ID"),
        "ID" if is_operators => Some("HEDERA_ACCOUNT_ID"),
        "PRIVATE_KEY" | "ACCOUNT_PRIVATE_KEY" | "PVKEY" => Some("HEDERA_PRIVATE_KEY"),
        "KEY" if is_operators || name == "HEDERA_KEY" => Some("HEDERA_PRIVATE_KEY"),
        _ => None,
    })
}
