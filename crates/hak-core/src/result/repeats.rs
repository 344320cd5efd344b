//! A result as a model reads it: its keys, and of its message only what they do not say.

use std::collections::HashSet;

use serde_json::{Map, Value};

use crate::id::ledger_time;

/// In the place of a list, or of a whole message, that the keys have.
const SEE_KEYS: &str = "(See the other keys.)";
/// Words that state nothing by themselves.
const FILLERS: [&str; 15] = [
    "a", "an", "and", "at", "by", "for", "from", "hbar", "in", "is", "of", "on", "the", "to",
    "with",
];
/// A line of at most this many bytes is no list.
const SHORT: usize = 120;
/// Words that begin with the same letters, at least this many, are forms of one.
const STEM: usize = 6;

/// Shortens the message under `key` in a serialised result. The first line stays, as it gives the
/// outcome, and so do all the words of a failure. Another line goes only if each of its words and
/// figures is among the keys.
#[doc(hidden)]
pub fn remove_repeats(result: &mut Map<String, Value>, key: &str) {
    let Some(Value::String(message)) = result.get_mut(key) else {
        return;
    };
    let message = std::mem::take(message);
    let is_repeat = |error: &&mut Value| error.as_str().is_some_and(|it| says_all(&message, it));
    if let Some(error) = error_of(result).filter(is_repeat) {
        *error = pointer_to(key).into();
    }
    let keys = result
        .get("raw")
        .and_then(Value::as_object)
        .unwrap_or(result);
    let message = match keys.get("status").and_then(Value::as_str) {
        Some("ERROR" | "PARTIAL" | "UNKNOWN") => message,
        _ => unrepeated(&message, result),
    };
    result.insert(key.to_owned(), message.into());
    let earlier = result
        .get_mut("raw")
        .and_then(|it| it.pointer_mut("/details/result"));
    if let Some(Value::Object(earlier)) = earlier {
        remove_repeats(earlier, key);
    }
}

/// What `error` holds if the message has its words. The parsers put those back.
pub(super) fn pointer_to(key: &str) -> String {
    format!("See {key}.")
}

fn error_of(result: &mut Map<String, Value>) -> Option<&mut Value> {
    match result.contains_key("error") {
        true => result.get_mut("error"),
        false => result.get_mut("raw")?.get_mut("error"),
    }
}

/// Whether `message` has `error` in it, perhaps with names beside its ids.
fn says_all(message: &str, error: &str) -> bool {
    let mut rest = message.chars();
    message.contains(error)
        || (message.len() < error.len() * 2
            && error.chars().all(|wanted| rest.any(|it| it == wanted)))
}

fn unrepeated(message: &str, keys: &Map<String, Value>) -> String {
    if message.len() <= SHORT && !message.contains('\n') && !message.starts_with(['{', '[']) {
        return message.to_owned();
    }
    let mut known = Known::default();
    known.add_fields(keys);
    // A tool that gives a bare value has its JSON as the message.
    if serde_json::from_str::<Value>(message).is_ok() && known.has(message) {
        return SEE_KEYS.to_owned();
    }
    let mut lines = message.lines();
    let first = lines.next().unwrap_or_default();
    let mut kept = match first.split_once(": ") {
        Some((lead, list)) if list.len() > SHORT && known.has(list) => {
            format!("{lead}: {SEE_KEYS}")
        }
        _ => first.to_owned(),
    };
    // A list goes whole or not at all, since some of its rows would be taken for all of them.
    let lines: Vec<_> = lines.collect();
    for part in lines.chunk_by(|one, next| one.starts_with("- ") && next.starts_with("- ")) {
        if !part.iter().all(|line| known.has(line)) {
            kept.extend(part.iter().flat_map(|line| ["\n", line]));
        } else if kept.ends_with(':') {
            kept.extend([" ", SEE_KEYS]);
        }
    }
    kept
}

/// The words and figures in the names and values of some keys.
#[derive(Default)]
struct Known(HashSet<String>);

impl Known {
    fn add_fields(&mut self, fields: &Map<String, Value>) {
        for (name, value) in fields {
            let spaced = name
                .chars()
                .flat_map(|it| it.is_uppercase().then_some(' ').into_iter().chain([it]));
            self.0.extend(words(&spaced.collect::<String>()));
            self.add(value);
        }
    }

    fn add(&mut self, value: &Value) {
        match value {
            Value::Object(fields) => self.add_fields(fields),
            Value::Array(items) => items.iter().for_each(|it| self.add(it)),
            Value::String(text) => {
                self.0.extend(words(text));
                let time = ledger_time(text).or_else(|| text.parse().ok());
                self.0
                    .extend(time.map(|it| format!("{it:.0}").to_lowercase()));
            }
            Value::Null => self.0.extend(words("none")),
            other => self.0.extend(words(&other.to_string())),
        }
    }

    fn has(&self, line: &str) -> bool {
        words(line).all(|it| FILLERS.contains(&it.as_str()) || self.0.contains(&it))
    }
}

/// In lower case. An id, a time or a signed figure is whole, and any other word is cut to its stem.
fn words(text: &str) -> impl Iterator<Item = String> {
    let parts = text.split(|it: char| it.is_whitespace() || "\"',;()[]{}_".contains(it));
    let parts = parts.map(|it| {
        it.trim_start_matches([':', '+'])
            .trim_end_matches(['.', ':', '-'])
    });
    parts.filter(|it| !it.is_empty()).map(|word| {
        let word = word.to_lowercase();
        match word.chars().all(char::is_alphabetic) {
            true => word
                .strip_suffix('s')
                .filter(|it| it.len() > 2)
                .unwrap_or(&word)
                .chars()
                .take(STEM)
                .collect(),
            false => word,
        }
    })
}
