//! The copy of a key that is kept elsewhere, without which a forgotten passphrase loses the account.

use std::path::PathBuf;

use hedera_agent_kit::config::Environment;
use hedera_agent_kit::{Error, PrivateKey, Result};
use serde_json::json;

use crate::seal::folder::{Folder, replace};
use crate::seal::prompt::Prompt;
use crate::seal::vault::{Held, Vault};
use crate::setup::Setup;
use crate::ui;

/// How many of the key's last characters are typed back.
const TYPED_BACK: usize = 6;

#[derive(clap::Args, Default)]
#[command(about = None, long_about = None)]
pub(crate) struct Recovery {
    /// Write a recovery copy of the key, unencrypted, to this new file outside the folder
    #[arg(long, value_name = "FILE")]
    recovery_file: Option<PathBuf>,
}

impl Recovery {
    /// Ends once the owner has a copy of `key`, or if nobody is at a terminal, has been told to make one.
    pub(super) fn hand_over(
        &self,
        folder: &Folder,
        key: &PrivateKey,
        is_new: bool,
        prompt: Prompt,
    ) -> Result<()> {
        let text = key.reveal();
        if self.write(folder, &text)? {
            return prompt.confirm("will you keep that file where the agent cannot read it?");
        }
        if !prompt.has_person() {
            ui::warn(
                "if you forget the passphrase or delete hak.key, you lose the account, unless you keep a copy of the key elsewhere. `hak key export` prints a copy",
            );
            return Ok(());
        }
        ui::note(
            "\nIf you forget the passphrase or delete hak.key, you lose the account, unless you keep a copy of the key.\nKeep it somewhere that the agent cannot read, such as a password manager.",
        );
        let has_one = || {
            prompt
                .line("do you keep such a copy? (yes or no)")
                .map(|it| it.to_lowercase().starts_with('y'))
        };
        if !is_new && has_one()? {
            return Ok(());
        }
        ui::note(&format!("Save this now:\n\n  {}\n", *text));
        let typed = prompt.line(&format!(
            "type the last {TYPED_BACK} characters of your saved copy"
        ))?;
        match typed.len() >= TYPED_BACK && text.ends_with(&typed.to_lowercase()) {
            true => {
                ui::note("Clear this terminal, since the key is on it.");
                Ok(())
            }
            false => Err(Error::msg(
                "those are not the key's last characters. Nothing was changed",
            )),
        }
    }

    pub(super) fn export(&self, setup: &Setup, vault: &Vault) -> Result<()> {
        let Held::Key(key) = &vault.keys.current else {
            return Err(Error::config("the key is in hardware, and cannot be read"));
        };
        let (next, earlier) = (
            vault.keys.next.as_ref().map(|it| &it.0),
            vault.state.as_ref().map_or(&[][..], |it| &it.earlier_keys),
        );
        if self.write(&vault.folder, key)? {
            if next.is_some() || !earlier.is_empty() {
                ui::note(
                    "The file holds only the current key. To print the other keys too, run this again without --recovery-file.",
                );
            }
            return Ok(());
        }
        ui::answer(
            setup.json,
            &json!({ "privateKey": key, "next": next, "earlier": earlier }),
            || {
                let others = next
                    .iter()
                    .map(|it| ("Next", *it))
                    .chain(earlier.iter().map(|it| ("Earlier", it)));
                others.fold(key.to_string(), |text, (which, key)| {
                    format!("{text}\n{which}: {}", **key)
                })
            },
        )
    }

    /// Whether a file was asked for.
    pub(super) fn write(&self, folder: &Folder, key: &str) -> Result<bool> {
        let Some(file) = &self.recovery_file else {
            return Ok(false);
        };
        let environment = Environment::load().and_then(|it| it.with_dotenv(folder.dotenv()));
        if folder.shares_with_agent(file, &environment.unwrap_or_default())
            || file.symlink_metadata().is_ok()
        {
            return Err(Error::config(format!(
                "{} exists already, or is in the folder or in HAK_HOME, where the agent can read it; name a new file elsewhere",
                file.display()
            )));
        }
        replace(file, format!("{key}\n").as_bytes(), 0o600)?;
        ui::note(&format!(
            "Wrote the key, unencrypted, to {}.",
            file.display()
        ));
        Ok(true)
    }
}
