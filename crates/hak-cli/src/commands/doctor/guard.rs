//! Whether the folder is sealed, its guard is running, and signing or a contract is paused.

use hedera_agent_kit::config::Config;
use hedera_agent_kit::{ContractPause, Pause};

use super::{Finding, Health, finding, within};
use crate::commands::{pause, policy};
use crate::guard::client;
use crate::setup::Setup;
use crate::ui;

pub(super) async fn check(setup: &Setup, config: &Config) -> Vec<(&'static str, Finding)> {
    let paused = |it: Pause| {
        (
            "pause",
            finding(Health::Warning, pause::describe(&it)).fix("hak resume"),
        )
    };
    let paused_contract = |it: ContractPause| {
        let fix = format!("hak resume --contract {}", it.contract_id);
        let found = finding(Health::Warning, pause::describe_contract(&it));
        ("pause", found.fix(&fix))
    };
    if !config.is_sealed() {
        let open = policy::exposure(config)
            .map(|it| ("seal", finding(Health::Warning, it).fix("hak key seal")));
        let pause = within(async { setup.records(config)?.paused().await }).await;
        let contracts = within(async { setup.records(config)?.paused_contracts().await }).await;
        return open
            .into_iter()
            .chain(pause.ok().flatten().map(paused))
            .chain(contracts.into_iter().flatten().map(paused_contract))
            .collect();
    }
    let status = match within(async { client::status(&setup.folder()?).await }).await {
        Ok(status) => status,
        Err(error) => return vec![("guard", finding(Health::Failed, error).fix("hak serve"))],
    };
    let running = format!(
        "The guard is running at {}, with the configuration applied at {}",
        status.url,
        ui::time(status.applied_at)
    );
    let mut findings = vec![("guard", finding(Health::Ok, running))];
    let differs = || {
        finding(
            Health::Warning,
            "hak.toml differs from the configuration in force",
        )
        .fix("hak apply")
    };
    findings.extend(status.differs.then(|| ("applied", differs())));
    let waits = || {
        finding(
            Health::Warning,
            "The guard signs nothing until the mirror node is up to date",
        )
    };
    findings.extend(status.waits_for_mirror.then(|| ("witness", waits())));
    findings.extend(
        status
            .warnings
            .iter()
            .map(|it| ("seal", finding(Health::Warning, it))),
    );
    findings.extend(status.paused.map(paused));
    findings.extend(status.paused_contracts.into_iter().map(paused_contract));
    findings
}
