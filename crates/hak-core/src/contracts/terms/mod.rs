//! What one call of a described contract commits the user to, read from its data with no look-up.

mod swaps;

use alloy_dyn_abi::DynSolValue;
use alloy_primitives::{Address as EvmAddress, U256};

pub(crate) use self::swaps::Swap;
use super::condition::Test;
use super::function::{Function, Special};
use super::{Coin, Described};
use crate::Address;

/// Of a multicall, with those inside others. Each swap among them takes a quote.
const MAX_STEPS: usize = 12;
const MAX_DEPTH: usize = 2;

#[derive(Debug, Default)]
pub(crate) struct Terms {
    /// The most that the contract may take under an allowance.
    pub(crate) draws: Vec<(Coin, U256)>,
    /// Who benefits, and with what. `None` is the caller.
    pub(crate) gains: Vec<(Option<Address>, Gain)>,
    pub(crate) swaps: Vec<Swap>,
    /// The tokens whose code a router runs.
    pub(crate) tokens: Vec<Address>,
    /// Addresses among the arguments, each with what it may be and that rule in words.
    pub(crate) addresses: Vec<(Address, Vec<Address>, String)>,
    /// The rules that it breaks, as sentences.
    pub(crate) breaches: Vec<String>,
    /// Whether it could do more than all this says. It then breaks a rule too.
    pub(crate) is_opaque: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Gain {
    /// The least output of a swap.
    Output(Coin, U256),
    /// At most so much of what the user has in the contract.
    Withdrawal(Coin, U256),
    /// Whatever the call yields.
    Unstated,
}

/// One function that a call runs.
struct Step<'a> {
    function: &'a Function,
    arguments: Vec<DynSolValue>,
}

/// The call that the data is a part of.
struct Setting<'a> {
    described: &'a Described,
    /// The tinybars that are sent.
    value: u128,
    address: EvmAddress,
    wrapped_hbar: Option<EvmAddress>,
}

impl Terms {
    /// `None` if the function that `data` calls is not described. `address` is the contract's own.
    pub(crate) fn read(
        described: &Described,
        data: &[u8],
        value: u128,
        address: [u8; 20],
        wrapped_hbar: Option<[u8; 20]>,
    ) -> Option<Self> {
        described.functions.get(data.first_chunk()?)?;
        let setting = Setting {
            described,
            value,
            address: address.into(),
            wrapped_hbar: wrapped_hbar.map(Into::into),
        };
        let (mut terms, mut steps) = (Self::default(), Vec::new());
        let read = flatten(described, data, 0, &mut steps);
        if let Err(why) = read.and_then(|()| terms.add_all(&steps, &setting)) {
            terms.breaches.push(why);
            terms.is_opaque = true;
        }
        Some(terms)
    }

    fn add_all(&mut self, steps: &[Step<'_>], setting: &Setting<'_>) -> Result<(), String> {
        let is_built_in = |step: &Step<'_>| step.function.special.is_some();
        if steps.iter().all(is_built_in) {
            return self.add_swaps(steps, setting);
        }
        // The owner's own functions could take or leave what a swap has put in the router.
        if let Some(step) = steps.iter().find(|it| is_built_in(it)) {
            return Err(format!(
                "The multicall mixes the router's function {} with functions that the owner has described. Make separate calls.",
                step.name()
            ));
        }
        (steps.iter()).try_for_each(|step| self.add(step).ok_or_else(|| step.too_short()))?;
        // An amount of HBAR among the arguments is what is sent with the call, as far as that goes.
        let mut sent = U256::from(setting.value);
        for (_, amount) in self.draws.iter_mut().filter(|it| it.0 == Coin::Hbar) {
            (*amount, sent) = (amount.saturating_sub(sent), sent.saturating_sub(*amount));
        }
        Ok(())
    }

    /// `None` if an index is beyond its list.
    fn add(&mut self, step: &Step<'_>) -> Option<()> {
        let (function, arguments) = (step.function, &step.arguments[..]);
        for flow in &function.spends {
            self.draws.push(flow.read(arguments)?);
        }
        let mut gains = Vec::new();
        for flow in &function.withdraws {
            let (coin, amount) = flow.read(arguments)?;
            gains.push(Gain::Withdrawal(coin, amount));
        }
        let mut recipients: Vec<_> = (step.recipients()?.into_iter())
            .map(|it| Some(spelled(it)))
            .collect();
        match (gains.is_empty(), function.recipients.is_empty()) {
            (true, _) => gains.push(Gain::Unstated),
            (false, true) => recipients.push(None),
            (false, false) => {}
        }
        for recipient in recipients {
            self.gains.extend(gains.iter().map(|it| (recipient, *it)));
        }
        for condition in &function.conditions {
            let rule = || format!("In {}, the owner requires that {condition}.", step.name());
            let values = condition.place.values(arguments)?;
            if let Test::OneOfAddresses(choices) = &condition.test {
                let found = values.iter().filter_map(|it| it.as_address());
                (self.addresses).extend(found.map(|it| (spelled(it), choices.clone(), rule())));
            } else if !values.into_iter().all(|it| condition.holds(it)) {
                self.breaches.push(rule());
            }
        }
        Some(())
    }
}

impl Step<'_> {
    fn name(&self) -> &str {
        &self.function.signature.name
    }

    fn recipients(&self) -> Option<Vec<EvmAddress>> {
        let places = self.function.recipients.iter();
        let lists: Option<Vec<_>> = places.map(|it| it.addresses(&self.arguments)).collect();
        Some(lists?.concat())
    }

    fn too_short(&self) -> String {
        let name = self.name();
        format!("A list among the arguments of {name} is too short or malformed.")
    }
}

fn flatten<'a>(
    described: &'a Described,
    data: &[u8],
    depth: usize,
    steps: &mut Vec<Step<'a>>,
) -> Result<(), String> {
    let selector = data.get(..4).unwrap_or(data);
    let function = data
        .first_chunk()
        .and_then(|it| described.functions.get(it));
    let function = function.ok_or_else(|| {
        let selector = hex::encode(selector);
        format!("The multicall holds function 0x{selector}, which the owner has not described.")
    })?;
    let arguments = function.signature.decode(data).ok_or_else(|| {
        format!(
            "The call data is not the canonical encoding of the arguments of {}. It is cut short, has extra bytes, or holds a value too large for its type.",
            function.signature.name
        )
    })?;
    if !matches!(function.special, Some(Special::Multicall)) {
        steps.push(Step {
            function,
            arguments,
        });
        return match steps.len() {
            ..=MAX_STEPS => Ok(()),
            _ => Err(format!("A multicall may hold {MAX_STEPS} steps at most.")),
        };
    }
    if depth >= MAX_DEPTH {
        return Err(format!(
            "The multicalls are nested more than {MAX_DEPTH} deep. Put all the steps in one multicall."
        ));
    }
    let calls = arguments.iter().filter_map(DynSolValue::as_array).flatten();
    (calls.filter_map(DynSolValue::as_bytes))
        .try_for_each(|call| flatten(described, call, depth + 1, steps))
}

fn spelled(address: EvmAddress) -> Address {
    Address::from_evm(address.into_array())
}
