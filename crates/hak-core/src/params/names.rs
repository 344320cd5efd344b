//! The names of parameters: which spellings are one name, and what an unknown one may have meant.

use super::Field;
use crate::text::misspelt;

/// The properties of JavaScript's `Object.prototype`. A client written in it can mistake an object
/// that has one of these for something else, and then refuses the whole list of tools.
const INHERITED: [&str; 12] = [
    "constructor",
    "hasOwnProperty",
    "isPrototypeOf",
    "propertyIsEnumerable",
    "toLocaleString",
    "toString",
    "valueOf",
    "__defineGetter__",
    "__defineSetter__",
    "__lookupGetter__",
    "__lookupSetter__",
    "__proto__",
];

/// Words that mean the same whatever stands before them. `accountId` does not: beside
/// `sourceAccountId` it may be the payee.
const NOUNS: [&str; 3] = ["memo", "name", "symbol"];

/// The name under which a parameter is listed. It is the [`same_name`] as its own.
pub(super) fn advertised(name: &str) -> String {
    match INHERITED.contains(&name) {
        true => format!("{name}_"),
        false => name.to_owned(),
    }
}

/// `account_id`, `accountID` and `accountId` are one name.
pub(super) fn same_name(left: &str, right: &str) -> bool {
    letters(left).eq(letters(right))
}

fn letters(name: &str) -> impl Iterator<Item = u8> {
    let letters = name.trim().bytes().filter(|byte| *byte != b'_');
    letters.map(|byte| byte.to_ascii_lowercase())
}

/// What is wrong with `key`, which is none of `fields`. It guesses only where one answer is plain.
pub(super) fn unknown(key: &str, fields: &[Field]) -> String {
    let shown = fields.iter().filter(|field| !field.hidden);
    let names: Vec<_> = shown.map(|field| advertised(&field.name)).collect();
    if names.is_empty() {
        return "is not a parameter; no parameters are taken here".to_owned();
    }
    let noun = NOUNS.into_iter().find(|noun| same_name(noun, key));
    let mut fuller = names
        .iter()
        .filter(|name| noun.is_some_and(|noun| name.to_ascii_lowercase().ends_with(noun)));
    let only = fuller.next().filter(|_| fuller.next().is_none());
    let guess = only
        .map(String::as_str)
        .or_else(|| misspelt(key, names.iter().map(String::as_str)));
    match guess {
        Some(guess) => format!(
            "is not a parameter here; did you mean {guess}? The parameters are {}",
            names.join(", ")
        ),
        None => format!(
            "is not a parameter here; the parameters are {}",
            names.join(", ")
        ),
    }
}
