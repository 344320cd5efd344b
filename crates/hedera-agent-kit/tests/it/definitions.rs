//! Tool definitions in each provider's form.

use std::collections::BTreeMap;

use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::{Dialect, Toolkit, plugins};
use serde_json::{Map, Value, json};

fn kit() -> Toolkit {
    sandbox::toolkit(&Sandbox::ephemeral())
        .plugins(plugins::all_plugins())
        .build()
        .unwrap()
}

fn nodes(schema: &Value) -> Vec<&Value> {
    let properties = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(Map::values);
    std::iter::once(schema)
        .chain(properties.chain(schema.get("items")).flat_map(nodes))
        .collect()
}

fn has_only(node: &Value, keys: &str) -> bool {
    node.as_object()
        .unwrap()
        .keys()
        .all(|key| keys.split(' ').any(|allowed| allowed == key))
}

#[test]
fn the_plain_forms_carry_the_schema_as_it_is() {
    for tool in kit().tools() {
        let (openai, anthropic) = (
            tool.definition(Dialect::OpenAi),
            tool.definition(Dialect::Anthropic),
        );
        assert_eq!(
            (&openai["function"]["name"], &anthropic["name"]),
            (&json!(tool.spec.method), &json!(tool.spec.method))
        );
        assert_eq!(
            (
                &openai["function"]["parameters"],
                &anthropic["input_schema"]
            ),
            (&tool.schema, &tool.schema)
        );
    }
}

#[test]
fn the_strict_form_requires_every_key_and_closes_every_object() {
    for definition in kit().definitions(Dialect::OpenAiStrict) {
        assert_eq!(definition["function"]["strict"], true);
        for node in nodes(&definition["function"]["parameters"]) {
            let keys = "type description enum minimum maximum pattern items minItems maxItems properties required additionalProperties";
            assert!(has_only(node, keys) && node.get("type").is_some(), "{node}");
            if let Some(properties) = node["properties"].as_object() {
                assert_eq!(
                    node["required"],
                    properties.keys().cloned().collect::<Value>()
                );
                assert_eq!(node["additionalProperties"], false);
            }
        }
    }
}

#[test]
fn the_responses_forms_are_flat_and_say_whether_they_are_strict() {
    for tool in kit().tools() {
        for (name, nested, is_strict) in [
            ("openai-responses", Dialect::OpenAi, false),
            ("openai-responses-strict", Dialect::OpenAiStrict, true),
        ] {
            let mut expected = tool.definition(nested)["function"].take();
            (expected["type"], expected["strict"]) = ("function".into(), is_strict.into());
            assert_eq!(tool.definition(name.parse().unwrap()), expected);
        }
    }
}

#[tokio::test]
async fn a_large_bound_on_a_list_is_said_in_words_and_still_enforced() {
    let kit = kit();
    let bounds = (kit.tools().flat_map(|tool| nodes(&tool.schema)))
        .filter_map(|node| node["maxItems"].as_u64());
    assert!((1..500).contains(&bounds.sum::<u64>()));

    let list = &kit.tool("bulk_transfer_tool").unwrap().schema["properties"]["transfers"];
    assert!(
        list["description"]
            .as_str()
            .unwrap()
            .contains("10000 items")
    );
    let rows = vec![json!({ "accountId": "0.0.1003", "amount": 1 }); 10_001];
    let refused = (kit.call("bulk_transfer_tool", json!({ "transfers": rows }))).await;
    assert!(refused.human_message().contains("the limit is 10000"));
}

#[tokio::test]
async fn a_form_that_binds_the_model_lets_it_write_a_long_amount_as_a_string() {
    let kit = kit();
    let tool = kit.tool("transfer_hbar_tool").unwrap();
    for (dialect, expected) in [
        (Dialect::OpenAiResponsesStrict, json!(["number", "string"])),
        (Dialect::Gemini, json!("string")),
    ] {
        let row = &tool.definition(dialect)["parameters"]["properties"]["transfers"]["items"];
        assert_eq!(row["properties"]["amount"]["type"], expected);
    }
    let params =
        json!({ "transfers": [{ "accountId": "0.0.1003", "amount": "90000000.00000002" }] });
    assert!(kit.call("transfer_hbar_tool", params).await.is_success());
    let payee = json!({ "accountId": "0.0.1003" });
    let balance = kit.call("get_hbar_balance_query_tool", payee).await;
    assert_eq!(balance.text("hbarBalance"), Some("190000000.00000002"));
}

#[test]
fn the_gemini_form_has_one_type_to_a_node_and_no_empty_object() {
    for definition in kit().definitions(Dialect::Gemini) {
        for node in definition.get("parameters").into_iter().flat_map(nodes) {
            let keys = "type description enum default minimum maximum pattern minLength maxLength items minItems maxItems properties required";
            assert!(has_only(node, keys) && node["type"].is_string(), "{node}");
            assert!(
                node["type"] != "object" || !node["properties"].as_object().unwrap().is_empty(),
                "{node}"
            );
            assert!(
                node["type"] == "string" || node.get("enum").is_none(),
                "{node}"
            );
        }
    }
}

#[tokio::test]
async fn what_a_model_writes_for_the_strict_form_is_read() {
    let kit = kit();
    let with_nulls = |tool: &str, mut params: Value| {
        let definition = kit.tool(tool).unwrap().definition(Dialect::OpenAiStrict);
        for (name, property) in definition["function"]["parameters"]["properties"]
            .as_object()
            .unwrap()
        {
            if params.get(name).is_none() {
                assert_eq!(property["type"].as_array().unwrap().last().unwrap(), "null");
                params[name] = Value::Null;
            }
        }
        params
    };
    let transfer = json!({ "transfers": [{ "accountId": "0.0.1003", "amount": 1.5 }] });
    let preview = json!({ "tool": "transfer_hbar_tool", "params": transfer.to_string() });
    let token = json!({ "tokenName": "Points", "tokenSymbol": "PTS" });
    for (tool, params) in [
        ("transfer_hbar_tool", transfer),
        ("preview_call_tool", preview),
        ("create_fungible_token_tool", token),
    ] {
        let result = kit.call(tool, with_nulls(tool, params)).await;
        assert!(result.is_success(), "{}", result.to_json());
    }
}

#[tokio::test]
async fn a_double_that_may_have_been_rounded_is_refused() {
    let kit = kit();
    let create = |hbar: f64| {
        kit.call(
            "create_account_tool",
            BTreeMap::from([("initialBalance", hbar)]),
        )
    };
    assert!(create(1_234_567.123_456_78).await.is_success());
    let refused = create(90_000_000.000_000_01).await;
    assert_eq!(refused.error_code(), Some("INVALID_PARAMS"));
    assert!(refused.human_message().contains("as a string"));
}
