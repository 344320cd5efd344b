//! The toolkit in process. It reads a job from each line of stdin, and prints a report for each.
//! `worker.js` does the same for the official kit and for our Node package.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use hedera_agent_kit::config::{Config, Sources};
use hedera_agent_kit::{AgentMode, Call, Toolkit};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// As in `hak`.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// One call, repeated for a time by each of several callers.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Job {
    tool: String,
    params: Box<RawValue>,
    milliseconds: u64,
    in_flight: usize,
    /// Whether each call gets a memo of its own.
    #[serde(default)]
    numbered: bool,
}

impl Job {
    fn next_call(&self) -> Call {
        static MEMOS: AtomicU64 = AtomicU64::new(0);
        let params = self.params.get();
        let params = match params.strip_prefix('{').filter(|_| self.numbered) {
            Some(rest) => {
                let memo = MEMOS.fetch_add(1, Ordering::Relaxed);
                format!(r#"{{"transactionMemo":"{memo}",{rest}"#)
            }
            None => params.to_owned(),
        };
        Call::new(self.tool.as_str(), params)
    }
}

fn main() -> Result<()> {
    let runtime = tokio::runtime::Runtime::new()?;
    let kit = runtime.block_on(toolkit())?;
    for line in std::io::stdin().lines() {
        let report = runtime.block_on(work(&kit, serde_json::from_str(&line?)?));
        println!(
            "{}",
            report.unwrap_or_else(|error| json!({ "error": error.to_string() }))
        );
    }
    runtime.block_on(kit.shutdown());
    Ok(())
}

/// What `./hak.toml` describes; in return-bytes mode, with no store.
async fn toolkit() -> Result<Toolkit> {
    let config = Config::load(Sources::discover(None)?)?;
    Ok(match (config.mode(), config.account()) {
        (AgentMode::ReturnBytes, Some(account)) => config
            .apply_rules(Toolkit::builder(config.network().clone()))
            .mode(AgentMode::ReturnBytes)
            .account(account)
            .build()?,
        _ => config.toolkit().await?,
    })
}

async fn work(kit: &Toolkit, job: Job) -> Result<Value> {
    let (job, start) = (Arc::new(job), Instant::now());
    let lanes: Vec<_> = (0..job.in_flight)
        .map(|_| tokio::spawn(lane(kit.clone(), job.clone(), start)))
        .collect();
    let (mut times, mut last) = (Vec::new(), String::new());
    for lane in lanes {
        let (lane_times, lane_last) = lane.await??;
        times.extend(lane_times);
        last = lane_last;
    }
    let micros = start.elapsed().as_micros();
    times.sort_unstable();
    let percentile = |share: usize| {
        times
            .get(times.len() * share / 100)
            .map(Duration::as_micros)
    };
    Ok(
        json!({ "calls": times.len(), "micros": micros, "p50": percentile(50), "p99": percentile(99), "last": last }),
    )
}

/// A call ends in JSON text, as the official kit's does.
async fn lane(kit: Toolkit, job: Arc<Job>, start: Instant) -> Result<(Vec<Duration>, String)> {
    let mut times = Vec::new();
    loop {
        let began = Instant::now();
        let result = kit.run(job.next_call()).await;
        let json = result.to_json();
        times.push(began.elapsed());
        if !result.is_success() || result.is_replay() {
            return Err(json.into());
        }
        if start.elapsed() >= Duration::from_millis(job.milliseconds) {
            return Ok((times, json));
        }
    }
}
