//! One suite for every store. PostgreSQL joins in when `HAK_TEST_POSTGRES` holds the URL of a
//! throwaway database; `.ci/checks/postgres` starts one, and also runs the ignored tests.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod audit;
mod budgets;
#[cfg(feature = "postgres")]
mod finality;
mod forgetful;
mod journal;
mod migration;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "postgres")]
mod proxy;
mod recipients;
mod site;
mod sqlite;
mod sqlite_loss;
mod tags;
