//! Counts of calls, in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::time::Duration;

use hak_core::{Status, ToolInfo, ToolResult, codes};
use parking_lot::Mutex;

use crate::server::Agent;

const BUCKETS_MS: [u64; 9] = [1, 5, 25, 100, 500, 2_500, 5_000, 10_000, 30_000];

/// One agent's finished calls.
#[derive(Default)]
pub(crate) struct CallMetrics(Mutex<Counts>);

#[derive(Clone, Default)]
struct Counts {
    by_tool_and_outcome: BTreeMap<(String, &'static str), u64>,
    within_bucket: [u64; BUCKETS_MS.len()],
    time: Duration,
}

impl CallMetrics {
    /// A name that is not in the tool list gets no label of its own, so that a client cannot add series.
    pub(crate) fn count(&self, tool: Option<&ToolInfo>, result: &ToolResult, took: Duration) {
        let outcome = match (result.status(), result.error_code()) {
            _ if result.is_replay() => "replayed",
            (Status::Success, _) => "success",
            (Status::PendingApproval, _) => "pending",
            (Status::Unknown, _) => "unknown",
            (Status::Partial, _) => "partial",
            (_, Some(codes::POLICY_BLOCKED | codes::APPROVAL_DENIED)) => "blocked",
            (_, Some(codes::INVALID_PARAMS | codes::UNKNOWN_TOOL)) => "invalid",
            _ => "failed",
        };
        let tool = tool.map_or("other", |tool| &tool.spec.method).to_owned();
        let mut counts = self.0.lock();
        *counts
            .by_tool_and_outcome
            .entry((tool, outcome))
            .or_default() += 1;
        counts.time += took;
        for (count, bound) in counts.within_bucket.iter_mut().zip(BUCKETS_MS) {
            *count += u64::from(took <= Duration::from_millis(bound));
        }
    }
}

/// The page at `/metrics`.
pub(crate) struct Page<'a> {
    pub(crate) agents: Vec<&'a Agent>,
    /// Refused HTTP requests, by status.
    pub(crate) refusals: BTreeMap<u16, u64>,
}

impl fmt::Display for Page<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts: Vec<_> = self
            .agents
            .iter()
            .map(|agent| (label(&agent.name), agent.metrics.0.lock().clone()))
            .collect();

        family(
            f,
            "hak_tool_calls_total",
            "counter",
            "Tool calls that were answered.",
        )?;
        for (agent, counts) in &counts {
            for ((tool, outcome), count) in &counts.by_tool_and_outcome {
                let tool = label(tool);
                writeln!(
                    f,
                    r#"hak_tool_calls_total{{agent="{agent}",tool="{tool}",outcome="{outcome}"}} {count}"#
                )?;
            }
        }

        let name = "hak_tool_call_duration_seconds";
        family(f, name, "histogram", "Time from a call to its result.")?;
        for (agent, counts) in &counts {
            let total: u64 = counts.by_tool_and_outcome.values().sum();
            for (bound, count) in BUCKETS_MS.into_iter().zip(counts.within_bucket) {
                let bound = Duration::from_millis(bound).as_secs_f64();
                writeln!(
                    f,
                    r#"{name}_bucket{{agent="{agent}",le="{bound}"}} {count}"#
                )?;
            }
            writeln!(f, r#"{name}_bucket{{agent="{agent}",le="+Inf"}} {total}"#)?;
            writeln!(
                f,
                r#"{name}_sum{{agent="{agent}"}} {}"#,
                counts.time.as_secs_f64()
            )?;
            writeln!(f, r#"{name}_count{{agent="{agent}"}} {total}"#)?;
        }

        family(
            f,
            "hak_tool_calls_in_flight",
            "gauge",
            "Tool calls that are not yet answered.",
        )?;
        for agent in &self.agents {
            writeln!(
                f,
                r#"hak_tool_calls_in_flight{{agent="{}"}} {}"#,
                label(&agent.name),
                agent.calls_in_flight()
            )?;
        }

        family(
            f,
            "hak_http_refusals_total",
            "counter",
            "HTTP requests that were refused.",
        )?;
        self.refusals.iter().try_for_each(|(status, count)| {
            writeln!(f, r#"hak_http_refusals_total{{status="{status}"}} {count}"#)
        })
    }
}

fn family(out: &mut impl Write, name: &str, kind: &str, help: &str) -> fmt::Result {
    writeln!(out, "# HELP {name} {help}\n# TYPE {name} {kind}")
}

fn label(text: &str) -> String {
    text.replace('\\', r"\\")
        .replace('"', r#"\""#)
        .replace('\n', r"\n")
}
