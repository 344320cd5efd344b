//! The smart contract service. The machine itself is in `evm`.

mod call;
mod child;
mod create;
mod delete;
mod execute;
mod queries;
mod settle;
mod system;
mod update;

pub(crate) use system::Services;

use crate::handling::rules;
use crate::ledger::account::Account;
use crate::ledger::contract::{CONTRACTS, Contract};
use crate::ledger::ids::{Address, EntityId, Num, long_zero_address};
use crate::ledger::time::Nanos;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::store::State;

/// Runtime code, built from `contracts/` at the top of the repository.
const FACTORIES: [(Num, &str, &str); 2] = [
    (
        1012,
        "ERC-20 factory",
        include_str!("../../../contracts/erc20-factory.hex"),
    ),
    (
        1013,
        "ERC-721 factory",
        include_str!("../../../contracts/erc721-factory.hex"),
    ),
];

/// They have no constructors, so genesis need not start the EVM.
pub(crate) fn install_factories(state: &mut State, now: Nanos) {
    for (num, memo, code) in FACTORIES {
        state.add_account(&Account {
            memo: memo.to_owned(),
            ..Account::of_contract(num, now)
        });
        let code = alloy_primitives::hex::decode(code).unwrap_or_default();
        state.put(
            CONTRACTS,
            num,
            &Contract {
                code,
                modified: now,
                ..Contract::default()
            },
        );
    }
}

/// The address that a call goes to. Nothing need be there.
fn callee(state: &State, id: &Option<pb::ContractId>) -> Outcome<Address> {
    let address = match id.as_ref().and_then(|id| id.contract.as_ref()) {
        Some(pb::contract_id::Contract::EvmAddress(address)) => {
            Address::try_from(&address[..]).ok()
        }
        _ => id.num().filter(|num| *num >= 0).map(long_zero_address),
    };
    Ok(state.evm_spelling(address.ok_or(Status::InvalidContractId)?))
}

fn check_renewal_period(seconds: i64) -> Outcome {
    ensure(seconds > 0, Status::InvalidRenewalPeriod)?;
    rules::auto_renew_period(seconds)
}

/// SDKs spell "no account" both as 0.0.0 and as an empty id.
fn names_account(id: &Option<pb::AccountId>) -> bool {
    id.as_ref().is_some_and(|id| id.account.is_some()) && id.num() != Some(0)
}

fn auto_renew_account(state: &State, id: &Option<pb::AccountId>) -> Outcome<Option<Num>> {
    names_account(id)
        .then(|| {
            Ok(state
                .usable_account(id, Status::InvalidAutorenewAccount)?
                .num)
        })
        .transpose()
}
