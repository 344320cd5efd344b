//! What the Gate asks of a store, and the values that pass between them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;

use super::audit::{AuditEntry, AuditHead, AuditQuery, AuditRecord};
use super::window::Window;
use crate::error::Result;

/// A database for the Gate. Only this project implements it: what the Gate asks of it is hidden, and may
/// change in any release. Failures have the code [`STORE_UNAVAILABLE`](crate::codes::STORE_UNAVAILABLE).
#[async_trait]
pub trait Store: Send + Sync + 'static {
    /// Applies all of `change` or none of it, serially with every other change by any process
    /// for the same ledger and payer. An error means that it is not known which, but a later
    /// answer from [`calls`](Self::calls) is final: the change cannot still take effect after it.
    #[doc(hidden)]
    async fn commit(&self, change: Change) -> Result<Committed>;

    /// The calls that `query` selects.
    #[doc(hidden)]
    async fn calls(&self, query: CallQuery) -> Result<Vec<CallRow>>;

    /// The calls of `scope` that hold any of `tags`. For each tag it gives at most
    /// [`MAX_HOLDERS`], the latest time first, and of equal times the greatest id first.
    #[doc(hidden)]
    async fn holders(&self, scope: &Arc<Scope>, tags: Vec<TagQuery>) -> Result<Vec<Holder>>;

    /// What `meter` counts now, at a cost that does not grow with the number of spends.
    #[doc(hidden)]
    async fn usage(&self, meter: &Meter) -> Result<Usage>;

    /// What `meter` counts now for each of `recipients`. It reads the spends of those alone.
    #[doc(hidden)]
    async fn shares(&self, meter: &Meter, recipients: &Recipients) -> Result<Shares>;

    /// The spends of one call, each with its time. Their ids begin with the call's and a slash.
    #[doc(hidden)]
    async fn spends(&self, call: &str) -> Result<Vec<(Spend, Timestamp)>>;

    /// The audit entries that `query` selects.
    async fn audit(&self, query: AuditQuery) -> Result<Vec<AuditEntry>>;

    /// The end of the audit chain, which is kept apart from the entries so that a removal shows.
    async fn audit_head(&self) -> Result<AuditHead>;

    /// The value last written under `name` in [`Change::notes`].
    #[doc(hidden)]
    async fn note(&self, name: &str) -> Result<Option<String>>;

    /// The store's clock, which dates spends and approvals.
    async fn now(&self) -> Result<Timestamp>;
}

/// The most calls that [`Store::holders`] gives for one tag.
#[doc(hidden)]
pub const MAX_HOLDERS: usize = 16;

/// The queue of calls that format 1 left unfinished, which the Gate rewrites before it matches a call.
#[doc(hidden)]
pub const UPGRADE_QUEUE: &str = "upgrade";

/// A tag, and the earliest time at which holding it counts.
#[doc(hidden)]
pub type TagQuery = (String, Timestamp);

/// A call that holds a tag.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Holder {
    /// The tag.
    pub tag: String,
    /// [`CallRow::id`].
    pub call: String,
}

/// Whose call or spend it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Scope {
    /// One life of one network.
    pub ledger: String,
    /// The paying account.
    pub payer: String,
    /// The agent's name.
    pub agent: String,
}

/// A call in the journal: a document that only the Gate reads, and the columns it is found by.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct CallRow {
    /// Unique. Ids sort by the time they were made.
    pub id: String,
    /// 1 when first written, and one more at each change.
    pub version: u64,
    /// Whose call it is. Never changes.
    pub scope: Arc<Scope>,
    /// The work that the call still waits for.
    pub queue: Option<String>,
    /// JSON, with a format version of its own.
    pub document: String,
}

/// Which calls to read.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub enum CallQuery {
    /// The call with this id.
    Id(String),
    /// The call that took a transaction id.
    Transaction {
        /// [`Scope::ledger`].
        ledger: String,
        /// As in [`Change::transaction_ids`].
        id: String,
    },
    /// The scope's call with the greatest id.
    Latest(Arc<Scope>),
    /// Calls of any payer and agent that wait in a queue, greatest id first.
    Queue {
        /// [`Scope::ledger`].
        ledger: String,
        /// [`CallRow::queue`].
        queue: String,
        /// Only ids less than this, to read the next page.
        before: Option<String>,
        /// The most rows to return.
        limit: u32,
    },
    /// Every call in the store, least id first.
    All {
        /// Only ids greater than this, to read the next page.
        after: String,
        /// The most rows to return.
        limit: u32,
    },
}

/// The fact that something was spent, or is held because it may be.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct Spend {
    /// Unique. Writing an id again changes `amount` and `held` only; the time stays that of the
    /// first write.
    pub id: String,
    /// Who spent it.
    pub scope: Arc<Scope>,
    /// The tool that spent it.
    pub tool: Arc<str>,
    /// What is counted, such as an asset or network fees.
    pub measure: Arc<str>,
    /// Who receives it, if anyone.
    pub recipient: Option<String>,
    /// In base units. Zero removes the spend.
    pub amount: u128,
    /// Whether the outcome is still open. A held spend counts in every window, however old.
    pub held: bool,
}

/// A sum over spends.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct Meter {
    /// [`Scope::ledger`].
    pub ledger: String,
    /// [`Scope::payer`].
    pub payer: String,
    /// One agent, or all.
    pub agent: Option<String>,
    /// Some tools, or all.
    pub tools: Option<Vec<String>>,
    /// The measures to add together.
    pub measures: Vec<String>,
    /// Settled spends count from [`Window::start`] on, with that instant and any that the
    /// store's clock has not yet reached. Stores may keep times to the microsecond, rounded down.
    pub window: Window,
}

impl Meter {
    /// Whether it adds up this measure.
    pub fn counts(&self, measure: &str) -> bool {
        self.measures.iter().any(|own| own == measure)
    }

    /// Whether `spend` is of the kind counted, whatever its time.
    pub fn covers(&self, spend: &Spend) -> bool {
        spend.scope.ledger == self.ledger
            && spend.scope.payer == self.payer
            && self
                .agent
                .as_ref()
                .is_none_or(|agent| *agent == spend.scope.agent)
            && self
                .tools
                .as_ref()
                .is_none_or(|tools| tools.iter().any(|tool| **tool == *spend.tool))
            && self.counts(&spend.measure)
    }
}

/// What a [`Meter`] counts. A sum too large for its field is `u128::MAX`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct Usage {
    /// Settled spends in the window.
    pub spent: u128,
    /// Held spends of any age.
    pub held: u128,
}

impl Usage {
    /// The shares of `names` together.
    pub fn of(names: &[String], shares: &Shares) -> Self {
        let own = names.iter().filter_map(|name| shares.get(name));
        own.fold(Self::default(), |sum, share| sum.plus(*share))
    }

    /// Both together.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        Self {
            spent: self.spent.saturating_add(other.spent),
            held: self.held.saturating_add(other.held),
        }
    }

    /// What to show as spent. An amount that is not known counts as the whole `limit`.
    pub fn spent_of(self, limit: u128) -> u128 {
        match self.spent {
            u128::MAX => limit,
            spent => spent,
        }
    }

    /// Spent and held together.
    pub fn total(self) -> u128 {
        self.spent.saturating_add(self.held)
    }
}

/// What a [`Meter`] counts for each [`Spend::recipient`] that has anything.
#[doc(hidden)]
pub type Shares = BTreeMap<String, Usage>;

/// Which recipients to sum.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Recipients {
    /// These.
    Named(BTreeSet<String>),
    /// Those from the first name up to the second, which is left out.
    Between(String, String),
}

impl Recipients {
    /// Those whose names begin with `prefix`. Names are in printable ASCII.
    pub fn starting_with(prefix: &str) -> Self {
        Self::Between(prefix.to_owned(), format!("{prefix}\u{7f}"))
    }
}

/// Limits on what a [`Meter`] counts for each of some payees.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub struct RecipientLimits {
    /// What is counted.
    pub meter: Meter,
    /// For each payee, the different names under which it is counted, and the most for them together.
    pub limits: Vec<(Vec<String>, u128)>,
}

impl RecipientLimits {
    /// Every name in the limits.
    pub fn recipients(&self) -> Recipients {
        let names = self.limits.iter().flat_map(|(names, _)| names);
        Recipients::Named(names.cloned().collect())
    }

    /// Whether any payee has more in `shares` than it may.
    fn is_passed_by(&self, shares: &Shares) -> bool {
        (self.limits.iter()).any(|(names, limit)| Usage::of(names, shares).total() > *limit)
    }
}

/// Writes that happen together or not at all.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Change {
    /// Whether the change must be on disk before the commit returns.
    pub synced: bool,
    /// Inserted if its version is 1, and otherwise put in place of the version before it.
    pub call: Option<CallRow>,
    /// Tags that the call takes or dates anew, each with its time, and those that it gives up.
    /// [`Timestamp::MAX`] is a usual time. Stores may keep times to the microsecond, rounded down.
    pub tags: Vec<(String, Option<Timestamp>)>,
    /// Tags that no other call of the scope may hold, but for those in `except`.
    pub unless_held: Vec<TagQuery>,
    /// The ids of the calls that `unless_held` overlooks.
    pub except: Vec<String>,
    /// Transaction ids that the call takes; none may have been taken on its ledger before.
    pub transaction_ids: Vec<String>,
    /// Spends to write.
    pub spends: Vec<Spend>,
    /// Each meter's [`Usage::total`] must be within its limit once the spends are written.
    pub limits: Vec<(Arc<Meter>, u128)>,
    /// The same for each of some payees. They are numbered after `limits`.
    pub recipient_limits: Vec<Arc<RecipientLimits>>,
    /// An entry for the end of the audit chain; see [`AuditHead::append`].
    pub audit: Option<AuditRecord>,
    /// Small named values; see [`Store::note`].
    pub notes: Vec<(String, String)>,
}

impl Change {
    /// The index of the first limit that is passed, by a store's sums once the spends are written.
    pub fn first_limit_passed<E>(
        &self,
        usage: impl Fn(&Meter) -> std::result::Result<Usage, E>,
        shares: impl Fn(&Meter, &Recipients) -> std::result::Result<Shares, E>,
    ) -> std::result::Result<Option<usize>, E> {
        for (index, (meter, limit)) in self.limits.iter().enumerate() {
            if usage(meter)?.total() > *limit {
                return Ok(Some(index));
            }
        }
        for (each, index) in self.recipient_limits.iter().zip(self.limits.len()..) {
            if each.is_passed_by(&shares(&each.meter, &each.recipients())?) {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }
}

/// How a [`Change`] ended. Of several reasons to refuse it, the first here is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Committed {
    /// All of it was applied.
    Done,
    /// Nothing was applied: the call's version or id, or a transaction id, was taken.
    Conflict,
    /// Nothing was applied: another call holds a tag of [`Change::unless_held`].
    TagHeld,
    /// Nothing was applied: this is the index of the first limit that it would pass.
    OverLimit(usize),
}
