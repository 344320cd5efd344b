//! Paid topics: a topic's custom fees, and the limits that a payer puts on them.

use std::collections::BTreeMap;

use prost::Message;

use crate::handling::{Tx, rules};
use crate::ledger::ids::{EntityId, Num, id};
use crate::ledger::keys;
use crate::ledger::topic::Topic;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::services::transfer::custom_fees::{self, Charge};
use crate::services::transfer::{Adjustment, Plan, TokenPlan};
use crate::store::State;

/// Of fees, and of exempt keys.
const MAX_ENTRIES: usize = 10;

pub(super) fn check_exempt_keys(exempt: &[pb::Key]) -> Outcome {
    rules::distinct(
        exempt.iter().map(Message::encode_to_vec),
        Status::FeeExemptKeyListContainsDuplicatedKeys,
    )
}

pub(super) fn exempt_keys(exempt: &[pb::Key]) -> Outcome<Vec<pb::Key>> {
    ensure(
        exempt.len() <= MAX_ENTRIES,
        Status::MaxEntriesForFeeExemptKeyListExceeded,
    )?;
    ensure(
        exempt.iter().all(keys::is_valid),
        Status::InvalidKeyInFeeExemptKeyList,
    )?;
    Ok(exempt.to_vec())
}

/// The fees as a topic keeps them, if each can be collected.
pub(super) fn schedule(
    state: &State,
    fees: &[pb::FixedCustomFee],
) -> Outcome<Vec<pb::FixedCustomFee>> {
    ensure(fees.len() <= MAX_ENTRIES, Status::CustomFeesListTooLong)?;
    fees.iter().map(|fee| collectable(state, fee)).collect()
}

fn collectable(state: &State, fee: &pb::FixedCustomFee) -> Outcome<pb::FixedCustomFee> {
    let collector = state
        .live_account(
            &fee.fee_collector_account_id,
            Status::InvalidCustomFeeCollector,
        )?
        .num;
    let fixed = fee.fixed_fee.ok_or(Status::CustomFeeNotFullySpecified)?;
    ensure(fixed.amount > 0, Status::CustomFeeMustBePositive)?;
    if fixed.denominating_token_id.is_some() {
        let token = state
            .usable_token(&fixed.denominating_token_id)
            .or(Err(Status::InvalidTokenIdInCustomFees))?;
        ensure(
            token.max_supply.is_none_or(|max| fixed.amount <= max),
            Status::AmountExceedsTokenMaxSupply,
        )?;
        ensure(
            !token.is_nft,
            Status::CustomFeeDenominationMustBeFungibleCommon,
        )?;
        let holding = state
            .holding(collector, token.num)
            .or(Err(Status::TokenNotAssociatedToFeeCollector))?;
        ensure(!holding.frozen, Status::AccountFrozenForToken)?;
    }
    Ok(pb::FixedCustomFee {
        fixed_fee: Some(fixed),
        fee_collector_account_id: id(collector),
    })
}

/// Whether a transaction's `max_custom_fees` are well formed.
pub(crate) fn check_fee_limits(limits: &[pb::CustomFeeLimit]) -> Outcome {
    for limit in limits {
        let is_whole = limit.account_id.is_some() && !limit.fees.is_empty();
        ensure(
            is_whole && limit.fees.iter().all(|fee| fee.amount >= 0),
            Status::InvalidMaxCustomFees,
        )?;
        let denominations = limit
            .fees
            .iter()
            .map(|fee| fee.denominating_token_id.map(|token| token.encode_to_vec()));
        rules::distinct(
            denominations,
            Status::DuplicateDenominationInMaxCustomFeeList,
        )?;
    }
    let accounts = limits
        .iter()
        .flat_map(|limit| &limit.account_id)
        .map(Message::encode_to_vec);
    rules::distinct(accounts, Status::DuplicateAccountIdInMaxCustomFeeList)
}

/// What the payer owes one collector. A `token` of `None` is HBAR.
struct Due {
    token: Option<Num>,
    collector: Num,
    amount: i64,
}

/// Takes a topic's fees from the payer. With no limits set, the payer accepts any amount.
pub(super) fn charge(tx: &mut Tx, topic: &Topic) -> Outcome {
    if topic
        .fee_exempt_keys
        .iter()
        .any(|key| tx.signatures.satisfy(key))
    {
        return Ok(());
    }
    let dues: Vec<_> = topic
        .custom_fees
        .iter()
        .filter_map(|fee| due(tx, fee))
        .collect();
    if !tx.body.max_custom_fees.is_empty() {
        ensure_within_limits(tx, &dues)?;
    }
    dues.iter().try_for_each(|due| pay(tx, due))
}

/// Neither a fee's collector nor its token's treasury pays it.
fn due(tx: &Tx, fee: &pb::FixedCustomFee) -> Option<Due> {
    let (fixed, collector) = (fee.fixed_fee?, fee.fee_collector_account_id.num()?);
    let is_treasury = tx
        .state
        .token(&fixed.denominating_token_id)
        .is_ok_and(|token| token.treasury == tx.payer);
    (collector != tx.payer && !is_treasury).then(|| Due {
        token: fixed.denominating_token_id.num(),
        collector,
        amount: fixed.amount,
    })
}

fn ensure_within_limits(tx: &Tx, dues: &[Due]) -> Outcome {
    let mut totals = BTreeMap::<_, i128>::new();
    for due in dues {
        *totals.entry(due.token).or_default() += i128::from(due.amount);
    }
    let own = tx
        .body
        .max_custom_fees
        .iter()
        .find(|limit| limit.account_id.num() == Some(tx.payer));
    for (token, total) in totals {
        let limit = own.and_then(|own| {
            own.fees
                .iter()
                .find(|limit| limit.denominating_token_id == token.map(id))
        });
        ensure(
            total <= limit.ok_or(Status::NoValidMaxCustomFee)?.amount.into(),
            Status::MaxCustomFeeLimitExceeded,
        )?;
    }
    Ok(())
}

/// Paying in a token is a transfer of it, which incurs the token's own custom fees.
fn pay(
    tx: &mut Tx,
    &Due {
        token,
        collector,
        amount,
    }: &Due,
) -> Outcome {
    let mut charges = vec![Charge {
        token,
        collector,
        withheld: false,
        payers: vec![(tx.payer, amount)],
    }];
    if let Some(token) = token {
        let amounts =
            [(tx.payer, -amount), (collector, amount)].map(|(account, amount)| Adjustment {
                account,
                amount,
                by_allowance: false,
            });
        let payment = TokenPlan {
            token: tx.state.token(&id(token))?,
            amounts: amounts.into(),
            nfts: Vec::new(),
        };
        charges.extend(custom_fees::assess(
            tx.state,
            &Plan {
                hbar: Vec::new(),
                tokens: vec![payment],
            },
        )?);
    }
    custom_fees::collect(tx, charges)
}
