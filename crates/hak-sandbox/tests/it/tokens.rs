//! A token's life, and what each of its keys can do.

use crate::network::*;
use crate::requests::*;

type Create = pb::TokenCreateTransactionBody;

#[test]
fn a_bad_creation_fails_at_hederas_step_and_uses_no_number() {
    let finite = pb::TokenSupplyType::Finite.into();
    let short_key = Some(pb::Key {
        key: Some(pb::key::Key::Ed25519(vec![1; 5])),
    });
    let cases = [
        (
            Create {
                initial_supply: u64::MAX,
                ..fungible()
            },
            Refused(Status::InvalidTokenInitialSupply),
        ),
        (
            Create {
                decimals: 1,
                ..collection()
            },
            Refused(Status::InvalidTokenDecimals),
        ),
        (
            Create {
                max_supply: 5,
                ..fungible()
            },
            Refused(Status::InvalidTokenMaxSupply),
        ),
        (
            Create {
                supply_type: finite,
                max_supply: 5,
                ..fungible()
            },
            Refused(Status::InvalidTokenInitialSupply),
        ),
        (
            Create {
                supply_key: None,
                ..collection()
            },
            Refused(Status::TokenHasNoSupplyKey),
        ),
        (
            Create {
                freeze_default: true,
                freeze_key: None,
                ..fungible()
            },
            Refused(Status::TokenHasNoFreezeKey),
        ),
        (
            Create {
                name: String::new(),
                ..fungible()
            },
            Receipt(Status::MissingTokenName),
        ),
        (
            Create {
                symbol: "é".repeat(51),
                ..fungible()
            },
            Receipt(Status::TokenSymbolTooLong),
        ),
        (
            Create {
                wipe_key: short_key,
                ..fungible()
            },
            Receipt(Status::InvalidWipeKey),
        ),
        (
            Create {
                treasury: account(ALICE),
                ..fungible()
            },
            Receipt(Status::InvalidSignature),
        ),
        (
            Create {
                admin_key: key(ALICE),
                ..fungible()
            },
            Receipt(Status::InvalidSignature),
        ),
        (
            Create {
                auto_renew_account: account(NOBODY),
                ..fungible()
            },
            Receipt(Status::InvalidAutorenewAccount),
        ),
        (
            Create {
                auto_renew_period: Some(pb::Duration { seconds: 1 }),
                ..fungible()
            },
            Receipt(Status::InvalidRenewalPeriod),
        ),
        (
            Create {
                expiry: Some(pb::Timestamp::default()),
                ..fungible()
            },
            Receipt(Status::InvalidExpirationTime),
        ),
    ];
    let network = Network::new();
    for (body, end) in cases {
        assert_eq!(network.run(Data::TokenCreation(body), &[ROLES]), end);
    }
    assert_eq!(network.new_token(fungible()), 1024);
}

#[test]
fn supply_moves_between_zero_and_the_maximum() {
    let network = Network::new();
    let token = network.new_token(Create {
        supply_type: pb::TokenSupplyType::Finite.into(),
        max_supply: SUPPLY + 10,
        ..fungible()
    });
    let run = |data| network.run(data, &[ROLES]);
    assert_eq!(
        network.run(mint(token, 1, 0), &[]),
        Receipt(Status::InvalidSignature)
    );
    assert_eq!(
        run(mint(token, 11, 0)),
        Receipt(Status::TokenMaxSupplyReached)
    );
    assert_eq!(
        network
            .ok(mint(token, 10, 0), &[ROLES])
            .receipt
            .unwrap()
            .new_total_supply,
        SUPPLY as u64 + 10
    );
    network.ok(give(token, OPERATOR, ALICE, 100), &[]);
    assert_eq!(
        run(burn(token, SUPPLY as u64, &[])),
        Receipt(Status::InsufficientTokenBalance)
    );
    assert_eq!(
        run(wipe(token, ALICE, 101, &[])),
        Receipt(Status::InvalidWipingAmount)
    );
    assert_eq!(
        run(wipe(token, OPERATOR, 1, &[])),
        Receipt(Status::CannotWipeTokenTreasuryAccount)
    );
    assert_eq!(
        [run(wipe(token, ALICE, 30, &[])), run(burn(token, 10, &[]))],
        [SUCCESS, SUCCESS]
    );
    assert_eq!(network.holds(ALICE, token), Some(70));
    assert_eq!(network.token_info(token).total_supply, SUPPLY as u64 - 30);

    let unlimited = network.new_token(fungible());
    assert_eq!(
        run(mint(unlimited, i64::MAX as u64, 0)),
        Receipt(Status::InvalidTokenMintAmount)
    );
    let fixed = network.new_token(Create {
        supply_key: None,
        ..fungible()
    });
    assert_eq!(run(mint(fixed, 1, 0)), Receipt(Status::TokenHasNoSupplyKey));
}

#[test]
fn serials_are_never_reused_and_only_their_owner_parts_with_them() {
    let network = Network::new();
    let token = network.new_collection(Vec::new());
    let run = |data| network.run(data, &[ROLES, BOB]);
    network.ok(transfer(&[], [nft(token, 1, OPERATOR, ALICE)]), &[]);
    network.ok(transfer(&[], [nft(token, 2, OPERATOR, BOB)]), &[]);
    assert_eq!(
        run(transfer(&[], [nft(token, 1, BOB, CAROL)])),
        Receipt(Status::SenderDoesNotOwnNftSerialNo)
    );
    assert_eq!(
        run(burn(token, 0, &[1])),
        Receipt(Status::TreasuryMustOwnBurnedNft)
    );
    assert_eq!(
        run(wipe(token, BOB, 0, &[1])),
        Receipt(Status::AccountDoesNotOwnWipedNft)
    );
    assert_eq!(
        run(mint(token, 0, 11)),
        Receipt(Status::BatchSizeLimitExceeded)
    );
    assert_eq!(run(burn(token, 0, &[3, 3])), SUCCESS);
    assert_eq!(run(burn(token, 0, &[3])), Receipt(Status::InvalidNftId));
    assert_eq!(
        network
            .ok(mint(token, 0, 2), &[ROLES])
            .receipt
            .unwrap()
            .serial_numbers,
        [4, 5]
    );
    assert_eq!(network.token_info(token).total_supply, 4);
    assert_eq!(
        network.get(&format!("tokens/{token}/nfts/3"))["deleted"],
        true
    );
    let history = network.all(
        &format!("tokens/{token}/nfts/1/transactions"),
        "transactions",
    );
    assert_eq!(
        history
            .iter()
            .map(|entry| &entry["type"])
            .collect::<Vec<_>>(),
        ["CRYPTOTRANSFER", "TOKENMINT"]
    );
}

#[test]
fn a_receiver_needs_an_association_or_a_free_slot() {
    let network = Network::new();
    let [first, second] = [(); 2].map(|()| network.new_token(fungible()));
    let closed = network.new_account(plain_account());
    let one_slot = network.new_account(pb::CryptoCreateTransactionBody {
        max_automatic_token_associations: 1,
        ..plain_account()
    });
    let send = |token, to| network.run(give(token, OPERATOR, to, 1), &[]);
    assert_eq!(
        send(first, closed),
        Receipt(Status::TokenNotAssociatedToAccount)
    );
    network.ok(associate(closed, first), &[closed]);
    assert_eq!(
        network.run(associate(closed, first), &[closed]),
        Receipt(Status::TokenAlreadyAssociatedToAccount)
    );
    assert_eq!(
        [send(first, closed), send(first, one_slot)],
        [SUCCESS, SUCCESS]
    );
    assert_eq!(
        send(second, one_slot),
        Receipt(Status::NoRemainingAutomaticAssociations)
    );

    assert_eq!(
        network.run(dissociate(one_slot, first), &[one_slot]),
        Receipt(Status::TransactionRequiresZeroTokenBalances)
    );
    assert_eq!(
        network.run(dissociate(OPERATOR, first), &[]),
        Receipt(Status::AccountIsTreasury)
    );
    network.ok(reject(first, 0, one_slot), &[one_slot]);
    network.ok(dissociate(one_slot, first), &[one_slot]);
    assert_eq!(send(second, one_slot), SUCCESS);
    assert_eq!(network.holds(OPERATOR, first), Some(SUPPLY - 1));
}

#[test]
fn freezing_kyc_pausing_and_deleting_each_stop_transfers() {
    let network = Network::new();
    let token = network.new_token(Create {
        kyc_key: key(ROLES),
        freeze_default: true,
        ..fungible()
    });
    network.ok(associate(ALICE, token), &[ALICE]);
    let steps = [
        (
            kyc(token, OPERATOR, true),
            Receipt(Status::AccountFrozenForToken),
        ),
        (
            freeze(token, ALICE, false),
            Receipt(Status::AccountKycNotGrantedForToken),
        ),
        (kyc(token, ALICE, true), SUCCESS),
        (pause(token, true), Receipt(Status::TokenIsPaused)),
        (pause(token, false), SUCCESS),
        (
            freeze(token, ALICE, true),
            Receipt(Status::AccountFrozenForToken),
        ),
        (delete_token(token), Receipt(Status::TokenWasDeleted)),
    ];
    for (step, transfer_ends) in steps {
        assert_eq!(
            network.run(step.clone(), &[]),
            Receipt(Status::InvalidSignature)
        );
        network.ok(step, &[ROLES]);
        assert_eq!(
            network.run(give(token, OPERATOR, ALICE, 1), &[]),
            transfer_ends
        );
    }
    network.ok(dissociate(ALICE, token), &[ALICE]);
    assert_eq!(network.token_info(token).total_supply, SUPPLY as u64 - 2);
}

#[test]
fn a_paused_token_takes_allowances_and_a_deleted_one_does_not() {
    let network = Network::new();
    let (token, nfts) = (
        network.new_token(fungible()),
        network.new_collection(Vec::new()),
    );
    for (num, grant) in [
        (token, approve(Some(token), OPERATOR, BOB, 1)),
        (nfts, approve_nfts(nfts, OPERATOR, BOB, &[1])),
    ] {
        network.ok(pause(num, true), &[ROLES]);
        assert_eq!(network.run(grant.clone(), &[]), SUCCESS);
        network.ok(pause(num, false), &[ROLES]);
        network.ok(delete_token(num), &[ROLES]);
        assert_eq!(network.run(grant, &[]), Receipt(Status::TokenWasDeleted));
    }
}

#[test]
fn a_transfer_can_insist_on_the_decimals_of_a_fungible_token() {
    let network = Network::new();
    let send = |num, decimals| {
        let list = pb::TokenTransferList {
            expected_decimals: Some(decimals),
            ..units(num, &[(OPERATOR, -1), (BOB, 1)])
        };
        network.run(transfer(&[], [list]), &[])
    };
    let (token, nfts) = (
        network.new_token(fungible()),
        network.new_collection(Vec::new()),
    );
    assert_eq!(
        [send(token, 2), send(token, 3)],
        [SUCCESS, Receipt(Status::UnexpectedTokenDecimals)]
    );
    assert_eq!(
        send(nfts, 2),
        Receipt(Status::AccountAmountTransfersOnlyAllowedForFungibleCommon)
    );
}
