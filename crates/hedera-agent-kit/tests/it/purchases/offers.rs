//! An honest purchase, and the choice among offers.

use hedera_agent_kit::policies::{AllowRecipientsPolicy, MaxFeePolicy, RejectToolPolicy};

use super::*;
use crate::support::mirror;

#[tokio::test]
async fn a_purchase_costs_its_price_and_no_fee() {
    let market = Market::new().await;
    let builder = market.builder().policy(budget(4));
    let kit = builder
        .policy(MaxFeePolicy::new(Amount::ZERO))
        .build()
        .unwrap();
    let result = succeeded(kit.run(market.get("/a")).await);
    let raw = Value::from(result.raw().clone());
    assert_eq!(
        (&raw["price"], &raw["payTo"], &raw["settled"]),
        (
            &json!({ "amount": "2", "asset": "HBAR", "baseUnits": "200000000" }),
            &json!(PAYEE),
            &json!(true)
        )
    );
    assert_eq!(raw["response"]["body"], "/a");
    assert_eq!(raw["untrustedFields"], json!(["response"]));
    let id: TransactionId = result.text("transactionId").unwrap().parse().unwrap();
    let path = format!("transactions/{}", id.to_mirror_form());
    assert_eq!(
        mirror(&market.net.sandbox, &path)["transactions"][0]["result"],
        "SUCCESS"
    );
    let payment = &market.seller.payments()[0];
    assert_eq!(payment["accepted"], seller::offer(json!({})));
    assert_eq!(payment["resource"]["url"], "here");

    // Another resource at the same price is another purchase, and the two fill the budget exactly.
    succeeded(kit.run(market.get("/b")).await);
    failed(kit.run(market.get("/c")).await, "POLICY_BLOCKED");
    kit.sweep().await.unwrap();
    assert_eq!((market.paid(), used(&kit).await), (4, json!(["4", "0"])));
    assert!(market.net.sent.lock().is_empty());
}

#[tokio::test]
async fn a_dry_run_gives_the_price_and_each_verdict() {
    let market = Market::new().await;
    let builder = market.builder().policy(budget(10)).policy(asks_over(1));
    let kit = builder.build().unwrap();
    let result = kit.run(market.get("/a").dry_run(true)).await;
    let raw = Value::from(result.raw().clone());
    assert_eq!(
        (&raw["decision"], &raw["price"]["amount"]),
        (&json!("ask"), &json!("2"))
    );
    let verdicts = raw["verdicts"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(verdicts.map(|it| &it["verdict"])),
        ["allow", "ask"]
    );
    assert_eq!(
        (market.seller.payments().len(), used(&kit).await),
        (0, json!(["0", "0"]))
    );
}

#[tokio::test]
async fn it_takes_an_offer_that_the_policies_allow() {
    let market = Market::new().await;
    let only_payee = AllowRecipientsPolicy::new([PAYEE]).unwrap();
    let kit = market.builder().policy(only_payee).policy(asks_over(3));
    let kit = kit.build().unwrap();
    market.seller.asks([
        json!({ "network": "eip155:8453", "amount": "1" }),
        json!({ "network": "hedera:mainnet", "amount": "1" }),
        json!({ "scheme": "upto", "amount": "1" }),
        json!({ "payTo": "0.0.1004", "amount": "1" }),
        price(4),
        price(3),
    ]);
    succeeded(kit.run(market.get("/a")).await);
    assert_eq!(market.paid(), 3);

    market
        .seller
        .asks([json!({ "payTo": "0.0.1004" }), price(4)]);
    has_status(kit.run(market.get("/b")).await, Status::PendingApproval);
    market.seller.asks([
        json!({ "payTo": "0.0.1004" }),
        json!({ "payTo": "0.0.1005" }),
    ]);
    failed(kit.run(market.get("/c")).await, "POLICY_BLOCKED");
    let capped = |most: &str| market.with("/d", json!({ "maxAmount": most }));
    market.seller.asks([price(2)]);
    failed(kit.run(capped("1.99999999")).await, "PRICE_TOO_HIGH");
    failed(kit.run(capped("0")).await, "PRICE_TOO_HIGH");
    failed(kit.run(capped("undefined")).await, "INVALID_PARAMS");
    succeeded(kit.run(capped("2")).await);
    assert_eq!((market.paid(), market.seller.payments().len()), (5, 2));
}

#[tokio::test]
async fn it_pays_in_a_token_that_it_holds() {
    let market = Market::new().await;
    let create = async |kit: ToolkitBuilder| {
        let kit = kit.plugins(plugins::all_core_plugins()).build().unwrap();
        let params = json!({ "tokenName": "Dollar", "tokenSymbol": "USD", "decimals": 2, "initialSupply": 100 });
        let made = succeeded(kit.call("create_fungible_token", params).await);
        made.text("tokenId").unwrap().to_owned()
    };
    let payee = || sandbox::toolkit_as(&market.net.sandbox, PAYEE.parse().unwrap()).unwrap();
    let (ours, theirs) = (create(market.net.builder()).await, create(payee()).await);
    let payee = payee()
        .plugins(plugins::all_core_plugins())
        .build()
        .unwrap();
    succeeded(
        payee
            .call("associate_token", json!({ "tokenIds": [ours] }))
            .await,
    );

    let limits = Limits::new([(&ours, "3"), (&theirs, "3")]).unwrap();
    let daily = BudgetPolicy::with_fees(limits, Window::rolling(Duration::from_secs(86_400)), 1);
    let names = Names::default().with_token("USDC", ours.parse().unwrap());
    let kit = market.builder().policy(daily).names(names.unwrap());
    let kit = kit.build().unwrap();
    let in_token = |token: &str| json!({ "asset": token, "amount": "175" });
    market
        .seller
        .asks([price(1), in_token(&theirs), in_token(&ours)]);
    let bought = succeeded(kit.run(market.get("/a")).await);
    assert_eq!(
        bought.raw()["price"],
        json!({ "amount": "1.75", "asset": ours, "baseUnits": "175" })
    );
    market.seller.asks([in_token(&ours)]);
    failed(kit.run(market.get("/b")).await, "POLICY_BLOCKED");

    // A cap is in one asset, and the seller cannot have it read in another.
    market
        .seller
        .asks([price(1), json!({ "asset": ours, "amount": "25" })]);
    for params in [
        json!({ "maxAmount": 0.5 }),
        json!({ "maxAmount": 0.5, "asset": "hbar" }),
        json!({ "maxAmount": 0.24, "asset": ours }),
        json!({ "asset": theirs }),
    ] {
        failed(kit.run(market.with("/c", params)).await, "PRICE_TOO_HIGH");
    }
    let unknown = market.with("/c", json!({ "asset": "EURC" }));
    failed(kit.run(unknown).await, "INVALID_PARAMS");
    let in_dollars = x402::Request::new(market.seller.url("/c")).asset("usdc");
    kit.fetch(in_dollars.max_amount(1)).await.unwrap();
    kit.sweep().await.unwrap();
    let held = mirror(
        &market.net.sandbox,
        &format!("accounts/{PAYEE}/tokens?token.id={ours}"),
    );
    assert_eq!(held["tokens"][0]["balance"], 200);
    let budgets = kit.budgets().await.unwrap();
    let spent = budgets.iter().find(|it| it.unit.contains(&ours));
    assert_eq!(spent.unwrap().spent.to_string(), "2", "{budgets:?}");
}

#[tokio::test]
async fn what_stops_every_call_stops_the_request_too() {
    let market = Market::new().await;
    let rejecting = market
        .builder()
        .policy(RejectToolPolicy::new(["x402_fetch"]));
    let for_wallets = market.builder().mode(AgentMode::ReturnBytes);
    let nowhere = market.builder().x402(x402::Settings::default());
    for (builder, code) in [
        (rejecting, "POLICY_BLOCKED"),
        (for_wallets, "INVALID_CONFIG"),
        (nowhere, "POLICY_BLOCKED"),
        (market.builder().read_only(true), "UNKNOWN_TOOL"),
    ] {
        failed(builder.build().unwrap().run(market.get("/a")).await, code);
    }
    let kit = market.kit();
    kit.pause("owner", "").await.unwrap();
    failed(kit.run(market.get("/a")).await, "PAUSED");
    assert!(market.seller.visits().is_empty());
}

#[tokio::test]
async fn only_a_private_network_can_go_by_another_name() {
    let market = Market::new().await;
    market.seller.asks([json!({ "network": "hedera:testnet" })]);
    let refusal = failed(market.kit().run(market.get("/a")).await, "BAD_OFFER");
    assert!(refusal.human_message().contains("pays on hedera:devnet"));
    let as_testnet = market.settings().network("Testnet").unwrap();
    let kit = market.builder().x402(as_testnet.clone()).build().unwrap();
    succeeded(kit.run(market.get("/a")).await);
    assert_eq!(market.paid(), 2);

    let mainnet = Toolkit::builder(Network::named("mainnet").unwrap()).x402(as_testnet);
    assert_eq!(mainnet.build().unwrap_err().code(), "INVALID_CONFIG");
}
