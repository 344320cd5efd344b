//! Format 3 of the call document: a call with all that it has spent, under the guard's MAC.
//!
//! It reads `{"format":3,"mac":HEX,"seal":{…},"call":{…}}`. The MAC covers the row's id, version,
//! scope and queue, and the text of the last two values.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::secret::Secret;
use crate::Result;
use crate::store::{CallRow, Scope, Spend};

/// How every sealed document begins.
const START: &str = r#"{"format":3,"#;

pub(super) type Mac = [u8; 32];

/// What budgets and the witness know of one call, whatever the store's other tables say.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Seal {
    /// By the part of each id that follows the call's.
    pub(super) spends: BTreeMap<String, Fact>,
    /// Every transaction id that it has been given.
    pub(super) ids: Vec<String>,
    /// Whether it was in the store before the folder was sealed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) adopted: bool,
    /// How many of `ids` it had then.
    #[serde(default, rename = "adoptedIds", skip_serializing_if = "is_zero")]
    pub(super) adopted_ids: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// A spend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Fact {
    /// Absent if it is the call's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    payer: Option<String>,
    tool: Arc<str>,
    measure: Arc<str>,
    /// The recipient, if the spend's name does not end with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    to: Option<String>,
    pub(super) amount: u128,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    held: bool,
    /// When it was first written, in seconds.
    at: i64,
}

impl Fact {
    /// The spend called `name` of the call in `scope`, with its time.
    pub(super) fn spend(&self, name: &str, scope: &Arc<Scope>) -> (Spend, Timestamp) {
        let with_payer = |payer: &String| {
            Arc::new(Scope {
                payer: payer.clone(),
                ..Scope::clone(scope)
            })
        };
        let spend = Spend {
            scope: self
                .payer
                .as_ref()
                .map_or_else(|| scope.clone(), with_payer),
            tool: self.tool.clone(),
            measure: self.measure.clone(),
            recipient: (self.to.clone())
                .or_else(|| recipient_in(name, &self.measure).map(Into::into)),
            amount: self.amount,
            held: self.held,
            ..Spend::default()
        };
        (
            spend,
            Timestamp::from_second(self.at).unwrap_or(Timestamp::MAX),
        )
    }
}

/// The end of a name of the form `/HOLD/MEASURE/RECIPIENT`.
fn recipient_in<'a>(name: &'a str, measure: &str) -> Option<&'a str> {
    let after_hold = name.splitn(3, '/').nth(2)?;
    after_hold.strip_prefix(measure)?.strip_prefix('/')
}

impl Seal {
    /// Writes a spend of `row`'s as a store would at `now`.
    pub(super) fn put(&mut self, row: &CallRow, spend: &Spend, now: Timestamp) {
        let name = spend.id.strip_prefix(&row.id).unwrap_or(&spend.id);
        let earlier = self.spends.remove(name);
        let to = (spend.recipient.clone()).filter(|_| recipient_in(name, &spend.measure).is_none());
        let fact = Fact {
            payer: (spend.scope.payer != row.scope.payer).then(|| spend.scope.payer.clone()),
            tool: spend.tool.clone(),
            measure: spend.measure.clone(),
            to: to.or_else(|| earlier.as_ref()?.to.clone()),
            amount: spend.amount,
            held: spend.held,
            at: earlier.map_or(now.as_second(), |it| it.at),
        };
        if fact.amount > 0 {
            self.spends.insert(name.to_owned(), fact);
        }
    }

    /// `row` as it is stored, and its MAC.
    pub(super) fn close(&self, mut row: CallRow, secret: &Secret) -> Result<(CallRow, Mac)> {
        let seal = serde_json::to_string(self)?;
        let mac = covered(&row, &seal, &row.document, |parts| secret.mac(parts));
        let (code, call) = (hex::encode(mac), &row.document);
        row.document = format!(r#"{START}"mac":"{code}","seal":{seal},"call":{call}}}"#);
        Ok((row, mac))
    }
}

/// A stored row whose MAC is right.
pub(super) struct Opened {
    /// With the call's own document.
    pub(super) row: CallRow,
    pub(super) mac: Mac,
    seal: String,
}

#[derive(Deserialize)]
struct Document<'a> {
    mac: &'a str,
    #[serde(borrow)]
    seal: &'a RawValue,
    #[serde(borrow)]
    call: &'a RawValue,
}

impl Opened {
    pub(super) fn of(row: &CallRow, secret: &Secret) -> Option<Self> {
        let Document { mac, seal, call } = document(row)?;
        let mac = Mac::try_from(hex::decode(mac).ok()?).ok()?;
        covered(row, seal.get(), call.get(), |parts| {
            secret.verifies(parts, &mac)
        })
        .then(|| Self {
            row: with_document(row, call.get()),
            mac,
            seal: seal.get().to_owned(),
        })
    }

    pub(super) fn seal(&self) -> Result<Seal> {
        Ok(serde_json::from_str(&self.seal)?)
    }
}

/// Whether a guard wrote it, so that only a guard may act on it.
pub(crate) fn is_sealed(row: &CallRow) -> bool {
    row.document.starts_with(START)
}

/// `row` without a seal, whoever made that.
pub(super) fn unsealed(row: &CallRow) -> CallRow {
    document(row).map_or_else(|| row.clone(), |it| with_document(row, it.call.get()))
}

fn document(row: &CallRow) -> Option<Document<'_>> {
    is_sealed(row).then(|| serde_json::from_str(&row.document).ok())?
}

fn with_document(row: &CallRow, document: &str) -> CallRow {
    CallRow {
        id: row.id.clone(),
        version: row.version,
        scope: row.scope.clone(),
        queue: row.queue.clone(),
        document: document.to_owned(),
    }
}

fn covered<T>(row: &CallRow, seal: &str, call: &str, with: impl FnOnce(&[&[u8]]) -> T) -> T {
    let Scope {
        ledger,
        payer,
        agent,
    } = &*row.scope;
    let (version, queue) = (
        row.version.to_string(),
        row.queue.as_deref().unwrap_or_default(),
    );
    with(
        &[
            "call", &row.id, &version, ledger, payer, agent, queue, seal, call,
        ]
        .map(str::as_bytes),
    )
}
