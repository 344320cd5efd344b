//! `hak calls`.

use hedera_agent_kit::{CallRecord, Result, Toolkit};

use super::approvals::Decider;
use super::call::{describe, see_through, waiting_for};
use crate::args::ToolkitArgs;
use crate::audit_entry;
use crate::exit::Exit;
use crate::guard::client::Caller;
use crate::guard::protocol::Order;
use crate::seal::prompt::Prompt;
use crate::setup::Setup;
use crate::ui::style::{FAINT, GOOD, NAME, STRONG, paint};
use crate::ui::{self, Cell, Table};

/// List, show, finish or abandon the calls whose outcome is unknown or partial
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak calls list", "Every call that has not finished"),
    ("hak calls show ID", "See who was paid and who was not, without sending anything"),
    ("hak calls resume ID", "Find out which transactions executed, and send the rest"),
    ("hak calls abandon ID", "Close the call, so that the rest of it is never sent"),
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
    /// Show the calls that are open (the default)
    List,
    /// Show one call and each of its transactions
    Show(Id),
    /// Finish a call under the current policies; exits as `hak call` does
    Resume(Id),
    /// Close a call for good. A transaction whose outcome is unknown counts against the budgets until the ledger shows the outcome
    Abandon {
        #[command(flatten)]
        call: Id,

        #[command(flatten)]
        by: Decider,
    },
}

#[derive(clap::Args)]
struct Id {
    /// The call's id, from `hak calls list`, or the id of one of its transactions
    id: String,
}

impl Args {
    pub(crate) async fn run(mut self, setup: &Setup) -> Result<Exit> {
        // The call may have come from a process that was given other plugins.
        self.toolkit.default_to_all_plugins();
        let records = setup.reader(&self.toolkit)?;
        match self.action.unwrap_or(Action::List) {
            Action::List => list(setup, self.toolkit.agent.as_deref(), &records).await?,
            Action::Show(Id { id }) => {
                let call = records.call_record(&id).await?;
                ui::answer(setup.json, &call, || card(&call))?;
            }
            Action::Resume(Id { id }) => {
                let call = records.call_record(&id).await?;
                return resume(setup, self.toolkit, &call).await;
            }
            Action::Abandon { call, by } => {
                let call: CallRecord = match setup.sealed()? {
                    Some(folder) => {
                        Caller::new(&folder, None, self.prompt)
                            .await?
                            .order(Order::Abandon(call.id))
                            .await?
                    }
                    None => records.abandon(&call.id, &by.name()).await?,
                };
                let done = format!(
                    "{} Abandoned. The rest of this call will not be sent.",
                    paint(GOOD, "✓")
                );
                ui::answer(setup.json, &call, || format!("{}\n{done}", card(&call)))?;
            }
        }
        Ok(Exit::Success)
    }
}

async fn list(setup: &Setup, agent: Option<&str>, records: &Toolkit) -> Result<()> {
    let (mut open, context) = (records.open_calls().await?, records.context());
    let network = context.network().name();
    open.retain(|call| agent.is_none_or(|agent| agent == call.agent));
    if setup.json {
        return ui::print_json(&open);
    }
    if open.is_empty() {
        ui::note(&format!("No call is open on {network}."));
        return Ok(());
    }
    let mut table = Table::new(&["Id", "Made", "Agent", "Tool", "Outcome", "Done"]);
    for call in &open {
        let done = call.steps.iter().filter(|step| step.outcome == "SUCCESS");
        table.row([
            Cell::styled(NAME, &call.id),
            Cell::plain(ui::time(call.made_at)),
            Cell::plain(&call.agent),
            Cell::plain(&call.tool),
            Cell::styled(STRONG, call.outcome),
            Cell::plain(format!("{} of {}", done.count(), call.steps.len())),
        ]);
    }
    ui::print(&table.to_string())?;
    let count = ui::count(open.len(), "open call");
    ui::note(&format!(
        "\n{count} on {network}. To see one: hak calls show ID"
    ));
    Ok(())
}

async fn resume(setup: &Setup, args: ToolkitArgs, call: &CallRecord) -> Result<Exit> {
    let agent = Some(call.agent.clone());
    let kit = match setup.client(&ToolkitArgs {
        agent,
        ..args.clone()
    })? {
        Some(kit) => kit,
        None => {
            let config = setup.config(&args)?;
            let config = (config.for_agent(&call.agent)).unwrap_or_else(|_| config.for_no_agent());
            setup.toolkit(&config).await?
        }
    };
    let progress = waiting_for(kit.context().network());
    let Some(result) = progress
        .during(see_through(&kit, kit.resume(&call.id)))
        .await?
    else {
        return Ok(Exit::Unsettled);
    };
    progress.during(kit.shutdown()).await;
    let result = result?;
    ui::answer(setup.json, &result, || describe(&result))?;
    Ok(Exit::of_result(&result))
}

fn card(call: &CallRecord) -> String {
    let mut facts = Table::new(&[]).indented(2);
    let mut fact =
        |label: &str, text: String| facts.row([Cell::styled(FAINT, label), Cell::plain(text)]);
    fact("Outcome", call.outcome.to_owned());
    fact("Made", ui::time(call.made_at));
    fact(
        "Agent",
        format!("{}, paying from {}", call.agent, call.payer),
    );
    if let Some(request) = audit_entry::web_request(&call.tool, &call.params) {
        fact("Request", request);
    }
    if let Some(key) = &call.idempotency_key {
        fact("Key", key.clone());
    }
    for (step, number) in call.steps.iter().zip(1..) {
        let id = step.transaction_id.map(|id| format!("  {id}"));
        fact(
            &format!("Transaction {number}"),
            format!("{}{}", step.outcome, id.unwrap_or_default()),
        );
        step.rows
            .iter()
            .for_each(|row| fact("", format!("  {row}")));
    }
    let (id, tool) = (
        paint(NAME, &call.id),
        paint(FAINT, &ui::one_line(&call.tool)),
    );
    format!("{id}  {tool}\n{facts}")
}
