//! Toolkits whose calls a guard carries out, and the guard's side of those calls.
//!
//! A thin toolkit has no tools of its own, and passes each call on whole. A program's toolkit runs
//! its own tools, hooks and policies, at the turns that the guard gives it: there, a `proxy`
//! stands for the tool in an ordinary run, so nothing about matching, judging or paying differs.

mod cancelled;
mod client;
mod declarations;
mod program;
mod proxy;
mod serve;
mod thin;

pub(super) use self::client::Remote;
pub use self::serve::Sessions;
