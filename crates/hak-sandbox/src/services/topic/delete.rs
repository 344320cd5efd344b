use crate::handling::{Operation, Signers, Tx};
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::topic::Topic;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::store::State;

impl Operation for pb::ConsensusDeleteTopicTransactionBody {
    fn check(&self) -> Outcome {
        ensure(self.topic_id.is_some(), Status::InvalidTopicId)
    }

    fn subject(&self, _: &State) -> Option<Num> {
        self.topic_id.num()
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        let topic = signers.state.live_topic(&self.topic_id)?;
        signers.key(&topic.admin_key);
        ensure(topic.admin_key.is_some(), Status::Unauthorized)
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let topic = tx.state.live_topic(&self.topic_id)?;
        tx.state.save_topic(&Topic {
            deleted: true,
            modified: tx.now,
            ..topic
        });
        Ok(())
    }
}
