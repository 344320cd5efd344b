//! The token service at 0x167: associations, supply, and what a token's other keys allow.

use alloy_primitives::{Address, Bytes};
use alloy_sol_types::{SolValue, sol};

use super::call::{Answer, Call, MALFORMED, Stop, code, respond, token_id};
use super::{approvals, token_info, transfers};
use crate::pb::{self, transaction_body::Data};

sol! {
    interface Management {
        function associateToken(address account, address token);
        function associateTokens(address account, address[] tokens);
        function dissociateToken(address account, address token);
        function dissociateTokens(address account, address[] tokens);

        function mintToken(address token, int64 amount, bytes[] metadata);
        function mintToken(address token, uint64 amount, bytes[] metadata);
        function burnToken(address token, int64 amount, int64[] serials);
        function burnToken(address token, uint64 amount, int64[] serials);
        function wipeTokenAccount(address token, address account, int64 amount);
        function wipeTokenAccount(address token, address account, uint32 amount);
        function wipeTokenAccountNFT(address token, address account, int64[] serials);

        function freezeToken(address token, address account);
        function unfreezeToken(address token, address account);
        function grantTokenKyc(address token, address account);
        function revokeTokenKyc(address token, address account);
        function pauseToken(address token);
        function unpauseToken(address token);
        function deleteToken(address token);
    }
}

pub(super) fn answer(call: &mut Call) -> Answer {
    if call.is_for::<transfers::TransfersCalls>() {
        transfers::answer(call)
    } else if call.is_for::<approvals::ApprovalsCalls>() {
        approvals::answer(call)
    } else if call.is_for::<token_info::ViewsCalls>() {
        token_info::answer(call)
    } else {
        manage(call)
    }
}

fn manage(call: &mut Call) -> Answer {
    use Management::ManagementCalls as F;
    macro_rules! on_account {
        ($kind:ident, $body:ident, $it:ident) => {
            Data::$kind(pb::$body {
                token: token_id($it.token),
                account: call.account_id($it.account),
            })
        };
    }
    macro_rules! on_token {
        ($kind:ident, $body:ident, $it:ident) => {
            Data::$kind(pb::$body {
                token: token_id($it.token),
            })
        };
    }
    let wipe = |token, account, amount, serial_numbers| {
        Data::TokenWipe(pb::TokenWipeAccountTransactionBody {
            token: token_id(token),
            account: call.account_id(account),
            amount,
            serial_numbers,
        })
    };
    // The services refuse a negative amount, which they see as one over 63 bits.
    let data = match call.function()? {
        F::associateToken(it) => associate(call, it.account, &[it.token]),
        F::associateTokens(it) => associate(call, it.account, &it.tokens),
        F::dissociateToken(it) => dissociate(call, it.account, &[it.token]),
        F::dissociateTokens(it) => dissociate(call, it.account, &it.tokens),

        F::mintToken_0(it) => return mint(call, it.token, it.amount, &it.metadata),
        F::mintToken_1(it) => return mint(call, it.token, signed(it.amount)?, &it.metadata),
        F::burnToken_0(it) => return burn(call, it.token, it.amount, it.serials),
        F::burnToken_1(it) => return burn(call, it.token, signed(it.amount)?, it.serials),
        F::wipeTokenAccount_0(it) => wipe(it.token, it.account, it.amount.cast_unsigned(), vec![]),
        F::wipeTokenAccount_1(it) => wipe(it.token, it.account, it.amount.into(), vec![]),
        F::wipeTokenAccountNFT(it) => wipe(it.token, it.account, 0, it.serials),

        F::freezeToken(it) => on_account!(TokenFreeze, TokenFreezeAccountTransactionBody, it),
        F::unfreezeToken(it) => on_account!(TokenUnfreeze, TokenUnfreezeAccountTransactionBody, it),
        F::grantTokenKyc(it) => on_account!(TokenGrantKyc, TokenGrantKycTransactionBody, it),
        F::revokeTokenKyc(it) => on_account!(TokenRevokeKyc, TokenRevokeKycTransactionBody, it),
        F::pauseToken(it) => on_token!(TokenPause, TokenPauseTransactionBody, it),
        F::unpauseToken(it) => on_token!(TokenUnpause, TokenUnpauseTransactionBody, it),
        F::deleteToken(it) => on_token!(TokenDeletion, TokenDeleteTransactionBody, it),
    };
    respond(call, data)
}

pub(super) fn associate(call: &Call, account: Address, tokens: &[Address]) -> Data {
    Data::TokenAssociate(pb::TokenAssociateTransactionBody {
        account: call.account_id(account),
        tokens: tokens.iter().copied().filter_map(token_id).collect(),
    })
}

pub(super) fn dissociate(call: &Call, account: Address, tokens: &[Address]) -> Data {
    Data::TokenDissociate(pb::TokenDissociateTransactionBody {
        account: call.account_id(account),
        tokens: tokens.iter().copied().filter_map(token_id).collect(),
    })
}

fn signed(amount: u64) -> Result<i64, Stop> {
    amount.try_into().or(Err(MALFORMED))
}

fn mint(call: &mut Call, token: Address, amount: i64, metadata: &[Bytes]) -> Answer {
    let outcome = call.dispatch(Data::TokenMint(pb::TokenMintTransactionBody {
        token: token_id(token),
        amount: amount.cast_unsigned(),
        metadata: metadata.iter().map(|bytes| bytes.to_vec()).collect(),
    }))?;
    let receipt = outcome.clone().unwrap_or_default();
    let code = code(outcome.map(drop));
    Ok((code, receipt.new_total_supply, receipt.serial_numbers).abi_encode_params())
}

fn burn(call: &mut Call, token: Address, amount: i64, serial_numbers: Vec<i64>) -> Answer {
    let outcome = call.dispatch(Data::TokenBurn(pb::TokenBurnTransactionBody {
        token: token_id(token),
        amount: amount.cast_unsigned(),
        serial_numbers,
    }))?;
    let supply = outcome.as_ref().map_or(0, |it| it.new_total_supply);
    Ok((code(outcome.map(drop)), supply).abi_encode_params())
}
