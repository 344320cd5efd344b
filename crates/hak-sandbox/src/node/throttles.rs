//! Hedera's limits on transactions a second. Each node enforces an equal share of them.

use std::collections::HashSet;

use crate::ledger::bucket::Bucket;
use crate::ledger::ids::{Num, alias_of};
use crate::ledger::time::{Nanos, SECOND};
use crate::ledger::{Outcome, Status, ensure};
use crate::pb::{self, transaction_body::Data};
use crate::pricing::has_high_volume_price;
use crate::services::consensus::Submission;
use crate::store::State;

/// The system's accounts, up to this one, are never throttled.
const LAST_EXEMPT_PAYER: Num = 100;

/// Several kinds of transaction draw on each, at rates of their own.
#[derive(Clone, Copy)]
enum Limit {
    Throughput = 0,
    Files = 1,
    Creations = 2,
    HighVolume = 3,
}

impl Limit {
    /// For how long unused capacity is saved.
    fn burst(self) -> Nanos {
        match self {
            Self::Throughput | Self::Creations => 15 * SECOND,
            Self::Files => 3 * SECOND,
            Self::HighVolume => SECOND,
        }
    }
}

/// The limits that a kind draws on, each with how many of that kind the whole network takes a second.
type Rates = &'static [(Limit, i64)];

const ACCOUNT_CREATION: Rates = &[(Limit::Throughput, 10_500), (Limit::Creations, 2)];
const HIGH_VOLUME: Rates = &[(Limit::HighVolume, 10_000)];

fn rates(data: &Data) -> Rates {
    use Limit::{Creations, Files, Throughput};
    match data {
        Data::CryptoCreateAccount(_) => ACCOUNT_CREATION,
        Data::ConsensusCreateTopic(_) => &[(Throughput, 10_500), (Creations, 5)],
        Data::ScheduleCreate(_) => &[(Throughput, 10_500), (Creations, 100)],
        Data::TokenCreation(_) | Data::TokenAssociate(_) | Data::TokenAirdrop(_) => {
            &[(Throughput, 3000), (Creations, 100)]
        }
        Data::FileCreate(_) | Data::FileAppend(_) | Data::FileUpdate(_) | Data::FileDelete(_) => {
            &[(Throughput, 13), (Files, 10)]
        }
        Data::ScheduleSign(_) => &[(Throughput, 100)],
        Data::TokenMint(_) => &[(Throughput, 125)],
        Data::ContractCall(_) | Data::ContractCreateInstance(_) => &[(Throughput, 350)],
        Data::TokenUpdate(_)
        | Data::TokenUpdateNfts(_)
        | Data::TokenFeeScheduleUpdate(_)
        | Data::TokenDeletion(_)
        | Data::TokenPause(_)
        | Data::TokenUnpause(_)
        | Data::TokenFreeze(_)
        | Data::TokenUnfreeze(_)
        | Data::TokenGrantKyc(_)
        | Data::TokenRevokeKyc(_)
        | Data::TokenBurn(_)
        | Data::TokenWipe(_)
        | Data::TokenDissociate(_)
        | Data::TokenReject(_)
        | Data::TokenClaimAirdrop(_)
        | Data::TokenCancelAirdrop(_) => &[(Throughput, 3000)],
        _ => &[(Throughput, 10_500)],
    }
}

/// Takes a transaction's capacity from a node, if the throttles are on. A batch takes that of all
/// that it holds too, or none.
pub(super) fn admit(state: &mut State, submission: &Submission, node: Num, now: Nanos) -> Outcome {
    let start = state.savepoint();
    submission
        .with_inner()
        .try_for_each(|each| admit_one(state, each, node, now))
        .inspect_err(|_| state.rollback(start))
}

fn admit_one(state: &mut State, submission: &Submission, node: Num, now: Nanos) -> Outcome {
    let (settings, body) = (state.settings(), &submission.body);
    let applies = settings.throttles && submission.payer > LAST_EXEMPT_PAYER;
    let Some(data) = body.data.as_ref().filter(|_| applies) else {
        return Ok(());
    };
    let (rates, count) = match new_accounts(state, data) {
        0 if body.high_volume && has_high_volume_price(data) => (HIGH_VOLUME, 1),
        0 => (rates(data), 1),
        accounts if body.high_volume => (HIGH_VOLUME, accounts),
        accounts => (ACCOUNT_CREATION, accounts),
    };
    let nodes = settings.roster().accounts().len() as i64;
    let amounts = rates.iter().map(|&(limit, per_second)| {
        let bucket = Bucket {
            owner: node,
            number: limit as i64,
            size: limit.burst(),
        };
        (bucket, count * nodes * SECOND / per_second)
    });
    ensure(state.pour(&amounts.collect::<Vec<_>>(), now), Status::Busy)
}

/// How many accounts a transfer or an airdrop would create, by sending to unknown aliases.
fn new_accounts(state: &State, data: &Data) -> i64 {
    let (hbar, lists): (Option<&pb::TransferList>, _) = match data {
        Data::CryptoTransfer(body) => (body.transfers.as_ref(), &body.token_transfers),
        Data::TokenAirdrop(body) => (None, &body.token_transfers),
        _ => return 0,
    };
    let amounts = hbar.into_iter().flat_map(|list| &list.account_amounts);
    let credited = amounts
        .chain(lists.iter().flat_map(|list| &list.transfers))
        .filter(|entry| entry.amount > 0)
        .map(|entry| &entry.account_id);
    let nfts = lists.iter().flat_map(|list| &list.nft_transfers);
    let unknown: HashSet<_> = credited
        .chain(nfts.map(|nft| &nft.receiver_account_id))
        .filter_map(|id| alias_of(id.as_ref()?))
        .filter(|alias| state.account_by_alias(alias).is_none())
        .collect();
    unknown.len() as i64
}
