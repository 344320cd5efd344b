//! Calls in the journal, as their owner sees, finishes and closes them.

use hak_payment::{Event, Now, Payment, Phase, Queue, Status as Standing, Step, StepState, view};
use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use super::answer::Caller;
use super::request::ReadCall;
use super::{Toolkit, report};
use crate::gate::{Commit, Driver};
use crate::journal::{StoredPayment, entries, transaction};
use crate::remote::protocol::Request;
use crate::store::CallQuery;
use crate::text::quote;
use crate::{Error, Network, Result, ToolResult, TransactionId, codes};

/// A call as the journal has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CallRecord {
    /// The `journalId` of the call's results.
    pub id: String,
    /// The agent that made it.
    pub agent: String,
    /// The account that pays.
    pub payer: String,
    /// The tool's method name.
    pub tool: String,
    /// Its parameters, in the agent's words.
    pub params: Value,
    /// Its key.
    pub idempotency_key: Option<String>,
    /// `SUCCESS`, `ERROR`, `PENDING_APPROVAL`, `APPROVED`, `PREPARED`, `UNKNOWN` or `PARTIAL`.
    #[serde(deserialize_with = "outcome")]
    pub outcome: &'static std::primitive::str,
    /// The same in words.
    pub message: String,
    /// Whether it can still be resumed or abandoned.
    pub is_open: bool,
    /// When it was first made.
    pub made_at: Timestamp,
    /// Its transactions, in order.
    pub steps: Vec<CallStep>,
}

/// The field's type is spelled in full there, or serde would want to borrow it from the input.
fn outcome<'de, D: Deserializer<'de>>(deserializer: D) -> Result<&'static str, D::Error> {
    let word = String::deserialize(deserializer)?;
    let known = [
        "SUCCESS",
        "ERROR",
        "PENDING_APPROVAL",
        "APPROVED",
        "PREPARED",
        "PARTIAL",
    ];
    Ok(known
        .into_iter()
        .find(|it| *it == word)
        .unwrap_or("UNKNOWN"))
}

/// One transaction of a [`CallRecord`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct CallStep {
    /// `SUCCESS`, `NOT_SENT`, `PREPARED`, `UNKNOWN`, or the code of its failure.
    pub outcome: String,
    /// Its id, unless it never reached the network.
    pub transaction_id: Option<TransactionId>,
    /// Whom it pays, such as `5 HBAR to 0.0.1003`.
    pub rows: Vec<String>,
}

impl CallRecord {
    pub(super) fn of(driver: &Driver) -> Self {
        let (stored, payment, now) = (&driver.stored, driver.payment(), driver.now());
        let (outcome, message) = standing(&stored.id, payment, now, &driver.backend.network);
        let effects = transaction::effects(&payment.effects);
        let step = |step: &Step| CallStep {
            outcome: match &step.state {
                StepState::Planned | StepState::Reserved => "NOT_SENT",
                StepState::InFlight { .. } if step.is_in_doubt(now.ledger) => "UNKNOWN",
                StepState::InFlight { .. } => "PREPARED",
                StepState::Executed { .. } => "SUCCESS",
                StepState::Failed { failure, .. } => &failure.code,
            }
            .to_owned(),
            transaction_id: transaction::id(step),
            rows: (step.transaction.rows.iter())
                .map(|row| transaction::row_in_words(row, &effects))
                .collect(),
        };
        Self {
            id: stored.id.clone(),
            agent: stored.scope.agent.clone(),
            payer: stored.scope.payer.clone(),
            tool: payment.request.tool.clone(),
            params: payment.request.params.parse().unwrap_or_default(),
            idempotency_key: payment.request.key.clone(),
            outcome,
            message,
            is_open: is_open(payment),
            made_at: payment.request.made_at,
            steps: payment.steps.iter().map(step).collect(),
        }
    }
}

fn result_of(driver: &Driver) -> ToolResult {
    let (id, network) = (&driver.stored.id, &driver.backend.network);
    report::of(id, driver.payment(), driver.now(), None, network)
}

pub(super) fn is_open(payment: &Payment) -> bool {
    payment.phase.is_open()
        && !(payment.had_no_effect()
            && matches!(payment.approval, hak_payment::Approval::Denied(_)))
}

fn standing(id: &str, payment: &Payment, now: Now, network: &Network) -> (&'static str, String) {
    let in_full = || report::of(id, payment, now, None, network).output.message;
    match view(payment, now).status {
        Standing::Succeeded => ("SUCCESS", "It succeeded; do not repeat it.".to_owned()),
        Standing::ReturnedUnsigned => (
            "PREPARED",
            "The kit returned this call's transaction for a wallet to sign, and has not seen it execute.".to_owned(),
        ),
        Standing::Approved => (
            "APPROVED",
            "The owner approved this call. Make the same call again to get its result.".to_owned(),
        ),
        Standing::AwaitingApproval => ("PENDING_APPROVAL", in_full()),
        Standing::Partial | Standing::Undelivered => ("PARTIAL", in_full()),
        Standing::Unknown => ("UNKNOWN", in_full()),
        Standing::Denied | Standing::Failed => ("ERROR", in_full()),
    }
}

impl Toolkit {
    /// The calls on this ledger that are under way, in doubt, partial or waiting for approval, of
    /// every agent, newest first.
    pub async fn open_calls(&self) -> Result<Vec<CallRecord>> {
        if let Some(remote) = &self.0.remote {
            return remote.ask(Request::OpenCalls).await;
        }
        let (backend, mut calls) = (&self.0.backend, Vec::new());
        for queue in [Queue::Open, Queue::Partial, Queue::Pending, Queue::Approved] {
            for stored in backend.journal.waiting(queue).await? {
                let driver = Driver::open(backend, stored).await?;
                let payment = driver.payment();
                let has_succeeded = matches!(payment.phase, Phase::Succeeded { .. });
                if payment.request.kind.is_call()
                    && (is_open(payment) || (payment.is_in_doubt(backend.now()) && !has_succeeded))
                {
                    calls.push(CallRecord::of(&driver).with_names(&self.context()));
                }
            }
        }
        calls.sort_by(|a, b| b.id.cmp(&a.id));
        Ok(calls)
    }

    /// The call with this journal id, approval id or transaction id. It asks the ledger about
    /// whatever is in doubt, and sends nothing.
    pub async fn call_record(&self, id: &str) -> Result<CallRecord> {
        if let Some(remote) = &self.0.remote {
            return remote.ask(Request::CallRecord(id.to_owned())).await;
        }
        let mut driver = self.driver_of(id).await?;
        driver.stage(Event::Intervened);
        driver.look_up().await;
        driver.commit(&Event::Swept { is_idle: false }).await?;
        Ok(CallRecord::of(&driver).with_names(&self.context()))
    }

    /// Finishes an open call as a repeat of it would: it learns what is in doubt, judges the rest
    /// again and sends that. The toolkit must be the same agent's, on the same account. It needs
    /// the call's tool only if its policies have changed since. A call that has succeeded gives its result.
    pub async fn resume(&self, id: &str) -> Result<ToolResult> {
        if let Some(remote) = &self.0.remote {
            return Box::pin(self.resume_through(remote, id)).await;
        }
        let (kit, driver) = (self.current(), self.driver_of(id).await?);
        let (scope, payment) = (&driver.stored.scope, driver.payment());
        if matches!(payment.phase, Phase::Succeeded { .. }) {
            return Ok(result_of(&driver));
        }
        if !is_open(payment) || payment.steps.is_empty() {
            let (id, message) = (&driver.stored.id, CallRecord::of(&driver).message);
            return Err(Error::invalid(format!(
                "call {id} has nothing to resume. {message}"
            )));
        }
        if kit.0.setting.mode.returns_bytes() || *scope != kit.scope(&kit.context()).await? {
            return Err(Error::config(format!(
                "only agent {} with the key of {} can resume this call",
                quote(&scope.agent),
                scope.payer
            )));
        }
        let entry = match kit.entry_of(payment) {
            Err(_) if payment.request.toolkit == kit.0.identity => {
                kit.entry_from_journal(payment)?
            }
            entry => entry?,
        };
        let id = driver.stored.id.clone();
        let call_run = kit.call_run_of(payment, &entry, &ReadCall::default())?;
        let join = |_| call_run.clone().join(driver, Caller::not_the_agent());
        match call_run.detached(true, join).await {
            Some(result) => Ok(result),
            None => Ok(result_of(&self.driver_of(&id).await?)),
        }
    }

    /// Closes an open call for good, in the name of `by`, so that nothing more of it is sent. A
    /// transaction that is in doubt stays counted until the ledger shows what became of it.
    pub async fn abandon(&self, id: &str, by: &str) -> Result<CallRecord> {
        self.refuse_if_client("hak calls abandon")?;
        let mut driver = self.driver_of(id).await?;
        let keeps_records = self.0.backend.journal.keeps_records;
        let abandon = driver.commit_with(Some(&Event::Abandoned), |proposal, change| {
            let stored = proposal.stored;
            let message = format!("Call {} was abandoned by {by}.", stored.id);
            let more = json!({ "journalId": stored.id, "by": by, "message": message });
            let entry = || entries::about(&stored.scope, &stored.payment, "abandoned", more);
            change.audit = keeps_records.then(entry);
        });
        let (commit, record) = (abandon.await?, CallRecord::of(&driver));
        match commit {
            Commit::Done(_) => Ok(record),
            _ => Err(Error::invalid(format!(
                "call {} is not open. {}",
                record.id, record.message
            ))),
        }
    }

    async fn driver_of(&self, id: &str) -> Result<Driver> {
        let missing = || {
            let message = format!("there is no call {} on this ledger", quote(id));
            Error::new(codes::NOT_FOUND, message)
        };
        Driver::open(
            &self.0.backend,
            self.find_call(id).await?.ok_or_else(missing)?,
        )
        .await
    }

    /// The agent's call on this ledger that has this journal id, approval id or transaction id.
    pub(super) async fn find_call(&self, id: &str) -> Result<Option<StoredPayment>> {
        let (journal, id) = (&self.0.backend.journal, id.trim().to_ascii_lowercase());
        let ledger = journal.ledger().await?;
        let query = match (id.parse::<TransactionId>(), id.split('-').next()) {
            (Ok(id), _) => CallQuery::Transaction {
                ledger: ledger.clone(),
                id: id.to_string(),
            },
            (_, Some(call)) if call.bytes().all(|it| it.is_ascii_hexdigit()) => {
                CallQuery::Id(call.to_owned())
            }
            _ => return Ok(None),
        };
        let is_wanted =
            |it: &StoredPayment| it.scope.ledger == ledger && it.payment.request.kind.is_call();
        Ok(journal.load(query).await?.filter(is_wanted))
    }
}
