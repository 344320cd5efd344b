//! The file service. Its main use is to hold contract code that does not fit in a transaction.

mod queries;
mod transactions;
