//! The consensus service.

mod messages;
mod paid;
mod stream;

use crate::network::*;

const DAYS_90: Option<pb::Duration> = Some(pb::Duration { seconds: 7_776_000 });

type Create = pb::ConsensusCreateTopicTransactionBody;
type Update = pb::ConsensusUpdateTopicTransactionBody;

fn plain() -> Create {
    Create {
        auto_renew_period: DAYS_90,
        ..Default::default()
    }
}

fn topic_id(topic_num: i64) -> Option<pb::TopicId> {
    Some(pb::TopicId {
        topic_num,
        ..Default::default()
    })
}

fn create(network: &Network, body: Create, signers: &[i64]) -> i64 {
    let record = network.ok(Data::ConsensusCreateTopic(body), signers);
    record.receipt.unwrap().topic_id.unwrap().topic_num
}

fn message(topic: i64, text: &[u8]) -> Data {
    Data::ConsensusSubmitMessage(pb::ConsensusSubmitMessageTransactionBody {
        topic_id: topic_id(topic),
        message: text.to_vec(),
        chunk_info: None,
    })
}

fn update(topic: i64, body: Update) -> Data {
    Data::ConsensusUpdateTopic(Update {
        topic_id: topic_id(topic),
        ..body
    })
}

fn info(network: &Network, topic: i64) -> Result<pb::ConsensusTopicInfo, Status> {
    let query = pb::ConsensusGetTopicInfoQuery {
        header: network.free_header(),
        topic_id: topic_id(topic),
    };
    let pb::response::Response::ConsensusGetTopicInfo(reply) =
        network.query(pb::query::Query::ConsensusGetTopicInfo(query))
    else {
        panic!("not a topic")
    };
    reply
        .topic_info
        .ok_or(reply.header.unwrap().node_transaction_precheck_code())
}

fn no_key() -> Option<pb::Key> {
    Some(pb::Key {
        key: Some(pb::key::Key::KeyList(pb::KeyList::default())),
    })
}

#[test]
fn creation_is_checked() {
    let network = Network::new();
    let short_key = Some(pb::Key {
        key: Some(pb::key::Key::Ed25519(vec![1; 5])),
    });
    for (body, status) in [
        (
            Create {
                admin_key: key(ALICE),
                ..plain()
            },
            Status::InvalidSignature,
        ),
        (
            Create {
                auto_renew_account: account(ALICE),
                ..plain()
            },
            Status::InvalidSignature,
        ),
        (
            Create {
                auto_renew_account: account(NOBODY),
                ..plain()
            },
            Status::InvalidAutorenewAccount,
        ),
        (
            Create {
                submit_key: short_key,
                ..plain()
            },
            Status::BadEncoding,
        ),
        (
            Create {
                memo: "m".repeat(101),
                ..plain()
            },
            Status::MemoTooLong,
        ),
        (
            Create {
                auto_renew_period: Some(pb::Duration { seconds: i64::MAX }),
                ..plain()
            },
            Status::AutorenewDurationNotInRange,
        ),
    ] {
        assert_eq!(
            network.run(Data::ConsensusCreateTopic(body), &[]),
            End::Receipt(status)
        );
    }
    assert_eq!(
        create(&network, plain(), &[]),
        1024,
        "a failure takes no number"
    );
}

#[test]
fn the_admin_changes_and_deletes_a_topic() {
    let network = Network::new();
    let topic = create(
        &network,
        Create {
            admin_key: key(ALICE),
            submit_key: key(BOB),
            ..plain()
        },
        &[ALICE],
    );
    assert_eq!(
        network.run(message(topic, b"hi"), &[]),
        End::Receipt(Status::InvalidSignature)
    );
    assert_eq!(network.run(message(topic, b"hi"), &[BOB]), SUCCESS);

    let change = || {
        update(
            topic,
            Update {
                memo: Some("open".into()),
                admin_key: key(CAROL),
                submit_key: no_key(),
                ..Default::default()
            },
        )
    };
    for signers in [[ALICE], [CAROL]] {
        assert_eq!(
            network.run(change(), &signers),
            End::Receipt(Status::InvalidSignature)
        );
    }
    network.ok(change(), &[ALICE, CAROL]);
    assert_eq!(network.run(message(topic, b"hi"), &[]), SUCCESS);
    let seen = info(&network, topic).unwrap();
    assert_eq!(
        (
            &*seen.memo,
            seen.admin_key,
            seen.submit_key,
            seen.sequence_number
        ),
        ("open", key(CAROL), None, 2)
    );

    network.ok(
        Data::ConsensusDeleteTopic(pb::ConsensusDeleteTopicTransactionBody {
            topic_id: topic_id(topic),
        }),
        &[CAROL],
    );
    assert_eq!(info(&network, topic), Err(Status::InvalidTopicId));
    assert_eq!(
        network.run(message(topic, b"hi"), &[]),
        End::Receipt(Status::InvalidTopicId)
    );
    let shown = network.get(&format!("topics/0.0.{topic}"));
    assert_eq!(
        (&shown["deleted"], &shown["memo"]),
        (&true.into(), &"open".into())
    );
    assert_eq!(shown["admin_key"]["_type"], "ED25519");
}

#[test]
fn without_an_admin_only_the_expiry_can_change() {
    let network = Network::new();
    let topic = create(&network, plain(), &[]);
    let expiry = info(&network, topic)
        .unwrap()
        .expiration_time
        .unwrap()
        .seconds;
    let until = |seconds| {
        update(
            topic,
            Update {
                expiration_time: Some(pb::Timestamp { seconds, nanos: 0 }),
                ..Default::default()
            },
        )
    };
    assert_eq!(network.run(until(expiry + 60), &[]), SUCCESS);
    assert_eq!(
        network.run(until(expiry), &[]),
        End::Receipt(Status::ExpirationReductionNotAllowed)
    );

    let rename = update(
        topic,
        Update {
            memo: Some("mine".into()),
            ..Default::default()
        },
    );
    let delete = Data::ConsensusDeleteTopic(pb::ConsensusDeleteTopicTransactionBody {
        topic_id: topic_id(topic),
    });
    for data in [rename, delete] {
        assert_eq!(network.run(data, &[]), End::Receipt(Status::Unauthorized));
    }
}
