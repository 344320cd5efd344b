//! What a client may read of its guard's store.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;

use super::GuardClient;
use super::protocol::{DEFAULT_AGENT, Request};
use crate::store::{
    AuditEntry, AuditHead, AuditQuery, CallQuery, CallRow, Change, Committed, Holder, Meter,
    Recipients, Scope, Shares, Spend, Store, TagQuery, Usage,
};
use crate::{Error, Result};

/// Gives the audit trail, and refuses the rest.
pub(crate) struct RemoteStore(pub(crate) Arc<GuardClient>);

fn refused<T>() -> Result<T> {
    Err(Error::config(
        "only the guard has the journal of a sealed folder",
    ))
}

#[async_trait]
impl Store for RemoteStore {
    async fn commit(&self, _: Change) -> Result<Committed> {
        refused()
    }

    async fn calls(&self, _: CallQuery) -> Result<Vec<CallRow>> {
        refused()
    }

    async fn holders(&self, _: &Arc<Scope>, _: Vec<TagQuery>) -> Result<Vec<Holder>> {
        refused()
    }

    async fn usage(&self, _: &Meter) -> Result<Usage> {
        refused()
    }

    async fn shares(&self, _: &Meter, _: &Recipients) -> Result<Shares> {
        refused()
    }

    async fn spends(&self, _: &str) -> Result<Vec<(Spend, Timestamp)>> {
        refused()
    }

    async fn audit(&self, query: AuditQuery) -> Result<Vec<AuditEntry>> {
        self.0.ask(DEFAULT_AGENT, Request::Audit(query)).await
    }

    async fn audit_head(&self) -> Result<AuditHead> {
        self.0.ask(DEFAULT_AGENT, Request::AuditHead).await
    }

    async fn note(&self, _: &str) -> Result<Option<String>> {
        refused()
    }

    async fn now(&self) -> Result<Timestamp> {
        Ok(Timestamp::now())
    }
}
