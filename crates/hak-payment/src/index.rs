//! How a payment is found again: by its tags, and by the queue that it waits in.
//!
//! A store keeps each tag with a time. A commit can require that no other payment holds some
//! tags, which is what makes the repeat rule hold between processes.

use std::collections::BTreeMap;
use std::fmt;

use jiff::{SignedDuration, Timestamp};

use crate::approval::Approval;
use crate::repeat::window_start;
use crate::state::{Kind, Payment, Phase, Request, Row, Step};

/// Something by which a later call may have to find a payment. Its text is stored.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Tag {
    /// Its idempotency key.
    Key(String),
    /// The key of a payment that had no effect, so that its status can still be asked.
    FreedKey(String),
    /// The call id of a caller who was given its answer.
    CallId(String),
    /// The call id of a caller who was told `ALREADY_PAID`.
    RefusedCallId(String),
    /// A digest of what it does.
    Same(String),
    /// The same, of a payment that stopped to be repeated or approved.
    Halted(String),
    /// A row that it may have paid, while a caller is in doubt about that.
    Unknown(Row),
    /// A row that a run has in flight. Its time runs backwards, so that a query finds the runs that
    /// have stood still for long: their callers have died, or were told `UNKNOWN` when the store was down.
    Overdue(Row),
    /// The resource that a purchase may have paid for, until the agent has it.
    Buying(String),
    /// A row that it may have paid, while it has more to do.
    Unfinished(Row),
    /// A row that it may have paid, since when it was sent.
    Paid(Row),
    /// The asset and amount of a row of its list whose payee is an alias with no known account.
    ToAlias(String, u128),
    /// An allowance that it has set, since then.
    Allowance(String),
}

impl Tag {
    /// The row that it is about, unless it is about a whole call.
    pub fn row(&self) -> Option<&Row> {
        match self {
            Self::Unknown(row) | Self::Overdue(row) | Self::Unfinished(row) | Self::Paid(row) => {
                Some(row).filter(|it| it.to != WHOLE_CALL)
            }
            _ => None,
        }
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (prefix, row) = match self {
            Self::Key(key) => return write!(f, "key:{key}"),
            Self::FreedKey(key) => return write!(f, "freed:{key}"),
            Self::CallId(id) => return write!(f, "call:{id}"),
            Self::RefusedCallId(id) => return write!(f, "refused:{id}"),
            Self::Same(digest) => return write!(f, "same:{digest}"),
            Self::Halted(digest) => return write!(f, "halted:{digest}"),
            Self::Buying(digest) => return write!(f, "buying:{digest}"),
            Self::Allowance(name) => return write!(f, "allowance:{name}"),
            Self::ToAlias(asset, amount) => return write!(f, "alias:{asset} {amount}"),
            Self::Unknown(row) => ("unknown", row),
            Self::Overdue(row) => ("overdue", row),
            Self::Unfinished(row) => ("unfinished", row),
            Self::Paid(row) => ("paid", row),
        };
        write!(f, "{prefix}:{} {} {}", row.to, row.asset, row.amount)
    }
}

/// A tag, and the earliest time at which it counts.
pub type TagQuery = (Tag, Timestamp);

/// The time of a tag that counts for as long as it is held.
const ALWAYS: Timestamp = Timestamp::MAX;

const WHOLE_CALL: &str = "call";

/// The call's digests stand in for the rows of a transaction that has none, such as a swap.
fn whole_call(request: &Request) -> impl Iterator<Item = Row> {
    request.digests().map(|digest| Row {
        to: WHOLE_CALL.to_owned(),
        is_alias: false,
        asset: digest.clone(),
        amount: 0,
    })
}

/// The tags of earlier payments that would do the same thing as `request`.
pub fn lookups(request: &Request, window: SignedDuration, now: Timestamp) -> Vec<TagQuery> {
    let since = start_of(window, now);
    let tag = |digest: &String| match window.is_zero() || request.kind == Kind::Unsigned {
        true => (Tag::Halted(digest.clone()), ALWAYS),
        false => (Tag::Same(digest.clone()), since),
    };
    request.digests().map(tag).collect()
}

/// The spans of time by which rows are guarded.
#[derive(Clone, Copy, Debug, Default)]
pub struct Periods {
    /// The repeat window. Zero guards no row.
    pub window: SignedDuration,
    /// How long a caller waits for an outcome before it is told `UNKNOWN`.
    pub patience: SignedDuration,
}

/// The tags that no other payment may hold if `payment` is to pay `rows`.
pub fn row_guards<'a>(
    payment: &Payment,
    rows: impl Iterator<Item = &'a Row>,
    Periods { window, patience }: Periods,
    now: Timestamp,
) -> Vec<TagQuery> {
    let (request, mut guards) = (&payment.request, Vec::new());
    if window.is_zero() || !request.kind.pays_rows() {
        return guards;
    }
    let doubts = |row: &Row| {
        let overdue = backwards(start_of(patience, now));
        let both = [
            (Tag::Unknown(row.clone()), start_of(window, now)),
            (Tag::Overdue(row.clone()), overdue),
        ];
        both.into_iter().filter(|_| !request.has_program_key)
    };
    let mut rows = rows.peekable();
    if rows.peek().is_none() {
        guards.extend(whole_call(request).flat_map(|it| doubts(&it)));
    }
    for row in rows {
        guards.extend(doubts(row));
        if payment.is_resumed || request.mends_since.is_some() {
            guards.push((Tag::Paid(row.clone()), request.rows_since()));
        }
        if !request.pays_again && !payment.has_executed() {
            guards.push((Tag::Unfinished(row.clone()), start_of(window, now)));
        }
    }
    guards
}

/// The tag of earlier purchases that a model may be trying again under a new key or with other
/// headers. It is only looked up: calls that begin together under different keys are different purchases.
pub fn purchase_lookup(
    request: &Request,
    window: SignedDuration,
    now: Timestamp,
) -> Option<TagQuery> {
    let applies = !window.is_zero() && request.kind == Kind::Purchase && !request.has_program_key;
    applies.then(|| (Tag::Buying(request.resource.clone()), start_of(window, now)))
}

fn backwards(time: Timestamp) -> Timestamp {
    Timestamp::from_microsecond(-time.as_microsecond()).unwrap_or(ALWAYS)
}

/// When the span that ends at `now` began.
pub fn start_of(window: SignedDuration, now: Timestamp) -> Timestamp {
    now.checked_sub(window).unwrap_or(Timestamp::MIN)
}

/// The tags to write, each with its time, and those to remove, when `after` replaces `before`.
pub fn tag_changes(before: Option<&Payment>, after: &Payment) -> Vec<(Tag, Option<Timestamp>)> {
    let mut old = before.map(tags).unwrap_or_default();
    let mut changes = Vec::new();
    for (tag, time) in tags(after) {
        if old.remove(&tag) != Some(time) {
            changes.push((tag, Some(time.unwrap_or(after.moved_at))));
        }
    }
    changes.extend(old.into_keys().map(|tag| (tag, None)));
    changes
}

/// Each tag with its time. One with none keeps the time of the move with which it first appeared.
pub fn tags(payment: &Payment) -> BTreeMap<Tag, Option<Timestamp>> {
    let (request, phase) = (&payment.request, &payment.phase);
    let mut tags = BTreeMap::new();
    let key = match phase {
        Phase::Void(_) => Tag::FreedKey,
        _ => Tag::Key,
    };
    let kept_since = (!matches!(phase, Phase::Void(_))).then_some(ALWAYS);
    tags.extend(request.key.clone().map(|it| (key(it), kept_since)));

    let is_open = phase.is_open();
    // A strategy that gave no bytes may have sent them instead.
    let may_have_paid = payment.is_lent && payment.run > 0 && !payment.had_no_effect();
    let is_halted = match request.kind {
        Kind::Signed | Kind::Delegated | Kind::Purchase => {
            is_open
                && (payment.run > 0 || payment.approval.is_open() || *phase == Phase::Undelivered)
        }
        Kind::Unsigned => may_have_paid || (is_open && payment.approval.is_open()),
        Kind::Housekeeping | Kind::QueryPayment => return tags,
    };
    if is_halted {
        let halted = |digest: &String| (Tag::Halted(digest.clone()), Some(ALWAYS));
        tags.extend(request.digests().map(halted));
    }
    if request.kind == Kind::Unsigned && !may_have_paid {
        return tags;
    }

    let matches_since = match phase {
        Phase::Void(_) => None,
        Phase::Succeeded { answered: true, .. } if !payment.gives_away() => None,
        _ if is_open || payment.is_in_flight() => Some(ALWAYS),
        _ => Some(payment.touched_at),
    };
    if let Some(since) = matches_since {
        let matches_since = Some(since.max(window_start(payment)));
        let same = |digest: &String| (Tag::Same(digest.clone()), matches_since);
        tags.extend(request.digests().map(same));
        let aliases = payment.listed_rows().filter(|row| row.is_alias);
        tags.extend(aliases.map(|row| (Tag::ToAlias(row.asset, row.amount), matches_since)));
    }

    // Two resources may have one price, so a purchase is known by its request and not by its row.
    if payment.is_purchase() {
        if payment.is_unreceived(false) {
            tags.insert(Tag::Buying(request.resource.clone()), matches_since);
        }
        return tags;
    }

    // An abandoned list guards its rows for the rest of the window.
    let is_unfinished = (is_open || *phase == Phase::Abandoned) && !payment.is_mended;
    let has_more = is_unfinished && payment.steps.len() > 1;
    let executed = payment.steps.iter().filter(|step| step.is_executed());
    let allowances = executed.flat_map(|step| step.transaction.allowances.keys());
    tags.extend(allowances.map(|it| (Tag::Allowance(it.clone()), None)));
    let doubts = |step: &Step, row: &Row| {
        let unknown = (payment.unknown_since).map(|it| (Tag::Unknown(row.clone()), Some(it)));
        let overdue = (*phase == Phase::Active && step.is_in_flight())
            .then(|| (Tag::Overdue(row.clone()), Some(backwards(payment.moved_at))));
        unknown.into_iter().chain(overdue)
    };
    for step in payment.steps.iter().filter(|step| step.may_have_executed()) {
        let spelled = &step.transaction.rows;
        if spelled.is_empty() && step.transaction.gives_away {
            tags.extend(whole_call(request).flat_map(|it| doubts(step, &it)));
        }
        for row in (spelled.iter()).flat_map(|row| [row.clone(), payment.resolved(row)]) {
            if has_more {
                tags.insert(Tag::Unfinished(row.clone()), matches_since);
            }
            tags.extend(doubts(step, &row));
            tags.insert(Tag::Paid(row), None);
        }
    }
    tags
}

impl Request {
    fn digests(&self) -> impl Iterator<Item = &String> {
        [&self.fingerprint].into_iter().chain(&self.intents)
    }
}

/// The work that a payment waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queue {
    /// The outcome of a transaction, its audit entry, or the end of a run.
    Open,
    /// The owner's decision.
    Pending,
    /// Being carried out, now that it is approved.
    Approved,
    /// A repeat of the call, which sends the rest.
    Partial,
    /// The mirror node's record of what a contract call took.
    Compare,
    /// The mirror node's record of what was charged.
    Fees,
    /// The same, for housekeeping.
    Housekeeping,
}

impl Queue {
    /// Its stored name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Pending => "pending",
            Self::Approved => "approved",
            Self::Partial => "partial",
            Self::Compare => "compare",
            Self::Fees => "fees",
            Self::Housekeeping => "housekeeping",
        }
    }

    /// The queue that `payment` waits in.
    pub fn of(payment: &Payment) -> Option<Self> {
        let is_call = payment.request.kind.is_call();
        let is_unsettled = payment.steps.iter().any(Step::is_in_flight) || payment.unaudited;
        Some(match (&payment.phase, &payment.approval) {
            (Phase::Active, _) => Self::Open,
            _ if is_unsettled => Self::Open,
            (_, Approval::Waiting(_)) => Self::Pending,
            (_, Approval::Granted(_)) => Self::Approved,
            (Phase::Undelivered, _) => Self::Partial,
            (Phase::Stopped(_), _) if is_call && payment.has_executed() => Self::Partial,
            _ if payment.uncompared().next().is_some() => Self::Compare,
            _ if payment.fees_to_confirm.is_empty() => return None,
            _ if is_call => Self::Fees,
            _ => Self::Housekeeping,
        })
    }
}
