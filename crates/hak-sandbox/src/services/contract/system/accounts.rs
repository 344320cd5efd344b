//! HBAR allowances, at the account service and at an account's own address.

use alloy_primitives::{Address, I256};
use alloy_sol_types::{SolValue, sol};

use super::approvals::{grant, remaining};
use super::call::{Answer, Call, MALFORMED, SUCCESS};
use crate::ledger::ids::Num;
use crate::pb;

sol! {
    interface Service {
        function hbarAllowance(address owner, address spender);
        function hbarApprove(address owner, address spender, int256 amount);
    }

    interface Facade {
        function hbarAllowance(address spender);
        function hbarApprove(address spender, int256 amount);
    }
}

pub(super) fn answer(call: &mut Call) -> Answer {
    use Service::ServiceCalls as F;
    match call.function()? {
        F::hbarAllowance(it) => allowance(call, it.owner, it.spender),
        F::hbarApprove(it) => approve(call, it.owner, it.spender, it.amount),
    }
}

pub(super) fn answer_at(call: &mut Call, account: Num) -> Answer {
    use Facade::FacadeCalls as F;
    let owner = call.address_of(Some(account));
    match call.function()? {
        F::hbarAllowance(it) => allowance(call, owner, it.spender),
        F::hbarApprove(it) => approve(call, owner, it.spender, it.amount),
    }
}

fn allowance(call: &Call, owner: Address, spender: Address) -> Answer {
    Ok((SUCCESS, remaining(call, None, owner, spender)?).abi_encode_params())
}

fn approve(call: &mut Call, owner: Address, spender: Address, amount: I256) -> Answer {
    let allowance = pb::CryptoAllowance {
        owner: call.account_id(owner),
        spender: call.account_id(spender),
        amount: amount.try_into().or(Err(MALFORMED))?,
    };
    let grants = pb::CryptoApproveAllowanceTransactionBody {
        crypto_allowances: vec![allowance],
        ..Default::default()
    };
    grant(call, grants)?;
    Ok(SUCCESS.abi_encode())
}
