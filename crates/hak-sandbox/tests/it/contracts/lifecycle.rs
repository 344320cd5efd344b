use pb::contract_create_transaction_body::InitcodeSource;
use pb::contract_delete_transaction_body::Obtainers;
use pb::contract_update_transaction_body::MemoField;

use super::*;
use crate::files;

fn from_file(file: Option<pb::FileId>) -> Create {
    Create {
        initcode_source: file.map(InitcodeSource::FileId),
        constructor_parameters: 8_u64.abi_encode(),
        ..probe(0)
    }
}

fn info(network: &Network, num: i64) -> pb::contract_get_info_response::ContractInfo {
    let query = pb::ContractGetInfoQuery {
        header: network.free_header(),
        contract_id: contract(num),
    };
    let pb::response::Response::ContractGetInfo(reply) =
        network.query(pb::query::Query::ContractGetInfo(query))
    else {
        panic!("not a contract")
    };
    reply.contract_info.unwrap()
}

fn bytecode(network: &Network, num: i64) -> (Status, Vec<u8>) {
    let query = pb::ContractGetBytecodeQuery {
        header: network.free_header(),
        contract_id: contract(num),
    };
    let pb::response::Response::ContractGetBytecodeResponse(reply) =
        network.query(pb::query::Query::ContractGetBytecode(query))
    else {
        panic!("not bytecode")
    };
    (
        reply.header.unwrap().node_transaction_precheck_code(),
        reply.bytecode,
    )
}

fn rename(num: i64) -> Data {
    let memo_field = Some(MemoField::MemoWrapper("renamed".into()));
    Data::ContractUpdateInstance(pb::ContractUpdateTransactionBody {
        contract_id: contract(num),
        memo_field,
        ..Default::default()
    })
}

fn delete(num: i64, heir: Option<i64>) -> Data {
    let obtainers = heir.and_then(account).map(Obtainers::TransferAccountId);
    Data::ContractDeleteInstance(pb::ContractDeleteTransactionBody {
        contract_id: contract(num),
        obtainers,
        ..Default::default()
    })
}

#[test]
fn code_comes_from_a_file_of_hex() {
    let network = Network::new();
    let (head, tail) = PROBE.as_bytes().split_at(1001);
    let file = files::create(&network, &[OPERATOR], head);
    network.ok(files::append(file, tail), &[]);
    let probe = deploy(&network, from_file(file));
    assert_eq!(stored(&network, probe), 8);

    let (status, code) = bytecode(&network, probe);
    assert_eq!(status, Status::Ok);
    assert!(code.len() > 100 && PROBE.ends_with(&hex::encode(&code)));
    let shown = network.get(&format!("contracts/0.0.{probe}"));
    assert_eq!(
        shown["runtime_bytecode"],
        format!("0x{}", hex::encode(code))
    );
    assert_eq!(shown["file_id"], format!("0.0.{}", file.unwrap().file_num));
    assert_eq!(info(&network, probe).storage, 64);
}

#[test]
fn a_failed_creation_leaves_no_contract() {
    let network = Network::new();
    let file = |text: &[u8]| from_file(files::create(&network, &[], text));
    for (body, status) in [
        (with_code(Vec::new()), Status::ContractBytecodeEmpty),
        (from_file(None), Status::InvalidFileId),
        (file(b""), Status::ContractFileEmpty),
        (file(b"not hex"), Status::ErrorDecodingBytestring),
        (probe(13), Status::ContractRevertExecuted),
        (
            Create {
                gas: 60_000,
                ..probe(1)
            },
            Status::InsufficientGas,
        ),
        (
            Create {
                admin_key: key(ALICE),
                ..probe(1)
            },
            Status::InvalidSignature,
        ),
        (
            Create {
                initial_balance: -1,
                ..probe(1)
            },
            Status::ContractNegativeValue,
        ),
    ] {
        assert_eq!(
            network.run(Data::ContractCreateInstance(body), &[]),
            End::Receipt(status)
        );
    }
    assert_eq!(
        network.get("contracts")["contracts"][0]["contract_id"],
        "0.0.1013"
    );
}

#[test]
fn only_an_admin_changes_or_deletes_a_contract() {
    let network = Network::new();
    let fixed = deploy(&network, probe(1));
    for data in [rename(fixed), delete(fixed, Some(BOB))] {
        assert_eq!(
            network.run(data, &[]),
            End::Receipt(Status::ModifyingImmutableContract)
        );
    }

    let owned = deploy(
        &network,
        Create {
            admin_key: key(OPERATOR),
            initial_balance: 6,
            ..probe(1)
        },
    );
    assert_eq!(
        network.send(&network.body(ALICE, rename(owned)), &[]),
        End::Receipt(Status::InvalidSignature)
    );
    network.ok(rename(owned), &[]);
    assert_eq!(
        network.run(delete(owned, None), &[]),
        End::Receipt(Status::ObtainerRequired)
    );
    let before = network.balance(BOB);
    network.ok(delete(owned, Some(BOB)), &[]);
    assert_eq!(network.balance(BOB), before + 6);

    let seen = info(&network, owned);
    assert_eq!(
        (seen.deleted, &*seen.memo, seen.balance),
        (true, "renamed", 0)
    );
    assert_eq!(bytecode(&network, owned).0, Status::ContractDeleted);
    assert!(
        result(&network.ok(call(owned, &storedCall {}, 0), &[]))
            .contract_call_result
            .is_empty()
    );
    assert_eq!(
        network.get(&format!("contracts/{owned}"))["obtainer_id"],
        "0.0.1004"
    );
}

#[test]
fn an_expiry_is_checked_for_range_first_except_the_lowest() {
    let network = Network::new();
    let num = deploy(&network, probe(1));
    let expiry = || info(&network, num).expiration_time.unwrap().seconds;
    let current = expiry();
    for (seconds, status) in [
        (i64::MAX, Status::InvalidExpirationTime),
        (i64::MIN + 1, Status::InvalidExpirationTime),
        (i64::MIN, Status::ExpirationReductionNotAllowed),
        (current - 1, Status::ExpirationReductionNotAllowed),
        (current + 1, Status::Success),
    ] {
        let update = Data::ContractUpdateInstance(pb::ContractUpdateTransactionBody {
            contract_id: contract(num),
            expiration_time: Some(pb::Timestamp { seconds, nanos: 0 }),
            ..Default::default()
        });
        assert_eq!(network.run(update, &[]), End::Receipt(status), "{seconds}");
    }
    assert_eq!(expiry(), current + 1);
}
