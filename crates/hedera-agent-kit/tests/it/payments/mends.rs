//! Payrolls that are sent again with a bad payee corrected, and without the rows that were paid.

use serde_json::Value;

use super::*;
use crate::support::tinybars;

const NEW: &str = "0x00112233445566778899aabbccddeeff00112233";
/// The number of the next account that is made.
const NEXT: &str = "0.0.1024";
const BAD: &str = "0.0.999999";
const GOOD: &str = "0.0.1023";

/// Nine good payees, who fill the first transaction, and then `rest`.
fn list(rest: &[(&str, u32)]) -> Value {
    let nine = (1003..=1011).map(|num| (format!("0.0.{num}"), 1));
    let rows = nine.chain(rest.iter().map(|(to, hbar)| (to.to_string(), *hbar)));
    let rows = rows.map(|(to, hbar)| json!({ "accountId": to, "amount": hbar }));
    json!({ "transfers": rows.collect::<Value>() })
}

fn reversed(mut list: Value) -> Value {
    list["transfers"].as_array_mut().unwrap().reverse();
    list
}

async fn send(kit: &Toolkit, list: Value) -> ToolResult {
    kit.call("bulk_transfer", list).await
}

async fn mend(kit: &Toolkit, mut list: Value) -> ToolResult {
    (list["paidRows"], list["idempotencyKey"]) = ("skip".into(), "mended".into());
    send(kit, list).await
}

/// A mirror node that shows an account for every number, so that a bad payee gets past the checks.
struct Credulous(sandbox::Sandbox);

#[async_trait]
impl Mirror for Credulous {
    async fn request(&self, path: &str, _: Option<&[u8]>) -> Result<MirrorReply> {
        let reply = self.0.rest("GET", path, &[]);
        let id = path.strip_prefix("/api/v1/accounts/");
        let id = id.and_then(|it| {
            it.strip_suffix("?transactions=false")?
                .parse::<EntityId>()
                .ok()
        });
        Ok(match id.filter(|_| reply.status == 404) {
            Some(id) => MirrorReply::new(200, json!({ "account": id }).to_string().into_bytes()),
            None => MirrorReply::new(reply.status, reply.body),
        })
    }
}

/// The node refuses the second transaction.
async fn partial_without(list: Value) -> (Harness, Toolkit) {
    let net = Harness::new();
    let kit = full_kit(&net);
    let refusal = Reply::Precheck(Code::InsufficientPayerBalance);
    net.script([Reply::Normal, refusal]);
    has_status(send(&kit, list).await, Status::Partial);
    (net, kit)
}

async fn partial(list: Value) -> (Harness, Toolkit) {
    let net = Harness::new();
    let builder = Toolkit::builder(net.network().with_mirror(Credulous(net.sandbox.clone())));
    let builder = builder
        .operator(OPERATOR, net.key())
        .store(net.store.clone());
    let builder = builder.plugins(plugins::all_plugins());
    let kit = builder.policy(Daily::hbar(1000)).build().unwrap();
    has_status(send(&kit, list).await, Status::Partial);
    (net, kit)
}

#[tokio::test(start_paused = true)]
async fn neither_list_is_paid_again_in_other_words_once_the_mend_has_made_an_account() {
    let (first, mended) = (list(&[(NEW, 1), (BAD, 1)]), list(&[(NEW, 1), (GOOD, 1)]));
    let (net, kit) = partial(first.clone()).await;
    succeeded(mend(&kit, mended.clone()).await);
    let mut first = first;
    first["sourceAccountId"] = "0.0.1002".into();
    failed(send(&kit, first).await, "ALREADY_PAID");
    failed(send(&kit, reversed(mended.clone())).await, "ALREADY_PAID");
    assert!(succeeded(mend(&kit, reversed(mended)).await).is_replay());
    assert_eq!((net.paid(), tinybars(&net.sandbox, NEXT)), (1, HBAR));
}

#[tokio::test(start_paused = true)]
async fn a_corrected_amount_is_refused_for_a_payee_who_was_paid_by_an_alias() {
    let with = |hbar, last| {
        let mut list = list(&[(last, 1)]);
        list["transfers"][8] = json!({ "accountId": NEW, "amount": hbar });
        list
    };
    let (net, kit) = partial(with(5, BAD)).await;
    failed(mend(&kit, with(6, GOOD)).await, "INVALID_PARAMS");
    succeeded(mend(&kit, with(5, GOOD)).await);
    assert_eq!((net.paid(), tinybars(&net.sandbox, NEXT)), (1, 5 * HBAR));
}

#[tokio::test(start_paused = true)]
async fn a_corrected_amount_is_refused_for_a_payee_who_was_paid_apart() {
    let (net, kit) = partial_without(list(&[(GOOD, 5)])).await;
    let apart = json!({ "transfers": [{ "accountId": GOOD, "amount": 5 }] });
    succeeded(kit.call("transfer_hbar", apart).await);
    failed(mend(&kit, list(&[(GOOD, 6)])).await, "INVALID_PARAMS");
    assert_eq!(received(&net.sandbox, GOOD), 5 * HBAR);
}

#[tokio::test(start_paused = true)]
async fn the_row_that_a_mend_replaced_is_never_sent() {
    let (net, kit) = partial(list(&[(NEXT, 7)])).await;
    succeeded(mend(&kit, list(&[(GOOD, 7)])).await);
    net.sandbox.create_account(0).unwrap();
    failed(send(&kit, list(&[(NEXT, 7)])).await, "ALREADY_PAID");
    let paid = (received(&net.sandbox, GOOD), tinybars(&net.sandbox, NEXT));
    assert_eq!(paid, (7 * HBAR, 0));
}

#[tokio::test(start_paused = true)]
async fn a_row_that_is_only_scheduled_is_not_skipped() {
    let (net, kit) = partial_without(list(&[(GOOD, 5)])).await;
    let at = kit.context().now() + Duration::from_secs(900);
    let later =
        json!({ "isScheduled": true, "waitForExpiry": true, "expirationTime": at.to_string() });
    let scheduled =
        json!({ "transfers": [{ "accountId": GOOD, "amount": 5 }], "schedulingParams": later });
    succeeded(kit.call("transfer_hbar", scheduled).await);
    failed(
        mend(&kit, list(&[(GOOD, 5), ("0.0.1022", 1)])).await,
        "INVALID_PARAMS",
    );
    assert_eq!(received(&net.sandbox, GOOD), 0);
}

#[tokio::test(start_paused = true)]
async fn a_payroll_that_a_wallet_has_partly_sent_gives_bytes_for_the_rest() {
    let net = Harness::new();
    let builder = net.builder().plugins(plugins::all_plugins());
    let kit = builder.mode(AgentMode::ReturnBytes).build().unwrap();
    let mut payroll = list(&[(GOOD, 5)]);
    payroll["idempotencyKey"] = "May".into();
    let first = succeeded(send(&kit, payroll.clone()).await);
    super::repeats::sign_and_send(&net, first.bytes().unwrap()).await;
    status(&kit, "May").await;
    assert_eq!(
        succeeded(send(&kit, payroll.clone()).await).bytes(),
        first.bytes()
    );

    net.wait(300);
    let rest = succeeded(send(&kit, payroll).await);
    super::repeats::sign_and_send(&net, rest.bytes().unwrap()).await;
    assert_eq!((net.paid(), received(&net.sandbox, GOOD)), (1, 5 * HBAR));
}

#[tokio::test(start_paused = true)]
async fn of_a_payees_two_invoices_the_unpaid_one_is_never_taken_for_the_paid() {
    let row = |hbar, memo| json!({ "accountId": GOOD, "amount": hbar, "memo": memo });
    let both = json!({ "transfers": [row(5, "invoice 1"), row(5, "invoice 2")] });
    let (net, kit) = partial_without(both).await;
    let rest = json!({ "transfers": [row(5, "invoice 2")] });
    failed(mend(&kit, rest).await, "INVALID_PARAMS");
    assert_eq!(received(&net.sandbox, GOOD), 5 * HBAR);

    let both = json!({ "transfers": [row(5, "invoice 1"), row(7, "invoice 2")] });
    let (net, kit) = partial_without(both.clone()).await;
    succeeded(mend(&kit, both).await);
    assert_eq!(received(&net.sandbox, GOOD), 12 * HBAR);
}
