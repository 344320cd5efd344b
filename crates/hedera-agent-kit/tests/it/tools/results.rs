//! What the model and the policies are told.

use std::sync::Arc;

use hedera_agent_kit::sandbox::{self, Fault};
use hedera_agent_kit::{
    AgentMode, Hook, PostParamsNormalization, Result, RuleInfo, async_trait, plugins,
};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::user::{BOB, CAROL, HBAR, ME, User, nft_to, pay};
use crate::support::succeeded;

fn me() -> User {
    User::first(AgentMode::Autonomous)
}

struct Watcher(Arc<Mutex<Value>>);

#[async_trait]
impl Hook for Watcher {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("watcher", "Keeps the last normalised parameters")
    }

    async fn post_params_normalization_hook(
        &self,
        call: &PostParamsNormalization<'_>,
    ) -> Result<()> {
        *self.0.lock() = call.normalised_params.clone();
        Ok(())
    }
}

#[tokio::test]
async fn policies_see_an_exact_total_and_one_spelling_of_each_account() {
    let (me, seen) = (me(), Arc::<Mutex<Value>>::default());
    let (coin, art) = (me.coin(&["supplyKey"]).await, me.collection().await);
    let kit = sandbox::toolkit(&me.sandbox)
        .plugins(plugins::all_plugins())
        .hook(Watcher(seen.clone()))
        .build()
        .unwrap();
    let two = json!([{ "accountId": me.account(BOB)["evm_address"], "amount": 0.1 }, { "accountId": CAROL, "amount": 0.2 }]);
    for (tool, params) in [
        ("transfer_hbar_tool", json!({ "transfers": two })),
        (
            "transfer_hbar_with_allowance_tool",
            json!({ "transfers": two, "sourceAccountId": "0.0.1005" }),
        ),
        (
            "transfer_fungible_token_tool",
            json!({ "transfers": two, "tokenId": coin }),
        ),
        (
            "transfer_fungible_token_with_allowance_tool",
            json!({ "transfers": two, "tokenId": coin, "sourceAccountId": "0.0.1005" }),
        ),
        (
            "airdrop_fungible_token_tool",
            json!({ "recipients": two, "tokenId": coin }),
        ),
        ("atomic_transfer_tool", json!({ "transfers": two })),
        ("bulk_transfer_tool", json!({ "transfers": two })),
    ] {
        kit.call(tool, params).await;
        let seen = seen.lock().take();
        assert_eq!(
            [&seen["amount"], &seen["transfers"][0]["accountId"]],
            ["0.3", BOB],
            "{tool}"
        );
    }
    kit.call(
        "mint_fungible_token_tool",
        json!({ "tokenId": coin, "amount": 2 }),
    )
    .await;
    assert_eq!(seen.lock()["amount"], "2");
    kit.call(
        "transfer_non_fungible_token_tool",
        json!({ "tokenId": art, "recipients": nft_to(BOB, 1) }),
    )
    .await;
    assert_eq!(seen.lock()["amount"], "1");
}

#[tokio::test]
async fn a_topic_is_named_by_a_string_and_a_message_by_its_sequence_number() {
    let me = me();
    let topic = me
        .ok("create_topic_tool", json!({ "adminKey": true }))
        .await;
    for number in 1..=2 {
        let posted = me
            .kit
            .call(
                "submit_topic_message_tool",
                json!({ "topicId": topic, "message": "x" }),
            )
            .await;
        assert_eq!(posted.raw()["topicSequenceNumber"], number);
    }
    let deleted = me
        .kit
        .call("delete_topic_tool", json!({ "topicId": topic }))
        .await;
    assert!(
        deleted
            .human_message()
            .contains(&format!("Deleted topic {topic}"))
    );
}

#[tokio::test]
async fn defaults_and_serial_numbers_are_reported() {
    let me = me();
    let create =
        json!({ "tokenName": "Gold", "tokenSymbol": "GLD", "decimals": 3, "supplyType": "finite" });
    let created = me.kit.call("create_fungible_token_tool", create).await;
    assert_eq!(created.text("maxSupply"), Some("1000000"));
    assert!(
        created
            .human_message()
            .contains("a maximum supply of 1000000")
    );

    let art = me
        .ok(
            "create_non_fungible_token_tool",
            json!({ "tokenName": "Art", "tokenSymbol": "ART" }),
        )
        .await;
    let minted = me
        .kit
        .call(
            "mint_non_fungible_token_tool",
            json!({ "tokenId": art, "uris": ["ipfs://a", "ipfs://b"] }),
        )
        .await;
    assert_eq!(minted.raw()["serials"], json!(["1", "2"]));
    assert!(minted.human_message().contains("Serial numbers: 1, 2."));
}

#[tokio::test]
async fn a_mint_whose_reply_is_lost_mints_once() {
    let me = me();
    let coin = me.coin(&["supplyKey"]).await;
    me.sandbox.inject(Fault::DropReply { count: 1 }).unwrap();
    me.ok(
        "mint_fungible_token_tool",
        json!({ "tokenId": coin, "amount": 10 }),
    )
    .await;
    assert_eq!(me.token(&coin)["total_supply"], "101000");
}

#[tokio::test]
async fn an_allowance_can_be_revoked_while_the_mirror_is_down() {
    let me = me();
    let coin = me.coin(&[]).await;
    me.ok(
        "approve_token_allowance_tool",
        json!({ "spenderAccountId": BOB, "tokenApprovals": [{ "tokenId": coin, "amount": 1 }] }),
    )
    .await;
    me.sandbox.inject(Fault::MirrorDown { count: 100 }).unwrap();
    let revoke = json!({ "spenderAccountId": BOB, "tokenIds": [coin] });
    succeeded(
        me.other(ME)
            .kit
            .call("delete_token_allowance_tool", revoke)
            .await,
    );
    me.sandbox.clear_faults().unwrap();
    assert_eq!(me.allowances(ME, "tokens"), json!([]));
}

#[tokio::test]
async fn parameters_are_taken_as_models_spell_them() {
    let me = me();
    let before = me.tinybars(BOB);
    for params in [
        json!({ "transfers": pay(BOB, 1).to_string() }),
        json!({ "transfers": [{ "account_id": " 0.0.1003 ", "amount": "1.0" }], "source_account_id": "", "transaction_memo": null }),
        json!({ "transfers": pay("0x00000000000000000000000000000000000003EB", 1), "schedulingParams": { "isScheduled": "false", "expirationTime": "" } }),
    ] {
        me.ok("transfer_hbar", params).await;
    }
    assert_eq!(me.tinybars(BOB) - before, 3 * HBAR);
}

#[tokio::test]
async fn the_private_key_is_not_published_as_a_public_one() {
    let me = me();
    let der = me.sandbox.accounts().remove(0).private_key;
    let raw = &der[der.len() - 64..];
    for (tool, params) in [
        ("create_topic_tool", json!({ "adminKey": raw })),
        ("create_account_tool", json!({ "publicKey": raw })),
        (
            "create_token_tool",
            json!({ "tokenName": "G", "tokenSymbol": "G", "supplyKey": raw }),
        ),
        ("rotate_account_key_tool", json!({ "publicKeys": [raw] })),
    ] {
        me.refused(tool, params.clone(), "private").await;
        assert!(!me.kit.call(tool, params).await.to_json().contains(raw));
    }
}

#[tokio::test]
async fn a_schedule_refused_as_a_copy_names_the_original() {
    let me = me();
    let params = json!({ "sourceAccountId": CAROL, "transfers": pay(BOB, 1), "schedulingParams": { "isScheduled": true } });
    let original = me.ok("transfer_hbar_tool", params.clone()).await;
    me.fails(
        "transfer_hbar_tool",
        params,
        "IDENTICAL_SCHEDULE_ALREADY_CREATED",
        &format!("schedule {original}"),
    )
    .await;
}
