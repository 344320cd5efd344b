//! The mirror node's gRPC stream of messages.

use hak_proto::mirror::{ConsensusTopicQuery, ConsensusTopicResponse};
use hak_sandbox::{ServeOptions, Server};
use tonic::{Code, Streaming};

use super::*;

type Messages = Streaming<ConsensusTopicResponse>;

async fn subscribe(server: &Server, query: ConsensusTopicQuery) -> Result<Messages, Code> {
    let address = server.nodes().into_keys().next().unwrap();
    let method = "/com.hedera.mirror.api.proto.ConsensusService/subscribeTopic";
    crate::clients::stream(&address, method, query)
        .await
        .map_err(|status| status.code())
}

async fn next(messages: &mut Messages) -> Result<Option<Vec<u8>>, Code> {
    let next = messages.message().await.map_err(|status| status.code())?;
    Ok(next.map(|next| next.message))
}

fn from_the_start(topic: i64) -> ConsensusTopicQuery {
    ConsensusTopicQuery {
        topic_id: topic_id(topic),
        consensus_start_time: Some(pb::Timestamp::default()),
        ..Default::default()
    }
}

#[tokio::test]
async fn it_gives_the_past_then_what_comes_up_to_its_limit() {
    let network = Network::new();
    let server = network
        .sandbox
        .serve(ServeOptions::free_ports())
        .await
        .unwrap();
    let topic = create(&network, plain(), &[]);
    network.ok(message(topic, b"past"), &[]);
    let mut messages = subscribe(
        &server,
        ConsensusTopicQuery {
            limit: 2,
            ..from_the_start(topic)
        },
    )
    .await
    .unwrap();
    assert_eq!(next(&mut messages).await, Ok(Some(b"past".to_vec())));
    network.ok(message(topic, b"live"), &[]);
    network.ok(message(topic, b"too many"), &[]);
    assert_eq!(next(&mut messages).await, Ok(Some(b"live".to_vec())));
    assert_eq!(next(&mut messages).await, Ok(None));
}

#[tokio::test]
async fn it_starts_at_the_present_and_ends_before_its_end_time() {
    let network = Network::new();
    let server = network
        .sandbox
        .serve(ServeOptions::free_ports())
        .await
        .unwrap();
    let topic = create(&network, plain(), &[]);
    network.ok(message(topic, b"before"), &[]);
    let mut present = subscribe(
        &server,
        ConsensusTopicQuery {
            topic_id: topic_id(topic),
            ..Default::default()
        },
    )
    .await
    .unwrap();
    let consensus_end_time = network
        .ok(message(topic, b"after"), &[])
        .consensus_timestamp;
    assert_eq!(next(&mut present).await, Ok(Some(b"after".to_vec())));

    let mut bounded = subscribe(
        &server,
        ConsensusTopicQuery {
            consensus_end_time,
            ..from_the_start(topic)
        },
    )
    .await
    .unwrap();
    assert_eq!(next(&mut bounded).await, Ok(Some(b"before".to_vec())));
    assert_eq!(next(&mut bounded).await, Ok(None));
}

#[tokio::test]
async fn it_refuses_an_unknown_topic_and_an_empty_span() {
    let network = Network::new();
    let server = network
        .sandbox
        .serve(ServeOptions::free_ports())
        .await
        .unwrap();
    let empty = ConsensusTopicQuery {
        consensus_end_time: Some(pb::Timestamp::default()),
        ..from_the_start(create(&network, plain(), &[]))
    };
    for (query, code) in [
        (from_the_start(NOBODY), Code::NotFound),
        (empty, Code::InvalidArgument),
        (ConsensusTopicQuery::default(), Code::InvalidArgument),
    ] {
        assert_eq!(subscribe(&server, query).await.err(), Some(code));
    }
}
