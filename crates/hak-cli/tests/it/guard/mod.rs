//! Sealed folders, each with a sandbox of its own that the folder does not hold.

mod approvers;
mod contracts;
mod descriptions;
mod keys;
mod library;
mod pause;
mod payroll;
mod rollback;
mod service;
mod shell;
mod statement;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Hak, PAYEE, Run, Served, TRANSFER, hbar, pay_again};

pub(crate) const PASSPHRASE: &str = "correct horse battery staple";
const ACCOUNT: &str = "0.0.1002";
/// At most 100 HBAR a call and 150 a day, and the owner is asked about a call of over 50.
const LIMITS: &str = r#"
[[policy]]
type = "max_amount"
limits = { HBAR = "100" }

[[policy]]
type = "budget"
limits = { HBAR = "150" }
fees = "20"
per = "24h"

[[policy]]
name = "large"
type = "max_amount"
limits = { HBAR = "50" }
action = "ask"
"#;

struct Site {
    hak: Hak,
    sandbox: Served,
    key: String,
}

impl Site {
    /// A folder with the key in its `.env`.
    fn unsealed(policies: &str) -> Self {
        let hak = Hak::new();
        let sandbox = hak.serve(&["--ephemeral"]);
        let key = sandbox.key_of(ACCOUNT).to_owned();
        hak.write(
            ".env",
            format!(
                "HEDERA_ACCOUNT_ID={ACCOUNT}\n# was {key}\nHEDERA_PRIVATE_KEY={key}\nOTHER=kept\n"
            ),
        );
        let site = Self { hak, sandbox, key };
        site.configure(policies);
        site
    }

    fn sealed(policies: &str) -> Self {
        let site = Self::unsealed(policies);
        site.owner(&["key", "seal"]).exits(0);
        site
    }

    fn configure(&self, policies: &str) {
        self.hak.write(
            "hak.toml",
            format!("{policies}\n{}", self.sandbox.as_network("local")),
        );
    }

    fn answering(&self, args: &[&str], lines: &[&str]) -> Run {
        Run::of(answered(&self.hak, args, lines))
    }

    fn owner(&self, args: &[&str]) -> Run {
        self.answering(args, &[PASSPHRASE])
    }

    fn start(&self) -> Guard {
        self.start_with(PASSPHRASE, &[])
    }

    fn start_with(&self, passphrase: &str, flags: &[&str]) -> Guard {
        Guard::start(&self.hak, passphrase, flags)
    }

    fn pay(&self, amount: u32) -> Run {
        self.hak.call(TRANSFER, &pay_again(amount), &[])
    }

    /// The id of the approval that a payment waits for.
    fn ask(&self, amount: u32) -> String {
        self.pay(amount).exits(4).json()["raw"]["approvalId"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    fn mirror(&self, method: &str, path: &str, body: &Value) -> Value {
        let url = self.sandbox.ready["mirrorUrl"].as_str().unwrap();
        serde_json::from_str(&http(url, method, path, None, body).1).unwrap_or_default()
    }

    /// The whole HBAR that the payee has gained, by the ledger.
    fn received(&self) -> i64 {
        let account = self.mirror("GET", &format!("/api/v1/accounts/{PAYEE}"), &json!({}));
        account["balance"]["balance"].as_i64().unwrap() / hbar(1) - 100_000_000
    }

    /// How many transactions the nodes have been sent.
    fn sent(&self) -> u64 {
        let stats = self.mirror("GET", "/sandbox/v1/stats", &json!({}));
        stats["transactions"]
            .as_object()
            .unwrap()
            .values()
            .filter_map(Value::as_u64)
            .sum()
    }

    fn database(&self) -> rusqlite::Connection {
        let db = rusqlite::Connection::open(self.hak.path("home/local/hak.sqlite")).unwrap();
        db.busy_timeout(Duration::from_secs(20)).unwrap();
        db
    }

    fn audit(&self, outcome: &str) -> Vec<Value> {
        let listed = self
            .hak
            .run(&["audit", "list", "--outcome", outcome, "--json"]);
        listed.exits(0).json().as_array().unwrap().clone()
    }
}

/// A command that has been given these lines.
pub(crate) fn answered(hak: &Hak, args: &[&str], lines: &[&str]) -> Child {
    let mut command = hak.command(&[args, &["--passphrase-stdin", "--json"]].concat());
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let input: String = lines.iter().map(|it| format!("{it}\n")).collect();
    // A command that refuses at once reads nothing.
    child.stdin.take().unwrap().write_all(input.as_bytes()).ok();
    child
}

pub(crate) struct Guard {
    ready: Value,
    child: Option<Child>,
}

impl Guard {
    pub(crate) fn start(hak: &Hak, passphrase: &str, flags: &[&str]) -> Self {
        let args = [&["serve", "--listen", "0"], flags].concat();
        let (mut child, mut line) = (answered(hak, &args, &[passphrase]), String::new());
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        match serde_json::from_str(&line) {
            Ok(ready) => Self {
                ready,
                child: Some(child),
            },
            Err(_) => panic!("{:#?}", Run::of(child)),
        }
    }

    fn get(&self, path: &str, token: Option<&str>) -> (u16, String) {
        http(
            self.ready["url"].as_str().unwrap(),
            "GET",
            path,
            token,
            &json!({}),
        )
    }

    /// Stops it as Ctrl-C does, and gives what it has logged.
    fn stop(mut self) -> String {
        let child = self.child.take().unwrap();
        let pid = rustix::process::Pid::from_child(&child);
        rustix::process::kill_process(pid, rustix::process::Signal::TERM).unwrap();
        Run::of(child).exits(0).err
    }
}

/// Dropping it kills it.
impl Drop for Guard {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }
}

fn http(url: &str, method: &str, path: &str, token: Option<&str>, body: &Value) -> (u16, String) {
    let (host, body) = (url.trim_start_matches("http://"), body.to_string());
    let bearer = token
        .map(|it| format!("Authorization: Bearer {it}\r\n"))
        .unwrap_or_default();
    let mut stream = TcpStream::connect(host).unwrap();
    let head = format!(
        "{method} {path} HTTP/1.0\r\nHost: {host}\r\n{bearer}Content-Type: application/json\r\nContent-Length: {}",
        body.len()
    );
    stream
        .write_all(format!("{head}\r\n\r\n{body}").as_bytes())
        .unwrap();
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    (
        reply[9..12].parse().unwrap(),
        reply.split_once("\r\n\r\n").unwrap().1.to_owned(),
    )
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came to hold");
        std::thread::sleep(Duration::from_millis(2));
    }
}

#[track_caller]
fn code_of(run: Run) -> String {
    run.json()["raw"]["errorCode"]
        .as_str()
        .unwrap_or_default()
        .to_owned()
}
