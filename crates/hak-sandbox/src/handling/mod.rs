//! What the services are written against: a transaction being handled, its signers, and a query
//! being asked.

mod envelope;
mod operation;
mod question;
pub(crate) mod rules;
mod signatures;
mod signers;
mod tx;

pub(crate) use envelope::Envelope;
pub(crate) use operation::Operation;
pub(crate) use question::{Asked, Question};
pub(crate) use signatures::Signatures;
pub(crate) use signers::{Signer, Signers};
pub(crate) use tx::{Child, Draft, Tx};
