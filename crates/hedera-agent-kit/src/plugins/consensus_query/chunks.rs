//! Joining a topic's chunks into the messages that were sent.

use std::collections::BTreeMap;

use base64::prelude::*;
use hak_core::Result;
use serde_json::Value;

use crate::plugins::reading::{integer, lacks};

/// A topic's rows by sequence number.
#[derive(Default)]
pub(super) struct Rows(BTreeMap<u64, Value>);

/// The chunks of one message, by their number in it. It stands where its first chunk does, so
/// that it falls on exactly one page.
pub(super) struct Message<'a> {
    chunks: BTreeMap<u64, (u64, &'a Value)>,
    total: u64,
}

/// Which chunk a row is, and of how many.
fn part(row: &Value) -> (u64, u64) {
    let info = &row["chunk_info"];
    integer(&info["number"])
        .zip(integer(&info["total"]))
        .filter(|(_, total)| *total > 1)
        .unwrap_or((1, 1))
}

impl Rows {
    pub(super) fn add(&mut self, rows: Vec<Value>) -> Result<()> {
        for row in rows {
            self.0.insert(
                integer(&row["sequence_number"]).ok_or_else(|| lacks("sequence_number"))?,
                row,
            );
        }
        Ok(())
    }

    /// The lowest and highest sequence numbers.
    pub(super) fn span(&self) -> Option<(u64, u64)> {
        Some((*self.0.keys().next()?, *self.0.keys().next_back()?))
    }

    /// How many messages begin in these rows.
    pub(super) fn beginnings(&self) -> usize {
        self.0.values().filter(|row| part(row).0 == 1).count()
    }

    /// The messages, newest first.
    pub(super) fn messages(&self) -> Vec<Message<'_>> {
        let mut messages = Vec::new();
        let mut chunked = BTreeMap::new();
        for (&sequence, row) in &self.0 {
            let (number, total) = part(row);
            // With the payer in the key, nobody can splice a chunk into another's message.
            let key = (
                row["payer_account_id"].as_str(),
                row["chunk_info"]["initial_transaction_id"].to_string(),
                total,
            );
            let joined = (total > 1).then(|| {
                chunked.entry(key).or_insert_with(|| Message {
                    chunks: BTreeMap::new(),
                    total,
                })
            });
            match joined.filter(|message| !message.chunks.contains_key(&number)) {
                Some(message) => drop(message.chunks.insert(number, (sequence, row))),
                None => messages.push(Message {
                    chunks: [(number, (sequence, row))].into(),
                    total,
                }),
            }
        }
        messages.extend(chunked.into_values());
        messages.sort_by_key(|message| std::cmp::Reverse(message.sequence()));
        messages
    }
}

impl Message<'_> {
    pub(super) fn sequence(&self) -> u64 {
        self.chunks
            .values()
            .next()
            .map_or(0, |(sequence, _)| *sequence)
    }

    pub(super) fn is_whole(&self) -> bool {
        self.chunks.len() as u64 == self.total
    }

    /// The first chunk's row, holding the whole message: as text, or in base64 if it is not UTF-8.
    pub(super) fn to_row(&self) -> Result<Value> {
        let mut bytes = Vec::new();
        for (_, row) in self.chunks.values() {
            let chunk = row["message"]
                .as_str()
                .and_then(|text| BASE64_STANDARD.decode(text).ok());
            bytes.extend(chunk.ok_or_else(|| lacks("message"))?);
        }
        let mut row = self
            .chunks
            .values()
            .next()
            .map(|(_, row)| (*row).clone())
            .unwrap_or_default();
        match String::from_utf8(bytes) {
            Ok(text) => row["message"] = text.into(),
            Err(binary) => {
                row["message"] = BASE64_STANDARD.encode(binary.as_bytes()).into();
                row["encoding"] = "base64".into();
            }
        }
        if self.total > 1 {
            row["sequence_numbers"] = self
                .chunks
                .values()
                .map(|(sequence, _)| *sequence)
                .collect();
            row["complete"] = self.is_whole().into();
        }
        Ok(row)
    }
}
