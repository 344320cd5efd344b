//! One tool call, from the message that asks for it to the write of its result.

use std::sync::Arc;

use hak_core::{Delivery, EntityId};
use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{ErrorCode, ServerJsonRpcMessage};
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio_util::sync::CancellationToken;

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
    delivery: Mutex<Option<Delivery>>,
    _slot: OwnedSemaphorePermit,
}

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
            delivery: Mutex::new(None),
            _slot: slot,
        }))
    }

    /// Keeps the result until it is [written](Self::written). If it never is, the toolkit gives it
    /// to the repeated call and does not pay again.
    pub(crate) fn hold(&self, delivery: Delivery) {
        *self.delivery.lock() = Some(delivery);
    }

    /// The operating system has taken the last byte of the result.
    pub(crate) fn written(&self) {
        // A client that has cancelled ignores the response.
        if let Some(delivery) = self
            .delivery
            .lock()
            .take()
            .filter(|_| !self.cancelled.is_cancelled())
        {
            self.agent
                .receipts
                .spawn(async move { drop(delivery.delivered().await) });
        }
    }
}
