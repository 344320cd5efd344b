//! An audit entry as JSON, as CSV and in a table.

use std::str::FromStr;

use hedera_agent_kit::jiff::Timestamp;
use hedera_agent_kit::store::AuditEntry;
use hedera_agent_kit::tool_names::X402_FETCH_TOOL;
use hedera_agent_kit::{Effects, EntityId, Result, TransactionId, x402};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::spreadsheet;
use crate::ui::style::{BAD, FAINT, GOOD, WARN};
use crate::ui::{self, Cell, Table};

pub(crate) const COLUMNS: [&str; 12] = [
    "sequence",
    "at",
    "ledger",
    "agent",
    "payer",
    "tool",
    "outcome",
    "transactionIds",
    "message",
    "by",
    "detail",
    "hash",
];
const MESSAGE_SHOWN: usize = 200;
/// Excel's cells hold 32,767 characters, and spill what is left into the next rows.
const LONGEST_CELL: usize = 30_000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Entry<'a> {
    sequence: u64,
    at: Timestamp,
    ledger: &'a str,
    agent: &'a str,
    tool: &'a str,
    outcome: &'a str,
    transaction_ids: &'a [String],
    detail: Detail<'a>,
    hash: &'a str,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Detail<'a> {
    /// Byte for byte as it was hashed.
    Json(&'a RawValue),
    /// What an edit from outside left of it.
    Damaged(&'a str),
}

impl<'a> Entry<'a> {
    pub(crate) fn new(entry: &'a AuditEntry) -> Self {
        let record = &entry.record;
        let json = serde_json::from_str(&record.detail)
            .ok()
            .filter(|_| !record.detail.contains('\n'));
        Self {
            sequence: entry.sequence,
            at: entry.at,
            ledger: &record.ledger,
            agent: &record.agent,
            tool: &record.tool,
            outcome: &record.outcome,
            transaction_ids: &record.transaction_ids,
            detail: json.map_or(Detail::Damaged(&record.detail), Detail::Json),
            hash: &entry.hash,
        }
    }
}

pub(crate) fn json_lines(entries: &[AuditEntry]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for entry in entries {
        serde_json::to_writer(&mut bytes, &Entry::new(entry))?;
        bytes.push(b'\n');
    }
    Ok(bytes)
}

/// The cells under [`COLUMNS`].
pub(crate) fn columns(entry: &AuditEntry) -> [spreadsheet::Cell; COLUMNS.len()] {
    use spreadsheet::Cell;
    // Anyone who can write the store chooses every field, so even an id is one only if it parses.
    fn id<T: FromStr>(text: &str) -> Cell {
        match text
            .split(' ')
            .all(|it| it.parse::<T>().is_ok() && it.starts_with("0.0."))
        {
            true => Cell::value(text),
            false => Cell::text(text),
        }
    }
    let (record, detail) = (&entry.record, detail(entry));
    [
        Cell::value(entry.sequence),
        Cell::value(entry.at),
        Cell::text(&record.ledger),
        Cell::text(&record.agent),
        id::<EntityId>(text(&detail, "payer")),
        Cell::text(&record.tool),
        Cell::text(&record.outcome),
        id::<TransactionId>(&record.transaction_ids.join(" ")),
        Cell::text(fitted(text(&detail, "message").to_owned())),
        Cell::text(text(&detail, "by")),
        Cell::text(fitted(detail_in_words(&detail))),
        Cell::text(&entry.hash),
    ]
}

/// What has no column of its own, such as `params.transfers.1.amount: 5; effects: Sends 5 HBAR…`.
fn detail_in_words(detail: &Value) -> String {
    fn flatten(path: &str, value: &Value, facts: &mut Vec<String>) {
        match value {
            Value::Null => {}
            Value::String(text) => facts.push(format!("{path}: {text}")),
            Value::Array(items) => (1..)
                .zip(items)
                .for_each(|(place, it)| flatten(&format!("{path}.{place}"), it, facts)),
            Value::Object(fields) => {
                (fields.iter()).for_each(|(name, it)| flatten(&format!("{path}.{name}"), it, facts))
            }
            plain => facts.push(format!("{path}: {plain}")),
        }
    }
    let mut facts = Vec::new();
    for (name, value) in detail.as_object().into_iter().flatten() {
        let effects = || Effects::deserialize(value).ok();
        match (name.as_str(), (name == "effects").then(effects).flatten()) {
            ("payer" | "message" | "by", _) => {}
            (_, Some(effects)) => facts.push(format!("effects: {}", effects.in_words().join(" "))),
            _ => flatten(name, value, &mut facts),
        }
    }
    facts.join("; ")
}

fn fitted(mut text: String) -> String {
    if text.len() > LONGEST_CELL {
        text.truncate(text.floor_char_boundary(LONGEST_CELL));
        text.push_str("… (cut short; the JSON Lines export has the full text)");
    }
    text
}

/// The agent is shown only if there is more than one.
pub(crate) fn table(entries: &[AuditEntry], with_messages: bool) -> Table {
    let several_agents = entries
        .windows(2)
        .any(|pair| matches!(pair, [a, b] if a.record.agent != b.record.agent));
    let headings = [
        Some("#"),
        Some("TIME"),
        several_agents.then_some("AGENT"),
        Some("TOOL"),
        Some("OUTCOME"),
        with_messages.then_some("MESSAGE"),
    ];
    let mut table = Table::new(&headings.into_iter().flatten().collect::<Vec<_>>());
    for entry in entries {
        let record = &entry.record;
        let style = match record.outcome.as_str() {
            "success" | "prepared" | "approved" => GOOD,
            "blocked" | "denied" | "failed" | "invalid" | "undelivered" => BAD,
            _ => WARN,
        };
        let cells = [
            Some(Cell::styled(FAINT, entry.sequence).right()),
            Some(Cell::styled(FAINT, ui::time(entry.at))),
            several_agents.then(|| Cell::plain(&record.agent)),
            Some(Cell::plain(
                record.tool.strip_suffix("_tool").unwrap_or(&record.tool),
            )),
            Some(Cell::styled(style, &record.outcome)),
            with_messages.then(|| Cell::plain(gist(entry))),
        ];
        table.row(cells.into_iter().flatten());
    }
    table
}

/// The start of the message on one line, and the transaction if that does not name it.
fn gist(entry: &AuditEntry) -> String {
    let detail = detail(entry);
    let message = text(&detail, "message")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    let mut gist = match message.char_indices().nth(MESSAGE_SHOWN) {
        Some((end, _)) => format!("{}…", &message[..end]),
        None => message,
    };
    if let Some(id) = entry
        .record
        .transaction_ids
        .first()
        .filter(|id| !gist.contains(*id))
    {
        gist = format!("{gist} {id}");
    }
    if let Some(request) = web_request(&entry.record.tool, &detail["params"]) {
        gist = format!("{request} {gist}");
    }
    gist.trim().to_owned()
}

/// The method, URL and start of the body of a call with these parameters, if it is a purchase.
pub(crate) fn web_request(tool: &str, params: &Value) -> Option<String> {
    x402::request_in_words(params).filter(|_| tool == X402_FETCH_TOOL)
}

pub(crate) fn detail(entry: &AuditEntry) -> Value {
    serde_json::from_str(&entry.record.detail).unwrap_or_default()
}

fn text<'a>(detail: &'a Value, key: &str) -> &'a str {
    detail.get(key).and_then(Value::as_str).unwrap_or_default()
}
