//! Which incoming payment has been counted for which order.
//!
//! A claim is a row among the calls. Its id comes from the payment, so no payment has two, and it
//! holds a tag for its order, so no order has two. Every agent of the account shares them.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Guard, Toolkit};
use crate::journal::{CLAIM_ID_START, order_tag};
use crate::remote::protocol::{Claim, Request};
use crate::store::{CallQuery, CallRow, Change, Committed, Scope, Store};
use crate::{Context, Error, Result, codes};

const FORMAT: u32 = 1;
const MAX_ORDER_BYTES: usize = 800;

/// The claims on the payments to one call's account.
#[derive(Debug)]
#[doc(hidden)]
pub struct Claims {
    kit: Toolkit,
    context: Context,
}

#[derive(Serialize, Deserialize)]
struct Document {
    claim: u32,
    #[serde(flatten)]
    content: Claim,
}

impl Guard {
    /// The claims of its account.
    #[doc(hidden)]
    pub fn into_claims(self) -> Claims {
        Claims {
            kit: self.kit,
            context: self.context,
        }
    }
}

impl Claims {
    /// The claim that `order` has made.
    pub async fn of_order(&self, order: &str) -> Result<Option<Claim>> {
        if let Some(remote) = &self.kit.0.remote {
            return remote.ask(Request::ClaimOf(order.to_owned())).await;
        }
        let (scope, tag) = (self.scope().await?, self.tag(order)?);
        let holders = self.store().holders(&scope, vec![(tag, Timestamp::MIN)]);
        let Some(holder) = holders.await?.pop() else {
            return Ok(None);
        };
        // Under a guard the row has a MAC, and the tag has none.
        let claim = self.read(holder.call).await?;
        claim
            .filter(|it| it.order == order)
            .map(Some)
            .ok_or_else(damaged)
    }

    /// Counts the payment that reached consensus at `payment` for `order`. If either already has a
    /// claim, that stays and is given. A dry run only looks.
    pub async fn take(&self, order: &str, payment: Timestamp) -> Result<Option<Claim>> {
        let dry_run = self.context.dry_run;
        if let Some(remote) = &self.kit.0.remote {
            let order = order.to_owned();
            return remote
                .ask(Request::Claim {
                    order,
                    payment,
                    dry_run,
                })
                .await;
        }
        let (scope, tag) = (self.scope().await?, self.tag(order)?);
        let digest = Sha256::digest(format!(
            "{} {} {payment}",
            scope.ledger,
            self.context.account()?
        ));
        let id = format!("{CLAIM_ID_START}{}", hex::encode(&digest[..16]));
        if let Some(earlier) = self.read(id.clone()).await? {
            return Ok(Some(earlier));
        }
        if dry_run {
            return Ok(None);
        }
        let content = Claim {
            order: order.to_owned(),
            payment,
            agent: self.context.agent().to_owned(),
            at: self.context.now(),
        };
        let row = CallRow {
            id: id.clone(),
            version: 1,
            scope,
            queue: None,
            document: serde_json::to_string(&Document {
                claim: FORMAT,
                content,
            })?,
        };
        let change = Change {
            synced: true,
            call: Some(row),
            tags: vec![(tag.clone(), Some(Timestamp::MAX))],
            unless_held: vec![(tag, Timestamp::MIN)],
            ..Change::default()
        };
        let earlier = match self.store().commit(change).await? {
            Committed::Done => return Ok(None),
            Committed::TagHeld => self.of_order(order).await?,
            _ => self.read(id).await?,
        };
        earlier.map(Some).ok_or_else(damaged)
    }

    /// Waits before another look, unless the toolkit shuts down.
    pub async fn pause(&self, length: Duration) -> Result<()> {
        let _ = tokio::time::timeout(length, self.kit.0.closing.cancelled()).await;
        self.kit.refuse_if_closing()
    }

    fn store(&self) -> &dyn Store {
        &*self.kit.0.backend.journal.store
    }

    async fn scope(&self) -> Result<Arc<Scope>> {
        if self.context.network().is_public() && !self.kit.0.backend.journal.keeps_records {
            return Err(Error::config(
                "this toolkit has no store, so it would forget which payments it has counted; the owner must give the toolkit a store",
            ));
        }
        Ok(Arc::new(Scope {
            agent: String::new(),
            ..Scope::clone(&*self.kit.scope(&self.context).await?)
        }))
    }

    fn tag(&self, order: &str) -> Result<String> {
        if order.len() > MAX_ORDER_BYTES {
            return Err(Error::invalid("the order's reference is too long"));
        }
        Ok(order_tag(&self.context.account()?.to_string(), order))
    }

    async fn read(&self, id: String) -> Result<Option<Claim>> {
        let Some(row) = self.store().calls(CallQuery::Id(id)).await?.pop() else {
            return Ok(None);
        };
        match serde_json::from_str(&row.document) {
            Ok(Document {
                claim: FORMAT,
                content,
            }) => Ok(Some(content)),
            _ => Err(damaged()),
        }
    }
}

fn damaged() -> Error {
    let message = "the store's record of a counted payment cannot be read, so nothing was counted. The record is damaged, or was written by a later release or by a guard";
    Error::new(codes::STORE_UNAVAILABLE, message)
}
