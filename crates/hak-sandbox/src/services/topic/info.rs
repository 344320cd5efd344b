use crate::handling::{Asked, Question};
use crate::ledger::ids::id;
use crate::ledger::time::at_second;
use crate::ledger::{LEDGER_ID, Outcome};
use crate::pb;

impl Question for pb::ConsensusGetTopicInfoQuery {
    type Answer = pb::ConsensusGetTopicInfoResponse;

    fn answer(&self, asked: &mut Asked) -> Outcome<Self::Answer> {
        let topic = asked.state.live_topic(&self.topic_id)?;
        let info = pb::ConsensusTopicInfo {
            memo: topic.memo,
            running_hash: topic.running_hash,
            sequence_number: topic.sequence_number.unsigned_abs(),
            expiration_time: Some(at_second(topic.expiry)),
            admin_key: topic.admin_key,
            submit_key: topic.submit_key,
            auto_renew_period: Some(pb::Duration {
                seconds: topic.auto_renew_period,
            }),
            auto_renew_account: topic.auto_renew_account.map(id),
            ledger_id: LEDGER_ID.to_vec(),
            fee_schedule_key: topic.fee_schedule_key,
            fee_exempt_key_list: topic.fee_exempt_keys,
            custom_fees: topic.custom_fees,
        };
        Ok(Self::Answer {
            header: None,
            topic_id: self.topic_id,
            topic_info: Some(info),
        })
    }
}
