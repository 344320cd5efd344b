use base64::prelude::*;
use serde_json::json;

use super::user::{BOB, NOBODY, User};

in_both_modes!(
    a_topic_is_created_updated_and_deleted,
    a_long_message_arrives_whole,
    topics_misused
);

fn messages(user: &User, topic: &str) -> Vec<Vec<u8>> {
    let page = user.get(&format!("topics/{topic}/messages"));
    let messages = page["messages"].as_array().unwrap().iter();
    messages
        .map(|it| {
            BASE64_STANDARD
                .decode(it["message"].as_str().unwrap())
                .unwrap()
        })
        .collect()
}

async fn a_topic_is_created_updated_and_deleted(me: User) {
    let id = me
        .ok(
            "create_topic_tool",
            json!({ "adminKey": true, "topicMemo": "news" }),
        )
        .await;
    let topic = || me.get(&format!("topics/{id}"));
    assert_eq!(
        json!([
            topic()["memo"],
            topic()["admin_key"]["key"],
            topic()["submit_key"]
        ]),
        json!(["news", me.public_key(), null])
    );

    let bob = me.other(BOB);
    let update = json!({ "topicId": id, "topicMemo": "", "submitKey": bob.public_key(), "autoRenewPeriod": 7_000_000 });
    me.ok("update_topic_tool", update).await;
    assert_eq!(
        json!([topic()["memo"], topic()["auto_renew_period"]]),
        json!(["", 7_000_000])
    );

    let post = json!({ "topicId": id, "message": "こんにちは" });
    me.fails(
        "submit_topic_message_tool",
        post.clone(),
        "INVALID_SIGNATURE",
        "did not sign",
    )
    .await;
    bob.schedule("submit_topic_message_tool", post).await;
    assert_eq!(messages(&me, &id), ["こんにちは".as_bytes()]);

    me.ok("delete_topic_tool", json!({ "topicId": id })).await;
    assert_eq!(topic()["deleted"], true);
}

async fn a_long_message_arrives_whole(me: User) {
    let id = me.ok("create_topic_tool", json!({})).await;
    let message = "あ".repeat(1000);
    me.ok(
        "submit_topic_message_tool",
        json!({ "topicId": id, "message": message }),
    )
    .await;
    let chunks = messages(&me, &id);
    assert_eq!((chunks.len(), chunks.concat()), (3, message.into_bytes()));
}

async fn topics_misused(me: User) {
    me.refused(
        "create_topic_tool",
        json!({ "submitKey": BOB }),
        "submitKey",
    )
    .await;
    let scheduled = json!({ "schedulingParams": { "isScheduled": true } });
    me.refused("create_topic_tool", scheduled, "cannot be scheduled")
        .await;

    let id = me.ok("create_topic_tool", json!({})).await;
    me.refused(
        "submit_topic_message_tool",
        json!({ "topicId": id, "message": "a".repeat(20_481) }),
        "20480",
    )
    .await;
    me.fails(
        "submit_topic_message_tool",
        json!({ "topicId": NOBODY, "message": "a" }),
        "INVALID_TOPIC_ID",
        "check the id",
    )
    .await;
    me.refused(
        "update_topic_tool",
        json!({ "topicId": id, "topicMemo": "x" }),
        "no admin key",
    )
    .await;
    me.refused(
        "update_topic_tool",
        json!({ "topicId": id, "adminKey": false }),
        "nothing to change",
    )
    .await;
    me.refused(
        "update_topic_tool",
        json!({ "topicId": id, "expirationTime": "tomorrow" }),
        "expirationTime",
    )
    .await;
    me.fails(
        "delete_topic_tool",
        json!({ "topicId": id }),
        "UNAUTHORIZED",
        "admin key",
    )
    .await;
}
