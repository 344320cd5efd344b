//! What the tests share.

use std::sync::Arc;
use std::time::Duration;

use hedera_agent_kit::ToolResult;
use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::store::{MemoryStore, Store};
use serde_json::{Value, json};

/// Tinybars in an HBAR.
pub(crate) const HBAR: i64 = 100_000_000;
/// The balance of each genesis account, in tinybars.
pub(crate) const GENESIS: i64 = 100_000_000 * HBAR;

/// The sandbox's mirror node's answer, which must be a 200.
#[track_caller]
pub(crate) fn mirror(sandbox: &Sandbox, path: &str) -> Value {
    let reply = sandbox.rest("GET", &format!("/api/v1/{path}"), &[]);
    assert_eq!(
        reply.status,
        200,
        "{path}: {}",
        String::from_utf8_lossy(&reply.body)
    );
    serde_json::from_slice(&reply.body).unwrap()
}

#[track_caller]
pub(crate) fn tinybars(sandbox: &Sandbox, account: &str) -> i64 {
    mirror(sandbox, &format!("accounts/{account}"))["balance"]["balance"]
        .as_i64()
        .unwrap()
}

/// The tinybars that a genesis account has gained.
#[track_caller]
pub(crate) fn received(sandbox: &Sandbox, account: &str) -> i64 {
    tinybars(sandbox, account) - GENESIS
}

/// The parameters of `transfer_hbar_tool` for a payment to 0.0.1003.
pub(crate) fn pay(hbar: impl Into<Value>) -> Value {
    json!({ "transfers": [{ "accountId": "0.0.1003", "amount": hbar.into() }] })
}

/// A store in memory that follows the sandbox's clock.
pub(crate) fn memory_store(sandbox: &Sandbox) -> Arc<dyn Store> {
    Arc::new(MemoryStore::with_clock(
        sandbox::network(sandbox).clock().clone(),
    ))
}

#[track_caller]
pub(crate) fn succeeded(result: ToolResult) -> ToolResult {
    assert!(result.is_success(), "{}", result.to_json());
    result
}

#[track_caller]
pub(crate) fn failed(result: ToolResult, code: &str) -> ToolResult {
    assert_eq!(result.error_code(), Some(code), "{}", result.to_json());
    result
}

/// The repeat window of tests that are about something else, and make one payment many times.
pub(crate) const NO_REPEAT_RULE: Duration = Duration::ZERO;
