//! A token's own address, which answers as an ERC-20 or an ERC-721, and to HRC-719.

use alloy_primitives::{Address, U256};
use alloy_sol_types::{SolValue, sol};

use super::call::{Answer, Call, MALFORMED, Stop, UNSUPPORTED, narrow, respond};
use super::transfers::{self, Move};
use super::{approvals, token_service};
use crate::ledger::Status;
use crate::ledger::ids::{Num, id, long_zero_address};

/// Hedera returns this as the URI, and does not revert.
const NO_URI: &str = "ERC721Metadata: URI query for nonexistent token";

sol! {
    interface Facade {
        function name();
        function symbol();
        function decimals();
        function totalSupply();
        function balanceOf(address owner);
        function transfer(address to, uint256 value);
        function transferFrom(address from, address to, uint256 value);
        function approve(address spender, uint256 value);
        function allowance(address owner, address spender);

        function ownerOf(uint256 serial);
        function tokenURI(uint256 serial);
        function getApproved(uint256 serial);
        function setApprovalForAll(address operator, bool approved);
        function isApprovedForAll(address owner, address operator);

        function associate();
        function dissociate();
        function isAssociated();
    }

    /// What Hedera's tokens also answer to.
    interface Missing {
        function cancelAirdropFT(address receiver);
        function cancelAirdropNFT(address receiver, int64 serial);
        function claimAirdropFT(address sender);
        function claimAirdropNFT(address sender, int64 serial);
        function rejectTokenFT();
        function rejectTokenNFTs(int64[] serials);
    }
}

pub(super) fn answer(call: &mut Call, num: Num) -> Answer {
    use Facade::FacadeCalls as F;
    if call.is_for::<Missing::MissingCalls>() {
        return Err(UNSUPPORTED);
    }
    // Contracts probe tokens for functions such as `permit`, and can catch the failure.
    if !call.is_for::<F>() {
        return Err(MALFORMED);
    }
    let token = call.state.token(&id(num)).map_err(Stop::Refused)?;
    let (address, is_nft) = (Address::from(long_zero_address(num)), token.is_nft);
    let caller = Address::from(call.request.caller);
    let done = if is_nft {
        Vec::new()
    } else {
        true.abi_encode()
    };
    let send = |call: &mut Call, from, to, value, by_allowance| {
        let it = Move {
            token: address,
            is_nft,
            from,
            to,
            value,
            by_allowance,
        };
        transfers::send(call, &it)?.map_err(Stop::Failed)
    };
    Ok(match call.function()? {
        F::name(_) => token.name.abi_encode(),
        F::symbol(_) => token.symbol.abi_encode(),
        F::totalSupply(_) => token.total_supply.abi_encode(),
        F::decimals(_) if !is_nft => U256::from(token.decimals.min(u8::MAX.into())).abi_encode(),
        F::balanceOf(it) => {
            let owner = call.account(it.owner);
            let owner = owner.ok_or(Stop::Refused(Status::InvalidAccountId))?;
            let holding = call.state.holding(owner.num, num);
            holding.map_or(0, |holding| holding.balance).abi_encode()
        }
        F::transfer(it) if !is_nft => send(call, caller, it.to, it.value, false).map(|()| done)?,
        F::transferFrom(it) => {
            // An ERC-20's owner needs an allowance even from itself.
            let by_allowance = !is_nft || it.from != caller;
            send(call, it.from, it.to, it.value, by_allowance).map(|()| done)?
        }
        F::approve(it) if is_nft => {
            approvals::approve_nft(call, address, it.spender, it.value).map(|()| done)?
        }
        F::approve(it) => approvals::approve(call, address, it.spender, it.value).map(|()| done)?,
        F::allowance(it) => approvals::allowance(call, address, it.owner, it.spender)?.abi_encode(),

        F::ownerOf(it) if is_nft => {
            let nft = call.state.nft(num, narrow(it.serial)?);
            let nft = nft.or(Err(Stop::Failed(Status::InvalidTokenNftSerialNumber)))?;
            call.address_of(nft.owner).abi_encode()
        }
        F::tokenURI(it) if is_nft => match call.state.nft(num, narrow(it.serial)?) {
            Ok(nft) => String::from_utf8_lossy(&nft.metadata).abi_encode(),
            Err(_) => NO_URI.abi_encode(),
        },
        F::getApproved(it) => approvals::approved(call, address, it.serial)?.abi_encode(),
        F::setApprovalForAll(it) => {
            approvals::approve_all(call, address, it.operator, it.approved)?
        }
        F::isApprovedForAll(it) => {
            approvals::is_operator(call, address, it.owner, it.operator)?.abi_encode()
        }

        F::associate(_) => respond(call, token_service::associate(call, caller, &[address]))?,
        F::dissociate(_) => respond(call, token_service::dissociate(call, caller, &[address]))?,
        F::isAssociated(_) => {
            let holding = call.state.holding(call.caller.num, num);
            holding.is_ok().abi_encode()
        }
        F::decimals(_) | F::transfer(_) | F::ownerOf(_) | F::tokenURI(_) => return Err(MALFORMED),
    })
}
