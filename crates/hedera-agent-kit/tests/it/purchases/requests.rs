//! What is sent, what comes back, and `fetch` for programs.

use super::seller::{encoded, endless, offer, response};
use super::*;

#[tokio::test]
async fn both_requests_are_the_one_that_was_asked_for() {
    let market = Market::new().await;
    let params = json!({ "headers": r#"{"X-Count": 2}"#, "body": { "q": "rain" } });
    succeeded(market.kit().run(market.with("/a?b=c d", params)).await);
    let visits = market.seller.visits();
    assert_eq!(visits.len(), 2);
    for visit in visits {
        assert_eq!((&*visit.method, &*visit.path), ("POST", "/a?b=c%20d"));
        assert_eq!(visit.body, r#"{"q":"rain"}"#);
        assert_eq!(visit.headers["content-type"], "application/json");
        assert_eq!(visit.headers["x-count"], "2");
    }
}

#[tokio::test]
async fn a_request_that_is_not_sound_is_refused_without_its_secrets() {
    let market = Market::new().await;
    let (kit, key) = (market.kit(), market.net.key().reveal().to_string());
    for params in [
        json!({ "headers": "Authorization: s3cret" }),
        json!({ "headers": { "Authorization: s3cret": "" } }),
        json!({ "headers": { "a": "s3cret\r\nHost: elsewhere" } }),
        json!({ "headers": { "a": "s3cret", "A": "other" } }),
        json!({ "headers": { "a": "s3cret".repeat(5000) } }),
        json!({ "headers": { "Host": "elsewhere" } }),
        json!({ "headers": { "PAYMENT-SIGNATURE": "s3cret" } }),
        json!({ "headers": { "a": key } }),
        json!({ "headers": format!(r#"{{"a":"{}\u00{:x}{}"}}"#, &key[..60], key.as_bytes()[60], &key[61..]) }),
        json!({ "method": "CONNECT" }),
        json!({ "method": "GET", "body": "a" }),
        json!({ "schedulingParams": { "isScheduled": true } }),
    ] {
        let refusal = failed(kit.run(market.with("/a", params)).await, "INVALID_PARAMS");
        assert!(!refusal.to_json().contains("s3cret"));
    }
    let with_password = format!("http://me:s3cret@{}/", market.seller.host());
    let wrapped_key = market
        .seller
        .url(&format!("/{}\n{}", &key[..60], &key[60..]));
    let preview = json!({ "url": with_password, "headers": { "a": "s3cret" } });
    for tool in ["x402_fetch", "http_get"] {
        succeeded(
            kit.call("preview_call", json!({ "tool": tool, "params": preview }))
                .await,
        );
    }
    for url in [&with_password, &wrapped_key, "file:///a", "example.com", ""] {
        failed(
            kit.call("x402_fetch", json!({ "url": url })).await,
            "INVALID_PARAMS",
        );
    }
    let leak = x402::Request::new(market.seller.url("/a")).body(key);
    assert_eq!(kit.fetch(leak).await.unwrap_err().code(), "INVALID_PARAMS");
    assert!(market.seller.visits().is_empty() && !market.trail().await.contains("s3cret"));
}

/// Has the seller settle each payment, and then give this.
fn sells(
    market: &Market,
    kind: &'static str,
    body: impl Fn() -> axum::body::Body + Send + Sync + 'static,
) {
    let seller = market.seller.clone();
    market.seller.answers(move |visit| {
        let is_paid = seller.settle(visit.payment.as_ref()?);
        is_paid.then(|| response(200, ("content-type", kind), body()))
    });
}

#[tokio::test]
async fn a_model_is_shown_the_start_of_a_long_response_and_the_trail_none_of_it() {
    let market = Market::new().await;
    let kit = market.kit();
    sells(&market, "text/plain", || "€uro".repeat(100_000).into());
    let call = |whole: bool| market.with("/a", json!({ "wholeResponse": whole }));
    let (first, again) = (
        succeeded(kit.run(call(false)).await),
        kit.run(call(false)).await,
    );
    assert_eq!(first.raw()["response"]["truncated"], true);
    assert!(first.to_json().len() < 34_000 && again.to_json().len() < 35_000);
    let whole = failed(kit.run(call(true)).await, "ALREADY_PAID");
    assert_eq!(
        whole.raw()["details"]["result"]["raw"]["response"]["body"],
        "€uro".repeat(100_000)
    );
    assert!(!market.trail().await.contains("€uro"));

    sells(&market, "text/csv; charset=ISO-8859-1", || {
        b"caf\xe9".to_vec().into()
    });
    assert_eq!(body(kit.run(market.get("/latin")).await), "café");
    sells(&market, "text/plain", endless);
    let cut = kit.fetch(market.seller.url("/endless")).await.unwrap_err();
    assert_eq!((cut.code(), market.paid()), ("RESPONSE_CUT", 6));
}

#[tokio::test]
async fn a_model_cannot_fill_the_store_with_responses_and_a_program_is_not_held_up() {
    let market = Market::new().await;
    let kit = market.builder().build().unwrap();
    // In base64 each takes 5.6 MB, so the eighteenth reaches the cap.
    sells(&market, "image/png", || vec![0xff; 4 << 20].into());
    for n in 0..18 {
        succeeded(kit.run(market.get(&format!("/{n}"))).await);
    }
    sells(&market, "text/plain", || "small".into());
    let refusal = failed(kit.run(market.get("/a")).await, "POLICY_BLOCKED");
    assert_eq!(refusal.text("policyName"), Some("x402 storage"));
    assert_eq!(market.paid(), 36);

    kit.fetch(market.seller.url("/b")).await.unwrap();
    market.net.wait(86_401);
    assert_eq!(body(kit.run(market.get("/a")).await), "small");
    assert_eq!(market.paid(), 40);
}

#[tokio::test]
async fn each_fetch_is_a_purchase_of_its_own_unless_it_has_a_key() {
    let market = Market::new().await;
    let (kit, url) = (market.kit(), market.seller.url("/a"));
    let bytes = || Vec::from_iter(0..=255u8).repeat(400);
    sells(&market, "image/png", move || bytes().into());
    for _ in 0..2 {
        let response = kit
            .fetch(x402::Request::new(&url).body([0xff, 0]))
            .await
            .unwrap();
        let purchase = response.purchase.unwrap();
        assert_eq!((response.status, response.body), (200, bytes()));
        assert_eq!((purchase.amount, purchase.asset), (2.into(), Asset::Hbar));
    }
    assert_eq!(
        (market.paid(), &*market.seller.visits()[3].body),
        (4, &[0xff, 0][..])
    );

    market.seller.answers(|_| None);
    market.seller.script([Deal::Takes(500)]);
    let error = kit.fetch(&*url).await.unwrap_err();
    assert_eq!(error.code(), "PAID_NOT_DELIVERED");
    let key = error.details()["idempotencyKey"].as_str().unwrap();
    let again = kit
        .fetch(x402::Request::new(&url).idempotency_key(key))
        .await;
    assert_eq!((again.unwrap().text().unwrap(), market.paid()), ("/a", 6));

    market
        .seller
        .answers(|_| Some(response(404, ("a", "b"), "gone")));
    let missing = kit.fetch(&*url).await.unwrap();
    assert_eq!((missing.status, missing.text().unwrap()), (404, "gone"));
    assert!(missing.purchase.is_none());
}

#[tokio::test]
async fn a_seller_that_asks_for_a_payment_identifier_gets_the_same_one_each_time() {
    let market = Market::new().await;
    let extensions =
        json!({ "payment-identifier": { "info": { "required": true } }, "other": { "info": 1 } });
    let required =
        json!({ "x402Version": 2, "accepts": [offer(json!({}))], "extensions": extensions });
    market
        .seller
        .answers(move |_| Some(response(402, ("payment-required", &encoded(&required)), "")));
    for path in ["/a", "/a", "/b"] {
        has_status(market.kit().run(market.get(path)).await, Status::Unknown);
    }
    let payments = market.seller.payments();
    let id = |n: usize| {
        payments[n]["extensions"]["payment-identifier"]["info"]["id"]
            .as_str()
            .unwrap()
    };
    assert!(id(0) == id(1) && id(1) != id(2));
    assert_eq!(payments[0]["extensions"]["other"], json!({ "info": 1 }));
}

#[tokio::test]
async fn the_address_of_a_download_that_was_paid_for_is_kept_whole() {
    let market = Market::new().await;
    let (seller, address) = (
        market.seller.clone(),
        format!("/résumé?{}", "a".repeat(5000)),
    );
    let location = address.clone();
    market.seller.answers(move |visit| {
        let claim = json!({ "success": seller.settle(visit.payment.as_ref()?) });
        let mut moved = response(303, ("payment-response", &encoded(&claim)), "");
        let location = location.as_bytes().try_into().unwrap();
        moved.headers_mut().insert("location", location);
        Some(moved)
    });
    let bought = succeeded(market.kit().run(market.get("/a")).await);
    assert_eq!(bought.raw()["response"]["headers"]["location"], address);
    assert_eq!(market.paid(), 2);
}

#[tokio::test]
async fn a_seller_that_cannot_be_reached_is_named_with_the_cause() {
    let market = Market::new().await;
    let closed = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let hosts = x402::Settings::for_hosts([market.seller.host(), &closed.to_string()]);
    let kit = market.builder().x402(hosts.unwrap()).build().unwrap();
    for (url, cause) in [
        (format!("https://{}/", market.seller.host()), "TLS"),
        (format!("http://{closed}/"), "accepts no connection"),
    ] {
        let result = kit.call("x402_fetch", json!({ "url": url })).await;
        let result = failed(result, "SELLER_UNAVAILABLE");
        assert!(
            result.human_message().contains(cause),
            "{}",
            result.to_json()
        );
    }
}
