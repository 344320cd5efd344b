//! `hak approvals`.

use std::fmt::Write;

use hedera_agent_kit::config::Config;
use hedera_agent_kit::{Approval, Decision, Result, Toolkit, codes};

use super::call::{describe, see_through};
use crate::args::ToolkitArgs;
use crate::exit::Exit;
use crate::setup::Setup;
use crate::ui::style::{FAINT, GOOD, NAME, STRONG, WARN, paint};
use crate::ui::{self, Cell, Progress, Table};

/// List, approve or deny the calls that wait for a human
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak approvals list", "Who would get what, and which policy asks"),
    ("hak approvals approve ID", "Judge exactly that plan again, and carry it out once"),
    ("hak approvals deny ID", "Refuse it; the agent is told so if it asks again"),
    ("hak approvals deny --all", "Refuse every request that is waiting"),
]))]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Action>,

    #[command(flatten)]
    toolkit: ToolkitArgs,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the requests that are waiting (the default)
    List,
    /// Approve a request and carry it out; exits as `hak call` does
    Approve(Verdict),
    /// Deny a request, or all of them
    Deny(Denial),
}

#[derive(clap::Args)]
struct Verdict {
    /// The request's id, from `hak approvals list`
    id: String,

    #[command(flatten)]
    by: Decider,
}

#[derive(clap::Args)]
struct Denial {
    /// The request's id, from `hak approvals list`
    #[arg(required_unless_present = "all")]
    id: Option<String>,

    /// Deny every request that is waiting, or with --agent every one of that agent's
    #[arg(long, conflicts_with = "id")]
    all: bool,

    #[command(flatten)]
    by: Decider,
}

#[derive(clap::Args)]
pub(super) struct Decider {
    /// Who decides, for the audit trail [default: your user name]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
}

impl Args {
    pub(crate) async fn run(mut self, setup: &Setup) -> Result<Exit> {
        // The request may have come from a process that was given other plugins.
        self.toolkit
            .plugins
            .get_or_insert_with(|| vec!["all".to_owned()]);
        let config = setup.config(&self.toolkit)?;
        let records = setup.records(&config)?;
        match self.action.unwrap_or(Action::List) {
            Action::List => list(setup, &config, &records).await,
            Action::Approve(verdict) => verdict.approve(setup, &config, &records).await,
            Action::Deny(denial) => denial.run(setup, &config, &records).await,
        }
    }
}

impl Denial {
    async fn run(&self, setup: &Setup, config: &Config, records: &Toolkit) -> Result<Exit> {
        let by = self.by.name(config)?;
        if let Some(id) = &self.id {
            let approval = records.decide(id.trim(), Decision::Deny, &by).await?;
            return confirm(setup, &approval, "Denied. Nothing was signed.");
        }
        let mut denied = Vec::new();
        for approval in waiting(config, records).await? {
            match records.decide(&approval.id, Decision::Deny, &by).await {
                // It has expired, or someone else has decided it, since it was listed.
                Err(error) if error.code() == codes::APPROVAL_CLOSED => {}
                decided => denied.push(decided?),
            }
        }
        ui::answer(setup.json, &denied, || {
            let count = ui::count(denied.len(), "request");
            format!("{} Denied {count}. Nothing was signed.", paint(GOOD, "✓"))
        })?;
        Ok(Exit::Success)
    }
}

impl Decider {
    pub(super) fn name(&self, config: &Config) -> Result<String> {
        let environment = config.environment();
        Ok(self
            .by
            .clone()
            .or(environment.get("USER")?)
            .or(environment.get("USERNAME")?)
            .unwrap_or_else(|| "the command line".to_owned()))
    }
}

impl Verdict {
    async fn approve(&self, setup: &Setup, config: &Config, records: &Toolkit) -> Result<Exit> {
        const RECORDED: &str = "Approved. The agent carries it out itself, soon if it is running, or else when it repeats the call.";
        let (id, by) = (self.id.trim(), self.by.name(config)?);
        let agent = records.approval(id).await?.agent;
        let config = config
            .for_agent(&agent)
            .unwrap_or_else(|_| config.for_no_agent());
        if !config.has_key() {
            return confirm(
                setup,
                &records.decide(id, Decision::Approve, &by).await?,
                RECORDED,
            );
        }

        let progress = Progress::new(&format!("Waiting for {}", config.network().name()));
        let kit = progress.during(setup.toolkit(&config)).await?;
        let Some(outcome) = progress
            .during(see_through(&kit, kit.approve(id, &by)))
            .await?
        else {
            return Ok(Exit::Unsettled);
        };
        let exit = match outcome? {
            None => confirm(setup, &records.approval(id).await?, RECORDED),
            Some(result) => ui::answer(setup.json, &result, || describe(&result))
                .map(|()| Exit::of_result(&result)),
        };
        progress.during(kit.shutdown()).await;
        exit
    }
}

async fn waiting(config: &Config, records: &Toolkit) -> Result<Vec<Approval>> {
    let mut waiting = records.approvals().await?;
    waiting.retain(|approval| config.agent().is_none_or(|agent| agent == approval.agent));
    Ok(waiting)
}

async fn list(setup: &Setup, config: &Config, records: &Toolkit) -> Result<Exit> {
    let waiting = waiting(config, records).await?;
    if setup.json {
        ui::print_json(&waiting)?;
    } else if waiting.is_empty() {
        ui::note(&format!(
            "Nothing is waiting for approval on {}.",
            config.network().name()
        ));
    } else {
        ui::print(&waiting.iter().map(card).collect::<Vec<_>>().join("\n"))?;
        let count = ui::count(waiting.len(), "request");
        ui::note(&format!(
            "\n{count} on {}. To decide: hak approvals approve ID, or hak approvals deny ID",
            config.network().name()
        ));
    }
    Ok(Exit::Success)
}

fn card(approval: &Approval) -> String {
    let mut text = format!(
        "{}  {}\n",
        paint(NAME, &approval.id),
        paint(FAINT, &ui::one_line(&approval.tool))
    );
    let mut facts = Table::new(&[]).indented(2);
    for (label, style, lines) in [
        ("Does", STRONG, &approval.summary),
        ("Because", WARN, &approval.asks),
    ] {
        for (index, line) in lines.iter().enumerate() {
            facts.row([
                Cell::styled(FAINT, if index == 0 { label } else { "" }),
                Cell::styled(style, line),
            ]);
        }
    }
    facts.row([
        Cell::styled(FAINT, "Agent"),
        Cell::plain(format!(
            "{}, paying from {}",
            approval.agent, approval.payer
        )),
    ]);
    facts.row([
        Cell::styled(FAINT, "Expires"),
        Cell::plain(ui::time(approval.expires_at)),
    ]);
    let _ = write!(text, "{facts}");
    text
}

fn confirm(setup: &Setup, approval: &Approval, message: &str) -> Result<Exit> {
    ui::answer(setup.json, approval, || {
        format!("{} {message}", paint(GOOD, "✓"))
    })?;
    Ok(Exit::Success)
}
