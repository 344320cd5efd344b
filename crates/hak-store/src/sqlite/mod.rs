//! The default store: one SQLite file.

mod audit;
mod checkpoint;
mod crowd;
mod failure;
mod file;
#[cfg(target_os = "linux")]
mod handles;
mod owners;
mod read;
mod totals;
mod write;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use hak_core::jiff::Timestamp;
use hak_core::store::{
    AuditEntry, AuditHead, AuditQuery, CallQuery, CallRow, Change, Committed, IsAwaited, Meter,
    Scope, Store, Usage,
};
use hak_core::{Clock, Result, async_trait};
use parking_lot::Mutex;
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::{OnceCell, Semaphore, mpsc};

use self::failure::Failure;
use self::owners::OwnerLock;
use self::write::Pen;
use crate::queue::{self, Job};

/// Enough that a long search of the audit trail holds up no payment.
const READERS: usize = 4;

/// A store in a SQLite file, which any number of processes on one machine may share.
///
/// The file must be on a local disk: SQLite's write-ahead log does not work over a network file
/// system. Dropping the store waits for the changes already handed to it.
pub struct SqliteStore {
    path: Arc<Path>,
    clock: Clock,
    readers: Arc<Mutex<Vec<Connection>>>,
    reading: Arc<Semaphore>,
    pen: Arc<Mutex<Pen>>,
    writer: Mutex<Option<(mpsc::UnboundedSender<Job>, JoinHandle<()>)>>,
    owner: OnceCell<OwnerLock>,
}

impl SqliteStore {
    /// The store at `path`. Nothing touches the disk until the first use, which creates the file
    /// and its folder if need be, and reports what is wrong with them.
    pub fn open(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self {
            // The working directory may have changed by the first use.
            path: std::path::absolute(&path).unwrap_or(path).into(),
            clock: Clock::system(),
            readers: Arc::default(),
            reading: Arc::new(Semaphore::new(READERS)),
            pen: Arc::default(),
            writer: Mutex::default(),
            owner: OnceCell::new(),
        }
    }

    /// Dates spends and audit entries by `clock` instead of the system's.
    #[must_use]
    pub fn with_clock(mut self, clock: Clock) -> Self {
        self.stop_writer();
        self.clock = clock;
        self
    }

    /// Where the file is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Recomputes the cached budget totals from the recorded spends. It is needed only after
    /// the tables were edited by other means; writers wait while it runs.
    pub async fn rebuild_totals(&self) -> Result<()> {
        self.with_connection(|db| {
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            file::require_current(&transaction)?;
            totals::rebuild(&transaction)?;
            Ok(transaction.commit()?)
        })
        .await
    }

    async fn with_connection<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T> {
        let turn = Arc::clone(&self.reading).acquire_owned().await;
        let readers = Arc::clone(&self.readers);
        self.off_the_runtime(move |path| {
            let _turn = turn;
            let idle = readers.lock().pop();
            let mut db = idle.map_or_else(|| file::connect(path), Ok)?;
            let value = work(&mut db)?;
            readers.lock().push(db);
            Ok(value)
        })
        .await
    }

    /// A read of a few rows by an index, which takes less time than a change of thread would.
    async fn look_up<T: Send + 'static>(
        &self,
        read: impl Fn(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let idle = self.readers.lock().pop();
        if let Some(db) = idle
            && let Ok(value) = file::without_waiting(|| read(&db))
        {
            self.readers.lock().push(db);
            return Ok(value);
        }
        self.with_connection(move |db| Ok(read(db)?)).await
    }

    async fn off_the_runtime<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Path) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T> {
        let path = Arc::clone(&self.path);
        let done = tokio::task::spawn_blocking(move || work(&path)).await;
        done.unwrap_or_else(|stopped| Err(Failure::Io(stopped.into())))
            .map_err(|failure| failure.explain(&self.path))
    }

    fn line(&self) -> Result<mpsc::UnboundedSender<Job>> {
        let mut writer = self.writer.lock();
        if let Some((line, _)) = writer.as_ref().filter(|(line, _)| !line.is_closed()) {
            return Ok(line.clone());
        }
        let (line, jobs) = mpsc::unbounded_channel();
        let (path, clock, pen) = (
            Arc::clone(&self.path),
            self.clock.clone(),
            Arc::clone(&self.pen),
        );
        let thread = thread::Builder::new()
            .name("hak-store".to_owned())
            .spawn(move || write::serve(&path, &clock, &pen, jobs))
            .map_err(|error| Failure::Io(error).explain(&self.path))?;
        *writer = Some((line.clone(), thread));
        Ok(line)
    }

    fn stop_writer(&mut self) {
        if let Some((line, thread)) = self.writer.get_mut().take() {
            drop(line);
            // A writer that panicked has already failed the changes that waited for it.
            let _ = thread.join();
        }
    }
}

impl Drop for SqliteStore {
    fn drop(&mut self) {
        // Before the owner's lock goes, so that nobody takes over a call that is being written.
        self.stop_writer();
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqliteStore")
            .field("path", &self.path)
            .finish_non_exhaustive()
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn commit(&self, change: Change) -> Result<Committed> {
        let at_once = self
            .pen
            .try_lock()
            .and_then(|mut pen| pen.write_at_once(&self.path, &self.clock, &change));
        match at_once {
            Some(committed) => committed,
            None => queue::submit(self.line()?, change).await,
        }
    }

    async fn calls(&self, query: CallQuery) -> Result<Vec<CallRow>> {
        match query {
            CallQuery::Queue { .. } => {
                self.with_connection(move |db| Ok(read::calls(db, &query)?))
                    .await
            }
            _ => self.look_up(move |db| read::calls(db, &query)).await,
        }
    }

    async fn matches(
        &self,
        scope: &Arc<Scope>,
        fingerprint: &str,
        is_awaited: IsAwaited,
    ) -> Result<Vec<(String, Option<String>)>> {
        let (scope, fingerprint) = (scope.clone(), fingerprint.to_owned());
        self.look_up(move |db| read::matches(db, &scope, &fingerprint, is_awaited))
            .await
    }

    async fn usage(&self, meter: &Meter) -> Result<Usage> {
        let (meter, now) = (meter.clone(), self.clock.now());
        self.with_connection(move |db| {
            let snapshot = db.transaction()?;
            Ok(totals::usage(&snapshot, &meter, now)?)
        })
        .await
    }

    async fn audit(&self, query: AuditQuery) -> Result<Vec<AuditEntry>> {
        self.with_connection(move |db| Ok(audit::entries(db, &query)?))
            .await
    }

    async fn audit_head(&self) -> Result<AuditHead> {
        self.with_connection(|db| Ok(audit::head(db)?)).await
    }

    async fn note(&self, name: &str) -> Result<Option<String>> {
        let name = name.to_owned();
        self.with_connection(move |db| Ok(read::note(db, &name)?))
            .await
    }

    async fn now(&self) -> Result<Timestamp> {
        Ok(self.clock.now())
    }

    async fn owner(&self) -> Result<String> {
        let take = || async {
            // The locks live beside the file, so it must exist and be one that we may use.
            self.with_connection(|_| Ok(())).await?;
            self.off_the_runtime(|path| Ok(OwnerLock::take(path)?))
                .await
        };
        Ok(self.owner.get_or_try_init(take).await?.name().to_owned())
    }

    async fn is_alive(&self, owner: &str) -> Result<bool> {
        if self.owner.get().is_some_and(|lock| lock.name() == owner) {
            return Ok(true);
        }
        let owner = owner.to_owned();
        self.off_the_runtime(move |path| Ok(owners::is_alive(path, &owner)?))
            .await
    }
}
