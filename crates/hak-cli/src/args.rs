//! The flags that commands share.

use clap::Args;
use hedera_agent_kit::config::Overrides;

/// The flags of a command that loads tools. Flatten it into the command's own.
#[derive(Args, Clone, Debug, Default)]
#[command(about = None, long_about = None, next_help_heading = "Tools and account")]
pub(crate) struct ToolkitArgs {
    /// Plugins to load: `core` is the official kit's ten, and `all` is every built-in plugin [default: core,guard]
    #[arg(long, global = true, value_name = "A,B", value_delimiter = ',')]
    pub(crate) plugins: Option<Vec<String>>,

    /// Offer only these tools
    #[arg(long, global = true, value_name = "A,B", value_delimiter = ',')]
    pub(crate) tools: Option<Vec<String>>,

    /// Offer only tools that read; no key is needed
    #[arg(long, global = true)]
    pub(crate) read_only: bool,

    /// Act as the agent that hak.toml defines under [agents.NAME]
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
    /// Loads every built-in plugin, unless `--plugins` chooses some.
    pub(crate) fn default_to_all_plugins(&mut self) {
        self.plugins.get_or_insert_with(|| vec!["all".to_owned()]);
    }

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
