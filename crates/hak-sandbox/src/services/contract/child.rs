use crate::handling::{Child, Draft};
use crate::ledger::account::Account;
use crate::ledger::contract::{CONTRACTS, Contract, own_key};
use crate::ledger::ids::{Address, id};
use crate::ledger::time::Nanos;
use crate::ledger::{Outcome, Status};
use crate::pb::{self, transaction_body::Data, transaction_record::Body};
use crate::store::State;

/// A contract made by a contract gets an entity number, and its parent's settings. Among them
/// are the automatic associations, by which a pool takes tokens that it never associated with.
pub(super) fn add_child(
    state: &mut State,
    address: Address,
    parent: &Address,
    now: Nanos,
) -> Outcome<Child> {
    let parent = state.evm_account(parent).ok_or(Status::FailInvalid)?;
    let auto_renew_account = state
        .get(CONTRACTS, parent.num)
        .and_then(|parent| parent.auto_renew_account);
    // HBAR sent ahead to a CREATE2 address has made a hollow account, which becomes the contract.
    let base = state
        .evm_account(&address)
        .unwrap_or_else(|| Account::new(state.new_entity(), None, now));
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
    state.add_account(&account);
    state.put(
        CONTRACTS,
        num,
        &Contract {
            auto_renew_account,
            modified: now,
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
    Ok(Child {
        data: Data::ContractCreateInstance(body),
        draft,
    })
}
