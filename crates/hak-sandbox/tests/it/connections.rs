//! TLS, the life of a connection, and the faults that strike one, through a bare HTTP/2 client.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use bytes::Bytes;
use h2::Reason;
use h2::client::SendRequest;
use hak_sandbox::{Fault, Sandbox, ServeOptions, Server};
use prost::Message;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, SignatureScheme};
use serde_json::Value;
use sha2::{Digest, Sha384};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::task::JoinHandle;

use crate::network::*;

/// Accepts any P-384 certificate, so that a test can look at it.
#[derive(Debug)]
struct Credulous;

type Verdict<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for Credulous {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        vec![SignatureScheme::ECDSA_NISTP384_SHA384]
    }
}

struct Client {
    requests: SendRequest<Bytes>,
    connection: JoinHandle<Result<(), h2::Error>>,
}

impl Client {
    async fn over(stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) -> Self {
        let (requests, connection) = h2::client::handshake(stream).await.unwrap();
        Self {
            requests,
            connection: tokio::spawn(connection),
        }
    }

    async fn plain(address: &str) -> Self {
        Self::over(TcpStream::connect(address).await.unwrap()).await
    }

    /// Also returns the hash of the certificate that it was shown.
    async fn tls(address: &str) -> (Self, String) {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let mut config = rustls::ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Credulous))
            .with_no_client_auth();
        config.alpn_protocols = vec![b"h2".to_vec()];
        let socket = TcpStream::connect(address).await.unwrap();
        let connector = tokio_rustls::TlsConnector::from(Arc::new(config));
        let stream = connector.connect("127.0.0.1".try_into().unwrap(), socket);
        let stream = stream.await.unwrap();
        let session = stream.get_ref().1;
        assert_eq!(session.alpn_protocol(), Some(&b"h2"[..]));
        let hash = pin(&session.peer_certificates().unwrap()[0]);
        (Self::over(stream).await, hash)
    }

    async fn send(&self, transaction: pb::Transaction) -> Result<Status, h2::Error> {
        let request = http::Request::post(format!("http://node{TRANSACTION}"))
            .header("content-type", "application/grpc")
            .body(())
            .unwrap();
        let mut requests = self.requests.clone().ready().await?;
        let (response, mut body) = requests.send_request(request, false)?;
        let length = (transaction.encoded_len() as u32).to_be_bytes();
        let frame = [&[0][..], &length, &transaction.encode_to_vec()].concat();
        body.send_data(frame.into(), true)?;
        let reply = response.await?.into_body().data().await.unwrap()?;
        let reply = pb::TransactionResponse::decode(&reply[5..]).unwrap();
        Ok(reply.node_transaction_precheck_code())
    }
}

/// As the mirror publishes it: the SHA-384 of the PEM text, with its last line ended too.
fn pin(der: &[u8]) -> String {
    let line = |bytes| base64::engine::general_purpose::STANDARD.encode(bytes) + "\n";
    let lines: String = der.chunks(48).map(line).collect();
    let text = format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n");
    format!("0x{}", hex::encode(Sha384::digest(text)))
}

async fn serve(sandbox: Sandbox) -> (Network, Server) {
    let server = sandbox.serve(ServeOptions::free_ports()).await.unwrap();
    (Network { sandbox }, server)
}

fn address(server: &Server, node: &str) -> String {
    let mut nodes = server.nodes().into_iter();
    nodes.find(|(_, account)| account == node).unwrap().0
}

/// Addressed to node 0.0.3.
fn payment(network: &Network) -> pb::Transaction {
    signed(&network.body(OPERATOR, pay(OPERATOR, ALICE, 5)), &[])
}

async fn published(server: &Server) -> Vec<Value> {
    let url = format!("{}/api/v1/network/nodes?limit=100", server.mirror_url());
    let reply: Value = reqwest::Client::new()
        .get(url)
        .send()
        .await
        .unwrap()
        .json()
        .await
        .unwrap();
    reply["nodes"].as_array().unwrap().clone()
}

#[tokio::test]
async fn each_node_shows_its_published_certificate_and_also_speaks_plaintext() {
    let (network, server) = serve(Sandbox::like_mainnet()).await;
    let mut hashes = std::collections::BTreeSet::new();
    for node in published(&server).await {
        let address = format!("127.0.0.1:{}", node["service_endpoints"][0]["port"]);
        assert_eq!(server.nodes()[&address], node["node_account_id"]);
        let (client, hash) = Client::tls(&address).await;
        assert_eq!(hash, node["node_cert_hash"]);
        hashes.insert(hash);
        let expected = match node["node_id"].as_u64() {
            Some(0) => Status::Ok,
            _ => Status::InvalidNodeAccount,
        };
        assert_eq!(client.send(payment(&network)).await.unwrap(), expected);
    }
    assert_eq!(hashes.len(), 29);

    let client = Client::plain(&address(&server, "0.0.3")).await;
    assert_eq!(client.send(payment(&network)).await.unwrap(), Status::Ok);
    let stats = network.sandbox.stats();
    assert_eq!(
        (stats.tls_connections, stats.plaintext_connections),
        (29, 1)
    );
}

#[tokio::test]
async fn a_wrong_certificate_is_served_as_often_as_staged_and_its_victims_are_counted() {
    let fault = Fault::WrongCertificate {
        node: Some(3),
        count: 1,
    };
    assert!(Sandbox::ephemeral().inject(fault).is_err());
    let (network, server) = serve(Sandbox::like_mainnet()).await;
    network.sandbox.inject(fault).unwrap();
    let listed = published(&server).await;
    for (index, node, is_right) in [(1, "0.0.4", true), (0, "0.0.3", false), (0, "0.0.3", true)] {
        let (client, hash) = Client::tls(&address(&server, node)).await;
        assert_eq!(hash == listed[index]["node_cert_hash"], is_right);
        client.send(payment(&network)).await.unwrap();
    }
    let stats = network.sandbox.stats();
    assert_eq!(stats.wrong_certificates, 1);
    assert_eq!(stats.transactions_over_wrong_certificate, 1);
}

#[tokio::test]
async fn a_mainnet_connection_has_ten_streams_and_is_sent_away() {
    let (network, server) = serve(Sandbox::like_mainnet()).await;
    let client = Client::plain(&address(&server, "0.0.3")).await;
    client.send(payment(&network)).await.unwrap();
    assert_eq!(client.requests.current_max_send_streams(), 10);

    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(10)).await;
    tokio::time::resume();
    client.connection.await.unwrap().unwrap();
    let error = client.requests.ready().await.unwrap_err();
    assert!(error.is_go_away() && error.is_remote(), "{error:?}");
}

#[tokio::test]
async fn a_refused_stream_is_not_handled() {
    let (network, server) = serve(Sandbox::ephemeral()).await;
    assert_eq!(published(&server).await[0]["node_cert_hash"], Value::Null);
    let client = Client::plain(&address(&server, "0.0.3")).await;
    network
        .sandbox
        .inject(Fault::RefuseStream { count: 1 })
        .unwrap();
    let payment = payment(&network);
    let error = client.send(payment.clone()).await.unwrap_err();
    assert_eq!(error.reason(), Some(Reason::REFUSED_STREAM));
    assert_eq!(client.send(payment).await.unwrap(), Status::Ok);
}

#[tokio::test]
async fn a_silent_connection_handles_nothing_and_a_new_one_works() {
    let (network, server) = serve(Sandbox::ephemeral()).await;
    let (before, address) = (network.balance(ALICE), address(&server, "0.0.3"));
    let silent = Client::plain(&address).await;
    network
        .sandbox
        .inject(Fault::SilentConnection { count: 1 })
        .unwrap();
    let lost = payment(&network);
    let elsewhere = async {
        while network.sandbox.stats().transactions.is_empty() {
            tokio::task::yield_now().await;
        }
        Client::plain(&address).await.send(lost.clone()).await
    };
    tokio::select! {
        answer = silent.send(lost.clone()) => panic!("{answer:?}"),
        answer = silent.send(payment(&network)) => panic!("{answer:?}"),
        answer = elsewhere => assert_eq!(answer.unwrap(), Status::Ok),
    }
    assert!(!silent.connection.is_finished());
    assert_eq!(network.balance(ALICE), before + 5);
}

#[tokio::test]
async fn the_served_mirror_estimates_from_protobuf() {
    let (network, server) = serve(Sandbox::ephemeral()).await;
    let request = reqwest::Client::new()
        .post(format!(
            "{}/api/v1/network/fees?mode=STATE",
            server.mirror_url()
        ))
        .header("content-type", "application/protobuf")
        .body(payment(&network).encode_to_vec());
    let reply: Value = request.send().await.unwrap().json().await.unwrap();
    assert_eq!(reply["total"], 1_000_000);
}
