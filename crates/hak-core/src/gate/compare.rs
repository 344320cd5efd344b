//! Comparing what a contract call took with what its Effects said. Any excess is counted, and
//! pauses the contract if they set a bound.

use std::collections::BTreeMap;
use std::time::Duration;

use hak_payment::{Cost, Event, Json, Payment, Step, Watch};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use super::driver::Driver;
use super::taken::{Reading, Shown};
use crate::journal::contract_pause::ContractPause;
use crate::journal::entries;
use crate::journal::transaction::{self, cost, total};
use crate::text::EVENTS;
use crate::{Asset, EntityId, Measure, Output, Result, TransactionId};

/// The call is settled, so a mirror node that lags must not hold its result up for long.
const PATIENCE: Duration = Duration::from_secs(8);

/// What the journal keeps of a comparison.
#[derive(Default, Serialize, Deserialize)]
struct Finding {
    /// The contracts that it paused.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    paused: Vec<EntityId>,
    /// Why, in words.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    reason: String,
}

/// How much of one asset was taken, and how much might have been.
#[derive(Clone, Copy)]
struct Excess {
    lost: u128,
    most: u128,
}

/// What a comparison has found, and nobody has acted on.
struct Comparison {
    finding: Finding,
    costs: Vec<Cost>,
}

impl Driver {
    /// Compares the contract calls that have just executed, if the mirror node shows them soon.
    /// If it does not, the next call to that contract does this, or a sweep.
    pub(crate) async fn compare_soon(&mut self) {
        let is_due = self.payment().uncompared().any(|it| it.0.is_executed());
        if !is_due {
            return;
        }
        let backend = self.backend.clone();
        let mirror = backend.network.mirror();
        // The tool may have done the waiting, in vain.
        let since = mirror.lags_behind().map_or_else(Instant::now, |(_, at)| at);
        let waited = timeout_at(since + PATIENCE, mirror.catch_up()).await;
        if waited.is_ok()
            && let Err(error) = self.compare(Some(Instant::now() + PATIENCE)).await
        {
            tracing::warn!(%error, "a contract call has yet to be compared with its Effects");
        }
    }

    /// Compares each executed contract call that the mirror node shows, and stages that. Gives the
    /// ids of those that it does not show by `deadline`.
    pub(super) async fn compare(&mut self, deadline: Option<Instant>) -> Result<Vec<String>> {
        let now = self.backend.now();
        let due = (self.payment().uncompared())
            .filter(|(step, watch)| step.is_executed() && watch.runs_at.is_none_or(|it| it <= now));
        let due: Vec<_> = due.map(|(step, it)| (step.clone(), it.clone())).collect();
        let mut unseen = Vec::new();
        for (step, watch) in due {
            let Some(id) = transaction::id(&step) else {
                continue;
            };
            let reading = Box::pin(self.read(id, &step, &watch));
            let read = match deadline {
                Some(deadline) => timeout_at(deadline, reading).await,
                None => Ok(reading.await),
            };
            match read.unwrap_or(Ok(Err(Shown::NotYet)))? {
                Ok(comparison) => self.act_on(id, comparison).await?,
                Err(Shown::Waiting) => {}
                Err(_) => unseen.push(id.to_string()),
            }
        }
        Ok(unseen)
    }

    async fn read(
        &self,
        id: TransactionId,
        step: &Step,
        watch: &Watch,
    ) -> Result<Result<Comparison, Shown>> {
        let (payment, mirror) = (self.payment(), self.backend.network.mirror());
        let (owner, body) = (
            payment.request.owner.parse()?,
            transaction::body(&step.transaction)?,
        );
        let taken = match Reading::new(mirror, owner, self.backend.now())
            .of(id, body)
            .await?
        {
            Shown::Whole(taken) => taken,
            shown => return Ok(Err(shown)),
        };
        let excess = |(asset, lost): (&Asset, &u128)| {
            let (lost, most) = (
                *lost,
                watch.most.get(&asset.to_string()).map_or(0, |it| *it),
            );
            (lost > most).then_some((*asset, Excess { lost, most }))
        };
        let mut excess: BTreeMap<_, _> = taken.losses.iter().filter_map(excess).collect();
        let costs = excess
            .iter()
            .flat_map(|(asset, it)| raised(payment, step, watch, *asset, *it));
        let costs = costs.collect();

        let is_named = |asset: &Asset| {
            let name = asset.to_string();
            watch.most.contains_key(&name) || watch.contracts.contains(&name)
        };
        excess.retain(|_, _| !watch.contracts.is_empty());
        let others = excess.keys().copied().filter(|it| !is_named(it)).collect();
        let real = taken.beyond_strangers(mirror, owner, others).await?;
        excess.retain(|asset, _| is_named(asset) || real.contains(asset));
        let mut finding = Finding::default();
        if !excess.is_empty() {
            for contract in &watch.contracts {
                finding
                    .paused
                    .extend(mirror.resolve(contract.parse()?).await?);
            }
            finding.reason = in_words(payment, id, &excess);
        }
        Ok(Ok(Comparison { finding, costs }))
    }

    /// The pause is on disk first, so whoever finds the call compared finds the pause too.
    async fn act_on(&mut self, id: TransactionId, comparison: Comparison) -> Result<()> {
        let Comparison { finding, costs } = comparison;
        for contract in &finding.paused {
            self.pause_contract(*contract, id, &finding.reason).await?;
        }
        let is_urgent = !costs.is_empty() || !finding.paused.is_empty();
        self.stage(Event::Compared {
            id: id.to_string(),
            finding: Json::of(&finding)?,
            costs,
        });
        match is_urgent {
            true => self.save().await,
            false => Ok(()),
        }
    }

    async fn pause_contract(
        &self,
        contract: EntityId,
        id: TransactionId,
        reason: &str,
    ) -> Result<()> {
        let (scope, payment) = (&self.stored.scope, self.payment());
        // A wallet can sign anything under the id that it was given, and must not stop other users by that.
        let is_wallets = payment.request.kind == hak_payment::Kind::Unsigned;
        let pause = ContractPause {
            contract_id: contract,
            since: self.backend.now(),
            transaction_id: id,
            reason: reason.to_owned(),
            only_for: scope.payer.parse().ok().filter(|_| is_wallets),
            ledger: scope.ledger.clone(),
        };
        let message = format!("Contract {contract} was paused. {reason}");
        let more =
            json!({ "contractId": contract, "journalId": self.stored.id, "message": message });
        let entry = entries::about(scope, payment, "contract_paused", more);
        let add = |all: &mut Vec<ContractPause>| {
            if !all.iter().any(|it| it.is_same(&pause)) {
                all.push(pause.clone());
            }
        };
        if self.backend.change_contract_pauses(entry, add).await? {
            tracing::warn!(target: EVENTS, event = "contract_paused", agent = scope.agent, contract = %contract, transaction = %id, "{message}");
        }
        Ok(())
    }
}

/// The step's costs in `asset` that have no recipient, with the excess added. Whatever an allowance
/// counted earlier is in `most`, and so is not counted again.
fn raised(
    payment: &Payment,
    step: &Step,
    watch: &Watch,
    asset: Asset,
    excess: Excess,
) -> Vec<Cost> {
    let costs = &step.transaction.costs;
    // Whoever approves a call with no bound approves whatever it takes.
    let is_approved = watch.contracts.is_empty() && payment.approval.request().is_some();
    let measures = [Measure::Outflow(asset)].into_iter();
    let measures = measures.chain((!is_approved).then_some(Measure::Unapproved(asset)));
    let raise = |measure: Measure| {
        let (measure, unnamed) = (
            measure.to_string(),
            costs.iter().filter(|it| it.recipient.is_none()),
        );
        let counted = total(unnamed, |it| it == measure);
        cost(&measure, counted.saturating_add(excess.lost - excess.most))
    };
    measures.filter(|_| !costs.is_empty()).map(raise).collect()
}

fn in_words(payment: &Payment, id: TransactionId, excess: &BTreeMap<Asset, Excess>) -> String {
    const LISTED: usize = 5;
    let effects = transaction::effects(&payment.effects);
    let one = |(asset, it): (&Asset, &Excess)| {
        let said = match it.most {
            0 => "none".to_owned(),
            most => format!("at most {}", effects.describe_amount(*asset, most)),
        };
        format!(
            "{} where the kit expected {said}",
            effects.describe_amount(*asset, it.lost)
        )
    };
    let mut parts: Vec<_> = excess.iter().take(LISTED).map(one).collect();
    parts.extend((excess.len() > LISTED).then(|| format!("{} more assets", excess.len() - LISTED)));
    format!("Transaction {id} took {}.", parts.join(", and "))
}

/// What a call's result says of the contracts that it has had paused.
pub(crate) fn told(payment: &Payment) -> Output {
    let findings = payment.compared.values().filter_map(|it| it.parse().ok());
    let findings: Vec<Finding> = findings
        .filter(|it: &Finding| !it.paused.is_empty())
        .collect();
    if findings.is_empty() {
        return Output::default();
    }
    let lines = findings.iter().map(|it| {
        let contracts: Vec<_> = it.paused.iter().map(ToString::to_string).collect();
        format!(
            "Warning: {} The excess counts against the budgets, and contract {} was paused. Tell the user, and revoke any allowance that the contract has. The owner can run `hak doctor` for the commands that revoke them.",
            it.reason,
            contracts.join(" and ")
        )
    });
    let paused = findings.iter().flat_map(|it| it.paused.iter().copied());
    Output::new(lines.collect::<Vec<_>>().join("\n"))
        .with("pausedContracts", paused.collect::<serde_json::Value>())
}
