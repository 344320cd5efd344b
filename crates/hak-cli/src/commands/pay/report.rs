//! A payroll's result, by the lines of its file.

use std::collections::HashMap;

use hedera_agent_kit::{Address, Amount, Error, Names, Result, ToolResult, codes};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::commands::call::describe_with;
use crate::payroll::{Payroll, Problem};
use crate::ui::style::{BAD, FAINT, GOOD, WARN};
use crate::ui::{self, Cell, Table};

pub(super) struct Report<'a> {
    file: &'a str,
    asset: &'a str,
    /// That of each row that has none.
    memo: Option<&'a str>,
    names: &'a Names,
    payroll: &'a Payroll,
    /// Those that the tool found.
    problems: Vec<Problem>,
}

/// What became of one row.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Outcome {
    #[serde(skip_deserializing)]
    line: Option<usize>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    account_id: Address,
    /// What the call had in place of the account's id.
    #[serde(skip_serializing)]
    address: Option<Address>,
    #[serde(default, skip_serializing)]
    memo: String,
    amount: Amount,
    status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    transaction_id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl<'a> Report<'a> {
    pub(super) fn new(
        file: &'a str,
        asset: &'a str,
        memo: Option<&'a str>,
        names: &'a Names,
        payroll: &'a Payroll,
    ) -> Self {
        Self {
            file,
            asset,
            memo,
            names,
            payroll,
            problems: Vec::new(),
        }
    }

    pub(super) fn add_problems_of(&mut self, result: &ToolResult) {
        let found = result
            .raw()
            .get("details")
            .and_then(|it| it["problems"].as_array());
        for problem in found.into_iter().flatten() {
            let row = |key: &str| {
                let number = usize::try_from(problem[key].as_u64()?).ok()?;
                self.payroll.rows.get(number.checked_sub(1)?)
            };
            let text = |key: &str| problem[key].as_str().unwrap_or_default().to_owned();
            self.problems.push(Problem {
                line: row("row").map(|it| it.line),
                code: text("code"),
                problem: text("problem"),
                same_as_line: row("sameAs").map(|it| it.line),
            });
        }
    }

    pub(super) fn has_problems_of_the_tool(&self) -> bool {
        !self.problems.is_empty()
    }

    /// `result` is that of a dry run if the file has rows that could not be read.
    pub(super) fn print(&self, json: bool, result: Option<&ToolResult>) -> Result<()> {
        let mut problems: Vec<_> = self.payroll.problems.iter().chain(&self.problems).collect();
        problems.sort_by_key(|it| it.line.unwrap_or(usize::MAX));
        match result {
            Some(result) if problems.is_empty() => self.print_result(json, result),
            _ => self.print_problems(json, result, &problems),
        }
    }

    fn print_problems(
        &self,
        json: bool,
        result: Option<&ToolResult>,
        problems: &[&Problem],
    ) -> Result<()> {
        let code = result.and_then(ToolResult::error_code);
        let code = code.filter(|_| self.payroll.problems.is_empty());
        let code = code.unwrap_or(codes::INVALID_PARAMS).to_owned();
        let mut lines = vec![format!(
            "Nothing was paid: {} has {}.",
            self.file,
            ui::count(problems.len(), "problem")
        )];
        for Problem {
            line,
            problem,
            same_as_line,
            ..
        } in problems
        {
            let place = line.map_or("the whole list".to_owned(), |it| format!("line {it}"));
            let first = same_as_line
                .map(|it| format!(" (line {it}); if both are meant, pass --allow-repeats"));
            lines.push(format!(
                "{place}: {}{}",
                ui::one_line(problem),
                first.unwrap_or_default()
            ));
        }
        let error = Error::new(code, lines.join("\n"));
        let refusal =
            ToolResult::from(error.with_detail("problems", serde_json::to_value(problems)?));
        ui::answer(json, &refusal, || describe(&refusal))
    }

    fn print_result(&self, json: bool, result: &ToolResult) -> Result<()> {
        let earlier = || result.raw().get("details")?["result"]["raw"].get("rows");
        let Some(rows) = result.raw().get("rows").or_else(earlier) else {
            return ui::answer(json, result, || describe(result));
        };
        let rows = self.placed(Vec::deserialize(rows)?);
        if json {
            return ui::print_json(&with_rows(result, &rows));
        }
        let mut table = Table::new(&["Line", "Payee", self.asset, "Status", "Transaction", ""]);
        for row in &rows {
            let style = match row.status.as_str() {
                "paid" => GOOD,
                "unpaid" => BAD,
                "skipped" => FAINT,
                _ => WARN,
            };
            table.row([
                Cell::plain(row.line.map(|it| it.to_string()).unwrap_or_default()).right(),
                Cell::plain(self.names.show_account(row.account_id)),
                Cell::plain(row.amount).right(),
                Cell::styled(style, &row.status),
                Cell::styled(FAINT, row.transaction_id.as_deref().unwrap_or_default()),
                Cell::plain(row.reason.as_deref().unwrap_or_default()),
            ]);
        }
        ui::print(&format!("{table}\n{}", describe(result)))?;
        let has_failed = |it: &Outcome| it.status == "unpaid" && it.transaction_id.is_some();
        if rows.iter().any(has_failed) && rows.iter().any(|it| it.status == "paid") {
            let advice = "If a row must be corrected, pay the whole corrected file with --paid-rows skip and a new --idempotency-key.";
            ui::note(advice);
        }
        Ok(())
    }

    /// Gives each outcome its line. A result may be that of an earlier call, whose rows had another
    /// order or spelling, so one that no line matches gets none.
    fn placed(&self, mut outcomes: Vec<Outcome>) -> Vec<Outcome> {
        let mut unplaced = HashMap::<_, Vec<_>>::new();
        for row in self.payroll.rows.iter().rev() {
            let memo = row.memo.as_deref().or(self.memo).unwrap_or_default();
            let alike = unplaced.entry((row.account_id, row.amount, memo.to_owned()));
            alike.or_default().push(row);
        }
        for outcome in &mut outcomes {
            let mut spellings = outcome.address.into_iter().chain([outcome.account_id]);
            let row = spellings.find_map(|payee| {
                let same = (payee, outcome.amount, outcome.memo.clone());
                unplaced.get_mut(&same)?.pop()
            });
            outcome.line = row.map(|it| it.line);
            let name = self.names.of_account(outcome.account_id);
            outcome.account_id = row.map_or(outcome.account_id, |it| it.account_id);
            outcome.name = (name.or(self.names.of_account(outcome.account_id))).map(str::to_owned);
        }
        outcomes.sort_by_key(|it| it.line.unwrap_or(usize::MAX));
        outcomes
    }
}

fn describe(result: &ToolResult) -> String {
    describe_with(result, &ui::wording::for_payroll(result.human_message()))
}

/// `result` as JSON, with `rows` in place of the tool's own.
fn with_rows<'a>(result: &'a ToolResult, rows: &'a [Outcome]) -> impl Serialize + 'a {
    #[derive(Serialize)]
    struct Raw<'a> {
        #[serde(flatten)]
        rest: Map<String, Value>,
        rows: &'a [Outcome],
    }
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Answer<'a> {
        raw: Raw<'a>,
        human_message: &'a str,
    }
    let rest = result.raw().iter().filter(|(key, _)| *key != "rows");
    let rest = rest
        .map(|(key, value)| (key.clone(), value.clone()))
        .collect();
    Answer {
        raw: Raw { rest, rows },
        human_message: result.human_message(),
    }
}
