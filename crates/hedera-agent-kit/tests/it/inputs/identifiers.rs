use base64::prelude::*;
use hedera_agent_kit::PublicKey;
use serde_json::json;

use super::{erc20, erc721, long_zero, pay_to, refused, units_at};
use crate::agent::{ALICE, Agent, ME, NOTHING, assert_says, pay};
use crate::support::{HBAR, received, tinybars};

const RECORD: &str = "get_transaction_record_query";
const BALANCES: &str = "get_account_token_balances_query";
const ED25519: &str = "e83a8bdde7e4e1201bfbcc33da88798c153a0cc33c08cd7d30d06bbfebf9c2bb";

#[tokio::test]
async fn a_transaction_is_found_by_its_hash_or_consensus_time() {
    let agent = Agent::new();
    let token = erc20(&agent).await;
    let params = json!({ "contractId": token, "recipientAddress": ALICE, "amount": 1 });
    let id = agent.make("transfer_erc20", params, "transactionId").await;
    let row = agent.ledger("transactions?limit=1")["transactions"][0].clone();
    agent.ok("transfer_hbar", pay(1)).await;

    let (base64, time) = (
        row["transaction_hash"].as_str().unwrap(),
        row["consensus_timestamp"].as_str().unwrap(),
    );
    let hash = hex::encode(BASE64_STANDARD.decode(base64).unwrap());
    let iso = jiff::Timestamp::from_nanosecond(time.replace('.', "").parse().unwrap()).unwrap();
    for name in [
        base64,
        &hash,
        &format!("0x{hash}"),
        &format!("0x{}", &hash[..64]),
        time,
        &iso.to_string(),
        &format!("{id}/0"),
    ] {
        let found = agent.ok(RECORD, json!({ "transactionId": name })).await;
        assert_eq!(found["transactionId"], row["transaction_id"], "{name}");
    }
    for name in [
        "ab".repeat(48),
        "ab".repeat(32),
        "1700000000.000000001".to_owned(),
    ] {
        agent
            .fails(
                RECORD,
                json!({ "transactionId": name }),
                "NOT_FOUND",
                "send it again",
            )
            .await;
    }
    refused(
        &agent,
        RECORD,
        json!({ "transactionId": "the last one" }),
        "hash or consensus time",
    )
    .await;
}

#[tokio::test]
async fn a_token_or_topic_is_named_by_its_evm_address() {
    let agent = Agent::new();
    let (token, topic) = (agent.token("GLD", 2, "100").await, agent.topic().await);
    let found = agent
        .ok(
            "get_token_info_query",
            json!({ "tokenId": long_zero(&token) }),
        )
        .await;
    assert_eq!(found["tokenId"], token);
    assert_eq!(
        agent
            .ok(
                "get_topic_info_query",
                json!({ "topicId": long_zero(&topic) })
            )
            .await["topicId"],
        topic
    );

    let mut payment = pay(3);
    payment["tokenId"] = long_zero(&token).into();
    agent.ok("transfer_fungible_token", payment.clone()).await;
    assert_eq!(
        agent.ledger(&format!("accounts/{ALICE}/tokens"))["tokens"][0]["balance"],
        300
    );
    payment["tokenId"] = agent.evm_address(&erc20(&agent).await).into();
    refused(&agent, "transfer_fungible_token", payment, "ERC-20").await;
}

#[tokio::test]
async fn an_account_is_named_by_its_public_key_alias() {
    let agent = Agent::new();
    let der = ED25519.parse::<PublicKey>().unwrap().to_string();
    let alias = format!("0.0.{der}");
    agent
        .fails(
            "get_hbar_balance_query",
            json!({ "accountId": alias }),
            "NOT_FOUND",
            "no account",
        )
        .await;
    agent.ok("transfer_hbar", pay_to(&alias, 1)).await;

    let created =
        agent.ledger(&format!("accounts?account.publickey={ED25519}"))["accounts"][0].clone();
    let (number, base32) = (
        created["account"].as_str().unwrap(),
        created["alias"].as_str().unwrap(),
    );
    for name in [&alias, &der, base32, &format!("0.0.{base32}")] {
        agent.ok("transfer_hbar", pay_to(name, 1)).await;
        assert_eq!(
            agent
                .ok("get_account_query", json!({ "accountId": name }))
                .await["accountId"],
            number
        );
    }
    assert_eq!(tinybars(&agent.sandbox, number), 5 * HBAR);

    let token = erc20(&agent).await;
    agent
        .ok(
            "transfer_erc20",
            json!({ "contractId": token, "recipientAddress": alias, "amount": "1e-18" }),
        )
        .await;
    assert_eq!(
        units_at(&agent, &token, &long_zero(number)).to_string(),
        "1"
    );

    let alices = agent.ledger(&format!("accounts/{ALICE}"))["key"]["key"]
        .as_str()
        .unwrap()
        .to_owned();
    agent
        .ok("transfer_hbar", pay_to(&format!("0.0.{alices}"), 2))
        .await;
    assert_eq!(received(&agent.sandbox, ALICE), 2 * HBAR);

    // These bytes could as well be a private key or a hash.
    for name in [ED25519, &format!("0.0.{ED25519}")] {
        refused(&agent, "transfer_hbar", pay_to(name, 1), "DER").await;
    }
}

#[tokio::test]
async fn the_lists_of_holdings_answer_for_an_erc_contract() {
    let agent = Agent::new();
    let (coin, art) = (erc20(&agent).await, erc721(&agent).await);
    for name in [coin.clone(), agent.evm_address(&coin)] {
        let found = agent.ok(BALANCES, json!({ "tokenId": name })).await;
        assert_says(&found, &format!("{ME} holds 1000 of ERC-20 token {coin}"));
        assert_eq!(
            found["tokenBalances"]["tokens"][0]["display_balance"],
            "1000"
        );
    }
    for tool in [BALANCES, "get_account_nfts_query"] {
        assert_says(
            &agent.ok(tool, json!({ "tokenId": art })).await,
            "holds 1 of the NFTs",
        );
        assert_says(
            &agent.ok(tool, json!({})).await,
            "ERC-721 contracts are not listed",
        );
        agent
            .fails(tool, json!({ "tokenId": NOTHING }), "NOT_FOUND", NOTHING)
            .await;
    }
    let fungible = agent.token("GLD", 0, "1").await;
    refused(
        &agent,
        "get_account_nfts_query",
        json!({ "tokenId": fungible }),
        BALANCES,
    )
    .await;

    agent
        .fails(
            "get_token_info_query",
            json!({ "tokenId": coin }),
            "NOT_FOUND",
            "ERC-20",
        )
        .await;
    let mut payment = pay(1);
    payment["tokenId"] = coin.into();
    agent
        .fails(
            "transfer_fungible_token",
            payment,
            "NOT_FOUND",
            "transfer_erc20_tool",
        )
        .await;
}
