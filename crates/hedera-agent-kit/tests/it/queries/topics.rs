use base64::prelude::*;
use serde_json::{Value, json};

use crate::agent::{ALICE, Agent, ME, NOTHING, Scripted, assert_says, column};

const MESSAGES: &str = "get_topic_messages_query_tool";

/// A topic of these rows, numbered from 1, that pages as a mirror node does.
fn topic_of(rows: Vec<Value>) -> Scripted {
    Scripted::new(move |path, query, _| {
        let number = |prefix: &str| {
            query
                .split('&')
                .find_map(|pair| pair.strip_prefix(prefix)?.parse::<usize>().ok())
        };
        let (above, below) = (
            number("sequencenumber=gt:").unwrap_or(0),
            number("sequencenumber=lt:").unwrap_or(usize::MAX),
        );
        let mut page: Vec<_> = (1..=rows.len())
            .filter(|n| *n > above && *n < below)
            .collect();
        if query.contains("order=desc") {
            page.reverse();
        }
        let Some(limit) = number("limit=") else {
            return Some(json!({ "topic_id": "0.0.4000" }));
        };
        page.truncate(limit);
        let next = page
            .last()
            .filter(|_| page.len() == limit)
            .map(|n| format!("{path}?order=desc&limit={limit}&sequencenumber=lt:{n}"));
        let numbered = page.iter().map(|n| {
            let mut row = rows[n - 1].clone();
            row["sequence_number"] = (*n).into();
            row
        });
        Some(json!({ "messages": numbered.collect::<Value>(), "links": { "next": next } }))
    })
}

fn whole(message: impl AsRef<[u8]>) -> Value {
    json!({ "message": BASE64_STANDARD.encode(message), "payer_account_id": ME, "chunk_info": null })
}

fn chunk(payer: &str, start: u32, number: u32, total: u32, text: &str) -> Value {
    let id = json!({ "account_id": ME, "transaction_valid_start": format!("{start}.0") });
    let info = json!({ "initial_transaction_id": id, "number": number, "total": total });
    json!({ "message": BASE64_STANDARD.encode(text), "payer_account_id": payer, "chunk_info": info })
}

#[tokio::test]
async fn a_long_message_comes_back_whole_and_counts_as_one() {
    let agent = Agent::new();
    let topic = agent.topic().await;
    // Three bytes to a letter, so that chunks end inside one.
    let long = "あ".repeat(900);
    for message in ["first", &long, "last"] {
        agent
            .ok(
                "submit_topic_message_tool",
                json!({ "topicId": topic, "message": message }),
            )
            .await;
    }
    for limit in [1, 2, 100] {
        let rows = agent
            .all_pages(
                MESSAGES,
                json!({ "topicId": topic, "limit": limit }),
                "/messages",
            )
            .await;
        assert_eq!(column(&rows, "message"), json!(["last", long, "first"]));
        assert_eq!(rows[1]["sequence_numbers"], json!([2, 3, 4]));
    }
}

#[tokio::test]
async fn the_newest_five_of_150_take_one_request() {
    let mirror = topic_of((1..=150).map(|n| whole(n.to_string())).collect());
    let agent = Agent::reading(&mirror, ME);
    let found = agent
        .ok(MESSAGES, json!({ "topicId": "0.0.4000", "limit": 5 }))
        .await;
    assert_eq!(
        column(found["messages"].as_array().unwrap(), "message"),
        json!(["150", "149", "148", "147", "146"])
    );
    assert_eq!(
        (mirror.requests.lock().len(), &found["hasMore"]),
        (1, &json!(true))
    );

    let found = agent
        .ok(MESSAGES, json!({ "topicId": "0.0.4000", "limit": 1000 }))
        .await;
    assert_eq!(
        (
            found["messages"].as_array().unwrap().len(),
            &found["hasMore"]
        ),
        (150, &json!(false))
    );
}

#[tokio::test]
async fn mingled_chunks_are_joined_once_whatever_the_page_size() {
    let mirror = topic_of(vec![
        chunk(ME, 1, 2, 2, "ther"),
        chunk(ME, 2, 1, 3, "in"),
        chunk(ME, 1, 1, 2, "toge"),
        chunk(ALICE, 2, 2, 3, "SPLICED"),
        whole([0xff, 0x00]),
        chunk(ME, 2, 2, 3, " three"),
        chunk(ME, 3, 1, 2, "unfinish"),
        chunk(ME, 2, 3, 3, " parts"),
    ]);
    for limit in 1..=6 {
        let rows = Agent::reading(&mirror, ME)
            .all_pages(
                MESSAGES,
                json!({ "topicId": "0.0.4000", "limit": limit }),
                "/messages",
            )
            .await;
        assert_eq!(
            column(&rows, "message"),
            json!(["unfinish", "/wA=", "SPLICED", "together", "in three parts"]),
            "limit {limit}"
        );
        assert_eq!(
            column(&rows, "complete"),
            json!([false, null, false, true, true])
        );
        assert_eq!(rows[1]["encoding"], "base64");
    }
}

#[tokio::test]
async fn both_ends_of_a_period_are_included() {
    let agent = Agent::new();
    let topic = agent.topic().await;
    for message in ["a", "b", "c", "d"] {
        agent
            .ok(
                "submit_topic_message_tool",
                json!({ "topicId": topic, "message": message }),
            )
            .await;
    }
    let times = column(
        agent.ledger(&format!("topics/{topic}/messages"))["messages"]
            .as_array()
            .unwrap(),
        "consensus_timestamp",
    );
    let iso = jiff::Timestamp::from_nanosecond(
        times[1].as_str().unwrap().replace('.', "").parse().unwrap(),
    )
    .unwrap();
    let rows = agent
        .all_pages(
            MESSAGES,
            json!({ "topicId": topic, "startTime": iso, "endTime": times[2], "limit": 1 }),
            "/messages",
        )
        .await;
    assert_eq!(column(&rows, "message"), json!(["c", "b"]));
}

#[tokio::test]
async fn messages_refuse_a_vague_time_and_an_unknown_topic() {
    let agent = Agent::new();
    agent
        .fails(
            MESSAGES,
            json!({ "topicId": NOTHING, "startTime": "yesterday" }),
            "INVALID_PARAMS",
            "startTime",
        )
        .await;
    let backwards =
        json!({ "topicId": NOTHING, "startTime": "2030-01-02", "endTime": "2030-01-01" });
    agent
        .fails(MESSAGES, backwards, "INVALID_PARAMS", "after endTime")
        .await;
    agent
        .fails(
            MESSAGES,
            json!({ "topicId": NOTHING }),
            "NOT_FOUND",
            "topic",
        )
        .await;
}

#[tokio::test]
async fn topic_info_gives_the_memo_and_who_may_write() {
    let agent = Agent::new();
    let topic = agent
        .make(
            "create_topic_tool",
            json!({ "topicMemo": "news", "submitKey": false }),
            "topicId",
        )
        .await;
    let found = agent
        .ok("get_topic_info_query_tool", json!({ "topicId": topic }))
        .await;
    assert_eq!(found["topicInfo"]["memo"], "news");
    assert_says(&found, "anyone may write");
}

#[tokio::test]
async fn an_account_is_not_a_topic() {
    Agent::new()
        .fails(
            "get_topic_info_query_tool",
            json!({ "topicId": ALICE }),
            "NOT_FOUND",
            "no topic 0.0.1003",
        )
        .await;
}
