use serde_json::{Value, json};

use super::user::{BOB, CAROL, HBAR, ME, User};

in_both_modes!(
    a_token_is_created_with_every_role,
    fixed_and_fractional_fees_are_charged_until_removed,
    a_royalty_falls_back_to_hbar,
    creation_and_fees_misused
);

fn gold(extra: Value) -> Value {
    let mut params = json!({ "tokenName": "Gold", "tokenSymbol": "GLD" });
    params
        .as_object_mut()
        .unwrap()
        .extend(extra.as_object().unwrap().clone());
    params
}

async fn a_token_is_created_with_every_role(me: User) {
    let (mine, bobs) = (me.public_key(), me.other(BOB).public_key());
    let roles = [
        ("adminKey", "admin_key"),
        ("kycKey", "kyc_key"),
        ("freezeKey", "freeze_key"),
        ("wipeKey", "wipe_key"),
        ("supplyKey", "supply_key"),
        ("feeScheduleKey", "fee_schedule_key"),
        ("pauseKey", "pause_key"),
        ("metadataKey", "metadata_key"),
    ];
    for (param, role) in roles {
        let token = me.token(
            &me.ok("create_token_tool", gold(json!({ param: true })))
                .await,
        );
        let set: Vec<_> = roles
            .iter()
            .filter(|(_, role)| !token[role].is_null())
            .collect();
        assert_eq!(
            (set, &token[role]["key"]),
            (vec![&(param, role)], &json!(mine))
        );
    }
    let settings = json!({ "freezeKey": bobs, "freezeDefault": true, "decimals": 1, "maxSupply": 2.5, "tokenMemo": "m", "metadata": "0x01" });
    let token = me.token(&me.ok("create_token_tool", gold(settings)).await);
    let settings = ["freeze_default", "max_supply", "memo", "metadata"].map(|key| &token[key]);
    assert_eq!(
        (json!(settings), &token["freeze_key"]["key"]),
        (json!([true, "25", "m", "AQ=="]), &json!(bobs))
    );
}

async fn fixed_and_fractional_fees_are_charged_until_removed(me: User) {
    let (other, bob) = (me.coin(&[]).await, me.other(BOB));
    let fees = json!({
        "fixed": [{ "amount": 2 }, { "amount": 0.5, "inSameToken": true }, { "amount": 0.25, "tokenId": other }],
        "fractional": [{ "percent": 2.5, "minimum": 0.1, "maximum": 5 }],
    });
    let params = gold(
        json!({ "decimals": 2, "initialSupply": 1000, "feeScheduleKey": true, "customFees": fees }),
    );
    let id = me.ok("create_token_tool", params).await;
    me.send(&id, BOB, 500).await;
    me.send(&other, BOB, 1).await;

    let before = me.tinybars(ME);
    bob.send(&id, CAROL, 100).await;
    assert_eq!(me.tinybars(ME) - before, 2 * HBAR);
    assert_eq!(
        [
            me.units(BOB, &id),
            me.units(CAROL, &id),
            me.units(BOB, &other)
        ],
        [39_950, 9750, 75]
    );

    let fees = json!({ "fixed": [{ "amount": 1, "inSameToken": true }], "fractional": [{ "percent": 10, "senderPays": true }] });
    me.ok(
        "update_token_fees_tool",
        json!({ "tokenId": id, "customFees": fees }),
    )
    .await;
    bob.send(&id, CAROL, 10).await;
    assert_eq!([me.units(BOB, &id), me.units(CAROL, &id)], [38_750, 10_750]);

    me.ok(
        "update_token_fees_tool",
        json!({ "tokenId": id, "customFees": {} }),
    )
    .await;
    bob.send(&id, CAROL, 10).await;
    assert_eq!(me.units(BOB, &id), 37_750);
}

async fn a_royalty_falls_back_to_hbar(me: User) {
    let fees = json!({ "royalty": [{ "percent": 5, "fallbackHbar": 1.5, "collectorAccountId": CAROL }], "collectorsExempt": true });
    let id = me
        .ok(
            "create_token_tool",
            gold(json!({ "tokenType": "NFT", "supplyKey": true, "customFees": fees })),
        )
        .await;
    let fee = &me.token(&id)["custom_fees"]["royalty_fees"][0];
    assert_eq!(fee["amount"], json!({ "numerator": 5, "denominator": 100 }));
    let rest = json!([
        fee["fallback_fee"]["amount"],
        fee["collector_account_id"],
        fee["all_collectors_are_exempt"]
    ]);
    assert_eq!(rest, json!([150_000_000, CAROL, true]));
}

async fn creation_and_fees_misused(me: User) {
    for (params, cause) in [
        (json!({ "tokenType": "nft" }), "supplyKey"),
        (
            json!({ "tokenType": "nft", "supplyKey": true, "initialSupply": 1 }),
            "starts empty",
        ),
        (json!({ "freezeDefault": true }), "freezeKey"),
        (
            json!({ "customFees": { "royalty": [{ "percent": 5 }] } }),
            "only NFTs",
        ),
        (
            json!({ "customFees": { "fractional": [{ "percent": 250 }] } }),
            "at most 100",
        ),
        (
            json!({ "customFees": { "fractional": [{ "percent": 1, "maximum": 0 }] } }),
            "more than 0",
        ),
        (
            json!({ "customFees": { "fixed": [{ "amount": 1, "decimals": 0 }] } }),
            "not a parameter",
        ),
    ] {
        me.refused("create_token_tool", gold(params), cause).await;
    }
    let update = json!({ "tokenId": me.coin(&["adminKey"]).await, "customFees": { "fixed": [{ "amount": 1 }] } });
    me.fails(
        "update_token_fees_tool",
        update,
        "TOKEN_HAS_NO_FEE_SCHEDULE_KEY",
        "new token",
    )
    .await;
}
