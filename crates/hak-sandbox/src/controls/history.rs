//! An undo log, kept only while a snapshot or a lagging mirror needs it.
//!
//! A snapshot is a place in the log, and the lagging mirror reads the ledger with the newest steps
//! undone. So neither copies the ledger, and no route needs to know about lag.

use prost::Message;
use serde::{Deserialize, Serialize};

use super::{CONTROLS, Session, new_instance_id};
use crate::Error;
use crate::ledger::time::Nanos;
use crate::store::{Change, Order, Space, State, Table};

/// By the last consensus time of each step.
const UNDO: Table<Nanos, Undo> = Table::new(Space::Undo);

const MAX_SNAPSHOTS: usize = 1000;

/// Names a state of the ledger to which [`Sandbox::restore`](crate::Sandbox::restore) returns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct SnapshotId(pub(crate) u64);

#[derive(Clone, PartialEq, Message)]
pub(super) struct Snapshot {
    #[prost(uint64, tag = "1")]
    id: u64,
    #[prost(int64, tag = "2")]
    last_consensus: Nanos,
    #[prost(int64, tag = "3")]
    clock_offset: Nanos,
}

#[derive(Clone, PartialEq, Message)]
struct Undo {
    #[prost(message, repeated, tag = "1")]
    changes: Vec<Change>,
}

/// Runs `work`, which must advance the consensus time, as one step that can be undone.
pub(crate) fn step<T>(state: &mut State, now: Nanos, work: impl FnOnce(&mut State) -> T) -> T {
    let start = state.savepoint();
    let result = work(state);
    let controls = state.get(CONTROLS, ()).unwrap_or_default();
    if controls.mirror_lag > 0 || !controls.snapshots.is_empty() {
        let undo = Undo {
            changes: state.changes_since(start),
        };
        state.put(UNDO, state.counters().last_consensus, &undo);

        let oldest_snapshot = controls
            .snapshots
            .first()
            .map_or(Nanos::MAX, |snapshot| snapshot.last_consensus);
        let needless = 0..=oldest_snapshot.min(now - controls.mirror_lag);
        for (time, _) in state
            .scan(UNDO, needless, Order::Ascending)
            .collect::<Vec<_>>()
        {
            state.remove(UNDO, time);
        }
    }
    result
}

fn undo_after(state: &mut State, time: Nanos) {
    for (time, undo) in state
        .scan(UNDO, time + 1..=Nanos::MAX, Order::Descending)
        .collect::<Vec<_>>()
    {
        state.revert(undo.changes);
        state.remove(UNDO, time);
    }
}

impl Session<'_> {
    /// Lets `read` see the ledger as the mirror has it, with the newest time that the mirror knows.
    pub(crate) fn as_mirror<T>(&mut self, read: impl FnOnce(&mut State, Nanos) -> T) -> T {
        let lag = self.controls.mirror_lag;
        let horizon = self.now - lag;
        // What the mirror had imported before it began to lag, it keeps.
        let imported = horizon.max(self.controls.lagging_after);
        self.state.rehearse(|state| {
            if lag > 0 {
                undo_after(state, imported);
            }
            read(state, horizon)
        })
    }

    pub(crate) fn snapshot(&mut self) -> Result<SnapshotId, Error> {
        if self.controls.snapshots.len() >= MAX_SNAPSHOTS {
            return Err(Error::Invalid(format!(
                "at most {MAX_SNAPSHOTS} snapshots are kept; restore an earlier one first"
            )));
        }
        let last_consensus = self.state.counters().last_consensus;
        self.change(|controls| {
            controls.last_snapshot += 1;
            let snapshot = Snapshot {
                id: controls.last_snapshot,
                last_consensus,
                clock_offset: controls.clock_offset,
            };
            controls.snapshots.push(snapshot);
        });
        Ok(SnapshotId(self.controls.last_snapshot))
    }

    pub(crate) fn restore(&mut self, SnapshotId(id): SnapshotId) -> Result<(), Error> {
        let snapshot = self
            .controls
            .snapshots
            .iter()
            .find(|snapshot| snapshot.id == id)
            .cloned();
        let snapshot =
            snapshot.ok_or_else(|| Error::Invalid(format!("there is no snapshot {id}")))?;
        undo_after(self.state, snapshot.last_consensus);
        self.rewind_settings(snapshot.last_consensus);
        self.change(|controls| {
            controls.instance_id = new_instance_id();
            controls.clock_offset = snapshot.clock_offset;
            controls.lagging_after = controls.lagging_after.min(snapshot.last_consensus);
            controls.snapshots.retain(|snapshot| snapshot.id <= id);
        });
        Ok(())
    }
}
