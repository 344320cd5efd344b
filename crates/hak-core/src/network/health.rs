//! Which node to turn to: the one in use while it answers, and none that has lately failed.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use crate::EntityId;

const FIRST_REST: Duration = Duration::from_secs(8);
const LONGEST_REST: Duration = Duration::from_secs(3600);
/// A node takes ten calls at a time, so a burst of transactions moves on after this many.
const BURST: usize = 8;
const BURST_LASTS: Duration = Duration::from_secs(1);

/// The nodes in the order in which they are tried.
#[derive(Default)]
pub(super) struct Rotation {
    ids: Vec<EntityId>,
    current: usize,
    rests: HashMap<EntityId, Rest>,
    /// When the current node's burst began, and its size.
    burst: Option<(Instant, usize)>,
}

#[derive(Clone, Copy)]
struct Rest {
    length: Duration,
    until: Instant,
}

impl Rotation {
    /// What is known of the nodes that stay is kept.
    pub(super) fn set(&mut self, ids: Vec<EntityId>) {
        let current = self.ids.get(self.current);
        self.current = (ids.iter().position(|id| Some(id) == current)).unwrap_or(0);
        self.rests.retain(|id, _| ids.contains(id));
        self.ids = ids;
    }

    pub(super) fn len(&self) -> usize {
        self.ids.len()
    }

    fn lap(&self) -> impl Iterator<Item = EntityId> {
        let ids = self.ids.iter().copied().cycle();
        ids.skip(self.current).take(self.ids.len())
    }

    fn is_resting(&self, id: EntityId) -> bool {
        (self.rests.get(&id)).is_some_and(|rest| rest.until > Instant::now())
    }

    /// Every node, the resting ones last.
    pub(super) fn in_order(&self) -> Vec<EntityId> {
        let mut ids: Vec<_> = self.lap().collect();
        ids.sort_by_cached_key(|id| self.is_resting(*id));
        ids
    }

    pub(super) fn first(&self) -> Option<EntityId> {
        let fit = self.lap().find(|id| !self.is_resting(*id));
        fit.or_else(|| self.lap().next())
    }

    /// [`first`](Self::first), for one transaction of what may be many.
    pub(super) fn spread(&mut self) -> Option<EntityId> {
        let burst = self.burst.filter(|(at, _)| at.elapsed() < BURST_LASTS);
        let (began, size) = burst.unwrap_or((Instant::now(), 0));
        let node = self.first()?;
        self.burst = (size + 1 < BURST).then_some((began, size + 1));
        if self.burst.is_none() {
            self.after(node);
        }
        Some(node)
    }

    /// Moves on, for this call and for those that follow. Calls that are turned away together so go
    /// to different nodes.
    pub(super) fn after(&mut self, node: EntityId) -> Option<EntityId> {
        let others = || {
            self.lap()
                .skip(1)
                .chain(self.lap().take(1))
                .filter(|id| *id != node)
        };
        let next = others().find(|id| !self.is_resting(*id));
        let next = next.or_else(|| others().next()).or_else(|| self.first())?;
        self.current = self.ids.iter().position(|id| *id == next)?;
        Some(next)
    }

    /// Its rest doubles with each failure. Those of calls that were under way together count once.
    pub(super) fn failed(&mut self, node: EntityId) {
        if !self.is_resting(node) {
            let before = self.rests.get(&node).map(|rest| rest.length * 2);
            let length = before.unwrap_or_default().clamp(FIRST_REST, LONGEST_REST);
            let until = Instant::now() + length;
            self.rests.insert(node, Rest { length, until });
        }
    }

    pub(super) fn answered(&mut self, node: EntityId) {
        if let Some(rest) = self.rests.get_mut(&node) {
            (rest.length, rest.until) = (rest.length / 2, Instant::now());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_node_that_failed_is_passed_over_for_longer_each_time() {
        let [dead, second, third] = [3, 4, 5].map(EntityId::from_num);
        let mut rotation = Rotation::default();
        rotation.set(vec![dead, second, third]);
        for rest in [FIRST_REST, FIRST_REST * 2] {
            rotation.failed(dead);
            tokio::time::advance(rest - Duration::from_secs(1)).await;
            assert_eq!(rotation.after(third), Some(second));
            assert_eq!(rotation.after(second), Some(third));
            tokio::time::advance(Duration::from_secs(1)).await;
            assert_eq!(rotation.after(third), Some(dead));
        }
    }
}
