use super::{fees, running_hash};
use crate::handling::{Operation, Signers, Tx};
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::store::State;

const MAX_MESSAGE_BYTES: usize = 1024;

impl Operation for pb::ConsensusSubmitMessageTransactionBody {
    fn check(&self) -> Outcome {
        ensure(self.topic_id.is_some(), Status::InvalidTopicId)?;
        ensure(!self.message.is_empty(), Status::InvalidTopicMessage)
    }

    fn subject(&self, _: &State) -> Option<Num> {
        self.topic_id.num()
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        signers.key(&signers.state.live_topic(&self.topic_id)?.submit_key);
        Ok(())
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let mut topic = tx.state.live_topic(&self.topic_id)?;
        let transaction_id = tx.body.transaction_id.clone().unwrap_or_default();
        ensure(
            self.message.len() <= MAX_MESSAGE_BYTES,
            Status::MessageSizeTooLarge,
        )?;
        self.chunk_info
            .iter()
            .try_for_each(|chunk| check_chunk(chunk, &transaction_id))?;
        fees::charge(tx, &topic)?;

        // For a scheduled message this is whoever made the schedule, even if another pays.
        let sender = transaction_id.account_id.num().unwrap_or(tx.payer);
        topic.sequence_number += 1;
        topic.running_hash = running_hash::after(&topic, sender, tx.now, &self.message);
        tx.state.add_message(&topic, tx.now);

        let receipt = &mut tx.draft.receipt;
        receipt.topic_sequence_number = topic.sequence_number.unsigned_abs();
        receipt.topic_running_hash = topic.running_hash;
        receipt.topic_running_hash_version = running_hash::VERSION;
        Ok(())
    }
}

fn check_chunk(chunk: &pb::ConsensusMessageChunkInfo, own: &pb::TransactionId) -> Outcome {
    ensure(
        (1..=chunk.total).contains(&chunk.number),
        Status::InvalidChunkNumber,
    )?;
    let follows = |initial: &pb::TransactionId| {
        initial.account_id == own.account_id && (chunk.number > 1 || initial == own)
    };
    ensure(
        chunk.initial_transaction_id.as_ref().is_some_and(follows),
        Status::InvalidChunkTransactionId,
    )
}
