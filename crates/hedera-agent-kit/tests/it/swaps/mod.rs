//! Swaps on Uniswap's own bytecode. Tests that deploy it are ignored, since it comes from npm:
//! `.ci/checks/swaps` runs them.

mod abi;
mod deploy;
mod market;
mod raw;
mod unguarded;
