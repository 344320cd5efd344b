//! Spends, and sums over any window at a cost that does not depend on how many there are.
//!
//! A window holds all that a series has settled, less what it settled before the window's start.
//! To find the latter, time is cut into buckets at four levels, each inside one of the next.
//! A bucket that has spends keeps a running total from the start of the bucket around it, so
//! "everything before this instant" is one look-up a level, plus the spends of part of one
//! smallest bucket. Changing a spend, however old, touches at most 128 buckets a level (and at
//! the top, one for each 38 hours since).

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use alloy_primitives::U256;
use hak_core::jiff::Timestamp;
use hak_core::store::{Meter, Spend, Usage};
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OptionalExtension, Result, ToSql, params};

use super::write::run;
use crate::columns::micros;

/// Part of the file's format. Buckets last 65 ms, 8 s, 18 min and 38 h.
const LEVELS: [Level; 4] = [
    Level {
        bits: 16,
        outer_bits: 23,
    },
    Level {
        bits: 23,
        outer_bits: 30,
    },
    Level {
        bits: 30,
        outer_bits: 37,
    },
    Level {
        bits: 37,
        outer_bits: 62,
    },
];

/// How many buckets a rebuild gathers before it writes them.
const REBUILT_AT_ONCE: usize = 10_000;

/// Buckets of `2^bits` microseconds inside ones of `2^outer_bits`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Level {
    bits: u8,
    outer_bits: u8,
}

impl Level {
    fn start(self, at: i64) -> i64 {
        at >> self.bits << self.bits
    }

    fn outer_start(self, at: i64) -> i64 {
        at >> self.outer_bits << self.outer_bits
    }

    fn outer_end(self, at: i64) -> i64 {
        at | ((1 << self.outer_bits) - 1)
    }
}

/// A sum of amounts. It is wider than they are because a sum that saturated could not be undone
/// exactly. Its arithmetic wraps, so a decrease is added like an increase.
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

/// What a spend adds to the held and the settled total.
fn shares(amount: U256, held: bool) -> (U256, U256) {
    if held {
        (amount, U256::ZERO)
    } else {
        (U256::ZERO, amount)
    }
}

/// What spends have added to the totals since those were last written. The spends of a batch
/// mostly share their series and buckets, so each is written once.
#[derive(Default)]
pub(super) struct Unwritten<'a> {
    /// The series that have been looked up, by their names.
    found: BTreeMap<[&'a str; 5], i64>,
    series: BTreeMap<i64, (U256, U256)>,
    buckets: BTreeMap<(i64, Level, i64), U256>,
}

impl Unwritten<'_> {
    fn add(&mut self, series: i64, at: i64, more_held: U256, more_spent: U256) {
        let (held, spent) = self.series.entry(series).or_default();
        (*held, *spent) = (held.wrapping_add(more_held), spent.wrapping_add(more_spent));
        if !more_spent.is_zero() {
            for level in LEVELS {
                let bucket = self
                    .buckets
                    .entry((series, level, level.start(at)))
                    .or_default();
                *bucket = bucket.wrapping_add(more_spent);
            }
        }
    }

    /// Must come before [`usage`], and before the transaction commits.
    pub(super) fn write(&mut self, db: &Connection) -> Result<()> {
        while let Some((series, (held, spent))) = self.series.pop_first() {
            add_to_series(db, series, held, spent)?;
        }
        while let Some(((series, level, start), more)) = self.buckets.pop_first() {
            add_to_buckets(db, series, level, start, more)?;
        }
        Ok(())
    }
}

pub(super) fn put<'a>(
    db: &Connection,
    spend: &'a Spend,
    now: Timestamp,
    totals: &mut Unwritten<'a>,
) -> Result<()> {
    let stored: Option<(i64, i64, Sum, bool)> = db
        .prepare_cached("SELECT series, at, amount, held FROM spends WHERE id = ?")?
        .query_row([&spend.id], |row| row.try_into())
        .optional()?;
    let (series, at, (was_held, was_spent)) = match stored {
        Some((series, at, amount, held)) => (series, at, shares(amount.0, held)),
        None if spend.amount == 0 => return Ok(()),
        None => (
            series_of(db, spend, totals)?,
            micros(now),
            Default::default(),
        ),
    };
    let (held, spent) = shares(U256::from(spend.amount), spend.held);
    let (more_held, more_spent) = (held.wrapping_sub(was_held), spent.wrapping_sub(was_spent));
    if more_held.is_zero() && more_spent.is_zero() {
        return Ok(());
    }
    match spend.amount {
        0 => run(db, "DELETE FROM spends WHERE id = ?", [&spend.id])?,
        amount if stored.is_some() => run(
            db,
            "UPDATE spends SET amount = ?, held = ? WHERE id = ?",
            params![amount.to_string(), spend.held, spend.id],
        )?,
        amount => run(
            db,
            "INSERT INTO spends VALUES (?, ?, ?, ?, ?)",
            params![spend.id, series, at, amount.to_string(), spend.held],
        )?,
    };
    totals.add(series, at, more_held, more_spent);
    Ok(())
}

fn series_of<'a>(db: &Connection, spend: &'a Spend, totals: &mut Unwritten<'a>) -> Result<i64> {
    let Spend {
        scope,
        measure,
        tool,
        ..
    } = spend;
    let names: [&str; 5] = [&scope.ledger, &scope.payer, measure, &scope.agent, tool];
    Ok(match totals.found.entry(names) {
        Entry::Occupied(series) => *series.get(),
        Entry::Vacant(place) => *place.insert(series_named(db, names)?),
    })
}

fn series_named(db: &Connection, names: [&str; 5]) -> Result<i64> {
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

fn add_to_series(db: &Connection, series: i64, more_held: U256, more_spent: U256) -> Result<()> {
    let (Sum(held), Sum(spent)) = db
        .prepare_cached("SELECT held, spent FROM series WHERE id = ?")?
        .query_row([series], |row| row.try_into())?;
    let values = params![
        Sum(held.wrapping_add(more_held)),
        Sum(spent.wrapping_add(more_spent)),
        series
    ];
    run(
        db,
        "UPDATE series SET held = ?, spent = ? WHERE id = ?",
        values,
    )
    .map(drop)
}

/// Adds to the bucket that holds `at`, and to the later ones in the same outer bucket.
fn add_to_buckets(db: &Connection, series: i64, level: Level, at: i64, more: U256) -> Result<()> {
    let own = level.start(at);
    let mut own_running = U256::ZERO;
    let mut later = Vec::new();
    let mut newest_first = db.prepare_cached(
        "SELECT start, running FROM totals WHERE series = ? AND level = ? AND start BETWEEN ? AND ?
         ORDER BY start DESC",
    )?;
    let values = params![
        series,
        level.bits,
        level.outer_start(at),
        level.outer_end(at)
    ];
    for bucket in newest_first.query_map(values, |row| <(i64, Sum)>::try_from(row))? {
        let (start, Sum(running)) = bucket?;
        if start <= own {
            // A bucket that is new carries on from the one before it.
            own_running = running;
            break;
        }
        later.push((start, running));
    }
    later.push((own, own_running));
    later.into_iter().try_for_each(|(start, running)| {
        put_bucket(db, series, level, start, running.wrapping_add(more))
    })
}

fn put_bucket(db: &Connection, series: i64, level: Level, start: i64, running: U256) -> Result<()> {
    let values = params![series, level.bits, start, Sum(running)];
    run(
        db,
        "INSERT OR REPLACE INTO totals VALUES (?, ?, ?, ?)",
        values,
    )
    .map(drop)
}

pub(super) fn usage(db: &Connection, meter: &Meter, now: Timestamp) -> Result<Usage> {
    let start = micros(meter.window.start(now));
    let mut select = db.prepare_cached(
        "SELECT id, tool, held, spent FROM series
         WHERE ledger = ?1 AND payer = ?2 AND measure = ?3 AND (?4 IS NULL OR agent = ?4)",
    )?;
    let just_before = in_last_bucket_before(db, start)?;
    let mut usage = Usage::default();
    for measure in meter.measures.iter().collect::<BTreeSet<_>>() {
        let values = params![meter.ledger, meter.payer, measure, meter.agent];
        for series in select.query_map(values, |row| <(i64, String, Sum, Sum)>::try_from(row))? {
            let (id, tool, Sum(held), Sum(spent)) = series?;
            if meter
                .tools
                .as_ref()
                .is_none_or(|tools| tools.contains(&tool))
            {
                let in_window = spent
                    .wrapping_sub(in_buckets_before(db, id, start)?)
                    .wrapping_sub(just_before.get(&id).copied().unwrap_or_default());
                usage.held = usage.held.saturating_add(held.saturating_to());
                usage.spent = usage.spent.saturating_add(in_window.saturating_to());
            }
        }
    }
    Ok(usage)
}

/// What the series settled in the buckets that end before `at`.
fn in_buckets_before(db: &Connection, series: i64, at: i64) -> Result<U256> {
    let mut sum = U256::ZERO;
    let mut previous = db.prepare_cached(
        "SELECT running FROM totals WHERE series = ? AND level = ? AND start >= ? AND start < ?
         ORDER BY start DESC LIMIT 1",
    )?;
    for level in LEVELS {
        let values = params![series, level.bits, level.outer_start(at), level.start(at)];
        let Sum(running) = previous
            .query_row(values, |row| row.get(0))
            .optional()?
            .unwrap_or_default();
        sum = sum.wrapping_add(running);
    }
    Ok(sum)
}

/// What each series settled before `at`, in the smallest bucket that holds it.
fn in_last_bucket_before(db: &Connection, at: i64) -> Result<BTreeMap<i64, U256>> {
    let mut sums = BTreeMap::<_, U256>::new();
    let mut select = db.prepare_cached(
        "SELECT series, amount FROM spends WHERE NOT held AND at >= ? AND at < ?",
    )?;
    for spend in select.query_map([LEVELS[0].start(at), at], |row| row.try_into())? {
        let (series, Sum(amount)) = spend?;
        let sum = sums.entry(series).or_default();
        *sum = sum.wrapping_add(amount);
    }
    Ok(sums)
}

/// Recomputes every total in one pass over the spends.
pub(super) fn rebuild(db: &Connection) -> Result<()> {
    db.execute_batch("DELETE FROM totals; UPDATE series SET held = x'', spent = x'';")?;
    let mut holds = db.prepare("SELECT series, amount FROM spends WHERE held")?;
    for hold in holds.query_map([], |row| row.try_into())? {
        let (series, Sum(amount)) = hold?;
        add_to_series(db, series, amount, U256::ZERO)?;
    }
    let mut select =
        db.prepare("SELECT series, at, amount FROM spends WHERE NOT held ORDER BY at")?;
    let mut totals = Unwritten::default();
    for spend in select.query_map([], |row| row.try_into())? {
        let (series, at, Sum(amount)) = spend?;
        totals.add(series, at, U256::ZERO, amount);
        if totals.buckets.len() >= REBUILT_AT_ONCE {
            totals.write(db)?;
        }
    }
    totals.write(db)
}
