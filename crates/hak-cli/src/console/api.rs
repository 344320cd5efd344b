//! Approvals, budgets, policies and dry runs, as the page reads them.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use hedera_agent_kit::{Budget, Call, Decision, Error, ToolKind, Toolkit, codes};
use serde_json::{Value, json};

use super::Console;
use super::agents::Roster;

const CHART_STEPS: i32 = 48;
const DECIDER: &str = "the console";

pub(super) type Reply = Result<Json<Value>, Failure>;

pub(super) struct Failure(Error);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = match self.0.code() {
            codes::NOT_FOUND => StatusCode::NOT_FOUND,
            codes::APPROVAL_CLOSED => StatusCode::CONFLICT,
            codes::INVALID_PARAMS | codes::INVALID_CONFIG => StatusCode::BAD_REQUEST,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        (status, self.0.to_string()).into_response()
    }
}

pub(super) async fn overview(State(console): State<Arc<Console>>) -> Reply {
    let roster = console.agents.roster().await;
    let (kit, cx) = (&roster.main.kit, roster.main.kit.context());
    Ok(Json(json!({
        "network": cx.network().name(),
        "isPublic": cx.network().is_public(),
        "account": cx.payer().ok(),
        "agents": roster.all().map(|agent| agent.name()).collect::<Vec<_>>(),
        "revision": roster.revision(),
        "problem": roster.problem,
        "approvals": kit.approvals().await?,
        "entries": kit.store().audit_head().await?.sequence,
    })))
}

pub(super) async fn approval(State(console): State<Arc<Console>>, Path(id): Path<String>) -> Reply {
    Ok(Json(json!(console.agents.records().approval(&id).await?)))
}

pub(super) async fn decide(
    State(console): State<Arc<Console>>,
    Path((id, decision)): Path<(String, Decision)>,
) -> Reply {
    let records = console.agents.records();
    let result = match decision {
        Decision::Approve => {
            let agent = records.approval(&id).await?.agent;
            let kit = console.agents.kit_of(&agent).await?;
            kit.approve(&id, DECIDER).await?
        }
        _ => records.decide(&id, decision, DECIDER).await.map(|_| None)?,
    };
    Ok(Json(json!({ "result": result })))
}

pub(super) async fn budgets(State(console): State<Arc<Console>>) -> Reply {
    let (mut shown, mut shared) = (Vec::new(), 0);
    let roster = console.agents.roster().await;
    for (index, agent) in roster.all().enumerate() {
        // Each agent's list begins with the owner's budgets, which are shown once.
        let own = agent
            .kit
            .budgets()
            .await?
            .into_iter()
            .skip(shared)
            .collect::<Vec<_>>();
        if index == 0 {
            shared = own.len();
        }
        for budget in own {
            let history = history(&agent.kit, &budget).await?;
            shown.push(json!({ "agent": (index > 0).then(|| agent.name()), "budget": budget, "history": history }));
        }
    }
    Ok(Json(shown.into()))
}

/// What was spent from each of a row of times, across the budget's window, until now.
async fn history(kit: &Toolkit, budget: &Budget) -> Result<Vec<Value>, Error> {
    let step = kit.store().now().await?.duration_since(budget.since) / CHART_STEPS;
    let mut points = Vec::new();
    for at in (0..=CHART_STEPS).filter_map(|index| budget.since.checked_add(step * index).ok()) {
        points.push(json!({ "at": at, "spentSince": kit.spent_since(budget, at).await? }));
    }
    Ok(points)
}

pub(super) async fn policies(State(console): State<Arc<Console>>) -> Reply {
    let Roster { main, named, .. } = console.agents.roster().await;
    let (shared, shared_gaps) = (main.kit.policies(), main.gaps());
    let of_agents = named.iter().map(|agent| {
        let mut gaps = agent.gaps();
        gaps.retain(|gap| !shared_gaps.contains(gap));
        json!({ "agent": agent.name(), "policies": agent.kit.policies().get(shared.len()..), "gaps": gaps })
    });
    let of_all = json!({ "policies": shared, "gaps": shared_gaps });
    Ok(Json([of_all].into_iter().chain(of_agents).collect()))
}

pub(super) async fn tools(State(console): State<Arc<Console>>, Path(agent): Path<String>) -> Reply {
    let kit = console.agents.kit_of(&agent).await?.current();
    let tools = kit.tools().map(|tool| {
        let (spec, is_query) = (&tool.spec, tool.spec.kind == ToolKind::Query);
        json!({ "method": spec.method, "description": spec.description, "plugin": tool.plugin, "isQuery": is_query, "schema": tool.schema })
    });
    Ok(Json(tools.collect()))
}

pub(super) async fn dry_run(
    State(console): State<Arc<Console>>,
    Path((agent, tool)): Path<(String, String)>,
    params: String,
) -> Reply {
    let kit = console.agents.kit_of(&agent).await?;
    let call = Call::new(tool, params).dry_run(true);
    Ok(Json(json!(kit.run(call).await)))
}
