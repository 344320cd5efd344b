//! `hak doctor`.

mod guard;
mod live;
mod paused_contracts;
mod permissions;
mod variables;

use std::path::Path;
use std::time::Duration;

use hedera_agent_kit::config::{Config, StoreLocation};
use hedera_agent_kit::jiff::Timestamp;
use hedera_agent_kit::remote::GuardAddress;
use hedera_agent_kit::store::Change;
use hedera_agent_kit::{AgentMode, Amount, EntityId, Error, PublicKey, Result};
use serde::Serialize;
use serde_json::{Value, json};

use crate::args::ToolkitArgs;
use crate::exit::Exit;
use crate::listed_ids;
use crate::setup::Setup;
use crate::ui::style::{BAD, FAINT, GOOD, NAME, WARN};
use crate::ui::{self, Cell, Progress, Table};

const PATIENCE: Duration = Duration::from_secs(15);
const MAX_SECONDS_BEHIND: i64 = 30;
/// Transactions are dated this far back, and the newest block is always a little old.
const MAX_SECONDS_AHEAD: i64 = 10;
/// One HBAR.
const LOW_TINYBARS: u64 = 100_000_000;

/// Check the configuration, variables, key, node, mirror, clock, balance, store and contracts, and say how to fix each problem
///
/// Without --live it signs and pays nothing. Exits 1 if a check fails, and 2 if the configuration does not load.
#[derive(clap::Args)]
#[command(after_help = ui::examples(&[
    ("hak doctor", "After filling in .env, or when calls fail"),
    ("hak doctor --live", "Try real transactions on testnet, and print a report that you can share"),
    ("hak doctor --json", "For a readiness probe"),
]))]
pub(crate) struct Args {
    #[command(flatten)]
    toolkit: ToolkitArgs,

    /// Also send one of each main kind of transaction, for about $2.50 in fees, and compare each with the mirror node. Never on mainnet
    #[arg(long)]
    live: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Health {
    Ok,
    Warning,
    Failed,
    Skipped,
}

#[derive(Serialize)]
struct Finding {
    status: Health,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    #[serde(flatten)]
    finding: Finding,
}

fn finding(status: Health, message: impl ToString) -> Finding {
    Finding {
        status,
        message: message.to_string(),
        fix: None,
    }
}

impl Finding {
    fn fix(self, fix: impl ToString) -> Self {
        Self {
            fix: Some(fix.to_string()),
            ..self
        }
    }
}

impl Args {
    pub(crate) async fn run(self, setup: &Setup) -> Result<Exit> {
        let mut live_on = None;
        let (findings, exit) = match self.load(setup).await {
            Ok((config, summary)) => {
                if self.live {
                    live::refuse_mainnet(&config).await?;
                }
                let mut findings = vec![("configuration", finding(Health::Ok, summary))];
                findings.push((
                    "variables",
                    variables::check(config.environment(), Some(&config)),
                ));
                let permissions = permissions::check(&config).into_iter();
                findings.extend(permissions.map(|finding| ("permissions", finding)));
                findings.extend(
                    Progress::new(&format!("Checking {}", config.network().name()))
                        .during(examine(&config))
                        .await,
                );
                findings.extend(guard::check(setup, &config).await);
                let exit = Exit::of_check(
                    findings
                        .iter()
                        .all(|(_, finding)| finding.status != Health::Failed),
                );
                live_on = (self.live && exit == Exit::Success).then_some(config);
                (findings, exit)
            }
            Err(error) => {
                let mut findings = vec![("configuration", finding(Health::Failed, error))];
                // A misspelt name may be why it does not load.
                let sources = setup.sources().ok();
                let variables = sources.map(|it| variables::check(&it.environment, None));
                let variables = variables.filter(|finding| finding.status != Health::Ok);
                findings.extend(variables.map(|finding| ("variables", finding)));
                (findings, Exit::Usage)
            }
        };
        let checks: Vec<_> = findings
            .into_iter()
            .map(|(name, finding)| Check { name, finding })
            .collect();
        if let Some(config) = live_on {
            if !setup.json {
                ui::print(&table(&checks).to_string())?;
            }
            let report = live::run(&config).await?;
            let answer = json!({ "ok": report.is_ok(), "checks": checks, "live": report });
            ui::answer(setup.json, &answer, || report.to_string())?;
            return Ok(Exit::of_check(report.is_ok()));
        }
        ui::answer(
            setup.json,
            &json!({ "ok": exit == Exit::Success, "checks": checks }),
            || table(&checks).to_string(),
        )?;
        Ok(exit)
    }

    async fn load(&self, setup: &Setup) -> Result<(Config, String)> {
        let config = setup.config(&self.toolkit)?;
        let kit = setup.toolkit(&config.without_key()).await?;
        for agent in config.agents() {
            setup
                .toolkit(&config.for_agent(agent)?.without_key())
                .await?;
        }
        let file = config
            .path()
            .map_or("No hak.toml".to_owned(), |path| path.display().to_string());
        let (tools, policies) = (
            ui::count(kit.tools().count(), "tool"),
            ui::count(kit.policies().len(), "policy"),
        );
        let summary = format!(
            "{file}: {}, {} mode, {tools}, {policies}",
            config.network().name(),
            config.mode()
        );
        Ok((config, summary))
    }
}

async fn examine(config: &Config) -> Vec<(&'static str, Finding)> {
    let mirrored = async {
        let newest = within(newest_block(config)).await;
        let Ok(&newest) = newest.as_ref() else {
            let skipped = || finding(Health::Skipped, "Needs the mirror node");
            return [
                mirror(config, &newest),
                skipped(),
                key(config, false).await,
                skipped(),
            ];
        };
        [
            mirror(config, &Ok(newest)),
            clock(config, newest),
            key(config, true).await,
            balance(config).await,
        ]
    };
    let (node, [mirror, clock, key, balance], store) =
        tokio::join!(node(config), mirrored, store(config));
    let mut findings = vec![
        ("node", node),
        ("mirror", mirror),
        ("clock", clock),
        ("key", key),
        ("balance", balance),
        ("store", store),
    ];
    if !config.contracts().is_empty() {
        let found = contracts(config).await.into_iter();
        findings.extend(found.map(|finding| ("contracts", finding)));
    }
    for agent in config.agents() {
        if let Err(error) = config.for_agent(agent).and_then(|config| config.token()) {
            findings.push(("token", finding(Health::Warning, error)));
        }
    }
    findings
}

async fn contracts(config: &Config) -> Vec<Finding> {
    let ids = match within(listed_ids::check_contracts(config)).await {
        Ok(ids) => ids,
        Err(error) => return vec![finding(Health::Skipped, error)],
    };
    let missing = ids.missing.iter().map(|it| {
        finding(Health::Warning, &it.message)
            .fix("Correct the id in hak.toml; a contract has a different id on each network")
    });
    let unchecked = ids
        .unchecked
        .iter()
        .map(|why| finding(Health::Skipped, why));
    let mut findings: Vec<_> = missing.chain(unchecked).collect();
    if findings.is_empty() {
        findings.push(finding(
            Health::Ok,
            "Each id under [[contract]] is on the ledger",
        ));
    }
    findings
}

async fn within<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let silent = |_| {
        Error::msg(format!(
            "there was no answer within {} seconds",
            PATIENCE.as_secs()
        ))
    };
    tokio::time::timeout(PATIENCE, work).await.map_err(silent)?
}

fn reach(config: &Config, setting: &str, port: &str) -> String {
    match config.network().name() {
        "sandbox" => "Check that HAK_HOME can be written, or start afresh with `hak sandbox reset`"
            .to_owned(),
        "local" => format!("Start it with `hak sandbox`, or correct {setting} under [network]"),
        _ => format!(
            "Check your connection, that outgoing {port} is open, and {setting} under [network] if you set it"
        ),
    }
}

async fn node(config: &Config) -> Finding {
    match within(config.network().ping()).await {
        Ok(node) => finding(Health::Ok, format!("Node {node} answers")),
        Err(error) => finding(Health::Failed, error).fix(reach(config, "nodes", "port 50212")),
    }
}

async fn newest_block(config: &Config) -> Result<Timestamp> {
    let blocks: Option<Value> = config
        .network()
        .mirror()
        .get("/api/v1/blocks?limit=1&order=desc")
        .await?;
    let end = blocks
        .as_ref()
        .and_then(|blocks| blocks.pointer("/blocks/0/timestamp/to")?.as_str());
    let end = end.and_then(|end| Timestamp::from_second(end.split('.').next()?.parse().ok()?).ok());
    end.ok_or_else(|| Error::msg("the server answers, but not as a mirror node does"))
}

fn mirror(config: &Config, newest: &Result<Timestamp>) -> Finding {
    match newest {
        Ok(newest) => finding(
            Health::Ok,
            format!("The mirror node has the ledger up to {}", ui::time(*newest)),
        ),
        Err(error) => finding(Health::Failed, error).fix(reach(config, "mirror_url", "port 443")),
    }
}

/// The mirror's newest block is the only time that a network gives away, and it is always a little old.
fn clock(config: &Config, newest: Timestamp) -> Finding {
    const SET_IT: &str =
        "Turn on automatic time (NTP); nodes refuse a transaction that is dated wrongly";
    match config.network().clock().now().as_second() - newest.as_second() {
        ahead if ahead < -MAX_SECONDS_BEHIND => finding(Health::Failed, format!("This machine's clock is {} s behind the network's", -ahead)).fix(SET_IT),
        ahead if ahead > MAX_SECONDS_AHEAD && !config.network().is_public() => {
            let message = format!("The newest block is {ahead} s old. An idle private network makes no blocks. Otherwise the mirror node is behind, or this machine's clock is ahead");
            finding(Health::Warning, message).fix("Send any transaction, and run this again")
        }
        ahead if ahead > MAX_SECONDS_AHEAD => {
            finding(Health::Warning, format!("This machine's clock is {ahead} s ahead, or else the mirror node is that far behind")).fix(SET_IT)
        }
        _ => finding(Health::Ok, "This machine's clock agrees with the network's"),
    }
}

async fn key(config: &Config, can_compare: bool) -> Finding {
    let signs = config.mode() == AgentMode::Autonomous && !config.is_read_only();
    if !signs && !config.has_key() {
        return finding(Health::Skipped, "No key is needed, since hak signs nothing");
    }
    let (account, key) = match within(public_key(config)).await {
        Ok(found) => found,
        Err(error) => return finding(Health::Failed, error),
    };
    if !can_compare {
        return finding(
            Health::Skipped,
            "The key is well formed, but hak needs the mirror node to check that it belongs to the account",
        );
    }
    let kind = if key.is_ecdsa() { "ECDSA" } else { "ED25519" };
    match within(config.network().mirror().account_keys(account)).await {
        Ok(keys) if keys == [key] => {
            finding(Health::Ok, format!("It is the {kind} key of {account}"))
        }
        Ok(keys) if keys.contains(&key) => finding(
            Health::Warning,
            format!("It is one of the {} keys of {account}", keys.len()),
        )
        .fix("If the account needs several signatures, use return-bytes mode"),
        Ok(_) => finding(
            Health::Failed,
            format!(
                "This {kind} key is not the key of {account} on {}",
                config.network().name()
            ),
        )
        .fix("Check that HEDERA_PRIVATE_KEY, HEDERA_ACCOUNT_ID and HEDERA_NETWORK belong together"),
        Err(error) => finding(Health::Failed, error).fix(CHECK_ACCOUNT),
    }
}

async fn public_key(config: &Config) -> Result<(EntityId, PublicKey)> {
    if config.is_sealed() {
        let file = config
            .path()
            .unwrap_or(Path::new(""))
            .with_file_name(GuardAddress::FILE);
        return GuardAddress::read(&file).map(|it| (it.account, it.public_key));
    }
    let (account, signer) = config.signer().await?;
    Ok((account, signer.public_key()))
}

const CHECK_ACCOUNT: &str =
    "Check HEDERA_ACCOUNT_ID and HEDERA_NETWORK; an account exists on one network only";

async fn balance(config: &Config) -> Finding {
    let Some(account) = config.account() else {
        return finding(Health::Skipped, "No account is set");
    };
    let fund = match config.network().name() {
        "testnet" | "previewnet" => "Fund it at https://portal.hedera.com",
        _ => "Send it HBAR",
    };
    match within(tinybars(config, account)).await {
        Ok(0) => finding(
            Health::Failed,
            format!("{account} has no HBAR to pay fees with"),
        )
        .fix(fund),
        Ok(tinybars) => {
            let message = format!(
                "{account} has {} HBAR",
                Amount::from_tinybars(tinybars.into())
            );
            if tinybars < LOW_TINYBARS {
                finding(Health::Warning, message).fix(fund)
            } else {
                finding(Health::Ok, message)
            }
        }
        Err(error) => finding(Health::Failed, error).fix(CHECK_ACCOUNT),
    }
}

async fn tinybars(config: &Config, account: EntityId) -> Result<u64> {
    let record: Option<Value> = config
        .network()
        .mirror()
        .get(&format!("/api/v1/accounts/{account}?transactions=false"))
        .await?;
    let record = record.ok_or_else(|| {
        Error::msg(format!(
            "There is no account {account} on {}",
            config.network().name()
        ))
    })?;
    if record["deleted"] == true {
        return Err(Error::msg(format!("{account} has been deleted")));
    }
    record
        .pointer("/balance/balance")
        .and_then(Value::as_u64)
        .ok_or_else(|| Error::msg("the mirror node gives no balance"))
}

async fn store(config: &Config) -> Finding {
    if config.is_sealed() {
        return finding(Health::Skipped, "The guard manages the store");
    }
    let notes = vec![("last checked".to_owned(), Timestamp::now().to_string())];
    let written = within(config.store().commit(Change {
        synced: true,
        notes,
        ..Change::default()
    }))
    .await;
    match (written, config.store_location()) {
        (Ok(_), StoreLocation::Sqlite(path)) => {
            finding(Health::Ok, format!("{} can be written", path.display()))
        }
        (Ok(_), StoreLocation::Memory) => finding(
            Health::Warning,
            "The store is in memory, so budgets start afresh in every process",
        )
        .fix("Remove url under [store]"),
        (Ok(_), _) => finding(Health::Ok, "PostgreSQL can be written"),
        (Err(error), StoreLocation::Sqlite(_)) => finding(Health::Failed, error)
            .fix("Point HAK_HOME at a local folder that you can write, with space free"),
        (Err(error), _) => finding(Health::Failed, error)
            .fix("Check that the database is running, and that url under [store] or HAK_STORE_URL is right"),
    }
}

fn table(checks: &[Check]) -> Table {
    let mut table = Table::new(&[]);
    for Check { name, finding } in checks {
        let (style, mark) = match finding.status {
            Health::Ok => (GOOD, '✓'),
            Health::Warning => (WARN, '!'),
            Health::Failed => (BAD, '✗'),
            Health::Skipped => (FAINT, '-'),
        };
        table.row([
            Cell::styled(style, format!("{mark} {name}")),
            Cell::plain(&finding.message),
        ]);
        if let Some(fix) = &finding.fix {
            table.row([Cell::plain(""), Cell::styled(NAME, format!("Fix: {fix}"))]);
        }
    }
    table
}
