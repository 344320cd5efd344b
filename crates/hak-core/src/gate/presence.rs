//! Whether someone still waits for a call's result. It tells a call that is under way from one
//! that was interrupted, with no timer.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::record::Record;
use super::{Backend, Journal};
use crate::store::{CallQuery, Scope};
use crate::{Error, Result, codes};

/// How many callers in this process wait for each call. Toolkits may share a store, so it is global.
static WAITING: LazyLock<Mutex<HashMap<String, usize>>> = LazyLock::new(Mutex::default);

/// Calls that the store has as delivered although their callers hung up, by scope and fingerprint.
/// The token is cancelled once the store has been put right.
static MISDELIVERED: Mutex<Vec<(Arc<Scope>, String, CancellationToken)>> = Mutex::new(Vec::new());

/// A caller that waits for a call. Dropping it is a hang-up.
#[derive(Debug)]
pub(crate) struct Listener(String);

impl Listener {
    pub(crate) fn new(call: &str) -> Self {
        *WAITING.lock().entry(call.to_owned()).or_default() += 1;
        Self(call.to_owned())
    }

    pub(crate) fn waits_for(call: &str) -> bool {
        WAITING.lock().contains_key(call)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut waiting = WAITING.lock();
        match waiting.get_mut(&self.0) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(waiting.remove(&self.0)),
        }
    }
}

/// A [`Listener`] whose hang-up is also written to the journal, for other processes to see.
pub(crate) struct Attendance {
    listener: Option<Listener>,
    backend: Arc<Backend>,
}

impl Attendance {
    pub(crate) fn new(journal: &Journal) -> Self {
        Self {
            listener: Some(Listener::new(&journal.record.id)),
            backend: journal.backend.clone(),
        }
    }

    /// Leaves any later hang-up to whoever keeps the listener.
    pub(crate) fn end(mut self) -> Option<Listener> {
        self.listener.take()
    }
}

impl Drop for Attendance {
    fn drop(&mut self) {
        let call = self.listener.take().map(|listener| listener.0.clone());
        if let (Some(call), Ok(runtime)) = (call, tokio::runtime::Handle::try_current()) {
            let backend = self.backend.clone();
            let disown = async move {
                if let Err(error) = backend.disown(call).await {
                    tracing::warn!(%error, "a hang-up could not be written to the journal");
                }
            };
            self.backend.tasks.spawn_on(disown, &runtime);
        }
    }
}

/// How a call ends whose caller hung up before it reached the journal.
pub(crate) fn cancelled() -> Error {
    Error::new(
        codes::CANCELLED,
        "the caller went away before anything was signed",
    )
}

impl Record {
    /// Holds back this process's repeats of the call until the guard is dropped.
    pub(crate) fn misdelivered(&self) -> DropGuard {
        let token = CancellationToken::new();
        let mut all = MISDELIVERED.lock();
        all.retain(|(_, _, token)| !token.is_cancelled());
        all.push((self.scope.clone(), self.fingerprint.clone(), token.clone()));
        token.drop_guard()
    }
}

impl Backend {
    /// Waits until no call that `new` could repeat is [misdelivered](Record::misdelivered).
    pub(crate) async fn await_corrections(&self, new: &Record) -> Result<()> {
        let open: Vec<_> = MISDELIVERED
            .lock()
            .iter()
            .filter(|(scope, fingerprint, _)| {
                *scope == new.scope && *fingerprint == new.fingerprint
            })
            .map(|(_, _, token)| token.clone())
            .collect();
        for token in open {
            let corrected = tokio::time::timeout(self.patience, token.cancelled());
            corrected.await.map_err(|_| {
                let message = "the store has not yet recorded that the same call was interrupted";
                Error::new(codes::STORE_UNAVAILABLE, message)
            })?;
        }
        Ok(())
    }

    async fn disown(self: Arc<Self>, call: String) -> Result<()> {
        let Some(record) = self.load(CallQuery::Id(call)).await? else {
            return Ok(());
        };
        let ours = self.store.owner().await?;
        let mut journal = Journal::new(self, record);
        let disowned = journal.update(|record, _| {
            record.owner.take_if(|owner| *owner == ours);
            // Even with no owner to clear, a new version fails a commit on its way that sets one.
            record.is_matchable() && !Listener::waits_for(&record.id)
        });
        disowned.await.map(drop)
    }

    pub(crate) async fn is_attended(&self, call: &str, owner: Option<&str>) -> Result<bool> {
        match owner {
            None => Ok(false),
            Some(_) if Listener::waits_for(call) => Ok(true),
            Some(owner) => {
                Ok(owner != self.store.owner().await? && self.store.is_alive(owner).await?)
            }
        }
    }
}
