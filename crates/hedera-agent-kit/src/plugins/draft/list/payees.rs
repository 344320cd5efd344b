//! HBAR or a fungible token from one account to any number of payees.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use hak_core::{Asset, Blamed, HBAR_DECIMALS, ListedPayee, Obstacle, Plan, StepOutcome};

use super::problems::Problems;
use super::roll::{self, Gift, Roll, Status};
use crate::plugins::draft::payment::{
    Balances, PAYEES_PER_TRANSFER, airdrop_of, payees_in_words, token_list, transfer_of, worth,
};
use crate::plugins::draft::prelude::*;
use crate::plugins::draft::{body, fungible_decimals, recipient_problem, recipients};

const MAX_MEMO_BYTES: usize = 100;

/// Says whether a recipient has been paid these base units of an asset.
pub(crate) type IsPaid<'a> = &'a mut dyn FnMut(Address, Asset, u128) -> bool;

/// A list as a tool's parameters give it.
pub(crate) struct ListOrder {
    /// The parameter that holds `rows`.
    pub(crate) field: &'static str,
    /// Each payee, amount and memo.
    pub(crate) rows: Vec<(ListedPayee, Amount, Option<String>)>,
    /// `None` is HBAR.
    pub(crate) token: Option<EntityId>,
    pub(crate) source: Option<Address>,
    pub(crate) memo: Option<String>,
    pub(crate) allows_repeats: bool,
    pub(crate) way: Way,
}

#[derive(Clone, Copy)]
pub(crate) enum Way {
    Transfer,
    Airdrop,
}

/// A list whose accounts are resolved and whose amounts all fit the ledger. The journal keeps it, and
/// knows only which of its [`groups`](Self::groups) were paid, so those must never come out otherwise.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PayeeList {
    token_id: Option<EntityId>,
    decimals: u32,
    source_account_id: EntityId,
    transfers: Vec<Line>,
    /// The total, in display units.
    amount: Amount,
    transaction_memo: Option<String>,
    /// Whether payees who have no account are kept apart.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    separates_new_accounts: bool,
    /// The rows that an earlier call has paid.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    skipped: Vec<Line>,
    /// Whether the result lists every row.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) by_row: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    account_id: Address,
    /// The alias by which it was named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    address: Option<Address>,
    amount: Amount,
    /// In place of the list's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    memo: Option<String>,
    /// From 1. It is left out where it is the line's own place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    row: Option<usize>,
}

/// What one payee gets under one memo, however many lines that takes.
struct Credit<'a> {
    to: Address,
    memo: &'a str,
    units: u128,
    /// Each with its row.
    lines: Vec<(usize, &'a Line)>,
}

impl ListOrder {
    /// If any row cannot be used, the refusal also says what the ledger has against the others.
    pub(crate) async fn resolve(self, cx: &Context) -> Result<PayeeList> {
        let Self { field, token, .. } = self;
        let decimals = match token {
            Some(token) => fungible_decimals("tokenId", token, cx).await?,
            None => HBAR_DECIMALS,
        };
        let source = cx.account_or_default(self.source).await?;
        let payees: Vec<_> = self.rows.iter().map(|row| row.0.read(cx)).collect();
        let known = recipients(payees.iter().flatten().copied(), cx).await?;

        let (mut problems, mut transfers) = (Problems::default(), Vec::new());
        let mut first_rows = HashMap::new();
        for (index, ((_, amount, memo), payee)) in self.rows.into_iter().zip(payees).enumerate() {
            let row = index + 1;
            let mut note = |name: &str, problem: Option<String>| {
                let field = || format!("{field}[{index}].{name}");
                problem.map(|it| problems.invalid(row, field(), it))
            };
            let given = payee.as_ref().ok().copied();
            let payee = payee.map(|it| known.get(&it).copied().unwrap_or(it));
            let memo = memo.filter(|it| !it.trim().is_empty());
            let noted = [
                note("accountId", payee_problem(&payee, source, token)),
                note("amount", amount_problem(amount, decimals)),
                note("memo", memo.as_deref().and_then(memo_problem)),
            ];
            let (Ok(account_id), [None, None, None]) = (payee, noted) else {
                continue;
            };
            let memo = memo.filter(|it| Some(it) != self.memo.as_ref());
            let same = (account_id, amount.to_units(decimals)?, memo.clone());
            let first = *first_rows.entry(same).or_insert(row);
            if first != row && !self.allows_repeats {
                let what = format!("{} to {account_id}", worth(amount, token));
                problems.repeated(row, format!("{field}[{index}]"), first, &what);
                continue;
            }
            let row = (transfers.len() != index).then_some(row);
            transfers.push(Line {
                account_id,
                address: given.filter(|it| *it != account_id),
                amount,
                memo,
                row,
            });
        }

        let new = transfers.iter().filter(|it| it.account_id.id().is_none());
        let list = PayeeList {
            token_id: token,
            decimals,
            source_account_id: source,
            amount: total(&transfers, decimals),
            separates_new_accounts: new.count() > 1,
            transfers,
            transaction_memo: self.memo,
            skipped: Vec::new(),
            by_row: false,
        };
        (list.amount.to_units(decimals))
            .map_err(|error| Error::invalid_param(field, format!("the total of {error}")))?;
        if problems.is_empty() {
            return Ok(list);
        }
        // The rows that are known to be wrong are told of even if the mirror node is down.
        let found = Obstacle::find(&list.plan(self.way)?, cx).await;
        Err(list.refusal(problems, &found.unwrap_or_default()))
    }
}

fn payee_problem(
    payee: &Result<Address>,
    source: EntityId,
    token: Option<EntityId>,
) -> Option<String> {
    match payee {
        Ok(payee) => recipient_problem(*payee, Some(source.into()), token),
        Err(error) => Some(error.message().to_owned()),
    }
}

fn amount_problem(amount: Amount, decimals: u32) -> Option<String> {
    match amount.to_units(decimals) {
        Ok(0) => Some("the amount must be more than 0".to_owned()),
        Ok(_) => None,
        Err(error) => Some(error.message().to_owned()),
    }
}

fn memo_problem(memo: &str) -> Option<String> {
    if memo.contains('\0') {
        return Some("the memo has a NUL character, which Hedera does not allow".to_owned());
    }
    let size = memo.len();
    (size > MAX_MEMO_BYTES)
        .then(|| format!("the memo has {size} bytes; the limit is {MAX_MEMO_BYTES}"))
}

fn units(amount: Amount, decimals: u32) -> u128 {
    (amount.to_units(decimals)).map_or(0, |units| units.unsigned_abs().into())
}

fn total(lines: &[Line], decimals: u32) -> Amount {
    let each = lines.iter().map(|line| units(line.amount, decimals));
    Amount::from_units(each.fold(0, u128::saturating_add), decimals)
}

fn numbered(lines: &[Line]) -> impl Iterator<Item = (usize, &Line)> {
    (1..)
        .zip(lines)
        .map(|(place, line)| (line.row.unwrap_or(place), line))
}

impl PayeeList {
    /// By memo, and then in the order given. What a payee is paid does not depend on how the list
    /// falls into transactions.
    fn credits(&self) -> Vec<Credit<'_>> {
        let (mut places, mut credits) = (HashMap::new(), Vec::<Credit<'_>>::new());
        for (row, line) in numbered(&self.transfers) {
            let memo = line.memo.as_ref().or(self.transaction_memo.as_ref());
            let (to, memo) = (line.account_id, memo.map_or("", String::as_str));
            let place = *places.entry((to, memo)).or_insert(credits.len());
            if place == credits.len() {
                credits.push(Credit {
                    to,
                    memo,
                    units: 0,
                    lines: Vec::new(),
                });
            }
            if let Some(credit) = credits.get_mut(place) {
                credit.units += units(line.amount, self.decimals);
                credit.lines.push((row, line));
            }
        }
        credits.sort_by_key(|credit| credit.memo);
        credits
    }

    /// The credits of each transaction, in the order of its entries.
    fn groups<'a, 'b>(&self, credits: &'b [Credit<'a>]) -> Vec<Vec<&'b Credit<'a>>> {
        let one_new = self.separates_new_accounts;
        let groups = (credits.chunk_by(|a, b| a.memo == b.memo))
            .flat_map(|alike| super::groups(alike, PAYEES_PER_TRANSFER, one_new, |it| it.to));
        let in_order = |group: &'b [Credit<'a>]| {
            let mut group: Vec<_> = group.iter().collect();
            group.sort_by_key(|credit| credit.to);
            group
        };
        groups.map(in_order).collect()
    }

    pub(crate) fn has_several_transactions(&self) -> bool {
        self.groups(&self.credits()).len() > 1
    }

    pub(crate) fn plan(&self, way: Way) -> Result<Plan> {
        let credits = self.credits();
        let mut groups = self.groups(&credits).into_iter();
        let plan = groups.try_fold(Plan::default(), |plan, group| {
            plan.then(self.body(&group, way)?)
        })?;
        Ok(plan.independent())
    }

    fn body(&self, group: &[&Credit<'_>], way: Way) -> Result<pb::TransactionBody> {
        let mut balances = Balances::default();
        for credit in group {
            let units = i64::try_from(credit.units).unwrap_or(i64::MAX);
            balances.shift(self.source_account_id, credit.to, units)?;
        }
        let entries = balances.entries(false);
        let data = match (way, self.token_id) {
            (Way::Airdrop, Some(token)) => airdrop_of(token_list(token, self.decimals, entries)),
            (_, token) => transfer_of(token, self.decimals, entries),
        };
        Ok(body(data, group.first().map(|credit| credit.memo)))
    }

    /// The same list without the payees who have been paid.
    pub(crate) fn without(&self, is_paid: IsPaid<'_>) -> Self {
        let asset = self.token_id.map_or(Asset::Hbar, Asset::Token);
        let (mut paid, mut unpaid) = (BTreeMap::new(), BTreeMap::new());
        for credit in self.credits() {
            match is_paid(credit.to, asset, credit.units) {
                true => paid.extend(credit.lines),
                false => unpaid.extend(credit.lines),
            }
        }
        let lines = |lines: BTreeMap<usize, &Line>| -> Vec<_> {
            let line = |(row, line): (_, &Line)| Line {
                row: Some(row),
                ..line.clone()
            };
            lines.into_iter().map(line).collect()
        };
        let transfers = lines(unpaid);
        Self {
            amount: total(&transfers, self.decimals),
            transfers,
            skipped: lines(paid),
            ..self.clone()
        }
    }

    pub(crate) fn refusal(&self, mut problems: Problems, obstacles: &[Obstacle]) -> Error {
        let blamed = |(row, line): (_, &Line)| (Blamed::Payee(line.account_id.into()), row);
        problems.blame(obstacles, numbered(&self.transfers).map(blamed));
        problems.into_error()
    }

    fn roll<'a>(&'a self, steps: &'a [StepOutcome]) -> Roll<'a> {
        let mut roll = Roll::default();
        let mut add = |(row, line): (usize, &'a Line), outcome| {
            if let Some(entry) = roll.add(row, line.account_id, Gift::Amount(line.amount), outcome)
            {
                let memo = line.memo.as_ref().or(self.transaction_memo.as_ref());
                (entry.address, entry.memo) = (line.address, memo.map(String::as_str));
            }
        };
        for (step, group) in self.groups(&self.credits()).iter().enumerate() {
            for (place, credit) in group.iter().enumerate() {
                let outcome = roll::outcome_of(steps, step, place);
                credit.lines.iter().for_each(|it| add(*it, Some(outcome)));
            }
        }
        numbered(&self.skipped).for_each(|line| add(line, None));
        roll.sorted()
    }

    /// What became of each row. `verb` says how they were paid, and `advice` what to do about the rest.
    pub(crate) fn report(&self, steps: &[StepOutcome], verb: &str, advice: &str) -> Output {
        if roll::is_deferred(steps) {
            return Output::default();
        }
        let roll = self.roll(steps);
        let each = roll.with(Status::Paid).map(|entry| match entry.gift {
            Gift::Amount(amount) => units(amount, self.decimals),
            Gift::SerialNumber(_) => 0,
        });
        let amount = Amount::from_units(each.sum(), self.decimals);
        // Ids alone, so that a long payroll does not fill a model's context.
        let paid: Vec<_> = roll.with(Status::Paid).map(|it| it.account_id).collect();
        let lead = format!(
            "{verb} {} to {} of {} payees.",
            worth(amount, self.token_id),
            paid.len(),
            self.transfers.len()
        );
        let report = roll.report(lead, advice);
        let report = report.with("paidAmount", amount).with("paid", paid);
        match self.by_row {
            true => report.with("rows", roll.rows()),
            false => report,
        }
    }

    pub(crate) fn recipients(&self) -> BTreeSet<Address> {
        self.transfers.iter().map(|line| line.account_id).collect()
    }

    /// Who sent how much to whom, after `verb`.
    pub(crate) fn in_words(&self, verb: &str) -> Output {
        let rows: Vec<_> = (self.transfers.iter().map(|it| (it.account_id, it.amount))).collect();
        let (total, to) = (worth(self.amount, self.token_id), payees_in_words(&rows));
        let from = self.source_account_id;
        Output::new(format!("{verb} {total} from {from} to {to}."))
    }
}
