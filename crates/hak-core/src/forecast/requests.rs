//! The questions that the checks put to the mirror node.

use std::collections::{HashMap, HashSet};

use futures_util::{StreamExt, stream};
use serde_json::Value;

use crate::{EntityId, MirrorClient, Result};

const PARALLEL_LOOK_UPS: usize = 8;
/// With `limit`, that is 100 parameters, which is the most that a query may have.
const ACCOUNTS_PER_PAGE: usize = 99;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Request {
    /// A path below `/api/v1/`.
    Get(String),
    Account(EntityId),
    /// How an account stands with a token.
    Holding(EntityId, EntityId),
    /// A simulated contract call. Its answer is the name of its status.
    Call {
        from: [u8; 20],
        to: [u8; 20],
        data: Vec<u8>,
    },
}

/// `None` is a 404.
pub(super) type Answer = Option<Value>;
pub(super) type Answers = HashMap<Request, Answer>;

/// Adds the answers to `wanted`, as they come.
pub(super) async fn fetch(
    mut wanted: HashSet<Request>,
    answers: &mut Answers,
    mirror: &MirrorClient,
) -> Result<()> {
    let accounts = wanted.iter().filter_map(|request| match request {
        Request::Account(id) => Some(*id),
        _ => None,
    });
    let mut accounts: Vec<_> = accounts.collect();
    accounts.sort_unstable();
    let pages = accounts.chunks(ACCOUNTS_PER_PAGE).filter(|it| it.len() > 2);
    let pages: Vec<_> = pages.map(|ids| page(ids, mirror)).collect();
    let mut pages = stream::iter(pages).buffer_unordered(PARALLEL_LOOK_UPS);
    while let Some(records) = pages.next().await {
        for record in records? {
            let id = record["account"].as_str().and_then(|it| it.parse().ok());
            if let Some(request) = id.and_then(|id| wanted.take(&Request::Account(id))) {
                answers.insert(request, Some(record));
            }
        }
    }

    // Only a 404 shows that an account which a page leaves out does not exist.
    let mut replies = stream::iter(wanted)
        .map(|request| async move { (request.send(mirror).await, request) })
        .buffer_unordered(PARALLEL_LOOK_UPS);
    while let Some((answer, request)) = replies.next().await {
        answers.insert(request, answer?);
    }
    Ok(())
}

async fn page(ids: &[EntityId], mirror: &MirrorClient) -> Result<Vec<Value>> {
    let ids: Vec<_> = ids.iter().map(|id| format!("account.id={id}")).collect();
    let path = format!(
        "/api/v1/accounts?{}&limit={ACCOUNTS_PER_PAGE}",
        ids.join("&")
    );
    let mut page = mirror.get::<Value>(&path).await?;
    let records = page.as_mut().and_then(|it| it.get_mut("accounts"));
    let records = records.and_then(Value::as_array_mut);
    Ok(records.map(std::mem::take).unwrap_or_default())
}

impl Request {
    async fn send(&self, mirror: &MirrorClient) -> Result<Answer> {
        let path = match self {
            Self::Get(path) => path,
            Self::Account(id) => &format!("accounts/{id}?transactions=false"),
            Self::Holding(id, token) => &format!("accounts/{id}/tokens?token.id={token}"),
            Self::Call { from, to, data } => {
                let status = match mirror.call_contract(*to, Some(*from), data).await {
                    Ok(Ok(_)) => "SUCCESS".into(),
                    Ok(Err(_)) => "CONTRACT_REVERT_EXECUTED".into(),
                    Err(error) if crate::wire::is_status_name(error.code()) => error.code().into(),
                    Err(error) => return Err(error),
                };
                return Ok(Some(status));
            }
        };
        mirror.get(&format!("/api/v1/{path}")).await
    }
}
