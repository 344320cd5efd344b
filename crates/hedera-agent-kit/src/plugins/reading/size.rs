//! Keeping an answer that nobody asked to be long within a model's context.

use hak_core::{CoreAction, Output, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// An MCP client gets a result twice, as text and as structure, and both are to stay under 10,000.
const MAX_TOKENS: usize = 4_500;
/// Ids, keys, hashes and cursors are shorter, and so are never cut.
const LEAST_CHARACTERS: usize = 160;
const LEAST_LINES: usize = 24;
const CUT: &str = "… (cut short)";

/// How many rows a list is to have.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Limit {
    limit: u16,
    #[serde(skip)]
    is_default: bool,
}

impl Limit {
    /// What the caller gave, or else as many as fit, up to `most`.
    pub(crate) fn new(given: Option<u16>, most: u16) -> Self {
        Self {
            limit: given.unwrap_or(most),
            is_default: given.is_none(),
        }
    }

    /// The most rows that a page may have.
    pub(crate) fn most(self) -> usize {
        self.limit.into()
    }

    /// The page that `read` gives for a limit, with its number of rows. One that is too long is
    /// read again with a lower limit, since only the mirror node can give the cursor that follows it.
    pub(crate) async fn page<F>(self, read: impl Fn(u16) -> F) -> Result<CoreAction>
    where
        F: Future<Output = Result<(Output, usize)>>,
    {
        let mut limit = self.limit;
        loop {
            let (output, rows) = read(limit).await?;
            let (size, rows) = (tokens(&output), rows.min(limit.into()));
            if !self.is_default || size <= MAX_TOKENS {
                return Ok(output.into());
            }
            if rows <= 1 {
                return Ok(abridged(output, "limit set to 1").into());
            }
            // A twentieth is left for what a page has besides its rows.
            limit = u16::try_from(rows * MAX_TOKENS * 19 / (size * 20))
                .unwrap_or(1)
                .max(1);
        }
    }
}

/// The answer of a query that has the parameter `full`.
pub(crate) fn unless_full(full: Option<bool>, output: Output) -> CoreAction {
    match full {
        Some(true) => output.into(),
        _ => abridged(output, "full set to true").into(),
    }
}

pub(crate) fn fits(output: &Output) -> bool {
    tokens(output) <= MAX_TOKENS
}

/// `output`, with its longest texts and lists cut until it fits. `remedy` is the parameter that gives it whole.
pub(crate) fn abridged(output: Output, remedy: &str) -> Output {
    let mut short = None;
    for items in [256, 128, 64, 32, 16, 8, 4, 2, 1] {
        if fits(short.as_ref().unwrap_or(&output)) {
            break;
        }
        let cut = Cut {
            items,
            characters: (items * 32).max(LEAST_CHARACTERS),
        };
        let message = format!(
            "{}\nThis answer was too long, and is cut short. To get all of it, repeat the call with {remedy}.",
            cut.lines(output.message())
        );
        let keys = output.raw().iter();
        let whole = keys.fold(Output::new(message), |short, (key, value)| {
            match key.as_str() {
                "untrustedFields" => short.with(key, value.clone()),
                _ => short.with(key, cut.value(value)),
            }
        });
        short = Some(whole.with("truncated", true));
    }
    short.unwrap_or(output)
}

/// The most that is kept of each list and of each text.
#[derive(Clone, Copy)]
struct Cut {
    items: usize,
    characters: usize,
}

impl Cut {
    fn value(self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.text(text).into(),
            Value::Array(items) => items
                .iter()
                .take(self.items)
                .map(|item| self.value(item))
                .collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(key, field)| (key.clone(), self.value(field)))
                .collect(),
            other => other.clone(),
        }
    }

    fn text(self, text: &str) -> String {
        match text.char_indices().nth(self.characters) {
            Some((end, _)) => format!("{}{CUT}", &text[..end]),
            None => text.to_owned(),
        }
    }

    /// The last two lines stay, since they hold the cursor and the caution about others' text.
    fn lines(self, message: &str) -> String {
        let mut lines: Vec<_> = message.lines().map(|line| self.text(line)).collect();
        let left_out = self.items.max(LEAST_LINES)..lines.len().saturating_sub(2);
        if !left_out.is_empty() {
            lines.splice(left_out, [CUT.to_owned()]);
        }
        lines.join("\n")
    }
}

/// An estimate on the high side, since each provider has a tokenizer of its own. Bytes would not
/// do: hex and base64 take a token for every run of digits, capitals or small letters.
fn tokens(output: &Output) -> usize {
    let json = serde_json::to_vec(output).unwrap_or_default();
    let class = |byte: &u8| {
        (
            byte.is_ascii(),
            byte.is_ascii_digit(),
            byte.is_ascii_lowercase(),
            byte.is_ascii_uppercase(),
        )
    };
    let cost = |run: &[u8]| match run {
        [first, ..] if !first.is_ascii() => (run.len() * 3).div_ceil(4),
        _ if run.len() > 12 => run.len().div_ceil(2),
        _ => run.len().div_ceil(3),
    };
    json.chunk_by(|a, b| class(a) == class(b)).map(cost).sum()
}
