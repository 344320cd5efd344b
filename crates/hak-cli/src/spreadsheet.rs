//! CSV that a spreadsheet opens as it was meant: text as text, and numbers as numbers.

use csv::{QuoteStyle, Terminator, WriterBuilder};
use hedera_agent_kit::{Error, Result};

use crate::ui;

/// Without it Excel reads the file in the machine's own code page.
const BYTE_ORDER_MARK: &str = "\u{feff}";
const FORMULA_MARKS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
/// The words that a number, date or time can have. A month may be cut short.
const MONTHS: &str =
    "january february march april may june july august september october november december";
const NUMBER_WORDS: [&str; 5] = ["e", "t", "z", "am", "pm"];

#[derive(Default)]
pub(crate) struct Cell(String);

impl Cell {
    /// A number, time, id or word of the program's own.
    pub(crate) fn value(value: impl ToString) -> Self {
        Self(value.to_string())
    }

    /// Anything that someone else chose. It gains a `'` where a spreadsheet would take it for more than text.
    pub(crate) fn text(text: impl AsRef<str>) -> Self {
        let text = text.as_ref().replace("\r\n", "\n");
        let mut cell = String::with_capacity(text.len());
        if text.starts_with('\'') || (!is_formula(&text) && is_number_or_date(&text)) {
            cell.push('\'');
        }
        // A spreadsheet that expects another separator ignores our quotes, and starts a cell after each of these.
        for part in text.split_inclusive([';', '\t', '\n']) {
            let (part, tab) = part.strip_suffix('\t').map_or((part, ""), |it| (it, "\t"));
            let is_first = cell.is_empty();
            if is_formula(if is_first { &text } else { part }) {
                cell.push('\'');
            }
            cell.extend([&ui::clean(part), tab]);
        }
        Self(cell)
    }
}

fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '"');
    text.starts_with(FORMULA_MARKS)
}

/// Such as `007`, `1/2`, `1e5`, `5%`, `March 2026` or `TRUE`, which would not be shown as written.
fn is_number_or_date(text: &str) -> bool {
    let text = text.trim().to_lowercase();
    let is_of_number = |word: &str| {
        let is_month = word.len() >= 3 && MONTHS.split(' ').any(|it| it.starts_with(word));
        word.is_empty() || is_month || NUMBER_WORDS.contains(&word)
    };
    let mut words = text.split(|c: char| !c.is_alphabetic());
    matches!(&*text, "true" | "false")
        || (text.contains(char::is_numeric) && words.all(is_of_number))
}

/// The start of a file.
pub(crate) fn heading(columns: &[&str]) -> Vec<u8> {
    format!("{BYTE_ORDER_MARK}{}\r\n", columns.join(",")).into_bytes()
}

pub(crate) fn rows<const N: usize>(rows: impl IntoIterator<Item = [Cell; N]>) -> Result<Vec<u8>> {
    let mut writer = WriterBuilder::new()
        .quote_style(QuoteStyle::NonNumeric)
        .terminator(Terminator::CRLF)
        .from_writer(Vec::new());
    for row in rows {
        (writer.write_record(row.map(|Cell(text)| text)))
            .map_err(|error| Error::msg(error.to_string()))?;
    }
    writer
        .into_inner()
        .map_err(|error| Error::msg(error.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_changed_only_where_a_spreadsheet_would_misread_it() {
        for (text, cell) in [
            ("=1+1", "'=1+1"),
            ("-5", "'-5"),
            (" @x", "' @x"),
            ("\t+x", "'\t'+x"),
            ("a;=1+1", "a;'=1+1"),
            ("a\r\n=1+1", "a\n'=1+1"),
            ("\r=1", "'\\r=1"),
            ("＝1", "'＝1"),
            ("'x", "''x"),
            ("007", "'007"),
            ("1/2", "'1/2"),
            ("1e5", "'1e5"),
            ("Mar 2026", "'Mar 2026"),
            ("True", "'True"),
            ("\u{1b}[2J", "\\u{1b}[2J"),
        ] {
            assert_eq!(Cell::text(text).0, cell);
        }
        for text in [
            "",
            "March",
            "invoice 7",
            "a\tb \"c\"\nd",
            "a=b; c",
            "給与 3月",
        ] {
            assert_eq!(Cell::text(text).0, text);
        }
    }
}
