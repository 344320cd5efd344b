//! A tool that calls a contract, and so must say why a call reverted.

use hak_core::{
    AnyTool, Cleared, Context, CoreAction, Gate, Output, Receipt, Result, Tool, ToolSpec,
    async_trait,
};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::outcome;

/// The stages of [`Tool`] that differ between contract tools. Stage 6 is [`outcome::submit`].
#[async_trait]
pub(crate) trait ContractTool: Sized + Send + Sync + 'static {
    type Params: DeserializeOwned + JsonSchema + Send;
    type Normalised: Serialize + DeserializeOwned + Send + Sync + 'static;

    fn spec(&self, cx: &Context) -> ToolSpec;
    async fn normalize_params(&self, it: Self::Params, cx: &Context) -> Result<Self::Normalised>;
    async fn core_action(&self, it: &Self::Normalised, cx: &Context) -> Result<CoreAction>;
    async fn post_process(&self, it: &Self::Normalised, receipt: &Receipt, cx: &Context) -> Output;

    fn into_tool(self) -> AnyTool {
        WithRevertReason(self).into()
    }
}

struct WithRevertReason<T>(T);

#[async_trait]
impl<T: ContractTool> Tool for WithRevertReason<T> {
    type Params = T::Params;
    type Normalised = T::Normalised;

    fn spec(&self, cx: &Context) -> ToolSpec {
        self.0.spec(cx)
    }

    async fn normalize_params(&self, params: T::Params, cx: &Context) -> Result<T::Normalised> {
        self.0.normalize_params(params, cx).await
    }

    async fn core_action(&self, params: &T::Normalised, cx: &Context) -> Result<CoreAction> {
        self.0.core_action(params, cx).await
    }

    async fn secondary_action(
        &self,
        params: &T::Normalised,
        cleared: Cleared,
        gate: &Gate,
        cx: &Context,
    ) -> Result<Output> {
        outcome::submit(self, params, cleared, gate, cx).await
    }

    async fn post_process(&self, it: &T::Normalised, receipt: &Receipt, cx: &Context) -> Output {
        self.0.post_process(it, receipt, cx).await
    }
}
