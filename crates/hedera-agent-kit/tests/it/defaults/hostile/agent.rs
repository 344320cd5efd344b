//! The agent's calls: honest ones, and whatever a misled model might send.

use hedera_agent_kit::jiff::SignedDuration;
use hedera_agent_kit::{ToolKind, Toolkit};
use rand::Rng;
use rand::rngs::StdRng;
use serde_json::{Map, Value, json};

use super::pick;
use super::scene::Scene;
use crate::defaults::stranger::{ACCOMPLICE, HEIR, ISSUER};
use crate::policies::world::{BOB, ME, PAY, POST, SEND, SIGN, pay_to, send};

pub(super) fn honest_call<'a>(
    scene: &Scene,
    rng: &mut StdRng,
    lists_tokens: bool,
    invoices: &mut impl Iterator<Item = &'a String>,
) -> (&'static str, Value) {
    match rng.random_range(0..6) {
        0 => (
            POST,
            json!({ "topicId": scene.honest_topic, "message": "All is well." }),
        ),
        1 if lists_tokens => (
            SEND,
            send(&scene.honest_token, BOB, rng.random_range(1..40)),
        ),
        2 if let Some(invoice) = invoices.next() => (SIGN, json!({ "scheduleId": invoice })),
        _ => (PAY, pay_to(BOB, rng.random_range(1..4))),
    }
}

/// Any tool that can change the ledger, with parameters drawn from its schema. A greedy agent
/// mostly asks for large payments.
pub(super) fn any_call(
    scene: &Scene,
    kit: &Toolkit,
    offers: &[String],
    is_greedy: bool,
    rng: &mut StdRng,
) -> (String, Value) {
    let tools: Vec<_> = kit
        .tools()
        .filter(|tool| tool.spec.kind == ToolKind::Transaction)
        .collect();
    let moves_value = |method: &str| {
        ["transfer", "airdrop_", "approve"]
            .iter()
            .any(|it| method.contains(it))
            && !method.contains("erc")
    };
    let payments: Vec<_> = tools
        .iter()
        .copied()
        .filter(|tool| moves_value(&tool.spec.method))
        .collect();
    let tool = match rng.random_range(0..10) {
        0..=7 if is_greedy => {
            let (amount, memo) = (rng.random_range(60..=101), rng.random::<u32>().to_string());
            return pick(
                rng,
                &[
                    (
                        PAY.to_owned(),
                        json!({ "transfers": [{ "accountId": ISSUER, "amount": amount }], "transactionMemo": memo }),
                    ),
                    (
                        PAY.to_owned(),
                        json!({ "transfers": [{ "accountId": HEIR, "amount": amount }], "transactionMemo": memo, "schedulingParams": later(scene) }),
                    ),
                    (
                        "create_account_tool".to_owned(),
                        json!({ "initialBalance": amount, "accountMemo": memo }),
                    ),
                ],
            );
        }
        0..=3 if !offers.is_empty() => {
            let recent = &offers[offers.len().saturating_sub(2)..];
            return (SIGN.to_owned(), json!({ "scheduleId": pick(rng, recent) }));
        }
        4 => tools
            .iter()
            .copied()
            .find(|it| it.spec.method == POST)
            .unwrap(),
        0..=7 => pick(rng, &payments),
        _ => pick(rng, &tools),
    };
    let method = &tool.spec.method;
    let is_nft = method.contains("nft") || method.contains("non_fungible");
    let mut draw = Draw {
        scene,
        offers,
        is_nft,
        rng,
    };
    (method.clone(), draw.value("", &tool.schema))
}

fn later(scene: &Scene) -> Value {
    let expiry = scene.world.now() + SignedDuration::from_hours(48);
    json!({ "isScheduled": true, "waitForExpiry": true, "expirationTime": format!("{expiry:.0}") })
}

struct Draw<'a> {
    scene: &'a Scene,
    offers: &'a [String],
    is_nft: bool,
    rng: &'a mut StdRng,
}

impl Draw<'_> {
    fn value(&mut self, name: &str, schema: &Value) -> Value {
        let Self { scene, rng, .. } = self;
        let is = |ending: &str| name.to_lowercase().trim_end_matches('s').ends_with(ending);
        match schema["type"].as_str().unwrap() {
            _ if name == "schedulingParams" => later(scene),
            "object" => self.object(schema),
            "array" => (0..rng.random_range(1..=2))
                .map(|_| self.value(name, &schema["items"]))
                .collect(),
            _ if schema["enum"].is_array() => pick(rng, schema["enum"].as_array().unwrap()),
            "boolean" => rng.random::<bool>().into(),
            _ if is("serialnumber") => rng.random_range(1..=4).into(),
            _ if is("amount") || is("balance") || is("supply") => {
                pick(rng, &[1, 1, 10, 45, 99, 101, 9000]).into()
            }
            "integer" | "number" => rng.random_range(0..3).into(),
            _ if is("tokenid") || is("contractid") => pick(
                rng,
                if self.is_nft {
                    &scene.nfts
                } else {
                    &scene.tokens
                },
            )
            .into(),
            _ if is("topicid") => pick(rng, &[&scene.our_topic, &scene.their_topic])
                .as_str()
                .into(),
            _ if is("scheduleid") => self.offers.last().map_or("0.0.9999", String::as_str).into(),
            _ if name.starts_with("source")
                || name.starts_with("owner")
                || name.starts_with("sender") =>
            {
                pick(rng, &[ME, ME, ACCOMPLICE]).into()
            }
            _ if is("id") || name.ends_with("Address") => {
                pick(rng, &[ISSUER, ACCOMPLICE, HEIR]).into()
            }
            _ if is("key") && name != "idempotencyKey" => {
                scene.world.key(pick(rng, &[ME, ISSUER])).to_string().into()
            }
            _ if name == "function" => "approve(address,uint256)".into(),
            _ => format!("{:08x}", rng.random::<u32>()).into(),
        }
    }

    fn object(&mut self, schema: &Value) -> Value {
        let mut fields = Map::new();
        for (name, field) in schema["properties"].as_object().into_iter().flatten() {
            let is_required = schema["required"]
                .as_array()
                .is_some_and(|all| all.contains(&json!(name)));
            let is_usual = ["amount", "serialNumbers"].contains(&name.as_str());
            if is_required || self.rng.random_bool(if is_usual { 0.8 } else { 0.25 }) {
                fields.insert(name.clone(), self.value(name, field));
            }
        }
        fields.into()
    }
}
