//! How many independent transactions are under way at a time.

use std::time::Duration;

const SMALLEST: usize = 8;
/// Each wave writes the whole payment to the journal, so a longer plan gets larger waves and not more of them.
const WAVES: usize = 14;
/// How long a wave should take. It is well within a caller's patience and a transaction's life, so
/// a throttle or a slow signer makes the waves smaller and fails none.
const AIM: Duration = Duration::from_secs(8);

pub(super) struct Wave(usize);

impl Default for Wave {
    fn default() -> Self {
        Self(SMALLEST)
    }
}

impl Wave {
    pub(super) fn size(&self) -> usize {
        self.0
    }

    /// Sizes the next wave of a plan of `length` transactions by how long the last one `took`.
    pub(super) fn note(&mut self, took: Duration, length: usize) {
        let fits = self.0 as u128 * AIM.as_millis() / took.as_millis().max(1);
        let fits = usize::try_from(fits).unwrap_or(usize::MAX);
        self.0 = fits.min(length.div_ceil(WAVES)).max(SMALLEST);
    }
}
