//! A policy that judges what a transaction gives away, so that no tool can get round it.
//!
//! `cargo run -p hedera-agent-kit --features sandbox --example max_amount_policy`

use hedera_agent_kit::serde_json::json;
use hedera_agent_kit::testing::TestKit;
use hedera_agent_kit::{
    Amount, Asset, Policy, PostCoreAction, Result, RuleInfo, Verdict, async_trait,
};

struct MaxHbarPolicy(Amount);

#[async_trait]
impl Policy for MaxHbarPolicy {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("max HBAR", format!("At most {} HBAR a call.", self.0))
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        let tinybars = call.effects.outflows().remove(&Asset::Hbar).unwrap_or(0);
        if Amount::from_tinybars(tinybars) > self.0 {
            return Ok(Verdict::block(format!(
                "Give away at most {} HBAR at a time.",
                self.0
            )));
        }
        Ok(call.effects.unbounded().next().is_some().into())
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let kit = TestKit::policy(MaxHbarPolicy(100.into()))?;
    let paid = kit
        .call(
            "transfer_hbar",
            json!({ "transfers": [{ "accountId": "0.0.1003", "amount": 100 }] }),
        )
        .await;
    let disguised = kit
        .call(
            "approve_hbar_allowance",
            json!({ "spenderAccountId": "0.0.1003", "amount": 1_000_000 }),
        )
        .await;
    println!("{}\n{}", paid.human_message(), disguised.human_message());
    assert!(paid.is_success());
    assert_eq!(
        disguised.human_message(),
        "Give away at most 100 HBAR at a time."
    );
    Ok(())
}
