//! Sealing a folder, for the first time or again.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hedera_agent_kit::config::{Config, PIN_VARIABLE, read_key};
use hedera_agent_kit::remote::GuardAddress;
use hedera_agent_kit::sandbox::{Sandbox, key_of};
use hedera_agent_kit::store::SqliteStore;
use hedera_agent_kit::{EntityId, Error, PrivateKey, PublicKey, Result, SealedStore, Signer};
use serde::Serialize;

pub(crate) use super::recovery::Recovery;
use crate::args::ToolkitArgs;
use crate::commands::apply::{account_of, check_key};
use crate::commands::init::ignore_sealed_files;
use crate::seal::applied::{ACCOUNT, Applied, NETWORK, paint_changes};
use crate::seal::folder::{Folder, unwritable};
use crate::seal::plaintext;
use crate::seal::prompt::{Prompt, SHORTEST_FOR_OWNER};
use crate::seal::state::{State, rehearse};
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
    let mut warnings = Vec::from_iter(check_key(&config, account, &signer).await?);
    let mut state = State::new(&config, account, signer.public_key(), applied);
    warnings.extend(state.absent_approvers(&rehearse(setup, &config, account, &signer)?));
    let passphrase = prompt.new_passphrase("the key", SHORTEST_FOR_OWNER)?;
    match &key {
        Some(key) if is_public(&config, account, key) => {
            recovery.write(folder, &key.reveal())?;
        }
        Some(key) => recovery.hand_over(folder, key, false, prompt)?,
        None => {}
    }

    let (store, secret) = (&**config.store(), held.secret());
    state.adoption = SealedStore::adopt(store, config.network(), account, &secret).await?;
    let mut vault = Vault::new(folder, lock, held, &passphrase)?;
    let act = ("sealed", "The folder was sealed.");
    vault.put_in_force(setup, state, &config, act).await?;
    warnings.extend(plaintext::remove(folder, key_file, &*signer)?);
    ignore_sealed_files(folder)?;
    Ok(Sealed::of(vault.state()?, warnings))
}

/// Whether `key` is the one that every sandbox gives `account`, so that it needs no recovery copy.
fn is_public(config: &Config, account: EntityId, key: &PrivateKey) -> bool {
    config.network_name() == "sandbox"
        && key_of(&Sandbox::ephemeral(), account)
            .is_ok_and(|it| it.public_key() == key.public_key())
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
        (true, None) => None,
        (true, Some(_)) => {
            return Err(Error::config(
                "hak.toml has [pkcs11], and a key in hardware has no recovery file; if you did not write that table, remove it",
            ));
        }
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
    let at_address = address.and_then(|it| it.store).filter(|it| it.exists());
    let mut stores = vec![config.store().clone()];
    stores.extend(at_address.map(|it| Arc::new(SqliteStore::open(it)) as _));
    let found = match &key {
        Some(key) => {
            Held::Key(key.reveal())
                .states(folder, &stores, account)
                .await
        }
        None => Vec::new(),
    };
    let kept = found.into_iter().max_by_key(|it| it.revision);

    // The owner sees the configuration before a library that it names is loaded.
    let mut warnings = Vec::new();
    if let Some(state) = &kept {
        ui::note("This configuration was in force:");
        state.confirm(prompt, "put it in force again?")?;
    } else {
        ui::note(
            "No record of the earlier configuration is left. The folder now has this configuration:",
        );
        ui::tell(&paint_changes(&Applied::default().changes(&on_disk)));
        prompt.confirm("put this in force?")?;
        warnings.push("you must add the approvers again. The guard also counts against the budgets every recent payment of the account that is missing from its store".to_owned());
    }
    let applied = kept.as_ref().map_or(on_disk, |it| it.applied.clone());
    let (config, held) = (
        applied.config(setup, folder)?,
        hold(key.as_ref(), None, prompt)?,
    );
    let (account, signer) = (
        account_of(&config)?,
        held.signer(setup, folder, &applied).await?,
    );
    warnings.extend(check_key(&config, account, &signer).await?);
    rehearse(setup, &config, account, &signer)?;
    let state = kept.unwrap_or_else(|| State::new(&config, account, signer.public_key(), applied));

    let passphrase = prompt.new_passphrase("the key", SHORTEST_FOR_OWNER)?;
    let mut vault = Vault::new(folder, lock, held, &passphrase)?;
    put_aside(folder)?;
    let act = (
        "sealed",
        "The folder was sealed again from a recovery copy.",
    );
    vault.put_in_force(setup, state, &config, act).await?;
    warnings.extend(plaintext::remove(folder, None, &*signer)?);
    ignore_sealed_files(folder)?;
    Ok(Sealed::of(vault.state()?, warnings))
}

/// The `hak.key` that is replaced may hold keys of which there is no other copy.
fn put_aside(folder: &Folder) -> Result<()> {
    let file = folder.key_file();
    let old = file.with_added_extension("old");
    let mut names = (1..u32::MAX).map(|number| old.join(number.to_string()));
    if let Some(aside) = names.find(|it| it.symlink_metadata().is_err())
        && file.is_file()
    {
        let copied = std::fs::create_dir_all(&old).and_then(|()| std::fs::copy(&file, &aside));
        copied.map_err(|error| unwritable(&aside, &error))?;
        ui::note(&format!("The earlier hak.key is now {}.", aside.display()));
    }
    Ok(())
}

fn hold(key: Option<&PrivateKey>, pin: Option<String>, prompt: Prompt) -> Result<Held> {
    Ok(match (key, pin) {
        (Some(key), _) => Held::Key(key.reveal()),
        (None, Some(pin)) => Held::hardware(pin.into()),
        (None, None) => Held::hardware(prompt.secret("the hardware token's PIN")?),
    })
}
