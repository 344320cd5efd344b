//! Long lists: the checks before signing, and a payee who fails after them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use hedera_agent_kit::policies::{BudgetPolicy, Limits, MaxAmountPolicy};
use hedera_agent_kit::sandbox::{self, Fault, OPERATOR, Sandbox};
use hedera_agent_kit::*;
use serde_json::{Value, json};

use super::user::{BOB, CAROL, HBAR, ME, NOBODY, User};
use crate::support::{failed, memory_store, succeeded};

const BULK: &str = "bulk_transfer_tool";

fn staff(me: &User, count: usize) -> Vec<String> {
    let hire = |_| me.sandbox.create_account(0).unwrap().account_id;
    (0..count).map(hire).collect()
}

fn rows(payees: &[String], amount: u64) -> Value {
    let row = |payee| json!({ "accountId": payee, "amount": amount });
    payees.iter().map(row).collect()
}

/// Each problem's row and code.
fn problems(result: &ToolResult) -> Value {
    assert_eq!(result.status(), Status::Error, "{}", result.to_json());
    let all = result.raw()["details"]["problems"].as_array().unwrap();
    all.iter()
        .map(|it| json!([it["row"], it["code"]]))
        .collect()
}

async fn freeze(me: &User, token: &str, account: &str, tool: &str) {
    (me.ok(tool, json!({ "tokenId": token, "accountId": account }))).await;
}

/// A token that can be frozen, of which Bob holds 1.
async fn dollar(me: &User) -> String {
    let token = me.coin(&["freezeKey"]).await;
    me.send(&token, BOB, 1).await;
    token
}

/// A toolkit that asks about more than 10 of `token`, and allows `budget` a day.
fn careful(me: &User, token: &str, budget: u64) -> Toolkit {
    let ask = MaxAmountPolicy::new(Limits::new([(token, 10)]).unwrap()).with_action(Action::Ask);
    let limits = Limits::new([(token, budget)]).unwrap();
    sandbox::toolkit(&me.sandbox)
        .plugins(plugins::all_plugins())
        .policy(BudgetPolicy::with_fees(limits, "24h".parse().unwrap(), 100))
        .policy(ask)
        .store(memory_store(&me.sandbox))
        .build()
        .unwrap()
}

#[tokio::test]
async fn every_bad_row_is_named_at_once_and_nothing_is_signed() {
    let me = User::first(AgentMode::Autonomous);
    let token = dollar(&me).await;
    freeze(&me, &token, BOB, "freeze_token_tool").await;
    me.choosy(CAROL).await;
    let gone = me.other("0.0.1005");
    let closing = json!({ "accountId": "0.0.1005", "transferAccountId": ME });
    gone.ok("delete_account_tool", closing).await;

    let mut payees = staff(&me, 40);
    for (row, payee) in [(3, BOB), (11, CAROL), (20, NOBODY), (21, "0.0.1005")] {
        payees[row - 1] = payee.into();
    }
    let (newest, before) = (
        || me.get("transactions?limit=1"),
        me.get("transactions?limit=1"),
    );
    let mut list = json!({ "tokenId": token, "transfers": rows(&payees, 2) });
    let ledgers = json!([
        [3, "ACCOUNT_FROZEN_FOR_TOKEN"],
        [11, "TOKEN_NOT_ASSOCIATED_TO_ACCOUNT"],
        [20, "INVALID_ACCOUNT_ID"],
        [21, "ACCOUNT_DELETED"],
    ]);
    let refused = failed(me.kit.call(BULK, &list).await, "ACCOUNT_FROZEN_FOR_TOKEN");
    assert_eq!(problems(&refused), ledgers);
    let preview = me.kit.run(Call::new(BULK, list.to_string()).dry_run(true));
    assert_eq!(problems(&preview.await), ledgers);

    list["transfers"][29] = list["transfers"][0].clone();
    list["transfers"][30]["accountId"] = "nobody".into();
    list["transfers"][31]["amount"] = "0.001".into();
    list["transfers"][32]["memo"] = "é".repeat(51).into();
    list["transfers"][33]["amount"] = 1000.into();
    let refused = failed(me.kit.call(BULK, &list).await, "INVALID_PARAMS");
    let mut all = vec![json!([null, "INSUFFICIENT_TOKEN_BALANCE"])];
    all.extend(ledgers.as_array().unwrap().clone());
    all.push(json!([30, "REPEATED_ROW"]));
    all.extend([31, 32, 33].map(|row| json!([row, "INVALID_PARAMS"])));
    assert_eq!(problems(&refused), json!(all));
    assert_eq!(refused.raw()["details"]["problems"][5]["sameAs"], 1);
    assert!(refused.human_message().contains("Row 11: account 0.0.1004"));
    assert_eq!(newest(), before);
}

#[tokio::test]
async fn the_balance_must_cover_the_fees_too() {
    let me = User::first(AgentMode::Autonomous);
    let payees = staff(&me, 10);
    let mut transfers = rows(&payees, 1);
    let rest = u128::try_from(me.tinybars(ME) - 9 * HBAR).unwrap();
    transfers[9]["amount"] = Amount::from_tinybars(rest).into();
    let refused = me.kit.call(BULK, json!({ "transfers": transfers })).await;
    assert_eq!(
        problems(&refused),
        json!([[null, "INSUFFICIENT_PAYER_BALANCE"]])
    );
    assert_eq!(me.tinybars(&payees[0]), 0);
}

#[tokio::test(start_paused = true)]
async fn a_list_that_cannot_be_checked_is_not_begun() {
    let me = User::first(AgentMode::Autonomous);
    let (payees, down) = (staff(&me, 3), Fault::MirrorDown { count: u32::MAX });
    me.sandbox.inject(down).unwrap();
    let list = json!({ "transfers": rows(&payees, 1) });
    failed(me.kit.call(BULK, list).await, "MIRROR_UNAVAILABLE");
    me.sandbox.clear_faults().unwrap();
    assert_eq!(me.tinybars(&payees[0]), 0);
}

#[tokio::test]
async fn a_repeated_row_is_paid_if_it_is_meant_and_each_memo_reaches_its_payee() {
    let me = User::first(AgentMode::Autonomous);
    let [ana, ben] = &staff(&me, 2)[..] else {
        panic!()
    };
    let row = |to, amount, memo| json!({ "accountId": to, "amount": amount, "memo": memo });
    let transfers = [
        row(ana, 1, "rent"),
        row(ben, 1, ""),
        row(ana, 1, "food"),
        row(ben, 2, "May"),
        row(ana, 1, "rent"),
    ];
    let mut list = json!({ "transfers": transfers, "transactionMemo": "May", "byRow": true });
    let refused = me.kit.call(BULK, &list).await;
    assert_eq!(problems(&refused), json!([[5, "REPEATED_ROW"]]));

    list["allowRepeats"] = true.into();
    let paid = succeeded(me.kit.call(BULK, &list).await);
    assert_eq!([me.tinybars(ana), me.tinybars(ben)], [3 * HBAR; 2]);
    let memo = |row: &Value| {
        let id: TransactionId = row["transactionId"].as_str().unwrap().parse().unwrap();
        me.get(&format!("transactions/{}", id.to_mirror_form()))["transactions"][0]["memo_base64"]
            .clone()
    };
    let memos: Value = (paid.raw()["rows"].as_array().unwrap().iter().map(memo)).collect();
    assert_eq!(
        memos,
        json!(["cmVudA==", "TWF5", "Zm9vZA==", "TWF5", "cmVudA=="])
    );
}

#[tokio::test]
async fn a_payee_who_fails_after_the_approval_holds_up_nobody_and_is_paid_later() {
    let me = User::first(AgentMode::Autonomous);
    let token = dollar(&me).await;
    let mut payees = staff(&me, 40);
    payees[12] = BOB.into();
    // The budget has room for the list, and for not one cent more.
    let kit = careful(&me, &token, 80);
    let list = json!({ "tokenId": token, "transfers": rows(&payees, 2) });
    let asked = kit.call(BULK, &list).await;
    freeze(&me, &token, BOB, "freeze_token_tool").await;
    let approved = kit.approve(asked.text("approvalId").unwrap(), "owner");
    let held = || -> Vec<_> { payees.iter().map(|it| me.units(it, &token)).collect() };
    let mut expected = vec![200; 40];
    expected[12] = 100;

    for result in [
        approved.await.unwrap().unwrap(),
        kit.call(BULK, &list).await,
    ] {
        assert_eq!(result.status(), Status::Partial, "{}", result.to_json());
        let [unpaid] = &result.raw()["unpaid"].as_array().unwrap()[..] else {
            panic!("{}", result.to_json())
        };
        assert_eq!(
            json!([unpaid["row"], unpaid["accountId"], unpaid["reason"]]),
            json!([13, BOB, "ACCOUNT_FROZEN_FOR_TOKEN"])
        );
        assert_eq!(
            (result.text("paidAmount"), held()),
            (Some("78"), expected.clone())
        );
    }

    freeze(&me, &token, BOB, "unfreeze_token_tool").await;
    assert_eq!(
        succeeded(kit.call(BULK, &list).await).text("paidAmount"),
        Some("80")
    );
    expected[12] = 300;
    failed(kit.call(BULK, &list).await, "ALREADY_PAID");
    assert_eq!(held(), expected);
    let budgets = kit.budgets().await.unwrap();
    let spent = budgets.iter().find(|it| it.limit == 80.into()).unwrap();
    assert_eq!((spent.spent, spent.held), (80.into(), 0.into()));
}

#[tokio::test]
async fn a_mend_skips_the_paid_rows_and_does_not_guess_between_two_alike() {
    let me = User::first(AgentMode::Autonomous);
    let token = dollar(&me).await;
    let mut payees = staff(&me, 12);
    let spare = std::mem::replace(&mut payees[4], BOB.into());
    let kit = careful(&me, &token, 1000);
    let mut list = json!({ "tokenId": token, "transfers": rows(&payees, 2), "byRow": true });
    let asked = kit.call(BULK, &list).await;
    freeze(&me, &token, BOB, "freeze_token_tool").await;
    let approved = kit.approve(asked.text("approvalId").unwrap(), "owner");
    assert_eq!(approved.await.unwrap().unwrap().status(), Status::Partial);

    list["transfers"][4]["accountId"] = spare.as_str().into();
    (list["paidRows"], list["idempotencyKey"]) = ("skip".into(), "mended".into());
    let mut doubled = list.clone();
    let again = json!({ "accountId": payees[0], "amount": 2, "memo": "bonus" });
    doubled["transfers"].as_array_mut().unwrap().push(again);
    failed(kit.call(BULK, doubled).await, "INVALID_PARAMS");

    let mended = succeeded(kit.call(BULK, list).await);
    let statuses = mended.raw()["rows"].as_array().unwrap().iter();
    let paid = statuses.filter(|it| it["status"] != "skipped");
    assert_eq!(
        paid.map(|it| it["row"].clone()).collect::<Value>(),
        json!([5])
    );
    payees[4] = spare;
    assert!(payees.iter().all(|it| me.units(it, &token) == 200));
}

#[derive(Clone)]
struct Counted(Sandbox, Arc<AtomicUsize>);

#[async_trait]
impl Mirror for Counted {
    async fn request(&self, path: &str, _: Option<&[u8]>) -> Result<MirrorReply> {
        self.1.fetch_add(1, Ordering::Relaxed);
        let reply = self.0.rest("GET", path, &[]);
        Ok(MirrorReply::new(reply.status, reply.body))
    }
}

#[tokio::test]
async fn the_checks_and_the_policies_share_one_request_a_payee() {
    let me = User::first(AgentMode::Autonomous);
    let (token, payees) = (dollar(&me).await, staff(&me, 200));
    let mirror = Counted(me.sandbox.clone(), Arc::default());
    let network = sandbox::network(&me.sandbox).with_mirror(mirror.clone());
    let limits = Limits::new([(token.as_str(), 1000), ("HBAR", 1000)]).unwrap();
    let kit = Toolkit::builder(network)
        .operator(OPERATOR, sandbox::key_of(&me.sandbox, OPERATOR).unwrap())
        .plugins(plugins::all_plugins())
        .policy(BudgetPolicy::with_fees(
            limits,
            "24h".parse().unwrap(),
            1000,
        ))
        .store(memory_store(&me.sandbox))
        .build()
        .unwrap();
    for (token, most) in [(Some(&token), 215), (None, 15)] {
        let list = json!({ "tokenId": token, "transfers": rows(&payees, 1) });
        succeeded(kit.call(BULK, list).await);
        let requests = mirror.1.swap(0, Ordering::Relaxed);
        assert!(requests <= most, "{requests}");
    }
    assert!((payees.iter()).all(|it| (me.units(it, &token), me.tinybars(it)) == (100, HBAR)));
}

#[tokio::test]
async fn a_long_mint_keeps_its_order_and_is_checked_against_the_supply() {
    let me = User::first(AgentMode::Autonomous);
    let art = json!({ "tokenName": "Art", "tokenSymbol": "ART", "maxSupply": 30 });
    let token = me.ok("create_non_fungible_token_tool", art).await;
    let mint = |count| {
        let uris: Vec<_> = (1..=count).map(|it| format!("{it:03}")).collect();
        let params = json!({ "tokenId": token, "uris": uris });
        me.kit.call("mint_non_fungible_token_tool", params)
    };
    failed(mint(31).await, "TOKEN_MAX_SUPPLY_REACHED");
    assert_eq!(me.units(ME, &token), 0);

    let minted = succeeded(mint(25).await);
    let serials: Vec<_> = (1..=25).map(|it| it.to_string()).collect();
    assert_eq!(minted.raw()["serials"], json!(serials));
    let metadata = [1, 11, 25].map(|serial| me.nft(&token, serial)["metadata"].clone());
    assert_eq!(json!(metadata), json!(["MDAx", "MDEx", "MDI1"]));
}

#[tokio::test]
async fn a_long_airdrop_names_who_must_claim_it_and_who_is_frozen() {
    let me = User::first(AgentMode::Autonomous);
    let token = dollar(&me).await;
    me.choosy(CAROL).await;
    let mut payees = staff(&me, 20);
    (payees[1], payees[15]) = (CAROL.into(), BOB.into());
    let airdrop = json!({ "tokenId": token, "recipients": rows(&payees, 1) });
    let send = || me.kit.call("airdrop_fungible_token_tool", &airdrop);
    freeze(&me, &token, BOB, "freeze_token_tool").await;
    assert_eq!(
        problems(&send().await),
        json!([[16, "ACCOUNT_FROZEN_FOR_TOKEN"]])
    );

    freeze(&me, &token, BOB, "unfreeze_token_tool").await;
    assert_eq!(
        succeeded(send().await).raw()["pendingRecipients"],
        json!([CAROL])
    );
    let held: i64 = payees.iter().map(|it| me.units(it, &token)).sum();
    assert_eq!(held, 100 + 19 * 100);
}

#[tokio::test]
async fn an_nft_that_has_gone_since_the_approval_holds_up_no_other() {
    let me = User::first(AgentMode::Autonomous);
    let token = me.collection().await;
    let more = json!({ "tokenId": token, "uris": vec!["x"; 12] });
    me.ok("mint_non_fungible_token_tool", more).await;
    let payees = staff(&me, 15);
    let row = |(payee, serial)| json!({ "recipientId": payee, "serialNumber": serial });
    let recipients: Value = payees.iter().zip(1..).map(row).collect();
    let (kit, tool) = (careful(&me, &token, 100), "airdrop_non_fungible_token_tool");
    let airdrop = json!({ "tokenId": token, "recipients": recipients });
    let asked = kit.call(tool, &airdrop).await;

    let sale = json!({ "tokenId": token, "recipients": super::user::nft_to(BOB, 4) });
    me.ok("transfer_non_fungible_token_tool", sale).await;
    let refused = me.kit.call(tool, &airdrop).await;
    assert_eq!(
        problems(&refused),
        json!([[4, "SENDER_DOES_NOT_OWN_NFT_SERIAL_NO"]])
    );
    let approved = kit.approve(asked.text("approvalId").unwrap(), "owner");
    let result = approved.await.unwrap().unwrap();
    assert_eq!(
        result.raw()["unpaid"][0]["serialNumber"],
        4,
        "{}",
        result.to_json()
    );
    for (payee, serial) in payees.iter().zip(1..) {
        let owner = if serial == 4 { BOB } else { payee };
        assert_eq!(me.nft(&token, serial)["account_id"], owner);
    }
}

/// What comes of a list of 12 under a limit on fees, when its first payee is frozen while it waits.
async fn frozen_under(max_fee: &str) -> (User, String, Toolkit, Value, ToolResult) {
    let me = User::first(AgentMode::Autonomous);
    let token = dollar(&me).await;
    let mut payees = staff(&me, 12);
    payees[0] = BOB.into();
    let gifts = json!({ "tokenId": token, "transfers": rows(&payees, 1) });
    succeeded(me.kit.call(BULK, gifts).await);
    let ask = MaxAmountPolicy::new(Limits::new([(&token, 10)]).unwrap()).with_action(Action::Ask);
    let kit = sandbox::toolkit(&me.sandbox)
        .plugins(plugins::all_plugins())
        .policy(policies::MaxFeePolicy::new(
            max_fee.parse::<Amount>().unwrap(),
        ))
        .policy(ask)
        .store(memory_store(&me.sandbox))
        .build()
        .unwrap();
    let list = json!({ "tokenId": token, "transfers": rows(&payees, 2) });
    let asked = kit.call(BULK, &list).await;
    freeze(&me, &token, BOB, "freeze_token_tool").await;
    let (before, id) = (me.tinybars(ME), asked.text("approvalId").unwrap());
    let result = kit.approve(id, "owner").await.unwrap().unwrap();
    let fees = Amount::from_tinybars((before - me.tinybars(ME)).try_into().unwrap());
    assert!(fees <= max_fee.parse().unwrap(), "{fees}");
    (me, token, kit, list, result)
}

#[tokio::test]
async fn a_split_stays_within_the_limit_on_fees_or_leaves_the_transaction_whole() {
    let (.., result) = frozen_under("1").await;
    assert_eq!(
        result.text("paidAmount"),
        Some("22"),
        "{}",
        result.to_json()
    );

    let (me, token, kit, list, result) = frozen_under("0.1").await;
    let unpaid = result.raw()["unpaid"].as_array().unwrap();
    assert_eq!(
        json!([result.error_code(), unpaid.len(), unpaid[0]["reason"]]),
        json!(["POLICY_BLOCKED", 9, "ACCOUNT_FROZEN_FOR_TOKEN"])
    );
    freeze(&me, &token, BOB, "unfreeze_token_tool").await;
    succeeded(kit.call(BULK, list).await);
    assert_eq!(me.units(BOB, &token), 400);
}

/// Consensus takes longer than a repeat waits before it joins.
#[tokio::test]
async fn callers_who_join_a_list_while_it_is_split_leave_nobody_out() {
    let race = async |lead| {
        let me = User::first(AgentMode::Autonomous);
        let token = dollar(&me).await;
        let mut payees = staff(&me, 12);
        payees[0] = BOB.into();
        let kit = careful(&me, &token, 24);
        let list = json!({ "tokenId": token, "transfers": rows(&payees, 2) });
        let asked = kit.call(BULK, &list).await;
        freeze(&me, &token, BOB, "freeze_token_tool").await;
        let delay = std::time::Duration::from_millis(3500);
        me.sandbox.set_consensus_delay(delay).unwrap();
        let repeat = async {
            tokio::time::sleep(std::time::Duration::from_millis(lead)).await;
            kit.call(BULK, &list).await
        };
        let approval = kit.approve(asked.text("approvalId").unwrap(), "owner");
        tokio::join!(approval, repeat).0.unwrap();
        let held: Vec<_> = payees.iter().map(|it| me.units(it, &token)).collect();
        assert_eq!(held, [&[100][..], &[200; 11]].concat(), "{lead}");
    };
    tokio::join!(race(10), race(1000), race(3200));
}
