//! The official Rust SDK and an HTTP client against the served sandbox.

use hak_sandbox::{Fault, Sandbox, ServeOptions, Server};
use hiero_sdk::{
    AccountBalanceQuery, AccountCreateTransaction, AccountId, AccountInfoQuery, Client, Hbar,
    PrivateKey, TransferTransaction,
};
use hiero_sdk_proto::mirror::{AddressBookQuery, network_service_client::NetworkServiceClient};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::network::pb::crypto_service_client::CryptoServiceClient;
use crate::network::*;

fn client(sandbox: &Sandbox, server: &Server, operator: usize) -> Client {
    let nodes = server
        .nodes()
        .into_iter()
        .map(|(address, node)| (address, node.parse().unwrap()));
    let client = Client::for_network(nodes.collect()).unwrap();
    let operator = &sandbox.accounts()[operator];
    client.set_operator(
        operator.account_id.parse().unwrap(),
        operator.private_key.parse().unwrap(),
    );
    client
}

#[tokio::test(flavor = "multi_thread")]
async fn the_sdk_creates_pays_and_queries_with_either_kind_of_key() {
    let sandbox = Sandbox::ephemeral();
    let server = sandbox.serve(ServeOptions::free_ports()).await.unwrap();
    for operator in [0, 10] {
        let client = client(&sandbox, &server, operator);
        let payer: AccountId = sandbox.accounts()[operator].account_id.parse().unwrap();
        let mut create = AccountCreateTransaction::new();
        create
            .set_key_without_alias(PrivateKey::generate_ed25519().public_key())
            .initial_balance(Hbar::new(5));
        let receipt = create
            .execute(&client)
            .await
            .unwrap()
            .get_receipt(&client)
            .await
            .unwrap();
        let created = receipt.account_id.unwrap();

        let mut transfer = TransferTransaction::new();
        transfer
            .hbar_transfer(payer, Hbar::new(-2))
            .hbar_transfer(created, Hbar::new(2));
        let response = transfer.execute(&client).await.unwrap();
        let record = response.get_record(&client).await.unwrap();
        assert_eq!(record.transaction_hash, response.transaction_hash.0);
        assert_eq!(record.transaction_fee, Hbar::from_tinybars(83_333));

        let balance = AccountBalanceQuery::new()
            .account_id(created)
            .execute(&client)
            .await
            .unwrap();
        assert_eq!(balance.hbars, Hbar::new(7));
        let info = AccountInfoQuery::new()
            .account_id(created)
            .execute(&client)
            .await
            .unwrap();
        assert_eq!(info.balance, Hbar::new(7));

        let url = format!("{}/api/v1/accounts/{created}", server.mirror_url());
        let shown: Value = reqwest::get(url).await.unwrap().json().await.unwrap();
        assert_eq!(shown["balance"]["balance"], 700_000_000);
        assert_eq!(shown["transactions"][0]["name"], "CRYPTOTRANSFER");
    }
}

/// Sends bytes to one of the server's ports, and returns the start of whatever comes back.
async fn exchange(address: &str, request: &[u8]) -> String {
    let mut socket = TcpStream::connect(address).await.unwrap();
    socket.write_all(request).await.unwrap();
    let mut reply = [0; 64];
    let length = socket.read(&mut reply).await.unwrap_or(0);
    String::from_utf8_lossy(&reply[..length]).into_owned()
}

#[tokio::test(flavor = "multi_thread")]
async fn bad_requests_are_answered_and_the_server_goes_on() {
    let sandbox = Sandbox::ephemeral();
    let server = sandbox.serve(ServeOptions::free_ports()).await.unwrap();
    let (url, node) = (server.mirror_url(), server.nodes().pop_first().unwrap().0);
    let cases = [
        ("nonsense\r\n\r\n", "400 Bad Request"),
        (
            "GET /api/v1/accounts/%ff%00 HTTP/1.1\r\n\r\n",
            "400 Bad Request",
        ),
        (
            "GET /api/v1/accounts/0.0.999999 HTTP/1.1\r\n\r\n",
            "404 Not Found",
        ),
        (
            "POST /sandbox/v1/snapshots HTTP/1.1\r\nOrigin: https://example.com\r\n\r\n",
            "403 Forbidden",
        ),
    ];
    for (request, status) in cases {
        let reply = exchange(url.trim_start_matches("http://"), request.as_bytes()).await;
        assert!(reply.starts_with(&format!("HTTP/1.1 {status}")), "{reply}");
        exchange(&node, request.repeat(2).as_bytes()).await;
    }
    assert_eq!(
        sandbox
            .rest("POST", "/api/v1/contracts/call", &vec![b' '; 2 << 20])
            .status,
        400
    );

    let mut crypto = CryptoServiceClient::connect(format!("http://{node}"))
        .await
        .unwrap();
    let oversized = pb::Transaction {
        signed_transaction_bytes: vec![0; 1 << 20],
        ..Default::default()
    };
    let reply = crypto
        .crypto_transfer(oversized)
        .await
        .unwrap()
        .into_inner();
    assert_eq!(
        reply.node_transaction_precheck_code(),
        Status::TransactionOversize
    );
    let refusal = crypto
        .get_account_info(pb::Query::default())
        .await
        .unwrap_err();
    assert_eq!(refusal.code(), tonic::Code::InvalidArgument);

    let network = Network { sandbox };
    let payment = signed(&network.body(OPERATOR, pay(OPERATOR, ALICE, 1)), &[]);
    network
        .sandbox
        .inject(Fault::DropReply { count: 1 })
        .unwrap();
    assert_eq!(
        crypto
            .crypto_transfer(payment.clone())
            .await
            .unwrap_err()
            .code(),
        tonic::Code::Unavailable
    );
    let reply = crypto.crypto_transfer(payment).await.unwrap().into_inner();
    assert_eq!(
        reply.node_transaction_precheck_code(),
        Status::DuplicateTransaction
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn the_ready_line_and_both_address_books_name_the_same_ports() {
    let mut options = ServeOptions::free_ports();
    options.ports.push(0);
    let server = Sandbox::ephemeral().serve(options).await.unwrap();
    let ready: Value = serde_json::from_str(&server.ready_line()).unwrap();
    assert_eq!(
        ready["accounts"][0]["evmAddress"],
        format!("0x{}", hex::encode(Secret(OPERATOR).address()))
    );

    let url = format!(
        "{}/api/v1/network/nodes",
        ready["mirrorUrl"].as_str().unwrap()
    );
    let listed: Value = reqwest::get(url).await.unwrap().json().await.unwrap();
    let mut mirror =
        NetworkServiceClient::connect(format!("http://{}", server.nodes().pop_first().unwrap().0))
            .await
            .unwrap();
    let query = AddressBookQuery {
        file_id: Some(pb::FileId {
            file_num: 102,
            ..Default::default()
        }),
        limit: 0,
    };
    let mut streamed = mirror.get_nodes(query).await.unwrap().into_inner();
    for (index, node) in ["0.0.3", "0.0.4"].into_iter().enumerate() {
        let port = streamed.message().await.unwrap().unwrap().service_endpoint[0].port;
        assert_eq!(listed["nodes"][index]["service_endpoints"][0]["port"], port);
        assert_eq!(ready["nodes"][format!("127.0.0.1:{port}")], node);
    }
    assert_eq!(streamed.message().await.unwrap(), None);
}
