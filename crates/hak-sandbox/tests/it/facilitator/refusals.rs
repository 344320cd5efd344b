//! Payments that fail a check, and so cost nobody anything.

use super::*;
use crate::requests::*;

#[test]
fn an_offer_must_be_one_that_it_serves() {
    let network = Network::new();
    let body = network.body(FEE_PAYER, pay(ALICE, BOB, PRICE));
    let address = format!("0x{}", hex::encode(Secret(BOB).address()));
    let method = json!({ "feePayer": "0.0.402", "assetTransferMethod": "transferExecutor" });
    for (field, value, why) in [
        ("scheme", json!("upto"), "unsupported_scheme"),
        ("network", json!("hedera:mainnet"), "network_mismatch"),
        ("network", json!("eip155:296"), "network_mismatch"),
        ("asset", json!("HBAR"), "invalid_asset"),
        ("amount", json!("0"), "invalid_amount"),
        ("amount", json!("+1000"), "invalid_amount"),
        ("amount", json!("9".repeat(30)), "invalid_amount"),
        ("payTo", json!(address), "pay_to"),
        ("extra", Value::Null, "missing_fee_payer"),
        ("extra", json!({ "feePayer": "0.0.2" }), "not_managed"),
        ("extra", method, "unsupported_asset_transfer_method"),
    ] {
        let mut offer = offer(COIN, BOB);
        offer[field] = value;
        network.refuses(&request(&offer, &body, &[ALICE]), why);
    }
    for (pointer, value, why) in [
        ("/x402Version", json!(1), "invalid_x402_version"),
        (
            "/paymentPayload/x402Version",
            json!(3),
            "invalid_x402_version",
        ),
        (
            "/paymentPayload/accepted/amount",
            json!("1"),
            "requirements_mismatch",
        ),
        (
            "/paymentPayload/accepted/extra",
            json!({}),
            "requirements_mismatch",
        ),
    ] {
        let mut request = network.purchase();
        *request.pointer_mut(pointer).unwrap() = value;
        network.refuses(&request, why);
    }
}

#[test]
fn the_transfer_must_pay_the_price_and_do_nothing_else() {
    let network = Network::new();
    let (token, other) = (network.new_token(fungible()), network.new_token(fungible()));
    let nfts = network.new_collection(Vec::new());
    network.ok(approve(None, ALICE, FEE_PAYER, HBAR), &[ALICE]);
    let hbar = [(ALICE, -PRICE), (BOB, PRICE)];
    let of = |num| units(num, &[(OPERATOR, -PRICE), (BOB, PRICE)]);
    let tip = [(ALICE, -PRICE - 1), (BOB, PRICE), (CAROL, 1)];
    let mut disguised = amounts(&[(0, -PRICE), (BOB, PRICE)]);
    disguised[0].account_id = alias([&[0; 12][..], &FEE_PAYER.to_be_bytes()].concat());
    for (asset, data, why) in [
        (COIN, pay(ALICE, BOB, PRICE - 1), "amount_mismatch"),
        (COIN, pay(ALICE, BOB, PRICE + 1), "amount_mismatch"),
        (COIN, pay(ALICE, CAROL, PRICE), "amount_mismatch"),
        (COIN, transfer(&tip, []), "extra_positive_transfers"),
        (
            COIN,
            transfer(&[(ALICE, -1), (BOB, PRICE)], []),
            "sum_non_zero",
        ),
        (
            COIN,
            pay(FEE_PAYER, BOB, PRICE),
            "fee_payer_transferring_hbar",
        ),
        (
            COIN,
            Data::CryptoTransfer(hbar_transfer(disguised)),
            "fee_payer_transferring_hbar",
        ),
        (
            token,
            give(token, FEE_PAYER, BOB, PRICE),
            "fee_payer_transferring_funds",
        ),
        (COIN, by_allowance(pay(ALICE, BOB, PRICE)), "allowance"),
        (COIN, transfer(&hbar, [of(token)]), "asset_mismatch"),
        (
            token,
            transfer(&hbar, [of(token)]),
            "unexpected_hbar_transfers",
        ),
        (token, transfer(&hbar, []), "asset_mismatch"),
        (token, transfer(&[], [of(other)]), "asset_mismatch"),
        (
            token,
            transfer(&[], [of(token), of(other)]),
            "asset_mismatch",
        ),
        (
            nfts,
            transfer(&[], [nft(nfts, 1, OPERATOR, BOB)]),
            "asset_mismatch",
        ),
        (
            COIN,
            Data::ScheduleCreate(schedule(transfer(&hbar, []))),
            "non_transfer_ops",
        ),
    ] {
        let body = network.body(FEE_PAYER, data);
        network.refuses(&request(&offer(asset, BOB), &body, &[ALICE, OPERATOR]), why);
    }
    let own = network.body(ALICE, pay(ALICE, BOB, PRICE));
    network.refuses(
        &request(&offer(COIN, BOB), &own, &[ALICE]),
        "fee_payer_mismatch",
    );
}

#[test]
fn every_copy_must_be_the_same_and_signed_by_every_buyer() {
    let network = Network::new();
    let offer = offer(COIN, BOB);
    let shared = transfer(&[(ALICE, 1 - PRICE), (CAROL, -1), (BOB, PRICE)], []);
    let body = network.body(FEE_PAYER, shared);
    let other = pb::TransactionBody {
        memo: "other".into(),
        ..body.clone()
    };
    let both = [ALICE, CAROL];
    for (second, why) in [
        (copy(&other, 4, &both), "differ in more than their node"),
        (copy(&body, 4, &[ALICE]), "0.0.1014 has not signed"),
        (copy(&body, 4, &[BOB, CAROL]), "0.0.1003 has not signed"),
    ] {
        network.refuses(&request_of(&offer, [copy(&body, 3, &both), second]), why);
    }
    let forged = both.map(|signer| Secret(signer).sign(b"something else"));
    let forged = envelope(body.encode_to_vec(), forged.into());
    network.refuses(&request_of(&offer, [forged]), "signature_invalid");
    network.settles(&request(&offer, &body, &both));
}

#[test]
fn the_fee_payers_signature_does_not_count_for_a_buyer() {
    let network = Network::new();
    let shown = network.get("accounts/0.0.402");
    let public = hex::decode(shown["key"]["key"].as_str().unwrap()).unwrap();
    let create = pb::CryptoCreateTransactionBody {
        key: Some(pb::Key {
            key: Some(pb::key::Key::Ed25519(public)),
        }),
        ..plain_account()
    };
    let record = network.ok(Data::CryptoCreateAccount(create), &[]);
    let twin = account_num(&record.receipt.unwrap().account_id);
    let body = network.body(FEE_PAYER, pay(twin, BOB, PRICE));
    network.refuses(&request(&offer(COIN, BOB), &body, &[]), "signature_invalid");
}

#[test]
fn the_ledger_must_allow_the_transfer() {
    let network = Network::new();
    let token = network.new_token(fungible());
    let [poor, closed] = [0, 100].map(|initial_balance| {
        network.new_account(pb::CryptoCreateTransactionBody {
            initial_balance,
            ..plain_account()
        })
    });
    network.ok(give(token, OPERATOR, ALICE, PRICE - 1), &[]);
    network.ok(give(token, OPERATOR, CAROL, PRICE), &[]);
    network.ok(freeze(token, CAROL, true), &[ROLES]);
    for (asset, from, to, why) in [
        (COIN, poor, BOB, "INSUFFICIENT_ACCOUNT_BALANCE"),
        (COIN, NOBODY, BOB, "INVALID_ACCOUNT_ID"),
        (COIN, ALICE, NOBODY, "pay_to"),
        (token, ALICE, BOB, "INSUFFICIENT_TOKEN_BALANCE"),
        (token, OPERATOR, closed, "TOKEN_NOT_ASSOCIATED_TO_ACCOUNT"),
        (token, CAROL, BOB, "ACCOUNT_FROZEN_FOR_TOKEN"),
        (NOBODY, ALICE, BOB, "INVALID_TOKEN_ID"),
    ] {
        let data = match asset {
            COIN => pay(from, to, PRICE),
            _ => give(asset, from, to, PRICE),
        };
        let body = network.body(FEE_PAYER, data);
        network.refuses(&request(&offer(asset, to), &body, &[from]), why);
    }
}

#[test]
fn a_node_must_be_willing_to_take_it() {
    let network = Network::new();
    let offer = offer(COIN, BOB);
    let body = network.body(FEE_PAYER, pay(ALICE, BOB, PRICE));
    let (mut stingy, mut lasting) = (body.clone(), body.clone());
    stingy.transaction_fee = 100_000;
    lasting.transaction_valid_duration = Some(pb::Duration { seconds: 300 });
    network.refuses(&request(&offer, &stingy, &[ALICE]), "INSUFFICIENT_TX_FEE");
    network.refuses(
        &request(&offer, &lasting, &[ALICE]),
        "INVALID_TRANSACTION_DURATION",
    );
    network.refuses(
        &request_of(&offer, [copy(&body, 9, &[ALICE])]),
        "INVALID_NODE_ACCOUNT",
    );
    let later = std::time::Duration::from_secs(120);
    network.sandbox.advance_clock(later).unwrap();
    network.refuses(&request(&offer, &body, &[ALICE]), "TRANSACTION_EXPIRED");
}

#[test]
fn malformed_and_oversized_input_is_refused() {
    let network = Network::new();
    let padded = network.purchase().to_string() + &" ".repeat(1 << 20);
    for body in ["", "[]", "{}", &"[".repeat(100_000), &padded] {
        for (route, verdict) in [("/x402/verify", "isValid"), ("/x402/settle", "success")] {
            let (status, reply) = network.rest("POST", route, body);
            assert_eq!((status, &reply[verdict]), (400, &json!(false)));
        }
    }
    assert_eq!(network.rest("GET", "/x402/settle", "").0, 404);

    let offer = offer(COIN, BOB);
    let good = copy(
        &network.body(FEE_PAYER, pay(ALICE, BOB, PRICE)),
        3,
        &[ALICE],
    );
    let mut not_base64 = network.purchase();
    not_base64["paymentPayload"]["payload"]["transaction"] = "%".into();
    for request in [
        not_base64,
        request_with(&offer, &[]),
        request_with(&offer, &[0xff; 64]),
        request_of(&offer, [envelope(vec![0; 7000], Vec::new())]),
        request_of(&offer, vec![good.clone(); 101]),
    ] {
        network.refuses(&request, "could_not_be_decoded");
    }
    let bytes = good.encode_to_vec();
    for index in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[index] ^= 0x81;
        let reply = network.x402("verify", &request_with(&offer, &damaged));
        assert_eq!(reply["isValid"], false, "byte {index}");
    }
}
