//! `allow_recipients`, `block_recipients`, `max_recipients` and `allow_topics`.

use hedera_agent_kit::policies::{MaxRecipientsPolicy, RecipientStrategy};
use hedera_agent_kit::proto::{self, transaction_body::Data};
use hedera_agent_kit::{Error, PublicKey};
use prost::Message;
use serde_json::{Value, json};

use super::world::*;
use crate::support::pay;

/// Each way of giving [`BOB`] or his key something, other than a payment.
async fn gifts(world: &World) -> Vec<(&'static str, Value)> {
    let (token, nfts, topic) = (
        world.token().await,
        world.nfts_of(ME, json!({})).await,
        world.topic().await,
    );
    let key = world.key(BOB);
    let charging = world
        .token_of(
            BOB,
            json!({ "customFees": { "fractional": [{ "percent": 50 }] }, "feeScheduleKey": "false" }),
        )
        .await;
    world.run_as(BOB, SEND, send(&charging, ME, 10)).await;
    vec![
        (
            "approve_hbar_allowance_tool",
            json!({ "spenderAccountId": BOB, "amount": 1 }),
        ),
        (
            "approve_nft_allowance_tool",
            json!({ "spenderAccountId": BOB, "tokenId": nfts, "allSerials": true }),
        ),
        (
            "airdrop_fungible_token_tool",
            json!({ "tokenId": token, "recipients": [{ "accountId": BOB, "amount": 1 }] }),
        ),
        (
            "create_account_tool",
            json!({ "publicKey": key, "initialBalance": 1 }),
        ),
        (
            "create_multisig_account_tool",
            json!({ "publicKeys": ["true", key], "threshold": 1 }),
        ),
        (
            "delete_account_tool",
            json!({ "accountId": ME, "transferAccountId": BOB }),
        ),
        ("update_account_tool", json!({ "stakedAccountId": BOB })),
        (
            "update_token_tool",
            json!({ "tokenId": token, "wipeKey": key }),
        ),
        (
            "update_token_tool",
            json!({ "tokenId": token, "treasuryAccountId": BOB }),
        ),
        (
            "update_token_fees_tool",
            json!({ "tokenId": token, "customFees": { "fixed": [{ "amount": 1, "collectorAccountId": BOB }] } }),
        ),
        (
            "update_topic_tool",
            json!({ "topicId": topic, "autoRenewAccountId": BOB }),
        ),
        ("create_topic_tool", json!({ "submitKey": key })),
        (
            "transfer_erc20_tool",
            json!({ "contractId": world.erc20().await, "recipientAddress": BOB, "amount": 1 }),
        ),
        (SEND, send(&charging, CAROL, 2)),
        (
            SIGN,
            json!({ "scheduleId": world.invoice(1, json!({})).await }),
        ),
        (RAW, payment_to_alias(key)),
    ]
}

fn payment_to_alias(key: PublicKey) -> Value {
    let alias = proto::account_id::Account::Alias(proto::Key::from(key).encode_to_vec());
    let entries = [
        (id(ME).into(), -1),
        (
            proto::AccountId {
                account: Some(alias),
                ..Default::default()
            },
            1,
        ),
    ];
    let entries = entries.map(|(account, amount)| proto::AccountAmount {
        account_id: Some(account),
        amount,
        ..Default::default()
    });
    let transfers = Some(proto::TransferList {
        account_amounts: entries.to_vec(),
    });
    raw(Data::CryptoTransfer(proto::CryptoTransferTransactionBody {
        transfers,
        ..Default::default()
    }))
}

#[tokio::test]
async fn lists_cover_authority_as_well_as_value() {
    let world = World::new();
    let list = |kind, accounts| world.kit(json!({ "type": kind, "accounts": accounts }));
    let refusing = [
        list("allow_recipients", json!([CAROL])),
        list("block_recipients", json!([BOB])),
        list("block_recipients", json!([world.evm_address(BOB)])),
    ];
    let (allowing, blocking_another) = (
        list(
            "allow_recipients",
            json!([world.evm_address(BOB), CAROL, world.key(BOB)]),
        ),
        list("block_recipients", json!([DAVE])),
    );
    for (tool, params) in gifts(&world).await {
        for kit in &refusing {
            world.blocks(kit, tool, params.clone()).await;
        }
        assert_eq!(
            preview(&blocking_another, tool, params.clone()).await["decision"],
            "allow",
            "{tool}"
        );
        let expected = if tool == "transfer_erc20_tool" {
            "block"
        } else {
            "allow"
        };
        assert_eq!(
            preview(&allowing, tool, params).await["decision"],
            expected,
            "{tool}"
        );
    }
}

#[tokio::test]
async fn an_allow_list_lets_the_user_keep_and_revoke() {
    let world = World::new();
    let kit = world.kit(json!({ "type": "allow_recipients", "accounts": [] }));
    passes(&kit, "create_account_tool", json!({ "initialBalance": 1 })).await;
    passes(
        &kit,
        "create_topic_tool",
        json!({ "adminKey": true, "submitKey": true }),
    )
    .await;
    passes(
        &kit,
        "create_fungible_token_tool",
        json!({ "tokenName": "Tin", "tokenSymbol": "TIN", "initialSupply": 5 }),
    )
    .await;
    passes(
        &kit,
        "delete_hbar_allowance_tool",
        json!({ "spenderAccountId": BOB }),
    )
    .await;
}

#[tokio::test]
async fn an_address_with_no_account_yet_is_matched_as_it_is() {
    let world = World::new();
    let (listed, other) = (
        format!("0x{}", "ab".repeat(20)),
        format!("0x{}", "cd".repeat(20)),
    );
    let kit = world.kit(json!({ "type": "allow_recipients", "accounts": [listed.to_uppercase()] }));
    world.blocks(&kit, PAY, pay_to(&other, 1)).await;
    // The first payment creates the account, and the second finds it.
    passes(&kit, PAY, pay_to(&listed, 1)).await;
    passes(&kit, PAY, pay_to(&listed, 1)).await;
}

#[tokio::test]
async fn two_spellings_are_one_recipient() {
    let world = World::new();
    let kit = world.kit(json!({ "type": "max_recipients", "max": 1 }));
    let token = world.token().await;
    let legs = json!([{ "accountId": BOB, "amount": 1 }, { "accountId": world.evm_address(BOB), "tokenId": token, "amount": 1 }]);
    passes(&kit, "atomic_transfer_tool", json!({ "transfers": legs })).await;
}

#[tokio::test]
async fn a_custom_strategy_counts_for_its_tool() {
    let none: [(&str, RecipientStrategy); 0] = [];
    let error = MaxRecipientsPolicy::with_strategies(2, ["raw_tool"], none).unwrap_err();
    assert!(
        error.message().contains("\"raw_tool\" has no strategy"),
        "{error}"
    );

    let world = World::new();
    let kit = |tool, strategy| {
        world
            .builder_as(ME)
            .policy(MaxRecipientsPolicy::with_strategies(2, [tool], [(tool, strategy)]).unwrap())
            .build()
    };
    let refusal = world
        .blocks(
            &kit("raw", RecipientStrategy::new(|_| Ok(3))).unwrap(),
            RAW,
            json!({ "body": "" }),
        )
        .await;
    assert_eq!(
        (&refusal["stage"], &refusal["details"]["actual"]),
        (&json!("post_params_normalization"), &json!("3"))
    );
    let failing = kit(
        "raw_tool",
        RecipientStrategy::new(|_| Err(Error::msg("no payees"))),
    )
    .unwrap();
    says(
        &world.blocks(&failing, RAW, json!({ "body": "" })).await,
        "no payees",
    );
    passes(&failing, PAY, pay(1)).await;
    assert!(kit("rwa_tool", RecipientStrategy::new(|_| Ok(1))).is_err());
}

#[tokio::test]
async fn only_listed_topics_are_written_to() {
    let world = World::new();
    let (listed, other) = (world.topic().await, world.topic().await);
    let kit = world.kit(json!({ "type": "allow_topics", "topics": [listed] }));
    passes(&kit, POST, json!({ "topicId": listed, "message": "hi" })).await;
    passes(
        &kit,
        "get_topic_messages_query_tool",
        json!({ "topicId": other }),
    )
    .await;
    passes(&kit, "create_topic_tool", json!({})).await;
    world
        .blocks(&kit, POST, json!({ "topicId": other, "message": "hi" }))
        .await;
    world.blocks(&kit, POST, json!({ "topicId": other, "message": "hi", "schedulingParams": { "isScheduled": true } })).await;
    world
        .blocks(&kit, "delete_topic_tool", json!({ "topicId": other }))
        .await;
}
