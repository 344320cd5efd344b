//! A file's text as rows of cells, each with the line on which it begins.

use hedera_agent_kit::{Error, Result};
use unicode_normalization::UnicodeNormalization;

/// In the order of preference, since a comma may also stand inside an amount.
pub(super) const SEPARATORS: [u8; 4] = *b"\t;|,";
const MAX_COLUMNS: usize = 256;

/// A row that is not empty.
pub(super) struct Record<'a> {
    pub(super) line: usize,
    /// Without the empty ones at the end.
    pub(super) cells: Vec<String>,
    /// How many cells it has with those.
    pub(super) width: usize,
    /// As the file has it.
    pub(super) text: &'a str,
}

impl Record<'_> {
    pub(super) fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    pub(super) fn filled(&self) -> impl Iterator<Item = &str> {
        let cells = self.cells.iter().map(String::as_str);
        cells.filter(|cell| !cell.is_empty())
    }
}

/// Text that is ready to be split at one separator.
pub(super) struct Source {
    text: String,
    pub(super) separator: u8,
    /// The line of a quote that nothing closes, and that would swallow every row after it.
    pub(super) open_quote: Option<usize>,
}

/// `text` with one kind of line break, and the separator that Excel's `sep=` line names.
pub(super) fn prepared(text: &str) -> (String, Option<u8>) {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let first = text.lines().next().unwrap_or_default();
    let hint = first.trim_start_matches('"').to_ascii_lowercase();
    match hint.strip_prefix("sep=").and_then(|it| it.bytes().next()) {
        Some(named) if named.is_ascii_punctuation() || named == b'\t' => {
            (text[first.len()..].to_owned(), Some(named))
        }
        _ => (text, None),
    }
}

impl Source {
    /// A quote counts only at the very start of a cell, so padding or Excel's `=` before one is dropped.
    pub(super) fn new(given: &str, separator: u8) -> Self {
        let mut text = String::with_capacity(given.len());
        let (mut line, mut open_quote, mut cell_start, mut has_closed) = (1, None, Some(0), false);
        for c in given.chars() {
            let is_doubled = std::mem::take(&mut has_closed);
            match (c, open_quote, cell_start) {
                ('"', Some(_), _) => (open_quote, has_closed) = (None, true),
                (_, Some(_), _) => {}
                ('"', None, Some(start)) => {
                    text.truncate(start);
                    (open_quote, cell_start) = (Some(line), None);
                }
                ('"', None, None) if is_doubled => open_quote = Some(line),
                _ if c == '\n' || c == char::from(separator) => cell_start = Some(text.len() + 1),
                _ if c == '=' || is_padding(c) => {}
                _ => cell_start = None,
            }
            line += usize::from(c == '\n');
            text.push(c);
        }
        Self {
            text,
            separator,
            open_quote,
        }
    }

    /// The first `most` rows.
    pub(super) fn records(&self, most: usize) -> Result<Vec<Record<'_>>> {
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(self.separator)
            .from_reader(self.text.as_bytes());
        let (mut records, mut read) = (Vec::new(), csv::StringRecord::new());
        let (mut start, mut next_line) = (0, 1);
        while records.len() < most
            && (reader.read_record(&mut read)).map_err(|it| Error::invalid(it.to_string()))?
        {
            let end = usize::try_from(reader.position().byte()).unwrap_or(usize::MAX);
            let span = self.text.get(start..end).unwrap_or_default();
            let text = span.trim_start_matches('\n');
            let line = next_line + span.len() - text.len();
            (start, next_line) = (end, line + text.matches('\n').count());

            let filled = (0..read.len()).rfind(|at| !plain(&read[*at]).is_empty());
            match filled {
                None => {}
                // What is copied from a chat comes between such lines.
                Some(0) if text.starts_with("```") => {}
                Some(MAX_COLUMNS..) => {
                    return Err(Error::invalid(format!(
                        "line {line} has more than the limit of {MAX_COLUMNS} columns"
                    )));
                }
                Some(last) => records.push(Record {
                    line,
                    cells: (read.iter().take(last + 1))
                        .map(|cell| in_ascii(plain(cell)))
                        .collect(),
                    width: read.len(),
                    text,
                }),
            }
        }
        Ok(records)
    }
}

fn is_padding(c: char) -> bool {
    c.is_whitespace()
        || matches!(
            c,
            '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{202a}'
                ..='\u{202e}' | '\u{2060}' | '\u{feff}' | '\u{1a}'
        )
}

/// A cell without its padding, or what makes a spreadsheet keep it as text.
fn plain(cell: &str) -> &str {
    let cell = cell.trim_matches(is_padding);
    let formula = cell.strip_prefix("=\"").and_then(|it| it.strip_suffix('"'));
    let marked = cell.strip_prefix('\'');
    let inner = match marked.and_then(|it| it.strip_suffix('\'')) {
        Some(quoted) if !quoted.contains('\'') => Some(quoted),
        _ => formula.or(marked),
    };
    inner.unwrap_or(cell).trim_matches(is_padding)
}

/// An East Asian keyboard types a number or an id in full-width characters.
fn in_ascii(cell: &str) -> String {
    let is_wide = |c| matches!(c, '０'..='９' | '，' | '．');
    match cell
        .chars()
        .all(|c| is_wide(c) || matches!(c, '0'..='9' | ',' | '.'))
    {
        true => cell.nfkc().collect(),
        false => cell.to_owned(),
    }
}
