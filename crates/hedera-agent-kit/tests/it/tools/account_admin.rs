use serde_json::{Value, json};

use super::user::{BOB, CAROL, HBAR, ME, User, pay};

in_both_modes!(
    a_key_is_rotated_once_the_new_key_signs,
    one_of_two_keys_needs_no_other_signature,
    a_multisig_account_pays_once_two_have_signed,
    keys_misused,
    an_account_is_staked_and_unstaked,
    three_assets_move_together_or_not_at_all,
    a_swap_waits_for_the_other_side,
);

async fn a_key_is_rotated_once_the_new_key_signs(me: User) {
    let bob = me.other(BOB);
    let rotation = json!({ "publicKeys": [bob.public_key()] });
    me.fails(
        "rotate_account_key_tool",
        rotation.clone(),
        "INVALID_SIGNATURE",
        "schedulingParams",
    )
    .await;
    let schedule = me.schedule("rotate_account_key_tool", rotation).await;
    assert_eq!(me.account(ME)["key"]["key"], me.public_key());
    bob.ok(
        "sign_schedule_transaction_tool",
        json!({ "scheduleId": schedule }),
    )
    .await;
    assert_eq!(me.account(ME)["key"]["key"], bob.public_key());
}

async fn one_of_two_keys_needs_no_other_signature(me: User) {
    let (bob, before) = (me.other(BOB), me.tinybars(CAROL));
    me.ok(
        "rotate_account_key_tool",
        json!({ "publicKeys": [true, bob.public_key()], "threshold": 1 }),
    )
    .await;
    for signer in [&me, &bob] {
        signer
            .ok(
                "transfer_hbar_tool",
                json!({ "sourceAccountId": ME, "transfers": pay(CAROL, 1) }),
            )
            .await;
    }
    assert_eq!(me.tinybars(CAROL) - before, 2 * HBAR);
}

async fn a_multisig_account_pays_once_two_have_signed(me: User) {
    let bob = me.other(BOB);
    let keys = json!(["true", bob.public_key(), me.other(CAROL).public_key()]);
    let id = me
        .ok(
            "create_multisig_account_tool",
            json!({ "publicKeys": keys, "threshold": 2, "initialBalance": 10 }),
        )
        .await;
    let schedule = me
        .schedule(
            "transfer_hbar_tool",
            json!({ "sourceAccountId": id, "transfers": pay(CAROL, 4) }),
        )
        .await;
    assert_eq!(me.tinybars(&id), 10 * HBAR);
    bob.ok(
        "sign_schedule_transaction_tool",
        json!({ "scheduleId": schedule }),
    )
    .await;
    assert_eq!(me.tinybars(&id), 6 * HBAR);
}

async fn keys_misused(me: User) {
    let keys = json!([true, me.other(BOB).public_key()]);
    me.refused(
        "rotate_account_key_tool",
        json!({ "publicKeys": keys }),
        "threshold",
    )
    .await;
    me.refused(
        "create_multisig_account_tool",
        json!({ "publicKeys": keys, "threshold": 3 }),
        "from 1 to 2",
    )
    .await;
    me.refused(
        "create_multisig_account_tool",
        json!({ "publicKeys": [true, me.public_key()], "threshold": 2 }),
        "twice",
    )
    .await;
}

async fn an_account_is_staked_and_unstaked(me: User) {
    me.ok(
        "stake_account_tool",
        json!({ "nodeId": 0, "declineStakingReward": true }),
    )
    .await;
    assert_eq!(
        json!([
            me.account(ME)["staked_node_id"],
            me.account(ME)["decline_reward"]
        ]),
        json!([0, true])
    );
    me.schedule("stake_account_tool", json!({ "nodeId": -1 }))
        .await;
    assert_eq!(me.account(ME)["staked_node_id"], Value::Null);
    me.refused("stake_account_tool", json!({ "nodeId": "0.0.3" }), "nodeId")
        .await;
    me.fails(
        "stake_account_tool",
        json!({ "nodeId": 999 }),
        "INVALID_STAKING_ID",
        "node",
    )
    .await;
}

async fn three_assets_move_together_or_not_at_all(me: User) {
    let (tool, coin, art) = (
        "atomic_transfer_tool",
        me.coin(&[]).await,
        me.collection().await,
    );
    let bundle = json!({ "transfers": [
        { "accountId": BOB, "amount": 1 },
        { "accountId": BOB, "amount": 0.5 },
        { "accountId": BOB, "tokenId": coin, "amount": 2.5 },
        { "accountId": BOB, "tokenId": art, "serialNumber": 3 },
    ] });
    let before = me.tinybars(BOB);
    me.ok(tool, bundle.clone()).await;
    me.fails(
        tool,
        bundle,
        "SENDER_DOES_NOT_OWN_NFT_SERIAL_NO",
        "does not hold",
    )
    .await;
    assert_eq!(
        [
            me.tinybars(BOB) - before,
            me.units(BOB, &coin),
            me.units(BOB, &art)
        ],
        [150_000_000, 250, 1]
    );

    me.refused(
        tool,
        json!({ "transfers": [{ "accountId": BOB, "serialNumber": 1 }] }),
        "tokenId and serialNumber",
    )
    .await;
    me.refused(
        tool,
        json!({ "transfers": [{ "accountId": BOB, "tokenId": art, "amount": 1 }] }),
        "NFT collection",
    )
    .await;
}

async fn a_swap_waits_for_the_other_side(me: User) {
    let art = me.collection().await;
    let transfers = json!([
        { "accountId": BOB, "tokenId": art, "serialNumber": 1 },
        { "sourceAccountId": BOB, "accountId": CAROL, "amount": 50 },
    ]);
    let before = me.tinybars(CAROL);
    let schedule = me
        .schedule("atomic_transfer_tool", json!({ "transfers": transfers }))
        .await;
    assert_eq!(me.nft(&art, 1)["account_id"], ME);
    me.other(BOB)
        .ok(
            "sign_schedule_transaction_tool",
            json!({ "scheduleId": schedule }),
        )
        .await;
    assert_eq!(
        (&me.nft(&art, 1)["account_id"], me.tinybars(CAROL) - before),
        (&json!(BOB), 50 * HBAR)
    );
}
