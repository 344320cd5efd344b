//! The two ways to buy: a model's tool, and a program's `fetch`.

use async_trait::async_trait;
use serde_json::{Value, json};

use crate::tool_names::X402_FETCH_TOOL;
use crate::toolkit::{Call, Toolkit};
use crate::x402::{METHODS, Request, Response};
use crate::{AnyTool, Context, CoreAction, Error, Result, Tool, ToolSpec};

/// `x402_fetch_tool`. The runner makes its requests, since the second holds a signature.
#[doc(hidden)]
pub fn x402_fetch_tool() -> AnyTool {
    X402Fetch.into()
}

struct X402Fetch;

#[async_trait]
impl Tool for X402Fetch {
    type Params = Value;
    type Normalised = Value;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Makes an HTTP request to a host that the owner allows. If the answer is 402 (x402), pays the price within your limits and returns the response. Repeating a call never pays twice.";
        let schema = json!({
            "type": "object",
            "required": ["url"],
            "properties": {
                "url": {
                    "type": "string",
                    "format": "hak-text",
                    "description": "Such as https://api.example.com/report.",
                },
                "method": {
                    "type": "string",
                    "format": "hak-text",
                    "enum": METHODS,
                    "description": "By default GET, or POST if there is a body.",
                },
                "headers": {
                    "type": "string",
                    "format": "hak-json",
                    "description": "A JSON object of names and values.",
                },
                "body": { "type": "string", "format": "hak-json", "description": "Text or JSON." },
                "maxAmount": {
                    "type": "number",
                    "format": "hak-amount",
                    "x-hak-decisive": true,
                    "description": "The most to pay, in display units of asset. With no asset, in HBAR.",
                },
                "asset": {
                    "anyOf": [
                        { "type": "string", "format": "hak-id" },
                        { "type": "string", "enum": ["HBAR"] },
                    ],
                    "description": "Pay only in this: HBAR, or a token's name or id.",
                },
            },
        });
        let mut spec = ToolSpec::transaction(X402_FETCH_TOOL, "x402 Fetch", description);
        spec.buys = true;
        spec.with_schema(schema)
    }

    async fn normalize_params(&self, params: Value, _: &Context) -> Result<Value> {
        Ok(params)
    }

    async fn core_action(&self, _: &Value, _: &Context) -> Result<CoreAction> {
        Err(Error::msg("only the runner makes a purchase's requests"))
    }
}

impl Toolkit {
    /// Makes an HTTP request, and pays for it if the seller asks by x402 and the policies allow. It
    /// needs the plugin `x402`, and [hosts](crate::ToolkitBuilder::x402).
    ///
    /// Each call is a new purchase, unless the request has a key or repeats a purchase that is still
    /// open. A retry after `UNKNOWN`, `PAID_NOT_DELIVERED` or `PENDING_APPROVAL` therefore continues the
    /// same purchase. An error has the tool's `result` and the `idempotencyKey` among its details.
    pub async fn fetch(&self, request: impl Into<Request>) -> Result<Response> {
        let (params, key) = request.into().into_keyed_parts();
        let call = Call::new(X402_FETCH_TOOL, params).idempotency_key(&key);
        Response::of(&self.run(call).await, &key)
    }
}
