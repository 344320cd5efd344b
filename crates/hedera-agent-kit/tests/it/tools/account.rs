use std::time::Duration;

use serde_json::{Value, json};

use super::user::{BOB, CAROL, HBAR, ME, NOBODY, User, pay};

in_both_modes!(
    transfer_hbar_pays_each_spelling_of_an_account_once,
    transfer_hbar_to_a_new_address_creates_its_account,
    transfer_hbar_misused,
    an_hbar_allowance_is_granted_spent_and_revoked,
    hbar_allowances_misused,
    a_token_allowance_is_granted_and_revoked,
    token_allowances_misused,
    an_account_is_created_updated_and_deleted,
    accounts_misused,
    a_schedule_runs_once_signed,
    a_schedule_waits_for_its_expiry_unless_deleted,
    account_tools_can_be_scheduled,
);

async fn transfer_hbar_pays_each_spelling_of_an_account_once(me: User) {
    let before = (me.tinybars(BOB), me.tinybars(CAROL));
    let transfers = json!([
        { "accountId": BOB, "amount": 0.1 },
        { "accountId": me.account(BOB)["evm_address"], "amount": 0.2 },
        { "accountId": CAROL, "amount": "1234567.12345678" },
    ]);
    me.ok(
        "transfer_hbar_tool",
        json!({ "transfers": transfers, "transactionMemo": "rent" }),
    )
    .await;
    assert_eq!(me.tinybars(BOB) - before.0, 30_000_000);
    assert_eq!(me.tinybars(CAROL) - before.1, 123_456_712_345_678);
    assert_eq!(
        me.get("transactions?limit=1")["transactions"][0]["memo_base64"],
        "cmVudA=="
    );
}

async fn transfer_hbar_to_a_new_address_creates_its_account(me: User) {
    let addresses: Vec<_> = (1..=3)
        .map(|digit| format!("0x{}", digit.to_string().repeat(40)))
        .collect();
    let transfers: Value = addresses
        .iter()
        .map(|to| json!({ "accountId": to, "amount": 2 }))
        .collect();
    me.ok("transfer_hbar_tool", json!({ "transfers": transfers }))
        .await;
    assert!(
        addresses
            .iter()
            .all(|address| me.tinybars(address) == 2 * HBAR)
    );
}

async fn transfer_hbar_misused(me: User) {
    let tool = "transfer_hbar_tool";
    me.refused(
        tool,
        json!({ "transfers": pay(BOB, "0.000000001") }),
        "transfers[0].amount",
    )
    .await;
    let ten: Value = (1003..1013)
        .map(|num| json!({ "accountId": format!("0.0.{num}"), "amount": 1 }))
        .collect();
    me.refused(tool, json!({ "transfers": ten }), "bulk_transfer_tool")
        .await;
    me.fails(
        tool,
        json!({ "transfers": pay(NOBODY, 1) }),
        "INVALID_ACCOUNT_ID",
        "check the ids",
    )
    .await;
    me.fails(
        tool,
        json!({ "transfers": pay(BOB, 200_000_000) }),
        "INSUFFICIENT_PAYER_BALANCE",
        "send less",
    )
    .await;
    me.fails(
        tool,
        json!({ "transfers": pay(BOB, 1), "sourceAccountId": CAROL }),
        "INVALID_SIGNATURE",
        "schedul",
    )
    .await;
}

async fn an_hbar_allowance_is_granted_spent_and_revoked(me: User) {
    me.ok(
        "approve_hbar_allowance_tool",
        json!({ "spenderAccountId": BOB, "amount": 10.5 }),
    )
    .await;
    assert_eq!(me.allowances(ME, "crypto")[0]["amount"], 1_050_000_000);

    let (bob, before) = (me.other(BOB), (me.tinybars(ME), me.tinybars(CAROL)));
    let spend = json!({ "sourceAccountId": ME, "transfers": pay(CAROL, 4) });
    bob.ok("transfer_hbar_with_allowance_tool", spend.clone())
        .await;
    assert_eq!(
        (me.tinybars(ME), me.tinybars(CAROL)),
        (before.0 - 4 * HBAR, before.1 + 4 * HBAR)
    );

    me.ok(
        "delete_hbar_allowance_tool",
        json!({ "spenderAccountId": BOB }),
    )
    .await;
    assert_eq!(me.allowances(ME, "crypto"), json!([]));
    bob.fails(
        "transfer_hbar_with_allowance_tool",
        spend,
        "SPENDER_DOES_NOT_HAVE_ALLOWANCE",
        "approve",
    )
    .await;
}

async fn hbar_allowances_misused(me: User) {
    me.refused(
        "approve_hbar_allowance_tool",
        json!({ "spenderAccountId": ME, "amount": 1 }),
        "is the owner",
    )
    .await;
    let theirs = json!({ "ownerAccountId": CAROL, "spenderAccountId": BOB });
    me.fails(
        "delete_hbar_allowance_tool",
        theirs,
        "INVALID_SIGNATURE",
        "did not sign",
    )
    .await;

    me.ok(
        "approve_hbar_allowance_tool",
        json!({ "spenderAccountId": BOB, "amount": 1 }),
    )
    .await;
    let spend = json!({ "sourceAccountId": ME, "transfers": pay(BOB, 2) });
    me.other(BOB)
        .fails(
            "transfer_hbar_with_allowance_tool",
            spend,
            "AMOUNT_EXCEEDS_ALLOWANCE",
            "send less",
        )
        .await;
}

fn approval(token: &str, amount: Value) -> Value {
    json!({ "spenderAccountId": BOB, "tokenApprovals": [{ "tokenId": token, "amount": amount }] })
}

async fn a_token_allowance_is_granted_and_revoked(me: User) {
    let token = me.coin(&[]).await;
    me.ok(
        "approve_token_allowance_tool",
        approval(&token, json!(19.99)),
    )
    .await;
    assert_eq!(me.allowances(ME, "tokens")[0]["amount"], 1999);
    me.ok(
        "delete_token_allowance_tool",
        json!({ "spenderAccountId": BOB, "tokenIds": [token] }),
    )
    .await;
    assert_eq!(me.allowances(ME, "tokens"), json!([]));
}

async fn token_allowances_misused(me: User) {
    let (token, nft) = (me.coin(&[]).await, me.collection().await);
    me.refused(
        "approve_token_allowance_tool",
        approval(&token, json!(1e17)),
        "9223372036854775807",
    )
    .await;
    let twice = json!([{ "tokenId": token, "amount": 1 }, { "tokenId": token, "amount": 2 }]);
    me.refused(
        "approve_token_allowance_tool",
        json!({ "spenderAccountId": BOB, "tokenApprovals": twice }),
        "twice",
    )
    .await;
    me.refused(
        "delete_token_allowance_tool",
        json!({ "spenderAccountId": BOB, "tokenIds": [nft] }),
        "NFT collection",
    )
    .await;
}

async fn an_account_is_created_updated_and_deleted(me: User) {
    let id = me
        .ok(
            "create_account_tool",
            json!({ "initialBalance": 2.5, "accountMemo": "float" }),
        )
        .await;
    let created = me.account(&id);
    assert_eq!(created["key"]["key"], me.public_key());
    assert_eq!(
        (
            &created["memo"],
            &created["max_automatic_token_associations"]
        ),
        (&json!("float"), &json!(-1))
    );

    let update = json!({ "accountId": id, "accountMemo": "", "maxAutomaticTokenAssociations": 0, "stakedAccountId": BOB, "declineStakingReward": true });
    me.ok("update_account_tool", update).await;
    let updated = me.account(&id);
    let settings = [
        "memo",
        "max_automatic_token_associations",
        "staked_account_id",
        "decline_reward",
    ]
    .map(|key| &updated[key]);
    assert_eq!(json!(settings), json!(["", 0, BOB, true]));

    let before = me.tinybars(CAROL);
    me.ok(
        "delete_account_tool",
        json!({ "accountId": id, "transferAccountId": CAROL }),
    )
    .await;
    assert_eq!(me.account(&id)["deleted"], true);
    assert_eq!(me.tinybars(CAROL) - before, 250_000_000);
}

async fn accounts_misused(me: User) {
    me.refused(
        "create_account_tool",
        json!({ "publicKey": BOB }),
        "not a public key",
    )
    .await;
    me.refused(
        "update_account_tool",
        json!({ "accountId": ME }),
        "nothing to change",
    )
    .await;
    me.refused(
        "delete_account_tool",
        json!({ "accountId": ME }),
        "transferAccountId",
    )
    .await;
    me.coin(&[]).await;
    me.fails(
        "delete_account_tool",
        json!({ "accountId": ME, "transferAccountId": BOB }),
        "ACCOUNT_IS_TREASURY",
        "treasury",
    )
    .await;
}

async fn a_schedule_runs_once_signed(me: User) {
    let before = me.tinybars(CAROL);
    let id = me
        .schedule(
            "transfer_hbar_tool",
            json!({ "sourceAccountId": BOB, "transfers": pay(CAROL, 3) }),
        )
        .await;
    let schedule = json!({ "scheduleId": id });
    me.other("0.0.1005")
        .fails(
            "sign_schedule_transaction_tool",
            schedule.clone(),
            "NO_NEW_VALID_SIGNATURES",
            "key",
        )
        .await;
    assert_eq!(me.tinybars(CAROL), before);

    me.other(BOB)
        .ok("sign_schedule_transaction_tool", schedule.clone())
        .await;
    assert_eq!(me.tinybars(CAROL), before + 3 * HBAR);
    me.fails(
        "schedule_delete_tool",
        schedule,
        "SCHEDULE_ALREADY_EXECUTED",
        "already run",
    )
    .await;
}

async fn a_schedule_waits_for_its_expiry_unless_deleted(me: User) {
    me.other(BOB)
        .ok(
            "approve_hbar_allowance_tool",
            json!({ "spenderAccountId": ME, "amount": 100 }),
        )
        .await;
    let before = me.tinybars(CAROL);
    let expiry = me.kit.context().now() + Duration::from_secs(3600);
    let later = |amount: u64| {
        let scheduling = json!({ "isScheduled": true, "waitForExpiry": true, "expirationTime": expiry, "adminKey": true });
        json!({ "sourceAccountId": BOB, "transfers": pay(CAROL, amount), "schedulingParams": scheduling })
    };
    me.ok("transfer_hbar_with_allowance_tool", later(5)).await;
    let cancelled = me.ok("transfer_hbar_with_allowance_tool", later(7)).await;
    me.ok("schedule_delete_tool", json!({ "scheduleId": cancelled }))
        .await;
    assert_eq!(me.tinybars(CAROL), before);

    me.sandbox.advance_clock(Duration::from_secs(3700)).unwrap();
    assert_eq!(me.tinybars(CAROL), before + 5 * HBAR);
}

async fn account_tools_can_be_scheduled(me: User) {
    let token = me.coin(&[]).await;
    me.schedule("update_account_tool", json!({ "accountMemo": "later" }))
        .await;
    assert_eq!(me.account(ME)["memo"], "later");

    me.schedule(
        "approve_hbar_allowance_tool",
        json!({ "spenderAccountId": BOB, "amount": 1 }),
    )
    .await;
    me.schedule("approve_token_allowance_tool", approval(&token, json!(1)))
        .await;
    assert_eq!(me.allowances(ME, "crypto")[0]["amount"], HBAR);
    assert_eq!(me.allowances(ME, "tokens")[0]["amount"], 100);

    me.schedule(
        "delete_hbar_allowance_tool",
        json!({ "spenderAccountId": BOB }),
    )
    .await;
    me.schedule(
        "delete_token_allowance_tool",
        json!({ "spenderAccountId": BOB, "tokenIds": [token] }),
    )
    .await;
    assert_eq!(
        [me.allowances(ME, "crypto"), me.allowances(ME, "tokens")],
        [json!([]), json!([])]
    );

    me.schedule("create_account_tool", json!({ "initialBalance": 6 }))
        .await;
    let run = &me.get("transactions?limit=1")["transactions"][0];
    assert_eq!(me.tinybars(run["entity_id"].as_str().unwrap()), 6 * HBAR);

    let delete = json!({ "accountId": BOB, "schedulingParams": { "isScheduled": true } });
    me.refused("delete_account_tool", delete, "cannot be scheduled")
        .await;
    let now = json!({ "tokenIds": [token], "schedulingParams": { "isScheduled": false, "adminKey": true } });
    me.other(BOB).ok("associate_token_tool", now).await;
    assert_eq!(me.holding(BOB, &token)["balance"], 0);
}
