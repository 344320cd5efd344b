//! Counts of calls and refusals, for Prometheus.

use std::time::Duration;

use hak_core::{Status, ToolInfo, ToolResult, codes};
use prometheus_client::encoding::text::{encode, encode_registry};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

pub(crate) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const BUCKETS: [f64; 9] = [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 5.0, 10.0, 30.0];

type Labels<const N: usize> = [(&'static str, String); N];

/// Those of one HTTP server, for all its agents.
#[doc(hidden)]
pub struct Metrics {
    registry: Registry,
    calls: Family<Labels<3>, Counter>,
    durations: Family<Labels<1>, Histogram>,
    in_flight: Family<Labels<1>, Gauge>,
    refusals: Family<Labels<1>, Counter>,
}

impl Default for Metrics {
    fn default() -> Self {
        let mut metrics = Self {
            registry: Registry::with_prefix("hak"),
            calls: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(BUCKETS)),
            in_flight: Family::default(),
            refusals: Family::default(),
        };
        let registry = &mut metrics.registry;
        let help = "Tool calls that were answered";
        registry.register("tool_calls", help, metrics.calls.clone());
        let help = "Time from a call to its result";
        registry.register(
            "tool_call_duration_seconds",
            help,
            metrics.durations.clone(),
        );
        let help = "Tool calls that are not yet answered";
        registry.register("tool_calls_in_flight", help, metrics.in_flight.clone());
        let help = "HTTP requests that were refused";
        registry.register("http_refusals", help, metrics.refusals.clone());
        metrics
    }
}

impl Metrics {
    /// A name that is not in the tool list gets no label of its own, so that a client cannot add series.
    pub fn count_call(
        &self,
        agent: &str,
        tool: Option<&ToolInfo>,
        result: &ToolResult,
        took: Duration,
    ) {
        let tool = tool.map_or("other", |tool| &tool.spec.method);
        let labels = [
            label("agent", agent),
            label("tool", tool),
            label("outcome", outcome(result)),
        ];
        self.calls.get_or_create(&labels).inc();
        self.durations
            .get_or_create(&[label("agent", agent)])
            .observe(took.as_secs_f64());
    }

    pub(crate) fn count_refusal(&self, status: &str) {
        let labels = [label("status", status)];
        self.refusals.get_or_create(&labels).inc();
    }

    /// The page at `/metrics`, given each agent's name and its calls in flight.
    pub(crate) fn page<'a>(
        &self,
        in_flight: impl Iterator<Item = (&'a str, usize)>,
        gauges: &Registry,
    ) -> String {
        for (agent, calls) in in_flight {
            let labels = [label("agent", agent)];
            let calls = calls.try_into().unwrap_or(i64::MAX);
            self.in_flight.get_or_create(&labels).set(calls);
            // An agent that has made no call still has its series.
            drop(self.durations.get_or_create(&labels));
        }
        let mut page = String::new();
        let _ = encode_registry(&mut page, &self.registry);
        let _ = encode(&mut page, gauges);
        page
    }
}

fn outcome(result: &ToolResult) -> &'static str {
    match (result.status(), result.error_code()) {
        _ if result.is_replay() => "replayed",
        (Status::Success, _) => "success",
        (Status::PendingApproval, _) => "pending",
        (Status::Unknown, _) => "unknown",
        (Status::Partial, Some(codes::PAID_NOT_DELIVERED)) => "undelivered",
        (Status::Partial, _) => "partial",
        (_, Some("ALREADY_PAID")) => "already_paid",
        (
            _,
            Some(
                codes::POLICY_BLOCKED
                | codes::APPROVAL_DENIED
                | codes::PAUSED
                | codes::CONTRACT_PAUSED,
            ),
        ) => "blocked",
        (_, Some(codes::INVALID_PARAMS | codes::UNKNOWN_TOOL)) => "invalid",
        _ => "failed",
    }
}

fn label(name: &'static str, value: &str) -> (&'static str, String) {
    (name, value.to_owned())
}
