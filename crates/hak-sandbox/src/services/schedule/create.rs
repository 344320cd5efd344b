use prost::Message;
use sha2::{Digest, Sha256};

use super::execution::{endorse, scheduled_body};
use crate::handling::{Operation, Signers, Tx, rules};
use crate::ledger::ids::id;
use crate::ledger::keys;
use crate::ledger::schedule::{BY_CONTENT, Schedule, WAITING};
use crate::ledger::time::SECOND;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;

const DEFAULT_LIFETIME_SECONDS: i64 = 1800;
/// 62 days.
const MAX_LIFETIME_SECONDS: i64 = 5_356_800;

impl Operation for pb::ScheduleCreateTransactionBody {
    fn check(&self) -> Outcome {
        ensure(
            self.scheduled_transaction_body.is_some(),
            Status::InvalidTransaction,
        )?;
        ensure(
            !self.wait_for_expiry || self.expiration_time.is_some(),
            Status::MissingExpiryTime,
        )
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        if self.payer_account_id.is_some() {
            signers
                .state
                .find_account(&self.payer_account_id)
                .ok_or(Status::AccountIdDoesNotExist)?;
        }
        scheduled_body(self)?;
        signers.key(&self.admin_key);
        Ok(())
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let now = tx.now / SECOND;
        let expiry = self
            .expiration_time
            .map_or(now + DEFAULT_LIFETIME_SECONDS, |time| time.seconds);
        ensure(
            expiry > now,
            Status::ScheduleExpirationTimeMustBeHigherThanConsensusTime,
        )?;
        ensure(
            expiry <= now + MAX_LIFETIME_SECONDS,
            Status::ScheduleExpirationTimeTooFarInFuture,
        )?;
        rules::memo(&self.memo)?;
        rules::memo(&scheduled_body(self)?.memo)?;
        ensure(
            self.admin_key.as_ref().is_none_or(keys::is_valid),
            Status::InvalidAdminKey,
        )?;

        let content = Self {
            payer_account_id: None,
            ..self.clone()
        };
        let content: [u8; 32] = Sha256::digest(content.encode_to_vec()).into();
        if let Ok(twin) = tx
            .state
            .schedule(&tx.state.get(BY_CONTENT, content).map(id), tx.now)
        {
            tx.draft_on_failure.receipt.schedule_id = id(twin.num);
            tx.draft_on_failure.receipt.scheduled_transaction_id = Some(twin.transaction_id);
            return Err(Status::IdenticalScheduleAlreadyCreated);
        }

        let payer = tx
            .state
            .find_account(&self.payer_account_id)
            .map_or(tx.payer, |payer| payer.num);
        let num = tx.create_entity();
        tx.state.put(BY_CONTENT, content, &num);
        if self.wait_for_expiry {
            tx.state.put(WAITING, (expiry * SECOND, num), &());
        }
        tx.draft.receipt.schedule_id = id(num);
        let schedule = Schedule {
            num,
            terms: self.clone(),
            transaction_id: pb::TransactionId {
                scheduled: true,
                ..tx.body.transaction_id.clone().unwrap_or_default()
            },
            payer,
            created: tx.now,
            expiry,
            ..Schedule::default()
        };
        endorse(tx, schedule).map(drop)
    }
}
