//! Allowances of tokens and NFTs. Unlike the token service's other functions, these revert.

use alloy_primitives::{Address, U256};
use alloy_sol_types::{SolValue, sol};

use super::call::{Answer, Call, SUCCESS, Stop, code, narrow, token_id};
use crate::ledger::Status;
use crate::ledger::ids::{EntityId, id};
use crate::ledger::token::Token;
use crate::pb::{self, transaction_body::Data};

sol! {
    interface Approvals {
        function approve(address token, address spender, uint256 amount);
        function approveNFT(address token, address spender, uint256 serial);
        function setApprovalForAll(address token, address operator, bool approved);
        function allowance(address token, address owner, address spender);
        function getApproved(address token, uint256 serial);
        function isApprovedForAll(address token, address owner, address operator);
    }

    interface Erc20 {
        event Approval(address indexed owner, address indexed spender, uint256 value);
    }

    interface Erc721 {
        event Approval(address indexed owner, address indexed spender, uint256 indexed serial);
        event ApprovalForAll(address indexed owner, address indexed operator, bool approved);
    }
}

pub(super) use Approvals::ApprovalsCalls;

type Grants = pb::CryptoApproveAllowanceTransactionBody;

pub(super) fn answer(call: &mut Call) -> Answer {
    use ApprovalsCalls as F;
    Ok(match call.function()? {
        F::approve(it) => {
            approve(call, it.token, it.spender, it.amount)?;
            (SUCCESS, true).abi_encode_params()
        }
        F::approveNFT(it) => {
            approve_nft(call, it.token, it.spender, it.serial)?;
            SUCCESS.abi_encode()
        }
        F::setApprovalForAll(it) => approve_all(call, it.token, it.operator, it.approved)?,
        F::allowance(it) => {
            (SUCCESS, allowance(call, it.token, it.owner, it.spender)?).abi_encode_params()
        }
        F::getApproved(it) => (SUCCESS, approved(call, it.token, it.serial)?).abi_encode_params(),
        F::isApprovedForAll(it) => {
            (SUCCESS, is_operator(call, it.token, it.owner, it.operator)?).abi_encode_params()
        }
    })
}

pub(super) fn grant(call: &mut Call, grants: Grants) -> Result<(), Stop> {
    let outcome = call.dispatch(Data::CryptoApproveAllowance(grants))?;
    outcome.map(drop).map_err(Stop::Failed)
}

pub(super) fn approve(
    call: &mut Call,
    token: Address,
    spender: Address,
    value: U256,
) -> Result<(), Stop> {
    let allowance = pb::TokenAllowance {
        token_id: token_id(token),
        owner: id(call.caller.num),
        spender: call.account_id(spender),
        amount: narrow(value)?,
    };
    let grants = Grants {
        token_allowances: vec![allowance],
        ..Grants::default()
    };
    grant(call, grants)?;
    let event = Erc20::Approval {
        owner: call.request.caller.into(),
        spender,
        value,
    };
    call.log(token, &event);
    Ok(())
}

/// The owner approves, or one who is approved for all. The zero address ends the approval.
pub(super) fn approve_nft(
    call: &mut Call,
    token: Address,
    spender: Address,
    serial: U256,
) -> Result<(), Stop> {
    let (token_id, number, caller) = (token_id(token), narrow(serial)?, call.caller.num);
    let nft = call.state.nft(token_id.num().unwrap_or_default(), number);
    let owner = nft.ok().and_then(|nft| nft.owner).unwrap_or(caller);
    if spender.is_zero() {
        let removal = pb::NftRemoveAllowance {
            token_id,
            owner: id(owner),
            serial_numbers: vec![number],
        };
        let body = pb::CryptoDeleteAllowanceTransactionBody {
            nft_allowances: vec![removal],
        };
        let outcome = call.dispatch(Data::CryptoDeleteAllowance(body))?;
        outcome.map_err(Stop::Failed)?;
    } else {
        let allowance = pb::NftAllowance {
            token_id,
            owner: id(owner),
            spender: call.account_id(spender),
            serial_numbers: vec![number],
            approved_for_all: None,
            delegating_spender: (owner != caller).then(|| id(caller)),
        };
        grant_nfts(call, allowance)?;
    }
    let event = Erc721::Approval {
        owner: call.request.caller.into(),
        spender,
        serial,
    };
    call.log(token, &event);
    Ok(())
}

pub(super) fn approve_all(
    call: &mut Call,
    token: Address,
    operator: Address,
    approved: bool,
) -> Answer {
    let allowance = pb::NftAllowance {
        token_id: token_id(token),
        owner: id(call.caller.num),
        spender: call.account_id(operator),
        approved_for_all: Some(approved),
        ..Default::default()
    };
    match grant_nfts(call, allowance) {
        // For these two alone, Hedera returns the code.
        Err(Stop::Failed(
            status @ (Status::InvalidTokenId | Status::InvalidAllowanceSpenderId),
        )) => {
            return Ok(code(Err(status)).abi_encode());
        }
        granted => granted?,
    }
    let event = Erc721::ApprovalForAll {
        owner: call.request.caller.into(),
        operator,
        approved,
    };
    call.log(token, &event);
    Ok(SUCCESS.abi_encode())
}

fn grant_nfts(call: &mut Call, allowance: pb::NftAllowance) -> Result<(), Stop> {
    let grants = Grants {
        nft_allowances: vec![allowance],
        ..Grants::default()
    };
    grant(call, grants)
}

fn token_of_kind(call: &Call, token: Address, is_nft: bool) -> Result<Token, Stop> {
    let token = call.state.token(&token_id(token)).ok();
    token
        .filter(|token| token.is_nft == is_nft)
        .ok_or(Stop::Refused(Status::InvalidTokenId))
}

pub(super) fn allowance(
    call: &Call,
    token: Address,
    owner: Address,
    spender: Address,
) -> Result<i64, Stop> {
    let token = token_of_kind(call, token, false)?;
    remaining(call, Some(&token), owner, spender)
}

/// Of a token, or of HBAR for `None`.
pub(super) fn remaining(
    call: &Call,
    token: Option<&Token>,
    owner: Address,
    spender: Address,
) -> Result<i64, Stop> {
    let owner = call
        .account(owner)
        .ok_or(Stop::Refused(Status::InvalidAllowanceOwnerId))?;
    let allowance = call.account(spender).and_then(|spender| {
        call.state
            .allowance(owner.num, spender.num, token.map(|token| token.num))
    });
    Ok(allowance.map_or(0, |allowance| allowance.remaining))
}

pub(super) fn approved(call: &Call, token: Address, serial: U256) -> Result<Address, Stop> {
    let token = token_of_kind(call, token, true)?;
    let nft = call.state.nft(token.num, narrow(serial)?);
    let nft = nft.or(Err(Stop::Refused(Status::InvalidTokenNftSerialNumber)))?;
    Ok(call.address_of(nft.spender))
}

pub(super) fn is_operator(
    call: &Call,
    token: Address,
    owner: Address,
    operator: Address,
) -> Result<bool, Stop> {
    let token = token_of_kind(call, token, true)?;
    let pair = call.account(owner).zip(call.account(operator));
    Ok(pair.is_some_and(|(owner, it)| call.state.is_nft_operator(owner.num, it.num, token.num)))
}
