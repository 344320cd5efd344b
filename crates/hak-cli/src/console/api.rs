//! The pause, budgets, policies and dry runs, as the page reads them.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use hedera_agent_kit::text::quote;
use hedera_agent_kit::{Budget, Call, Error, ToolKind, ToolResult, Toolkit, codes};
use serde_json::{Value, json};

use super::agents::{Agent, Roster};
use super::{Console, Person};

const CHART_STEPS: i32 = 48;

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
            codes::WRONG_PASSPHRASE | codes::NOT_AN_APPROVER => StatusCode::FORBIDDEN,
            codes::APPROVAL_CLOSED | codes::PAUSED => StatusCode::CONFLICT,
            codes::INVALID_PARAMS | codes::INVALID_CONFIG => StatusCode::BAD_REQUEST,
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        (status, self.0.to_string()).into_response()
    }
}

pub(super) async fn overview(
    State(console): State<Arc<Console>>,
    Extension(person): Extension<Person>,
) -> Reply {
    let roster = console.roster().await;
    let (kit, cx) = (&roster.main.kit, roster.main.kit.context());
    Ok(Json(json!({
        "network": cx.network().name(),
        "isPublic": cx.network().is_public(),
        "account": cx.payer().ok(),
        "tokens": cx.names().tokens().map(|(_, id)| id).collect::<Vec<_>>(),
        "agents": roster.all().map(|agent| agent.name()).collect::<Vec<_>>(),
        "revision": roster.revision(),
        "problem": roster.problem,
        "instance": console.instance,
        "person": person.proof.is_some().then_some(&person.name),
        "pause": kit.paused().await?,
        "pausedContracts": kit.paused_contracts().await?,
        "approvals": kit.approvals().await?,
        "entries": kit.store().audit_head().await?.sequence,
    })))
}

pub(super) async fn pause(
    State(console): State<Arc<Console>>,
    Extension(person): Extension<Person>,
) -> Reply {
    Ok(Json(json!(
        console.records().await.pause(&person.name, "").await?
    )))
}

pub(super) async fn resume(
    State(console): State<Arc<Console>>,
    Extension(person): Extension<Person>,
) -> Reply {
    match console.keeper() {
        Some(keeper) => keeper.resume(&person, None).await?,
        None => drop(console.records().await.lift_pause(&person.name).await?),
    }
    Ok(Json(json!({})))
}

pub(super) async fn resume_contract(
    State(console): State<Arc<Console>>,
    Extension(person): Extension<Person>,
    Path(contract): Path<String>,
) -> Reply {
    let contract = contract.parse()?;
    match console.keeper() {
        Some(keeper) => keeper.resume(&person, Some(contract)).await?,
        None => {
            let records = console.records().await;
            records.lift_contract_pause(contract, &person.name).await?;
        }
    }
    Ok(Json(json!({})))
}

pub(super) async fn budgets(State(console): State<Arc<Console>>) -> Reply {
    let (mut shown, mut shared) = (Vec::new(), 0);
    let roster = console.roster().await;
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
        let name = (index > 0).then(|| agent.name());
        for budget in own {
            let history = match budget.recipients {
                Some(_) => Vec::new(),
                None => history(&agent.kit, &budget).await?,
            };
            let policy = agent
                .policies()
                .into_iter()
                .find(|it| it.name == budget.policy);
            shown.push(json!({ "agent": name, "description": policy.map(|it| it.description), "budget": budget, "history": history }));
        }
        let of_all = if index > 0 {
            roster.main.budgets_of_any_token().len()
        } else {
            0
        };
        let unlisted = agent
            .budgets_of_any_token()
            .into_iter()
            .skip(of_all)
            .flatten();
        shown.extend(unlisted.map(|policy| json!({ "agent": name, "anyToken": policy })));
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
    let Roster { main, named, .. } = console.roster().await;
    let (shared, shared_gaps) = (main.policies(), main.gaps());
    let of_agents = named.iter().map(|agent| {
        let mut gaps = agent.gaps();
        gaps.retain(|gap| !shared_gaps.contains(gap));
        json!({ "agent": agent.name(), "policies": agent.policies().get(shared.len()..), "gaps": gaps, "canSend": senders(agent) })
    });
    let of_all = json!({ "policies": shared, "gaps": shared_gaps, "canSend": senders(&main) });
    Ok(Json([of_all].into_iter().chain(of_agents).collect()))
}

/// Its tools that can change the ledger.
fn senders(agent: &Agent) -> Vec<&str> {
    let tools = agent
        .tools()
        .filter(|tool| tool.spec.kind != ToolKind::Query);
    tools.map(|tool| tool.spec.method.as_str()).collect()
}

pub(super) async fn tools(State(console): State<Arc<Console>>, Path(agent): Path<String>) -> Reply {
    let roster = console.roster().await;
    let tools = roster.agent(&agent)?.tools().map(|tool| {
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
    let roster = console.roster().await;
    let agent = roster.agent(&agent)?;
    let method = agent.kit.tool(&tool).ok().map(|it| &it.spec.method);
    if !agent.tools().any(|it| Some(&it.spec.method) == method) {
        let refusal = Error::new(
            codes::UNKNOWN_TOOL,
            format!("The agent is not offered {}.", quote(&tool)),
        );
        return Ok(Json(json!(ToolResult::from(refusal))));
    }
    let call = Call::new(tool, params).dry_run(true);
    Ok(Json(json!(agent.kit.run(call).await)))
}
