//! How much of each asset.

use std::collections::BTreeMap;
use std::fmt;

use hak_core::text::quote;
use hak_core::{
    Address, Amount, Asset, Context, Effects, EntityId, Error, HBAR_DECIMALS, Needs, Reason,
    Result, codes,
};
use serde_json::Value;

use super::listed::parse_id;
use super::rule::{Rule, all_of, some_of};

/// The most of each asset, in display units. An asset that is not listed is not allowed at all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Limits(BTreeMap<Key, Limit>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Hbar,
    Usd,
    Token(EntityId),
    Others,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Limit {
    AtMost(Amount),
    Unlimited,
}

/// An asset's limit in base units.
#[derive(Clone, Copy)]
pub(super) struct Bound {
    pub(super) units: u128,
    pub(super) decimals: u32,
    /// The limit as the owner wrote it.
    written: Amount,
    is_dollars: bool,
}

/// Reads an amount that an owner wrote. `1.000` and `2.500` are thousands in much of the world, and
/// nobody needs their last zero to write a fraction.
pub(crate) fn parse_limit(text: &str) -> Result<Amount> {
    let amount = text.parse()?;
    match text.trim().split_once('.') {
        Some((whole, fraction))
            if (1..=3).contains(&whole.len())
                && !whole.starts_with('0')
                && fraction.len() == 3
                && fraction.bytes().all(|byte| byte.is_ascii_digit())
                && fraction.ends_with('0') =>
        {
            Err(Error::config(format!(
                "{} could be {amount} or {whole}{fraction}; write one of those",
                quote(text)
            )))
        }
        _ => Ok(amount),
    }
}

impl Limits {
    /// Reads pairs of an asset and its limit. An asset is `HBAR`, `USD` (HBAR at the network's
    /// exchange rate), a token or contract id, or `*` for each asset that is not listed. A limit
    /// is a decimal, a count for NFTs, or `unlimited`.
    pub fn new(
        pairs: impl IntoIterator<Item = (impl fmt::Display, impl fmt::Display)>,
    ) -> Result<Self> {
        let mut limits = BTreeMap::new();
        for (asset, limit) in pairs {
            let key = Key::parse(&asset.to_string())?;
            let limit = match limit.to_string() {
                text if text.trim().eq_ignore_ascii_case("unlimited") => Limit::Unlimited,
                text => Limit::AtMost(parse_limit(&text).map_err(|error| {
                    Error::config(format!(
                        "the limit for {key}: {error}, or write \"unlimited\""
                    ))
                })?),
            };
            if limits.insert(key, limit).is_some() {
                return Err(Error::config(format!("{key} has two limits; keep one")));
            }
        }
        Ok(Self(limits))
    }

    /// This much HBAR, and no other asset.
    pub fn hbar(amount: impl Into<Amount>) -> Self {
        Self(BTreeMap::from([(Key::Hbar, Limit::AtMost(amount.into()))]))
    }

    /// These, with the limits of `raised` in place of their own.
    pub(super) fn raised_by(&self, raised: &Self) -> Self {
        let mut all = self.clone();
        all.0.extend(raised.0.clone());
        all
    }

    /// What is wrong with `raised` as a raise of these.
    pub(super) fn check_raise(&self, raised: &Self) -> std::result::Result<(), String> {
        if raised.0.is_empty() {
            return Err("its `limits` are empty".to_owned());
        }
        for (key, limit) in &raised.0 {
            let is_other = *key != Key::Usd && (*key != Key::Hbar || !self.lists_hbar());
            let others = self.0.get(&Key::Others).filter(|_| is_other);
            let problem = match (self.0.get(key).or(others), limit) {
                (_, Limit::Unlimited) => format!("give {key} an amount, and not \"unlimited\""),
                (Some(Limit::AtMost(usual)), Limit::AtMost(raised)) if raised > usual => continue,
                (Some(Limit::AtMost(usual)), Limit::AtMost(raised)) => {
                    format!("{raised} for {key} is not above the usual limit of {usual}")
                }
                (Some(Limit::Unlimited), _) => format!("{key} has no limit to raise"),
                (None, _) => format!(
                    "the policy does not list {key}; raise an asset that it lists, or add {key} to its limits with a limit of \"0\""
                ),
            };
            return Err(problem);
        }
        Ok(())
    }

    /// Such as "100 HBAR, 250 of token 0.0.456858".
    pub(super) fn listed(&self) -> String {
        all_of(self.0.iter().map(entry))
    }

    /// Whether `*` has an amount.
    pub(super) fn bounds_any_token(&self) -> bool {
        matches!(self.0.get(&Key::Others), Some(Limit::AtMost(_)))
    }

    /// Whether every asset may leave in any amount.
    pub(super) fn is_unlimited(&self) -> bool {
        self.0.contains_key(&Key::Others) && self.0.values().all(|it| *it == Limit::Unlimited)
    }

    /// `None` if the asset is not allowed. Dollars stand in for HBAR.
    pub(super) fn of(&self, asset: Asset) -> Option<Limit> {
        let listed = match asset {
            Asset::Hbar => {
                let both = [Key::Hbar, Key::Usd].map(|key| self.0.get(&key));
                both.into_iter()
                    .flatten()
                    .min_by_key(|limit| **limit == Limit::Unlimited)
            }
            Asset::Token(id) => self.0.get(&Key::Token(id)),
            _ => None,
        };
        listed.or(self.0.get(&Key::Others)).copied()
    }

    /// The tightest limit on `asset`; `None` if it has none, or is not allowed.
    pub(super) async fn bound(
        &self,
        asset: Asset,
        decimals: u32,
        cx: &Context,
    ) -> Result<Option<Bound>> {
        let plain = |limit| match limit {
            Some(Limit::AtMost(written)) => Some(Bound {
                units: written.floor_units(decimals),
                decimals,
                written,
                is_dollars: false,
            }),
            _ => None,
        };
        let (Asset::Hbar, Some(Limit::AtMost(written))) = (asset, self.0.get(&Key::Usd).copied())
        else {
            return Ok(plain(self.of(asset)));
        };
        let dollars = Bound {
            units: cx.mirror().exchange_rate().await?.to_tinybars(written),
            decimals,
            written,
            is_dollars: true,
        };
        Ok(plain(self.0.get(&Key::Hbar).copied())
            .filter(|hbar| hbar.units <= dollars.units)
            .or(Some(dollars)))
    }

    /// Why one call may not use `units` of `asset`, if it may not. `verb` is what the call does with them.
    pub(super) async fn objection(
        &self,
        rule: &Rule,
        verb: &str,
        used: (Asset, u128),
        effects: &Effects,
        cx: &Context,
    ) -> Result<Option<Reason>> {
        if let Some(reason) = self.objection_to_asset(rule, verb, used, effects) {
            return Ok(Some(reason));
        }
        let (asset, units) = used;
        let Some(bound) = self
            .bound(asset, decimals(effects, asset), cx)
            .await?
            .filter(|bound| units > bound.units)
        else {
            return Ok(None);
        };
        let (actual, most) = (
            effects.describe_amount(asset, units),
            effects.describe_amount(asset, bound.units),
        );
        if bound.is_dollars {
            let (limit, dollars) = (bound.written, in_dollars(units, cx).await?);
            let facts = format!("This call {verb} {actual}, worth {dollars} USD");
            let terms = format!(", over the limit of {limit} USD a call. Up to {most} would pass.");
            return Ok(Some(
                rule.reason(facts, terms, limit, dollars)
                    .with("asset", "USD"),
            ));
        }
        Ok(Some(
            rule.reason(
                format!("This call {verb} {actual}"),
                format!(", over the limit for one call. Up to {most} would pass."),
                bound.written,
                Amount::from_units(units, bound.decimals),
            )
            .with("asset", asset.to_string()),
        ))
    }

    /// Why `asset` may not be used at all, if it may not.
    pub(super) fn objection_to_asset(
        &self,
        rule: &Rule,
        verb: &str,
        (asset, units): (Asset, u128),
        effects: &Effects,
    ) -> Option<Reason> {
        if self.of(asset).is_some() {
            return None;
        }
        let instead = match self.0.is_empty() {
            true => "The policy lists no asset".to_owned(),
            false => format!(
                "Only these would pass: {}",
                some_of(self.0.iter().map(entry))
            ),
        };
        Some(
            rule.reason(
                format!("This call {verb} {}", effects.describe_amount(asset, units)),
                format!(", an asset that the policy does not list. {instead}."),
                0,
                Amount::from_units(units, decimals(effects, asset)),
            )
            .with("asset", asset.to_string()),
        )
    }

    pub(super) fn tokens(&self) -> impl Iterator<Item = EntityId> {
        self.0.keys().filter_map(|key| match key {
            Key::Token(id) => Some(*id),
            _ => None,
        })
    }

    pub(super) fn lists_hbar(&self) -> bool {
        self.0.contains_key(&Key::Hbar) || self.0.contains_key(&Key::Usd)
    }

    /// Complete Effects, in which ERC calls to the listed contracts are believed.
    pub(super) fn needs(&self) -> Needs {
        Needs::default()
            .complete_effects()
            .trusted_contracts(self.tokens().map(Address::Id))
    }
}

/// Complete Effects lack decimals only for what an unnamed contract claims. With none, a limit is
/// at its strictest.
pub(super) fn decimals(effects: &Effects, asset: Asset) -> u32 {
    effects.decimals(asset).unwrap_or(0)
}

/// The decimals of a listed token or contract, with no call at hand to say.
pub(super) async fn look_up_decimals(id: EntityId, cx: &Context) -> Result<u32> {
    match cx.mirror().token_decimals(id).await {
        Err(error) if error.code() == codes::NOT_FOUND => {}
        decimals => return decimals,
    }
    let Some(contract) = cx
        .mirror()
        .look_up::<Value>(&format!("/api/v1/contracts/{id}"))
        .await?
    else {
        return Ok(0);
    };
    let address = match contract["evm_address"].as_str().map(str::parse) {
        Some(Ok(Address::Evm(bytes))) => bytes,
        _ => id.to_evm_address(),
    };
    Ok(cx.mirror().erc20_decimals(address).await?.unwrap_or(0))
}

/// Rounded up to a hundredth of a cent, so that it is never shown as within a limit that it passes.
async fn in_dollars(tinybars: u128, cx: &Context) -> Result<Amount> {
    const SAMPLE: u64 = 1_000_000_000;
    let sample = cx
        .mirror()
        .exchange_rate()
        .await?
        .to_tinybars(SAMPLE.into())
        .max(1);
    Ok(Amount::from_units(
        tinybars
            .saturating_mul(u128::from(SAMPLE) * 10_000)
            .div_ceil(sample),
        4,
    ))
}

pub(super) fn tinybars(hbar: Amount) -> u128 {
    hbar.floor_units(HBAR_DECIMALS)
}

/// Whether `text` stands in a table of limits for something other than one token.
pub(super) fn is_general_asset(text: &str) -> bool {
    matches!(Key::parse(text), Ok(Key::Hbar | Key::Usd | Key::Others))
}

impl Key {
    fn parse(text: &str) -> Result<Self> {
        match text.trim().to_ascii_uppercase().as_str() {
            "HBAR" => Ok(Self::Hbar),
            "USD" => Ok(Self::Usd),
            "*" => Ok(Self::Others),
            id if id.starts_with(|first: char| first.is_ascii_digit()) => {
                parse_id(text).map(Self::Token)
            }
            other => {
                let fix = if other.starts_with('H') {
                    "did you mean \"HBAR\"?"
                } else {
                    "write HBAR, USD, \"*\", or the id of a token or contract, such as \"0.0.456858\", or a name from [tokens]"
                };
                Err(Error::config(format!(
                    "{} is not an asset; {fix}",
                    quote(text)
                )))
            }
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hbar => f.write_str("HBAR"),
            Self::Usd => f.write_str("USD"),
            Self::Token(id) => write!(f, "token {id}"),
            Self::Others => f.write_str("each other asset"),
        }
    }
}

fn entry((key, limit): (&Key, &Limit)) -> String {
    match (key, limit) {
        (Key::Hbar, Limit::AtMost(amount)) => format!("{amount} HBAR"),
        (Key::Usd, Limit::AtMost(amount)) => format!("{amount} USD in HBAR"),
        (Key::Usd, Limit::Unlimited) => "any amount of USD in HBAR".to_owned(),
        (key, Limit::AtMost(amount)) => format!("{amount} of {key}"),
        (key, Limit::Unlimited) => format!("any amount of {key}"),
    }
}

/// Such as "100 HBAR, 250 of token 0.0.456858, and no other asset".
impl fmt::Display for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("nothing");
        }
        let rest = if self.0.contains_key(&Key::Others) {
            ""
        } else {
            ", and no other asset"
        };
        write!(f, "{}{rest}", self.listed())
    }
}
