use std::ops::RangeInclusive;

use prost::Message;

use super::ids::{EntityId, Num};
use super::time::Nanos;
use super::transaction::{TRANSACTIONS, Transaction};
use super::{Outcome, Status};
use crate::pb::{self, transaction_body::Data};
use crate::store::{Order, Space, State, Table};

pub(crate) const TOPICS: Table<Num, Topic> = Table::new(Space::Topics);
/// By topic and consensus time. A message itself is kept only in the transaction that sent it.
const MESSAGES: Table<(Num, Nanos), ()> = Table::new(Space::TopicMessages);
/// Consensus times, by topic and sequence number.
const MESSAGE_TIMES: Table<(Num, i64), Nanos> = Table::new(Space::TopicMessageTimes);

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Topic {
    #[prost(int64, tag = "1")]
    pub num: Num,
    #[prost(string, tag = "2")]
    pub memo: String,
    #[prost(message, optional, tag = "3")]
    pub admin_key: Option<pb::Key>,
    #[prost(message, optional, tag = "4")]
    pub submit_key: Option<pb::Key>,
    #[prost(message, optional, tag = "5")]
    pub fee_schedule_key: Option<pb::Key>,
    #[prost(message, repeated, tag = "6")]
    pub fee_exempt_keys: Vec<pb::Key>,
    /// Collectors are by number.
    #[prost(message, repeated, tag = "7")]
    pub custom_fees: Vec<pb::FixedCustomFee>,
    #[prost(int64, tag = "8")]
    pub custom_fees_since: Nanos,
    #[prost(int64, optional, tag = "9")]
    pub auto_renew_account: Option<Num>,
    #[prost(int64, tag = "10")]
    pub auto_renew_period: i64,
    /// In seconds.
    #[prost(int64, tag = "11")]
    pub expiry: i64,
    /// Of the newest message. The first is 1.
    #[prost(int64, tag = "12")]
    pub sequence_number: i64,
    #[prost(bytes, tag = "13")]
    pub running_hash: Vec<u8>,
    #[prost(bool, tag = "14")]
    pub deleted: bool,
    #[prost(int64, tag = "15")]
    pub created: Nanos,
    #[prost(int64, tag = "16")]
    pub modified: Nanos,
}

/// One accepted submission, which is a whole message or a chunk of one.
pub(crate) struct TopicMessage {
    pub time: Nanos,
    pub payer: Option<Num>,
    pub body: pb::ConsensusSubmitMessageTransactionBody,
    pub receipt: pb::TransactionReceipt,
}

impl State {
    /// Hedera does not tell a deleted topic from one that never was.
    pub(crate) fn live_topic(&self, id: &Option<pb::TopicId>) -> Outcome<Topic> {
        let topic = id.num().and_then(|num| self.get(TOPICS, num));
        topic
            .filter(|topic| !topic.deleted)
            .ok_or(Status::InvalidTopicId)
    }

    pub(crate) fn save_topic(&mut self, topic: &Topic) {
        self.put(TOPICS, topic.num, topic);
    }

    /// Saves a topic whose newest message is the transaction at `time`.
    pub(crate) fn add_message(&mut self, topic: &Topic, time: Nanos) {
        self.save_topic(topic);
        self.put(MESSAGES, (topic.num, time), &());
        self.put(MESSAGE_TIMES, (topic.num, topic.sequence_number), &time);
    }

    pub(crate) fn message_at(&self, time: Nanos) -> Option<TopicMessage> {
        let Transaction { record, body, .. } = self
            .get(TRANSACTIONS, time)
            .filter(|found| found.status() == Status::Success)?;
        let Data::ConsensusSubmitMessage(body) = body.data? else {
            return None;
        };
        Some(TopicMessage {
            time,
            payer: record.transaction_id?.account_id.num(),
            body,
            receipt: record.receipt?,
        })
    }

    /// The times of the first and last of a topic's messages with these sequence numbers.
    pub(crate) fn message_times(
        &self,
        topic: Num,
        numbers: RangeInclusive<i64>,
    ) -> Option<RangeInclusive<Nanos>> {
        let keys = (topic, *numbers.start())..=(topic, *numbers.end());
        let end = |order| {
            self.scan(MESSAGE_TIMES, keys.clone(), order)
                .next()
                .map(|(_, time)| time)
        };
        Some(end(Order::Ascending)?..=end(Order::Descending)?)
    }

    pub(crate) fn messages(
        &self,
        topic: Num,
        times: RangeInclusive<Nanos>,
        order: Order,
    ) -> impl Iterator<Item = TopicMessage> {
        self.scan(
            MESSAGES,
            (topic, *times.start())..=(topic, *times.end()),
            order,
        )
        .filter_map(|((_, time), ())| self.message_at(time))
    }
}
