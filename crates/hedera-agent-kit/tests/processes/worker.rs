//! A process with a toolkit. It runs each line of its input as a call, all at once, and prints
//! each result.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use hedera_agent_kit::jiff::{SignedDuration, Timestamp};
use hedera_agent_kit::plugins::core_account_plugin;
use hedera_agent_kit::policies::{BudgetPolicy, Limits};
use hedera_agent_kit::store::{PostgresStore, SqliteStore, Store};
use hedera_agent_kit::{Amount, Call, Clock, Network, PrivateKey, Toolkit, ToolkitBuilder};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::flaky::Flaky;
use crate::site::{PAYEE, PAYER, Site};

const SETUP: &str = "HAK_TEST_WORKER";
const HOST_TEST: &str = "worker::a_worker_pays_and_the_next_one_knows";
/// Tells a worker's lines from the test harness's.
const MARK: &str = "worker says ";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(crate) nodes: BTreeMap<String, String>,
    pub(crate) mirror_url: String,
    pub(crate) private_key: String,
    /// A PostgreSQL URL, or the path of a SQLite file.
    pub(crate) store: String,
    /// The daily budget, in tinybars.
    pub(crate) budget: u64,
    pub(crate) budget_covers_fees: bool,
    pub(crate) ignores_repeats: bool,
    pub(crate) store_failure_percent: u32,
    pub(crate) seed: u64,
}

impl Setup {
    pub(crate) fn toolkit(&self) -> Toolkit {
        self.builder().build().unwrap()
    }

    pub(crate) fn open_store(&self) -> Arc<dyn Store> {
        match self.store.starts_with("postgres") {
            true => Arc::new(PostgresStore::connect(&self.store).unwrap()),
            false => Arc::new(SqliteStore::open(&self.store)),
        }
    }

    pub(crate) fn builder(&self) -> ToolkitBuilder {
        self.builder_at(SignedDuration::ZERO)
    }

    /// With a clock that is `ahead`.
    pub(crate) fn builder_at(&self, ahead: SignedDuration) -> ToolkitBuilder {
        let nodes = self
            .nodes
            .iter()
            .map(|(address, id)| (address.clone(), id.parse().unwrap()));
        let network = Network::named("local").unwrap().with_nodes(nodes).unwrap();
        let network = network.with_clock(Clock::new(move || Timestamp::now() + ahead));
        let (limits, per) = (
            Limits::hbar(Amount::from_tinybars(self.budget.into())),
            "24h".parse().unwrap(),
        );
        let budget = match self.budget_covers_fees {
            true => BudgetPolicy::new(limits, per).unwrap(),
            false => BudgetPolicy::with_fees(limits, per, Amount::from(1000)),
        };
        Toolkit::builder(network.with_mirror_url(&self.mirror_url).unwrap())
            .operator(
                PAYER.parse().unwrap(),
                PrivateKey::from_der(&self.private_key).unwrap(),
            )
            .plugin(core_account_plugin())
            .policy(budget)
            .repeat_window(Duration::from_secs(if self.ignores_repeats {
                0
            } else {
                3600
            }))
            .store(Arc::new(Flaky::new(
                self.open_store(),
                self.store_failure_percent,
                self.seed,
            )))
    }
}

/// A payment to the payee. Unless a test races equal ones, its amount is its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Payment {
    pub(crate) tinybars: u64,
    pub(crate) keyed: bool,
}

impl Payment {
    pub(crate) fn call(self) -> Call {
        let amount = Amount::from_tinybars(self.tinybars.into()).to_string();
        let params = json!({ "transfers": [{ "accountId": PAYEE, "amount": amount }] });
        let call = Call::new("transfer_hbar_tool", params.to_string());
        if self.keyed {
            call.idempotency_key(format!("invoice {}", self.tinybars))
        } else {
            call
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Reply {
    pub(crate) payment: Payment,
    pub(crate) raw: Value,
    pub(crate) message: String,
}

impl Reply {
    /// The status, or for an error its code.
    pub(crate) fn outcome(&self) -> &str {
        let field = if self.raw["status"] == "ERROR" {
            "errorCode"
        } else {
            "status"
        };
        self.raw[field].as_str().unwrap()
    }

    pub(crate) fn transaction_id(&self) -> String {
        let id = self.raw.get("transactionId");
        let id = id.unwrap_or(&self.raw["details"]["transactionId"]);
        id.as_str().unwrap().to_owned()
    }
}

/// Ends the process when its input does, so that no worker outlives its test.
async fn serve(setup: Setup) -> ! {
    let toolkit = setup.toolkit();
    toolkit.keep_sweeping();
    println!("\n{MARK}ready");
    let runtime = tokio::runtime::Handle::current();
    let read = move || {
        for line in std::io::stdin().lines() {
            let (toolkit, payment): (_, Payment) = (
                toolkit.clone(),
                serde_json::from_str(&line.unwrap()).unwrap(),
            );
            runtime.spawn(async move {
                let result = toolkit.run(payment.call()).await;
                let reply = Reply {
                    payment,
                    raw: result.raw().clone().into(),
                    message: result.human_message().to_owned(),
                };
                println!("{MARK}{}", json!(reply));
            });
        }
    };
    tokio::task::spawn_blocking(read).await.unwrap();
    std::process::exit(0)
}

/// The test's side of a worker. Dropping it kills the process.
pub(crate) struct Worker {
    pub(crate) process: Child,
    lines: mpsc::UnboundedReceiver<String>,
    /// Asked for and not yet answered.
    pub(crate) in_flight: Vec<Payment>,
}

impl Worker {
    pub(crate) async fn start(setup: &Setup) -> Self {
        Self::start_through(&[], setup).await
    }

    /// `wrapper` is a command that ends by executing its further arguments.
    pub(crate) async fn start_through(wrapper: &[&str], setup: &Setup) -> Self {
        let this = std::env::current_exe().unwrap();
        let words = [
            wrapper,
            &[this.to_str().unwrap(), "--exact", HOST_TEST, "--nocapture"],
        ]
        .concat();
        let mut process = Command::new(words[0])
            .args(&words[1..])
            .env(SETUP, json!(setup).to_string())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (output, (sender, lines)) = (
            BufReader::new(process.stdout.take().unwrap()),
            mpsc::unbounded_channel(),
        );
        std::thread::spawn(move || {
            let ours = |line: String| Some(line.strip_prefix(MARK)?.to_owned());
            output
                .lines()
                .map_while(Result::ok)
                .filter_map(ours)
                .try_for_each(|line| sender.send(line))
        });
        let mut worker = Self {
            process,
            lines,
            in_flight: Vec::new(),
        };
        assert_eq!(worker.lines.recv().await.as_deref(), Some("ready"));
        worker
    }

    pub(crate) fn ask(&mut self, payment: Payment) {
        let line = format!("{}\n", json!(payment));
        self.process
            .stdin
            .as_mut()
            .unwrap()
            .write_all(line.as_bytes())
            .unwrap();
        self.in_flight.push(payment);
    }

    pub(crate) async fn reply(&mut self) -> Reply {
        let line = tokio::time::timeout(Duration::from_secs(120), self.lines.recv()).await;
        self.note(&line.expect("the worker hangs").expect("the worker died"))
            .unwrap()
    }

    fn note(&mut self, line: &str) -> Option<Reply> {
        let reply: Reply = serde_json::from_str(line).ok()?;
        let place = self
            .in_flight
            .iter()
            .position(|payment| *payment == reply.payment)
            .unwrap();
        self.in_flight.swap_remove(place);
        Some(reply)
    }

    /// The replies to all that is in flight.
    pub(crate) async fn replies(&mut self) -> Vec<Reply> {
        let mut replies = Vec::new();
        while !self.in_flight.is_empty() {
            replies.push(self.reply().await);
        }
        replies
    }

    pub(crate) async fn pay(&mut self, payment: Payment) -> Reply {
        self.ask(payment);
        self.reply().await
    }

    /// Kills the process without warning, and gives the replies that it had got out whole.
    pub(crate) async fn kill(&mut self) -> Vec<Reply> {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
        let mut replies = Vec::new();
        while let Some(line) = self.lines.recv().await {
            replies.extend(self.note(&line));
        }
        replies
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_worker_pays_and_the_next_one_knows() {
    if let Ok(setup) = std::env::var(SETUP) {
        serve(serde_json::from_str(&setup).unwrap()).await;
    }
    for site in Site::all(10).await {
        let payment = Payment {
            tinybars: 7,
            keyed: true,
        };
        let first = Worker::start(&site.setup).await.pay(payment).await;
        let mut next = Worker::start(&site.setup).await;
        let again = next.pay(payment).await;
        assert_eq!(
            (again.outcome(), again.transaction_id()),
            ("SUCCESS", first.transaction_id())
        );
        assert_eq!(
            next.pay(Payment {
                tinybars: 4,
                keyed: true
            })
            .await
            .outcome(),
            "POLICY_BLOCKED"
        );
        drop(next);
        site.assert_books_show(vec![(7, first.transaction_id())])
            .await;
    }
}
