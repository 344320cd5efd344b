//! What the checks of a configuration, and the fuzzer, ask of descriptions.

use alloy_dyn_abi::DynSolType;

use super::argument::Place;
use super::function::Function;
use super::{Contracts, FunctionCall, Signature};
use crate::{Address, EntityId};

/// What Solidity's authors call an amount.
const AMOUNT_WORDS: [&str; 9] = [
    "amount",
    "amt",
    "value",
    "quantity",
    "qty",
    "assets",
    "shares",
    "liquidity",
    "wad",
];

impl Contracts {
    /// Each contract with an account that may benefit from its calls, beside the user.
    pub fn listed_recipients(&self) -> impl Iterator<Item = (EntityId, Address)> {
        let described = self.described.values();
        described.flat_map(|it| it.recipients.iter().map(|recipient| (it.id, *recipient)))
    }

    /// Each function that is said to move nothing, with an argument that is named like an amount.
    pub fn uncounted_amounts(&self) -> Vec<(EntityId, &str, String)> {
        let mut all = Vec::new();
        for described in self.described.values() {
            for function in described.functions.values() {
                let name = function.signature.name.as_str();
                all.extend(uncounted(function).map(|it| (described.id, name, it.to_string())));
            }
        }
        all
    }

    /// The data of a call of `signature` with these encoded arguments, and how an approver is shown it.
    pub fn call_of(signature: &str, arguments: &[u8]) -> Option<(Vec<u8>, Option<FunctionCall>)> {
        let signature = Signature::parse(signature).ok()?;
        let data = [&signature.selector, arguments].concat();
        let call = FunctionCall::read(&data, &|_| Some(&signature), &|it| it);
        Some((data, call))
    }
}

fn uncounted(function: &Function) -> Option<Place> {
    if function.special.is_some() || !function.spends.is_empty() || !function.withdraws.is_empty() {
        return None;
    }
    let is_amount = |place: &Place| {
        let name = place.to_string().to_lowercase();
        matches!(place.kind, DynSolType::Uint(_) | DynSolType::Int(_))
            && AMOUNT_WORDS.iter().any(|word| name.contains(word))
            && !function.conditions.iter().any(|it| it.place.is(place))
    };
    let mut places = Place::all(&function.signature).ok()?.into_iter();
    places.find(is_amount)
}
