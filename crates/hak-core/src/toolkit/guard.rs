//! What an agent may learn of the rules that bind it. Nothing here can approve or pay.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hak_payment::{Event, Tag, TransactionOutcome};
use jiff::Timestamp;

use super::catalog::MAX_KEY_LENGTH;
use super::{Approval, Budget, Call, CallRecord, Inner, Toolkit};
use crate::gate::Driver;
use crate::journal::StoredPayment;
use crate::remote::protocol::Request;
use crate::text::quote;
use crate::{Action, Context, Error, Output, Result, RuleInfo, ToolResult, TransactionId, codes};

/// A read-only view of the toolkit for one call's agent and account; see [`Context::guard`].
#[derive(Clone, Debug)]
pub struct Guard {
    pub(super) kit: Toolkit,
    pub(super) context: Context,
}

impl Context {
    /// What an agent may learn of the rules that bind it.
    pub fn guard(&self) -> Result<Guard> {
        let inner = self
            .toolkit
            .upgrade()
            .and_then(|it| it.downcast::<Inner>().ok());
        let inner =
            inner.ok_or_else(|| Error::msg("this context belongs to no running toolkit"))?;
        Ok(Guard {
            kit: Toolkit(inner),
            context: self.clone(),
        })
    }
}

impl Guard {
    /// A dry run of `method` with these JSON parameters.
    pub fn preview(&self, method: &str, params: &str) -> BoxFuture<'_, ToolResult> {
        if self.context.dry_run {
            return std::future::ready(Error::invalid("a preview cannot be previewed").into())
                .boxed();
        }
        let mut call = Call::new(method, params).dry_run(true);
        call.account = self.context.caller;
        self.kit.run(call).boxed()
    }

    /// The method names of the tools that the agent is offered.
    pub fn tools(&self) -> impl Iterator<Item = &str> {
        self.kit.tools().map(|tool| tool.spec.method.as_str())
    }

    /// The policies, in order. One that asks keeps its terms from the agent, which could
    /// otherwise shape its calls so that nobody is asked.
    pub fn policies(&self) -> Vec<RuleInfo> {
        let mut policies = self.kit.policies_in_force();
        for policy in policies.iter_mut().filter(|it| it.action == Action::Ask) {
            policy.description = "This policy's terms are not shown to agents.".to_owned();
            (policy.approvers, policy.quorum) = (Vec::new(), 1);
            policy.lapsing.clear();
        }
        policies
    }

    /// The time by the store's clock, which dates spends and ends the owner's raises.
    pub async fn now(&self) -> Result<Timestamp> {
        self.kit.store().now().await
    }

    /// What remains of each budget and rate limit, but for those that ask.
    pub async fn budgets(&self) -> Result<Vec<Budget>> {
        self.kit.budgets_for(&self.context, true).await
    }

    /// Where a call stands, given its approval id, journal id, transaction id or idempotency key. The
    /// key `outcome` is `SUCCESS`, `ERROR`, `PENDING_APPROVAL`, `APPROVED`, `PREPARED`, `UNKNOWN` or
    /// `PARTIAL`. It looks the call's transactions up, and never sends one.
    pub async fn status_of(&self, id: &str) -> Result<Output> {
        if let Some(remote) = &self.kit.0.remote {
            let (id, dry_run) = (id.to_owned(), self.context.dry_run);
            return remote.ask(Request::StatusOf { id, dry_run }).await;
        }
        let id = id.trim();
        let Some(stored) = self.find(id).await? else {
            let message = format!(
                "you have no approval, idempotency key or transaction with the id {}",
                quote(id)
            );
            let id = id
                .parse()
                .map_err(|_| Error::new(codes::NOT_FOUND, message))?;
            return self.look_on_ledger(id).await;
        };
        let mut driver = Driver::open(&self.kit.0.backend, stored).await?;
        driver.look_up().await;
        if !self.context.dry_run {
            driver.commit(&Event::Queried).await?;
        }

        let record = CallRecord::of(&driver);
        let ids: Vec<_> = record
            .steps
            .iter()
            .filter_map(|it| it.transaction_id)
            .collect();
        let output = Output::new(record.message)
            .with("outcome", record.outcome)
            .with("tool", record.tool)
            .with("journalId", record.id)
            .with("transactionIds", ids);
        Ok(match Approval::of(&driver.stored, driver.now().store) {
            Some(it) => output.with(
                "approval",
                serde_json::json!({ "id": it.id, "state": it.state }),
            ),
            None => output,
        })
    }

    async fn find(&self, id: &str) -> Result<Option<StoredPayment>> {
        let (journal, scope) = (
            &self.kit.0.backend.journal,
            self.kit.scope(&self.context).await?,
        );
        if id.contains(char::is_control) || id.chars().count() > MAX_KEY_LENGTH {
            return Ok(None);
        }
        let keys = [Tag::Key, Tag::FreedKey].map(|tag| (tag(id.to_owned()), Timestamp::MIN));
        match journal.holders(&scope, &keys).await?.first() {
            Some(holder) => journal.by_id(&holder.call).await.map(Some),
            None => Ok(self.kit.find_call(id).await?.filter(|it| it.scope == scope)),
        }
    }

    /// For a transaction that is none of this agent's calls.
    async fn look_on_ledger(&self, id: TransactionId) -> Result<Output> {
        let (outcome, message) = match self.kit.0.backend.outcome_of(id).await? {
            Some(TransactionOutcome::Executed(receipt)) => {
                let refused = receipt
                    .parse::<crate::Receipt>()
                    .ok()
                    .and_then(|it| it.refused_step);
                let message = refused.map_or("It succeeded; do not repeat it.".to_owned(), |it| {
                    format!("The transaction executed, but one of Hedera's services refused a step of it with {}. Check what the transaction did before you repeat it.", it.status)
                });
                ("SUCCESS", message)
            }
            Some(TransactionOutcome::Failed(failure)) => (
                "ERROR",
                format!("The transaction failed with {}.", failure.code),
            ),
            Some(TransactionOutcome::Absent(_)) => (
                "ERROR",
                "The transaction expired without executing.".to_owned(),
            ),
            None => (
                "UNKNOWN",
                "The mirror node does not show the transaction yet; ask again later.".to_owned(),
            ),
        };
        Ok(Output::new(message)
            .with("outcome", outcome)
            .with("transactionIds", vec![id]))
    }
}
