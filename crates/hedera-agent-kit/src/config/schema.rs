//! The JSON Schema of `hak.toml`.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use super::file::{File, PolicyTable};
use crate::policies::PolicyConfig;

/// The JSON Schema of `hak.toml`, for editors. It gives each value's usual spelling, while
/// loading also forgives letter case, and checks more.
pub fn json_schema() -> Value {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(drop_null));
    settings
        .into_generator()
        .into_root_schema_for::<File>()
        .into()
}

/// TOML has no null.
fn drop_null(schema: &mut Schema) {
    if let Some([kind, null]) = schema
        .get("type")
        .and_then(Value::as_array)
        .map(Vec::as_slice)
        && null == "null"
    {
        schema.insert("type".to_owned(), kind.clone());
    }
    if schema.get("default").is_some_and(Value::is_null) {
        schema.remove("default");
    }
}

pub(super) fn amount(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": ["string", "number"] })
}

impl JsonSchema for PolicyTable {
    fn schema_name() -> Cow<'static, str> {
        "Policy".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let variants = PolicyConfig::TYPES.iter().map(|kind| {
            let keys = PolicyConfig::keys_of(kind).iter();
            let properties: Map<_, _> = keys.map(|key| ((*key).to_owned(), policy_key(kind, key))).collect();
            json!({ "title": kind, "type": "object", "properties": properties, "required": ["type"], "additionalProperties": false })
        });
        json_schema!({ "oneOf": variants.collect::<Vec<_>>() })
    }
}

fn policy_key(kind: &str, key: &str) -> Value {
    let text = json!({ "type": "string" });
    let list = json!({ "type": "array", "items": text });
    let amount = json!({ "type": ["string", "number"] });
    let (mut schema, description) = match key {
        "type" => (json!({ "const": kind }), "The kind of policy."),
        "name" => (
            text,
            "The policy's name, as refusals and the audit trail show it. The default is the type.",
        ),
        "tools" => (
            list,
            "The tools that the policy applies to. The default is all.",
        ),
        "action" => (
            json!({ "enum": ["block", "ask", "log"] }),
            "What happens to a call that breaks the policy: \"block\" (the default) refuses it, \"ask\" makes it wait for approval, and \"log\" only records the objection.",
        ),
        "approvers" => (
            list,
            "Who may approve a call that this policy asks about. The default is anyone.",
        ),
        "quorum" => (
            json!({ "type": "integer", "minimum": 1 }),
            "How many different approvers must agree. The default is 1.",
        ),
        "max" if kind == "max_fee" => (
            amount,
            "The most HBAR that one call may cost in network fees.",
        ),
        "max" => (
            json!({ "type": "integer", "minimum": 1 }),
            "The greatest number allowed.",
        ),
        "limits" => (
            json!({ "type": ["object", "array", "string"], "additionalProperties": amount }),
            "A limit for each asset. An asset is HBAR, USD, a token's id or name, or \"*\" for any other. A limit is an amount in display units, or \"unlimited\". The policy refuses an asset that is not listed.",
        ),
        "unbounded" => (
            json!({ "enum": ["block", "ask", "allow"] }),
            "What happens to a call that could give away any amount, such as one that hands over a key.",
        ),
        "per" => (
            text,
            "The period of the limit: a rolling duration such as \"24h\" or \"30d\", or the calendar \"day\", \"week\" or \"month\".",
        ),
        "fees" => (
            amount,
            "The most HBAR to spend on network fees in the same period. Without this key, fees count against the HBAR limit.",
        ),
        "counts" => (
            json!({ "enum": ["all", "unapproved"] }),
            "With \"unapproved\", the budget counts only what the agent gives away without approval, and counts network fees only if it has `fees`.",
        ),
        "acts" => (
            json!({ "type": "array", "items": { "enum": hak_core::AdminAct::ALL } }),
            "The administrative acts that the policy applies to. The default is all.",
        ),
        "time_zone" => (
            text,
            "The time zone, such as \"Asia/Tokyo\". The default is UTC.",
        ),
        "accounts" => (
            json!({ "type": ["array", "string"], "items": text }),
            "Account ids, EVM addresses or contacts. allow_recipients also takes \"my contacts\".",
        ),
        "topics" => (list, "Topic ids."),
        "contracts" => (
            json!({ "type": ["array", "object"] }),
            "Contract ids, addresses or names, each alone or as { id, functions }.",
        ),
        "days" => (
            list,
            "The days on which transactions may run, such as [\"mon-fri\"].",
        ),
        "from" => (text, "When the hours begin, such as \"09:00\"."),
        "to" => (
            text,
            "When the hours end, such as \"17:00\". That time itself is outside the hours.",
        ),
        _ => return json!({}),
    };
    schema["description"] = description.into();
    schema
}
