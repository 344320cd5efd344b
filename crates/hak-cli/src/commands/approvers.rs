//! `hak approvers`.

use hedera_agent_kit::{Error, Result};
use serde_json::json;

use crate::exit::Exit;
use crate::guard::client::{self, Caller};
use crate::guard::protocol::Order;
use crate::seal::cipher::Credential;
use crate::seal::folder::Folder;
use crate::seal::prompt::{Prompt, SHORTEST_FOR_APPROVER};
use crate::seal::state::{OWNER, approver_name};
use crate::seal::vault::Vault;
use crate::setup::Setup;
use crate::ui;
use crate::ui::style::{GOOD, paint};

/// List, add or remove the people who may approve calls in a sealed folder
///
/// Each approver has their own passphrase. A policy with action = "ask" can require particular
/// approvers, for example with approvers = ["ana", "ben"] and quorum = 2.
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak approvers add ana", "Ask for the owner's passphrase, and then for Ana's new one"),
    ("hak approvers remove ana", "Remove Ana; calls that she approved and that have not run must be approved again"),
]))]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Action>,

    #[command(flatten)]
    prompt: Prompt,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the approvers' names (the default)
    List,
    /// Add a person, or give them a new passphrase
    Add(Name),
    /// Remove a person
    Remove(Name),
}

#[derive(clap::Args)]
struct Name {
    /// The approver's name, in any letter case
    name: String,
}

impl Args {
    pub(crate) async fn run(self, setup: &Setup) -> Result<Exit> {
        let (folder, prompt) = (setup.folder()?, self.prompt);
        let (name, adds) = match self.action.unwrap_or(Action::List) {
            Action::List => return list(setup, &folder, prompt).await,
            Action::Add(Name { name }) => (approver_name(&name)?, true),
            Action::Remove(Name { name }) => (approver_name(&name)?, false),
        };
        let theirs = |is_owners: &dyn Fn(&str) -> Result<bool>| {
            let passphrase = prompt.new_passphrase(&name, SHORTEST_FOR_APPROVER)?;
            match is_owners(&passphrase)? {
                true => Err(Error::config(
                    "an approver's passphrase must differ from the owner's. Nothing was changed",
                )),
                false => Credential::new(&passphrase),
            }
        };
        if let Some(caller) = Caller::if_running(&folder, prompt).await? {
            let order = match adds {
                true => {
                    // Nobody should type a passphrase for nothing.
                    caller.order::<serde_json::Value>(Order::Show).await?;
                    Order::AddApprover(name.clone(), theirs(&|it| Ok(caller.has_passphrase(it)))?)
                }
                false => Order::RemoveApprover(name.clone()),
            };
            caller.order::<()>(order).await?;
        } else {
            let mut vault = Vault::open(setup, &folder, prompt).await?;
            let mut state = vault.state()?.clone();
            match adds {
                true => state.add_approver(&name, theirs(&|it| vault.owner.is_opened_by(it))?)?,
                false => state.remove_approver(&name)?,
            }
            let config = state.applied.config(setup, &folder)?;
            vault.commit(state, &config).await?;
            let outcome = if adds {
                "approver_added"
            } else {
                "approver_removed"
            };
            setup
                .records(&config)?
                .audit_act(outcome, OWNER, &format!("Approver {name}."))
                .await?;
        }
        ui::answer(
            setup.json,
            &json!({ "name": name, "isApprover": adds }),
            || {
                let now = if adds {
                    "can now approve"
                } else {
                    "can no longer approve"
                };
                format!("{} {} {now}.", paint(GOOD, "✓"), ui::one_line(&name))
            },
        )?;
        Ok(Exit::Success)
    }
}

async fn list(setup: &Setup, folder: &Folder, prompt: Prompt) -> Result<Exit> {
    let names = match client::status(folder).await {
        Ok(status) => status.approvers,
        Err(_) => Vault::open(setup, folder, prompt)
            .await?
            .state()?
            .approvers
            .keys()
            .cloned()
            .collect(),
    };
    ui::answer(setup.json, &names, || match names.is_empty() {
        true => "Only the owner can approve. Add someone with `hak approvers add NAME`.".to_owned(),
        false => ui::clean(&names.join("\n")),
    })?;
    Ok(Exit::Success)
}
