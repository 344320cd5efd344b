//! Short ways to write the bodies that the account, token and schedule tests send.

mod helpers;

use crate::network::*;

pub(crate) use End::{Receipt, Refused};
pub(crate) use pb::custom_fee::Fee;

/// The signer who holds every role of the tests' tokens.
pub(crate) const ROLES: i64 = 1011;
pub(crate) const SUPPLY: i64 = 1_000_000;

pub(crate) fn token(num: i64) -> Option<pb::TokenId> {
    Some(pb::TokenId {
        token_num: num,
        ..Default::default()
    })
}

pub(crate) fn alias(bytes: Vec<u8>) -> Option<pb::AccountId> {
    Some(pb::AccountId {
        account: Some(pb::account_id::Account::Alias(bytes)),
        ..Default::default()
    })
}

pub(crate) fn threshold(
    threshold: u32,
    keys: impl IntoIterator<Item = Option<pb::Key>>,
) -> Option<pb::Key> {
    let keys = Some(pb::KeyList {
        keys: keys.into_iter().flatten().collect(),
    });
    Some(pb::Key {
        key: Some(pb::key::Key::ThresholdKey(pb::ThresholdKey {
            threshold,
            keys,
        })),
    })
}

pub(crate) fn key_list(keys: impl IntoIterator<Item = Option<pb::Key>>) -> Option<pb::Key> {
    let keys = keys.into_iter().flatten().collect();
    Some(pb::Key {
        key: Some(pb::key::Key::KeyList(pb::KeyList { keys })),
    })
}

/// With 100 HBAR and no automatic associations.
pub(crate) fn plain_account() -> pb::CryptoCreateTransactionBody {
    pb::CryptoCreateTransactionBody {
        key: key(OPERATOR),
        initial_balance: 100 * HBAR as u64,
        auto_renew_period: Some(pb::Duration { seconds: 7_776_000 }),
        ..Default::default()
    }
}

pub(crate) fn delete_account(num: i64, heir: i64) -> Data {
    Data::CryptoDelete(pb::CryptoDeleteTransactionBody {
        delete_account_id: account(num),
        transfer_account_id: account(heir),
    })
}

/// The operator is its treasury, and it has every key but a KYC key.
pub(crate) fn fungible() -> pb::TokenCreateTransactionBody {
    pb::TokenCreateTransactionBody {
        name: "Test Token".into(),
        symbol: "TT".into(),
        decimals: 2,
        initial_supply: SUPPLY as u64,
        treasury: account(OPERATOR),
        admin_key: key(ROLES),
        supply_key: key(ROLES),
        freeze_key: key(ROLES),
        wipe_key: key(ROLES),
        pause_key: key(ROLES),
        fee_schedule_key: key(ROLES),
        metadata_key: key(ROLES),
        ..Default::default()
    }
}

pub(crate) fn collection() -> pb::TokenCreateTransactionBody {
    pb::TokenCreateTransactionBody {
        token_type: pb::TokenType::NonFungibleUnique.into(),
        decimals: 0,
        initial_supply: 0,
        ..fungible()
    }
}

pub(crate) fn mint(num: i64, amount: u64, nfts: u8) -> Data {
    Data::TokenMint(pb::TokenMintTransactionBody {
        token: token(num),
        amount,
        metadata: (0..nfts).map(|index| vec![index]).collect(),
    })
}

pub(crate) fn burn(num: i64, amount: u64, serials: &[i64]) -> Data {
    Data::TokenBurn(pb::TokenBurnTransactionBody {
        token: token(num),
        amount,
        serial_numbers: serials.to_vec(),
    })
}

pub(crate) fn wipe(num: i64, holder: i64, amount: u64, serials: &[i64]) -> Data {
    Data::TokenWipe(pb::TokenWipeAccountTransactionBody {
        token: token(num),
        account: account(holder),
        amount,
        serial_numbers: serials.to_vec(),
    })
}

pub(crate) fn associate(holder: i64, num: i64) -> Data {
    Data::TokenAssociate(pb::TokenAssociateTransactionBody {
        account: account(holder),
        tokens: token(num).into_iter().collect(),
    })
}

pub(crate) fn dissociate(holder: i64, num: i64) -> Data {
    Data::TokenDissociate(pb::TokenDissociateTransactionBody {
        account: account(holder),
        tokens: token(num).into_iter().collect(),
    })
}

pub(crate) fn freeze(num: i64, holder: i64, frozen: bool) -> Data {
    let (token, account) = (token(num), account(holder));
    match frozen {
        true => Data::TokenFreeze(pb::TokenFreezeAccountTransactionBody { token, account }),
        false => Data::TokenUnfreeze(pb::TokenUnfreezeAccountTransactionBody { token, account }),
    }
}

pub(crate) fn kyc(num: i64, holder: i64, granted: bool) -> Data {
    let (token, account) = (token(num), account(holder));
    match granted {
        true => Data::TokenGrantKyc(pb::TokenGrantKycTransactionBody { token, account }),
        false => Data::TokenRevokeKyc(pb::TokenRevokeKycTransactionBody { token, account }),
    }
}

pub(crate) fn pause(num: i64, paused: bool) -> Data {
    match paused {
        true => Data::TokenPause(pb::TokenPauseTransactionBody { token: token(num) }),
        false => Data::TokenUnpause(pb::TokenUnpauseTransactionBody { token: token(num) }),
    }
}

pub(crate) fn delete_token(num: i64) -> Data {
    Data::TokenDeletion(pb::TokenDeleteTransactionBody { token: token(num) })
}

pub(crate) fn units(num: i64, entries: &[(i64, i64)]) -> pb::TokenTransferList {
    pb::TokenTransferList {
        token: token(num),
        transfers: amounts(entries),
        ..Default::default()
    }
}

pub(crate) fn nft(num: i64, serial: i64, from: i64, to: i64) -> pb::TokenTransferList {
    let transfer = pb::NftTransfer {
        sender_account_id: account(from),
        receiver_account_id: account(to),
        serial_number: serial,
        ..Default::default()
    };
    pb::TokenTransferList {
        token: token(num),
        nft_transfers: vec![transfer],
        ..Default::default()
    }
}

pub(crate) fn transfer(hbar: &[(i64, i64)], lists: impl Into<Vec<pb::TokenTransferList>>) -> Data {
    Data::CryptoTransfer(pb::CryptoTransferTransactionBody {
        token_transfers: lists.into(),
        ..hbar_transfer(amounts(hbar))
    })
}

pub(crate) fn give(num: i64, from: i64, to: i64, amount: i64) -> Data {
    transfer(&[], [units(num, &[(from, -amount), (to, amount)])])
}

/// Makes every debit of a transfer spend an allowance.
pub(crate) fn by_allowance(mut data: Data) -> Data {
    let Data::CryptoTransfer(body) = &mut data else {
        panic!("not a transfer")
    };
    let hbar = body
        .transfers
        .iter_mut()
        .flat_map(|list| &mut list.account_amounts);
    let tokens = body.token_transfers.iter_mut().flat_map(|list| {
        list.nft_transfers
            .iter_mut()
            .for_each(|nft| nft.is_approval = true);
        &mut list.transfers
    });
    hbar.chain(tokens)
        .for_each(|entry| entry.is_approval = entry.amount < 0);
    data
}

/// Of a token, or of HBAR for `None`.
pub(crate) fn approve(num: Option<i64>, owner: i64, spender: i64, amount: i64) -> Data {
    let (owner, spender) = (account(owner), account(spender));
    let mut body = pb::CryptoApproveAllowanceTransactionBody::default();
    match num {
        Some(num) => body.token_allowances.push(pb::TokenAllowance {
            token_id: token(num),
            owner,
            spender,
            amount,
        }),
        None => body.crypto_allowances.push(pb::CryptoAllowance {
            owner,
            spender,
            amount,
        }),
    }
    Data::CryptoApproveAllowance(body)
}

/// Of all serials if none is listed.
pub(crate) fn approve_nfts(num: i64, owner: i64, spender: i64, serials: &[i64]) -> Data {
    let grant = pb::NftAllowance {
        token_id: token(num),
        owner: account(owner),
        spender: account(spender),
        serial_numbers: serials.to_vec(),
        approved_for_all: serials.is_empty().then_some(true),
        delegating_spender: None,
    };
    Data::CryptoApproveAllowance(pb::CryptoApproveAllowanceTransactionBody {
        nft_allowances: vec![grant],
        ..Default::default()
    })
}

pub(crate) fn airdrop(list: pb::TokenTransferList) -> Data {
    Data::TokenAirdrop(pb::TokenAirdropTransactionBody {
        token_transfers: vec![list],
    })
}

fn nft_id(num: i64, serial_number: i64) -> pb::NftId {
    pb::NftId {
        token_id: token(num),
        serial_number,
    }
}

/// Serial 0 is a fungible token.
pub(crate) fn pending(num: i64, serial: i64, from: i64, to: i64) -> pb::PendingAirdropId {
    use pb::pending_airdrop_id::TokenReference::{FungibleTokenType, NonFungibleToken};
    let token_reference = if serial == 0 {
        token(num).map(FungibleTokenType)
    } else {
        Some(NonFungibleToken(nft_id(num, serial)))
    };
    pb::PendingAirdropId {
        sender_id: account(from),
        receiver_id: account(to),
        token_reference,
    }
}

pub(crate) fn claim(id: pb::PendingAirdropId) -> Data {
    Data::TokenClaimAirdrop(pb::TokenClaimAirdropTransactionBody {
        pending_airdrops: vec![id],
    })
}

pub(crate) fn cancel(id: pb::PendingAirdropId) -> Data {
    Data::TokenCancelAirdrop(pb::TokenCancelAirdropTransactionBody {
        pending_airdrops: vec![id],
    })
}

/// Serial 0 is a fungible token.
pub(crate) fn reject(num: i64, serial: i64, owner: i64) -> Data {
    use pb::token_reference::TokenIdentifier::{FungibleToken, Nft};
    let token_identifier = if serial == 0 {
        token(num).map(FungibleToken)
    } else {
        Some(Nft(nft_id(num, serial)))
    };
    Data::TokenReject(pb::TokenRejectTransactionBody {
        owner: account(owner),
        rejections: vec![pb::TokenReference { token_identifier }],
    })
}

pub(crate) fn fee(collector: i64, fee: Fee) -> pb::CustomFee {
    pb::CustomFee {
        fee: Some(fee),
        fee_collector_account_id: account(collector),
        all_collectors_are_exempt: false,
    }
}

pub(crate) fn fixed(amount: i64, denomination: Option<i64>) -> Fee {
    Fee::FixedFee(pb::FixedFee {
        amount,
        denominating_token_id: denomination.and_then(token),
    })
}

pub(crate) fn percent(
    numerator: i64,
    (minimum_amount, maximum_amount): (i64, i64),
    net_of_transfers: bool,
) -> Fee {
    let fractional_amount = Some(pb::Fraction {
        numerator,
        denominator: 100,
    });
    Fee::FractionalFee(pb::FractionalFee {
        fractional_amount,
        minimum_amount,
        maximum_amount,
        net_of_transfers,
    })
}

pub(crate) fn royalty(percent: i64, fallback_tinybars: Option<i64>) -> Fee {
    Fee::RoyaltyFee(pb::RoyaltyFee {
        exchange_value_fraction: Some(pb::Fraction {
            numerator: percent,
            denominator: 100,
        }),
        fallback_fee: fallback_tinybars.map(|amount| pb::FixedFee {
            amount,
            denominating_token_id: None,
        }),
    })
}

pub(crate) fn schedule(data: Data) -> pb::ScheduleCreateTransactionBody {
    use pb::schedulable_transaction_body::Data as Schedulable;
    let data = match data {
        Data::CryptoTransfer(body) => Schedulable::CryptoTransfer(body),
        Data::TokenMint(body) => Schedulable::TokenMint(body),
        Data::TokenAssociate(body) => Schedulable::TokenAssociate(body),
        other => panic!("{other:?}"),
    };
    let body = pb::SchedulableTransactionBody {
        transaction_fee: 10 * HBAR as u64,
        data: Some(data),
        ..Default::default()
    };
    pb::ScheduleCreateTransactionBody {
        scheduled_transaction_body: Some(body),
        ..Default::default()
    }
}

pub(crate) fn sign_schedule(schedule_num: i64) -> Data {
    Data::ScheduleSign(pb::ScheduleSignTransactionBody {
        schedule_id: Some(pb::ScheduleId {
            schedule_num,
            ..Default::default()
        }),
    })
}

/// So many tinybars to each of so many EVM addresses that no account has at genesis.
pub(crate) fn pay_new_addresses(tinybars: i64, count: u8) -> Data {
    let mut entries = amounts(&[(OPERATOR, -tinybars * i64::from(count))]);
    entries.extend((1..=count).map(|byte| pb::AccountAmount {
        account_id: alias(vec![byte; 20]),
        amount: tinybars,
        ..Default::default()
    }));
    Data::CryptoTransfer(hbar_transfer(entries))
}
