//! `hak approvals`.

use std::fmt::Write;

use hedera_agent_kit::remote::GuardClient;
use hedera_agent_kit::{Approval, Decision, Error, Quorum, Result, ToolResult, Toolkit, codes};

use super::call::{describe, see_through, waiting_for};
use crate::args::ToolkitArgs;
use crate::exit::Exit;
use crate::guard::client::Caller;
use crate::guard::protocol::{Decided, Order};
use crate::seal::prompt::Prompt;
use crate::setup::Setup;
use crate::ui::style::{FAINT, GOOD, NAME, PLAIN, STRONG, WARN, paint};
use crate::ui::{self, Cell, Table};

/// List, approve or deny the calls that are waiting for approval
///
/// In a sealed folder, a decision needs the owner's passphrase, or that of the approver whom --by names.
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak approvals list", "See who would get what, and which policy asked for approval"),
    ("hak approvals approve ID", "Check the call against the policies again, and carry it out once"),
    ("hak approvals deny ID", "Refuse the call; the agent learns of the refusal when it asks again"),
    ("hak approvals deny --all", "Refuse every request that is waiting"),
]))]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Action>,

    #[command(flatten)]
    prompt: Prompt,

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

    /// Deny every request that is waiting; with --agent, only that agent's requests
    #[arg(long, conflicts_with = "id")]
    all: bool,

    #[command(flatten)]
    by: Decider,
}

#[derive(clap::Args)]
pub(super) struct Decider {
    /// The name to record in the audit trail [default: your user name, or in a sealed folder the owner]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
}

impl Args {
    pub(crate) async fn run(mut self, setup: &Setup) -> Result<Exit> {
        // The request may have come from a process that was given other plugins.
        self.toolkit.default_to_all_plugins();
        let records = setup.reader(&self.toolkit)?;
        match self.action.as_ref().unwrap_or(&Action::List) {
            Action::List => self.list(setup, &records).await,
            Action::Approve(Verdict { id, by }) => {
                self.approve(setup, &records, id.trim(), by).await
            }
            Action::Deny(denial) => self.deny(setup, &records, denial).await,
        }
    }

    async fn waiting(&self, records: &Toolkit) -> Result<Vec<Approval>> {
        let mut waiting = records.approvals().await?;
        waiting.retain(|it| (self.toolkit.agent.as_ref()).is_none_or(|agent| *agent == it.agent));
        Ok(waiting)
    }

    async fn list(&self, setup: &Setup, records: &Toolkit) -> Result<Exit> {
        let (waiting, context) = (self.waiting(records).await?, records.context());
        let network = context.network().name();
        if setup.json {
            ui::print_json(&waiting)?;
        } else if waiting.is_empty() {
            ui::note(&format!("Nothing is waiting for approval on {network}."));
        } else {
            ui::print(&waiting.iter().map(card).collect::<Vec<_>>().join("\n"))?;
            let count = ui::count(waiting.len(), "request");
            ui::note(&format!(
                "\n{count} on {network}. To decide: hak approvals approve ID, or hak approvals deny ID"
            ));
        }
        Ok(Exit::Success)
    }

    /// In a sealed folder, the person who decides, with their passphrase.
    async fn caller(&self, setup: &Setup, by: &Decider) -> Result<Option<Caller>> {
        match setup.sealed()? {
            Some(folder) => Caller::new(&folder, by.by.as_deref(), self.prompt)
                .await
                .map(Some),
            None => Ok(None),
        }
    }

    async fn deny(&self, setup: &Setup, records: &Toolkit, denial: &Denial) -> Result<Exit> {
        let (caller, by) = (self.caller(setup, &denial.by).await?, denial.by.name());
        let deny = async |id: &str| match &caller {
            Some(caller) => Ok(caller
                .order::<Decided>(Order::Decide(id.to_owned(), Decision::Deny))
                .await?
                .approval),
            None => records.decide(id, Decision::Deny, &by).await,
        };
        if let Some(id) = &denial.id {
            return confirm(
                setup,
                &deny(id.trim()).await?,
                "Denied. Nothing was signed.",
            );
        }
        let mut denied = Vec::new();
        for approval in self.waiting(records).await? {
            match deny(&approval.id).await {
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

    async fn approve(
        &self,
        setup: &Setup,
        records: &Toolkit,
        id: &str,
        by: &Decider,
    ) -> Result<Exit> {
        let (approval, progress) = (
            records.approval(id).await?,
            waiting_for(records.context().network()),
        );
        // Whoever is handed an id by the agent sees what it is for, before they type anything.
        if setup.sealed()?.is_some() && self.prompt.has_person() {
            ui::tell(&card(&approval));
        }
        if let Some(caller) = self.caller(setup, by).await? {
            let decided = progress
                .during(caller.order(Order::Decide(id.to_owned(), Decision::Approve)))
                .await;
            let Decided { approval, result } =
                decided.map_err(|error| match GuardClient::may_have_acted(&error) {
                    true => Error::new(
                        codes::GUARD_UNAVAILABLE,
                        format!("{error}. The payment may have been made. When the guard is running again, run `hak calls show {id}` to find out"),
                    ),
                    false => error,
                })?;
            return report(setup, &approval, result.map(Into::into));
        }

        let (config, by) = (setup.config(&self.toolkit)?, by.name());
        let config = config
            .for_agent(&approval.agent)
            .unwrap_or_else(|_| config.for_no_agent());
        if !config.has_key() {
            return report(
                setup,
                &records.decide(id, Decision::Approve, &by).await?,
                None,
            );
        }
        let kit = progress.during(setup.toolkit(&config)).await?;
        let Some(outcome) = progress
            .during(see_through(&kit, kit.approve(id, &by)))
            .await?
        else {
            return Ok(Exit::Unsettled);
        };
        let result = outcome?;
        let latest = if result.is_none() {
            records.approval(id).await?
        } else {
            approval
        };
        let exit = report(setup, &latest, result);
        progress.during(kit.shutdown()).await;
        exit
    }
}

impl Decider {
    /// The name that is given for someone who proves nothing.
    pub(super) fn name(&self) -> String {
        let user = ["USER", "USERNAME"]
            .into_iter()
            .find_map(|name| std::env::var(name).ok().filter(|it| !it.trim().is_empty()));
        self.by
            .clone()
            .or(user)
            .unwrap_or_else(|| "the command line".to_owned())
    }
}

fn report(setup: &Setup, approval: &Approval, result: Option<ToolResult>) -> Result<Exit> {
    if let Some(result) = result {
        ui::answer(setup.json, &result, || describe(&result))?;
        return Ok(Exit::of_result(&result));
    }
    let message = match waits_for(approval) {
        Some(others) => format!("Your approval is recorded. Nothing is signed yet: it waits for {}.", ui::one_line(&others)),
        None => "Approved. This command has not carried out the call. A running agent carries it out shortly; otherwise the agent does when it repeats the call.".to_owned(),
    };
    confirm(setup, approval, &message)
}

fn waits_for(approval: &Approval) -> Option<String> {
    let all: Vec<_> = approval.waits_for.iter().map(ToString::to_string).collect();
    (!all.is_empty()).then(|| all.join("; and "))
}

fn card(approval: &Approval) -> String {
    let mut text = format!(
        "{}  {}\n",
        paint(NAME, &approval.id),
        paint(FAINT, &ui::one_line(&approval.tool))
    );
    let mut facts = Table::new(&[]).indented(2);
    let is_named = |it: &Quorum| it.missing > 1 || !it.approvers.is_empty();
    let needs_more = !approval.approved_by.is_empty() || approval.waits_for.iter().any(is_named);
    let memos = approval
        .memos
        .iter()
        .map(|memo| format!("“{}”", ui::one_line(memo)));
    for (label, style, lines) in [
        ("Total", STRONG, &vec![approval.total.clone()]),
        ("Request", PLAIN, &Vec::from_iter(approval.request.clone())),
        ("Memo", PLAIN, &memos.collect()),
        ("Does", PLAIN, &approval.summary),
        ("Because", WARN, &approval.asks),
        ("Approved by", GOOD, &approval.approved_by),
        (
            "Waits for",
            PLAIN,
            &Vec::from_iter(waits_for(approval).filter(|_| needs_more)),
        ),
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
