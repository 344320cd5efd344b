//! Choosing a transaction's valid start, which with its payer is its id.

use jiff::{SignedDuration, Timestamp};

use crate::clock::shift;

/// A valid start lies this far back, so that a node whose clock is a little behind accepts it.
const BACKDATE: SignedDuration = SignedDuration::from_secs(5);
const WIDE: i64 = 1_000_000_000;
const NARROW: i64 = 10_000_000;

/// The nanoseconds by which a start may lie further back, of which one is drawn at random.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Starts {
    least: i64,
    spread: i64,
}

impl Starts {
    /// For ids that only chance keeps apart.
    pub(crate) const ANY: Self = Self {
        least: 0,
        spread: WIDE,
    };

    /// For ids that a store keeps apart. They come nearly in order, so a batch of them writes one
    /// page of its index and not one each. The band itself is random, which keeps them as far from
    /// another store's as [`ANY`](Self::ANY) would.
    pub(crate) fn in_a_band() -> Self {
        Self {
            least: rand::random_range(0..WIDE - NARROW),
            spread: NARROW,
        }
    }

    pub(crate) fn draw(self, now: Timestamp) -> Timestamp {
        let further = self.least + rand::random_range(0..self.spread);
        shift(now, -(BACKDATE + SignedDuration::from_nanos(further)))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn leads(starts: impl Fn() -> Starts) -> BTreeSet<i128> {
        let now = Timestamp::from_second(1_700_000_000).unwrap();
        let lead = |_| now.duration_since(starts().draw(now)).as_nanos();
        (0..200).map(lead).collect()
    }

    #[test]
    fn starts_are_random_within_a_second_and_close_within_a_band() {
        let band = Starts::in_a_band();
        for (leads, is_close) in [
            (leads(|| band), true),
            (leads(Starts::in_a_band), false),
            (leads(|| Starts::ANY), false),
        ] {
            let (least, most) = (leads.first().unwrap(), leads.last().unwrap());
            assert!(*least >= 5_000_000_000 && *most < 6_000_000_000);
            assert!(leads.len() > 190);
            assert_eq!(most - least < 10_000_000, is_close);
        }
    }
}
