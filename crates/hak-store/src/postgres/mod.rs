//! A store that replicas on several machines can share.
//!
//! Every operation is one message to the server and one transaction. So it takes one round trip,
//! holds no lock while it waits for the network, and leaves nothing in its session.

mod clock;
mod commit;
mod connection;
mod database;
mod encode;
mod failure;
mod migrate;
mod password;
mod read;
mod store;
mod target;
mod tls;
mod writer;

pub use self::store::PostgresStore;
