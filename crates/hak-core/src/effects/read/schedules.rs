//! Transactions inside transactions: schedules and batches.

use super::Reader;
use crate::effects::facts::{Fact, Want};
use crate::effects::{AdminAct, Effect, EffectKind, Role, Subject, Timing, held};
use crate::id::ledger_time;
use crate::network::records;
use crate::wire::convert::{self, Numbered};
use crate::wire::{pb, schedule};

impl Reader<'_> {
    pub(super) fn create_schedule(
        &mut self,
        create: &pb::ScheduleCreateTransactionBody,
    ) -> Option<()> {
        let subject = Subject::Schedule(None);
        self.push(Effect::on(EffectKind::Create, subject));
        self.grant_key(Role::AdminKey, subject, &create.admin_key);
        let expiry = match &create.expiration_time {
            Some(time) => Some(convert::from_wire_time(time)?),
            None => None,
        };
        self.runs(create.wait_for_expiry, expiry);
        let payer = self.account_or_payer(&create.payer_account_id)?;
        self.inner_body(
            &schedule::unwrap(create.scheduled_transaction_body.clone()?),
            payer,
        );
        Some(())
    }

    /// A signature counts for all that the schedule holds, since it may be the last one needed.
    pub(super) fn sign_schedule(&mut self, sign: &pb::ScheduleSignTransactionBody) -> Option<()> {
        let id = sign.schedule_id.entity()?;
        self.push(Effect::on(
            EffectKind::Signature,
            Subject::Schedule(Some(id)),
        ));
        match self.fact(Want::Schedule(id)) {
            Some(Fact::Schedule(record)) => {
                if self.release(record).is_none() {
                    self.unread("a scheduled transaction that the kit cannot read");
                }
            }
            _ => self.unread("a scheduled transaction that was not looked up"),
        }
        Some(())
    }

    fn release(&mut self, record: &records::Schedule) -> Option<()> {
        let inner = held::scheduled(record)?;
        let expiry = match &record.expiration_time {
            Some(time) => Some(ledger_time(time)?),
            None => None,
        };
        self.runs(record.wait_for_expiry == Some(true), expiry);
        let first = self.reading.effects.items.len();
        self.inner_body(&inner, record.payer_account_id.into());
        // Someone else may have written it, and no amount bounds a charge that comes back for ever.
        for mut effect in self.reading.effects.items.split_off(first) {
            if effect.role == Some(Role::AutoRenewAccount)
                && effect.to.is_some_and(|to| self.is_under_our_key(to))
            {
                effect.acts.push(AdminAct::Update);
            }
            self.reading.effects.items.push(effect);
        }
        Some(())
    }

    fn runs(&mut self, waits: bool, expiry: Option<jiff::Timestamp>) {
        self.reading.effects.timings.push(
            expiry
                .filter(|_| waits)
                .map_or(Timing::OnceSigned(expiry), Timing::At),
        );
    }

    pub(super) fn batch(&mut self, batch: &pb::AtomicBatchTransactionBody) -> Option<()> {
        for bytes in &batch.transactions {
            match held::batched(bytes) {
                Some(body) => {
                    let payer = self.account(&body.transaction_id.as_ref()?.account_id)?;
                    self.inner_body(&body, payer);
                }
                None => self.unread("a batched transaction that the kit cannot read"),
            }
        }
        Some(())
    }
}
