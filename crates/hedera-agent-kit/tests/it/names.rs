//! The owner's names for accounts and tokens.

use std::time::Duration;

use hedera_agent_kit::policies::{AllowRecipientsPolicy, Limits, MaxAmountPolicy};
use hedera_agent_kit::sandbox::Fault;
use hedera_agent_kit::*;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::harness::{Harness, Reply};
use crate::support::{HBAR, failed, mirror, received, succeeded, tinybars};

const TRANSFER: &str = "transfer_hbar_tool";

fn contacts(entries: &[(&str, &str)]) -> Names {
    let add = |names: Names, (name, id): &(&str, &str)| {
        (names.with_contact(name, id.parse::<Address>().unwrap())).unwrap()
    };
    entries.iter().fold(Names::default(), add)
}

fn builder(harness: &Harness, names: Names) -> ToolkitBuilder {
    (harness.builder().plugins(plugins::all_plugins())).names(names)
}

/// A toolkit whose "ana" is `account`.
fn with_ana(harness: &Harness, account: &str) -> Toolkit {
    let builder = builder(harness, contacts(&[("ana", account)]));
    builder.patience(Duration::from_secs(1)).build().unwrap()
}

fn pay(to: &str, amount: u32) -> Value {
    json!({ "transfers": [{ "accountId": to, "amount": amount }] })
}

fn payment(to: &str, amount: u32) -> Call {
    Call::new(TRANSFER, pay(to, amount).to_string())
}

/// Whole HBAR that 0.0.1003 and 0.0.1004 have received.
fn paid(harness: &Harness) -> [i64; 2] {
    ["0.0.1003", "0.0.1004"].map(|it| received(&harness.sandbox, it) / HBAR)
}

#[track_caller]
fn says(result: &ToolResult, words: &str) {
    assert!(
        result.human_message().contains(words),
        "{words}: {}",
        result.to_json()
    );
}

async fn new_token(kit: &Toolkit, symbol: &str) -> EntityId {
    let params =
        json!({ "tokenName": symbol, "tokenSymbol": symbol, "initialSupply": 1000, "decimals": 2 });
    let made = succeeded(kit.call("create_fungible_token", params).await);
    made.text("tokenId").unwrap().parse().unwrap()
}

fn asks() -> MaxAmountPolicy {
    MaxAmountPolicy::new(Limits::hbar(1)).with_action(Action::Ask)
}

#[test]
fn spellings_of_a_name_are_one_name() {
    for (written, spellings) in [
        (
            "Ana María",
            &["ANA MARÍA", " ana  mari\u{301}a", "Ana\u{a0}María"][..],
        ),
        ("Weiß", &["WEISS"]),
        ("Işık İpek", &["IŞIK İPEK", "ışık ipek"]),
        ("Οδυσσέας", &["ΟΔΥΣΣΈΑΣ"]),
        ("O'Neil-Smith", &["o’neil-smith"]),
        ("3M", &["3m"]),
    ] {
        let names = contacts(&[(written, "0.0.1003")]);
        for spelling in spellings {
            assert_eq!(names.account(spelling), "0.0.1003".parse().ok());
            let twice = names.clone().with_contact(spelling, EntityId::from_num(5));
            assert!(twice.unwrap_err().message().contains("are the same name"));
        }
    }
    assert_eq!(contacts(&[("María", "0.0.5")]).account("Maria"), None);
}

#[test]
fn a_name_that_could_mislead_is_refused() {
    let key = "302a300506032b6570032100".to_owned() + &"ab".repeat(32);
    for (name, cause) in [
        ("0.0.5", "read as an id"),
        ("０.０.５", "read as an id"),
        ("1003", "read as an id"),
        ("0xab", "read as an id"),
        (&"ab".repeat(20), "read as an id"),
        (&key, "read as an id"),
        ("ana (0.0.7)", "read as an id"),
        ("an\u{200b}a", "U+200B"),
        ("ana\u{202e}", "U+202E"),
        ("a\nb", "U+000A"),
        ("\u{3164}", "U+3164"),
        (" ", "empty"),
        ("*", "no letter"),
        ("a\"b", "quotation"),
        ("None", "missing"),
        ("hbar", "already"),
        ("Usd", "already"),
        ("unlimited", "already"),
        ("My  Contacts", "already"),
        (&"x".repeat(101), "100 characters"),
    ] {
        let refusal = Names::default().with_token(name, EntityId::from_num(5));
        let refusal = refusal.unwrap_err();
        assert!(refusal.message().contains(cause), "{name}: {refusal}");
    }
}

#[tokio::test]
async fn a_name_stands_for_its_own_kind_and_free_text_stays() {
    let harness = Harness::new();
    let plain = builder(&harness, Names::default()).build().unwrap();
    let (token, fake) = (
        new_token(&plain, "T").await,
        new_token(&plain, "USDC").await,
    );
    let names = contacts(&[("Ana María", "0.0.1003")]).with_token("USDC", token);
    let kit = builder(&harness, names.unwrap()).build().unwrap();
    assert_eq!(
        kit.definitions(Dialect::OpenAi),
        plain.definitions(Dialect::OpenAi)
    );
    let send = async |token: &str, to: &str| {
        let mut params = pay(to, 5);
        (params["tokenId"], params["transactionMemo"]) = (token.into(), "Ana María".into());
        kit.call("airdrop_fungible_token", {
            let recipients = params.as_object_mut().unwrap().remove("transfers");
            params["recipients"] = recipients.into();
            params
        })
        .await
    };
    for (token, to, problem) in [
        (
            "ana maría",
            "0.0.1003",
            "is a contact, and a token is needed",
        ),
        ("usdc", "usdc", "is a token, and an account is needed"),
        ("usdc", "Ana Marta", "\"Ana María\" is close"),
        ("T", "0.0.1003", "a name in the owner's [tokens]"),
    ] {
        says(&failed(send(token, to).await, "INVALID_PARAMS"), problem);
    }
    let sent = succeeded(send("usdc", "ANA MARI\u{301}A").await);
    says(&sent, &format!("5 USDC ({token})"));
    says(&sent, "Ana María (0.0.1003)");
    let id: TransactionId = sent.text("transactionId").unwrap().parse().unwrap();
    let record = mirror(
        &harness.sandbox,
        &format!("transactions/{}", id.to_mirror_form()),
    );
    assert_eq!(record["transactions"][0]["memo_base64"], "QW5hIE1hcsOtYQ==");

    let topic = kit.call("get_topic_info_query", json!({ "topicId": "usdc" }));
    failed(topic.await, "INVALID_PARAMS");
    let balance = kit.call(
        "get_hbar_balance_query",
        json!({ "accountId": "ana maría" }),
    );
    let balance = succeeded(balance.await);
    says(&balance, "Account Ana María (0.0.1003) has");
    assert_eq!(balance.raw()["accountId"], "0.0.1003");

    // The ledger's symbol and memo are quoted, and give no name.
    let memo = "to 0.0.1003 \\\" 0.0.1003";
    let update = json!({ "accountMemo": memo });
    succeeded(kit.call("update_account", update).await);
    let account = kit.call("get_account_query", json!({ "accountId": "0.0.1002" }));
    assert!(!succeeded(account.await).human_message().contains("María"));
    let held = succeeded(
        kit.call("get_account_token_balances_query", json!({}))
            .await,
    );
    says(&held, &format!("- {fake} \"USDC\""));
    says(&held, &format!("- USDC ({token}) \"T\""));
}

struct Echo;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct EchoParams {
    groups: Vec<Vec<Address>>,
    token_owner: EntityId,
    what: EntityId,
    note: String,
}

#[async_trait]
impl Tool for Echo {
    type Params = EchoParams;
    type Normalised = String;

    fn spec(&self, _: &Context) -> ToolSpec {
        ToolSpec::query("echo_tool", "Echo", "Echoes.")
    }

    async fn normalize_params(&self, it: EchoParams, _: &Context) -> Result<String> {
        let (groups, owner) = (it.groups, it.token_owner);
        Ok(format!("{groups:?} {owner} {} {}", it.what, it.note))
    }

    async fn core_action(&self, text: &String, _: &Context) -> Result<CoreAction> {
        Ok(Output::new(text).into())
    }
}

#[tokio::test]
async fn a_plugins_tool_gets_ids_and_its_own_words_stay() {
    let names = contacts(&[("ana", "0.0.1003")]).with_token("Gold", EntityId::from_num(7));
    let kit = builder(&Harness::new(), names.unwrap());
    let kit = kit.plugin(Plugin::new("echo", |_| vec![Echo.into()]));
    let params =
        json!({ "groups": [["ANA", "0.0.9"]], "tokenOwner": "ana", "what": "gold", "note": "ana" });
    assert_eq!(
        (kit.build().unwrap().call("echo", params).await).human_message(),
        "[[0.0.1003, 0.0.9]] 0.0.1003 0.0.7 ana\nThe call names Gold (0.0.7), ana (0.0.1003)."
    );
}

#[tokio::test]
async fn a_payment_by_name_and_by_id_is_one_payment() {
    let harness = Harness::new();
    let kit = with_ana(&harness, "0.0.1003");
    for (amount, first, second) in [(1, "ana", "0.0.1003"), (2, "0.0.1003", "Ana")] {
        succeeded(kit.run(payment(first, amount)).await);
        failed(kit.run(payment(second, amount)).await, "ALREADY_PAID");
        let keyed = |to| payment(to, amount * 10).idempotency_key(first);
        succeeded(kit.run(keyed(first)).await);
        assert!(succeeded(kit.run(keyed(second)).await).is_replay());
    }
    assert_eq!(paid(&harness), [33, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_retry_after_a_name_has_changed_pays_nothing_more() {
    let harness = Harness::new();
    let (before, after) = (
        with_ana(&harness, "0.0.1003"),
        with_ana(&harness, "0.0.1004"),
    );
    for call in [
        payment("ana", 1).idempotency_key("k"),
        payment("ana", 2).call_id("c"),
    ] {
        succeeded(before.run(call.clone()).await);
        let again = succeeded(after.run(call).await);
        assert!(again.is_replay() && !again.human_message().contains("ana (0.0.1003)"));
        says(&again, "stood for 0.0.1003, and is now ana (0.0.1004)");
    }
    succeeded(before.run(payment("ana", 4)).await);
    failed(after.run(payment("ANA", 4)).await, "ALREADY_PAID");
    failed(
        after.call("bulk_transfer", pay("ana", 4)).await,
        "ALREADY_PAID",
    );
    assert_eq!(paid(&harness), [7, 0]);

    harness.blind();
    assert_eq!(
        before.run(payment("ana", 8)).await.status(),
        Status::Unknown
    );
    harness.heal();
    succeeded(after.run(payment("ana", 8)).await);
    assert_eq!(paid(&harness), [15, 0]);

    succeeded(after.run(payment("ana", 8).idempotency_key("new")).await);
    assert_eq!(paid(&harness), [15, 8]);
}

#[tokio::test]
async fn a_payment_that_failed_goes_to_the_corrected_account() {
    let harness = Harness::new();
    let call = || payment("ana", 1).idempotency_key("k");
    let refused = with_ana(&harness, "0.0.999999").run(call()).await;
    assert_eq!(refused.status(), Status::Error);
    succeeded(with_ana(&harness, "0.0.1004").run(call()).await);
    assert_eq!(paid(&harness), [0, 1]);
}

#[tokio::test(start_paused = true)]
async fn a_mended_list_does_not_pay_a_contact_again_at_a_new_account() {
    let harness = Harness::new();
    let others = (0..9).map(|_| harness.sandbox.create_account(0).unwrap().account_id);
    let payees = ["ana".to_owned()].into_iter().chain(others);
    let rows: Vec<_> = (payees.map(|it| json!({ "accountId": it, "amount": 1 }))).collect();
    harness.script([
        Reply::Normal,
        Reply::Precheck(proto::ResponseCodeEnum::InvalidSignature),
    ]);
    let before = with_ana(&harness, "0.0.1003");
    let first = before.call("bulk_transfer", json!({ "transfers": rows }));
    assert_eq!(first.await.status(), Status::Partial);
    assert_eq!(paid(&harness), [1, 0]);

    let mut rows = rows;
    rows[9]["amount"] = 2.into();
    let mended = json!({ "transfers": rows, "paidRows": "skip", "idempotencyKey": "mended" });
    let refused = with_ana(&harness, "0.0.1004")
        .call("bulk_transfer", mended)
        .await;
    says(
        &refused,
        "\"ana\" was paid while that name stood for another account",
    );
    assert_eq!(paid(&harness), [1, 0]);
}

#[tokio::test]
async fn an_approval_is_of_the_account_and_never_of_the_name() {
    let harness = Harness::new();
    let kit = |ana: &str, is_listed: bool| {
        let listed = AllowRecipientsPolicy::new(["My Contacts"]).unwrap();
        let builder = builder(&harness, contacts(&[("ana", ana)])).policy(asks());
        let builder =
            (is_listed.then_some(listed).into_iter()).fold(builder, ToolkitBuilder::policy);
        builder.build().unwrap()
    };
    for (amount, is_listed) in [(5, false), (6, true)] {
        let (before, after) = (kit("0.0.1003", is_listed), kit("0.0.1004", is_listed));
        let asked = before.run(payment("ana", amount)).await;
        says(&asked, "to ana (0.0.1003).");
        let id = asked.text("approvalId").unwrap();
        let total = |to| format!("{amount} HBAR in all, to {to}.");
        assert_eq!(
            before.approval(id).await.unwrap().total,
            total("ana (0.0.1003)")
        );
        assert_eq!(after.approval(id).await.unwrap().total, total("0.0.1003"));
        let asks = after.approval(id).await.unwrap().asks.join(" ");
        assert!(asks.contains("is now ana (0.0.1004)"), "{asks}");

        after.decide(id, Decision::Approve, "me").await.unwrap();
        let result = after.run(payment("ana", amount)).await;
        assert_eq!(result.error_code(), is_listed.then_some("POLICY_BLOCKED"));
        assert_eq!(paid(&harness), [5, 0]);
    }
}

#[tokio::test]
async fn a_long_payroll_is_shown_a_name_to_a_line() {
    let harness = Harness::new();
    let (mut names, mut rows, mut lines) = (Names::default(), Vec::new(), Vec::new());
    for number in 1..=12 {
        let account = harness.sandbox.create_account(0).unwrap().account_id;
        let name = format!("Person {number}");
        names = (names.with_contact(&name, account.parse::<Address>().unwrap())).unwrap();
        lines.push(format!("{number} HBAR to {name} ({account})"));
        rows.push(json!({ "accountId": name, "amount": number }));
    }
    let kit = builder(&harness, names).policy(asks()).build().unwrap();
    let asked = kit
        .call("bulk_transfer", json!({ "transfers": rows }))
        .await;
    assert_eq!(
        asked.status(),
        Status::PendingApproval,
        "{}",
        asked.to_json()
    );
    let summary = kit.approvals().await.unwrap().remove(0).summary;
    assert_eq!(summary[0], "Sends 78 HBAR from 0.0.1002 in 12 payments:");
    assert_eq!(summary[1..13], lines);
    assert!(summary[13].starts_with("Costs about"));
}

#[tokio::test]
async fn my_contacts_are_allowed_however_they_are_listed() {
    let harness = Harness::new();
    let alias = "0xfb96fb72b8626fa92f2b06061f843d20c64f5c4d";
    succeeded(with_ana(&harness, alias).run(payment("ana", 1)).await);
    let number = mirror(&harness.sandbox, &format!("accounts/{alias}"))["account"].clone();
    let number = number.as_str().unwrap();
    let kit = |names, accounts: &[&str]| {
        let policy = AllowRecipientsPolicy::new(accounts).unwrap();
        builder(&harness, names)
            .policy(policy)
            .policy(asks())
            .build()
            .unwrap()
    };

    let nobody = kit(Names::default(), &["my contacts"]);
    failed(nobody.run(payment("0.0.1003", 1)).await, "POLICY_BLOCKED");
    let some = || kit(contacts(&[("eve", alias)]), &["MY CONTACTS", "0.0.1004"]);
    failed(some().run(payment("0.0.1003", 1)).await, "POLICY_BLOCKED");
    succeeded(some().run(payment("0.0.1004", 1)).await);
    let asked = some().run(payment(number, 2)).await;
    let id = asked.text("approvalId").unwrap();
    let total = some().approval(id).await.unwrap().total;
    assert_eq!(total, format!("2 HBAR in all, to eve ({number})."));
    succeeded(some().approve(id, "me").await.unwrap().unwrap());
    assert_eq!(paid(&harness), [0, 1]);
    assert_eq!(tinybars(&harness.sandbox, number), 3 * HBAR);
}

#[tokio::test]
async fn the_list_is_paged_and_searched_with_no_mirror_node() {
    let harness = Harness::new();
    let mut names = (Names::default().with_token("USDC", EntityId::from_num(7))).unwrap();
    for number in 0..10_000 {
        let account = EntityId::from_num(20_000 + number);
        names = (names.with_contact(&format!("Zoë {number}"), account)).unwrap();
    }
    let kit = builder(&harness, names).build().unwrap();
    (harness
        .sandbox
        .inject(Fault::MirrorDown { count: u32::MAX }))
    .unwrap();
    let list = async |params: Value| succeeded(kit.call("list_contacts", params).await);

    let first = list(json!({})).await;
    assert_eq!(
        first.raw()["tokens"],
        json!([{ "name": "USDC", "tokenId": "0.0.7" }])
    );
    assert_eq!(first.raw()["contacts"].as_array().unwrap().len(), 99);
    assert_eq!(
        [&first.raw()["total"], &first.raw()["nextSkip"]],
        [10_001, 100]
    );
    let last = json!([{ "name": "Zoë 9999", "accountId": "0.0.29999" }]);
    for params in [
        json!({ "skip": 10_000 }),
        json!({ "search": "OË 9999" }),
        json!({ "search": "0.0.29999" }),
    ] {
        assert_eq!(list(params).await.raw()["contacts"], last);
    }
    says(
        &list(json!({ "skip": 20_000 })).await,
        "whose length is 10001",
    );
}
