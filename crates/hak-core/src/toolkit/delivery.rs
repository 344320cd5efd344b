//! Handing a result to its caller, and remembering if that never happened.

use std::fmt;

use crate::ToolResult;
use crate::gate::{Attendance, Journal, Listener};

/// A call's result on its way to the caller. If it is dropped before [`delivered`](Self::delivered),
/// the same call made again within an hour gets this result instead of paying again.
#[must_use]
pub struct Delivery {
    result: ToolResult,
    claim: Claim,
}

#[derive(Default)]
struct Claim {
    /// Of a success that no caller has been told of.
    journal: Option<Journal>,
    listener: Option<Listener>,
    /// Whether the journal may still show the call as running here.
    is_unrecorded: bool,
    /// In place of `listener` if so, to put that right.
    attendance: Option<Attendance>,
    /// Whether the store may have been told that it was delivered.
    was_marked: bool,
}

impl Delivery {
    pub(super) fn of(result: ToolResult) -> Self {
        Self {
            result,
            claim: Claim::default(),
        }
    }

    /// For a result that the journal may not have taken.
    pub(super) fn unrecorded(result: ToolResult) -> Self {
        let mut delivery = Self::of(result);
        delivery.claim.is_unrecorded = true;
        delivery
    }

    pub(super) fn of_call(mut self, journal: Journal) -> Self {
        self.claim.journal = journal.record.doc.undelivered.then_some(journal);
        self
    }

    pub(super) fn awaited_by(mut self, caller: Attendance) -> Self {
        match self.claim.is_unrecorded {
            true => self.claim.attendance = Some(caller),
            false => self.claim.listener = caller.end(),
        }
        self
    }

    /// The result.
    pub fn result(&self) -> &ToolResult {
        &self.result
    }

    /// Records that the caller has the result, so that the same call again is a new payment.
    pub async fn delivered(mut self) -> ToolResult {
        self.mark().await;
        self.claim.journal = None;
        self.result
    }

    /// Does all the waiting of [`delivered`](Self::delivered) ahead of it. A drop still undoes it.
    #[doc(hidden)]
    pub async fn mark(&mut self) {
        if let Some(journal) = &mut self.claim.journal
            && !std::mem::replace(&mut self.claim.was_marked, true)
        {
            let marked = journal.update(|record, _| {
                record.owner = None;
                std::mem::take(&mut record.doc.undelivered)
            });
            if let Err(error) = Box::pin(marked).await {
                tracing::warn!(%error, "a result could not be marked as delivered, and may be given again");
            }
        }
    }
}

impl Drop for Claim {
    /// Tells other processes of the hang-up; this one sees it from the listener.
    fn drop(&mut self) {
        let (Some(mut journal), Ok(runtime)) =
            (self.journal.take(), tokio::runtime::Handle::try_current())
        else {
            return;
        };
        let (was_marked, claims) = (self.was_marked, journal.record.doc.claims);
        let tasks = journal.backend.tasks.clone();
        let misdelivered = was_marked.then(|| journal.record.misdelivered());
        let release = async move {
            let _until_released = misdelivered;
            let released = journal.update(|record, _| {
                record.doc.undelivered |= was_marked;
                record.doc.claims == claims && (record.owner.take().is_some() || was_marked)
            });
            if let Err(error) = released.await {
                tracing::warn!(%error, "a result could not be marked as undelivered");
            }
        };
        tasks.spawn_on(release, &runtime);
    }
}

impl fmt::Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Delivery")
            .field("result", &self.result)
            .finish_non_exhaustive()
    }
}
