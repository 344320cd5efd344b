//! What the journal keeps of a transaction that calls a contract or gives one an allowance.

use std::collections::{BTreeMap, BTreeSet};

use alloy_primitives::keccak256;
use hak_payment::Watch;

use crate::Address;
use crate::effects::{Effect, EffectKind, Effects, Party, Subject, Timing, held};
use crate::wire::{Body, Data, schedule};

/// The system contracts' functions that give an allowance, each with the place of the spender among
/// its arguments, and of the one that revokes if it is zero. Effects do not read these.
const GRANTS: [(&str, usize, Option<usize>); 5] = [
    ("approve(address,address,uint256)", 1, Some(2)),
    ("approveNFT(address,address,uint256)", 1, None),
    ("setApprovalForAll(address,address,bool)", 1, Some(2)),
    ("hbarApprove(address,int256)", 0, Some(1)),
    ("hbarApprove(address,address,int256)", 1, Some(2)),
];
/// The same of a token's own, as they read inside the token service's `redirectForToken`.
const TOKEN_GRANTS: [(&str, usize, Option<usize>); 2] = [
    ("approve(address,uint256)", 0, Some(1)),
    ("setApprovalForAll(address,bool)", 0, Some(1)),
];
const REDIRECT: &str = "redirectForToken(address,bytes)";
/// A batch holds a schedule, which holds a transaction.
const MAX_DEPTH: usize = 2;

/// What a transaction with these Effects is compared with afterwards, if it calls a contract.
pub(super) fn watch(body: &Body, effects: &Effects) -> Option<Watch> {
    let mut contracts: BTreeSet<_> = called(effects).map(|it| it.to_string()).collect();
    if contracts.is_empty() {
        return None;
    }
    // An allowance takes nothing yet, and what a contract pays out of its own is not the user's.
    let takes = |it: &Effect| {
        !matches!(it.kind, EffectKind::Allowance | EffectKind::AllowanceSpend)
            && !called(effects).any(|contract| it.from == Some(Party::Account(contract)))
    };
    if effects.look_up_failed || effects.unbounded().any(takes) {
        contracts.clear();
    }
    let mut most = BTreeMap::<_, u128>::new();
    for effect in effects.items() {
        if let Some(asset) = effect.asset {
            let units = effect
                .units()
                .filter(|_| effect.gives_away && takes(effect));
            let sum = most.entry(asset.to_string()).or_default();
            *sum = sum.saturating_add(units.unwrap_or(0));
        }
    }
    Some(Watch {
        contracts,
        most,
        is_scheduled: !effects.timings().is_empty(),
        runs_at: match effects.timings() {
            [Timing::At(time)] if !matches!(body.data, Some(Data::AtomicBatch(_))) => Some(*time),
            _ => None,
        },
    })
}

fn called(effects: &Effects) -> impl Iterator<Item = Address> {
    effects
        .items()
        .iter()
        .filter_map(|it| match (it.kind, it.subject) {
            (EffectKind::Call, Some(Subject::Contract(contract))) => contract,
            _ => None,
        })
}

/// Whatever a transaction calls or gives an allowance to, none of which may be paused. A schedule
/// that could not be looked up may hold anything, and stands here as an unknown party.
pub(super) fn targets(body: &Body, effects: &Effects) -> BTreeSet<String> {
    let spender = |it: &Effect| match it.kind {
        EffectKind::Allowance => it.to,
        EffectKind::Unread if effects.look_up_failed => Some(Party::Unknown),
        _ => None,
    };
    // A paused token's own allowances can still be ended.
    if matches!(effects.items(), [call, last] if call.kind == EffectKind::Call && !call.is_opaque() && last.is_revocation())
    {
        return BTreeSet::new();
    }
    let known = called(effects).chain(system_spenders(body, MAX_DEPTH));
    let all = (known.map(Party::Account)).chain(effects.items().iter().filter_map(spender));
    all.map(|it| it.to_string()).collect()
}

fn system_spenders(body: &Body, depth: usize) -> Vec<Address> {
    let inner = match (&body.data, depth) {
        (Some(Data::ContractCall(call)), _) => {
            return Vec::from_iter(system_spender(&call.function_parameters));
        }
        (Some(Data::AtomicBatch(batch)), 1..) => {
            (batch.transactions.iter().filter_map(|it| held::batched(it))).collect()
        }
        (Some(data), 1..) => Vec::from_iter(schedule::scheduled_body(data)),
        _ => Vec::new(),
    };
    (inner.iter().flat_map(|it| system_spenders(it, depth - 1))).collect()
}

fn system_spender(data: &[u8]) -> Option<Address> {
    match arguments(data, REDIRECT) {
        // The token's address is packed, and the call follows it.
        Some(rest) => spender(rest.get(20..)?, &TOKEN_GRANTS),
        None => spender(data, &GRANTS),
    }
}

fn spender(data: &[u8], grants: &[(&str, usize, Option<usize>)]) -> Option<Address> {
    grants.iter().find_map(|(signature, spender, amount)| {
        let word = |place| arguments(data, signature)?.chunks_exact(32).nth(place);
        let address = Address::from_evm(*word(*spender)?.last_chunk()?);
        (amount.and_then(word) != Some(&[0; 32])).then_some(address)
    })
}

fn arguments<'a>(data: &'a [u8], signature: &str) -> Option<&'a [u8]> {
    data.strip_prefix(&keccak256(signature)[..4])
}
