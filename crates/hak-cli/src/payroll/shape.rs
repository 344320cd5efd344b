//! Rows whose cells are not where their writer meant them, through a bare separator or a stray quote.

use hedera_agent_kit::text::quote;

use super::heading::Heading;
use super::layout::{Columns, Table};
use super::number::{Style, is_amount, reads_with_point};
use super::records::Record;
use super::terms::Terms;

pub(super) struct Shape<'a> {
    table: &'a Table<'a>,
    columns: &'a Columns,
    terms: &'a Terms<'a>,
    separator: char,
    style: Style,
    /// Whether the column after the amount is seen to hold numbers of its own.
    is_next_numeric: bool,
}

impl<'a> Shape<'a> {
    pub(super) fn new(
        table: &'a Table<'a>,
        columns: &'a Columns,
        terms: &'a Terms<'a>,
        separator: u8,
        style: Style,
    ) -> Self {
        let mut shape = Self {
            table,
            columns,
            terms,
            separator: separator.into(),
            style,
            is_next_numeric: false,
        };
        let next = columns.amount + 1;
        let width = table.header.map(|it| it.width);
        let is_own = |row: &Record<'_>| {
            is_amount(row.cell(next), terms) && shape.split(row, columns.amount).is_none()
        };
        // Whoever leaves out no cell of any row would have made a split row longer than the header.
        shape.is_next_numeric = table.body.iter().all(|row| Some(row.width) == width)
            && table.cells(next).all(|it| is_amount(it, terms))
            && match table.headings.get(next) {
                Some(Heading::Count | Heading::Amount(_) | Heading::Account) => true,
                Some(Heading::Memo(_)) | None => false,
                Some(_) => table.body.iter().any(is_own),
            };
        shape
    }

    /// Why the cells of `row` cannot be trusted.
    pub(super) fn flaw(&self, row: &Record<'_>) -> Option<String> {
        let (amount, width) = (self.columns.amount, self.table.header.map(|it| it.width));
        let is_wide = width.is_some_and(|it| row.width > it);
        let split = match is_wide {
            true => (0..=amount).rev().find_map(|at| self.joined(row, at)),
            false => self.split(row, amount).filter(|_| !self.is_next_numeric),
        };
        if let Some(whole) = split {
            return Some(format!(
                "{} is ambiguous: it could be one number that its comma has split, or two cells. Put each cell of this row in quotes, or save the file with semicolons",
                quote(&whole)
            ));
        }
        if width.is_some_and(|it| row.cells.len() > it) {
            return Some(format!(
                "it has more cells than the header; put quotes round a cell that holds {:?}",
                self.separator
            ));
        }
        let mut inner_lines = row.cells.iter().flat_map(|cell| cell.lines().skip(1));
        inner_lines.any(|it| self.is_payment(it)).then(|| {
            "a quote in this row is closed only on a later line, so one cell contains other rows; close the quote on this line".to_owned()
        })
    }

    fn is_payment(&self, line: &str) -> bool {
        let cells = || {
            line.split(self.separator)
                .map(|it| it.trim().trim_matches('"'))
        };
        cells().any(|it| self.terms.is_payee(it)) && cells().any(|it| is_amount(it, self.terms))
    }

    /// The cell at `column` and the next, if the file has them as the text of one number.
    fn joined(&self, row: &Record<'_>, column: usize) -> Option<String> {
        let whole = |cells: usize| Some(row.cells.get(column..column + cells)?.join(","));
        let is_number = |it: &String| {
            self.separator == ',' && row.text.contains(it.as_str()) && is_amount(it, self.terms)
        };
        let has_digits = row
            .cell(column + 1)
            .starts_with(|c: char| c.is_ascii_digit());
        (2..=6)
            .rev()
            .filter(|_| has_digits)
            .filter_map(whole)
            .find(is_number)
    }

    /// [`joined`](Self::joined), if people write numbers so: with thousands, or with a comma before cents.
    fn split(&self, row: &Record<'_>, column: usize) -> Option<String> {
        let digits = row.cell(column + 1).bytes().take_while(u8::is_ascii_digit);
        let could_be_cents = digits.count() <= 2 && !self.style.has_points();
        (self.joined(row, column)).filter(|it| could_be_cents || reads_with_point(it, self.terms))
    }
}
