//! The consensus service: topics and their messages.

mod create;
mod delete;
mod fees;
mod info;
mod running_hash;
mod submit;
mod update;

pub(crate) use fees::check_fee_limits;

use crate::ledger::keys;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;

/// The key that a role is left with: none for the empty list.
fn role_key(key: &pb::Key, malformed: Status) -> Outcome<Option<pb::Key>> {
    if keys::is_removal(key) {
        return Ok(None);
    }
    ensure(keys::is_valid(key), malformed)?;
    Ok(Some(key.clone()))
}
