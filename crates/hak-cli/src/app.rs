//! The entry point.

use std::ffi::OsString;
use std::fmt;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use hedera_agent_kit::{Error, Hook, Plugin, Policy, Result, ToolResult};
use tokio::runtime::Builder;

use crate::additions::{Additions, Rule};
use crate::commands::cli::{self, Cli};
use crate::exit::Exit;
use crate::setup::Setup;
use crate::{log, ui};

/// More would cost start-up time and memory on a large machine, and the work is mostly waiting.
const MAX_WORKERS: usize = 8;

/// A `hak` command, with additions of your own.
#[derive(Clone)]
pub struct App {
    additions: Additions,
}

impl App {
    /// The command as it is shipped.
    pub fn new() -> Self {
        Self {
            additions: Additions::default(),
        }
    }

    /// Always loads `plugin`, beside the built-in ones that the configuration lists.
    #[must_use]
    pub fn plugin(mut self, plugin: Plugin) -> Self {
        self.additions.plugins.push(plugin);
        self
    }

    /// The built-in plugins to load when the configuration lists none, in place of `core` and `guard`.
    #[must_use]
    pub fn default_plugins(mut self, names: &[&str]) -> Self {
        self.additions.default_plugins = names.iter().map(|name| (*name).to_owned()).collect();
        self
    }

    /// Applies `policy` to every agent, after the policies of the configuration.
    #[must_use]
    pub fn policy(mut self, policy: impl Policy) -> Self {
        self.additions.rules.push(Rule::Policy(Arc::new(policy)));
        self
    }

    /// Runs `hook` for every agent, after the configuration's and in order with [`policy`](Self::policy).
    #[must_use]
    pub fn hook(mut self, hook: impl Hook) -> Self {
        self.additions.rules.push(Rule::Hook(Arc::new(hook)));
        self
    }

    /// Runs the command that the process's arguments name. It starts a Tokio runtime, so call it
    /// from a plain `fn main`.
    pub fn run(self) -> ExitCode {
        self.run_with(std::env::args_os())
    }

    /// [`run`](Self::run) with these arguments, of which the first is the program's name.
    pub fn run_with(self, arguments: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
        let cli = match Cli::try_parse_from(arguments.into_iter().map(Into::into)) {
            Ok(cli) => cli,
            Err(error) => return cli::report(&error).into(),
        };
        let answers_in_json = cli.json && cli.command.prints_one_result();
        let exit = self.execute(cli).unwrap_or_else(|error| {
            ui::report(&error);
            if answers_in_json {
                // Standard output may be what failed, and the error has been told already.
                let _ = ui::print_json(&ToolResult::from(error.clone()));
            }
            Exit::of_error(&error)
        });
        exit.into()
    }

    fn execute(self, cli: Cli) -> Result<Exit> {
        let _flushes = log::start(cli.log_format, cli.command.is_service())?;
        let workers = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .min(MAX_WORKERS);
        let may_block = !self.additions.plugins.is_empty() || !self.additions.rules.is_empty();
        let runtime = match cli.command.serves_many() || may_block {
            true => Builder::new_multi_thread()
                .worker_threads(workers)
                .enable_all()
                .build(),
            // Waking another thread takes longer than most calls do.
            false => Builder::new_current_thread().enable_all().build(),
        };
        let runtime = runtime.map_err(|error| Error::msg(format!("cannot start: {error}")))?;
        let setup = Setup::new(self.additions, cli.config, cli.json);
        let exit = runtime.block_on(cli.command.run(&setup));
        // Dropping it would wait for a read of standard input.
        runtime.shutdown_background();
        exit
    }
}

impl Default for App {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for App {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("App")
            .field("plugins", &self.additions.plugins)
            .finish_non_exhaustive()
    }
}
