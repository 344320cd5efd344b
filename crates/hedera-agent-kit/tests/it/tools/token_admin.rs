use serde_json::json;

use super::user::{BOB, ME, User, nft_to, pay};

in_both_modes!(
    tokens_and_nfts_are_burned,
    tokens_and_nfts_are_wiped,
    a_holder_is_frozen_and_unfrozen,
    kyc_is_granted_and_revoked,
    a_token_is_paused_unpaused_and_deleted,
    a_role_that_the_token_lacks_is_named,
    rejected_tokens_go_back_to_the_treasury,
    airdrops_are_claimed_or_cancelled,
    an_nft_operator_is_revoked,
);

async fn tokens_and_nfts_are_burned(me: User) {
    let (coin, art) = (me.coin(&["supplyKey"]).await, me.collection().await);
    me.ok("burn_token_tool", json!({ "tokenId": coin, "amount": 0.5 }))
        .await;
    me.schedule(
        "burn_token_tool",
        json!({ "tokenId": art, "serialNumbers": [1, 3] }),
    )
    .await;
    assert_eq!(
        [
            &me.token(&coin)["total_supply"],
            &me.token(&art)["total_supply"]
        ],
        ["99950", "1"]
    );
    me.refused(
        "burn_token_tool",
        json!({ "tokenId": art, "amount": 1 }),
        "serial numbers",
    )
    .await;
    me.refused(
        "burn_token_tool",
        json!({ "tokenId": coin, "serialNumbers": [1] }),
        "give an amount",
    )
    .await;
    me.refused(
        "burn_token_tool",
        json!({ "tokenId": coin, "amount": 1, "serialNumbers": [1] }),
        "give an amount",
    )
    .await;
}

async fn tokens_and_nfts_are_wiped(me: User) {
    let (coin, art) = (me.coin(&["wipeKey"]).await, me.collection().await);
    me.send(&coin, BOB, 10).await;
    me.ok(
        "transfer_non_fungible_token_tool",
        json!({ "tokenId": art, "recipients": nft_to(BOB, 2) }),
    )
    .await;
    me.ok(
        "wipe_token_tool",
        json!({ "tokenId": coin, "accountId": BOB, "amount": 2.5 }),
    )
    .await;
    me.ok(
        "wipe_token_tool",
        json!({ "tokenId": art, "accountId": BOB, "serialNumbers": [2] }),
    )
    .await;
    assert_eq!((me.units(BOB, &coin), me.units(BOB, &art)), (750, 0));
    let treasury = json!({ "tokenId": coin, "accountId": ME, "amount": 1 });
    me.fails(
        "wipe_token_tool",
        treasury,
        "CANNOT_WIPE_TOKEN_TREASURY_ACCOUNT",
        "burn_token_tool",
    )
    .await;
}

async fn a_holder_is_frozen_and_unfrozen(me: User) {
    let id = me.coin(&["freezeKey"]).await;
    let (holder, send) = (
        json!({ "tokenId": id, "accountId": BOB }),
        json!({ "tokenId": id, "transfers": pay(BOB, 1) }),
    );
    me.fails(
        "freeze_token_tool",
        holder.clone(),
        "TOKEN_NOT_ASSOCIATED_TO_ACCOUNT",
        "associate",
    )
    .await;
    me.send(&id, BOB, 1).await;
    me.ok("freeze_token_tool", holder.clone()).await;
    assert_eq!(me.holding(BOB, &id)["freeze_status"], "FROZEN");
    me.fails(
        "transfer_fungible_token_tool",
        send,
        "ACCOUNT_FROZEN_FOR_TOKEN",
        "unfreeze",
    )
    .await;
    me.other(BOB)
        .fails(
            "unfreeze_token_tool",
            holder.clone(),
            "INVALID_SIGNATURE",
            "did not sign",
        )
        .await;
    me.ok("unfreeze_token_tool", holder).await;
    assert_eq!(me.holding(BOB, &id)["freeze_status"], "UNFROZEN");
}

async fn kyc_is_granted_and_revoked(me: User) {
    let id = me.coin(&["kycKey"]).await;
    let (holder, send) = (
        json!({ "tokenId": id, "accountId": BOB }),
        json!({ "tokenId": id, "transfers": pay(BOB, 1) }),
    );
    me.fails(
        "grant_token_kyc_tool",
        holder.clone(),
        "TOKEN_NOT_ASSOCIATED_TO_ACCOUNT",
        "associate",
    )
    .await;
    me.other(BOB)
        .ok("associate_token_tool", json!({ "tokenIds": [id] }))
        .await;
    me.ok("grant_token_kyc_tool", holder.clone()).await;
    assert_eq!(me.holding(BOB, &id)["kyc_status"], "GRANTED");
    me.ok("revoke_token_kyc_tool", holder).await;
    assert_eq!(me.holding(BOB, &id)["kyc_status"], "REVOKED");
    me.fails(
        "transfer_fungible_token_tool",
        send,
        "ACCOUNT_KYC_NOT_GRANTED_FOR_TOKEN",
        "KYC",
    )
    .await;
}

async fn a_token_is_paused_unpaused_and_deleted(me: User) {
    let id = me.coin(&["pauseKey", "adminKey"]).await;
    let token = json!({ "tokenId": id });
    me.ok("pause_token_tool", token.clone()).await;
    assert_eq!(me.token(&id)["pause_status"], "PAUSED");
    me.fails(
        "delete_token_tool",
        token.clone(),
        "TOKEN_IS_PAUSED",
        "unpause",
    )
    .await;
    me.ok("unpause_token_tool", token.clone()).await;
    assert_eq!(me.token(&id)["pause_status"], "UNPAUSED");
    me.ok("delete_token_tool", token).await;
    assert_eq!(me.token(&id)["deleted"], true);
}

async fn a_role_that_the_token_lacks_is_named(me: User) {
    let id = me.coin(&[]).await;
    me.send(&id, BOB, 1).await;
    for (tool, code) in [
        ("freeze_token_tool", "TOKEN_HAS_NO_FREEZE_KEY"),
        ("revoke_token_kyc_tool", "TOKEN_HAS_NO_KYC_KEY"),
    ] {
        me.fails(
            tool,
            json!({ "tokenId": id, "accountId": BOB }),
            code,
            "new token",
        )
        .await;
    }
    for tool in ["pause_token_tool", "unpause_token_tool"] {
        me.fails(
            tool,
            json!({ "tokenId": id }),
            "TOKEN_HAS_NO_PAUSE_KEY",
            "new token",
        )
        .await;
    }
    me.fails(
        "delete_token_tool",
        json!({ "tokenId": id }),
        "TOKEN_IS_IMMUTABLE",
        "admin key",
    )
    .await;
}

async fn rejected_tokens_go_back_to_the_treasury(me: User) {
    let (coin, art, bob) = (me.coin(&[]).await, me.collection().await, me.other(BOB));
    me.send(&coin, BOB, 10).await;
    me.ok(
        "transfer_non_fungible_token_tool",
        json!({ "tokenId": art, "recipients": nft_to(BOB, 2) }),
    )
    .await;
    bob.refused(
        "reject_token_tool",
        json!({ "tokens": [{ "tokenId": art }] }),
        "serialNumber",
    )
    .await;
    bob.ok(
        "reject_token_tool",
        json!({ "tokens": [{ "tokenId": coin }, { "tokenId": art, "serialNumber": 2 }] }),
    )
    .await;
    assert_eq!((me.units(ME, &coin), me.units(ME, &art)), (100_000, 3));
}

async fn airdrops_are_claimed_or_cancelled(me: User) {
    let (coin, art, bob) = (
        me.coin(&[]).await,
        me.collection().await,
        me.choosy(BOB).await,
    );
    me.ok(
        "airdrop_fungible_token_tool",
        json!({ "tokenId": coin, "recipients": pay(BOB, 3) }),
    )
    .await;
    for serial in [1, 2] {
        me.ok(
            "airdrop_non_fungible_token_tool",
            json!({ "tokenId": art, "recipients": nft_to(BOB, serial) }),
        )
        .await;
    }
    let again = json!({ "tokenId": art, "recipients": nft_to(BOB, 1) });
    me.fails(
        "airdrop_non_fungible_token_tool",
        again,
        "PENDING_NFT_AIRDROP_ALREADY_EXISTS",
        "claim",
    )
    .await;

    let nft = |serial: u64| json!({ "tokenId": art, "serialNumber": serial });
    me.ok(
        "cancel_airdrop_tool",
        json!({ "receiverAccountId": BOB, "tokens": [nft(2)] }),
    )
    .await;
    bob.fails(
        "claim_airdrop_tool",
        json!({ "senderAccountId": ME, "tokens": [nft(2)] }),
        "INVALID_PENDING_AIRDROP_ID",
        "get_pending_airdrop_tool",
    )
    .await;
    bob.ok(
        "claim_airdrop_tool",
        json!({ "senderAccountId": ME, "tokens": [{ "tokenId": coin }, nft(1)] }),
    )
    .await;
    assert_eq!((me.units(BOB, &coin), me.units(BOB, &art)), (300, 1));
    assert_eq!(
        me.get(&format!("accounts/{BOB}/airdrops/pending"))["airdrops"],
        json!([])
    );
    me.fails(
        "cancel_airdrop_tool",
        json!({ "receiverAccountId": BOB, "tokens": [nft(1)] }),
        "INVALID_PENDING_AIRDROP_ID",
        "claimed",
    )
    .await;
}

async fn an_nft_operator_is_revoked(me: User) {
    let art = me.collection().await;
    me.ok(
        "approve_nft_allowance_tool",
        json!({ "spenderAccountId": BOB, "tokenId": art, "allSerials": true }),
    )
    .await;
    assert_eq!(me.allowances(ME, "nfts")[0]["approved_for_all"], true);
    me.ok(
        "revoke_nft_operator_tool",
        json!({ "spenderAccountId": BOB, "tokenId": art }),
    )
    .await;
    let take = json!({ "sourceAccountId": ME, "tokenId": art, "recipients": nft_to(BOB, 1) });
    me.other(BOB)
        .fails(
            "transfer_non_fungible_token_with_allowance_tool",
            take,
            "SPENDER_DOES_NOT_HAVE_ALLOWANCE",
            "approve",
        )
        .await;
    let fungible = json!({ "spenderAccountId": BOB, "tokenId": me.coin(&[]).await });
    me.fails(
        "revoke_nft_operator_tool",
        fungible,
        "FUNGIBLE_TOKEN_IN_NFT_ALLOWANCES",
        "type",
    )
    .await;
}
