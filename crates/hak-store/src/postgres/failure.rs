//! What can go wrong with the database, and how to say it.

use std::error::Error as _;
use std::time::Duration;

use deadpool_postgres::PoolError;
use hak_types::Error;
use jiff::Timestamp;
use tokio_postgres::error::{DbError, Severity, SqlState};

use crate::columns::timestamp;
use crate::messages::{DISK_FULL, later_format, unavailable};

/// How long the database may take to answer before its connection is given up.
pub(super) const ANSWER_WAIT: Duration = Duration::from_secs(20);

const TLS_ADVICE: &str = "if the server's certificate has a private issuer, add sslrootcert=FILE to the store's URL. If the server has no TLS and you trust the network, add sslmode=disable";

pub(super) enum Failure {
    Driver(tokio_postgres::Error),
    TimedOut,
    /// The database has this format, from a later release.
    LaterFormat(String),
    /// The tables are not those of the store that this process opened, or have been emptied.
    Replaced,
    /// The database's clock shows this time, in another calendar period than the one it was sent.
    OtherPeriod(Timestamp),
    /// The answer is not one that the store's tables and functions give.
    Unexpected,
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else {
            return Self::Driver(error);
        };
        match (refusal.code().code(), refusal.message()) {
            ("HAK01", format) => Self::LaterFormat(format.to_owned()),
            ("HAK02", _) => Self::Replaced,
            ("HAK03", time) => time
                .parse()
                .map_or(Self::Unexpected, |time| Self::OtherPeriod(timestamp(time))),
            _ => Self::Driver(error),
        }
    }
}

impl From<PoolError> for Failure {
    fn from(error: PoolError) -> Self {
        match error {
            PoolError::Backend(error) => Self::Driver(error),
            _ => Self::TimedOut,
        }
    }
}

impl Failure {
    /// Whether the server answered with an error, and so undid the transaction.
    pub(super) fn is_refusal(&self) -> bool {
        match self {
            // A pooler reports in class 08 that it has lost the server, which may have committed.
            Self::Driver(_) => self.server_error().is_some_and(|error| {
                error.parsed_severity() == Some(Severity::Error) && !self.has_code(&["08"])
            }),
            Self::TimedOut | Self::Unexpected => false,
            Self::LaterFormat(_) | Self::Replaced | Self::OtherPeriod(_) => true,
        }
    }

    /// Whether the connection broke, so that a new one may do better at once.
    pub(super) fn is_lost_connection(&self) -> bool {
        matches!(self, Self::Driver(_)) && !self.is_refusal()
    }

    /// Whether one change may be at fault: by its data, a constraint, a deadlock or its size.
    pub(super) fn is_about_values(&self) -> bool {
        self.has_code(&["22", "23", "40P01", "54"])
    }

    /// Whether a schema, table or function does not exist.
    pub(super) fn is_missing_object(&self) -> bool {
        self.has_code(&["3F000", "42P01", "42883"])
    }

    fn has_code(&self, prefixes: &[&str]) -> bool {
        self.server_error().is_some_and(|error| {
            let code = error.code().code();
            prefixes.iter().any(|prefix| code.starts_with(prefix))
        })
    }

    fn server_error(&self) -> Option<&DbError> {
        match self {
            Self::Driver(error) => error.as_db_error(),
            _ => None,
        }
    }

    /// `name` is the store's host, port and database.
    pub(super) fn explain(self, name: &str) -> Error {
        let say = |problem: &str| unavailable(format!("the store at {name} {problem}"));
        match self {
            Self::TimedOut => say(&format!(
                "did not answer within {} seconds",
                ANSWER_WAIT.as_secs()
            )),
            Self::LaterFormat(found) => say(&later_format(found)),
            Self::Replaced => say(
                "was emptied, dropped or replaced by another store; restore its tables from a backup. You can instead use other tables, or start again in an empty schema with no record of payments or budgets. To do either, restart every process that uses the store",
            ),
            Self::OtherPeriod(_) => say("has a clock that keeps jumping; check the server's time"),
            Self::Unexpected => say("is damaged; restore it from a backup"),
            Self::Driver(error) => say(&match (error.as_db_error(), error.source()) {
                (Some(refusal), _) if *refusal.code() == SqlState::DISK_FULL => {
                    DISK_FULL.to_owned()
                }
                (Some(refusal), _) => format!("refused: {}", refusal.message()),
                // The driver gives the kind of an error only in its text.
                (None, Some(cause)) if error.to_string().contains("TLS") => {
                    format!("cannot be reached: {error}: {cause}; {TLS_ADVICE}")
                }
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
    tokio::time::timeout(ANSWER_WAIT, work)
        .await
        .unwrap_or(Err(Failure::TimedOut))
}
