//! One toolkit as an MCP server.

use std::sync::Arc;
use std::time::Duration;

use hak_core::Toolkit;
use rmcp::ErrorData;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::elicit::Questions;
use crate::metrics::Metrics;
use crate::revision::Revision;

/// How long a stopping server waits for clients to take their last results.
pub(crate) const LAST_WRITES: Duration = Duration::from_secs(10);

/// The longest message that is read.
pub(crate) const MAX_REQUEST_BYTES: usize = 1 << 20;

/// A toolkit and the terms on which it is served.
pub struct McpServer {
    kit: Toolkit,
    questions: Option<Questions>,
    max_calls_in_flight: usize,
}

impl McpServer {
    /// Serves every tool of `kit`, under its policies and its agent name.
    pub fn new(kit: Toolkit) -> Self {
        Self {
            kit,
            questions: None,
            max_calls_in_flight: 1024,
        }
    }

    /// Lets the client's user decide a call that a policy sends for approval, as long as `is_on`
    /// returns true. The server calls `is_on` before it asks the user, and again before their approval
    /// counts. This is off by default: the server cannot tell whether a person or the client answered.
    #[must_use]
    pub fn elicit_while(self, is_on: impl Fn() -> bool + Send + Sync + 'static) -> Self {
        Self {
            questions: Some(Questions::new(is_on)),
            ..self
        }
    }

    /// How many tool calls may be unanswered at once; the next is refused. The default is 1,024.
    #[must_use]
    pub fn max_calls_in_flight(self, calls: usize) -> Self {
        Self {
            max_calls_in_flight: calls.min(Semaphore::MAX_PERMITS),
            ..self
        }
    }

    pub(crate) fn into_agent(self, metrics: Option<Arc<Metrics>>) -> Arc<Agent> {
        Arc::new(Agent {
            name: self.kit.context().agent().to_owned(),
            questions: self.questions,
            max_calls_in_flight: self.max_calls_in_flight,
            slots: Arc::new(Semaphore::new(self.max_calls_in_flight)),
            metrics,
            stopping: CancellationToken::new(),
            kit: self.kit,
        })
    }
}

/// What all the clients of one toolkit share.
pub(crate) struct Agent {
    pub(crate) kit: Toolkit,
    pub(crate) name: String,
    /// Present when the owner may allow approval by elicitation.
    pub(crate) questions: Option<Questions>,
    max_calls_in_flight: usize,
    slots: Arc<Semaphore>,
    /// Present over HTTP, where they can be read.
    pub(crate) metrics: Option<Arc<Metrics>>,
    /// Once this fires, nobody waits for a user's answer.
    pub(crate) stopping: CancellationToken,
}

impl Agent {
    /// Room for one more call, until it is dropped.
    pub(crate) fn slot(&self, revision: Revision) -> Result<OwnedSemaphorePermit, ErrorData> {
        self.slots.clone().try_acquire_owned().map_err(|_| {
            let limit = self.max_calls_in_flight;
            let message = format!("{limit} calls are in flight, which is the limit. Nothing was done; try again shortly.");
            ErrorData::new(revision.overloaded(), message, None)
        })
    }

    pub(crate) fn calls_in_flight(&self) -> usize {
        self.max_calls_in_flight - self.slots.available_permits()
    }

    pub(crate) async fn finish_payments(&self) {
        self.stopping.cancel();
        self.kit.shutdown().await;
    }
}
