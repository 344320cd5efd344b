//! Transfer lists as they arrive: whether they are well formed, and who must sign them.

use crate::handling::{Signers, rules};
use crate::ledger::ids::{alias_of, long_zero_num};
use crate::ledger::keys;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb::{self, custom_fee::Fee};

pub(super) fn check_amounts(entries: &[pb::AccountAmount], unbalanced: Status) -> Outcome {
    for entry in entries {
        ensure(entry.hook_call.is_none(), Status::NotSupported)?;
        ensure(
            entry
                .account_id
                .as_ref()
                .is_some_and(|id| id.account.is_some()),
            Status::InvalidAccountId,
        )?;
    }
    // An account may appear once for itself and once under an allowance.
    let accounts = entries
        .iter()
        .map(|entry| (&entry.account_id, entry.is_approval));
    rules::distinct(accounts, Status::AccountRepeatedInAccountAmounts)?;
    ensure(
        entries
            .iter()
            .map(|entry| i128::from(entry.amount))
            .sum::<i128>()
            == 0,
        unbalanced,
    )
}

pub(crate) fn check_token_lists(lists: &[pb::TokenTransferList]) -> Outcome {
    for list in lists {
        ensure(list.token.is_some(), Status::InvalidTokenId)?;
        check_amounts(&list.transfers, Status::TransfersNotZeroSumForToken)?;
        for nft in &list.nft_transfers {
            let uses_hooks = nft.sender_allowance_hook_call.is_some()
                || nft.receiver_allowance_hook_call.is_some();
            ensure(!uses_hooks, Status::NotSupported)?;
            ensure(nft.serial_number > 0, Status::InvalidTokenNftSerialNumber)?;
            ensure(
                nft.sender_account_id.is_some() && nft.receiver_account_id.is_some(),
                Status::InvalidTransferAccountId,
            )?;
            ensure(
                nft.sender_account_id != nft.receiver_account_id,
                Status::AccountRepeatedInAccountAmounts,
            )?;
        }
        ensure(
            !list.transfers.is_empty() || !list.nft_transfers.is_empty(),
            Status::EmptyTokenTransferAccountAmounts,
        )?;
        ensure(
            list.transfers.is_empty() || list.nft_transfers.is_empty(),
            Status::InvalidAccountAmounts,
        )?;
    }
    rules::distinct(
        lists.iter().map(|list| list.token),
        Status::TokenIdRepeatedInTokenList,
    )
}

/// `receivers_sign` is false for an airdrop, which waits for a receiver instead.
pub(crate) fn token_list_signers(
    signers: &mut Signers,
    lists: &[pb::TokenTransferList],
    receivers_sign: bool,
) -> Outcome {
    for list in lists {
        signers.state.token(&list.token)?;
        amount_signers(signers, &list.transfers, receivers_sign)?;
        for nft in &list.nft_transfers {
            sender(signers, &nft.sender_account_id, nft.is_approval)?;
            receiver(signers, &nft.receiver_account_id, receivers_sign)?;
        }
    }
    Ok(())
}

pub(super) fn amount_signers(
    signers: &mut Signers,
    entries: &[pb::AccountAmount],
    receivers_sign: bool,
) -> Outcome {
    entries.iter().try_for_each(|entry| match entry.amount {
        ..0 => sender(signers, &entry.account_id, entry.is_approval),
        0 => signers
            .state
            .find_account(&entry.account_id)
            .map(drop)
            .ok_or(Status::InvalidAccountId),
        1.. => receiver(signers, &entry.account_id, receivers_sign),
    })
}

/// Whoever gets an NFT for nothing pays its fallback fee, and so must sign.
pub(super) fn fallback_fee_signers(
    signers: &mut Signers,
    body: &pb::CryptoTransferTransactionBody,
) -> Outcome {
    let amounts = super::hbar_entries(body)
        .iter()
        .chain(body.token_transfers.iter().flat_map(|list| &list.transfers));
    let is_paid = |seller: &Option<pb::AccountId>| {
        amounts
            .clone()
            .any(|entry| entry.amount > 0 && entry.account_id == *seller)
    };
    for list in body
        .token_transfers
        .iter()
        .filter(|list| !list.nft_transfers.is_empty())
    {
        let token = signers.state.token(&list.token)?;
        let has_fallback = |fee: &pb::CustomFee| matches!(fee.fee, Some(Fee::RoyaltyFee(royalty)) if royalty.fallback_fee.is_some());
        if !token.custom_fees.iter().any(has_fallback) {
            continue;
        }
        for nft in list
            .nft_transfers
            .iter()
            .filter(|nft| !is_paid(&nft.sender_account_id))
        {
            if let Some(seller) = signers.state.find_account(&nft.sender_account_id)
                && let Some(buyer) = signers.state.find_account(&nft.receiver_account_id)
                && ![seller.num, buyer.num].contains(&token.treasury)
            {
                signers.owner_of(&buyer);
            }
        }
    }
    Ok(())
}

fn sender(signers: &mut Signers, id: &Option<pb::AccountId>, by_allowance: bool) -> Outcome {
    let account = signers
        .state
        .find_account(id)
        .ok_or(Status::InvalidAccountId)?;
    ensure(
        !account.key.as_ref().is_some_and(keys::is_empty),
        Status::InvalidAccountId,
    )?;
    if !by_allowance {
        signers.owner_of(&account);
    }
    Ok(())
}

fn receiver(signers: &mut Signers, id: &Option<pb::AccountId>, signs: bool) -> Outcome {
    let Some(account) = signers.state.find_account(id) else {
        let can_be_created = id
            .as_ref()
            .and_then(alias_of)
            .is_some_and(|alias| long_zero_num(alias).is_none());
        return ensure(can_be_created, Status::InvalidAccountId);
    };
    if signs && account.receiver_sig_required {
        signers.owner_of(&account);
    }
    Ok(())
}
