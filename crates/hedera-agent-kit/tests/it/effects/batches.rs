//! A batch's Effects, held against what the sandbox then does with it.

use hedera_agent_kit::{Asset, Signer};

use super::*;

/// A payment for a batch of [`ME`]'s. Only `payer` signs it.
async fn payment(world: &World, [payer, from, to]: [&str; 3], tinybars: i64) -> Vec<u8> {
    let now = world.now();
    let body = proto::TransactionBody {
        transaction_id: Some(proto::TransactionId {
            account_id: account(payer),
            transaction_valid_start: Some(proto::Timestamp {
                seconds: now.as_second(),
                nanos: now.subsec_nanosecond(),
            }),
            ..Default::default()
        }),
        node_account_id: account("0.0.0"),
        transaction_fee: HBAR.unsigned_abs() / 100,
        transaction_valid_duration: Some(proto::Duration { seconds: 120 }),
        batch_key: Some(world.key(ME).into()),
        data: Some(transfer(vec![entry(from, -tinybars), entry(to, tinybars)])),
        ..Default::default()
    };
    let key = sandbox::key_of(&world.sandbox, id(payer)).unwrap();
    let body_bytes = body.encode_to_vec();
    let signature = key.sign(&body_bytes).await.unwrap();
    let sig_pair = vec![proto::SignaturePair {
        pub_key_prefix: key.public_key().as_bytes().to_vec(),
        signature: Some(proto::signature_pair::Signature::EcdsaSecp256k1(signature)),
    }];
    let signed = proto::SignedTransaction {
        body_bytes,
        sig_map: Some(proto::SignatureMap { sig_pair }),
        ..Default::default()
    };
    signed.encode_to_vec()
}

#[tokio::test]
async fn the_ledger_shows_what_the_effects_said_or_only_fees() {
    let world = World::new();
    let kit = world.kit(json!({ "type": "budget", "limits": { "HBAR": "10" }, "per": "24h" }));
    for (last_payer, status) in [(BOB, "INNER_TRANSACTION_FAILED"), (DAVE, "")] {
        let transactions = vec![
            payment(&world, [ME, ME, BOB], 3 * HBAR).await,
            payment(&world, [ME, ME, CAROL], 4 * HBAR).await,
            payment(&world, [last_payer, DAVE, CAROL], HBAR).await,
        ];
        let params = raw(Data::AtomicBatch(proto::AtomicBatchTransactionBody {
            transactions,
        }));
        let stated = effects(&world, RAW, params.clone()).await;
        let outflow = stated.outflows()[&Asset::Hbar];
        // Every debit counts, whoever's it is.
        assert_eq!(outflow, 8 * HBAR as u128);

        let balances = || [ME, CAROL].map(|it| tinybars(&world.sandbox, it));
        let before = balances();
        let result = kit.call(RAW, &params).await;
        assert_eq!(result.error_code().unwrap_or_default(), status);
        let after = balances();
        let (sent, received) = match result.is_success() {
            true => (7 * HBAR, 5 * HBAR),
            false => (0, 0),
        };
        assert_eq!(after[1] - before[1], received);
        let fees = u128::try_from(before[0] - after[0] - sent).unwrap();
        assert!((1..=stated.max_fee()).contains(&fees), "{fees}");
        let budget = kit.budgets().await.unwrap().remove(0);
        let counted = budget.spent.floor_units(8);
        let outflow = outflow * u128::from(result.is_success());
        assert!(counted >= outflow + fees, "{counted}");
    }

    let transactions = vec![payment(&world, [ME, ME, BOB], 3 * HBAR).await];
    let over = Data::AtomicBatch(proto::AtomicBatchTransactionBody { transactions });
    world.blocks(&kit, RAW, raw(over)).await;
}
