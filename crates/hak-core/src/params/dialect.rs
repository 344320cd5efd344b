//! A tool's definition in each model provider's form.

use std::str::FromStr;

use serde_json::{Map, Value, json};

use super::portable::describe;
use crate::Error;
use crate::text::quote;

/// A model provider's form of tool definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// An item of `tools` for OpenAI's Chat Completions, and the servers that copy it.
    OpenAi,
    /// The same with `strict`: every key is required, and an optional one may be null.
    OpenAiStrict,
    /// An item of `tools` for Anthropic's Messages.
    Anthropic,
    /// An item of Gemini's `functionDeclarations`.
    Gemini,
    /// An item of `tools` for OpenAI's Responses. It says `strict: false`, as that API would
    /// otherwise make the schema strict by itself.
    OpenAiResponses,
    /// The same with `strict: true`, and the schema of [`OpenAiStrict`](Self::OpenAiStrict).
    OpenAiResponsesStrict,
}

impl FromStr for Dialect {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name.trim().to_ascii_lowercase().replace('_', "-").as_str() {
            "openai" => Ok(Self::OpenAi),
            "openai-strict" => Ok(Self::OpenAiStrict),
            "openai-responses" => Ok(Self::OpenAiResponses),
            "openai-responses-strict" => Ok(Self::OpenAiResponsesStrict),
            "anthropic" => Ok(Self::Anthropic),
            "gemini" => Ok(Self::Gemini),
            _ => Err(Error::config(format!(
                "{} is not openai, openai-strict, openai-responses, openai-responses-strict, anthropic or gemini",
                quote(name)
            ))),
        }
    }
}

impl Dialect {
    /// The definition of a tool whose parameters have this portable `schema`.
    pub(crate) fn definition(self, name: &str, description: &str, mut schema: Value) -> Value {
        match self {
            Self::OpenAi => {
                json!({ "type": "function", "function": { "name": name, "description": description, "parameters": schema } })
            }
            Self::OpenAiStrict => {
                rewrite(&mut schema, strict);
                let function = json!({ "name": name, "description": description, "parameters": schema, "strict": true });
                json!({ "type": "function", "function": function })
            }
            Self::OpenAiResponses | Self::OpenAiResponsesStrict => {
                let is_strict = self == Self::OpenAiResponsesStrict;
                if is_strict {
                    rewrite(&mut schema, strict);
                }
                json!({ "type": "function", "name": name, "description": description, "parameters": schema, "strict": is_strict })
            }
            Self::Anthropic => {
                json!({ "name": name, "description": description, "input_schema": schema })
            }
            Self::Gemini if !has_properties(&schema) => {
                json!({ "name": name, "description": description })
            }
            Self::Gemini => {
                rewrite(&mut schema, gemini);
                json!({ "name": name, "description": description, "parameters": schema })
            }
        }
    }
}

type Node = Map<String, Value>;

/// Applies `change` to every node of a portable schema, children first.
fn rewrite(schema: &mut Value, change: fn(&mut Node)) {
    let Some(node) = schema.as_object_mut() else {
        return;
    };
    for (key, value) in node.iter_mut() {
        let children = match (key.as_str(), value) {
            ("properties", Value::Object(properties)) => properties.values_mut().collect(),
            ("items", items) => vec![items],
            _ => Vec::new(),
        };
        for child in children {
            close(child);
            rewrite(child, change);
        }
    }
    change(node);
}

fn has_properties(schema: &Value) -> bool {
    schema
        .get("properties")
        .and_then(Value::as_object)
        .is_some_and(|properties| !properties.is_empty())
}

/// Neither form can state a union, a value of any type or an object with keys of the caller's
/// choice. Each becomes a string, which the parameter reader decodes.
fn close(schema: &mut Value) {
    let note = match schema.get("type").and_then(Value::as_str) {
        Some("object") if !has_properties(schema) => "A JSON object, written as a string.",
        Some(_) => return,
        None => "Write an array or object as a string of JSON.",
    };
    let description = schema
        .get("description")
        .and_then(Value::as_str)
        .unwrap_or_default();
    *schema =
        json!({ "type": "string", "description": format!("{description} {note}").trim_start() });
}

/// Whether it may have more digits than a double holds. The parameter reader takes those as a string.
fn is_decimal(node: &Node) -> bool {
    node.get("type").is_some_and(|kind| kind == "number") && !node.contains_key("enum")
}

fn strict(node: &mut Node) {
    if let Some(default) = node.shift_remove("default") {
        describe(node, &format!("Default: {default}."));
    }
    if is_decimal(node) {
        node.insert("type".to_owned(), json!(["number", "string"]));
    }
    node.retain(|key, _| !matches!(key.as_str(), "minLength" | "maxLength"));
    let required = node.shift_remove("required").unwrap_or_default();
    let Some(Value::Object(properties)) = node.get_mut("properties") else {
        return;
    };
    for (name, property) in properties.iter_mut() {
        if !required
            .as_array()
            .is_some_and(|required| required.iter().any(|it| it == name))
        {
            match property.get_mut("type") {
                Some(Value::Array(kinds)) => kinds.push("null".into()),
                Some(kind) => *kind = json!([kind.take(), "null"]),
                None => {}
            }
            if let Some(Value::Array(choices)) = property.get_mut("enum") {
                choices.push(Value::Null);
            }
        }
    }
    let names = properties.keys().cloned().collect();
    node.insert("required".to_owned(), names);
    node.insert("additionalProperties".to_owned(), false.into());
}

/// Gemini has no `additionalProperties`, and an `enum` only of strings. Its numbers are doubles,
/// and a node has one type, so a decimal is a string.
fn gemini(node: &mut Node) {
    if is_decimal(node) {
        node.insert("type".to_owned(), "string".into());
        describe(node, "A decimal number.");
        for (key, words) in [
            ("minimum", "At least"),
            ("maximum", "At most"),
            ("default", "Default:"),
        ] {
            if let Some(value) = node.shift_remove(key) {
                describe(node, &format!("{words} {value}."));
            }
        }
    }
    node.shift_remove("additionalProperties");
    if node.get("type").is_some_and(|kind| kind != "string")
        && let Some(choices) = node.shift_remove("enum")
    {
        describe(node, &format!("One of {choices}."));
    }
}
