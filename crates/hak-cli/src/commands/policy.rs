//! `hak policy check`.

use std::collections::HashMap;
use std::sync::Arc;

use hedera_agent_kit::config::{Config, Example, StoreLocation};
use hedera_agent_kit::store::MemoryStore;
use hedera_agent_kit::{Action, AgentMode, Call, Result, RuleInfo, Toolkit, codes};
use serde::Serialize;
use serde_json::Value;

use crate::args::ToolkitArgs;
use crate::exit::Exit;
use crate::guard::client;
use crate::listed_ids::{self, Findings};
use crate::setup::Setup;
use crate::ui::style::{BAD, FAINT, GOOD, STRONG, WARN, paint};
use crate::ui::{self, Cell, Progress, Table};

/// Check the configuration, explain it in plain words, and run its examples
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak policy check", "Exits 2 if the file is invalid, and 1 if an example gets an unexpected decision or a named account or token does not exist"),
    ("hak policy check --config production.toml --json", "For CI"),
]))]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Option<Check>,

    #[command(flatten)]
    toolkit: ToolkitArgs,
}

#[derive(clap::Subcommand)]
enum Check {
    /// Explain the policies and contracts, say what they leave open, look up each id, and dry-run each [[example]] (the default)
    ///
    /// Examples are judged as if nothing had been spent yet. No key is read and nothing is signed.
    Check,
}

#[derive(Serialize)]
struct Report {
    ok: bool,
    file: Option<String>,
    network: String,
    mode: String,
    account: Option<String>,
    tools: usize,
    policies: Vec<RuleInfo>,
    /// Each description in plain words.
    contracts: Vec<String>,
    agents: Vec<AgentReport>,
    warnings: Vec<String>,
    ids: Findings,
    examples: Vec<Trial>,
}

#[derive(Serialize)]
struct AgentReport {
    name: String,
    tools: usize,
    policies: Vec<RuleInfo>,
}

#[derive(Serialize)]
struct Trial {
    name: Option<String>,
    agent: Option<String>,
    tool: String,
    params: Value,
    expect: &'static str,
    /// `allow`, `ask`, `block`, or `error` if the call never came to be judged.
    decision: String,
    passed: bool,
    message: String,
}

impl Args {
    pub(crate) async fn run(self, setup: &Setup) -> Result<Exit> {
        let config = setup.config(&self.toolkit)?;
        let report = Progress::new("Looking up ids and running the examples")
            .during(check(setup, &config))
            .await?;
        ui::answer(setup.json, &report, || report.describe())?;
        Ok(Exit::of_check(report.ok))
    }
}

async fn check(setup: &Setup, config: &Config) -> Result<Report> {
    let shared = config.for_no_agent();
    let fresh = async |config: &Config| {
        let builder = setup.builder(&config.without_key()).await?;
        config.build(builder.store(Arc::new(MemoryStore::new())))
    };
    let kit = fresh(&shared).await?;
    let mut warnings = warnings(&shared);
    if config.is_sealed()
        && client::status(&setup.folder()?)
            .await
            .is_ok_and(|it| it.differs)
    {
        warnings.insert(
            0,
            "The guard does not use this version of the file until you run `hak apply`.".to_owned(),
        );
    }
    let (mut agents, mut kits) = (Vec::new(), HashMap::new());
    for name in config.agents() {
        let own = config.for_agent(name)?;
        let agents_kit = fresh(&own).await?;
        let policies = own
            .policies()
            .iter()
            .skip(shared.policies().len())
            .map(|policy| Ok(policy.build()?.info().labelled(config.names())))
            .collect::<Result<_>>()?;
        let further = own.gaps().into_iter().filter(|gap| !warnings.contains(gap));
        warnings.extend(
            further
                .map(|gap| format!("For {name}: {gap}"))
                .collect::<Vec<_>>(),
        );
        agents.push(AgentReport {
            name: name.to_owned(),
            tools: agents_kit.tools().count(),
            policies,
        });
        kits.insert(name, agents_kit);
    }

    let now = kit.store().now().await?;
    let own = agents.iter().flat_map(|agent| &agent.policies);
    for policy in kit.policies().iter().chain(own) {
        for (_, until) in policy.lapsing.iter().filter(|it| it.1 <= now) {
            warnings.push(format!(
                "The temporary raise of \"{}\" ended at {until}. You can remove it from hak.toml.",
                policy.name
            ));
        }
    }

    let mut examples = Vec::new();
    for example in config.examples() {
        let kit = example
            .agent
            .as_deref()
            .and_then(|agent| kits.get(agent))
            .unwrap_or(&kit);
        examples.push(try_out(setup, config, kit, example).await);
    }
    let (ids, names) = (listed_ids::check(config).await?, config.names());
    let policies = kit.policies().into_iter().map(|it| it.labelled(names));
    let contracts = kit.context().contracts().in_words();
    Ok(Report {
        ok: examples.iter().all(|trial| trial.passed) && ids.missing.iter().all(|it| !it.fails),
        file: config.path().map(|path| path.display().to_string()),
        network: config.network().name().to_owned(),
        mode: config.mode().to_string(),
        account: config.account().map(|account| account.to_string()),
        tools: kit.tools().count(),
        policies: policies.collect(),
        contracts: contracts.iter().map(|it| names.label(it)).collect(),
        ids,
        agents,
        warnings: warnings.iter().map(|it| names.label(it)).collect(),
        examples,
    })
}

/// What the configuration leaves open.
pub(super) fn warnings(config: &Config) -> Vec<String> {
    if config.is_read_only() {
        return Vec::new();
    }
    let mut warnings = config.gaps();
    warnings.extend(config.trusted_issuers().iter().map(|token| {
        format!("The issuer of token {token} is trusted. If the issuer raises the token's fees, no limit applies to those fees.")
    }));
    if config.ignores_repeats() {
        warnings.push("With repeat_window = \"0s\", a call that is retried with no idempotency key can pay twice.".to_owned());
    }
    warnings.extend(exposure(config));
    if *config.store_location() == StoreLocation::Memory {
        warnings.push("The store is in memory, so budgets, approvals and idempotency keys start afresh in every process.".to_owned());
    }
    warnings
}

/// What an agent with a shell could do to a key that is not sealed. The sandbox's guards no money.
pub(super) fn exposure(config: &Config) -> Option<String> {
    let signs =
        config.has_key() && config.mode() == AgentMode::Autonomous && !config.is_read_only();
    let reach = if config.has_hardware_key() {
        "use the hardware token's PIN"
    } else {
        "read the key"
    };
    (signs && !config.is_sealed() && config.network_name() != "sandbox").then(|| {
        format!("The folder is not sealed. An agent with a shell can {reach}, switch to another configuration or store, approve under any name and lift a pause. Run `hak key seal` to prevent that.")
    })
}

async fn try_out(setup: &Setup, config: &Config, kit: &Toolkit, example: &Example) -> Trial {
    let params = Value::Object(example.params.clone());
    let result = kit
        .run(Call::new(&example.tool, params.to_string()).dry_run(true))
        .await;
    // An example tests the policies, whether or not the ledger would take the call today.
    let was_judged = matches!(result.error_code(), None | Some(codes::POLICY_BLOCKED))
        || result.raw().contains_key("wouldFail");
    let decision = result
        .text("decision")
        .filter(|_| was_judged)
        .unwrap_or("error")
        .to_owned();
    let not_offered = (result.error_code() == Some(codes::UNKNOWN_TOOL))
        .then(|| setup.not_offered(config, kit, &example.tool))
        .flatten();
    Trial {
        name: example.name.clone(),
        agent: example.agent.clone(),
        tool: example.tool.clone(),
        params,
        expect: example.expect.as_str(),
        passed: decision == example.expect.as_str(),
        decision,
        message: not_offered.map_or_else(
            || result.human_message().to_owned(),
            |error| error.to_string(),
        ),
    }
}

impl Report {
    fn describe(&self) -> String {
        let source = self
            .file
            .as_ref()
            .map_or("There is no hak.toml".to_owned(), |file| {
                format!("{file} is valid")
            });
        let account = self
            .account
            .as_ref()
            .map(|account| format!(" for {account}"))
            .unwrap_or_default();
        let setting = format!(
            "{} on {}, in {} mode{account}.",
            ui::count(self.tools, "tool"),
            self.network,
            self.mode
        );
        let mut sections = vec![format!(
            "{} {}\n",
            paint(STRONG, &format!("{source}:")),
            ui::clean(&setting)
        )];
        let mut add = |heading: &str, body: String| {
            if !body.is_empty() {
                sections.push(format!("{}\n{body}", paint(STRONG, heading)));
            }
        };
        let (mut policies, mut contracts) = (self.policies.clone(), Table::new(&[]).indented(2));
        if let Some(first) = policies.first_mut().filter(|_| !self.contracts.is_empty()) {
            first.description =
                "A call of a described contract must keep to its description.".to_owned();
        }
        for words in &self.contracts {
            contracts.row([Cell::plain("-"), Cell::plain(words)]);
        }
        add("Policies, in order", explain(&policies));
        add("Described contracts", contracts.to_string());
        for agent in &self.agents {
            let further = Some(explain(&agent.policies)).filter(|text| !text.is_empty());
            add(
                &format!(
                    "Agent {}, with {}",
                    agent.name,
                    ui::count(agent.tools, "tool")
                ),
                further.unwrap_or("  No further policies.\n".to_owned()),
            );
        }
        let mut open = Table::new(&[]).indented(2);
        self.warnings
            .iter()
            .for_each(|warning| open.row([Cell::styled(WARN, "!"), Cell::plain(warning)]));
        add("Left open", open.to_string());
        add(
            &format!("Ids: {} looked up", self.ids.checked),
            findings(&self.ids),
        );
        let passed = self.examples.iter().filter(|trial| trial.passed).count();
        add(
            &format!("Examples: {passed} of {} as expected", self.examples.len()),
            trials(&self.examples),
        );
        sections.join("\n")
    }
}

pub(super) fn explain(policies: &[RuleInfo]) -> String {
    let mut table = Table::new(&[]).indented(2);
    for policy in policies {
        let action = match policy.action {
            Action::Ask => Cell::styled(WARN, "ask"),
            Action::Log => Cell::styled(FAINT, "log"),
            _ => Cell::styled(BAD, "block"),
        };
        let is_named = |tool: &String| tool == "*" || policy.description.contains(tool);
        let scope = if policy.relevant_tools.iter().all(is_named) {
            String::new()
        } else {
            format!(" Only for {}.", policy.relevant_tools.join(", "))
        };
        let approvers = match (policy.quorum, policy.approvers.join(", ")) {
            (1, names) if names.is_empty() => String::new(),
            (quorum, names) if names.is_empty() => format!(" It needs {quorum} approvers."),
            (quorum, names) => format!(" It needs {quorum} of {names}."),
        };
        table.row([
            Cell::plain(&policy.name),
            action,
            Cell::plain(format!("{}{scope}{approvers}", policy.description)),
        ]);
    }
    table.to_string()
}

fn findings(ids: &Findings) -> String {
    let mut table = Table::new(&[]).indented(2);
    for missing in &ids.missing {
        let (style, mark) = if missing.fails {
            (BAD, "✗")
        } else {
            (WARN, "!")
        };
        table.row([Cell::styled(style, mark), Cell::plain(&missing.message)]);
    }
    match &ids.unchecked {
        Some(why) => table.row([Cell::styled(WARN, "!"), Cell::plain(why)]),
        None if ids.missing.is_empty() && ids.checked > 0 => {
            table.row([
                Cell::styled(GOOD, "✓"),
                Cell::plain("All are on the ledger."),
            ]);
        }
        None => {}
    }
    table.to_string()
}

fn trials(trials: &[Trial]) -> String {
    let mut table = Table::new(&[]).indented(2);
    for trial in trials {
        let mark = if trial.passed {
            Cell::styled(GOOD, "✓")
        } else {
            Cell::styled(BAD, "✗")
        };
        let call = trial
            .name
            .clone()
            .unwrap_or_else(|| format!("{} {}", trial.tool, trial.params));
        table.row([mark, Cell::plain(&trial.decision), Cell::plain(call)]);
        let why = format!("Expected {}. {}", trial.expect, trial.message);
        for line in why.lines().filter(|_| !trial.passed) {
            table.row([Cell::plain(""), Cell::plain(""), Cell::styled(BAD, line)]);
        }
    }
    table.to_string()
}
