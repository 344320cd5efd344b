//! Swaps on Uniswap's own bytecode. Tests that deploy it are ignored, since it comes from npm:
//! `.ci/checks/swaps` runs them.

mod abi;
mod allowances;
mod bounds;
mod deploy;
mod market;
mod order;
mod pools;
mod random;
mod raw;
mod tool;
mod unguarded;
