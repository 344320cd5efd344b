//! An amount as a spreadsheet shows it, and what it could mean.

use hedera_agent_kit::Amount;
use hedera_agent_kit::text::quote;

use super::terms::Terms;

/// More than any amount has with its separators and its unit.
const MAX_BYTES: usize = 200;
const MINUS: [char; 4] = ['-', '−', '–', '—'];

/// What stands before the decimals.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Mark {
    /// 1,500.25
    Point,
    /// 1.500,25
    Comma,
}

impl Mark {
    fn char(self) -> char {
        match self {
            Self::Point => '.',
            Self::Comma => ',',
        }
    }
}

/// A cell that is a number under one decimal mark at least.
pub(super) struct Number<'a> {
    cell: &'a str,
    /// Its value if a point marks decimals.
    point: Option<Amount>,
    /// Its value if a comma does.
    comma: Option<Amount>,
    /// Whatever stands beside the digits, unless that is the asset.
    unit: &'a str,
    is_negative: bool,
    /// Whether an exponent stands for digits that the cell does not show.
    is_rounded: bool,
}

impl<'a> Number<'a> {
    pub(super) fn read(cell: &'a str, terms: &Terms<'_>) -> Option<Self> {
        let is_digit = |c: char| c.is_ascii_digit();
        if cell.len() > MAX_BYTES || !cell.contains(is_digit) {
            return None;
        }
        let text = without_asset(cell, terms);
        let (first, last) = (text.find(is_digit)?, text.rfind(is_digit)?);
        let first = first - usize::from(text[..first].ends_with(['.', ',']));
        let (before, digits, after) = (&text[..first], &text[first..=last], &text[last + 1..]);
        // `5.–` is five with no cents.
        let after =
            (after.strip_prefix(['.', ','])).map_or(after, |it| it.trim_start_matches(MINUS));
        let is_sign = |c: char| c.is_whitespace() || MINUS.contains(&c) || "+()".contains(c);
        let units = [before, after].map(|it| it.trim_matches(is_sign));
        let (mantissa, exponent) = match digits.split_once(['e', 'E']) {
            Some((mantissa, exponent)) => (mantissa, Some(exponent.parse::<i32>().ok()?)),
            None => (digits, None),
        };
        let value = |mark: Mark| match exponent {
            None => plain(mantissa, mark)?.parse().ok(),
            Some(exponent) => format!("{}e{exponent}", plain(mantissa, mark)?)
                .parse()
                .ok()
                .filter(|_| mantissa.chars().all(|c| is_digit(c) || c == mark.char())),
        };
        let decimals = (mantissa.split_once(['.', ','])).map_or(0, |(_, it)| it.len());
        let number = Self {
            cell,
            point: value(Mark::Point),
            comma: value(Mark::Comma),
            unit: (units.into_iter())
                .find(|it| !it.is_empty() && !terms.is_asset(it))
                .unwrap_or_default(),
            is_negative: before.contains(MINUS)
                || after.contains(MINUS)
                || (before.contains('(') && after.contains(')')),
            is_rounded: exponent
                .is_some_and(|it| usize::try_from(it).is_ok_and(|it| it > decimals)),
        };
        number.point.or(number.comma).map(|_| number)
    }

    /// The decimal mark that this cell can only have been written with.
    fn mark(&self) -> Option<Mark> {
        match (self.point, self.comma) {
            (Some(_), None) => Some(Mark::Point),
            (None, Some(_)) => Some(Mark::Comma),
            _ => None,
        }
    }

    /// Its value, or why it cannot be paid.
    pub(super) fn value(&self, style: Style, terms: &Terms<'_>) -> Result<Amount, String> {
        let cell = || quote(self.cell);
        if !self.unit.is_empty() {
            return Err(
                match terms.is_unit(self.unit) || self.unit.chars().all(char::is_uppercase) {
                    true => format!(
                        "the amount {} is in {}",
                        cell(),
                        terms.other_unit(self.unit)
                    ),
                    false => not_a_number(self.cell),
                },
            );
        }
        if self.is_negative {
            return Err(format!("the amount {} is negative", cell()));
        }
        if self.is_rounded {
            return Err(format!(
                "the amount {} is in scientific notation, and may have been rounded; format the column as a number, and save the file again",
                cell()
            ));
        }
        let given = |mark| match mark {
            Mark::Point => self.point,
            Mark::Comma => self.comma,
        };
        match (style, self.point, self.comma) {
            (Style::Given(mark), ..) => given(mark).ok_or_else(|| {
                format!(
                    "the amount {} does not use the decimal separator that --decimal gives",
                    cell()
                )
            }),
            (Style::Seen(mark), Some(_), Some(_)) => {
                given(mark).ok_or_else(|| not_a_number(self.cell))
            }
            (Style::SeenAlone(mark), Some(_), Some(_)) if self.cell.contains(mark.char()) => {
                given(mark).ok_or_else(|| not_a_number(self.cell))
            }
            (_, Some(point), Some(comma)) if point != comma => Err(format!(
                "the amount {} is ambiguous: it could be {} or {}. Write it as one of those, or pass --decimal point or --decimal comma",
                cell(),
                unmistakable(point.max(comma)),
                unmistakable(point.min(comma)),
            )),
            (_, point, comma) => point.or(comma).ok_or_else(|| not_a_number(self.cell)),
        }
    }
}

/// What is known of a column's decimal mark. The file's separator says nothing of it: Swiss sheets
/// have semicolons and points, and LibreOffice saves decimal commas between commas.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// By the user, for every cell.
    Given(Mark),
    /// In the cells that can be read only one way, for the rest.
    Seen(Mark),
    /// The same, where spaces or apostrophes set off the thousands. The other mark is then from another hand.
    SeenAlone(Mark),
    Unknown,
}

impl Style {
    pub(super) fn of<'a>(cells: impl Iterator<Item = &'a str>, terms: &Terms<'_>) -> Self {
        let (mut seen, mut is_alone) = (None, false);
        for number in cells.filter_map(|cell| Number::read(cell, terms)) {
            let digits =
                without_asset(number.cell, terms).trim_matches(|c: char| !c.is_ascii_digit());
            is_alone |= digits.contains(is_thin_separator);
            match number.mark().filter(|_| number.unit.is_empty()) {
                Some(own) if *seen.get_or_insert(own) != own => return Self::Unknown,
                _ => {}
            }
        }
        seen.map_or(
            Self::Unknown,
            if is_alone {
                Self::SeenAlone
            } else {
                Self::Seen
            },
        )
    }

    pub(super) fn has_points(self) -> bool {
        [Self::Given, Self::Seen, Self::SeenAlone]
            .iter()
            .any(|it| it(Mark::Point) == self)
    }
}

/// Whether `cell` is a number, alone or with a unit of money.
pub(super) fn is_amount(cell: &str, terms: &Terms<'_>) -> bool {
    Number::read(cell, terms).is_some_and(|it| it.unit.is_empty() || terms.is_unit(it.unit))
}

/// Whether `cell` is a number if a point marks decimals.
pub(super) fn reads_with_point(cell: &str, terms: &Terms<'_>) -> bool {
    is_amount(cell, terms) && Number::read(cell, terms).is_some_and(|it| it.point.is_some())
}

pub(super) fn not_a_number(cell: &str) -> String {
    format!("the amount {} is not a number", quote(cell))
}

/// A spelling of `amount` that has one reading.
fn unmistakable(amount: Amount) -> String {
    let text = amount.to_string();
    match text.split_once('.') {
        Some((_, decimals)) if decimals.len() == 3 => text + "0",
        _ => text,
    }
}

/// The asset's name may itself have digits, which must not be read as the amount's.
fn without_asset<'a>(cell: &'a str, terms: &Terms<'_>) -> &'a str {
    let (before, after) = (
        cell.split_once(char::is_whitespace),
        cell.rsplit_once(char::is_whitespace),
    );
    let rest = before
        .filter(|(unit, _)| terms.is_asset(unit))
        .map(|it| it.1);
    let rest = rest.or(after
        .filter(|(_, unit)| terms.is_asset(unit))
        .map(|it| it.0));
    rest.unwrap_or(cell)
}

fn is_thin_separator(c: char) -> bool {
    matches!(
        c,
        '\'' | '’' | 'ʼ' | '_' | ' ' | '\u{a0}' | '\u{2007}' | '\u{2009}' | '\u{202f}'
    )
}

/// `digits` as a plain decimal, if `mark` stands before its decimals and one other sign groups the rest.
fn plain(digits: &str, mark: Mark) -> Option<String> {
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let (whole, fraction) = digits.split_once(mark.char()).unwrap_or((digits, ""));
    let Some(separator) = whole.chars().find(|c| !c.is_ascii_digit()) else {
        return is_digits(fraction).then(|| format!("{whole}.{fraction}"));
    };
    let groups: Vec<_> = whole.split(separator).collect();
    let [first, middle @ .., last] = groups.as_slice() else {
        return None;
    };
    let is_in =
        |size| (1..=size).contains(&first.len()) && middle.iter().all(|it| it.len() == size);
    let is_number = (is_thin_separator(separator) || matches!(separator, '.' | ','))
        && groups.iter().copied().chain([fraction]).all(is_digits)
        && !first.starts_with('0')
        && last.len() == 3
        // India counts in lakhs and crores: 12,34,567.
        && (is_in(3) || (separator == ',' && is_in(2)));
    is_number.then(|| format!("{}.{fraction}", groups.concat()))
}
