//! What a test can do to the network: move its clock, stage faults, delay the mirror, go back.
//!
//! The settings are stored with the ledger, so they hold for every process that shares it.

mod fault;
mod history;
mod settings;
mod stats;

use prost::Message;

pub use fault::Fault;
pub use history::SnapshotId;
pub(crate) use history::step;
pub use stats::Stats;

use crate::Error;
use crate::ledger::time::{Nanos, SECOND, wall_clock};
use crate::store::{Space, State, Table};

const CONTROLS: Table<(), Controls> = Table::new(Space::Controls);

/// A century, which keeps every time far from the end of 64 bits of nanoseconds.
const MAX_SHIFT: Nanos = 100 * 365 * 86_400 * SECOND;
const MAX_LAG: Nanos = 365 * 86_400 * SECOND;
const MAX_FAULTS: usize = 1000;

#[derive(Clone, PartialEq, Message)]
struct Controls {
    #[prost(string, tag = "1")]
    instance_id: String,
    /// How far the ledger's clock is ahead of the machine's.
    #[prost(int64, tag = "2")]
    clock_offset: Nanos,
    #[prost(int64, tag = "3")]
    mirror_lag: Nanos,
    /// Each as the JSON that the admin route takes.
    #[prost(string, repeated, tag = "4")]
    faults: Vec<String>,
    #[prost(message, repeated, tag = "5")]
    snapshots: Vec<history::Snapshot>,
    #[prost(uint64, tag = "6")]
    last_snapshot: u64,
    /// The mirror had imported everything up to here when its lag was last set.
    #[prost(int64, tag = "7")]
    lagging_after: Nanos,
}

fn new_instance_id() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}

/// A ledger that can be taken for sole use.
pub(crate) trait Sessions {
    fn session<T>(&self, work: impl FnOnce(&mut Session) -> T) -> Result<T, Error>;

    fn count(&self, note: impl FnOnce(&mut Stats));
}

/// Sole use of the ledger, at one moment.
pub(crate) struct Session<'a> {
    pub state: &'a mut State,
    pub now: Nanos,
    controls: Controls,
}

impl<'a> Session<'a> {
    /// Runs `create` if the ledger is empty, and then `catch_up`, for what fell due while it was idle.
    pub(crate) fn begin(
        state: &'a mut State,
        create: fn(&mut State, Nanos),
        catch_up: fn(&mut State, Nanos),
    ) -> Self {
        let controls = state.get(CONTROLS, ()).unwrap_or_else(|| {
            let controls = Controls {
                instance_id: new_instance_id(),
                ..Controls::default()
            };
            state.put(CONTROLS, (), &controls);
            create(state, wall_clock());
            controls
        });
        let clock = wall_clock() + controls.clock_offset;
        catch_up(state, clock);
        let now = clock.max(state.counters().last_consensus);
        Self {
            state,
            now,
            controls,
        }
    }

    pub(crate) fn instance_id(&self) -> String {
        self.controls.instance_id.clone()
    }

    pub(crate) fn advance_clock(&mut self, by: Nanos) -> Result<(), Error> {
        let offset = self.controls.clock_offset.saturating_add(by);
        if offset > MAX_SHIFT {
            return Err(Error::Invalid(
                "the clock can be at most 100 years ahead".into(),
            ));
        }
        self.now += by;
        self.change(|controls| controls.clock_offset = offset);
        Ok(())
    }

    pub(crate) fn set_mirror_lag(&mut self, lag: Nanos) -> Result<(), Error> {
        if lag > MAX_LAG {
            return Err(Error::Invalid(
                "the mirror can lag by at most a year".into(),
            ));
        }
        let imported = self.now - self.controls.mirror_lag;
        self.change(|controls| {
            controls.lagging_after = controls.lagging_after.max(imported);
            controls.mirror_lag = lag;
        });
        Ok(())
    }

    pub(crate) fn inject(&mut self, mut fault: Fault) -> Result<(), Error> {
        if let Fault::NodeDown {
            node: Some(node), ..
        }
        | Fault::WrongCertificate {
            node: Some(node), ..
        } = fault
        {
            self.ensure_node(node)?;
        }
        if matches!(fault, Fault::WrongCertificate { .. }) && !self.state.settings().like_mainnet {
            return Err(Error::Invalid(
                "this fault needs TLS, which only a sandbox started with `--like mainnet` has"
                    .into(),
            ));
        }
        if self.controls.faults.len() >= MAX_FAULTS {
            return Err(Error::Invalid(format!(
                "at most {MAX_FAULTS} faults can be queued; clear them first"
            )));
        }
        if *fault.count() > 0 {
            self.change(|controls| controls.faults.extend(serde_json::to_string(&fault)));
        }
        Ok(())
    }

    pub(crate) fn clear_faults(&mut self) {
        self.change(|controls| controls.faults.clear());
    }

    /// Whether a staged fault of some kind strikes now, which uses it once.
    pub(crate) fn suffers(&mut self, applies: impl Fn(&Fault) -> bool) -> bool {
        let staged = self
            .controls
            .faults
            .iter()
            .map(|json| serde_json::from_str::<Fault>(json).ok());
        let found = staged
            .enumerate()
            .find_map(|(index, fault)| Some((index, fault.filter(&applies)?)));
        let Some((index, mut fault)) = found else {
            return false;
        };
        if *fault.count() != u32::MAX {
            *fault.count() = fault.count().saturating_sub(1);
            let rest = (*fault.count() > 0)
                .then_some(fault)
                .and_then(|fault| serde_json::to_string(&fault).ok());
            self.change(|controls| drop(controls.faults.splice(index..=index, rest)));
        }
        true
    }

    fn change(&mut self, edit: impl FnOnce(&mut Controls)) {
        edit(&mut self.controls);
        self.state.put(CONTROLS, (), &self.controls);
    }
}
