//! Group commit: changes wait in a queue, and its writer takes all that are waiting into one
//! database transaction.

use hak_types::Result;
use hak_types::store::{Change, Committed};
use tokio::sync::oneshot;

use crate::messages::unavailable;

/// The most changes in one transaction. It bounds how long one process keeps the others waiting.
pub(crate) const MAX_BATCH: usize = 64;

/// A change whose caller waits for the answer.
pub(crate) struct Job {
    pub(crate) change: Change,
    reply: oneshot::Sender<Result<Committed>>,
}

impl Job {
    /// The job and its answer, which is an error if the job is dropped.
    pub(crate) fn new(change: Change) -> (Self, impl Future<Output = Result<Committed>>) {
        let (reply, answer) = oneshot::channel();
        let stopped = |_| Err(unavailable("the store's writer has stopped"));
        let answer = async move { answer.await.unwrap_or_else(stopped) };
        (Self { change, reply }, answer)
    }

    pub(crate) fn answer(self, result: Result<Committed>) {
        // A caller that went away has still had its change applied.
        let _ = self.reply.send(result);
    }
}

/// Gives each job its own result, or all of them the error of their transaction.
pub(crate) fn answer_all(jobs: Vec<Job>, results: Result<Vec<Result<Committed>>>) {
    let results = results.unwrap_or_else(|error| vec![Err(error); jobs.len()]);
    for (job, result) in jobs.into_iter().zip(results) {
        job.answer(result);
    }
}
