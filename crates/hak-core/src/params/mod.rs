//! A tool's parameters: its schema, and the reading that brings what a model sent to one form.

mod absent;
mod compile;
mod dialect;
mod listed_payee;
mod named;
mod names;
mod portable;
mod read;
pub(crate) mod scheduling;

use regex_lite::Regex;
use serde_json::Value;

pub(crate) use self::compile::compile;
pub use self::dialect::Dialect;
pub use self::listed_payee::ListedPayee;
pub(crate) use self::portable::Reader;
pub(crate) use self::read::{Reading, read};
use crate::Amount;

/// What one JSON value may be. It is compiled once from a JSON Schema, and both what is
/// advertised and what is enforced come from it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub(crate) shape: Shape,
    description: Option<String>,
    default: Option<Value>,
    nullable: bool,
    /// Whether leaving it out changes what is paid, so that a word such as "undefined" is refused.
    is_decisive: bool,
    /// `enum` or `const`.
    choices: Vec<Value>,
    /// Of a string in characters, or of an array in items.
    min_length: Option<u64>,
    max_length: Option<u64>,
    lower: Option<Bound>,
    upper: Option<Bound>,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Shape {
    #[default]
    Any,
    Boolean,
    Integer,
    Number,
    /// Read exactly, and kept as a decimal string.
    Amount,
    Id,
    Address,
    /// An address, or the text as it is if it is none.
    ListedPayee,
    /// A key, time or the like, where space is forgiven and an empty string means absent.
    Token,
    /// Any JSON value, kept as text: a string's content, or the JSON of anything else.
    Json,
    Text(Option<Regex>),
    Array(Box<Node>),
    Object {
        fields: Vec<Field>,
        /// What other keys may hold, if there may be any.
        rest: Option<Box<Node>>,
    },
    Either(Vec<Node>),
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub(crate) name: String,
    pub(crate) node: Node,
    pub(crate) required: bool,
    /// Accepted, but not advertised.
    pub(crate) hidden: bool,
}

impl Node {
    /// Whether one of its fields is an array that is stated to hold 10,000 items or more.
    fn takes_long_list(&self) -> bool {
        let is_long = |Field { node, .. }: &Field| {
            matches!(node.shape, Shape::Array(_)) && node.max_length >= Some(10_000)
        };
        matches!(&self.shape, Shape::Object { fields, .. } if fields.iter().any(is_long))
    }
}

#[derive(Clone, Copy, Debug)]
struct Bound {
    value: Signed,
    exclusive: bool,
}

/// An exact number of either sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Signed {
    Negative(std::cmp::Reverse<Amount>),
    Positive(Amount),
}

impl Signed {
    fn parse(text: &str) -> crate::Result<Self> {
        Ok(match Amount::parse_signed(text)? {
            (true, size) => Self::Negative(std::cmp::Reverse(size)),
            (false, size) => Self::Positive(size),
        })
    }

    fn size(self) -> Amount {
        match self {
            Self::Negative(size) => size.0,
            Self::Positive(size) => size,
        }
    }

    fn to_json(self) -> Option<Value> {
        self.to_string().parse().ok().map(Value::Number)
    }
}

impl std::fmt::Display for Signed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let sign = if matches!(self, Self::Negative(_)) {
            "-"
        } else {
            ""
        };
        write!(f, "{sign}{}", self.size())
    }
}

impl Node {
    /// Adds a parameter that the runner handles. False if the tool has one of that name already.
    pub(crate) fn add_field(&mut self, name: &str, node: Node, hidden: bool) -> bool {
        match &mut self.shape {
            Shape::Object { fields, .. } if fields.iter().all(|field| field.name != name) => {
                fields.push(Field {
                    name: name.to_owned(),
                    node,
                    required: false,
                    hidden,
                });
                true
            }
            _ => false,
        }
    }

    /// One of a few words.
    pub(crate) fn choice(description: &str, words: &[&str]) -> Self {
        Self {
            shape: Shape::Token,
            description: Some(description.to_owned()),
            choices: words.iter().map(|word| Value::from(*word)).collect(),
            ..Self::default()
        }
    }

    pub(crate) fn flag() -> Self {
        Self {
            shape: Shape::Boolean,
            ..Self::default()
        }
    }

    pub(crate) fn text(description: &str, max_length: u64) -> Self {
        let description = Some(description.to_owned());
        Self {
            shape: Shape::Token,
            description,
            max_length: Some(max_length),
            ..Self::default()
        }
    }
}
