//! Where a file's table begins, and which of its columns is which.

use hedera_agent_kit::text::quote;
use hedera_agent_kit::{Error, Result};

use super::heading::{self, Heading, Measure};
use super::number::is_amount;
use super::records::Record;
use super::terms::Terms;

/// How many rows may stand above the table.
pub(super) const MAX_TITLE_ROWS: usize = 50;

/// The columns that the user has named, each by its heading or its number.
#[derive(clap::Args, Default)]
#[command(about = None, long_about = None)]
pub(crate) struct Choices {
    /// The column of payees, by heading or number, if hak cannot tell which it is
    #[arg(long, value_name = "COLUMN")]
    pub(super) payee_column: Option<String>,

    /// The column of amounts
    #[arg(long, value_name = "COLUMN")]
    pub(super) amount_column: Option<String>,

    /// The column of memos, which are public, or `none`
    #[arg(long, value_name = "COLUMN")]
    pub(super) memo_column: Option<String>,
}

/// The row that begins the table, the surest kind first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Start {
    /// A header that names a payee and an amount.
    Header(usize),
    /// A header above the first payment, in other words.
    OtherHeader(usize),
    /// The first row of a file with no header.
    Payment(usize),
    /// A header that names only one of them, above no row that can be read.
    HalfHeader(usize),
    /// The first row with a number, where there is no header and no payee can be read.
    Number(usize),
}

impl Start {
    pub(super) fn find(records: &[Record<'_>], terms: &Terms<'_>) -> Option<Self> {
        let top = || records.iter().take(MAX_TITLE_ROWS + 1);
        let has_amount = |row: &Record<'_>| row.filled().any(|it| is_amount(it, terms));
        let has_payee = |row: &Record<'_>| row.filled().any(|it| terms.is_payee(it));
        let is_payment = |row: &Record<'_>| has_amount(row) && has_payee(row);
        let names = |row: &Record<'_>, is: fn(&Heading) -> bool| {
            row.filled().any(|it| is(&Heading::of(it, terms)))
        };
        let is_header = |row: &Record<'_>| {
            names(row, Heading::is_payee) && names(row, Heading::is_amount) && !is_payment(row)
        };
        if let Some(at) = top().position(is_header) {
            return Some(Self::Header(at));
        }
        let has_cells = |row: &Record<'_>| row.filled().count() > 1;
        let Some(first) = top().position(is_payment) else {
            let is_half =
                |row: &Record<'_>| names(row, Heading::is_payee) || names(row, Heading::is_amount);
            let half = top().position(|row| has_cells(row) && is_half(row));
            let rows = || top().position(|row| has_cells(row) && has_amount(row));
            return half
                .map(Self::HalfHeader)
                .or_else(|| rows().map(Self::Number));
        };
        // A row with a mistake in it must not pass for a title.
        let could_pay = |row: &Record<'_>| {
            has_payee(row)
                || (has_cells(row) && has_amount(row))
                || terms.leads_with_payee(row.text)
        };
        let start = top().position(could_pay).unwrap_or(first);
        Some(match top().take(start).rposition(has_cells) {
            Some(at) => Self::OtherHeader(at),
            None => Self::Payment(start),
        })
    }
}

pub(super) struct Table<'a> {
    pub(super) above: &'a [Record<'a>],
    pub(super) header: Option<&'a Record<'a>>,
    pub(super) headings: Vec<Heading>,
    pub(super) body: &'a [Record<'a>],
    terms: &'a Terms<'a>,
}

pub(super) struct Columns {
    /// The first that is filled gives a row's payee, and the rest must not contradict it.
    pub(super) payees: Vec<usize>,
    pub(super) amount: usize,
    pub(super) memo: Option<usize>,
    pub(super) currencies: Vec<usize>,
}

impl<'a> Table<'a> {
    pub(super) fn new(records: &'a [Record<'a>], start: Start, terms: &'a Terms<'a>) -> Self {
        let (at, header) = match start {
            Start::Payment(at) | Start::Number(at) => (at, None),
            Start::Header(at) | Start::OtherHeader(at) | Start::HalfHeader(at) => {
                (at, records.get(at))
            }
        };
        let body = &records[at + usize::from(header.is_some())..];
        let width = body.iter().chain(header).map(|row| row.cells.len()).max();
        let heading = |column| Heading::of(header.map_or("", |it| it.cell(column)), terms);
        Self {
            above: &records[..at],
            header,
            headings: (0..width.unwrap_or(0)).map(heading).collect(),
            body,
            terms,
        }
    }

    pub(super) fn columns(&self, choices: &Choices) -> Result<Columns> {
        let chosen = |flag, choice: &Option<String>| {
            let choice = choice.as_deref();
            choice.map(|it| self.chosen(flag, it)).transpose()
        };
        let payees = match chosen("--payee-column", &choices.payee_column)? {
            Some(column) => vec![column],
            None => self.payees()?,
        };
        let amount = match chosen("--amount-column", &choices.amount_column)? {
            Some(column) => column,
            None => self.amount(&payees)?,
        };
        if let Some(unit) = heading::foreign_unit(self.title(amount), self.terms) {
            let unit = self.terms.other_unit(&unit);
            return Err(self.refusal(&format!("{} is in {unit}", self.name(amount))));
        }
        let is_free = |column: &usize| *column != amount && !payees.contains(column);
        let has_units = |column: usize| {
            let is_unnamed = matches!(self.headings[column], Heading::Other)
                && self.cells(column).next().is_some();
            is_unnamed && self.cells(column).all(|it| self.terms.is_unit(it))
        };
        let currencies =
            self.those(|at, it| is_free(&at) && (*it == Heading::Currency || has_units(at)));
        let memo = match choices.memo_column.as_deref() {
            Some(none) if none.eq_ignore_ascii_case("none") => None,
            Some(choice) => Some(self.chosen("--memo-column", choice)?),
            None => self.memo(amount, |at| is_free(&at) && !currencies.contains(&at))?,
        };
        Ok(Columns {
            payees,
            amount,
            memo,
            currencies,
        })
    }

    /// `column 3 ("Net pay")`, or `column 3`.
    pub(super) fn name(&self, column: usize) -> String {
        match self.title(column) {
            "" => format!("column {}", column + 1),
            title => format!("column {} ({})", column + 1, quote(title)),
        }
    }

    /// The cells of a column that are not empty.
    pub(super) fn cells(&self, column: usize) -> impl Iterator<Item = &'a str> + use<'a> {
        let cells = self.body.iter().map(move |row| row.cell(column));
        cells.filter(|cell| !cell.is_empty())
    }

    fn title(&self, column: usize) -> &str {
        self.header.map_or("", |it| it.cell(column))
    }

    fn those(&self, holds: impl Fn(usize, &Heading) -> bool) -> Vec<usize> {
        let columns = self.headings.iter().enumerate();
        columns
            .filter(|(at, it)| holds(*at, it))
            .map(|(at, _)| at)
            .collect()
    }

    fn chosen(&self, flag: &str, choice: &str) -> Result<usize> {
        let named = self.those(|at, _| heading::is_same(self.title(at), choice.trim()));
        let numbered = choice.trim().parse::<usize>().ok();
        match (named.as_slice(), numbered) {
            ([only], _) => Ok(*only),
            ([], Some(number)) if (1..=self.headings.len()).contains(&number) => Ok(number - 1),
            ([], _) => Err(self.refusal(&format!(
                "there is no column {}, which {flag} names",
                quote(choice)
            ))),
            (several, _) => Err(self.either(several, "be meant", flag)),
        }
    }

    fn payees(&self) -> Result<Vec<usize>> {
        let has_ids = |at| self.cells(at).any(|it| self.terms.address(it).is_some());
        let has_contacts = |at| self.cells(at).any(|it| self.terms.contact(it).is_some());
        let mut ids = self.those(|at, it| it.is_payee() && has_ids(at));
        if ids.is_empty() {
            let is_asset = |at| self.cells(at).all(|it| self.terms.is_asset(it));
            ids = self.those(|at, it| *it == Heading::Other && has_ids(at) && !is_asset(at));
        }
        let mut names =
            self.those(|at, it| it.is_payee() && !ids.contains(&at) && has_contacts(at));
        if names.is_empty() && (ids.is_empty() || self.header.is_none()) {
            names = self
                .those(|at, it| *it == Heading::Other && !ids.contains(&at) && has_contacts(at));
        }
        let rivals = if ids.is_empty() { &names } else { &ids };
        // Under another heading, such as "Referred by", an account may be anybody's.
        let headed = self.those(|_, it| it.is_payee());
        if !headed.is_empty() && !rivals.iter().all(|at| headed.contains(at)) {
            let columns = [&headed[..], rivals].concat();
            return Err(self.either(&columns, "hold the payees", "--payee-column"));
        }
        let agree = |row: &Record<'_>| {
            let cells = rivals.iter().map(|at| row.cell(*at));
            let mut payees =
                cells.filter_map(|it| self.terms.address(it).or_else(|| self.terms.contact(it)));
            payees
                .next()
                .is_none_or(|first| payees.all(|it| it == first))
        };
        if rivals.len() > 1 && !self.body.iter().all(agree) {
            return Err(self.either(rivals, "hold the payees", "--payee-column"));
        }
        // With no payee that can be read, each row is to say why.
        let first = |kind: Heading| self.headings.iter().position(|it| *it == kind);
        let unread = first(Heading::Account).or(first(Heading::Name));
        match (
            [ids, names].concat(),
            unread.or(self.header.is_none().then_some(0)),
        ) {
            (found, _) if !found.is_empty() => Ok(found),
            (_, Some(column)) => Ok(vec![column]),
            _ => Err(self.refusal(
                "no heading names the payee column; call it \"payee\", or pass --payee-column",
            )),
        }
    }

    fn amount(&self, payees: &[usize]) -> Result<usize> {
        let has_amounts =
            |at| !payees.contains(&at) && self.cells(at).any(|it| is_amount(it, self.terms));
        let mut found =
            self.those(|at, it| (it.is_amount() || self.header.is_none()) && has_amounts(at));
        if found.is_empty() {
            found = self.those(|_, it| it.is_amount());
        }
        let is_foreign =
            |at: &usize| matches!(self.headings[*at], Heading::Amount(Measure::Unit(_)));
        if (found.iter()).any(|at| self.headings[*at] == Heading::Amount(Measure::Asset)) {
            found.retain(|at| !is_foreign(at));
        }
        if let [only] = found[..] {
            let rivals =
                |at, it: &_| heading::rivals(self.title(at), it, self.title(only), self.terms);
            found.extend(self.those(|at, it| at != only && has_amounts(at) && rivals(at, it)));
        }
        match (found.as_slice(), found.first().map(|at| &self.headings[*at])) {
            ([only], Some(Heading::Amount(Measure::Word(word)))) => Err(self.refusal(&format!(
                "{} says {}, so it may not be the amount of {} to pay; if it is, pass --amount-column {}",
                self.name(*only),
                quote(word),
                self.terms.asset(),
                only + 1
            ))),
            ([only], _) => Ok(*only),
            ([], _) => Err(self.refusal("no heading names the amount column; call it \"amount\", or pass --amount-column")),
            ([left, right, ..], _) if self.header.is_none() && left + 1 == *right => Err(self.refusal(&format!(
                "columns {} and {} both hold numbers, so the amount is ambiguous. If a comma has split an amount such as 1,500, put it in quotes; otherwise add a header such as payee,amount,memo",
                left + 1,
                right + 1
            ))),
            (several, _) => Err(self.either(several, "be the amount", "--amount-column")),
        }
    }

    /// With no header, the memo is what follows the amount.
    fn memo(&self, amount: usize, is_free: impl Fn(usize) -> bool) -> Result<Option<usize>> {
        let rank = |at: usize| match self.headings[at] {
            _ if !is_free(at) || self.cells(at).next().is_none() => None,
            Heading::Memo(rank) => Some(rank),
            _ => (self.header.is_none() && at > amount).then_some(0),
        };
        // A column that is called the memo is that, even if it is empty.
        let called = self.headings.contains(&Heading::Memo(0)).then_some(0);
        let best = called.or_else(|| (0..self.headings.len()).filter_map(rank).min());
        match self
            .those(|at, _| best.is_some() && rank(at) == best)
            .as_slice()
        {
            [] => Ok(None),
            [only] => Ok(Some(*only)),
            several => Err(self.either(several, "be the memo", "--memo-column")),
        }
    }

    fn either(&self, columns: &[usize], what: &str, flag: &str) -> Error {
        let names: Vec<_> = columns.iter().take(8).map(|at| self.name(*at)).collect();
        self.refusal(&format!(
            "{} could each {what}; say which with {flag}",
            names.join(" and ")
        ))
    }

    fn refusal(&self, problem: &str) -> Error {
        let first = self.header.or(self.body.first());
        Error::invalid(format!("line {}: {problem}", first.map_or(1, |it| it.line)))
    }
}
