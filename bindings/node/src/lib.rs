//! The Node.js binding of Hedera Agent Kit for Rust.
