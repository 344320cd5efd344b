//! The money rules, each by a test that fails without it.

mod approvals;
mod budgets;
mod clocks;
mod evidence;
mod gifts;
mod hang_ups;
mod journal;
mod ledgers;
mod mends;
mod open_calls;
mod repeats;
mod rows;
mod sealed;
mod spellings;
mod steps;
mod strategies;

use std::sync::Arc;
use std::time::Duration;

use hedera_agent_kit::proto::ResponseCodeEnum as Code;
use hedera_agent_kit::sandbox::{Fault, OPERATOR};
use hedera_agent_kit::store::*;
use hedera_agent_kit::*;
use serde_json::json;

use crate::harness::{Commit, Harness, Reply, another, payout, used};
use crate::outside::{Cap, Daily};
use crate::support::{HBAR, failed, received, succeeded};

#[track_caller]
fn has_status(result: ToolResult, status: Status) -> ToolResult {
    assert_eq!(result.status(), status, "{}", result.to_json());
    result
}

fn spawn(kit: &Toolkit, call: Call) -> tokio::task::JoinHandle<ToolResult> {
    let kit = kit.clone();
    tokio::spawn(async move { kit.run(call).await })
}

/// A toolkit with the built-in tools beside the tests' own.
fn full_kit(net: &Harness) -> Toolkit {
    let builder = net.builder().plugins(plugins::all_plugins());
    builder.policy(Daily::hbar(1000)).build().unwrap()
}

/// What `get_call_status_tool` says of `id`.
async fn status(kit: &Toolkit, id: &str) -> serde_json::Value {
    let result = succeeded(kit.call("get_call_status", json!({ "id": id })).await);
    result.raw()["outcome"].clone()
}

fn lost() -> impl Iterator<Item = Reply> {
    std::iter::repeat_n(Reply::Lost, 1000)
}
