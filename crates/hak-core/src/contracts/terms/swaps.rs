//! The terms of a router's call: its swaps, and where their input and output end up.
//!
//! A v3 router lets anyone take what it holds, so a call must leave nothing in it.

use alloy_primitives::{Address as EvmAddress, U256};

use super::{Gain, Setting, Step, Terms, spelled};
use crate::contracts::function::{Path, Special, Trade};
use crate::contracts::{Coin, Exact, Route, Router, RouterKind};

const MAX_POOLS: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Swap {
    pub(crate) route: Route,
    pub(crate) exact: Exact,
    /// The least output for an exact input, and the most input for an exact output.
    pub(crate) limit: U256,
    pub(crate) sold: Coin,
    pub(crate) bought: Coin,
    /// Whether the output is promised after the token has taken its fees.
    pub(crate) is_net_of_fees: bool,
}

/// What the steps so far have left in the router.
#[derive(Default)]
struct Held {
    /// The swaps whose output is there, by their place.
    outputs: Vec<usize>,
    /// The HBAR that is sure to be there.
    hbar: U256,
    /// Whether a swap may have used less than it was allowed.
    may_have_change: bool,
}

impl Swap {
    fn least_output(&self) -> U256 {
        match self.exact {
            Exact::Input(_) => self.limit,
            Exact::Output(amount) => U256::from(amount),
        }
    }

    fn most_input(&self) -> U256 {
        match self.exact {
            Exact::Input(amount) => U256::from(amount),
            Exact::Output(_) => self.limit,
        }
    }
}

impl Terms {
    pub(super) fn add_swaps(
        &mut self,
        steps: &[Step<'_>],
        setting: &Setting<'_>,
    ) -> Result<(), String> {
        let Some(router) = &setting.described.router else {
            return Ok(());
        };
        let mut held = Held {
            hbar: U256::from(setting.value),
            ..Held::default()
        };
        for step in steps {
            match &step.function.special {
                Some(Special::Swap(trade)) => {
                    self.add_swap(step, trade, router, setting, &mut held)?;
                }
                Some(Special::Sweep { token, least }) => {
                    let named = token
                        .as_ref()
                        .map(|it| it.addresses(&step.arguments)?.pop());
                    let least = least.sum(&step.arguments);
                    let (token, least) = (named.unwrap_or(setting.wrapped_hbar).zip(least))
                        .ok_or_else(|| no_wrapped_hbar(router))?;
                    let coin = named.map_or(Coin::Hbar, |_| Coin::Token(spelled(token)));
                    self.add_sweep(recipient(step)?, token, (coin, least), &mut held);
                }
                _ => (held.hbar, held.may_have_change) = (U256::ZERO, false),
            }
        }
        if !held.outputs.is_empty() {
            self.breaches.push("The output would be left in the router, where anyone can take it. Send it to the user, or sweep or unwrap it in the same multicall.".to_owned());
        }
        if !held.hbar.is_zero() || held.may_have_change {
            self.breaches.push("HBAR could be left in the router, where anyone can take it. Send only what is swapped, or end a multicall with refundETH.".to_owned());
        }
        Ok(())
    }

    fn add_swap(
        &mut self,
        step: &Step<'_>,
        trade: &Trade,
        router: &Router,
        setting: &Setting<'_>,
        held: &mut Held,
    ) -> Result<(), String> {
        let (mut swap, has_price_limit) = read(step, trade, setting.value)?;
        self.check_route(&swap.route);
        let tokens = swap.route.tokens.iter();
        self.tokens.extend(tokens.map(|it| spelled(it.into())));
        let is_exact_input = matches!(swap.exact, Exact::Input(_));
        if has_price_limit && !is_exact_input {
            self.breaches.push("With a price limit, the router does not guarantee the output amount. Set sqrtPriceLimitX96 to 0.".to_owned());
        }

        let to = recipient(step)?;
        let is_v3 = router.kind == RouterKind::V3;
        let pays_hbar = trade.input.is_none() || (is_v3 && setting.value > 0);
        if pays_hbar {
            swap.sold = Coin::Hbar;
        }
        if is_v3 && (to.is_zero() || to == setting.address) {
            held.outputs.push(self.swaps.len());
        } else {
            let output = Gain::Output(swap.bought, swap.least_output());
            self.gains.push((Some(spelled(to)), output));
        }
        self.swaps.push(swap.clone());

        if !pays_hbar {
            let mut described = step.function.spends.iter();
            let described = described.find_map(|it| it.read(&step.arguments));
            (self.draws).push(described.unwrap_or((swap.sold, swap.most_input())));
            return Ok(());
        }
        // A v3 router pays with the HBAR that it holds if that is enough, and else takes wrapped
        // HBAR from the user. A v2 router checks the path itself, and gives the change back.
        let wrapped = (setting.wrapped_hbar).ok_or_else(|| no_wrapped_hbar(router))?;
        let starts_with_hbar = swap.route.tokens.first() == Some(&wrapped.into_array());
        let rest = held.hbar.checked_sub(swap.most_input());
        held.hbar = rest.filter(|_| starts_with_hbar).ok_or(
            "In a call that sends HBAR, every swap must start from wrapped HBAR, and the HBAR that is sent must pay for it in full.",
        )?;
        held.may_have_change |= is_v3 && (has_price_limit || !is_exact_input);
        Ok(())
    }

    fn add_sweep(
        &mut self,
        to: EvmAddress,
        token: EvmAddress,
        (coin, least): (Coin, U256),
        held: &mut Held,
    ) {
        // Any other token's code could call the router back, and take what it holds.
        self.tokens.push(spelled(token));
        let is_swept = |place: &mut usize| {
            let swap = self.swaps.get(*place);
            swap.is_some_and(|it| it.route.tokens.last() == Some(&token.into_array()))
        };
        let swept: Vec<_> = held.outputs.extract_if(.., is_swept).collect();
        let mut output = U256::ZERO;
        for place in &swept {
            let Some(swap) = self.swaps.get_mut(*place) else {
                continue;
            };
            // The least that is swept holds one swap to its price just as well.
            if let (Exact::Input(_), [_]) = (swap.exact, &swept[..]) {
                swap.limit = swap.limit.max(least);
            }
            swap.bought = coin;
            output = output.saturating_add(swap.least_output());
        }
        let gain = match swept.is_empty() {
            true => Gain::Unstated,
            false => Gain::Output(coin, output.max(least)),
        };
        self.gains.push((Some(spelled(to)), gain));
    }

    fn check_route(&mut self, route: &Route) {
        let tokens = &route.tokens;
        let is_repeated = |token| tokens.iter().filter(|it| *it == token).count() > 1;
        if tokens.len() > MAX_POOLS + 1 || tokens.iter().any(is_repeated) {
            self.breaches.push(format!(
                "A swap's path may have {MAX_POOLS} pools at most, and may not pass through a token twice."
            ));
        }
    }
}

/// The swap, and whether it stops early at some price.
fn read(step: &Step<'_>, trade: &Trade, value: u128) -> Result<(Swap, bool), String> {
    let arguments = &step.arguments[..];
    let parts = || {
        let (route, has_price_limit) = route(trade, step)?;
        let [first, .., last] = route.tokens[..] else {
            return None;
        };
        let input = (trade.input.as_ref()).map_or(Some(U256::from(value)), |it| it.sum(arguments));
        let amounts = (input?, trade.output.sum(arguments)?);
        Some((route, has_price_limit, [first, last], amounts))
    };
    let (route, has_price_limit, ends, (input, output)) =
        parts().ok_or_else(|| step.too_short())?;
    let (exact, limit) = match trade.is_exact_input {
        true => (u128::try_from(input).map(Exact::Input), output),
        false => (u128::try_from(output).map(Exact::Output), input),
    };
    let exact = exact
        .ok()
        .filter(|it| !matches!(it, Exact::Input(0) | Exact::Output(0)));
    let exact = exact.ok_or("The amount to swap is zero, or larger than any balance.")?;
    let [sold, bought] = ends.map(|it| Coin::Token(spelled(it.into())));
    let swap = Swap {
        route,
        exact,
        limit,
        sold,
        bought: if trade.gives_hbar { Coin::Hbar } else { bought },
        is_net_of_fees: trade.is_net_of_fees,
    };
    Ok((swap, has_price_limit))
}

fn route(trade: &Trade, step: &Step<'_>) -> Option<(Route, bool)> {
    let arguments = &step.arguments[..];
    let (tokens, fees, has_price_limit) = match &trade.path {
        Path::Tokens(path) => (path.addresses(arguments)?, Vec::new(), false),
        Path::Pool(pool) => (
            [
                pool.input.addresses(arguments)?,
                pool.output.addresses(arguments)?,
            ]
            .concat(),
            vec![pool.fee.sum(arguments)?.try_into().ok()?],
            !pool.price_limit.sum(arguments)?.is_zero(),
        ),
        Path::Packed(path) => {
            let route = Route::unpack(path.values(arguments)?.first()?.as_bytes()?)?;
            return Some(match trade.is_exact_input {
                true => (route, false),
                false => (route.reversed(), false),
            });
        }
    };
    let tokens = tokens.into_iter().map(EvmAddress::into_array).collect();
    Some((Route { tokens, fees }, has_price_limit))
}

fn recipient(step: &Step<'_>) -> Result<EvmAddress, String> {
    let recipient = step.recipients().and_then(|mut all| all.pop());
    recipient.ok_or_else(|| step.too_short())
}

fn no_wrapped_hbar(router: &Router) -> String {
    format!(
        "Router {} does not say which token stands for HBAR.",
        router.id
    )
}
