//! Notices for the owner, kept in the store until they are delivered.
//!
//! Each is a row among the calls, in a queue of its own. Its id comes from what it tells of, so no
//! process adds it twice, and whoever raises its version has the turn to send it.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Approval, Budget, CallRecord, Guard, Toolkit};
use crate::clock::shift;
use crate::journal::NOTICE_ID_START;
use crate::store::{CallQuery, CallRow, Change, Committed, Scope};
use crate::{Context, ContractPause, Pause, Result};

const QUEUE: &str = "notices";
const FORMAT: u32 = 1;
const PAGE: u32 = 200;
/// Longer than any delivery takes.
const FIRST_WAIT: SignedDuration = SignedDuration::from_secs(8);
const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(10);

/// The notices of a toolkit's ledger, and what there is to tell of.
#[derive(Debug)]
#[doc(hidden)]
pub struct Outbox {
    kit: Toolkit,
    context: Context,
}

/// A notice that it is this process's turn to send.
#[derive(Debug)]
#[doc(hidden)]
pub struct Notice {
    row: CallRow,
    document: Document,
}

#[derive(Debug, Serialize, Deserialize)]
struct Document {
    notice: u32,
    body: String,
    tries: u32,
    due: Timestamp,
}

impl Notice {
    /// The same for every try.
    pub fn id(&self) -> &str {
        &self.row.id
    }

    /// What is sent.
    pub fn body(&self) -> &str {
        &self.document.body
    }
}

impl Guard {
    /// The outbox of its toolkit.
    #[doc(hidden)]
    pub fn into_outbox(self) -> Outbox {
        Outbox {
            kit: self.kit,
            context: self.context,
        }
    }
}

impl Outbox {
    /// The toolkit's context.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// See [`Toolkit::approvals`].
    pub async fn approvals(&self) -> Result<Vec<Approval>> {
        self.kit.approvals().await
    }

    /// See [`Toolkit::approval`].
    pub async fn approval(&self, id: &str) -> Result<Approval> {
        self.kit.approval(id).await
    }

    /// See [`Toolkit::open_calls`].
    pub async fn open_calls(&self) -> Result<Vec<CallRecord>> {
        self.kit.open_calls().await
    }

    /// See [`Toolkit::paused`].
    pub async fn paused(&self) -> Result<Option<Pause>> {
        self.kit.paused().await
    }

    /// See [`Toolkit::paused_contracts`].
    pub async fn paused_contracts(&self) -> Result<Vec<ContractPause>> {
        self.kit.paused_contracts().await
    }

    /// See [`Toolkit::budgets_as_counted`].
    pub async fn budgets(&self) -> Result<Vec<Budget>> {
        self.kit.count_budgets(&self.context, false, false).await
    }

    /// Keeps a notice, and gives it to be sent, unless there has been one about `subject`.
    pub async fn add(
        &self,
        subject: &str,
        body: impl FnOnce() -> String,
    ) -> Result<Option<Notice>> {
        let scope = self.kit.scope(&self.context).await?;
        let digest = Sha256::digest(format!("{} {subject}", scope.ledger));
        let id = format!("{NOTICE_ID_START}{}", hex::encode(&digest[..16]));
        let store = &self.kit.0.backend.journal.store;
        if store
            .calls(CallQuery::Id(id.clone()))
            .await
            .is_ok_and(|it| !it.is_empty())
        {
            return Ok(None);
        }
        let scope = Arc::new(Scope {
            agent: String::new(),
            ..Scope::clone(&scope)
        });
        let row = CallRow {
            id,
            scope,
            ..CallRow::default()
        };
        let document = Document {
            notice: FORMAT,
            body: body(),
            tries: 0,
            due: Timestamp::MIN,
        };
        self.take_turn(Notice { row, document }).await
    }

    /// The oldest notice whose next try is due.
    pub async fn next_due(&self) -> Result<Option<Notice>> {
        let (store, ledger) = (&self.kit.0.backend.journal.store, self.kit.ledger().await?);
        let (now, mut due, mut before) = (store.now().await?, Vec::new(), None);
        loop {
            let (ledger, queue) = (ledger.clone(), QUEUE.to_owned());
            let rows = store
                .calls(CallQuery::Queue {
                    ledger,
                    queue,
                    before,
                    limit: PAGE,
                })
                .await?;
            before = rows.get(PAGE as usize - 1).map(|it| it.id.clone());
            let read = |row: CallRow| {
                Some(Notice {
                    document: serde_json::from_str(&row.document).ok()?,
                    row,
                })
            };
            due.extend(
                rows.into_iter()
                    .filter_map(read)
                    .filter(|it| it.document.due <= now),
            );
            if before.is_none() {
                break;
            }
        }
        due.sort_by_key(|it| it.document.due);
        for notice in due {
            if let Some(ours) = self.take_turn(notice).await? {
                return Ok(Some(ours));
            }
        }
        Ok(None)
    }

    /// Takes a notice out of the queue. Its row stays, so that it is not added again.
    pub async fn delivered(&self, mut notice: Notice) -> Result<()> {
        notice.document.body.clear();
        self.write(notice, None).await.map(drop)
    }

    /// Sets the time of the next try before this one is made, so that a crash loses nothing.
    async fn take_turn(&self, mut notice: Notice) -> Result<Option<Notice>> {
        let document = &mut notice.document;
        let wait = (FIRST_WAIT * (1 << document.tries.min(10))).min(LONGEST_WAIT);
        document.due = shift(self.kit.store().now().await?, wait);
        document.tries = document.tries.saturating_add(1);
        self.write(notice, Some(QUEUE)).await
    }

    async fn write(&self, mut notice: Notice, queue: Option<&str>) -> Result<Option<Notice>> {
        let row = &mut notice.row;
        (row.version, row.queue) = (row.version + 1, queue.map(str::to_owned));
        row.document = serde_json::to_string(&notice.document)?;
        let change = Change {
            call: Some(row.clone()),
            ..Change::default()
        };
        let committed = self.kit.0.backend.journal.store.commit(change).await?;
        Ok((committed == Committed::Done).then_some(notice))
    }
}

impl Toolkit {
    /// Has each hook do its periodic work, such as sending the notices that are due.
    #[doc(hidden)]
    pub async fn sweep_hooks(&self) {
        let kit = self.current();
        let context = kit.context();
        for rule in &kit.0.rules {
            let super::catalog::Code::Hook(hook) = &rule.code else {
                continue;
            };
            let swept =
                crate::contain::contained("it", kit.0.rule_timeout, hook.on_sweep(&context));
            if let Err(error) = swept.await {
                tracing::warn!(hook = rule.info.name, %error, "a hook failed in the sweep");
            }
        }
    }
}
