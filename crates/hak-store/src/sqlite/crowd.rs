//! How many changes the writer takes at a time. A commit of one costs nearly as much as one of
//! ten, so among many callers it waits a moment for more.

use std::thread;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;

use crate::queue::BATCH;

/// Fewer callers than this would lose more by a pause than they gain.
const FEW: usize = 12;
const ENOUGH: usize = 16;
const PAUSE: Duration = Duration::from_micros(100);
const MAX_PAUSES: usize = 6;

#[derive(Default)]
pub(super) struct Crowd {
    /// The largest batch of late. It fades with each smaller one.
    peak: usize,
}

impl Crowd {
    /// The next batch, or `None` once the line is closed and empty.
    pub(super) fn gather<T>(&mut self, line: &mut UnboundedReceiver<T>) -> Option<Vec<T>> {
        let mut batch = Vec::new();
        if line.blocking_recv_many(&mut batch, BATCH) == 0 {
            return None;
        }
        for _ in 0..MAX_PAUSES {
            if batch.len() >= self.worth_waiting_for() {
                break;
            }
            thread::sleep(PAUSE);
            let waiting = std::iter::from_fn(|| line.try_recv().ok());
            batch.extend(waiting.take(BATCH - batch.len()));
        }
        self.peak = batch.len().max(self.peak * 7 / 8);
        Some(batch)
    }

    /// Whether several callers have been writing at once.
    pub(super) fn is_busy(&self) -> bool {
        self.peak > 1
    }

    fn worth_waiting_for(&self) -> usize {
        match self.peak {
            ..FEW => 1,
            peak => ENOUGH.min(peak * 2 / 3),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_waits_only_after_a_crowd_and_loses_nothing() {
        let (sender, mut line) = tokio::sync::mpsc::unbounded_channel();
        let mut crowd = Crowd::default();
        let mut pass = |crowd: &mut Crowd, count| {
            (0..count).for_each(|job| sender.send(job).unwrap());
            assert_eq!(crowd.gather(&mut line), Some((0..count).collect()));
            (crowd.is_busy(), crowd.worth_waiting_for())
        };
        assert_eq!(pass(&mut crowd, 1), (false, 1));
        assert_eq!(pass(&mut crowd, FEW - 1), (true, 1));
        assert_eq!(pass(&mut crowd, BATCH), (true, ENOUGH));
        let alone: Vec<_> = (0..30).map(|_| pass(&mut crowd, 1)).collect();
        assert_eq!(alone.last(), Some(&(false, 1)));

        (0..=BATCH).for_each(|job| sender.send(job).unwrap());
        drop(sender);
        assert_eq!(crowd.gather(&mut line), Some((0..BATCH).collect()));
        assert_eq!(crowd.gather(&mut line), Some(vec![BATCH]));
        assert_eq!(crowd.gather(&mut line), None);
    }
}
