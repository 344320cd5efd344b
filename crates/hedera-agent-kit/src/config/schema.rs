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
        "type" => (json!({ "const": kind }), "Which rule it is."),
        "name" => (
            text,
            "Shown in refusals and the audit trail. The default is the type.",
        ),
        "tools" => (list, "The tools that it applies to. The default is all."),
        "action" => (
            json!({ "enum": ["block", "ask", "log"] }),
            "Refuse (the default), wait for a human, or only note the objection.",
        ),
        "approvers" => (list, "Who may approve when it asks. The default is anyone."),
        "quorum" => (
            json!({ "type": "integer", "minimum": 1 }),
            "How many different approvers must agree. The default is 1.",
        ),
        "max" if kind == "max_fee" => (amount, "The most HBAR in network fees per call."),
        "max" => (
            json!({ "type": "integer", "minimum": 1 }),
            "The greatest number allowed.",
        ),
        "limits" => (
            json!({ "type": ["object", "array", "string"], "additionalProperties": amount }),
            "For HBAR, USD, a token's id or name, or \"*\": an amount in display units, or \"unlimited\". An asset that is not listed is refused.",
        ),
        "unbounded" => (
            json!({ "enum": ["block", "ask", "allow"] }),
            "What becomes of a call with no bound, such as handing over a key.",
        ),
        "per" => (
            text,
            "A rolling duration such as \"24h\" or \"30d\", or the calendar \"day\", \"week\" or \"month\".",
        ),
        "fees" => (
            amount,
            "HBAR for network fees in the same period. Without it they count against the HBAR limit.",
        ),
        "counts" => (
            json!({ "enum": ["all", "unapproved"] }),
            "With \"unapproved\", it counts only what is given away with no human's approval, and no network fees.",
        ),
        "acts" => (
            json!({ "type": "array", "items": { "enum": hak_core::AdminAct::ALL } }),
            "The administrative acts that it applies to. The default is all.",
        ),
        "time_zone" => (text, "Such as \"Asia/Tokyo\". The default is UTC."),
        "accounts" => (
            json!({ "type": ["array", "string"], "items": text }),
            "Account ids, EVM addresses or contacts. allow_recipients also takes \"my contacts\".",
        ),
        "topics" => (list, "Topic ids."),
        "contracts" => (
            json!({ "type": ["array", "object"] }),
            "Contract ids, addresses or names, each alone or as { id, functions }.",
        ),
        "days" => (list, "Such as [\"mon-fri\"]."),
        "from" => (text, "When the hours begin, such as \"09:00\"."),
        "to" => (text, "When they end, exclusive, such as \"17:00\"."),
        _ => return json!({}),
    };
    schema["description"] = description.into();
    schema
}
