//! What a live run found: each call's Effects beside the mirror node's rows.

use std::collections::BTreeMap;
use std::fmt;

use hedera_agent_kit::{Amount, Asset, Effects, EntityId, ToolResult, Toolkit, TransactionId};
use serde::Serialize;
use serde_json::Value;

/// It holds no key and no URL, so that it can be pasted anywhere.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::commands::doctor) struct Report {
    version: &'static str,
    platform: String,
    network: String,
    hbar_per_dollar: Amount,
    steps: Vec<Step>,
}

/// One call. Fees are in HBAR.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Step {
    tool: String,
    transaction_id: Option<TransactionId>,
    estimated_fee: Option<Amount>,
    max_fee: Option<Amount>,
    charged_fee: Option<Amount>,
    /// What went otherwise than the kit said.
    problems: Vec<String>,
}

impl Step {
    pub(super) async fn of(
        tool: String,
        result: &ToolResult,
        effects: &Effects,
        kit: &Toolkit,
        payer: EntityId,
    ) -> Self {
        let mut step = Self {
            tool,
            transaction_id: result.text("transactionId").and_then(|id| id.parse().ok()),
            ..Self::default()
        };
        let compared = match result.is_success() {
            true => step.compare(effects, kit, payer).await,
            false => Err(result.human_message().to_owned()),
        };
        step.problems
            .extend(compared.err().as_deref().map(without_urls));
        step
    }

    async fn compare(
        &mut self,
        effects: &Effects,
        kit: &Toolkit,
        payer: EntityId,
    ) -> Result<(), String> {
        let id = self
            .transaction_id
            .ok_or("the result names no transaction")?;
        let path = format!("/api/v1/transactions/{}", id.to_mirror_form());
        let context = kit.context();
        let page = context.mirror().get::<Value>(&path).await;
        let page = page.map_err(|error| error.to_string())?.unwrap_or_default();
        let rows = page["transactions"].as_array();
        let rows = rows.ok_or("the mirror node does not show it within 12 seconds")?;

        let fees = rows.iter().filter_map(|row| row["charged_tx_fee"].as_u64());
        let (charged, estimate) = (fees.map(u128::from).sum(), effects.estimated_fee());
        self.charged_fee = Some(Amount::from_tinybars(charged));
        self.estimated_fee = estimate.map(Amount::from_tinybars);
        self.max_fee = Some(Amount::from_tinybars(effects.max_fee()));
        if charged > effects.max_fee() {
            self.problems
                .push("it cost more than its maximum fee".to_owned());
        } else if estimate.is_some_and(|estimate| charged > estimate + estimate / 10) {
            self.problems
                .push("it cost over a tenth more than its estimate".to_owned());
        }
        for row in rows
            .iter()
            .filter(|row| row["scheduled"] == true && row["result"] != "SUCCESS")
        {
            self.problems.push(format!(
                "the scheduled transaction ended with {}",
                row["result"]
            ));
        }
        let outflows = effects.outflows();
        for (asset, lost) in losses(rows, payer, charged) {
            let said = outflows.get(&asset).copied().unwrap_or(0);
            if lost > said {
                let problem = format!(
                    "{lost} base units of {asset} left the account, but the kit predicted at most {said}"
                );
                self.problems.push(problem);
            }
        }
        Ok(())
    }
}

/// An error may name the mirror node, and a provider's host name can be a secret.
fn without_urls(text: &str) -> String {
    let words = text.split(' ');
    let words = words.map(|word| if word.contains("://") { "(URL)" } else { word });
    words.collect::<Vec<_>>().join(" ")
}

/// What `payer` lost of each asset, beside network fees.
fn losses(rows: &[Value], payer: EntityId, fees: u128) -> BTreeMap<Asset, u128> {
    let (mut changes, payer) = (BTreeMap::<_, i128>::new(), payer.to_string());
    for (list, sign) in [
        ("transfers", 1),
        ("token_transfers", 1),
        ("staking_reward_transfers", -1),
    ] {
        let entries = rows.iter().filter_map(|row| row[list].as_array()).flatten();
        for entry in entries.filter(|entry| entry["account"] == *payer) {
            let token = entry["token_id"].as_str().and_then(|id| id.parse().ok());
            let change = changes
                .entry(token.map_or(Asset::Hbar, Asset::Token))
                .or_default();
            *change += sign * i128::from(entry["amount"].as_i64().unwrap_or(0));
        }
    }
    let lost = |(asset, change): (Asset, i128)| {
        let fees = if asset == Asset::Hbar { fees } else { 0 };
        (asset, change.min(0).unsigned_abs().saturating_sub(fees))
    };
    changes.into_iter().map(lost).collect()
}

impl Report {
    pub(super) fn new(network: &str, hbar_per_dollar: Amount) -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION"),
            platform: format!("{}-{}", std::env::consts::OS, std::env::consts::ARCH),
            network: network.to_owned(),
            hbar_per_dollar,
            steps: Vec::new(),
        }
    }

    pub(super) fn add(&mut self, step: Step) {
        self.steps.push(step);
    }

    pub(in crate::commands::doctor) fn is_ok(&self) -> bool {
        self.steps.iter().all(|step| step.problems.is_empty())
    }
}

/// As Markdown.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            version,
            platform,
            network,
            hbar_per_dollar,
            steps,
        } = self;
        writeln!(
            f,
            "\nhak {version} on {platform}, network {network}, {hbar_per_dollar} HBAR to the dollar. Fees are in HBAR.\n"
        )?;
        writeln!(
            f,
            "| Call | Transaction | Estimated | At most | Charged | As the kit said |\n|---|---|---|---|---|---|"
        )?;
        let shown = |amount: Option<Amount>| amount.map(|it| it.to_string()).unwrap_or_default();
        for step in steps {
            let id = step
                .transaction_id
                .map(|id| id.to_string())
                .unwrap_or_default();
            let [estimated, most, charged] =
                [step.estimated_fee, step.max_fee, step.charged_fee].map(shown);
            let verdict = if step.problems.is_empty() {
                "yes"
            } else {
                "NO"
            };
            writeln!(
                f,
                "| {} | {id} | {estimated} | {most} | {charged} | {verdict} |",
                step.tool
            )?;
        }
        writeln!(f)?;
        for step in steps {
            for problem in &step.problems {
                writeln!(f, "- {}: {}", step.tool, crate::ui::clean(problem))?;
            }
        }
        let fees = steps.iter().filter_map(|step| step.charged_fee);
        let total = fees.fold(Amount::default(), |sum, fee| {
            sum.checked_add(fee).unwrap_or(sum)
        });
        match self.is_ok() {
            true => writeln!(
                f,
                "All {} calls did as the kit said, for {total} HBAR.",
                steps.len()
            ),
            false => writeln!(
                f,
                "\nThe calls cost {total} HBAR. Please paste this report into a bug report."
            ),
        }
    }
}

#[test]
fn a_problem_names_no_url() {
    assert_eq!(
        without_urls("the mirror node at https://key.example:8443 cannot be reached"),
        "the mirror node at (URL) cannot be reached"
    );
}
