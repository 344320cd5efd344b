//! Writes what an execution did into the ledger.

use std::collections::BTreeMap;

use revm::primitives::U256;
use revm::state::Account as Touched;

use crate::evm::{Creation, Execution, Payment};
use crate::handling::{Signer, Tx};
use crate::ledger::account::Account;
use crate::ledger::contract::{CONTRACTS, Contract, SLOTS, Slot};
use crate::ledger::ids::{Address, Num, id, long_zero_num};
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::services::crypto::{create_for_alias, ensure_holds_no_tokens};

#[derive(Default)]
pub(super) struct Settled {
    pub created: Vec<pb::ContractId>,
    pub nonces: Vec<pb::ContractNonceInfo>,
}

pub(super) fn settle(tx: &mut Tx, execution: &Execution) -> Outcome<Settled> {
    // In order of address, so that hollow accounts get the same numbers on every run.
    let touched: BTreeMap<Address, _> = execution
        .accounts
        .iter()
        .filter(|(_, touched)| touched.is_touched())
        .map(|(address, touched)| ((*address).into(), touched))
        .collect();
    let mut settled = Settled::default();

    let trail = &execution.trail;
    for creation in &trail.creations {
        let touched = touched.get(&creation.address).ok_or(Status::FailInvalid)?;
        settled.created.push(id(install(tx, creation, touched)?));
    }
    tx.draft.preceding.extend_from_slice(&trail.preceding);
    tx.draft.following.extend_from_slice(&trail.following);
    let signed = trail.following.iter().flat_map(|it| &it.draft.triggered);
    tx.draft.triggered.extend(signed);
    move_balances(tx, &touched, &trail.payments)?;

    for (address, touched) in touched {
        let Some(account) = tx
            .state
            .evm_account(&address)
            .filter(|account| account.is_contract)
        else {
            continue;
        };
        let (num, nonce) = (account.num, touched.info.nonce.cast_signed());
        if touched.is_created() || nonce != account.ethereum_nonce {
            tx.state.save_account(&Account {
                ethereum_nonce: nonce,
                ..account
            });
            settled.nonces.push(pb::ContractNonceInfo {
                contract_id: id(num),
                nonce,
            });
        }
        if touched.is_selfdestructed() {
            ensure_holds_no_tokens(tx.state, num)?;
            tx.state.delete_account(num)?;
        } else {
            store_slots(tx, num, touched);
        }
    }
    Ok(settled)
}

/// Stores a new contract's code.
fn install(tx: &mut Tx, creation: &Creation, touched: &Touched) -> Outcome<Num> {
    let account = tx.state.evm_account(&creation.address);
    let num = account.ok_or(Status::FailInvalid)?.num;
    let contract = Contract {
        code: touched
            .info
            .code
            .as_ref()
            .map(|code| code.original_bytes().to_vec())
            .unwrap_or_default(),
        initcode: creation.initcode.to_vec(),
        ..tx.state.get(CONTRACTS, num).unwrap_or_default()
    };
    tx.state.put(CONTRACTS, num, &contract);
    Ok(num)
}

fn move_balances(
    tx: &mut Tx,
    touched: &BTreeMap<Address, &Touched>,
    payments: &[Payment],
) -> Outcome {
    let mut changes = Vec::new();
    for (address, touched) in touched {
        let after = if touched.is_selfdestructed() {
            U256::ZERO
        } else {
            touched.info.balance
        };
        let before = tx
            .state
            .evm_account(address)
            .map_or(0, |account| account.balance);
        changes.push((
            address,
            i64::try_from(after).or(Err(Status::FailInvalid))? - before,
        ));
    }
    // Ethereum burns what a destroyed contract leaves to itself. Hedera never burns HBAR.
    ensure(
        changes.iter().map(|(_, change)| change).sum::<i64>() == 0,
        Status::ObtainerSameContractId,
    )?;

    // What the system contracts moved is in their own records, and has passed their own checks.
    let mut by_children = BTreeMap::<Num, i64>::new();
    for (num, change) in tx.draft.following.iter().flat_map(|it| &it.draft.hbar) {
        *by_children.entry(*num).or_default() += change;
    }
    for (address, change) in changes {
        let num = match tx.state.evm_account(address) {
            Some(account) => {
                let has_gained = change > by_children.get(&account.num).copied().unwrap_or(0);
                let must_sign = has_gained && account.receiver_sig_required;
                ensure(
                    !must_sign || has_accepted(tx, &account, payments),
                    Status::InvalidSignature,
                )?;
                account.num
            }
            None if change == 0 => continue,
            // Calls are checked as they are made, so only `selfdestruct` can have named it.
            None if long_zero_num(address).is_some() => return Err(Status::InvalidSolidityAddress),
            None => create_for_alias(tx, address)?,
        };
        tx.adjust_hbar(num, change, Status::InsufficientPayerBalance)?;
    }
    for (num, change) in by_children {
        *tx.draft.hbar.entry(num).or_default() -= change;
    }
    Ok(())
}

/// By the transaction's signatures, which each paying contract's own keys may complete.
fn has_accepted(tx: &Tx, receiver: &Account, payments: &[Payment]) -> bool {
    let (signer, address) = (Signer::of(receiver), receiver.evm_address());
    let is_accepted = |payment: &Payment| {
        let payer = tx.state.evm_account(&payment.from).unwrap_or_default();
        let signatures = tx.signatures.clone();
        signer.has_signed(&signatures.with_contract(&payer, payment.is_from_library))
    };
    let mut received = payments.iter().filter(|it| it.to == address).peekable();
    signer.has_signed(tx.signatures) || (received.peek().is_some() && received.all(is_accepted))
}

fn store_slots(tx: &mut Tx, contract: Num, touched: &Touched) {
    for (slot, stored) in touched.changed_storage_slots() {
        let key = (contract, slot.to_be_bytes());
        match stored.present_value() {
            U256::ZERO => tx.state.remove(SLOTS, key),
            value => tx.state.put(
                SLOTS,
                key,
                &Slot {
                    value: value.to_be_bytes_vec(),
                    modified: tx.now,
                },
            ),
        }
    }
}
