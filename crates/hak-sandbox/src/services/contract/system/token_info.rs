//! What the token service says about a token.

use alloy_primitives::{Address, U256};
use alloy_sol_types::{SolValue, sol};

use super::call::{Answer, Call, SUCCESS, Stop, code, token_id};
use crate::ledger::ids::{EntityId, Num, long_zero_address};
use crate::ledger::time::SECOND;
use crate::ledger::token::Token;
use crate::ledger::{LEDGER_ID, Outcome, Status};
use crate::pb::{self, custom_fee::Fee, key::Key as Kind};

sol! {
    #[derive(Default)]
    struct KeyValue {
        bool inheritsAccountKey; address contractId; bytes ed25519; bytes ecdsa;
        address delegatableContractId;
    }
    struct TokenKey { uint256 role; KeyValue key; }
    struct Expiry { int64 second; address autoRenewAccount; int64 autoRenewPeriod; }
    struct HederaToken {
        string name; string symbol; address treasury; string memo; bool isFinite; int64 maxSupply;
        bool freezeDefault; TokenKey[] keys; Expiry expiry;
    }
    struct FixedFee { int64 amount; address token; bool inHbar; bool inOwnToken; address collector; }
    struct FractionalFee {
        int64 numerator; int64 denominator; int64 minimum; int64 maximum; bool netOfTransfers;
        address collector;
    }
    struct RoyaltyFee {
        int64 numerator; int64 denominator; int64 fallbackAmount; address fallbackToken;
        bool inHbar; address collector;
    }
    struct TokenInfo {
        HederaToken token; int64 totalSupply; bool deleted; bool defaultKyc; bool paused;
        FixedFee[] fixedFees; FractionalFee[] fractionalFees; RoyaltyFee[] royaltyFees;
        string ledgerId;
    }

    interface Views {
        function isToken(address token);
        function getTokenType(address token);
        function getTokenInfo(address token);
        function getFungibleTokenInfo(address token);
        function getNonFungibleTokenInfo(address token, int64 serial);
        function getTokenCustomFees(address token);
        function isFrozen(address token, address account);
        function isKyc(address token, address account);
    }
}

pub(super) use Views::ViewsCalls;

pub(super) fn answer(call: &mut Call) -> Answer {
    use ViewsCalls as F;
    let find = |address| call.state.token(&token_id(address));
    let holding = |token: &Token, account| {
        let account = call.account(account)?;
        call.state.holding(account.num, token.num).ok()
    };
    let (outcome, output) = match call.function()? {
        F::isToken(it) => return Ok((SUCCESS, find(it.token).is_ok()).abi_encode_params()),
        F::getTokenType(it) => view(find(it.token), |code, token| {
            (code, i32::from(token.kind())).abi_encode_params()
        }),
        F::getTokenInfo(it) => view(find(it.token), |code, token| {
            (code, info(token)).abi_encode_params()
        }),
        F::getFungibleTokenInfo(it) => view(find(it.token), |code, token| {
            (code, (info(token), token.decimals)).abi_encode_params()
        }),
        F::getNonFungibleTokenInfo(it) => {
            let found = find(it.token).and_then(|token| {
                let nft = call.state.nft(token.num, it.serial);
                let nft = nft.or(Err(Status::InvalidTokenNftSerialNumber))?;
                Ok((token, nft))
            });
            view(found, |code, (token, nft)| {
                let (owner, spender) = (call.address_of(nft.owner), call.address_of(nft.spender));
                let (minted, metadata) = (nft.created / SECOND, nft.metadata.clone());
                let metadata = alloy_primitives::Bytes::from(metadata);
                let nft = (info(token), it.serial, owner, minted, metadata, spender);
                (code, nft).abi_encode_params()
            })
        }
        F::getTokenCustomFees(it) => view(find(it.token), |code, token| {
            let info = info(token);
            (code, info.fixedFees, info.fractionalFees, info.royaltyFees).abi_encode_params()
        }),
        F::isFrozen(it) => view(find(it.token), |code, token| {
            (code, holding(token, it.account).is_some_and(|it| it.frozen)).abi_encode_params()
        }),
        F::isKyc(it) => view(find(it.token), |code, token| {
            let is_granted = holding(token, it.account).is_some_and(|it| it.kyc_granted);
            (code, is_granted).abi_encode_params()
        }),
    };
    if call.request.is_static {
        outcome.map_err(Stop::Refused)?;
    }
    if let Some(child) = &mut call.child {
        child.draft.failure = outcome.err();
    }
    Ok(output)
}

/// What is not found gives its code with empty values, though a static call reverts instead.
fn view<T: Default>(
    found: Outcome<T>,
    encode: impl FnOnce(i64, &T) -> Vec<u8>,
) -> (Outcome, Vec<u8>) {
    let outcome = found.as_ref().map(drop).map_err(|status| *status);
    (outcome, encode(code(outcome), &found.unwrap_or_default()))
}

/// Here Hedera gives the long-zero address even of an account that has an alias.
fn address(num: Option<Num>) -> Address {
    long_zero_address(num.unwrap_or_default()).into()
}

fn info(token: &Token) -> TokenInfo {
    let roles = [
        &token.admin_key,
        &token.kyc_key,
        &token.freeze_key,
        &token.wipe_key,
        &token.supply_key,
        &token.fee_schedule_key,
        &token.pause_key,
    ];
    let keys = roles.into_iter().enumerate().map(|(bit, key)| TokenKey {
        role: U256::ONE << bit,
        key: key_value(key),
    });
    let mut info = TokenInfo {
        token: HederaToken {
            name: token.name.clone(),
            symbol: token.symbol.clone(),
            treasury: address(Some(token.treasury)),
            memo: token.memo.clone(),
            isFinite: token.max_supply.is_some(),
            maxSupply: token.max_supply.unwrap_or_default(),
            freezeDefault: token.freeze_default,
            keys: keys.collect(),
            expiry: Expiry {
                second: token.expiry,
                autoRenewAccount: address(token.auto_renew_account),
                autoRenewPeriod: token.auto_renew_period.unwrap_or_default(),
            },
        },
        totalSupply: token.total_supply,
        deleted: token.deleted,
        defaultKyc: false,
        paused: token.paused,
        fixedFees: Vec::new(),
        fractionalFees: Vec::new(),
        royaltyFees: Vec::new(),
        ledgerId: format!("0x{}", hex::encode(LEDGER_ID)),
    };
    token
        .custom_fees
        .iter()
        .for_each(|it| add_fee(&mut info, it));
    info
}

/// A list of keys has no form here, and shows as no key.
fn key_value(key: &Option<pb::Key>) -> KeyValue {
    let contract = |id: &pb::ContractId| match &id.contract {
        Some(pb::contract_id::Contract::EvmAddress(bytes)) => {
            Address::try_from(&bytes[..]).unwrap_or_default()
        }
        _ => address(id.num()),
    };
    let mut value = KeyValue::default();
    match key.as_ref().and_then(|key| key.key.as_ref()) {
        Some(Kind::ContractId(id)) => value.contractId = contract(id),
        Some(Kind::DelegatableContractId(id)) => value.delegatableContractId = contract(id),
        Some(Kind::Ed25519(bytes)) => value.ed25519 = bytes.clone().into(),
        Some(Kind::EcdsaSecp256k1(bytes)) => value.ecdsa = bytes.clone().into(),
        _ => {}
    }
    value
}

fn add_fee(info: &mut TokenInfo, fee: &pb::CustomFee) {
    let collector = address(fee.fee_collector_account_id.num());
    match fee.fee {
        Some(Fee::FixedFee(fee)) => info.fixedFees.push(FixedFee {
            amount: fee.amount,
            token: address(fee.denominating_token_id.num()),
            inHbar: fee.denominating_token_id.is_none(),
            inOwnToken: false,
            collector,
        }),
        Some(Fee::FractionalFee(fee)) => {
            let fraction = fee.fractional_amount.unwrap_or_default();
            info.fractionalFees.push(FractionalFee {
                numerator: fraction.numerator,
                denominator: fraction.denominator,
                minimum: fee.minimum_amount,
                maximum: fee.maximum_amount,
                netOfTransfers: fee.net_of_transfers,
                collector,
            });
        }
        Some(Fee::RoyaltyFee(fee)) => {
            let fraction = fee.exchange_value_fraction.unwrap_or_default();
            let fallback = fee.fallback_fee.unwrap_or_default();
            info.royaltyFees.push(RoyaltyFee {
                numerator: fraction.numerator,
                denominator: fraction.denominator,
                fallbackAmount: fallback.amount,
                fallbackToken: address(fallback.denominating_token_id.num()),
                inHbar: fallback.denominating_token_id.is_none(),
                collector,
            });
        }
        None => {}
    }
}
