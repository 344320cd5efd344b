//! Writing bounds into bodies, so that the network holds what the policies judge.

use std::collections::BTreeMap;

use super::Effects;
use super::facts::{Fact, Facts, Want};
use super::read::Reading;
use crate::network::records;
use crate::wire::convert::Numbered;
use crate::wire::{Body, Data, pb, schedule};
use crate::{Amount, Context, EntityId, HBAR_DECIMALS, Needs, Result};

/// Room for more signatures, custom fees and a moving exchange rate.
const TIGHT_FEE_FACTOR: u128 = 4;

/// Writes caps into bodies that have not been judged yet: the maximum fee (only ever lowered; for
/// `fee_ceiling`, so that these and the call's `earlier` Effects stay within it) and, under
/// `complete_effects` or if the kit sends the message itself, a topic's `max_custom_fees` where the body has none.
pub(crate) async fn write_caps(
    bodies: &mut [Body],
    earlier: &Effects,
    needs: &Needs,
    cx: &Context,
) -> Result<()> {
    let is_message = |body: &Body| matches!(body.data, Some(Data::ConsensusSubmitMessage(_)));
    let sends_message = cx.mode() == crate::AgentMode::Autonomous && bodies.iter().all(is_message);
    let caps_topics = (needs.complete_effects || sends_message)
        && bodies
            .iter_mut()
            .any(|body| uncapped_message(body).is_some());
    let caps_fees = needs.tight_fees || needs.fee_ceiling.is_some();
    if !caps_topics && !caps_fees {
        return Ok(());
    }
    let mut facts = Facts::new(needs, cx).await?;
    if caps_topics {
        let read = facts
            .read(bodies, |want| matches!(want, Want::Topic(_)), cx)
            .await;
        if needs.complete_effects {
            read?;
        }
        for (topic, payer, limits) in bodies.iter_mut().filter_map(uncapped_message) {
            if let Some(Fact::Topic(topic)) = facts.found.get(&Want::Topic(topic)) {
                limits.extend(present_fees(topic, payer.unwrap_or(facts.payer.into())));
            }
        }
    }
    if caps_fees {
        // Associations are charged beside the maximum fee, so only a ceiling must leave room for them.
        let is_needed = |want: &Want| match want {
            Want::Holding(..) => needs.fee_ceiling.is_some(),
            _ => want.bears_on_fees(),
        };
        let readings = facts.read(bodies, is_needed, cx).await?;
        lower_fees(bodies, &readings, earlier, needs);
    }
    Ok(())
}

type Message<'a> = (
    EntityId,
    Option<pb::AccountId>,
    &'a mut Vec<pb::CustomFeeLimit>,
);

/// The topic, the schedule's payer if it has one, and the empty list of limits.
fn uncapped_message(body: &mut Body) -> Option<Message<'_>> {
    use pb::schedulable_transaction_body::Data as Scheduled;
    let (topic, payer, limits) = match body.data.as_mut()? {
        Data::ConsensusSubmitMessage(submit) => (submit.topic_id, None, &mut body.max_custom_fees),
        Data::ScheduleCreate(create) => {
            let inner = create.scheduled_transaction_body.as_mut()?;
            let Scheduled::ConsensusSubmitMessage(submit) = inner.data.as_ref()? else {
                return None;
            };
            (
                submit.topic_id,
                create.payer_account_id.clone(),
                &mut inner.max_custom_fees,
            )
        }
        _ => return None,
    };
    limits
        .is_empty()
        .then_some((topic.entity()?, payer, limits))
}

/// An empty list accepts any fee, so a free topic whose fees can be changed is capped at zero.
/// So is a fee that the payer collects, which the network does not charge it.
fn present_fees(topic: &records::Topic, payer: pb::AccountId) -> Option<pb::CustomFeeLimit> {
    let mut totals = BTreeMap::new();
    let is_due = |fee: &&records::FixedFee| {
        fee.collector_account_id
            .is_none_or(|it| Some(it) != payer.entity())
    };
    for fee in topic.fees().iter().filter(is_due) {
        let total: &mut i64 = totals.entry(fee.denominating_token_id).or_default();
        *total = total.saturating_add_unsigned(fee.amount);
    }
    if totals.is_empty() {
        totals.insert(None, 0);
    }
    let fee = |(token, amount): (Option<EntityId>, i64)| pb::FixedFee {
        amount,
        denominating_token_id: token.map(Into::into),
    };
    topic.can_charge().then(|| pb::CustomFeeLimit {
        account_id: Some(payer),
        fees: totals.into_iter().map(fee).collect(),
    })
}

fn lower_fees(bodies: &mut [Body], readings: &[Reading], earlier: &Effects, needs: &Needs) {
    // Gas, surcharges and fees in bodies that others wrote, take their part of the ceiling first.
    let mut fixed = readings.iter().fold(earlier.max_fee(), |sum, reading| {
        sum.saturating_add(reading.effects.max_fee())
    });
    let (mut capped, mut estimated) = (0u128, 0u128);
    each_fee(bodies, readings, |fee, estimate| {
        fixed = fixed.saturating_sub((*fee).into());
        if needs.tight_fees {
            lower(fee, estimate.saturating_mul(TIGHT_FEE_FACTOR));
        }
        capped += u128::from(*fee);
        estimated = estimated.saturating_add(estimate);
    });
    let room = needs
        .fee_ceiling
        .map(|ceiling: Amount| ceiling.floor_units(HBAR_DECIMALS).saturating_sub(fixed));
    if let Some(room) = room.filter(|room| capped > *room) {
        // Never below the estimate: it is better that the policy refuse the call than that the
        // network charge for failing it.
        each_fee(bodies, readings, |fee, estimate| {
            lower(
                fee,
                room.saturating_mul(estimate)
                    .checked_div(estimated)
                    .unwrap_or(0)
                    .max(estimate),
            );
        });
    }
}

/// Visits each maximum fee that is ours to write, with its estimate.
fn each_fee(bodies: &mut [Body], readings: &[Reading], mut visit: impl FnMut(&mut u64, u128)) {
    for (body, reading) in bodies.iter_mut().zip(readings) {
        if let Some(estimate) = reading.own_price {
            visit(&mut body.transaction_fee, estimate);
        }
        if let (Some(inner), Some(estimate)) = (schedule::scheduled_mut(body), reading.inner_price)
        {
            visit(&mut inner.transaction_fee, estimate);
        }
    }
}

fn lower(fee: &mut u64, to: u128) {
    *fee = u64::try_from(to).unwrap_or(u64::MAX).min(*fee);
}
