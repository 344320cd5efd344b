//! Recognising a call that repeats an earlier one, and what it gets instead of running.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use hak_payment::{
    Event, Json, Kind, MatchedBy, Periods, Phase, Repeat, Request, Tag, TagQuery, lookups,
    on_repeat, purchase_lookup, row_guards,
};
use jiff::{SignedDuration, Timestamp};

use super::answer::Caller;
use super::call_run::CallRun;
use super::catalog::KEY_PARAM;
use super::intent::signed_schedule;
use super::judge::Assessed;
use super::request::PaidRows;
use super::runner::Attempt;
use super::tool_state::ToolState;
use super::{report, scope_on};
use crate::gate::overlap::{self, Overlap};
use crate::gate::{Delegate, Driver, RepeatGuard, Run, aliases};
use crate::journal::{StoredPayment, transaction};
use crate::store::Holder;
use crate::text::quote;
use crate::{AgentMode, EntityId, Error, Output, Result, codes};

/// The search for the call that a new one repeats.
pub(super) struct Search<'a> {
    call_run: &'a CallRun,
    /// The payment that it becomes if there is none.
    pub(super) new: StoredPayment,
    guard: RepeatGuard,
    /// The call that has its key, with other parameters. It may only be spelled otherwise.
    key_holder: Option<StoredPayment>,
    /// The guards on its rows, if another call holds any of them.
    held_rows: Vec<TagQuery>,
    /// Those calls.
    row_holders: Vec<Holder>,
    /// The schedule that it signs.
    signs: Option<EntityId>,
}

/// An earlier call that a new one turns out to be.
pub(super) struct Earlier {
    pub(super) driver: Driver,
    pub(super) repeat: Repeat,
    by: MatchedBy,
}

impl<'a> Search<'a> {
    pub(super) async fn new(call_run: &'a CallRun) -> Result<Self> {
        let (kit, call, method) = (&call_run.kit, &call_run.call, call_run.entry.method());
        // Bytes that no name can ask for again and no rule can count need only an audit entry.
        let is_kept = call_run.kind() != Kind::Unsigned
            || kit.0.strategy.is_some()
            || call.is_named()
            || !call_run.entry.rules.is_empty();
        let scope = match is_kept {
            true => kit.scope(&call_run.context).await?,
            false => scope_on(
                kit.0.backend.journal.last_ledger().await?,
                &call_run.context,
            )?,
        };
        let request = Request {
            tool: method.to_owned(),
            kind: call_run.kind(),
            owner: scope.payer.clone(),
            fee_payer: scope.payer.clone(),
            params: Json::of(&call.params)?,
            key: call.key.clone(),
            has_program_key: call.has_program_key && !call.has_generated_key(),
            pays_again: call.paid_rows == Some(PaidRows::PayAgain),
            toolkit: kit.0.identity.clone(),
            fingerprint: match &call.order {
                Some(order) => order.fingerprint(),
                None => call.fingerprint(method),
            },
            resource: call.order.iter().map(|it| it.resource()).collect(),
            made_at: call_run.context.now(),
            ..Request::default()
        };
        Ok(Self {
            call_run,
            new: StoredPayment::new(scope, request),
            guard: RepeatGuard::default(),
            key_holder: None,
            held_rows: Vec::new(),
            row_holders: Vec::new(),
            signs: None,
        })
    }

    /// Looks by approval, by key, by call id, and then by the parameters as they were given.
    pub(super) async fn by_name_or_parameters(&mut self) -> Result<Option<Earlier>> {
        let call = &self.call_run.call;
        if let Some(id) = &call.approval
            && let Some(earlier) = Box::pin(self.by_approval(id)).await?
        {
            return Ok(Some(earlier));
        }
        // A new key is the way to get past `ALREADY_PAID`, whatever the call id.
        let refused = call.id.clone().filter(|_| call.key.is_none());
        let names = [
            call.key.clone().map(Tag::Key),
            refused.map(Tag::RefusedCallId),
            call.id.clone().map(Tag::CallId),
        ];
        let names = names.into_iter().flatten().map(|tag| (tag, Timestamp::MIN));
        self.guard.tags = names.chain(self.same_thing()).collect();
        let holders = self.holders(&self.guard.tags).await?;
        let mut earlier = self.first_match(holders).await?;
        if earlier.is_none() && self.key_holder.is_none() && self.new.payment.is_purchase() {
            earlier = Box::pin(self.by_resource()).await?;
        }
        // A call that was asked about before it built anything has nothing to finish.
        Ok(
            earlier
                .filter(|it| it.repeat != Repeat::Joins || !it.driver.payment().steps.is_empty()),
        )
    }

    async fn by_approval(&self, id: &str) -> Result<Option<Earlier>> {
        let new = &self.new.payment.request;
        let is_this_call = |it: &StoredPayment| {
            let request = &it.payment.request;
            it.scope == self.new.scope
                && (&request.fingerprint, &request.key) == (&new.fingerprint, &new.key)
                && !it.payment.steps.is_empty()
        };
        let Some(stored) = self.call_run.kit.find_call(id).await?.filter(is_this_call) else {
            return Ok(None);
        };
        let earlier = self.earlier(stored, MatchedBy::Name).await?;
        Ok(Some(earlier).filter(|it| it.repeat != Repeat::RunsAfresh))
    }

    /// Looks for the approval that a call with no transactions has asked for.
    pub(super) async fn by_open_approval(&mut self) -> Result<Option<Earlier>> {
        let request = Arc::make_mut(&mut self.new.payment.request);
        request.key = None;
        self.guard.tags = vec![(Tag::Halted(request.fingerprint.clone()), Timestamp::MIN)];
        let holders = self.holders(&self.guard.tags).await?;
        self.first_match(holders).await
    }

    /// Looks by what the call would do, and notes whether its rows are free to pay.
    pub(super) async fn by_effects(&mut self, plan: &Assessed) -> Result<Option<Earlier>> {
        let backend = &self.call_run.kit.0.backend;
        let intents = self.call_run.intents(plan).await?;
        let request = Arc::make_mut(&mut self.new.payment.request);
        let others = intents.iter().filter(|it| **it != request.fingerprint);
        request.intents.extend(others.cloned());
        self.signs = signed_schedule(&plan.plan.bodies);
        if let Some(holder) = self.key_holder.take() {
            return self.respelled(holder, &intents).await.map(Some);
        }

        let (same, periods) = (self.same_thing(), self.call_run.periods());
        let guards = row_guards(&self.new.payment, plan.rows(), periods, backend.now());
        let aliases = aliases::queries(&guards);
        let among = |holders: &[Holder], queries: &[TagQuery]| {
            let tags: BTreeSet<_> = queries.iter().map(|it| it.0.to_string()).collect();
            let found = holders.iter().filter(|it| tags.contains(&it.tag));
            found.cloned().collect::<Vec<_>>()
        };
        // One look-up nearly always finds that nothing is held.
        let mut queries = [&same[..], &guards, &aliases.tags].concat();
        // It also finds the rows that are in flight and not yet overdue.
        let in_flight = queries.iter_mut();
        (in_flight.filter(|it| matches!(it.0, Tag::Overdue(_))))
            .for_each(|it| it.1 = Timestamp::MIN);
        let mut holders = self.holders(&queries).await?;
        self.guard.tags.extend_from_slice(&same);
        if holders.is_empty() {
            return Ok(None);
        }
        if !among(&holders, &aliases.tags).is_empty() {
            Box::pin(aliases::resolve(backend, &self.new, &aliases)).await?;
            holders = self.holders(&queries).await?;
        }
        self.row_holders = among(&holders, &guards);
        if !self.row_holders.is_empty() {
            self.held_rows = guards;
        }
        self.first_match(among(&holders, &same)).await
    }

    /// What stands in the way of the rows that [`by_effects`](Self::by_effects) saw.
    pub(super) async fn overlap(&mut self, plan: &Assessed) -> Result<Option<Overlap>> {
        let (backend, request) = (&self.call_run.kit.0.backend, &self.new.payment.request);
        let has_window = !self.call_run.kit.0.repeat_window.is_zero();
        if has_window && request.key.is_none() && request.kind.pays_rows() {
            aliases::refuse_if_stale(backend, plan.rows())?;
        }
        let guards = std::mem::take(&mut self.held_rows);
        if guards.is_empty() {
            return Ok(None);
        }
        let patience = match self.is_dry_run() {
            true => Duration::ZERO,
            false => backend.patience,
        };
        let waited = Overlap::await_in_flight(backend, &self.row_holders, &guards, patience);
        if let Some(overlap) = Box::pin(waited).await? {
            return Ok(Some(overlap));
        }
        Box::pin(Overlap::find(backend, &self.new, &guards)).await
    }

    /// The call with the same key, if it does the same thing in other words.
    async fn respelled(&mut self, holder: StoredPayment, intents: &[String]) -> Result<Earlier> {
        let backend = &self.call_run.kit.0.backend;
        let holder = Box::pin(aliases::learn_accounts(backend, &holder.id)).await?;
        let signed = signed_schedule(&transaction::bodies(&holder.payment.steps)?);
        let is_same = signed
            .zip(self.signs)
            .is_none_or(|(one, other)| one == other)
            && (holder.payment.request.intents.iter()).any(|it| intents.contains(it))
            && !self.call_run.is_undone(&holder).await?;
        let earlier = self.earlier(holder, MatchedBy::Name).await?;
        match is_same && earlier.repeat != Repeat::RunsAfresh {
            true => Ok(earlier),
            false => Err(self.key_conflict()),
        }
    }

    /// Refuses a call whose key is another's, when there are no Effects to compare.
    pub(super) fn refuse_taken_key(&self) -> Result<()> {
        (self.key_holder.as_ref()).map_or(Ok(()), |_| Err(self.key_conflict()))
    }

    fn key_conflict(&self) -> Error {
        let key = quote(self.call_run.call.key.as_deref().unwrap_or_default());
        let message = format!(
            "{KEY_PARAM} {key} belongs to a call with other parameters, so nothing was signed now. To retry that call, repeat its parameters exactly. A new payment needs a new key"
        );
        Error::new(codes::IDEMPOTENCY_CONFLICT, message)
    }

    pub(super) fn set_tool_state(&mut self, state: &ToolState) -> Result<()> {
        Arc::make_mut(&mut self.new.payment.request).tool_state = Json::of(state)?;
        Ok(())
    }

    /// The first run of the new payment.
    pub(super) fn into_run(self) -> Result<Run> {
        self.refuse_taken_key()?;
        let driver = Driver::new(&self.call_run.kit.0.backend, self.new);
        let mut run = self.call_run.take_part(driver);
        (run.guard.tags, run.guard.except) = (self.guard.tags, self.guard.except);
        Ok(run)
    }

    /// A new key means another payment, so only a call with none is matched by what it does.
    fn same_thing(&self) -> Vec<TagQuery> {
        let (request, kit) = (&self.new.payment.request, &self.call_run.kit);
        match request.key {
            // A program's `fetch` buys again after a success, but joins a purchase that has stopped.
            Some(_) if self.call_run.call.has_generated_key() => {
                vec![(Tag::Halted(request.fingerprint.clone()), Timestamp::MIN)]
            }
            Some(_) => Vec::new(),
            None => lookups(request, kit.0.repeat_window, kit.0.backend.now()),
        }
    }

    /// A dry run waits for no call, and takes or frees no name.
    fn is_dry_run(&self) -> bool {
        self.call_run.context.dry_run
    }

    async fn holders(&self, tags: &[TagQuery]) -> Result<Vec<Holder>> {
        let journal = &self.call_run.kit.0.backend.journal;
        journal.holders(&self.new.scope, tags).await
    }

    async fn first_match(&mut self, holders: Vec<Holder>) -> Result<Option<Earlier>> {
        for Holder { tag: held, call } in holders {
            let mut tags = self.guard.tags.iter().map(|(tag, _)| tag);
            let Some(tag) = tags.find(|tag| tag.to_string() == held) else {
                continue;
            };
            if self.guard.except.contains(&call) {
                continue;
            }
            let by = match tag {
                Tag::Same(_) | Tag::Halted(_) => MatchedBy::Sameness,
                _ => MatchedBy::Name,
            };
            let stored = self.call_run.kit.0.backend.journal.by_id(&call).await?;
            let mut earlier = Box::pin(self.earlier(stored, by)).await?;
            let (payment, new) = (earlier.driver.payment(), &self.new.payment.request);
            match (tag, earlier.repeat) {
                (Tag::RefusedCallId(_), _) => earlier.repeat = Repeat::AlreadyPaid,
                (_, Repeat::RunsAfresh) => {
                    if by == MatchedBy::Name && !self.is_dry_run() {
                        let free = earlier.driver.commit_with(None, |_, change| {
                            change.tags.push((held.clone(), None));
                        });
                        Box::pin(free).await?;
                    }
                    self.guard.except.push(call);
                    continue;
                }
                (Tag::Key(_), _) if payment.request.fingerprint != new.fingerprint => {
                    self.key_holder = Some(earlier.driver.stored);
                    return Ok(None);
                }
                (Tag::CallId(_), _) => self.lend_key(&mut earlier.driver).await?,
                (Tag::Halted(_), _) if !payment.steps.is_empty() => {
                    self.lend_key(&mut earlier.driver).await?;
                }
                _ => {}
            }
            if earlier.driver.payment().steps.is_empty() {
                self.guard.except.push(call);
            }
            return Ok(Some(earlier));
        }
        Ok(None)
    }

    /// From now on this call's key names the call whose answer it is given.
    async fn lend_key(&self, earlier: &mut Driver) -> Result<()> {
        let key = &self.new.payment.request.key;
        if let Some(key) = key
            .clone()
            .filter(|_| *key != earlier.payment().request.key && !self.is_dry_run())
        {
            let tag = (Tag::Key(key).to_string(), Some(Timestamp::MAX));
            Box::pin(earlier.commit_with(None, |_, change| change.tags.push(tag.clone()))).await?;
        }
        Ok(())
    }

    /// Looks for a purchase of the same resource that may be paid, and that the agent has not received.
    async fn by_resource(&self) -> Result<Option<Earlier>> {
        let (kit, new) = (&self.call_run.kit.0, &self.new.payment.request);
        let lookup = purchase_lookup(new, kit.repeat_window, kit.backend.now());
        let is_generated = self.call_run.call.has_generated_key();
        for Holder { call, .. } in self.holders(lookup.as_slice()).await? {
            if !self.is_dry_run() {
                kit.backend.outwait_doubt(&call).await;
            }
            // A program that still waits for one `fetch` means the next as another purchase.
            if is_generated && kit.backend.is_awaited(&call) {
                continue;
            }
            // If one that is under way ends well, this is another purchase.
            let mut stored = kit.backend.journal.by_id(&call).await?;
            if !self.is_dry_run() {
                stored = overlap::watch_for(&kit.backend, stored, kit.backend.patience).await?;
            }
            let mut earlier = self.earlier(stored, MatchedBy::Sameness).await?;
            let is_same = earlier.driver.payment().request.fingerprint == new.fingerprint;
            if !is_same && !self.is_dry_run() {
                earlier.driver.look_up().await;
                earlier.driver.save().await?;
            }
            let payment = earlier.driver.payment();
            // A generated key means another purchase only once the owner has closed the first.
            let has_new_key = match is_generated {
                true => payment.phase == Phase::Abandoned,
                false => new.key.is_some(),
            };
            if !payment.is_unreceived(has_new_key) || earlier.repeat == Repeat::RunsAfresh {
                continue;
            }
            if !is_same || payment.phase == Phase::Abandoned {
                return Err(super::purchase::still_in_doubt(
                    &earlier.driver.stored,
                    is_generated,
                ));
            }
            self.lend_key(&mut earlier.driver).await?;
            return Ok(Some(earlier));
        }
        Ok(None)
    }

    async fn earlier(&self, mut stored: StoredPayment, by: MatchedBy) -> Result<Earlier> {
        let kit = &self.call_run.kit.0;
        if !self.is_dry_run() {
            stored = overlap::watch(&kit.backend, stored).await?;
        }
        let mut driver = Driver::open(&kit.backend, stored).await?;
        // Nobody joins these, so nothing else would ask what the seller has done since.
        let payment = driver.payment();
        if payment.is_purchase() && payment.is_in_flight() && !payment.phase.is_open() {
            Box::pin(driver.look_up()).await;
        }
        if !self.is_dry_run() {
            driver.save().await?;
        }
        let mut repeat = on_repeat(driver.payment(), by, kit.repeat_window, driver.now());
        // Signing the schedule that a call made goes on with that call's payment.
        let mut made = driver
            .payment()
            .steps
            .iter()
            .filter_map(transaction::receipt);
        let goes_on = self.signs.is_some() && made.any(|it| it.schedule_id == self.signs);
        if by == MatchedBy::Sameness && (goes_on || self.call_run.is_undone(&driver.stored).await?)
        {
            repeat = Repeat::RunsAfresh;
        }
        if repeat == Repeat::AlreadyPaid && self.call_run.call.has_generated_key() {
            repeat = Repeat::RunsAfresh;
        }
        Ok(Earlier { driver, repeat, by })
    }
}

impl CallRun {
    /// Gives this call what the repeat rule says that it gets.
    pub(super) async fn repeat(self: &Arc<Self>, earlier: Earlier) -> Attempt {
        let Earlier {
            mut driver,
            repeat,
            by,
        } = earlier;
        if self.entry.buys() && Box::pin(self.release(&mut driver)).await? {
            return Ok(None);
        }
        let (payment, may_replay) = (driver.payment(), by == MatchedBy::Name);
        match repeat {
            Repeat::RunsAfresh => Ok(None),
            Repeat::Answered => {
                let (waiting, run) = (Arc::new(()), self.take_part(driver));
                let caller = Caller::new(may_replay, Arc::downgrade(&waiting));
                Ok(self.replay(run, &caller).await)
            }
            Repeat::AlreadyPaid => Ok(Some(self.already_paid(driver).await)),
            Repeat::Refused => Err(report::still_open(&driver.stored).into()),
            Repeat::Joins => {
                if payment.approval.is_open() {
                    self.kit.check_suspension_of_approval()?;
                }
                let entry = self.kit.entry_of(payment);
                let entry = entry.map_err(|_| report::still_open(&driver.stored))?;
                let joiner = self.kit.call_run_of(payment, &entry, &self.call)?;
                Ok(self
                    .detached(may_replay, |caller| joiner.join(driver, caller))
                    .await)
            }
        }
    }

    /// Renews the repeat window, so that endless retries never pay.
    async fn already_paid(&self, mut driver: Driver) -> crate::ToolResult {
        let mut result = report::already_paid(&driver.stored, &self.context);
        let refused = self.call.id.clone().map(Tag::RefusedCallId);
        let renewed = driver.commit_with(Some(&Event::Repeated), |proposal, change| {
            (change.tags).extend(
                refused
                    .iter()
                    .map(|it| (it.to_string(), Some(Timestamp::MAX))),
            );
            change.audit = self.audit_entry(&proposal, &result, "already_paid");
        });
        if let Err(error) = renewed.await {
            result.warn(&format!("the audit record of this call was lost: {error}"));
        }
        self.tell_hooks(Some(driver.payment()), result, "already_paid")
            .await
    }

    fn periods(&self) -> Periods {
        Periods {
            window: self.kit.0.repeat_window,
            patience: self
                .kit
                .0
                .backend
                .patience
                .try_into()
                .unwrap_or(SignedDuration::MAX),
        }
    }

    fn kind(&self) -> Kind {
        match self.context.mode() {
            _ if self.entry.buys() => Kind::Purchase,
            AgentMode::Autonomous => Kind::Signed,
            AgentMode::CustomExecuteTx => Kind::Delegated,
            AgentMode::ReturnBytes | AgentMode::CustomReturnBytes => Kind::Unsigned,
        }
    }

    /// A part in the payment's present run, for this call's caller.
    pub(super) fn take_part(&self, driver: Driver) -> Run {
        let mut run = Run::new(driver, self.kind(), self.periods());
        run.guard.call_id = self.call.id.clone().map(|id| Tag::CallId(id).to_string());
        run.delegate = (self.kit.0.strategy.clone()).map(|(strategy, limit)| Delegate {
            strategy,
            limit,
            context: self.context.clone(),
            said: Output::default(),
        });
        run
    }
}
