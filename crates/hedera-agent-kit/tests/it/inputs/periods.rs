use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use crate::agent::{Agent, column};

#[tokio::test]
async fn a_period_includes_the_whole_day_or_second_that_ends_it() {
    let agent = Agent::new();
    let topic = agent.topic().await;
    let mut times = Vec::new();
    for message in ["before", "that day", "after"] {
        agent
            .sandbox
            .advance_clock(Duration::from_hours(48))
            .unwrap();
        agent
            .ok(
                "submit_topic_message",
                json!({ "topicId": topic, "message": message }),
            )
            .await;
        let time =
            agent.ledger("transactions?limit=1")["transactions"][0]["consensus_timestamp"].clone();
        times.push(time.as_str().unwrap().to_owned());
    }
    let time = Timestamp::from_nanosecond(times[1].replace('.', "").parse().unwrap()).unwrap();
    for named in [
        time.strftime("%F").to_string(),
        format!("{time:.0}"),
        time.as_second().to_string(),
    ] {
        let found = agent
            .ok(
                "get_topic_messages_query",
                json!({ "topicId": topic, "startTime": named, "endTime": named }),
            )
            .await;
        assert_eq!(
            column(found["messages"].as_array().unwrap(), "message"),
            json!(["that day"]),
            "{named}"
        );
        let found = agent
            .ok(
                "get_transaction_history_query",
                json!({ "startTime": named, "endTime": named }),
            )
            .await;
        assert_eq!(
            column(
                found["transactions"].as_array().unwrap(),
                "consensus_timestamp"
            ),
            json!([times[1]])
        );
    }

    let just_before = format!("{:.9}", time - SignedDuration::from_nanos(1));
    let found = agent
        .ok(
            "get_topic_messages_query",
            json!({ "topicId": topic, "endTime": just_before }),
        )
        .await;
    assert_eq!(
        column(found["messages"].as_array().unwrap(), "message"),
        json!(["before"])
    );
}
