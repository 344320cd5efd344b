//! A call of a contract that the owner has described.

use alloy_primitives::U256;

use super::Reader;
use super::custom_fees::FeeBearer;
use crate::contracts::{Coin, Described, Gain, Route, Router, Terms};
use crate::effects::facts::{Fact, Want};
use crate::effects::terms::DescribedCall;
use crate::effects::{Asset, Effect, EffectKind, Party, Quantity, Subject};
use crate::network::Fungible;
use crate::{Address, EntityId};

impl Reader<'_> {
    /// `None` if the function is not described, or the contract has not been looked up.
    pub(super) fn terms(
        &mut self,
        described: &Described,
        address: Option<[u8; 20]>,
        data: &[u8],
        value: u128,
    ) -> Option<Terms> {
        let router = described.router.as_ref();
        let wrapped = match router.and_then(|it| self.fact(Want::WrappedHbar(it.id))) {
            Some(Fact::WrappedHbar(address)) => Some(*address),
            _ => None,
        };
        let mut terms = Terms::read(described, data, value, address?, wrapped)?;
        for token in std::mem::take(&mut terms.tokens) {
            let is_listed =
                (self.fungible(token)).is_some_and(|it| self.facts.contracts.lists(it.id));
            if !is_listed && Some(token) != wrapped.map(Address::from_evm) {
                let token = self.fungible(token).map_or(token, |it| it.id.into());
                terms.breaches.push(format!(
                    "Token {token} is not among the fungible tokens that the owner lists in a policy's limits or allow_contracts. A swap may use only listed tokens, and \"*\" does not count as listing a token."
                ));
            }
        }
        for swap in &terms.swaps {
            let breach = router.and_then(|it| self.unlisted_pool(it, &swap.route, wrapped));
            terms.breaches.extend(breach);
        }
        for (coin, _) in &terms.draws {
            if let (Coin::Token(token), None) = (coin, self.asset_of(*coin)) {
                let breach =
                    format!("The call would spend {token}, which is not a fungible token.");
                terms.breaches.push(breach);
                terms.is_opaque = true;
            }
        }
        for swap in terms.swaps.iter().filter(|it| !it.is_net_of_fees) {
            if let Some(token) = self.taxed_token(swap.bought) {
                terms.breaches.push(format!(
                    "Token {token} takes a fee out of each transfer, so less than the minimum output would arrive. Only a v2 router's functions for fee-on-transfer tokens can buy this token."
                ));
            }
        }
        if self.frame.is_scheduled && !terms.swaps.is_empty() {
            let breach = "A swap cannot be scheduled, because a quote taken now does not show what price will be fair when the swap runs.";
            terms.breaches.push(breach.to_owned());
        }
        Some(terms)
    }

    /// The breach, if `route` goes through a pool that the owner has not listed.
    fn unlisted_pool(
        &mut self,
        router: &Router,
        route: &Route,
        wrapped: Option<[u8; 20]>,
    ) -> Option<String> {
        let (mut tokens, mut wrapped_id) = (Vec::new(), None);
        for address in route.tokens.iter().copied() {
            let (spelled, is_wrapped) = (Address::from_evm(address), Some(address) == wrapped);
            // To a router, a token's other spelling is another token, with pools of its own.
            let token = (self.fungible(spelled)).filter(|it| is_wrapped || it.address == address);
            let id = token.map(|it| it.id);
            wrapped_id = wrapped_id.or(id.filter(|_| is_wrapped));
            tokens.push((id, id.map_or(spelled, Address::from)));
        }
        let mut hops = tokens.iter().zip(tokens.iter().skip(1)).enumerate();
        hops.find_map(|(place, (sold, bought))| {
            let fee = route.fees.get(place).copied();
            let listed = sold.0.zip(bought.0).map(|it| router.pools_of(it.into(), wrapped_id));
            let tier = fee.map(|it| format!(" at {}", Router::fee_in_words(it)));
            (!listed.is_some_and(|it| it.contains(&fee))).then(|| format!(
                "The path goes through the pool of {} with {}{}, which the owner has not listed. A swap on this router may use only these pools: {}.",
                sold.1,
                bought.1,
                tier.unwrap_or_default(),
                router.pools_in_words()
            ))
        })
    }

    /// Records all but the call itself.
    pub(super) fn keep_terms(&mut self, described: &Described, mut terms: Terms, value: u128) {
        let (contract, caller) = (described.id, self.frame.payer);
        for (address, choices, rule) in std::mem::take(&mut terms.addresses) {
            terms
                .breaches
                .extend((!self.is_among(address, &choices)).then_some(rule));
        }
        let mut gains = Vec::new();
        for (to, gain) in std::mem::take(&mut terms.gains) {
            terms
                .breaches
                .extend(to.and_then(|it| self.objection_to(it, described)));
            gains.push((
                to.map_or(caller, |it| self.resolved(Party::Account(it))),
                gain,
            ));
        }

        // What is paid for someone else's gain is given to them.
        let mut others: Vec<_> = gains.iter().map(|(to, _)| *to).collect();
        others.retain(|it| !self.is_ours(*it));
        others.dedup();
        let payee = match others[..] {
            [] => contract.into(),
            [only] => only,
            _ => Party::Unknown,
        };
        let pays = |asset, quantity| Effect {
            through: Some(contract),
            ..Effect::flow(EffectKind::Transfer, asset, quantity).between(caller, payee)
        };
        if value > 0 {
            self.push(pays(Asset::Hbar, Quantity::Exact(value)));
        }
        // Only the token service makes an account for an address that it pays.
        self.frame.is_in_contract = true;
        for (coin, most) in terms.draws.iter().filter(|it| !it.1.is_zero()) {
            if let Some(asset) = self.asset_of(*coin) {
                self.push(pays(asset, at_most(*most)));
                self.fees_on_draw(*coin, *most);
            }
        }
        for (to, gain) in gains {
            self.keep_gain(contract, to, gain);
        }

        let swaps = terms.swaps.into_iter().map(|swap| {
            let assets = self.asset_of(swap.sold).zip(self.asset_of(swap.bought));
            (swap, assets)
        });
        let call = DescribedCall {
            contract,
            swaps: swaps.collect(),
            breaches: terms.breaches,
        };
        self.reading.effects.described_calls.push(call);
    }

    fn keep_gain(&mut self, contract: EntityId, to: Party, gain: Gain) {
        let proceeds = Effect {
            to: Some(to),
            ..Effect::on(
                EffectKind::Proceeds,
                Subject::Contract(Some(contract.into())),
            )
        };
        let effect = match gain {
            Gain::Unstated => proceeds,
            Gain::Output(coin, least) => Effect {
                asset: self.asset_of(coin),
                quantity: Some(Quantity::AtLeast(least.saturating_to())),
                ..proceeds
            },
            // A pool takes the largest number for "everything", which gives nothing away if the user gets it.
            Gain::Withdrawal(coin, most) if self.is_ours(to) => Effect {
                asset: self.asset_of(coin),
                quantity: most.try_into().ok().map(Quantity::AtMost),
                ..proceeds
            },
            Gain::Withdrawal(coin, most) => match self.asset_of(coin) {
                Some(asset) => Effect::flow(EffectKind::Transfer, asset, at_most(most))
                    .between(contract.into(), to),
                None => proceeds.unbounded(),
            },
        };
        self.push(effect);
    }

    /// The Hedera token, if it has a fee that comes out of what is sent.
    fn taxed_token(&mut self, coin: Coin) -> Option<EntityId> {
        let Coin::Token(address) = coin else {
            return None;
        };
        let id = self.fungible(address).filter(|it| it.is_native)?.id;
        let mut fees = self.token(id)?.custom_fees.as_ref()?.fractional_fees.iter();
        fees.any(|it| it.net_of_transfers != Some(true))
            .then_some(id)
    }

    fn fees_on_draw(&mut self, coin: Coin, most: U256) {
        if let Coin::Token(address) = coin
            && let Some(token) = self.fungible(address).filter(|it| it.is_native)
        {
            let (caller, units) = (self.frame.payer, most.saturating_to());
            self.fungible_fees(token.id, caller, units, FeeBearer::AsTheTokenSays);
        }
    }

    /// Why `address` may not get what the contract yields, if it may not.
    fn objection_to(&mut self, address: Address, described: &Described) -> Option<String> {
        let party = self.resolved(Party::Account(address));
        if !self.is_ours(party) && !self.is_among(address, &described.recipients) {
            return Some(format!(
                "The call pays {party}, who is not the user, and is not among the recipients that the owner lists for this contract."
            ));
        }
        // To a contract, the number of an account that has an EVM address is someone else.
        let alias = self.alias_of(address)?;
        Some(format!(
            "The call names account {party} by its number. That account has an EVM address, so whatever a contract sends to its number is lost. Name the account by its EVM address, {alias}."
        ))
    }

    /// Whether `address` is one of `choices`, in either spelling.
    fn is_among(&mut self, address: Address, choices: &[Address]) -> bool {
        let is_chosen = |party: Party| choices.iter().any(|it| Party::Account(*it) == party);
        choices.contains(&address) || is_chosen(self.resolved(Party::Account(address)))
    }

    fn alias_of(&mut self, address: Address) -> Option<Address> {
        match self.fact(Want::EvmAddress(address.id()?))? {
            Fact::EvmAddress(alias) => Some(*alias).filter(|it| *it != address),
            _ => None,
        }
    }

    fn asset_of(&mut self, coin: Coin) -> Option<Asset> {
        let Coin::Token(address) = coin else {
            return Some(Asset::Hbar);
        };
        let token = self.fungible(address)?;
        self.note_decimals(Asset::Token(token.id), token.decimals);
        Some(Asset::Token(token.id))
    }

    fn fungible(&mut self, address: Address) -> Option<Fungible> {
        match self.fact(Want::Fungible(address))? {
            Fact::Fungible(token) => Some(*token),
            _ => None,
        }
    }
}

fn at_most(amount: U256) -> Quantity {
    amount
        .try_into()
        .map_or(Quantity::Unbounded, Quantity::AtMost)
}
