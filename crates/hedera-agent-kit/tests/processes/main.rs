//! Real processes that share one store and one served sandbox, and are raced, killed and starved.
//!
//! Each test runs on SQLite, and on PostgreSQL too when `HAK_TEST_POSTGRES` holds the URL of a
//! throwaway database; `.ci/checks/postgres` starts one. This binary is also the worker.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod budget;
mod crashes;
mod flaky;
#[cfg(unix)]
mod full_disk;
#[path = "../../../hak-store/tests/it/proxy.rs"]
#[expect(dead_code, reason = "the store's own tests use the rest")]
mod proxy;
mod site;
mod worker;
