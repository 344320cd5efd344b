//! Each paused contract, and the command that revokes each allowance that it still has.

use hedera_agent_kit::config::Config;
use hedera_agent_kit::{ContractPause, EntityId};

use super::{Finding, Health, finding, within};
use crate::commands::pause;
use crate::listed_ids;

pub(super) async fn check(
    pauses: Vec<ContractPause>,
    config: &Config,
) -> Vec<(&'static str, Finding)> {
    let (mut findings, mut seen) = (Vec::new(), Vec::new());
    for pause in pauses {
        let (contract, payer) = (pause.contract_id, pause.transaction_id.payer());
        let found = finding(Health::Warning, pause::describe_contract(&pause));
        findings.push((
            "pause",
            found.fix(format!("hak resume --contract {contract}")),
        ));
        let owner = pause.only_for.or(config.account()).unwrap_or(payer);
        if !seen.contains(&(contract, owner)) {
            seen.push((contract, owner));
            let standing = allowances(&pause, owner, config).await;
            findings.extend(standing.into_iter().map(|it| ("allowance", it)));
        }
    }
    findings
}

async fn allowances(pause: &ContractPause, owner: EntityId, config: &Config) -> Vec<Finding> {
    let (contract, mirror) = (pause.contract_id, config.network().mirror());
    let tokens = listed_ids::tokens(config).unwrap_or_default();
    let revocations = match within(pause.revocations(owner, tokens, mirror)).await {
        Ok(revocations) => revocations,
        Err(error) => {
            let message =
                format!("The allowances of contract {contract} could not be read: {error}");
            return vec![finding(Health::Skipped, message)];
        }
    };
    // A guard offers only the tools that its configuration does.
    let flags = if config.is_sealed() {
        ""
    } else {
        " --plugins all"
    };
    let standing = revocations.into_iter().map(|it| {
        let message = format!(
            "Paused contract {contract} still has an allowance from {owner} for {}",
            it.asset
        );
        let command = format!("hak call {} '{}'{flags}", it.tool, it.params);
        finding(Health::Warning, message).fix(match config.account() {
            Some(account) if account != owner => {
                format!("Have {owner} revoke it from its own wallet")
            }
            _ => command,
        })
    });
    standing.collect()
}
