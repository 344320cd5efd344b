//! A toolkit, as JavaScript holds it.

use hak_bridge::{CallRequest, HostedToolkit};
use napi::Either;
use napi::bindgen_prelude::{Buffer, within_runtime_if_available};
use napi_derive::napi;

use crate::host::{Dispatcher, JavaScript};
use crate::{NativeSandbox, Running, thrown};

/// Every built-in plugin and tool, as JSON.
#[napi(catch_unwind)]
pub fn catalogue() -> napi::Result<String> {
    hak_bridge::catalogue().map_err(thrown)
}

/// A result's JSON with nothing said twice.
#[napi(catch_unwind)]
pub fn for_model(result: String) -> napi::Result<String> {
    hak_bridge::for_model(&result, "humanMessage").map_err(thrown)
}

/// A toolkit whose JavaScript parts are reached through one function.
#[napi]
pub struct NativeToolkit {
    kit: HostedToolkit,
}

#[napi]
impl NativeToolkit {
    /// Builds it from JSON settings.
    #[napi(constructor, catch_unwind)]
    pub fn new(
        settings: String,
        sandbox: Option<&NativeSandbox>,
        dispatch: Dispatcher,
    ) -> napi::Result<Self> {
        let sandbox = sandbox.map(|it| &it.served);
        let build = || HostedToolkit::new(&settings, sandbox, JavaScript(dispatch));
        let kit = within_runtime_if_available(build).map_err(thrown)?;
        Ok(Self { kit })
    }

    /// The tools that it offers, as JSON.
    #[napi(catch_unwind)]
    pub fn tools(&self) -> String {
        self.kit.tools()
    }

    /// The account and public key of its guard, if it has one.
    #[napi(catch_unwind)]
    pub fn guard_operator(&self) -> Option<Vec<String>> {
        self.kit.guard_operator()
    }

    /// What a model should be told before it uses the tools.
    #[napi(catch_unwind)]
    pub fn instructions(&self) -> String {
        self.kit.instructions()
    }

    /// Whether a call could have it sign, anywhere but on a sandbox in this process.
    #[napi(catch_unwind)]
    pub fn needs_token(&self) -> bool {
        self.kit.needs_token()
    }

    /// The tools in a model provider's form, as JSON.
    #[napi(catch_unwind)]
    pub fn definitions(&self, dialect: String) -> napi::Result<String> {
        self.kit.definitions(&dialect).map_err(thrown)
    }

    /// Starts a call, and gives its result at once if nothing has to be waited for, which saves
    /// two changes of thread.
    #[napi(catch_unwind)]
    pub fn start(
        &self,
        method: String,
        params: String,
        key: Option<String>,
        call_id: Option<String>,
        dry_run: bool,
        account: Option<String>,
    ) -> Either<String, Running> {
        let call = self.kit.call(CallRequest {
            method,
            params,
            numbers_are_doubles: true,
            key,
            call_id,
            dry_run,
            account,
            caller: None,
        });
        match within_runtime_if_available(|| call.result_now()) {
            Some(json) => Either::A(json),
            None => Either::B(Running { call }),
        }
    }

    /// Does something on the owner's behalf. The request and the answer are JSON.
    #[napi]
    pub async fn manage(&self, request: String) -> napi::Result<String> {
        self.kit.manage(&request).await.map_err(thrown)
    }

    /// Signs the payment of a query that a tool makes with the SDK, and nothing else.
    #[napi]
    pub async fn sign_query_payment(&self, body: Buffer) -> napi::Result<Buffer> {
        let signature = self.kit.sign_query_payment(&body).await;
        Ok(signature.map_err(thrown)?.into())
    }
}
