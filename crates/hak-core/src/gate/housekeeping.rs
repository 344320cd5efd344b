//! The Gate's restricted handle, for audit messages and anchors.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use hak_payment::{Event, Json, JudgedPlan, Kind, Payment, Periods, Queue, Request, Transaction};

use super::backend::Backend;
use super::driver::Driver;
use super::judge::{Clearance, Judge, Stop};
use super::run::Run;
use crate::journal::{StoredPayment, transaction};
use crate::store::{Meter, Scope, Store, Window};
use crate::wire::{Body, Data};
use crate::{
    Amount, Context, Effects, EntityId, Error, IntoPlan, Measure, Needs, Network, Plan, PublicKey,
    Receipt, Result, codes, effects,
};

const DAY: Duration = Duration::from_secs(86_400);

/// Writes to topics at the operator's expense. It skips hooks and policies, so that a refusal can
/// still be recorded, and can spend only network fees, from a daily allowance of its own.
#[derive(Clone)]
pub struct Housekeeping {
    pub(crate) backend: Arc<Backend>,
    /// The toolkit's context with the operator as payer, whatever the mode.
    pub(crate) context: Context,
    pub(crate) daily_tinybars: u128,
}

#[async_trait]
impl Judge for Housekeeping {
    async fn judge(&self, driver: &Driver, number: u32, mut plan: Plan) -> Result<Clearance, Stop> {
        plan.check(self.payer()?)?;
        let refuse = || {
            Error::msg("housekeeping can only create topics and write to topics that charge no fee")
        };
        let is_allowed = |body: &Body| match &body.data {
            Some(Data::ConsensusSubmitMessage(_)) => true,
            Some(Data::ConsensusCreateTopic(create)) => create.custom_fees.is_empty(),
            Some(Data::CryptoTransfer(transfer)) => *transfer == Default::default(),
            _ => false,
        };
        let has_secret = (plan.body_bytes().iter()).any(|body| self.backend.is_secret_in(body));
        if has_secret || !plan.bodies.iter().all(is_allowed) {
            return Err(refuse().into());
        }

        let needs = Needs::default().complete_effects().tight_fees();
        let (cx, nothing) = (&self.context, Effects::default());
        let mut facts = effects::Facts::new(&needs, cx)?;
        effects::write_caps(&mut plan.bodies, &nothing, &mut facts, &needs, cx).await?;
        let all = Effects::combine(&effects::assess(&plan.bodies, &mut facts, &needs, cx).await?);
        if !all.outflows().is_empty() {
            return Err(refuse().into());
        }
        let judged = |body| Arc::new(counted(body, body.transaction_fee.into()));
        let plan = JudgedPlan {
            number,
            is_last: true,
            transactions: plan.bodies.iter().map(judged).collect(),
            effects: Json::default(),
        };
        Ok(Clearance {
            plan,
            effects: Arc::new(all),
            approval: None,
            limits: vec![self.allowance(&driver.stored.scope)],
            recipient_limits: Vec::new(),
            is_counted: true,
        })
    }

    async fn reconsider(&self, driver: &Driver, clearance: &mut Clearance) -> Result<(), Stop> {
        self.backend.reconcile(&[Queue::Housekeeping]).await?;
        let (meter, limit) = self.allowance(&driver.stored.scope);
        let costs = clearance.plan.transactions.iter().flat_map(|it| &it.costs);
        let used = self.backend.journal.store.usage(&meter).await?.total();
        match used.saturating_add(transaction::total(costs, |_| true)) <= limit {
            true => Ok(()),
            false => Err(self.used_up().into()),
        }
    }
}

/// `body`, with `tinybars` counted against the allowance.
pub(super) fn counted(body: &Body, tinybars: u128) -> Transaction {
    Transaction {
        costs: vec![transaction::cost(Measure::HOUSEKEEPING, tinybars)],
        ..transaction::judged(body, &Effects::default(), false)
    }
}

impl Housekeeping {
    /// Submits a topic message, or creates a topic with no fees. Gives the last receipt.
    pub async fn submit(&self, transaction: impl IntoPlan) -> Result<Receipt> {
        let plan = transaction.into_plan()?;
        let driver = self.new_payment(Kind::Housekeeping, String::new()).await?;
        let clearance = self
            .judge(&driver, 0, plan)
            .await
            .map_err(|it| it.to_error())?;
        let this = self.clone();
        let sending = self
            .backend
            .tasks
            .spawn(async move { this.send(driver, clearance).await });
        let interrupted = |_| Err(Error::new(codes::CANCELLED, "the message was interrupted"));
        sending.await.unwrap_or_else(interrupted)
    }

    /// Has a private network make a block, if for want of one nothing can prove that a transaction of
    /// `payment` expired. An idle one makes none (HIP-1238). It sends a transfer of nothing.
    pub(crate) async fn wake_ledger_for(&self, payment: &Payment) -> bool {
        self.backend.awaits_a_block(payment).await && self.wake_ledger().await
    }

    pub(crate) async fn wake_ledger(&self) -> bool {
        let nothing = Data::CryptoTransfer(Default::default());
        if self.submit(nothing).await.is_err() {
            return false;
        }
        self.network().mirror().catch_up().await;
        true
    }

    async fn send(&self, driver: Driver, clearance: Clearance) -> Result<Receipt> {
        let mut run = Run::new(driver, Kind::Housekeeping, Periods::default());
        let sent = run.carry_out(self, clearance).await;
        if let Err(stop) = &sent {
            run.stop(stop);
        }
        if run.driver.is_stored() {
            run.driver.commit(&Event::Reported).await?;
        }
        let receipt = run
            .driver
            .payment()
            .steps
            .last()
            .and_then(transaction::receipt);
        match (sent, receipt) {
            (Ok(()), Some(receipt)) => Ok(receipt),
            (Err(Stop::Failed(error)), _) => Err(error),
            _ => Err(Error::msg(
                "it is not known whether the message was written",
            )),
        }
    }

    pub(super) async fn new_payment(&self, kind: Kind, fingerprint: String) -> Result<Driver> {
        let scope = Scope {
            ledger: self.backend.journal.ledger().await?,
            payer: self.payer()?.to_string(),
            agent: self.context.agent().to_owned(),
        };
        let request = Request {
            tool: "housekeeping".to_owned(),
            kind,
            owner: scope.payer.clone(),
            fee_payer: scope.payer.clone(),
            fingerprint,
            made_at: self.backend.now(),
            ..Request::default()
        };
        let stored = StoredPayment::new(Arc::new(scope), request);
        Ok(Driver::new(&self.backend, stored))
    }

    fn payer(&self) -> Result<EntityId> {
        let missing = || Error::config("writing to a topic needs an operator account and key");
        self.operator()
            .map(|(account, _)| account)
            .ok_or_else(missing)
    }

    pub(super) fn allowance(&self, scope: &Scope) -> (Arc<Meter>, u128) {
        let meter = Meter {
            ledger: scope.ledger.clone(),
            payer: scope.payer.clone(),
            agent: None,
            tools: None,
            measures: vec![Measure::Housekeeping.to_string()],
            window: Window::rolling(DAY),
        };
        (Arc::new(meter), self.daily_tinybars)
    }

    pub(super) fn used_up(&self) -> Error {
        let hbar = Amount::from_tinybars(self.daily_tinybars);
        Error::msg(format!(
            "the daily limit of {hbar} HBAR in housekeeping_fees is used up"
        ))
    }

    /// The account that pays, and its key.
    pub fn operator(&self) -> Option<(EntityId, PublicKey)> {
        self.context.setting.operator
    }

    /// The toolkit's store, for reading the audit trail.
    pub fn store(&self) -> &Arc<dyn Store> {
        self.backend.journal.read_only()
    }

    /// The toolkit's network.
    pub fn network(&self) -> &Network {
        &self.backend.network
    }
}

impl fmt::Debug for Housekeeping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Housekeeping").finish_non_exhaustive()
    }
}
