//! Fees that hide in a topic's cap, in a sale's price, in another fee, or in another account of ours.

use std::time::Duration;

use hedera_agent_kit::jiff::SignedDuration;
use hedera_agent_kit::proto::schedulable_transaction_body::Data as Scheduled;
use hedera_agent_kit::proto::{self, transaction_body::Data};
use hedera_agent_kit::{PrivateKey, Signer};
use serde_json::json;

use super::issuers::{lost_in_three_days, raisable, refuses, scene, sign};
use super::stranger::*;
use super::{DEFAULT_LIMITS, listing, under, waits, with_rules};
use crate::policies::world::*;
use crate::support::{HBAR, failed, mirror, tinybars};

fn charging(strangers: &Strangers, fees: Vec<proto::CustomFee>) -> String {
    strangers.issue(Terms {
        fees,
        ..Terms::default()
    })
}

#[tokio::test]
async fn a_topic_fee_in_such_a_token_has_no_bound() {
    let (world, strangers) = scene();
    let token = raisable(&strangers, false);
    let topic = strangers.topic();
    strangers.set_topic_fees(&topic, &[1], Some(&token), ISSUER);
    let message = json!({ "topicId": topic, "message": "hi" });
    refuses(
        &world,
        &under(&world, &listing(&[(&token, 100, 500)])),
        &token,
        POST,
        message,
    )
    .await;
}

#[tokio::test]
async fn a_topic_that_pays_its_fee_to_us_can_name_another_collector() {
    let (world, strangers) = scene();
    let (topic, kit) = (strangers.topic(), under(&world, &DEFAULT_LIMITS));
    strangers.set_topic_fee(&topic, RUINOUS, ME);
    let mut message = json!({ "topicId": topic, "message": "hi" });
    passes(&kit, POST, message.clone()).await;
    let expiry = world.now() + SignedDuration::from_hours(48);
    message["schedulingParams"] =
        json!({ "isScheduled": true, "waitForExpiry": true, "expirationTime": expiry });
    passes(&kit, POST, message).await;
    let theirs = Scheduled::ConsensusSubmitMessage(proto::ConsensusSubmitMessageTransactionBody {
        topic_id: Some(id(&topic).into()),
        message: CAPPED.to_vec(),
        chunk_info: None,
    });
    let refusal = world
        .blocks(&kit, SIGN, sign(strangers.schedule(theirs, ME, true)))
        .await;
    assert_eq!(refusal["details"]["actual"], "90000");

    strangers.set_topic_fee(&topic, RUINOUS, ISSUER);
    assert_eq!(lost_in_three_days(&world), 0);
}

#[tokio::test]
async fn royalties_count_where_they_come_to_more_than_the_price() {
    let (world, strangers) = scene();
    let issue = |count, percent| {
        strangers.issue(Terms {
            is_nft: true,
            fees: royalties(count, percent),
            ..Terms::default()
        })
    };
    let (greedy, steep, steeper, usual) = (issue(10, 100), issue(1, 60), issue(1, 70), issue(2, 5));
    let kit = under(
        &world,
        &listing(&[&greedy, &steep, &steeper, &usual].map(|it| (it.as_str(), 1, 2))),
    );
    let offer =
        |transfer| sign(strangers.schedule(Scheduled::CryptoTransfer(transfer), ISSUER, false));
    let mut both = sale(&steep, 1, 400, ME, ACCOMPLICE);
    both.token_transfers
        .extend(nft_move(&steeper, 1, ME, ACCOMPLICE).token_transfers);
    for transfer in [sale(&greedy, 1, 400, ME, ACCOMPLICE), both] {
        assert_eq!(
            world.blocks(&kit, SIGN, offer(transfer)).await["details"]["asset"],
            "HBAR"
        );
    }
    let before = tinybars(&world.sandbox, ME);
    passes(&kit, SIGN, offer(sale(&steep, 1, 400, ME, ACCOMPLICE))).await;
    assert_eq!((tinybars(&world.sandbox, ME) - before) / HBAR, 159);

    let allow =
        |token| json!({ "tokenId": token, "spenderAccountId": ACCOMPLICE, "serialNumbers": [2] });
    for token in [&greedy, &steep] {
        refuses(
            &world,
            &kit,
            token,
            "approve_nft_allowance_tool",
            allow(token),
        )
        .await;
    }
    passes(&kit, "approve_nft_allowance_tool", allow(&usual)).await;
}

#[tokio::test]
async fn a_fee_taken_from_a_payment_between_our_own_accounts_counts() {
    let (world, strangers) = scene();
    let twin = world
        .run_as(ME, "create_account_tool", json!({ "initialBalance": 5000 }))
        .await;
    let twin = text(&twin, "accountId");
    let nfts = strangers.issue(Terms {
        is_nft: true,
        fees: royalties(1, 100),
        ..Terms::default()
    });
    let token = strangers.issue(Terms {
        fees: fractional_fee(50),
        ..Terms::default()
    });
    strangers
        .send(
            &[ISSUER],
            Data::CryptoTransfer(payment(Some(&token), 1000, ISSUER, &twin)),
        )
        .unwrap();
    let kit = under(&world, &listing(&[(&nfts, 1, 2)]));

    let legs = json!([{ "accountId": ME, "sourceAccountId": twin, "amount": 2000 }, { "accountId": ACCOMPLICE, "tokenId": nfts, "serialNumber": 1 }]);
    let refusal = world
        .blocks(&kit, "atomic_transfer_tool", json!({ "transfers": legs }))
        .await;
    assert_eq!(refusal["details"]["actual"], "2000");
    let refusal = world
        .blocks(
            &kit,
            RAW,
            raw(Data::CryptoTransfer(payment(Some(&token), 1000, &twin, ME))),
        )
        .await;
    assert_eq!(refusal["details"]["asset"], token);
    assert_eq!(tinybars(&world.sandbox, &twin), 5000 * HBAR);
}

#[tokio::test]
async fn a_fee_taken_from_a_payment_to_oneself_counts() {
    let (world, strangers) = scene();
    let token = charging(&strangers, fractional_fee(50));
    let nfts = strangers.issue(Terms {
        is_nft: true,
        fees: royalties(1, 100),
        ..Terms::default()
    });
    let kit = under(&world, &listing(&[(&nfts, 1, 2)]));
    let offer =
        |transfer| sign(strangers.schedule(Scheduled::CryptoTransfer(transfer), ISSUER, false));

    let halved = offer(round_trip(Some(&token), 1000, ME));
    let refusal = world.blocks(&kit, SIGN, halved).await;
    assert_eq!(refusal["details"]["asset"], token);
    let sale = offer(proto::CryptoTransferTransactionBody {
        transfers: round_trip(None, RUINOUS, ME).transfers,
        ..nft_move(&nfts, 1, ME, ACCOMPLICE)
    });
    let refusal = world.blocks(&kit, SIGN, sale.clone()).await;
    assert_eq!(refusal["details"]["actual"], "90000");

    let before = tinybars(&world.sandbox, ME);
    world.run_as(ME, SIGN, sale).await;
    assert_eq!((before - tinybars(&world.sandbox, ME)) / HBAR, 90_000);
}

#[tokio::test]
async fn a_fee_on_a_fee_on_a_fee_has_no_bound() {
    let (world, strangers) = scene();
    let costly = charging(&strangers, fixed_fee(RUINOUS, None));
    let middle = charging(&strangers, fixed_fee(1, Some(&costly)));
    let outer = charging(&strangers, fixed_fee(1, Some(&middle)));
    let topic = strangers.topic();
    strangers.set_topic_fees(&topic, &[1], Some(&middle), ISSUER);
    let kit = under(
        &world,
        &listing(&[&costly, &middle, &outer].map(|it| (it.as_str(), 20, 20))),
    );
    refuses(
        &world,
        &kit,
        &costly,
        POST,
        json!({ "topicId": topic, "message": "hi" }),
    )
    .await;
    refuses(&world, &kit, &costly, SEND, send(&outer, BOB, 1)).await;
}

#[tokio::test]
async fn a_topics_cap_can_be_split_into_ten_fees_that_each_bear_their_own() {
    let (world, strangers) = scene();
    let (token, topic) = (
        charging(&strangers, fixed_fee(49 * HBAR, None)),
        strangers.topic(),
    );
    strangers.set_topic_fees(&topic, &[10], Some(&token), ISSUER);
    let kit = under(&world, &listing(&[(&token, 100, 500)]));
    let refusal = world
        .blocks(&kit, POST, json!({ "topicId": topic, "message": "hi" }))
        .await;
    assert_eq!(refusal["details"]["actual"], "490");

    strangers.set_topic_fees(&topic, &[10; 3], Some(&token), ISSUER);
    let refusal = world
        .blocks(&kit, POST, json!({ "topicId": topic, "message": "hi" }))
        .await;
    assert_eq!(refusal["details"]["actual"], "490");

    strangers.set_topic_fees(&topic, &[1; 10], Some(&token), ISSUER);
    let before = tinybars(&world.sandbox, ME);
    world
        .run_as(ME, POST, json!({ "topicId": topic, "message": "hi" }))
        .await;
    assert_eq!((before - tinybars(&world.sandbox, ME)) / HBAR, 490);
}

#[tokio::test]
async fn a_royalty_counts_if_the_price_may_arrive_short() {
    let (world, strangers) = scene();
    let money = strangers.issue(Terms {
        admin: Some(ISSUER),
        fees: fractional_fee(10),
        ..Terms::default()
    });
    let nfts = strangers.issue(Terms {
        is_nft: true,
        fees: royalties(1, 100),
        ..Terms::default()
    });
    let mut sale = payment(Some(&money), 100_000, ISSUER, ME);
    sale.token_transfers
        .extend(nft_move(&nfts, 1, ME, ISSUER).token_transfers);
    let sale = sign(strangers.schedule(Scheduled::CryptoTransfer(sale), ISSUER, true));
    let refusal = world
        .blocks(&under(&world, &listing(&[(&nfts, 1, 2)])), SIGN, sale)
        .await;
    assert_eq!(refusal["details"]["asset"], money);
}

#[tokio::test]
async fn a_royalty_is_no_outflow_of_the_buyer_or_of_a_seller_who_is_paid_in_full() {
    let (world, strangers) = scene();
    let nfts = strangers.issue(Terms {
        is_nft: true,
        fees: royalties(1, 10),
        ..Terms::default()
    });
    let taxed = charging(&strangers, fractional_fee(1));
    let ours = strangers.issue(Terms {
        fee_key: strangers.key(ME),
        ..Terms::default()
    });
    let kit = under(&world, &listing(&[(&nfts, 1, 2), (&taxed, 100, 100)]));
    let balance = |token: &str| {
        let held = mirror(
            &world.sandbox,
            &format!("accounts/{ME}/tokens?token.id={token}"),
        );
        held["tokens"][0]["balance"].clone()
    };
    for (money, serial, seller, buyer, left) in [
        (&taxed, 4, ACCOMPLICE, ME, 9900),
        (&ours, 1, ME, ACCOMPLICE, 10_090),
    ] {
        let mut sale = payment(Some(money), 100, buyer, seller);
        sale.token_transfers
            .extend(nft_move(&nfts, serial, seller, buyer).token_transfers);
        let schedule = strangers.schedule(Scheduled::CryptoTransfer(sale), ISSUER, false);
        passes(&kit, SIGN, sign(schedule)).await;
        assert_eq!(balance(money), left);
    }
}

#[tokio::test]
async fn each_seller_bears_their_own_royalty() {
    let (world, strangers) = scene();
    let nfts = strangers.issue(Terms {
        is_nft: true,
        fees: royalties(1, 10),
        ..Terms::default()
    });
    strangers
        .send(
            &[ISSUER],
            Data::CryptoTransfer(nft_move(&nfts, 7, ISSUER, HEIR)),
        )
        .unwrap();
    let legs = json!([
        { "accountId": ACCOMPLICE, "amount": 95 },
        { "accountId": HEIR, "amount": 5 },
        { "accountId": ME, "sourceAccountId": ACCOMPLICE, "tokenId": nfts, "serialNumber": 4 },
        { "accountId": ME, "sourceAccountId": HEIR, "tokenId": nfts, "serialNumber": 7 },
    ]);
    let run = preview(
        &under(&world, &DEFAULT_LIMITS),
        "atomic_transfer_tool",
        json!({ "transfers": legs }),
    )
    .await;
    assert_eq!(outflows(&run["effects"]), json!({ "HBAR": "100" }));
}

#[tokio::test]
async fn a_hollow_account_at_our_keys_address_is_ours() {
    let (world, strangers) = scene();
    let key = PrivateKey::from_der(&format!(
        "3030020100300706052b8104000a04220420{}",
        "11".repeat(32)
    ))
    .unwrap();
    let (public, token) = (key.public_key(), raisable(&strangers, false));
    let create =
        json!({ "publicKey": public, "initialBalance": 100, "maxAutomaticTokenAssociations": -1 });
    let agent = text(
        &world.run_as(ME, "create_account_tool", create).await,
        "accountId",
    );
    let address = public.to_evm_address().unwrap().to_string();
    world.run_as(ME, PAY, pay_to(&address, 100_000)).await;
    let hollow = mirror(&world.sandbox, &format!("accounts/{address}"))["account"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_ne!(hollow, agent);
    strangers
        .send(
            &[ISSUER],
            Data::CryptoTransfer(payment(Some(&token), 5, ISSUER, &hollow)),
        )
        .unwrap();
    world
        .sandbox
        .set_mirror_lag(Duration::from_secs(60))
        .unwrap();
    assert!(strangers.set_fees(&token, fixed_fee(RUINOUS, None)));

    let builder = world.builder(&json!([])).operator(id(&agent), key);
    let kit = with_rules(builder, &listing(&[(&token, 100, 500)]))
        .build()
        .unwrap();
    let result = kit
        .call(
            RAW,
            raw(Data::CryptoTransfer(payment(
                Some(&token),
                1,
                &hollow,
                &agent,
            ))),
        )
        .await;
    assert!(
        failed(result, "POLICY_BLOCKED")
            .human_message()
            .contains("trusted_issuers")
    );
    world.wait(SignedDuration::from_mins(2));
    assert_eq!(tinybars(&world.sandbox, &hollow), 100_000 * HBAR);
}

#[tokio::test]
async fn renewal_charged_to_another_account_of_ours_is_asked_about() {
    let (world, strangers) = scene();
    let twin = text(
        &world.run_as(ME, "create_account_tool", json!({})).await,
        "accountId",
    );
    let schedule = sign(strangers.schedule(renewed_by(&twin), ISSUER, false));
    waits(&world, &under(&world, &DEFAULT_LIMITS), SIGN, schedule).await;
}
