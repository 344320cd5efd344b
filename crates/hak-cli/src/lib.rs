//! The hak command of Hedera Agent Kit for Rust.
