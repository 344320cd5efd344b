use serde_json::{Value, json};

use crate::agent::{ALICE, Agent, BOB, ME, assert_says, pay};

#[track_caller]
fn assert_says_all(result: &Value, all: &[&str]) {
    all.iter().for_each(|words| assert_says(result, words));
}

#[tokio::test]
async fn every_term_of_a_custom_fee_is_in_the_text() {
    let agent = Agent::new();
    let currency = agent.token("USD", 2, "100").await;
    let royalty =
        json!({ "royalty": [{ "percent": 5, "fallbackHbar": 90 }], "collectorsExempt": true });
    let fractional = json!({
        "fixed": [{ "amount": 1.5, "tokenId": currency }],
        "fractional": [{ "percent": 1, "minimum": 0.25, "maximum": 7, "senderPays": true }],
    });
    let in_currency = format!("1.5 of token {currency}");
    for (kind, decimals, fees, terms) in [
        (
            "nft",
            0,
            royalty,
            vec!["fallback fee of 90 HBAR", "collectors are exempt"],
        ),
        (
            "fungible",
            3,
            fractional,
            vec![
                &in_currency,
                "at least 0.25",
                "at most 7",
                "the sender pays on top",
            ],
        ),
    ] {
        let params = json!({ "tokenName": "A", "tokenSymbol": "A", "tokenType": kind, "decimals": decimals, "supplyKey": true, "feeScheduleKey": true, "metadata": "ipfs://a", "customFees": fees });
        let created = agent.ok("create_token", params).await;
        let token = &created["tokenId"];
        let updated = agent
            .ok(
                "update_token_fees",
                json!({ "tokenId": token, "customFees": fees }),
            )
            .await;
        let found = agent
            .ok("get_token_info_query", json!({ "tokenId": token }))
            .await;
        assert_says_all(
            &found,
            &[
                "ipfs://a",
                &format!("Auto-renew account: {ME}"),
                "Expires: 2",
            ],
        );
        for result in [&created, &updated, &found] {
            assert_says_all(result, &terms);
        }
    }
}

#[tokio::test]
async fn an_update_says_what_it_set() {
    let agent = Agent::new();
    let params = json!({ "accountMemo": "shop", "maxAutomaticTokenAssociations": 3, "stakedAccountId": ALICE, "declineStakingReward": true });
    let updated = agent.ok("update_account", params).await;
    let found = agent
        .ok("get_account_query", json!({ "accountId": ME }))
        .await;
    for result in [&updated, &found] {
        assert_says_all(
            result,
            &[
                "Memo: \"shop\"",
                "associations: 3",
                "Staked to: 0.0.1003",
                "rewards: declined",
            ],
        );
    }

    let params =
        json!({ "tokenName": "A", "tokenSymbol": "A", "adminKey": true, "pauseKey": true });
    let token = agent.make("create_token", params, "tokenId").await;
    let bobs = agent.ledger(&format!("accounts/{BOB}"))["key"]["key"]
        .as_str()
        .unwrap()
        .to_owned();
    let updated = agent
        .ok(
            "update_token",
            json!({ "tokenId": token, "tokenName": "Bee", "pauseKey": bobs }),
        )
        .await;
    assert_says_all(&updated, &["Name: \"Bee\"", "pauseKey", &bobs]);

    let topic = agent
        .make("create_topic", json!({ "adminKey": true }), "topicId")
        .await;
    let updated = agent
        .ok(
            "update_topic",
            json!({ "topicId": topic, "topicMemo": "news", "submitKey": bobs }),
        )
        .await;
    assert_says_all(&updated, &["Memo: \"news\"", "Submit key", &bobs]);
}

#[tokio::test]
async fn a_record_names_its_custom_fees_and_an_allowance_what_was_granted() {
    let agent = Agent::new();
    let fees = json!({ "fixed": [{ "amount": 2 }] });
    let params =
        json!({ "tokenName": "A", "tokenSymbol": "A", "initialSupply": 9, "customFees": fees });
    let token = agent.make("create_token", params, "tokenId").await;
    let send = |to| json!({ "tokenId": token, "transfers": [{ "accountId": to, "amount": 1 }] });
    agent.ok("transfer_fungible_token", send(ALICE)).await;
    let alice = agent.acting_as(ALICE);
    let id = alice
        .make("transfer_fungible_token", send(BOB), "transactionId")
        .await;
    let record = agent
        .ok(
            "get_transaction_record_query",
            json!({ "transactionId": id }),
        )
        .await;
    assert_says(
        &record,
        &format!("custom fee of 2 HBAR from {ALICE} to {ME}"),
    );

    agent
        .ok(
            "approve_hbar_allowance",
            json!({ "spenderAccountId": ALICE, "amount": 10 }),
        )
        .await;
    let mut draw = pay(4);
    draw["sourceAccountId"] = ME.into();
    alice.ok("transfer_hbar_with_allowance", draw).await;
    assert_says(
        &agent.ok("get_allowances_query", json!({})).await,
        "6 HBAR, of 10 granted",
    );
}

#[tokio::test]
async fn an_airdrop_says_for_whom_it_is_only_pending() {
    let agent = Agent::new();
    agent
        .acting_as(ALICE)
        .ok(
            "update_account",
            json!({ "maxAutomaticTokenAssociations": 0 }),
        )
        .await;
    let (coin, art) = (
        agent.token("GLD", 0, "9").await,
        agent.nfts(&["a", "b"]).await,
    );
    let amounts = json!([{ "accountId": ALICE, "amount": 1 }, { "accountId": BOB, "amount": 1 }]);
    let serials = json!([{ "recipientId": ALICE, "serialNumber": 1 }, { "recipientId": BOB, "serialNumber": 2 }]);
    for (tool, token, recipients) in [
        ("airdrop_fungible_token", coin, amounts),
        ("airdrop_non_fungible_token", art, serials),
    ] {
        let result = agent
            .ok(tool, json!({ "tokenId": token, "recipients": recipients }))
            .await;
        assert_eq!(result["pendingRecipients"], json!([ALICE]));
        assert_says(&result, &format!("still pending for {ALICE}."));
    }
    assert_eq!(
        agent.ledger(&format!("accounts/{ALICE}/tokens"))["tokens"],
        json!([])
    );
    assert_eq!(
        agent.ledger(&format!("accounts/{BOB}/tokens"))["tokens"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
}

#[tokio::test]
async fn a_model_is_told_nothing_twice_and_the_parsers_still_read_it() {
    use crate::policies::world::{BOB, PAY, World, pay_to};
    let world = World::new();
    let kit = world.kit(json!([
        { "type": "budget", "limits": { "HBAR": "100" }, "per": "24h" },
        { "type": "max_amount", "limits": { "HBAR": "10" }, "action": "ask" },
    ]));
    let key = world.evm_address(BOB);
    for (tool, params, said_once) in [
        (PAY, pay_to(BOB, 1), "0.0.1002@"),
        (PAY, pay_to(BOB, 101), "only a smaller call"),
        (PAY, pay_to(BOB, 11), "Sends 11 HBAR"),
        ("get_account_query_tool", json!({ "accountId": BOB }), &key),
        ("get_limits_tool", json!({}), "Network fees count as HBAR"),
    ] {
        let result = kit.call(tool, params).await;
        let shown = serde_json::to_string(&result.for_model()).unwrap();
        assert_eq!(shown.matches(said_once).count(), 1, "{shown}");
        let parsed = hedera_agent_kit::transaction_tool_output_parser(&shown);
        assert_eq!(&parsed.raw, result.raw());
        let outcome = result.human_message().lines().next().unwrap();
        assert!(parsed.human_message.starts_with(outcome), "{shown}");
    }
}

#[test]
fn only_what_the_keys_have_leaves_a_message() {
    let shortened = |message: &str| {
        let mut result = json!({ "raw": { "paid": [{ "to": "0.0.7", "amount": "5" }] }, "humanMessage": message });
        hedera_agent_kit::remove_repeats(result.as_object_mut().unwrap(), "humanMessage");
        result["humanMessage"].take()
    };
    assert_eq!(
        shortened("Paid:\n- 5 to 0.0.7"),
        "Paid: (See the other keys.)"
    );
    for more in [
        "- 6 to 0.0.7",
        "- -5 to 0.0.7",
        "- 5 to ana (0.0.7)",
        "- 5 not paid to 0.0.7",
    ] {
        let message = format!("Paid:\n- 5 to 0.0.7\n{more}");
        assert_eq!(shortened(&message), message);
    }
}
