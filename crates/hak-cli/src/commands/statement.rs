//! `hak statement`.

use clap::ValueEnum;
use hedera_agent_kit::{Error, Result};

use crate::args::ToolkitArgs;
use crate::exit::Exit;
use crate::setup::Setup;
use crate::statement::{self, Period};
use crate::ui::{self, Progress};

/// List every movement in and out of the account, checked against the mirror node's balances
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak statement --from today", "What has moved today"),
    ("hak statement --from 2026-03-01 --to 2026-03-31 --format csv > march.csv", "A month, for a spreadsheet"),
]))]
pub(crate) struct Args {
    /// The first day, month or moment [default: the account's creation]
    #[arg(long, value_name = "DATE")]
    from: Option<String>,

    /// The last day or month, which is included, or the moment at which to stop [default: now]
    #[arg(long, value_name = "DATE")]
    to: Option<String>,

    /// The time zone of the dates and times, such as Europe/Berlin or UTC [default: this machine's]
    #[arg(long, value_name = "ZONE", alias = "timezone")]
    time_zone: Option<String>,

    /// What to print [default: table]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Format>,

    #[command(flatten)]
    toolkit: ToolkitArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Table,
    Csv,
    Json,
}

impl Args {
    pub(crate) async fn run(self, setup: &Setup) -> Result<Exit> {
        let format = match (self.format, setup.json) {
            (None | Some(Format::Json), true) => Format::Json,
            (Some(_), true) => {
                return Err(Error::config(
                    "--json and --format ask for different things; drop one",
                ));
            }
            (format, false) => format.unwrap_or(Format::Table),
        };
        let kit = setup.reader(&self.toolkit)?;
        let period = Period::parse(
            self.from.as_deref(),
            self.to.as_deref(),
            self.time_zone.as_deref(),
            kit.context().now(),
        )?;
        let progress = Progress::new("Reading the mirror node");
        let statement = (progress.during(kit.statement(period.from, period.to))).await?;

        let printed = match format {
            Format::Table => ui::print(&statement::table(&statement, &period)),
            Format::Csv => ui::print_bytes(&statement::csv(&statement, &period)?),
            Format::Json => ui::print_json(&statement),
        };
        statement.warnings.iter().for_each(|it| ui::warn(it));
        for difference in statement::differences(&statement) {
            ui::report(&Error::msg(difference));
        }
        printed.map(|()| Exit::of_check(statement.is_balanced))
    }
}
