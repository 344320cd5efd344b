//! `hak budget`.

use hedera_agent_kit::{Amount, Budget, Result, Toolkit};
use serde::Serialize;

use crate::args::ToolkitArgs;
use crate::exit::Exit;
use crate::guard::client;
use crate::setup::Setup;
use crate::ui::style::{BAD, FAINT, GOOD};
use crate::ui::{self, Cell, Progress, Table};

/// Show each budget's limit, and what is spent, held and remaining
///
/// An amount is held while its transaction's outcome or exact fee is not yet known.
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak budget", "Every budget and rate limit, the agents' own included"),
    ("hak budget --agent payroll --json", "Only the limits that apply to one agent"),
]))]
pub(crate) struct Args {
    #[command(flatten)]
    toolkit: ToolkitArgs,
}

#[derive(Serialize)]
struct Row {
    /// Absent if it counts every agent's spending.
    #[serde(skip_serializing_if = "Option::is_none")]
    agent: Option<String>,
    #[serde(flatten)]
    budget: Budget,
}

impl Args {
    pub(crate) async fn run(self, setup: &Setup) -> Result<Exit> {
        let progress = Progress::new("Asking the mirror node what fees were charged");
        let (main, named) = self.toolkits(setup).await?;
        let shared = progress.during(main.budgets()).await?;
        let count = shared.len();
        let mut rows: Vec<_> = shared
            .into_iter()
            .map(|budget| Row {
                agent: None,
                budget,
            })
            .collect();
        for kit in named {
            let (budgets, agent) = (
                progress.during(kit.budgets()).await?,
                kit.context().agent().to_owned(),
            );
            rows.extend(budgets.into_iter().skip(count).map(|budget| Row {
                agent: Some(agent.clone()),
                budget,
            }));
        }

        if setup.json {
            ui::print_json(&rows)?;
        } else if rows.is_empty() {
            ui::note(
                "There are no budgets. Add a policy of type \"budget\" to hak.toml; `hak init` writes one.",
            );
        } else {
            ui::print(&table(&rows).to_string())?;
            ui::print(&raises(&rows))?;
        }
        super::pause::warn_of_contracts(&main.paused_contracts().await.unwrap_or_default());
        Ok(Exit::Success)
    }

    /// The toolkit of calls that name no agent, and that of each agent that is asked about.
    async fn toolkits(&self, setup: &Setup) -> Result<(Toolkit, Vec<Toolkit>)> {
        let (chosen, mut named) = (self.toolkit.agent.clone(), Vec::new());
        let client = |agent| {
            setup.client(&ToolkitArgs {
                agent,
                ..self.toolkit.clone()
            })
        };
        if let Some(shared) = client(None)? {
            let all = client::status(&setup.folder()?)
                .await?
                .agents
                .into_iter()
                .map(|(name, _)| name);
            for name in chosen.map_or(all.collect(), |it| vec![it]) {
                named.extend(client(Some(name))?);
            }
            return Ok((shared, named));
        }
        let config = setup.config(&self.toolkit)?.without_key();
        for name in config
            .agents()
            .filter(|it| config.agent().is_none_or(|chosen| chosen == *it))
        {
            named.push(setup.toolkit(&config.for_agent(name)?).await?);
        }
        Ok((setup.toolkit(&config.for_no_agent()).await?, named))
    }
}

impl Row {
    fn policy(&self) -> String {
        match &self.agent {
            Some(agent) => format!("{} ({agent})", self.budget.policy),
            None => self.budget.policy.clone(),
        }
    }
}

fn table(rows: &[Row]) -> Table {
    let mut table = Table::new(&["POLICY", "OF", "PER", "LIMIT", "SPENT", "HELD", "REMAINING"]);
    for row in rows {
        let budget = &row.budget;
        let mut add = |policy: String, [limit, spent, held, remaining]: [Amount; 4]| {
            table.row([
                Cell::plain(policy),
                Cell::plain(budget.unit_in_words()),
                Cell::plain(&budget.per),
                Cell::plain(limit).right(),
                Cell::plain(spent).right(),
                Cell::plain(held).right(),
                Cell::styled(if remaining.is_zero() { BAD } else { GOOD }, remaining).right(),
            ]);
        };
        let figures = [budget.limit, budget.spent, budget.held, budget.remaining];
        let Some(recipients) = &budget.recipients else {
            add(row.policy(), figures);
            continue;
        };
        add(format!("{}, each recipient", row.policy()), figures);
        for it in recipients {
            add(
                format!("· {it}"),
                [it.limit, it.spent, it.held, it.remaining],
            );
        }
        if let more @ 1.. = (budget.recipient_count.unwrap_or(0)).saturating_sub(recipients.len()) {
            table.row([Cell::styled(
                FAINT,
                format!("· {more} more, each paid no more than those above"),
            )]);
        }
    }
    table
}

/// A line for each limit that is raised now.
fn raises(rows: &[Row]) -> String {
    let mut lines = String::new();
    for row in rows {
        let budget = &row.budget;
        let own = budget
            .recipients
            .iter()
            .flatten()
            .filter(|it| it.limit != budget.limit);
        let own = own.map(|it| (format!(" for {it}"), it.limit, it.raised_until));
        let general = (String::new(), budget.limit, budget.raised_until);
        for (whom, limit, until) in [general].into_iter().chain(own) {
            if let Some(until) = until {
                let (policy, usual) = (row.policy(), budget.usual_limit.unwrap_or(budget.limit));
                let line = format!(
                    "{policy} is raised{whom} from {usual} to {limit} {} until {until}.",
                    budget.unit_in_words()
                );
                lines += &format!("{}\n", ui::clean(&line));
            }
        }
    }
    if lines.is_empty() {
        lines
    } else {
        format!("\n{lines}")
    }
}
