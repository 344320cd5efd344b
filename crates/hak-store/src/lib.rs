//! SQLite and PostgreSQL stores for Hedera Agent Kit for Rust.
