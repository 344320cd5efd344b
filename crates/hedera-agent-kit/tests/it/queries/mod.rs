//! The query tools.

mod accounts;
mod explorer;
mod network;
mod tokens;
mod topics;
