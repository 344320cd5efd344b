//! The least that a plugin needs: one query tool.
//!
//! `cargo run -p hedera-agent-kit --features sandbox --example simple_plugin`

use hedera_agent_kit::serde_json::json;
use hedera_agent_kit::testing::{TestKit, check_plugin};
use hedera_agent_kit::{
    Amount, Context, CoreAction, Output, Plugin, Result, Tool, ToolSpec, async_trait,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, Serialize, JsonSchema)]
struct Price {
    /// US dollars.
    amount: Amount,
}

struct GetHbarPriceTool;

#[async_trait]
impl Tool for GetHbarPriceTool {
    type Params = Price;
    type Normalised = Price;

    fn spec(&self, _: &Context) -> ToolSpec {
        ToolSpec::query(
            "get_hbar_price_tool",
            "Get HBAR price",
            "Converts dollars to HBAR at the network's rate.",
        )
    }

    async fn normalize_params(&self, price: Price, _: &Context) -> Result<Price> {
        Ok(price)
    }

    async fn core_action(&self, price: &Price, cx: &Context) -> Result<CoreAction> {
        let hbar =
            Amount::from_tinybars(cx.mirror().exchange_rate().await?.to_tinybars(price.amount));
        Ok(Output::new(format!("${} is {hbar} HBAR.", price.amount))
            .with("hbar", hbar)
            .into())
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let plugin = Plugin::new("simple-plugin", |_| vec![GetHbarPriceTool.into()]);
    assert!(check_plugin(&plugin).is_empty());
    let result = TestKit::plugin(plugin)?
        .call("get_hbar_price_tool", json!({ "amount": 6 }))
        .await;
    println!("{}", result.human_message());
    assert_eq!(result.text("hbar"), Some("50"));
    Ok(())
}
