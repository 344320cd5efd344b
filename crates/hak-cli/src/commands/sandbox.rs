//! `hak sandbox`.

use std::path::PathBuf;

use hak_sandbox::{Sandbox, ServeOptions, Server};
use hedera_agent_kit::config::sandbox_folder;
use hedera_agent_kit::{Error, Result};
use serde_json::json;

use crate::exit::Exit;
use crate::setup::Setup;
use crate::signal::Stop;
use crate::ui::style::{FAINT, GOOD, NAME, STRONG, paint};
use crate::ui::{self, Cell, Table};

const ACCOUNTS_SHOWN: usize = 3;

/// Serve the local Hedera network, for SDKs and other programs
///
/// This serves the same ledger that hak uses when you name no network. The ledger is kept in HAK_HOME.
/// With --json, the sandbox prints one line when it is ready, with its addresses and every funded account.
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak sandbox", "On the ports where SDKs expect a local node"),
    ("hak sandbox --ephemeral --port 0 --mirror-port 0 --json", "A fresh sandbox for a test"),
    ("hak sandbox --like mainnet", "With mainnet's nodes, TLS, throttles and delays"),
    ("hak sandbox reset", "Erase the ledger and start again"),
]))]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Action>,

    /// A gRPC port for a node; repeatable, and 0 picks a free one [default: 50211]
    #[arg(long, value_name = "N")]
    port: Vec<u16>,

    /// A port for the mirror node's REST API; repeatable, and 0 picks a free one [default: 5551]
    #[arg(long, value_name = "N")]
    mirror_port: Vec<u16>,

    /// The address to listen on. Whoever can reach it controls the ledger
    #[arg(long, value_name = "HOST", default_value = "127.0.0.1")]
    host: String,

    /// Start with a fresh ledger, and save nothing
    #[arg(long)]
    ephemeral: bool,

    /// Behave as a public network does, with its nodes, TLS, throttles and delays; keeps nothing
    #[arg(long, value_name = "NETWORK")]
    like: Option<Like>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Like {
    Mainnet,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Return the ledger to its initial state; budgets, approvals and idempotency keys start afresh with it
    Reset,
}

impl Args {
    pub(crate) async fn run(self, setup: &Setup) -> Result<Exit> {
        let folder = || Ok::<_, Error>(sandbox_folder(&setup.sources()?.environment.home()?));
        match (&self.action, self.ephemeral || self.like.is_some()) {
            (Some(Action::Reset), true) => {
                Err(Error::config("an ephemeral sandbox keeps nothing to reset"))
            }
            (Some(Action::Reset), false) => reset(setup, &folder()?),
            (None, true) => self.serve(setup, None).await,
            (None, false) => self.serve(setup, Some(folder()?)).await,
        }
    }

    async fn serve(self, setup: &Setup, folder: Option<PathBuf>) -> Result<Exit> {
        let sandbox = match (self.like, &folder) {
            (Some(Like::Mainnet), _) => Sandbox::like_mainnet(),
            (None, Some(folder)) => Sandbox::open(folder).map_err(explain)?,
            (None, None) => Sandbox::ephemeral(),
        };
        let mut options = ServeOptions::default();
        let or = |given: Vec<u16>, default| if given.is_empty() { default } else { given };
        options.host = self.host;
        options.ports = or(self.port, options.ports);
        options.mirror_ports = or(self.mirror_port, options.mirror_ports);
        let mut stop = Stop::listen()?;
        let server = sandbox.serve(options).await.map_err(explain)?;
        if setup.json {
            ui::print_bytes(format!("{}\n", server.ready_line()).as_bytes())?;
        } else {
            ui::print(&banner(&sandbox, &server, folder))?;
        }
        stop.requested().await;
        Ok(Exit::Success)
    }
}

fn reset(setup: &Setup, folder: &std::path::Path) -> Result<Exit> {
    Sandbox::reset(folder).map_err(explain)?;
    if setup.json {
        ui::print_json(&json!({ "reset": true, "folder": folder.to_string_lossy() }))?;
    } else {
        ui::print(&format!(
            "{} The sandbox in {} is back in its initial state.",
            paint(GOOD, "✓"),
            ui::clean(&folder.to_string_lossy())
        ))?;
    }
    Ok(Exit::Success)
}

fn explain(error: hak_sandbox::Error) -> Error {
    let advice = match &error {
        hak_sandbox::Error::Listen { source, .. }
            if source.kind() == std::io::ErrorKind::AddrInUse =>
        {
            "; stop the program that is using the port, or choose other ports with --port and --mirror-port (0 picks a free one)"
        }
        hak_sandbox::Error::Open { .. } | hak_sandbox::Error::Storage(_) => {
            "; check HAK_HOME, or start afresh with `hak sandbox reset`"
        }
        _ => "",
    };
    Error::new("SANDBOX_FAILED", format!("{error}{advice}"))
}

fn banner(sandbox: &Sandbox, server: &Server, folder: Option<PathBuf>) -> String {
    let mut places = Table::new(&[]).indented(2);
    for (address, node) in server.nodes() {
        places.row([
            Cell::styled(FAINT, format!("Node {node}")),
            Cell::styled(NAME, address),
        ]);
    }
    places.row([
        Cell::styled(FAINT, "Mirror"),
        Cell::styled(NAME, server.mirror_url()),
    ]);
    places.row([
        Cell::styled(FAINT, "Ledger"),
        Cell::plain(folder.map_or("in memory".to_owned(), |folder| {
            folder.display().to_string()
        })),
    ]);

    let accounts = sandbox.accounts();
    let mut keys = Table::new(&[]).indented(2);
    for account in accounts.iter().take(ACCOUNTS_SHOWN) {
        keys.row([
            Cell::styled(NAME, &account.account_id),
            Cell::plain(&account.private_key),
        ]);
    }
    let more = format!(
        "--json lists all {} accounts. Their keys are public: never use one on a real network.",
        accounts.len()
    );
    format!(
        "{} {}\n{places}\n{}\n{keys}  {}",
        paint(GOOD, "✓"),
        paint(STRONG, "The sandbox is ready. Ctrl-C stops it."),
        paint(STRONG, "Funded accounts"),
        paint(FAINT, &more)
    )
}
