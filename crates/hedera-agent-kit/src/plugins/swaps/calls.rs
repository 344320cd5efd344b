//! The call of a router that makes a swap, and what it returns.

use alloy_primitives::{Address as EvmAddress, Bytes, U256};
use alloy_sol_types::{SolCall, SolValue, sol};
use hak_core::{Context, Exact, Result};

use super::quote::Quote;
use super::routes;
use crate::plugins::solidity::Contract;

/// The last second of the year 9999. An approval may be carried out much later, and what keeps a swap
/// from being late is that its quote is then checked again, and its transaction lasts two minutes.
const DEADLINE: u64 = 253_402_300_799;
const GAS: u32 = 200_000;
const GAS_PER_V2_POOL: u32 = 200_000;
/// A large swap crosses ticks, at some 25,000 each.
const GAS_PER_V3_POOL: u32 = 500_000;
/// For an association or an approval that the token service makes inside the call.
const GAS_FOR_TOKEN_SERVICE: u32 = 850_000;

sol! {
    function whbar() returns (address);

    function swapExactTokensForTokens(uint256 sold, uint256 least, address[] path, address to, uint256 deadline);
    function swapExactTokensForETH(uint256 sold, uint256 least, address[] path, address to, uint256 deadline);
    function swapExactETHForTokens(uint256 least, address[] path, address to, uint256 deadline);
    function swapTokensForExactTokens(uint256 bought, uint256 most, address[] path, address to, uint256 deadline);
    function swapTokensForExactETH(uint256 bought, uint256 most, address[] path, address to, uint256 deadline);
    function swapETHForExactTokens(uint256 bought, address[] path, address to, uint256 deadline);

    struct Terms { bytes path; address to; uint256 deadline; uint256 exact; uint256 limit; }
    function exactInput(Terms terms);
    function exactOutput(Terms terms);
    function multicall(bytes[] steps);
    function refundETH();
    function unwrapWETH9(uint256 least, address to);
    function unwrapWHBAR(uint256 least, address to);
}

pub(super) struct RouterCall {
    pub(super) data: Vec<u8>,
    pub(super) gas: u32,
}

impl RouterCall {
    /// `may_associate` says that the recipient may take the token by an automatic association.
    pub(super) async fn new(
        quote: &Quote,
        router: Contract,
        to: EvmAddress,
        may_associate: bool,
        cx: &Context,
    ) -> Result<Self> {
        // SaucerSwap's routers unwrap HBAR under another name, and first approve the token for it.
        let unwraps_whbar =
            quote.buy.is_hbar() && router.ask_if_offered(cx, whbarCall {}).await?.is_some();
        let (data, per_pool) = match quote.fees.is_empty() {
            true => (v2(quote, to), GAS_PER_V2_POOL),
            false => (v3(quote, router, to, unwraps_whbar), GAS_PER_V3_POOL),
        };
        let pools: u32 = quote.path.iter().skip(1).map(|_| per_pool).sum();
        let service = u32::from(unwraps_whbar || may_associate) * GAS_FOR_TOKEN_SERVICE;
        Ok(Self {
            data,
            gas: GAS + pools + service,
        })
    }
}

fn v2(quote: &Quote, to: EvmAddress) -> Vec<u8> {
    let [sold, bought] = quote.bounds().map(U256::from);
    let path = quote.path.iter().map(|it| it.evm_address()).collect();
    let end = U256::from(DEADLINE);
    match (
        quote.is_exact_input,
        quote.sell.is_hbar(),
        quote.buy.is_hbar(),
    ) {
        (true, true, _) => swapExactETHForTokensCall::new((bought, path, to, end)).abi_encode(),
        (true, _, true) => {
            swapExactTokensForETHCall::new((sold, bought, path, to, end)).abi_encode()
        }
        (true, ..) => swapExactTokensForTokensCall::new((sold, bought, path, to, end)).abi_encode(),
        (_, true, _) => swapETHForExactTokensCall::new((bought, path, to, end)).abi_encode(),
        (_, _, true) => swapTokensForExactETHCall::new((bought, sold, path, to, end)).abi_encode(),
        _ => swapTokensForExactTokensCall::new((bought, sold, path, to, end)).abi_encode(),
    }
}

fn v3(quote: &Quote, router: Contract, to: EvmAddress, unwraps_whbar: bool) -> Vec<u8> {
    let [sold, bought] = quote.bounds();
    let terms = |side, exact, limit| Terms {
        path: routes::route(&quote.path, &quote.fees).packed(side).into(),
        to: if quote.buy.is_hbar() {
            router.evm_address()
        } else {
            to
        },
        deadline: U256::from(DEADLINE),
        exact: U256::from(exact),
        limit: U256::from(limit),
    };
    let swap = match quote.is_exact_input {
        true => exactInputCall::new((terms(Exact::Input(sold), sold, bought),)).abi_encode(),
        false => exactOutputCall::new((terms(Exact::Output(bought), bought, sold),)).abi_encode(),
    };
    let least = U256::from(bought);
    let last = match (quote.sell.is_hbar(), quote.buy.is_hbar()) {
        // Even an exact input leaves change if the pool runs dry.
        (true, _) => refundETHCall {}.abi_encode(),
        (_, true) if unwraps_whbar => unwrapWHBARCall { least, to }.abi_encode(),
        (_, true) => unwrapWETH9Call { least, to }.abi_encode(),
        _ => return swap,
    };
    let steps = vec![swap.into(), last.into()];
    multicallCall { steps }.abi_encode()
}

/// What the router says was sold and bought, in base units.
pub(super) fn outcome(quote: &Quote, returned: &[u8]) -> Option<[u128; 2]> {
    if quote.fees.is_empty() {
        let amounts = Vec::<U256>::abi_decode(returned).ok()?;
        let units = |it: Option<&U256>| u128::try_from(*it?).ok();
        return Some([units(amounts.first())?, units(amounts.last())?]);
    }
    let open = match quote.sell.is_hbar() || quote.buy.is_hbar() {
        true => U256::abi_decode(Vec::<Bytes>::abi_decode(returned).ok()?.first()?),
        false => U256::abi_decode(returned),
    };
    let (open, [sold, bought]) = (open.ok()?.try_into().ok()?, quote.bounds());
    Some(match quote.is_exact_input {
        true => [sold, open],
        false => [open, bought],
    })
}
