//! Writes what an execution did into the ledger.

use std::collections::{BTreeMap, HashSet};

use revm::primitives::U256;
use revm::state::Account as Touched;

use crate::evm::{Creation, Execution};
use crate::handling::{Child, Draft, Signer, Tx};
use crate::ledger::account::Account;
use crate::ledger::contract::{CONTRACTS, Contract, SLOTS, Slot, own_key};
use crate::ledger::ids::{Address, Num, id, long_zero_num};
use crate::ledger::{Outcome, Status, ensure};
use crate::pb::{self, transaction_body::Data, transaction_record::Body};
use crate::services::crypto::create_for_alias;

/// Each new contract has a record of its own, and a transaction only so many.
const MAX_CHILDREN: usize = 50;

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

    let mut installed = HashSet::new();
    for creation in &execution.creations {
        // A creation that was reverted may have been tried again at the same address.
        if let Some(address) = creation.address
            && let Some(touched) = touched.get(&address).filter(|touched| touched.is_created())
            && installed.insert(address)
        {
            settled
                .created
                .push(id(install(tx, address, creation, touched)?));
        }
    }
    ensure(
        tx.draft.following.len() <= MAX_CHILDREN,
        Status::MaxChildRecordsExceeded,
    )?;
    move_balances(tx, &touched)?;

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
            tx.state.delete_account(num)?;
        } else {
            store_slots(tx, num, touched);
        }
    }
    Ok(settled)
}

/// Stores a new contract's code. The transaction's own contract already has its account.
fn install(tx: &mut Tx, address: Address, creation: &Creation, touched: &Touched) -> Outcome<Num> {
    let num = match long_zero_num(&address) {
        Some(num) => num,
        None => add_child(tx, address, &creation.parent)?,
    };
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

/// A contract made by a contract gets an entity number, and its parent's settings.
fn add_child(tx: &mut Tx, address: Address, parent: &Address) -> Outcome<Num> {
    let parent = tx.state.evm_account(parent).ok_or(Status::FailInvalid)?;
    let auto_renew_account = tx
        .state
        .get(CONTRACTS, parent.num)
        .and_then(|parent| parent.auto_renew_account);
    // HBAR sent ahead to a CREATE2 address has made a hollow account, which becomes the contract.
    let base = tx
        .state
        .evm_account(&address)
        .unwrap_or_else(|| Account::new(tx.state.new_entity(), None, tx.now));
    let num = base.num;
    let account = Account {
        is_contract: true,
        alias: address.to_vec(),
        key: Some(parent.admin_key().unwrap_or_else(|| own_key(num))),
        auto_renew_period: parent.auto_renew_period,
        max_auto_associations: if base.used_auto_associations > 0 {
            base.max_auto_associations
        } else {
            parent.max_auto_associations
        },
        memo: parent.memo,
        ..base
    };
    tx.state.add_account(&account);
    tx.state.put(
        CONTRACTS,
        num,
        &Contract {
            auto_renew_account,
            modified: tx.now,
            ..Contract::default()
        },
    );

    let result = pb::ContractFunctionResult {
        contract_id: id(num),
        evm_address: Some(address.to_vec()),
        sender_id: id(parent.num),
        ..Default::default()
    };
    let mut draft = Draft {
        created: Some(num),
        ..Draft::default()
    };
    draft.receipt.contract_id = id(num);
    draft.record.body = Some(Body::ContractCreateResult(result));
    let body = pb::ContractCreateTransactionBody {
        admin_key: account.key,
        memo: account.memo,
        ..Default::default()
    };
    tx.draft.following.push(Child {
        data: Data::ContractCreateInstance(body),
        draft,
    });
    Ok(num)
}

fn move_balances(tx: &mut Tx, touched: &BTreeMap<Address, &Touched>) -> Outcome {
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

    for (address, change) in changes.into_iter().filter(|(_, change)| *change != 0) {
        let num = match tx.state.evm_account(address) {
            Some(account) => {
                let must_sign = change > 0 && account.receiver_sig_required;
                ensure(
                    !must_sign || Signer::of(&account).has_signed(tx.signatures),
                    Status::InvalidSignature,
                )?;
                account.num
            }
            // Calls are checked as they are made, so only `selfdestruct` can have named it.
            None if long_zero_num(address).is_some() => return Err(Status::InvalidSolidityAddress),
            None => create_for_alias(tx, address)?,
        };
        tx.adjust_hbar(num, change, Status::InsufficientPayerBalance)?;
    }
    Ok(())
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
