//! Writing bounds into bodies, so that the network holds what the policies judge.

use std::collections::BTreeMap;

use super::facts::{Fact, Facts, Want};
use super::{Effects, max_fees};
use crate::network::records;
use crate::wire::convert::Numbered;
use crate::wire::{Body, Data, pb, schedule};
use crate::{AgentMode, Context, EntityId, ExchangeRate, Needs, Result};

/// Writes caps into bodies that have not been judged yet: the maximum fee and, under
/// `complete_effects` or if the kit sends the message itself, a topic's `max_custom_fees` where the body has none.
pub(crate) async fn write_caps(
    bodies: &mut [Body],
    earlier: &Effects,
    facts: &mut Facts,
    needs: &Needs,
    cx: &Context,
) -> Result<()> {
    let is_message = |body: &Body| matches!(body.data, Some(Data::ConsensusSubmitMessage(_)));
    let sends_message = !cx.mode().returns_bytes() && bodies.iter().all(is_message);
    let caps_topics = (needs.complete_effects || sends_message)
        && bodies
            .iter_mut()
            .any(|body| uncapped_message(body).is_some());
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
    write_fees(bodies, earlier, facts, needs, cx).await
}

/// Under a fee ceiling, these fees and the call's `earlier` Effects are made to stay within it.
pub(super) async fn write_fees(
    bodies: &mut [Body],
    earlier: &Effects,
    facts: &mut Facts,
    needs: &Needs,
    cx: &Context,
) -> Result<()> {
    let is_for_wallet = cx.mode() != AgentMode::Autonomous;
    if needs.lowers_fees() {
        // It makes a transaction up to 200 times as dear, and what that creates too, beyond any cap.
        bodies.iter_mut().for_each(|body| body.high_volume = false);
    }
    if needs.fee_estimate {
        facts.read_rate(cx).await?;
    }
    let is_needed = |want: &Want| needs.fee_estimate && want.bears_on_fees();
    let mut readings = facts.read(bodies, is_needed, cx).await?;

    let mut is_dear = false;
    max_fees::each_offer(bodies, &readings, is_for_wallet, |offer| {
        is_dear |= max_fees::needs_the_rate(&offer);
    });
    if is_dear && facts.rate.is_none() && facts.read_rate(cx).await.is_ok() {
        readings = facts.read(bodies, is_needed, cx).await?;
    }
    let rate = facts.rate.unwrap_or(ExchangeRate::LOWEST);
    max_fees::each_offer(bodies, &readings, is_for_wallet, |offer| {
        max_fees::choose(offer, needs, rate);
    });
    if !needs.fee_estimate {
        // No policy needs what the rate would have the Effects look up.
        facts.rate = None;
    } else if let Some(ceiling) = needs.fee_ceiling_at(cx.now()) {
        let readings = facts.read(bodies, is_needed, cx).await?;
        max_fees::fit_ceiling(bodies, &readings, is_for_wallet, earlier, ceiling, rate);
    }
    Ok(())
}

/// Whether whoever built `body` chose a maximum fee.
pub(crate) fn has_a_fee(body: &Body) -> bool {
    fees_in(body) != [0, 0]
}

/// Its own maximum fee, and that of what it schedules.
fn fees_in(body: &Body) -> [u64; 2] {
    let inner = match &body.data {
        Some(Data::ScheduleCreate(create)) => create.scheduled_transaction_body.as_ref(),
        _ => None,
    };
    [
        body.transaction_fee,
        inner.map_or(0, |it| it.transaction_fee),
    ]
}

/// Chooses again the maximum fees that `may_rise`, where the price has since used up their margin.
pub(crate) async fn raise_fees(
    bodies: &mut [Body],
    may_rise: &[bool],
    earlier: &Effects,
    facts: &mut Facts,
    needs: &Needs,
    cx: &Context,
) -> Result<()> {
    let mut fresh = bodies.to_vec();
    for (body, _) in fresh.iter_mut().zip(may_rise).filter(|(_, it)| **it) {
        body.transaction_fee = 0;
        if let Some(inner) = schedule::scheduled_mut(&mut body.data) {
            inner.transaction_fee = 0;
        }
    }
    write_fees(&mut fresh, earlier, facts, needs, cx).await?;
    for ((body, fresh), may_rise) in bodies.iter_mut().zip(fresh).zip(may_rise) {
        let mut fees = fees_in(body).into_iter().zip(fees_in(&fresh));
        if *may_rise && fees.any(|(old, new)| max_fees::falls_short(old, new)) {
            *body = fresh;
        }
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
