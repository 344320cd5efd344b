//! A statement for the page to save.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::json;

use super::Console;
use super::api::Reply;
use crate::statement::{self, Period};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Asked {
    from: String,
    to: String,
    time_zone: String,
}

/// The file comes with its totals, so that the page can say whether it adds up.
pub(super) async fn download(
    State(console): State<Arc<Console>>,
    Query(asked): Query<Asked>,
) -> Reply {
    let kit = console.records().await;
    let [from, to, zone] = [&asked.from, &asked.to, &asked.time_zone]
        .map(|text| Some(text.as_str()).filter(|it| !it.is_empty()));
    let period = Period::parse(from, to, zone, kit.context().now())?;
    let statement = kit.statement(period.from, period.to).await?;
    let (from, to) = (period.show(statement.from), period.show_end(statement.to));
    let [first, last] = [&from, &to].map(|time| time.split(' ').next().unwrap_or_default());
    Ok(Json(json!({
        "name": format!("statement {} {first} to {last}.csv", statement.account),
        "csv": String::from_utf8_lossy(&statement::csv(&statement, &period)?),
        "period": format!("{from} to {to}, {} time", period.zone_name(statement.to)),
        "rows": statement.rows.len(),
        "assets": statement.assets,
        "warnings": statement.warnings,
        "differences": statement::differences(&statement),
    })))
}
