//! The keys of a program's cancelled fetches. The program finishes such a purchase with its guard,
//! which therefore takes the response for delivered. So the retry goes under the first one's key.

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};

use crate::clock::shift;
use crate::toolkit::request::ReadCall;

#[derive(Default)]
pub(super) struct CancelledFetches(Mutex<Vec<Kept>>);

struct Kept {
    wanted_by: Retry,
    key: String,
    until: Timestamp,
}

#[derive(PartialEq, Eq)]
enum Retry {
    /// The next keyless fetch with this digest.
    Request([u8; 32]),
    /// The key that such a fetch made up, which its error gives to the program.
    Key(String),
}

/// A fetch under way. If it is dropped before it is [answered](Self::answered), its key is kept.
pub(super) struct Awaited<'a>(&'a CancelledFetches, Option<Kept>);

impl CancelledFetches {
    /// Gives `call` the key of the cancelled fetch that it repeats, if there is one.
    pub(super) fn begin(
        &self,
        call: &mut ReadCall,
        now: Timestamp,
        window: SignedDuration,
    ) -> Awaited<'_> {
        let is_generated = call.has_generated_key();
        let request = Retry::Request(Sha256::digest(call.given().to_string()).into());
        let (mut all, until) = (self.0.lock(), shift(now, window));
        all.retain(|it| now < it.until);
        let Some(key) = &mut call.key else {
            return Awaited(self, None);
        };
        let own = Retry::Key(key.clone());
        if !is_generated {
            if let Some(first) = all.iter().find(|it| it.wanted_by == own) {
                key.clone_from(&first.key);
            }
            return Awaited(self, None);
        }
        if let Some(first) = all.iter_mut().find(|it| it.wanted_by == request) {
            key.clone_from(&first.key);
            (first.wanted_by, first.until) = (own, until);
        }
        let kept = Kept {
            wanted_by: request,
            key: key.clone(),
            until,
        };
        Awaited(self, Some(kept))
    }
}

impl Awaited<'_> {
    pub(super) fn answered(mut self) {
        self.1 = None;
    }
}

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        self.0.0.lock().extend(self.1.take());
    }
}
