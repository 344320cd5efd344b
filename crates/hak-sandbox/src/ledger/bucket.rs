//! Leaky buckets. They are stored with the ledger and drain by its clock, so that every process
//! shares them and a test can empty them without waiting.

use super::ids::Num;
use super::time::Nanos;
use crate::store::{Space, State, Table};

/// The time at which each is empty again, by its owner and its number.
const BUCKETS: Table<(Num, i64), Nanos> = Table::new(Space::Buckets);

/// Its size and its contents are the times that they take to drain.
#[derive(Clone, Copy)]
pub(crate) struct Bucket {
    /// A node's account, or 0 for the mirror.
    pub owner: Num,
    pub number: i64,
    pub size: Nanos,
}

impl State {
    /// Adds to each bucket, or to none if one would overflow. Returns whether there was room.
    pub(crate) fn pour(&mut self, amounts: &[(Bucket, Nanos)], now: Nanos) -> bool {
        let start = self.savepoint();
        let has_room = amounts.iter().all(|(bucket, amount)| {
            let key = (bucket.owner, bucket.number);
            let level = self.get(BUCKETS, key).map_or(0, |empty| empty - now);
            let level = level.max(0).saturating_add(*amount);
            self.put(BUCKETS, key, &now.saturating_add(level));
            level <= bucket.size
        });
        if !has_room {
            self.rollback(start);
        }
        has_room
    }

    pub(crate) fn empty_buckets(&mut self) {
        for (key, _) in self.under(BUCKETS, ()).collect::<Vec<_>>() {
            self.remove(BUCKETS, key);
        }
    }
}
