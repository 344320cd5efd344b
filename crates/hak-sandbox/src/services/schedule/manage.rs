//! Signing, deleting and describing a schedule.

use super::execution::endorse;
use crate::handling::{Asked, Operation, Question, Signers, Tx};
use crate::ledger::ids::{EntityId, Num, id};
use crate::ledger::schedule::{SCHEDULES, Schedule};
use crate::ledger::time::{at_second, timestamp};
use crate::ledger::{LEDGER_ID, Outcome, Status, ensure};
use crate::pb::{self, schedule_info::Data};
use crate::store::State;

impl Operation for pb::ScheduleSignTransactionBody {
    fn check(&self) -> Outcome {
        ensure(self.schedule_id.is_some(), Status::InvalidScheduleId)
    }

    fn subject(&self, _: &State) -> Option<Num> {
        self.schedule_id.num()
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let schedule = tx.state.schedule(&self.schedule_id, tx.now)?;
        schedule.ensure_open()?;
        ensure(endorse(tx, schedule)?, Status::NoNewValidSignatures)
    }
}

impl Operation for pb::ScheduleDeleteTransactionBody {
    fn check(&self) -> Outcome {
        ensure(self.schedule_id.is_some(), Status::InvalidScheduleId)
    }

    fn subject(&self, _: &State) -> Option<Num> {
        self.schedule_id.num()
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        let schedule = signers.state.schedule(&self.schedule_id, signers.now)?;
        ensure(
            schedule.terms.admin_key.is_some(),
            Status::ScheduleIsImmutable,
        )?;
        schedule.ensure_open()?;
        signers.key(&schedule.terms.admin_key);
        Ok(())
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let schedule = tx.state.schedule(&self.schedule_id, tx.now)?;
        tx.draft.receipt.schedule_id = self.schedule_id;
        tx.state.put(
            SCHEDULES,
            schedule.num,
            &Schedule {
                deleted: Some(tx.now),
                ..schedule
            },
        );
        Ok(())
    }
}

impl Question for pb::ScheduleGetInfoQuery {
    type Answer = pb::ScheduleGetInfoResponse;

    fn answer(&self, asked: &mut Asked) -> Outcome<Self::Answer> {
        let schedule = asked.state.schedule(&self.schedule_id, asked.now)?;
        let executed = schedule.executed.map(timestamp).map(Data::ExecutionTime);
        let info = pb::ScheduleInfo {
            schedule_id: self.schedule_id,
            data: executed.or(schedule.deleted.map(timestamp).map(Data::DeletionTime)),
            expiration_time: Some(at_second(schedule.expiry)),
            creator_account_id: schedule.creator().map(id),
            payer_account_id: id(schedule.payer),
            scheduled_transaction_body: schedule.terms.scheduled_transaction_body,
            memo: schedule.terms.memo,
            admin_key: schedule.terms.admin_key,
            wait_for_expiry: schedule.terms.wait_for_expiry,
            signers: Some(pb::KeyList {
                keys: schedule.signatories,
            }),
            scheduled_transaction_id: Some(schedule.transaction_id),
            ledger_id: LEDGER_ID.to_vec(),
        };
        Ok(Self::Answer {
            header: None,
            schedule_info: Some(info),
        })
    }
}
