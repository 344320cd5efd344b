//! How fast the sandbox starts and transfers, and whether it slows as its history grows.
//!
//! `cargo bench -p hak-sandbox -- [ready] [transfers] [growth]`. Each pair of figures is measured
//! in alternation, so that their ratio survives a busy machine.
#![allow(
    clippy::float_arithmetic,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a benchmark fails by panicking"
)]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/it/network.rs"]
mod network;

use std::hint::black_box;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use ed25519_dalek::Verifier;
use hak_sandbox::{Sandbox, ServeOptions};
use network::*;
use prost::Message;
use sha3::{Digest, Keccak256};

const BATCH: u32 = 100;
const ECDSA_PAYERS: i64 = 1002;
const ED25519_PAYERS: i64 = 1014;

fn main() {
    let arguments: Vec<_> = env::args()
        .skip(1)
        .filter(|argument| argument != "--bench")
        .collect();
    if arguments
        .first()
        .is_some_and(|command| command == "sandbox")
    {
        return serve();
    }
    for (name, run) in [
        ("ready", ready as fn()),
        ("transfers", transfers),
        ("growth", growth),
    ] {
        if arguments.is_empty() || arguments.iter().any(|wanted| wanted == name) {
            run();
        }
    }
}

/// Prints the median and quartiles of two measurements, and the second's median over the first's.
fn compare(title: &str, rounds: usize, mut measure: impl FnMut(usize) -> Duration) {
    let mut samples = [Vec::new(), Vec::new()];
    for round in 0..2 * rounds {
        samples[round % 2].push(measure(round % 2));
    }
    let [a, b] = samples.map(|mut times| {
        times.sort();
        [1, 2, 3].map(|quarter| times[times.len() * quarter / 4])
    });
    let show =
        |[low, median, high]: [Duration; 3]| format!("{median:.1?} ({low:.1?} to {high:.1?})");
    println!(
        "{title}: {} against {}, ratio {:.2}",
        show(b),
        show(a),
        b[1].div_duration_f64(a[1])
    );
}

fn time<T>(work: impl FnOnce() -> T) -> Duration {
    let start = Instant::now();
    let result = black_box(work());
    let elapsed = start.elapsed();
    drop(result);
    elapsed
}

/// Stands in for `hak sandbox` when `HAK_BIN` does not name that binary.
#[tokio::main(flavor = "current_thread")]
async fn serve() {
    let sandbox = Sandbox::open(Path::new(&env::var_os("HAK_HOME").unwrap())).unwrap();
    let server = sandbox.serve(ServeOptions::free_ports()).await.unwrap();
    println!("{}", server.ready_line());
    std::future::pending().await
}

fn ready() {
    let program = env::var_os("HAK_BIN").map_or_else(|| env::current_exe().unwrap(), Into::into);
    compare(
        "ready with a new ledger on disk, against `node -e 0`",
        40,
        |side| {
            if side == 0 {
                return time(|| {
                    assert!(
                        Command::new("node")
                            .args(["-e", "0"])
                            .status()
                            .unwrap()
                            .success()
                    )
                });
            }
            let home = tempfile::tempdir().unwrap();
            let start = Instant::now();
            let mut server = Command::new(&program)
                .args(["sandbox", "--json", "--port", "0", "--mirror-port", "0"])
                .env("HAK_HOME", home.path())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap();
            let line = BufReader::new(server.stdout.take().unwrap()).lines().next();
            let elapsed = start.elapsed();
            server.kill().unwrap();
            server.wait().unwrap();
            assert!(line.unwrap().unwrap().contains("mirrorUrl"));
            elapsed
        },
    );
}

/// Payments round the ten accounts from `first`.
fn payments(network: &Network, first: i64) -> impl Iterator<Item = pb::Transaction> {
    (0..BATCH.into()).map(move |index: i64| {
        let (from, to) = (first + index % 10, first + (index + 1) % 10);
        signed(&network.body(from, pay(from, to, 1)), &[])
    })
}

/// The time of one transfer, from its bytes to the node's reply, which comes after consensus.
fn transfer_time(network: &Network, first: i64) -> Duration {
    let batch: Vec<_> = payments(network, first)
        .map(|payment| payment.encode_to_vec())
        .collect();
    time(|| {
        batch
            .iter()
            .for_each(|bytes| assert_eq!(network.send_bytes(3, bytes), Ok(Status::Ok)))
    }) / BATCH
}

/// The time to verify one transfer's signature, from the bytes of its key, body and signature.
fn verification_time(network: &Network, first: i64) -> Duration {
    use pb::signature_pair::Signature::{EcdsaSecp256k1, Ed25519};
    let unwrap = |payment: pb::Transaction| {
        let signed = pb::SignedTransaction::decode(&*payment.signed_transaction_bytes).unwrap();
        (
            signed.body_bytes,
            signed.sig_map.unwrap().sig_pair.remove(0),
        )
    };
    let batch: Vec<_> = payments(network, first).map(unwrap).collect();
    let verify =
        |(body, pair): &(Vec<u8>, pb::SignaturePair)| match pair.signature.as_ref().unwrap() {
            EcdsaSecp256k1(signature) => {
                let digest = secp256k1::Message::from_digest(Keccak256::digest(body).into());
                let key = secp256k1::PublicKey::from_slice(&pair.pub_key_prefix).unwrap();
                secp256k1::ecdsa::Signature::from_compact(signature)
                    .unwrap()
                    .verify(digest, &key)
                    .unwrap();
            }
            Ed25519(signature) => {
                let key = ed25519_dalek::VerifyingKey::try_from(&*pair.pub_key_prefix).unwrap();
                key.verify(body, &signature[..].try_into().unwrap())
                    .unwrap();
            }
            other => panic!("{other:?}"),
        };
    time(|| batch.iter().for_each(verify)) / BATCH
}

fn transfers() {
    for (scheme, first) in [("ECDSA", ECDSA_PAYERS), ("ED25519", ED25519_PAYERS)] {
        let network = Network::new();
        let title = format!("an {scheme} transfer in memory, against verifying its signature");
        compare(&title, 200, |side| {
            [verification_time, transfer_time][side](&network, first)
        });
        assert_eq!(
            network.get("transactions?result=fail")["transactions"],
            serde_json::json!([])
        );
    }
}

fn growth() {
    let fill = |network: &Network, transactions| {
        (0..transactions / BATCH).for_each(|_| _ = transfer_time(network, ECDSA_PAYERS))
    };
    let open = |dir: &Path| Network {
        sandbox: Sandbox::open(dir).unwrap(),
    };
    let dirs = [(); 2].map(|()| tempfile::tempdir().unwrap());
    fill(&open(dirs[0].path()), 100_000);
    let [small, large] = dirs.each_ref().map(|dir| dir.path().join("ledger.sqlite"));
    fs::copy(small, &large).unwrap();
    fill(&open(dirs[1].path()), 900_000);
    println!(
        "1,000,000 transactions take {} MiB on disk",
        fs::metadata(large).unwrap().len() >> 20
    );

    let title = |what| format!("{what} at 1,000,000 transactions, against 100,000");
    compare(&title("opening"), 100, |side| {
        time(|| open(dirs[side].path()))
    });
    let networks = dirs.each_ref().map(|dir| open(dir.path()));
    compare(
        &title("an account and its latest transactions"),
        100,
        |side| time(|| networks[side].get("accounts/0.0.1002")),
    );
    compare(&title("a transfer on disk"), 50, |side| {
        transfer_time(&networks[side], ECDSA_PAYERS)
    });
}
