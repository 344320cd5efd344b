//! A program's plain retry of `fetch`, with no key, pays once.

use futures_util::future::join_all;

use super::*;

#[tokio::test]
async fn it_continues_a_purchase_that_is_in_doubt_or_undelivered() {
    for window in [0, 3600].map(Duration::from_secs) {
        let market = Market::new().await;
        let kit = || market.builder().repeat_window(window).build().unwrap();
        let url = market.seller.url("/a");
        market
            .seller
            .script([Deal::Keeps(402), Deal::Takes(500), Deal::Takes(500)]);
        let mut keys = Vec::new();
        for code in ["UNKNOWN", "PAID_NOT_DELIVERED", "PAID_NOT_DELIVERED"] {
            let error = kit().fetch(&*url).await.unwrap_err();
            assert_eq!(error.code(), code);
            keys.push(error.details()["idempotencyKey"].clone());
        }
        market.net.wait(7200);
        assert_eq!(kit().fetch(&*url).await.unwrap().text().unwrap(), "/a");
        for key in keys {
            let again = x402::Request::new(&url).idempotency_key(key.as_str().unwrap());
            kit().fetch(again).await.unwrap();
        }
        let payments = market.seller.payments();
        assert_eq!(payments, vec![payments[0].clone(); 4]);
        assert_eq!(market.paid(), 2);

        // Once it has the response, each fetch is a purchase again, also when they come together.
        let kit = kit();
        let all = join_all([(); 3].map(|()| kit.fetch(&*url))).await;
        assert!(all.iter().all(Result::is_ok));
        assert_eq!(market.paid(), 8);
    }
}

#[tokio::test]
async fn it_asks_the_owner_once_and_gets_what_the_approval_bought() {
    let market = Market::new().await;
    let kit = market.builder().policy(asks_over(1)).build().unwrap();
    let open = x402::Request::new(market.seller.url("/a"));
    let secret = x402::Request::new(market.seller.url("/b")).header("authorization", "s3cret");
    for (request, total) in [(open, 2), (secret, 4)] {
        let ask = async || {
            let error = kit.fetch(request.clone()).await.unwrap_err();
            assert_eq!(error.code(), "PENDING_APPROVAL");
            let id = &error.details()["result"]["raw"]["approvalId"];
            id.as_str().unwrap().to_owned()
        };
        let id = ask().await;
        assert_eq!(ask().await, id);
        kit.approve(&id, "owner").await.unwrap();
        kit.fetch(request.clone()).await.unwrap();
        assert_eq!(market.paid(), total);
        assert_ne!(ask().await, id);
    }
}

#[tokio::test]
async fn with_other_headers_it_is_refused_until_it_has_a_key_or_the_owner_closes_the_purchase() {
    let market = Market::new().await;
    let kit = market.kit();
    let attempt = |id| x402::Request::new(market.seller.url("/a")).header("x-request-id", id);
    market.seller.script([Deal::Takes(500)]);
    for (id, code) in [("1", "PAID_NOT_DELIVERED"), ("2", "EARLIER_CALL_OPEN")] {
        assert_eq!(kit.fetch(attempt(id)).await.unwrap_err().code(), code);
    }
    assert_eq!(market.paid(), 2);

    kit.fetch(attempt("3").idempotency_key("k")).await.unwrap();
    let open = kit.open_calls().await.unwrap();
    kit.abandon(&open[0].id, "owner").await.unwrap();
    kit.fetch(attempt("1")).await.unwrap();
    assert_eq!(market.paid(), 6);
}

/// Returns once the seller has been sent `count` payments.
async fn until_offered(market: &Market, count: usize) {
    while market.seller.payments().len() < count {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

#[tokio::test]
async fn a_fetch_beside_one_that_the_program_still_waits_for_is_another_purchase() {
    let market = Market::new().await;
    let (kit, url) = (market.kit(), market.seller.url("/a"));
    market.seller.script([Deal::TakesAndStalls]);
    let others = async {
        until_offered(&market, 1).await;
        kit.fetch(&*url).await.unwrap();
        let other = x402::Request::new(&url).header("x-request-id", "2");
        kit.fetch(other).await.unwrap();
    };
    tokio::select! {
        _ = kit.fetch(&*url) => panic!("the seller never answers the first fetch"),
        () = others => assert_eq!(market.paid(), 6),
    }
}

#[tokio::test]
async fn a_key_or_the_status_query_gets_past_a_purchase_whose_response_nobody_received() {
    let market = Market::new().await;
    let kit = market.builder().policy(asks_over(1)).build().unwrap();
    let attempt = |id| x402::Request::new(market.seller.url("/a")).header("x-request-id", id);
    // The owner's approval buys it while no caller waits.
    kit.fetch(&*market.seller.url("/a")).await.unwrap_err();
    let approval = kit.approvals().await.unwrap().remove(0);
    succeeded(kit.approve(&approval.id, "owner").await.unwrap().unwrap());

    let kit = market.kit();
    let refusal = kit.fetch(attempt("2")).await.unwrap_err();
    assert_eq!((refusal.code(), market.paid()), ("EARLIER_CALL_OPEN", 2));
    for remedy in ["an idempotency key", "get_call_status_tool"] {
        assert!(refusal.message().contains(remedy), "{refusal}");
    }
    kit.fetch(attempt("2").idempotency_key("k")).await.unwrap();
    let id = &refusal.details()["result"]["raw"]["details"]["journalId"];
    succeeded(kit.call("get_call_status_tool", json!({ "id": id })).await);
    kit.fetch(attempt("3")).await.unwrap();
    assert_eq!(market.paid(), 6);
}
