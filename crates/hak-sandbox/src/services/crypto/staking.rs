//! An account's choice of where to stake. It is kept and shown; no rewards are paid.

use crate::ledger::account::Account;
use crate::ledger::address_book::node_id;
use crate::ledger::ids::EntityId;
use crate::ledger::time::Nanos;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::store::State;

/// The node id that means no node.
pub(crate) const NO_NODE: i64 = -1;

/// Account 0.0.0 ends the staking.
pub(crate) fn stake_to_account(
    state: &State,
    account: &mut Account,
    target: &pb::AccountId,
) -> Outcome {
    account.staked_node = None;
    account.staked_account = match target.num() {
        Some(0) => None,
        _ => Some(
            state
                .usable_account(&Some(target.clone()), Status::InvalidStakingId)?
                .num,
        ),
    };
    ensure(
        account.staked_account != Some(account.num),
        Status::SelfStakingIsNotAllowed,
    )
}

/// [`NO_NODE`] ends the staking.
pub(crate) fn stake_to_node(
    state: &State,
    account: &mut Account,
    node: i64,
    now: Nanos,
) -> Outcome {
    ensure(
        node == NO_NODE || state.settings().nodes().any(|known| node_id(known) == node),
        Status::InvalidStakingId,
    )?;
    account.staked_account = None;
    account.staked_node = (node != NO_NODE).then_some(node);
    account.staked_since = now;
    Ok(())
}
