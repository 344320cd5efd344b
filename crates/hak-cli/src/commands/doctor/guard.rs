//! Whether the folder is sealed, its guard is running, and signing or a contract is paused.

use hedera_agent_kit::Pause;
use hedera_agent_kit::config::Config;

use super::{Finding, Health, finding, paused_contracts, within};
use crate::commands::{pause, policy};
use crate::guard::client;
use crate::setup::Setup;
use crate::ui;

pub(super) async fn check(setup: &Setup, config: &Config) -> Vec<(&'static str, Finding)> {
    let paused = |it: Pause| {
        (
            "pause",
            finding(
                Health::Warning,
                format!("Signing is paused. {}", pause::describe(&it)),
            )
            .fix("hak resume"),
        )
    };
    if !config.is_sealed() {
        let open = policy::exposure(config)
            .map(|it| ("seal", finding(Health::Warning, it).fix("hak key seal")));
        let pause = within(async { setup.records(config)?.paused().await }).await;
        let contracts = within(async { setup.records(config)?.paused_contracts().await }).await;
        return open
            .into_iter()
            .chain(pause.ok().flatten().map(paused))
            .chain(paused_contracts::check(contracts.unwrap_or_default(), config).await)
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
    findings.extend(paused_contracts::check(status.paused_contracts, config).await);
    findings
}
