//! Asking for a swap again: after it succeeded, after it failed, and after an approval.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use alloy_primitives::U256;
use alloy_sol_types::SolCall;
use hedera_agent_kit::sandbox::Fault;
use hedera_agent_kit::{PrivateKey, PublicKey, Result, Signer, async_trait};

use super::super::abi::{V2, V3};
use super::super::market::{v2_path, v3_path};
use super::*;
use crate::support::failed;

/// The stranger sells A for B, in the router's cheapest pool. Each 5,000 make B 1% dearer.
pub(super) fn move_price(market: &Market, router: Entity, whole_tokens: u128) {
    let Market { stranger, a, b, .. } = *market;
    let (sold, deadline) = (U256::from(a.units(whole_tokens)), U256::MAX);
    let (to, any) = (stranger.address, U256::ZERO);
    let data = if router == market.v2_router {
        V2::swapExactTokensForTokensCall::new((sold, any, v2_path(&[a, b]), to, deadline))
            .abi_encode()
    } else {
        let params = V3::ExactInput {
            path: v3_path(&[a, b], FEES[0]),
            recipient: to,
            deadline,
            amountIn: sold,
            amountOutMinimum: any,
        };
        V3::exactInputCall { params }.abi_encode()
    };
    market.approve(a, stranger, router, a.units(whole_tokens));
    market.call(stranger, router, data, 0).ok(&market.sandbox);
}

/// The user's key, which lets something happen before each signature, when the policies have passed the swap.
struct Interrupted {
    key: PrivateKey,
    signatures: AtomicUsize,
    before: Box<dyn Fn(usize) + Send + Sync>,
}

fn interrupted(
    market: &Market,
    limit: u32,
    before: impl Fn(usize) + Send + Sync + 'static,
) -> ToolkitBuilder {
    let signer = Interrupted {
        key: sandbox::key_of(&market.sandbox, market.user.id).unwrap(),
        signatures: AtomicUsize::new(0),
        before: Box::new(before),
    };
    builder(market, limit).operator(market.user.id, signer)
}

/// The stranger trades just ahead of its first swap.
fn overtaken(market: &Arc<Market>, router: Entity, limit: u32) -> Toolkit {
    let shared = market.clone();
    let trade = move |signatures| {
        if signatures == 0 {
            move_price(&shared, router, 10_000);
        }
    };
    interrupted(market, limit, trade).build().unwrap()
}

#[async_trait]
impl Signer for Interrupted {
    fn public_key(&self) -> PublicKey {
        self.key.public_key()
    }

    async fn sign(&self, body: &[u8]) -> Result<Vec<u8>> {
        (self.before)(self.signatures.fetch_add(1, Ordering::SeqCst));
        self.key.sign(body).await
    }
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn the_same_swap_is_a_repeat_although_the_quote_and_the_steps_differ() {
    let market = Market::new(TokenKind::Erc20);
    let Market { user, a, b, .. } = market;
    let kit = builder(&market, 1000).build().unwrap();
    let params = order(a, b, json!({ "sellAmount": 100 }));
    succeeded(kit.call(SWAP, &params).await);

    move_price(&market, market.v3_router, 10_000);
    market.approve(a, user, market.v2_router, a.units(100));
    let router = market.v2_router.id;
    let respelled = json!({ "sellAmount": "100.0", "slippage": "0.3%", "routerId": router, "recipientId": user.id });
    for params in [params, order(a, b, respelled)] {
        failed(kit.call(SWAP, params).await, "ALREADY_PAID");
    }
    assert_eq!(market.balance(a, user), a.units(HOLDING - 100));

    let again = json!({ "sellAmount": 100, "idempotencyKey": "again" });
    succeeded(kit.call(SWAP, order(a, b, again)).await);
    assert_eq!(market.balance(a, user), a.units(HOLDING - 200));
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn a_swap_that_reverts_after_its_allowance_starts_afresh_and_counts_once() {
    for (kind, is_v2, key) in [
        (TokenKind::Erc20, true, None),
        (TokenKind::Erc20, false, Some("k")),
        (TokenKind::Hedera, false, None),
    ] {
        let market = Arc::new(Market::new(kind));
        let Market { user, a, b, .. } = *market;
        let router = if is_v2 {
            market.v2_router
        } else {
            market.v3_router
        };
        let kit = overtaken(&market, router, 100);
        let more = json!({ "sellAmount": 100, "routerId": router.id, "idempotencyKey": key });
        let params = order(a, b, more);

        let first = failed(kit.call(SWAP, &params).await, "CONTRACT_REVERT_EXECUTED");
        assert_eq!(first.status(), Status::Partial);
        let said = first.human_message();
        assert!(
            said.contains("The price moved") && !said.contains("pay twice"),
            "{said}"
        );
        assert_eq!(market.balance(a, user), a.units(HOLDING));
        assert_eq!(market.allowance(a, user, router), a.units(100));
        assert!(kit.open_calls().await.unwrap().is_empty());

        let (second, kinds, _) = watched(&market, &kit, &params).await;
        succeeded(second);
        assert_eq!(kinds, ["CONTRACTCALL"]);
        assert!(kit.resume(first.text("journalId").unwrap()).await.is_err());
        let (third, kinds, _) = watched(&market, &kit, &params).await;
        assert!(kinds.is_empty());
        assert!(third.is_replay() || third.error_code() == Some("ALREADY_PAID"));
        assert_eq!(market.balance(a, user), a.units(HOLDING - 100));
        assert_eq!(spent(&kit, a).await, a.units(100));
    }
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn an_exact_output_that_reverts_gets_a_new_limit_and_allowance() {
    let market = Arc::new(Market::new(TokenKind::Erc20));
    let Market { user, a, b, .. } = *market;
    let kit = overtaken(&market, market.v3_router, 1000);
    let params = order(a, b, json!({ "buyAmount": 200 }));
    let first = failed(kit.call(SWAP, &params).await, "CONTRACT_REVERT_EXECUTED");
    assert!(first.human_message().contains("The price moved"));
    // Another pool now has the best price, and it is dearer than the first was.
    let second = succeeded(kit.call(SWAP, &params).await);
    assert_eq!(market.balance(b, user), b.units(HOLDING + 200));
    let sold = units(a, &second.raw()["soldAmount"]);
    assert_eq!(market.balance(a, user), a.units(HOLDING) - sold);
    assert!((sold..a.units(101)).contains(&spent(&kit, a).await));
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn what_was_approved_for_a_swap_that_reverted_is_not_free_for_another() {
    let market = Arc::new(Market::new(TokenKind::Hedera));
    let Market { user, a, b, c, .. } = *market;
    let (shared, router) = (market.clone(), market.v2_router);
    let trade = move |signatures| {
        if signatures == 0 {
            move_price(&shared, router, 10_000);
        }
    };
    let limits = json!({ a.id.to_string(): 10 });
    let ask = json!({ "name": "ask", "type": "budget", "limits": limits, "per": "24h", "counts": "unapproved", "action": "ask" });
    let kit = interrupted(&market, 1000, trade)
        .policy(policy(ask))
        .build()
        .unwrap();
    let more = json!({ "sellAmount": 1000, "routerId": router.id });
    let asked = kit.call(SWAP, order(a, b, more.clone())).await;
    let tried = kit.approve(asked.text("approvalId").unwrap(), "ana").await;
    failed(tried.unwrap().unwrap(), "CONTRACT_REVERT_EXECUTED");
    let other = kit.call(SWAP, order(a, c, more)).await;
    assert_eq!(other.status(), Status::PendingApproval);
    assert_eq!(market.balance(a, user), a.units(HOLDING));
}

/// A key that is slow enough for calls to overlap.
struct Slow(PrivateKey);

#[async_trait]
impl Signer for Slow {
    fn public_key(&self) -> PublicKey {
        self.0.public_key()
    }

    async fn sign(&self, body: &[u8]) -> Result<Vec<u8>> {
        tokio::time::sleep(Duration::from_millis(100)).await;
        self.0.sign(body).await
    }
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn swaps_made_at_once_keep_their_own_allowances() {
    let market = Market::new(TokenKind::Hedera);
    let Market { user, a, b, .. } = market;
    let key = Slow(sandbox::key_of(&market.sandbox, user.id).unwrap());
    let kit = builder(&market, 60).operator(user.id, key).build().unwrap();
    let swap = |whole: u32| kit.call(SWAP, order(a, b, json!({ "sellAmount": whole })));
    let results = tokio::join!(swap(10), swap(20), swap(30));
    for result in <[_; 3]>::from(results) {
        succeeded(result);
    }
    assert_eq!(market.balance(a, user), a.units(HOLDING - 60));
    assert_eq!(spent(&kit, a).await, a.units(60));
}

#[tokio::test]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn an_approval_is_carried_out_late_unless_its_quote_is_stale() {
    let market = Market::new(TokenKind::Erc20);
    let (Market { user, a, b, .. }, router) = (&market, market.v2_router);
    let asks = json!({ "type": "max_amount", "limits": { a.id.to_string(): 1, "*": "unlimited" }, "action": "ask" });
    let kit = builder(&market, 100).policy(policy(asks)).build().unwrap();
    let params = order(*a, *b, json!({ "sellAmount": 100, "routerId": router.id }));
    let ask = async || {
        let result = kit.call(SWAP, &params).await;
        assert_eq!(
            result.status(),
            Status::PendingApproval,
            "{}",
            result.to_json()
        );
        result.text("approvalId").unwrap().to_owned()
    };

    let stale = ask().await;
    move_price(&market, router, 10_000);
    let refusal = kit.approve(&stale, "owner").await.unwrap().unwrap();
    assert!(
        failed(refusal, "POLICY_BLOCKED")
            .human_message()
            .contains("current quote")
    );
    assert_eq!(market.allowance(*a, *user, router), 0);

    let fresh = ask().await;
    assert_ne!(fresh, stale);
    move_price(&market, router, 1000);
    market
        .sandbox
        .advance_clock(Duration::from_secs(23 * 3600))
        .unwrap();
    let result = succeeded(kit.approve(&fresh, "owner").await.unwrap().unwrap());
    let bought = units(*b, &result.raw()["boughtAmount"]);
    assert!(bought < units(*b, &result.raw()["quote"]["buyAmount"]));
    assert_eq!(market.balance(*b, *user), b.units(HOLDING) + bought);
    assert_eq!(market.balance(*a, *user), a.units(HOLDING - 100));
    assert_eq!(spent(&kit, *a).await, a.units(100));
}

#[tokio::test(start_paused = true)]
#[ignore = "needs the npm packages of tests/uniswap"]
async fn a_swap_in_doubt_after_its_allowance_does_not_start_afresh() {
    let market = Market::new(TokenKind::Erc20);
    let (Market { user, a, b, .. }, sandbox) = (&market, market.sandbox.clone());
    let lose_the_swap = move |signatures| {
        if signatures == 1 {
            sandbox
                .inject(Fault::DropRequest { count: 10_000 })
                .unwrap();
        }
    };
    let kit = interrupted(&market, 1000, lose_the_swap).build().unwrap();
    let params = order(*a, *b, json!({ "sellAmount": 100 }));
    let first = kit.call(SWAP, &params).await;
    assert_eq!(first.status(), Status::Partial, "{}", first.to_json());
    assert_eq!(kit.open_calls().await.unwrap().len(), 1);

    market.sandbox.clear_faults().unwrap();
    let second = succeeded(kit.call(SWAP, &params).await);
    assert_eq!(
        second.raw()["transactionIds"][1],
        first.raw()["unknownTransactionIds"][0]
    );
    assert_eq!(market.balance(*a, *user), a.units(HOLDING - 100));
    assert_eq!(spent(&kit, *a).await, a.units(100));
}
