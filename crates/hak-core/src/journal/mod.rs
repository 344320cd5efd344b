//! The journal: each call's [`Payment`](hak_payment::Payment) as a store keeps it, and the ways
//! to find one again.

mod contract_calls;
pub(crate) mod contract_pause;
mod document;
pub(crate) mod entries;
mod format1;
mod ledger;
pub(crate) mod pause;
mod read_only;
pub(crate) mod sameness;
pub(crate) mod sealed;
mod search;
pub(crate) mod transaction;

use sha2::{Digest, Sha256};

pub(crate) use self::document::StoredPayment;
pub(crate) use self::search::{Journal, tag_queries};

/// How the id begins of a row that is a notice for the owner, and no call.
pub(crate) const NOTICE_ID_START: &str = "notice_";
/// The same of a row that says for which order an incoming payment was counted.
pub(crate) const CLAIM_ID_START: &str = "claim_";

/// The tag that the claim of one of `account`'s orders holds.
pub(crate) fn order_tag(account: &str, order: &str) -> String {
    let digest = Sha256::digest(format!("{account} {order}"));
    format!("order:{}", hex::encode(digest))
}
