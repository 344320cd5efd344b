//! Stage 5 for a plan: caps, Effects, policies, quotas and approval.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use hak_payment::{Json, JudgedPlan, Payment, Row, Step, StepState, Transaction};

use super::call_run::CallRun;
use super::catalog::Rule;
use super::credit::{self, Credits};
use super::new_payees;
use super::quotas::{self, QuotaCheck};
use super::request::secret_refusal;
use crate::contain::{contained, unless_panic};
use crate::effects::Facts;
use crate::gate::{Clearance, Driver, Judge, Stop};
use crate::journal::transaction;
use crate::network::is_throttle;
use crate::rules::View;
use crate::{
    Action, CoreAction, Effects, Error, Measure, Needs, Party, Plan, PostCoreAction, Result, codes,
    effects, tool_names,
};

pub(super) const STAGE: &str = "post_core_action";

/// A plan with its caps written and its Effects read, which no policy has seen yet.
pub(super) struct Assessed {
    number: u32,
    pub(super) plan: Plan,
    pub(super) transactions: Vec<Transaction>,
    credits: Vec<Credits>,
    /// Of each transaction.
    each: Vec<Effects>,
    /// Of the whole call, up to and with this plan.
    pub(super) effects: Arc<Effects>,
}

impl Assessed {
    pub(super) fn rows(&self) -> impl Iterator<Item = &Row> {
        self.transactions.iter().flat_map(|it| &it.rows)
    }
}

#[async_trait]
impl Judge for CallRun {
    async fn judge(&self, driver: &Driver, number: u32, mut plan: Plan) -> Result<Clearance, Stop> {
        let payment = driver.payment();
        if let Some(first) = payment.plan(number).next() {
            if !payment.plan(number).any(Step::is_unsent) {
                return Ok(nothing_to_send(payment, number));
            }
            plan = Plan {
                bodies: transaction::bodies(payment.plan(number))?,
                independent: first.transaction.independent,
                named_payers: Vec::new(),
            };
        }
        self.run_early_stages().await?;
        let assessed = self.assess(payment, number, plan).await?;
        self.judge_assessed(driver, assessed).await
    }

    async fn reconsider(&self, driver: &Driver, clearance: &mut Clearance) -> Result<(), Stop> {
        self.check_drawings().await?;
        self.check_quotas(driver, &clearance.plan).await?;
        self.clear_asks(driver, clearance).await
    }

    fn report_progress(&self, done: usize, total: usize) {
        if let Some(report) = &self.call.progress {
            unless_panic(|| report(done, total));
        }
    }
}

impl CallRun {
    pub(super) async fn assess(
        &self,
        payment: &Payment,
        number: u32,
        mut plan: Plan,
    ) -> Result<Assessed, Stop> {
        let (cx, backend, needs) = (&self.context, &self.kit.0.backend, &self.entry.needs);
        let payer = cx.payer()?;
        plan.check(payer)?;
        if backend.has_signer() && (plan.body_bytes().iter()).any(|it| backend.is_secret_in(it)) {
            return Err(secret_refusal().into());
        }

        let before = transaction::bodies(payment.steps.iter().filter(|it| it.plan < number))?;
        // A seller's present offer takes the place of the one in the journal.
        let stored = payment.plan(number).filter(|_| !payment.is_purchase());
        let stored: Vec<_> = stored.collect();
        let is_fixed: Vec<_> = match stored.is_empty() {
            true => plan.bodies.iter().map(effects::has_a_fee).collect(),
            false => stored
                .iter()
                .map(|it| it.transaction.has_fixed_fee)
                .collect(),
        };
        // A list leaves room under a limit on fees for the parts of a transaction that fails. Each
        // part has its share of the whole's maximum fee, and gets more only if it needs more.
        let is_tight = payment.is_split() || (plan.independent && needs.lowers_fees());
        let tight = is_tight.then(|| needs.clone().tight_fees());
        let needs = tight.as_ref().unwrap_or(needs);
        let known = self.facts.lock().take_if(|_| payment.is_split());
        let mut facts = known.map_or_else(|| self.new_facts(needs), Ok)?;
        let read = async {
            let earlier = Effects::combine(&effects::assess(&before, &mut facts, needs, cx).await?);
            let bodies = &mut plan.bodies;
            if stored.is_empty() {
                effects::write_caps(bodies, &earlier, &mut facts, needs, cx).await?;
            } else {
                let may_rise =
                    |it: &&Step| it.state == StepState::Planned && !it.transaction.has_fixed_fee;
                let may_rise: Vec<_> = stored.iter().map(may_rise).collect();
                Box::pin(effects::raise_fees(
                    bodies, &may_rise, &earlier, &mut facts, needs, cx,
                ))
                .await?;
            }
            Ok((
                earlier,
                effects::assess(&plan.bodies, &mut facts, needs, cx).await?,
            ))
        };
        let (mut earlier, mut each) = read.await.map_err(|error| self.failed_look_up(error))?;
        // A swap that has been sent has moved the price itself.
        let sent = each
            .iter_mut()
            .zip(&stored)
            .filter(|(_, step)| !step.is_unsent());
        for effects in sent.map(|(effects, _)| effects).chain([&mut earlier]) {
            effects.described_calls.clear();
        }
        *self.facts.lock() = Some(facts);
        if stored.is_empty() {
            self.check_new_accounts(&each).await?;
        }
        let all = Effects::combine([&earlier].into_iter().chain(&each));
        let mut all = all.with_more_fees(payment.fees_before_split);
        let receipts = payment.steps.iter().filter_map(transaction::receipt);
        all.excuse_files(&receipts.filter_map(|it| it.file_id).collect::<Vec<_>>());

        let judged = |(body, effects): (_, &Effects)| Transaction {
            is_plain: effects.is_plain_payment(payer),
            is_preparation: !plan.independent
                && (each.last()).is_some_and(|last| effects.prepares_for(body, last)),
            costs: match backend.journal.keeps_records {
                true => transaction::costs(effects),
                false => Vec::new(),
            },
            ..transaction::judged(body, effects, plan.independent)
        };
        let mut transactions: Vec<_> = plan.bodies.iter().zip(&each).map(judged).collect();
        for (place, (transaction, is_fixed)) in transactions.iter_mut().zip(is_fixed).enumerate() {
            let first = stored.get(place).map(|it| it.transaction.first_digest());
            transaction.repriced_from =
                first.filter(|it| *it != transaction.digest).map(Into::into);
            transaction.has_fixed_fee = is_fixed;
        }
        Ok(Assessed {
            number,
            transactions,
            credits: (each.iter().map(|it| credit::credits(it, payer.into()))).collect(),
            each,
            plan,
            effects: Arc::new(all),
        })
    }

    pub(super) fn new_facts(&self, needs: &Needs) -> Result<Facts> {
        let mut facts = Facts::new(needs, &self.context)?;
        facts.is_sponsored = self.entry.buys();
        if let Some(signature) = self.stage_3().normalised_params["function"].as_str() {
            facts.hear_of(signature);
        }
        Ok(facts)
    }

    /// Refuses a transfer that would create more accounts than the network ever has room for.
    async fn check_new_accounts(&self, each: &[Effects]) -> Result<()> {
        let counts = each.iter().map(|effects| effects.new_accounts().len());
        let (count, backend) = (counts.max().unwrap_or(0), &self.kit.0.backend);
        // A wallet is offered nodes, and the limit depends on how many there are.
        if count > 1 || self.context.mode().returns_bytes() {
            backend.update_nodes().await?;
        }
        let limit = backend.network.new_accounts_per_transfer();
        if count <= limit {
            return Ok(());
        }
        let message = format!(
            "{count} of the recipients have no account yet, and one transaction can create at most {limit} on this network. Pay them in separate calls, or with {}",
            tool_names::BULK_TRANSFER_TOOL
        );
        Err(Error::invalid(message)
            .with_detail("limit", limit.to_string())
            .with_detail("actual", count.to_string()))
    }

    pub(super) async fn judge_assessed(
        &self,
        driver: &Driver,
        assessed: Assessed,
    ) -> Result<Clearance, Stop> {
        let Assessed {
            number,
            plan,
            transactions,
            credits,
            each,
            effects,
        } = assessed;
        let action = Arc::new(CoreAction::Plan(plan));
        *self.built.lock() = Some((action.clone(), effects.clone()));
        (driver.refuse_paused_contracts(number, &transactions)).await?;
        let sealed = (self.kit.0.backend.sealed.as_ref()).filter(|it| it.has_traces());
        let (ledger, mut traces) = (&driver.stored.scope.ledger, Vec::new());
        if let Some(sealed) = sealed {
            let asked = self.ask_about_missing(sealed, ledger, &transactions, &effects);
            traces = Box::pin(asked).await?;
        }
        let mut clearance = Clearance {
            plan: JudgedPlan {
                number,
                is_last: false,
                transactions: transactions.into_iter().map(Arc::new).collect(),
                effects: Json::of(&effects).map_err(Error::from)?,
            },
            effects: effects.clone(),
            approval: None,
            limits: Vec::new(),
            recipient_limits: Vec::new(),
            is_counted: false,
        };
        let call = self.stage_5(&action, &effects);
        let verdict = self
            .run_plan_rules(driver, &call, &mut clearance, &credits)
            .await;

        // The Gate checks quotas as it reserves. They are read here only if the answer is needed
        // sooner: an earlier policy's block comes first, and nobody is asked about a call that cannot pass.
        let only_logs = (self.quotas.lock().iter()).any(|it| it.rule.info.action == Action::Log);
        if verdict.is_err() || only_logs || self.context.dry_run || !self.asks().is_empty() {
            Box::pin(self.check_quotas(driver, &clearance.plan)).await?;
        }
        let new_payees = verdict?;
        self.clear_asks(driver, &mut clearance).await?;
        if clearance.approval.is_some() {
            new_payees::remember(&new_payees, &mut clearance.plan, &each);
            if let Some(sealed) = sealed.filter(|_| !self.context.dry_run) {
                sealed.forget_traces(ledger, traces);
            }
        }
        Ok(clearance)
    }

    /// Gives the new payees that a policy asks about.
    async fn run_plan_rules(
        &self,
        driver: &Driver,
        call: &PostCoreAction<'_>,
        clearance: &mut Clearance,
        credits: &[Credits],
    ) -> Result<HashSet<Party>, Stop> {
        let (mut first, mut quotas) = (Ok(()), Vec::new());
        for rule in &self.entry.rules {
            first = first.and(self.run_rule(rule, View::Built(call)).await);
            if self.is_over(&first) {
                break;
            }
            let Some(policy) = rule.policy() else {
                continue;
            };
            let own = async { policy.quotas(call).await };
            let problem = match contained("the policy", self.kit.0.rule_timeout, own).await {
                Ok(own) if own.is_empty() || self.kit.0.backend.journal.keeps_records => {
                    quotas.extend(own.into_iter().map(|quota| (rule, quota)));
                    continue;
                }
                Ok(_) => Error::config(
                    "a policy with quotas needs a store; the owner must give the toolkit a store",
                ),
                Err(error) => error,
            };
            first = first.and(Err(self.block_on(rule, STAGE, &problem)));
        }
        let mut new_payees = HashSet::new();
        let of_payees = quotas.extract_if(.., |(_, it)| !it.unlisted_payees.is_empty());
        for (rule, quota) in of_payees.collect::<Vec<_>>() {
            if !self.is_over(&first) {
                let asked = Box::pin(self.ask_about_new_payees(rule, &quota, driver)).await;
                first = first.and(asked.map(|payees| new_payees.extend(payees)));
            }
        }
        clearance.is_counted = !quotas.is_empty();
        self.drawings.lock().clear();
        if credits.iter().any(|it| !it.is_empty()) {
            Box::pin(self.count_once(driver, &mut clearance.plan, credits, &quotas)).await?;
        }
        for (_, quota) in &quotas {
            quotas::add_own_costs(driver.payment(), &mut clearance.plan, quota);
        }
        let mut checks = Vec::new();
        for (rule, quota) in quotas {
            let check = QuotaCheck::new(rule, quota, driver, &clearance.plan, &self.context);
            match Box::pin(check).await {
                Ok(check) => checks.extend(check),
                Err(_) if first.is_err() => {}
                Err(error) if error.code() == codes::NOT_FOUND => first = Err(error.into()),
                Err(error) => first = Err(self.block_on(rule, STAGE, &error)),
            }
        }
        *self.quotas.lock() = checks;
        first?;
        self.run_tool_hook(View::Built(call)).await?;
        Ok(new_payees)
    }

    /// Stops for a human if a policy has asked. What they have approved is then counted as such,
    /// and the quotas that are left become the limits to reserve under.
    async fn clear_asks(&self, driver: &Driver, clearance: &mut Clearance) -> Result<(), Stop> {
        let is_unapproved = |measure: &str| measure.starts_with(Measure::UNAPPROVED);
        if !self.asks().is_empty() || driver.payment().approval.request().is_some() {
            clearance.approval =
                Box::pin(self.require_approval(driver, Some(&clearance.plan))).await?;
        }
        let mut quotas = self.quotas.lock();
        if clearance.approval.is_some() {
            for transaction in &mut clearance.plan.transactions {
                (Arc::make_mut(transaction).costs).retain(|it| !is_unapproved(&it.measure));
            }
            quotas.retain(|quota| !quota.meter.measures.iter().all(|it| is_unapproved(it)));
        }
        let binding = quotas
            .iter()
            .filter(|it| it.rule.info.action != Action::Log);
        clearance.limits = binding.clone().filter_map(QuotaCheck::limit).collect();
        let drawings = self.drawings.lock();
        (clearance.limits).extend(drawings.iter().map(|it| (it.meter.clone(), it.limit)));
        clearance.recipient_limits = binding.filter_map(QuotaCheck::recipient_limits).collect();
        Ok(())
    }

    /// A look-up that fails blocks, in the name of the first policy that needed it.
    fn failed_look_up(&self, error: Error) -> Stop {
        let needs_it = |rule: &&Arc<Rule>| {
            rule.needs.complete_effects
                || rule.needs.fee_estimate
                || !rule.needs.contracts.is_empty()
        };
        let Some(rule) = self
            .entry
            .rules
            .iter()
            .find(needs_it)
            .filter(|_| !is_throttle(&error))
        else {
            return error.into();
        };
        let message =
            format!("Nothing was signed, because the transaction could not be judged: {error}");
        self.block_on(
            rule,
            STAGE,
            &Error::msg(message).with_detail("cause", error.code()),
        )
    }
}

/// A plan whose every transaction has been started needs no judging.
fn nothing_to_send(payment: &Payment, number: u32) -> Clearance {
    Clearance {
        plan: JudgedPlan {
            number,
            is_last: false,
            transactions: payment
                .plan(number)
                .map(|it| it.transaction.clone())
                .collect(),
            effects: payment.effects.clone(),
        },
        effects: Arc::new(transaction::effects(&payment.effects)),
        approval: None,
        limits: Vec::new(),
        recipient_limits: Vec::new(),
        is_counted: true,
    }
}
