//! A block is two seconds of the clock, whether or not anything happened in them. So the newest
//! block's end always tells a client how far the mirror has got. On a quiescent network it stops
//! at the last transaction.

use std::ops::RangeInclusive;

use prost::Message;
use serde_json::{Value, json};
use sha2::{Digest, Sha384};

use super::request::{self, Request};
use super::{Answer, Refusal, Route, render};
use crate::ledger::settings::Settings;
use crate::ledger::time::{Nanos, SECOND};
use crate::ledger::transaction::TRANSACTIONS;
use crate::pb::transaction_record::Body;
use crate::services::network::API_VERSION;
use crate::store::{Order, State};

pub(super) const ROUTES: &[Route] = &[
    Route::get("blocks", "block.number limit order timestamp", list),
    Route::get("blocks/{}", "", one),
];

const BLOCK_TIME: Nanos = 2 * SECOND;

impl State {
    pub(crate) fn block_at(&self, time: Nanos) -> i64 {
        time.saturating_sub(self.counters().genesis).max(0) / BLOCK_TIME
    }

    pub(crate) fn block_start(&self, number: i64) -> Nanos {
        self.counters().genesis + number * BLOCK_TIME
    }

    /// It starts with the block's number, so a block can be found by its hash without an index.
    pub(crate) fn block_hash(&self, number: i64) -> Vec<u8> {
        let digest = Sha384::new()
            .chain_update(self.counters().genesis.to_be_bytes())
            .chain_update(number.to_be_bytes());
        number
            .to_be_bytes()
            .into_iter()
            .chain(digest.finalize())
            .take(Sha384::output_size())
            .collect()
    }
}

/// The end of the newest block, on a mirror that has imported everything up to `now`.
pub(super) fn head(state: &State, settings: &Settings, now: Nanos) -> Nanos {
    let Some(since) = settings.quiescent_since else {
        return now;
    };
    let newest = state.scan(TRANSACTIONS, 0..=now, Order::Descending).next();
    let newest = newest.map_or(0, |(time, _)| time);
    newest.max(since).max(settings.history_start).min(now)
}

/// The numbers of the blocks that the mirror has.
fn kept(request: &Request) -> RangeInclusive<i64> {
    let last = request.state.block_at(request.now);
    if request.history_start > request.now {
        return last + 1..=last;
    }
    request.state.block_at(request.history_start)..=last
}

fn list(request: &mut Request) -> Answer {
    let page = request.page(["block.number"], Order::Descending)?;
    let (times, wanted) = (request.filter("timestamp")?.range(), page.range());
    let (oldest, newest) = kept(request).into_inner();
    let block_at = |time: &Nanos| request.state.block_at(*time);
    let first = block_at(times.start()).max(oldest).max(*wanted.start());
    let last = block_at(times.end()).min(newest).min(*wanted.end());
    let numbers = (first..=last).map(|number| {
        if page.order == Order::Ascending {
            number
        } else {
            last - (number - first)
        }
    });
    Ok(page.list(
        "blocks",
        numbers.map(|number| ([number], ())),
        |[number], ()| Some(show(request, number)),
    ))
}

fn one(request: &mut Request) -> Answer {
    let number = request.argument(0, "hashOrNumber", |text| {
        let Some(hash) = hex::decode(text.trim_start_matches("0x"))
            .ok()
            .filter(|hash| matches!(hash.len(), 32 | 48))
        else {
            return request::number(text).map(Some);
        };
        let number = i64::from_be_bytes(*hash.first_chunk()?);
        Some(
            request
                .state
                .block_hash(number)
                .starts_with(&hash)
                .then_some(number),
        )
    })?;
    let number = number.filter(|number| kept(request).contains(number));
    Ok(show(request, number.ok_or_else(Refusal::not_found)?))
}

fn show(request: &Request, number: i64) -> Value {
    let start = request.state.block_start(number);
    let (from, to) = (
        start.max(request.history_start).min(request.now),
        (start + BLOCK_TIME - 1).min(request.now),
    );
    let (mut count, mut size, mut gas_used) = (0, 0, 0);
    for (_, transaction) in request
        .state
        .scan(TRANSACTIONS, from..=to, Order::Ascending)
    {
        count += 1;
        size += transaction.encoded_len();
        if let Some(Body::ContractCallResult(result) | Body::ContractCreateResult(result)) =
            transaction.record.body
        {
            gas_used += result.gas_used;
        }
    }
    let (major, minor, patch) = API_VERSION;
    json!({
        "count": count,
        "gas_used": gas_used,
        "hapi_version": format!("{major}.{minor}.{patch}"),
        "hash": render::hex(request.state.block_hash(number)),
        "logs_bloom": null,
        "name": format!("{}.rcd.gz", render::time(start)),
        "number": number,
        "previous_hash": render::hex(request.state.block_hash(number - 1)),
        "size": size,
        "timestamp": { "from": render::time(from), "to": render::time(to) },
    })
}
