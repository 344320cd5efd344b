//! `hak pay`.

mod report;

use std::path::PathBuf;

use hedera_agent_kit::tool_names::BULK_TRANSFER_TOOL;
use hedera_agent_kit::{EntityId, Error, Result, Status, codes};
use serde::Serialize;

use self::report::Report;
use super::call::Options;
use crate::exit::Exit;
use crate::payroll::{Hints, Row, Sheet, Terms};
use crate::setup::Setup;
use crate::ui;

/// Pay each row of a CSV file
///
/// Each row has a payee (a contact or an account id), an amount and an optional memo. Save the file
/// from any spreadsheet, with at most 10,000 rows and 4 MiB. If any row is wrong, hak pays nothing and
/// lists each wrong row by its line number. If a payroll is interrupted, run the same command again to
/// finish it. The exit codes are those of `hak call`.
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak pay march.csv --asset USDC --dry-run", "Check every row, and sign nothing"),
    ("hak pay march.csv --asset USDC --idempotency-key payroll-march", "Pay each row once, however often this is run"),
    ("hak pay march.csv --asset USDC --idempotency-key payroll-march-2 --paid-rows skip", "Pay a corrected file, leaving out the rows that the first run paid"),
]))]
pub(crate) struct Args {
    /// The CSV file, or - for standard input
    file: PathBuf,

    /// The asset to pay in: HBAR, a name under [tokens], or a token's id
    #[arg(long, value_name = "NAME")]
    asset: String,

    /// A public memo for each row that has no memo of its own
    #[arg(long, value_name = "TEXT")]
    memo: Option<String>,

    /// Pay a row even if it is the same as another row
    #[arg(long)]
    allow_repeats: bool,

    /// What to do with rows that an unfinished payroll has paid
    #[arg(long, value_name = "WHAT")]
    paid_rows: Option<PaidRows>,

    #[command(flatten)]
    options: Options,

    #[command(flatten)]
    hints: Hints,
}

#[derive(Clone, Copy, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
enum PaidRows {
    /// Leave those rows out, because this file corrects that payroll
    Skip,
    /// Pay those rows again, because this is a different payroll
    #[value(alias = "pay_again")]
    PayAgain,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Params<'a> {
    transfers: &'a [Row],
    token_id: Option<EntityId>,
    transaction_memo: Option<&'a str>,
    allow_repeats: Option<bool>,
    paid_rows: Option<PaidRows>,
    by_row: bool,
}

impl Args {
    pub(crate) async fn run(mut self, setup: &Setup) -> Result<Exit> {
        let sheet = Sheet::open(&self.file)?;
        self.options.load_every_plugin(setup)?;
        let session = self.options.open(setup, BULK_TRANSFER_TOOL).await?;
        session.kit.refresh().await?;
        let cx = session.kit.current().context();
        let token = (cx.token_or_hbar(&self.asset)).map_err(|it| it.for_param("--asset"))?;
        let (file, terms) = (
            sheet.name.clone(),
            Terms::new(cx.names(), cx.network(), token),
        );
        let payroll = sheet.read(&terms, &self.hints)?;
        payroll.notes.iter().for_each(|it| ui::note(it));

        let mut report = Report::new(
            &file,
            terms.asset(),
            self.memo.as_deref(),
            cx.names(),
            &payroll,
        );
        let is_sound = payroll.problems.is_empty();
        if payroll.rows.is_empty() {
            return report.print(setup.json, None).map(|()| Exit::Usage);
        }
        // The rows that could be read are still checked, so that one run names all that is wrong.
        let params = self.params(&payroll.rows, token)?;
        let Some(result) = session.call(params, !is_sound).await? else {
            return Ok(Exit::Unsettled);
        };
        if result.error_code() == Some(codes::UNKNOWN_TOOL) {
            return Err(Error::new(
                codes::UNKNOWN_TOOL,
                format!(
                    "{BULK_TRANSFER_TOOL}, which hak pay calls, is not offered here; add \"payments\" to `plugins` in hak.toml, and run `hak apply`"
                ),
            ));
        }
        report.add_problems_of(&result);
        if !is_sound {
            if result.status() == Status::Error && !report.has_problems_of_the_tool() {
                let cause = result.text("error").unwrap_or_default();
                ui::warn(&format!("the other rows would be refused too: {cause}"));
            }
            session.kit.shutdown().await;
            return report
                .print(setup.json, Some(&result))
                .map(|()| Exit::Usage);
        }
        Ok(session
            .finish(&result, |it| report.print(setup.json, Some(it)))
            .await)
    }

    fn params(&self, rows: &[Row], token_id: Option<EntityId>) -> Result<String> {
        Ok(serde_json::to_string(&Params {
            transfers: rows,
            token_id,
            transaction_memo: self.memo.as_deref(),
            allow_repeats: self.allow_repeats.then_some(true),
            paid_rows: self.paid_rows,
            by_row: true,
        })?)
    }
}
