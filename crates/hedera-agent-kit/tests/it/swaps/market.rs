//! A sandbox with Uniswap v2 and v3, three tokens, wrapped HBAR and liquid pools.

use alloy_primitives::{Address, Bytes, U256};
use alloy_sol_types::SolCall;
use hedera_agent_kit::proto::{self as pb, transaction_body::Data};
use hedera_agent_kit::sandbox::Sandbox;

use super::abi::{Erc20, Wrapped};
use super::deploy::Deployer;
use super::raw;
pub(crate) use super::raw::{Entity, Sent};
use crate::agent::{ALICE, ME};
use crate::support::mirror;

/// The fee tiers of the v3 pools, in millionths.
pub(crate) const FEES: [u32; 2] = [500, 3000];
/// The whole tokens of each kind, wrapped HBAR too, that the user and the stranger start with.
pub(crate) const HOLDING: u128 = 100_000;
const PROVIDER: &str = "0.0.1023";
const SUPPLY: u64 = 1_000_000_000;
const WRAPPED_SUPPLY: u128 = 20_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TokenKind {
    Erc20,
    Hedera,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token {
    pub(crate) entity: Entity,
    pub(crate) kind: TokenKind,
    pub(crate) decimals: u8,
}

impl std::ops::Deref for Token {
    type Target = Entity;

    fn deref(&self) -> &Entity {
        &self.entity
    }
}

impl Token {
    pub(crate) fn units(&self, whole_tokens: u128) -> u128 {
        whole_tokens * 10_u128.pow(self.decimals.into())
    }
}

/// One A is worth 2 B, 10 C or 4 HBAR. A/B, B/C and wrapped/A each have a v2 pool and a v3 pool in
/// each of [`FEES`], and each side of a pool is worth 1,000,000 A.
pub(crate) struct Market {
    pub(crate) sandbox: Sandbox,
    /// The sandbox's operator.
    pub(crate) user: Entity,
    pub(crate) stranger: Entity,
    /// Owns the liquidity, and holds the tokens' and contracts' keys.
    pub(crate) provider: Entity,
    /// WETH9, an ERC-20 contract in either kind of market. A unit is a tinybar, though its own
    /// `decimals()` says 18.
    pub(crate) wrapped: Token,
    pub(crate) a: Token,
    pub(crate) b: Token,
    pub(crate) c: Token,
    pub(crate) v2_router: Entity,
    pub(crate) v3_router: Entity,
    pub(crate) quoter_v1: Entity,
    pub(crate) quoter_v2: Entity,
    /// The v3 factory and position manager, with which anyone can make a pool.
    pub(crate) v3_makers: (Entity, Entity),
}

impl Market {
    pub(crate) fn new(kind: TokenKind) -> Self {
        let sandbox = Sandbox::ephemeral();
        let [user, stranger, provider] = [ME, ALICE, PROVIDER].map(|id| Entity::find(&sandbox, id));
        let deployer = Deployer {
            sandbox: &sandbox,
            account: provider,
        };
        let token = |symbol, decimals| Token {
            entity: match kind {
                TokenKind::Erc20 => deployer.erc20(symbol, decimals, SUPPLY),
                TokenKind::Hedera => deployer.hedera_token(symbol, decimals, SUPPLY),
            },
            kind,
            decimals,
        };
        // Only a contract's amounts can pass 64 bits.
        let most_decimals = if kind == TokenKind::Erc20 { 18 } else { 8 };
        let (a, b, c) = (token("A", 6), token("B", most_decimals), token("C", 4));
        let wrapped = Token {
            entity: deployer.contract("v2-periphery/build/WETH9", &[]),
            kind: TokenKind::Erc20,
            decimals: 8,
        };

        let v2_factory = deployer.contract("v2-core/build/UniswapV2Factory", &[provider.address]);
        let v2_router = deployer.contract(
            "v2-periphery/build/UniswapV2Router02",
            &[v2_factory.address, wrapped.address],
        );
        let v3 = |package: &str, path: &str, arguments: &[Address]| {
            let name = path.rsplit('/').next().unwrap();
            let artifact = format!("v3-{package}/artifacts/contracts/{path}.sol/{name}");
            deployer.contract(&artifact, arguments)
        };
        let v3_factory = v3("core", "UniswapV3Factory", &[]);
        let base = [v3_factory.address, wrapped.address];
        let positions = v3(
            "periphery",
            "NonfungiblePositionManager",
            &[v3_factory.address, wrapped.address, Address::ZERO],
        );
        let market = Self {
            sandbox: sandbox.clone(),
            user,
            stranger,
            provider,
            wrapped,
            a,
            b,
            c,
            v2_router,
            v3_router: v3("periphery", "SwapRouter", &base),
            quoter_v1: v3("periphery", "lens/Quoter", &base),
            quoter_v2: v3("periphery", "lens/QuoterV2", &base),
            v3_makers: (v3_factory, positions),
        };
        if kind == TokenKind::Hedera {
            // It holds tokens between hops, and no swap should pay for its first association.
            deployer.associate(market.v3_router, &[*a, *b, *c]);
        }

        let (deposit, tinybars) = (Wrapped::depositCall {}, wrapped.units(WRAPPED_SUPPLY));
        raw::call(&sandbox, provider, *wrapped, deposit.abi_encode(), tinybars).ok(&sandbox);
        for token in [wrapped, a, b, c] {
            for holder in [user, stranger] {
                market.give(token, market.provider, holder, token.units(HOLDING));
            }
            for spender in [v2_router, positions] {
                market.approve(token, provider, spender, token.units(SUPPLY.into()));
            }
        }
        for pair in [[(a, 1), (b, 2)], [(b, 2), (c, 10)], [(wrapped, 4), (a, 1)]] {
            let reserves = pair.map(|(token, each)| (token.address, token.units(each * 1_000_000)));
            deployer.v2_pool(v2_router, reserves);
            for fee in FEES {
                deployer.v3_pool((v3_factory, positions), fee, reserves);
            }
        }
        market
    }

    /// A contract call by a genesis account, with no policy in the way.
    #[track_caller]
    pub(crate) fn call(&self, from: Entity, to: Entity, data: Vec<u8>, tinybars: u128) -> Sent {
        raw::call(&self.sandbox, from, to, data, tinybars)
    }

    /// What a function returns, or `None` if it reverts.
    #[track_caller]
    pub(crate) fn read<F: SolCall>(&self, contract: Entity, function: &F) -> Option<F::Return> {
        raw::read(&self.sandbox, contract, function)
    }

    #[track_caller]
    pub(crate) fn approve(&self, token: Token, owner: Entity, spender: Entity, units: u128) {
        let sent = match token.kind {
            TokenKind::Erc20 => {
                let (spender, amount) = (spender.address, U256::from(units));
                let approve = Erc20::approveCall { spender, amount };
                self.call(owner, *token, approve.abi_encode(), 0)
            }
            TokenKind::Hedera => {
                let approve = pb::CryptoApproveAllowanceTransactionBody {
                    token_allowances: vec![pb::TokenAllowance {
                        token_id: Some(token.id.into()),
                        owner: Some(owner.id.into()),
                        spender: Some(spender.id.into()),
                        amount: units.try_into().unwrap(),
                    }],
                    ..Default::default()
                };
                let approve = Data::CryptoApproveAllowance(approve);
                raw::send(&self.sandbox, owner.id, approve)
            }
        };
        sent.ok(&self.sandbox);
    }

    #[track_caller]
    pub(crate) fn give(&self, token: Token, from: Entity, to: Entity, units: u128) {
        let (to, amount) = (to.address, U256::from(units));
        let transfer = Erc20::transferCall { to, amount }.abi_encode();
        self.call(from, *token, transfer, 0).ok(&self.sandbox);
    }

    pub(crate) fn tinybars(&self, holder: Entity) -> u128 {
        let account = format!("accounts/{}?transactions=false", holder.id);
        let balance = mirror(&self.sandbox, &account)["balance"]["balance"].as_u64();
        balance.unwrap().into()
    }

    /// The network's fee for a transaction, its gas included.
    pub(crate) fn fee(&self, sent: &Sent) -> u128 {
        let found = mirror(&self.sandbox, &format!("transactions/{}", sent.id));
        let rows = found["transactions"].as_array().unwrap().iter();
        rows.map(|row| u128::from(row["charged_tx_fee"].as_u64().unwrap()))
            .sum()
    }

    pub(crate) fn balance(&self, token: Token, holder: Entity) -> u128 {
        match token.kind {
            TokenKind::Erc20 => {
                let holder = holder.address;
                let balance = self.read(*token, &Erc20::balanceOfCall { holder });
                balance.unwrap().to()
            }
            TokenKind::Hedera => {
                let route = format!("accounts/{}/tokens?token.id={}", holder.id, token.id);
                self.first(&route, "tokens", "balance")
            }
        }
    }

    /// What is left of it, or `u128::MAX` if that is more.
    pub(crate) fn allowance(&self, token: Token, owner: Entity, spender: Entity) -> u128 {
        match token.kind {
            TokenKind::Erc20 => {
                let (owner, spender) = (owner.address, spender.address);
                let left = self.read(*token, &Erc20::allowanceCall { owner, spender });
                left.unwrap().saturating_to()
            }
            TokenKind::Hedera => {
                let route = format!(
                    "accounts/{}/allowances/tokens?spender.id={}&token.id={}",
                    owner.id, spender.id, token.id
                );
                self.first(&route, "allowances", "amount")
            }
        }
    }

    /// A field of a list's first row, or 0 if the list is empty.
    fn first(&self, route: &str, list: &str, field: &str) -> u128 {
        let page = mirror(&self.sandbox, route);
        let row = page[list].as_array().unwrap().first();
        row.map_or(0, |row| row[field].as_u64().unwrap().into())
    }
}

pub(crate) fn v2_path(tokens: &[Token]) -> Vec<Address> {
    tokens.iter().map(|token| token.address).collect()
}

/// Through pools of one fee tier. `exactOutput` takes its tokens last to first.
pub(crate) fn v3_path(tokens: &[Token], fee: u32) -> Bytes {
    let tokens: Vec<_> = tokens.iter().map(|token| token.address.to_vec()).collect();
    tokens.join(&fee.to_be_bytes()[1..]).into()
}
