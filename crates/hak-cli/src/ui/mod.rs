//! What a person reads. Results go to standard output and everything else to standard error,
//! in colour only on a terminal and without `NO_COLOR`.

mod progress;
pub(crate) mod style;
mod table;
pub(crate) mod wording;

use std::fmt::Write as _;
use std::io::{self, Write};

use hedera_agent_kit::jiff::Timestamp;
use hedera_agent_kit::jiff::tz::TimeZone;
use hedera_agent_kit::{Error, Result, Status, ToolResult};
use serde::Serialize;

pub(crate) use self::progress::Progress;
use self::style::{BAD, FAINT, GOOD, NAME, STRONG, WARN, paint};
pub(crate) use self::table::{Cell, Table};

const OUTPUT_FAILED: &str = "OUTPUT_FAILED";
/// The reader has all that it wants, as `head` does.
const OUTPUT_CLOSED: &str = "OUTPUT_CLOSED";

/// Prints a result and a line break. Text from elsewhere must have been through [`clean`] or [`paint`].
pub(crate) fn print(text: &str) -> Result<()> {
    let mut out = anstream::stdout().lock();
    writeln!(out, "{}", text.trim_end_matches('\n'))
        .and_then(|()| out.flush())
        .map_err(output_failed)
}

/// Prints a result as one line of JSON.
pub(crate) fn print_json(value: &impl Serialize) -> Result<()> {
    print_bytes(format!("{}\n", serde_json::to_string(value)?).as_bytes())
}

/// Prints a result: `value` under `--json`, and otherwise `words`.
pub(crate) fn answer(
    json: bool,
    value: &impl Serialize,
    words: impl FnOnce() -> String,
) -> Result<()> {
    if json {
        print_json(value)
    } else {
        print(&words())
    }
}

/// Prints a result exactly.
pub(crate) fn print_bytes(bytes: &[u8]) -> Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes)
        .and_then(|()| out.flush())
        .map_err(output_failed)
}

fn output_failed(error: io::Error) -> Error {
    let code = if error.kind() == io::ErrorKind::BrokenPipe {
        OUTPUT_CLOSED
    } else {
        OUTPUT_FAILED
    };
    Error::new(code, format!("cannot write to standard output: {error}"))
}

/// Says something that is not the result.
pub(crate) fn note(text: &str) {
    tell(&paint(FAINT, text));
}

/// Says something that is not the result, and that the reader should act on.
pub(crate) fn warn(text: &str) {
    tell(&format!("{} {}", paint(WARN, "warning:"), clean(text)));
}

/// Tells an error, with its causes.
pub(crate) fn report(error: &Error) {
    if error.code() == OUTPUT_CLOSED {
        return;
    }
    let mut text = format!("{} {}", paint(BAD, "error:"), clean(error.message()));
    for cause in std::iter::successors(std::error::Error::source(error), |cause| cause.source()) {
        let _ = write!(text, "\n  {}", paint(FAINT, &format!("because: {cause}")));
    }
    tell(&text);
}

/// Writes text that has been through [`clean`] or [`paint`] to standard error.
pub(crate) fn tell(text: &str) {
    // There is nowhere left to report a failure of standard error.
    let _ = writeln!(anstream::stderr(), "{text}");
}

/// Text from a user, a model or the ledger, with whatever could steer a terminal spelled out.
/// Line breaks stay.
pub(crate) fn clean(text: &str) -> String {
    let mut cleaned = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (c.is_control() && c != '\n') {
            cleaned.extend(c.escape_default());
        } else {
            cleaned.push(c);
        }
    }
    cleaned
}

/// [`clean`], for text that must not start a line of its own.
pub(crate) fn one_line(text: &str) -> String {
    clean(text).replace('\n', "\\n")
}

/// A result's message, after a mark that says how it ended.
pub(crate) fn outcome(result: &ToolResult, message: &str) -> String {
    let mark = match result.status() {
        Status::Success => paint(GOOD, "✓"),
        Status::Error => paint(BAD, "✗"),
        _ => paint(WARN, "!"),
    };
    format!("{mark} {}", clean(message.trim_end()).replace('\n', "\n  "))
}

/// In the reader's time zone, to the second.
pub(crate) fn time(at: Timestamp) -> String {
    at.to_zoned_datetime(TimeZone::system())
        .strftime("%Y-%m-%d %H:%M:%S")
        .to_string()
}

/// `1 tool`, `2 tools`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    match (number, noun.strip_suffix('y')) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{number} {stem}ies"),
        (_, None) => format!("{number} {noun}s"),
    }
}

/// The section of `--help` that shows commands, each with what it does.
pub(crate) fn examples(examples: &[(&str, &str)]) -> String {
    let examples = examples.iter().map(|(command, purpose)| {
        format!(
            "  {}\n  {}",
            paint(FAINT, &format!("# {purpose}")),
            paint(NAME, command)
        )
    });
    format!(
        "{}\n{}",
        paint(STRONG, "Examples:"),
        examples.collect::<Vec<_>>().join("\n\n")
    )
}

/// `text` as one word of a command that a person will paste.
pub(crate) fn shell_word(text: &str) -> String {
    if text
        .chars()
        .all(|c| c.is_alphanumeric() || "/._-".contains(c))
    {
        text.to_owned()
    } else if cfg!(windows) {
        format!("\"{text}\"")
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
