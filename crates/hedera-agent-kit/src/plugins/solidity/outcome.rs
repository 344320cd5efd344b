//! What a contract returned or reverted with, which a receipt does not say.

use std::time::Duration;

use alloy_primitives::hex;
use hak_core::{Cleared, Context, Error, Gate, Handled, Output, Result, Tool, TransactionId};
use serde_json::Value;

use super::abi::Signature;
use super::{revert, to_hex};
use crate::plugins::reading::integer;
use crate::plugins::reading::words::{quoted, untrusted};

/// The transaction is settled, so a mirror node that lags must not hold its result up for long.
const PATIENCE: Duration = Duration::from_secs(8);

/// The mirror node's record of a call or deployment.
pub(crate) struct Execution(pub(crate) Value);

impl Execution {
    /// `None` if the mirror node does not show it soon.
    pub(crate) async fn of(cx: &Context, id: TransactionId) -> Option<Self> {
        let path = format!("/api/v1/contracts/results/{}", id.to_mirror_form());
        let found = tokio::time::timeout(PATIENCE, cx.mirror().look_up(&path)).await;
        found.ok()?.ok()?.map(Self)
    }

    pub(crate) fn returned(&self) -> Vec<u8> {
        self.bytes("call_result").unwrap_or_default()
    }

    pub(crate) fn gas_used(&self) -> Option<u64> {
        integer(&self.0["gas_used"])
    }

    fn bytes(&self, field: &str) -> Option<Vec<u8>> {
        hex::decode(self.0[field].as_str()?).ok()
    }
}

/// Stage 6 of a contract tool: the usual one, with the reason added to a revert.
pub(crate) async fn submit<T: Tool>(
    tool: &T,
    params: &T::Normalised,
    cleared: Cleared,
    gate: &Gate,
    cx: &Context,
) -> Result<Output> {
    match gate.handle_last_transaction(cleared).await {
        Ok(Handled::Executed(receipt)) => Ok(tool.post_process(params, &receipt, cx).await),
        Ok(_) => Ok(Output::default()),
        Err(error) => {
            if let Some(fuller) = with_reason(&error, cx).await {
                gate.explain_failure(fuller).await;
            }
            Err(error)
        }
    }
}

async fn with_reason(error: &Error, cx: &Context) -> Option<Error> {
    let id = error
        .details()
        .get("transactionId")
        .filter(|_| error.code() == revert::CODE)?;
    let execution = Execution::of(cx, id.as_str()?.parse().ok()?).await?;
    let data = execution
        .bytes("error_message")
        .unwrap_or_else(|| execution.returned());
    Some(revert::explain(error.message(), &data))
}

/// `lead`, then what the function returned: as `result` if the signature names its types, and
/// always as `returnData`.
pub(crate) fn results(lead: &str, signature: &Signature, data: &[u8]) -> Output {
    let decoded = signature.decode_results(data);
    let output = match &decoded {
        Some(values) => {
            let output = Output::new(format!("{lead} returned {}.", list(values)));
            if values.iter().any(has_words) {
                untrusted(output, &["result"])
            } else {
                output
            }
        }
        None if data.is_empty() => Output::new(format!("{lead} returned nothing.")),
        None => Output::new(format!(
            "{lead} returned {} bytes, given in returnData. To have them decoded, end the signature with the function's return types, such as returns (uint256).",
            data.len()
        )),
    };
    output
        .with("result", decoded)
        .with("returnData", to_hex(data))
}

/// Whether it holds a string that is more than a number or hex.
fn has_words(value: &Value) -> bool {
    match value {
        Value::String(text) => {
            text.is_empty()
                || !text
                    .trim_start_matches("0x")
                    .trim_start_matches('-')
                    .bytes()
                    .all(|byte| byte.is_ascii_hexdigit())
        }
        Value::Array(items) => items.iter().any(has_words),
        _ => false,
    }
}

fn list(values: &[Value]) -> String {
    let show = |value: &Value| match value {
        Value::Array(items) => format!("[{}]", list(items)),
        Value::String(text) if has_words(value) => quoted(text),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    values.iter().map(show).collect::<Vec<_>>().join(", ")
}
