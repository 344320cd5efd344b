//! Spends, and sums over any window at a cost that does not depend on how many it holds.
//!
//! Spends that differ only in id, time, amount and recipient form a series. Time is cut into
//! buckets, and each bucket in which a series has spends keeps its running total: all that it
//! settled up to the bucket's end. A window holds the latest running total, less the one before
//! the bucket in which the window starts, less that bucket's spends before the start. Changing a
//! spend updates its bucket and the later ones, which are few because spends settle in seconds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use alloy_primitives::U256;
use hak_types::store::{Meter, Recipients, Scope, Shares, Spend, Usage};
use jiff::Timestamp;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, Result, Row, ToSql, params};

use super::connection::run;
use crate::columns::{micros, timestamp};

/// The start of the bucket that holds a time. Its length, about 4 seconds, is part of the format.
fn bucket_of(at: i64) -> i64 {
    at >> 22 << 22
}

/// A sum of amounts. It is wider than they are because a sum that saturated could not be undone
/// exactly. The arithmetic of `U256` wraps, so a decrease is added like an increase.
#[derive(Clone, Copy, Default)]
struct Sum(U256);

impl ToSql for Sum {
    fn to_sql(&self, column: Assign) -> Result<()> {
        self.0.to_be_bytes_trimmed_vec().to_sql(column)
    }
}

/// From a total (big-endian bytes) or from one amount (decimal text).
impl FromSql for Sum {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        match value {
            ValueRef::Blob(bytes) => U256::try_from_be_slice(bytes),
            text => text.as_str()?.parse::<u128>().ok().map(U256::from),
        }
        .map(Self)
        .ok_or(FromSqlError::InvalidType)
    }
}

/// A spend's series, time and amount, and whether it is held.
type Stored = (i64, i64, Sum, bool);

/// What some spends add to the totals.
#[derive(Default)]
struct Additions {
    /// By series.
    held: BTreeMap<i64, U256>,
    /// By series and bucket.
    settled: BTreeMap<(i64, i64), U256>,
}

impl Additions {
    fn add(&mut self, (series, at, Sum(amount), held): Stored) {
        let sum = match held {
            true => self.held.entry(series).or_default(),
            false => self.settled.entry((series, bucket_of(at))).or_default(),
        };
        *sum = sum.wrapping_add(amount);
    }

    fn write(mut self, db: &Connection) -> Result<()> {
        self.held.retain(|_, more| !more.is_zero());
        self.settled.retain(|_, more| !more.is_zero());
        for (series, more) in self.held {
            let Sum(held) = db
                .prepare_cached("SELECT held FROM series WHERE id = ?")?
                .query_row([series], |row| row.get(0))?;
            let values = params![Sum(held.wrapping_add(more)), series];
            run(db, "UPDATE series SET held = ? WHERE id = ?", values)?;
        }
        for ((series, bucket), more) in self.settled {
            let mut totals: Vec<(i64, Sum)> = db
                .prepare_cached("SELECT start, running FROM totals WHERE series = ? AND start > ?")?
                .query_map([series, bucket], |row| row.try_into())?
                .collect::<Result<_>>()?;
            totals.push((bucket, Sum(running_total(db, series, bucket)?)));
            for (start, Sum(running)) in totals {
                let values = params![series, start, Sum(running.wrapping_add(more))];
                run(db, "INSERT OR REPLACE INTO totals VALUES (?, ?, ?)", values)?;
            }
        }
        Ok(())
    }
}

pub(super) fn put(db: &Connection, spends: &[Spend], now: Timestamp) -> Result<()> {
    let mut additions = Additions::default();
    for spend in spends {
        let stored: Option<Stored> = db
            .prepare_cached("SELECT series, at, amount, held FROM spends WHERE id = ?")?
            .query_row([&spend.id], |row| row.try_into())
            .optional()?;
        if let Some((series, at, Sum(amount), held)) = stored {
            additions.add((series, at, Sum(amount.wrapping_neg()), held));
        }
        if spend.amount == 0 {
            run(db, "DELETE FROM spends WHERE id = ?", [&spend.id])?;
            continue;
        }
        let (series, at) = match stored {
            Some((series, at, ..)) => (series, at),
            None => (series_of(db, spend)?, micros(now)),
        };
        let amount = spend.amount.to_string();
        run(
            db,
            "INSERT INTO spends (id, series, at, amount, held, recipient) VALUES (?, ?, ?, ?, ?, ?)
             ON CONFLICT (id) DO UPDATE SET amount = excluded.amount, held = excluded.held",
            params![spend.id, series, at, amount, spend.held, spend.recipient],
        )?;
        additions.add((series, at, Sum(U256::from(spend.amount)), spend.held));
    }
    additions.write(db)
}

fn series_of(db: &Connection, spend: &Spend) -> Result<i64> {
    let Spend {
        scope,
        measure,
        tool,
        ..
    } = spend;
    let names: [&str; 5] = [&scope.ledger, &scope.payer, measure, &scope.agent, tool];
    let found = db
        .prepare_cached(
            "SELECT id FROM series WHERE (ledger, payer, measure, agent, tool) = (?, ?, ?, ?, ?)",
        )?
        .query_row(names, |row| row.get(0))
        .optional()?;
    found.map(Ok).unwrap_or_else(|| {
        db.prepare_cached(
            "INSERT INTO series (ledger, payer, measure, agent, tool) VALUES (?, ?, ?, ?, ?)",
        )?
        .insert(names)
    })
}

/// The series that `meter` counts, each with what it holds.
fn counted(db: &Connection, meter: &Meter) -> Result<Vec<(i64, Sum)>> {
    let mut select = db.prepare_cached(
        "SELECT id, tool, held FROM series
         WHERE ledger = ?1 AND payer = ?2 AND measure = ?3 AND (?4 IS NULL OR agent = ?4)",
    )?;
    let mut counted = Vec::new();
    for measure in meter.measures.iter().collect::<BTreeSet<_>>() {
        let values = params![meter.ledger, meter.payer, measure, meter.agent];
        for series in select.query_map(values, |row| <(i64, String, Sum)>::try_from(row))? {
            let (series, tool, held) = series?;
            if meter.tools.as_ref().is_none_or(|it| it.contains(&tool)) {
                counted.push((series, held));
            }
        }
    }
    Ok(counted)
}

pub(super) fn usage(db: &Connection, meter: &Meter, now: Timestamp) -> Result<Usage> {
    let (start, mut usage) = (micros(meter.window.start(now)), Usage::default());
    for (series, Sum(held)) in counted(db, meter)? {
        usage = usage.plus(Usage {
            spent: settled_since(db, series, start)?.saturating_to(),
            held: held.saturating_to(),
        });
    }
    Ok(usage)
}

/// Recipients have no running totals: each one's spends in the window lie together in an index.
pub(super) fn shares(
    db: &Connection,
    meter: &Meter,
    recipients: &Recipients,
    now: Timestamp,
) -> Result<Shares> {
    let (start, mut shares) = (micros(meter.window.start(now)), Shares::new());
    let (condition, wanted) = match recipients {
        Recipients::Named(names) => (
            "recipient = ?3",
            names.iter().map(|name| (name, None)).collect(),
        ),
        Recipients::Between(first, end) => (
            "recipient >= ?3 AND recipient < ?4",
            vec![(first, Some(end))],
        ),
    };
    let mut select = db.prepare_cached(&format!(
        "SELECT recipient, amount, held FROM spends INDEXED BY spends_by_recipient
         WHERE series = ?1 AND {condition} AND iif(held, 9223372036854775807, at) >= ?2"
    ))?;
    for (series, _) in counted(db, meter)? {
        for (name, end) in &wanted {
            let mut rows = match end {
                Some(end) => select.query(params![series, start, name, end])?,
                None => select.query(params![series, start, name])?,
            };
            while let Some(row) = rows.next()? {
                let (name, Sum(amount), held) = <(String, Sum, bool)>::try_from(row)?;
                let share = shares.entry(name).or_default();
                let sum = if held {
                    &mut share.held
                } else {
                    &mut share.spent
                };
                *sum = sum.saturating_add(amount.saturating_to());
            }
        }
    }
    Ok(shares)
}

fn settled_since(db: &Connection, series: i64, start: i64) -> Result<U256> {
    let bucket = bucket_of(start);
    let mut before = running_total(db, series, bucket - 1)?;
    let mut select = db.prepare_cached(
        "SELECT amount FROM spends WHERE NOT held AND series = ? AND at >= ? AND at < ?",
    )?;
    for amount in select.query_map([series, bucket, start], |row| row.get::<_, Sum>(0))? {
        before = before.wrapping_add(amount?.0);
    }
    Ok(running_total(db, series, i64::MAX)?.wrapping_sub(before))
}

/// What the series settled in the buckets that start at or before `at`.
fn running_total(db: &Connection, series: i64, at: i64) -> Result<U256> {
    let total: Option<Sum> = db
        .prepare_cached(
            "SELECT running FROM totals WHERE series = ? AND start <= ? ORDER BY start DESC LIMIT 1",
        )?
        .query_row([series, at], |row| row.get(0))
        .optional()?;
    Ok(total.unwrap_or_default().0)
}

/// Recomputes every total in one pass over the spends.
pub(super) fn rebuild(db: &Connection) -> Result<()> {
    db.execute_batch("DELETE FROM totals; UPDATE series SET held = x'';")?;
    let mut additions = Additions::default();
    let mut select = db.prepare("SELECT series, at, amount, held FROM spends")?;
    for spend in select.query_map([], |row| row.try_into())? {
        additions.add(spend?);
    }
    additions.write(db)
}

/// The spends whose ids begin with `call` and a slash, which `0` follows in ASCII.
pub(super) fn spends(db: &Connection, call: &str) -> Result<Vec<(Spend, Timestamp)>> {
    let spend = |row: &Row| {
        let spend = Spend {
            id: row.get(0)?,
            scope: Arc::new(Scope {
                ledger: row.get(4)?,
                payer: row.get(5)?,
                agent: row.get(6)?,
            }),
            tool: row.get::<_, String>(7)?.into(),
            measure: row.get::<_, String>(8)?.into(),
            recipient: row.get(9)?,
            amount: row.get::<_, String>(2)?.parse().unwrap_or(u128::MAX),
            held: row.get(3)?,
        };
        Ok((spend, timestamp(row.get(1)?)))
    };
    db.prepare_cached(
        "SELECT f.id, at, amount, f.held, ledger, payer, agent, tool, measure, recipient
         FROM spends f JOIN series s ON s.id = f.series WHERE f.id >= ?1 || '/' AND f.id < ?1 || '0' ORDER BY f.id",
    )?
    .query_map([call], spend)?
    .collect()
}
