//! Contracts in atomic batches.

use super::*;
use crate::batches::{batch, inner, record, statuses};

const FAILED: End = End::Receipt(Status::InnerTransactionFailed);

#[test]
fn a_batch_runs_the_evm_once_and_last() {
    let network = Network::new();
    let probe = deploy(&network, probe(1));
    let run = |steps: [Data; 2]| {
        let bodies = steps.map(|data| inner(&network, ALICE, data));
        network.send(&batch(&network, &bodies), &[])
    };
    let (payment, storing) = (pay(ALICE, BOB, 1), call(probe, &store(2), 0));
    let refused = End::Refused(Status::InvalidTransactionBody);
    assert_eq!(run([storing.clone(), payment.clone()]), refused);
    assert_eq!(run([storing.clone(), storing.clone()]), refused);
    assert_eq!(stored(&network, probe), 1);
    assert_eq!(run([payment, storing]), SUCCESS);
    assert_eq!(stored(&network, probe), 2);
}

#[test]
fn a_revert_undoes_the_batch_and_its_gas_stays_paid() {
    let network = Network::new();
    let probe = deploy(&network, probe(1));
    let reverting = storeThenRevertCall { value: U256::ONE };
    let bodies = [
        inner(&network, BOB, pay(BOB, CAROL, 9)),
        inner(&network, ALICE, call(probe, &reverting, 0)),
    ];
    let before = [ALICE, CAROL].map(|num| network.balance(num));
    assert_eq!(network.send(&batch(&network, &bodies), &[]), FAILED);
    let expected = [Status::RevertedSuccess, Status::ContractRevertExecuted];
    assert_eq!(statuses(&network, &bodies), expected);
    let gas = result(&record(&network, &bodies[1])).gas_used.cast_signed();
    assert_eq!(before[0] - network.balance(ALICE), 83_333 + 71 * gas);
    assert_eq!(network.balance(CAROL), before[1]);
    let results = network.get(&format!("contracts/0.0.{probe}/results"));
    assert_eq!(results["results"][0]["result"], "CONTRACT_REVERT_EXECUTED");
}

#[test]
fn inner_transactions_and_their_children_share_fifty_records() {
    /// Creates an empty contract.
    const SPAWN: [u8; 5] = [0x5f, 0x5f, 0x5f, 0xf0, 0x50];
    let network = Network::new();
    let contracts = || network.all("contracts?limit=100", "contracts").len();
    let bodies = |children| {
        let create = Data::ContractCreateInstance(with_code(SPAWN.repeat(children)));
        [pay(ALICE, BOB, 1), create].map(|data| inner(&network, ALICE, data))
    };
    let (before, too_many) = (contracts(), bodies(49));
    assert_eq!(network.send(&batch(&network, &too_many), &[]), FAILED);
    let expected = [Status::RevertedSuccess, Status::MaxChildRecordsExceeded];
    assert_eq!(statuses(&network, &too_many), expected);
    assert_eq!(contracts(), before);
    assert_eq!(network.send(&batch(&network, &bodies(48)), &[]), SUCCESS);
    assert_eq!(contracts(), before + 49);
}
