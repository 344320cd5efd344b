//! Stage 5 for a plan: caps, Effects, policies, quotas and approval.

use std::sync::Arc;

use super::budgets::Bound;
use super::catalog::Rule;
use super::request::secret_refusal;
use super::trial::{Stop, Trial};
use crate::contain::contained;
use crate::gate::Batch;
use crate::gate::record::{Record, queue};
use crate::gate::step::{Step, StepState};
use crate::rules::View;
use crate::store::{CallQuery, Meter, Usage};
use crate::wire::Body;
use crate::{
    Action, CoreAction, Effects, Error, Measure, Plan, PostCoreAction, Quota, Result, ToolKind,
    Verdict, effects,
};

const STAGE: &str = "post_core_action";
const MAX_READINGS: usize = 50;

/// A plan that may go to the Gate, with the limits to reserve it under.
#[derive(Debug)]
pub(crate) struct Clearance {
    pub(crate) batch: Batch,
    bounds: Vec<Bound>,
    /// Whether any policy counts what this call spends.
    pub(crate) is_counted: bool,
}

impl Clearance {
    pub(crate) fn limits(&self) -> Vec<(Arc<Meter>, u128)> {
        let binding = self
            .bounds
            .iter()
            .filter(|bound| bound.rule.info.action != Action::Log);
        binding
            .map(|bound| (bound.meter.clone(), bound.quota.limit))
            .collect()
    }
}

impl Trial {
    /// Judges the call's plan number `number`: the journal's if it has one, or else `plan`.
    pub(crate) async fn clear(
        &self,
        record: &Record,
        number: u32,
        mut plan: Plan,
    ) -> Result<Clearance, Stop> {
        let (cx, backend) = (&self.context, &self.kit.0.backend);
        let recorded: Vec<_> = record.steps_of(number).cloned().collect();
        if let Some(first) = recorded.first() {
            if !recorded.iter().any(Step::is_unsent) {
                let batch = Batch {
                    number,
                    steps: recorded,
                    effects: record.doc.effects.shared(),
                };
                return Ok(Clearance {
                    batch,
                    bounds: Vec::new(),
                    is_counted: true,
                });
            }
            let bodies = recorded
                .iter()
                .map(|step| Body::clone(&step.body))
                .collect();
            plan = Plan {
                bodies,
                independent: first.independent,
                named_payers: Vec::new(),
            };
        }
        if self.entry.info.spec.kind != ToolKind::Transaction {
            return Err(Error::msg(
                "a query tool built a transaction; its author must declare it a transaction tool",
            )
            .into());
        }
        plan.check(cx.payer()?)?;
        if backend.has_signer()
            && plan
                .body_bytes()
                .iter()
                .any(|body| backend.is_secret_in(body))
        {
            return Err(secret_refusal().into());
        }
        self.hear_early().await?;

        let needs = &self.entry.needs;
        let assessed = async {
            let earlier = Effects::combine(
                &effects::assess(&bodies_before(record, number), needs, cx).await?,
            );
            if recorded.is_empty() {
                effects::write_caps(&mut plan.bodies, &earlier, needs, cx).await?;
            }
            Ok((earlier, effects::assess(&plan.bodies, needs, cx).await?))
        };
        let (earlier, each) = assessed.await.map_err(|error| self.failed_look_up(error))?;
        let mut all = Effects::combine([&earlier].into_iter().chain(&each));
        let receipts = record.doc.steps.iter().filter_map(Step::receipt);
        all.excuse_files(&receipts.filter_map(|it| it.file_id).collect::<Vec<_>>());
        let all = Arc::new(all);
        let step = |(index, (body, effects)): (usize, (&Body, &Effects))| Step {
            batch: number,
            independent: plan.independent,
            body: Arc::new(body.clone()),
            spends: if backend.keeps_records {
                spends_of(effects)
            } else {
                Vec::new()
            },
            deferred_fee: effects.deferred_fee(),
            hold: 0,
            state: recorded
                .get(index)
                .map_or(StepState::Planned, |step| step.state.clone()),
        };
        let steps = plan
            .bodies
            .iter()
            .zip(&each)
            .enumerate()
            .map(step)
            .collect();
        let batch = Batch {
            number,
            steps,
            effects: all.clone(),
        };
        let mut clearance = Clearance {
            batch,
            bounds: Vec::new(),
            is_counted: false,
        };

        let action = Arc::new(CoreAction::Plan(plan));
        *self.built.lock() = Some((action.clone(), all.clone()));
        let heard = self
            .hear_plan(record, &self.stage_5(&action, &all), &mut clearance)
            .await;

        // The Gate checks quotas as it reserves. They are read here only if the answer is needed
        // sooner: an earlier policy's block comes first, and nobody is asked about a call that cannot pass.
        let is_trial = clearance
            .bounds
            .iter()
            .any(|bound| bound.rule.info.action == Action::Log);
        if heard.is_err() || is_trial || cx.dry_run || !self.asks().is_empty() {
            self.check_quotas(record, &mut clearance).await?;
        }
        heard?;
        self.clear_asks(record, &mut clearance).await?;
        Ok(clearance)
    }

    /// Finds out which quota refused a reservation. `Ok` means that it may be tried again.
    pub(crate) async fn reconsider(
        &self,
        record: &Record,
        clearance: &mut Clearance,
    ) -> Result<(), Stop> {
        self.check_quotas(record, clearance).await?;
        self.clear_asks(record, clearance).await
    }

    /// Stops for a human if a policy has asked. What they have approved is then counted as such.
    async fn clear_asks(&self, record: &Record, clearance: &mut Clearance) -> Result<(), Stop> {
        self.require_approval(record, Some(&clearance.batch))
            .await?;
        let is_unapproved = |measure: &str| measure.starts_with(Measure::UNAPPROVED);
        let mut spends = clearance.batch.steps.iter().flat_map(|step| &step.spends);
        if spends.any(|(measure, _)| is_unapproved(measure))
            && (!self.asks().is_empty() || self.was_approved(record, &clearance.batch).await?)
        {
            for step in &mut clearance.batch.steps {
                step.spends.retain(|(measure, _)| !is_unapproved(measure));
            }
            let bounds = &mut clearance.bounds;
            bounds.retain(|bound| !bound.meter.measures.iter().all(|it| is_unapproved(it)));
        }
        Ok(())
    }

    async fn hear_plan(
        &self,
        record: &Record,
        call: &PostCoreAction<'_>,
        clearance: &mut Clearance,
    ) -> Result<(), Stop> {
        let mut first = Ok(());
        let mut quotas = Vec::new();
        for rule in &self.entry.rules {
            first = first.and(self.hear_rule(rule, View::Built(call)).await);
            if self.is_over(&first) {
                break;
            }
            let Some(policy) = rule.policy() else {
                continue;
            };
            let own = async { policy.quotas(call).await };
            match contained("the policy", self.kit.0.rule_timeout, own).await {
                Ok(own) if own.is_empty() || self.kit.0.backend.keeps_records => {
                    quotas.extend(own.into_iter().map(|quota| (rule, quota)))
                }
                Ok(_) => first = first.and(Err(self.block_on(
                    rule,
                    STAGE,
                    &Error::config(
                        "a policy with quotas needs a store; the owner must give the toolkit one",
                    ),
                ))),
                Err(error) => first = first.and(Err(self.block_on(rule, STAGE, &error))),
            }
        }
        clearance.is_counted = !quotas.is_empty();
        for (_, quota) in &quotas {
            add_custom_spend(record, &mut clearance.batch, quota);
            add_unapproved_spends(&mut clearance.batch, quota);
        }
        clearance.bounds = quotas
            .into_iter()
            .filter_map(|(rule, quota)| Bound::new(rule, quota, &record.scope, &clearance.batch))
            .collect();
        first?;
        self.hear_tool(View::Built(call)).await
    }

    /// Notes an objection for each quota that has no room, and drops it from `bounds`: it either
    /// blocks the call, or is waived by a trial run or an approval.
    async fn check_quotas(&self, record: &Record, clearance: &mut Clearance) -> Result<(), Stop> {
        let (backend, Clearance { batch, bounds, .. }) = (&self.kit.0.backend, clearance);
        let (mut first, mut reconciled) = (Ok(()), false);
        for mut bound in std::mem::take(bounds) {
            let mut usage = self.usage(record, batch, &mut bound).await?;
            if bound.may_fit_later()
                && !bound.fits(usage)
                && !std::mem::replace(&mut reconciled, true)
            {
                // Fees count at their maximum until someone asks the mirror node.
                if let Err(error) = backend.reconcile(queue::FEES).await {
                    tracing::warn!(%error, "fees could not be lowered to what was charged");
                }
                usage = self.usage(record, batch, &mut bound).await?;
            }
            if bound.fits(usage) {
                bounds.push(bound);
                continue;
            }
            let reason = bound.refusal(usage, &*backend.store).await?;
            first = first.and(self.note(&bound.rule, STAGE, Verdict::Block(reason)));
            if self.is_over(&first) {
                break;
            }
        }
        first
    }

    /// What `bound` has used. Others may be finishing the same call, so its need is brought to the
    /// same moment: between two readings of the record that agree.
    async fn usage(&self, record: &Record, batch: &Batch, bound: &mut Bound) -> Result<Usage> {
        let backend = &self.kit.0.backend;
        let mut version = record.version;
        bound.reckon_with(record, batch);
        for _ in 0..MAX_READINGS {
            let usage = backend.store.usage(&bound.meter).await?;
            let stored = match version {
                0 => None,
                _ => backend.load(CallQuery::Id(record.id.clone())).await?,
            };
            let Some(newer) = stored.filter(|stored| stored.version != version) else {
                return Ok(usage);
            };
            bound.reckon_with(&newer, batch);
            version = newer.version;
        }
        backend.store.usage(&bound.meter).await
    }

    /// The call's Effects as a human should see them, with everything looked up.
    pub(super) async fn shown_effects(
        &self,
        record: &Record,
        batch: &Batch,
    ) -> Result<Arc<Effects>> {
        let mut bodies = bodies_before(record, batch.number);
        bodies.extend(batch.steps.iter().map(|step| Body::clone(&step.body)));
        self.complete_effects(&bodies).await
    }

    pub(super) async fn complete_effects(&self, bodies: &[Body]) -> Result<Arc<Effects>> {
        let needs = self.entry.needs.clone().complete_effects().fee_estimate();
        Ok(Arc::new(Effects::combine(
            &effects::assess(bodies, &needs, &self.context).await?,
        )))
    }

    /// A look-up that fails blocks, in the name of the first policy that needed it.
    fn failed_look_up(&self, error: Error) -> Stop {
        let needs_it = |rule: &&Arc<Rule>| {
            rule.needs.complete_effects
                || rule.needs.fee_estimate
                || !rule.needs.contracts.is_empty()
        };
        match self.entry.rules.iter().find(needs_it) {
            Some(rule) => {
                let message = format!(
                    "Nothing was signed, because the transaction could not be judged: {error}"
                );
                self.block_on(
                    rule,
                    STAGE,
                    &Error::msg(message).with_detail("cause", error.code()),
                )
            }
            None => error.into(),
        }
    }
}

fn bodies_before(record: &Record, number: u32) -> Vec<Body> {
    record
        .doc
        .steps
        .iter()
        .filter(|step| step.batch < number)
        .map(|step| Body::clone(&step.body))
        .collect()
}

fn spends_of(effects: &Effects) -> Vec<(Arc<str>, u128)> {
    let spends = effects
        .spends()
        .into_iter()
        .chain([(Measure::Transactions, 1)]);
    spends
        .map(|(measure, amount)| (measure.to_string().into(), amount))
        .collect()
}

/// Counts each outflow as unapproved too, where `quota` counts that.
fn add_unapproved_spends(batch: &mut Batch, quota: &Quota) {
    for measure in &quota.measures {
        let Measure::Unapproved(asset) = measure else {
            continue;
        };
        let (name, outflow) = (measure.to_string(), Measure::Outflow(*asset).to_string());
        for Step { spends, .. } in &mut batch.steps {
            let amount_of = |wanted: &str| spends.iter().find(|it| *it.0 == *wanted).map(|it| it.1);
            if let (None, Some(amount)) = (amount_of(&name), amount_of(&outflow)) {
                spends.push((name.as_str().into(), amount));
            }
        }
    }
}

/// Puts what a policy counts by itself on the first step to be sent, less what the call has
/// counted already.
fn add_custom_spend(record: &Record, batch: &mut Batch, quota: &Quota) {
    let Some(measure) = quota
        .measures
        .first()
        .filter(|_| quota.adds > 0)
        .map(|measure| Arc::from(measure.to_string()))
    else {
        return;
    };
    let sent = record
        .doc
        .steps
        .iter()
        .filter(|step| step.receipt().is_some() || step.stamp().is_some());
    let spends = sent
        .chain(batch.steps.iter().filter(|step| step.is_unsent()))
        .flat_map(|step| &step.spends);
    let counted = spends
        .filter(|(name, _)| *name == measure)
        .fold(0, |sum: u128, (_, amount)| sum.saturating_add(*amount));
    let more = quota.adds.saturating_sub(counted);
    if let Some(step) = batch
        .steps
        .iter_mut()
        .find(|step| step.is_unsent())
        .filter(|_| more > 0)
    {
        match step.spends.iter_mut().find(|(name, _)| *name == measure) {
            Some((_, amount)) => *amount = amount.saturating_add(more),
            None => step.spends.push((measure, more)),
        }
    }
}
