//! A dry run says what the real call then does.

use hedera_agent_kit::jiff::SignedDuration;
use hedera_agent_kit::sandbox::Fault;
use hedera_agent_kit::{Call, Status, Toolkit};
use serde_json::{Value, json};

use super::stranger::*;
use super::{DEFAULT_LIMITS, under};
use crate::policies::world::*;
use crate::support::{HBAR, failed, pay, tinybars};

const NFT: &str = "transfer_non_fungible_token_tool";

/// Asserts that the dry run foretells `code`, and that the network then answers with it.
async fn foretells(kit: &Toolkit, code: &str, tool: &str, params: Value) {
    let dry = kit
        .run(Call::new(tool, params.to_string()).dry_run(true))
        .await;
    let dry = failed(dry, code);
    assert_eq!(dry.text("decision"), Some("allow"));
    assert!(
        dry.human_message()
            .contains(&format!("It would fail with {code}: ")),
        "{}",
        dry.human_message()
    );
    failed(kit.call(tool, params).await, code);
}

fn give_nft(token: &str, serial: u32) -> Value {
    json!({ "tokenId": token, "recipients": [{ "recipientId": BOB, "serialNumber": serial }] })
}

#[tokio::test]
async fn a_payment_that_would_fail_says_why() {
    let world = World::new();
    let kit = world.kit(json!([]));
    let account = async |slots: i32| {
        let params = json!({ "initialBalance": 5, "maxAutomaticTokenAssociations": slots });
        text(
            &world.run_as(DAVE, "create_account_tool", params).await,
            "accountId",
        )
    };
    let (picky, full) = (account(0).await, account(1).await);
    let (token, paused, vetted) = (
        world.token().await,
        world.token().await,
        world.token_of(ME, json!({ "kycKey": "true" })).await,
    );
    let (nfts, theirs) = (
        world.nfts_of(ME, json!({})).await,
        world.token_of(DAVE, json!({})).await,
    );
    let royal = world
        .nfts_of(
            ME,
            json!({ "royalty": [{ "percent": 5, "fallbackHbar": 1 }] }),
        )
        .await;
    let taxed = Strangers::new(&world.sandbox).issue(Terms {
        fees: fixed_fee(200_000_000 * HBAR, None),
        ..Terms::default()
    });
    for (tool, params) in [
        (SEND, send(&paused, &full, 1)),
        ("pause_token_tool", json!({ "tokenId": paused })),
        (SEND, send(&token, CAROL, 1)),
        (
            "freeze_token_tool",
            json!({ "tokenId": token, "accountId": CAROL }),
        ),
        (NFT, give_nft(&nfts, 1)),
    ] {
        passes(&kit, tool, params).await;
    }
    world
        .run_as(
            CAROL,
            "approve_hbar_allowance_tool",
            json!({ "spenderAccountId": ME, "amount": 1 }),
        )
        .await;
    let from = |source: &str, hbar: u32| json!({ "sourceAccountId": source, "transfers": [{ "accountId": BOB, "amount": hbar }] });
    for (code, tool, params) in [
        ("INVALID_ACCOUNT_ID", PAY, pay_to("0.0.999999", 1)),
        ("INSUFFICIENT_PAYER_BALANCE", PAY, pay(200_000_000)),
        ("INVALID_SIGNATURE", PAY, from(CAROL, 1)),
        (
            "SPENDER_DOES_NOT_HAVE_ALLOWANCE",
            "transfer_hbar_with_allowance_tool",
            from(DAVE, 1),
        ),
        (
            "AMOUNT_EXCEEDS_ALLOWANCE",
            "transfer_hbar_with_allowance_tool",
            from(CAROL, 2),
        ),
        (
            "TOKEN_NOT_ASSOCIATED_TO_ACCOUNT",
            SEND,
            send(&token, &picky, 1),
        ),
        (
            "TOKEN_NOT_ASSOCIATED_TO_ACCOUNT",
            SEND,
            send(&theirs, BOB, 1),
        ),
        (
            "NO_REMAINING_AUTOMATIC_ASSOCIATIONS",
            SEND,
            send(&token, &full, 1),
        ),
        (
            "INSUFFICIENT_TOKEN_BALANCE",
            SEND,
            send(&token, BOB, 2_000_000),
        ),
        (
            "INSUFFICIENT_SENDER_ACCOUNT_BALANCE_FOR_CUSTOM_FEE",
            SEND,
            send(&taxed, BOB, 1),
        ),
        ("TOKEN_IS_PAUSED", SEND, send(&paused, BOB, 1)),
        ("ACCOUNT_FROZEN_FOR_TOKEN", SEND, send(&token, CAROL, 1)),
        (
            "ACCOUNT_KYC_NOT_GRANTED_FOR_TOKEN",
            SEND,
            send(&vetted, BOB, 1),
        ),
        ("SENDER_DOES_NOT_OWN_NFT_SERIAL_NO", NFT, give_nft(&nfts, 1)),
        ("INVALID_NFT_ID", NFT, give_nft(&nfts, 99)),
        (
            "TOKEN_AIRDROP_WITH_FALLBACK_ROYALTY",
            "airdrop_non_fungible_token_tool",
            give_nft(&royal, 1),
        ),
    ] {
        foretells(&kit, code, tool, params).await;
    }
}

#[tokio::test]
async fn so_does_any_other_call() {
    let world = World::new();
    let kit = world.kit(json!([]));
    let capped = world.token_of(ME, json!({ "maxSupply": 1_000_000 })).await;
    let (theirs, erc20) = (world.token_of(DAVE, json!({})).await, world.erc20().await);
    let private = text(
        &world
            .run_as(
                DAVE,
                "create_topic_tool",
                json!({ "submitKey": true, "adminKey": false }),
            )
            .await,
        "topicId",
    );
    let (paid, lapsed) = (
        world.invoice(1, json!({})).await,
        world.invoice(2, json!({})).await,
    );
    passes(&kit, SIGN, json!({ "scheduleId": paid })).await;
    for (code, tool, params) in [
        (
            "TOKEN_MAX_SUPPLY_REACHED",
            "mint_fungible_token_tool",
            json!({ "tokenId": capped, "amount": 1 }),
        ),
        (
            "INVALID_SIGNATURE",
            "mint_fungible_token_tool",
            json!({ "tokenId": theirs, "amount": 1 }),
        ),
        (
            "TOKEN_HAS_NO_KYC_KEY",
            "grant_token_kyc_tool",
            json!({ "tokenId": capped, "accountId": BOB }),
        ),
        (
            "TOKEN_NOT_ASSOCIATED_TO_ACCOUNT",
            "freeze_token_tool",
            json!({ "tokenId": capped, "accountId": BOB }),
        ),
        (
            "TOKEN_ALREADY_ASSOCIATED_TO_ACCOUNT",
            "associate_token_tool",
            json!({ "tokenIds": [capped] }),
        ),
        (
            "ACCOUNT_IS_TREASURY",
            "dissociate_token_tool",
            json!({ "tokenIds": [capped] }),
        ),
        (
            "INVALID_ALLOWANCE_SPENDER_ID",
            "approve_hbar_allowance_tool",
            json!({ "spenderAccountId": "0.0.999999", "amount": 1 }),
        ),
        (
            "INVALID_SIGNATURE",
            POST,
            json!({ "topicId": private, "message": "hi" }),
        ),
        (
            "UNAUTHORIZED",
            "delete_topic_tool",
            json!({ "topicId": private }),
        ),
        (
            "SCHEDULE_ALREADY_EXECUTED",
            SIGN,
            json!({ "scheduleId": paid }),
        ),
        (
            "CONTRACT_REVERT_EXECUTED",
            "transfer_erc20_tool",
            json!({ "contractId": erc20, "recipientAddress": BOB, "amount": 20_000_000 }),
        ),
    ] {
        foretells(&kit, code, tool, params).await;
    }
    world.wait(SignedDuration::from_hours(1));
    foretells(
        &kit,
        "INVALID_SCHEDULE_ID",
        SIGN,
        json!({ "scheduleId": lapsed }),
    )
    .await;
}

#[tokio::test]
async fn a_call_that_would_wait_or_be_scheduled_is_told_too() {
    let world = World::new();
    let asked = preview(
        &under(&world, &DEFAULT_LIMITS),
        PAY,
        pay_to("0.0.999999", 60),
    )
    .await;
    assert_eq!(
        (&asked["status"], &asked["wouldFail"][0]["code"]),
        (&json!("PENDING_APPROVAL"), &json!("INVALID_ACCOUNT_ID"))
    );

    let invoice = json!({ "scheduleId": world.invoice(200_000_000, json!({})).await });
    let signed = preview(&world.kit(json!([])), SIGN, invoice).await;
    assert_eq!(
        (&signed["status"], &signed["wouldFail"][0]["scheduled"]),
        (&json!("SUCCESS"), &json!(true))
    );
}

#[tokio::test]
async fn a_dry_run_says_when_the_mirror_could_not_tell() {
    let world = World::new();
    let kit = world.kit(json!([]));
    world
        .sandbox
        .inject(Fault::MirrorDown { count: u32::MAX })
        .unwrap();
    let dry = kit
        .run(Call::new(PAY, pay(1).to_string()).dry_run(true))
        .await;
    assert_eq!(dry.status(), Status::Success);
    assert!(
        dry.human_message().contains("did not answer"),
        "{}",
        dry.human_message()
    );
}

#[tokio::test]
async fn a_payment_that_creates_an_account_says_so_before_and_after() {
    for policies in [
        json!([]),
        json!({ "type": "max_amount", "limits": { "HBAR": 9 } }),
    ] {
        let world = World::new();
        let (kit, address) = (
            world.kit(policies),
            "0x5aaeb6053f3e94c9b9a09f33669435e7ef1beaed",
        );
        let dry = kit
            .run(Call::new(PAY, pay_to(address, 2).to_string()).dry_run(true))
            .await;
        assert!(
            dry.is_success() && dry.human_message().contains("Creates a new account"),
            "{}",
            dry.to_json()
        );
        let first = passes(&kit, PAY, pay_to(address, 2)).await;
        assert!(first.human_message().contains("created a new account"));
        assert_eq!(first.raw()["newAccounts"], json!([address]));
        let second = passes(&kit, PAY, pay_to(address, 3)).await;
        assert!(!second.to_json().to_string().contains("new account"));
        assert_eq!(tinybars(&world.sandbox, address), 5 * HBAR);
    }
}

#[tokio::test]
async fn a_fee_that_may_not_be_charged_foretells_no_failure() {
    let world = World::new();
    let (kit, strangers) = (world.kit(json!([])), Strangers::new(&world.sandbox));
    let withheld = strangers.issue(Terms {
        fees: fractional_fee(10),
        ..Terms::default()
    });
    let fees = fixed_fee(200_000_000 * HBAR, None);
    let lent = strangers.issue(Terms {
        treasury: Some(ME),
        admin: Some(ISSUER),
        fees,
        ..Terms::default()
    });
    for token in [withheld, lent] {
        let all =
            json!({ "tokenId": token, "recipients": [{ "accountId": BOB, "amount": 10_000 }] });
        let dry = preview(&kit, "airdrop_fungible_token_tool", all.clone()).await;
        assert_eq!(
            (&dry["status"], &dry["wouldFail"]),
            (&json!("SUCCESS"), &Value::Null)
        );
        passes(&kit, "airdrop_fungible_token_tool", all).await;
    }
}
