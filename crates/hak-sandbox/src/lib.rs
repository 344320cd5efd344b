//! A local Hedera network that starts in milliseconds.
