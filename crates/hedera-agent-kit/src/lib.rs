//! Guarded tools with which an AI agent uses the Hedera network.
