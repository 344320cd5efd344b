//! The transitions of a payment whose transactions go to a program's own strategy. Nothing that
//! the strategy says ends a flight: only the ledger's evidence does.

use super::Applied;
use crate::event::{Now, Rejected, Stamp, TransactionOutcome, Transition};
use crate::state::{Custody, Failure, StepState};

impl Transition {
    pub(super) fn lent(&mut self, run: u32, id: &str, now: Now) -> Applied {
        self.in_run(run)?;
        if self.payment.assembled.contains_key(id) {
            return Err(Rejected::Stale);
        }
        if let StepState::InFlight { custody, .. } = self.in_custody(id, Custody::External)? {
            *custody = Custody::Delegated;
        }
        (self.payment.is_lent, self.synced) = (true, true);
        self.moved(now);
        Ok(())
    }

    pub(super) fn assembled(&mut self, id: &str, stamp: &Stamp, bytes: &str) -> Applied {
        self.refuse_known(id, &stamp.id)?;
        *self.in_custody(id, Custody::Delegated)? = StepState::InFlight {
            id: stamp.id.clone(),
            expires: stamp.expires,
            custody: Custody::External,
        };
        (self.payment.assembled).insert(stamp.id.clone(), bytes.to_owned());
        Ok(())
    }

    /// The step stays in flight for as long as either id is valid.
    pub(super) fn named(&mut self, id: &str, stamp: &Stamp) -> Applied {
        self.refuse_known(id, &stamp.id)?;
        if let StepState::InFlight { expires, .. } = self.in_custody(id, Custody::Delegated)? {
            *expires = stamp.expires.max(*expires);
        }
        self.payment.named.insert(id.to_owned(), stamp.id.clone());
        self.synced = true;
        Ok(())
    }

    pub(super) fn replaced(
        &mut self,
        id: &str,
        by: &str,
        outcome: &TransactionOutcome,
        altered: Option<&Failure>,
        now: Now,
    ) -> Applied {
        self.refuse_known(id, by)?;
        if let StepState::InFlight { id, .. } = self.in_custody(id, Custody::Delegated)? {
            by.clone_into(id);
        }
        self.observed(by, outcome, false, now)?;
        if let Some(failure) = altered {
            self.stop(Some(failure.clone()));
            self.payment.altered = Some(failure.clone());
        }
        // What it was replaced by may be impossible to find again.
        self.synced = true;
        Ok(())
    }

    /// One transaction cannot stand for two steps.
    fn refuse_known(&self, old: &str, new: &str) -> Applied {
        match old != new && self.payment.transaction_ids().any(|it| it == new) {
            true => Err(Rejected::Stale),
            false => Ok(()),
        }
    }

    fn in_custody(&mut self, wanted: &str, of: Custody) -> Result<&mut StepState, Rejected> {
        let is_it = |state: &&mut StepState| match state {
            StepState::InFlight { id, custody, .. } => id == wanted && *custody == of,
            _ => false,
        };
        let mut states = self.payment.steps.iter_mut().map(|step| &mut step.state);
        states.find(is_it).ok_or(Rejected::Stale)
    }
}
