//! Putting a call before a human, and telling whether their approval covers it.

use std::sync::Arc;

use hak_payment::{ApprovalReason, ApprovalRequest, Json, JudgedPlan, Payment};

use super::call_run::CallRun;
use crate::clock::shift;
use crate::gate::{Driver, Stop};
use crate::journal::entries::waiting_meter;
use crate::journal::{StoredPayment, transaction};
use crate::wire::Body;
use crate::{Effects, Error, Result, codes, effects};

/// Room for the largest contract.
const LARGE_BYTES: usize = 150_000;
/// A larger call, such as a long payroll, is queued only while fewer than this many wait.
const MAX_WAITING_IF_LARGE: u32 = 10;

impl CallRun {
    /// The id of the approval that covers `plan`, or a query if there is none. It stops the call
    /// if a policy has asked and no approval does.
    pub(super) async fn require_approval(
        &self,
        driver: &Driver,
        plan: Option<&JudgedPlan>,
    ) -> Result<Option<String>, Stop> {
        let (payment, reasons) = (driver.payment(), self.asks());
        let effects = match plan {
            Some(plan) => self.shown_effects(payment, plan).await?,
            None => Arc::default(),
        };
        let now = self.kit.store().now().await?;
        let was_shown = plan.is_none_or(|plan| payment.plan(plan.number).next().is_some());
        let given = payment.approval.in_force(now);
        let free = plan.map_or(Ok(0), |plan| fees_of_parts(payment, plan))?;
        if let Some(given) = given.filter(|it| was_shown && covers(it, &reasons, &effects, free)) {
            return Ok(Some(given.id.clone()));
        }
        if reasons.is_empty() {
            return Ok(None);
        }
        if !driver.is_stored() {
            self.require_room_to_wait(&driver.stored).await?;
        }

        let number = payment.approval.request().map_or(1, |it| it.number + 1);
        let request = ApprovalRequest {
            id: match number {
                1 => driver.stored.id.clone(),
                _ => format!("{}-{number}", driver.stored.id),
            },
            number,
            reasons,
            effects: Json::of(&effects).map_err(Error::from)?,
            expires_at: shift(now, self.kit.0.approval_lifetime),
            toolkit: self.kit.identities(),
            votes: Vec::new(),
        };
        Err(Stop::Asks(Arc::new(request), plan.cloned()))
    }

    /// The call's Effects as a human should see them, with everything looked up.
    async fn shown_effects(&self, payment: &Payment, plan: &JudgedPlan) -> Result<Arc<Effects>> {
        let earlier = payment.steps.iter().filter(|it| it.plan < plan.number);
        let all = earlier
            .map(|step| &step.transaction)
            .chain(&plan.transactions);
        let bodies: Result<Vec<_>> = all.map(|it| transaction::body(it)).collect();
        self.complete_effects(&bodies?).await
    }

    pub(super) async fn complete_effects(&self, bodies: &[Body]) -> Result<Arc<Effects>> {
        let needs = self.entry.needs.clone().complete_effects().fee_estimate();
        let known = self.facts.lock().take();
        let mut facts = known.map_or_else(|| self.new_facts(&needs), Ok)?;
        let each = effects::assess(bodies, &mut facts, &needs, &self.context).await?;
        *self.facts.lock() = Some(facts);
        Ok(Arc::new(Effects::combine(&each)))
    }

    /// How many of the agent's calls may wait, if `payment` is to be one of them.
    pub(super) fn most_waiting(&self, payment: &Payment) -> u32 {
        let most = self.kit.0.max_waiting_approvals;
        match payment.request.params.as_str().len() {
            ..=LARGE_BYTES => most,
            _ => most.min(MAX_WAITING_IF_LARGE),
        }
    }

    /// Refuses a new request if the agent has as many waiting as it may.
    async fn require_room_to_wait(&self, new: &StoredPayment) -> Result<()> {
        let (most, meter) = (self.most_waiting(&new.payment), waiting_meter(&new.scope));
        let is_full =
            async || Ok::<_, Error>(self.kit.store().usage(&meter).await?.total() >= most.into());
        if !is_full().await? {
            return Ok(());
        }
        self.kit.lapse_unanswered().await?;
        if !is_full().await? {
            return Ok(());
        }
        let message = format!(
            "This call needs the owner's approval, but {most} of your calls are already waiting for approval. That is the limit for a call of this size. Nothing was signed or queued. Ask the owner to decide the waiting calls first."
        );
        Err(Error::new(codes::TOO_MANY_APPROVALS, message).with_detail("limit", most))
    }
}

/// The maximum fees of the transactions that pay a failed one's rows. An approval covers them, as it
/// does the fee of any other second try.
fn fees_of_parts(payment: &Payment, plan: &JudgedPlan) -> Result<u128> {
    let steps = payment.plan(plan.number).zip(&plan.transactions);
    let parts = steps.filter(|(step, _)| step.part_of.is_some());
    let fees = parts.map(|(_, part)| Ok(u128::from(transaction::body(part)?.transaction_fee)));
    fees.sum()
}

fn covers(
    given: &ApprovalRequest,
    reasons: &[ApprovalReason],
    effects: &Effects,
    free_fees: u128,
) -> bool {
    let was_asked = |reason: &ApprovalReason| {
        (given.reasons.iter()).any(|it| {
            (&it.policy, &it.rule, &it.approvers)
                == (&reason.policy, &reason.rule, &reason.approvers)
        })
    };
    reasons.iter().all(was_asked)
        && effects.is_within(&transaction::effects(&given.effects).with_more_fees(free_fees))
}
