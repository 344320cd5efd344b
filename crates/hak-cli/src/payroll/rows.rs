//! A table's rows as payments, or as what is wrong with them.

use hedera_agent_kit::text::quote;
use hedera_agent_kit::{Address, Amount, codes};
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use super::heading::{is_same, is_total};
use super::layout::{Columns, Table};
use super::number::{Mark, Number, Style, is_amount, not_a_number};
use super::records::Record;
use super::shape::Shape;
use super::terms::Terms;

/// One payment. It is the same however the file spelled it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Row {
    #[serde(skip)]
    pub(crate) line: usize,
    pub(crate) account_id: Address,
    pub(crate) amount: Amount,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) memo: Option<String>,
}

/// A reason to pay nothing.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Problem {
    /// Absent if it is of the whole list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) line: Option<usize>,
    pub(crate) code: String,
    pub(crate) problem: String,
    /// The line that this one repeats.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) same_as_line: Option<usize>,
}

#[derive(Default)]
pub(crate) struct Payroll {
    /// Those that could be read.
    pub(crate) rows: Vec<Row>,
    pub(crate) problems: Vec<Problem>,
    /// What the user should know of how it was read.
    pub(crate) notes: Vec<String>,
}

impl Payroll {
    fn refuse(&mut self, row: &Record<'_>, problem: String) {
        self.problems.push(Problem {
            line: Some(row.line),
            code: codes::INVALID_PARAMS.to_owned(),
            problem,
            same_as_line: None,
        });
    }

    /// Each total must be the sum of all the payments, or of those since the total before it.
    fn check_totals(&mut self, totals: &[(&Record<'_>, Amount)]) {
        let add = |sum: Amount, row: &Row| sum.checked_add(row.amount).unwrap_or(sum);
        let (all, mut start) = (self.rows.iter().fold(Amount::ZERO, add), 0);
        for (row, total) in totals {
            let end = self.rows.partition_point(|it| it.line < row.line);
            let part = self.rows[start..end].iter().fold(Amount::ZERO, add);
            if ![all, part].contains(total) {
                let sum = if end == start || end == self.rows.len() {
                    all
                } else {
                    part
                };
                self.refuse(
                    row,
                    format!("the total is {total}, but the rows add up to {sum}"),
                );
            }
            start = end;
        }
    }
}

pub(super) struct Reader<'a> {
    table: &'a Table<'a>,
    columns: &'a Columns,
    terms: &'a Terms<'a>,
    style: Style,
    shape: Shape<'a>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        table: &'a Table<'a>,
        columns: &'a Columns,
        terms: &'a Terms<'a>,
        separator: u8,
        mark: Option<Mark>,
    ) -> Self {
        let style = mark.map_or_else(
            || Style::of(table.cells(columns.amount), terms),
            Style::Given,
        );
        Self {
            table,
            columns,
            terms,
            style,
            shape: Shape::new(table, columns, terms, separator, style),
        }
    }

    pub(super) fn read(&self) -> Payroll {
        let (mut payroll, mut totals, mut has_every_amount) =
            (Payroll::default(), Vec::new(), true);
        for row in self.table.above {
            if self.payee(row).is_ok() && is_amount(row.cell(self.columns.amount), self.terms) {
                payroll.refuse(
                    row,
                    "it looks like a payment, but is above the header".to_owned(),
                );
            }
        }
        let body = self.table.body;
        let end = body
            .iter()
            .rposition(|row| !self.is_text(row))
            .map_or(0, |at| at + 1);
        let mut is_set_apart = false;
        for (at, row) in body.iter().enumerate() {
            // A name alone, right under the last payment, is more likely a row that lacks its amount.
            if at >= end
                && let Some(before) = at.checked_sub(1).map(|it| &body[it])
            {
                is_set_apart |=
                    self.is_total(before) || row.line > before.line + before.text.lines().count();
            }
            let is_comment = row.cell(0).starts_with("# ") && self.is_text(row);
            if is_set_apart || is_comment {
                payroll.notes.push(format!(
                    "Line {} is treated as a comment, and is not paid: {}",
                    row.line,
                    quote(row.text.trim())
                ));
            } else if self.is_header(row) {
            } else if let Some(unit) = self.unit_row(row).filter(|_| at == 0) {
                if !self.terms.is_asset(unit) {
                    payroll.refuse(
                        row,
                        format!("the amounts are in {}", self.terms.other_unit(unit)),
                    );
                }
            } else if let Some(flaw) = self.shape.flaw(row) {
                has_every_amount = false;
                payroll.refuse(row, flaw);
            } else if self.is_total(row) {
                match self.total(row) {
                    Ok(total) => totals.extend(total.map(|it| (row, it))),
                    Err(problem) => payroll.refuse(row, problem),
                }
            } else {
                match (self.payee(row), self.amount(row)) {
                    (Ok(account_id), Ok(amount)) => payroll.rows.push(Row {
                        line: row.line,
                        account_id,
                        amount,
                        memo: self.memo(row),
                    }),
                    (Err(_), Ok(amount))
                        if at + 1 == end && self.is_bare_sum(row, amount, &payroll.rows) =>
                    {
                        payroll.notes.push(format!(
                            "Line {} has no payee, so it is treated as the total and is not paid.",
                            row.line
                        ));
                    }
                    (payee, amount) => {
                        has_every_amount = false;
                        let problems = payee.err().into_iter().chain(amount.err());
                        problems.for_each(|it| payroll.refuse(row, it));
                    }
                }
            }
        }
        if has_every_amount {
            payroll.check_totals(&totals);
        }
        payroll
    }

    fn payee_cells<'r>(&self, row: &'r Record<'_>) -> impl Iterator<Item = &'r str> {
        let cells = self.columns.payees.iter().map(|at| row.cell(*at));
        cells.filter(|it| !it.is_empty())
    }

    fn payee(&self, row: &Record<'_>) -> Result<Address, String> {
        let mut cells = self.payee_cells(row);
        let payee = self.terms.payee(cells.next().ok_or("it has no payee")?)?;
        let mut contacts = cells.filter_map(|it| self.terms.contact(it));
        match contacts.find(|other| *other != payee) {
            None => Ok(payee),
            Some(other) if other.id().is_some() != payee.id().is_some() => Err(format!(
                "it names the contact {}, but gives {payee}, which may be another account; say which to pay with --payee-column",
                self.terms.show(other)
            )),
            Some(other) => Err(format!(
                "it names the contact {}, but gives the account {}",
                self.terms.show(other),
                self.terms.show(payee)
            )),
        }
    }

    fn amount(&self, row: &Record<'_>) -> Result<Amount, String> {
        match self.number(row)? {
            None => Err("it has no amount".to_owned()),
            Some(Amount::ZERO) => Err("the amount is zero; take the row out".to_owned()),
            Some(amount) => Ok(amount),
        }
    }

    fn number(&self, row: &Record<'_>) -> Result<Option<Amount>, String> {
        let mut units = self.columns.currencies.iter().map(|at| row.cell(*at));
        if let Some(unit) =
            units.find(|it| !it.is_empty() && !self.terms.is_asset(it) && !is_total(it, self.terms))
        {
            return Err(format!("it is in {}", self.terms.other_unit(unit)));
        }
        match row.cell(self.columns.amount) {
            "" => Ok(None),
            cell => {
                let number = Number::read(cell, self.terms).ok_or_else(|| not_a_number(cell))?;
                number.value(self.style, self.terms).map(Some)
            }
        }
    }

    fn memo(&self, row: &Record<'_>) -> Option<String> {
        let cell = Some(row.cell(self.columns.memo?)).filter(|it| !it.is_empty());
        cell.map(|it| it.nfc().collect())
    }

    /// Whether it has neither a payee nor an amount, under this separator or another.
    fn is_text(&self, row: &Record<'_>) -> bool {
        let is_remark = row.cell(0).starts_with("# ");
        let mut parts = row.text.split([',', ';', '|', '\t']).map(str::trim);
        let is_data = |it: &str| self.terms.is_payee(it) || is_amount(it, self.terms);
        (row.filled().count() == 1 || is_remark)
            && !is_amount(row.cell(self.columns.amount), self.terms)
            && (is_remark || !(self.terms.leads_with_payee(row.text) || parts.any(is_data)))
    }

    /// Sheets that were joined have the header more than once.
    fn is_header(&self, row: &Record<'_>) -> bool {
        let repeats = |header: &Record<'_>| {
            header.cells.len() == row.cells.len()
                && !is_amount(row.cell(self.columns.amount), self.terms)
                && (header.cells.iter().zip(&row.cells)).all(|(a, b)| is_same(a, b))
        };
        self.table.header.is_some_and(repeats)
    }

    /// The amounts' unit, if the row gives that and no payee.
    fn unit_row<'r>(&self, row: &'r Record<'_>) -> Option<&'r str> {
        let cell = row.cell(self.columns.amount);
        let unit = cell.trim_matches(['(', ')', '[', ']']);
        let has_payee = self.payee_cells(row).next().is_some();
        (!has_payee && self.terms.is_unit(unit) && !is_amount(unit, self.terms)).then_some(unit)
    }

    fn is_total(&self, row: &Record<'_>) -> bool {
        let is_label = |cell: &str| is_total(cell, self.terms);
        let is_count = |cell: &str| cell.bytes().all(|byte| byte.is_ascii_digit());
        let is_no_payee =
            |cell: &str| self.terms.address(cell).is_none() && (is_count(cell) || is_label(cell));
        self.payee_cells(row).all(is_no_payee) && row.filled().any(is_label)
    }

    fn total(&self, row: &Record<'_>) -> Result<Option<Amount>, String> {
        match self
            .payee_cells(row)
            .find(|it| self.terms.contact(it).is_some())
        {
            Some(name) => Err(format!(
                "{} could be the contact or the sum of the rows; write the contact's id, or take the row out",
                quote(name)
            )),
            None => self.number(row),
        }
    }

    /// A last row with nothing but numbers, whose amount is the sum of several before it.
    fn is_bare_sum(&self, row: &Record<'_>, amount: Amount, before: &[Row]) -> bool {
        let sum = (before.iter()).try_fold(Amount::ZERO, |sum, it| sum.checked_add(it.amount));
        before.len() > 1
            && sum == Some(amount)
            && self.payee_cells(row).next().is_none()
            && row.filled().all(|it| is_amount(it, self.terms))
    }
}
