//! What a column's heading says that it holds. Words are in lower case, without accents.

use heck::ToSnakeCase;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::terms::{Terms, is_symbol};

const ACCOUNT: &str = "account accounts acct acc address addr wallet id hedera evm konto kontonummer adresse \
    compte cuenta direccion conta conto rekening";
const NAME: &str = "payee payees recipient recipients receiver beneficiary name names contact employee staff \
    person vendor supplier contractor member worker who destination dest empfanger empfaenger mitarbeiter nom \
    beneficiaire destinataire nombre beneficiario destinatario empleado nome naam ontvanger";
const AMOUNT: &str = "amount amounts amt sum total pay payable payment payout salary wage wages net gross value \
    betrag summe gehalt lohn netto brutto montant somme salaire importe monto cantidad salario valor importo \
    bedrag kwota belopp";
/// What only the amount to pay is called. A salary or a total may be before deductions.
const PLAIN_AMOUNT: &str = "amount amounts amt net payable payout betrag netto montant importe monto importo bedrag \
    kwota belopp";
/// What is left to pay.
const REST: &str = "net neto netto due owed outstanding home";
/// The surest first.
const MEMO: [&str; 3] = [
    "memo memos",
    "reference ref verwendungszweck referenz referencia concepto libelle causale",
    "description message note notes purpose beschreibung descripcion omschrijving",
];
const CURRENCY: &str =
    "currency ccy asset token coin unit symbol wahrung waehrung devise moneda moeda valuta";
/// Numbers that are no money.
const COUNT: &str = "id no nr num number count hours hrs days day week month year date period rate code grade \
    age zip phone percent invoice ref reference type method status frequency";
/// A column of accounts that are not to be paid.
const OTHER_PARTY: &str =
    "from source sender payer debit manager approver approved old previous token asset";
const TOTAL: &str = "total totals subtotal sum summe gesamt gesamtsumme gesamtbetrag zwischensumme somme suma \
    totaal totale razem";
/// Words that change nothing.
const FILLER: &str = "to be in en of the for due full payment transfer transaction tx txn public optional required \
    send monthly payroll january february march april may june july august september october november december \
    jan feb mar apr jun jul aug sep sept oct nov dec";
const SCALE: &str = "thousand thousands million millions k m base smallest";
const MAX_BYTES: usize = 120;

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Heading {
    Account,
    Name,
    Amount(Measure),
    /// The lower, the surer.
    Memo(usize),
    Currency,
    Count,
    OtherParty,
    Other,
}

/// What else the heading of an amount says.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Measure {
    Nothing,
    Asset,
    /// A unit that is not the asset.
    Unit(String),
    /// A word that could make it some other amount, as in "Tax amount".
    Word(String),
}

impl Heading {
    pub(super) fn of(cell: &str, terms: &Terms<'_>) -> Self {
        let (words, names_asset) = without_asset(cell, terms);
        let has = |list: &str| words.iter().any(|word| is_in(list, word));
        let stray = |lists: &[&str]| {
            let is_known = |word: &str| is_filler(word) || lists.iter().any(|it| is_in(it, word));
            words.iter().find(|word| !is_known(word))
        };
        let is_just = |list: &str, also: &str| has(list) && stray(&[list, also]).is_none();
        let is_payee = stray(&[ACCOUNT, NAME, "no nr num number or"]).is_none();
        let unit = foreign_unit(cell, terms);

        if is_just(CURRENCY, "id code name") && !names_asset {
            Self::Currency
        } else if is_payee && has(ACCOUNT) {
            Self::Account
        } else if (is_payee && has(NAME))
            || (is_just("to", "pay paid") && words.last().is_some_and(|it| it == "to"))
        {
            Self::Name
        } else if let Some(rank) = MEMO.iter().position(|list| is_just(list, "text no number")) {
            Self::Memo(rank)
        } else if has(COUNT) || cell == "#" {
            Self::Count
        } else if has(AMOUNT)
            || (names_asset && stray(&[]).is_none())
            || (unit.is_some() && words.len() == 1)
        {
            Self::Amount(match (unit, stray(&[AMOUNT, "token tokens"])) {
                (Some(unit), _) => Measure::Unit(unit),
                (None, Some(word)) => Measure::Word(word.clone()),
                (None, None) if names_asset => Measure::Asset,
                (None, None) => Measure::Nothing,
            })
        } else if has(OTHER_PARTY) {
            Self::OtherParty
        } else {
            Self::Other
        }
    }

    pub(super) fn is_payee(&self) -> bool {
        matches!(self, Self::Account | Self::Name)
    }

    pub(super) fn is_amount(&self) -> bool {
        matches!(self, Self::Amount(_))
    }
}

/// Whether a column of numbers, headed `cell`, could be what is to be paid rather than the one headed `amount`.
pub(super) fn rivals(cell: &str, heading: &Heading, amount: &str, terms: &Terms<'_>) -> bool {
    let has = |cell, list| words(cell).iter().any(|word| is_in(list, word));
    let is_plain = !has(amount, "gross brutto")
        && (has(amount, PLAIN_AMOUNT) || without_asset(amount, terms).1);
    match heading {
        Heading::Other | Heading::Count if has(cell, REST) && !has(cell, "date day days") => true,
        Heading::Other => !is_plain,
        Heading::Count => !is_plain && has(cell, AMOUNT),
        _ => false,
    }
}

/// A unit or a multiplier in a heading, other than the asset.
pub(super) fn foreign_unit(cell: &str, terms: &Terms<'_>) -> Option<String> {
    let is_foreign = |word: &String| {
        terms.is_unit(word) || is_in(SCALE, word) || word.starts_with("000") || word == "1000"
    };
    let unit = without_asset(cell, terms).0.into_iter().find(is_foreign);
    unit.map(|it| it.to_uppercase())
}

/// Whether a cell labels the sum of other rows.
pub(super) fn is_total(cell: &str, terms: &Terms<'_>) -> bool {
    let (words, _) = without_asset(cell, terms);
    let fits = |word: &String| {
        is_filler(word)
            || [TOTAL, AMOUNT, "grand sub sous general all"]
                .iter()
                .any(|it| is_in(it, word))
    };
    words.iter().any(|word| is_in(TOTAL, word)) && words.iter().all(fits)
}

/// Whether two headings are the same, whatever their case and punctuation.
pub(super) fn is_same(left: &str, right: &str) -> bool {
    left == right
        || Some(words(left).concat())
            .is_some_and(|it| !it.is_empty() && it == words(right).concat())
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

fn is_filler(word: &str) -> bool {
    is_in(FILLER, word) || word.bytes().all(|byte| byte.is_ascii_digit())
}

/// The words of `cell` but for the asset's name, and whether it had that.
fn without_asset(cell: &str, terms: &Terms<'_>) -> (Vec<String>, bool) {
    let mut all = words(cell);
    let count = all.len();
    for unit in terms
        .units
        .iter()
        .map(|it| words(it))
        .filter(|it| !it.is_empty())
    {
        if let Some(at) = all.windows(unit.len()).position(|it| it == unit) {
            all.drain(at..at + unit.len());
        }
    }
    let names_asset = all.len() < count;
    (all, names_asset)
}

fn words(cell: &str) -> Vec<String> {
    if cell.len() > MAX_BYTES {
        return Vec::new();
    }
    let bare: String = cell.nfd().filter(|c| !is_combining_mark(*c)).collect();
    let snake = bare.to_snake_case();
    let words = snake
        .split('_')
        .filter(|it| !it.is_empty())
        .flat_map(unglued);
    let symbols = cell.chars().filter(|c| is_symbol(*c)).map(String::from);
    let percent = cell.contains('%').then(|| "percent".to_owned());
    words
        .map(str::to_owned)
        .chain(symbols)
        .chain(percent)
        .collect()
}

/// `accountid` as its two words.
fn unglued(word: &str) -> Vec<&str> {
    let is_known = |word: &str| {
        let lists = [
            ACCOUNT,
            NAME,
            AMOUNT,
            MEMO[0],
            CURRENCY,
            TOTAL,
            FILLER,
            "hbar usd number",
        ];
        lists.iter().any(|it| is_in(it, word))
    };
    let mut halves = (2..word.len()).filter_map(|at| word.split_at_checked(at));
    match halves.find(|(first, second)| is_known(first) && is_known(second)) {
        Some((first, second)) if !is_known(word) => vec![first, second],
        _ => vec![word],
    }
}
