//! Calling into JavaScript.

use hak_bridge::Dispatch;
use hedera_agent_kit::{Error, Result, async_trait};
use napi::bindgen_prelude::Promise;
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};

/// Weak, so that an idle toolkit does not keep the process alive. It never throws or rejects.
pub(crate) type Dispatcher =
    ThreadsafeFunction<String, Promise<String>, String, napi::Status, false, true>;

pub(crate) struct JavaScript(pub(crate) Dispatcher);

#[async_trait]
impl Dispatch for JavaScript {
    fn language(&self) -> &'static str {
        "JavaScript"
    }

    async fn ask(&self, request: String) -> Result<String> {
        let answer = async { self.0.call_async(request).await?.await };
        (answer.await).map_err(|error| Error::msg(error.reason.clone()))
    }

    fn tell(&self, request: String) {
        (self.0).call(request, ThreadsafeFunctionCallMode::NonBlocking);
    }
}
