//! Airdrops, claims and cancellations.

use crate::network::*;
use crate::requests::*;

fn waiting(network: &Network, holder: i64, side: &str) -> Vec<serde_json::Value> {
    network.all(&format!("accounts/{holder}/airdrops/{side}"), "airdrops")
}

#[test]
fn an_airdrop_reaches_the_ready_and_waits_for_the_rest() {
    let network = Network::new();
    let token = network.new_token(fungible());
    let closed = network.new_account(plain_account());
    let guarded = network.new_account(pb::CryptoCreateTransactionBody {
        receiver_sig_required: true,
        max_automatic_token_associations: -1,
        ..plain_account()
    });
    let drop = airdrop(units(
        token,
        &[(OPERATOR, -60), (ALICE, 10), (closed, 20), (guarded, 30)],
    ));
    assert_eq!(network.ok(drop.clone(), &[]).new_pending_airdrops.len(), 2);
    network.ok(drop, &[]);
    let held = || [OPERATOR, ALICE, closed, guarded].map(|holder| network.holds(holder, token));
    assert_eq!(held(), [Some(SUPPLY - 20), Some(20), None, None]);
    assert_eq!(waiting(&network, closed, "pending")[0]["amount"], 40);
    assert_eq!(waiting(&network, OPERATOR, "outstanding").len(), 2);

    let take = claim(pending(token, 0, OPERATOR, closed));
    assert_eq!(
        network.run(take.clone(), &[]),
        Receipt(Status::InvalidSignature)
    );
    network.ok(take.clone(), &[closed]);
    assert_eq!(
        network.run(take, &[closed]),
        Receipt(Status::InvalidPendingAirdropId)
    );
    network.ok(cancel(pending(token, 0, OPERATOR, guarded)), &[]);
    assert_eq!(held(), [Some(SUPPLY - 60), Some(20), Some(40), None]);
    assert!(
        waiting(&network, OPERATOR, "outstanding").is_empty()
            && waiting(&network, guarded, "pending").is_empty()
    );
}

#[test]
fn nothing_is_set_aside_so_a_claim_can_find_the_sender_short() {
    let network = Network::new();
    let (token, nfts) = (
        network.new_token(fungible()),
        network.new_collection(Vec::new()),
    );
    let closed = network.new_account(plain_account());
    let offer = |amount: i64| {
        network.run(
            airdrop(units(token, &[(OPERATOR, -amount), (closed, amount)])),
            &[],
        )
    };
    assert_eq!(
        [offer(SUPPLY + 1), offer(SUPPLY)],
        [Receipt(Status::InsufficientTokenBalance), SUCCESS]
    );
    let offer_nft = || network.run(airdrop(nft(nfts, 1, OPERATOR, closed)), &[]);
    assert_eq!(
        [offer_nft(), offer_nft()],
        [SUCCESS, Receipt(Status::PendingNftAirdropAlreadyExists)]
    );
    assert_eq!(waiting(&network, closed, "pending")[1]["serial_number"], 1);

    network.ok(
        transfer(
            &[],
            [
                units(token, &[(OPERATOR, -1), (BOB, 1)]),
                nft(nfts, 1, OPERATOR, BOB),
            ],
        ),
        &[],
    );
    assert_eq!(
        network.run(claim(pending(token, 0, OPERATOR, closed)), &[closed]),
        Receipt(Status::InsufficientTokenBalance)
    );
    assert_eq!(
        network.run(claim(pending(nfts, 1, OPERATOR, closed)), &[closed]),
        Receipt(Status::SenderDoesNotOwnNftSerialNo)
    );
    assert_eq!(waiting(&network, closed, "pending").len(), 2);
}

#[test]
fn custom_fees_are_paid_when_the_airdrop_is_sent() {
    let network = Network::new();
    let custom_fees = vec![fee(CAROL, percent(10, (0, 0), false))];
    let token = network.new_token(pb::TokenCreateTransactionBody {
        custom_fees,
        ..fungible()
    });
    let closed = network.new_account(plain_account());
    network.ok(give(token, OPERATOR, ALICE, 300), &[]);
    network.ok(
        airdrop(units(token, &[(ALICE, -300), (BOB, 100), (closed, 200)])),
        &[ALICE],
    );
    let held =
        || [ALICE, BOB, CAROL, closed].map(|holder| network.holds(holder, token).unwrap_or(0));
    assert_eq!(held(), [180, 90, 30, 0]);
    network.ok(claim(pending(token, 0, ALICE, closed)), &[closed]);
    assert_eq!(held(), [0, 90, 30, 180]);
}

#[test]
fn what_cannot_be_airdropped() {
    let network = Network::new();
    let token = network.new_token(fungible());
    let nfts = network.new_collection(vec![fee(CAROL, royalty(5, Some(1)))]);
    let two_senders = airdrop(units(token, &[(OPERATOR, -1), (ALICE, -1), (BOB, 2)]));
    assert_eq!(
        network.run(two_senders, &[ALICE]),
        Refused(Status::AirdropContainsMultipleSendersForAToken)
    );
    assert_eq!(
        network.run(Data::TokenAirdrop(Default::default()), &[]),
        Refused(Status::EmptyTokenTransferBody)
    );
    assert_eq!(
        network.run(airdrop(nft(nfts, 1, OPERATOR, BOB)), &[]),
        Receipt(Status::TokenAirdropWithFallbackRoyalty)
    );
}
