//! A payment with its place in the store, and the versioned document that holds it.

use std::sync::Arc;

use hak_payment::{Payment, Queue, Request};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::format1;
use super::sealed::is_sealed;
use crate::store::{CallRow, Scope};
use crate::text::json_text;
use crate::{Error, Result, codes};

const FORMAT: u32 = 2;
/// Format 2 with what the custom modes add. A version that knows nothing of those must refuse such a
/// call, as it would free what a strategy can still send. It can go on reading every other.
const CUSTOM_FORMAT: u32 = 4;
/// Format 4 with steps that are parts of a failed one, so that they no longer match the tool's plan one for one.
const SPLIT_FORMAT: u32 = 5;
/// Format 5 with a contract call that is yet to be compared, which an earlier version would forget to do.
const UNCOMPARED_FORMAT: u32 = 6;
const UNCOMPARED_START: &str = r#"{"format":6,"#;

/// Whether the call in `row` has a contract call that is yet to be compared, without reading it.
pub(super) fn is_uncompared(row: &CallRow) -> bool {
    row.document.starts_with(UNCOMPARED_START)
}

#[derive(Clone, Debug)]
pub(crate) struct StoredPayment {
    /// The journal id. Ids sort by the time they were made.
    pub(crate) id: String,
    /// 0 until it is first committed.
    pub(crate) version: u64,
    pub(crate) scope: Arc<Scope>,
    pub(crate) payment: Payment,
    /// Whether the store holds this payment's tags. A document of format 1 has only its key's.
    pub(crate) is_tagged: bool,
}

#[derive(Serialize, Deserialize)]
struct Document<P> {
    format: u32,
    payment: Option<P>,
}

impl StoredPayment {
    pub(crate) fn new(scope: Arc<Scope>, request: Request) -> Self {
        let micros = Timestamp::now().as_microsecond();
        Self {
            id: format!("{micros:013x}{:012x}", rand::random::<u64>() >> 16),
            version: 0,
            scope,
            payment: Payment::new(request),
            is_tagged: false,
        }
    }

    pub(crate) fn from_row(row: CallRow) -> Result<Self> {
        if is_sealed(&row) {
            let message = format!(
                "call {} belongs to a guard; work in that guard's sealed folder, with `hak serve` running",
                row.id
            );
            return Err(Error::new(codes::STORE_UNAVAILABLE, message));
        }
        let unreadable = || {
            let message = format!(
                "call {} in the journal is damaged or was written by a newer version of hak",
                row.id
            );
            Error::new(codes::STORE_UNAVAILABLE, message)
        };
        let document: Document<Payment> =
            serde_json::from_str(&row.document).map_err(|error| unreadable().with_cause(error))?;
        let payment = match (document.format, document.payment) {
            (FORMAT | CUSTOM_FORMAT | SPLIT_FORMAT | UNCOMPARED_FORMAT, Some(payment)) => payment,
            (1, _) => format1::upgrade(&row).map_err(|error| unreadable().with_cause(error))?,
            _ => return Err(unreadable()),
        };
        Ok(Self {
            id: row.id,
            version: row.version,
            scope: row.scope,
            payment,
            is_tagged: document.format >= FORMAT,
        })
    }

    /// The row that puts `payment` in place of this version.
    pub(crate) fn next_row(&self, payment: &Payment) -> Result<CallRow> {
        let document = Document {
            format: if payment.uncompared().next().is_some() {
                UNCOMPARED_FORMAT
            } else if payment.is_split() {
                SPLIT_FORMAT
            } else if payment.is_custom() {
                CUSTOM_FORMAT
            } else {
                FORMAT
            },
            payment: Some(payment),
        };
        Ok(CallRow {
            id: self.id.clone(),
            version: self.version + 1,
            scope: self.scope.clone(),
            queue: Queue::of(payment).map(|queue| queue.name().to_owned()),
            document: json_text(&document)?,
        })
    }

    /// The tags that follow from the payment alone. Where it does not say when a tag was taken, this gives the earliest time.
    pub(super) fn certain_tags(&self) -> Vec<(String, Option<Timestamp>)> {
        let earliest = Some(self.payment.request.made_at);
        let tags = hak_payment::tags(&self.payment).into_iter();
        tags.map(|(tag, time)| (tag.to_string(), time.or(earliest)))
            .collect()
    }

    /// The changes to the store's tags when `payment` takes this version's place.
    pub(crate) fn next_tags(&self, payment: &Payment) -> Vec<(String, Option<Timestamp>)> {
        let before = self.is_tagged.then_some(&self.payment);
        let changes = hak_payment::tag_changes(before, payment).into_iter();
        changes.map(|(tag, time)| (tag.to_string(), time)).collect()
    }
}
