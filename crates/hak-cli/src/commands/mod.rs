//! The commands, a file each. Each has an `Args` whose comment is its help, and a `run`.

mod apply;
mod approvals;
mod approvers;
mod audit;
mod backup;
mod budget;
mod call;
mod calls;
mod chat;
pub(crate) mod cli;
mod completions;
mod console;
mod demo;
mod doctor;
mod fetch;
mod init;
mod key;
mod mcp;
mod new;
mod pause;
mod pay;
mod policy;
mod sandbox;
mod schema;
mod serve;
mod statement;
mod tools;

use clap::Subcommand;
use hedera_agent_kit::Result;

use crate::exit::Exit;
use crate::setup::Setup;

/// In the order in which a newcomer meets them.
#[derive(Subcommand)]
pub(crate) enum Command {
    Demo(demo::Args),
    Init(init::Args),
    Serve(serve::Args),
    Tools(tools::Args),
    Call(call::Args),
    Pay(pay::Args),
    Fetch(fetch::Args),
    Mcp(mcp::Args),
    Chat(chat::Args),
    Policy(policy::Args),
    Apply(apply::Args),
    Pause(pause::PauseArgs),
    Resume(pause::ResumeArgs),
    Budget(budget::Args),
    #[command(alias = "approval")]
    Approvals(approvals::Args),
    #[command(alias = "approver")]
    Approvers(approvers::Args),
    Calls(calls::Args),
    Statement(statement::Args),
    Audit(audit::Args),
    Console(console::Args),
    Key(key::Args),
    Backup(backup::Args),
    Sandbox(sandbox::Args),
    Doctor(doctor::Args),
    New(new::Args),
    Schema(schema::Args),
    #[command(alias = "completion")]
    Completions(completions::Args),
}

impl Command {
    pub(crate) async fn run(self, setup: &Setup) -> Result<Exit> {
        match self {
            Self::Demo(args) => args.run(setup).await,
            Self::Init(args) => args.run(setup).await,
            Self::Serve(args) => args.run(setup).await,
            Self::Apply(args) => args.run(setup).await,
            Self::Pause(args) => args.run(setup).await,
            Self::Resume(args) => args.run(setup).await,
            Self::Approvers(args) => args.run(setup).await,
            Self::Key(args) => args.run(setup).await,
            Self::Backup(args) => args.run(setup).await,
            Self::Tools(args) => args.run(setup).await,
            Self::Call(args) => args.run(setup).await,
            Self::Pay(args) => args.run(setup).await,
            Self::Fetch(args) => args.run(setup).await,
            Self::Mcp(args) => args.run(setup).await,
            Self::Chat(args) => args.run(setup).await,
            Self::Policy(args) => args.run(setup).await,
            Self::Budget(args) => args.run(setup).await,
            Self::Approvals(args) => args.run(setup).await,
            Self::Calls(args) => args.run(setup).await,
            Self::Statement(args) => args.run(setup).await,
            Self::Audit(args) => args.run(setup).await,
            Self::Console(args) => args.run(setup).await,
            Self::New(args) => args.run(setup),
            Self::Sandbox(args) => args.run(setup).await,
            Self::Doctor(args) => args.run(setup).await,
            Self::Schema(args) => args.run(),
            Self::Completions(args) => args.run(setup),
        }
    }

    /// Whether it has work for more than one thread.
    pub(crate) fn serves_many(&self) -> bool {
        match self {
            Self::Mcp(args) => args.http.is_some(),
            Self::Sandbox(_) | Self::Console(_) | Self::Chat(_) | Self::Serve(_) => true,
            _ => false,
        }
    }

    /// Whether it runs unattended, and so logs each payment, refusal, decision and bad token.
    pub(crate) fn is_service(&self) -> bool {
        self.serves_many() && !matches!(self, Self::Sandbox(_) | Self::Chat(_))
    }

    /// Whether `--json` prints one value, in whose place an error can stand. A server's or an
    /// export's standard output holds nothing but its own format.
    pub(crate) fn prints_one_result(&self) -> bool {
        match self {
            Self::Demo(_)
            | Self::Init(_)
            | Self::New(_)
            | Self::Apply(_)
            | Self::Pause(_)
            | Self::Resume(_)
            | Self::Approvers(_)
            | Self::Key(_)
            | Self::Backup(_)
            | Self::Tools(_)
            | Self::Call(_)
            | Self::Pay(_)
            | Self::Fetch(_)
            | Self::Policy(_)
            | Self::Budget(_)
            | Self::Calls(_)
            | Self::Statement(_)
            | Self::Approvals(_) => true,
            Self::Audit(args) => !args.exports(),
            _ => false,
        }
    }
}

/// `hak`, or what a plugin's author has called their own.
fn program_name() -> String {
    let program = std::env::current_exe().ok();
    program
        .as_deref()
        .and_then(std::path::Path::file_stem)
        .map_or("hak".to_owned(), |name| name.to_string_lossy().into_owned())
}
