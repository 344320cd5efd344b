//! A function's description, checked against its signature.

use std::fmt;

use alloy_dyn_abi::{DynSolType, DynSolValue};
use alloy_primitives::U256;

use super::Signature;
use super::argument::Place;
use super::condition::{Condition, Resolve};
use super::description::{AmountDescription, FunctionDescription};
use crate::Address;

/// An asset as call data names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coin {
    Hbar,
    Token(Address),
}

#[derive(Clone, Debug)]
pub(super) struct Function {
    pub(super) signature: Signature,
    pub(super) spends: Vec<Flow>,
    pub(super) withdraws: Vec<Flow>,
    pub(super) recipients: Vec<Place>,
    pub(super) conditions: Vec<Condition>,
    /// What a built-in kind knows of it that a description cannot say.
    pub(super) special: Option<Special>,
}

#[derive(Clone, Debug)]
pub(super) enum Special {
    Swap(Box<Trade>),
    /// Its one argument is a list of calls of the same contract.
    Multicall,
    /// It pays out all that the router holds of the token here, or of wrapped HBAR as HBAR.
    Sweep {
        token: Option<Place>,
        least: Place,
    },
    /// It gives the caller all the HBAR that the router holds.
    Refund,
}

/// Where a swap has its terms.
#[derive(Clone, Debug)]
pub(super) struct Trade {
    pub(super) path: Path,
    pub(super) is_exact_input: bool,
    /// `None` if it is the HBAR that is sent.
    pub(super) input: Option<Place>,
    pub(super) output: Place,
    pub(super) gives_hbar: bool,
    /// Whether the router holds the least output against what the recipient really gets.
    pub(super) is_net_of_fees: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Path {
    Tokens(Place),
    /// Tokens with a fee between each two, and the exact end first.
    Packed(Place),
    Pool(Box<Pool>),
}

#[derive(Clone, Debug)]
pub(super) struct Pool {
    pub(super) input: Place,
    pub(super) output: Place,
    pub(super) fee: Place,
    pub(super) price_limit: Place,
}

/// An amount of an asset, among a function's arguments.
#[derive(Clone, Debug)]
pub(super) struct Flow {
    amount: Place,
    asset: Source,
}

#[derive(Clone, Debug)]
enum Source {
    Fixed(Coin),
    Argument(Place),
}

impl Function {
    pub(super) fn new(written: &FunctionDescription, resolve: Resolve<'_>) -> Result<Self, String> {
        let signature = Signature::parse(&written.signature)?;
        let name = signature.name.clone();
        Self::fit(written, signature, resolve).map_err(|error| format!("function {name}: {error}"))
    }

    fn fit(
        written: &FunctionDescription,
        signature: Signature,
        resolve: Resolve<'_>,
    ) -> Result<Self, String> {
        Place::all(&signature)?;
        let flows = |all: &[AmountDescription]| -> Result<Vec<_>, String> {
            (all.iter().map(|it| Flow::new(it, &signature, resolve))).collect()
        };
        let recipient = |text: &String| address(text, &signature, "a recipient");
        let condition = |(text, value): (&String, _)| {
            Condition::new(Place::parse(text, &signature)?, value, resolve)
        };
        Ok(Self {
            spends: flows(&written.spends)?,
            withdraws: flows(&written.withdraws)?,
            recipients: (written.recipient.iter().map(recipient)).collect::<Result<_, _>>()?,
            conditions: (written.require.iter().map(condition)).collect::<Result<_, _>>()?,
            special: None,
            signature,
        })
    }

    /// Refuses a description that is silent on an argument which could name a stranger or hold another call.
    pub(super) fn check_completeness(&self) -> Result<(), String> {
        let flows = self.spends.iter().chain(&self.withdraws);
        let assets = flows.filter_map(|flow| match &flow.asset {
            Source::Argument(place) => Some(place),
            Source::Fixed(_) => None,
        });
        let required = self.conditions.iter().map(|it| &it.place);
        let named: Vec<_> = assets.chain(&self.recipients).chain(required).collect();
        for place in Place::all(&self.signature)? {
            let (danger, mend) = match place.kind {
                DynSolType::Address => (
                    "be a stranger's address",
                    "list it as a recipient or an asset, or ",
                ),
                DynSolType::Bytes | DynSolType::Function => ("hold another call", ""),
                _ => continue,
            };
            if !named.iter().any(|it| it.is(&place)) {
                return Err(format!(
                    "function {}: the description does not mention {place}, which could {danger}; {mend}give it a value or \"any\" under require",
                    self.signature.name
                ));
            }
        }
        Ok(())
    }
}

impl Flow {
    fn new(
        written: &AmountDescription,
        signature: &Signature,
        resolve: Resolve<'_>,
    ) -> Result<Self, String> {
        let amount = Place::parse(&written.amount, signature)?;
        if !matches!(amount.kind, DynSolType::Uint(_) | DynSolType::Int(_)) {
            let kind = &amount.kind;
            return Err(format!(
                "{amount} is of type {kind}, so it cannot be an amount"
            ));
        }
        let asset = match written.asset.trim() {
            text if Place::is_in(text, signature) => match address(text, signature, "an asset")? {
                place if place.is_list() => {
                    return Err(format!(
                        "{place} is a list, and an amount has one asset; choose one, as in \"{place}[0]\""
                    ));
                }
                place => Source::Argument(place),
            },
            text if text.eq_ignore_ascii_case("HBAR") => Source::Fixed(Coin::Hbar),
            text => Source::Fixed(Coin::Token(resolve(text).map_err(|error| {
                format!(
                    "the asset is not HBAR, one of the signature's arguments, or a token: {error}"
                )
            })?)),
        };
        Ok(Self { amount, asset })
    }

    /// `None` if an index is beyond its list.
    pub(super) fn read(&self, arguments: &[DynSolValue]) -> Option<(Coin, U256)> {
        let coin = match &self.asset {
            Source::Fixed(coin) => *coin,
            Source::Argument(place) => {
                let address = place.addresses(arguments)?.pop()?;
                Coin::Token(Address::from_evm(address.into_array()))
            }
        };
        Some((coin, self.amount.sum(arguments)?))
    }
}

fn address(text: &str, signature: &Signature, role: &str) -> Result<Place, String> {
    let place = Place::parse(text, signature)?;
    match &place.kind {
        DynSolType::Address => Ok(place),
        kind => Err(format!("{place} is of type {kind}, so it cannot be {role}")),
    }
}

impl fmt::Display for Flow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.asset {
            Source::Fixed(Coin::Hbar) => write!(f, "{} of HBAR", self.amount),
            Source::Fixed(Coin::Token(token)) => write!(f, "{} of token {token}", self.amount),
            Source::Argument(place) => write!(f, "{} of {place}", self.amount),
        }
    }
}

/// Such as "deposit (spends amount of asset; onBehalfOf is a recipient)".
impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut clauses: Vec<_> = (self.spends.iter().map(|it| format!("spends {it}"))).collect();
        clauses.extend(self.withdraws.iter().map(|it| format!("withdraws {it}")));
        if clauses.is_empty() {
            clauses.push("spends only the HBAR that is sent".to_owned());
        }
        clauses.extend((self.recipients.iter()).map(|it| format!("{it} is a recipient")));
        clauses.extend(self.conditions.iter().map(Condition::to_string));
        write!(f, "{} ({})", self.signature.name, clauses.join("; "))
    }
}
