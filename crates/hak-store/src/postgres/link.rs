//! One connection, made again whenever it is lost.

use std::error::Error as _;
use std::sync::Arc;
use std::time::Duration;

use hak_core::{Error, Result};
use parking_lot::Mutex;
use tokio::task::AbortHandle;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use super::target::Target;
use crate::queue::unavailable;

/// Step N takes a database from version N to N + 1. A released step never changes.
const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];
const VERSION: usize = MIGRATIONS.len();
/// The advisory lock round a migration. Owners' locks are all greater.
const MIGRATION_LOCK: i64 = i64::from_be_bytes(*b"\0hak\0sql");

/// How long the database may take to answer before its connection is given up.
const PATIENCE: Duration = Duration::from_secs(20);

/// The timeouts free the write lock and the owner's lock of a process that was cut off without
/// a word. Every statement has an index to use; a plan cached while a table was small must too.
const SETTINGS: &str = "
    SET idle_in_transaction_session_timeout = '10s'; SET statement_timeout = '19s';
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SET enable_seqscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';";

pub(super) type Values<'a> = &'a [(&'a (dyn ToSql + Sync), Type)];

pub(super) enum Failure {
    Driver(tokio_postgres::Error),
    Silent,
    /// The database has this schema version, from a later release.
    Newer(usize),
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Driver(error)
    }
}

impl Failure {
    /// Whether the server refused a statement and kept the session.
    pub(super) fn is_refusal(&self) -> bool {
        let Self::Driver(error) = self else {
            return false;
        };
        let severity = error
            .as_db_error()
            .and_then(|error| error.parsed_severity());
        severity == Some(tokio_postgres::error::Severity::Error)
    }

    /// Whether the connection broke, so that a new one may do better at once.
    pub(super) fn is_lost_connection(&self) -> bool {
        matches!(self, Self::Driver(_)) && !self.is_refusal()
    }

    /// Whether the values in a statement were at fault, and not the database.
    pub(super) fn is_about_values(&self) -> bool {
        let Self::Driver(error) = self else {
            return false;
        };
        error.code().is_some_and(|state| {
            ["22", "23", "54"]
                .iter()
                .any(|class| state.code().starts_with(class))
        })
    }

    pub(super) fn explain(self, target: &Target) -> Error {
        let say = |problem: String| unavailable(format!("the store at {} {problem}", target.name));
        match self {
            Self::Silent => say(format!(
                "did not answer within {} seconds",
                PATIENCE.as_secs()
            )),
            Self::Newer(version) => say(format!(
                "has schema version {version}, and this release reads up to {VERSION}; upgrade hak"
            )),
            Self::Driver(error) => say(match (error.as_db_error(), error.source()) {
                (Some(refusal), _) if *refusal.code() == SqlState::DISK_FULL => {
                    "cannot be written because the disk is full; free some space and try again"
                        .to_owned()
                }
                (Some(refusal), _) => format!("refused: {}", refusal.message()),
                (None, Some(cause)) => format!("cannot be reached: {error}: {cause}"),
                (None, None) => format!("cannot be reached: {error}"),
            })
            .with_cause(error),
        }
    }
}

pub(super) async fn in_time<T>(
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    tokio::time::timeout(PATIENCE, work)
        .await
        .unwrap_or(Err(Failure::Silent))
}

pub(super) fn known_version(version: i32) -> Result<usize, Failure> {
    match version.unsigned_abs() as usize {
        version if version > VERSION => Err(Failure::Newer(version)),
        version => Ok(version),
    }
}

pub(super) struct Session {
    pub(super) client: Client,
    driver: AbortHandle,
}

impl Session {
    async fn open(target: &Target, owner: i64) -> Result<Self, Failure> {
        let (client, connection) = target.config.connect(target.tls.clone()).await?;
        let session = Self {
            client,
            driver: tokio::spawn(connection).abort_handle(),
        };
        // Shared, because this store's other sessions hold it too, and a lost one still may.
        session
            .client
            .batch_execute(&format!(
                "{SETTINGS} SELECT pg_advisory_lock_shared({owner})"
            ))
            .await?;
        if session.version().await? < VERSION {
            session.migrate().await?;
        }
        Ok(session)
    }

    async fn version(&self) -> Result<usize, Failure> {
        let exists =
            "SELECT FROM pg_class WHERE relname = 'hak_state' AND pg_table_is_visible(oid)";
        if self.client.query_typed(exists, &[]).await?.is_empty() {
            return Ok(0);
        }
        known_version(
            self.client
                .query_typed_one("SELECT version FROM hak_state", &[])
                .await?
                .try_get(0)?,
        )
    }

    async fn migrate(&self) -> Result<(), Failure> {
        // Locked before the transaction begins, so that it sees what another process just made.
        self.client
            .batch_execute(&format!("SELECT pg_advisory_lock({MIGRATION_LOCK})"))
            .await?;
        let steps: String = MIGRATIONS.into_iter().skip(self.version().await?).collect();
        let sql = format!(
            "BEGIN; {steps} UPDATE hak_state SET version = {VERSION}; COMMIT;
             SELECT pg_advisory_unlock({MIGRATION_LOCK})"
        );
        Ok(self.client.batch_execute(&sql).await?)
    }

    /// Fails whatever still waits on this session, and has the next use make another.
    pub(super) fn abandon(&self) {
        self.driver.abort();
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.abandon();
    }
}

pub(super) struct Link {
    pub(super) target: Arc<Target>,
    owner: i64,
    current: Mutex<Option<Arc<Session>>>,
    connecting: tokio::sync::Mutex<()>,
}

impl Link {
    pub(super) fn new(target: &Arc<Target>, owner: i64) -> Self {
        Self {
            target: Arc::clone(target),
            owner,
            current: Mutex::default(),
            connecting: Default::default(),
        }
    }

    pub(super) async fn session(&self) -> Result<Arc<Session>, Failure> {
        let usable = || {
            self.current
                .lock()
                .clone()
                .filter(|session| !session.client.is_closed())
        };
        if let Some(session) = usable() {
            return Ok(session);
        }
        in_time(async {
            let _alone = self.connecting.lock().await;
            if let Some(session) = usable() {
                return Ok(session);
            }
            let session = Arc::new(Session::open(&self.target, self.owner).await?);
            *self.current.lock() = Some(Arc::clone(&session));
            Ok(session)
        })
        .await
    }

    /// Closes `session`, which is in no known state.
    pub(super) fn give_up(&self, session: &Arc<Session>) {
        self.current
            .lock()
            .take_if(|current| Arc::ptr_eq(current, session));
        session.abandon();
    }

    /// Runs a statement that changes nothing.
    pub(super) async fn select<T>(
        &self,
        sql: &str,
        values: Values<'_>,
        decode: impl Fn(&Row) -> Result<T, tokio_postgres::Error>,
    ) -> Result<Vec<T>> {
        let rows = self.fetch(sql, values).await;
        rows.and_then(|rows| Ok(rows.iter().map(decode).collect::<Result<_, _>>()?))
            .map_err(|failure| failure.explain(&self.target))
    }

    async fn fetch(&self, sql: &str, values: Values<'_>) -> Result<Vec<Row>, Failure> {
        let mut may_retry = true;
        loop {
            let session = self.session().await?;
            match in_time(async { Ok(session.client.query_typed(sql, values).await?) }).await {
                Err(failure) if !failure.is_refusal() => {
                    self.give_up(&session);
                    // An idle connection can have been dead for long without a sign.
                    if !(failure.is_lost_connection() && std::mem::take(&mut may_retry)) {
                        return Err(failure);
                    }
                }
                answer => return answer,
            }
        }
    }
}
