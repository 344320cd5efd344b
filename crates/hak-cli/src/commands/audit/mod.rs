//! `hak audit`.

mod verify;

use clap::ValueEnum;
use clap::builder::PossibleValuesParser;
use hedera_agent_kit::store::{AuditQuery, Store};
use hedera_agent_kit::{Error, Result, Toolkit, TransactionId};

use crate::args::ToolkitArgs;
use crate::audit_entry::{self, Entry, table};
use crate::exit::Exit;
use crate::setup::Setup;
use crate::{spreadsheet, ui};

const PAGE: u32 = 1000;
const OUTCOMES: [&str; 26] = [
    "success",
    "prepared",
    "blocked",
    "invalid",
    "failed",
    "pending",
    "unknown",
    "partial",
    "undelivered",
    "replayed",
    "approved",
    "denied",
    "resolved",
    "already_paid",
    "abandoned",
    "paused",
    "resumed",
    "contract_paused",
    "contract_resumed",
    "sealed",
    "applied",
    "approver_added",
    "approver_removed",
    "key_rotated",
    "overridden",
    "wrong_passphrase",
];

/// Read, check or export the audit trail of every call, refusals included
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak audit list --outcome blocked", "What the policies refused"),
    ("hak audit verify", "Exit 1 if an entry was changed or removed"),
    ("hak audit export --format csv > audit.csv", "For a spreadsheet"),
]))]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Action>,

    #[command(flatten)]
    toolkit: ToolkitArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the latest entries, oldest first (the default)
    List {
        /// How many to show
        #[arg(long, short = 'n', value_name = "N", default_value_t = LISTED)]
        limit: u32,

        #[command(flatten)]
        filter: Filter,
    },
    Verify(verify::Args),
    /// Write every entry to standard output, oldest first
    Export {
        /// JSON Lines or CSV
        #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Jsonl)]
        format: Format,

        #[command(flatten)]
        filter: Filter,
    },
}

const LISTED: u32 = 100;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    #[value(aliases = ["json", "ndjson"])]
    Jsonl,
    Csv,
}

#[derive(clap::Args, Default)]
struct Filter {
    /// Only calls of this tool
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,

    /// Only this outcome
    #[arg(long, ignore_case = true, value_parser = PossibleValuesParser::new(OUTCOMES))]
    outcome: Option<String>,

    /// Only entries that name this transaction
    #[arg(long, value_name = "ID")]
    transaction: Option<TransactionId>,

    /// Only entries after this sequence number
    #[arg(long, value_name = "N")]
    after: Option<u64>,

    /// Include entries for other ledgers in the same store, such as the sandbox before it was reset
    #[arg(long)]
    all_ledgers: bool,
}

impl Args {
    pub(crate) fn exports(&self) -> bool {
        matches!(self.action, Some(Action::Export { .. }))
    }

    pub(crate) async fn run(mut self, setup: &Setup) -> Result<Exit> {
        // A filter here, which may name an agent that has left the configuration or was never in it.
        let agent = self.toolkit.agent.take();
        let records = setup.reader(&self.toolkit)?;
        let store = records.store().as_ref();
        match self.action.unwrap_or(Action::List {
            limit: LISTED,
            filter: Filter::default(),
        }) {
            Action::List { limit, filter } => {
                list(
                    setup,
                    store,
                    AuditQuery {
                        limit,
                        ..filter.query(setup, &records, agent).await?
                    },
                )
                .await
            }
            Action::Verify(args) => args.run(setup, store, &setup.config(&self.toolkit)?).await,
            Action::Export {
                format: Format::Csv,
                ..
            } if setup.json => Err(Error::config(
                "--json and --format csv ask for different things; drop one",
            )),
            Action::Export { format, filter } => {
                export(store, filter.query(setup, &records, agent).await?, format).await
            }
        }
    }
}

impl Filter {
    async fn query(
        self,
        setup: &Setup,
        records: &Toolkit,
        agent: Option<String>,
    ) -> Result<AuditQuery> {
        let tool = match self.tool {
            Some(name) => Some(
                setup
                    .catalogue()?
                    .tool(&name)
                    .map_or(name.clone(), |tool| tool.spec.method.clone()),
            ),
            None => None,
        };
        Ok(AuditQuery {
            ledger: if self.all_ledgers {
                None
            } else {
                Some(records.ledger().await?)
            },
            agent,
            tool,
            outcome: self.outcome.map(|outcome| outcome.to_lowercase()),
            transaction_id: self.transaction.map(|id| id.to_string()),
            after: self.after,
            ..AuditQuery::default()
        })
    }
}

async fn list(setup: &Setup, store: &dyn Store, query: AuditQuery) -> Result<Exit> {
    let limit = query.limit as usize;
    let mut entries = store
        .audit(AuditQuery {
            limit: query.limit.saturating_add(1),
            ..query
        })
        .await?;
    let has_more = entries.len() > limit;
    entries.truncate(limit);
    entries.reverse();
    if setup.json {
        ui::print_json(&entries.iter().map(Entry::new).collect::<Vec<_>>())?;
    } else if entries.is_empty() && !has_more {
        ui::note("The audit trail has no such entries.");
    } else {
        ui::print(&table(&entries, true).to_string())?;
    }
    if has_more {
        ui::note(&format!(
            "These are the latest {limit} entries. Use --limit to see more, or `hak audit export` to get them all."
        ));
    }
    Ok(Exit::Success)
}

async fn export(store: &dyn Store, mut query: AuditQuery, format: Format) -> Result<Exit> {
    (query.ascending, query.limit) = (true, PAGE);
    if format == Format::Csv {
        ui::print_bytes(&spreadsheet::heading(&audit_entry::COLUMNS))?;
    }
    loop {
        let page = store.audit(query.clone()).await?;
        let Some(last) = page.last() else {
            return Ok(Exit::Success);
        };
        query.after = Some(last.sequence);
        let bytes = match format {
            Format::Csv => spreadsheet::rows(page.iter().map(audit_entry::columns))?,
            Format::Jsonl => audit_entry::json_lines(&page)?,
        };
        ui::print_bytes(&bytes)?;
    }
}
