//! What stands behind a tool's `Gate`: the run of a payment in this process.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::Mutex;

use super::handle::{Cleared, Handled, Passage};
use super::judge::{Judge, Stop};
use super::run::Run;
use crate::journal::transaction;
use crate::{Error, Plan, Receipt, Result};

/// One call's way to the signer. Once it has refused or failed, it does nothing more.
pub(crate) struct ToSigner {
    judge: Arc<dyn Judge>,
    /// Whether the first plan is a schedule that the caller's `schedulingParams` asked for.
    is_scheduled: bool,
    /// The run is taken out when stage 6 is over.
    state: Mutex<Option<State>>,
}

struct State {
    run: Run,
    /// How many plans have been carried out.
    handled: u32,
    stop: Option<Stop>,
}

impl ToSigner {
    pub(crate) fn new(judge: Arc<dyn Judge>, run: Run, is_scheduled: bool) -> Arc<Self> {
        let state = State {
            run,
            handled: 0,
            stop: None,
        };
        Arc::new(Self {
            judge,
            is_scheduled,
            state: Mutex::new(Some(state)),
        })
    }

    /// The run, and why it stopped if it did.
    pub(crate) async fn take_run(&self) -> Option<(Run, Option<Stop>)> {
        let state = self.state.lock().await.take()?;
        Some((state.run, state.stop))
    }
}

#[async_trait]
impl Passage for ToSigner {
    async fn clear(&self, plan: Plan) -> Result<Cleared> {
        let mut state = self.state.lock().await;
        let state = open(&mut state)?;
        match self
            .judge
            .judge(&state.run.driver, state.handled, plan)
            .await
        {
            Ok(clearance) => Ok(Cleared::new(&state.run, clearance)),
            Err(stop) => Err(state.halt(stop)),
        }
    }

    async fn handle(&self, cleared: Cleared, is_last: bool) -> Result<Handled> {
        let mut state = self.state.lock().await;
        let state = open(&mut state)?;
        let number = state.handled;
        let clearance = cleared.for_call(&state.run.driver.stored.id);
        let Some(mut clearance) = clearance.filter(|it| it.plan.number == number) else {
            let error = Error::msg(
                "the tool passed a `Cleared` that belongs to another call, or to an earlier plan",
            );
            return Err(state.halt(error.into()));
        };
        clearance.plan.is_last |= is_last;
        if let Err(stop) = state.run.carry_out(&*self.judge, clearance).await {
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

    async fn receipts(&self) -> Option<Vec<Receipt>> {
        let state = self.state.lock().await;
        let steps = state.as_ref()?.run.driver.payment().steps.iter();
        Some(steps.filter_map(transaction::receipt).collect())
    }

    async fn explain(&self, fuller: Error) {
        if let Some(State {
            stop: Some(Stop::Failed(error)),
            ..
        }) = &mut *self.state.lock().await
            && error.code() == fuller.code()
        {
            *error = fuller;
        }
    }
}

fn open(state: &mut Option<State>) -> Result<&mut State> {
    match state {
        Some(State {
            stop: Some(stop), ..
        }) => Err(stop.to_error()),
        Some(state) => Ok(state),
        None => Err(Error::msg(
            "the call is over, so the tool can send nothing more",
        )),
    }
}

impl State {
    fn halt(&mut self, stop: Stop) -> Error {
        self.stop.insert(stop).to_error()
    }
}
