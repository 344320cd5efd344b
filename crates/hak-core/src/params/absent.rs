//! The ways in which models and programs write that they have no value to give.

use super::names::same_name;
use super::{Field, Node, Shape};
use crate::text::is_placeholder;

/// The content of `json` if it is a string that [`is_placeholder`].
pub(super) fn placeholder(json: &str) -> Option<&str> {
    let text = json.strip_prefix('"')?.strip_suffix('"')?.trim();
    is_placeholder(text).then_some(text)
}

/// Whether the JSON value `json` stands for leaving `field` out.
pub(super) fn is_absent(field: &Field, json: &str) -> bool {
    if json == "null" {
        return !(field.required && field.node.nullable);
    }
    let node = &field.node;
    match placeholder(json) {
        _ if field.required => false,
        None => false,
        Some("") => matches!(node.shape, Shape::Either(_)) || !node.has_meaning_for(""),
        Some(word) => !node.is_decisive && !node.has_meaning_for(word),
    }
}

impl Node {
    fn has_meaning_for(&self, word: &str) -> bool {
        let mut choices = self.choices.iter().filter_map(|choice| choice.as_str());
        match &self.shape {
            _ if !self.choices.is_empty() => choices.any(|choice| same_name(choice, word)),
            Shape::Any => true,
            Shape::Text(pattern) => {
                self.min_length.unwrap_or(0) <= word.len() as u64
                    && pattern
                        .as_ref()
                        .is_none_or(|pattern| pattern.is_match(word))
            }
            // In English it could be zero or no limit, and the default may be neither. Python's is `None`.
            Shape::Integer | Shape::Number | Shape::Amount => word == "none",
            Shape::Either(nodes) => nodes.iter().any(|node| node.has_meaning_for(word)),
            _ => false,
        }
    }
}
