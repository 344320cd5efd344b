//! Who made each transaction, by the journal.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use hak_payment::Kind;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::history::Entry;
use crate::journal::sealed::SealedStore;
use crate::journal::{Journal, StoredPayment};
use crate::store::{AuditQuery, CallQuery};
use crate::text::name_of;
use crate::{EntityId, Result, TransactionId};

const AUDIT_PAGE: u32 = 100;

/// Whether the kit made a transaction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Origin {
    /// It is in the journal.
    Kit,
    /// The kit prepared bytes with its id, and something else signed.
    Wallet,
    /// The store has a call with its id that this process cannot vouch for.
    Unverified,
    /// The journal knows nothing of it.
    #[default]
    Outside,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Kit => "kit",
            Self::Wallet => "wallet",
            Self::Unverified => "unverified",
            Self::Outside => "outside",
        })
    }
}

#[derive(Clone, Default)]
pub(super) struct Author {
    pub(super) origin: Origin,
    pub(super) agent: Option<String>,
    pub(super) tool: Option<String>,
    pub(super) approvers: Vec<String>,
    /// The call's id and its latest approval's, if the journal does not have all its approvers.
    asked: Option<(String, String)>,
}

/// One approval, as the audit trail has it.
struct Approved {
    id: String,
    by: Vec<String>,
    at: Timestamp,
}

pub(crate) struct Authors<'a> {
    journal: &'a Journal,
    sealed: Option<&'a SealedStore>,
    ledger: String,
    account: String,
    /// Every id of each call that has been read, so that a payroll is read once.
    known: HashMap<TransactionId, Arc<Author>>,
    /// By call, oldest first. It is read when it is first needed.
    approvals: Option<HashMap<String, Vec<Approved>>>,
}

impl<'a> Authors<'a> {
    pub(crate) async fn new(
        journal: &'a Journal,
        sealed: Option<&'a SealedStore>,
        account: EntityId,
    ) -> Result<Self> {
        Ok(Self {
            journal,
            sealed,
            ledger: journal.ledger().await?,
            account: account.to_string(),
            known: HashMap::new(),
            approvals: None,
        })
    }

    pub(super) async fn of(&mut self, entry: &Entry) -> Result<Author> {
        let mut author = Author::default();
        // What a schedule runs has its creator's id, though it may be the kit's signature that paid.
        for id in [&entry.id].into_iter().chain(&entry.signed_in) {
            author = match self.known.get(id) {
                Some(author) => Author::clone(author),
                None => self.load(*id).await?,
            };
            if author.origin != Origin::Outside {
                break;
            }
        }
        // The journal keeps a call's latest approval only, and this transaction may be from before it.
        if let Some((call, latest)) = &author.asked {
            let approvals = self.approvals().await?.get(call).into_iter().flatten();
            match approvals.rev().find(|it| it.at <= entry.at) {
                Some(it) if it.id != *latest || author.approvers.is_empty() => {
                    author.approvers.clone_from(&it.by);
                }
                _ => {}
            }
        }
        Ok(author)
    }

    async fn load(&mut self, id: TransactionId) -> Result<Author> {
        let query = CallQuery::Transaction {
            ledger: self.ledger.clone(),
            id: id.to_string(),
        };
        let rows = match self.sealed {
            Some(sealed) => sealed.unvouched(query).await?,
            None => self.journal.store.calls(query).await?,
        };
        let Some(row) = rows.into_iter().find(|it| it.scope.payer == self.account) else {
            return self.prepared(id).await;
        };
        let unverified = Author {
            origin: Origin::Unverified,
            ..Author::default()
        };
        let row = match self.sealed {
            Some(sealed) => sealed.vouch(&row).await?,
            None => Some(row),
        };
        let Some(StoredPayment {
            id: call,
            scope,
            payment,
            ..
        }) = row.and_then(|row| StoredPayment::from_row(row).ok())
        else {
            return Ok(unverified);
        };
        let approval = payment.approval.request();
        let author = Arc::new(Author {
            origin: match payment.request.kind {
                Kind::Unsigned => Origin::Wallet,
                _ => Origin::Kit,
            },
            agent: Some(scope.agent.clone()),
            tool: Some(payment.request.tool.clone()),
            approvers: approval.map(|it| it.votes.clone()).unwrap_or_default(),
            asked: (approval.filter(|it| it.number > 1 || it.votes.is_empty()))
                .map(|it| (call, it.id.clone())),
        });
        let ids = payment.transaction_ids().filter_map(|it| it.parse().ok());
        self.known.extend(ids.map(|id| (id, author.clone())));
        // A guard does not trust the store's index. A call has only the last id of what it tried again.
        let is_plausible = self.known.contains_key(&id)
            || self.sealed.is_none_or(|it| it.has_marked(id.payer, id));
        Ok(match is_plausible {
            true => Author::clone(&author),
            false => unverified,
        })
    }

    /// Unsigned bytes that no limit counted are in the audit trail alone. Anyone can add to a guard's.
    async fn prepared(&self, id: TransactionId) -> Result<Author> {
        #[derive(Deserialize)]
        struct Paid {
            payer: String,
        }

        let query = AuditQuery {
            ledger: Some(self.ledger.clone()),
            transaction_id: Some(id.to_string()),
            ascending: true,
            limit: 1,
            ..AuditQuery::default()
        };
        let entries = self.journal.store.audit(query).await?;
        let record = entries.into_iter().map(|it| it.record).find(|it| {
            serde_json::from_str(&it.detail).is_ok_and(|it: Paid| it.payer == self.account)
        });
        Ok(match record {
            Some(record) if record.outcome == "prepared" && self.sealed.is_none() => Author {
                origin: Origin::Wallet,
                agent: Some(record.agent),
                tool: Some(record.tool),
                ..Author::default()
            },
            Some(_) => Author {
                origin: Origin::Unverified,
                ..Author::default()
            },
            None => Author::default(),
        })
    }

    async fn approvals(&mut self) -> Result<&HashMap<String, Vec<Approved>>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Vote {
            approval_id: String,
            by: String,
        }

        if self.approvals.is_none() {
            let mut found = HashMap::<_, Vec<Approved>>::new();
            let mut query = AuditQuery {
                ledger: Some(self.ledger.clone()),
                outcome: Some("approved".to_owned()),
                ascending: true,
                limit: AUDIT_PAGE,
                ..AuditQuery::default()
            };
            loop {
                let page = self.journal.store.audit(query.clone()).await?;
                let Some(last) = page.last() else { break };
                query.after = Some(last.sequence);
                for entry in &page {
                    let Ok(Vote {
                        approval_id: id,
                        by,
                    }) = serde_json::from_str(&entry.record.detail)
                    else {
                        continue;
                    };
                    let (call, by) = (id.split('-').next().unwrap_or_default(), name_of(&by));
                    let approvals = found.entry(call.to_owned()).or_default();
                    match approvals.last_mut().filter(|it| it.id == id) {
                        Some(same) if same.by.contains(&by) => {}
                        Some(same) => same.by.push(by),
                        None => approvals.push(Approved {
                            id,
                            by: vec![by],
                            at: entry.at,
                        }),
                    }
                }
            }
            self.approvals = Some(found);
        }
        Ok(self.approvals.get_or_insert_default())
    }
}
