//! The admin routes, under `/sandbox/v1`. Faults, lag and the rate limit never apply to them.

mod funding;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::controls::{Session, SnapshotId, Stats};
use crate::ledger::TINYBARS_PER_HBAR;
use crate::ledger::time::Nanos;
use crate::mirror::{Answer, Refusal, render};
use crate::{Error, genesis};

const DEFAULT_FUNDS: u64 = 10_000 * TINYBARS_PER_HBAR.unsigned_abs();

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Funds {
    tinybars: Option<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Span {
    seconds: Option<u64>,
    millis: Option<u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ExchangeRate {
    cents_per_hbar: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Prices {
    percent: u32,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Factor {
    multiplier: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Rate {
    per_second: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Switch {
    enabled: bool,
}

impl Span {
    fn nanos(&self) -> Answer<Nanos> {
        if self.seconds.is_none() && self.millis.is_none() {
            return Err(Refusal::bad_request("give `seconds` or `millis`"));
        }
        let millis = self
            .seconds
            .unwrap_or(0)
            .saturating_mul(1000)
            .saturating_add(self.millis.unwrap_or(0));
        Ok(millis
            .saturating_mul(1_000_000)
            .try_into()
            .unwrap_or(Nanos::MAX))
    }
}

pub(crate) fn answer(
    session: &mut Session,
    stats: &Stats,
    method: &str,
    path: &str,
    body: &[u8],
) -> Answer {
    let segments: Vec<_> = path.trim_end_matches('/').split('/').collect();
    match (method, &segments[..]) {
        ("GET", ["info"]) => Ok(json!({ "instanceId": session.instance_id() })),
        ("GET", ["stats"]) => Ok(json!(stats)),
        ("GET", ["accounts"]) => Ok(json!({ "accounts": genesis::accounts() })),
        ("POST", ["accounts"]) => Ok(json!(
            session.create_account(parse::<Funds>(body)?.tinybars.unwrap_or(DEFAULT_FUNDS))?
        )),
        ("GET", ["clock"]) => Ok(clock(session)),
        ("POST", ["clock", "advance"]) => {
            session.advance_clock(parse::<Span>(body)?.nanos()?)?;
            Ok(clock(session))
        }
        ("PUT", ["mirror-lag"]) => done(session.set_mirror_lag(parse::<Span>(body)?.nanos()?)),
        ("PUT", ["mirror-rate"]) => done(session.set_mirror_rate(parse::<Rate>(body)?.per_second)),
        ("PUT", ["consensus-delay"]) => {
            done(session.set_consensus_delay(parse::<Span>(body)?.nanos()?))
        }
        ("PUT", ["exchange-rate"]) => {
            done(session.set_exchange_rate(parse::<ExchangeRate>(body)?.cents_per_hbar))
        }
        ("PUT", ["prices"]) => done(session.set_prices(parse::<Prices>(body)?.percent)),
        ("PUT", ["congestion"]) => done(session.set_congestion(parse::<Factor>(body)?.multiplier)),
        ("PUT", ["high-volume"]) => {
            done(session.set_high_volume(parse::<Factor>(body)?.multiplier))
        }
        ("PUT", ["throttles"]) => {
            session.set_throttles(parse::<Switch>(body)?.enabled);
            Ok(json!({}))
        }
        ("PUT", ["quiescent"]) => {
            session.set_quiescent(parse::<Switch>(body)?.enabled);
            Ok(json!({}))
        }
        ("POST", ["mirror", "prune"]) => {
            session.prune_mirror();
            Ok(json!({}))
        }
        ("POST", ["nodes", node, "retire"]) => {
            done(session.retire_node(node.parse().map_err(|_| Refusal::invalid("node"))?))
        }
        ("POST", ["snapshots"]) => Ok(json!({ "snapshotId": session.snapshot()? })),
        ("POST", ["snapshots", id, "restore"]) => {
            session.restore(SnapshotId(
                id.parse().map_err(|_| Refusal::invalid("snapshotId"))?,
            ))?;
            Ok(json!({ "instanceId": session.instance_id() }))
        }
        ("POST", ["faults"]) => done(session.inject(parse(body)?)),
        ("DELETE", ["faults"]) => {
            session.clear_faults();
            Ok(json!({}))
        }
        _ => Err(Refusal::not_found()),
    }
}

fn clock(session: &Session) -> Value {
    json!({ "now": render::time(session.now) })
}

fn done(result: Result<(), Error>) -> Answer {
    result?;
    Ok(json!({}))
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Answer<T> {
    let body = if body.is_empty() { b"{}" } else { body };
    serde_json::from_slice(body).map_err(|error| Refusal::bad_request(error.to_string()))
}
