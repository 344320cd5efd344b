//! Buying by x402, from sellers on this machine, judged by the ledger.

mod approvals;
mod bad_sellers;
mod flaky;
mod offers;
mod paid_once;
mod requests;
mod retries;
mod seller;

use std::time::Duration;

use hedera_agent_kit::policies::{BudgetPolicy, Limits, MaxAmountPolicy};
use hedera_agent_kit::sandbox::OPERATOR;
use hedera_agent_kit::store::{AuditQuery, Store, Window};
use hedera_agent_kit::*;
use serde_json::{Value, json};

use self::seller::{Deal, PAYEE, Seller};
use crate::harness::{Commit, Harness, used};
use crate::support::{HBAR, failed, received, succeeded};

struct Market {
    net: Harness,
    seller: Seller,
}

impl Market {
    async fn new() -> Self {
        let net = Harness::new();
        let seller = Seller::start(&net.sandbox).await;
        Self { net, seller }
    }

    fn settings(&self) -> x402::Settings {
        x402::Settings::for_hosts([self.seller.host()]).unwrap()
    }

    fn builder(&self) -> ToolkitBuilder {
        let builder = self.net.builder().plugins(plugins::all_plugins());
        builder.x402(self.settings())
    }

    /// With a budget of 10 HBAR a day.
    fn kit(&self) -> Toolkit {
        self.builder().policy(budget(10)).build().unwrap()
    }

    /// The same, for a seller that will keep it waiting.
    fn hasty_kit(&self) -> Toolkit {
        let settings = self.settings().timeout(Duration::from_secs(3));
        let builder = self.builder().x402(settings);
        builder.policy(budget(10)).build().unwrap()
    }

    fn get(&self, path: &str) -> Call {
        self.with(path, json!({}))
    }

    fn with(&self, path: &str, mut params: Value) -> Call {
        params["url"] = self.seller.url(path).into();
        Call::new("x402_fetch_tool", params.to_string())
    }

    /// Whole HBAR that the payee has gained, which must be all that the buyer has lost.
    #[track_caller]
    fn paid(&self) -> i64 {
        let lost = -received(&self.net.sandbox, "0.0.1002");
        assert_eq!(lost, self.net.paid() * HBAR);
        self.net.paid()
    }

    async fn trail(&self) -> String {
        let query = AuditQuery {
            limit: 100,
            ..AuditQuery::default()
        };
        let entries = self.net.store.audit(query).await.unwrap();
        entries.into_iter().map(|it| it.record.detail).collect()
    }
}

fn budget(hbar: u64) -> BudgetPolicy {
    BudgetPolicy::new(
        Limits::hbar(hbar),
        Window::rolling(Duration::from_secs(86_400)),
    )
    .unwrap()
}

fn asks_over(hbar: u64) -> MaxAmountPolicy {
    MaxAmountPolicy::new(Limits::hbar(hbar)).with_action(Action::Ask)
}

fn price(hbar: i64) -> Value {
    json!({ "amount": (hbar * HBAR).to_string() })
}

#[track_caller]
fn has_status(result: ToolResult, status: Status) -> ToolResult {
    assert_eq!(result.status(), status, "{}", result.to_json());
    result
}

#[track_caller]
fn body(result: ToolResult) -> Value {
    succeeded(result).raw()["response"]["body"].clone()
}
