//! `/ready`, which anyone may ask, and so says only which check fails.

use std::time::Duration;

use axum::Json;
use axum::http::StatusCode;
use hak_core::Toolkit;
use serde_json::{Map, Value, json};
use tokio::sync::Mutex;
use tokio::time::Instant;

/// Asking more often costs the network nothing more.
const FRESH_FOR: Duration = Duration::from_secs(2);

type Answer = (StatusCode, Json<Value>);

pub(super) struct Readiness {
    kit: Toolkit,
    last: Mutex<Option<(Instant, Answer)>>,
}

impl Readiness {
    pub(super) fn new(kit: Toolkit) -> Self {
        Self {
            kit,
            last: Mutex::default(),
        }
    }

    pub(super) async fn answer(&self) -> Answer {
        let mut last = self.last.lock().await;
        if let Some((_, answer)) = last.as_ref().filter(|(at, _)| at.elapsed() < FRESH_FOR) {
            return answer.clone();
        }
        let (mut checks, mut is_ready) = (Map::new(), true);
        for (name, checked) in self.kit.readiness().await {
            is_ready &= checked.is_ok();
            checks.insert(
                name.to_owned(),
                if checked.is_ok() { "ok" } else { "failed" }.into(),
            );
            if let Err(error) = checked {
                tracing::warn!(check = name, %error, "not ready");
            }
        }
        let status = if is_ready {
            StatusCode::OK
        } else {
            StatusCode::SERVICE_UNAVAILABLE
        };
        let answer = (status, Json(json!({ "ready": is_ready, "checks": checks })));
        last.insert((Instant::now(), answer)).1.clone()
    }
}
