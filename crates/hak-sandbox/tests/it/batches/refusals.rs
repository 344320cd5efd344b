//! Batches that run nothing.

use prost::Message;

use super::*;
use crate::requests::*;

type Edit = fn(&mut pb::TransactionBody);

fn payment(network: &Network) -> pb::TransactionBody {
    inner(network, ALICE, pay(ALICE, BOB, 1))
}

#[test]
fn a_node_checks_each_inner_transaction_and_charges_nothing() {
    let network = Network::new();
    let edits: [(Edit, Status); 8] = [
        (|it| it.batch_key = None, Status::MissingBatchKey),
        (
            |it| it.node_account_id = account(3),
            Status::InvalidNodeAccountId,
        ),
        (|it| it.node_account_id = None, Status::InvalidNodeAccountId),
        (
            |it| it.transaction_valid_duration = None,
            Status::InvalidTransactionDuration,
        ),
        (
            |it| it.transaction_id.as_mut().unwrap().nonce = 1,
            Status::TransactionIdFieldNotAllowed,
        ),
        (|it| it.transaction_fee = 1, Status::InsufficientTxFee),
        (
            |it| it.data = Some(transfer(&[(ALICE, -2), (BOB, 1)], [])),
            Status::InvalidAccountAmounts,
        ),
        (
            |it| it.data = Some(Data::Freeze(Default::default())),
            Status::NotSupported,
        ),
    ];
    for (edit, status) in edits {
        let mut bodies = [payment(&network), payment(&network)];
        edit(&mut bodies[1]);
        let end = network.send(&batch(&network, &bodies), &[]);
        assert_eq!(end, Refused(status));
    }

    let twice = vec![payment(&network); 2];
    let many: Vec<_> = (0..40).map(|_| payment(&network)).collect();
    let unsigned = envelope(payment(&network).encode_to_vec(), Vec::new());
    let holding = |bytes| {
        let transactions = vec![bytes];
        Data::AtomicBatch(pb::AtomicBatchTransactionBody { transactions })
    };
    for (data, status) in [
        (pack(&[], &[]), Status::BatchListEmpty),
        (pack(&twice, &[]), Status::BatchListContainsDuplicates),
        (pack(&many, &[]), Status::TransactionOversize),
        (holding(vec![0xff; 9]), Status::InvalidTransaction),
        (holding(Vec::new()), Status::InvalidTransactionBody),
        (
            holding(unsigned.signed_transaction_bytes),
            Status::InvalidSignature,
        ),
    ] {
        assert_eq!(network.run(data, &[ASSEMBLER]), Refused(status));
    }
    assert!(network.all("transactions", "transactions").is_empty());
}

#[test]
fn a_batch_that_breaks_a_rule_at_consensus_costs_only_its_own_payer() {
    let network = Network::new();
    let before = network.balance(ALICE);
    let held = |data| inner(&network, ALICE, data);
    let keyed = |batch_key| pb::TransactionBody {
        batch_key,
        ..payment(&network)
    };
    let scheduling = Data::ScheduleCreate(schedule(pay(ALICE, BOB, 1)));
    let nested = pack(&[payment(&network)], &[]);
    for (body, status) in [
        (keyed(key(CAROL)), Status::InvalidSignature),
        (keyed(key_list([])), Status::InvalidBatchKey),
        (held(nested), Status::BatchTransactionInBlacklist),
        (held(scheduling), Status::BatchTransactionInBlacklist),
        (held(sign_schedule(1)), Status::BatchTransactionInBlacklist),
    ] {
        let bodies = [payment(&network), body];
        let outer = batch(&network, &bodies);
        assert_eq!(network.send(&outer, &[]), Receipt(status));
        assert!(record(&network, &outer).transaction_fee > 0);
        assert_eq!(statuses(&network, &bodies), [Status::ReceiptNotFound; 2]);
    }
    assert_eq!(network.balance(ALICE), before);

    let both = batch(&network, &[payment(&network), keyed(key(CAROL))]);
    assert_eq!(network.send(&both, &[CAROL]), SUCCESS);
}

#[test]
fn a_transaction_with_a_batch_key_never_runs_on_its_own() {
    let network = Network::new();
    let before = network.balance(BOB);
    let mut body = payment(&network);
    let end = network.send(&body, &[]);
    assert_eq!(end, Refused(Status::InvalidNodeAccount));
    body.node_account_id = account(3);
    let end = network.send(&body, &[]);
    assert_eq!(end, Receipt(Status::BatchKeySetOnNonInnerTransaction));
    assert_eq!(network.balance(BOB), before);
}

#[test]
fn a_batch_takes_the_capacity_of_all_that_it_holds_or_of_none() {
    let network = Network::new();
    network.sandbox.set_throttles(true).unwrap();
    let creations = |count| {
        let create = |_| inner(&network, ALICE, Data::CryptoCreateAccount(plain_account()));
        batch(&network, &(0..count).map(create).collect::<Vec<_>>())
    };
    // One node of four saves up room for seven and a half.
    assert_eq!(network.send(&creations(8), &[]), Refused(Status::Busy));
    assert_eq!(network.send(&creations(7), &[]), SUCCESS);
}
