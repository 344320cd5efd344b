use serde_json::{Value, json};

use super::{erc20, erc721, without_factories};
use crate::agent::{ALICE, Agent, BOB, ME};

const MINT: &str = "mint_erc721_tool";
const TRANSFER: &str = "transfer_erc721_tool";
const APPROVE: &str = "approve_erc721_tool";
const OWNER: &str = "get_erc721_owner_query_tool";
const BALANCE: &str = "get_erc721_balance_query_tool";
const REVERTED: &str = "CONTRACT_REVERT_EXECUTED";

async fn nft(agent: &Agent, collection: &str, id: u32) -> Value {
    agent
        .ok(OWNER, json!({ "contractId": collection, "tokenId": id }))
        .await
}

#[tokio::test]
async fn a_collection_is_created_and_minted_in_with_or_without_a_factory() {
    for agent in [Agent::new(), without_factories()] {
        let collection = erc721(&agent).await;
        assert_eq!(
            agent
                .ok(MINT, json!({ "contractId": collection, "toAddress": BOB }))
                .await["erc721TokenId"],
            "1"
        );
        let minted = nft(&agent, &collection, 1).await;
        assert_eq!(
            (&minted["ownerAccountId"], &minted["tokenURI"]),
            (&json!(BOB), &json!("ipfs://art/1"))
        );
        assert_eq!(
            agent.ok(BALANCE, json!({ "contractId": collection })).await["balance"],
            "1"
        );
    }
}

#[tokio::test]
async fn a_uri_too_long_for_one_deployment_is_refused() {
    let params = json!({ "tokenName": "A", "tokenSymbol": "A", "baseURI": "x".repeat(600) });
    without_factories()
        .fails("create_erc721_tool", params, "INVALID_PARAMS", "shorten")
        .await;
}

#[tokio::test]
async fn only_the_owner_mints() {
    let agent = Agent::new();
    let params = json!({ "contractId": erc721(&agent).await });
    agent
        .acting_as(ALICE)
        .fails(MINT, params, REVERTED, "only the contract's owner")
        .await;
}

#[tokio::test]
async fn an_nft_moves_by_its_owner_or_under_an_approval() {
    let agent = Agent::new();
    let (collection, alice) = (erc721(&agent).await, agent.acting_as(ALICE));
    let take =
        json!({ "contractId": collection, "fromAddress": ME, "toAddress": ALICE, "tokenId": 0 });
    alice
        .fails(TRANSFER, take.clone(), REVERTED, "neither owns")
        .await;

    agent
        .ok(
            APPROVE,
            json!({ "contractId": collection, "spenderAddress": ALICE, "tokenId": 0 }),
        )
        .await;
    assert_eq!(
        nft(&agent, &collection, 0).await["approvedAddress"],
        agent.evm_address(ALICE)
    );
    alice.ok(TRANSFER, take).await;
    alice
        .ok(
            TRANSFER,
            json!({ "contractId": collection, "toAddress": BOB, "tokenId": 0 }),
        )
        .await;
    assert_eq!(nft(&agent, &collection, 0).await["ownerAccountId"], BOB);
}

#[tokio::test]
async fn approvals_of_one_and_of_all_are_revoked() {
    let agent = Agent::new();
    let collection = erc721(&agent).await;
    let for_all = json!({ "contractId": collection, "function": "isApprovedForAll(address,address)(bool)", "args": [ME, BOB] });
    for revoke in [false, true] {
        agent.ok(APPROVE, json!({ "contractId": collection, "spenderAddress": BOB, "allTokens": true, "revoke": revoke })).await;
        assert_eq!(
            agent.ok("read_contract_query_tool", for_all.clone()).await["result"],
            json!([!revoke])
        );
        agent.ok(APPROVE, json!({ "contractId": collection, "spenderAddress": BOB, "tokenId": 0, "revoke": revoke })).await;
        assert_eq!(
            nft(&agent, &collection, 0).await["approvedAddress"].is_null(),
            revoke
        );
    }
}

#[tokio::test]
async fn an_approval_must_say_what_it_covers() {
    let agent = Agent::new();
    let collection = erc721(&agent).await;
    agent
        .fails(
            APPROVE,
            json!({ "contractId": collection, "spenderAddress": BOB }),
            "INVALID_PARAMS",
            "allTokens",
        )
        .await;
    let never_given =
        json!({ "contractId": collection, "spenderAddress": BOB, "tokenId": 0, "revoke": true });
    agent
        .fails(
            APPROVE,
            never_given,
            "INVALID_PARAMS",
            "not the account approved",
        )
        .await;
}

#[tokio::test]
async fn an_nfts_number_is_never_sent_to_a_fungible_token_as_an_amount() {
    let agent = Agent::new();
    let token = erc20(&agent).await;
    agent
        .fails(
            TRANSFER,
            json!({ "contractId": token, "toAddress": BOB, "tokenId": 5 }),
            "INVALID_PARAMS",
            "ERC-20",
        )
        .await;
    agent
        .fails(
            APPROVE,
            json!({ "contractId": token, "spenderAddress": BOB, "tokenId": 5 }),
            "INVALID_PARAMS",
            "ERC-20",
        )
        .await;
    agent
        .fails(
            BALANCE,
            json!({ "contractId": token }),
            "INVALID_PARAMS",
            "ERC-20",
        )
        .await;
}

#[tokio::test]
async fn an_nft_that_was_never_minted_has_no_owner() {
    let agent = Agent::new();
    let collection = erc721(&agent).await;
    agent
        .fails(
            OWNER,
            json!({ "contractId": collection, "tokenId": 9 }),
            REVERTED,
            "no token with that id",
        )
        .await;
    agent
        .fails(
            TRANSFER,
            json!({ "contractId": collection, "toAddress": BOB, "tokenId": 1.5 }),
            "INVALID_PARAMS",
            "whole number",
        )
        .await;
}
