//! From a JSON Schema, as schemars or zod writes it, to a [`Node`].

use regex_lite::Regex;
use serde_json::Value;

use super::{Bound, Field, Node, Shape, Signed};
use crate::{Error, Result};

const MAX_DEPTH: usize = 16;

/// Compiles the schema of a tool's parameters, which must describe an object.
pub(crate) fn compile(schema: &Value) -> Result<Node> {
    let mut node = Compiler {
        root: schema,
        path: Vec::new(),
    }
    .node(schema, 0)?;
    node.description = None;
    // `()`, and a struct with no fields, take no parameters.
    if schema["type"] == "null" || (schema["type"] == "object" && !has_keys(schema)) {
        node.shape = Shape::Object {
            fields: Vec::new(),
            rest: None,
        };
    }
    match node.shape {
        Shape::Object { .. } => Ok(node),
        Shape::Any => Ok(Node {
            shape: Shape::Object {
                fields: Vec::new(),
                rest: Some(Box::default()),
            },
            ..node
        }),
        _ => Err(Error::config(
            "its parameters must be an object with named fields",
        )),
    }
}

fn has_keys(schema: &Value) -> bool {
    ["properties", "additionalProperties", "patternProperties"]
        .iter()
        .any(|key| schema.get(key).is_some())
}

struct Compiler<'a> {
    root: &'a Value,
    /// The references being expanded, to cut a recursive type short.
    path: Vec<&'a str>,
}

impl<'a> Compiler<'a> {
    fn node(&mut self, schema: &'a Value, depth: usize) -> Result<Node> {
        if depth > MAX_DEPTH {
            return Ok(Node::default());
        }
        let alternatives = ["anyOf", "oneOf"]
            .iter()
            .find_map(|key| schema[key].as_array());
        let mut node = if let Some(reference) = schema["$ref"].as_str() {
            self.reference(reference, depth)?
        } else if let Some([only]) = schema["allOf"].as_array().map(Vec::as_slice) {
            self.node(only, depth + 1)?
        } else if let Some(alternatives) = alternatives {
            let nodes = alternatives
                .iter()
                .filter(|it| it["type"] != "null")
                .map(|it| self.node(it, depth + 1));
            let nodes = nodes.collect::<Result<Vec<_>>>()?;
            Node {
                nullable: nodes.len() < alternatives.len(),
                ..either(nodes)
            }
        } else {
            self.typed(schema, depth)?
        };
        annotate(&mut node, schema);
        Ok(node)
    }

    fn reference(&mut self, reference: &'a str, depth: usize) -> Result<Node> {
        if self.path.contains(&reference) {
            return Ok(Node::default());
        }
        let target = reference
            .strip_prefix('#')
            .and_then(|pointer| self.root.pointer(pointer));
        let target = target.ok_or_else(|| {
            Error::config(format!("its schema refers to {reference}, which it lacks"))
        })?;
        self.path.push(reference);
        let node = self.node(target, depth + 1);
        self.path.pop();
        node
    }

    fn typed(&mut self, schema: &'a Value, depth: usize) -> Result<Node> {
        let types: Vec<&str> = match &schema["type"] {
            Value::Array(types) => types.iter().filter_map(Value::as_str).collect(),
            single => single.as_str().into_iter().collect(),
        };
        let mut nodes = Vec::new();
        for kind in types.iter().filter(|kind| **kind != "null") {
            let mut node = Node {
                shape: self.shape(kind, schema, depth)?,
                ..Node::default()
            };
            annotate(&mut node, schema);
            nodes.push(node);
        }
        Ok(Node {
            nullable: types.contains(&"null"),
            ..either(nodes)
        })
    }

    fn shape(&mut self, kind: &str, schema: &'a Value, depth: usize) -> Result<Shape> {
        Ok(match (kind, schema["format"].as_str()) {
            (_, Some("hak-amount")) => Shape::Amount,
            (_, Some("hak-id")) => Shape::Id,
            (_, Some("hak-address")) => Shape::Address,
            (_, Some("hak-payee")) => Shape::ListedPayee,
            (_, Some("hak-text")) => Shape::Token,
            (_, Some("hak-json")) => Shape::Json,
            ("boolean", _) => Shape::Boolean,
            ("integer", _) => Shape::Integer,
            ("number", _) => Shape::Number,
            ("string", _) => {
                let pattern = schema["pattern"].as_str().map(Regex::new).transpose();
                // A pattern in another dialect is left to the tool's own validator.
                Shape::Text(pattern.ok().flatten())
            }
            ("array", _) => Shape::Array(Box::new(self.node(&schema["items"], depth + 1)?)),
            ("object", _) => self.object(schema, depth)?,
            _ => Shape::Any,
        })
    }

    fn object(&mut self, schema: &'a Value, depth: usize) -> Result<Shape> {
        let is_required = |name: &str| {
            schema["required"]
                .as_array()
                .is_some_and(|all| all.iter().any(|it| it == name))
        };
        let mut fields = Vec::new();
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let node = self.node(property, depth + 1)?;
            fields.push(Field {
                name: name.clone(),
                node,
                required: is_required(name),
                hidden: property["x-unlisted"] == true,
            });
        }
        // Unknown keys are refused unless the schema invites them: none may be dropped in silence.
        let rest = match &schema["additionalProperties"] {
            Value::Bool(false) => None,
            Value::Null if schema.get("properties").is_some() => None,
            rest => Some(Box::new(self.node(rest, depth + 1)?)),
        };
        Ok(Shape::Object { fields, rest })
    }
}

fn either(mut nodes: Vec<Node>) -> Node {
    let is_word = |node: &Node| matches!(node.shape, Shape::Text(_)) && !node.choices.is_empty();
    if nodes.len() > 1 && nodes.iter().all(is_word) {
        let choices = nodes.into_iter().flat_map(|node| node.choices).collect();
        return Node {
            shape: Shape::Text(None),
            choices,
            ..Node::default()
        };
    }
    match nodes.len() {
        0 | 1 => nodes.pop().unwrap_or_default(),
        _ => Node {
            shape: Shape::Either(nodes),
            ..Node::default()
        },
    }
}

/// Applies the keywords that can stand beside a type or a reference.
fn annotate(node: &mut Node, schema: &Value) {
    let Some(keywords) = schema.as_object() else {
        return;
    };
    for (keyword, value) in keywords {
        let bound = |exclusive| {
            Signed::parse(&value.to_string())
                .ok()
                .map(|value| Bound { value, exclusive })
        };
        match keyword.as_str() {
            "description" => node.description = value.as_str().map(|text| text.replace('\n', " ")),
            "default" => node.default = Some(value.clone()).filter(|value| !value.is_null()),
            "x-hak-decisive" => node.is_decisive = *value == true,
            "const" => node.choices = vec![value.clone()],
            "enum" => {
                node.choices = value
                    .as_array()
                    .into_iter()
                    .flatten()
                    .filter(|it| !it.is_null())
                    .cloned()
                    .collect()
            }
            "minLength" | "minItems" => node.min_length = value.as_u64(),
            "maxLength" | "maxItems" => node.max_length = value.as_u64(),
            "minimum" => node.lower = bound(false).or(node.lower),
            "maximum" => node.upper = bound(false).or(node.upper),
            "exclusiveMinimum" => node.lower = bound(true).or(node.lower),
            "exclusiveMaximum" => node.upper = bound(true).or(node.upper),
            _ => {}
        }
    }
}
