//! Running a statement against the store that this process first opened.

use deadpool_postgres::Pool;
use hak_types::{Error, Result};
use postgres_protocol::escape::escape_literal;
use tokio::sync::OnceCell;

use super::connection::{Connection, Row, pool};
use super::encode::literal;
use super::failure::{Failure, in_time};
use super::migrate::{self, FORMAT};
use super::target::Target;

const CONNECTIONS: usize = 10;
const SEARCH_CONNECTIONS: usize = 2;

/// The server gives up just before the client would. Every statement has an index to use, and a
/// plan that was cached while a table was small must use it too.
const SETTINGS: &str = "SET LOCAL statement_timeout = '19s'; SET LOCAL enable_seqscan = off; \
    SET LOCAL jit = off; SET LOCAL plan_cache_mode = force_generic_plan;";

/// Makes the transaction wait for the disk, even on a server that is set not to.
pub(super) const SYNCED: &str = "SELECT set_config('synchronous_commit', 'on', true) \
    WHERE current_setting('synchronous_commit') = 'off';";

pub(super) struct Database {
    /// Host, port and database, for messages.
    pub(super) name: String,
    pool: Pool,
    /// For searches of the audit trail, apart so that a long one holds up no payment.
    searches: Pool,
    /// The statements that begin every transaction.
    setup: String,
    /// The statement that fails unless the tables are still those of the first use.
    guard: OnceCell<String>,
}

/// One transaction, with the connection that it will be sent on.
pub(super) struct Request<'a> {
    database: &'a Database,
    connection: Connection,
    sql: String,
}

impl Database {
    pub(super) fn new(target: Target) -> Result<Self> {
        // A statement that follows a lock must see what the lock's last holder committed.
        let mut setup = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED;".to_owned();
        if let Some(path) = target.search_path.as_deref().map(escape_literal) {
            setup += &format!(" SELECT set_config('search_path', {path}, true);");
        }
        Ok(Self {
            pool: pool(&target, CONNECTIONS)?,
            searches: pool(&target, SEARCH_CONNECTIONS)?,
            name: target.name,
            setup,
            guard: OnceCell::new(),
        })
    }

    pub(super) fn explain(&self, failure: Failure) -> Error {
        failure.explain(&self.name)
    }

    /// Gets ready to send `sql`, which cannot have reached the server if this fails.
    pub(super) async fn request(&self, sql: &str) -> Result<Request<'_>, Failure> {
        self.request_from(&self.pool, sql).await
    }

    /// Runs a statement that does no harm if it runs twice.
    pub(super) async fn query(&self, sql: &str) -> Result<Vec<Row>, Failure> {
        self.query_from(&self.pool, sql).await
    }

    /// As [`Self::query`], for one that may be slow.
    pub(super) async fn search(&self, sql: &str) -> Result<Vec<Row>, Failure> {
        self.query_from(&self.searches, sql).await
    }

    /// Runs a statement over whole tables, with no time limit.
    pub(super) async fn maintain(&self, sql: &str) -> Result<(), Failure> {
        let sql = format!("SET LOCAL statement_timeout = 0; SET LOCAL enable_seqscan = on; {sql}");
        let request = self.request_from(&self.searches, &sql).await?;
        request.send_and_wait().await.map(drop)
    }

    async fn query_from(&self, pool: &Pool, sql: &str) -> Result<Vec<Row>, Failure> {
        match self.request_from(pool, sql).await?.send().await {
            Err(failure) if failure.is_lost_connection() => {
                self.request_from(pool, sql).await?.send().await
            }
            answer => answer,
        }
    }

    /// When one connection turns out to be dead, the others are likely to be dead too.
    fn close_idle_connections(&self) {
        for pool in [&self.pool, &self.searches] {
            pool.retain(|_, _| false);
        }
    }

    async fn request_from(&self, pool: &Pool, sql: &str) -> Result<Request<'_>, Failure> {
        // First, so that callers who wait for a server that is down do not wait in turn.
        let connection = Connection::take(pool).await?;
        let open = || async {
            let store = migrate::open(&connection, &self.setup).await?;
            Ok::<_, Failure>(format!(
                "SELECT hak_require({FORMAT}, {});",
                literal(&store)
            ))
        };
        let guard = self.guard.get_or_try_init(open).await?;
        let sql = format!("{} {SETTINGS} {guard} {sql}", self.setup);
        Ok(Request {
            database: self,
            connection,
            sql,
        })
    }
}

impl Request<'_> {
    pub(super) async fn send(self) -> Result<Vec<Row>, Failure> {
        let database = self.database;
        let answer = in_time(self.send_and_wait()).await;
        if answer.as_ref().is_err_and(|failure| !failure.is_refusal()) {
            database.close_idle_connections();
        }
        answer
    }

    async fn send_and_wait(self) -> Result<Vec<Row>, Failure> {
        match self.connection.run(&self.sql).await {
            Ok(rows) => {
                self.connection.release();
                Ok(rows)
            }
            Err(failure) if failure.is_missing_object() => Err(Failure::Replaced),
            Err(failure) => Err(failure),
        }
    }
}
