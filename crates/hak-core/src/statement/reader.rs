//! Asking the mirror node about one account.

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use crate::id::ledger_time;
use crate::network::records::{Blocks, Links, Token};
use crate::{EntityId, Error, MirrorClient, Result, codes};

/// Few enough that a payment's own look-ups do not queue behind them for long.
pub(super) const AT_A_TIME: usize = 8;

pub(super) struct Reader<'a> {
    pub(super) mirror: &'a MirrorClient,
    pub(super) account: EntityId,
    tokens: Mutex<HashMap<EntityId, Option<Arc<Token>>>>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(mirror: &'a MirrorClient, account: EntityId) -> Self {
        Self {
            mirror,
            account,
            tokens: Mutex::default(),
        }
    }

    /// `path` is under `/api/v1/`. `None` is a 404.
    pub(super) async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<Option<T>> {
        self.mirror.get_as_is(&format!("/api/v1/{path}")).await
    }

    /// Reads a token's record once.
    pub(super) async fn token(&self, id: EntityId) -> Result<Option<Arc<Token>>> {
        if let Some(token) = self.tokens.lock().get(&id) {
            return Ok(token.clone());
        }
        let token = self.mirror.token(id).await?.map(Arc::new);
        self.tokens.lock().insert(id, token.clone());
        Ok(token)
    }

    /// The time up to which the mirror node has every transaction.
    pub(super) async fn horizon(&self) -> Result<Option<Timestamp>> {
        let page = self.get::<Blocks>("blocks?limit=1&order=desc").await?;
        Ok(page.and_then(|page| ledger_time(&page.blocks.first()?.timestamp.to)))
    }

    /// The time from which it has.
    pub(super) async fn history_start(&self) -> Result<Option<Timestamp>> {
        let page = self.get::<Blocks>("blocks?limit=1&order=asc").await?;
        Ok(page.and_then(|page| ledger_time(&page.blocks.first()?.timestamp.from)))
    }
}

/// A list's pages. One may be empty and still have a next.
pub(super) struct Pages(Option<String>);

impl Pages {
    /// `path` is under `/api/v1/`.
    pub(super) fn of(path: &str) -> Self {
        Self(Some(format!("/api/v1/{path}")))
    }

    pub(super) async fn next<T: DeserializeOwned>(
        &mut self,
        mirror: &MirrorClient,
        links: fn(&mut T) -> &mut Links,
    ) -> Result<Option<T>> {
        let Some(path) = self.0.take() else {
            return Ok(None);
        };
        let page = mirror.get_as_is::<T>(&path).await?;
        let mut page = page.ok_or_else(|| malformed("has lost a page of the account's history"))?;
        self.0 = std::mem::take(links(&mut page)).next();
        match self.0 == Some(path) {
            true => Err(malformed("gives the same page again and again")),
            false => Ok(Some(page)),
        }
    }
}

pub(super) async fn few_at_a_time<T>(
    requests: Vec<impl Future<Output = Result<T>>>,
) -> Result<Vec<T>> {
    let answers = stream::iter(requests).buffered(AT_A_TIME);
    answers.try_collect().await
}

/// As a query takes it. The mirror node knows no time before 1970.
pub(super) fn stamp(time: Timestamp) -> String {
    let time = time.max(Timestamp::UNIX_EPOCH);
    format!("{}.{:09}", time.as_second(), time.subsec_nanosecond())
}

pub(super) fn malformed(problem: &str) -> Error {
    let message = format!("the mirror node {problem}");
    Error::new(codes::MIRROR_UNAVAILABLE, message)
}
