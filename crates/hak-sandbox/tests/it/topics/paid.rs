use super::*;

fn hbar(amount: i64) -> pb::FixedFee {
    pb::FixedFee {
        amount,
        denominating_token_id: None,
    }
}

fn fee(fixed: pb::FixedFee, collector: i64) -> pb::FixedCustomFee {
    pb::FixedCustomFee {
        fixed_fee: Some(fixed),
        fee_collector_account_id: account(collector),
    }
}

fn send_within(network: &Network, topic: i64, limited: i64, fees: &[pb::FixedFee]) -> End {
    let mut body = network.body(OPERATOR, message(topic, b"paid"));
    body.max_custom_fees = vec![pb::CustomFeeLimit {
        account_id: account(limited),
        fees: fees.to_vec(),
    }];
    network.send(&body, &[])
}

#[test]
fn a_sender_pays_unless_exempt() {
    let network = Network::new();
    let topic = create(
        &network,
        Create {
            custom_fees: vec![fee(hbar(HBAR), BOB)],
            fee_exempt_key_list: vec![key(CAROL).unwrap()],
            ..plain()
        },
        &[],
    );
    let before = network.balance(BOB);
    let record = network.ok(message(topic, b"paid"), &[]);
    assert_eq!(record.assessed_custom_fees[0].amount, HBAR);
    assert!(
        network
            .ok(message(topic, b"free"), &[CAROL])
            .assessed_custom_fees
            .is_empty()
    );
    assert_eq!(network.balance(BOB), before + HBAR);
    let shown = &network.get(&format!("topics/{topic}"))["custom_fees"]["fixed_fees"][0];
    assert_eq!(
        (&shown["amount"], &shown["collector_account_id"]),
        (&HBAR.into(), &"0.0.1004".into())
    );
}

#[test]
fn a_limit_bounds_the_sum_of_the_fees() {
    let network = Network::new();
    let topic = create(
        &network,
        Create {
            custom_fees: vec![fee(hbar(3), ALICE), fee(hbar(4), BOB)],
            ..plain()
        },
        &[],
    );
    let before = network.balance(BOB);
    for (limited, fees, end) in [
        (
            OPERATOR,
            &[hbar(6)][..],
            End::Receipt(Status::MaxCustomFeeLimitExceeded),
        ),
        (ALICE, &[hbar(7)], End::Receipt(Status::NoValidMaxCustomFee)),
        (
            OPERATOR,
            &[hbar(-1)],
            End::Refused(Status::InvalidMaxCustomFees),
        ),
        (
            OPERATOR,
            &[hbar(7), hbar(8)],
            End::Refused(Status::DuplicateDenominationInMaxCustomFeeList),
        ),
        (OPERATOR, &[hbar(7)], SUCCESS),
    ] {
        assert_eq!(send_within(&network, topic, limited, fees), end);
    }
    assert_eq!(network.balance(BOB), before + 4);
    assert_eq!(info(&network, topic).unwrap().sequence_number, 1);
}

#[test]
fn a_fee_must_be_collectable_and_affordable() {
    let network = Network::new();
    let unknown_token = pb::FixedFee {
        amount: 1,
        denominating_token_id: Some(pb::TokenId {
            token_num: NOBODY,
            ..Default::default()
        }),
    };
    for (custom_fees, status) in [
        (vec![fee(hbar(0), BOB)], Status::CustomFeeMustBePositive),
        (
            vec![fee(hbar(1), NOBODY)],
            Status::InvalidCustomFeeCollector,
        ),
        (
            vec![fee(unknown_token, BOB)],
            Status::InvalidTokenIdInCustomFees,
        ),
        (vec![fee(hbar(1), BOB); 11], Status::CustomFeesListTooLong),
    ] {
        assert_eq!(
            network.run(
                Data::ConsensusCreateTopic(Create {
                    custom_fees,
                    ..plain()
                }),
                &[]
            ),
            End::Receipt(status)
        );
    }
    let dear = create(
        &network,
        Create {
            custom_fees: vec![fee(hbar(i64::MAX), BOB)],
            ..plain()
        },
        &[],
    );
    assert_eq!(
        network.run(message(dear, b"hi"), &[]),
        End::Receipt(Status::InsufficientSenderAccountBalanceForCustomFee)
    );
}

#[test]
fn a_fee_in_a_token_spares_its_treasury() {
    let network = Network::new();
    let token = pb::TokenCreateTransactionBody {
        name: "Stamps".into(),
        symbol: "STAMP".into(),
        initial_supply: 10,
        treasury: account(ALICE),
        expiry: Some(pb::Timestamp {
            seconds: network.now() + 7_776_000,
            nanos: 0,
        }),
        ..Default::default()
    };
    let token = network
        .ok(Data::TokenCreation(token), &[ALICE])
        .receipt
        .unwrap()
        .token_id;
    let stamps = |amount| pb::FixedFee {
        amount,
        denominating_token_id: token,
    };
    let paid = Create {
        custom_fees: vec![fee(stamps(2), BOB)],
        ..plain()
    };
    assert_eq!(
        network.run(Data::ConsensusCreateTopic(paid.clone()), &[]),
        End::Receipt(Status::TokenNotAssociatedToFeeCollector)
    );

    let gifts = pb::TokenTransferList {
        token,
        transfers: amounts(&[(ALICE, -4), (OPERATOR, 3), (BOB, 1)]),
        ..Default::default()
    };
    network.ok(
        Data::CryptoTransfer(pb::CryptoTransferTransactionBody {
            token_transfers: vec![gifts],
            ..Default::default()
        }),
        &[ALICE],
    );
    let topic = create(&network, paid, &[]);
    assert_eq!(
        send_within(&network, topic, OPERATOR, &[hbar(2)]),
        End::Receipt(Status::NoValidMaxCustomFee)
    );
    assert_eq!(
        send_within(&network, topic, OPERATOR, &[stamps(2)]),
        SUCCESS
    );
    assert_eq!(
        network.run(message(topic, b"hi"), &[]),
        End::Receipt(Status::InsufficientSenderAccountBalanceForCustomFee)
    );
    assert_eq!(
        network.send(&network.body(ALICE, message(topic, b"hi")), &[]),
        SUCCESS
    );
    let held = [OPERATOR, ALICE, BOB]
        .map(|num| network.get(&format!("accounts/{num}/tokens"))["tokens"][0]["balance"].clone());
    assert_eq!(held, [1, 6, 3]);
}

#[test]
fn changing_fees_takes_the_fee_schedule_key() {
    let network = Network::new();
    let admin = Create {
        admin_key: key(OPERATOR),
        ..plain()
    };
    let fixed = create(&network, admin.clone(), &[]);
    let topic = create(
        &network,
        Create {
            fee_schedule_key: key(ALICE),
            ..admin
        },
        &[],
    );
    let charge = |topic| {
        update(
            topic,
            Update {
                custom_fees: Some(pb::FixedCustomFeeList {
                    fees: vec![fee(hbar(5), BOB)],
                }),
                ..Default::default()
            },
        )
    };
    assert_eq!(
        network.run(charge(fixed), &[]),
        End::Receipt(Status::FeeScheduleKeyNotSet)
    );
    assert_eq!(
        network.run(charge(topic), &[]),
        End::Receipt(Status::InvalidSignature)
    );
    network.ok(charge(topic), &[ALICE]);
    assert_eq!(
        info(&network, topic).unwrap().custom_fees,
        [fee(hbar(5), BOB)]
    );
}
