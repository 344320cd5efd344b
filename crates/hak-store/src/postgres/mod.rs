//! A store that replicas on several machines can share.

mod encode;
mod link;
mod read;
mod target;
mod write;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use hak_core::jiff::Timestamp;
use hak_core::store::{
    AuditEntry, AuditHead, AuditQuery, CallQuery, CallRow, Change, Committed, IsAwaited, Meter,
    Scope, Store, Usage,
};
use hak_core::{Clock, Result, async_trait};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use self::link::Link;
use self::target::Target;
use self::write::Writer;
use crate::columns::{new_owner, owner_name, parse_owner};
use crate::queue::{self, Job};

/// A store in a PostgreSQL database, whose limits hold across every process that uses it.
///
/// It keeps up to three connections and makes them again when they are lost. They hold session
/// locks, so a pooler in between must be in session mode.
pub struct PostgresStore {
    target: Arc<Target>,
    owner: i64,
    clock: Option<Clock>,
    /// Short reads, pipelined.
    reads: Link,
    /// Searches of the audit trail, apart so that a long one holds up no payment.
    searches: Link,
    writer: Mutex<Option<mpsc::UnboundedSender<Job>>>,
    in_doubt: Arc<AtomicBool>,
}

impl PostgresStore {
    /// The store at a URL such as `postgres://user:password@host/database?sslmode=verify-full`.
    ///
    /// This reads the URL and the certificates that it names. The first use connects, and creates
    /// or migrates the `hak_*` tables. `sslmode`, `sslrootcert`, `sslcert` and `sslkey` mean what
    /// they do to `psql`: without `verify-full` or a root certificate, the server is not verified.
    pub fn connect(url: &str) -> Result<Self> {
        let target = Arc::new(Target::parse(url)?);
        let owner = new_owner();
        Ok(Self {
            reads: Link::new(&target, owner),
            searches: Link::new(&target, owner),
            target,
            owner,
            clock: None,
            in_doubt: Arc::default(),
            writer: Mutex::default(),
        })
    }

    /// Dates spends and audit entries by `clock` instead of the database's. For tests: replicas
    /// must agree on the time.
    #[must_use]
    pub fn with_clock(self, clock: Clock) -> Self {
        Self {
            clock: Some(clock),
            writer: Mutex::default(),
            ..self
        }
    }

    /// Recomputes the cached budget totals from the recorded spends. It is needed only after
    /// the tables were edited by other means; writers wait while it runs.
    pub async fn rebuild_totals(&self) -> Result<()> {
        let rebuilt = async {
            let session = Link::new(&self.target, self.owner).session().await?;
            let sql = "RESET ALL; BEGIN ISOLATION LEVEL READ COMMITTED; SELECT hak_rebuild_totals(); COMMIT";
            Ok::<_, link::Failure>(session.client.batch_execute(sql).await?)
        };
        rebuilt
            .await
            .map_err(|failure| failure.explain(&self.target))
    }

    /// The server may still be at work on a commit whose connection was lost. A read that missed
    /// it would pass for proof that a payment was never journalled, so reads wait it out.
    async fn end_doubt(&self) -> Result<()> {
        if self.in_doubt.load(Ordering::SeqCst) {
            self.commit(Change::default()).await?;
        }
        Ok(())
    }

    fn line(&self) -> mpsc::UnboundedSender<Job> {
        let mut writer = self.writer.lock();
        // The writer ends with the runtime that it was started on.
        if let Some(line) = writer.as_ref().filter(|line| !line.is_closed()) {
            return line.clone();
        }
        let (line, jobs) = mpsc::unbounded_channel();
        let task = Writer {
            link: Link::new(&self.target, self.owner),
            clock: self.clock.clone(),
            in_doubt: Arc::clone(&self.in_doubt),
        };
        tokio::spawn(task.serve(jobs));
        writer.insert(line).clone()
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore")
            .field("database", &self.target.name)
            .finish_non_exhaustive()
    }
}

#[async_trait]
impl Store for PostgresStore {
    async fn commit(&self, change: Change) -> Result<Committed> {
        queue::submit(self.line(), change).await
    }

    async fn calls(&self, query: CallQuery) -> Result<Vec<CallRow>> {
        self.end_doubt().await?;
        read::calls(&self.reads, &query).await
    }

    async fn matches(
        &self,
        scope: &Arc<Scope>,
        fingerprint: &str,
        is_awaited: IsAwaited,
    ) -> Result<Vec<(String, Option<String>)>> {
        self.end_doubt().await?;
        let mut found = read::matches(&self.reads, scope, fingerprint).await?;
        found.retain(|(id, owner)| !(owner.is_some() && is_awaited(id)));
        Ok(found)
    }

    async fn usage(&self, meter: &Meter) -> Result<Usage> {
        read::usage(&self.reads, meter, self.now().await?).await
    }

    async fn audit(&self, query: AuditQuery) -> Result<Vec<AuditEntry>> {
        read::audit(&self.searches, &query).await
    }

    async fn audit_head(&self) -> Result<AuditHead> {
        read::audit_head(&self.reads).await
    }

    async fn note(&self, name: &str) -> Result<Option<String>> {
        read::note(&self.reads, name).await
    }

    async fn now(&self) -> Result<Timestamp> {
        match &self.clock {
            Some(clock) => Ok(clock.now()),
            None => read::now(&self.reads).await,
        }
    }

    async fn owner(&self) -> Result<String> {
        // Every session takes the owner's lock.
        self.reads
            .session()
            .await
            .map_err(|failure| failure.explain(&self.target))?;
        Ok(owner_name(self.owner))
    }

    async fn is_alive(&self, owner: &str) -> Result<bool> {
        match parse_owner(owner) {
            Some(owner) if owner == self.owner => Ok(true),
            Some(owner) => read::is_locked(&self.reads, owner).await,
            None => Ok(false),
        }
    }
}
