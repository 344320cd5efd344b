//! A connection borrowed from a pool, and the rows that it gives.

use std::str::FromStr;

use deadpool_postgres::{Manager, Object, Pool};
use tokio_postgres::{SimpleQueryMessage, SimpleQueryRow};

use super::encode::unescape;
use super::failure::{Failure, in_time};
use super::target::Target;

/// A pool that connects on demand, and replaces the connections that have closed.
pub(super) fn pool(target: &Target, size: usize) -> hak_types::Result<Pool> {
    let manager = Manager::new(target.config.clone(), target.tls.clone());
    let pool = Pool::builder(manager).max_size(size).build();
    pool.map_err(|error| hak_types::Error::config(format!("the store cannot connect: {error}")))
}

/// Closed when dropped, unless it was [released](Self::release). So one that failed, timed out or
/// lost its caller in mid-query is never used again.
pub(super) struct Connection(Option<Object>);

impl Connection {
    pub(super) async fn take(pool: &Pool) -> Result<Self, Failure> {
        in_time(async { Ok(Self(Some(pool.get().await?))) }).await
    }

    /// Sends statements in one message, and returns the rows of the last that has a result.
    pub(super) async fn run(&self, sql: &str) -> Result<Vec<Row>, Failure> {
        let client = self.0.as_ref().ok_or(Failure::Unexpected)?;
        let mut rows = Vec::new();
        for message in client.simple_query(sql).await? {
            match message {
                SimpleQueryMessage::RowDescription(_) => rows.clear(),
                SimpleQueryMessage::Row(row) => rows.push(Row(row)),
                _ => {}
            }
        }
        Ok(rows)
    }

    /// Returns it to the pool.
    pub(super) fn release(mut self) {
        self.0 = None;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        drop(self.0.take().map(Object::take));
    }
}

pub(super) struct Row(SimpleQueryRow);

impl Row {
    pub(super) fn optional_text(&self, column: &str) -> Result<Option<String>, Failure> {
        Ok(self.0.try_get(column)?.map(unescape))
    }

    pub(super) fn text(&self, column: &str) -> Result<String, Failure> {
        self.optional_text(column)?.ok_or(Failure::Unexpected)
    }

    pub(super) fn parse<T: FromStr>(&self, column: &str) -> Result<T, Failure> {
        self.text(column)?.parse().map_err(|_| Failure::Unexpected)
    }
}
