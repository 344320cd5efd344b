//! `hak completions`.

use clap::builder::PossibleValuesParser;
use clap::{Command, CommandFactory};
use clap_complete::Shell;
use hedera_agent_kit::Result;
use serde_json::json;

use super::cli::Cli;
use crate::exit::Exit;
use crate::setup::Setup;
use crate::ui;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("source <(hak completions bash)", "In ~/.bashrc; likewise for zsh"),
    ("hak completions fish > ~/.config/fish/completions/hak.fish", "For fish"),
]))]
pub(crate) struct Args {
    /// The shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Args {
    pub(crate) fn run(self, setup: &Setup) -> Result<Exit> {
        // The parser takes names that live for ever, and the process is about to end.
        let tools: Vec<&'static str> = setup
            .catalogue()?
            .tools()
            .map(|tool| &*tool.spec.method.clone().leak())
            .collect();
        let offer_tools = |command: Command| {
            let position = |arg: clap::Arg| {
                if arg.get_id() == "tool" {
                    arg.value_parser(PossibleValuesParser::new(&tools))
                } else {
                    arg
                }
            };
            command.mut_args(position)
        };
        let mut command = Cli::command().mut_subcommands(offer_tools);
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut command, super::program_name(), &mut script);
        if setup.json {
            ui::print_json(
                &json!({ "shell": self.shell.to_string(), "script": String::from_utf8_lossy(&script) }),
            )?;
        } else {
            ui::print_bytes(&script)?;
        }
        Ok(Exit::Success)
    }
}
