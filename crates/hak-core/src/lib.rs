//! The lifecycle, Effects and Gate of Hedera Agent Kit for Rust.
