//! While the EVM runs, it has the true HBAR balances and the ledger has those from before.

use revm::context::{ContextTr, JournalTr};
use revm::context_interface::journaled_state::account::JournaledAccountTr;
use revm::primitives::U256;

use super::host::{Host, Reply, SystemCall};
use super::world::Machine;
use crate::ledger::ids::{Address, Num};
use crate::store::State;

/// Lets the host answer with the EVM's balances in the ledger, then gives the EVM the HBAR that
/// the host moved. `deposit` is what the sender must keep for gas.
pub(super) fn answer_with_balances(
    machine: &mut Machine,
    host: &dyn Host,
    call: &SystemCall,
    deposit: i64,
) -> Reply {
    let sender = machine.tx.caller;
    let (world, accounts) = machine.journal_mut().db_and_state_mut();
    let state = &mut *world.0;
    let differences: Vec<_> = accounts
        .iter()
        .filter(|(address, loaded)| loaded.is_touched() || **address == sender)
        .filter_map(|(address, loaded)| {
            let account = state.evm_account(&Address::from(*address))?;
            let kept = if *address == sender { deposit } else { 0 };
            let balance = (loaded.info.balance.saturating_to::<i64>() - kept).max(0);
            Some((account.num, balance - account.balance))
        })
        .collect();
    for &(num, difference) in &differences {
        shift(state, num, difference);
    }
    let reply = host.answer(state, call);
    for &(num, difference) in &differences {
        shift(state, num, -difference);
    }

    for (&num, &change) in reply.child.iter().flat_map(|child| &child.draft.hbar) {
        let Some(address) = shift(machine.db_mut().0, num, -change) else {
            continue;
        };
        let Ok(mut account) = machine.journal_mut().load_account_mut(address.into());
        let amount = U256::from(change.unsigned_abs());
        if change > 0 {
            account.incr_balance(amount);
        } else {
            account.decr_balance(amount);
        }
    }
    reply
}

/// Returns the account's address if its balance changed.
fn shift(state: &mut State, num: Num, amount: i64) -> Option<Address> {
    let mut account = (amount != 0).then(|| state.account(num).ok())??;
    account.balance += amount;
    state.save_account(&account);
    Some(account.evm_address())
}
