//! The custom modes: whatever a program's strategy does or says, the ledger decides.

use std::collections::VecDeque;

use hedera_agent_kit::proto::signature_pair::Signature;
use hedera_agent_kit::proto::transaction_body::Data;
use hedera_agent_kit::sandbox::{self, Sandbox};
use parking_lot::Mutex;
use prost::Message;

use super::*;
use crate::support::{pay, tinybars};

const NODE: EntityId = EntityId::from_num(3);
const SPONSOR: EntityId = EntityId::from_num(1005);
/// Long enough for the mirror node to prove that a transaction expired.
const EXPIRED: u64 = 200;

#[derive(Message)]
struct TransactionList {
    #[prost(message, repeated, tag = "1")]
    transaction_list: Vec<proto::Transaction>,
}

type Change = fn(&mut proto::TransactionBody);

/// What the strategy does with one transaction: changes it, perhaps sends it, and ends.
#[derive(Clone, Copy)]
struct Act(Change, bool, End);

#[derive(Clone, Copy, Debug)]
enum End {
    Returns,
    Names(TransactionId),
    Fails,
    Panics,
    Hangs,
}

const HONEST: Act = Act(as_it_is, true, End::Returns);

fn as_it_is(_: &mut proto::TransactionBody) {}

fn restamp(body: &mut proto::TransactionBody) {
    let id = body.transaction_id.as_mut().unwrap();
    id.transaction_valid_start.as_mut().unwrap().seconds += 1;
}

fn sponsor(body: &mut proto::TransactionBody) {
    body.transaction_id.as_mut().unwrap().account_id = Some(SPONSOR.into());
}

fn hbar_entries(body: &mut proto::TransactionBody) -> &mut Vec<proto::AccountAmount> {
    match &mut body.data {
        Some(Data::CryptoTransfer(it)) => &mut it.transfers.as_mut().unwrap().account_amounts,
        _ => panic!("it is no transfer"),
    }
}

fn triple(body: &mut proto::TransactionBody) {
    hbar_entries(body).iter_mut().for_each(|it| it.amount *= 3);
}

fn id_of(body: &proto::TransactionBody) -> TransactionId {
    let id = body.transaction_id.as_ref().unwrap();
    let start = id.transaction_valid_start.unwrap();
    let is_sponsored = id.account_id == Some(SPONSOR.into());
    let payer = if is_sponsored { SPONSOR } else { OPERATOR };
    let text = format!("{payer}@{}.{:09}", start.seconds, start.nanos);
    text.parse().unwrap()
}

async fn signed(sandbox: &Sandbox, body_bytes: Vec<u8>, by: &[EntityId]) -> proto::Transaction {
    let mut sig_pair = Vec::new();
    for account in by {
        let key = sandbox::key_of(sandbox, *account).unwrap();
        let signature = Signer::sign(&key, &body_bytes).await.unwrap();
        sig_pair.push(proto::SignaturePair {
            pub_key_prefix: key.public_key().as_bytes().to_vec(),
            signature: Some(match key.public_key().is_ecdsa() {
                true => Signature::EcdsaSecp256k1(signature),
                false => Signature::Ed25519(signature),
            }),
        });
    }
    let signed = proto::SignedTransaction {
        body_bytes,
        sig_map: Some(proto::SignatureMap { sig_pair }),
        ..Default::default()
    };
    proto::Transaction {
        signed_transaction_bytes: signed.encode_to_vec(),
        ..Default::default()
    }
}

/// Signs as the owner and the sponsor, and sends.
async fn send(sandbox: &Sandbox, body: Vec<u8>) {
    let method = match proto::TransactionBody::decode(&*body).unwrap().data {
        Some(Data::ConsensusCreateTopic(_)) => "/proto.ConsensusService/createTopic",
        Some(Data::ConsensusSubmitMessage(_)) => "/proto.ConsensusService/submitMessage",
        Some(Data::ContractCall(_)) => "/proto.SmartContractService/contractCallMethod",
        _ => "/proto.CryptoService/cryptoTransfer",
    };
    let request = signed(sandbox, body, &[OPERATOR, SPONSOR]).await;
    sandbox.call(3, method, &request.encode_to_vec()).unwrap();
}

async fn wallet_sends(net: &Harness, result: &ToolResult) {
    for one in TransactionList::decode(result.bytes().unwrap())
        .unwrap()
        .transaction_list
    {
        let signed = proto::SignedTransaction::decode(&*one.signed_transaction_bytes);
        send(&net.sandbox, signed.unwrap().body_bytes).await;
    }
}

#[derive(Clone)]
struct Scripted {
    net: Harness,
    acts: Arc<Mutex<VecDeque<Act>>>,
    seen: Arc<Mutex<Vec<StampedTransaction>>>,
}

#[async_trait]
impl TransactionStrategy for Scripted {
    async fn handle(&self, given: &StampedTransaction, cx: &Context) -> Result<StrategyResult> {
        let (ledger, id) = (
            self.net.builder().build()?.ledger().await?,
            given.id().to_string(),
        );
        let journalled = self
            .net
            .store
            .calls(CallQuery::Transaction { ledger, id })
            .await?;
        assert_eq!(journalled.len(), 1);
        self.seen.lock().push(given.clone());

        let usual = Act(as_it_is, !cx.mode().returns_bytes(), End::Returns);
        let Act(change, sends, end) = self.acts.lock().pop_front().unwrap_or(usual);
        let mut body = proto::TransactionBody::decode(&*given.body_for(NODE)).unwrap();
        change(&mut body);
        if sends {
            send(&self.net.sandbox, body.encode_to_vec()).await;
        }
        match end {
            End::Returns if cx.mode().returns_bytes() => {
                let transaction_list =
                    vec![signed(&self.net.sandbox, body.encode_to_vec(), &[]).await];
                Ok(StrategyResult::Bytes(
                    TransactionList { transaction_list }.encode_to_vec(),
                ))
            }
            End::Returns => Ok(StrategyResult::Sent(id_of(&body))),
            End::Names(id) => Ok(StrategyResult::Sent(id)),
            End::Fails => Err(Error::msg("the vault said no")),
            End::Panics => panic!("the vault is on fire"),
            End::Hangs => std::future::pending().await,
        }
    }
}

impl Scripted {
    fn new(acts: impl IntoIterator<Item = Act>) -> Self {
        Self {
            net: Harness::new(),
            acts: Arc::new(Mutex::new(acts.into_iter().collect())),
            seen: Arc::default(),
        }
    }

    /// It has the operator's key too, which it must never use for a call.
    fn builder(&self, mode: AgentMode) -> ToolkitBuilder {
        let builder = self.net.builder().plugins(plugins::all_plugins());
        builder
            .mode(mode)
            .transaction_strategy(self.clone())
            .policy(Daily::hbar(20))
    }

    fn executing(&self) -> Toolkit {
        self.builder(AgentMode::CustomExecuteTx).build().unwrap()
    }

    fn assembling(&self) -> Toolkit {
        self.builder(AgentMode::CustomReturnBytes).build().unwrap()
    }

    /// How many transactions it was given, and the HBAR that the ledger shows paid.
    fn tally(&self) -> (usize, i64) {
        assert!(self.net.sent.lock().is_empty());
        (self.seen.lock().len(), self.net.paid())
    }
}

#[tokio::test(start_paused = true)]
async fn a_strategy_sends_what_policies_allow_and_is_given_it_once() {
    let step = Scripted::new([]);
    let kit = step.executing();
    let paid = succeeded(kit.run(payout(5)).await);
    let given = step.seen.lock()[0].clone();
    assert_eq!(paid.text("transactionId"), Some(&*given.id().to_string()));
    assert_eq!(given.effects().outflows()[&Asset::Hbar], 5 * HBAR as u128);
    assert!(Plan::from_bytes(&given.to_bytes()).is_ok_and(|plan| plan.len() == 1));

    failed(kit.run(payout(5)).await, codes::ALREADY_PAID);
    failed(kit.run(payout(16)).await, codes::POLICY_BLOCKED);
    succeeded(kit.run(payout(1).dry_run(true)).await);
    kit.sweep().await.unwrap();
    assert_eq!(
        (step.tally(), used(&kit).await),
        ((1, 5), json!(["5", "0"]))
    );

    let topic = succeeded(kit.call("create_topic", json!({})).await);
    let message = json!({ "topicId": topic.text("topicId"), "message": "x".repeat(1500) });
    let sent = succeeded(kit.call("submit_topic_message", message).await);
    assert_eq!(
        sent.raw()["topicSequenceNumber"]
            .to_string()
            .trim_matches('"'),
        "2"
    );
}

#[tokio::test(start_paused = true)]
async fn a_strategy_that_fails_after_sending_has_paid() {
    for end in [End::Fails, End::Panics, End::Hangs] {
        let step = Scripted::new([Act(as_it_is, true, end)]);
        let kit = step.executing();
        succeeded(kit.run(payout(5)).await);
        failed(kit.run(payout(5)).await, codes::ALREADY_PAID);
        assert_eq!(step.tally(), (1, 5), "{end:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_strategy_keeps_is_unknown_and_held_until_the_ledger_shows_it() {
    let ends = [End::Fails, End::Panics, End::Hangs, End::Returns];
    for (end, sends_late) in ends.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let step = Scripted::new([Act(as_it_is, false, end)]);
        let kit = step.executing();
        let first = has_status(kit.run(payout(5)).await, Status::Unknown);
        if matches!(end, End::Fails) {
            assert_eq!(first.error_code(), Some(codes::STRATEGY_FAILED));
            assert!(first.human_message().contains("the vault said no"));
        }
        has_status(kit.run(payout(5)).await, Status::Unknown);
        let renamed = kit.call("payout", json!({ "amount": 5, "idempotencyKey": "new" }));
        failed(renamed.await, codes::EARLIER_CALL_OPEN);
        // Nor does a toolkit that can sign take it over.
        step.net.wait(50);
        full_kit(&step.net).sweep().await.unwrap();
        has_status(full_kit(&step.net).run(payout(5)).await, Status::Unknown);
        assert_eq!(
            (step.tally(), used(&kit).await),
            ((1, 0), json!(["0", "5"])),
            "{end:?}"
        );

        if sends_late {
            let kept = step.seen.lock()[0].body_for(NODE);
            send(&step.net.sandbox, kept).await;
        }
        step.net.wait(EXPIRED);
        kit.sweep().await.unwrap();
        succeeded(kit.run(payout(5)).await);
        let given = if sends_late { 1 } else { 2 };
        assert_eq!(
            (step.tally(), used(&kit).await),
            ((given, 5), json!(["5", "0"])),
            "{end:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn another_calls_transaction_proves_nothing() {
    let step = Scripted::new([]);
    let kit = step.executing();
    let first = succeeded(kit.run(another(5)).await);
    let id = first.text("transactionId").unwrap().parse().unwrap();
    step.acts
        .lock()
        .push_back(Act(as_it_is, false, End::Names(id)));
    let second = another(5);
    has_status(kit.run(second.clone()).await, Status::Unknown);
    step.net.wait(EXPIRED + 60);
    succeeded(kit.run(second).await);
    assert_eq!(
        (step.tally(), used(&kit).await),
        ((3, 10), json!(["10", "0"]))
    );
}

#[tokio::test(start_paused = true)]
async fn a_restamped_transaction_is_found_and_never_paid_again() {
    let step = Scripted::new([Act(restamp, true, End::Returns)]);
    let kit = step.executing();
    let paid = succeeded(kit.run(payout(5)).await);
    let id = paid.text("transactionId").unwrap();
    assert_ne!(id, step.seen.lock()[0].id().to_string());
    assert_eq!(status(&kit, id).await, "SUCCESS");
    step.net.wait(EXPIRED);
    failed(kit.run(payout(5)).await, codes::ALREADY_PAID);
    assert_eq!(
        (step.tally(), used(&kit).await),
        ((1, 5), json!(["5", "0"]))
    );

    // These do not say which id they used.
    for change in [restamp, sponsor] {
        let step = Scripted::new([Act(change, true, End::Fails)]);
        let kit = step.executing();
        has_status(kit.run(payout(5)).await, Status::Unknown);
        step.net.wait(EXPIRED);
        kit.sweep().await.unwrap();
        let again = has_status(kit.run(payout(5)).await, Status::Partial);
        failed(again, codes::TRANSACTION_ALTERED);
        assert_eq!(
            (step.tally(), used(&kit).await),
            ((1, 5), json!(["5", "0"]))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_restamped_call_that_the_token_service_refused_is_no_success() {
    let step = Scripted::new([Act(restamp, true, End::Returns)]);
    let kit = step.net.builder().plugins(plugins::all_plugins());
    let kit = kit.mode(AgentMode::CustomExecuteTx);
    let kit = kit.transaction_strategy(step.clone()).build().unwrap();
    let function = "associateToken(address,address)";
    let params =
        json!({ "contractId": "0.0.359", "function": function, "args": [OPERATOR, "0.0.1004"] });
    // The strategy could still send the transaction under its first id.
    let unknown = kit.call("call_contract", params).await;
    assert_eq!(unknown.status(), Status::Unknown);
    // An id that a strategy chose is followed for the longest time that any can be valid.
    step.net.wait(EXPIRED + 60);
    kit.sweep().await.unwrap();
    let call = kit.call_record(unknown.text("journalId").unwrap()).await;
    assert_eq!(call.as_ref().unwrap().outcome, "ERROR", "{call:?}");
    let mut sent = proto::TransactionBody::decode(&*step.seen.lock()[0].body_for(NODE)).unwrap();
    restamp(&mut sent);
    assert_eq!(status(&kit, &id_of(&sent).to_string()).await, "ERROR");
}

#[tokio::test(start_paused = true)]
async fn an_id_that_a_strategy_names_is_followed_for_as_long_as_it_is_valid() {
    let later: Change = |body| (0..100).for_each(|_| restamp(body));
    for sends_late in [true, false] {
        let step = Scripted::new([Act(later, false, End::Returns)]);
        has_status(step.executing().run(payout(5)).await, Status::Unknown);
        // The id that it was given has expired, and its own has not.
        step.net.wait(170);
        let kit = step.executing();
        kit.sweep().await.unwrap();
        has_status(kit.run(payout(5)).await, Status::Unknown);
        assert_eq!(used(&kit).await, json!(["0", "5"]));

        if sends_late {
            let kept = step.seen.lock()[0].body_for(NODE);
            let mut body = proto::TransactionBody::decode(&*kept).unwrap();
            later(&mut body);
            send(&step.net.sandbox, body.encode_to_vec()).await;
        }
        step.net.wait(EXPIRED);
        kit.sweep().await.unwrap();
        succeeded(kit.run(payout(5)).await);
        assert_eq!(step.tally(), (if sends_late { 1 } else { 2 }, 5));
    }
}

#[tokio::test(start_paused = true)]
async fn bytes_that_a_strategy_may_have_sent_are_not_paid_again_in_another_mode() {
    let step = Scripted::new([Act(as_it_is, true, End::Fails)]);
    has_status(step.assembling().run(payout(5)).await, Status::Unknown);
    let kit = step.executing();
    succeeded(kit.run(payout(5)).await);
    failed(kit.run(payout(5)).await, codes::ALREADY_PAID);
    assert_eq!(step.tally(), (1, 5));
}

#[tokio::test(start_paused = true)]
async fn only_a_call_that_went_to_a_strategy_has_the_newer_format() {
    let step = Scripted::new([]);
    let kits = [
        (step.executing(), 4),
        (step.assembling(), 4),
        (full_kit(&step.net), 2),
    ];
    for (kit, format) in kits {
        let result = succeeded(kit.run(another(1)).await);
        let query = CallQuery::Transaction {
            ledger: kit.ledger().await.unwrap(),
            id: result.text("transactionId").unwrap().to_owned(),
        };
        let row = step.net.store.calls(query).await.unwrap().remove(0);
        let document: serde_json::Value = serde_json::from_str(&row.document).unwrap();
        assert_eq!(document["format"], format);
    }
}

#[tokio::test(start_paused = true)]
async fn an_altered_transaction_is_no_success_and_counts_at_what_it_took() {
    let redirect: Change = |body| {
        let payee = hbar_entries(body).iter_mut().find(|it| it.amount > 0);
        payee.unwrap().account_id = Some(EntityId::from_num(1004).into());
    };
    let both: Change = |body| [triple, restamp].iter().for_each(|change| change(body));
    let memo: Change = |body| body.memo = "other".into();
    let cases = [
        (triple as Change, 15, "15"),
        (both, 15, "15"),
        (redirect, 0, "5"),
        (memo, 5, "5"),
    ];
    for (change, paid, counted) in cases {
        let step = Scripted::new([Act(change, true, End::Returns)]);
        let kit = step.executing();
        for _ in 0..2 {
            let result = has_status(kit.run(payout(5)).await, Status::Partial);
            failed(result, codes::TRANSACTION_ALTERED);
            assert_eq!(used(&kit).await, json!([counted, "0"]));
            step.net.wait(EXPIRED);
            kit.sweep().await.unwrap();
        }
        let open = kit.open_calls().await.unwrap().remove(0);
        has_status(kit.resume(&open.id).await.unwrap(), Status::Partial);
        kit.abandon(&open.id, "owner").await.unwrap();
        assert!(kit.open_calls().await.unwrap().is_empty());
        assert_eq!(step.tally(), (1, paid));
    }
}

#[tokio::test(start_paused = true)]
async fn a_list_stops_at_the_first_doubt_and_its_repeat_sends_the_rest() {
    let step = Scripted::new([HONEST, Act(as_it_is, false, End::Fails)]);
    let kit = step.executing();
    let list = || kit.call("fan_out", json!({ "accounts": [1003, 1004, 1006] }));
    failed(
        has_status(list().await, Status::Partial),
        codes::STRATEGY_FAILED,
    );
    has_status(list().await, Status::Partial);
    assert_eq!(step.tally(), (2, 1));
    step.net.wait(EXPIRED);
    succeeded(list().await);
    let gains = ["0.0.1003", "0.0.1004", "0.0.1006"].map(|it| received(&step.net.sandbox, it));
    assert_eq!((gains, step.tally()), ([HBAR; 3], (4, 1)));
}

#[tokio::test(start_paused = true)]
async fn an_approval_is_good_for_one_handing_over() {
    let step = Scripted::new([Act(as_it_is, false, End::Fails)]);
    let builder = step.builder(AgentMode::CustomExecuteTx);
    let kit = builder.policy(Cap(1, Action::Ask)).build().unwrap();
    for (round, ends) in [Status::Unknown, Status::Success].into_iter().enumerate() {
        let asked = has_status(kit.run(payout(5)).await, Status::PendingApproval);
        assert_eq!(step.tally(), (round, 0));
        let decision = kit.approve(asked.text("approvalId").unwrap(), "owner");
        has_status(decision.await.unwrap().unwrap(), ends);
        step.net.wait(EXPIRED);
        kit.sweep().await.unwrap();
        kit.sweep().await.unwrap();
    }
    assert_eq!(step.tally(), (2, 5));
}

#[tokio::test(start_paused = true)]
async fn a_strategy_sees_nothing_that_is_not_on_disk() {
    let step = Scripted::new([]);
    for (kit, works) in [(step.executing(), 0), (step.assembling(), 1)] {
        let commits = [&[Commit::Works][..works], &[Commit::Fails]].concat();
        step.net.store.script(commits);
        failed(kit.run(payout(5)).await, codes::STORE_UNAVAILABLE);
        assert_eq!(
            (step.tally(), used(&kit).await),
            ((0, 0), json!(["0", "0"]))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn bytes_with_another_payer_are_journalled_under_their_own_id() {
    let step = Scripted::new([Act(sponsor, false, End::Returns); 2]);
    let (kit, before) = (step.assembling(), tinybars(&step.net.sandbox, "0.0.1002"));
    let list = Call::new("fan_out", r#"{"accounts":[1003,1004]}"#).idempotency_key("list");
    let made = succeeded(kit.run(list.clone()).await);
    assert_eq!(made.text("payerAccountId"), Some("0.0.1005"));
    let words = made.raw()["summary"].as_array().unwrap();
    assert_eq!(words.last().unwrap(), "0.0.1005 pays the network fees.");
    assert_eq!(succeeded(kit.run(list.clone()).await).bytes(), made.bytes());
    assert_eq!(used(&kit).await, json!(["0", "2"]));

    wallet_sends(&step.net, &made).await;
    step.net.wait(EXPIRED);
    kit.sweep().await.unwrap();
    assert_eq!(succeeded(kit.run(list).await).bytes(), None);
    assert_eq!(
        (step.tally(), used(&kit).await),
        ((2, 1), json!(["2", "0"]))
    );
    assert_eq!(tinybars(&step.net.sandbox, "0.0.1002"), before - 2 * HBAR);
}

#[tokio::test(start_paused = true)]
async fn bytes_that_a_strategy_alters_or_keeps_are_unknown_and_stay_counted() {
    for act in [
        Act(triple, false, End::Returns),
        Act(as_it_is, false, End::Panics),
    ] {
        let step = Scripted::new([act]);
        let kit = step.assembling();
        let first = has_status(kit.run(payout(5)).await, Status::Unknown);
        assert_eq!(failed(first, codes::STRATEGY_FAILED).bytes(), None);
        has_status(kit.run(payout(5)).await, Status::Unknown);
        assert_eq!(
            (step.tally(), used(&kit).await),
            ((1, 0), json!(["0", "5"]))
        );

        step.net.wait(EXPIRED);
        wallet_sends(&step.net, &succeeded(kit.run(payout(5)).await)).await;
        assert_eq!(
            (step.tally(), used(&kit).await),
            ((2, 5), json!(["5", "0"]))
        );
    }

    let step = Scripted::new([Act(as_it_is, true, End::Fails)]);
    let kit = step.assembling();
    has_status(kit.run(payout(5)).await, Status::Unknown);
    kit.sweep().await.unwrap();
    assert_eq!(succeeded(kit.run(payout(5)).await).bytes(), None);
    assert_eq!(
        (step.tally(), used(&kit).await),
        ((1, 5), json!(["5", "0"]))
    );
}

#[tokio::test(start_paused = true)]
async fn a_strategy_needs_no_operator_and_never_sees_housekeeping() {
    let step = Scripted::new([]);
    let keyless = Toolkit::builder(step.net.network()).account(OPERATOR);
    let keyless = keyless
        .plugins(plugins::all_plugins())
        .mode(AgentMode::CustomExecuteTx);
    let keyless = keyless
        .transaction_strategy(step.clone())
        .store(step.net.store.clone());
    let keyless = keyless.build().unwrap();
    assert!(keyless.can_sign());
    succeeded(keyless.call("transfer_hbar", pay(5)).await);
    let topic = || {
        Data::ConsensusCreateTopic(proto::ConsensusCreateTopicTransactionBody {
            auto_renew_period: Some(proto::Duration { seconds: 7_776_000 }),
            ..Default::default()
        })
    };
    assert!(keyless.housekeeping().submit(topic()).await.is_err());
    assert_eq!(step.tally(), (1, 5));
    step.executing()
        .housekeeping()
        .submit(topic())
        .await
        .unwrap();
    assert_eq!((step.seen.lock().len(), step.net.sent.lock().len()), (1, 1));
}

#[tokio::test]
async fn a_custom_mode_is_refused_where_it_cannot_hold() {
    let step = Scripted::new([]);
    let refusal = |builder: ToolkitBuilder| builder.build().unwrap_err().to_string();
    for mode in [AgentMode::CustomExecuteTx, AgentMode::CustomReturnBytes] {
        assert!(refusal(step.net.builder().mode(mode)).contains("needs a transaction strategy"));
        let guarded = Toolkit::builder(step.net.network())
            .guard("sealed")
            .mode(mode);
        assert!(refusal(guarded.transaction_strategy(step.clone())).contains("custom mode"));

        let buyer = step
            .net
            .builder()
            .mode(mode)
            .transaction_strategy(step.clone());
        let buyer = buyer
            .plugins(plugins::by_name("x402").unwrap())
            .build()
            .unwrap();
        let bought = buyer.call("x402_fetch", json!({ "url": "https://seller.invalid/" }));
        assert!(
            failed(bought.await, codes::INVALID_CONFIG)
                .human_message()
                .contains("custom mode")
        );

        let mut sources = config::Sources::default();
        sources.overrides.mode = Some(mode.to_string());
        let error = config::Config::load(sources).unwrap_err().to_string();
        assert!(error.contains("only a program can give"), "{error}");
    }
    assert!(refusal(step.builder(AgentMode::Autonomous)).contains("would never call"));
    assert_eq!(step.tally(), (0, 0));
}
