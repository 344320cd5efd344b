use super::{fees, role_key};
use crate::handling::{Operation, Signers, Tx, rules};
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::topic::Topic;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::store::State;

type Update = pb::ConsensusUpdateTopicTransactionBody;

impl Operation for Update {
    fn check(&self) -> Outcome {
        ensure(self.topic_id.is_some(), Status::InvalidTopicId)?;
        self.fee_exempt_key_list
            .iter()
            .try_for_each(|list| fees::check_exempt_keys(&list.keys))
    }

    fn subject(&self, _: &State) -> Option<Num> {
        self.topic_id.num()
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        let topic = signers.state.live_topic(&self.topic_id)?;
        let only_expiry = Self {
            topic_id: self.topic_id,
            expiration_time: self.expiration_time,
            ..Self::default()
        };
        if self.expiration_time.is_some() && *self == only_expiry {
            return Ok(());
        }
        ensure(topic.admin_key.is_some(), Status::Unauthorized)?;
        signers.key(&topic.admin_key);
        signers.key(&self.admin_key);
        if self.auto_renew_account.is_some() && !removes_auto_renew_account(self) {
            signers.account(&self.auto_renew_account, Status::InvalidAutorenewAccount)?;
        }
        if self.custom_fees.is_some() {
            ensure(
                topic.fee_schedule_key.is_some(),
                Status::FeeScheduleKeyNotSet,
            )?;
            signers.key(&topic.fee_schedule_key);
        }
        Ok(())
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let mut topic = tx.state.live_topic(&self.topic_id)?;
        change_keys(self, &mut topic)?;
        if let Some(memo) = &self.memo {
            rules::memo(memo)?;
            topic.memo.clone_from(memo);
        }
        if let Some(list) = &self.custom_fees {
            topic.custom_fees = fees::schedule(tx.state, &list.fees)?;
            topic.custom_fees_since = tx.now;
        }
        if let Some(expiry) = self.expiration_time {
            rules::new_expiry(expiry.seconds, topic.expiry, tx.now)?;
            topic.expiry = expiry.seconds;
        }
        if let Some(period) = self.auto_renew_period {
            rules::auto_renew_period(period.seconds)?;
            topic.auto_renew_period = period.seconds;
        }
        if removes_auto_renew_account(self) {
            topic.auto_renew_account = None;
        } else if self.auto_renew_account.is_some() {
            let account = tx
                .state
                .usable_account(&self.auto_renew_account, Status::InvalidAutorenewAccount)?;
            topic.auto_renew_account = Some(account.num);
        }
        tx.state.save_topic(&Topic {
            modified: tx.now,
            ..topic
        });
        Ok(())
    }
}

fn removes_auto_renew_account(update: &Update) -> bool {
    update.auto_renew_account.num() == Some(0)
}

fn change_keys(update: &Update, topic: &mut Topic) -> Outcome {
    if let Some(key) = &update.admin_key {
        topic.admin_key = role_key(key, Status::BadEncoding)?;
        // Without an admin, nobody could ever release the account from paying.
        let keeps_payer = topic.auto_renew_account.is_some() && !removes_auto_renew_account(update);
        ensure(
            topic.admin_key.is_some() || !keeps_payer,
            Status::AutorenewAccountNotAllowed,
        )?;
    }
    if let Some(key) = &update.submit_key {
        topic.submit_key = role_key(key, Status::BadEncoding)?;
    }
    if let Some(key) = &update.fee_schedule_key {
        ensure(
            topic.fee_schedule_key.is_some(),
            Status::FeeScheduleKeyCannotBeUpdated,
        )?;
        topic.fee_schedule_key = role_key(key, Status::InvalidCustomFeeScheduleKey)?;
    }
    if let Some(list) = &update.fee_exempt_key_list {
        topic.fee_exempt_keys = fees::exempt_keys(&list.keys)?;
    }
    Ok(())
}
