use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;

/// The sequence numbers on every page of a list.
fn numbers(network: &Network, topic: i64, query: &str) -> Vec<i64> {
    let mut route = Some(format!("topics/0.0.{topic}/messages?{query}"));
    let mut numbers = Vec::new();
    while let Some(page) = route.map(|route| network.get(&route)) {
        numbers.extend(
            page["messages"]
                .as_array()
                .unwrap()
                .iter()
                .map(|message| message["sequence_number"].as_i64().unwrap()),
        );
        route = page["links"]["next"]
            .as_str()
            .map(|next| next.strip_prefix("/api/v1/").unwrap().to_owned());
    }
    numbers
}

#[test]
fn receipt_query_and_mirror_agree_on_the_running_hash() {
    let network = Network::new();
    let topic = create(&network, plain(), &[]);
    let mut hashes = HashSet::from([vec![0; 48]]);
    assert!(hashes.contains(&info(&network, topic).unwrap().running_hash));
    for number in 1..=3 {
        let receipt = network.ok(message(topic, b"same"), &[]).receipt.unwrap();
        assert_eq!(
            (
                receipt.topic_sequence_number,
                receipt.topic_running_hash_version
            ),
            (number, 3)
        );
        assert_eq!(
            info(&network, topic).unwrap().running_hash,
            receipt.topic_running_hash
        );
        let shown = network.get(&format!("topics/{topic}/messages/{number}"));
        assert_eq!(
            shown["running_hash"],
            BASE64_STANDARD.encode(&receipt.topic_running_hash)
        );
        assert_eq!(shown["message"], "c2FtZQ==");
        assert_eq!(shown["payer_account_id"], "0.0.1002");
        assert_eq!(
            network.get(&format!(
                "topics/messages/{}",
                shown["consensus_timestamp"].as_str().unwrap()
            )),
            shown
        );
        assert!(hashes.insert(receipt.topic_running_hash));
    }
}

#[test]
fn a_message_holds_1_to_1024_bytes() {
    let network = Network::new();
    let topic = create(&network, plain(), &[]);
    assert_eq!(
        network.run(message(topic, b""), &[]),
        End::Refused(Status::InvalidTopicMessage)
    );
    assert_eq!(
        network.run(message(topic, &[1; 1025]), &[]),
        End::Receipt(Status::MessageSizeTooLarge)
    );
    assert_eq!(network.run(message(topic, &[1; 1024]), &[]), SUCCESS);
    assert_eq!(numbers(&network, topic, ""), [1]);
}

#[test]
fn a_chunk_must_belong_to_its_first_transaction() {
    let network = Network::new();
    let topic = create(&network, plain(), &[]);
    let send = |payer, number, initial: Option<&pb::TransactionId>| {
        let mut body = network.body(payer, message(topic, b"part"));
        let initial_transaction_id = initial.cloned().or(body.transaction_id.clone());
        if let Some(Data::ConsensusSubmitMessage(submit)) = &mut body.data {
            submit.chunk_info = Some(pb::ConsensusMessageChunkInfo {
                initial_transaction_id,
                total: 2,
                number,
            });
        }
        (network.send(&body, &[]), body.transaction_id)
    };
    let (end, first) = send(ALICE, 1, None);
    assert_eq!(end, SUCCESS);
    for (payer, number, status) in [
        (ALICE, 0, Status::InvalidChunkNumber),
        (ALICE, 3, Status::InvalidChunkNumber),
        (ALICE, 1, Status::InvalidChunkTransactionId),
        (BOB, 2, Status::InvalidChunkTransactionId),
        (ALICE, 2, Status::Success),
    ] {
        assert_eq!(send(payer, number, first.as_ref()).0, End::Receipt(status));
    }
    let chunk = &network.get(&format!("topics/{topic}/messages/2"))["chunk_info"];
    assert_eq!((&chunk["number"], &chunk["total"]), (&2.into(), &2.into()));
    assert_eq!(chunk["initial_transaction_id"]["account_id"], "0.0.1003");
}

#[test]
fn the_mirror_pages_and_filters_messages() {
    let network = Network::new();
    let (topic, other) = (
        create(&network, plain(), &[]),
        create(&network, plain(), &[]),
    );
    for number in 1..=7 {
        network.ok(message(topic, format!("é{number}").as_bytes()), &[]);
        network.ok(message(other, b"noise"), &[]);
    }
    let third = network.get(&format!("topics/{topic}/messages/3"))["consensus_timestamp"]
        .as_str()
        .unwrap()
        .to_owned();
    for (query, expected) in [
        ("limit=3", &[1, 2, 3, 4, 5, 6, 7][..]),
        ("limit=2&order=desc", &[7, 6, 5, 4, 3, 2, 1]),
        (
            "limit=1&sequencenumber=gt:2&sequenceNumber=lte:5",
            &[3, 4, 5],
        ),
        ("sequencenumber=4", &[4]),
        ("sequencenumber=gt:7", &[]),
        (&format!("timestamp=lt:{third}"), &[1, 2]),
        (
            &format!("limit=2&timestamp=gte:{third}&order=desc"),
            &[7, 6, 5, 4, 3],
        ),
    ] {
        assert_eq!(numbers(&network, topic, query), expected, "{query}");
    }
    assert_eq!(
        network.get(&format!("topics/{topic}/messages?encoding=utf-8"))["messages"][0]["message"],
        "é1"
    );
    assert!(numbers(&network, NOBODY, "").is_empty());
    for (route, status) in [
        ("999999", 404),
        ("1024/messages/8", 404),
        ("1024/messages/0", 400),
        ("x/messages", 400),
        ("1024/messages?encoding=rot13", 400),
    ] {
        assert_eq!(
            network
                .rest("GET", &format!("/api/v1/topics/{route}"), "")
                .0,
            status,
            "{route}"
        );
    }
}
