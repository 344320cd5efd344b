//! The command line as a whole.

use std::path::PathBuf;

use clap::Parser;
use clap::builder::Styles;

use super::Command;
use crate::exit::Exit;
use crate::ui::{self, style};

const STYLES: Styles = Styles::styled()
    .header(style::STRONG)
    .usage(style::STRONG)
    .literal(style::NAME)
    .placeholder(style::PLAIN);

/// Hedera tools for an AI agent, behind policies that judge the transaction that will be signed.
///
/// With no configuration, hak runs on a sandbox of its own, where no real money can move.
#[derive(Parser)]
#[command(name = "hak", version, styles = STYLES, max_term_width = 100, after_help = ui::examples(&[
    ("hak demo", "See payments pass and others refused"),
    ("hak init", "Write safe limits, and connect an MCP client"),
    ("hak tools transfer_hbar", "Read a tool's parameters"),
    ("hak call get_hbar_balance_query", "Run a tool"),
]))]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,

    /// Print the result as JSON
    #[arg(long, global = true, display_order = 100)]
    pub(crate) json: bool,

    /// The configuration file [default: $HAK_CONFIG, else ./hak.toml]
    #[arg(long, global = true, value_name = "FILE", display_order = 101)]
    pub(crate) config: Option<PathBuf>,

    /// Log each payment, refusal, decision and rejected access token in this format [default: text, for servers]
    #[arg(
        long,
        global = true,
        value_name = "FORMAT",
        env = "HAK_LOG_FORMAT",
        ignore_case = true,
        hide_env_values = true,
        display_order = 102
    )]
    pub(crate) log_format: Option<crate::log::Format>,
}

/// Prints help, the version or a usage error.
pub(crate) fn report(error: &clap::Error) -> Exit {
    let text = error.render().to_string();
    if hedera_agent_kit::text::holds_key(&text)
        || ["'--private-key", "'--operator-key", "'--key'"]
            .iter()
            .any(|flag| text.contains(flag))
    {
        ui::report(&hedera_agent_kit::Error::config(
            "a private key is never an argument; set HEDERA_PRIVATE_KEY, or key_file in hak.toml",
        ));
        return Exit::Usage;
    }
    if text.contains("'--passphrase'") {
        ui::report(&hedera_agent_kit::Error::config(
            "a passphrase is never an argument; type it when asked, or give it on standard input to a command that takes --passphrase-stdin",
        ));
        return Exit::Usage;
    }
    // With nowhere to print, the exit code is all that can be said.
    let _ = error.print();
    if error.use_stderr() {
        Exit::Usage
    } else {
        Exit::Success
    }
}
