//! The transition function.

mod approval;
mod purchase;
mod split;
mod strategy;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::approval::Approval;
use crate::costs::{self, Cost, KeptIf};
use crate::event::{
    AuditKind, Event, JudgedPlan, Now, Rejected, Stamp, TransactionOutcome, Transition,
};
use crate::json::Json;
use crate::state::{Custody, Failure, Kind, Payment, Phase, Step, StepState, UnconfirmedFee};
use crate::view::{Next, next};

/// The most of its parameters or Effects that a call which sent nothing keeps.
const KEPT_BYTES: usize = 4096;

type Applied = Result<(), Rejected>;

/// What `event` does to `payment`.
pub fn apply(payment: &Payment, event: &Event, now: Now) -> Result<Transition, Rejected> {
    let mut to = Transition::unchanged(payment.clone());
    change(&mut to, event, now).map(|()| to)
}

/// Adds `event` to the commit that `pending` is to be. A rejected event leaves that as it was.
pub fn stage(pending: &mut Transition, event: &Event, now: Now) -> Applied {
    match event {
        // One comes for each transaction, so they copy nothing. They are rejected before they change anything.
        Event::Observed { .. } | Event::FeeKnown { .. } => {
            change(pending, event, now)?;
            (pending.audit, pending.send) = (None, Vec::new());
        }
        _ => *pending = apply(&pending.payment, event, now)?.after(pending),
    }
    Ok(())
}

fn change(to: &mut Transition, event: &Event, now: Now) -> Applied {
    let waits = |payment: &Payment| matches!(payment.approval, Approval::Waiting(_));
    let (waited, is_call) = (waits(&to.payment), to.payment.request.kind.is_call());
    // Each of these can end a run behind its agent's back.
    if let Event::Decided { .. } | Event::Reopened | Event::Lapsed | Event::Abandoned = event {
        to.leave_in_doubt(now);
    }
    match event {
        Event::Cleared {
            run,
            kind,
            plan,
            approval,
            stamps,
        } => (to.in_run(*run))
            .and_then(|()| to.signed_as(*kind))
            .and_then(|()| to.cleared(plan, approval.as_deref(), stamps, now)),
        Event::Asked { run, plan, request } => to.asked(*run, plan.as_ref(), request),
        Event::Decided {
            approval,
            approves,
            by,
        } => to.decided(approval, *approves, by, now),
        Event::Reopened => to.reopened(),
        Event::Lapsed => to.lapsed(now),
        Event::Observed {
            id,
            outcome,
            is_only_copy,
        } => to.observed(id, outcome, *is_only_copy, now),
        Event::NeverSent { id, failure } => to.never_sent(id, failure),
        Event::Lent { run, id } => to.lent(*run, id, now),
        Event::Assembled { id, stamp, bytes } => to.assembled(id, stamp, bytes),
        Event::Named { id, stamp } => to.named(id, stamp),
        Event::Replaced {
            id,
            by,
            outcome,
            altered,
        } => to.replaced(id, by, outcome, altered.as_ref(), now),
        Event::Split { run, parts, fees } => to.split(*run, parts, *fees, now),
        Event::TakenOver => to.taken_over(),
        Event::Resumed => to.resumed(now),
        Event::Stopped { run, failure } => to.stopped(*run, failure.as_ref()),
        Event::Served { id, output } => to.served(id.as_deref(), output),
        Event::Released { output } => to.released(output),
        Event::Finished { output } => to.finished(output, now),
        Event::Answered { may_replay } => to.answered(*may_replay, now),
        Event::Intervened => to.leave_in_doubt(now).then_some(()).ok_or(Rejected::Stale),
        Event::Reported => to.reported(now),
        Event::Unheard => to.unheard(now),
        Event::Queried => to.queried(now),
        Event::Repeated => to.repeated(now),
        Event::Swept { is_idle } => to.swept(*is_idle, now),
        Event::Abandoned => to.abandoned(now),
        Event::Mended => to.mended(),
        Event::AliasesResolved { accounts, intents } => to.aliases_resolved(accounts, intents),
        Event::Compared { id, finding, costs } => to.compared(id, finding, costs),
        Event::FeeKnown { id, costs } => to.fee_known(id, costs),
    }?;
    to.conclude(now);

    if waited != waits(&to.payment) {
        to.spends.push(costs::waiting(!waited));
    }
    to.audit = to.audit.filter(|_| is_call);
    Ok(())
}

impl Transition {
    fn signed_as(&mut self, kind: Kind) -> Applied {
        if kind != self.payment.request.kind {
            if !self.payment.had_no_effect() {
                return Err(Rejected::DifferentPlan);
            }
            Arc::make_mut(&mut self.payment.request).kind = kind;
        }
        Ok(())
    }

    fn cleared(
        &mut self,
        plan: &JudgedPlan,
        approval: Option<&str>,
        stamps: &[Stamp],
        now: Now,
    ) -> Applied {
        let in_force = self.payment.approval.in_force(now.store);
        if approval.is_some() && approval != in_force.map(|request| &*request.id) {
            return Err(Rejected::ApprovalClosed);
        }
        self.add(plan)?;
        if next(&self.payment, plan.number, now.ledger) != Next::Send {
            return Err(Rejected::Stale);
        }

        let payment = &mut self.payment;
        let custody = payment.request.kind.custody();
        let steps = payment.steps.iter_mut();
        let unsent = steps.filter(|step| step.plan == plan.number && step.is_unsent());
        for (place, step) in unsent.enumerate() {
            if step.state == StepState::Planned {
                payment.holds += 1;
                (step.hold, step.state) = (payment.holds, StepState::Reserved);
                self.spends.extend(step.held_costs());
                self.reserves = true;
            }
            let may_start = match custody {
                Custody::External => true,
                Custody::Sole if step.transaction.independent => true,
                _ => place == 0,
            };
            if let Some(stamp) = stamps.get(place).filter(|_| may_start) {
                step.state = StepState::InFlight {
                    id: stamp.id.clone(),
                    expires: stamp.expires,
                    custody,
                };
                self.send
                    .extend((custody != Custody::External).then(|| stamp.id.clone()));
            }
        }
        if let Approval::Granted(request) = &payment.approval {
            payment.approval = Approval::Used(request.clone());
        }
        // Unsigned bytes leave only when the call finishes, so that is the commit to wait for.
        self.synced = payment.request.kind != Kind::Unsigned;
        self.moved(now);
        Ok(())
    }

    /// Adds a plan, or brings the fees and costs of its unreserved steps up to date.
    fn add(&mut self, plan: &JudgedPlan) -> Applied {
        if self.payment.is_purchase() {
            return self.offered(plan);
        }
        let payment = &mut self.payment;
        if payment.plan(plan.number).next().is_none() {
            let due = payment.steps.last().map_or(0, |step| step.plan + 1);
            let may_follow = |step: &Step| {
                step.is_executed()
                    || (step.is_in_flight() && payment.request.kind == Kind::Unsigned)
            };
            if plan.number != due || payment.has_last_plan || !payment.steps.iter().all(may_follow)
            {
                return Err(Rejected::DifferentPlan);
            }
            let step = |transaction| Step {
                plan: plan.number,
                transaction,
                hold: 0,
                state: StepState::Planned,
                part_of: None,
            };
            (payment.steps).extend(plan.transactions.iter().cloned().map(step));
        }
        let known = payment
            .plan(plan.number)
            .map(|it| it.transaction.first_digest());
        if !known.eq(plan.transactions.iter().map(|it| it.first_digest())) {
            return Err(Rejected::DifferentPlan);
        }
        let steps = payment.steps.iter_mut().filter(|it| it.plan == plan.number);
        for (step, judged) in steps.zip(&plan.transactions) {
            if step.state == StepState::Planned {
                step.transaction = judged.clone();
            }
        }
        payment.has_last_plan |= plan.is_last;
        payment.effects = plan.effects.clone();
        Ok(())
    }

    fn observed(
        &mut self,
        id: &str,
        outcome: &TransactionOutcome,
        is_only_copy: bool,
        now: Now,
    ) -> Applied {
        let failed = |failure: &Failure| StepState::Failed {
            id: Some(id.to_owned()),
            failure: failure.clone(),
        };
        let (state, reached) = match outcome {
            TransactionOutcome::Executed(receipt) => {
                let (id, receipt) = (id.to_owned(), receipt.clone());
                (StepState::Executed { id, receipt }, KeptIf::Executed)
            }
            TransactionOutcome::Failed(failure) => (failed(failure), KeptIf::Charged),
            TransactionOutcome::Absent(failure) => (failed(failure), KeptIf::Started),
        };
        let step = self.settle(id, state, reached)?;

        let kind = self.payment.request.kind;
        if let StepState::InFlight {
            expires, custody, ..
        } = step.state
            && reached >= KeptIf::Charged
            && !step.transaction.costs.is_empty()
        {
            // An SDK moves a query to another node only if the first did not answer it, and
            // copies of a purchase are at the facilitator's cost.
            let is_alone = matches!(kind, Kind::QueryPayment | Kind::Purchase)
                || (custody == Custody::Sole && is_only_copy);
            self.payment.fees_to_confirm.push(UnconfirmedFee {
                id: id.to_owned(),
                hold: step.hold,
                copies_until: (!is_alone).then_some(expires),
            });
        }
        // Whenever someone happens to look, that does not begin the repeat window again.
        (self.payment.unaudited, self.payment.moved_at) = (kind.is_call(), now.ledger);
        Ok(())
    }

    fn never_sent(&mut self, id: &str, failure: &Failure) -> Applied {
        let failed = StepState::Failed {
            id: None,
            failure: failure.clone(),
        };
        let StepState::InFlight {
            custody: Custody::Sole | Custody::Delegated,
            ..
        } = self.settle(id, failed, KeptIf::Started)?.state
        else {
            return Err(Rejected::Stale);
        };
        // Were this lost, a sweep would send what its caller was told had failed.
        self.synced = true;
        Ok(())
    }

    /// Ends the flight of the step with this id, and gives the step as it was.
    fn settle(&mut self, id: &str, state: StepState, reached: KeptIf) -> Result<Step, Rejected> {
        let mut steps = self.payment.steps.iter_mut();
        let step = steps.find(|step| step.is_in_flight() && step.id() == Some(id));
        let step = step.ok_or(Rejected::Stale)?;
        let before = step.clone();
        self.spends.extend(step.settled_costs(Some(reached)));
        step.state = state;
        Ok(before)
    }

    fn taken_over(&mut self) -> Applied {
        if self.payment.phase == Phase::Abandoned {
            return Err(Rejected::Fenced);
        }
        for step in &mut self.payment.steps {
            if let StepState::InFlight { id, custody, .. } = &mut step.state
                && matches!(custody, Custody::Sole | Custody::Shared)
            {
                // Once this is on disk, whoever gave it its id can no longer say that it was never sent.
                self.synced |= *custody == Custody::Sole;
                *custody = Custody::Shared;
                self.send.push(id.clone());
            }
        }
        match self.send.is_empty() {
            true => Err(Rejected::Stale),
            false => Ok(()),
        }
    }

    fn resumed(&mut self, now: Now) -> Applied {
        let payment = &self.payment;
        let is_active = match payment.phase {
            _ if payment.is_mended || payment.altered.is_some() => return Err(Rejected::Fenced),
            Phase::Active => true,
            Phase::Stopped(_) | Phase::ReturnedUnsigned(_) => false,
            Phase::Succeeded { .. } | Phase::Undelivered | Phase::Abandoned | Phase::Void(_) => {
                return Err(Rejected::Fenced);
            }
        };
        if payment.awaits_owner(now.store) {
            return Err(Rejected::ApprovalClosed);
        }
        // A run that may be alive is joined. It is replaced only to retry what the network never judged.
        let is_retried = |step: &Step| step.failure().is_some_and(|it| it.is_passing || !is_active);
        if !is_active || payment.steps.iter().any(is_retried) {
            self.stop(None);
            self.replan(is_retried);
            self.payment.phase = Phase::Active;
        }
        self.payment.is_resumed = self.payment.has_executed();
        self.moved(now);
        Ok(())
    }

    /// A step that is planned again forgets its id, so the audit trail is told first.
    fn replan(&mut self, is_retried: impl Fn(&Step) -> bool) {
        self.audit_outcomes();
        let steps = self.payment.steps.iter_mut();
        steps
            .filter(|step| is_retried(step))
            .for_each(|step| step.state = StepState::Planned);
    }

    fn stopped(&mut self, run: u32, failure: Option<&Failure>) -> Applied {
        self.in_run(run)?;
        if let Approval::Granted(request) = &self.payment.approval
            && failure.is_some_and(|failure| !failure.is_passing)
        {
            self.payment.approval = Approval::Used(request.clone());
        }
        self.stop(failure.cloned());
        Ok(())
    }

    fn finished(&mut self, output: &Json, now: Now) -> Applied {
        let payment = &mut self.payment;
        if !payment.may_finish(now.ledger) || (payment.is_purchase() && !payment.steps.is_empty()) {
            return Err(Rejected::Stale);
        }
        payment.phase = match (&payment.phase, &payment.approval) {
            // The run that words the success may give it, although a status query has told of it.
            (Phase::Succeeded { output: None, .. }, _) => Phase::Succeeded {
                output: Some(output.clone()),
                answered: false,
            },
            (Phase::Succeeded { .. } | Phase::ReturnedUnsigned(_) | Phase::Void(_), _) => {
                return Err(Rejected::Stale);
            }
            // A query has nothing to pay, and only uses up its approval.
            (_, Approval::Granted(request))
                if payment.steps.is_empty() && now.store < request.expires_at =>
            {
                payment.approval = Approval::Used(request.clone());
                Phase::Void(None)
            }
            _ if payment.steps.is_empty() => return Err(Rejected::ApprovalClosed),
            _ if payment.is_in_flight() => {
                (payment.was_returned, payment.is_lent, self.synced) = (true, false, true);
                Phase::ReturnedUnsigned(output.clone())
            }
            _ => Phase::Succeeded {
                output: Some(output.clone()),
                answered: false,
            },
        };
        payment.has_last_plan = true;
        Ok(())
    }

    fn answered(&mut self, may_replay: bool, now: Now) -> Applied {
        match self.payment.phase {
            Phase::Succeeded { answered: true, .. } if !may_replay => {
                Err(Rejected::AlreadyAnswered)
            }
            Phase::Succeeded { answered: true, .. } => self.reported(now),
            _ => {
                // A caller who has had the plain facts has had the success, and nobody words it later.
                if let Phase::Succeeded { output, .. } = &mut self.payment.phase {
                    output.get_or_insert_default();
                }
                self.repeated(now)
            }
        }
    }

    fn reported(&mut self, now: Now) -> Applied {
        if self.payment.is_in_doubt(now.ledger) {
            self.payment.unknown_since = Some(now.ledger);
        }
        (self.audit, self.payment.unaudited) = (Some(AuditKind::Result), false);
        Ok(())
    }

    /// No answer tells the caller as little as `UNKNOWN` does.
    fn unheard(&mut self, now: Now) -> Applied {
        let payment = &mut self.payment;
        let is_answered = matches!(payment.phase, Phase::Succeeded { answered: true, .. });
        let is_over = is_answered || matches!(payment.phase, Phase::Void(_));
        if payment.request.kind.pays_rows() && payment.has_executed() && !is_over {
            payment.unknown_since = Some(now.ledger);
        }
        self.reported(now)
    }

    fn queried(&mut self, now: Now) -> Applied {
        self.tell_caller(now);
        self.audit_outcomes();
        Ok(())
    }

    fn repeated(&mut self, now: Now) -> Applied {
        self.tell_caller(now);
        self.payment.touched_at = now.ledger;
        self.reported(now)
    }

    fn tell_caller(&mut self, now: Now) {
        let payment = &mut self.payment;
        if let Phase::Succeeded { answered, .. } = &mut payment.phase {
            *answered = true;
        }
        payment.unknown_since = payment.is_in_doubt(now.ledger).then_some(now.ledger);
    }

    /// Notes that a run which may have paid has not answered its caller, and says whether that is so. No
    /// answer tells a caller as little as `UNKNOWN` does. If the run is alive, its answer ends the doubt.
    fn leave_in_doubt(&mut self, now: Now) -> bool {
        let is_untold = self.payment.phase == Phase::Active && !self.payment.had_no_effect();
        if is_untold {
            self.payment.unknown_since = Some(now.ledger);
        }
        is_untold
    }

    fn swept(&mut self, is_idle: bool, now: Now) -> Applied {
        let payment = &self.payment;
        let is_interrupted = is_idle && payment.phase == Phase::Active;
        if !is_interrupted && !payment.unaudited {
            return Err(Rejected::Stale);
        }
        if is_interrupted {
            self.leave_in_doubt(now);
            self.stop(None);
        }
        self.audit_outcomes();
        Ok(())
    }

    fn abandoned(&mut self, now: Now) -> Applied {
        if !self.payment.phase.is_open() {
            return Err(Rejected::Fenced);
        }
        self.stop(None);
        let payment = &mut self.payment;
        if let Approval::Waiting(request) | Approval::Granted(request) = &payment.approval {
            payment.approval = Approval::Expired(request.clone());
        }
        (payment.phase, payment.touched_at) = (Phase::Abandoned, now.ledger);
        (self.audit, self.synced) = (Some(AuditKind::Abandonment), true);
        Ok(())
    }

    fn mended(&mut self) -> Applied {
        if matches!(self.payment.phase, Phase::Succeeded { .. }) {
            return Err(Rejected::Stale);
        }
        self.stop(None);
        (self.payment.is_mended, self.synced) = (true, true);
        Ok(())
    }

    fn aliases_resolved(
        &mut self,
        accounts: &BTreeMap<String, String>,
        intents: &[String],
    ) -> Applied {
        self.payment.accounts.extend(accounts.clone());
        let known = &mut Arc::make_mut(&mut self.payment.request).intents;
        for intent in intents {
            known.extend((!known.contains(intent)).then(|| intent.clone()));
        }
        Ok(())
    }

    fn compared(&mut self, id: &str, finding: &Json, costs: &[Cost]) -> Applied {
        let steps = self.payment.uncompared().map(|(step, _)| step);
        let mut steps = steps.filter(|it| it.is_executed() && it.id() == Some(id));
        let hold = steps.next().ok_or(Rejected::Stale)?.hold;
        drop(steps);
        let counted = |cost: &Cost| cost.counted(hold, cost.amount, false);
        self.spends.extend(costs.iter().map(counted));
        self.payment.compared.insert(id.to_owned(), finding.clone());
        Ok(())
    }

    fn fee_known(&mut self, id: &str, costs: &[Cost]) -> Applied {
        let fees = &mut self.payment.fees_to_confirm;
        let place = fees.iter().position(|fee| fee.id == id);
        let fee = fees.remove(place.ok_or(Rejected::Stale)?);
        let counted = |cost: &Cost| cost.counted(fee.hold, cost.amount, false);
        self.spends.extend(costs.iter().map(counted));
        Ok(())
    }

    fn in_run(&self, run: u32) -> Applied {
        match self.payment.phase == Phase::Active && self.payment.run == run {
            true => Ok(()),
            false => Err(Rejected::Fenced),
        }
    }

    /// Ends the present run, and frees what is held for steps that nobody can have sent.
    fn stop(&mut self, failure: Option<Failure>) {
        let payment = &mut self.payment;
        let has_left = payment.was_returned || payment.is_lent;
        let is_withheld = payment.request.kind == Kind::Unsigned && !has_left;
        for step in &mut payment.steps {
            if step.state == StepState::Reserved || (is_withheld && step.is_in_flight()) {
                self.spends.extend(step.settled_costs(None));
                step.state = StepState::Planned;
            }
        }
        if payment.phase == Phase::Active {
            payment.phase = Phase::Stopped(failure);
            payment.run = payment.run.wrapping_add(1);
        }
    }

    fn moved(&mut self, now: Now) {
        (self.payment.moved_at, self.payment.touched_at) = (now.ledger, now.ledger);
    }

    fn audit_outcomes(&mut self) {
        if std::mem::take(&mut self.payment.unaudited) {
            self.audit.get_or_insert(AuditKind::Resolution);
        }
    }

    /// Moves to the final phase that the steps call for, if they call for one.
    fn conclude(&mut self, now: Now) {
        let payment = &mut self.payment;
        let stopped_by = match &payment.phase {
            Phase::Succeeded { .. } | Phase::Undelivered | Phase::Void(_) => return,
            _ if payment.altered.is_some() => return,
            Phase::Abandoned if payment.is_purchase() && payment.has_executed() => return,
            _ if payment.is_purchase() && payment.has_executed() => return self.paid(now),
            _ if payment.has_last_plan && payment.steps.iter().all(Step::is_executed) => {
                payment.phase = Phase::Succeeded {
                    output: None,
                    answered: false,
                };
                return;
            }
            Phase::Active => return,
            _ if !payment.may_start_over() || payment.awaits_owner(now.store) => return,
            Phase::Stopped(failure) => failure.as_ref(),
            Phase::ReturnedUnsigned(_) => None,
            Phase::Abandoned => {
                payment.unknown_since = None;
                return self.shed_bulk();
            }
        };

        let failures = payment.steps.iter().filter_map(Step::failure);
        let mut failures = stopped_by.into_iter().chain(failures);
        let failure = failures.clone().next().cloned();
        // The agent has been told of a transfer that a seller kept, and may have bought elsewhere since.
        // Nor is a strategy asked again and again for what a person behind it may have refused.
        let has_left = (payment.is_purchase() || payment.has_strategy())
            && payment.transaction_ids().next().is_some();
        let may_retry = matches!(payment.phase, Phase::Stopped(_))
            && !has_left
            && failures.all(|failure| failure.is_passing);
        payment.unknown_since = None;
        // A passing failure leaves a granted approval granted.
        if let Some(request) = payment.approval.in_force(now.store).filter(|_| may_retry) {
            // No sweep starts the rest of a call that its agent was told is partial.
            if !payment.has_executed() {
                payment.approval = Approval::Granted(request.clone());
            }
            return;
        }
        if let Approval::Granted(request) = &payment.approval {
            payment.approval = Approval::Expired(request.clone());
        }
        payment.phase = Phase::Void(failure);
        // Its caller is told that nothing can execute, which must outlast a power cut.
        self.synced = true;
        self.shed_bulk();
    }

    /// Drops the bulk of a call that never reached the ledger and never will, so that an agent
    /// cannot fill the store with them. What is left is enough to tell a repeat why it ended.
    fn shed_bulk(&mut self) {
        let payment = &mut self.payment;
        if payment.transaction_ids().next().is_some() {
            return;
        }
        let kept = |json: &Json| match json.as_str().len() {
            ..=KEPT_BYTES => json.clone(),
            _ => Json::default(),
        };
        let request = Arc::make_mut(&mut payment.request);
        (request.params, request.tool_state) = (kept(&request.params), Json::default());
        (payment.steps, payment.has_last_plan) = (Vec::new(), false);
        payment.effects = kept(&payment.effects);
        if let Approval::Used(request) | Approval::Denied(request) | Approval::Expired(request) =
            &mut payment.approval
        {
            Arc::make_mut(request).effects = kept(&request.effects);
        }
    }
}
