//! The `hak` command as a library, with which to build your own `hak` round your plugins,
//! policies and hooks. It has every command, `mcp` among them, and reads the same `hak.toml`.
//!
//! ```no_run
//! # use hedera_agent_kit::Plugin;
//! # fn my_plugin() -> Plugin { Plugin::new("my-plugin", |_| vec![]) }
//! fn main() -> std::process::ExitCode {
//!     hak_cli::App::new().plugin(my_plugin()).run()
//! }
//! ```

mod additions;
mod app;
mod args;
mod audit_entry;
mod commands;
mod console;
mod exit;
mod guard;
mod listed_ids;
mod log;
mod payroll;
mod seal;
mod setup;
mod signal;
mod spreadsheet;
mod statement;
mod thin;
mod ui;

pub use crate::app::App;
