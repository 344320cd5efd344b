//! `hak key`.

mod recovery;
pub(super) mod seal;

use std::path::PathBuf;

use hedera_agent_kit::{Error, PrivateKey, Result, Signer};
use serde_json::json;

use self::recovery::Recovery;
use crate::exit::Exit;
use crate::seal::folder::Folder;
use crate::seal::prompt::{Prompt, SHORTEST_FOR_OWNER};
use crate::seal::rotation;
use crate::seal::vault::{Held, Vault};
use crate::setup::Setup;
use crate::ui;
use crate::ui::style::{GOOD, paint};

/// Seal a folder's key under a passphrase, or make, replace, restore or export one
///
/// In a sealed folder the key is encrypted. Only the guard, `hak serve`, can sign, and only under the
/// policies that you last applied. Stop the guard before you run these commands.
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak key seal", "Encrypt the key of this folder, and take it out of .env"),
    ("hak key rotate", "Give the account a new key, which no agent has ever been able to read"),
    ("hak key restore", "After a forgotten passphrase, or a lost hak.key"),
]))]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,

    #[command(flatten)]
    prompt: Prompt,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Encrypt the key into hak.key, take it out of .env, and put the configuration in force
    Seal(Recovery),
    /// Make a key in hak.key, for an account that you then create
    New(NewKey),
    /// Replace the account's key with a new one; run it again if it is interrupted
    Rotate(NewKey),
    /// Seal the folder again from a recovery copy of the key, under a new passphrase
    Restore {
        /// A file that holds the key; if you leave this out, hak asks for the key
        #[arg(long, value_name = "FILE")]
        recovery_file: Option<PathBuf>,
    },
    /// Print or save a recovery copy of the key. The printed copy includes the account's earlier keys
    Export(Recovery),
}

#[derive(clap::Args)]
struct NewKey {
    /// The key's type [default: the type of the key being replaced, or else ecdsa]
    #[arg(long = "type", value_name = "TYPE", ignore_case = true, value_parser = ["ecdsa", "ed25519"])]
    kind: Option<String>,

    #[command(flatten)]
    recovery: Recovery,
}

impl Args {
    pub(crate) async fn run(self, setup: &Setup) -> Result<Exit> {
        let (folder, prompt) = (setup.folder()?, self.prompt);
        match self.action {
            Action::Seal(recovery) => seal::report(
                setup,
                &seal::seal(setup, &folder, None, &recovery, prompt).await?,
            )?,
            Action::Restore { recovery_file } => seal::report(
                setup,
                &seal::restore(setup, &folder, recovery_file, prompt).await?,
            )?,
            Action::New(new) => new.make(setup, &folder, prompt)?,
            Action::Rotate(new) => new.rotate(setup, &folder, prompt).await?,
            Action::Export(recovery) => {
                recovery.export(setup, &Vault::open(setup, &folder, prompt).await?)?
            }
        }
        Ok(Exit::Success)
    }
}

impl NewKey {
    fn generate(&self, is_ecdsa: bool) -> PrivateKey {
        PrivateKey::generate(
            self.kind
                .as_ref()
                .map_or(is_ecdsa, |it| it.eq_ignore_ascii_case("ecdsa")),
        )
    }

    fn make(&self, setup: &Setup, folder: &Folder, prompt: Prompt) -> Result<()> {
        if folder.is_sealed() || folder.key_file().exists() {
            return Err(Error::config(
                "this folder has a hak.key already; `hak key rotate` replaces an account's key",
            ));
        }
        let (lock, key) = (folder.lock()?, self.generate(true));
        let passphrase = prompt.new_passphrase("the key", SHORTEST_FOR_OWNER)?;
        self.recovery.hand_over(folder, &key, true, prompt)?;
        Vault::new(folder, lock, Held::Key(key.reveal()), &passphrase)?.save()?;
        super::init::ignore_sealed_files(folder)?;
        let (public, address) = (key.public_key(), key.public_key().to_evm_address());
        ui::answer(
            setup.json,
            &json!({ "publicKey": public, "evmAddress": address }),
            || {
                let pay = address
                    .map(|it| format!(", or pay some HBAR to {it}"))
                    .unwrap_or_default();
                format!(
                    "{} The key is in hak.key. Its public key is {public}\n  Create an account with that key{pay}.\n  Then set HEDERA_NETWORK and HEDERA_ACCOUNT_ID in .env, and run `hak apply`.",
                    paint(GOOD, "✓")
                )
            },
        )
    }

    async fn rotate(&self, setup: &Setup, folder: &Folder, prompt: Prompt) -> Result<()> {
        let mut vault = Vault::open(setup, folder, prompt).await?;
        let state = vault.state()?.clone();
        if matches!(vault.keys.current, Held::Hardware { .. }) {
            return Err(Error::config(
                "the key is in hardware, where hak cannot create a new key. Nothing was changed",
            ));
        }
        if let Some((next, _)) = &vault.keys.next {
            self.recovery.write(folder, next)?;
        } else {
            let config = state.applied.config(setup, folder)?;
            let keys = config
                .network()
                .mirror()
                .account_keys(state.account)
                .await?;
            if keys.len() > 1 {
                return Err(Error::config(format!(
                    "{} has several keys, and a rotation would replace them all with one key. Nothing was changed",
                    state.account
                )));
            }
            let key = self.generate(state.public_key.is_ecdsa());
            self.recovery.hand_over(folder, &key, true, prompt)?;
            vault.keys.next = Some((key.reveal(), None));
        }
        rotation::finish(setup, &mut vault).await?;
        let (account, key) = (state.account, vault.state()?.public_key);
        ui::answer(
            setup.json,
            &json!({ "account": account, "publicKey": key }),
            || {
                format!(
                    "{} The key of {account} is now {key}\n  Tokens, topics and schedules that name the old key still use it. `hak key export` prints both keys.",
                    paint(GOOD, "✓")
                )
            },
        )
    }
}
