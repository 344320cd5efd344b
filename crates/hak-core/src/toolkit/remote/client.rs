//! A toolkit's link to its guard.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use super::cancelled::CancelledFetches;
use super::declarations::{Declarations, WireDeclarations};
use super::thin::Thin;
use crate::remote::protocol::{Description, Request};
use crate::remote::{GuardClient, RemoteStore};
use crate::store::Store;
use crate::toolkit::catalog::{Entry, claimed_tool};
use crate::toolkit::{Call, Toolkit};
use crate::{
    EntityId, Error, Network, Output, PublicKey, Result, RuleInfo, Status, ToolKind, ToolResult,
};

/// The plugin whose tools tell an agent of the policies.
const GUARD_PLUGIN: &str = "guard-plugin";
/// A program's query needs no guard, so after this long it makes do with what it was last told.
const REFRESH_LIMIT: Duration = Duration::from_secs(2);

pub(crate) struct Remote {
    client: Arc<GuardClient>,
    agent: String,
    pub(in crate::toolkit) store: Arc<dyn Store>,
    pub(super) thin: Option<Thin>,
    pub(super) cancelled: CancelledFetches,
    policies: Mutex<Vec<RuleInfo>>,
    declarations: Mutex<Declarations>,
}

impl Remote {
    pub(super) fn new(client: Arc<GuardClient>, agent: &str, thin: Option<Thin>) -> Arc<Self> {
        let store = Arc::new(RemoteStore(client.clone()));
        Arc::new(Self {
            client,
            agent: agent.to_owned(),
            store,
            thin,
            cancelled: CancelledFetches::default(),
            policies: Mutex::default(),
            declarations: Mutex::default(),
        })
    }

    /// Refuses a guard that would pay on another network than the program's, or from another account.
    pub(in crate::toolkit) fn for_program(
        place: &Path,
        agent: &str,
        network: &Network,
        account: Option<EntityId>,
    ) -> Result<Arc<Self>> {
        let client = GuardClient::new(place)?;
        let (theirs, payer) = (&client.address().network, client.address().account);
        let is_private = |name: &str| matches!(name, "sandbox" | "local");
        if theirs != network.name() && !(is_private(theirs) && is_private(network.name())) {
            return Err(Error::config(format!(
                "the guard pays on {theirs}, and this program is set up for {}",
                network.name()
            )));
        }
        if let Some(other) = account.filter(|it| *it != payer) {
            return Err(Error::config(format!(
                "the guard pays from {payer}, and this program is set up for {other}"
            )));
        }
        Ok(Self::new(Arc::new(client), agent, None))
    }

    pub(in crate::toolkit) fn operator(&self) -> (EntityId, PublicKey) {
        (
            self.client.address().account,
            self.client.address().public_key,
        )
    }

    pub(in crate::toolkit) async fn ask<T: DeserializeOwned>(&self, request: Request) -> Result<T> {
        self.client.ask(&self.agent, request).await
    }

    pub(in crate::toolkit) fn policies(&self) -> Vec<RuleInfo> {
        self.policies.lock().clone()
    }

    /// The owner's names and descriptions of contracts, as the guard last told of them.
    pub(in crate::toolkit) fn declarations(&self) -> Declarations {
        self.declarations.lock().clone()
    }

    pub(super) async fn refresh_declarations(&self, network: &Network) -> Result<()> {
        let request = Request::Declarations(self.declarations().digest);
        if let Some(new) = self.ask::<Option<WireDeclarations>>(request).await? {
            *self.declarations.lock() = new.read(network)?;
        }
        Ok(())
    }

    /// Those of a thin toolkit.
    pub(in crate::toolkit) fn tools(&self) -> Option<Vec<Arc<Entry>>> {
        self.thin.as_ref().map(Thin::tools)
    }
}

impl Toolkit {
    /// Asks its guard, if it has one, which policies, names, contracts and tools are in force.
    #[doc(hidden)]
    pub async fn refresh(&self) -> Result<()> {
        if let Some(remote) = &self.0.remote {
            let Description { tools, policies } = remote.ask(Request::Describe).await?;
            *remote.policies.lock() = policies;
            remote.refresh_declarations(&self.0.setting.network).await?;
            if let Some(thin) = &remote.thin {
                thin.set_tools(tools, &self.context())?;
            }
        }
        Ok(())
    }

    /// Runs a call through the guard. `None` if it is one that a program answers by itself.
    pub(in crate::toolkit) async fn run_through(
        &self,
        remote: &Arc<Remote>,
        call: &Call,
    ) -> Option<ToolResult> {
        if let Err(error) = self.refuse_if_closing() {
            return Some(error.into());
        }
        if let Some(thin) = &remote.thin {
            return Some(self.pass_on(remote, thin, call).await);
        }
        let entry = self.entry(&call.method).ok()?;
        if entry.info.spec.kind == ToolKind::Transaction {
            return Some(self.run_as_program(remote, entry, call).await);
        }
        let tells_of_policies = entry.info.plugin == GUARD_PLUGIN;
        let refreshed = if tells_of_policies {
            self.refresh().await
        } else {
            let refreshing = remote.refresh_declarations(&self.0.setting.network);
            tokio::time::timeout(REFRESH_LIMIT, refreshing).await.ok();
            Ok(())
        };
        refreshed.err().map(ToolResult::from)
    }

    pub(in crate::toolkit) async fn resume_through(
        &self,
        remote: &Arc<Remote>,
        id: &str,
    ) -> Result<ToolResult> {
        let call = self.call_record(id).await?;
        match claimed_tool(&call.tool).and_then(|it| self.entry(it).ok()) {
            Some(entry) if remote.thin.is_none() => {
                self.resume_as_program(remote, entry, call).await
            }
            _ => self.resume_thinly(remote, call.id).await,
        }
    }

    /// The guard sweeps for itself, but only this program can finish the approved calls of its tools.
    pub(in crate::toolkit) async fn resume_approved(&self, remote: &Arc<Remote>) -> Result<()> {
        if remote.thin.is_some() {
            return Ok(());
        }
        for call in self.open_calls().await? {
            let entry = claimed_tool(&call.tool).and_then(|it| self.entry(it).ok());
            if let Some(entry) =
                entry.filter(|_| call.outcome == "APPROVED" && call.agent == remote.agent)
            {
                self.resume_as_program(remote, entry, call).await?;
            }
        }
        Ok(())
    }

    /// Refuses what a guard does only for someone who gives a passphrase.
    pub(in crate::toolkit) fn refuse_if_client(&self, command: &str) -> Result<()> {
        match self.0.remote {
            Some(_) => Err(Error::config(format!(
                "in a sealed folder this action needs a passphrase, and programs are never given one; use `{command}` or the console"
            ))),
            None => Ok(()),
        }
    }
}

/// The result of a call that ended with `error` in place of the guard's answer.
pub(super) fn unanswered(error: Error, may_have_paid: bool) -> ToolResult {
    if !may_have_paid {
        return error.into();
    }
    let message = format!(
        "The outcome of this call is not known: {error}. When the guard is running, repeat exactly this call. The repeat finishes the call and does not pay twice. Do not make the payment another way."
    );
    let output = Output::new(message).with("errorCode", error.code());
    ToolResult::new(Status::Unknown, output)
}
