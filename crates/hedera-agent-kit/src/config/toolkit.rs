//! From a configuration to a toolkit.

use std::sync::Arc;

use hak_core::{
    AgentMode, EntityId, Error, PrivateKey, Result, Signer, Toolkit, ToolkitBuilder, codes,
};

use super::Config;
use crate::policies::PolicyConfig;

impl Config {
    /// The toolkit that the settings describe. It does not follow later edits of the file, as
    /// [`reloading_toolkit`](Self::reloading_toolkit) does.
    pub async fn toolkit(&self) -> Result<Toolkit> {
        self.build(self.builder().await?)
    }

    /// A builder with every setting applied, to which code can add. It dials nothing, unless the
    /// key is raw hex: the mirror node then says which type of key the account has.
    ///
    /// It is an error to be set up to sign on mainnet with no budget.
    pub async fn builder(&self) -> Result<ToolkitBuilder> {
        self.refuse_unguarded()?;
        Ok(self.with_rules(self.builder_without_rules().await?))
    }

    /// A builder with what lasts as long as the process: the network, mode, store, account and key.
    pub(super) async fn builder_without_rules(&self) -> Result<ToolkitBuilder> {
        if let Some(guard) = self
            .loaded
            .guard
            .as_ref()
            .filter(|_| !self.keyless && self.mode() == AgentMode::Autonomous)
        {
            let builder = Toolkit::builder(self.network().clone()).guard(guard);
            return Ok(self
                .loaded
                .account
                .into_iter()
                .fold(builder, ToolkitBuilder::account));
        }
        let mode = if self.keyless {
            AgentMode::ReturnBytes
        } else {
            self.mode()
        };
        let mut builder = Toolkit::builder(self.network().clone())
            .mode(mode)
            .store(Arc::clone(self.store()));
        if let Some(account) = self.account() {
            builder = builder.account(account);
        }
        if let Some(key) = self.loaded.public_key {
            builder = builder.public_key(key);
        }
        if self.reads_key() {
            let (account, signer) = self.signer().await?;
            builder = builder.operator_arc(account, signer);
        }
        Ok(builder)
    }

    pub(super) fn reads_key(&self) -> bool {
        let signs = self.loaded.writes_to_topics || self.mode() == AgentMode::Autonomous;
        signs && !self.keyless && !self.is_read_only()
    }

    /// Adds the agent's name, plugins, tools, names, contracts, policies, hooks and approval settings to a builder
    /// that has a network, account, mode and store of its own. One that has a guard gets the name,
    /// plugins and tools alone, since the guard applies the rest.
    ///
    /// The builder then refuses to make a toolkit that signs although the file sets return-bytes mode, that
    /// pays from another account than `account_id`, or that is on mainnet while the file names another network.
    pub fn apply_rules(&self, builder: ToolkitBuilder) -> ToolkitBuilder {
        let (config, builder) = (self.clone(), self.with_rules(builder));
        // A guard compares its file with its sealed key itself.
        if builder.has_guard() || self.loaded.sources.applied.is_some() {
            return builder;
        }
        builder.check(move |kit| {
            config.refuse_other_signer(kit)?;
            match config.loaded.network.name {
                // A variable or an override may have replaced the file's network.
                "mainnet" => Ok(()),
                _ => config.refuse_other_network(kit),
            }
        })
    }

    pub(super) fn with_rules(&self, builder: ToolkitBuilder) -> ToolkitBuilder {
        let (loaded, agent) = (&self.loaded, self.agent_table());
        let mut builder = loaded
            .selection
            .apply(builder, agent.and_then(|agent| agent.tools.as_deref()));
        if let Some(name) = self.agent() {
            builder = builder.agent(name);
        }
        if builder.has_guard() {
            return builder;
        }
        if loaded.file.unguarded {
            builder = builder.unguarded();
        }
        builder = builder.names(loaded.names.clone());
        builder = (loaded.file.contract.iter().cloned()).fold(builder, ToolkitBuilder::contract);
        for table in &loaded.policies.shared {
            builder = builder.policy(Arc::clone(&table.policy));
        }
        for table in loaded.policies.of(self.agent()) {
            builder = builder.agent_policy(Arc::clone(&table.policy));
        }
        for hook in loaded
            .hooks
            .iter()
            .filter(|_| !self.keyless && !self.is_read_only())
        {
            builder = builder.hook(Arc::clone(hook));
        }
        builder = builder.trusted_issuers(loaded.trusted_issuers.iter().copied());
        builder = builder.x402(loaded.x402.clone());
        if let Some(most) = loaded.file.approvals.max_waiting {
            builder = builder.max_waiting_approvals(most.get());
        }
        if let Some(lifetime) = loaded.expire_after {
            builder = builder.approvals_expire_after(lifetime);
        }
        if let Some(window) = loaded.repeat_window {
            builder = builder.repeat_window(window);
        }
        match loaded.file.housekeeping_fees {
            Some(fees) => builder.housekeeping_fees(fees),
            None => builder,
        }
    }

    /// Builds `builder`. An error about something that the file says gains its line.
    pub fn build(&self, builder: ToolkitBuilder) -> Result<Toolkit> {
        builder.build().map_err(|error| match error.code() {
            codes::INVALID_CONFIG | codes::UNKNOWN_TOOL => self.loaded.document.locate(error),
            _ => error,
        })
    }

    /// The [`signing_account`](Self::signing_account) and its key.
    pub async fn operator(&self) -> Result<(EntityId, PrivateKey)> {
        let account = self.required_account()?;
        Ok((account, self.loaded.key_of(account).await?))
    }

    /// [`operator`](Self::operator), for a key that may be in hardware.
    pub async fn signer(&self) -> Result<(EntityId, Arc<dyn Signer>)> {
        let account = self.required_account()?;
        Ok((account, self.loaded.signer_of(account).await?))
    }

    fn required_account(&self) -> Result<EntityId> {
        self.signing_account().ok_or_else(|| {
            Error::config(format!(
                "no account is set for {}; set HEDERA_ACCOUNT_ID and HEDERA_PRIVATE_KEY. \
                 To run without them, use return-bytes mode or --read-only",
                self.network().name()
            ))
        })
    }

    /// The account that signs: the user's, or in return-bytes mode the one that pays for audit messages.
    pub fn signing_account(&self) -> Option<EntityId> {
        match self.mode() {
            AgentMode::Autonomous => self.account(),
            _ => self.loaded.operator.or(self.loaded.default_account()),
        }
    }

    /// Refuses to sign on mainnet with no budget.
    #[doc(hidden)]
    pub fn refuse_unguarded(&self) -> Result<()> {
        let spends_real_money = self.loaded.network.name == "mainnet"
            && self.mode() == AgentMode::Autonomous
            && !self.is_read_only();
        if !spends_real_money
            || self.loaded.file.unguarded
            || self.policies().iter().any(PolicyConfig::bounds_spending)
        {
            return Ok(());
        }
        let whose = self
            .agent()
            .map(|agent| format!(" for the agent {agent}"))
            .unwrap_or_default();
        Err(Error::config(format!(
            "on mainnet, autonomous mode needs a budget policy{whose} that limits HBAR for all tools and recipients, and that blocks or asks. \
             A max_amount is not enough, because many small calls pass it; \
             add a budget to hak.toml (`hak init` writes one), or put `unguarded = true` at the top of that file to run without one"
        )))
    }
}
