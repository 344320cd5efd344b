//! The console's first view, and a search by transaction id, over a long audit trail and a short one.
#![allow(clippy::unwrap_used, clippy::float_arithmetic)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use hedera_agent_kit::config::{Config, Environment, Sources};
use hedera_agent_kit::store::{AuditRecord, Change};
use tempfile::TempDir;

const TOKEN: &str = "the-benchmarks-own-token";
const ROUNDS: u32 = 200;

struct Served {
    child: Child,
    address: String,
    entries: u32,
    _home: TempDir,
}

fn transaction_id(index: u32) -> String {
    format!("0.0.1002@{}.000000001", 1_700_000_000 + index)
}

async fn serve(entries: u32) -> Served {
    let home = tempfile::tempdir().unwrap();
    let variables = [
        ("HAK_HOME", home.path().to_str().unwrap()),
        ("HAK_CONSOLE_TOKEN", TOKEN),
    ];
    let mut sources = Sources::default();
    sources.environment = Environment::from_variables(variables);
    let kit = Config::load(sources).unwrap().toolkit().await.unwrap();
    let ledger = kit.ledger().await.unwrap();
    for first in (0..entries).step_by(1000) {
        let commits = (first..first + 1000).map(|index| {
            let record = AuditRecord {
                ledger: ledger.clone(),
                agent: "default".into(),
                tool: "transfer_hbar_tool".into(),
                outcome: "success".into(),
                transaction_ids: vec![transaction_id(index)],
                detail: r#"{"params":{"transfers":[{"accountId":"0.0.1003","amount":"1"}]}}"#
                    .into(),
            };
            kit.store().commit(Change {
                audit: Some(record),
                ..Change::default()
            })
        });
        try_join_all(commits).await.unwrap();
    }

    let mut command = Command::new(env!("CARGO_BIN_EXE_hak"));
    command
        .args(["console", "--port", "0", "--json"])
        .env_clear()
        .envs(variables)
        .current_dir(home.path());
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let ready = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let address = ready.split('/').nth(2).unwrap().to_owned();
    Served {
        child,
        address,
        entries,
        _home: home,
    }
}

impl Served {
    fn get(&self, path: &str, expected: &str) {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let request = format!(
            "GET {path} HTTP/1.0\r\nHost: {}\r\nAuthorization: Bearer {TOKEN}\r\n\r\n",
            self.address
        );
        stream.write_all(request.as_bytes()).unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        assert!(reply.contains(expected), "{path}: {reply}");
    }

    fn first_view(&self, _round: u32) {
        self.get("/", "hak console");
        self.get("/api/overview", "sandbox");
        self.get("/api/audit", &transaction_id(self.entries - 1));
    }

    fn search(&self, round: u32) {
        let id = transaction_id(self.entries / ROUNDS * round);
        self.get(&format!("/api/audit?text={id}"), &id);
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn compare(name: &str, consoles: &[Served; 2], work: fn(&Served, u32)) {
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..ROUNDS {
        for (console, times) in consoles.iter().zip(&mut times) {
            let began = Instant::now();
            work(console, round);
            times.push(began.elapsed());
        }
    }
    let [short, long]: [Duration; 2] =
        times.map(|mut times| *times.select_nth_unstable(ROUNDS as usize / 2).1);
    println!(
        "{name}: {short:.2?} with 10,000 entries, {long:.2?} with 1,000,000; ratio {:.2}",
        long.div_duration_f64(short)
    );
}

#[tokio::main]
async fn main() {
    let consoles = [serve(10_000).await, serve(1_000_000).await];
    compare("first view", &consoles, Served::first_view);
    compare("search by transaction id", &consoles, Served::search);
}
