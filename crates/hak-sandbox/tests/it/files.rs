//! The file service.

use prost::Message;

use crate::network::*;

pub(crate) fn create(network: &Network, owners: &[i64], contents: &[u8]) -> Option<pb::FileId> {
    let body = pb::FileCreateTransactionBody {
        keys: Some(pb::KeyList {
            keys: owners.iter().copied().filter_map(key).collect(),
        }),
        contents: contents.to_vec(),
        expiration_time: Some(pb::Timestamp {
            seconds: network.now() + 7_776_000,
            nanos: 0,
        }),
        ..Default::default()
    };
    network
        .ok(Data::FileCreate(body), owners)
        .receipt
        .unwrap()
        .file_id
}

pub(crate) fn append(file_id: Option<pb::FileId>, contents: &[u8]) -> Data {
    Data::FileAppend(pb::FileAppendTransactionBody {
        file_id,
        contents: contents.to_vec(),
    })
}

fn delete(file_id: Option<pb::FileId>) -> Data {
    Data::FileDelete(pb::FileDeleteTransactionBody { file_id })
}

pub(crate) fn numbered(file_num: i64) -> Option<pb::FileId> {
    Some(pb::FileId {
        file_num,
        ..Default::default()
    })
}

pub(crate) fn contents(network: &Network, file_id: Option<pb::FileId>) -> Result<Vec<u8>, Status> {
    let query = pb::FileGetContentsQuery {
        header: network.free_header(),
        file_id,
    };
    let pb::response::Response::FileGetContents(reply) =
        network.query(pb::query::Query::FileGetContents(query))
    else {
        panic!("not a file")
    };
    reply
        .file_contents
        .map(|file| file.contents)
        .ok_or(reply.header.unwrap().node_transaction_precheck_code())
}

#[test]
fn all_owners_sign_a_change_and_any_one_a_deletion() {
    let network = Network::new();
    let file_id = create(&network, &[ALICE, CAROL], b"one");
    assert_eq!(
        network.run(append(file_id, b" two"), &[ALICE]),
        End::Receipt(Status::InvalidSignature)
    );
    network.ok(append(file_id, b" two"), &[ALICE, CAROL]);
    assert_eq!(contents(&network, file_id).unwrap(), b"one two");

    let update = pb::FileUpdateTransactionBody {
        file_id,
        contents: b"three".to_vec(),
        memo: Some("new".into()),
        ..Default::default()
    };
    network.ok(Data::FileUpdate(update), &[ALICE, CAROL]);
    assert_eq!(contents(&network, file_id).unwrap(), b"three");

    assert_eq!(
        network.run(delete(file_id), &[]),
        End::Receipt(Status::InvalidSignature)
    );
    network.ok(delete(file_id), &[CAROL]);
    assert_eq!(
        network.run(append(file_id, b"!"), &[ALICE, CAROL]),
        End::Receipt(Status::FileDeleted)
    );
    let query = pb::FileGetInfoQuery {
        header: network.free_header(),
        file_id,
    };
    let pb::response::Response::FileGetInfo(reply) =
        network.query(pb::query::Query::FileGetInfo(query))
    else {
        panic!("not a file")
    };
    let info = reply.file_info.unwrap();
    assert_eq!((info.deleted, info.size, &*info.memo), (true, 0, "new"));
}

#[test]
fn a_file_without_owners_never_changes() {
    let network = Network::new();
    let file = create(&network, &[], b"fixed");
    for data in [append(file, b"!"), delete(file)] {
        assert_eq!(network.run(data, &[]), End::Receipt(Status::Unauthorized));
    }
    assert_eq!(
        network.run(append(numbered(NOBODY), b"!"), &[]),
        End::Receipt(Status::InvalidFileId)
    );
    assert_eq!(
        contents(&network, numbered(NOBODY)),
        Err(Status::InvalidFileId)
    );
}

#[test]
fn system_files_can_only_be_read() {
    let network = Network::new();
    let rates = pb::ExchangeRateSet::decode(&*contents(&network, numbered(112)).unwrap()).unwrap();
    let rate = rates.current_rate.unwrap();
    assert_eq!(rate.cent_equiv / rate.hbar_equiv, 12);
    let book = pb::NodeAddressBook::decode(&*contents(&network, numbered(102)).unwrap()).unwrap();
    assert_eq!(book.node_address.len(), network.sandbox.nodes().len());
    assert_eq!(
        network.run(append(numbered(112), b"!"), &[]),
        End::Refused(Status::AuthorizationFailed)
    );
    assert_eq!(
        network.run(delete(numbered(112)), &[]),
        End::Refused(Status::EntityNotAllowedToDelete)
    );
}
