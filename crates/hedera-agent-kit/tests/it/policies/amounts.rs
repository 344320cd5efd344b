//! `max_amount`, `budget` and `max_mint`.

use hedera_agent_kit::jiff::SignedDuration;
use hedera_agent_kit::jiff::civil::Weekday;
use serde_json::json;

use super::world::*;
use crate::support::pay;

const MINT: &str = "mint_fungible_token_tool";

#[tokio::test]
async fn an_asset_that_is_not_listed_may_not_leave() {
    let world = World::new();
    let token = world.token().await;
    for extra in [
        json!({ "type": "max_amount" }),
        json!({ "type": "budget", "per": "24h" }),
    ] {
        let kit = |limits| {
            let mut policy = extra.clone();
            policy["limits"] = limits;
            world.kit(policy)
        };
        let refusal = world
            .blocks(&kit(json!({ "hbar": 100 })), SEND, send(&token, BOB, 0.01))
            .await;
        assert_eq!(
            refusal["details"],
            json!({ "limit": "0", "actual": "0.01", "asset": token })
        );
        world
            .blocks(
                &kit(json!({ "HBAR": 100, "*": 5 })),
                SEND,
                send(&token, BOB, 5.01),
            )
            .await;
        passes(
            &kit(json!({ "HBAR": 100, "*": "Unlimited" })),
            SEND,
            send(&token, BOB, 1000),
        )
        .await;
    }
}

#[tokio::test]
async fn dollars_limit_hbar_and_nothing_else() {
    let world = World::new();
    let token = world.token().await;
    // The sandbox's HBAR is worth 12 cents.
    let kit = world.kit(json!({ "type": "max_amount", "limits": { "usd": 12 } }));
    passes(&kit, PAY, pay(100)).await;
    let refusal = world.blocks(&kit, PAY, pay("100.00000001")).await;
    assert_eq!(
        refusal["details"],
        json!({ "limit": "12", "actual": "12.0001", "asset": "USD" })
    );
    world.blocks(&kit, SEND, send(&token, BOB, 1)).await;

    for (limits, asset) in [
        (json!({ "USD": 12, "HBAR": 50 }), "HBAR"),
        (json!({ "USD": 6, "HBAR": "unlimited", "*": 1 }), "USD"),
    ] {
        let kit = world.kit(json!({ "type": "max_amount", "limits": limits }));
        assert_eq!(
            world.blocks(&kit, PAY, pay(51)).await["details"]["asset"],
            asset
        );
        assert_eq!(preview(&kit, PAY, pay(50)).await["decision"], "allow");
    }

    let kit =
        world.kit(json!({ "type": "budget", "limits": { "USD": 18 }, "fees": 1, "per": "24h" }));
    world.blocks(&kit, PAY, pay(51)).await;
    passes(&kit, PAY, pay(50)).await;
}

#[tokio::test]
async fn burning_and_wiping_give_away_and_revoking_and_minting_do_not() {
    let world = World::new();
    let token = world.token().await;
    world.run_as(ME, SEND, send(&token, BOB, 100)).await;
    let kit = world.kit(json!({ "type": "max_amount", "limits": { &token: 10 } }));
    world
        .blocks(
            &kit,
            "burn_token_tool",
            json!({ "tokenId": token, "amount": 11 }),
        )
        .await;
    world
        .blocks(
            &kit,
            "wipe_token_tool",
            json!({ "tokenId": token, "accountId": BOB, "amount": 11 }),
        )
        .await;
    world
        .blocks(
            &kit,
            "airdrop_fungible_token_tool",
            json!({ "tokenId": token, "recipients": [{ "accountId": BOB, "amount": 11 }] }),
        )
        .await;
    world
        .blocks(&kit, "delete_token_tool", json!({ "tokenId": token }))
        .await;
    passes(&kit, MINT, json!({ "tokenId": token, "amount": 1000 })).await;
    passes(
        &kit,
        "delete_hbar_allowance_tool",
        json!({ "spenderAccountId": BOB }),
    )
    .await;
    passes(
        &kit,
        "update_token_tool",
        json!({ "tokenId": token, "tokenName": "Lead", "supplyKey": true }),
    )
    .await;
    passes(
        &kit,
        "create_fungible_token_tool",
        json!({ "tokenName": "Tin", "tokenSymbol": "TIN", "initialSupply": 1000 }),
    )
    .await;

    let theirs = world
        .token_of(BOB, json!({ "supplyKey": world.key(ME) }))
        .await;
    assert_eq!(
        world
            .blocks(&kit, MINT, json!({ "tokenId": theirs, "amount": 1 }))
            .await["details"]["asset"],
        theirs
    );
}

#[tokio::test]
async fn what_has_no_bound_can_be_asked_about_or_allowed() {
    let world = World::new();
    let approve_all = json!({ "spenderAccountId": BOB, "tokenId": world.nfts_of(ME, json!({})).await, "allSerials": true });
    for kind in [
        json!({ "type": "max_amount" }),
        json!({ "type": "budget", "per": "24h" }),
    ] {
        for choice in ["block", "ask", "allow"] {
            let mut policy = kind.clone();
            (policy["limits"], policy["unbounded"]) =
                (json!({ "HBAR": 10, "*": "unlimited" }), choice.into());
            let kit = world.kit(policy);
            assert_eq!(
                preview(&kit, "approve_nft_allowance_tool", approve_all.clone()).await["decision"],
                choice
            );
            assert_eq!(preview(&kit, PAY, pay(11)).await["decision"], "block");
        }
    }
}

#[tokio::test]
async fn a_limit_covers_all_the_transactions_of_a_call() {
    let world = World::new();
    let kit = world.kit(json!({ "type": "max_amount", "limits": { "HBAR": 19 } }));
    let transfers: Vec<_> = (1003..=1011)
        .chain(1014..=1023)
        .chain([50])
        .map(|num| json!({ "accountId": format!("0.0.{num}"), "amount": 1 }))
        .collect();
    assert_eq!(
        world
            .blocks(
                &kit,
                "bulk_transfer_tool",
                json!({ "transfers": transfers })
            )
            .await["details"]["actual"],
        "20"
    );
}

#[tokio::test]
async fn custom_fees_count_against_their_own_asset() {
    let world = World::new();
    let fees = json!({ "fixed": [{ "amount": 7 }], "fractional": [{ "percent": 10, "senderPays": true }] });
    let token = world
        .token_of(
            DAVE,
            json!({ "customFees": fees, "feeScheduleKey": "false" }),
        )
        .await;
    world.run_as(DAVE, SEND, send(&token, ME, 1000)).await;
    let kit = |hbar, tokens| {
        world.kit(json!({ "type": "max_amount", "limits": { "HBAR": hbar, &token: tokens } }))
    };
    assert_eq!(
        world
            .blocks(&kit(6, 200), SEND, send(&token, BOB, 100))
            .await["details"]["actual"],
        "7"
    );
    assert_eq!(
        world
            .blocks(&kit(7, 109), SEND, send(&token, BOB, 100))
            .await["details"]["actual"],
        "110"
    );
    passes(&kit(7, 110), SEND, send(&token, BOB, 100)).await;
}

#[tokio::test]
async fn a_budget_counts_allowances_and_schedules_when_they_are_signed() {
    let world = World::new();
    let kit =
        world.kit(json!({ "type": "budget", "limits": { "HBAR": 100 }, "fees": 5, "per": "24h" }));
    passes(
        &kit,
        "approve_hbar_allowance_tool",
        json!({ "spenderAccountId": BOB, "amount": 60 }),
    )
    .await;
    let mut later = pay(40);
    later["schedulingParams"] = json!({ "isScheduled": true, "waitForExpiry": true, "expirationTime": world.next(Weekday::Monday, 9, 0) });
    passes(&kit, PAY, later).await;
    world.blocks(&kit, PAY, pay(1)).await;
    // What is left of the fee allowance can still be used.
    passes(&kit, "create_topic_tool", json!({})).await;
    world.wait(SignedDuration::from_hours(25));
    passes(&kit, PAY, pay(100)).await;
}

#[tokio::test]
async fn a_calendar_budget_starts_afresh_at_midnight_in_its_zone() {
    let world = World::new();
    world.go_to(Weekday::Monday, 14, 0);
    let kit = world.kit(json!({ "type": "budget", "limits": { "HBAR": 10 }, "fees": 1, "per": "day", "time_zone": "Asia/Tokyo" }));
    passes(&kit, PAY, pay(10)).await;
    world.wait(SignedDuration::from_mins(58));
    world.blocks(&kit, PAY, pay(1)).await;
    world.wait(SignedDuration::from_mins(3));
    passes(&kit, PAY, pay(10)).await;
}

#[tokio::test]
async fn a_budget_shows_what_remains_of_each_asset() {
    let world = World::new();
    let (token, erc20) = (world.token().await, world.erc20().await);
    let kit = world.kit(json!({ "type": "budget", "limits": { &token: "20.5", &erc20: 3 }, "fees": 5, "per": "week" }));
    passes(&kit, SEND, send(&token, BOB, 0.25)).await;
    passes(
        &kit,
        "transfer_erc20_tool",
        json!({ "contractId": erc20, "recipientAddress": BOB, "amount": 1.5 }),
    )
    .await;
    let budgets = kit.budgets().await.unwrap();
    let remaining: Vec<_> = budgets
        .iter()
        .map(|budget| (budget.unit.as_str(), budget.remaining.to_string()))
        .collect();
    assert_eq!(
        remaining[..2],
        [
            (token.as_str(), "20.25".to_owned()),
            (erc20.as_str(), "1.5".to_owned())
        ]
    );
    assert_eq!(remaining[2].0, "HBAR in network fees");
}

#[tokio::test]
async fn minting_is_limited_per_call_or_per_window() {
    let world = World::new();
    let (token, nfts) = (world.token().await, world.nfts_of(ME, json!({})).await);
    let kit = world.kit(json!({ "type": "max_mint", "limits": { &token: 100, &nfts: 2 } }));
    passes(&kit, MINT, json!({ "tokenId": token, "amount": 100 })).await;
    world
        .blocks(&kit, MINT, json!({ "tokenId": token, "amount": 100.01 }))
        .await;
    world
        .blocks(
            &kit,
            "mint_non_fungible_token_tool",
            json!({ "tokenId": nfts, "uris": ["a", "b", "c"] }),
        )
        .await;
    world
        .blocks(
            &kit,
            "update_token_tool",
            json!({ "tokenId": token, "supplyKey": world.key(BOB) }),
        )
        .await;
    for tool in ["create_fungible_token_tool", "create_erc20_tool"] {
        let refusal = world
            .blocks(
                &kit,
                tool,
                json!({ "tokenName": "Tin", "tokenSymbol": "TIN", "initialSupply": 1 }),
            )
            .await;
        assert_eq!(refusal["details"]["asset"], "new token");
    }
    passes(&kit, SEND, send(&token, BOB, 500)).await;

    let kit = world.kit(json!({ "type": "max_mint", "limits": { "*": 150 }, "per": "24h" }));
    world
        .blocks(&kit, MINT, json!({ "tokenId": token, "amount": 51 }))
        .await;
    passes(&kit, MINT, json!({ "tokenId": token, "amount": 50 })).await;
    world
        .blocks(
            &kit,
            "create_fungible_token_tool",
            json!({ "tokenName": "Tin", "tokenSymbol": "TIN", "initialSupply": 151 }),
        )
        .await;
}
