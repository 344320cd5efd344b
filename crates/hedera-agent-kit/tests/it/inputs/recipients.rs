use serde_json::json;

use super::{erc20, erc721, long_zero, pay_to, refused, units_at};
use crate::agent::{ALICE, Agent, ME, NOTHING};
use crate::support::{HBAR, received};

const ZERO: &str = "0.0.0";

/// Each spelling of the sender, of the zero address and of `token`, with the cause of its refusal.
fn mistakes(agent: &Agent, token: Option<&str>) -> Vec<(String, &'static str)> {
    let named = [
        (Some(ME), "sender"),
        (Some(ZERO), "zero address"),
        (token, "token itself"),
    ];
    let mut all = Vec::new();
    for (id, cause) in named {
        let Some(id) = id else { continue };
        let alias = agent.ledger(&format!("accounts/{id}"))["evm_address"]
            .as_str()
            .map(str::to_owned);
        all.extend(
            [id.to_owned(), long_zero(id)]
                .into_iter()
                .chain(alias)
                .map(|it| (it, cause)),
        );
    }
    all
}

#[tokio::test]
async fn hbar_and_hedera_tokens_go_to_neither_the_sender_nor_nobody_nor_the_token() {
    let agent = Agent::new();
    let (coin, art) = (agent.token("GLD", 2, "100").await, agent.nfts(&["a"]).await);
    for (to, cause) in mistakes(&agent, None) {
        for tool in ["transfer_hbar", "bulk_transfer", "atomic_transfer"] {
            let rows =
                json!([{ "accountId": ALICE, "amount": 1 }, { "accountId": to, "amount": 1 }]);
            refused(&agent, tool, json!({ "transfers": rows }), cause).await;
        }
    }
    for (to, cause) in mistakes(&agent, Some(&coin)) {
        let rows = json!([{ "accountId": to, "amount": 1 }]);
        refused(
            &agent,
            "transfer_fungible_token",
            json!({ "tokenId": coin, "transfers": rows }),
            cause,
        )
        .await;
        refused(
            &agent,
            "airdrop_fungible_token",
            json!({ "tokenId": coin, "recipients": rows }),
            cause,
        )
        .await;
        let approval =
            json!({ "spenderAccountId": to, "tokenApprovals": [{ "tokenId": coin, "amount": 1 }] });
        refused(
            &agent,
            "approve_token_allowance",
            approval,
            "spenderAccountId",
        )
        .await;
    }
    for (to, cause) in mistakes(&agent, Some(&art)) {
        let params =
            json!({ "tokenId": art, "recipients": [{ "recipientId": to, "serialNumber": 1 }] });
        refused(&agent, "transfer_non_fungible_token", params, cause).await;
    }
}

#[tokio::test]
async fn an_allowance_can_be_drawn_to_the_spender_and_not_to_its_owner() {
    let agent = Agent::new();
    agent
        .ok(
            "approve_hbar_allowance",
            json!({ "spenderAccountId": ALICE, "amount": 5 }),
        )
        .await;
    let spender = agent.acting_as(ALICE);
    let draw = |to| json!({ "sourceAccountId": ME, "transfers": pay_to(to, 5)["transfers"] });
    refused(&spender, "transfer_hbar_with_allowance", draw(ME), "sender").await;
    spender
        .ok("transfer_hbar_with_allowance", draw(ALICE))
        .await;
    assert!(received(&agent.sandbox, ALICE) > 4 * HBAR);
}

#[tokio::test]
async fn an_erc20_token_goes_to_neither_the_sender_nor_nobody_nor_its_contract() {
    let agent = Agent::new();
    let token = erc20(&agent).await;
    let call =
        |function: &str, args| json!({ "contractId": token, "function": function, "args": args });
    for (to, cause) in mistakes(&agent, Some(&token)) {
        for (tool, params) in [
            (
                "transfer_erc20",
                json!({ "contractId": token, "recipientAddress": to, "amount": 1 }),
            ),
            (
                "approve_erc20",
                json!({ "contractId": token, "spenderAddress": to, "amount": 1 }),
            ),
            (
                "call_contract",
                call("transfer(address,uint256)", json!([to, 1])),
            ),
            (
                "call_contract",
                call("transferFrom(address,address,uint256)", json!([ME, to, 1])),
            ),
        ] {
            refused(&agent, tool, params, cause).await;
        }
    }
    let to_nobody = call("transfer(address,uint256)", json!([long_zero(NOTHING), 1]));
    agent
        .fails("call_contract", to_nobody, "NOT_FOUND", NOTHING)
        .await;
    assert_eq!(
        units_at(&agent, &token, &agent.evm_address(ME)).to_string(),
        format!("1000{:018}", 0)
    );
}

#[tokio::test]
async fn nor_does_an_erc721_nft_but_its_approval_can_be_cleared() {
    let agent = Agent::new();
    let art = erc721(&agent).await;
    for (to, cause) in mistakes(&agent, Some(&art)) {
        refused(
            &agent,
            "transfer_erc721",
            json!({ "contractId": art, "toAddress": to, "tokenId": 0 }),
            cause,
        )
        .await;
        refused(
            &agent,
            "approve_erc721",
            json!({ "contractId": art, "spenderAddress": to, "allTokens": true }),
            cause,
        )
        .await;
        if cause != "sender" {
            refused(
                &agent,
                "mint_erc721",
                json!({ "contractId": art, "toAddress": to }),
                cause,
            )
            .await;
        }
    }
    let clear =
        json!({ "contractId": art, "function": "approve(address,uint256)", "args": [ZERO, 0] });
    agent.ok("call_contract", clear).await;
    assert_eq!(
        units_at(&agent, &art, &agent.evm_address(ME)).to_string(),
        "1"
    );
}
