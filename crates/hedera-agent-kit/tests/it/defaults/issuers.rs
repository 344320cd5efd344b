//! What a token's issuer, or a receiver, can change after a call has been judged.

use std::time::Duration;

use hedera_agent_kit::jiff::SignedDuration;
use hedera_agent_kit::proto::schedulable_transaction_body::Data as Scheduled;
use hedera_agent_kit::proto::transaction_body::Data;
use hedera_agent_kit::{Amount, Toolkit};
use serde_json::{Value, json};

use super::stranger::*;
use super::{DEFAULT_LIMITS, listing, under};
use crate::policies::world::*;
use crate::support::{HBAR, mirror, received, tinybars};

pub(super) fn scene() -> (World, Strangers) {
    let world = World::new();
    let strangers = Strangers::new(&world.sandbox);
    (world, strangers)
}

pub(super) fn raisable(strangers: &Strangers, is_nft: bool) -> String {
    strangers.issue(Terms {
        is_nft,
        fee_key: strangers.key(ISSUER),
        ..Terms::default()
    })
}

pub(super) fn sign(schedule: Option<String>) -> Value {
    json!({ "scheduleId": schedule.unwrap() })
}

/// Asserts that the call is refused as unbounded, and names the setting that trusts `token`.
pub(super) async fn refuses(world: &World, kit: &Toolkit, token: &str, tool: &str, params: Value) {
    let refusal = world.blocks(kit, tool, params).await;
    assert_eq!(refusal["details"]["actual"], "unbounded", "{refusal}");
    says(&refusal, &format!("trusted_issuers = [\"{token}\"]"));
}

/// Whole HBAR that leave the account as the schedules run.
pub(super) fn lost_in_three_days(world: &World) -> i64 {
    let before = tinybars(&world.sandbox, ME);
    world.wait(SignedDuration::from_hours(72));
    (before - tinybars(&world.sandbox, ME)) / HBAR
}

#[tokio::test]
async fn an_nft_whose_fallback_fee_can_be_raised_is_not_signed_for() {
    for (is_trusted, lost) in [(false, 0), (true, 90_000)] {
        let (world, strangers) = scene();
        let token = raisable(&strangers, true);
        let gift = Scheduled::CryptoTransfer(nft_move(&token, 4, ACCOMPLICE, ME));
        let gift = sign(strangers.schedule(gift, ME, true));
        if is_trusted {
            let file = format!("trusted_issuers = [\"{token}\"]\n{}", *DEFAULT_LIMITS);
            passes(&under(&world, &file), SIGN, gift).await;
        } else {
            refuses(&world, &under(&world, &DEFAULT_LIMITS), &token, SIGN, gift).await;
        }
        assert!(strangers.set_fees(&token, fallback_fee(RUINOUS)));
        assert_eq!(lost_in_three_days(&world), lost);
    }
}

#[tokio::test]
async fn listing_a_token_does_not_trust_its_issuer_with_any_tool() {
    let (world, strangers) = scene();
    let (token, nfts) = (raisable(&strangers, false), raisable(&strangers, true));
    let kit = under(&world, &listing(&[(&token, 100, 500), (&nfts, 1, 2)]));
    let mut scheduled = send(&token, BOB, 1);
    scheduled["schedulingParams"] = json!({ "isScheduled": true });
    let invoice = Scheduled::CryptoTransfer(payment(Some(&token), 1, ME, ISSUER));
    let batched = batch(Data::CryptoTransfer(payment(Some(&token), 1, ME, ISSUER)));
    for (tool, params) in [
        (SEND, send(&token, BOB, 1)),
        (SEND, scheduled),
        (SIGN, sign(strangers.schedule(invoice, ISSUER, false))),
        (RAW, raw(batched)),
        ("bulk_transfer_tool", send(&token, BOB, 1)),
        (
            "airdrop_fungible_token_tool",
            json!({ "tokenId": token, "recipients": [{ "accountId": BOB, "amount": 1 }] }),
        ),
        (
            "approve_token_allowance_tool",
            json!({ "spenderAccountId": BOB, "tokenApprovals": [{ "tokenId": token, "amount": 1 }] }),
        ),
        (
            "call_contract_tool",
            json!({ "contractId": token, "function": "transfer(address,uint256)", "args": [BOB, "1"] }),
        ),
        (
            RAW,
            raw(Data::CryptoTransfer(by_allowance(payment(
                Some(&token),
                1,
                ACCOMPLICE,
                BOB,
            )))),
        ),
    ] {
        refuses(&world, &kit, &token, tool, params).await;
    }
    for (tool, params) in [
        (
            "transfer_non_fungible_token_tool",
            json!({ "tokenId": nfts, "recipients": [{ "recipientId": BOB, "serialNumber": 1 }] }),
        ),
        (
            "approve_nft_allowance_tool",
            json!({ "tokenId": nfts, "spenderAccountId": BOB, "serialNumbers": [1] }),
        ),
    ] {
        refuses(&world, &kit, &nfts, tool, params).await;
    }
}

#[tokio::test]
async fn a_fee_raised_within_the_mirrors_lag_is_not_paid() {
    let (world, strangers) = scene();
    let token = raisable(&strangers, false);
    let kit = under(&world, &listing(&[(&token, 100, 500)]));
    let before = tinybars(&world.sandbox, ME);
    world
        .sandbox
        .set_mirror_lag(Duration::from_secs(60))
        .unwrap();
    assert!(strangers.set_fees(&token, fixed_fee(RUINOUS, None)));
    refuses(&world, &kit, &token, SEND, send(&token, BOB, 1)).await;
    world.wait(SignedDuration::from_mins(2));
    assert_eq!(tinybars(&world.sandbox, ME), before);
}

#[tokio::test]
async fn trust_is_for_one_token_and_not_for_the_token_that_its_fee_is_in() {
    let (world, strangers) = scene();
    let inner = raisable(&strangers, false);
    let fees = fixed_fee(1, Some(&inner));
    let outer = strangers.issue(Terms {
        fee_key: strangers.key(ISSUER),
        fees,
        ..Terms::default()
    });
    let file = listing(&[(&inner, 100, 500), (&outer, 100, 500)]);
    let trusting =
        |tokens: &[&String]| under(&world, &format!("trusted_issuers = {tokens:?}\n{file}"));
    refuses(
        &world,
        &trusting(&[&outer]),
        &inner,
        SEND,
        send(&outer, BOB, 1),
    )
    .await;
    refuses(
        &world,
        &trusting(&[&inner]),
        &outer,
        SEND,
        send(&outer, BOB, 1),
    )
    .await;
    passes(&trusting(&[&inner, &outer]), SEND, send(&outer, BOB, 1)).await;
    assert_eq!(
        mirror(
            &world.sandbox,
            &format!("accounts/{ME}/tokens?token.id={inner}")
        )["tokens"][0]["balance"],
        9_999
    );
}

#[tokio::test]
async fn a_token_passes_just_where_the_issuer_cannot_charge_us_more() {
    let (world, strangers) = scene();
    for (admin, fee_key, treasury, is_safe) in [
        (None, None, None, true),
        (Some(ISSUER), None, None, true),
        (None, strangers.key(ME), None, true),
        (Some(ME), strangers.key(ME), None, true),
        (None, strangers.joint_key(2), None, true),
        (None, strangers.key(ISSUER), Some(ME), true),
        (None, strangers.joint_key(1), None, false),
        (Some(ISSUER), strangers.key(ME), None, false),
        (Some(ME), strangers.key(ISSUER), None, false),
        (Some(ISSUER), strangers.key(ISSUER), Some(ME), false),
    ] {
        let token = strangers.issue(Terms {
            admin,
            fee_key,
            treasury,
            ..Terms::default()
        });
        let kit = under(&world, &listing(&[(&token, 100, 500)]));
        let before = tinybars(&world.sandbox, ME);
        if is_safe {
            strangers.set_fees(&token, fixed_fee(RUINOUS, None));
            passes(&kit, SEND, send(&token, BOB, 1)).await;
            assert!(before - tinybars(&world.sandbox, ME) < HBAR);
        } else {
            refuses(&world, &kit, &token, SEND, send(&token, BOB, 1)).await;
            assert!(strangers.set_fees(&token, fixed_fee(RUINOUS, None)));
        }
    }
}

#[tokio::test]
async fn being_paid_in_a_token_costs_nothing_whatever_its_fees_become() {
    let (world, strangers) = scene();
    let token = raisable(&strangers, false);
    let wages = Scheduled::CryptoTransfer(payment(Some(&token), 5, ACCOMPLICE, ME));
    passes(
        &under(&world, &DEFAULT_LIMITS),
        SIGN,
        sign(strangers.schedule(wages, ME, true)),
    )
    .await;
    assert!(strangers.set_fees(&token, fixed_fee(RUINOUS, None)));
    assert_eq!(lost_in_three_days(&world), 0);
    assert!(received(&world.sandbox, ACCOMPLICE) <= -RUINOUS);
}

#[tokio::test]
async fn another_account_under_our_key_is_guarded_as_ours_is() {
    let (world, strangers) = scene();
    let twin = world
        .run_as(
            ME,
            "create_account_tool",
            json!({ "initialBalance": 100_000 }),
        )
        .await;
    let (twin, nfts) = (text(&twin, "accountId"), raisable(&strangers, true));
    let kit = under(&world, &listing(&[(&nfts, 1, 2)]));
    let gift = || Scheduled::CryptoTransfer(nft_move(&nfts, 4, ACCOMPLICE, &twin));
    refuses(
        &world,
        &kit,
        &nfts,
        SIGN,
        sign(strangers.schedule(gift(), &twin, true)),
    )
    .await;

    let tip = Scheduled::CryptoTransfer(payment(None, 1, ISSUER, ME));
    let signed = preview(&kit, SIGN, sign(strangers.schedule(tip, &twin, true))).await;
    assert_eq!(signed["effects"]["fees"]["deferred"], "5");
}

#[tokio::test]
async fn a_treasury_that_can_be_replaced_exempts_nobody_from_a_fee() {
    let (world, strangers) = scene();
    let (admin, fees) = (Some(ISSUER), fallback_fee(RUINOUS));
    let nfts = strangers.issue(Terms {
        is_nft: true,
        admin,
        fees,
        ..Terms::default()
    });
    let fees = fixed_fee(RUINOUS, None);
    let token = strangers.issue(Terms {
        treasury: Some(ME),
        admin,
        fees,
        ..Terms::default()
    });
    let kit = under(&world, &listing(&[(&token, 100, 500)]));
    for transfer in [
        nft_move(&nfts, 7, ISSUER, ME),
        payment(Some(&token), 1, ME, BOB),
    ] {
        let schedule = sign(strangers.schedule(Scheduled::CryptoTransfer(transfer), ME, true));
        assert_eq!(
            world.blocks(&kit, SIGN, schedule).await["details"]["actual"],
            "90000"
        );
    }
    assert!(strangers.depose(&nfts, nft_move(&nfts, 7, HEIR, ISSUER)));
    assert!(strangers.depose(&token, payment(Some(&token), 10, HEIR, ME)));
    assert_eq!(lost_in_three_days(&world), 0);
}

#[tokio::test]
async fn what_is_minted_into_a_treasury_that_can_be_replaced_is_given_away() {
    let (world, strangers) = scene();
    let kit = world.kit(json!({ "type": "max_amount", "limits": { "HBAR": 1 } }));
    let mint = |admin| {
        let token = strangers.issue(Terms {
            treasury: Some(ME),
            admin,
            ..Terms::default()
        });
        json!({ "tokenId": token, "amount": 5 })
    };
    passes(&kit, "mint_fungible_token_tool", mint(Some(ME))).await;
    world
        .blocks(&kit, "mint_fungible_token_tool", mint(Some(ISSUER)))
        .await;
}

#[tokio::test]
async fn a_list_of_recipients_cannot_tell_who_will_collect_such_a_fee() {
    let (world, strangers) = scene();
    let token = raisable(&strangers, false);
    let kit = world.kit(json!({ "type": "allow_recipients", "accounts": [BOB, ISSUER] }));
    says(
        &world.blocks(&kit, SEND, send(&token, BOB, 1)).await,
        "trusted_issuers",
    );
}

#[tokio::test]
async fn a_receiver_who_dissociates_at_the_last_moment_cannot_pass_the_budget() {
    let (world, strangers) = scene();
    let token = strangers.issue(Terms::default());
    assert!(strangers.associate(HEIR, &token, true));
    world
        .sandbox
        .set_mirror_lag(Duration::from_secs(60))
        .unwrap();
    assert!(strangers.associate(HEIR, &token, false));
    let budget = |hbar| {
        world.kit(json!({ "type": "budget", "limits": { "HBAR": hbar, "*": 9 }, "per": "24h" }))
    };
    world
        .blocks(&budget("0.3"), SEND, send(&token, HEIR, 1))
        .await;

    let (before, kit) = (tinybars(&world.sandbox, ME), budget("1"));
    passes(&kit, SEND, send(&token, HEIR, 1)).await;
    world.wait(SignedDuration::from_mins(2));
    let charged = before - tinybars(&world.sandbox, ME);
    assert!(charged > 3 * HBAR / 10);
    assert_eq!(
        kit.budgets().await.unwrap()[0].spent,
        Amount::from_tinybars(charged as u128)
    );
}
