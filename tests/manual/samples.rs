//! The tests that `build.rs` makes of the pages.
#![allow(unused, clippy::let_underscore_future)]

type Outcome = Result<(), Box<dyn std::error::Error>>;

include!(concat!(env!("OUT_DIR"), "/pages.rs"));
