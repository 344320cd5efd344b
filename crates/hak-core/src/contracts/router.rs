//! A described router, and its quotes.

use alloy_primitives::{Address as EvmAddress, U256};
use alloy_sol_types::{SolCall, sol};

use super::Slippage;
use super::pools::ListedPool;
use crate::network::not_found;
use crate::{EntityId, MirrorClient, Result};

sol! {
    function getAmountsOut(uint256 amountIn, address[] path) returns (uint256[]);
    function getAmountsIn(uint256 amountOut, address[] path) returns (uint256[]);
    function quoteExactInput(bytes path, uint256 amountIn) returns (uint256);
    function quoteExactOutput(bytes path, uint256 amountOut) returns (uint256);
    function whbar() returns (address);
    function WETH() returns (address);
    function WETH9() returns (address);
}

const ADDRESS_BYTES: usize = 20;
const FEE_BYTES: usize = 3;

/// A contract that swaps tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Router {
    /// Its id.
    pub id: EntityId,
    /// Which functions it has.
    pub kind: RouterKind,
    /// The contract that gives its quotes. A v2 router gives its own.
    pub quoter: EntityId,
    /// The only pools that a swap may use.
    pub(super) pools: Vec<ListedPool>,
    /// How much worse than a fresh quote a swap's price may be.
    pub max_slippage: Slippage,
}

/// Which of Uniswap's routers a [`Router`] is like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RouterKind {
    /// `uniswap-v2-router`.
    V2,
    /// `uniswap-v3-router`.
    V3,
}

/// The pools that a swap goes through.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Route {
    /// The EVM address of each token, from the one that is sold to the one that is bought.
    pub tokens: Vec<[u8; 20]>,
    /// For a v3 router, the fee tier of each pool.
    pub fees: Vec<u32>,
}

/// The side of a swap that is fixed, in base units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exact {
    /// So much is sold.
    Input(u128),
    /// So much is bought.
    Output(u128),
}

impl Router {
    /// What the pools would now give for an exact input, or ask for an exact output. `None` if the
    /// route has no pool, or too little in it.
    pub async fn quote(
        &self,
        route: &Route,
        exact: Exact,
        mirror: &MirrorClient,
    ) -> Result<Option<u128>> {
        let path = route.tokens.iter().map(EvmAddress::from).collect();
        let (Exact::Input(amount) | Exact::Output(amount)) = exact;
        let (amount, packed) = (U256::from(amount), route.packed(exact).into());
        let question = match (self.kind, exact) {
            (RouterKind::V2, Exact::Input(_)) => {
                getAmountsOutCall::new((amount, path)).abi_encode()
            }
            (RouterKind::V2, Exact::Output(_)) => {
                getAmountsInCall::new((amount, path)).abi_encode()
            }
            (RouterKind::V3, Exact::Input(_)) => {
                quoteExactInputCall::new((packed, amount)).abi_encode()
            }
            (RouterKind::V3, Exact::Output(_)) => {
                quoteExactOutputCall::new((packed, amount)).abi_encode()
            }
        };
        let quoter = address_of(self.quoter, mirror).await?;
        let answer = mirror.ask_contract(quoter, &question).await?;
        let answer = answer.unwrap_or_default();
        let amounts = || getAmountsOutCall::abi_decode_returns(&answer).ok();
        let quoted = match (self.kind, exact) {
            (RouterKind::V2, Exact::Input(_)) => amounts().and_then(|it| it.last().copied()),
            (RouterKind::V2, Exact::Output(_)) => amounts().and_then(|it| it.first().copied()),
            // Both of Uniswap's quoters give the amount first.
            (RouterKind::V3, _) => answer
                .first_chunk()
                .map(|it| U256::from_be_bytes::<32>(*it)),
        };
        Ok((quoted.and_then(|it| it.try_into().ok())).filter(|it| *it > 0))
    }

    /// The EVM address of the token that stands for HBAR in its pools, if it has one.
    pub async fn wrapped_hbar(&self, mirror: &MirrorClient) -> Result<Option<[u8; 20]>> {
        let router = address_of(self.id, mirror).await?;
        let uniswaps = match self.kind {
            RouterKind::V2 => WETHCall::SELECTOR,
            RouterKind::V3 => WETH9Call::SELECTOR,
        };
        let getters = [whbarCall::SELECTOR, uniswaps];
        mirror.fixed_address(router, &getters).await
    }

    /// A fee tier as a percentage.
    pub fn fee_in_words(millionths: u32) -> String {
        let share = Slippage::from_millionths(millionths.into());
        share.map_or_else(|| millionths.to_string(), |it| it.to_string())
    }
}

async fn address_of(contract: EntityId, mirror: &MirrorClient) -> Result<[u8; 20]> {
    let record = mirror.contract(contract.into()).await?;
    let record = record.ok_or_else(|| not_found("contract", contract))?;
    Ok(record.evm_address())
}

impl Route {
    /// As a v3 router takes it: the tokens with a fee between each two, from the exact end.
    pub fn packed(&self, exact: Exact) -> Vec<u8> {
        let route = match exact {
            Exact::Input(_) => self.clone(),
            Exact::Output(_) => self.clone().reversed(),
        };
        let (mut bytes, mut fees) = (Vec::new(), route.fees.iter());
        for token in &route.tokens {
            bytes.extend(token);
            bytes.extend(
                (fees.next().into_iter()).flat_map(|it| it.to_be_bytes().into_iter().skip(1)),
            );
        }
        bytes
    }

    /// `None` unless `bytes` end with a whole token.
    pub(super) fn unpack(mut bytes: &[u8]) -> Option<Self> {
        let mut route = Self::default();
        loop {
            let (token, rest) = bytes.split_first_chunk::<ADDRESS_BYTES>()?;
            route.tokens.push(*token);
            if rest.is_empty() {
                return Some(route);
            }
            let ([a, b, c], rest) = rest.split_first_chunk::<FEE_BYTES>()?;
            route.fees.push(u32::from_be_bytes([0, *a, *b, *c]));
            bytes = rest;
        }
    }

    pub(super) fn reversed(mut self) -> Self {
        self.tokens.reverse();
        self.fees.reverse();
        self
    }
}
