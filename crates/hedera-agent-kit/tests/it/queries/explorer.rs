use serde_json::json;

use crate::agent::{ALICE, Agent, BOB, ME, NOTHING, assert_says, column, pay};

const HISTORY: &str = "get_transaction_history_query_tool";
const NFTS: &str = "get_account_nfts_query_tool";
const ALLOWANCES: &str = "get_allowances_query_tool";
const SCHEDULE: &str = "get_schedule_info_query_tool";
const SEARCH: &str = "search_tokens_query_tool";

#[tokio::test]
async fn history_is_newest_first_with_the_accounts_own_changes() {
    let agent = Agent::new();
    let mut ids = Vec::new();
    for amount in 1..=3 {
        ids.insert(
            0,
            agent
                .make("transfer_hbar_tool", pay(amount), "transactionId")
                .await,
        );
    }
    let token = agent.token("USD", 2, "10").await;
    let transfer = json!({ "tokenId": token, "transfers": [{ "accountId": ALICE, "amount": 2.5 }], "transactionMemo": "rent" });
    ids.insert(
        0,
        agent
            .make("transfer_fungible_token_tool", transfer, "transactionId")
            .await,
    );

    let params = json!({ "transactionType": "crypto_transfer", "startTime": "2001-01-01", "endTime": "2999-01-01", "limit": 3 });
    assert_eq!(
        column(
            &agent.all_pages(HISTORY, params, "/transactions").await,
            "transaction_id"
        ),
        json!(ids)
    );
    assert_says(
        &agent.ok(HISTORY, json!({ "accountId": ALICE })).await,
        &format!("memo \"rent\"; {ALICE} +2.5 of token {token}\n"),
    );
}

#[tokio::test]
async fn history_refuses_a_bad_filter_and_an_unknown_account() {
    let agent = Agent::new();
    agent
        .fails(
            HISTORY,
            json!({ "transactionType": "a&account.id=0.0.2" }),
            "INVALID_PARAMS",
            "CRYPTOTRANSFER",
        )
        .await;
    agent
        .fails(
            HISTORY,
            json!({ "transactionType": "payment" }),
            "INVALID_PARAMS",
            "CRYPTOTRANSFER",
        )
        .await;
    agent
        .fails(
            HISTORY,
            json!({ "cursor": "account.id=0.0.1003" }),
            "INVALID_PARAMS",
            "cursor",
        )
        .await;
    agent
        .fails(
            HISTORY,
            json!({ "accountId": NOTHING }),
            "NOT_FOUND",
            NOTHING,
        )
        .await;
}

#[tokio::test]
async fn nfts_are_paged_across_collections() {
    let agent = Agent::new();
    let first = agent.nfts(&["a1", "a2", "a3"]).await;
    agent.nfts(&["b1", "b2", "b3"]).await;
    let rows = agent.all_pages(NFTS, json!({ "limit": 2 }), "/nfts").await;
    assert_eq!(
        column(&rows, "metadata_text"),
        json!(["b3", "b2", "b1", "a3", "a2", "a1"])
    );
    let rows = agent
        .all_pages(NFTS, json!({ "limit": 2, "tokenId": first }), "/nfts")
        .await;
    assert_eq!(column(&rows, "serial_number"), json!([3, 2, 1]));
}

#[tokio::test]
async fn nfts_refuse_a_limit_past_the_stated_one() {
    Agent::new()
        .fails(
            NFTS,
            json!({ "limit": 5000 }),
            "INVALID_PARAMS",
            "at most 1000",
        )
        .await;
}

#[tokio::test]
async fn allowances_of_every_kind_show_what_is_left() {
    let agent = Agent::new();
    let (token, nfts) = (agent.token("USD", 2, "100").await, agent.nfts(&["a"]).await);
    for spender in [ALICE, BOB, "0.0.1004"] {
        agent
            .ok(
                "approve_hbar_allowance_tool",
                json!({ "spenderAccountId": spender, "amount": 10 }),
            )
            .await;
    }
    agent
        .ok(
            "delete_hbar_allowance_tool",
            json!({ "spenderAccountId": "0.0.1004" }),
        )
        .await;
    agent.ok("approve_token_allowance_tool", json!({ "spenderAccountId": BOB, "tokenApprovals": [{ "tokenId": token, "amount": 1.25 }] })).await;
    agent
        .ok(
            "approve_nft_allowance_tool",
            json!({ "spenderAccountId": BOB, "tokenId": nfts, "allSerials": true }),
        )
        .await;
    let spend = json!({ "sourceAccountId": ME, "transfers": [{ "accountId": BOB, "amount": 4 }] });
    agent
        .acting_as(ALICE)
        .ok("transfer_hbar_with_allowance_tool", spend)
        .await;

    for limit in [1, 3, 100] {
        let mut rows = agent
            .all_pages(ALLOWANCES, json!({ "limit": limit }), "/allowances")
            .await;
        rows.sort_by_key(|row| row["spender"].to_string());
        assert_eq!(
            column(&rows, "kind"),
            json!(["hbar", "hbar", "tokens", "nfts"])
        );
        assert_eq!(
            column(&rows, "display_amount"),
            json!(["6", "10", "1.25", null])
        );
    }
    let bobs = agent
        .ok(ALLOWANCES, json!({ "spenderAccountId": BOB }))
        .await;
    assert_eq!(bobs["allowances"].as_array().unwrap().len(), 3);
    assert_says(&bobs, &format!("{BOB} may still take every NFT of {nfts}"));
}

#[tokio::test]
async fn allowances_refuse_another_tools_cursor() {
    Agent::new()
        .fails(
            ALLOWANCES,
            json!({ "cursor": "token.id=gt:0.0.5" }),
            "INVALID_PARAMS",
            "nextCursor",
        )
        .await;
}

#[tokio::test]
async fn a_schedule_says_what_a_signature_would_release() {
    let agent = Agent::new();
    let params = json!({ "sourceAccountId": ME, "transfers": [{ "accountId": BOB, "amount": 700 }], "schedulingParams": { "isScheduled": true } });
    let schedule = agent
        .acting_as(BOB)
        .make("transfer_hbar_tool", params, "scheduleId")
        .await;

    let found = agent.ok(SCHEDULE, json!({ "scheduleId": schedule })).await;
    assert_eq!(
        (&found["state"], &found["does"]),
        (
            &json!("pending"),
            &json!([format!("sends 700 HBAR from {ME} to {BOB}")])
        )
    );
    agent
        .ok(
            "sign_schedule_transaction_tool",
            json!({ "scheduleId": schedule }),
        )
        .await;
    assert_eq!(
        agent.ok(SCHEDULE, json!({ "scheduleId": schedule })).await["state"],
        "executed"
    );
}

#[tokio::test]
async fn an_unknown_schedule_is_not_found() {
    Agent::new()
        .fails(
            SCHEDULE,
            json!({ "scheduleId": NOTHING }),
            "NOT_FOUND",
            "no schedule",
        )
        .await;
}

#[tokio::test]
async fn a_search_finds_namesakes_and_says_when_it_stopped_short() {
    let agent = Agent::new();
    let tokens = [
        agent.token("R&D", 0, "1").await,
        agent.token("R&D", 2, "1").await,
    ];
    agent.token("GOLD", 0, "1").await;
    let found = agent.ok(SEARCH, json!({ "name": " r&d c " })).await;
    assert_eq!(
        (
            column(found["tokens"].as_array().unwrap(), "token_id"),
            &found["hasMore"]
        ),
        (json!(tokens), &json!(false))
    );
    assert_says(
        &agent
            .ok(SEARCH, json!({ "name": "coin", "limit": 2 }))
            .await,
        "There may be more",
    );
}

#[tokio::test]
async fn a_search_needs_three_letters() {
    Agent::new()
        .fails(
            SEARCH,
            json!({ "name": "G   " }),
            "INVALID_PARAMS",
            "3 to 100",
        )
        .await;
}
