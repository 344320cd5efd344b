//! Why a text is not an amount, in words that cannot lead to a different amount.

use crate::Error;
use crate::text::quote;

/// More than any amount has, with a separator after every third digit.
const MAX_CHARACTERS: usize = 110;

/// Taking out a comma or a unit can change the amount, so the advice is never just that, and the
/// only number that it gives is the one that `text` must mean.
pub(super) fn malformed(text: &str) -> Error {
    let is_grouped = text.chars().all(|c| c.is_ascii_digit() || is_separator(c));
    let advice = match (reading(text, '.'), reading(text, ',')) {
        _ if !text.contains(|c: char| c.is_ascii_digit()) => "write it in digits".to_owned(),
        _ if !is_grouped => "if it has a unit or a multiplier, do not just drop the unit or multiplier. Convert the amount to the unit that this parameter takes, and give only the number".to_owned(),
        (Some(number), None) | (None, Some(number)) => format!("if it means {number}, write that"),
        (Some(number), Some(other)) if number == other => format!("if it means {number}, write that"),
        _ => "its separators could mark decimals or thousands. Find out which amount is meant, and write it with a point before any decimals and no other separator".to_owned(),
    };
    Error::invalid(format!(
        "{} is not a plain decimal number; {advice}",
        quote(text)
    ))
}

fn is_separator(c: char) -> bool {
    matches!(c, '.' | ',' | '_' | '\'' | '’') || c.is_whitespace()
}

/// What `text` means where `mark` stands before the decimals, if its thousands are then in threes.
fn reading(text: &str, mark: char) -> Option<String> {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let (whole, fraction) = match text.split_once(mark) {
        Some((whole, fraction)) => (whole, Some(fraction)),
        None => (text, None),
    };
    let groups: Vec<_> = whole.split(is_separator).collect();
    let (first, rest) = groups.split_first()?;
    let is_in_threes =
        first.len() <= 3 && !first.starts_with('0') && rest.iter().all(|group| group.len() == 3);
    let is_number = text.chars().count() <= MAX_CHARACTERS
        && groups.iter().copied().chain(fraction).all(is_digits)
        && (rest.is_empty() || is_in_threes);
    is_number.then(|| match fraction {
        Some(fraction) => format!("{}.{fraction}", groups.concat()),
        None => groups.concat(),
    })
}
