//! `hak apply`.

use std::sync::Arc;
use std::time::Duration;

use hedera_agent_kit::config::Config;
use hedera_agent_kit::{EntityId, Error, Result, Signer};
use serde_json::json;

use crate::exit::Exit;
use crate::guard::client::Caller;
use crate::guard::protocol::Order;
use crate::seal::applied::{Applied, paint_changes};
use crate::seal::prompt::Prompt;
use crate::seal::state::{State, rehearse};
use crate::seal::vault::Vault;
use crate::setup::Setup;
use crate::ui;
use crate::ui::style::{GOOD, paint};

const MIRROR_PATIENCE: Duration = Duration::from_secs(5);

/// Review your edits of hak.toml in a sealed folder, and put them in force
///
/// A running guard uses the new configuration at once. The variables that hak reads from .env and from
/// this shell are applied together with the file.
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak apply", "Ask for the passphrase, show the changes, and ask whether to apply them"),
    ("hak apply --dry-run", "Show the changes without applying them"),
]))]
pub(crate) struct Args {
    /// Show the changes without applying them
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    prompt: Prompt,
}

impl Args {
    pub(crate) async fn run(self, setup: &Setup) -> Result<Exit> {
        let folder = setup.folder()?;
        let mut owner = match Caller::if_running(&folder, self.prompt).await? {
            Some(caller) => Ok(caller),
            None => Err(Vault::open(setup, &folder, self.prompt).await?),
        };
        let from = match &owner {
            Ok(caller) => Some(caller.order::<Applied>(Order::Show).await?),
            Err(vault) => vault.state.as_ref().map(|it| it.applied.clone()),
        };
        // The files are read once, so what is shown is what is applied.
        let to = Applied::read(setup, &folder, from.as_ref())?;
        let is_same = from.as_ref() == Some(&to);
        let from = from.unwrap_or_default();
        let changes = [
            from.changes(&to),
            from.contract_changes(&to, setup, &folder),
        ]
        .concat();
        let goes_on = !is_same && !self.dry_run;
        if !setup.json {
            ui::print(&if is_same {
                "There is nothing to apply: hak.toml is the same as the configuration in force."
                    .to_owned()
            } else {
                paint_changes(&changes)
            })?;
        } else if self.prompt.has_person() {
            ui::note(&changes.join("\n"));
        }

        let mut warnings = Vec::new();
        if goes_on {
            to.config(setup, &folder)?;
            self.prompt.confirm("put this in force?")?;
            warnings = match &mut owner {
                Ok(caller) => caller.order(Order::Apply { from, to }).await?,
                Err(vault) => apply(setup, vault, to).await?,
            };
        }
        if setup.json {
            ui::print_json(
                &json!({ "applied": goes_on, "changes": changes, "warnings": warnings }),
            )?;
        } else if goes_on {
            ui::print(&format!(
                "{} The new configuration is in force.",
                paint(GOOD, "✓")
            ))?;
            warnings.iter().for_each(|it| ui::warn(it));
        }
        Ok(Exit::Success)
    }
}

/// Puts `applied` in force while no guard runs, and gives warnings.
async fn apply(setup: &Setup, vault: &mut Vault, applied: Applied) -> Result<Vec<String>> {
    let folder = vault.folder.clone();
    let signer = vault.keys.current.signer(setup, &folder, &applied).await?;
    let mut warnings = Vec::new();
    let (state, config) = match vault.state.clone() {
        Some(mut state) => state
            .apply(setup, &folder, applied)
            .map(|config| (state, config))?,
        None => {
            let config = applied.config(setup, &folder)?;
            let account = account_of(&config)?;
            warnings.extend(check_key(&config, account, &signer).await?);
            let mut state = State::new(&config, account, signer.public_key(), applied);
            // The key was made in `hak.key`, so no call in the store is from before it was sealed.
            state.adoption.calls = Some(0);
            (state, config)
        }
    };
    if signer.public_key() != state.public_key {
        return Err(Error::config(
            "[pkcs11] now names a different key from the one that this folder was sealed with. Nothing was changed; undo that edit",
        ));
    }
    warnings.extend(state.absent_approvers(&rehearse(setup, &config, state.account, &signer)?));
    let act = ("applied", "A configuration was put in force.");
    vault.put_in_force(setup, state, &config, act).await?;
    Ok(warnings)
}

pub(super) fn account_of(config: &Config) -> Result<EntityId> {
    config.account().ok_or_else(|| {
        Error::config("no account is set; set HEDERA_NETWORK and HEDERA_ACCOUNT_ID in .env")
    })
}

/// Refuses a key that the mirror node shows is not the account's. If it cannot tell, that is a warning.
pub(super) async fn check_key(
    config: &Config,
    account: EntityId,
    signer: &Arc<dyn Signer>,
) -> Result<Option<String>> {
    let (network, key) = (config.network(), signer.public_key());
    let keys = tokio::time::timeout(MIRROR_PATIENCE, network.mirror().account_keys(account)).await;
    match keys {
        Ok(Ok(keys)) if keys.is_empty() || keys.contains(&key) => Ok(None),
        Ok(Ok(_)) => Err(Error::config(format!(
            "the key is not the key of {account} on {}; check the account, key and network",
            network.name()
        ))),
        Ok(Err(error)) if error.code() == hedera_agent_kit::codes::NOT_FOUND => {
            Err(Error::config(format!(
                "there is no account {account} on {}; check the account and network",
                network.name()
            )))
        }
        _ => Ok(Some(format!(
            "the mirror node did not answer, so hak could not check that the key belongs to {account}; run `hak doctor` later to check it"
        ))),
    }
}
