//! The guard's secret, with which it authenticates what it stores and marks its transaction ids.

use std::fmt;

use hmac::{Hmac, Mac};
use jiff::Timestamp;
use sha2::Sha256;

/// The low bits of a valid start's nanoseconds, which hold its mark.
const MARK_BITS: u32 = 18;
/// How many marked ids one second has room for.
pub(super) const SLOTS: u32 = 1_000_000_000 >> MARK_BITS;

/// A key for HMAC-SHA-256.
#[derive(Clone)]
#[doc(hidden)]
pub struct Secret(Hmac<Sha256>);

impl Secret {
    /// The secret of these random bytes.
    pub fn new(bytes: &[u8; 32]) -> Self {
        // HMAC pads a short key to a block in just this way.
        let mut block = zeroize::Zeroizing::new([0; 64]);
        block[..32].copy_from_slice(bytes);
        Self(Hmac::new(&(*block).into()))
    }

    /// Each part comes after its length, so that no two lists give the same bytes.
    fn over(&self, parts: &[&[u8]]) -> Hmac<Sha256> {
        let add = |mac: Hmac<Sha256>, part: &&[u8]| {
            mac.chain_update((part.len() as u64).to_be_bytes())
                .chain_update(part)
        };
        parts.iter().fold(self.0.clone(), add)
    }

    /// The code of `parts`, of which the first names their purpose.
    pub fn mac(&self, parts: &[&[u8]]) -> [u8; 32] {
        self.over(parts).finalize().into_bytes().into()
    }

    pub(super) fn verifies(&self, parts: &[&[u8]], mac: &[u8]) -> bool {
        self.over(parts).verify_slice(mac).is_ok()
    }

    /// The marked valid start in one of a second's [`SLOTS`].
    pub(super) fn valid_start(&self, second: i64, slot: u32) -> Timestamp {
        let [a, b, c, d, ..] = self.mac(&[b"mark", &second.to_be_bytes(), &slot.to_be_bytes()]);
        let mark = u32::from_be_bytes([a, b, c, d]) >> (u32::BITS - MARK_BITS);
        let nanos = (slot % SLOTS) << MARK_BITS | mark;
        Timestamp::new(second, nanos.cast_signed()).unwrap_or_default()
    }

    /// One in 262,144 of other people's ids passes by chance.
    pub(super) fn has_marked(&self, valid_start: Timestamp) -> bool {
        let slot = valid_start.subsec_nanosecond().unsigned_abs() >> MARK_BITS;
        self.valid_start(valid_start.as_second(), slot) == valid_start
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secret").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Marks on the ledger outlive every release, so these values are part of the format.
    #[test]
    fn marks_stay_as_they_are_and_belong_to_one_secret() {
        let (ours, theirs) = (Secret::new(&[1; 32]), Secret::new(&[2; 32]));
        let starts: Vec<_> = (0..SLOTS)
            .map(|slot| ours.valid_start(1_800_000_000, slot))
            .collect();
        assert_eq!(starts[7].as_nanosecond(), 1_800_000_000_001_992_571);
        assert!(starts.is_sorted_by(|a, b| a < b));
        assert!(
            starts
                .iter()
                .all(|it| it.as_second() == 1_800_000_000 && ours.has_marked(*it))
        );
        assert!(!starts.iter().any(|it| theirs.has_marked(*it)));
    }
}
