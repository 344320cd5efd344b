//! What a public mirror node does that makes a statement hard.

use std::sync::Arc;

use hedera_agent_kit::jiff::{SignedDuration, Timestamp};
use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::{AgentMode, Mirror, MirrorReply, Result, async_trait};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::*;
use crate::support::{HBAR, tinybars};

const AGAIN: &str = "&again";
const HOUR: SignedDuration = SignedDuration::from_hours(1);

type Edit = dyn Fn(&str, &mut Value) + Send + Sync;

/// The sandbox's mirror, with an empty page before each short one, and no transfer of an NFT alone
/// in the list of an account that did not pay for it.
#[derive(Clone)]
struct Public {
    sandbox: Sandbox,
    edit: Arc<Edit>,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Public {
    fn new(world: &World, edit: impl Fn(&str, &mut Value) + Send + Sync + 'static) -> Self {
        Self {
            sandbox: world.sandbox.clone(),
            edit: Arc::new(edit),
            asked: Arc::default(),
        }
    }

    fn kit(&self) -> Toolkit {
        let network = sandbox::network(&self.sandbox).with_mirror(self.clone());
        let builder = Toolkit::builder(network).mode(AgentMode::ReturnBytes);
        builder.account(id(ME)).build().unwrap()
    }

    fn count(&self, part: &str) -> usize {
        self.asked
            .lock()
            .iter()
            .filter(|it| it.contains(part))
            .count()
    }
}

#[async_trait]
impl Mirror for Public {
    async fn request(&self, path: &str, _: Option<&[u8]>) -> Result<MirrorReply> {
        self.asked.lock().push(path.to_owned());
        let is_list = path.starts_with(&format!("/api/v1/transactions?account.id={ME}"));
        if is_list && !path.ends_with(AGAIN) {
            let empty =
                json!({ "transactions": [], "links": { "next": format!("{path}{AGAIN}") } });
            return Ok(MirrorReply::new(200, empty.to_string().into()));
        }
        let path = path.trim_end_matches(AGAIN).replace("limit=100", "limit=3");
        let reply = self.sandbox.rest("GET", &path, &[]);
        let mut body: Value = serde_json::from_slice(&reply.body).unwrap();
        if is_list {
            let is_listed =
                |it: &Value| format!("{}{}", it["transfers"], it["token_transfers"]).contains(ME);
            body["transactions"]
                .as_array_mut()
                .unwrap()
                .retain(is_listed);
        }
        (self.edit)(&path, &mut body);
        Ok(MirrorReply::new(reply.status, body.to_string().into()))
    }
}

fn listed(body: &mut Value) -> impl Iterator<Item = &mut Value> {
    let list = body.get_mut("transactions").and_then(Value::as_array_mut);
    list.into_iter().flatten()
}

/// Pays 1 HBAR before a period, 2 and 3 in it and 4 after it, all between two snapshots.
async fn period(world: &World) -> ([Timestamp; 2], [i64; 2]) {
    world.wait(SignedDuration::from_secs(
        3660 - world.now().as_second() % 3600,
    ));
    world.run_as(ME, PAY, pay_to(BOB, 1)).await;
    let (from, opening) = (world.now(), tinybars(&world.sandbox, ME));
    world.run_as(ME, PAY, pay_to(BOB, 2)).await;
    world.run_as(BOB, PAY, pay_to(ME, 3)).await;
    let (to, closing) = (world.now(), tinybars(&world.sandbox, ME));
    world.run_as(ME, PAY, pay_to(BOB, 4)).await;
    ([from, to], [opening, closing])
}

#[tokio::test]
async fn a_period_between_snapshots_has_exact_balances() {
    let world = World::new();
    let ([from, to], balances) = period(&world).await;
    let public = Public::new(&world, |_, _| {});
    // First against the present balance, and then against a later snapshot.
    for is_past in [false, true] {
        let statement = public.kit().statement(Some(from), Some(to)).await.unwrap();
        let hbar = &statement.assets[0];
        assert_eq!([units(&hbar.opening, 8), units(&hbar.closing, 8)], balances);
        assert_eq!(
            Vec::from_iter(statement.rows.iter().map(|it| &it.amount)),
            ["-2", "3"]
        );
        assert!(statement.is_balanced && statement.warnings.is_empty());
        let is_bounded = |it: &String| it.contains("transactions?") && it.contains("lte:");
        assert_eq!(public.asked.lock().iter().any(is_bounded), is_past);
        world.wait(HOUR * 24 * 90);
    }
}

#[tokio::test(start_paused = true)]
async fn a_transaction_that_the_mirror_drops_shows_as_a_difference() {
    let world = World::new();
    let ([from, to], _) = period(&world).await;
    let public = Public::new(&world, |_, body| {
        if let Some(Value::Array(list)) = body.get_mut("transactions") {
            list.retain(|it| !it["transaction_id"].as_str().unwrap().starts_with(BOB));
        }
    });
    for (from, to) in [(None, None), (Some(from), Some(to)), (Some(from), Some(to))] {
        let statement = public.kit().statement(from, to).await.unwrap();
        assert!(!statement.is_balanced);
        assert_eq!(statement.assets[0].difference.as_deref(), Some("3"));
        world.wait(HOUR * i32::from(from.is_some()));
    }
}

#[tokio::test]
async fn an_account_that_moves_while_it_is_read_adds_up() {
    let world = Arc::new(World::new());
    let gold = world.token_of(BOB, json!({})).await;
    let (mover, runtime) = (world.clone(), tokio::runtime::Builder::new_current_thread);
    let turn = std::sync::atomic::AtomicU32::new(0);
    // After each of the first answers something arrives. As on a public node, the balance is dated by the HBAR.
    let public = Public::new(&world, move |path, body| {
        if path.contains("/accounts/") {
            body["balance"]["timestamp"] = "1.000000000".into();
        }
        let (tool, params) = match turn.fetch_add(1, std::sync::atomic::Ordering::Relaxed) {
            0 | 2 | 4 => (SEND, send(&gold, ME, 1)),
            1 | 3 | 5 => (PAY, pay_to(ME, 1)),
            _ => return,
        };
        let arrive =
            || (runtime().enable_all().build().unwrap()).block_on(mover.run_as(BOB, tool, params));
        std::thread::scope(|scope| drop(scope.spawn(arrive)));
    });
    world.run_as(BOB, PAY, pay_to(ME, 9)).await;
    let statement = public.kit().statement(None, None).await.unwrap();
    assert!(statement.is_balanced, "{:#?}", statement.assets);
    assert_eq!(statement.assets[0].closing, "100000009");
    assert_eq!((statement.rows.len(), public.count("/accounts/")), (1, 1));
}

#[tokio::test(start_paused = true)]
async fn a_cached_balance_is_read_again() {
    let world = World::new();
    let stale = Mutex::new(Some(mirror(&world.sandbox, &format!("accounts/{ME}"))));
    world.run_as(BOB, PAY, pay_to(ME, 1)).await;
    let public = Public::new(&world, move |path, body| {
        if let Some(stale) = stale.lock().take_if(|_| path.contains("/accounts/")) {
            *body = stale;
        }
    });
    assert_eq!(checked(&world, &public.kit()).await.rows.len(), 1);
}

#[tokio::test]
async fn a_mirror_that_lags_or_has_forgotten_says_so() {
    let world = World::new();
    world.run_as(ME, PAY, pay_to(BOB, 1)).await;
    world.wait(HOUR);
    world.sandbox.prune_mirror().unwrap();
    world.wait(HOUR);
    world.run_as(ME, PAY, pay_to(BOB, 2)).await;
    world.wait(HOUR);
    world
        .sandbox
        .set_mirror_lag(HOUR.unsigned_abs() / 2)
        .unwrap();
    world.run_as(ME, PAY, pay_to(BOB, 3)).await;
    let kit = Public::new(&world, |_, _| {}).kit();
    let statement = kit.statement(None, None).await.unwrap();
    assert!(statement.is_balanced);
    assert_eq!(
        Vec::from_iter(statement.rows.iter().map(|it| &it.amount)),
        ["-2"]
    );
    let warnings = statement.warnings.join(" ");
    assert!(warnings.contains("ends there") && warnings.contains("begins there"));
}

#[tokio::test]
async fn each_rate_is_asked_for_once() {
    let world = World::new();
    for cents in [5, 7, 20] {
        world.wait(SignedDuration::from_secs(
            3600 - world.now().as_second() % 3600,
        ));
        world.sandbox.set_exchange_rate(cents).unwrap();
        for _ in 0..3 {
            world.run_as(BOB, PAY, pay_to(ME, 10)).await;
            world.wait(HOUR / 4);
        }
    }
    let public = Public::new(&world, |_, _| {});
    let rows = checked(&world, &public.kit()).await.rows;
    let dollars = Vec::from_iter(rows.iter().map(|it| it.usd.as_deref().unwrap()));
    assert_eq!(dollars, [["0.5"; 3], ["0.7"; 3], ["2"; 3]].concat());
    assert_eq!(public.count("exchangerate"), 3);

    // Until the next rate is published, the one that was announced is in force.
    let public = Public::new(&world, |path, body| {
        if path.contains("exchangerate") {
            body["current_rate"]["expiration_time"] = 1.into();
        }
    });
    let last = checked(&world, &public.kit()).await.rows.pop().unwrap();
    assert_eq!(last.usd.as_deref(), Some("2.5"));
}

#[tokio::test]
async fn a_staking_reward_is_told_apart_from_the_payment_that_brought_it() {
    let world = World::new();
    world.run_as(ME, PAY, pay_to(BOB, 1)).await;
    let add =
        |value: &mut Value, hbar: i64| *value = (value.as_i64().unwrap() + hbar * HBAR).into();
    let public = Public::new(&world, move |path, body| {
        if path.contains("/accounts/") {
            add(&mut body["balance"]["balance"], 5);
        }
        for row in listed(body) {
            let rewards = [(ME, 5), (BOB, 2)];
            let transfers = row["transfers"].as_array_mut().unwrap();
            for (account, hbar) in rewards {
                let entry = transfers.iter_mut().find(|it| it["account"] == account);
                add(&mut entry.unwrap()["amount"], hbar);
            }
            transfers.push(json!({ "account": "0.0.800", "amount": -7 * HBAR }));
            let rewards =
                rewards.map(|(account, hbar)| json!({ "account": account, "amount": hbar * HBAR }));
            row["staking_reward_transfers"] = json!(rewards);
        }
    });
    let statement = public.kit().statement(None, None).await.unwrap();
    let expected = [
        "transfer -1 HBAR 0.0.1003 +fee outside",
        "staking reward 5 HBAR outside",
    ];
    assert_eq!(Vec::from_iter(statement.rows.iter().map(brief)), expected);
    assert!(statement.is_balanced);
}

#[tokio::test]
async fn nfts_that_the_list_lacks_are_found_in_their_own_histories() {
    let world = World::new();
    let nfts = world.nfts_of(BOB, json!({})).await;
    for serial in [1, 2] {
        let give = json!({ "tokenId": nfts, "recipients": [{ "recipientId": ME, "serialNumber": serial }] });
        world
            .run_as(BOB, "transfer_non_fungible_token_tool", give)
            .await;
    }
    let kit = Public::new(&world, |_, _| {}).kit();
    let rows = checked(&world, &kit).await.rows;
    let given = [1, 2].map(|serial| format!("transfer 1 {nfts} #{serial} {BOB} outside"));
    assert_eq!(Vec::from_iter(rows.iter().map(brief)), given);

    world.wait(HOUR);
    let from = world.now();
    let wipe = json!({ "tokenId": nfts, "accountId": ME, "serialNumbers": [2] });
    world.run_as(BOB, "wipe_token_tool", wipe).await;
    let statement = kit.statement(Some(from), None).await.unwrap();
    let wiped = format!("wipe -1 {nfts} #2 outside");
    assert_eq!(Vec::from_iter(statement.rows.iter().map(brief)), [wiped]);
    assert!(statement.is_balanced);
}

#[tokio::test]
async fn a_whole_treasury_of_nfts_is_counted() {
    let world = World::new();
    let nfts = world.nfts_of(ME, json!({})).await;
    let heir = text(
        &world.run_as(ME, "create_account_tool", json!({})).await,
        "accountId",
    );
    let update = json!({ "tokenId": nfts, "treasuryAccountId": heir });
    world.run_as(ME, "update_token_tool", update).await;
    let wildcard = json!([{ "token_id": nfts, "serial_number": -1, "sender_account_id": ME, "receiver_account_id": heir }]);
    let public = Public::new(&world, move |_, body| {
        for row in listed(body).filter(|it| it["name"] == "TOKENUPDATE") {
            row["nft_transfers"] = wildcard.clone();
        }
    });
    let expected = format!("transfer -10 {nfts} {heir} outside");
    for kit in [public.kit(), world.kit(json!([]))] {
        checked(&world, &kit).await;
    }
    let rows = checked(&world, &public.kit()).await.rows;
    assert!(rows.iter().any(|it| brief(it) == expected));
}

#[tokio::test]
async fn a_token_past_the_end_of_a_list_is_asked_for_by_itself() {
    let world = World::new();
    let gold = world.token().await;
    world.wait(HOUR);
    let from = world.now();
    world.run_as(ME, SEND, send(&gold, BOB, 1)).await;
    let public = Public::new(&world, |path, body| {
        let others = |count| {
            (1..=count)
                .map(|n| json!({ "token_id": format!("0.0.{n}"), "balance": 0 }))
                .collect()
        };
        if path.starts_with("/api/v1/balances") {
            body["balances"][0]["tokens"] = others(50);
        } else if path.contains("/accounts/") {
            body["balance"]["tokens"] = others(1000);
        }
    });
    let statement = public.kit().statement(Some(from), None).await.unwrap();
    let gold = &statement.assets[1];
    assert_eq!([&gold.opening, &gold.closing], ["1000000", "999999"]);
    assert!(statement.is_balanced);
}
