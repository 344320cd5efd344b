//! The runtime of one process, and the queue of what Python must hear.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::time::Duration;

use futures_util::FutureExt;
use hedera_agent_kit::{Error, Result};
use pyo3::prelude::*;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::errors::raised;
use crate::fork::Local;

/// Its kind, whom it is for, the number to reply to, and its text.
type Event = (&'static str, u64, u64, String);

pub(crate) struct Shared {
    pub(crate) runtime: Handle,
    /// One task for each toolkit, which ends when its payments have.
    pub(crate) toolkits: TaskTracker,
    pub(crate) exiting: CancellationToken,
    events: mpsc::Sender<Event>,
    requests: AtomicU64,
    waiting: Mutex<HashMap<u64, oneshot::Sender<String>>>,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A request that waits for its reply. Dropped before that, it has Python stop working on it.
struct Asking<'a>(&'a Shared, u64, u64);

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        if lock(&self.0.waiting).remove(&self.2).is_some() {
            self.0.post(("withdraw", self.1, self.2, String::new()));
        }
    }
}

impl Shared {
    pub(crate) fn post(&self, event: Event) {
        // If the engine is gone, so is anyone who would listen.
        let _ = self.events.send(event);
    }

    pub(crate) async fn ask(&self, host: u64, request: String) -> Result<String> {
        let (sender, reply) = oneshot::channel();
        let asking = Asking(self, host, self.requests.fetch_add(1, Ordering::Relaxed));
        lock(&self.waiting).insert(asking.2, sender);
        self.post(("ask", host, asking.2, request));
        reply.await.map_err(|_| Error::msg("Python gave no answer"))
    }

    /// Does `work` in the background, and posts its outcome for `waiter`.
    pub(crate) fn finish(
        self: &Arc<Self>,
        waiter: u64,
        work: impl Future<Output = Result<String>> + Send + 'static,
    ) {
        let shared = self.clone();
        self.runtime.spawn(async move {
            let outcome = AssertUnwindSafe(work).catch_unwind().await;
            let outcome = outcome.unwrap_or_else(|_| Err(Error::msg("the kit has panicked")));
            shared.post(match outcome {
                Ok(json) => ("done", waiter, 0, json),
                Err(error) => ("failed", waiter, 0, format!("{} {error}", error.code())),
            });
        });
    }
}

/// Runs the toolkits and sandboxes of one process.
#[pyclass(frozen)]
pub(crate) struct Engine {
    shared: Local<Arc<Shared>>,
    events: Local<Mutex<mpsc::Receiver<Event>>>,
}

impl Engine {
    pub(crate) fn shared(&self) -> PyResult<&Arc<Shared>> {
        self.shared.get().map_err(raised)
    }
}

#[pymethods]
impl Engine {
    #[new]
    fn new() -> PyResult<Self> {
        let mut runtime = Builder::new_multi_thread();
        // It lasts as long as the process, whose end must not wait for it.
        let runtime = Box::leak(Box::new(runtime.enable_all().thread_name("hak").build()?));
        let (sender, events) = mpsc::channel();
        let shared = Shared {
            runtime: runtime.handle().clone(),
            toolkits: TaskTracker::new(),
            exiting: CancellationToken::new(),
            events: sender,
            requests: AtomicU64::new(0),
            waiting: Mutex::default(),
        };
        Ok(Self {
            shared: Local::new(Arc::new(shared)),
            events: Local::new(Mutex::new(events)),
        })
    }

    /// Waits for an event, and gives all that there are.
    fn events(&self, py: Python<'_>, timeout_ms: u64) -> PyResult<Vec<Event>> {
        let events = self.events.get().map_err(raised)?;
        Ok(py.detach(|| {
            let events = lock(events);
            let first = events.recv_timeout(Duration::from_millis(timeout_ms));
            first.into_iter().chain(events.try_iter()).collect()
        }))
    }

    /// Answers a request, unless it has been withdrawn.
    fn reply(&self, request: u64, reply: String) -> PyResult<()> {
        if let Some(sender) = lock(&self.shared()?.waiting).remove(&request) {
            let _ = sender.send(reply);
        }
        Ok(())
    }

    /// Shuts every toolkit down, and tells `waiter` when their payments are over.
    fn shut_down(&self, waiter: u64) -> PyResult<()> {
        let shared = self.shared()?;
        let toolkits = shared.toolkits.clone();
        shared.exiting.cancel();
        toolkits.close();
        shared.finish(waiter, async move {
            toolkits.wait().await;
            Ok("null".to_owned())
        });
        Ok(())
    }
}
