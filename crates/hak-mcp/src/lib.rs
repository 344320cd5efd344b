//! Serves the tools of Hedera Agent Kit for Rust over MCP.
