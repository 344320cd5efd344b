//! An audit entry as JSON, as CSV and in a table.

use hedera_agent_kit::jiff::Timestamp;
use hedera_agent_kit::store::AuditEntry;
use hedera_agent_kit::tool_names::X402_FETCH_TOOL;
use hedera_agent_kit::{Error, Result, x402};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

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
pub(crate) fn columns(entry: &AuditEntry) -> [String; COLUMNS.len()] {
    let record = entry.record.clone();
    let detail = detail(entry);
    [
        entry.sequence.to_string(),
        entry.at.to_string(),
        record.ledger,
        record.agent,
        text(&detail, "payer").to_owned(),
        record.tool,
        record.outcome,
        record.transaction_ids.join(" "),
        text(&detail, "message").to_owned(),
        text(&detail, "by").to_owned(),
        record.detail,
        entry.hash.clone(),
    ]
}

pub(crate) fn csv(rows: impl IntoIterator<Item = [String; COLUMNS.len()]>) -> Result<Vec<u8>> {
    // A spreadsheet would run such a cell as a formula.
    let as_text = |cell: String| {
        if cell.trim_start().starts_with(['=', '+', '-', '@']) {
            format!("'{cell}")
        } else {
            cell
        }
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer
            .write_record(row.map(|cell| as_text(ui::clean(&cell))))
            .map_err(|error| Error::msg(error.to_string()))?;
    }
    writer
        .into_inner()
        .map_err(|error| Error::msg(error.to_string()))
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

fn detail(entry: &AuditEntry) -> Value {
    serde_json::from_str(&entry.record.detail).unwrap_or_default()
}

fn text<'a>(detail: &'a Value, key: &str) -> &'a str {
    detail.get(key).and_then(Value::as_str).unwrap_or_default()
}
