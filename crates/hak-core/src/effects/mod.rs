//! What a plan gives away.
//!
//! [`read`] turns a protobuf body and some [`facts`] into Effects, as a pure function. It names
//! the facts that it lacks; [`assess`] fetches those that the policies need and reads again.

mod acts;
pub(crate) mod allowances;
mod caps;
mod effect;
mod facts;
pub(crate) mod held;
mod json;
mod max_fees;
mod measure;
mod needs;
mod parties;
mod payees;
mod prices;
mod read;
mod samples;
mod terms;
mod words;

use std::collections::{BTreeMap, HashMap, HashSet};

pub use self::acts::AdminAct;
pub(crate) use self::caps::{has_a_fee, raise_fees, write_caps};
pub use self::effect::{Effect, EffectKind, Quantity, Role, Timing};
pub(crate) use self::facts::Facts;
use self::facts::Want;
pub use self::measure::Measure;
pub use self::needs::Needs;
pub use self::parties::{Asset, Party, Subject};
pub(crate) use self::terms::{Credit, DescribedCall};
pub(crate) use self::words::alias;
use crate::wire::Body;
use crate::{Amount, Context, EntityId, HBAR_DECIMALS, Result};

/// What transactions give away. The default is none at all, as for a query. Its JSON is the
/// `effects` key of results and audit entries, and is read back from the journal.
///
/// Judge the totals ([`outflows`](Self::outflows), [`unbounded`](Self::unbounded),
/// [`recipients`](Self::recipients)) in preference to the [`items`](Self::items): they stay right
/// when a new kind of effect appears. A policy that judges them should ask for
/// [`Needs::complete_effects`], without which they hold only what the body itself says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effects {
    items: Vec<Effect>,
    transactions: usize,
    fees: Fees,
    timings: Vec<Timing>,
    /// Of each asset but HBAR, where known.
    decimals: BTreeMap<Asset, u32>,
    /// Whether a look-up that no policy needs has failed, so that it may give away more. It is not stored.
    pub(crate) look_up_failed: bool,
    pub(crate) described_calls: Vec<DescribedCall>,
}

/// In tinybars, but for `gas`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Fees {
    /// The sum of the bodies' maximum fees.
    capped: u128,
    gas: u128,
    /// What is charged beside those: `gas` and surcharges, at ceiling prices.
    uncapped: u128,
    /// Surcharges that fall due only if a receiver dissociates, or deletes its account, first.
    contingent: u128,
    /// The part of `capped` and `uncapped` that is charged under another transaction id.
    deferred: u128,
    estimate: Option<u128>,
}

/// The Effects of each of `bodies`, completed from the mirror node as far as `needs` asks.
/// A failed look-up is an error. With no needs it asks only what tells a repeat from a new
/// payment, and does without the answer.
pub(crate) async fn assess(
    bodies: &[Body],
    facts: &mut Facts,
    needs: &Needs,
    cx: &Context,
) -> Result<Vec<Effects>> {
    let is_complete = needs.complete_effects || !needs.contracts.is_empty();
    let is_needed = |want: &Want| is_complete || (needs.fee_estimate && want.bears_on_fees());
    if needs.fee_estimate {
        facts.read_rate(cx).await?;
    }
    let tells_a_repeat = |want: &Want| match want {
        Want::Topic(_) | Want::Schedule(_) => true,
        Want::Contract(_) | Want::Standard(..) => bodies.iter().any(allowances::is_erc_approval),
        _ => false,
    };
    let is_wanted = |want: &Want| {
        is_needed(want)
            || matches!(want, Want::Alias(_))
            || (!cx.mode().returns_bytes() && tells_a_repeat(want))
    };
    let readings = facts.read(bodies, is_wanted, cx).await;
    let look_up_failed = readings.is_err();
    let readings = match readings {
        Err(_) if !is_complete => facts.read(bodies, is_needed, cx).await?,
        readings => readings?,
    };
    let mut all: Vec<_> = readings
        .into_iter()
        .map(|reading| reading.effects)
        .collect();
    for effects in &mut all {
        effects.recall_decimals(cx);
        effects.look_up_failed = look_up_failed;
    }
    Ok(all)
}

/// What `body` itself says, with nothing looked up.
pub(crate) fn of_body_alone(body: &Body, payer: EntityId) -> Effects {
    read::read(body, &Facts::none(payer), &mut HashSet::new()).effects
}

impl Effects {
    /// What a transaction would give away, completed from the mirror node. Nothing is judged or signed.
    pub async fn of(transaction: impl crate::IntoPlan, cx: &Context) -> Result<Self> {
        let mut bodies = transaction.into_plan()?.bodies;
        let needs = Needs::default().complete_effects();
        let mut facts = Facts::new(&needs, cx)?;
        caps::write_fees(&mut bodies, &Self::default(), &mut facts, &needs, cx).await?;
        Ok(Self::combine(
            &assess(&bodies, &mut facts, &needs, cx).await?,
        ))
    }

    /// Each thing that the transactions do, in order. What a schedule or batch holds is among them.
    pub fn items(&self) -> &[Effect] {
        &self.items
    }

    /// The most that leaves, per asset, in base units. Network fees, and whatever is
    /// [`unbounded`](Self::unbounded), are not in it. An allowance to a described contract, and
    /// what that then takes under it, count once.
    pub fn outflows(&self) -> BTreeMap<Asset, u128> {
        let mut outflows = self.given_away();
        for (asset, units) in self.counted_twice() {
            // A sum that has overflowed stays as large as it can be.
            let sum = outflows.get_mut(&asset).filter(|sum| **sum < u128::MAX);
            sum.into_iter()
                .for_each(|sum| *sum = sum.saturating_sub(units));
        }
        outflows
    }

    fn given_away(&self) -> BTreeMap<Asset, u128> {
        total(self.items.iter().filter(|effect| effect.gives_away))
    }

    /// New supply per asset, in base units, with what contract calls only [claim](Effect::is_claimed) to mint.
    pub fn minted(&self) -> BTreeMap<Asset, u128> {
        total(
            self.items
                .iter()
                .filter(|effect| effect.kind == EffectKind::Mint),
        )
    }

    /// What no amount bounds: a key handed over, approve-all, a deletion, anything opaque.
    pub fn unbounded(&self) -> impl Iterator<Item = &Effect> {
        self.items.iter().filter(|effect| effect.is_unbounded())
    }

    /// The effects that perform an [`AdminAct`]. One that is opaque may do so too, unseen.
    pub fn admin_acts(&self) -> impl Iterator<Item = &Effect> {
        self.items.iter().filter(|effect| !effect.acts.is_empty())
    }

    /// The addresses and keys that are paid and have no account yet, once each.
    pub fn new_accounts(&self) -> Vec<Party> {
        let mut seen = HashSet::new();
        let creating = self.items.iter().filter(|effect| effect.creates_account);
        creating
            .filter_map(|effect| effect.to)
            .filter(|party| seen.insert(*party))
            .collect()
    }

    /// Allowances, keys and other authority that go to someone else.
    pub fn grants(&self) -> impl Iterator<Item = &Effect> {
        let is_grant =
            |effect: &&Effect| matches!(effect.kind, EffectKind::Allowance | EffectKind::Authority);
        self.items
            .iter()
            .filter(|effect| effect.recipient().is_some())
            .filter(is_grant)
    }

    /// Everyone else who receives value or authority, once each, fee collectors included.
    pub fn recipients(&self) -> Vec<Party> {
        let mut seen = HashSet::new();
        self.items
            .iter()
            .filter_map(Effect::recipient)
            .filter(|party| seen.insert(*party))
            .collect()
    }

    /// How many transactions are signed.
    pub fn transactions(&self) -> usize {
        self.transactions
    }

    /// When each schedule that is created or signed may run. All else runs at once.
    pub fn timings(&self) -> &[Timing] {
        &self.timings
    }

    /// The most that the payer is charged in network fees, in tinybars, with gas at a ceiling
    /// price. Under [`Needs::fee_estimate`] it covers new accounts and associations too.
    pub fn max_fee(&self) -> u128 {
        self.fees.capped.saturating_add(self.fees.uncapped)
    }

    /// The likely network fees in tinybars, if all the gas is used; see [`Needs::fee_estimate`].
    pub fn estimated_fee(&self) -> Option<u128> {
        self.fees.estimate
    }

    /// The decimals of `asset`. With complete Effects they are known for every outflow.
    pub fn decimals(&self, asset: Asset) -> Option<u32> {
        match asset {
            Asset::Hbar => Some(HBAR_DECIMALS),
            _ => self.decimals.get(&asset).copied(),
        }
    }

    /// `units` of `asset` in display units, if its decimals are known.
    pub fn display_amount(&self, asset: Asset, units: u128) -> Option<Amount> {
        Some(Amount::from_units(units, self.decimals(asset)?))
    }

    /// All of `parts` as one call's.
    pub(crate) fn combine<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = Self::default();
        for part in parts.into_iter().filter(|part| part.transactions > 0) {
            all.fees = if all.transactions == 0 {
                part.fees
            } else {
                all.fees.plus(part.fees)
            };
            all.transactions += part.transactions;
            all.look_up_failed |= part.look_up_failed;
            all.items.extend_from_slice(&part.items);
            all.described_calls.extend_from_slice(&part.described_calls);
            all.timings.extend_from_slice(&part.timings);
            part.decimals
                .iter()
                .for_each(|(asset, decimals)| all.note_decimals(*asset, *decimals));
        }
        all
    }

    /// Filling and removing a file that the call itself has created administers nothing of the owner's.
    pub(crate) fn excuse_files(&mut self, created: &[EntityId]) {
        for effect in &mut self.items {
            if matches!(effect.subject, Some(Subject::File(Some(id))) if created.contains(&id)) {
                effect.acts.clear();
            }
        }
    }

    /// What to hold for these transactions: the bounded part of each `Outflow` and `Minted`, and
    /// both kinds of fee, leaving out zeros. The Gate adds `Transactions`.
    pub(crate) fn spends(&self) -> Vec<(Measure, u128)> {
        // Each new token is an asset of its own, so there is nothing to add it to.
        let exists = |(asset, _): &(Asset, u128)| *asset != Asset::NewToken;
        let outflows = self
            .given_away()
            .into_iter()
            .filter(exists)
            .map(|(asset, units)| (Measure::Outflow(asset), units));
        let minted = self
            .minted()
            .into_iter()
            .filter(exists)
            .map(|(asset, units)| (Measure::Minted(asset), units));
        outflows
            .chain(minted)
            .chain([
                (Measure::Fees, self.max_fee()),
                (Measure::ContingentFees, self.fees.contingent),
            ])
            .filter(|(_, units)| *units > 0)
            .collect()
    }

    /// Whether all that they do is pay others, at once, out of the account of `payer`. What that
    /// account then loses is just what was given away.
    pub(crate) fn is_plain_payment(&self, payer: EntityId) -> bool {
        let is_plain = |effect: &Effect| match effect.kind {
            EffectKind::Message => true,
            EffectKind::Transfer | EffectKind::CustomFee => {
                effect.serials.is_empty()
                    && effect.to != Some(payer.into())
                    && (!effect.gives_away || effect.from == Some(payer.into()))
            }
            _ => false,
        };
        self.timings.is_empty() && self.fees.gas == 0 && self.items.iter().all(is_plain)
    }

    /// The part of `Fees`, in tinybars, that a schedule will charge only when it runs.
    pub(crate) fn deferred_fee(&self) -> u128 {
        self.fees.deferred
    }

    /// With maximum fees that are higher by `tinybars`.
    pub(crate) fn with_more_fees(mut self, tinybars: u128) -> Self {
        self.fees.capped = self.fees.capped.saturating_add(tinybars);
        self
    }

    /// Whether these give nothing beyond what a human saw in `approved`. The bodies are the same
    /// or have lower caps; fee estimates and the price of gas may have moved and do not count.
    pub(crate) fn is_within(&self, approved: &Self) -> bool {
        let seen = approved.sizes();
        let was_seen = |(effect, size): (Effect, Option<u128>)| {
            seen.get(&effect)
                .is_some_and(|most| most.is_none_or(|most| size.is_some_and(|size| size <= most)))
        };
        self.fees.capped <= approved.fees.capped
            && self.fees.gas <= approved.fees.gas
            && self
                .timings
                .iter()
                .all(|timing| approved.timings.contains(timing))
            && self.sizes().into_iter().all(was_seen)
    }

    /// The sum over each set of effects that differ in quantity alone; `None` is unbounded.
    /// The labels that follow from the rest of an effect are left out, as a stored approval may lack them.
    fn sizes(&self) -> HashMap<Effect, Option<u128>> {
        let mut sizes = HashMap::new();
        for effect in &self.items {
            let size = sizes
                .entry(Effect {
                    quantity: None,
                    acts: Vec::new(),
                    creates_account: false,
                    function: None,
                    ..effect.clone()
                })
                .or_insert(Some(0u128));
            let units = effect.quantity.map_or(Some(0), Quantity::bound);
            *size = size
                .zip(units)
                .map(|(sum, units)| sum.saturating_add(units));
        }
        sizes
    }

    /// Several new tokens share one name; the fewest decimals make their sum look largest.
    fn note_decimals(&mut self, asset: Asset, decimals: u32) {
        let known = self.decimals.entry(asset).or_insert(decimals);
        *known = decimals.min(*known);
    }

    /// Takes decimals that the tool has just looked up, so that the record reads in display units.
    fn recall_decimals(&mut self, cx: &Context) {
        for effect in self.items.iter().filter(|effect| !effect.is_claimed) {
            if let Some(asset @ Asset::Token(token)) = effect.asset
                && !self.decimals.contains_key(&asset)
                && let Some(decimals) = cx.mirror().known_decimals(token)
            {
                self.decimals.insert(asset, decimals);
            }
        }
    }
}

impl Fees {
    fn plus(self, other: Self) -> Self {
        Self {
            capped: self.capped.saturating_add(other.capped),
            gas: self.gas.saturating_add(other.gas),
            uncapped: self.uncapped.saturating_add(other.uncapped),
            contingent: self.contingent.saturating_add(other.contingent),
            deferred: self.deferred.saturating_add(other.deferred),
            estimate: self
                .estimate
                .zip(other.estimate)
                .map(|(first, second)| first.saturating_add(second)),
        }
    }
}

fn total<'a>(effects: impl Iterator<Item = &'a Effect>) -> BTreeMap<Asset, u128> {
    let mut totals = BTreeMap::new();
    for effect in effects {
        if let (Some(asset), Some(units @ 1..)) =
            (effect.asset, effect.quantity.and_then(Quantity::bound))
        {
            let total: &mut u128 = totals.entry(asset).or_default();
            *total = total.saturating_add(units);
        }
    }
    totals
}
