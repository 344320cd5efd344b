//! A list's transactions taken apart and put together.

use super::{Body, Data, pb};

/// The statuses for which one row of a transfer may be to blame.
const ROW_FAILURES: [&str; 15] = [
    "ACCOUNT_DELETED",
    "ACCOUNT_EXPIRED_AND_PENDING_REMOVAL",
    "ACCOUNT_FROZEN_FOR_TOKEN",
    "ACCOUNT_KYC_NOT_GRANTED_FOR_TOKEN",
    "ACCOUNT_REPEATED_IN_ACCOUNT_AMOUNTS",
    "INVALID_ACCOUNT_ID",
    "INVALID_ALIAS_KEY",
    "INVALID_NFT_ID",
    "INVALID_RECEIVING_NODE_ACCOUNT",
    // An account may take nothing without its own signature.
    "INVALID_SIGNATURE",
    "NO_REMAINING_AUTOMATIC_ASSOCIATIONS",
    "PENDING_NFT_AIRDROP_ALREADY_EXISTS",
    "SENDER_DOES_NOT_OWN_NFT_SERIAL_NO",
    "TOKEN_NOT_ASSOCIATED_TO_ACCOUNT",
    "TRANSFER_TO_FEE_COLLECTION_ACCOUNT_NOT_ALLOWED",
];

pub(crate) fn may_blame_a_row(status: &str) -> bool {
    ROW_FAILURES.contains(&status)
}

/// One transaction for each receiver of `body`, in its order, which share its maximum fee. `None`
/// unless it is a transfer or airdrop of one asset from one account.
pub(crate) fn by_row(body: &Body) -> Option<Vec<Body>> {
    let transfer = |account_amounts, token_transfers| {
        Data::CryptoTransfer(pb::CryptoTransferTransactionBody {
            transfers: Some(pb::TransferList { account_amounts }),
            token_transfers,
        })
    };
    let parts: Vec<_> = match body.data.as_ref()? {
        Data::CryptoTransfer(whole) => {
            let hbar = whole.transfers.as_ref();
            let hbar = hbar.map_or(&[][..], |list| &list.account_amounts);
            match (hbar, &whole.token_transfers[..]) {
                (hbar, []) => pairs(hbar)?.map(|it| transfer(it, Vec::new())).collect(),
                ([], [list]) => (token_rows(list)?.into_iter())
                    .map(|it| transfer(Vec::new(), vec![it]))
                    .collect(),
                _ => return None,
            }
        }
        Data::TokenAirdrop(whole) => {
            let [list] = &whole.token_transfers[..] else {
                return None;
            };
            let airdrop = |list| {
                Data::TokenAirdrop(pb::TokenAirdropTransactionBody {
                    token_transfers: vec![list],
                })
            };
            token_rows(list)?.into_iter().map(airdrop).collect()
        }
        _ => return None,
    };
    let transaction_fee = body.transaction_fee.checked_div(parts.len() as u64)?;
    let part = |data| Body {
        data: Some(data),
        transaction_fee,
        ..body.clone()
    };
    Some(parts.into_iter().map(part).collect())
}

fn token_rows(list: &pb::TokenTransferList) -> Option<Vec<pb::TokenTransferList>> {
    let row = |transfers, nft_transfers| pb::TokenTransferList {
        transfers,
        nft_transfers,
        ..*list
    };
    match (&list.transfers[..], &list.nft_transfers[..]) {
        (entries, []) => Some(pairs(entries)?.map(|it| row(it, Vec::new())).collect()),
        ([], nfts) => Some((nfts.iter().map(|it| row(Vec::new(), vec![it.clone()]))).collect()),
        _ => None,
    }
}

/// Each credit, with a debit of as much from the one sender.
fn pairs(entries: &[pb::AccountAmount]) -> Option<impl Iterator<Item = Vec<pb::AccountAmount>>> {
    let mut debits = entries.iter().filter(|entry| entry.amount < 0);
    let (debit, None) = (debits.next()?, debits.next()) else {
        return None;
    };
    let credits = entries.iter().filter(|entry| entry.amount > 0);
    Some(credits.map(|credit| {
        let debit = pb::AccountAmount {
            amount: -credit.amount,
            ..debit.clone()
        };
        vec![debit, credit.clone()]
    }))
}

/// `bodies` with each run of NFT mints of one token as one, however long.
pub(crate) fn with_mints_joined(bodies: &[Body]) -> Vec<Body> {
    let mut joined = Vec::<Body>::new();
    for body in bodies {
        let last = joined.last_mut().filter(|last| last.memo == body.memo);
        match (last.and_then(|it| it.data.as_mut()), &body.data) {
            (Some(Data::TokenMint(all)), Some(Data::TokenMint(more)))
                if all.token == more.token && all.amount == 0 && more.amount == 0 =>
            {
                all.metadata.extend_from_slice(&more.metadata);
            }
            _ => joined.push(body.clone()),
        }
    }
    joined
}
