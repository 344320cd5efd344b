use serde_json::{Value, json};

use super::user::{BOB, CAROL, ME, User, fields, nft_to};

in_both_modes!(
    a_collection_is_created_and_minted,
    nft_creation_and_minting_misused,
    nfts_are_sent_by_their_owner,
    nfts_are_sent_by_allowance_until_it_is_revoked
);

async fn a_collection_is_created_and_minted(me: User) {
    let id = me
        .ok(
            "create_non_fungible_token_tool",
            json!({ "tokenName": "Art", "tokenSymbol": "ART", "maxSupply": 10 }),
        )
        .await;
    assert_eq!(
        fields(&me.token(&id), ["type", "max_supply"]),
        json!(["NON_FUNGIBLE_UNIQUE", "10"])
    );
    let uris: Vec<_> = (0..10).map(|digit| format!("ipfs://{digit}")).collect();
    me.ok(
        "mint_non_fungible_token_tool",
        json!({ "tokenId": id, "uris": uris }),
    )
    .await;
    assert_eq!(
        fields(&me.nft(&id, 10), ["account_id", "metadata"]),
        json!([ME, "aXBmczovLzk="])
    );
    me.fails(
        "mint_non_fungible_token_tool",
        json!({ "tokenId": id, "uris": ["x"] }),
        "TOKEN_MAX_SUPPLY_REACHED",
        "maximum",
    )
    .await;
}

async fn nft_creation_and_minting_misused(me: User) {
    let keyless = json!({ "tokenName": "Art", "tokenSymbol": "ART", "isSupplyKey": false });
    me.refused(
        "create_non_fungible_token_tool",
        keyless,
        "requires a supply key",
    )
    .await;
    let coin = me.coin(&["supplyKey"]).await;
    me.refused(
        "mint_non_fungible_token_tool",
        json!({ "tokenId": coin, "uris": ["x"] }),
        "mint_fungible_token_tool",
    )
    .await;
    me.refused(
        "mint_non_fungible_token_tool",
        json!({ "tokenId": coin, "uris": vec!["x"; 10_001] }),
        "the limit is 10000",
    )
    .await;
}

async fn nfts_are_sent_by_their_owner(me: User) {
    let (tool, id) = ("transfer_non_fungible_token_tool", me.collection().await);
    me.ok(tool, json!({ "tokenId": id, "recipients": nft_to(BOB, 2) }))
        .await;
    me.schedule(
        tool,
        json!({ "tokenId": id, "recipients": nft_to(CAROL, 3) }),
    )
    .await;
    assert_eq!(
        [1, 2, 3].map(|serial| me.nft(&id, serial)["account_id"].clone()),
        [ME, BOB, CAROL]
    );
    me.fails(
        tool,
        json!({ "tokenId": id, "recipients": nft_to(CAROL, 2) }),
        "SENDER_DOES_NOT_OWN_NFT_SERIAL_NO",
        "does not hold",
    )
    .await;
    me.refused(
        tool,
        json!({ "tokenId": id, "recipients": nft_to(ME, 1) }),
        "is the sender",
    )
    .await;
}

async fn nfts_are_sent_by_allowance_until_it_is_revoked(me: User) {
    let (tool, id, bob) = (
        "transfer_non_fungible_token_with_allowance_tool",
        me.collection().await,
        me.other(BOB),
    );
    me.refused(
        "approve_nft_allowance_tool",
        json!({ "spenderAccountId": BOB, "tokenId": id }),
        "allSerials",
    )
    .await;
    me.ok(
        "approve_nft_allowance_tool",
        json!({ "spenderAccountId": BOB, "tokenId": id, "serialNumbers": [1, 2] }),
    )
    .await;
    assert_eq!(me.nft(&id, 2)["spender"], BOB);
    let take = |serial| json!({ "sourceAccountId": ME, "tokenId": id, "recipients": nft_to(CAROL, serial) });
    bob.ok(tool, take(1)).await;
    assert_eq!(me.nft(&id, 1)["account_id"], CAROL);

    let revoke = |serial: u64| json!({ "tokenId": id, "serialNumbers": [serial] });
    me.fails(
        "delete_non_fungible_token_allowance_tool",
        revoke(1),
        "SENDER_DOES_NOT_OWN_NFT_SERIAL_NO",
        "does not hold",
    )
    .await;
    me.ok("delete_non_fungible_token_allowance_tool", revoke(2))
        .await;
    assert_eq!(me.nft(&id, 2)["spender"], Value::Null);
    bob.fails(tool, take(2), "SPENDER_DOES_NOT_HAVE_ALLOWANCE", "approve")
        .await;

    me.schedule(
        "approve_nft_allowance_tool",
        json!({ "spenderAccountId": BOB, "tokenId": id, "allSerials": true }),
    )
    .await;
    bob.schedule(tool, take(2)).await;
    assert_eq!(me.nft(&id, 2)["account_id"], CAROL);
}
