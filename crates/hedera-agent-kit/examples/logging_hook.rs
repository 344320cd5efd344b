//! A hook that logs every outcome, refusals included.
//!
//! `cargo run -p hedera-agent-kit --features sandbox --example logging_hook`

use std::sync::mpsc::{Sender, channel};

use hedera_agent_kit::policies::{Limits, MaxAmountPolicy};
use hedera_agent_kit::serde_json::json;
use hedera_agent_kit::testing::TestKit;
use hedera_agent_kit::{Error, Finished, Hook, Result, RuleInfo, async_trait, plugins};

struct LoggingHook(Sender<String>);

#[async_trait]
impl Hook for LoggingHook {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("log", "Logs each call.")
    }

    async fn on_finish(&self, call: &Finished<'_>) -> Result<()> {
        let line = format!("{}: {}", call.method, call.outcome);
        self.0
            .send(line)
            .map_err(|_| Error::msg("nobody reads the log"))
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let (lines, log) = channel();
    let cap = MaxAmountPolicy::new(Limits::hbar(10));
    let kit = TestKit::new(|kit| {
        kit.plugin(plugins::core_account_plugin())
            .hook(LoggingHook(lines))
            .policy(cap)
    })?;
    for amount in [5, 50] {
        kit.call(
            "transfer_hbar",
            json!({ "transfers": [{ "accountId": "0.0.1003", "amount": amount }] }),
        )
        .await;
    }
    let log: Vec<_> = log.try_iter().collect();
    println!("{}", log.join("\n"));
    assert_eq!(
        log,
        ["transfer_hbar_tool: success", "transfer_hbar_tool: blocked"]
    );
    Ok(())
}
