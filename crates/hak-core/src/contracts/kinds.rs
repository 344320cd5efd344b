//! The built-in kinds of contract, and other functions whose arguments have well-known names.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::argument::Place;
use super::description::{AmountDescription, FunctionDescription};
use super::function::{Function, Path, Pool, Special, Trade};
use super::{RouterKind, Signature};

pub(super) const V2: &str = "uniswap-v2-router";
pub(super) const V3: &str = "uniswap-v3-router";
pub(super) const NAMES: [&str; 2] = [V2, V3];

/// Token standards, the token service, and the routers' functions for liquidity. They bound nothing.
const OTHERS: [&str; 35] = [
    "transfer(address to, uint256 value)",
    "transferFrom(address from, address to, uint256 value)",
    "safeTransferFrom(address from, address to, uint256 tokenId)",
    "safeTransferFrom(address from, address to, uint256 tokenId, bytes data)",
    "approve(address spender, uint256 value)",
    "increaseAllowance(address spender, uint256 value)",
    "setApprovalForAll(address operator, bool approved)",
    "mint(address to, uint256 value)",
    "safeMint(address to)",
    "deployToken(string name, string symbol, uint8 decimals, uint256 wholeTokens)",
    "deployToken(string name, string symbol, string baseUri)",
    "associate()",
    "dissociate()",
    "associateToken(address account, address token)",
    "associateTokens(address account, address[] tokens)",
    "dissociateToken(address account, address token)",
    "transferToken(address token, address from, address to, int64 amount)",
    "transferTokens(address token, address[] accounts, int64[] amounts)",
    "transferNFT(address token, address from, address to, int64 serial)",
    "cryptoTransfer(((address account, int64 amount, bool isApproval)[] transfers) hbar, (address token, (address account, int64 amount, bool isApproval)[] transfers, (address from, address to, int64 serial, bool isApproval)[] nfts)[] tokens)",
    "mintToken(address token, int64 amount, bytes[] metadata)",
    "mintToken(address token, uint64 amount, bytes[] metadata)",
    "burnToken(address token, int64 amount, int64[] serials)",
    "burnToken(address token, uint64 amount, int64[] serials)",
    "approve(address token, address spender, uint256 amount)",
    "transferFrom(address token, address from, address to, uint256 amount)",
    "setApprovalForAll(address token, address operator, bool approved)",
    "hbarApprove(address spender, int256 amount)",
    "hbarApprove(address owner, address spender, int256 amount)",
    "signSchedule()",
    "authorizeSchedule(address schedule)",
    "addLiquidity(address tokenA, address tokenB, uint amountADesired, uint amountBDesired, uint amountAMin, uint amountBMin, address to, uint deadline)",
    "addLiquidityETH(address token, uint amountTokenDesired, uint amountTokenMin, uint amountETHMin, address to, uint deadline)",
    "removeLiquidity(address tokenA, address tokenB, uint liquidity, uint amountAMin, uint amountBMin, address to, uint deadline)",
    "removeLiquidityETH(address token, uint liquidity, uint amountTokenMin, uint amountETHMin, address to, uint deadline)",
];

/// The function with this selector, if a standard or a built-in kind has it.
pub(crate) fn well_known(selector: [u8; 4]) -> Option<&'static Signature> {
    static ALL: LazyLock<HashMap<[u8; 4], Signature>> = LazyLock::new(|| {
        let kinds = [RouterKind::V2, RouterKind::V3].into_iter();
        let built_in = kinds.flat_map(functions).flatten().map(|it| it.signature);
        let all = built_in.chain(OTHERS.into_iter().flat_map(Signature::parse));
        all.map(|it| (it.selector, it)).collect()
    });
    ALL.get(&selector)
}

pub(super) fn functions(kind: RouterKind) -> Result<Vec<Function>, String> {
    match kind {
        RouterKind::V2 => v2(),
        RouterKind::V3 => v3(),
    }
}

/// Finds an argument of the function that is being described.
type Find<'a> = &'a dyn Fn(&str) -> Result<Place, String>;

/// A function as an owner would describe it, with what only a built-in kind can say.
fn describe(
    signature: &str,
    spends: Option<(&str, &str)>,
    recipient: Option<&str>,
    special: impl FnOnce(Find<'_>) -> Result<Special, String>,
) -> Result<Function, String> {
    let amount = |(amount, asset): (&str, &str)| AmountDescription {
        amount: amount.to_owned(),
        asset: asset.to_owned(),
    };
    let written = FunctionDescription {
        signature: signature.to_owned(),
        spends: spends.into_iter().map(amount).collect(),
        recipient: recipient.into_iter().map(Into::into).collect(),
        ..FunctionDescription::default()
    };
    let mut function = Function::new(&written, &|text| Err(text.to_owned()))?;
    function.special = Some(special(&|text| Place::parse(text, &function.signature))?);
    Ok(function)
}

/// "ETH" in a name means HBAR.
fn v2() -> Result<Vec<Function>, String> {
    let sells = (Some("amountIn"), "amountOutMin");
    let buys = (Some("amountInMax"), "amountOut");
    let mut all = Vec::new();
    for (name, (input, output)) in [
        ("swapExactTokensForTokens", sells),
        ("swapExactTokensForETH", sells),
        ("swapExactETHForTokens", (None, sells.1)),
        ("swapTokensForExactTokens", buys),
        ("swapTokensForExactETH", buys),
        ("swapETHForExactTokens", (None, buys.1)),
    ] {
        let is_exact_input = output == sells.1;
        let mut amounts: Vec<_> = input.into_iter().chain([output]).collect();
        let mut suffixes = vec![""];
        match is_exact_input {
            true => suffixes.push("SupportingFeeOnTransferTokens"),
            false => amounts.reverse(),
        }
        let amounts = amounts.join(", uint ");
        for suffix in suffixes {
            let signature = format!(
                "{name}{suffix}(uint {amounts}, address[] path, address to, uint deadline)"
            );
            let spends = input.map(|amount| (amount, "path[0]"));
            all.push(describe(&signature, spends, Some("to"), |find| {
                Ok(Special::Swap(Box::new(Trade {
                    path: Path::Tokens(find("path")?),
                    is_exact_input,
                    input: input.map(find).transpose()?,
                    output: find(output)?,
                    gives_hbar: name.ends_with("ETH"),
                    is_net_of_fees: !suffix.is_empty(),
                })))
            })?);
        }
    }
    Ok(all)
}

fn v3() -> Result<Vec<Function>, String> {
    let mut all = Vec::new();
    for (name, is_exact_input, first, second) in [
        ("exactInput", true, "amountIn", "amountOutMinimum"),
        ("exactOutput", false, "amountOut", "amountInMaximum"),
    ] {
        let (input, output) = match is_exact_input {
            true => (format!("params.{first}"), format!("params.{second}")),
            false => (format!("params.{second}"), format!("params.{first}")),
        };
        let trade = |path, find: Find<'_>| {
            Ok(Special::Swap(Box::new(Trade {
                path,
                is_exact_input,
                input: Some(find(&input)?),
                output: find(&output)?,
                gives_hbar: false,
                is_net_of_fees: false,
            })))
        };
        let terms = format!("address recipient, uint deadline, uint {first}, uint {second}");
        let recipient = Some("params.recipient");
        // A description cannot name a token inside packed bytes, so the trade says what is spent.
        let packed = format!("{name}((bytes path, {terms}) params)");
        all.push(describe(&packed, None, recipient, |find| {
            trade(Path::Packed(find("params.path")?), find)
        })?);
        let single = format!(
            "{name}Single((address tokenIn, address tokenOut, uint24 fee, {terms}, uint160 sqrtPriceLimitX96) params)"
        );
        let spends = Some((&*input, "params.tokenIn"));
        all.push(describe(&single, spends, recipient, |find| {
            let pool = Pool {
                input: find("params.tokenIn")?,
                output: find("params.tokenOut")?,
                fee: find("params.fee")?,
                price_limit: find("params.sqrtPriceLimitX96")?,
            };
            trade(Path::Pool(Box::new(pool)), find)
        })?);
    }
    for (signature, token) in [
        ("unwrapWETH9(uint amountMinimum, address recipient)", None),
        ("unwrapWHBAR(uint amountMinimum, address recipient)", None),
        (
            "sweepToken(address token, uint amountMinimum, address recipient)",
            Some("token"),
        ),
    ] {
        all.push(describe(signature, None, Some("recipient"), |find| {
            Ok(Special::Sweep {
                token: token.map(find).transpose()?,
                least: find("amountMinimum")?,
            })
        })?);
    }
    for (signature, special) in [
        ("refundETH()", Special::Refund),
        ("multicall(bytes[] data)", Special::Multicall),
    ] {
        all.push(describe(signature, None, None, |_| Ok(special))?);
    }
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_selectors_are_those_of_the_contracts() {
        for (selector, name) in [
            (0x38ed1739_u32, "swapExactTokensForTokens"),
            (0x8803dbee, "swapTokensForExactTokens"),
            (0x7ff36ab5, "swapExactETHForTokens"),
            (0xfb3bdb41, "swapETHForExactTokens"),
            (0x18cbafe5, "swapExactTokensForETH"),
            (0x4a25d94a, "swapTokensForExactETH"),
            (0xc04b8d59, "exactInput"),
            (0x414bf389, "exactInputSingle"),
            (0xf28c0498, "exactOutput"),
            (0xdb3e2198, "exactOutputSingle"),
            (0xac9650d8, "multicall"),
            (0x0e71804f, "cryptoTransfer"),
            (0xeca36917, "transferToken"),
        ] {
            assert_eq!(well_known(selector.to_be_bytes()).unwrap().name, name);
        }
        assert!(OTHERS.iter().all(|it| Signature::parse(it).is_ok()));
    }
}
