//! What the ledger really took for a transaction, as the mirror node shows it.

use hak_payment::{Cost, Payment, Transaction, UnconfirmedFee};

use super::evidence::{self, Horizon};
use super::history::{self, History};
use super::losses;
use crate::journal::transaction::{cost, total};
use crate::{Asset, Measure, MirrorClient, Result, TransactionId};

/// Whether nothing more can be charged under the fee's id.
pub(super) fn is_final(fee: &UnconfirmedFee, horizon: Horizon) -> bool {
    fee.copies_until.is_none_or(|it| horizon.is_past(it))
}

/// The costs to count in place of those reserved, if the mirror node shows a fee that [`is_final`].
pub(super) async fn confirm(
    mirror: &MirrorClient,
    history: &History,
    payment: &Payment,
    fee: &UnconfirmedFee,
) -> Result<Option<Vec<Cost>>> {
    let id: TransactionId = fee.id.parse()?;
    let asked;
    let rows = match history.listed(id, fee.copies_until) {
        Some(rows) => rows,
        None => {
            asked = history::rows(mirror, id).await?;
            &asked
        }
    };
    if evidence::own_receipt(rows, id).is_none() {
        return Ok(None);
    }
    // What a schedule does was counted when it was signed, whenever it runs.
    let rows: Vec<_> = rows
        .iter()
        .filter(|row| row.scheduled != Some(true))
        .collect();
    let charged: u128 = rows.iter().map(|row| u128::from(row.charged_tx_fee)).sum();
    let mut steps = payment.steps.iter();
    let step = steps.find(|step| step.is_executed() && step.id() == Some(&fee.id));
    let executed = step.map(|step| &*step.transaction);
    let fees = charged.saturating_add(match executed {
        Some(executed) => executed.deferred_fee,
        // The transactions in a batch stay paid for when it fails.
        None if rows.iter().any(|row| row.name == "ATOMICBATCH") => {
            Box::pin(history::inner_fees(mirror, id)).await?
        }
        None => 0,
    });
    if !payment.request.kind.is_call() {
        return Ok(Some(vec![cost(Measure::HOUSEKEEPING, fees)]));
    }

    let owner = payment.request.owner.parse()?;
    let (mut costs, own_fees) = match id.payer == owner {
        true => (
            vec![cost(Measure::FEES, fees), cost(Measure::CONTINGENT_FEES, 0)],
            charged,
        ),
        false if payment.is_purchase() => (Vec::new(), 0),
        false => (
            vec![cost(Measure::FEES, 0), cost(Measure::CONTINGENT_FEES, 0)],
            0,
        ),
    };
    let unapproved = Measure::UnapprovedFees.to_string();
    let own = payment.steps.iter().filter(|it| it.hold == fee.hold);
    let mut reserved = own.flat_map(|it| &it.transaction.costs);
    if reserved.any(|it| it.measure == unapproved) {
        costs.push(cost(&unapproved, total(&costs, |it| it == Measure::FEES)));
    }
    // A node's receipt was for another transaction, which the facilitator put under the same id.
    if payment.is_purchase() && !rows.iter().any(|row| row.takes_from(owner)) {
        let reserved = executed.iter().flat_map(|it| &it.costs).cloned();
        return Ok(Some(reserved.map(|it| Cost { amount: 0, ..it }).collect()));
    }
    // What a contract call took is counted when it is compared.
    if step.is_some_and(|it| payment.watch(it).is_some()) {
        return Ok(Some(costs));
    }
    for (asset, lost) in losses::of_fungibles(&rows, owner, own_fees) {
        costs.extend(outflow(
            executed.unwrap_or(&Transaction::default()),
            asset,
            lost,
        ));
    }
    Ok(Some(costs))
}

/// Corrects the part of an outflow that has no named recipient, such as custom fees. It is lowered
/// only for a plain payment: any other transaction may give away more than the owner's balance shows.
fn outflow(reserved: &Transaction, asset: Asset, lost: u128) -> Vec<Cost> {
    let (out, unapproved) = (Measure::Outflow(asset), Measure::Unapproved(asset));
    let (out, unapproved) = (out.to_string(), unapproved.to_string());
    let with_recipient = || reserved.costs.iter().filter(|it| it.recipient.is_some());
    let named = total(with_recipient(), |it| it == out);
    let counted = total(&reserved.costs, |it| it == out);
    let taken = lost.max(if reserved.is_plain { named } else { counted });
    if taken == counted {
        return Vec::new();
    }
    let mut costs = vec![cost(&out, taken - named)];
    if reserved.costs.iter().any(|it| it.measure == unapproved) {
        let named = total(with_recipient(), |it| it == unapproved);
        costs.push(cost(&unapproved, taken.saturating_sub(named)));
    }
    costs
}
