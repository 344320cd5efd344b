use alloy_primitives::B256;
use alloy_sol_types::{Revert, SolError};

use super::*;

const GAS_PRICE: u64 = 71;
const BASE_FEE: u64 = 83_333;

fn forward(to: Address, tinybars: i64) -> forwardCall {
    forwardCall {
        to,
        value: U256::from(tinybars),
        data: Default::default(),
    }
}

pub(super) fn local_call(network: &Network, to: i64, function: &impl SolCall) -> (Status, Vec<u8>) {
    let query = pb::ContractCallLocalQuery {
        header: network.free_header(),
        contract_id: contract(to),
        gas: 100_000,
        function_parameters: function.abi_encode(),
        ..Default::default()
    };
    let pb::response::Response::ContractCallLocal(reply) =
        network.query(pb::query::Query::ContractCallLocal(query))
    else {
        panic!("not a call")
    };
    (
        reply.header.unwrap().node_transaction_precheck_code(),
        reply
            .function_result
            .unwrap_or_default()
            .contract_call_result,
    )
}

#[test]
fn a_contract_sees_tinybars_and_the_senders_alias() {
    let network = Network::new();
    let probe = deploy(&network, probe(1));
    let seen = execute(&network, probe, &contextCall {}, 5);
    assert_eq!(
        (seen.sender, seen.value.to(), seen.chain.to()),
        (alias(OPERATOR), 5, 298)
    );
    assert!((network.now() - 60..=network.now()).contains(&seen.time.to()));
    assert_eq!(network.balance(probe), 5);
    assert_eq!(
        execute(
            &network,
            probe,
            &balanceOfCall {
                account: alias(ALICE)
            },
            0
        ),
        U256::from(network.balance(ALICE))
    );

    let body = network.body(CAROL, call(probe, &contextCall {}, 0));
    assert_eq!(network.send(&body, &[]), SUCCESS);
    let record = network
        .record(&body.transaction_id)
        .transaction_record
        .unwrap();
    assert_eq!(
        contextCall::abi_decode_returns(&result(&record).contract_call_result)
            .unwrap()
            .sender,
        long_zero(CAROL)
    );
}

#[test]
fn a_revert_keeps_nothing_but_the_gas() {
    let network = Network::new();
    let probe = deploy(&network, probe(1));
    let before = network.balance(OPERATOR);
    let body = network.body(
        OPERATOR,
        call(
            probe,
            &storeThenRevertCall {
                value: U256::from(2),
            },
            HBAR,
        ),
    );
    assert_eq!(
        network.send(&body, &[]),
        End::Receipt(Status::ContractRevertExecuted)
    );

    let record = network
        .record(&body.transaction_id)
        .transaction_record
        .unwrap();
    let result = result(&record);
    let data = hex::decode(result.error_message.strip_prefix("0x").unwrap()).unwrap();
    assert_eq!(Revert::abi_decode(&data).unwrap().reason, "changed my mind");
    assert!((21_000..50_000).contains(&result.gas_used));
    assert_eq!(
        record.transaction_fee,
        BASE_FEE + result.gas_used * GAS_PRICE
    );
    assert_eq!(
        network.balance(OPERATOR),
        before - record.transaction_fee.cast_signed()
    );
    assert_eq!((stored(&network, probe), network.balance(probe)), (1, 0));
}

#[test]
fn gas_and_value_are_checked() {
    let network = Network::new();
    let probe = deploy(&network, probe(1));
    for (gas, amount, end) in [
        (-1, 0, End::Refused(Status::InsufficientGas)),
        (20_000, 0, End::Refused(Status::InsufficientGas)),
        (15_000_001, 0, End::Refused(Status::MaxGasLimitExceeded)),
        (
            50_000,
            i64::MAX,
            End::Refused(Status::InsufficientPayerBalance),
        ),
        (50_000, -1, End::Receipt(Status::ContractNegativeValue)),
        (50_000, 0, End::Receipt(Status::InsufficientGas)),
    ] {
        let body = pb::ContractCallTransactionBody {
            gas,
            amount,
            ..call_body(probe, &spinCall {})
        };
        assert_eq!(
            network.run(Data::ContractCall(body), &[]),
            end,
            "{gas} {amount}"
        );
    }
    let bad_opcode = Data::ContractCreateInstance(with_code(vec![0xfe]));
    assert_eq!(
        network.run(bad_opcode, &[]),
        End::Receipt(Status::ContractExecutionException)
    );
}

#[test]
fn calling_nothing_succeeds_but_paying_it_does_not() {
    let network = Network::new();
    assert_eq!(network.run(call(NOBODY, &store(1), 0), &[]), SUCCESS);
    assert_eq!(
        network.run(call(NOBODY, &store(1), 1), &[]),
        End::Receipt(Status::InvalidAliasKey)
    );
    assert_eq!(
        local_call(&network, NOBODY, &storedCall {}).0,
        Status::InvalidContractId
    );
}

#[test]
fn a_contract_pays_accounts_and_makes_a_hollow_one() {
    let network = Network::new();
    let probe = deploy(
        &network,
        Create {
            initial_balance: 10,
            ..probe(1)
        },
    );
    let before = [ALICE, CAROL].map(|num| network.balance(num));
    for (to, succeeds) in [
        (alias(ALICE), true),
        (long_zero(CAROL), true),
        (alias(5000), true),
        (long_zero(NOBODY), false),
        (long_zero(98), false),
    ] {
        assert_eq!(
            execute(&network, probe, &forward(to, 2), 0).succeeded,
            succeeds,
            "{to}"
        );
    }
    assert!(!execute(&network, probe, &forward(alias(ALICE), 5), 0).succeeded);
    assert_eq!([ALICE, CAROL].map(|num| network.balance(num) - 2), before);
    assert_eq!(network.balance(probe), 4);
    let hollow = network.get(&format!("accounts/{}", alias(5000)));
    assert_eq!(
        (&hollow["balance"]["balance"], &hollow["key"]),
        (&json!(2), &Value::Null)
    );
}

#[test]
fn a_child_contract_has_a_number_and_an_ethereum_address() {
    let network = Network::new();
    let probe = deploy(&network, probe(1));
    let body = network.body(OPERATOR, call(probe, &spawnCall {}, 7));
    assert_eq!(network.send(&body, &[]), SUCCESS);
    let records = network.record(&body.transaction_id);
    let child = contract_num(
        &records.child_transaction_records[0]
            .receipt
            .as_ref()
            .unwrap()
            .contract_id,
    );
    assert_eq!((child, network.balance(child)), (probe + 1, 7));
    assert_eq!(
        network.get(&format!("contracts/{}", long_zero(probe).create(1)))["contract_id"],
        format!("0.0.{child}")
    );
    assert_eq!(
        execute(&network, probe, &spawnCall {}, 0),
        long_zero(probe).create(2)
    );

    let at_salt = spawnAtCall {
        salt: B256::repeat_byte(1),
    };
    let address = read(&network, long_zero(probe), &at_salt);
    execute(&network, probe, &forward(address, 3), 3);
    let hollow = network.get(&format!("accounts/{address}"))["account"].clone();
    assert_eq!(execute(&network, probe, &at_salt, 0), address);
    assert_eq!(
        network.get(&format!("contracts/{address}"))["contract_id"],
        hollow
    );
    assert_eq!(
        network.run(call(probe, &at_salt, 0), &[]),
        End::Receipt(Status::ContractRevertExecuted)
    );
}

#[test]
fn self_destruction_never_burns_hbar() {
    let network = Network::new();
    // PUSH20 heir, SELFDESTRUCT; and ADDRESS, SELFDESTRUCT.
    let leave_to_alice = [&[0x73][..], alias(ALICE).as_slice(), &[0xff]].concat();
    let before = network.balance(ALICE);
    let gone = deploy(
        &network,
        Create {
            initial_balance: 9,
            ..with_code(leave_to_alice)
        },
    );
    assert_eq!(network.balance(ALICE), before + 9);
    assert_eq!(network.get(&format!("contracts/{gone}"))["deleted"], true);
    let leave_to_self = Create {
        initial_balance: 9,
        ..with_code(vec![0x30, 0xff])
    };
    assert_eq!(
        network.run(Data::ContractCreateInstance(leave_to_self), &[]),
        End::Receipt(Status::ObtainerSameContractId)
    );
}

#[test]
fn a_query_reads_and_cannot_write() {
    let network = Network::new();
    let probe = deploy(&network, probe(4));
    assert_eq!(
        local_call(&network, probe, &storedCall {}),
        (Status::Ok, 4_u64.abi_encode())
    );
    assert_eq!(
        local_call(&network, probe, &store(5)).0,
        Status::LocalCallModificationException
    );
    assert_eq!(stored(&network, probe), 4);
}

#[test]
fn ethereum_transactions_are_not_supported() {
    let network = Network::new();
    assert_eq!(
        network.run(Data::EthereumTransaction(Default::default()), &[]),
        End::Refused(Status::NotSupported)
    );
}
