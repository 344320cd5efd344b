//! Group commit: changes wait in line, and a store's one writer takes all that are waiting into
//! a single database transaction.

use hak_core::store::{Change, Committed};
use hak_core::{Error, Result, codes};
use tokio::sync::{mpsc, oneshot};

/// Bounds how long one process keeps the others from writing.
pub(crate) const BATCH: usize = 64;

pub(crate) struct Job {
    pub(crate) change: Change,
    reply: oneshot::Sender<(Result<Committed>, Change)>,
}

impl Job {
    pub(crate) fn answer(self, result: Result<Committed>) {
        // A caller that went away has still had its change applied.
        // The change goes back to be freed by its caller, as all calls wait for the writer.
        let _ = self.reply.send((result, self.change));
    }
}

/// Puts `change` in line and waits for the writer's answer.
pub(crate) async fn submit(line: mpsc::UnboundedSender<Job>, change: Change) -> Result<Committed> {
    let (reply, answer) = oneshot::channel();
    // If the writer is gone the job is dropped, which the answer shows.
    let _ = line.send(Job { change, reply });
    drop(line);
    answer.await.map_or_else(
        |_| Err(unavailable("the store's writer has stopped")),
        |(result, _)| result,
    )
}

pub(crate) fn unavailable(message: impl Into<String>) -> Error {
    Error::new(codes::STORE_UNAVAILABLE, message)
}
