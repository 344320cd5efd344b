//! The mirror's replies against the mirror node's own OpenAPI description.

use std::collections::BTreeSet;
use std::{env, fs};

use serde_json::{Map, Value, json};

use crate::mirror::populated;
use crate::network::*;

const EXPECTED: &[&str] = &[
    // Routes that are not served, and rewards, which are never paid.
    "accounts/{idOrAliasOrEvmAddress}/rewards has nothing",
    "contracts/results/{transactionIdOrHash}/actions has nothing",
    "contracts/results/{transactionIdOrHash}/opcodes has nothing",
    "network/stake has nothing",
    // Optional fields that a mirror node also leaves out where they do not apply.
    "tokens/{tokenId}.custom_fees.fractional_fees is absent",
    "tokens/{tokenId}.custom_fees.royalty_fees is absent",
    "transactions/{transactionId}.transactions.assessed_custom_fees is absent",
];

/// Fields that older descriptions lack.
const NEWER: &[&str] = &[
    "accounts/{idOrAliasOrEvmAddress}.transactions.batch_key",
    "contracts.contracts.nonce",
    "contracts/{contractIdOrAddress}.nonce",
    "network/nodes.nodes.decline_reward",
    "network/nodes.nodes.grpc_proxy_endpoint",
    "topics/{topicId}.custom_fees",
    "topics/{topicId}.fee_exempt_key_list",
    "topics/{topicId}.fee_schedule_key",
    "transactions.transactions.batch_key",
    "transactions/{transactionId}.transactions.batch_key",
];

struct Description(Value);

impl Description {
    /// A schema with its references followed and its `allOf` parts merged.
    fn flatten(&self, schema: &Value) -> Map<String, Value> {
        let mut flat = schema.as_object().cloned().unwrap_or_default();
        let referred = schema["$ref"]
            .as_str()
            .map(|path| self.0.pointer(&path[1..]).unwrap());
        for part in referred
            .into_iter()
            .chain(schema["allOf"].as_array().into_iter().flatten())
        {
            for (keyword, value) in self.flatten(part) {
                match (flat.entry(keyword).or_insert(value.clone()), value) {
                    (Value::Object(known), Value::Object(more)) => known.extend(more),
                    (Value::Bool(known), Value::Bool(also)) => *known |= also,
                    _ => {}
                }
            }
        }
        flat
    }

    /// Notes each way in which `value`, found at `place`, differs from its schema.
    fn compare(
        &self,
        schema: &Value,
        value: &Value,
        place: &str,
        differences: &mut BTreeSet<String>,
    ) {
        let schema = Value::from(self.flatten(schema));
        let kind = match value {
            Value::Null if schema["nullable"] == true => return,
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(number) if number.is_f64() => "number",
            Value::Number(_) => "integer",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        };
        if schema["type"]
            .as_str()
            .is_some_and(|expected| expected != kind)
        {
            differences.insert(format!("{place} is {kind}"));
        } else if schema["enum"]
            .as_array()
            .is_some_and(|allowed| !allowed.contains(value))
        {
            differences.insert(format!("{place} is {value}"));
        }
        for item in value.as_array().into_iter().flatten() {
            self.compare(&schema["items"], item, place, differences);
        }
        if let (Some(fields), Some(described)) =
            (value.as_object(), schema["properties"].as_object())
        {
            for name in fields.keys().chain(described.keys()) {
                let place = format!("{place}.{name}");
                match (described.get(name), fields.get(name)) {
                    (Some(schema), Some(field)) => self.compare(schema, field, &place, differences),
                    (Some(_), None) => _ = differences.insert(format!("{place} is absent")),
                    (None, _) if NEWER.contains(&&*place) => {}
                    (None, _) => _ = differences.insert(format!("{place} is not described")),
                }
            }
        }
    }
}

/// Adds a topic with a message and a contract call with a log, and returns what names them.
fn topic_and_call(network: &Network) -> (i64, Value) {
    let auto_renew_period = Some(pb::Duration { seconds: 7_776_000 });
    let create = pb::ConsensusCreateTopicTransactionBody {
        auto_renew_period,
        ..Default::default()
    };
    let topic_id = network
        .ok(Data::ConsensusCreateTopic(create), &[])
        .receipt
        .unwrap()
        .topic_id;
    let message = pb::ConsensusSubmitMessageTransactionBody {
        topic_id,
        message: b"hello".to_vec(),
        chunk_info: None,
    };
    network.ok(Data::ConsensusSubmitMessage(message), &[]);
    crate::contracts::store_in_new_probe(network);
    (
        topic_id.unwrap().topic_num,
        network.get("transactions?limit=1")["transactions"][0].take(),
    )
}

#[test]
#[ignore = "needs HAK_MIRROR_OPENAPI: the mirror node's openapi.yml, converted to JSON"]
fn replies_have_the_described_fields_and_types() {
    let description = Description(
        serde_json::from_slice(&fs::read(env::var_os("HAK_MIRROR_OPENAPI").unwrap()).unwrap())
            .unwrap(),
    );
    let network = populated();
    let paid_fees = network.get("transactions?limit=1")["transactions"][0]["transaction_id"].take();
    let (topic, call) = topic_and_call(&network);
    let message = network.get(&format!("topics/{topic}/messages/1"));
    let examples = json!({
        "idOrAliasOrEvmAddress": [1002, 1003, 1028],
        "hashOrNumber": [0],
        "contractIdOrAddress": [1012, call["entity_id"]],
        "timestamp": [call["consensus_timestamp"], message["consensus_timestamp"]],
        "transactionIdOrHash": [call["transaction_id"]],
        "transactionId": [call["transaction_id"], paid_fees],
        "scheduleId": [1029],
        "topicId": [topic],
        "sequenceNumber": [1],
        "tokenId": [1024, 1027],
        "serialNumber": [1],
    });

    let mut differences = BTreeSet::new();
    for (path, methods) in description.0["paths"].as_object().unwrap() {
        let Some(responses) = methods.pointer("/get/responses") else {
            continue;
        };
        let mut targets = vec![path.clone()];
        for (name, values) in examples.as_object().unwrap() {
            let fill = |target: &String, value: &Value| {
                target.replace(&format!("{{{name}}}"), value.to_string().trim_matches('"'))
            };
            let filled = targets.iter().flat_map(|target| {
                values
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|value| fill(target, value))
            });
            targets = filled.collect::<BTreeSet<_>>().into_iter().collect();
        }
        let route = path.trim_start_matches("/api/v1/");
        let replies = targets.iter().map(|target| network.rest("GET", target, ""));
        let replies: Vec<_> = replies.filter(|(status, _)| *status == 200).collect();
        let has_items = |(_, reply): &(u16, Value)| {
            reply["links"].is_null()
                || !reply
                    .as_object()
                    .unwrap()
                    .values()
                    .any(|field| *field == json!([]))
        };
        if !replies.iter().any(has_items) {
            differences.insert(format!("{route} has nothing"));
        }
        let response = Value::from(description.flatten(&responses["200"]));
        for (_, reply) in replies {
            description.compare(
                &response["content"]["application/json"]["schema"],
                &reply,
                route,
                &mut differences,
            );
        }
    }
    let expected: BTreeSet<_> = EXPECTED.iter().map(|line| line.to_string()).collect();
    assert!(
        differences == expected,
        "{:#?}",
        differences
            .symmetric_difference(&expected)
            .collect::<Vec<_>>()
    );
}
