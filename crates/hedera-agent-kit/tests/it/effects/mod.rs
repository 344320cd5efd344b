//! The Effects of bodies that only a plugin builds, and what is looked up for them.

mod batches;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hedera_agent_kit::policies::{
    AllowRecipientsPolicy, Limits, MaxAmountPolicy, MaxRecipientsPolicy,
};
use hedera_agent_kit::proto::{self, transaction_body::Data};
use hedera_agent_kit::sandbox::{self, OPERATOR};
use hedera_agent_kit::{Effects, Mirror, MirrorReply, Result, Toolkit, async_trait, plugins};
use prost::Message;
use serde_json::{Value, json};

use crate::policies::world::*;
use crate::support::{HBAR, pay, tinybars};

async fn effects(world: &World, tool: &str, params: Value) -> Effects {
    let run = preview(&world.kit(json!([])), tool, params).await;
    assert_eq!(run["decision"], "allow", "{run}");
    serde_json::from_value(run["effects"].clone()).unwrap()
}

fn account(text: &str) -> Option<proto::AccountId> {
    Some(id(text).into())
}

fn entry(text: &str, amount: i64) -> proto::AccountAmount {
    proto::AccountAmount {
        account_id: account(text),
        amount,
        ..Default::default()
    }
}

fn transfer(account_amounts: Vec<proto::AccountAmount>) -> Data {
    Data::CryptoTransfer(proto::CryptoTransferTransactionBody {
        transfers: Some(proto::TransferList { account_amounts }),
        ..Default::default()
    })
}

fn batch(data: Data, tail: &[u8]) -> Data {
    let transaction_id = Some(proto::TransactionId {
        account_id: account(ME),
        ..Default::default()
    });
    let body = proto::TransactionBody {
        transaction_id,
        transaction_fee: 7,
        data: Some(data),
        ..Default::default()
    };
    let signed = proto::SignedTransaction {
        body_bytes: [&body.encode_to_vec(), tail].concat(),
        ..Default::default()
    };
    Data::AtomicBatch(proto::AtomicBatchTransactionBody {
        transactions: vec![signed.encode_to_vec()],
    })
}

#[tokio::test]
async fn what_is_not_modelled_is_opaque() {
    let world = World::new();
    let payment = || transfer(vec![entry(ME, -1), entry(BOB, 1)]);
    let hook_call = Some(proto::account_amount::HookCall::PreTxAllowanceHook(
        Default::default(),
    ));
    let update = proto::CryptoUpdateTransactionBody {
        account_id_to_update: account(ME),
        ..Default::default()
    };
    for data in [
        Data::HookStore(Default::default()),
        Data::EthereumTransaction(Default::default()),
        Data::ContractCreateInstance(Default::default()),
        Data::TokenMint(Default::default()),
        transfer(vec![
            entry(ME, -1),
            proto::AccountAmount {
                hook_call,
                ..entry(BOB, 1)
            },
        ]),
        Data::CryptoUpdateAccount(proto::CryptoUpdateTransactionBody {
            delegation_address: vec![1; 20],
            ..update.clone()
        }),
        Data::CryptoUpdateAccount(proto::CryptoUpdateTransactionBody {
            hook_creation_details: vec![Default::default()],
            ..update
        }),
        Data::ScheduleCreate(proto::ScheduleCreateTransactionBody {
            scheduled_transaction_body: Some(Default::default()),
            ..Default::default()
        }),
        // A field from a later version of the protocol.
        batch(payment(), &[0xf8, 0x7f, 1]),
        batch(batch(batch(payment(), &[]), &[]), &[]),
    ] {
        let effects = effects(&world, RAW, raw(data.clone())).await;
        assert!(
            effects.unbounded().any(|effect| effect.is_opaque()),
            "{data:?}"
        );
    }
}

#[tokio::test]
async fn bodies_are_put_in_plain_words() {
    let world = World::new();
    let (token, topic) = (world.token().await, world.topic().await);
    let no_key = Some(proto::Key {
        key: Some(proto::key::Key::KeyList(Default::default())),
    });
    let rejection = proto::TokenReference {
        token_identifier: Some(proto::token_reference::TokenIdentifier::FungibleToken(
            id(&token).into(),
        )),
    };
    let file = proto::FileUpdateTransactionBody {
        file_id: Some(id("0.0.9").into()),
        keys: Some(proto::KeyList {
            keys: vec![world.key(BOB).into()],
        }),
        ..Default::default()
    };
    for (data, sentence, is_unbounded) in [
        (
            batch(transfer(vec![entry(ME, -HBAR), entry(BOB, HBAR)]), &[]),
            "Sends 1 HBAR from 0.0.1002 to 0.0.1003.".to_owned(),
            false,
        ),
        (
            Data::CryptoDelete(proto::CryptoDeleteTransactionBody {
                delete_account_id: account(CAROL),
                transfer_account_id: account(ME),
            }),
            "Moves all the HBAR of 0.0.1004 to 0.0.1002.".to_owned(),
            true,
        ),
        (
            Data::TokenReject(proto::TokenRejectTransactionBody {
                owner: account(BOB),
                rejections: vec![rejection],
            }),
            format!("Moves all of token {token} of 0.0.1003 to 0.0.1002."),
            true,
        ),
        (
            Data::ConsensusUpdateTopic(proto::ConsensusUpdateTopicTransactionBody {
                topic_id: Some(id(&topic).into()),
                admin_key: no_key,
                ..Default::default()
            }),
            format!("Removes the admin key of topic {topic}."),
            true,
        ),
        (
            Data::FileUpdate(file),
            format!("Gives the key of file 0.0.9 to key {}.", world.key(BOB)),
            true,
        ),
        (
            Data::TokenBurn(proto::TokenBurnTransactionBody {
                token: Some(id(&token).into()),
                amount: 150,
                ..Default::default()
            }),
            format!("Burns 1.5 of token {token}."),
            false,
        ),
        (
            Data::UtilPrng(Default::default()),
            "Draws a random number.".to_owned(),
            false,
        ),
    ] {
        let effects = effects(&world, RAW, raw(data)).await;
        assert!(
            effects.in_words().contains(&sentence),
            "{sentence} is not in {:?}",
            effects.in_words()
        );
        assert_eq!(
            effects.unbounded().next().is_some(),
            is_unbounded,
            "{sentence}"
        );
    }
}

#[tokio::test]
async fn a_fee_in_another_token_bears_that_token_s_fees() {
    let world = World::new();
    let inner = world
        .token_of(
            DAVE,
            json!({ "customFees": { "fixed": [{ "amount": 3 }] } }),
        )
        .await;
    let outer = world
        .token_of(
            DAVE,
            json!({ "customFees": { "fixed": [{ "amount": 2, "tokenId": inner }] } }),
        )
        .await;
    for token in [&inner, &outer] {
        world.run_as(DAVE, SEND, send(token, ME, 100)).await;
    }
    let run = preview(&world.kit(json!([])), SEND, send(&outer, BOB, 1)).await;
    assert_eq!(
        outflows(&run["effects"]),
        json!({ "HBAR": "3", &inner: "2", &outer: "1" })
    );
    assert_eq!(run["effects"]["recipients"], json!([BOB, DAVE]));
}

#[tokio::test]
async fn an_allowance_counts_the_fees_of_spending_it_a_unit_at_a_time() {
    let world = World::new();
    let token = world
        .token_of(
            DAVE,
            json!({ "customFees": { "fixed": [{ "amount": 3 }] }, "feeScheduleKey": "false" }),
        )
        .await;
    world.run_as(DAVE, SEND, send(&token, ME, 100)).await;
    let allow = |amount| json!({ "spenderAccountId": BOB, "tokenApprovals": [{ "tokenId": token, "amount": amount }] });
    let kit =
        world.kit(json!([{ "type": "max_amount", "limits": { "HBAR": "100", "*": "unlimited" } }]));
    let refusal = world
        .blocks(&kit, "approve_token_allowance_tool", allow("0.34"))
        .await;
    assert_eq!(refusal["details"]["actual"], "102");
    passes(&kit, "approve_token_allowance_tool", allow("0.33")).await;
}

#[tokio::test]
async fn a_sale_pays_a_royalty_and_a_gift_the_fallback_fee() {
    let world = World::new();
    let nfts = world
        .nfts_of(
            DAVE,
            json!({ "royalty": [{ "percent": 10, "fallbackHbar": 4 }] }),
        )
        .await;
    let gift =
        |to| json!({ "tokenId": nfts, "recipients": [{ "recipientId": to, "serialNumber": 1 }] });
    world
        .run_as(DAVE, "transfer_non_fungible_token_tool", gift(ME))
        .await;
    let words = effects(&world, "transfer_non_fungible_token_tool", gift(BOB))
        .await
        .in_words();
    assert!(
        words.contains(&format!(
            "Makes 0.0.1003 pay up to 4 HBAR to 0.0.1005 as a fee of token {nfts}."
        )),
        "{words:?}"
    );

    let legs = json!([{ "accountId": BOB, "tokenId": nfts, "serialNumber": 1 }, { "accountId": ME, "sourceAccountId": BOB, "amount": 50 }]);
    let sale = preview(
        &world.kit(json!([])),
        "atomic_transfer_tool",
        json!({ "transfers": legs }),
    )
    .await;
    assert_eq!(outflows(&sale["effects"]), json!({ &nfts: "1" }), "{sale}");
    assert_eq!(sale["effects"]["recipients"], json!([BOB, DAVE]));
}

#[tokio::test]
async fn an_estimate_is_near_what_is_charged() {
    let world = World::new();
    let (token, nfts, topic) = (
        world.token().await,
        world.nfts_of(ME, json!({})).await,
        world.topic().await,
    );
    for (tool, params) in [
        (PAY, pay(1)),
        (PAY, pay_to(&format!("0x{}", "ab".repeat(20)), 1)),
        ("create_account_tool", json!({})),
        ("create_topic_tool", json!({})),
        (POST, json!({ "topicId": topic, "message": "hi" })),
        (
            "mint_fungible_token_tool",
            json!({ "tokenId": token, "amount": 1 }),
        ),
        (
            "mint_non_fungible_token_tool",
            json!({ "tokenId": nfts, "uris": ["a", "b", "c"] }),
        ),
        (
            "create_fungible_token_tool",
            json!({ "tokenName": "Tin", "tokenSymbol": "TIN" }),
        ),
    ] {
        let effects = effects(&world, tool, params.clone()).await;
        let before = tinybars(&world.sandbox, ME);
        world.run_as(ME, tool, params).await;
        let charged = (before - tinybars(&world.sandbox, ME)) as u128
            - effects.outflows().values().sum::<u128>();
        let estimate = effects.estimated_fee().unwrap();
        // The price of a message rose eightfold, and networks differ on it.
        let slack = if tool == POST { 10 } else { 2 };
        assert!(
            charged <= estimate * 11 / 10 && estimate <= charged * slack,
            "{tool}: {estimate} for {charged}"
        );
    }
}

/// A mirror node that is down, and counts what it is asked.
struct Down(Arc<AtomicUsize>);

#[async_trait]
impl Mirror for Down {
    async fn request(&self, _: &str, _: Option<&[u8]>) -> Result<MirrorReply> {
        self.0.fetch_add(1, Ordering::Relaxed);
        Ok(MirrorReply::new(501, Vec::new()))
    }
}

#[tokio::test]
async fn nothing_is_looked_up_needlessly_and_a_failed_look_up_blocks() {
    let (world, requests) = (World::new(), Arc::new(AtomicUsize::new(0)));
    let builder = || {
        let network = sandbox::network(&world.sandbox).with_mirror(Down(requests.clone()));
        Toolkit::builder(network)
            .operator(OPERATOR, sandbox::key_of(&world.sandbox, OPERATOR).unwrap())
            .plugins(plugins::all_core_plugins())
    };
    let guarded = builder()
        .policy(MaxAmountPolicy::new(Limits::hbar(5)))
        .policy(MaxRecipientsPolicy::new(1));
    let guarded = guarded
        .policy(AllowRecipientsPolicy::new([BOB]).unwrap())
        .build()
        .unwrap();
    let sign = json!({ "scheduleId": world.invoice(1, json!({})).await });
    passes(&guarded, PAY, pay(1)).await;
    assert_eq!(requests.load(Ordering::Relaxed), 0);
    says(
        &world.blocks(&guarded, SIGN, sign).await,
        "could not be judged",
    );
}
