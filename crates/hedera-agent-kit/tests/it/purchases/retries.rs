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
