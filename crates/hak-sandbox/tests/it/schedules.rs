//! Scheduled transactions.

use std::time::Duration;

use crate::network::*;
use crate::requests::*;

type Create = pb::ScheduleCreateTransactionBody;

const DAY: i64 = 86_400;

/// The schedule's number, and the id under which it runs.
fn create(network: &Network, body: Create, signers: &[i64]) -> (i64, Option<pb::TransactionId>) {
    let receipt = network
        .ok(Data::ScheduleCreate(body), signers)
        .receipt
        .unwrap();
    (
        receipt.schedule_id.unwrap().schedule_num,
        receipt.scheduled_transaction_id,
    )
}

fn expiring(network: &Network, lifetime: i64, data: Data) -> Create {
    let expiration_time = Some(pb::Timestamp {
        seconds: network.now() + lifetime,
        nanos: 0,
    });
    Create {
        expiration_time,
        wait_for_expiry: true,
        ..schedule(data)
    }
}

fn advance(network: &Network, seconds: i64) {
    network
        .sandbox
        .advance_clock(Duration::from_secs(seconds.unsigned_abs()))
        .unwrap();
}

#[test]
fn a_schedule_runs_once_with_its_last_signature() {
    let network = Network::new();
    let before = network.balance(CAROL);
    let (num, id) = create(
        &network,
        schedule(transfer(&[(ALICE, -1), (BOB, -2), (CAROL, 3)], [])),
        &[],
    );
    let sign = |signer| network.run(sign_schedule(num), &[signer]);
    assert_eq!(
        [sign(CAROL), sign(ALICE), sign(ALICE)],
        [
            Receipt(Status::NoNewValidSignatures),
            SUCCESS,
            Receipt(Status::NoNewValidSignatures)
        ]
    );
    assert_eq!(network.receipt(&id), Err(Status::ReceiptNotFound));
    assert_eq!(
        [sign(BOB), sign(BOB)],
        [SUCCESS, Receipt(Status::ScheduleAlreadyExecuted)]
    );
    assert_eq!(network.balance(CAROL), before + 3);

    assert_eq!(
        network
            .record(&id)
            .transaction_record
            .unwrap()
            .schedule_ref
            .unwrap()
            .schedule_num,
        num
    );
    let ran = network.get("transactions?account.id=1014")["transactions"][0].take();
    assert_eq!(ran["scheduled"], true);
    assert_eq!(
        network.get(&format!("schedules/{num}"))["executed_timestamp"],
        ran["consensus_timestamp"]
    );
}

#[test]
fn the_creators_signature_counts_and_a_named_payer_must_agree() {
    let network = Network::new();
    let (_, id) = create(&network, schedule(pay(OPERATOR, BOB, 1)), &[]);
    assert_eq!(network.receipt(&id).unwrap().status(), Status::Success);

    let before = network.balance(ALICE);
    let (num, id) = create(
        &network,
        Create {
            payer_account_id: account(ALICE),
            ..schedule(pay(OPERATOR, BOB, 2))
        },
        &[],
    );
    assert_eq!(network.receipt(&id), Err(Status::ReceiptNotFound));
    network.ok(sign_schedule(num), &[ALICE]);
    assert_eq!(network.balance(ALICE), before - 83_333);
}

#[test]
fn a_schedule_succeeds_even_if_its_transaction_fails() {
    let network = Network::new();
    let poor = network.new_account(plain_account());
    let (_, id) = create(&network, schedule(pay(poor, BOB, 101 * HBAR)), &[poor]);
    assert_eq!(
        network.receipt(&id).unwrap().status(),
        Status::InsufficientAccountBalance
    );
}

#[test]
fn an_identical_schedule_points_to_the_first_until_that_expires() {
    let network = Network::new();
    let terms = schedule(pay(ALICE, BOB, 1));
    let (num, id) = create(&network, terms.clone(), &[]);
    let again = network.body(
        CAROL,
        Data::ScheduleCreate(Create {
            payer_account_id: account(BOB),
            ..terms.clone()
        }),
    );
    assert_eq!(
        network.send(&again, &[]),
        Receipt(Status::IdenticalScheduleAlreadyCreated)
    );
    let receipt = network.receipt(&again.transaction_id).unwrap();
    assert_eq!(
        (
            receipt.schedule_id.unwrap().schedule_num,
            receipt.scheduled_transaction_id
        ),
        (num, id)
    );

    advance(&network, 1800);
    assert_eq!(
        network.run(sign_schedule(num), &[ALICE]),
        Receipt(Status::InvalidScheduleId)
    );
    assert_eq!(create(&network, terms, &[]).0, num + 1);
}

#[test]
fn a_long_term_schedule_runs_at_its_expiry_if_it_is_signed_and_not_deleted() {
    let network = Network::new();
    let before = network.balance(BOB);
    let terms = |amount| Create {
        admin_key: key(OPERATOR),
        ..expiring(&network, 30 * DAY, pay(ALICE, BOB, amount))
    };
    let (signed, _) = create(&network, terms(1), &[ALICE]);
    create(&network, terms(10), &[]);
    let (schedule_num, _) = create(&network, terms(100), &[ALICE]);
    let schedule_id = Some(pb::ScheduleId {
        schedule_num,
        ..Default::default()
    });
    network.ok(
        Data::ScheduleDelete(pb::ScheduleDeleteTransactionBody { schedule_id }),
        &[],
    );
    let snapshot = network.sandbox.snapshot().unwrap();

    for _ in 0..2 {
        advance(&network, 29 * DAY);
        assert_eq!(network.balance(BOB), before);
        advance(&network, 10 * DAY);
        assert_eq!(network.balance(BOB), before + 1);
        let shown = network.get(&format!("schedules/{signed}"));
        assert_eq!(shown["executed_timestamp"], shown["expiration_time"]);
        network.sandbox.restore(snapshot).unwrap();
    }
}

#[test]
fn what_cannot_be_scheduled() {
    let network = Network::new();
    let payment = || pay(ALICE, BOB, 1);
    let cases = [
        (
            Create {
                wait_for_expiry: true,
                ..schedule(payment())
            },
            Refused(Status::MissingExpiryTime),
        ),
        (
            expiring(&network, -1, payment()),
            Receipt(Status::ScheduleExpirationTimeMustBeHigherThanConsensusTime),
        ),
        (
            expiring(&network, 63 * DAY, payment()),
            Receipt(Status::ScheduleExpirationTimeTooFarInFuture),
        ),
        (
            Create {
                payer_account_id: account(NOBODY),
                ..schedule(payment())
            },
            Receipt(Status::AccountIdDoesNotExist),
        ),
        (
            Create {
                admin_key: key(CAROL),
                ..schedule(payment())
            },
            Receipt(Status::InvalidSignature),
        ),
        (
            schedule(associate(ALICE, NOBODY)),
            Receipt(Status::ScheduledTransactionNotInWhitelist),
        ),
        (
            schedule(mint(NOBODY, 1, 0)),
            Receipt(Status::UnresolvableRequiredSigners),
        ),
        (
            schedule(transfer(&[(ALICE, -1)], [])),
            Receipt(Status::InvalidAccountAmounts),
        ),
    ];
    for (body, end) in cases {
        assert_eq!(network.run(Data::ScheduleCreate(body), &[]), end);
    }
}
