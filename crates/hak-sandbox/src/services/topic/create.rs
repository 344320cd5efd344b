use super::{fees, role_key, running_hash};
use crate::handling::{Operation, Signers, Tx, rules};
use crate::ledger::ids::id;
use crate::ledger::keys;
use crate::ledger::time::SECOND;
use crate::ledger::topic::Topic;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;

impl Operation for pb::ConsensusCreateTopicTransactionBody {
    fn check(&self) -> Outcome {
        fees::check_exempt_keys(&self.fee_exempt_key_list)
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        if let Some(key) = &self.admin_key {
            signers.key(&role_key(key, Status::BadEncoding)?);
        }
        if self.auto_renew_account.is_some() {
            signers.account(&self.auto_renew_account, Status::InvalidAutorenewAccount)?;
        }
        Ok(())
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        ensure(
            self.submit_key.as_ref().is_none_or(keys::is_valid),
            Status::BadEncoding,
        )?;
        ensure(
            self.fee_schedule_key.as_ref().is_none_or(keys::is_valid),
            Status::InvalidCustomFeeScheduleKey,
        )?;
        let fee_exempt_keys = fees::exempt_keys(&self.fee_exempt_key_list)?;
        let custom_fees = fees::schedule(tx.state, &self.custom_fees)?;
        rules::memo(&self.memo)?;
        let auto_renew_period = self.auto_renew_period.unwrap_or_default().seconds;
        rules::auto_renew_period(auto_renew_period)?;
        let auto_renew_account = match &self.auto_renew_account {
            None => None,
            named => Some(
                tx.state
                    .usable_account(named, Status::InvalidAutorenewAccount)?
                    .num,
            ),
        };

        let topic = Topic {
            num: tx.create_entity(),
            memo: self.memo.clone(),
            admin_key: self.admin_key.clone().filter(|key| !keys::is_removal(key)),
            submit_key: self.submit_key.clone(),
            fee_schedule_key: self.fee_schedule_key.clone(),
            fee_exempt_keys,
            custom_fees,
            custom_fees_since: tx.now,
            auto_renew_account,
            auto_renew_period,
            expiry: tx.now / SECOND + auto_renew_period,
            sequence_number: 0,
            running_hash: running_hash::INITIAL.to_vec(),
            deleted: false,
            created: tx.now,
            modified: tx.now,
        };
        tx.state.save_topic(&topic);
        tx.draft.receipt.topic_id = id(topic.num);
        Ok(())
    }
}
