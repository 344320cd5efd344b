//! Changing a token, and who may.

use crate::network::*;
use crate::requests::*;

type Create = pb::TokenCreateTransactionBody;
type Update = pb::TokenUpdateTransactionBody;

fn update(num: i64, body: Update) -> Data {
    Data::TokenUpdate(Update {
        token: token(num),
        ..body
    })
}

#[test]
fn a_role_can_replace_its_own_key_and_only_the_admin_can_remove_it() {
    let network = Network::new();
    let token = network.new_token(Create {
        supply_key: key(ALICE),
        ..fungible()
    });
    let set_supply_key = |supply_key, signers| {
        network.run(
            update(
                token,
                Update {
                    supply_key,
                    ..Default::default()
                },
            ),
            signers,
        )
    };
    assert_eq!(
        set_supply_key(key(BOB), &[ALICE]),
        Receipt(Status::InvalidSignature)
    );
    assert_eq!(set_supply_key(key(BOB), &[ALICE, BOB]), SUCCESS);
    assert_eq!(set_supply_key(key(CAROL), &[ROLES]), SUCCESS);
    assert_eq!(
        set_supply_key(key_list([]), &[CAROL]),
        Receipt(Status::InvalidSignature)
    );
    assert_eq!(set_supply_key(key_list([]), &[ROLES]), SUCCESS);
    assert_eq!(
        set_supply_key(key(BOB), &[ROLES, BOB]),
        Receipt(Status::TokenHasNoSupplyKey)
    );

    network.ok(
        update(
            token,
            Update {
                admin_key: key_list([]),
                name: "Last".into(),
                ..Default::default()
            },
        ),
        &[ROLES],
    );
    let rename = update(
        token,
        Update {
            name: "Later".into(),
            ..Default::default()
        },
    );
    assert_eq!(
        network.run(rename, &[ROLES]),
        Receipt(Status::TokenIsImmutable)
    );
    assert_eq!(
        network.run(delete_token(token), &[ROLES]),
        Receipt(Status::TokenIsImmutable)
    );
    network.ok(
        update(
            token,
            Update {
                metadata: Some(vec![7]),
                ..Default::default()
            },
        ),
        &[ROLES],
    );
    let info = network.token_info(token);
    assert_eq!((&*info.name, info.metadata), ("Last", vec![7]));
}

#[test]
fn a_new_treasury_takes_over_what_the_old_one_held() {
    let network = Network::new();
    for (token, held) in [
        (network.new_token(fungible()), SUPPLY),
        (network.new_collection(Vec::new()), 3),
    ] {
        let change = update(
            token,
            Update {
                treasury: account(ALICE),
                ..Default::default()
            },
        );
        assert_eq!(
            network.run(change.clone(), &[ROLES]),
            Receipt(Status::InvalidSignature)
        );
        network.ok(change, &[ROLES, ALICE]);
        assert_eq!(
            [OPERATOR, ALICE].map(|holder| network.holds(holder, token)),
            [Some(0), Some(held)]
        );
    }
    assert_eq!(network.all("accounts/1003/nfts", "nfts").len(), 3);
}

#[test]
fn the_supply_key_changes_metadata_only_in_the_treasury() {
    let network = Network::new();
    let num = network.new_token(Create {
        metadata_key: key(CAROL),
        ..collection()
    });
    network.ok(mint(num, 0, 2), &[ROLES]);
    network.ok(transfer(&[], [nft(num, 2, OPERATOR, ALICE)]), &[]);
    let relabel = |serial, signer| {
        let body = pb::TokenUpdateNftsTransactionBody {
            token: token(num),
            serial_numbers: vec![serial],
            metadata: Some(b"new".to_vec()),
        };
        network.run(Data::TokenUpdateNfts(body), &[signer])
    };
    assert_eq!(
        [relabel(1, ROLES), relabel(2, ROLES), relabel(2, CAROL)],
        [SUCCESS, Receipt(Status::InvalidSignature), SUCCESS]
    );
    assert_eq!(
        network.get(&format!("tokens/{num}/nfts/2"))["metadata"],
        "bmV3"
    );
}

#[test]
fn a_new_renewal_period_is_positive_and_in_range() {
    let network = Network::new();
    let token = network.new_token(fungible());
    for (seconds, status) in [
        (0, Status::InvalidRenewalPeriod),
        (1, Status::AutorenewDurationNotInRange),
        (2_592_000, Status::Success),
    ] {
        let body = Update {
            auto_renew_period: Some(pb::Duration { seconds }),
            ..Default::default()
        };
        assert_eq!(network.run(update(token, body), &[ROLES]), Receipt(status));
    }
}
