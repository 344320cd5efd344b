//! Clients of HTTP and gRPC against the served sandbox.

use hak_proto::mirror::AddressBookQuery;
use hak_sandbox::{Fault, Sandbox, ServeOptions};
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::clients;
use crate::network::*;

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
        (
            "POST /x402/settle HTTP/1.1\r\nOrigin: https://example.com\r\n\r\n",
            "403 Forbidden",
        ),
        ("GET /x402/supported HTTP/1.1\r\n\r\n", "200 OK"),
        ("POST /x402/verify HTTP/1.1\r\n\r\n", "400 Bad Request"),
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

    let transfer = async |it| {
        clients::unary::<pb::Transaction, pb::TransactionResponse>(
            &node,
            "/proto.CryptoService/cryptoTransfer",
            it,
        )
        .await
    };
    let oversized = pb::Transaction {
        signed_transaction_bytes: vec![0; 1 << 20],
        ..Default::default()
    };
    let reply = transfer(oversized).await.unwrap();
    assert_eq!(
        reply.node_transaction_precheck_code(),
        Status::TransactionOversize
    );
    let refusal = clients::unary::<_, pb::Response>(
        &node,
        "/proto.CryptoService/getAccountInfo",
        pb::Query::default(),
    )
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
        transfer(payment.clone()).await.unwrap_err().code(),
        tonic::Code::Unavailable
    );
    let reply = transfer(payment).await.unwrap();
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
    let listed: Value = reqwest::Client::new()
        .get(url)
        .send()
        .await
        .unwrap()
        .json()
        .await
        .unwrap();
    let address = server.nodes().pop_first().unwrap().0;
    let query = AddressBookQuery {
        file_id: Some(pb::FileId {
            file_num: 102,
            ..Default::default()
        }),
        limit: 0,
    };
    let mut streamed = clients::stream::<_, pb::NodeAddress>(
        &address,
        "/com.hedera.mirror.api.proto.NetworkService/getNodes",
        query,
    )
    .await
    .unwrap();
    for (index, node) in ["0.0.3", "0.0.4"].into_iter().enumerate() {
        let port = streamed.message().await.unwrap().unwrap().service_endpoint[0].port;
        assert_eq!(listed["nodes"][index]["service_endpoints"][0]["port"], port);
        assert_eq!(ready["nodes"][format!("127.0.0.1:{port}")], node);
    }
    assert_eq!(streamed.message().await.unwrap(), None);
}
