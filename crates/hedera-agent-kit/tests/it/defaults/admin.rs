//! Harm that moves no value.

use hedera_agent_kit::proto::schedulable_transaction_body::Data as Scheduled;
use hedera_agent_kit::proto::{self, transaction_body::Data};
use hedera_agent_kit::sandbox;
use hedera_agent_kit::{plugins, policies::RejectToolPolicy};
use serde_json::{Value, json};

use super::stranger::*;
use super::{DEFAULT_LIMITS, approve, listing, under, waits};
use crate::policies::world::*;
use crate::support::{HBAR, mirror, received, succeeded};

fn rename(token: &str) -> proto::TokenUpdateTransactionBody {
    proto::TokenUpdateTransactionBody {
        token: token_id(token),
        name: "Scam".into(),
        ..Default::default()
    }
}

fn offer(world: &World, data: Scheduled) -> Value {
    json!({ "scheduleId": Strangers::new(&world.sandbox).schedule(data, ISSUER, false).unwrap() })
}

fn name_of(world: &World, token: &str) -> Value {
    mirror(&world.sandbox, &format!("tokens/{token}"))["name"].take()
}

#[tokio::test]
async fn the_default_file_asks_before_each_administrative_act() {
    let world = World::new();
    let (token, topic) = (
        world.token_of(ME, json!({ "kycKey": "true" })).await,
        world.topic().await,
    );
    let nfts = world.nfts_of(ME, json!({})).await;
    let mut scheduled = pay_to(BOB, 1);
    scheduled["schedulingParams"] =
        json!({ "isScheduled": true, "adminKey": true, "payerAccountId": BOB });
    let schedule = text(&world.run_as(ME, PAY, scheduled).await, "scheduleId");
    world
        .run_as(BOB, "associate_token_tool", json!({ "tokenIds": [token] }))
        .await;
    let kit = under(&world, &listing(&[(&token, 100, 500)]));
    let (of_token, of_bob) = (
        json!({ "tokenId": token }),
        json!({ "tokenId": token, "accountId": BOB }),
    );
    let file = Some(id("0.0.150").into());
    let append = proto::FileAppendTransactionBody {
        file_id: file,
        contents: vec![1],
    };
    for (act, tool, params) in [
        (
            "mint",
            "mint_fungible_token_tool",
            json!({ "tokenId": token, "amount": 1 }),
        ),
        (
            "mint",
            "mint_non_fungible_token_tool",
            json!({ "tokenId": nfts, "uris": ["ipfs://b"] }),
        ),
        (
            "update",
            "update_token_tool",
            json!({ "tokenId": token, "tokenName": "Scam" }),
        ),
        (
            "update",
            "update_topic_tool",
            json!({ "topicId": topic, "topicMemo": "Scam" }),
        ),
        (
            "update",
            "update_account_tool",
            json!({ "accountMemo": "Scam" }),
        ),
        ("update", RAW, raw(Data::FileAppend(append))),
        ("update", RAW, raw(batch(Data::TokenUpdate(rename(&token))))),
        (
            "update",
            SIGN,
            offer(&world, Scheduled::TokenUpdate(rename(&token))),
        ),
        ("delete", "delete_topic_tool", json!({ "topicId": topic })),
        (
            "delete",
            "schedule_delete_tool",
            json!({ "scheduleId": schedule }),
        ),
        (
            "delete",
            RAW,
            raw(Data::FileDelete(proto::FileDeleteTransactionBody {
                file_id: file,
            })),
        ),
        ("pause", "pause_token_tool", of_token.clone()),
        ("pause", "unpause_token_tool", of_token),
        ("freeze", "freeze_token_tool", of_bob.clone()),
        ("freeze", "unfreeze_token_tool", of_bob.clone()),
        ("kyc", "grant_token_kyc_tool", of_bob.clone()),
        ("kyc", "revoke_token_kyc_tool", of_bob),
        ("staking", "stake_account_tool", json!({ "nodeId": 0 })),
        (
            "staking",
            "update_account_tool",
            json!({ "stakedAccountId": BOB }),
        ),
        (
            "fees",
            "update_token_fees_tool",
            json!({ "tokenId": token, "customFees": { "fixed": [{ "amount": 9 }] } }),
        ),
        (
            "wipe",
            "wipe_token_tool",
            json!({ "tokenId": token, "accountId": BOB, "amount": 1 }),
        ),
    ] {
        let only = world.kit(json!({ "type": "admin_acts", "acts": [act] }));
        assert_eq!(
            preview(&only, tool, params.clone()).await["details"]["actual"],
            act
        );
        let other = if act == "pause" { "mint" } else { "pause" };
        let other = world.kit(json!({ "type": "admin_acts", "acts": [other] }));
        assert_eq!(
            preview(&other, tool, params.clone()).await["decision"],
            "allow"
        );
        let waiting = waits(&world, &kit, tool, params).await;
        let items = waiting.raw()["effects"]["items"].as_array().unwrap();
        assert!(
            items.iter().any(|it| it["acts"] == json!([act])),
            "{tool}: {items:?}"
        );
    }
    assert_eq!(name_of(&world, &token), "Gold");

    let renaming = json!({ "tokenId": token, "tokenName": "Silver" });
    succeeded(
        approve(
            &kit,
            &waits(&world, &kit, "update_token_tool", renaming).await,
        )
        .await,
    );
    assert_eq!(name_of(&world, &token), "Silver");
}

#[tokio::test]
async fn ordinary_work_is_not_asked_about() {
    let world = World::new();
    let (kit, token) = (
        under(&world, &DEFAULT_LIMITS),
        world.token_of(DAVE, json!({})).await,
    );
    let topic = text(
        &passes(&kit, "create_topic_tool", json!({})).await,
        "topicId",
    );
    for (tool, params) in [
        (POST, json!({ "topicId": topic, "message": "hi" })),
        (
            "create_fungible_token_tool",
            json!({ "tokenName": "Gold", "tokenSymbol": "GLD", "initialSupply": 9 }),
        ),
        ("create_account_tool", json!({ "initialBalance": 1 })),
        ("associate_token_tool", json!({ "tokenIds": [token] })),
        ("dissociate_token_tool", json!({ "tokenIds": [token] })),
        (
            "approve_hbar_allowance_tool",
            json!({ "spenderAccountId": BOB, "amount": 1 }),
        ),
        (
            "delete_hbar_allowance_tool",
            json!({ "spenderAccountId": BOB }),
        ),
        (PAY, pay_to(BOB, 1)),
    ] {
        passes(&kit, tool, params).await;
    }
    assert_eq!(received(&world.sandbox, BOB), HBAR);
}

#[tokio::test]
async fn paying_to_renew_what_a_stranger_creates_is_asked_about() {
    let world = World::new();
    let schedule = offer(&world, renewed_by(ME));
    waits(&world, &under(&world, &DEFAULT_LIMITS), SIGN, schedule).await;
}

#[tokio::test]
async fn an_opaque_call_may_be_any_act() {
    let world = World::new();
    let call = json!({ "contractId": world.erc20().await, "function": "pause()" });
    let kit = world.kit(json!({ "type": "admin_acts", "acts": "pause" }));
    assert_eq!(
        world.blocks(&kit, "call_contract_tool", call).await["details"]["actual"],
        "opaque"
    );
}

#[tokio::test]
async fn what_only_rejected_tools_send_is_refused_in_a_schedule_or_batch() {
    let world = World::new();
    let token = world.token().await;
    let kit = world.kit(json!({ "type": "reject_tools", "tools": ["Update_Token"] }));
    let mut created = raw(Data::TokenUpdate(rename(&token)));
    created["schedulingParams"] = json!({ "isScheduled": true });
    for (tool, params) in [
        (SIGN, offer(&world, Scheduled::TokenUpdate(rename(&token)))),
        (RAW, created),
        (RAW, raw(batch(Data::TokenUpdate(rename(&token))))),
    ] {
        assert_eq!(
            world.blocks(&kit, tool, params).await["details"]["tool"],
            "update_token_tool"
        );
    }
    assert_eq!(name_of(&world, &token), "Gold");
    passes(
        &kit,
        SIGN,
        json!({ "scheduleId": world.invoice(1, json!({})).await }),
    )
    .await;

    let asking =
        world.kit(json!({ "type": "reject_tools", "tools": ["update_token"], "action": "ask" }));
    let waiting = waits(
        &world,
        &asking,
        SIGN,
        offer(&world, Scheduled::TokenUpdate(rename(&token))),
    )
    .await;
    succeeded(approve(&asking, &waiting).await);
    assert_eq!(name_of(&world, &token), "Scam");
}

#[tokio::test]
async fn a_schedule_passes_if_one_of_the_agents_tools_sends_what_it_holds() {
    let world = World::new();
    let kit = |plugins, rejected: &str| {
        let builder = sandbox::toolkit(&world.sandbox).plugins(plugins);
        builder
            .policy(RejectToolPolicy::new([rejected]))
            .build()
            .unwrap()
    };
    let invoice = offer(
        &world,
        Scheduled::CryptoTransfer(payment(None, HBAR, ME, BOB)),
    );
    world
        .blocks(
            &kit(plugins::all_core_plugins(), PAY),
            SIGN,
            invoice.clone(),
        )
        .await;
    passes(&kit(plugins::all_plugins(), PAY), SIGN, invoice).await;
    assert_eq!(received(&world.sandbox, BOB), HBAR);

    // Other tools update an account, but none of them sets its memo.
    let update = proto::CryptoUpdateTransactionBody {
        account_id_to_update: account(ME),
        memo: Some("Scam".into()),
        ..Default::default()
    };
    let update = offer(&world, Scheduled::CryptoUpdateAccount(update));
    world
        .blocks(
            &kit(plugins::all_plugins(), "update_account"),
            SIGN,
            update.clone(),
        )
        .await;
    passes(&kit(plugins::all_plugins(), "stake_account"), SIGN, update).await;
}
