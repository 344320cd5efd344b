//! What a system contract's work costs in gas: its price in dollars, and a fifth more.

use super::fee::LEAST_CARRIAGE;
use super::{Price, Surcharge, schedule};
use crate::pb::transaction_body::Data;
use crate::store::State;

pub(crate) const VIEW_GAS: u64 = gas_for(Price::QUERY);

pub(crate) fn operation_gas(data: &Data, state: &State) -> u64 {
    let service = schedule::service(data, Some(state));
    gas_for(service.total().plus(LEAST_CARRIAGE))
}

pub(crate) fn surcharge_gas(surcharge: Surcharge) -> u64 {
    gas_for(surcharge.price())
}

/// A node rounds up in thousandths of a tinycent, which adds about a thousand units.
const fn gas_for(price: Price) -> u64 {
    let unit = Price::GAS.tinycents().unsigned_abs();
    let gas = (price.tinycents().unsigned_abs() + unit * 1000 - 1) / unit;
    gas + gas / 5
}
