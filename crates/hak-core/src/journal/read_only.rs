//! The store as programs and hooks are lent it.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;

use crate::store::{
    AuditEntry, AuditHead, AuditQuery, CallQuery, CallRow, Change, Committed, Holder, Meter,
    Recipients, Scope, Shares, Spend, Store, TagQuery, Usage,
};
use crate::{Error, Result, codes};

/// Refuses every commit, so that only the Gate changes the journal, budgets and audit trail.
pub(super) struct ReadOnly(pub(super) Arc<dyn Store>);

#[async_trait]
impl Store for ReadOnly {
    async fn commit(&self, _: Change) -> Result<Committed> {
        let message =
            "this handle to the store is read-only; give the toolkit the store that you opened";
        Err(Error::new(codes::STORE_UNAVAILABLE, message))
    }

    async fn calls(&self, query: CallQuery) -> Result<Vec<CallRow>> {
        self.0.calls(query).await
    }

    async fn holders(&self, scope: &Arc<Scope>, tags: Vec<TagQuery>) -> Result<Vec<Holder>> {
        self.0.holders(scope, tags).await
    }

    async fn usage(&self, meter: &Meter) -> Result<Usage> {
        self.0.usage(meter).await
    }

    async fn shares(&self, meter: &Meter, recipients: &Recipients) -> Result<Shares> {
        self.0.shares(meter, recipients).await
    }

    async fn spends(&self, call: &str) -> Result<Vec<(Spend, Timestamp)>> {
        self.0.spends(call).await
    }

    async fn audit(&self, query: AuditQuery) -> Result<Vec<AuditEntry>> {
        self.0.audit(query).await
    }

    async fn audit_head(&self) -> Result<AuditHead> {
        self.0.audit_head().await
    }

    async fn note(&self, name: &str) -> Result<Option<String>> {
        self.0.note(name).await
    }

    async fn now(&self) -> Result<Timestamp> {
        self.0.now().await
    }
}
