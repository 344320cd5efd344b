//! An approval covers one price and payee, and the offer is fetched again.

use super::*;

async fn pending(kit: &Toolkit, call: Call) -> String {
    let result = has_status(kit.run(call).await, Status::PendingApproval);
    result.text("approvalId").unwrap().to_owned()
}

async fn approve(kit: &Toolkit, id: &str) -> ToolResult {
    kit.approve(id, "owner").await.unwrap().unwrap()
}

fn kit(market: &Market) -> Toolkit {
    market.builder().policy(asks_over(1)).build().unwrap()
}

#[tokio::test]
async fn a_higher_price_or_another_payee_asks_again_and_a_lower_price_is_paid() {
    let market = Market::new().await;
    let kit = kit(&market);
    let mut id = pending(&kit, market.get("/a")).await;
    assert_eq!(pending(&kit, market.get("/a")).await, id);
    let waiting = kit.approval(&id).await.unwrap();
    assert_eq!(
        waiting.request,
        Some(format!("GET {}", market.seller.url("/a")))
    );
    market.net.wait(3000);
    let elsewhere = json!({ "payTo": "0.0.1004" });
    for (changes, shown) in [
        (price(3), "3 HBAR"),
        (elsewhere, "0.0.1004"),
        (price(5), "5 HBAR"),
    ] {
        market.seller.asks([changes]);
        let asked = has_status(approve(&kit, &id).await, Status::PendingApproval);
        assert!(asked.human_message().contains(shown));
        id = asked.text("approvalId").unwrap().to_owned();
    }
    assert!(market.seller.payments().is_empty());

    market.seller.asks([price(4)]);
    succeeded(approve(&kit, &id).await);
    assert_eq!(body(kit.run(market.get("/a")).await), "/a");
    failed(kit.run(market.get("/a")).await, "ALREADY_PAID");
    assert_eq!(market.paid(), 4);
}

#[tokio::test]
async fn an_approval_outlasts_a_seller_that_is_down_and_a_denial_stands() {
    let market = Market::new().await;
    let kit = kit(&market);
    let (id, denied) = (
        pending(&kit, market.get("/a")).await,
        pending(&kit, market.get("/b")).await,
    );
    kit.decide(&denied, Decision::Deny, "owner").await.unwrap();
    failed(kit.run(market.get("/b")).await, "APPROVAL_DENIED");
    market
        .seller
        .answers(|_| Some(seller::response(503, ("retry-after", "1"), "")));
    assert_eq!(approve(&kit, &id).await.raw()["approved"], true);
    market.seller.answers(|_| None);
    kit.sweep().await.unwrap();
    assert_eq!(
        (market.paid(), body(kit.run(market.get("/a")).await)),
        (2, json!("/a"))
    );
}

#[tokio::test]
async fn what_has_become_free_is_not_paid_for() {
    let market = Market::new().await;
    let kit = kit(&market);
    let id = pending(&kit, market.get("/a")).await;
    market
        .seller
        .answers(|_| Some(seller::response(200, ("a", "b"), "a gift")));
    assert_eq!(body(approve(&kit, &id).await), "a gift");
    assert_eq!(body(kit.run(market.get("/a")).await), "a gift");
    market.seller.answers(|_| None);
    assert_ne!(pending(&kit, market.get("/a")).await, id);
    assert_eq!(market.paid(), 0);
}

#[tokio::test]
async fn a_secret_header_is_stored_nowhere_so_its_approval_waits_for_the_repeat() {
    let market = Market::new().await;
    let kit = kit(&market);
    let headers =
        json!({ "Authorization": "Bearer s3cret", "X-Own-Scheme": "s3cret", "Accept": "text/csv" });
    let params = json!({ "url": market.seller.url("/a"), "headers": headers });
    let call = || Call::new("x402_fetch", params.to_string());
    succeeded(
        kit.call(
            "preview_call",
            json!({ "tool": "x402_fetch", "params": params }),
        )
        .await,
    );
    let id = pending(&kit, call()).await;
    let shown = json!(kit.approval(&id).await.unwrap()).to_string();
    assert!(kit.approve(&id, "owner").await.unwrap().is_none());
    kit.sweep().await.unwrap();
    assert_eq!(market.paid(), 0);

    assert_eq!(body(kit.run(call()).await), "/a");
    assert_eq!(market.paid(), 2);
    for visit in market.seller.visits() {
        assert_eq!(visit.headers["authorization"], "Bearer s3cret");
    }
    let row = market
        .net
        .store
        .calls(store::CallQuery::Id(id))
        .await
        .unwrap();
    for kept in [&shown, &market.trail().await, &row[0].document] {
        assert!(kept.contains(&market.seller.url("/a")) && kept.contains("text/csv"));
        assert!(!kept.contains("s3cret"), "{kept}");
    }
}

#[tokio::test]
async fn an_approval_is_used_up_by_a_payment_that_the_seller_let_expire() {
    let market = Market::new().await;
    let kit = kit(&market);
    let id = pending(&kit, market.get("/a")).await;
    market.seller.script([Deal::Keeps(402)]);
    has_status(approve(&kit, &id).await, Status::Unknown);
    market.net.wait(200);
    for _ in 0..2 {
        kit.sweep().await.unwrap();
    }
    assert_ne!(pending(&kit, market.get("/a")).await, id);
    assert_eq!((market.paid(), market.seller.payments().len()), (0, 1));
}

#[tokio::test]
async fn an_ask_about_the_tool_comes_before_a_request_that_may_change_things() {
    let market = Market::new().await;
    let asks = policies::RejectToolPolicy::new(["x402_fetch"]).with_action(Action::Ask);
    let kit = market.builder().policy(asks).build().unwrap();
    let delete = |path: &str| market.with(path, json!({ "method": "DELETE" }));
    let (free, priced) = (
        pending(&kit, delete("/free")).await,
        pending(&kit, delete("/priced")).await,
    );
    has_status(
        kit.run(delete("/free").dry_run(true)).await,
        Status::PendingApproval,
    );
    kit.pause("owner", "").await.unwrap();
    failed(
        market.kit().run(delete("/other").dry_run(true)).await,
        "PAUSED",
    );
    kit.lift_pause("owner").await.unwrap();
    assert!(market.seller.visits().is_empty());

    let gone = || seller::response(200, ("a", "b"), "gone");
    market
        .seller
        .answers(move |visit| (visit.path == "/free").then(gone));
    for id in [free, priced] {
        assert!(kit.approve(&id, "owner").await.unwrap().is_none());
    }
    assert_eq!(
        (
            body(kit.run(delete("/free")).await),
            market.seller.visits().len()
        ),
        (json!("gone"), 1)
    );
    // The owner has yet to see a price.
    succeeded(approve(&kit, &pending(&kit, delete("/priced")).await).await);
    assert_eq!(market.paid(), 2);

    let preview = succeeded(market.kit().run(delete("/free").dry_run(true)).await);
    assert!(
        preview
            .human_message()
            .contains("has really carried it out")
    );
}

#[tokio::test]
async fn a_toolkit_that_returns_bytes_finishes_no_purchase_although_it_has_the_key() {
    let market = Market::new().await;
    let kit = kit(&market);
    let id = pending(&kit, market.get("/a")).await;
    kit.decide(&id, Decision::Approve, "owner").await.unwrap();
    let for_wallets = market.builder().mode(AgentMode::ReturnBytes);
    let for_wallets = for_wallets.policy(asks_over(1)).build().unwrap();
    failed(for_wallets.run(market.get("/a")).await, "INVALID_CONFIG");
    assert_eq!(market.paid(), 0);
    succeeded(kit.run(market.get("/a")).await);
    assert_eq!(market.paid(), 2);
}
