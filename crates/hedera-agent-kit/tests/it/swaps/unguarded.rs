//! What Uniswap does on the sandbox when nothing stands in the way.

use alloy_primitives::{Address, U256};
use alloy_sol_types::SolCall;

use super::abi::{Quoter, V2, V3};
use super::market::{FEES, HOLDING, Market, TokenKind, v2_path, v3_path};

#[test]
#[ignore = "needs the npm packages of tests/uniswap"]
fn swaps_of_erc20_tokens_pay_what_was_quoted() {
    let market = Market::new(TokenKind::Erc20);
    through_v2(&market);
    through_v3(&market);
}

#[test]
#[ignore = "needs the npm packages of tests/uniswap"]
fn swaps_of_hedera_tokens_pay_what_was_quoted() {
    let market = Market::new(TokenKind::Hedera);
    through_v2(&market);
    through_v3(&market);
}

/// 100 A for C, by way of B.
fn through_v2(market: &Market) {
    let Market { user, a, b, c, .. } = *market;
    let (router, amount, path) = (market.v2_router, a.units(100), v2_path(&[a, b, c]));
    let quote = V2::getAmountsOutCall {
        amountIn: U256::from(amount),
        path: path.clone(),
    };
    let quoted = market.read(router, &quote).unwrap()[2];
    assert!((c.units(990)..c.units(1000)).contains(&quoted.to()));
    let swap = V2::swapExactTokensForTokensCall {
        amountIn: U256::from(amount),
        amountOutMin: quoted,
        path,
        to: user.address,
        deadline: U256::MAX,
    };
    let unapproved = market.call(user, router, swap.abi_encode(), 0);
    assert!(!unapproved.is_success());

    market.approve(a, user, router, amount + 7);
    let sent = market.call(user, router, swap.abi_encode(), 0);
    sent.ok(&market.sandbox);
    assert_eq!(market.allowance(a, user, router), 7);
    assert_eq!(market.balance(a, user), a.units(HOLDING) - amount);
    assert_eq!(market.balance(b, user), b.units(HOLDING));
    let gained = market.balance(c, user) - c.units(HOLDING);
    assert_eq!(U256::from(gained), quoted);
}

/// 200 B for HBAR by way of A, in each fee tier.
fn through_v3(market: &Market) {
    let Market { stranger, a, b, .. } = *market;
    let (router, amount, wrapped) = (market.v3_router, b.units(200), market.wrapped);
    for fee in FEES {
        let path = v3_path(&[b, a, wrapped], fee);
        let quote = Quoter::quoteExactInputCall {
            path: path.clone(),
            amountIn: U256::from(amount),
        };
        let quoted = market.read(market.quoter_v2, &quote).unwrap();
        assert_eq!(market.read(market.quoter_v1, &quote), Some(quoted));
        assert!((wrapped.units(396)..wrapped.units(400)).contains(&quoted.to()));

        let params = V3::ExactInput {
            path,
            // The router itself.
            recipient: Address::ZERO,
            deadline: U256::MAX,
            amountIn: U256::from(amount),
            amountOutMinimum: quoted,
        };
        let unwrap = V3::unwrapWETH9Call {
            amountMinimum: quoted,
            recipient: stranger.address,
        };
        let data = vec![
            V3::exactInputCall { params }.abi_encode().into(),
            unwrap.abi_encode().into(),
        ];
        market.approve(b, stranger, router, amount);
        let before = (market.tinybars(stranger), market.balance(b, stranger));
        let sent = market.call(stranger, router, V3::multicallCall { data }.abi_encode(), 0);
        let gained = market.tinybars(stranger) + market.fee(&sent) - before.0;
        sent.ok(&market.sandbox);
        assert_eq!(U256::from(gained), quoted);
        assert_eq!(market.balance(b, stranger), before.1 - amount);
        assert_eq!(market.balance(a, router), 0);
    }
}
