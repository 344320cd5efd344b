use std::sync::atomic::{AtomicUsize, Ordering};

use hedera_agent_kit::sandbox::Fault;
use hedera_agent_kit::{EntityId, Mirror, MirrorReply, Result, async_trait, proto};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use super::*;
use crate::harness::{Harness, Reply, another};
use crate::policies::world::PAY;
use crate::support::{failed, pay, succeeded};

/// The sandbox's mirror node, with each list of nodes counted and then edited.
#[derive(Clone)]
struct Edited {
    sandbox: Sandbox,
    url: String,
    lists: Arc<AtomicUsize>,
    edit: Arc<dyn Fn(&mut Value) + Send + Sync>,
}

impl Edited {
    fn new(net: &Served, edit: impl Fn(&mut Value) + Send + Sync + 'static) -> Self {
        Self {
            sandbox: net.sandbox.clone(),
            url: net.server.mirror_url(),
            lists: Arc::default(),
            edit: Arc::new(edit),
        }
    }
}

#[async_trait]
impl Mirror for Edited {
    async fn request(&self, path: &str, body: Option<&[u8]>) -> Result<MirrorReply> {
        let Self {
            sandbox,
            url,
            lists,
            edit,
        } = self;
        if !path.starts_with("/api/v1/network/nodes") {
            let reply = sandbox.rest(
                body.map_or("GET", |_| "POST"),
                path,
                body.unwrap_or_default(),
            );
            return Ok(MirrorReply::new(reply.status, reply.body));
        }
        lists.fetch_add(usize::from(!path.contains('?')), Ordering::SeqCst);
        let page = reqwest::get(format!("{url}{path}")).await.unwrap();
        let mut page: Value = page.json().await.unwrap();
        edit(&mut page);
        Ok(MirrorReply::new(200, page.to_string().into_bytes()))
    }
}

fn kit_behind(net: &Served, edited: &Edited) -> Toolkit {
    net.kit_on(net.network().with_mirror(edited.clone()))
}

fn node_in_use(net: &Served) -> u64 {
    *net.sandbox.stats().transactions.keys().next().unwrap()
}

#[tokio::test]
async fn nodes_are_listed_once_for_every_process_and_reached_by_tls() {
    let net = Served::new().await;
    let mirror = Edited::new(&net, |_| {});
    for _ in 0..3 {
        succeeded(kit_behind(&net, &mirror).call(PAY, pay(1)).await);
    }
    let stats = net.sandbox.stats();
    assert_eq!((net.paid(), mirror.lists.load(Ordering::SeqCst)), (3, 1));
    assert_eq!((stats.tls_connections, stats.plaintext_connections), (3, 0));
}

#[tokio::test]
async fn a_node_with_a_wrong_certificate_is_sent_nothing() {
    let net = Served::new().await;
    let wrong = |count| {
        net.sandbox
            .inject(Fault::WrongCertificate { node: None, count })
            .unwrap()
    };
    wrong(3);
    succeeded(net.kit().call(PAY, pay(1)).await);
    wrong(u32::MAX);
    let refused = failed(net.kit().call(PAY, pay(1)).await, "NETWORK_UNREACHABLE");
    assert!(refused.human_message().contains("certificate"));
    let stats = net.sandbox.stats();
    assert_eq!((net.paid(), stats.transactions.values().sum()), (1, 1u64));
    assert_eq!(
        (
            stats.transactions_over_wrong_certificate,
            stats.plaintext_connections
        ),
        (0, 0)
    );
}

/// Whoever holds a node's address answers at once in plaintext HTTP/2, and keeps what it is sent.
#[tokio::test]
async fn a_stranger_at_a_nodes_address_is_sent_no_transaction_and_frees_nothing() {
    let net = Served::new().await;
    let stranger = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = stranger.local_addr().unwrap().port();
    let heard = Arc::new(parking_lot::Mutex::new(Vec::new()));
    let hearing = heard.clone();
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = stranger.accept().await {
            let settings = [0, 0, 0, 4, 0, 0, 0, 0, 0];
            socket.write_all(&settings).await.ok();
            let mut bytes = Vec::new();
            socket.read_to_end(&mut bytes).await.ok();
            hearing.lock().push(bytes);
        }
    });

    // The first send executes unseen, so a refusal that was believed would let it be paid again.
    let impatient = |network| {
        net.builder(network)
            .patience(Duration::from_millis(500))
            .build()
            .unwrap()
    };
    net.sandbox
        .set_mirror_lag(Duration::from_secs(600))
        .unwrap();
    net.sandbox
        .inject(Fault::ReceiptsUnavailable { count: u32::MAX })
        .unwrap();
    let mut rent = pay(60);
    (rent["idempotencyKey"], rent["transactionMemo"]) = ("rent".into(), "the rent".into());
    assert_eq!(
        impatient(net.network())
            .call(PAY, &rent)
            .await
            .status()
            .to_string(),
        "UNKNOWN"
    );

    let mirror = Edited::new(&net, move |page| {
        for node in page["nodes"].as_array_mut().unwrap() {
            node["service_endpoints"] = json!([{ "ip_address_v4": "127.0.0.1", "port": port }]);
        }
    });
    let kit = impatient(net.network().with_mirror(mirror));
    assert_eq!(kit.call(PAY, &rent).await.status().to_string(), "UNKNOWN");
    failed(kit.call(PAY, pay(50)).await, "POLICY_BLOCKED");

    let heard = heard.lock().clone();
    let is_a_handshake =
        |bytes: &Vec<u8>| bytes[0] == 0x16 && !bytes.windows(8).any(|it| it == b"the rent");
    assert!(!heard.is_empty() && heard.iter().all(is_a_handshake));
    net.sandbox.advance_clock(Duration::from_secs(601)).unwrap();
    assert_eq!(net.paid(), 60);
}

#[tokio::test]
async fn a_retired_node_is_left_and_the_list_is_read_again() {
    let net = Served::new().await;
    let mirror = Edited::new(&net, |_| {});
    let kit = kit_behind(&net, &mirror);
    succeeded(kit.call(PAY, pay(1)).await);
    let retired = node_in_use(&net);
    net.sandbox.retire_node(retired).unwrap();
    for _ in 0..3 {
        succeeded(kit.call(PAY, pay(1)).await);
    }
    assert_eq!((net.paid(), mirror.lists.load(Ordering::SeqCst)), (4, 2));
    assert!(net.sandbox.stats().transactions[&retired] <= 2);
}

#[tokio::test]
async fn a_refused_stream_leaves_no_doubt_and_a_repeated_request_pays_once() {
    let net = Served::new().await;
    let kit = net.kit();
    net.sandbox
        .inject(Fault::RefuseStream { count: 1 })
        .unwrap();
    let poor = net.sandbox.create_account(1).unwrap();
    let key = hedera_agent_kit::PrivateKey::from_der(&poor.private_key).unwrap();
    let poor = Toolkit::builder(net.network()).operator(poor.account_id.parse().unwrap(), key);
    let poor = poor.plugins(plugins::all_plugins()).build().unwrap();
    failed(poor.call(PAY, pay(1)).await, "INSUFFICIENT_PAYER_BALANCE");

    net.sandbox
        .inject(Fault::RepeatRequest { count: 1 })
        .unwrap();
    succeeded(kit.call(PAY, pay(1)).await);
    assert_eq!(net.paid(), 1);
}

#[tokio::test]
async fn a_connection_that_goes_silent_is_dialled_again() {
    let net = Served::new().await;
    let (address, node) = net.server.nodes().pop_first().unwrap();
    let kit = net.kit_on(
        net.network()
            .with_nodes([(address, node.parse().unwrap())])
            .unwrap(),
    );
    succeeded(kit.call(PAY, pay(1)).await);
    net.sandbox
        .inject(Fault::SilentConnection { count: 1 })
        .unwrap();
    succeeded(kit.call(PAY, pay(1)).await);
    assert_eq!(net.paid(), 2);
}

#[tokio::test]
async fn a_payroll_creates_accounts_one_to_a_transaction_and_a_transfer_refuses_two() {
    let net = Served::new().await;
    let payees: Vec<_> = (1..=12).map(|it| format!("0xab{it:038x}")).collect();
    let rows = |payees: &[String]| {
        let row = |payee| json!({ "accountId": payee, "amount": 1 });
        json!({ "transfers": payees.iter().map(row).collect::<Value>() })
    };
    let refused = failed(
        net.kit().call(PAY, rows(&payees[..2])).await,
        "INVALID_PARAMS",
    );
    assert!(refused.human_message().contains("bulk_transfer_tool"));
    succeeded(net.kit().call("bulk_transfer_tool", rows(&payees)).await);
    assert!(
        payees
            .iter()
            .all(|it| crate::support::tinybars(&net.sandbox, it) == HBAR)
    );
}

#[test]
fn plaintext_to_another_machine_needs_the_owners_word() {
    let node = |address: &str| [(address.to_owned(), EntityId::from_num(3))];
    for name in ["testnet", "local"] {
        let network = || Network::named(name).unwrap();
        for address in [
            "node.example:50211",
            "10.0.0.5:443",
            "127.0.0.1.example:50211",
        ] {
            let refusal = network().with_nodes(node(address)).unwrap_err();
            assert!(refusal.message().contains("allow_plaintext"), "{refusal}");
            assert!(
                network()
                    .allow_plaintext()
                    .with_nodes(node(address))
                    .is_ok()
            );
        }
        for address in ["node.example:50212", "localhost:50211", "[::1]:9"] {
            assert!(network().with_nodes(node(address)).is_ok());
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_busy_network_is_waited_for_within_the_patience() {
    use proto::ResponseCodeEnum::{Busy, InvalidTransactionStart, WaitingForLedgerId};
    for code in [Busy, WaitingForLedgerId, InvalidTransactionStart] {
        let net = Harness::new();
        let kit = net.builder().build().unwrap();
        net.script(vec![Reply::Precheck(code); 11]);
        succeeded(kit.run(another(1)).await);
        net.script(vec![Reply::Precheck(code); 100]);
        failed(kit.run(another(1)).await, code.as_str_name());
        assert_eq!(net.paid(), 1);
        assert!(net.sent.lock().len() < 40);
    }
}

#[tokio::test(start_paused = true)]
async fn lost_replies_cost_no_more_than_the_maximum_fee() {
    let sandbox = Sandbox::like_mainnet();
    sandbox
        .set_consensus_delay(Duration::from_secs(100))
        .unwrap();
    sandbox.inject(Fault::DropReply { count: 60 }).unwrap();
    let kit = sandbox::toolkit(&sandbox).plugins(plugins::all_plugins());
    let kit = kit.patience(Duration::from_secs(60)).build().unwrap();
    kit.call(PAY, pay(1)).await;
    sandbox.advance_clock(Duration::from_secs(300)).unwrap();
    assert_eq!(received(&sandbox, "0.0.1002"), -HBAR - 2 * 83_333);
}

#[tokio::test(start_paused = true)]
async fn with_no_list_of_nodes_the_mirror_node_is_blamed() {
    let sandbox = Sandbox::like_mainnet();
    sandbox
        .inject(Fault::MirrorThrottled { count: u32::MAX })
        .unwrap();
    let refusal = sandbox::network(&sandbox).discover_nodes().ping().await;
    assert!(refusal.unwrap_err().message().contains("limiting"));
}

#[test]
fn a_public_networks_mirror_needs_tls_too() {
    let mainnet = || Network::named("mainnet").unwrap();
    assert!(mainnet().with_mirror_url("http://mirror.example").is_err());
    assert!(
        mainnet()
            .allow_plaintext()
            .with_mirror_url("http://mirror.example")
            .is_ok()
    );
}
