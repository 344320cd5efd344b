//! Asking for the account and key of a new folder, and sealing it.

use std::io::Write;
use std::path::Path;

use hedera_agent_kit::config::{ACCOUNT_VARIABLES, Environment, KEY_VARIABLES, read_key};
use hedera_agent_kit::{Error, Result};

use crate::commands::key::seal::{Recovery, Sealed, seal};
use crate::seal::applied::{ACCOUNT, Applied, NETWORK};
use crate::seal::folder::{Folder, unwritable};
use crate::seal::prompt::Prompt;
use crate::setup::Setup;

/// What a flag, a variable or `hak.toml` says already is not asked for.
pub(super) async fn seal_for(
    setup: &Setup,
    folder: &Folder,
    network: &str,
    account: Option<String>,
    prompt: Prompt,
) -> Result<Sealed> {
    let environment = Environment::load()?.with_dotenv(folder.dotenv())?;
    let mut known = Applied::default();
    known
        .variables
        .insert(NETWORK.to_owned(), network.to_owned());
    let network = known.config(setup, folder)?.network_name();
    let config = Applied::read(setup, folder, Some(&known))?.config(setup, folder)?;
    if config.network_name() != network {
        return Err(Error::config(format!(
            "{NETWORK} is set to {}, and --network says {network}; remove one",
            config.network_name()
        )));
    }
    let given = match (account, config.account()) {
        (Some(flag), _) => flag,
        (None, Some(account)) => account.to_string(),
        (None, None) => prompt
            .line(&format!("the account's id on {network}, such as 0.0.1234"))?
            .to_string(),
    };
    let account = config.network().parse_id(&given)?;
    if config.account().is_some_and(|it| it != account) {
        return Err(Error::config(format!(
            "a different account from {account} is set already; remove that setting, or leave out --account-id"
        )));
    }
    known
        .variables
        .insert(ACCOUNT.to_owned(), account.to_string());

    // The folder's other commands read the network and the account from there.
    let (dotenv, mut lines) = (folder.dotenv(), String::new());
    let in_file = Environment::default().with_dotenv(&dotenv)?;
    for (names, value) in [
        (&[NETWORK][..], network.to_owned()),
        (&ACCOUNT_VARIABLES, account.to_string()),
    ] {
        if in_file.get_any(names)?.is_none() {
            lines += &format!("{}={value}\n", names[0]);
        }
    }
    let remember = || {
        let file = std::fs::OpenOptions::new().append(true).open(&dotenv);
        file.and_then(|mut it| write!(it, "\n{lines}"))
            .map_err(|error| unwritable(&dotenv, &error))
    };
    if config.has_hardware_key() || config.key_file().is_some() {
        remember()?;
        return seal(setup, folder, None, &Recovery::default(), prompt).await;
    }
    let text = match environment.get_any(&KEY_VARIABLES)? {
        Some(text) => text.into(),
        None => prompt.key("the account's private key (hidden as you type)")?,
    };
    let key = read_key(Some(&text), Path::new(""), account, config.network()).await?;
    let given = Some((Applied::read(setup, folder, Some(&known))?, key));
    let sealed = seal(setup, folder, given, &Recovery::default(), prompt).await?;
    remember()?;
    Ok(sealed)
}
