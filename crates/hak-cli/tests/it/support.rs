//! Running `hak` as a user does.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const TRANSFER: &str = "transfer_hbar_tool";
pub(crate) const BALANCE: &str = "get_hbar_balance_query_tool";
pub(crate) const PAYEE: &str = "0.0.1003";
const GENESIS_TINYBARS: i64 = 100_000_000 * 100_000_000;

pub(crate) fn pay(amount: impl Into<Value>) -> String {
    json!({ "transfers": [{ "accountId": PAYEE, "amount": amount.into() }] }).to_string()
}

/// With a key of its own, so that it is paid however often the same payment has been.
pub(crate) fn pay_again(amount: u32) -> String {
    static KEYS: AtomicU32 = AtomicU32::new(0);
    let key = format!("payment {}", KEYS.fetch_add(1, Ordering::Relaxed));
    json!({ "transfers": [{ "accountId": PAYEE, "amount": amount }], "idempotencyKey": key })
        .to_string()
}

pub(crate) fn cap(hbar: u32) -> String {
    format!("[[policy]]\ntype = \"max_amount\"\nlimits = {{ HBAR = \"{hbar}\" }}\n")
}

/// A working folder, with `HAK_HOME` inside it.
pub(crate) struct Hak {
    folder: TempDir,
    variables: BTreeMap<String, String>,
}

impl Hak {
    pub(crate) fn new() -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            variables: BTreeMap::new(),
        }
    }

    pub(crate) fn with(config: &str) -> Self {
        let hak = Self::new();
        hak.write("hak.toml", config);
        hak
    }

    pub(crate) fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub(crate) fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .env("HAK_HOME", self.path("home"))
            .envs(&self.variables)
            .current_dir(self.folder.path());
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub(crate) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_hak"));
        command.args(args);
        command
    }

    pub(crate) fn run(&self, args: &[&str]) -> Run {
        Run::of(self.command(args).spawn().unwrap())
    }

    pub(crate) fn feed(&self, args: &[&str], input: &[u8]) -> Run {
        let mut child = self.command(args).stdin(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        Run::of(child)
    }

    /// `hak call --json`.
    pub(crate) fn call(&self, tool: &str, params: &str, flags: &[&str]) -> Run {
        self.run(&[&["call", tool, params, "--json"], flags].concat())
    }

    pub(crate) fn tools(&self, flags: &[&str]) -> Vec<String> {
        let tools = self
            .run(&[&["tools", "--json"], flags].concat())
            .exits(0)
            .json();
        tools
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["method"].as_str().unwrap().to_owned())
            .collect()
    }

    /// The tinybars that [`PAYEE`] has gained, by the ledger's own file.
    pub(crate) fn received(&self) -> i64 {
        received(&hak_sandbox::Sandbox::open(&self.path("home/sandbox")).unwrap())
    }

    /// `hak sandbox` on free ports, over this folder's ledger unless a flag says otherwise.
    pub(crate) fn serve(&self, flags: &[&str]) -> Served {
        let mut child = self
            .command(
                &[
                    &["sandbox", "--port", "0", "--mirror-port", "0", "--json"],
                    flags,
                ]
                .concat(),
            )
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        Served {
            ready: serde_json::from_str(&line).unwrap(),
            child,
        }
    }
}

pub(crate) fn received(sandbox: &hak_sandbox::Sandbox) -> i64 {
    let account: Value = serde_json::from_slice(
        &sandbox
            .rest("GET", &format!("/api/v1/accounts/{PAYEE}"), &[])
            .body,
    )
    .unwrap();
    account["balance"]["balance"].as_i64().unwrap() - GENESIS_TINYBARS
}

pub(crate) const fn hbar(whole: i64) -> i64 {
    whole * 100_000_000
}

#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) code: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl Run {
    pub(crate) fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        Self {
            code: output.status.code(),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn prints(self, parts: &[&str]) -> Self {
        assert!(
            parts.iter().all(|part| self.out.contains(part)),
            "expected {parts:?} in {self:#?}"
        );
        self
    }

    /// Exit 2, with each of `parts` on standard error.
    #[track_caller]
    pub(crate) fn refuses(self, parts: &[&str]) -> Self {
        assert!(
            parts.iter().all(|part| self.err.contains(part)),
            "expected {parts:?} in {self:#?}"
        );
        self.exits(2)
    }

    #[track_caller]
    pub(crate) fn hides(self, secret: &str) -> Self {
        assert!(
            !self.out.contains(secret) && !self.err.contains(secret),
            "{self:#?}"
        );
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

pub(crate) struct Served {
    pub(crate) ready: Value,
    pub(crate) child: Child,
}

impl Served {
    /// A `[network]` table that calls this sandbox `name`, so that no public network is dialled.
    pub(crate) fn as_network(&self, name: &str) -> String {
        let (address, node) = self.ready["nodes"]
            .as_object()
            .unwrap()
            .iter()
            .next()
            .unwrap();
        format!(
            "[network]\nname = \"{name}\"\nnodes = {{ \"{address}\" = {node} }}\nmirror_url = {}\n",
            self.ready["mirrorUrl"]
        )
    }

    /// DER hex.
    pub(crate) fn key_of(&self, account: &str) -> &str {
        let mut accounts = self.ready["accounts"].as_array().unwrap().iter();
        accounts.find(|it| it["accountId"] == account).unwrap()["privateKey"]
            .as_str()
            .unwrap()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The 32 bytes at the end of a DER key, as hex.
pub(crate) fn raw(der: &str) -> &str {
    &der[der.len() - 64..]
}

/// The DER key of one of the sandbox's accounts.
pub(crate) fn well_known_key(account: &str) -> String {
    hak_sandbox::Sandbox::ephemeral()
        .accounts()
        .into_iter()
        .find(|it| it.account_id == account)
        .unwrap()
        .private_key
}
