//! Reading a list of payments as people and spreadsheets save one. What could be read two ways is refused.

mod heading;
mod layout;
mod number;
mod records;
mod rows;
mod shape;
mod terms;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use hedera_agent_kit::config::read_text;
use hedera_agent_kit::text::{holds_key, quote};
use hedera_agent_kit::{Error, Result};

use self::heading::Heading;
use self::layout::{Choices, MAX_TITLE_ROWS, Start, Table};
use self::number::Mark;
use self::records::{SEPARATORS, Source};
use self::rows::Reader;
pub(crate) use self::rows::{Payroll, Problem, Row};
pub(crate) use self::terms::Terms;

const MAX_ROWS: usize = 10_000;
/// With room for titles, headers, totals and remarks.
const MAX_RECORDS: usize = MAX_ROWS + 1_000;
/// How a ZIP archive, such as .xlsx, .ods or .numbers, and an old .xls begin.
const WORKBOOKS: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0"];

/// The flags that say what a file leaves open.
#[derive(clap::Args, Default)]
#[command(about = None, long_about = None, next_help_heading = "Reading the file")]
pub(crate) struct Hints {
    /// The decimal separator, if hak cannot tell it from the amounts
    #[arg(long, value_name = "MARK", ignore_case = true)]
    decimal: Option<Mark>,

    #[command(flatten)]
    columns: Choices,
}

/// A file's text, and what messages call it.
pub(crate) struct Sheet {
    pub(crate) name: String,
    text: String,
}

impl Sheet {
    /// `-` is standard input.
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let name = match path.display().to_string() {
            name if name == "-" => {
                return Self::load(io::stdin().lock(), "standard input".to_owned());
            }
            name if holds_key(&name) => quote(&name),
            name => name,
        };
        let file =
            File::open(path).map_err(|it| Error::invalid(format!("cannot read {name}: {it}")))?;
        Self::load(BufReader::new(file), name)
    }

    fn load(mut reader: impl BufRead, name: String) -> Result<Self> {
        if (reader.fill_buf()).is_ok_and(|start| WORKBOOKS.iter().any(|it| start.starts_with(it))) {
            return Err(Error::invalid(format!(
                "{name} is a workbook, such as .xlsx or .ods, and not CSV; save the sheet as \"CSV UTF-8\""
            )));
        }
        let text = read_text(reader, &name).map_err(|it| Error::invalid(it.message()))?;
        Ok(Self { name, text })
    }

    /// It is an error if no row can be told from another. What is wrong with single rows is in the payroll.
    pub(crate) fn read(self, terms: &Terms<'_>, hints: &Hints) -> Result<Payroll> {
        let in_file = |error: Error| Error::invalid(format!("{}: {}", self.name, error.message()));
        read(&self.text, terms, hints).map_err(in_file)
    }
}

fn read(text: &str, terms: &Terms<'_>, hints: &Hints) -> Result<Payroll> {
    let (source, start) = find_table(text, terms)?;
    if let Some(line) = source.open_quote {
        return Err(Error::invalid(format!(
            "line {line}: a quote is opened and never closed"
        )));
    }
    let too_long = || Error::invalid("it has more than the limit of 10,000 rows; split it");
    let records = source.records(MAX_RECORDS + 1)?;
    if records.len() > MAX_RECORDS {
        return Err(too_long());
    }
    let table = Table::new(&records, start, terms);
    let columns = table.columns(&hints.columns)?;
    let mut payroll = Reader::new(&table, &columns, terms, source.separator, hints.decimal).read();
    let mut refused: Vec<_> = payroll.problems.iter().map(|it| it.line).collect();
    refused.dedup();
    match payroll.rows.len() + refused.len() {
        0 => return Err(Error::invalid("it has no payments")),
        1..=MAX_ROWS => {}
        _ => return Err(too_long()),
    }
    if let Some(memo) = columns
        .memo
        .filter(|at| table.headings[*at] != Heading::Memo(0))
        && hints.columns.memo_column.is_none()
    {
        payroll.notes.push(format!(
            "The memos, which anyone can read on the ledger, are from {}. --memo-column none leaves them out.",
            table.name(memo)
        ));
    }
    Ok(payroll)
}

/// The separator is the one under which a table is most surely seen.
fn find_table(text: &str, terms: &Terms<'_>) -> Result<(Source, Start)> {
    let (text, named) = records::prepared(text);
    if text.trim().is_empty() {
        return Err(Error::invalid("it is empty"));
    }
    let (mut best, mut failure) = (None::<(Source, Start)>, None);
    for separator in named.into_iter().chain(SEPARATORS) {
        let source = Source::new(&text, separator);
        let top = source.records(MAX_TITLE_ROWS + 1);
        match top.map(|it| Start::find(&it, terms)) {
            Ok(Some(start)) if best.as_ref().is_none_or(|(_, best)| start < *best) => {
                best = Some((source, start));
            }
            Ok(_) => {}
            Err(error) => failure = Some(error),
        }
    }
    best.ok_or_else(|| {
        failure.unwrap_or_else(|| Error::invalid(
            "no payee and amount were found; it needs a header such as payee,amount,memo, and commas, semicolons, tabs or | between its cells",
        ))
    })
}
