//! All that the owner has decided for a sealed folder, and the changes that they can make to it.

use std::collections::BTreeMap;
use std::sync::Arc;

use hedera_agent_kit::config::{Config, StoreLocation};
use hedera_agent_kit::jiff::Timestamp;
use hedera_agent_kit::remote::GuardAddress;
use hedera_agent_kit::text::{name_of, quote};
use hedera_agent_kit::{Adoption, EntityId, Error, PublicKey, Result, Signer, Toolkit, codes};
use serde::{Deserialize, Serialize};

use super::applied::{Applied, paint_changes};
use super::cipher::Credential;
use super::folder::Folder;
use super::prompt::{Prompt, Secret};
use crate::setup::Setup;
use crate::ui;

/// The name of whoever has the passphrase of `hak.key`.
pub(crate) const OWNER: &str = "owner";
const MAX_NAME: usize = 64;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct State {
    /// One more at each change. Of two copies, the higher is in force.
    pub(crate) revision: u64,
    pub(crate) network: String,
    pub(crate) account: EntityId,
    pub(crate) public_key: PublicKey,
    pub(crate) applied: Applied,
    pub(crate) applied_at: Timestamp,
    pub(crate) approvers: BTreeMap<String, Credential>,
    /// The note of the pause in force, so that removing it from the store lifts nothing.
    pub(crate) pause: String,
    /// The same of the contracts that are paused.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) paused_contracts: String,
    /// Tokens and topics may still have these, and their marks are on the ledger.
    pub(crate) earlier_keys: Vec<Secret>,
    pub(crate) adoption: Adoption,
}

impl State {
    pub(crate) fn new(
        config: &Config,
        account: EntityId,
        public_key: PublicKey,
        applied: Applied,
    ) -> Self {
        Self {
            revision: 0,
            network: config.network_name().to_owned(),
            account,
            public_key,
            applied,
            applied_at: Timestamp::now(),
            approvers: BTreeMap::new(),
            pause: String::new(),
            paused_contracts: String::new(),
            earlier_keys: Vec::new(),
            adoption: Adoption {
                calls: None,
                at: config.network().clock().now(),
            },
        }
    }

    pub(crate) fn address(&self, config: &Config) -> GuardAddress {
        let store = match config.store_location() {
            StoreLocation::Sqlite(path) => Some(path.clone()),
            _ => None,
        };
        GuardAddress::new(&self.network, self.account, self.public_key, store)
    }

    /// Takes `applied` in place of what is in force, and gives its settings.
    pub(crate) fn apply(
        &mut self,
        setup: &Setup,
        folder: &Folder,
        applied: Applied,
    ) -> Result<Config> {
        let config = applied.config(setup, folder)?;
        if (config.network_name(), config.account()) != (&self.network, Some(self.account)) {
            return Err(Error::config(format!(
                "this folder's key is for {} on {}, and the configuration now names another account or network. Undo that change. To use another account or network, seal a separate folder",
                self.account, self.network
            )));
        }
        (self.applied, self.applied_at) = (applied, Timestamp::now());
        Ok(config)
    }

    /// Has the owner look at all that is in force, and agree to it.
    pub(crate) fn confirm(&self, prompt: Prompt, question: &str) -> Result<()> {
        let names: Vec<_> = self.approvers.keys().map(String::as_str).collect();
        ui::tell(&paint_changes(&Applied::default().changes(&self.applied)));
        ui::note(&ui::one_line(&format!(
            "Applied {}. Approvers: {}",
            ui::time(self.applied_at),
            [&["the owner"], &names[..]].concat().join(", ")
        )));
        prompt.confirm(question)
    }

    pub(crate) fn add_approver(&mut self, name: &str, credential: Credential) -> Result<()> {
        self.approvers.insert(approver_name(name)?, credential);
        Ok(())
    }

    pub(crate) fn remove_approver(&mut self, name: &str) -> Result<()> {
        let removed = self.approvers.remove(&name_of(name));
        let unknown = || {
            Error::new(
                codes::NOT_FOUND,
                format!(
                    "{} is not an approver; see `hak approvers list`",
                    quote(name)
                ),
            )
        };
        removed.map(drop).ok_or_else(unknown)
    }

    /// A warning for each person whom a policy of `kits` names and who has no passphrase.
    pub(crate) fn absent_approvers<'a>(
        &self,
        kits: impl IntoIterator<Item = &'a Toolkit>,
    ) -> Vec<String> {
        let policies = kits.into_iter().flat_map(Toolkit::policies);
        let mut names: Vec<_> = policies.flat_map(|policy| policy.approvers).collect();
        names.retain(|name| name != OWNER && !self.approvers.contains_key(name));
        names.sort();
        names.dedup();
        let warning = |name: &String| {
            format!(
                "a policy names the approver {name}, who has no passphrase yet; run `hak approvers add {name}`"
            )
        };
        names.iter().map(warning).collect()
    }
}

pub(crate) fn approver_name(given: &str) -> Result<String> {
    let name = name_of(given);
    let is_plain = |c: char| c.is_alphanumeric() || " .-_@'".contains(c);
    if name == OWNER
        || !(1..=MAX_NAME).contains(&name.chars().count())
        || !name.chars().all(is_plain)
    {
        return Err(Error::invalid(format!(
            "{} cannot be an approver's name; use up to {MAX_NAME} letters, digits, spaces or .-_@', and not \"{OWNER}\"",
            quote(given)
        )));
    }
    Ok(name)
}

/// The toolkit of every agent of `config`, if they can all be built. They are for looking at, not for paying.
pub(crate) fn rehearse(
    setup: &Setup,
    config: &Config,
    account: EntityId,
    signer: &Arc<dyn Signer>,
) -> Result<Vec<Toolkit>> {
    let base = Toolkit::builder(config.network().clone()).operator_arc(account, signer.clone());
    let kits = setup.toolkits(config, &base.store(config.store().clone()))?;
    Ok(kits.into_iter().map(|(kit, _)| kit).collect())
}
