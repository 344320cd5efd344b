//! The tools of Hedera Agent Kit for Rust as rig tools.
