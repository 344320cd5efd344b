//! Deciding an approval, and what has come of it.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::{Extension, Json};
use hedera_agent_kit::{ApprovalState, Decision, Error};
use serde::Deserialize;
use serde_json::json;

use super::api::Reply;
use super::{Console, Person};

/// The approval, with the call's record once it may have sent something.
pub(super) async fn show(State(console): State<Arc<Console>>, Path(id): Path<String>) -> Reply {
    let records = console.records().await;
    let approval = records.approval(&id).await?;
    let mut shown = json!(approval);
    if approval.state != ApprovalState::Pending {
        shown["call"] = json!(records.call_record(&id).await?);
    }
    Ok(Json(shown))
}

#[derive(Deserialize)]
pub(super) struct Claim {
    /// The name of someone who has only the console's token.
    by: Option<String>,
}

pub(super) async fn decide(
    State(console): State<Arc<Console>>,
    Extension(person): Extension<Person>,
    Path((id, decision)): Path<(String, Decision)>,
    Query(claim): Query<Claim>,
) -> Reply {
    let claimed = claim
        .by
        .filter(|it| person.proof.is_none() && !it.trim().is_empty());
    let by = claimed.unwrap_or(person.name);
    let decide = async move {
        let (records, proof) = (console.records().await, person.proof.as_deref());
        match decision {
            Decision::Approve => {
                let kit = console.kit_of(&records.approval(&id).await?.agent).await?;
                kit.approve_proven(&id, &by, proof).await
            }
            _ => records
                .decide_proven(&id, decision, &by, proof)
                .await
                .map(|_| None),
        }
    };
    // A phone that loses its connection must not leave it half done.
    let result = tokio::spawn(decide)
        .await
        .map_err(|_| Error::msg("the decision was interrupted, and the call may have been carried out; check it with `hak calls show ID`"))??;
    Ok(Json(json!({ "result": result })))
}
