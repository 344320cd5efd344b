//! The system contracts, called directly and through `contracts/src/Runner.sol`.

mod erc;
mod keys;
mod others;
mod records;
mod rollback;
mod token_service;

use alloy_primitives::Bytes;

use super::*;
use crate::requests::{self as ask, ROLES, SUPPLY};

const RUNNER: &str = include_str!("../../../../contracts/runner.hex");
const MOST_GAS: i64 = 15_000_000;
const HTS: i64 = 0x167;
const OK: i64 = 22;

sol! {
    enum Kind { Call, StaticCall, DelegateCall, Create2, Balance, CodeSize, Revert }
    struct Step { Kind kind; address to; uint256 value; bytes data; }
    struct Ending { bool succeeded; bytes output; }
    function run(Step[] steps) returns (Ending[]);

    interface Erc {
        function name() returns (string);
        function symbol() returns (string);
        function decimals() returns (uint8);
        function totalSupply() returns (uint256);
        function balanceOf(address owner) returns (uint256);
        function transfer(address to, uint256 value) returns (bool);
        function transferFrom(address from, address to, uint256 value);
        function approve(address spender, uint256 value);
        function allowance(address owner, address spender) returns (uint256);
        function ownerOf(uint256 serial) returns (address);
        function tokenURI(uint256 serial) returns (string);
        function getApproved(uint256 serial) returns (address);
        function setApprovalForAll(address operator, bool approved);
        function isApprovedForAll(address owner, address operator) returns (bool);
        function associate() returns (int64);
        function dissociate() returns (int64);
        function isAssociated() returns (bool);
    }

    struct Amount { address account; int64 amount; bool isApproval; }
    struct Nft { address from; address to; int64 serial; bool isApproval; }
    struct HbarList { Amount[] transfers; }
    struct TokenList { address token; Amount[] transfers; Nft[] nfts; }
    function cryptoTransfer(HbarList hbar, TokenList[] tokens);
    function transferToken(address token, address from, address to, int64 amount);
    function associateToken(address account, address token);
    function mintToken(address token, int64 amount, bytes[] metadata);
}

/// Call data from a signature, so that the selector is not the sandbox's own idea of it.
macro_rules! abi {
    ($signature:literal $(, $argument:expr)*) => {
        [
            &alloy_primitives::keccak256($signature)[..4],
            &($($argument,)*).abi_encode_params(),
        ]
        .concat()
    };
}
use abi;

fn n(number: i64) -> U256 {
    U256::from(number)
}

fn step(kind: Kind, to: Address, data: Vec<u8>) -> Step {
    Step {
        kind,
        to,
        value: U256::ZERO,
        data: data.into(),
    }
}

fn to(callee: i64, function: &impl SolCall) -> Step {
    step(Kind::Call, long_zero(callee), function.abi_encode())
}

fn hts(data: Vec<u8>) -> Step {
    step(Kind::Call, long_zero(HTS), data)
}

fn paying(receiver: Address, tinybars: i64) -> Step {
    Step {
        value: n(tinybars),
        ..step(Kind::Call, receiver, Vec::new())
    }
}

fn reverting() -> Step {
    step(Kind::Revert, Address::ZERO, Vec::new())
}

fn nested(kind: Kind, runner: i64, steps: Vec<Step>) -> Step {
    step(kind, long_zero(runner), runCall { steps }.abi_encode())
}

fn send_erc(token: i64, receiver: Address, amount: i64) -> Step {
    let function = Erc::transferCall {
        to: receiver,
        value: n(amount),
    };
    to(token, &function)
}

fn send_classic(token: i64, from: Address, receiver: Address, amount: i64) -> Step {
    let function = transferTokenCall {
        token: long_zero(token),
        from,
        to: receiver,
        amount,
    };
    to(HTS, &function)
}

fn send_hbar(from: Address, receiver: Address, tinybars: i64) -> Step {
    let entry = |(account, amount)| Amount {
        account,
        amount,
        isApproval: false,
    };
    let transfers = [(from, -tinybars), (receiver, tinybars)].map(entry).into();
    let function = cryptoTransferCall {
        hbar: HbarList { transfers },
        tokens: Vec::new(),
    };
    to(HTS, &function)
}

fn runner_code(steps: Vec<Step>) -> Vec<u8> {
    [hex::decode(RUNNER).unwrap(), steps.abi_encode()].concat()
}

/// With 1,000 tinybars and unlimited automatic associations.
fn new_runner(network: &Network) -> i64 {
    let body = Create {
        max_automatic_token_associations: -1,
        initial_balance: 1000,
        ..with_code(runner_code(Vec::new()))
    };
    deploy(network, body)
}

/// A network, a token, and a runner that holds 100 of it.
fn funded_runner() -> (Network, i64, i64) {
    let network = Network::new();
    let (token, runner) = (network.new_token(ask::fungible()), new_runner(&network));
    network.ok(ask::give(token, OPERATOR, runner, 100), &[]);
    (network, token, runner)
}

/// The step as a transaction of its own.
fn directly(step: Step) -> Data {
    Data::ContractCall(pb::ContractCallTransactionBody {
        contract_id: Some(pb::ContractId {
            contract: Some(pb::contract_id::Contract::EvmAddress(step.to.to_vec())),
            ..Default::default()
        }),
        gas: MOST_GAS,
        amount: step.value.to(),
        function_parameters: step.data.into(),
    })
}

fn through(runner: i64, steps: Vec<Step>) -> Data {
    directly(nested(Kind::Call, runner, steps))
}

/// What a transaction came to.
struct Ran {
    record: pb::TransactionRecord,
    children: Vec<pb::TransactionRecord>,
}

#[track_caller]
fn transact(network: &Network, payer: i64, data: Data, signers: &[i64]) -> Ran {
    let body = network.body(payer, data);
    let end = network.send(&body, signers);
    assert!(matches!(end, End::Receipt(_)), "{end:?}");
    let reply = network.record(&body.transaction_id);
    Ran {
        record: reply.transaction_record.unwrap(),
        children: reply.child_transaction_records,
    }
}

#[track_caller]
fn perform(network: &Network, runner: i64, steps: Vec<Step>) -> Ran {
    transact(network, OPERATOR, through(runner, steps), &[])
}

#[track_caller]
fn act(network: &Network, payer: i64, step: Step) -> Ran {
    transact(network, payer, directly(step), &[])
}

fn status_of(record: &pb::TransactionRecord) -> Status {
    record.receipt.as_ref().unwrap().status()
}

fn first_word(output: &[u8]) -> i64 {
    i64::abi_decode(&output[..32]).unwrap()
}

impl Ran {
    fn status(&self) -> Status {
        status_of(&self.record)
    }

    fn output(&self) -> &[u8] {
        &result(&self.record).contract_call_result
    }

    #[track_caller]
    fn code(&self) -> i64 {
        assert_eq!(self.status(), Status::Success);
        first_word(self.output())
    }

    #[track_caller]
    fn endings(&self) -> Vec<Ending> {
        assert_eq!(self.status(), Status::Success);
        runCall::abi_decode_returns(self.output()).unwrap()
    }

    /// The first word that each step returned. None may have failed.
    #[track_caller]
    fn codes(&self) -> Vec<i64> {
        let endings = self.endings();
        assert!(endings.iter().all(|ending| ending.succeeded));
        endings.iter().map(|it| first_word(&it.output)).collect()
    }

    #[track_caller]
    fn successes(&self) -> Vec<bool> {
        self.endings().iter().map(|it| it.succeeded).collect()
    }

    fn child_statuses(&self) -> Vec<Status> {
        self.children.iter().map(status_of).collect()
    }

    fn logs(&self) -> &[pb::ContractLoginfo] {
        &result(&self.record).log_info
    }

    fn on_mirror(&self, network: &Network, route: &str) -> Value {
        let id = self.record.transaction_id.clone().unwrap();
        let (payer, start) = (account_num(&id.account_id), id.transaction_valid_start);
        let pb::Timestamp { seconds, nanos } = start.unwrap();
        network.get(&route.replace("{}", &format!("0.0.{payer}-{seconds}-{nanos:09}")))
    }
}
