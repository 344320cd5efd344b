use hedera_agent_kit::proto::{self, transaction_body::Data};
use hedera_agent_kit::{Amount, Mirror, MirrorReply, Result, async_trait};
use serde_json::{Value, json};

use super::*;
use crate::defaults::stranger::payment;
use crate::policies::world::*;
use crate::support::{failed, pay, succeeded, tinybars};

fn budget() -> Value {
    json!({ "type": "budget", "limits": { "HBAR": 5000, "*": "unlimited" }, "per": "24h", "unbounded": "allow" })
}

fn to_nine() -> Value {
    let row = |num| json!({ "accountId": format!("0.0.{num}"), "amount": 1 });
    json!({ "transfers": (1003..1012).map(row).collect::<Value>() })
}

fn in_tinybars(hbar: &Value) -> i64 {
    let hbar: Amount = hbar.as_str().unwrap().parse().unwrap();
    hbar.to_tinybars().unwrap()
}

/// A mirror node with no estimate route.
struct Older(Sandbox);

#[async_trait]
impl Mirror for Older {
    async fn request(&self, path: &str, body: Option<&[u8]>) -> Result<MirrorReply> {
        let reply = self.0.rest(
            body.map_or("GET", |_| "POST"),
            path,
            body.unwrap_or_default(),
        );
        Ok(MirrorReply::new(reply.status, reply.body))
    }
}

/// The kit's price list and the sandbox's were written apart.
#[tokio::test]
async fn the_kits_own_list_gives_what_the_ledger_charges() {
    let world = World::new();
    let (topic, token) = (world.topic().await, world.token().await);
    let network = sandbox::network(&world.sandbox).with_mirror(Older(world.sandbox.clone()));
    let kit = Toolkit::builder(network)
        .operator(OPERATOR, sandbox::key_of(&world.sandbox, OPERATOR).unwrap())
        .plugins(plugins::all_plugins())
        .build()
        .unwrap();
    let keys = [ME, BOB, CAROL].map(|it| world.key(it).to_string());
    for (tool, params, gives) in [
        (PAY, to_nine(), 9),
        (PAY, pay_to(&format!("0x{}", "ab".repeat(20)), 1), 1),
        (SEND, send(&token, BOB, 1), 0),
        (
            "create_multisig_account_tool",
            json!({ "publicKeys": keys, "threshold": 2 }),
            0,
        ),
        (
            "update_topic_tool",
            json!({ "topicId": topic, "adminKey": true, "submitKey": true }),
            0,
        ),
        (
            "update_token_tool",
            json!({ "tokenId": token, "wipeKey": true, "supplyKey": true }),
            0,
        ),
        (
            "create_token_tool",
            json!({ "tokenName": "G", "tokenSymbol": "G", "feeScheduleKey": true }),
            0,
        ),
        (
            "create_topic_tool",
            json!({ "adminKey": true, "submitKey": true }),
            0,
        ),
    ] {
        let estimate =
            in_tinybars(&preview(&kit, tool, params.clone()).await["effects"]["fees"]["estimated"]);
        let before = tinybars(&world.sandbox, ME);
        passes(&kit, tool, params).await;
        let charged = before - tinybars(&world.sandbox, ME) - gives * HBAR;
        assert!(
            (charged - estimate).abs() <= 2,
            "{tool}: {charged} for {estimate}"
        );
    }
}

#[tokio::test]
async fn a_maximum_fee_follows_the_rate_and_the_prices_with_or_without_a_policy() {
    for (cents, percent) in [(1, 100), (50, 100), (12, 2000), (12, 10)] {
        for policies in [
            json!([]),
            budget(),
            json!({ "type": "max_fee", "max": 1000 }),
        ] {
            let world = World::new();
            world.sandbox.set_exchange_rate(cents).unwrap();
            world.sandbox.set_prices(percent).unwrap();
            let kit = world.kit(policies);
            passes(&kit, PAY, to_nine()).await;
            let token = json!({ "tokenName": "G", "tokenSymbol": "G", "feeScheduleKey": true });
            passes(&kit, "create_token_tool", token).await;
            assert_eq!(received(&world.sandbox, BOB), HBAR);
        }
    }
}

#[tokio::test]
async fn a_call_that_prices_overtook_succeeds_when_repeated_unless_its_tool_fixed_the_fee() {
    let world = World::new();
    let kit = world.kit(budget());
    passes(&kit, PAY, to_nine()).await;
    world.sandbox.set_prices(500).unwrap();
    let mut keyed = to_nine();
    keyed["idempotencyKey"] = "wages".into();
    failed(kit.call(PAY, &keyed).await, "INSUFFICIENT_TX_FEE");
    succeeded(kit.call(PAY, &keyed).await);
    assert!(kit.call(PAY, &keyed).await.is_replay());

    let mut fixed = raw_body(proto::TransactionBody {
        transaction_fee: 100_000,
        data: Some(Data::CryptoTransfer(payment(None, HBAR, ME, BOB))),
        ..Default::default()
    });
    fixed["idempotencyKey"] = "fixed".into();
    for _ in 0..2 {
        failed(kit.call(RAW, &fixed).await, "INSUFFICIENT_TX_FEE");
    }
    assert_eq!(received(&world.sandbox, BOB), 2 * HBAR);
}

#[tokio::test]
async fn congestion_stops_a_call_before_its_gas_passes_the_budget() {
    let world = World::new();
    let erc20 = world.erc20().await;
    let kit = world.kit(json!({ "type": "budget", "limits": { "HBAR": 1, "*": "unlimited" }, "per": "24h", "unbounded": "allow" }));
    let params = json!({ "contractId": erc20, "recipientAddress": BOB, "amount": 1 });
    let before = tinybars(&world.sandbox, ME);
    passes(&kit, "transfer_erc20_tool", params.clone()).await;
    world.sandbox.set_congestion(100).unwrap();
    failed(
        kit.call("transfer_erc20_tool", params).await,
        "INSUFFICIENT_TX_FEE",
    );
    assert!(before - tinybars(&world.sandbox, ME) < HBAR / 10);
}

#[tokio::test]
async fn nine_airdrops_reserve_twice_the_most_that_they_cost() {
    let world = World::new();
    let params = json!({ "tokenId": world.token_of(ME, json!({ "feeScheduleKey": false })).await, "recipients": to_nine()["transfers"] });
    let run = preview(&world.kit(budget()), "airdrop_fungible_token_tool", params).await;
    // $0.90 is 7.5 HBAR.
    let most = in_tinybars(&run["effects"]["fees"]["max"]);
    assert!((15 * HBAR..16 * HBAR).contains(&most), "{most}");
    passes(&world.kit(budget()), PAY, pay(1)).await;
}

/// A mirror node that prices transfers and calls, and neither gas nor a new account.
struct Patchy(Older);

#[async_trait]
impl Mirror for Patchy {
    async fn request(&self, path: &str, body: Option<&[u8]>) -> Result<MirrorReply> {
        match path {
            "/api/v1/network/fees" => Ok(MirrorReply::new(400, Vec::new())),
            _ => self.0.request(path, body).await,
        }
    }

    async fn post_protobuf(&self, path: &str, body: &[u8]) -> Result<MirrorReply> {
        let reply = self.0.request(path, Some(body)).await?;
        let total = serde_json::from_slice::<Value>(&reply.body).unwrap()["total"].as_u64();
        let is_cheap = total.unwrap() < 1_000_000_000;
        Ok(if is_cheap {
            reply
        } else {
            MirrorReply::new(400, Vec::new())
        })
    }
}

#[tokio::test]
async fn a_missing_quote_reserves_no_less_than_is_charged() {
    let world = World::new();
    let erc20 = world.erc20().await;
    world.sandbox.set_prices(1000).unwrap();
    let network =
        sandbox::network(&world.sandbox).with_mirror(Patchy(Older(world.sandbox.clone())));
    let budget = json!({ "type": "budget", "limits": { "HBAR": 2, "*": "unlimited" }, "per": "24h", "unbounded": "allow" });
    let budget: hedera_agent_kit::policies::PolicyConfig = serde_json::from_value(budget).unwrap();
    let kit = Toolkit::builder(network)
        .operator(OPERATOR, sandbox::key_of(&world.sandbox, OPERATOR).unwrap())
        .plugins(plugins::all_plugins())
        .policy(budget.build().unwrap())
        .store(Arc::new(MemoryStore::new()))
        .build()
        .unwrap();
    world
        .blocks(&kit, PAY, pay_to(&format!("0x{}", "ab".repeat(20)), 1))
        .await;
    let call = json!({ "contractId": erc20, "function": "decimals()", "gas": 1_000_000 });
    world.blocks(&kit, "call_contract_tool", call).await;
}

#[tokio::test]
async fn a_scheduled_call_reserves_for_congestion_since_no_fee_would_stop_it() {
    let world = World::new();
    let call = json!({ "contractId": world.erc20().await, "function": "decimals()", "gas": 100_000, "schedulingParams": { "isScheduled": true } });
    let run = preview(&world.kit(budget()), "call_contract_tool", call).await;
    assert_eq!(
        in_tinybars(&run["effects"]["fees"]["uncapped"]),
        200 * 71 * 100_000
    );
}
