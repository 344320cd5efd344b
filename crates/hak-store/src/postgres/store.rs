//! [`PostgresStore`].

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use hak_types::store::{
    AuditEntry, AuditHead, AuditQuery, CallQuery, CallRow, Change, Committed, Holder, Meter,
    Recipients, Scope, Shares, Spend, Store, TagQuery, Usage,
};
use hak_types::{Clock, Result};
use jiff::Timestamp;

use super::clock::with_time;
use super::database::Database;
use super::failure::Failure;
use super::read;
use super::target::Target;
use super::writer::Writer;
use crate::queue::Job;

/// A store in a PostgreSQL database, whose limits hold across every process that uses it.
///
/// It opens up to twelve connections as it needs them, and replaces those that are lost. It keeps
/// nothing in their sessions, so a pooler in between may be in transaction mode.
pub struct PostgresStore {
    writer: Writer,
}

impl PostgresStore {
    /// The store at a URL such as `postgres://user:password@host/database?sslmode=verify-full`.
    ///
    /// This reads the URL and the files that it names. The first use connects, and creates
    /// or migrates the `hak_*` tables. `sslmode`, `sslrootcert`, `sslcert`, `sslkey`, `sslcrl` and
    /// `passfile` mean what they do to `psql`, and so do `PGSSLMODE`, `PGPASSWORD` and the like where
    /// the URL leaves one out. But for a server on another machine, the default mode is `verify-full`.
    pub fn connect(url: &str) -> Result<Self> {
        let target = Target::parse(url, |name| std::env::var(name).ok())?;
        Ok(Self {
            writer: Writer::new(Database::new(target)?),
        })
    }

    /// Dates spends and audit entries by `clock` instead of the database's. For tests: replicas
    /// must agree on the time.
    #[must_use]
    pub fn with_clock(mut self, clock: Clock) -> Self {
        self.writer.test_clock = Some(clock);
        self
    }

    /// Recomputes the cached budget totals from the recorded spends. It is needed only after
    /// the tables were edited by other means; writers wait while it runs.
    pub async fn rebuild_totals(&self) -> Result<()> {
        self.run(self.database().maintain("SELECT hak_rebuild_totals()"))
            .await
    }

    fn database(&self) -> &Database {
        &self.writer.database
    }

    /// Runs `work` once no failed commit can still take effect. A read that missed such a commit
    /// would pass for proof that a payment was never journalled.
    async fn run<T>(&self, work: impl Future<Output = Result<T, Failure>>) -> Result<T> {
        let explain = |failure| self.database().explain(failure);
        let settled = self.writer.in_doubt.settle(self.database()).await;
        settled.map_err(explain)?;
        work.await.map_err(explain)
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore")
            .field("database", &self.database().name)
            .finish_non_exhaustive()
    }
}

#[async_trait]
impl Store for PostgresStore {
    async fn commit(&self, change: Change) -> Result<Committed> {
        let (job, answer) = Job::new(change);
        self.writer.send(job);
        answer.await
    }

    async fn calls(&self, query: CallQuery) -> Result<Vec<CallRow>> {
        self.run(read::calls(self.database(), &query)).await
    }

    async fn holders(&self, scope: &Arc<Scope>, tags: Vec<TagQuery>) -> Result<Vec<Holder>> {
        self.run(read::holders(self.database(), scope, &tags)).await
    }

    async fn usage(&self, meter: &Meter) -> Result<Usage> {
        let read = |now| read::usage(self.database(), meter, now);
        self.run(with_time(self.writer.test_clock.as_ref(), read))
            .await
    }

    async fn shares(&self, meter: &Meter, recipients: &Recipients) -> Result<Shares> {
        let read = |now| read::shares(self.database(), meter, recipients, now);
        self.run(with_time(self.writer.test_clock.as_ref(), read))
            .await
    }

    async fn spends(&self, call: &str) -> Result<Vec<(Spend, Timestamp)>> {
        self.run(read::spends(self.database(), call)).await
    }

    async fn audit(&self, query: AuditQuery) -> Result<Vec<AuditEntry>> {
        self.run(read::audit(self.database(), &query)).await
    }

    async fn audit_head(&self) -> Result<AuditHead> {
        self.run(read::audit_head(self.database())).await
    }

    async fn note(&self, name: &str) -> Result<Option<String>> {
        self.run(read::note(self.database(), name)).await
    }

    async fn now(&self) -> Result<Timestamp> {
        match &self.writer.test_clock {
            Some(clock) => Ok(clock.now()),
            None => self.run(read::now(self.database())).await,
        }
    }
}
