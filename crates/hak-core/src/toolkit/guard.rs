//! What an agent may learn of the rules that bind it. Nothing here can approve or pay.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::{Approval, ApprovalState, Budget, Call, Toolkit, report};
use crate::gate::Journal;
use crate::gate::record::{Record, State, queue};
use crate::gate::step::{Fate, Step};
use crate::store::CallQuery;
use crate::text::quote;
use crate::{Action, Context, Error, Output, Result, RuleInfo, ToolResult, TransactionId, codes};

/// A read-only view of the toolkit for one call's agent and account; see [`Context::guard`].
#[derive(Clone, Debug)]
pub struct Guard {
    kit: Toolkit,
    context: Context,
}

impl Guard {
    pub(crate) fn of(cx: &Context) -> Result<Self> {
        let inner = cx
            .toolkit
            .upgrade()
            .ok_or_else(|| Error::msg("this context belongs to no running toolkit"))?;
        Ok(Self {
            kit: Toolkit(inner),
            context: cx.clone(),
        })
    }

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
            policy.description = "Its terms are not shown to agents.".to_owned();
        }
        policies
    }

    /// What remains of each budget and rate limit, but for those that ask.
    pub async fn budgets(&self) -> Result<Vec<Budget>> {
        let is_shown = |action| action != Action::Ask;
        self.kit.budgets_for(&self.context, is_shown).await
    }

    /// Where a call stands, given its approval id, transaction id or idempotency key. The key
    /// `outcome` is `SUCCESS`, `ERROR`, `PENDING_APPROVAL`, `APPROVED`, `PREPARED`, `UNKNOWN` or `PARTIAL`.
    pub async fn status_of(&self, id: &str) -> Result<Output> {
        let (id, backend) = (id.trim(), &self.kit.0.backend);
        let transaction = id.parse::<TransactionId>().ok();
        let Some(record) = self.find(id, transaction).await? else {
            let not_found = format!(
                "no approval, idempotency key or transaction of yours is known as {}",
                quote(id)
            );
            return self
                .look_on_ledger(transaction.ok_or_else(|| Error::new(codes::NOT_FOUND, not_found))?)
                .await;
        };
        let mut journal = Journal::new(backend.clone(), record);
        if journal.record.is_in_flight() {
            journal
                .recover(backend.patience.min(std::time::Duration::from_secs(5)))
                .await?;
        }

        let (record, now) = (&journal.record, self.context.now());
        let approval = Approval::of(record, backend.store.now().await?);
        let steps = &record.doc.steps;
        let (outcome, message) = match approval.as_ref().map(|approval| approval.state) {
            Some(ApprovalState::Approved) => (
                "APPROVED".to_owned(),
                "The owner approved it. Make the same call again for its result.".to_owned(),
            ),
            Some(ApprovalState::Expired) if record.had_no_effect() => (
                "ERROR".to_owned(),
                "The approval expired, and nothing was signed.".to_owned(),
            ),
            _ if record.doc.state == State::Handed
                && steps.iter().any(|step| step.is_on_offer(now)) =>
            {
                (
                    "PREPARED".to_owned(),
                    "Its bytes were handed out, and have not been seen to execute.".to_owned(),
                )
            }
            _ if record.doc.stopped_short => (
                "PARTIAL".to_owned(),
                "It stopped after these transactions. Exactly the same call sends only what is left.".to_owned(),
            ),
            _ if !steps.is_empty() && steps.iter().all(|step| step.receipt().is_some()) => (
                "SUCCESS".to_owned(),
                "It succeeded; do not repeat it.".to_owned(),
            ),
            _ if record.doc.state == State::Failed && steps.iter().all(Step::is_unsent) => {
                ("ERROR".to_owned(), "Nothing was signed.".to_owned())
            }
            _ => {
                let result = report::stopped(record, &super::Stop::AsRecorded, None, &[], now);
                (result.status().to_string(), result.output.message)
            }
        };
        let output = Output::new(message)
            .with("outcome", outcome)
            .with("tool", &*record.doc.tool);
        let output = output.with(
            "transactionIds",
            record.transaction_ids().collect::<Vec<_>>(),
        );
        Ok(match approval {
            Some(approval) => output.with(
                "approval",
                serde_json::json!({ "id": approval.id, "state": approval.state }),
            ),
            None => output,
        })
    }

    async fn find(&self, id: &str, transaction: Option<TransactionId>) -> Result<Option<Record>> {
        let (backend, scope) = (&self.kit.0.backend, self.kit.scope(&self.context).await?);
        if id.contains(char::is_control) {
            return Ok(None);
        }
        if let Some(record) = backend
            .load(CallQuery::Key(scope.clone(), id.to_owned()))
            .await?
        {
            return Ok(Some(record));
        }
        let record = match transaction {
            Some(wanted) => backend
                .waiting(queue::OPEN)
                .await?
                .into_iter()
                .find(|record| record.transaction_ids().any(|id| id == wanted)),
            None => match self.kit.asking_call(id).await {
                Err(error) if error.code() == codes::NOT_FOUND => None,
                found => Some(found?),
            },
        };
        Ok(record.filter(|record| record.scope == scope))
    }

    /// For a transaction that the journal has settled, or never knew.
    async fn look_on_ledger(&self, id: TransactionId) -> Result<Output> {
        let (outcome, message) = match self.kit.0.backend.fate_of(id).await {
            Fate::Consensus { receipt, .. } if receipt.is_success() => {
                ("SUCCESS", "It succeeded; do not repeat it.".to_owned())
            }
            Fate::Consensus { receipt, .. } => {
                ("ERROR", format!("It failed with {}.", receipt.status))
            }
            Fate::Absent => ("ERROR", "It expired without executing.".to_owned()),
            Fate::Refused(_) | Fate::Unknown => (
                "UNKNOWN",
                "The mirror node does not show it yet; ask again later.".to_owned(),
            ),
        };
        Ok(Output::new(message)
            .with("outcome", outcome)
            .with("transactionIds", vec![id]))
    }
}
