//! [`SqliteStore`], which does its slow work off the async runtime.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use hak_types::store::{
    AuditEntry, AuditHead, AuditQuery, CallQuery, CallRow, Change, Committed, Holder, Meter,
    Recipients, Scope, Shares, Spend, Store, TagQuery, Usage,
};
use hak_types::{Clock, Result};
use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};
use tokio::sync::Semaphore;

use super::database::Database;
use super::failure::Failure;
use super::fork::{self, ForkGuard};
use super::writer::Writer;
use super::{audit, journal, totals};
use crate::queue::Job;

/// Enough that a long search of the audit trail holds up no payment.
const READERS: usize = 4;

/// A store in a SQLite file, which any number of processes on one machine may share.
///
/// The file must be on a local disk: SQLite's write-ahead log does not work over a network file
/// system. Dropping the store waits for the changes already handed to it.
pub struct SqliteStore {
    database: Arc<Database>,
    clock: Clock,
    readers: Arc<Semaphore>,
    writer: Mutex<Option<Writer>>,
}

impl SqliteStore {
    /// The store at `path`. Nothing touches the disk until the first use, which creates the file
    /// and its folder if need be, and reports what is wrong with them. A file that exists and is
    /// empty is refused, since it may be a store that has lost its contents.
    pub fn open(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        // The working directory may have changed by the first use.
        let path = std::path::absolute(&path).unwrap_or(path);
        Self {
            database: Database::new(path),
            clock: Clock::system(),
            readers: Arc::new(Semaphore::new(READERS)),
            writer: Mutex::default(),
        }
    }

    /// Dates spends and audit entries by `clock` instead of the system's.
    #[must_use]
    pub fn with_clock(mut self, clock: Clock) -> Self {
        self.stop_writer();
        self.clock = clock;
        self
    }

    /// Closes the connections of every SQLite store in this process, which must be done before it
    /// forks. It waits for the reads and commits under way. The child must open stores of its own.
    #[doc(hidden)]
    pub fn close_for_fork() -> ForkGuard {
        fork::close_all()
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        self.database.path()
    }

    /// Recomputes the cached budget totals from the recorded spends. It is needed only after
    /// the tables were edited by other means; writers wait while it runs.
    pub async fn rebuild_totals(&self) -> Result<()> {
        self.transact(TransactionBehavior::Immediate, totals::rebuild)
            .await
    }

    /// Writes a whole and consistent copy of the store to a new file, while others go on using it.
    pub async fn back_up(&self, to: impl Into<PathBuf>) -> Result<()> {
        let (database, to) = (Arc::clone(&self.database), to.into());
        let done = tokio::task::spawn_blocking(move || database.copy_to(&to));
        done.await
            .unwrap_or_else(|stopped| Err(Failure::Io(stopped.into())))
            .map_err(|failure| failure.explain(self.path()))
    }

    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.transact(TransactionBehavior::Deferred, read).await
    }

    /// A read of a few rows by index. No writer holds it up, and it takes less time than waking
    /// another thread would, so once the file is open it is done on this one.
    async fn look_up<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        if !self.database.is_open() {
            return self.read(read).await;
        }
        (self.database.transact(TransactionBehavior::Deferred, read))
            .map_err(|failure| failure.explain(self.path()))
    }

    async fn transact<T: Send + 'static>(
        &self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let permit = Arc::clone(&self.readers).acquire_owned().await;
        let database = Arc::clone(&self.database);
        let done = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            database.transact(behavior, work)
        });
        done.await
            .unwrap_or_else(|stopped| Err(Failure::Io(stopped.into())))
            .map_err(|failure| failure.explain(self.path()))
    }

    fn send(&self, job: Job) -> Result<()> {
        let mut slot = self.writer.lock();
        let writer = match slot.take().filter(Writer::is_running) {
            Some(writer) => writer,
            None => Writer::start(Arc::clone(&self.database), self.clock.clone())
                .map_err(|error| Failure::Io(error).explain(self.path()))?,
        };
        slot.insert(writer).send(job);
        Ok(())
    }

    fn stop_writer(&mut self) {
        if let Some(writer) = self.writer.get_mut().take() {
            writer.stop();
        }
    }
}

impl Drop for SqliteStore {
    fn drop(&mut self) {
        self.stop_writer();
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqliteStore")
            .field("path", &self.path())
            .finish_non_exhaustive()
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn commit(&self, change: Change) -> Result<Committed> {
        let (job, answer) = Job::new(change);
        self.send(job)?;
        answer.await
    }

    async fn calls(&self, query: CallQuery) -> Result<Vec<CallRow>> {
        self.read(move |db| journal::calls(db, &query)).await
    }

    async fn holders(&self, scope: &Arc<Scope>, tags: Vec<TagQuery>) -> Result<Vec<Holder>> {
        let scope = Arc::clone(scope);
        self.look_up(move |db| journal::holders(db, &scope, &tags))
            .await
    }

    async fn usage(&self, meter: &Meter) -> Result<Usage> {
        let (meter, now) = (meter.clone(), self.clock.now());
        self.look_up(move |db| totals::usage(db, &meter, now)).await
    }

    async fn shares(&self, meter: &Meter, recipients: &Recipients) -> Result<Shares> {
        let (meter, of, now) = (meter.clone(), recipients.clone(), self.clock.now());
        self.read(move |db| totals::shares(db, &meter, &of, now))
            .await
    }

    async fn spends(&self, call: &str) -> Result<Vec<(Spend, Timestamp)>> {
        let call = call.to_owned();
        self.look_up(move |db| totals::spends(db, &call)).await
    }

    async fn audit(&self, query: AuditQuery) -> Result<Vec<AuditEntry>> {
        self.read(move |db| audit::entries(db, &query)).await
    }

    async fn audit_head(&self) -> Result<AuditHead> {
        self.read(audit::head).await
    }

    async fn note(&self, name: &str) -> Result<Option<String>> {
        let name = name.to_owned();
        self.look_up(move |db| {
            db.prepare_cached("SELECT value FROM notes WHERE name = ?")?
                .query_row([name], |row| row.get(0))
                .optional()
        })
        .await
    }

    async fn now(&self) -> Result<Timestamp> {
        Ok(self.clock.now())
    }
}
