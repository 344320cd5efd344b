//! What the query tools share: mirror records, pages, times, and the wording of what they find.

pub(crate) mod fees;
pub(crate) mod holdings;
mod moment;
pub(crate) mod pages;
pub(crate) mod size;
pub(crate) mod tokens;
pub(crate) mod transactions;
pub(crate) mod words;

use std::fmt::Display;

use hak_core::{Asset, Context, EntityId, Error, Result, codes};
use serde_json::Value;

pub(crate) use self::moment::{End, Moment, Period};

/// The record at `path`, as it is after this toolkit's own writes.
pub(crate) async fn record(
    cx: &Context,
    path: &str,
    what: &str,
    id: impl Display,
) -> Result<Value> {
    let found = cx.mirror().get::<serde_json::Map<_, _>>(path).await?;
    found.map(Value::Object).ok_or_else(|| not_found(what, id))
}

pub(crate) async fn account(cx: &Context, account: EntityId) -> Result<Value> {
    let path = format!("/api/v1/accounts/{account}?transactions=false");
    record(cx, &path, "account", account).await
}

/// Some routes list nothing for an account that does not exist, which would read as "holds nothing".
pub(crate) async fn confirm_account(cx: &Context, id: EntityId, rows: &[Value]) -> Result<()> {
    if rows.is_empty() {
        account(cx, id).await?;
    }
    Ok(())
}

/// The parameter `asset`.
pub(crate) fn asset(text: &str, cx: &Context) -> Result<Asset> {
    let token = cx.token_or_hbar(text).map_err(|it| it.for_param("asset"))?;
    Ok(token.map_or(Asset::Hbar, Asset::Token))
}

pub(crate) fn not_found(what: &str, id: impl Display) -> Error {
    let message = format!("there is no {what} {id} on this network; check the id");
    Error::new(codes::NOT_FOUND, message)
}

pub(crate) fn lacks(field: &str) -> Error {
    let message = format!("the mirror node's reply has no usable {field}");
    Error::new(codes::MIRROR_UNAVAILABLE, message)
}

/// The mirror node sends some integers as numbers and some as strings.
pub(crate) fn integer<T: std::str::FromStr>(value: &Value) -> Option<T> {
    match value {
        Value::String(text) => text.parse().ok(),
        Value::Number(number) => number.to_string().parse().ok(),
        _ => None,
    }
}

pub(crate) fn entity(value: &Value) -> Option<EntityId> {
    value.as_str()?.parse().ok()
}

pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
