//! A call under way. It ends, by delivery or by a hang-up, on JavaScript's own thread, so that the
//! next line of JavaScript can repeat it.

use std::future::poll_fn;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker, ready};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hedera_agent_kit::{Call, Delivery, Error, Toolkit};
use napi::Either;
use napi::bindgen_prelude::within_runtime_if_available;
use napi_derive::napi;
use tokio::sync::Notify;

use crate::thrown;

/// A call that could not be answered at once.
#[napi]
pub struct Running {
    stage: Mutex<Stage>,
    hang_up: Notify,
}

#[expect(
    clippy::large_enum_variant,
    reason = "nearly every one ends with a result"
)]
enum Stage {
    Waiting(BoxFuture<'static, Delivery>),
    Answered(Delivery),
    Over,
}

impl Running {
    /// Gives the result at once if nothing has to be waited for, which saves two changes of thread.
    pub(crate) fn start(kit: Toolkit, call: Call) -> Either<String, Self> {
        let call = async move {
            let mut delivery = kit.start(call).await;
            delivery.mark().await;
            delivery
        };
        let running = Self {
            stage: Mutex::new(Stage::Waiting(call.boxed())),
            hang_up: Notify::new(),
        };
        match within_runtime_if_available(|| running.poll(&mut Context::from_waker(Waker::noop())))
        {
            Poll::Ready(Some(json)) => {
                running.delivered();
                Either::A(json)
            }
            _ => Either::B(running),
        }
    }

    fn poll(&self, cx: &mut Context<'_>) -> Poll<Option<String>> {
        let mut stage = self.stage();
        let Stage::Waiting(call) = &mut *stage else {
            return Poll::Ready(None);
        };
        let delivery = ready!(call.poll_unpin(cx));
        let json = delivery.result().to_json();
        *stage = Stage::Answered(delivery);
        Poll::Ready(Some(json))
    }

    fn stage(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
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

    /// Says that the caller has the result, so that the same call again is a new payment.
    #[napi(catch_unwind)]
    pub fn delivered(&self) {
        if let Stage::Answered(delivery) = std::mem::replace(&mut *self.stage(), Stage::Over) {
            delivery.delivered().now_or_never();
        }
    }

    /// Stops waiting. A payment that has begun is finished, and its result kept for the same call made again.
    #[napi(catch_unwind)]
    pub fn cancel(&self) {
        within_runtime_if_available(|| *self.stage() = Stage::Over);
        self.hang_up.notify_one();
    }
}
