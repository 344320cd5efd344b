//! Deserialises parsed TOML with errors in the owner's words, and without ever making a float.

use std::fmt;

use hak_core::text::{nearest, quote};
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, Deserializer, Expected, IntoDeserializer, Unexpected, Visitor};
use toml::de::DeValue;

#[derive(Clone, Copy)]
pub(super) struct Node<'a>(pub(super) &'a DeValue<'a>);

impl<'de> Deserializer<'de> for Node<'_> {
    type Error = Problem;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        match self.0 {
            DeValue::String(text) => visitor.visit_str(text),
            DeValue::Boolean(value) => visitor.visit_bool(*value),
            DeValue::Integer(integer) => {
                match i64::from_str_radix(integer.as_str(), integer.radix()) {
                    Ok(value) => visitor.visit_i64(value),
                    Err(_) => visitor.visit_string(integer.to_string()),
                }
            }
            // An amount is read from its digits.
            DeValue::Float(float) => visitor.visit_str(float.as_str()),
            DeValue::Datetime(time) => visitor.visit_string(time.to_string()),
            DeValue::Array(items) => {
                SeqDeserializer::new(items.iter().map(|item| Node(item.get_ref())))
                    .deserialize_any(visitor)
            }
            DeValue::Table(table) => {
                let entries = table
                    .iter()
                    .map(|(key, value)| (key.get_ref().as_ref(), Node(value.get_ref())));
                visitor.visit_map(MapDeserializer::new(entries))
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Problem> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Problem> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        match self.0 {
            DeValue::Table(_) => self.deserialize_any(visitor),
            _ => Err(Problem(TABLE.to_owned())),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, Problem> {
        let Some(text) = self.0.as_str() else {
            return Err(Problem(format!("must be one of {}", list(variants))));
        };
        let variant = variants
            .iter()
            .find(|variant| variant.eq_ignore_ascii_case(text.trim()));
        visitor.visit_enum(variant.copied().unwrap_or(text).into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map identifier ignored_any
    }
}

impl IntoDeserializer<'_, Problem> for Node<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

const TABLE: &str =
    "must be a table: keys under a [heading] in single brackets, or { key = value }";

#[derive(Debug)]
pub(super) struct Problem(String);

impl de::Error for Problem {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(message.to_string())
    }

    // The value is left out: it may be a secret in the wrong place.
    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self(match (expected.to_string().as_str(), found) {
            ("a sequence", Unexpected::Map) => {
                "must be a list; give each entry a heading in double brackets, like [[policy]]"
                    .to_owned()
            }
            ("a sequence", _) => {
                "must be a list in square brackets, like [\"a\", \"b\"]".to_owned()
            }
            ("a map", _) => TABLE.to_owned(),
            ("a string", _) => "must be text in quotes".to_owned(),
            ("a boolean", _) => "must be true or false, without quotes".to_owned(),
            ("u8" | "u16" | "u32" | "u64" | "usize", _) => {
                "must be a whole number that is not negative, without quotes".to_owned()
            }
            (other, _) => format!("must be {other}"),
        })
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        Self(not_one_of(variant, "a value that this key takes", expected))
    }

    fn unknown_field(field: &str, expected: &'static [&'static str]) -> Self {
        Self(not_one_of(field, "a key here", expected))
    }

    fn missing_field(field: &'static str) -> Self {
        Self(format!("the key {field} is missing"))
    }
}

/// Says that `word` is not `what`, with the nearest of the `choices` and then all of them. A wild
/// guess could send someone to mainnet, so one that does not even begin alike is left out.
pub(super) fn not_one_of(word: &str, what: &str, choices: &[&str]) -> String {
    let typed = word.trim().to_lowercase();
    // By their letters, "contact" and "contracts" are each as near to one table as to the other.
    let is_plural = |it: &&str| it.trim_end_matches('s') == typed.trim_end_matches('s');
    let guess = (choices.iter().copied().find(is_plural))
        .or_else(|| nearest(&typed, choices.iter().copied()))
        .filter(|guess| typed.get(..1).is_some_and(|first| guess.starts_with(first)));
    let guess = guess.map_or(".".to_owned(), |guess| {
        format!("; did you mean \"{guess}\"?")
    });
    format!(
        "{} is not {what}{guess} The choices are {}.",
        quote(word),
        list(choices)
    )
}

fn list(choices: &[&str]) -> String {
    choices.join(", ")
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Problem {}
