//! One tool call, from the message that asks for it to the write of its result.

use std::sync::Arc;

use hak_core::{Delivery, EntityId};
use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{ErrorCode, ServerJsonRpcMessage};
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio_util::sync::CancellationToken;
use tokio_util::task::task_tracker::TaskTrackerToken;

use crate::message;
use crate::server::Agent;

/// From the range that JSON-RPC leaves to servers.
const OVERLOADED: ErrorCode = ErrorCode(-32005);

/// A message on its way to the client.
pub(crate) struct Outgoing {
    pub(crate) json: String,
    /// The call that it ends.
    pub(crate) ends: Option<Arc<Exchange>>,
}

impl From<ServerJsonRpcMessage> for Outgoing {
    fn from(message: ServerJsonRpcMessage) -> Self {
        Self {
            json: message::to_json(&message),
            ends: None,
        }
    }
}

/// What a transport knows of the client.
#[derive(Clone, Copy, Default)]
pub(crate) struct Caller {
    /// Who pays, in return-bytes mode.
    pub(crate) account: Option<EntityId>,
    /// Whether it said in `initialize` that it can show a form.
    pub(crate) shows_forms: bool,
}

/// What the transport and the handler share about a call. It holds one of the agent's slots.
pub(crate) struct Exchange {
    agent: Arc<Agent>,
    pub(crate) arguments: String,
    pub(crate) caller: Caller,
    /// Takes what goes out before the result: progress and questions.
    pub(crate) outbox: mpsc::Sender<Outgoing>,
    pub(crate) cancelled: CancellationToken,
    stage: Mutex<Stage>,
    _slot: OwnedSemaphorePermit,
}

#[expect(clippy::large_enum_variant, reason = "nearly every one holds a result")]
enum Stage {
    New,
    Running,
    /// Cancelled, but the toolkit has not yet seen the hang-up.
    HangingUp {
        _counted: TaskTrackerToken,
    },
    Answered(Option<Delivery>),
}

/// Lasts for as long as the toolkit takes the client to be waiting.
pub(crate) struct Run<'a>(&'a Exchange);

impl Exchange {
    pub(crate) fn open(
        agent: &Arc<Agent>,
        arguments: &str,
        caller: Caller,
        outbox: mpsc::Sender<Outgoing>,
    ) -> Result<Arc<Self>, ErrorData> {
        let slot = agent.slots.clone().try_acquire_owned().map_err(|_| {
            let limit = agent.max_calls_in_flight;
            let message = format!("{limit} calls are in flight, which is the limit. Nothing was done; try again shortly.");
            ErrorData::new(OVERLOADED, message, None)
        })?;
        Ok(Arc::new(Self {
            agent: agent.clone(),
            arguments: arguments.to_owned(),
            caller,
            outbox,
            cancelled: CancellationToken::new(),
            stage: Mutex::new(Stage::New),
            _slot: slot,
        }))
    }

    /// Begins after each call that was cancelled has let go, so that a repeat is known for one.
    pub(crate) async fn run(&self) -> Run<'_> {
        self.agent.hanging_up.wait().await;
        *self.stage.lock() = Stage::Running;
        if self.cancelled.is_cancelled() {
            self.cancel();
        }
        Run(self)
    }

    pub(crate) fn is_in_flight(&self) -> bool {
        !self.cancelled.is_cancelled() && !matches!(*self.stage.lock(), Stage::Answered(_))
    }

    /// The client will ignore the result, even one that is about to be written.
    pub(crate) fn cancel(&self) {
        let mut stage = self.stage.lock();
        self.cancelled.cancel();
        match &mut *stage {
            Stage::Running => {
                let _counted = self.agent.hanging_up.token();
                *stage = Stage::HangingUp { _counted };
            }
            Stage::Answered(delivery) => *delivery = None,
            Stage::New | Stage::HangingUp { .. } => {}
        }
    }

    /// The operating system has taken the last byte of the result.
    pub(crate) fn written(&self) {
        if let Stage::Answered(delivery) = &mut *self.stage.lock()
            && let Some(delivery) = delivery.take()
        {
            self.agent
                .receipts
                .spawn(async move { drop(delivery.delivered().await) });
        }
    }
}

impl Run<'_> {
    /// Keeps the result until it is [written](Exchange::written). If it never is, the toolkit gives
    /// it to the repeated call and does not pay again.
    pub(crate) fn hold(self, delivery: Delivery) {
        let mut stage = self.0.stage.lock();
        *stage = Stage::Answered((!self.0.cancelled.is_cancelled()).then_some(delivery));
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        let mut stage = self.0.stage.lock();
        if !matches!(*stage, Stage::Answered(_)) {
            *stage = Stage::Answered(None);
        }
    }
}
