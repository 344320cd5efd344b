use prost::Message;

use super::ids::{EntityId, Num};
use super::time::{Nanos, SECOND};
use super::{Outcome, Status, ensure};
use crate::pb;
use crate::store::{Space, State, Table};

/// Expired ones stay, because the mirror lists them.
pub(crate) const SCHEDULES: Table<Num, Schedule> = Table::new(Space::Schedules);
/// Those that wait for their expiry, by that time and their number.
pub(crate) const WAITING: Table<(Nanos, Num), ()> = Table::new(Space::SchedulesByExpiry);
/// The newest schedule with each hash of what makes two of them identical.
pub(crate) const BY_CONTENT: Table<[u8; 32], Num> = Table::new(Space::SchedulesByContent);

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Schedule {
    #[prost(int64, tag = "1")]
    pub num: Num,
    /// The body that created it.
    #[prost(message, required, tag = "2")]
    pub terms: pb::ScheduleCreateTransactionBody,
    /// The id under which it runs.
    #[prost(message, required, tag = "3")]
    pub transaction_id: pb::TransactionId,
    #[prost(int64, tag = "4")]
    pub payer: Num,
    #[prost(int64, tag = "5")]
    pub created: Nanos,
    /// In seconds.
    #[prost(int64, tag = "6")]
    pub expiry: i64,
    #[prost(int64, optional, tag = "7")]
    pub executed: Option<Nanos>,
    #[prost(int64, optional, tag = "8")]
    pub deleted: Option<Nanos>,
    /// The keys that have signed and that its transaction needs.
    #[prost(message, repeated, tag = "9")]
    pub signatories: Vec<pb::Key>,
    /// Every signature that came with it, needed or not, as the mirror lists them.
    #[prost(message, repeated, tag = "10")]
    pub signatures: Vec<ScheduleSignature>,
}

#[derive(Clone, PartialEq, Message)]
pub(crate) struct ScheduleSignature {
    #[prost(message, required, tag = "1")]
    pub pair: pb::SignaturePair,
    #[prost(int64, tag = "2")]
    pub time: Nanos,
}

impl Schedule {
    pub(crate) fn creator(&self) -> Option<Num> {
        self.transaction_id.account_id.num()
    }

    pub(crate) fn ensure_open(&self) -> Outcome {
        ensure(self.executed.is_none(), Status::ScheduleAlreadyExecuted)?;
        ensure(self.deleted.is_none(), Status::ScheduleAlreadyDeleted)
    }
}

impl State {
    /// A node forgets a schedule when it expires, whatever became of it.
    pub(crate) fn schedule(&self, id: &Option<pb::ScheduleId>, now: Nanos) -> Outcome<Schedule> {
        id.num()
            .and_then(|num| self.get(SCHEDULES, num))
            .filter(|schedule| now / SECOND < schedule.expiry)
            .ok_or(Status::InvalidScheduleId)
    }
}
