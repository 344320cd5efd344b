//! The flags that commands share.

use std::path::PathBuf;

use clap::builder::Styles;
use clap::{Args, Parser};
use hedera_agent_kit::config::Overrides;

use crate::commands::Command;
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
    ("hak demo", "See a payment pass and two refused"),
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
}

/// The flags of a command that loads tools. Flatten it into the command's own.
#[derive(Args, Clone, Debug, Default)]
#[command(about = None, long_about = None, next_help_heading = "Tools and account")]
pub(crate) struct ToolkitArgs {
    /// Plugins to load: `core` is the official ten, `all` is every built-in [default: core,guard]
    #[arg(long, global = true, value_name = "A,B", value_delimiter = ',')]
    pub(crate) plugins: Option<Vec<String>>,

    /// Offer only these tools
    #[arg(long, global = true, value_name = "A,B", value_delimiter = ',')]
    pub(crate) tools: Option<Vec<String>>,

    /// Offer only tools that read; no key is needed
    #[arg(long, global = true)]
    pub(crate) read_only: bool,

    /// Act as this [agents.NAME] of the configuration
    #[arg(long, global = true, value_name = "NAME")]
    pub(crate) agent: Option<String>,

    /// `autonomous` signs and sends; `returnBytes` returns unsigned bytes for a wallet
    #[arg(long, global = true, value_name = "MODE", alias = "mode")]
    pub(crate) agent_mode: Option<String>,

    /// The account that pays
    #[arg(long, global = true, value_name = "ID")]
    pub(crate) account_id: Option<String>,

    /// The account's public key, in return-bytes mode
    #[arg(long, global = true, value_name = "HEX")]
    pub(crate) public_key: Option<String>,

    /// sandbox, local, testnet, previewnet or mainnet
    #[arg(long, global = true, value_name = "NETWORK", visible_alias = "network")]
    pub(crate) ledger_id: Option<String>,
}

impl ToolkitArgs {
    pub(crate) fn overrides(&self) -> Overrides {
        let mut overrides = Overrides::default();
        overrides.network.clone_from(&self.ledger_id);
        overrides.mode.clone_from(&self.agent_mode);
        overrides.account_id.clone_from(&self.account_id);
        overrides.public_key.clone_from(&self.public_key);
        overrides.plugins.clone_from(&self.plugins);
        overrides.tools.clone_from(&self.tools);
        overrides.read_only = self.read_only;
        overrides
    }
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
    // With nowhere to print, the exit code is all that can be said.
    let _ = error.print();
    if error.use_stderr() {
        Exit::Usage
    } else {
        Exit::Success
    }
}
