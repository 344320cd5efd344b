//! The transfers of the token service and of a token's own address.

use alloy_primitives::{Address, U256};
use alloy_sol_types::{SolValue, sol};

use super::call::{Answer, Call, MALFORMED, Stop, code, narrow, token_id};
use crate::handling::Signer;
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::{Outcome, Status};
use crate::pb::{self, transaction_body::Data};

/// No account up to this number takes tokens or HBAR from a contract.
const LAST_RESERVED: Num = 750;

sol! {
    struct Amount { address account; int64 amount; bool isApproval; }
    struct Nft { address from; address to; int64 serial; bool isApproval; }
    struct HbarList { Amount[] transfers; }
    struct TokenList { address token; Amount[] transfers; Nft[] nfts; }

    struct OldAmount { address account; int64 amount; }
    struct OldNft { address from; address to; int64 serial; }
    struct OldTokenList { address token; OldAmount[] transfers; OldNft[] nfts; }

    interface Transfers {
        function cryptoTransfer(HbarList hbar, TokenList[] tokens);
        function cryptoTransfer(OldTokenList[] tokens);
        function transferToken(address token, address from, address to, int64 amount);
        function transferTokens(address token, address[] accounts, int64[] amounts);
        function transferNFT(address token, address from, address to, int64 serial);
        function transferNFTs(address token, address[] from, address[] to, int64[] serials);
        function transferFrom(address token, address from, address to, uint256 amount);
        function transferFromNFT(address token, address from, address to, uint256 serial);
    }

    interface Erc20 {
        event Transfer(address indexed from, address indexed to, uint256 value);
    }

    interface Erc721 {
        event Transfer(address indexed from, address indexed to, uint256 indexed serial);
    }
}

pub(super) use Transfers::TransfersCalls;

/// One amount, or one NFT, from one account to another.
pub(super) struct Move {
    pub token: Address,
    pub is_nft: bool,
    pub from: Address,
    pub to: Address,
    /// An amount or a serial number.
    pub value: U256,
    pub by_allowance: bool,
}

fn amount(account: Address, amount: i64) -> Amount {
    Amount {
        account,
        amount,
        isApproval: false,
    }
}

fn nft(from: Address, to: Address, serial: i64) -> Nft {
    Nft {
        from,
        to,
        serial,
        isApproval: false,
    }
}

fn list(token: Address, transfers: Vec<Amount>, nfts: Vec<Nft>) -> TokenList {
    TokenList {
        token,
        transfers,
        nfts,
    }
}

pub(super) fn answer(call: &mut Call) -> Answer {
    use TransfersCalls as F;
    let spend = |token, is_nft, from, to, value| Move {
        token,
        is_nft,
        from,
        to,
        value,
        by_allowance: true,
    };
    let outcome = match call.function()? {
        F::cryptoTransfer_0(it) => classic(call, it.hbar.transfers, it.tokens),
        F::cryptoTransfer_1(it) => {
            let lists = it.tokens.into_iter().map(|old| {
                let amounts = old.transfers.iter().map(|it| amount(it.account, it.amount));
                let nfts = old.nfts.iter().map(|it| nft(it.from, it.to, it.serial));
                list(old.token, amounts.collect(), nfts.collect())
            });
            classic(call, Vec::new(), lists.collect())
        }
        F::transferToken(it) if it.amount >= 0 => {
            let amounts = vec![amount(it.from, -it.amount), amount(it.to, it.amount)];
            classic(call, Vec::new(), vec![list(it.token, amounts, Vec::new())])
        }
        F::transferTokens(it) if it.accounts.len() == it.amounts.len() => {
            let pairs = it.accounts.into_iter().zip(it.amounts);
            let amounts = pairs.map(|(account, it)| amount(account, it)).collect();
            classic(call, Vec::new(), vec![list(it.token, amounts, Vec::new())])
        }
        F::transferNFT(it) => {
            let nfts = vec![nft(it.from, it.to, it.serial)];
            classic(call, Vec::new(), vec![list(it.token, Vec::new(), nfts)])
        }
        F::transferNFTs(it) if [it.from.len(), it.to.len()] == [it.serials.len(); 2] => {
            let triples = it.from.into_iter().zip(it.to).zip(it.serials);
            let nfts = triples.map(|((from, to), it)| nft(from, to, it)).collect();
            classic(call, Vec::new(), vec![list(it.token, Vec::new(), nfts)])
        }
        F::transferFrom(it) => send(call, &spend(it.token, false, it.from, it.to, it.amount)),
        F::transferFromNFT(it) => send(call, &spend(it.token, true, it.from, it.to, it.serial)),
        F::transferToken(_) | F::transferTokens(_) | F::transferNFTs(_) => Err(MALFORMED),
    }?;
    Ok(code(outcome).abi_encode())
}

/// The transfers that have an ERC's shape. Only these leave a log.
pub(super) fn send(call: &mut Call, it: &Move) -> Result<Outcome, Stop> {
    let Move {
        from, to, value, ..
    } = *it;
    let number = narrow(value)?;
    let mut moves = list(it.token, Vec::new(), Vec::new());
    if it.is_nft {
        moves.nfts.push(Nft {
            isApproval: it.by_allowance,
            ..nft(from, to, number)
        });
    } else {
        let debit = Amount {
            isApproval: it.by_allowance,
            ..amount(from, -number)
        };
        moves.transfers = vec![amount(to, number), debit];
    }
    let outcome = dispatch(call, &[], &[moves])?;
    match (outcome, it.is_nft) {
        (Ok(()), false) => call.log(it.token, &Erc20::Transfer { from, to, value }),
        (Ok(()), true) => {
            let serial = value;
            call.log(it.token, &Erc721::Transfer { from, to, serial });
        }
        (Err(_), _) => {}
    }
    Ok(outcome)
}

/// A debit that the caller cannot sign for is tried as the spending of an allowance.
fn classic(call: &mut Call, hbar: Vec<Amount>, lists: Vec<TokenList>) -> Result<Outcome, Stop> {
    let mut hbar = net(hbar)?;
    let mut merged: Vec<TokenList> = Vec::new();
    for list in lists {
        match merged.iter_mut().find(|first| first.token == list.token) {
            Some(first) => {
                let amounts = first.transfers.drain(..).chain(list.transfers).collect();
                first.transfers = net(amounts)?;
                first.nfts.extend(list.nfts);
            }
            None => merged.push(list),
        }
    }

    let keys = call.contract_keys();
    let needs_allowance = |owner| {
        call.account(owner).is_some_and(|owner| {
            owner.num != call.caller.num && !Signer::of(&owner).has_signed(&keys)
        })
    };
    let tokens = merged.iter_mut().flat_map(|list| &mut list.transfers);
    for debit in tokens.chain(&mut hbar).filter(|entry| entry.amount < 0) {
        debit.isApproval |= needs_allowance(debit.account);
    }
    for nft in merged.iter_mut().flat_map(|list| &mut list.nfts) {
        nft.isApproval |= needs_allowance(nft.from);
    }
    dispatch(call, &hbar, &merged)
}

/// One entry for each account.
fn net(entries: Vec<Amount>) -> Result<Vec<Amount>, Stop> {
    let mut sums: Vec<Amount> = Vec::new();
    for entry in entries {
        match sums.iter_mut().find(|sum| sum.account == entry.account) {
            Some(sum) => {
                sum.amount = sum.amount.checked_add(entry.amount).ok_or(MALFORMED)?;
                sum.isApproval |= entry.isApproval;
            }
            None => sums.push(entry),
        }
    }
    Ok(sums)
}

fn dispatch(call: &mut Call, hbar: &[Amount], lists: &[TokenList]) -> Result<Outcome, Stop> {
    let amounts = |entries: &[Amount]| {
        let entry = |entry: &Amount| pb::AccountAmount {
            account_id: call.account_id(entry.account),
            amount: entry.amount,
            is_approval: entry.isApproval,
            ..Default::default()
        };
        entries.iter().map(entry).collect()
    };
    let nft = |nft: &Nft| pb::NftTransfer {
        sender_account_id: call.account_id(nft.from),
        receiver_account_id: call.account_id(nft.to),
        serial_number: nft.serial,
        is_approval: nft.isApproval,
        ..Default::default()
    };
    let list = |list: &TokenList| pb::TokenTransferList {
        token: token_id(list.token),
        transfers: amounts(&list.transfers),
        nft_transfers: list.nfts.iter().map(nft).collect(),
        expected_decimals: None,
    };
    let data = Data::CryptoTransfer(pb::CryptoTransferTransactionBody {
        transfers: (!hbar.is_empty()).then(|| pb::TransferList {
            account_amounts: amounts(hbar),
        }),
        token_transfers: lists.iter().map(list).collect(),
    });

    let entries = lists.iter().flat_map(|list| &list.transfers).chain(hbar);
    let credited = entries.filter(|it| it.amount > 0).map(|it| it.account);
    let given = lists.iter().flat_map(|list| &list.nfts).map(|it| it.to);
    let unfit = credited.chain(given).find_map(|receiver| {
        let num = call.account_id(receiver).num()?;
        (num <= LAST_RESERVED).then_some(num)
    });
    match unfit {
        None => Ok(call.dispatch(data)?.map(drop)),
        // A long-zero address that names no account cannot become one.
        Some(0) => {
            call.preempt(data, Status::InvalidAliasKey)?;
            Ok(Err(Status::InvalidAliasKey))
        }
        Some(_) => {
            call.preempt(data, Status::InvalidReceivingNodeAccount)?;
            Err(Stop::Failed(Status::InvalidReceivingNodeAccount))
        }
    }
}
