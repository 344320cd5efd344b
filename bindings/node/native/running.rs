//! A call under way. A hang-up drops it on JavaScript's own thread, so that it has stopped by the
//! next line of JavaScript.

use std::future::poll_fn;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker, ready};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hedera_agent_kit::{Call, Error, Toolkit};
use napi::Either;
use napi::bindgen_prelude::within_runtime_if_available;
use napi_derive::napi;
use tokio::sync::Notify;

use crate::thrown;

/// A call that could not be answered at once.
#[napi]
pub struct Running {
    /// `None` once it is answered or cancelled.
    call: Mutex<Option<BoxFuture<'static, String>>>,
    hang_up: Notify,
}

impl Running {
    /// Gives the result at once if nothing has to be waited for, which saves two changes of thread.
    pub(crate) fn start(kit: Toolkit, call: Call) -> Either<String, Self> {
        let call = async move { kit.run(call).await.to_json() };
        let running = Self {
            call: Mutex::new(Some(call.boxed())),
            hang_up: Notify::new(),
        };
        match within_runtime_if_available(|| running.poll(&mut Context::from_waker(Waker::noop())))
        {
            Poll::Ready(Some(json)) => Either::A(json),
            _ => Either::B(running),
        }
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

#[napi]
impl Running {
    /// The result, as JSON.
    #[napi]
    pub async fn result(&self) -> napi::Result<String> {
        let json = tokio::select! {
            () = self.hang_up.notified() => None,
            json = poll_fn(|cx| self.poll(cx)) => json,
        };
        json.ok_or_else(|| thrown(Error::msg("the caller has hung up")))
    }

    /// Stops waiting. A payment that has begun is finished.
    #[napi(catch_unwind)]
    pub fn cancel(&self) {
        within_runtime_if_available(|| *self.call() = None);
        self.hang_up.notify_one();
    }
}
