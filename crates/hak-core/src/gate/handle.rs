//! What a tool's stage 6 is given.

use std::fmt;
use std::sync::Arc;

use tokio::sync::Mutex;

use super::judge::{Clearance, Judge, Stop};
use super::run::Run;
use crate::journal::transaction;
use crate::{Effects, Error, IntoPlan, Receipt, Result};

/// One call's way to the signer. Once it has refused or failed, it does nothing more.
pub struct Gate {
    judge: Arc<dyn Judge>,
    /// Whether the first plan is a schedule that the caller's `schedulingParams` asked for.
    is_scheduled: bool,
    state: Mutex<State>,
}

struct State {
    run: Run,
    /// How many plans have been carried out.
    handled: u32,
    stop: Option<Stop>,
}

/// Proof that policies have passed one plan of one call. Only the runner makes one, and the Gate
/// uses it up.
#[derive(Debug)]
pub struct Cleared {
    call: String,
    clearance: Clearance,
}

impl Cleared {
    pub(crate) fn new(run: &Run, clearance: Clearance) -> Self {
        let call = run.driver.stored.id.clone();
        Self { call, clearance }
    }

    /// What the call gives away, with this plan.
    pub fn effects(&self) -> &Effects {
        &self.clearance.effects
    }
}

/// What the Gate did with a plan.
#[derive(Clone, Debug)]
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
    pub(crate) fn new(judge: Arc<dyn Judge>, run: Run, is_scheduled: bool) -> Self {
        let state = State {
            run,
            handled: 0,
            stop: None,
        };
        Self {
            judge,
            is_scheduled,
            state: Mutex::new(state),
        }
    }

    /// The run, and why it stopped if it did.
    pub(crate) fn into_run(self) -> (Run, Option<Stop>) {
        let state = self.state.into_inner();
        (state.run, state.stop)
    }

    /// Takes a further plan through stage 5, on the combined Effects of the call.
    ///
    /// When an interrupted call is finished, stage 6 runs again from its start: each plan that the
    /// journal already has stands in for the one given here, and what has executed is not sent again.
    pub async fn clear(&self, transaction: impl IntoPlan) -> Result<Cleared> {
        let plan = transaction.into_plan()?;
        let mut state = self.state.lock().await;
        state.check()?;
        match self
            .judge
            .judge(&state.run.driver, state.handled, plan)
            .await
        {
            Ok(clearance) => Ok(Cleared::new(&state.run, clearance)),
            Err(stop) => Err(state.halt(stop)),
        }
    }

    /// Signs and sends the plan and waits for its receipts, or in return-bytes mode prepares its
    /// bytes. After an error the runner tells the caller what really happened, whatever the tool returns.
    ///
    /// If a transaction failed, the error has its id under the detail `transactionId`; see
    /// [`explain_failure`](Self::explain_failure).
    pub async fn handle_transaction(&self, cleared: Cleared) -> Result<Handled> {
        let mut state = self.state.lock().await;
        state.check()?;
        let number = cleared.clearance.plan.number;
        if cleared.call != state.run.driver.stored.id || number != state.handled {
            let error = Error::msg("the clearance is for another call, or for an earlier plan");
            return Err(state.halt(error.into()));
        }
        if let Err(stop) = state.run.carry_out(&*self.judge, cleared.clearance).await {
            let error = state.halt(stop);
            let mut steps = state.run.driver.payment().plan(number);
            let failed = steps.find(|step| step.failure().is_some());
            return Err(match failed.and_then(transaction::id) {
                Some(id) => error.with_detail("transactionId", id),
                None => error,
            });
        }
        state.handled += 1;

        let steps = state.run.driver.payment().plan(number);
        let last = steps
            .clone()
            .all(|it| it.is_executed())
            .then(|| steps.last());
        Ok(match last.flatten().and_then(transaction::receipt) {
            Some(receipt) if number == 0 && self.is_scheduled => Handled::Scheduled(receipt),
            Some(receipt) => Handled::Executed(receipt),
            None => Handled::Returned,
        })
    }

    /// [`handle_transaction`](Self::handle_transaction) for a plan that no other follows. If the
    /// call is then interrupted, it is seen to have succeeded without the tool running again.
    pub async fn handle_last_transaction(&self, mut cleared: Cleared) -> Result<Handled> {
        cleared.clearance.plan.is_last = true;
        self.handle_transaction(cleared).await
    }

    /// Replaces the message and details of the failure that stopped the call with those of
    /// `fuller`, such as a contract's reason for reverting. It must have that failure's code.
    pub async fn explain_failure(&self, fuller: Error) {
        if let Some(Stop::Failed(error)) = &mut self.state.lock().await.stop
            && error.code() == fuller.code()
        {
            *error = fuller;
        }
    }
}

impl State {
    fn check(&self) -> Result<()> {
        self.stop.as_ref().map_or(Ok(()), |it| Err(it.to_error()))
    }

    fn halt(&mut self, stop: Stop) -> Error {
        self.stop.insert(stop).to_error()
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate").finish_non_exhaustive()
    }
}
