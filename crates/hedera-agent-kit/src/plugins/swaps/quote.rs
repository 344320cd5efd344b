//! A route's price, and the limit that a swap on it is held to.

use alloy_primitives::U512;
use futures_util::future::try_join_all;
use hak_core::{Amount, Context, EntityId, Error, Exact, Output, Result, Router, codes};
use serde::{Deserialize, Serialize};

use super::order::Order;
use super::routes::{self, Found};
use super::traded::Traded;
use crate::plugins::solidity::Contract;

/// Price impacts are in hundredths of a per cent.
const WHOLE: u32 = 10_000;
const MAX_IMPACT: u32 = 500;
/// The parts of the amount whose prices it is compared with.
const PROBES: [u128; 3] = [10, 100, 10_000];
const PRICE_DIGITS: u32 = 8;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Quote {
    pub(super) router_id: EntityId,
    pub(super) sell: Traded,
    pub(super) buy: Traded,
    pub(super) is_exact_input: bool,
    pub(super) sell_amount: Amount,
    pub(super) buy_amount: Amount,
    /// The least output for an exact input, and the most input for an exact output.
    limit: Amount,
    pub(super) path: Vec<Contract>,
    pub(super) fees: Vec<u32>,
    /// `None` if the amount is too small to compare with a smaller one.
    impact: Option<u32>,
    has_own_limit: bool,
}

impl Quote {
    pub(super) async fn new(order: Order<'_>, cx: &Context) -> Result<Self> {
        let found = routes::best(&order, cx).await?;
        let (sold, bought) = sides(order.exact, found.quoted);
        let is_exact_input = matches!(order.exact, Exact::Input(_));
        let open = if is_exact_input {
            &order.buy
        } else {
            &order.sell
        };
        let quote = Self {
            router_id: found.router.id,
            is_exact_input,
            sell_amount: order.sell.amount(sold),
            buy_amount: order.buy.amount(bought),
            limit: open.amount(limit(&order, &found)),
            impact: impact(&found, order.exact, cx).await?,
            has_own_limit: order.own_limit.is_some(),
            path: found.path,
            fees: found.fees,
            sell: order.sell,
            buy: order.buy,
        };
        let [most_sold, least_bought] = quote.bounds();
        if sold > most_sold || bought < least_bought {
            let message = format!(
                "{} That is worse than the {} of {}. Tell the user, and keep to their limit.",
                quote.offer(),
                quote.limit_name(),
                quote.limit
            );
            return Err(Error::new(codes::PRICE_TOO_HIGH, message));
        }
        Ok(quote)
    }

    /// The most that is sold and the least that is bought, in base units.
    pub(super) fn bounds(&self) -> [u128; 2] {
        let (sold, bought) = match self.is_exact_input {
            true => (self.sell_amount, self.limit),
            false => (self.limit, self.buy_amount),
        };
        [
            sold.floor_units(self.sell.decimals()),
            bought.floor_units(self.buy.decimals()),
        ]
    }

    fn limit_name(&self) -> &'static str {
        match self.is_exact_input {
            true => "minBuyAmount",
            false => "maxSellAmount",
        }
    }

    /// Why `swap_tool` refuses it, if it does. Such a loss is inside the quote, so no limit on slippage sees it.
    pub(super) fn objection(&self) -> Option<String> {
        let impact = self
            .impact
            .filter(|it| *it > MAX_IMPACT && !self.has_own_limit)?;
        Some(format!(
            "The pools are too small for this amount: the price is {} worse than for a small amount, and swap_tool refuses more than {}. Swap less, or tell the user the price. If the user then names a limit, give it as {}.",
            percentage(impact),
            percentage(MAX_IMPACT),
            self.limit_name()
        ))
    }

    pub(super) fn offer(&self) -> String {
        format!(
            "The best quote is {} for {}, {}.",
            self.buy.show(self.buy_amount),
            self.sell.show(self.sell_amount),
            self.route_in_words()
        )
    }

    pub(super) fn route_in_words(&self) -> String {
        let through = match self.path[..] {
            [_, middle, _] => format!(" through token {}", middle.id),
            _ => String::new(),
        };
        format!("on router {}{through}", self.router_id)
    }

    pub(super) fn bounds_in_words(&self) -> String {
        match self.is_exact_input {
            true => format!("at least {}", self.buy.show(self.limit)),
            false => format!("at most {}", self.sell.show(self.limit)),
        }
    }

    /// The whole quote, in words and as the keys of a result.
    pub(super) fn report(&self) -> Output {
        let price = price(self.sell_amount, self.buy_amount);
        let impact = self.impact.map(percentage);
        // A v2 router does not say what its pools charge.
        let fees = Vec::from_iter(self.fees.iter().copied().map(Router::fee_in_words));
        let mut lines = vec![self.offer()];
        lines.extend(price.map(|price| {
            let (one, each) = (
                self.sell.show(Amount::from_units(1, 0)),
                self.buy.show(price),
            );
            format!("That is {each} for {one}, after the pools' fees.")
        }));
        lines.extend((!fees.is_empty()).then(|| format!("Pool fees: {}.", fees.join(", then "))));
        lines.extend(impact.iter().map(|it| format!("Price impact: {it}.")));
        lines.push(self.objection().unwrap_or_else(|| {
            let verb = if self.is_exact_input { "get" } else { "pay" };
            format!("swap_tool would {verb} {}.", self.bounds_in_words())
        }));

        let middle = self.path.iter().skip(1).rev().skip(1);
        let route = [self.sell.name()].into_iter();
        let route = route.chain(middle.map(|it| it.id.to_string()));
        Output::new(lines.join("\n"))
            .with("sellAsset", self.sell.name())
            .with("buyAsset", self.buy.name())
            .with("sellAmount", self.sell_amount.to_string())
            .with("buyAmount", self.buy_amount.to_string())
            .with(self.limit_name(), self.limit.to_string())
            .with("price", price.map(|it| it.to_string()))
            .with("priceImpact", impact)
            .with("routerId", self.router_id)
            .with("route", Vec::from_iter(route.chain([self.buy.name()])))
            .with("poolFees", (!fees.is_empty()).then_some(fees))
    }
}

/// What is sold and what is bought.
fn sides(exact: Exact, quoted: u128) -> (u128, u128) {
    match exact {
        Exact::Input(sold) => (sold, quoted),
        Exact::Output(bought) => (quoted, bought),
    }
}

/// The caller's own limit stands, unless it is looser than their slippage or the owner's allows.
fn limit(order: &Order<'_>, found: &Found<'_>) -> u128 {
    let (quoted, most) = (found.quoted, found.router.max_slippage);
    // The policy takes a quote of its own, and half leaves room for the price to move either way.
    let usual = order.slippage.unwrap_or(most.half());
    let (own, loosest) = (order.own_limit, order.slippage.unwrap_or(most));
    match order.exact {
        Exact::Input(_) => {
            (own.filter(|it| *it >= loosest.least(quoted))).unwrap_or(usual.least(quoted))
        }
        Exact::Output(_) => {
            (own.filter(|it| *it <= loosest.most(quoted))).unwrap_or(usual.most(quoted))
        }
    }
}

/// How much worse the price is than a small amount's. Pools round in their own favour, which hides
/// the impact if a probe is too small, so it is the most that any probe shows.
async fn impact(found: &Found<'_>, exact: Exact, cx: &Context) -> Result<Option<u32>> {
    let (Exact::Input(units) | Exact::Output(units)) = exact;
    let route = routes::route(&found.path, &found.fees);
    let mut probes = Vec::from(PROBES.map(|part| routes::resized(exact, (units / part).max(1))));
    probes.dedup();
    probes.retain(|it| *it != exact);
    let quotes = probes
        .iter()
        .map(|it| found.router.quote(&route, *it, cx.mirror()));
    let quotes = try_join_all(quotes.collect::<Vec<_>>()).await?;

    let (sold, bought) = sides(exact, found.quoted);
    let shortfall = |(probe, quoted): (Exact, Option<u128>)| {
        let (small_sold, small_bought) = sides(probe, quoted?);
        let got = U512::from(bought) * U512::from(small_sold);
        let fair = U512::from(small_bought) * U512::from(sold);
        let share = (fair.saturating_sub(got) * U512::from(WHOLE)).checked_div(fair)?;
        Some(share.saturating_to())
    };
    Ok(probes.into_iter().zip(quotes).filter_map(shortfall).max())
}

fn percentage(hundredths: u32) -> String {
    format!("{}%", Amount::from_units(hundredths.into(), 2))
}

/// What one whole unit that is sold buys, cut to [`PRICE_DIGITS`] digits or to a whole number.
fn price(sold: Amount, bought: Amount) -> Option<Amount> {
    const COMMON_DECIMALS: u32 = 38;
    let wide = |it: Amount| Some(U512::from_be_slice(&it.to_evm_units(COMMON_DECIMALS).ok()?));
    let (ten, mut decimals) = (U512::from(10), 72);
    let mut digits = (wide(bought)? * ten.pow(U512::from(decimals))).checked_div(wide(sold)?)?;
    while decimals > 0 && digits >= ten.pow(U512::from(PRICE_DIGITS)) {
        (digits, decimals) = (digits / ten, decimals - 1);
    }
    Some(Amount::from_units(digits.try_into().ok()?, decimals))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_price_keeps_its_leading_digits_at_any_size() {
        for (sold, bought, expected) in [
            ("100", "199.38", "1.9938"),
            ("3", "1", "0.33333333"),
            ("3000000000", "0.000001", "0.00000000000000033333333"),
            ("0.000000000000000003", "1", "333333333333333333"),
        ] {
            let price = price(sold.parse().unwrap(), bought.parse().unwrap());
            assert_eq!(price.unwrap().to_string(), expected);
        }
    }
}
