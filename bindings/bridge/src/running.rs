//! A call under way. A hang-up drops it on the caller's own thread, so that it has stopped by the
//! next line of the host's code.

use std::future::poll_fn;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker, ready};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hedera_agent_kit::{Error, Result};
use tokio::sync::Notify;

/// A call, which goes on only while it is asked for its result. Use it within a runtime.
pub struct Running {
    /// `None` once it is answered or cancelled.
    call: Mutex<Option<BoxFuture<'static, String>>>,
    hang_up: Notify,
}

impl Running {
    pub(crate) fn new(call: impl Future<Output = String> + Send + 'static) -> Self {
        Self {
            call: Mutex::new(Some(call.boxed())),
            hang_up: Notify::new(),
        }
    }

    /// The result, if nothing has to be waited for.
    pub fn result_now(&self) -> Option<String> {
        match self.poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(json) => json,
            Poll::Pending => None,
        }
    }

    /// The result, as JSON.
    pub async fn result(&self) -> Result<String> {
        let json = tokio::select! {
            () = self.hang_up.notified() => None,
            json = poll_fn(|cx| self.poll(cx)) => json,
        };
        json.ok_or_else(|| Error::msg("the caller stopped waiting for the result; a payment that had already begun still finishes"))
    }

    /// Stops waiting. A payment that has begun is finished.
    pub fn cancel(&self) {
        *self.call() = None;
        self.hang_up.notify_one();
    }

    fn poll(&self, cx: &mut Context<'_>) -> Poll<Option<String>> {
        let mut call = self.call();
        let Some(waiting) = call.as_mut() else {
            return Poll::Ready(None);
        };
        let json = ready!(waiting.poll_unpin(cx));
        *call = None;
        Poll::Ready(Some(json))
    }

    fn call(&self) -> MutexGuard<'_, Option<BoxFuture<'static, String>>> {
        self.call.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
