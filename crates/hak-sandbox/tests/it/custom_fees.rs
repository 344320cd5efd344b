//! Who pays a token's custom fees, and how much.

use crate::network::*;
use crate::requests::*;

const COLLECTOR: i64 = 1005;

/// A token of which Alice holds 10,000.
fn token_with(network: &Network, fees: impl IntoIterator<Item = Fee>) -> i64 {
    let custom_fees = fees.into_iter().map(|kind| fee(COLLECTOR, kind)).collect();
    let token = network.new_token(pb::TokenCreateTransactionBody {
        custom_fees,
        ..fungible()
    });
    let funding = network.ok(give(token, OPERATOR, ALICE, 10_000), &[]);
    assert!(
        funding.assessed_custom_fees.is_empty(),
        "a treasury is exempt"
    );
    token
}

#[test]
fn a_fee_in_the_token_falls_on_the_sender_or_comes_out_of_the_amount() {
    let cases = [
        (fixed(7, Some(0)), [8_993, 1_000, 7]),
        (percent(3, (0, 0), false), [9_000, 970, 30]),
        (percent(3, (0, 0), true), [8_970, 1_000, 30]),
        (percent(3, (50, 0), false), [9_000, 950, 50]),
        (percent(3, (0, 20), false), [9_000, 980, 20]),
    ];
    let network = Network::new();
    for (fee, balances) in cases {
        let token = token_with(&network, [fee]);
        let record = network.ok(give(token, ALICE, BOB, 1_000), &[ALICE]);
        assert_eq!(
            [ALICE, BOB, COLLECTOR].map(|holder| network.holds(holder, token).unwrap()),
            balances
        );
        assert_eq!(record.assessed_custom_fees[0].amount, balances[2]);
    }
}

#[test]
fn a_sender_who_cannot_pay_the_fee_sends_nothing() {
    let network = Network::new();
    let token = token_with(&network, [fixed(1, Some(0))]);
    assert_eq!(
        network.run(give(token, ALICE, BOB, 10_000), &[ALICE]),
        Receipt(Status::InsufficientSenderAccountBalanceForCustomFee)
    );
    assert_eq!(
        [ALICE, BOB].map(|holder| network.holds(holder, token)),
        [Some(10_000), None]
    );
}

#[test]
fn a_fee_in_another_token_incurs_that_tokens_fees_but_no_further() {
    let network = Network::new();
    let inner = token_with(&network, [fixed(HBAR, None)]);
    network.ok(associate(COLLECTOR, inner), &[COLLECTOR]);
    let middle = token_with(&network, [fixed(5, Some(inner))]);
    network.ok(associate(COLLECTOR, middle), &[COLLECTOR]);
    let outer = token_with(&network, [fixed(5, Some(middle))]);

    let before = network.balance(ALICE);
    network.ok(give(middle, ALICE, BOB, 1), &[ALICE]);
    assert_eq!(
        (network.holds(ALICE, inner), network.balance(ALICE)),
        (Some(9_995), before - HBAR)
    );
    assert_eq!(
        network.run(give(outer, ALICE, BOB, 1), &[ALICE]),
        Receipt(Status::CustomFeeChargingExceededMaxRecursionDepth)
    );
}

#[test]
fn a_royalty_is_a_share_of_the_price_or_else_the_receivers_fallback() {
    let network = Network::new();
    let token = network.new_collection(vec![fee(COLLECTOR, royalty(10, Some(HBAR)))]);
    network.ok(transfer(&[], [nft(token, 1, OPERATOR, ALICE)]), &[]);
    let start = network.balance(ALICE);
    let gains = || [ALICE, BOB, CAROL, COLLECTOR].map(|holder| network.balance(holder) - start);

    network.ok(
        transfer(&[(BOB, -500), (ALICE, 500)], [nft(token, 1, ALICE, BOB)]),
        &[ALICE, BOB],
    );
    assert_eq!(gains(), [450, -500, 0, 50]);
    let gift = transfer(&[], [nft(token, 1, BOB, CAROL)]);
    assert_eq!(
        network.run(gift.clone(), &[BOB]),
        Receipt(Status::InvalidSignature)
    );
    network.ok(gift, &[BOB, CAROL]);
    assert_eq!(gains(), [450, -500, -HBAR, HBAR + 50]);
}

#[test]
fn a_schedule_of_fees_is_checked_when_it_is_set() {
    let network = Network::new();
    let (num, nfts) = (
        network.new_token(fungible()),
        network.new_collection(Vec::new()),
    );
    let set = |custom_fees| {
        network.run(
            Data::TokenFeeScheduleUpdate(pb::TokenFeeScheduleUpdateTransactionBody {
                token_id: token(num),
                custom_fees,
            }),
            &[ROLES],
        )
    };
    let cases = [
        (vec![], Status::CustomScheduleAlreadyHasNoFees),
        (
            vec![fee(OPERATOR, fixed(1, None)); 11],
            Status::CustomFeesListTooLong,
        ),
        (
            vec![fee(NOBODY, fixed(1, None))],
            Status::InvalidCustomFeeCollector,
        ),
        (
            vec![fee(OPERATOR, fixed(0, None))],
            Status::CustomFeeMustBePositive,
        ),
        (
            vec![fee(OPERATOR, fixed(1, Some(NOBODY)))],
            Status::InvalidTokenIdInCustomFees,
        ),
        (
            vec![fee(OPERATOR, fixed(1, Some(nfts)))],
            Status::CustomFeeDenominationMustBeFungibleCommon,
        ),
        (
            vec![fee(COLLECTOR, percent(1, (0, 0), false))],
            Status::TokenNotAssociatedToFeeCollector,
        ),
        (
            vec![fee(OPERATOR, percent(1, (2, 1), false))],
            Status::FractionalFeeMaxAmountLessThanMinAmount,
        ),
        (
            vec![fee(OPERATOR, royalty(1, None))],
            Status::CustomRoyaltyFeeOnlyAllowedForNonFungibleUnique,
        ),
        (vec![fee(OPERATOR, fixed(9, None))], Status::Success),
    ];
    for (fees, status) in cases {
        assert_eq!(set(fees), Receipt(status));
    }
    assert_eq!(
        network.get(&format!("tokens/{num}"))["custom_fees"]["fixed_fees"][0]["amount"],
        9
    );
}
