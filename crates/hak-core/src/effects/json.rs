//! The JSON of Effects. Base units are strings, since a double cannot hold them; display amounts
//! and totals are for readers, and are worked out afresh when the JSON is read back.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Not;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{
    AdminAct, Asset, Effect, EffectKind, Effects, Fees, Party, Quantity, Role, Subject, Timing,
};
use crate::{Amount, EntityId, FunctionCall, HBAR_DECIMALS};

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Document<'a> {
    items: Vec<Item>,
    #[serde(skip_deserializing)]
    outflows: BTreeMap<Asset, Total>,
    #[serde(skip_deserializing)]
    recipients: Vec<Party>,
    #[serde(skip_deserializing)]
    unbounded: bool,
    transactions: usize,
    fees: FeeTotals,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    schedules: Cow<'a, [Timing]>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    decimals: Cow<'a, BTreeMap<Asset, u32>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Item {
    kind: EffectKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    asset: Option<Asset>,
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    amount: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    base_units: Option<Units>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bound: Option<Bound>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    serials: Vec<Units>,
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<Party>,
    #[serde(skip_serializing_if = "Option::is_none")]
    to: Option<Party>,
    #[serde(skip_serializing_if = "Option::is_none")]
    subject: Option<Subject>,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<Role>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    acts: Vec<AdminAct>,
    #[serde(skip_serializing_if = "Option::is_none")]
    selector: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    function: Option<Box<FunctionCall>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    through: Option<EntityId>,
    #[serde(default, skip_serializing_if = "Not::not")]
    gives_away: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    to_self: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    creates_account: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    claimed: bool,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    note: Cow<'static, str>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Bound {
    Exact,
    AtMost,
    AtLeast,
    Unbounded,
}

/// In HBAR, but for `gas`.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct FeeTotals {
    max: Amount,
    #[serde(skip_serializing_if = "Option::is_none")]
    estimated: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deferred: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gas: Option<Units>,
    #[serde(skip_serializing_if = "Option::is_none")]
    uncapped: Option<Amount>,
    #[serde(skip_serializing_if = "Option::is_none")]
    contingent: Option<Amount>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Total {
    /// In display units, if the decimals are known.
    #[serde(skip_serializing_if = "Option::is_none")]
    amount: Option<Amount>,
    base_units: Units,
}

#[derive(Clone, Copy)]
struct Units(u128);

impl Serialize for Units {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Units {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?
            .parse()
            .map(Self)
            .map_err(D::Error::custom)
    }
}

impl Serialize for Effects {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let total = |asset, units| Total {
            amount: self.display_amount(asset, units),
            base_units: Units(units),
        };
        let if_any = |units: u128| (units > 0).then_some(units);
        let document = Document {
            items: self
                .items
                .iter()
                .map(|effect| Item::new(effect, self))
                .collect(),
            outflows: self
                .outflows()
                .into_iter()
                .map(|(asset, units)| (asset, total(asset, units)))
                .collect(),
            recipients: self.recipients(),
            unbounded: self.unbounded().next().is_some(),
            transactions: self.transactions,
            fees: FeeTotals {
                max: Amount::from_tinybars(self.max_fee()),
                estimated: self.fees.estimate.map(Amount::from_tinybars),
                deferred: if_any(self.fees.deferred).map(Amount::from_tinybars),
                gas: if_any(self.fees.gas).map(Units),
                uncapped: if_any(self.fees.uncapped).map(Amount::from_tinybars),
                contingent: if_any(self.fees.contingent).map(Amount::from_tinybars),
            },
            schedules: Cow::Borrowed(&self.timings),
            decimals: Cow::Borrowed(&self.decimals),
        };
        document.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Effects {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Document {
            items,
            transactions,
            fees,
            schedules,
            decimals,
            ..
        } = Document::deserialize(deserializer)?;
        let tinybars = |hbar: Amount| hbar.floor_units(HBAR_DECIMALS);
        let uncapped = fees.uncapped.map_or(0, tinybars);
        Ok(Self {
            items: items
                .into_iter()
                .map(Item::into_effect)
                .collect::<Result<_, _>>()
                .map_err(D::Error::custom)?,
            transactions,
            look_up_failed: false,
            described_calls: Vec::new(),
            fees: Fees {
                capped: tinybars(fees.max).saturating_sub(uncapped),
                gas: fees.gas.map_or(0, |gas| gas.0),
                uncapped,
                contingent: fees.contingent.map_or(0, tinybars),
                deferred: fees.deferred.map_or(0, tinybars),
                estimate: fees.estimated.map(tinybars),
            },
            timings: schedules.into_owned(),
            decimals: decimals.into_owned(),
        })
    }
}

impl Item {
    fn new(effect: &Effect, effects: &Effects) -> Self {
        let units = match effect.quantity {
            Some(Quantity::AtLeast(units)) => Some(units),
            _ => effect.units(),
        };
        Self {
            kind: effect.kind,
            asset: effect.asset,
            amount: effect
                .asset
                .zip(units)
                .and_then(|(asset, units)| effects.display_amount(asset, units)),
            base_units: units.map(Units),
            bound: effect.quantity.map(|quantity| match quantity {
                Quantity::Exact(_) => Bound::Exact,
                Quantity::AtMost(_) => Bound::AtMost,
                Quantity::AtLeast(_) => Bound::AtLeast,
                Quantity::Unbounded => Bound::Unbounded,
            }),
            serials: effect.serials.iter().copied().map(Units).collect(),
            from: effect.from,
            to: effect.to,
            subject: effect.subject,
            role: effect.role,
            acts: effect.acts.clone(),
            selector: effect
                .selector
                .map(|selector| format!("0x{}", hex::encode(selector))),
            function: effect.function.clone(),
            through: effect.through,
            gives_away: effect.gives_away,
            to_self: effect.is_to_self,
            creates_account: effect.creates_account,
            claimed: effect.is_claimed,
            note: effect.note.clone(),
        }
    }

    fn into_effect(self) -> Result<Effect, &'static str> {
        let quantity = match (self.bound, self.base_units) {
            (None, None) => None,
            (Some(Bound::Exact), Some(units)) => Some(Quantity::Exact(units.0)),
            (Some(Bound::AtMost), Some(units)) => Some(Quantity::AtMost(units.0)),
            (Some(Bound::AtLeast), Some(units)) => Some(Quantity::AtLeast(units.0)),
            (Some(Bound::Unbounded), None) => Some(Quantity::Unbounded),
            _ => return Err("an effect's bound and base units disagree"),
        };
        let selector = |text: String| {
            crate::text::unhex(&text)
                .and_then(|bytes| bytes.try_into().ok())
                .ok_or("a selector has four bytes")
        };
        Ok(Effect {
            kind: self.kind,
            asset: self.asset,
            quantity,
            serials: self.serials.into_iter().map(|serial| serial.0).collect(),
            from: self.from,
            to: self.to,
            subject: self.subject,
            role: self.role,
            acts: self.acts,
            selector: self.selector.map(selector).transpose()?,
            function: self.function,
            through: self.through,
            gives_away: self.gives_away,
            is_to_self: self.to_self,
            creates_account: self.creates_account,
            is_claimed: self.claimed,
            note: self.note,
        })
    }
}
