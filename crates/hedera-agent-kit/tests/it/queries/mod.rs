//! The query tools.

mod accounts;
mod being_paid;
mod explorer;
mod network;
mod tokens;
mod topics;
