//! A plugin with a transaction tool that creates a token, and a query tool that reads it back.
//!
//! `cargo run -p hedera-agent-kit --features sandbox --example token_plugin`

use hedera_agent_kit::proto::{TokenCreateTransactionBody, transaction_body::Data};
use hedera_agent_kit::serde_json::json;
use hedera_agent_kit::testing::TestKit;
use hedera_agent_kit::{
    Context, CoreAction, EntityId, Error, Output, Plugin, Receipt, Result, Tool, ToolSpec,
    async_trait, codes,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Deserialize, JsonSchema)]
struct NewScheme {
    /// The name of the loyalty scheme.
    #[schemars(length(min = 1, max = 100))]
    name: String,
    /// How many points there are. Default: 10,000.
    points: Option<u32>,
}

#[derive(Deserialize, Serialize)]
struct Scheme {
    name: String,
    points: u32,
    treasury: EntityId,
}

struct CreatePointsTool;

#[async_trait]
impl Tool for CreatePointsTool {
    type Params = NewScheme;
    type Normalised = Scheme;

    fn spec(&self, _: &Context) -> ToolSpec {
        ToolSpec::transaction(
            "create_points_tool",
            "Create points",
            "Creates a token of loyalty points.",
        )
        .additive()
    }

    async fn normalize_params(
        &self,
        NewScheme { name, points }: NewScheme,
        cx: &Context,
    ) -> Result<Scheme> {
        Ok(Scheme {
            name,
            points: points.unwrap_or(10_000),
            treasury: cx.account()?,
        })
    }

    async fn core_action(&self, scheme: &Scheme, _: &Context) -> Result<CoreAction> {
        CoreAction::transaction(Data::TokenCreation(TokenCreateTransactionBody {
            name: scheme.name.clone(),
            symbol: "PTS".to_owned(),
            initial_supply: scheme.points.into(),
            treasury: Some(scheme.treasury.into()),
            ..Default::default()
        }))
    }

    async fn post_process(&self, scheme: &Scheme, _: &Receipt, _: &Context) -> Output {
        Output::new(format!("Created {} points.", scheme.points))
    }
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Points {
    /// The token of the points.
    token_id: EntityId,
}

#[derive(Deserialize)]
struct Token {
    total_supply: String,
}

struct GetPointsTool;

#[async_trait]
impl Tool for GetPointsTool {
    type Params = Points;
    type Normalised = Points;

    fn spec(&self, _: &Context) -> ToolSpec {
        ToolSpec::query(
            "get_points_tool",
            "Get points",
            "Says how many points there are.",
        )
    }

    async fn normalize_params(&self, points: Points, _: &Context) -> Result<Points> {
        Ok(points)
    }

    async fn core_action(&self, Points { token_id }: &Points, cx: &Context) -> Result<CoreAction> {
        let token: Option<Token> = cx
            .mirror()
            .get(&format!("/api/v1/tokens/{token_id}"))
            .await?;
        let supply = token
            .ok_or_else(|| Error::new(codes::NOT_FOUND, format!("there is no token {token_id}")))?
            .total_supply;
        Ok(Output::new(format!("There are {supply} points."))
            .with("points", supply)
            .into())
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let kit = TestKit::plugin(Plugin::new("token-plugin", |_| {
        vec![CreatePointsTool.into(), GetPointsTool.into()]
    }))?;
    let created = kit
        .call("create_points_tool", json!({ "name": "Coffee" }))
        .await;
    let read = kit
        .call(
            "get_points_tool",
            json!({ "tokenId": created.text("tokenId") }),
        )
        .await;
    println!("{}\n{}", created.human_message(), read.human_message());
    assert_eq!(read.text("points"), Some("10000"));
    Ok(())
}
