//! Sealing a folder, for the first time or again.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hedera_agent_kit::config::{Config, PIN_VARIABLE, read_key};
use hedera_agent_kit::remote::GuardAddress;
use hedera_agent_kit::store::SqliteStore;
use hedera_agent_kit::{EntityId, Error, PrivateKey, PublicKey, Result};
use serde::Serialize;

pub(crate) use super::recovery::Recovery;
use crate::args::ToolkitArgs;
use crate::commands::apply::{apply, check_key};
use crate::commands::init::ignore_sealed_files;
use crate::seal::applied::{ACCOUNT, Applied, NETWORK, paint_changes};
use crate::seal::folder::{Folder, unwritable};
use crate::seal::plaintext;
use crate::seal::prompt::{Prompt, SHORTEST_FOR_OWNER};
use crate::seal::state::{OWNER, State, rehearse};
use crate::seal::vault::{Held, Vault};
use crate::setup::Setup;
use crate::ui;
use crate::ui::style::{GOOD, paint};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Sealed {
    sealed: bool,
    network: String,
    account: EntityId,
    public_key: PublicKey,
    pub(crate) warnings: Vec<String>,
}

impl Sealed {
    fn of(state: &State, warnings: Vec<String>) -> Self {
        Self {
            sealed: true,
            network: state.network.clone(),
            account: state.account,
            public_key: state.public_key,
            warnings,
        }
    }

    pub(crate) fn in_words(&self) -> String {
        format!(
            "{} Sealed the key of {} on {} in hak.key.",
            paint(GOOD, "✓"),
            self.account,
            self.network
        )
    }
}

pub(super) fn report(setup: &Setup, sealed: &Sealed) -> Result<()> {
    ui::answer(setup.json, sealed, || sealed.in_words())?;
    sealed.warnings.iter().for_each(|it| ui::warn(it));
    ui::note("Next: `hak serve` starts the guard. Stop any agent that was started with the key.");
    Ok(())
}

/// Seals `folder` with `given`, or else with the key that its configuration has.
pub(crate) async fn seal(
    setup: &Setup,
    folder: &Folder,
    given: Option<(Applied, PrivateKey)>,
    recovery: &Recovery,
    prompt: Prompt,
) -> Result<Sealed> {
    if folder.is_sealed() {
        return Err(Error::config(
            "this folder is sealed already. `hak apply` puts an edit in force, and `hak key restore` seals it again from a recovery copy",
        ));
    }
    let (applied, key, key_file, pin) = match given {
        Some((applied, key)) => (applied, Some(key), None, None),
        None => {
            let config = setup.config(&ToolkitArgs::default())?;
            let key = match config.has_hardware_key() {
                true => None,
                false => Some(config.operator().await?.1),
            };
            (
                Applied::read(setup, folder, None)?,
                key,
                config.key_file(),
                config.environment().get(PIN_VARIABLE)?,
            )
        }
    };
    let is_in_the_way = |it: &Path| {
        it.exists()
            && key_file.as_ref().and_then(|it| it.canonicalize().ok()) != it.canonicalize().ok()
    };
    if is_in_the_way(&folder.key_file()) {
        return Err(Error::config(
            "there is a file hak.key here that is not a sealed key; move it away first",
        ));
    }
    let (lock, held) = (folder.lock()?, hold(key.as_ref(), pin, prompt)?);
    // All that can be refused is, before anyone types a passphrase.
    let (config, signer) = (
        applied.config(setup, folder)?,
        held.signer(setup, folder, &applied).await?,
    );
    let account = account_of(&config)?;
    rehearse(setup, &config, account, &signer)?;
    let passphrase = prompt.new_passphrase("the key", SHORTEST_FOR_OWNER)?;
    if let Some(key) = &key {
        recovery.hand_over(folder, key, false, prompt)?;
    }

    let mut vault = Vault::new(folder, lock, held, &passphrase)?;
    let mut warnings = apply(setup, &mut vault, applied).await?;
    warnings.extend(plaintext::remove(folder, key_file, &*signer)?);
    ignore_sealed_files(folder)?;
    Ok(Sealed::of(vault.state()?, warnings))
}

/// Seals `folder` anew. What was in force comes back if `hak.key` or the store still has it.
pub(super) async fn restore(
    setup: &Setup,
    folder: &Folder,
    file: Option<PathBuf>,
    prompt: Prompt,
) -> Result<Sealed> {
    let (lock, address) = (
        folder.lock()?,
        GuardAddress::read(&folder.address_file()).ok(),
    );
    let mut known = Applied::default();
    if let Some(address) = &address {
        known.variables = [
            (NETWORK.to_owned(), address.network.clone()),
            (ACCOUNT.to_owned(), address.account.to_string()),
        ]
        .into();
    }
    let on_disk = Applied::read(setup, folder, Some(&known))?;
    let config = on_disk.config(setup, folder)?;
    let account = account_of(&config)?;
    let key = match (config.has_hardware_key(), &file) {
        (true, _) => None,
        (_, Some(file)) => Some(read_key(None, file, account, config.network()).await?),
        (_, None) => Some(
            read_key(
                Some(&prompt.key("the key, from its recovery copy")?),
                Path::new(""),
                account,
                config.network(),
            )
            .await?,
        ),
    };
    let held = hold(key.as_ref(), None, prompt)?;

    let mut found = Vec::from_iter(held.state_in_file(folder));
    let at_address = address.and_then(|it| it.store).filter(|it| it.exists());
    for store in at_address
        .map(|it| Arc::new(SqliteStore::open(it)) as _)
        .into_iter()
        .chain([config.store().clone()])
    {
        found.extend(held.state_in(&*store, account).await.ok().flatten());
    }
    let kept = found.into_iter().max_by_key(|it| it.revision);
    let applied = kept.as_ref().map_or(on_disk, |it| it.applied.clone());
    let (config, signer) = (
        applied.config(setup, folder)?,
        held.signer(setup, folder, &applied).await?,
    );
    let mut warnings = Vec::from_iter(check_key(&config, account_of(&config)?, &signer).await?);
    let state = match kept {
        Some(state) => state,
        None => {
            ui::note("No record of what was in force is left. This is what the folder has now:");
            ui::tell(&paint_changes(&Applied::default().changes(&applied)));
            prompt.confirm("put this in force?")?;
            warnings.push("approvers must be added again, and the guard counts all that the account has lately paid for and its store lacks".to_owned());
            State::new(&config, account, signer.public_key(), applied)
        }
    };
    rehearse(setup, &config, state.account, &signer)?;

    let mut vault = Vault::new(
        folder,
        lock,
        held,
        &prompt.new_passphrase("the key", SHORTEST_FOR_OWNER)?,
    )?;
    let (old, aside) = (
        folder.key_file(),
        folder.key_file().with_added_extension("old"),
    );
    if old.is_file() {
        std::fs::copy(&old, &aside).map_err(|error| unwritable(&aside, &error))?;
    }
    let address = state.address(&config);
    vault.commit(state, &config).await?;
    folder.write_address(&address, false)?;
    ignore_sealed_files(folder)?;
    setup
        .records(&config)?
        .audit_act(
            "sealed",
            OWNER,
            "The folder was sealed again from a recovery copy.",
        )
        .await?;
    Ok(Sealed::of(vault.state()?, warnings))
}

fn hold(key: Option<&PrivateKey>, pin: Option<String>, prompt: Prompt) -> Result<Held> {
    Ok(match (key, pin) {
        (Some(key), _) => Held::Key(key.reveal()),
        (None, Some(pin)) => Held::hardware(pin.into()),
        (None, None) => Held::hardware(prompt.secret("the token's PIN")?),
    })
}

fn account_of(config: &Config) -> Result<EntityId> {
    config.account().ok_or_else(|| {
        Error::config("no account is set; set HEDERA_NETWORK and HEDERA_ACCOUNT_ID in .env")
    })
}
