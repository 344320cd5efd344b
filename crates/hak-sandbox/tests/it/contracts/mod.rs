//! The contract service, with `contracts/src/Probe.sol` and the two factories.

mod batches;
mod calls;
mod factories;
mod lifecycle;
mod mirror;
mod random;
mod system;

use alloy_primitives::{Address, U256};
use alloy_sol_types::{SolCall, SolValue, sol};
use serde_json::{Value, json};

use crate::network::*;

const PROBE: &str = include_str!("../../../contracts/probe.hex");
const GAS: i64 = 3_000_000;

sol! {
    function stored() returns (uint256);
    function store(uint256 value);
    function storeThenRevert(uint256 value);
    function context() returns (address sender, uint256 value, uint256 chain, uint256 time);
    function balanceOf(address account) returns (uint256);
    function forward(address to, uint256 value, bytes data) returns (bool succeeded, bytes output);
    function spawn() returns (address);
    function spawnAt(bytes32 salt) returns (address);
    function spin();
}

type Create = pb::ContractCreateTransactionBody;

fn contract(num: i64) -> Option<pb::ContractId> {
    Some(pb::ContractId {
        contract: Some(pb::contract_id::Contract::ContractNum(num)),
        ..Default::default()
    })
}

fn contract_num(id: &Option<pb::ContractId>) -> i64 {
    let Some(pb::contract_id::Contract::ContractNum(num)) = id.clone().unwrap().contract else {
        panic!("{id:?}")
    };
    num
}

fn long_zero(num: i64) -> Address {
    Address::left_padding_from(&num.to_be_bytes())
}

fn alias(signer: i64) -> Address {
    Address::from_slice(&Secret(signer).address())
}

fn with_code(initcode: Vec<u8>) -> Create {
    Create {
        initcode_source: Some(
            pb::contract_create_transaction_body::InitcodeSource::Initcode(initcode),
        ),
        gas: GAS,
        auto_renew_period: Some(pb::Duration { seconds: 7_776_000 }),
        ..Default::default()
    }
}

fn probe_code(first: u64) -> Vec<u8> {
    [hex::decode(PROBE).unwrap(), first.abi_encode()].concat()
}

fn probe(first: u64) -> Create {
    with_code(probe_code(first))
}

fn deploy(network: &Network, body: Create) -> i64 {
    contract_num(
        &network
            .ok(Data::ContractCreateInstance(body), &[])
            .receipt
            .unwrap()
            .contract_id,
    )
}

fn call_body(to: i64, function: &impl SolCall) -> pb::ContractCallTransactionBody {
    pb::ContractCallTransactionBody {
        contract_id: contract(to),
        gas: GAS,
        amount: 0,
        function_parameters: function.abi_encode(),
    }
}

fn call(to: i64, function: &impl SolCall, amount: i64) -> Data {
    Data::ContractCall(pb::ContractCallTransactionBody {
        amount,
        ..call_body(to, function)
    })
}

fn store(value: u64) -> storeCall {
    storeCall {
        value: U256::from(value),
    }
}

fn result(record: &pb::TransactionRecord) -> &pb::ContractFunctionResult {
    use pb::transaction_record::Body::{ContractCallResult, ContractCreateResult};
    let (ContractCallResult(result) | ContractCreateResult(result)) = record.body.as_ref().unwrap();
    result
}

/// What a function returns in a transaction that the operator pays for.
#[track_caller]
fn execute<F: SolCall>(network: &Network, to: i64, function: &F, amount: i64) -> F::Return {
    F::abi_decode_returns(
        &result(&network.ok(call(to, function, amount), &[])).contract_call_result,
    )
    .unwrap()
}

fn simulate(network: &Network, request: &Value) -> (u16, Value) {
    network.rest("POST", "/api/v1/contracts/call", &request.to_string())
}

fn request(to: Address, function: &impl SolCall) -> Value {
    json!({ "to": to.to_string(), "data": format!("0x{}", hex::encode(function.abi_encode())) })
}

/// What a function returns on the mirror node.
#[track_caller]
fn read<F: SolCall>(network: &Network, to: Address, function: &F) -> F::Return {
    let (status, reply) = simulate(network, &request(to, function));
    assert_eq!(status, 200, "{reply}");
    F::abi_decode_returns(&hex::decode(&reply["result"].as_str().unwrap()[2..]).unwrap()).unwrap()
}

fn stored(network: &Network, probe: i64) -> u64 {
    read(network, long_zero(probe), &storedCall {}).to()
}

/// A call that changes storage and leaves a log.
pub(crate) fn store_in_new_probe(network: &Network) {
    network.ok(call(deploy(network, probe(1)), &store(2), 0), &[]);
}
