//! What a tool's stage 6 is given.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use super::judge::Clearance;
use super::run::Run;
use crate::{Effects, Error, IntoPlan, Plan, Receipt, Result};

/// One call's way to the signer. Once it has refused or failed, it does nothing more.
pub struct Gate(pub(crate) Arc<dyn Passage>);

/// Where a [`Gate`] leads: to the signer in this process, or to a guard.
#[async_trait]
pub(crate) trait Passage: Send + Sync {
    async fn clear(&self, plan: Plan) -> Result<Cleared>;
    async fn handle(&self, cleared: Cleared, is_last: bool) -> Result<Handled>;
    async fn explain(&self, fuller: Error);
    /// Those of the call so far. A guard tells of each plan's last only.
    async fn receipts(&self) -> Option<Vec<Receipt>> {
        None
    }
}

/// Proof that policies have passed one plan of one call. Only the runner makes one, and the Gate
/// uses it up.
#[derive(Debug)]
pub struct Cleared {
    effects: Arc<Effects>,
    /// The call's id and the clearance, unless a guard has them.
    own: Option<(String, Clearance)>,
}

impl Cleared {
    pub(crate) fn new(run: &Run, clearance: Clearance) -> Self {
        Self {
            effects: clearance.effects.clone(),
            own: Some((run.driver.stored.id.clone(), clearance)),
        }
    }

    /// Stands for the plan that a guard has last cleared.
    pub(crate) fn by_guard(effects: Effects) -> Self {
        Self {
            effects: Arc::new(effects),
            own: None,
        }
    }

    pub(super) fn for_call(self, id: &str) -> Option<Clearance> {
        self.own.filter(|(call, _)| call == id).map(|(_, it)| it)
    }

    /// What the call gives away, with this plan.
    pub fn effects(&self) -> &Effects {
        &self.effects
    }
}

/// What the Gate did with a plan.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Handled {
    /// Every transaction succeeded; this is the last one's receipt.
    Executed(Receipt),
    /// The caller's `schedulingParams` put it in a schedule, whose receipt this is.
    Scheduled(Receipt),
    /// Its unsigned bytes go to the caller.
    Returned,
}

impl Gate {
    /// Takes a further plan through stage 5, on the combined Effects of the call.
    ///
    /// When an interrupted call is finished, stage 6 runs again from its start: each plan that the
    /// journal already has stands in for the one given here, and what has executed is not sent again.
    pub async fn clear(&self, transaction: impl IntoPlan) -> Result<Cleared> {
        let plan = transaction.into_plan()?;
        self.0.clear(plan).await
    }

    /// Signs and sends the plan and waits for its receipts, or in return-bytes mode prepares its
    /// bytes. After an error the runner tells the caller what really happened, whatever the tool returns.
    ///
    /// If a transaction failed, the error has its id under the detail `transactionId`; see
    /// [`explain_failure`](Self::explain_failure).
    pub async fn handle_transaction(&self, cleared: Cleared) -> Result<Handled> {
        self.0.handle(cleared, false).await
    }

    /// [`handle_transaction`](Self::handle_transaction) for a plan that no other follows. If the
    /// call is then interrupted, it is seen to have succeeded without the tool running again.
    pub async fn handle_last_transaction(&self, cleared: Cleared) -> Result<Handled> {
        self.0.handle(cleared, true).await
    }

    /// The receipt of each transaction that the call has executed, if this process has them.
    #[doc(hidden)]
    pub async fn receipts(&self) -> Option<Vec<Receipt>> {
        self.0.receipts().await
    }

    /// Replaces the message and details of the failure that stopped the call with those of
    /// `fuller`, such as a contract's reason for reverting. It must have that failure's code.
    pub async fn explain_failure(&self, fuller: Error) {
        self.0.explain(fuller).await;
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate").finish_non_exhaustive()
    }
}
