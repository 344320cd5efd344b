//! Reads JSON text against a [`Node`]: tolerant of spelling, exact about numbers, and dropping nothing.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::absent::{is_absent, placeholder};
use super::names::{self, same_name};
use super::{Field, Node, Shape, Signed, named, scheduling};
use crate::names::folded;
use crate::text::{quote, unhex};
use crate::{Address, Amount, EntityId, Error, Named, Names, Network, Result};

const MAX_BYTES: usize = 1 << 20;
/// Room for 10,000 rows with the longest names and memos.
const MAX_BYTES_OF_LIST: usize = 4 << 20;
const MAX_DEPTH: usize = 24;

#[derive(Default)]
pub(crate) struct Reading {
    /// In the one form that hooks and the tool see, which has an id for each name.
    pub(crate) params: Map<String, Value>,
    /// The same with the names kept, if any was used.
    pub(crate) by_name: Option<Map<String, Value>>,
    /// The ids among them that have names.
    pub(crate) named: BTreeSet<Address>,
}

/// The parameters in `text`. Empty text is `{}`.
pub(crate) fn read(node: &Node, text: &str, network: &Network, names: &Names) -> Result<Reading> {
    let most = match node.takes_long_list() {
        true => MAX_BYTES_OF_LIST,
        false => MAX_BYTES,
    };
    if text.len() > most {
        return Err(Error::invalid(format!(
            "the parameters have {} bytes; the limit is {most}",
            text.len()
        )));
    }
    let text = match text.trim_start_matches('\u{feff}').trim() {
        "" | "null" => "{}",
        text => text,
    };
    let raw = serde_json::from_str::<&RawValue>(text);
    let raw =
        raw.map_err(|error| Error::invalid(format!("the parameters are not valid JSON: {error}")))?;
    let read = |reader: &Reader<'_>| match reader.value(node, raw.get(), &Path::Root)? {
        Value::Object(params) => Ok(params),
        _ => Err(Path::Root.error("must be a JSON object")),
    };
    let mut reader = Reader::new(network, names);
    let params = read(&reader)?;
    reader.keeps_names = reader.has_met_name.get();
    Ok(Reading {
        params,
        by_name: reader.keeps_names.then(|| read(&reader).ok()).flatten(),
        named: reader.named.into_inner(),
    })
}

/// `text` as a parameter `accountId` takes it.
pub(super) fn address(text: &str, network: &Network, names: &Names) -> Result<Address> {
    let path = Path::Key(&Path::Root, "accountId");
    let read = Reader::new(network, names).id_or_name(&Shape::Address, text, &path)?;
    read.as_str().unwrap_or_default().parse()
}

/// Where a value stands, spelled out only for an error.
enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl Path<'_> {
    fn error(&self, problem: impl fmt::Display) -> Error {
        Error::invalid_param(&self.to_string(), problem)
    }

    /// The name of the parameter that the value is, or is an item of.
    fn parameter(&self) -> &str {
        match self {
            Self::Root => "",
            Self::Key(_, key) => key,
            Self::Index(parent, _) => parent.parameter(),
        }
    }

    fn depth(&self) -> usize {
        match self {
            Self::Root => 0,
            Self::Key(parent, _) | Self::Index(parent, _) => parent.depth() + 1,
        }
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => f.write_str("parameters"),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
            Self::Key(parent, key) => {
                if !matches!(parent, Self::Root) {
                    write!(f, "{parent}.")?;
                }
                let is_plain =
                    key.len() <= 40 && key.chars().all(|c| c.is_alphanumeric() || c == '_');
                if is_plain {
                    f.write_str(key)
                } else {
                    f.write_str(&quote(key))
                }
            }
        }
    }
}

struct Reader<'a> {
    network: &'a Network,
    names: &'a Names,
    keeps_names: bool,
    has_met_name: Cell<bool>,
    named: RefCell<BTreeSet<Address>>,
}

impl<'a> Reader<'a> {
    fn new(network: &'a Network, names: &'a Names) -> Self {
        Self {
            network,
            names,
            keeps_names: false,
            has_met_name: Cell::new(false),
            named: RefCell::default(),
        }
    }

    /// `json` is the text of one valid JSON value.
    fn value(&self, node: &Node, json: &str, path: &Path<'_>) -> Result<Value> {
        if path.depth() > MAX_DEPTH {
            return Err(path.error(format_args!("is nested more than {MAX_DEPTH} deep")));
        }
        if json == "null" {
            let allowed = node.nullable || matches!(node.shape, Shape::Any);
            return if allowed {
                Ok(Value::Null)
            } else {
                Err(path.error("must not be null"))
            };
        }
        let value = match &node.shape {
            Shape::Any => self.any(json, path)?,
            Shape::Json => unquoted(json, path)?.into(),
            Shape::Either(nodes) => self.either(nodes, json, path)?,
            Shape::Array(items) => self.array(node, items, &unquoted(json, path)?, path)?,
            Shape::Object { fields, rest } => {
                self.object(fields, rest.as_deref(), &unquoted(json, path)?, path)?
            }
            _ if json.starts_with(['{', '[']) => {
                return Err(path.error("must be a single value, not an array or object"));
            }
            _ => self
                .scalar(node, &unquoted(json, path)?, path)
                .map_err(|error| path.error(error))?,
        };
        choose(node, value).map_err(|error| path.error(error))
    }

    fn scalar(&self, node: &Node, text: &str, path: &Path<'_>) -> Result<Value> {
        Ok(match &node.shape {
            Shape::Boolean => match text.trim().to_ascii_lowercase().parse::<bool>() {
                Ok(flag) => flag.into(),
                Err(_) => {
                    return Err(Error::invalid(format!(
                        "{} is neither true nor false",
                        quote(text)
                    )));
                }
            },
            Shape::Amount => within_bounds(node, Signed::Positive(text.parse::<Amount>()?))?
                .size()
                .into(),
            Shape::Integer | Shape::Number => {
                let number = within_bounds(node, Signed::parse(text)?)?;
                if matches!(node.shape, Shape::Integer) && !number.size().is_whole() {
                    return Err(Error::invalid(format!("{number} is not a whole number")));
                }
                exact_number(number).ok_or_else(|| {
                    Error::invalid(format!("{number} has too many digits to be read exactly"))
                })?
            }
            Shape::Id | Shape::Address => self.id_or_name(&node.shape, text, path)?,
            Shape::ListedPayee => {
                (self.id_or_name(&Shape::Address, text, path)).unwrap_or_else(|_| text.into())
            }
            Shape::Text(Some(pattern)) if !pattern.is_match(text) => {
                return Err(Error::invalid(format!(
                    "{} does not match {pattern}",
                    quote(text)
                )));
            }
            shape => {
                let text = if matches!(shape, Shape::Token) {
                    text.trim()
                } else {
                    text
                };
                within_length(node, text.chars().count(), "characters")?;
                text.into()
            }
        })
    }

    fn id_or_name(&self, shape: &Shape, text: &str, path: &Path<'_>) -> Result<Value> {
        let (names, is_id) = (self.names, matches!(shape, Shape::Id));
        let usual = if is_id { Named::Token } else { Named::Account };
        let wanted = (!names.is_empty()).then(|| named::wanted(path.parameter(), usual));
        let found = wanted.flatten().map(|it| names.resolve(text, it));
        let address = match found.transpose()?.flatten() {
            Some(_) if self.keeps_names => return Ok(folded(text).into()),
            Some(address) if is_id && address.id().is_none() => {
                return Err(Error::invalid(format!(
                    "{} is listed by its EVM address, and an id like 0.0.1234 is needed here",
                    quote(text)
                )));
            }
            Some(address) => {
                self.has_met_name.set(true);
                address
            }
            None if is_id => self.id(text)?.into(),
            None => self.address(text)?,
        };
        let token = address.id().and_then(|id| names.of_token(id));
        if token.or(names.of_account(address)).is_some() {
            self.named.borrow_mut().insert(address);
        }
        Ok(address.into())
    }

    /// A token, topic or schedule, whose EVM address is its number.
    fn id(&self, text: &str) -> Result<EntityId> {
        if unhex(text).is_none_or(|bytes| bytes.len() != 20) {
            return self.network.parse_id(text);
        }
        text.parse::<Address>()?.id().ok_or_else(|| {
            Error::invalid(format!(
                "{} is the address of an account or a contract, and not of a Hedera token, topic or schedule; ERC-20 and ERC-721 contracts have tools of their own",
                quote(text)
            ))
        })
    }

    fn address(&self, text: &str) -> Result<Address> {
        if text.contains('-') {
            return self.network.parse_id(text).map(Address::Id);
        }
        // Where an account is asked for, a public key alone can only be its alias.
        text.parse()
            .or_else(|error| match format!("0.0.{}", text.trim()).parse() {
                Ok(alias @ Address::Key(_)) => Ok(alias),
                _ => Err(error),
            })
    }

    fn array(&self, node: &Node, items: &Node, json: &str, path: &Path<'_>) -> Result<Value> {
        let raw: Vec<&RawValue> =
            serde_json::from_str(json).map_err(|_| path.error("must be an array"))?;
        within_length(node, raw.len(), "items").map_err(|error| path.error(error))?;
        let read = |(index, item): (usize, &RawValue)| {
            self.value(items, item.get(), &Path::Index(path, index))
        };
        raw.into_iter().enumerate().map(read).collect()
    }

    fn object(
        &self,
        fields: &[Field],
        rest: Option<&Node>,
        json: &str,
        path: &Path<'_>,
    ) -> Result<Value> {
        let Entries(entries) =
            serde_json::from_str(json).map_err(|_| path.error("must be a JSON object"))?;
        let mut object = Map::with_capacity(entries.len());
        for (key, raw) in &entries {
            let exact = fields.iter().find(|field| field.name == *key);
            let field = exact.or_else(|| fields.iter().find(|field| same_name(&field.name, key)));
            let (name, node) = match (field, rest) {
                (Some(field), _) if is_absent(field, raw.get()) => continue,
                (Some(field), _) if field.node.is_decisive && placeholder(raw.get()).is_some() => {
                    return Err(Path::Key(path, &field.name).error(format_args!(
                        "{} looks like a placeholder for a missing value, and leaving this parameter out changes what is paid; give the real value, or leave the parameter out if you mean its default",
                        raw.get()
                    )));
                }
                (Some(field), _) => (&field.name, &field.node),
                (None, Some(rest)) => (key, rest),
                (None, None) if raw.get() == "null" => continue,
                (None, None) if path.depth() == 0 && same_name(scheduling::NAME, key) => {
                    if placeholder(raw.get()).is_some() {
                        continue;
                    }
                    let path = Path::Key(path, scheduling::NAME);
                    let asked = self.value(&scheduling::node(), raw.get(), &path)?;
                    if asked["isScheduled"] == false || asked == Value::Object(Map::new()) {
                        continue;
                    }
                    return Err(path.error("this tool cannot be scheduled; it can only run now"));
                }
                (None, None) => return Err(Path::Key(path, key).error(names::unknown(key, fields))),
            };
            let path = Path::Key(path, name);
            let value = self.value(node, raw.get(), &path)?;
            if object.get(name).is_some_and(|earlier| *earlier != value) {
                return Err(path.error("is given twice, with different values; give it once"));
            }
            object.insert(name.clone(), value);
        }
        match fields
            .iter()
            .find(|field| field.required && !object.contains_key(&field.name))
        {
            Some(missing) => {
                let about = missing
                    .node
                    .description_for(super::Reader::Person)
                    .map(|text| format!(": {text}"))
                    .unwrap_or_default();
                Err(Path::Key(path, &missing.name).error(format_args!("is required{about}")))
            }
            None => Ok(object.into()),
        }
    }

    /// Prefers the alternative whose JSON type the value already has.
    fn either(&self, nodes: &[Node], json: &str, path: &Path<'_>) -> Result<Value> {
        let mut first_error = None;
        let mut converted = None;
        for node in nodes {
            match self.value(node, json, path) {
                Ok(value) if value.is_string() == json.starts_with('"') => return Ok(value),
                Ok(value) => converted = converted.or(Some(value)),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        converted.ok_or_else(|| first_error.unwrap_or_else(|| path.error("can have no value")))
    }

    /// Takes a value as it is, except that a number which a double would change becomes a string.
    fn any(&self, json: &str, path: &Path<'_>) -> Result<Value> {
        let any = Node::default();
        match json.bytes().next() {
            Some(b'{') => self.object(&[], Some(&any), json, path),
            Some(b'[') => self.array(&any, &any, json, path),
            Some(b'-' | b'0'..=b'9') => Ok(Signed::parse(json)
                .ok()
                .and_then(exact_number)
                .unwrap_or_else(|| json.into())),
            _ => serde_json::from_str(json).map_err(|error| path.error(error)),
        }
    }
}

/// The content of a JSON string, or the text of any other value.
fn unquoted<'a>(json: &'a str, path: &Path<'_>) -> Result<Cow<'a, str>> {
    match json
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'))
    {
        None => Ok(json.into()),
        Some(plain) if !plain.contains('\\') => Ok(plain.into()),
        Some(_) => serde_json::from_str::<String>(json)
            .map(Cow::Owned)
            .map_err(|error| path.error(error)),
    }
}

fn exact_number(number: Signed) -> Option<Value> {
    number
        .to_json()
        .filter(|value| value.is_i64() || value.is_u64() || number.size().survives_a_double())
}

fn choose(node: &Node, value: Value) -> Result<Value> {
    if node.choices.is_empty() || node.choices.contains(&value) {
        return Ok(value);
    }
    let is_meant = |choice: &&Value| {
        choice
            .as_str()
            .zip(value.as_str())
            .is_some_and(|(a, b)| same_name(a, b))
    };
    node.choices.iter().find(is_meant).cloned().ok_or_else(|| {
        let choices: Vec<_> = node.choices.iter().map(Value::to_string).collect();
        Error::invalid(format!("must be one of {}", choices.join(", ")))
    })
}

fn within_bounds(node: &Node, number: Signed) -> Result<Signed> {
    let sides = [
        (node.lower, "more than", "at least", true),
        (node.upper, "less than", "at most", false),
    ];
    for (bound, exclusive, inclusive, is_lower) in sides {
        let Some(bound) = bound else { continue };
        let is_outside = if number == bound.value {
            bound.exclusive
        } else {
            (number < bound.value) == is_lower
        };
        if is_outside {
            let relation = if bound.exclusive {
                exclusive
            } else {
                inclusive
            };
            return Err(Error::invalid(format!(
                "must be {relation} {}, not {number}",
                bound.value
            )));
        }
    }
    Ok(number)
}

fn within_length(node: &Node, length: usize, unit: &str) -> Result<()> {
    let length = length as u64;
    match (node.min_length, node.max_length) {
        (Some(1), _) if length == 0 => Err(Error::invalid("must not be empty")),
        (Some(min), _) if length < min => Err(Error::invalid(format!(
            "has {length} {unit}; it needs at least {min}"
        ))),
        (_, Some(max)) if length > max => Err(Error::invalid(format!(
            "has {length} {unit}; the limit is {max}"
        ))),
        _ => Ok(()),
    }
}

/// An object's entries with their values unread, and with repeated keys kept.
struct Entries<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Entries<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Entries<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}
