//! What a call promises if its contract is an honest ERC-20 or ERC-721 token, or a factory of them.

use alloy_primitives::U256;
use alloy_sol_types::{SolInterface, sol};

use super::Reader;
use super::accounts::allowance;
use super::custom_fees::FeeBearer;
use crate::Address;
use crate::effects::facts::{Fact, Want};
use crate::effects::{Asset, Effect, EffectKind, Party, Quantity, Subject};

sol! {
    interface Erc {
        function transfer(address to, uint256 value);
        function transferFrom(address from, address to, uint256 value);
        function safeTransferFrom(address from, address to, uint256 value);
        function safeTransferFrom(address from, address to, uint256 value, bytes data);
        function approve(address to, uint256 value);
        function increaseAllowance(address to, uint256 value);
        function setApprovalForAll(address to, bool isApproved);
        function mint(address to, uint256 value);
        function safeMint(address to);
        function deployToken(string name, string symbol, uint8 decimals, uint256 wholeTokens);
        function deployToken(string name, string symbol, string baseUri);
    }
}

use Erc::ErcCalls as Call;

pub(super) struct Promise {
    effects: Vec<Effect>,
    /// False if the function does not fit the kind of token, or that is unknown.
    pub(super) is_certain: bool,
    /// Whether a Hedera token answers, and so charges its custom fees.
    is_native: bool,
}

impl Reader<'_> {
    /// `None` unless `data` calls a known function.
    pub(super) fn promise(
        &mut self,
        contract: Address,
        evm_address: Option<[u8; 20]>,
        data: &[u8],
    ) -> Option<Promise> {
        let call = Call::abi_decode(data).ok()?;
        // Bytes that decoding passes over could mean something to the contract.
        let is_plain = call.abi_encode() == data;
        let caller = self.frame.payer;
        if let Some(effects) = self.deployment(&call) {
            return Some(Promise {
                effects,
                is_certain: is_plain,
                is_native: false,
            });
        }

        let (is_nft, decimals, is_native) = match contract
            .id()
            .and_then(|id| self.fact(Want::Standard(id, evm_address)))
        {
            Some(Fact::Token(token)) => (Some(token.is_nft()), token.decimals(), true),
            Some(Fact::Erc20 { decimals }) => (Some(false), Some(*decimals), false),
            Some(Fact::Erc721) => (Some(true), Some(0), false),
            _ => (None, None, false),
        };
        let asset = Asset::Token(contract.id()?);
        if let Some(decimals) = decimals {
            self.note_decimals(asset, decimals);
        }
        let moved = |kind, value: U256| match (is_nft, u128::try_from(value)) {
            (Some(true), serial) => Effect {
                serials: serial.into_iter().collect(),
                ..Effect::flow(kind, asset, Quantity::Exact(1))
            },
            (_, units) => Effect::flow(
                kind,
                asset,
                units.map_or(Quantity::Unbounded, Quantity::Exact),
            ),
        };
        let mut party = |address: alloy_primitives::Address| {
            self.resolved(Party::Account(Address::from_evm(address.into_array())))
        };

        let (effect, fits_nfts, fits_fungibles) = match call {
            Call::transfer(it) => (
                moved(EffectKind::Transfer, it.value).between(caller, party(it.to)),
                false,
                true,
            ),
            Call::transferFrom(it) => (
                moved(EffectKind::AllowanceSpend, it.value).between(party(it.from), party(it.to)),
                true,
                true,
            ),
            Call::safeTransferFrom_0(Erc::safeTransferFrom_0Call { from, to, value })
            | Call::safeTransferFrom_1(Erc::safeTransferFrom_1Call {
                from, to, value, ..
            }) => (
                moved(EffectKind::AllowanceSpend, value).between(party(from), party(to)),
                true,
                false,
            ),
            Call::approve(it) if is_nft == Some(true) && it.to.is_zero() => (
                Effect::on(EffectKind::Change, Subject::Token(contract.id()))
                    .noting("revokes an allowance on an NFT of"),
                true,
                false,
            ),
            Call::approve(it) if is_nft == Some(true) => (
                moved(EffectKind::Allowance, it.value).between(caller, party(it.to)),
                true,
                false,
            ),
            Call::approve(Erc::approveCall { to, value })
            | Call::increaseAllowance(Erc::increaseAllowanceCall { to, value }) => {
                let most = u128::try_from(value).map_or(Quantity::Unbounded, Quantity::AtMost);
                (allowance(asset, most, caller, party(to)), false, true)
            }
            Call::setApprovalForAll(it) => {
                let most = if it.isApproved {
                    Quantity::Unbounded
                } else {
                    Quantity::AtMost(0)
                };
                (allowance(asset, most, caller, party(it.to)), true, false)
            }
            // On a collection the number could be a serial or a count.
            Call::mint(it) => (
                Effect {
                    to: Some(party(it.to)),
                    ..moved(EffectKind::Mint, it.value)
                },
                false,
                true,
            ),
            Call::safeMint(it) => (
                Effect {
                    to: Some(party(it.to)),
                    ..Effect::flow(EffectKind::Mint, asset, Quantity::Exact(1))
                },
                true,
                false,
            ),
            Call::deployToken_0(_) | Call::deployToken_1(_) => return None,
        };
        let is_own = effect.kind == EffectKind::AllowanceSpend && effect.from == Some(caller);
        let effect = if is_own {
            Effect {
                kind: EffectKind::Transfer,
                ..effect
            }
        } else {
            effect
        };
        let is_certain = is_plain
            && is_nft.is_some_and(|is_nft| if is_nft { fits_nfts } else { fits_fungibles });
        Some(Promise {
            effects: vec![effect],
            is_certain,
            is_native,
        })
    }

    /// A factory gives the new token, and all of its supply, to the caller.
    fn deployment(&mut self, call: &Call) -> Option<Vec<Effect>> {
        let mut effects = vec![Effect::on(EffectKind::Create, Subject::Contract(None))];
        match call {
            Call::deployToken_0(token) if !token.wholeTokens.is_zero() => {
                let units = U256::from(10)
                    .checked_pow(U256::from(token.decimals))
                    .and_then(|one| one.checked_mul(token.wholeTokens));
                let supply = units
                    .and_then(|units| units.try_into().ok())
                    .map_or(Quantity::Unbounded, Quantity::Exact);
                self.note_decimals(Asset::NewToken, token.decimals.into());
                effects.push(Effect {
                    to: Some(self.frame.payer),
                    ..Effect::flow(EffectKind::Mint, Asset::NewToken, supply)
                });
            }
            Call::deployToken_0(_) | Call::deployToken_1(_) => {}
            _ => return None,
        }
        Some(effects)
    }

    /// Records a promise. One that is not believed bounds nothing, but still names its recipients.
    pub(super) fn keep(&mut self, promise: Promise, is_believed: bool) {
        self.frame.is_in_contract = !promise.is_native;
        for effect in promise.effects {
            let Effect {
                kind,
                asset,
                quantity,
                from,
                to,
                ..
            } = effect;
            let is_nft = !effect.serials.is_empty();
            self.push(Effect {
                is_claimed: !is_believed,
                gives_away: effect.gives_away && is_believed,
                ..effect
            });
            // To a contract, an account's long-zero address is not its alias: what goes there is lost.
            if let (EffectKind::Transfer, Some(kept)) =
                (kind, self.reading.effects.items.last_mut())
            {
                kept.gives_away |= is_believed && !promise.is_native;
            }
            if let (EffectKind::Allowance, true, Some(Asset::Token(token)), Some(from), Some(to)) =
                (kind, promise.is_native, asset, from, to)
            {
                let units = quantity.and_then(Quantity::bound).unwrap_or(0);
                match is_nft {
                    true => self.allowance_fees(token, from, units),
                    false => self.fungible_allowance_fees(token, from, to, units),
                }
            }
            if let (EffectKind::Transfer | EffectKind::AllowanceSpend, true) =
                (kind, promise.is_native)
                && let (
                    Some(Asset::Token(token)),
                    Some(Quantity::Exact(units)),
                    Some(from),
                    Some(to),
                ) = (asset, quantity, from, to)
            {
                match is_nft {
                    true => self.nft_fees(token, from, to, &[]),
                    false => self.fungible_fees(token, from, units, FeeBearer::AsTheTokenSays),
                }
            }
        }
    }
}
