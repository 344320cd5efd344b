//! A [`Node`] as the JSON Schema that every model provider accepts: inlined, with one scalar
//! `type` to a node, and no `format` or exclusive bound.

use serde_json::{Map, Value, json};

use super::names::advertised;
use super::{Bound, Node, Shape};

/// A larger `maxItems` is said in words. Gemini is reported to refuse a whole list of tools whose
/// bounds add up to about a thousand.
const MAX_STATED_ITEMS: u64 = 50;

/// Adds a sentence to a schema's description.
pub(super) fn describe(schema: &mut Map<String, Value>, note: &str) {
    let description = schema
        .get("description")
        .and_then(Value::as_str)
        .unwrap_or_default();
    let description = format!("{description} {note}");
    schema.insert("description".to_owned(), description.trim_start().into());
}

/// In a description, what follows this is for people. Every tool's schema is in every prompt.
const MANUAL: &str = "@manual";

/// Who a schema is for.
#[derive(Clone, Copy)]
pub(crate) enum Reader {
    Model,
    Person,
}

impl Node {
    pub(super) fn description_for(&self, reader: Reader) -> Option<String> {
        let text = self.description.as_deref()?;
        let words = match (text.split_once(MANUAL), reader) {
            (None, _) => return Some(text.to_owned()),
            (Some((brief, _)), Reader::Model) => brief.to_owned(),
            (Some((brief, rest)), Reader::Person) => format!("{brief}{}", rest.trim_start()),
        };
        Some(words.trim().to_owned()).filter(|it| !it.is_empty())
    }

    pub(crate) fn portable(&self, reader: Reader) -> Value {
        let mut schema = Map::new();
        let mut set = |key: &str, value: Option<Value>| {
            value.map(|value| schema.insert(key.to_owned(), value));
        };
        set("type", self.shape.json_type().map(Value::from));
        set("description", self.description_for(reader).map(Value::from));
        set(
            "enum",
            (!self.choices.is_empty()).then(|| self.choices.clone().into()),
        );
        set("default", self.advertised_default());
        // An exclusive bound is advertised as an inclusive one, and still enforced.
        let bound = |bound: Option<Bound>| bound.and_then(|bound| bound.value.to_json());
        set("minimum", bound(self.lower));
        set("maximum", bound(self.upper));

        let (min, max) = (
            self.min_length.map(Value::from),
            self.max_length.map(Value::from),
        );
        match &self.shape {
            Shape::Text(pattern) => {
                set(
                    "pattern",
                    pattern.as_ref().map(|pattern| pattern.as_str().into()),
                );
                set("minLength", min);
                set("maxLength", max);
            }
            Shape::Array(items) => {
                set("items", Some(items.portable(reader)));
                set("minItems", min);
                match self.max_length {
                    Some(most) if most > MAX_STATED_ITEMS => {
                        describe(&mut schema, &format!("At most {most} items."));
                    }
                    _ => set("maxItems", max),
                }
            }
            Shape::Object { fields, rest } => {
                let shown = || fields.iter().filter(|field| !field.hidden);
                let properties =
                    shown().map(|field| (advertised(&field.name), field.node.portable(reader)));
                let required: Vec<_> = shown()
                    .filter(|field| field.required)
                    .map(|field| advertised(&field.name))
                    .collect();
                set("properties", Some(Value::Object(properties.collect())));
                set("required", (!required.is_empty()).then(|| json!(required)));
                let typed_rest = rest
                    .as_ref()
                    .filter(|rest| !matches!(rest.shape, Shape::Any));
                set(
                    "additionalProperties",
                    typed_rest.map(|rest| rest.portable(reader)),
                );
            }
            Shape::Either(nodes) if self.shape.json_type().is_none() => {
                set(
                    "anyOf",
                    Some(nodes.iter().map(|it| it.portable(reader)).collect()),
                );
            }
            _ => {}
        }
        schema.into()
    }

    fn advertised_default(&self) -> Option<Value> {
        match (&self.shape, self.default.as_ref()?) {
            (Shape::Amount, Value::String(amount)) => amount.parse().ok().map(Value::Number),
            (Shape::Token | Shape::Either(_), _) => None,
            (_, default) => Some(default.clone()),
        }
    }
}

impl Shape {
    fn json_type(&self) -> Option<&'static str> {
        Some(match self {
            Self::Any => return None,
            Self::Boolean => "boolean",
            Self::Integer => "integer",
            Self::Number | Self::Amount => "number",
            Self::Id
            | Self::Address
            | Self::ListedPayee
            | Self::Token
            | Self::Json
            | Self::Text(_) => "string",
            Self::Array(_) => "array",
            Self::Object { .. } => "object",
            // Any scalar can be sent as a string, so a choice of scalars needs no union.
            Self::Either(nodes) => {
                let is_scalar = |node: &Node| {
                    !matches!(node.shape.json_type(), None | Some("array" | "object"))
                };
                return nodes.iter().all(is_scalar).then_some("string");
            }
        })
    }
}
