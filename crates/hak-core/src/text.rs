//! Values to and from text.

pub use hak_types::text::{holds_key, misspelt, nearest, quote};

/// JSON text, with room from the start for a usual journal or audit entry.
pub(crate) fn json_text(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let mut json = Vec::with_capacity(1536);
    serde_json::to_writer(&mut json, value)?;
    String::from_utf8(json).map_err(serde::ser::Error::custom)
}

/// Whether `text` is empty, or a language's word for nothing.
#[doc(hidden)]
pub fn is_placeholder(text: &str) -> bool {
    ["", "null", "none", "nil", "undefined", "n/a"]
        .iter()
        .any(|word| text.trim().eq_ignore_ascii_case(word))
}

/// Hex digits with or without `0x` and surrounding space.
pub(crate) fn unhex(text: &str) -> Option<Vec<u8>> {
    let text = text.trim();
    hex::decode(
        text.strip_prefix("0x")
            .or(text.strip_prefix("0X"))
            .unwrap_or(text),
    )
    .ok()
}

/// Serialises a type as the text of its `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?
                    .parse()
                    .map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use serde_as_text;

/// Gives a type an inline schema whose `format` tells the parameter reader how to read it.
macro_rules! schema_as {
    ($type:ty, $json_type:literal, $format:literal) => {
        impl schemars::JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": $json_type, "format": $format })
            }
        }
    };
}
pub(crate) use schema_as;

/// The `tracing` target of the log's one line for each payment, refusal, decision and bad token.
pub const EVENTS: &str = "hak::event";

/// A person's name as approvals compare it.
pub fn name_of(person: &str) -> String {
    person.trim().to_lowercase()
}
