use serde_json::{Value, json};

use super::user::{BOB, CAROL, ME, NOBODY, User, fields, pay};

in_both_modes!(
    a_fungible_token_is_created_and_minted,
    fungible_creation_and_minting_misused,
    a_token_is_associated_sent_and_dissociated,
    fungible_transfers_misused,
    tokens_are_spent_by_allowance,
    an_airdrop_is_delivered_or_pending,
    a_token_is_updated,
    a_role_key_replaces_itself_without_an_admin_key,
    token_updates_misused,
    token_tools_can_be_scheduled,
);

async fn a_fungible_token_is_created_and_minted(me: User) {
    let create = json!({ "tokenName": "Gold", "tokenSymbol": "GLD", "decimals": 3, "initialSupply": 1.5, "isSupplyKey": true });
    let id = me.ok("create_fungible_token_tool", create).await;
    let record = fields(
        &me.token(&id),
        ["name", "symbol", "max_supply", "total_supply", "admin_key"],
    );
    assert_eq!(record, json!(["Gold", "GLD", "1000000000", "1500", null]));
    me.ok(
        "mint_fungible_token_tool",
        json!({ "tokenId": id, "amount": 0.001 }),
    )
    .await;
    assert_eq!(me.units(ME, &id), 1501);
}

async fn fungible_creation_and_minting_misused(me: User) {
    let too_many = json!({ "tokenName": "Gold", "tokenSymbol": "GLD", "initialSupply": 2_000_000 });
    me.refused(
        "create_fungible_token_tool",
        too_many,
        "maxSupply: is 1000000",
    )
    .await;
    let fixed = me
        .ok(
            "create_fungible_token_tool",
            json!({ "tokenName": "Gold", "tokenSymbol": "GLD" }),
        )
        .await;
    me.fails(
        "mint_fungible_token_tool",
        json!({ "tokenId": fixed, "amount": 1 }),
        "TOKEN_HAS_NO_SUPPLY_KEY",
        "new token",
    )
    .await;
    me.refused(
        "mint_fungible_token_tool",
        json!({ "tokenId": me.collection().await, "amount": 1 }),
        "NFT collection",
    )
    .await;
}

async fn a_token_is_associated_sent_and_dissociated(me: User) {
    let (id, bob) = (me.coin(&[]).await, me.choosy(BOB).await);
    let (send, tokens) = (
        json!({ "tokenId": id, "transfers": pay(BOB, 12.34) }),
        json!({ "tokenIds": [id] }),
    );
    me.fails(
        "transfer_fungible_token_tool",
        send.clone(),
        "TOKEN_NOT_ASSOCIATED_TO_ACCOUNT",
        "airdrop",
    )
    .await;

    bob.ok("associate_token_tool", tokens.clone()).await;
    bob.fails(
        "associate_token_tool",
        tokens.clone(),
        "TOKEN_ALREADY_ASSOCIATED_TO_ACCOUNT",
        "already",
    )
    .await;
    me.ok("transfer_fungible_token_tool", send).await;
    assert_eq!((me.units(ME, &id), me.units(BOB, &id)), (98_766, 1234));

    bob.fails(
        "dissociate_token_tool",
        tokens.clone(),
        "TRANSACTION_REQUIRES_ZERO_TOKEN_BALANCES",
        "still holds",
    )
    .await;
    bob.ok(
        "transfer_fungible_token_tool",
        json!({ "tokenId": id, "transfers": pay(ME, 12.34) }),
    )
    .await;
    bob.ok("dissociate_token_tool", tokens).await;
    assert_eq!(me.holding(BOB, &id), Value::Null);
}

async fn fungible_transfers_misused(me: User) {
    let (tool, id) = ("transfer_fungible_token_tool", me.coin(&[]).await);
    me.refused(
        tool,
        json!({ "tokenId": id, "transfers": pay(BOB, 0.001) }),
        "at most 2",
    )
    .await;
    me.refused(
        tool,
        json!({ "tokenId": id, "transfers": pay(BOB, 1), "sourceAccountId": CAROL }),
        "senderAccountId",
    )
    .await;
    me.fails(
        tool,
        json!({ "tokenId": NOBODY, "transfers": pay(BOB, 1) }),
        "NOT_FOUND",
        NOBODY,
    )
    .await;
    me.fails(
        tool,
        json!({ "tokenId": id, "transfers": pay(BOB, 100_000) }),
        "INSUFFICIENT_TOKEN_BALANCE",
        "display units",
    )
    .await;
}

async fn tokens_are_spent_by_allowance(me: User) {
    let (tool, id, bob) = (
        "transfer_fungible_token_with_allowance_tool",
        me.coin(&[]).await,
        me.other(BOB),
    );
    let approvals = json!([{ "tokenId": id, "amount": 5 }]);
    me.ok(
        "approve_token_allowance_tool",
        json!({ "spenderAccountId": BOB, "tokenApprovals": approvals }),
    )
    .await;
    let spend = json!({ "tokenId": id, "sourceAccountId": ME, "transfers": pay(CAROL, 2) });
    bob.ok(tool, spend.clone()).await;
    bob.schedule(tool, spend.clone()).await;
    bob.fails(tool, spend, "AMOUNT_EXCEEDS_ALLOWANCE", "allowance")
        .await;
    assert_eq!((me.units(ME, &id), me.units(CAROL, &id)), (99_600, 400));
}

async fn an_airdrop_is_delivered_or_pending(me: User) {
    let id = me.coin(&[]).await;
    me.choosy(CAROL).await;
    let recipients =
        json!([{ "accountId": BOB, "amount": 1.15 }, { "accountId": CAROL, "amount": "2" }]);
    me.ok(
        "airdrop_fungible_token_tool",
        json!({ "tokenId": id, "recipients": recipients }),
    )
    .await;
    assert_eq!((me.units(BOB, &id), me.units(CAROL, &id)), (115, 0));
    assert_eq!(
        me.get(&format!("accounts/{CAROL}/airdrops/pending"))["airdrops"][0]["amount"],
        200
    );
    me.refused(
        "airdrop_fungible_token_tool",
        json!({ "tokenId": id, "recipients": pay(ME, 1) }),
        "is the sender",
    )
    .await;
}

async fn a_token_is_updated(me: User) {
    let (id, bob) = (me.coin(&["adminKey", "supplyKey"]).await, me.other(BOB));
    let update = json!({ "tokenId": id, "tokenName": "Silver", "tokenSymbol": "SLV", "tokenMemo": "m", "metadata": "0xdeadbeef", "supplyKey": bob.public_key() });
    me.ok("update_token_tool", update).await;
    assert_eq!(
        fields(&me.token(&id), ["name", "symbol", "memo", "metadata"]),
        json!(["Silver", "SLV", "m", "3q2+7w=="])
    );
    assert_eq!(me.token(&id)["supply_key"]["key"], bob.public_key());

    let schedule = me
        .schedule(
            "update_token_tool",
            json!({ "tokenId": id, "treasuryAccountId": BOB }),
        )
        .await;
    bob.ok(
        "sign_schedule_transaction_tool",
        json!({ "scheduleId": schedule }),
    )
    .await;
    assert_eq!(me.units(BOB, &id), 100_000);
}

async fn a_role_key_replaces_itself_without_an_admin_key(me: User) {
    let (id, key) = (
        me.coin(&["pauseKey", "metadataKey"]).await,
        me.other(BOB).public_key(),
    );
    me.ok(
        "update_token_tool",
        json!({ "tokenId": id, "metadata": "ipfs://9" }),
    )
    .await;
    me.other(BOB)
        .refused(
            "update_token_tool",
            json!({ "tokenId": id, "pauseKey": true }),
            "no admin key",
        )
        .await;
    let schedule = me
        .schedule(
            "update_token_tool",
            json!({ "tokenId": id, "pauseKey": key }),
        )
        .await;
    me.other(BOB)
        .ok(
            "sign_schedule_transaction_tool",
            json!({ "scheduleId": schedule }),
        )
        .await;
    assert_eq!(
        json!([me.token(&id)["metadata"], me.token(&id)["pause_key"]["key"]]),
        json!(["aXBmczovLzk=", key])
    );
}

async fn token_updates_misused(me: User) {
    let (tool, id) = ("update_token_tool", me.coin(&["adminKey"]).await);
    me.refused(
        tool,
        json!({ "tokenId": me.coin(&[]).await, "tokenName": "x" }),
        "no admin key",
    )
    .await;
    me.other(BOB)
        .refused(
            tool,
            json!({ "tokenId": id, "tokenName": "x" }),
            "not yours",
        )
        .await;
    me.refused(
        tool,
        json!({ "tokenId": id, "wipeKey": true }),
        "cannot be added",
    )
    .await;
    me.refused(
        tool,
        json!({ "tokenId": id, "adminKey": BOB }),
        "adminKey: not a public key",
    )
    .await;
    me.refused(
        tool,
        json!({ "tokenId": id, "tokenDesc": "shiny" }),
        "nothing to change",
    )
    .await;
    me.refused(tool, json!({ "tokenId": id, "tokenName": "" }), "tokenName")
        .await;
    me.refused(tool, json!({ "tokenId": id, "metadata": "0xabc" }), "hex")
        .await;
}

async fn token_tools_can_be_scheduled(me: User) {
    let newest = || {
        me.get("transactions?limit=1")["transactions"][0]["entity_id"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    me.schedule(
        "create_fungible_token_tool",
        json!({ "tokenName": "G", "tokenSymbol": "G", "isSupplyKey": true }),
    )
    .await;
    let coin = newest();
    me.schedule(
        "mint_fungible_token_tool",
        json!({ "tokenId": coin, "amount": 9 }),
    )
    .await;
    me.schedule(
        "transfer_fungible_token_tool",
        json!({ "tokenId": coin, "transfers": pay(BOB, 4) }),
    )
    .await;
    assert_eq!((me.units(ME, &coin), me.units(BOB, &coin)), (5, 4));

    me.schedule(
        "create_non_fungible_token_tool",
        json!({ "tokenName": "A", "tokenSymbol": "A" }),
    )
    .await;
    let art = newest();
    me.schedule(
        "mint_non_fungible_token_tool",
        json!({ "tokenId": art, "uris": ["a"] }),
    )
    .await;
    assert_eq!(me.nft(&art, 1)["account_id"], ME);
}
