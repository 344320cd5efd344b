//! The guard's own copy of the calls' tags. Those in the store have no MAC, and a repeat whose tag
//! was removed there would pay again.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;

use crate::journal::{CLAIM_ID_START, StoredPayment, order_tag};
use crate::store::{CallRow, Change, Holder, MAX_HOLDERS, Scope, TagQuery};

/// Beyond this many tags with a date, the older half is left to the store.
const MAX_DATED: usize = 1 << 17;
/// The length of a journal id, in hex digits.
const ID_DIGITS: usize = 25;
/// A row with any other id is known by its place in a list, counted from here.
const FIRST_OTHER: u128 = 1 << (4 * ID_DIGITS);

/// A keyed hash of a scope and a tag, and the id of a row that holds the tag. Bytes need no padding.
type Entry = ([u8; 8], Id);
type Id = [u8; 13];

#[derive(Default)]
pub(super) struct Tags {
    hasher: RandomState,
    /// Keys, call ids, orders, and the tags of open calls.
    lasting: BTreeSet<Entry>,
    /// The rest, each with its time in microseconds.
    dated: BTreeMap<Entry, i64>,
    other_ids: Vec<Arc<str>>,
    places: HashMap<Arc<str>, u128>,
}

impl Tags {
    /// Takes the tags that follow from a row whose MAC is right.
    pub(super) fn load(&mut self, row: &CallRow) {
        #[derive(Deserialize)]
        struct Claim {
            order: String,
        }
        let tags = if row.id.starts_with(CLAIM_ID_START) {
            let claim = serde_json::from_str::<Claim>(&row.document).into_iter();
            let tag = |it: Claim| (order_tag(&row.scope.payer, &it.order), Some(Timestamp::MAX));
            claim.map(tag).collect()
        } else {
            let stored = StoredPayment::from_row(row.clone());
            stored.map(|it| it.certain_tags()).unwrap_or_default()
        };
        self.change(&row.scope, &row.id, &tags);
    }

    /// Does what a store does with [`Change::tags`].
    pub(super) fn change(&mut self, scope: &Scope, id: &str, tags: &[(String, Option<Timestamp>)]) {
        for (tag, time) in tags {
            let entry = (self.hash(scope, tag), self.pack(id));
            self.lasting.remove(&entry);
            self.dated.remove(&entry);
            match *time {
                Some(time) if time == Timestamp::MAX => drop(self.lasting.insert(entry)),
                Some(time) => drop(self.dated.insert(entry, time.as_microsecond())),
                None => {}
            }
        }
    }

    /// Adds the holders of `queries` that the store has left out of `found`.
    pub(super) fn complete(&self, scope: &Scope, queries: &[TagQuery], found: &mut Vec<Holder>) {
        let listed: HashSet<_> = found.iter().map(|it| (&it.tag, &it.call)).collect();
        let mut hidden = Vec::new();
        for query in queries {
            for call in self.holders(scope, query).take(MAX_HOLDERS) {
                if !listed.contains(&(&query.0, &call)) {
                    let tag = query.0.clone();
                    hidden.push(Holder { tag, call });
                }
            }
        }
        found.append(&mut hidden);
    }

    /// Whether another call holds a tag of [`Change::unless_held`].
    pub(super) fn refuses(&self, row: &CallRow, change: &Change) -> bool {
        let queries = change.unless_held.iter();
        let mut holders = queries.flat_map(|query| self.holders(&row.scope, query));
        holders.any(|call| call != row.id && !change.except.contains(&call))
    }

    /// Whether the guard has had a claim with this id.
    pub(super) fn has_claim(&self, id: &str) -> bool {
        id.starts_with(CLAIM_ID_START) && self.places.contains_key(id)
    }

    /// Bounds the memory. A negative time is that of a row in flight, which stays.
    pub(super) fn thin(&mut self) {
        if self.dated.len() > MAX_DATED {
            let mut times: Vec<_> = self.dated.values().copied().collect();
            let oldest_kept = times.len() - MAX_DATED / 2;
            let cutoff = *times.select_nth_unstable(oldest_kept).1;
            self.dated.retain(|_, time| !(0..cutoff).contains(time));
        }
    }

    fn holders(&self, scope: &Scope, (tag, since): &TagQuery) -> impl Iterator<Item = String> {
        let (hash, since) = (self.hash(scope, tag), since.as_microsecond());
        let all = (hash, [0; 13])..=(hash, [u8::MAX; 13]);
        let dated = self.dated.range(all.clone()).rev();
        let dated = dated.filter_map(move |(entry, time)| (*time >= since).then_some(entry));
        let entries = self.lasting.range(all).rev().chain(dated);
        entries.map(|(_, id)| self.unpack(*id))
    }

    fn hash(&self, scope: &Scope, tag: &str) -> [u8; 8] {
        self.hasher.hash_one((scope, tag)).to_be_bytes()
    }

    fn pack(&mut self, id: &str) -> Id {
        let is_digit = |it: u8| matches!(it, b'0'..=b'9' | b'a'..=b'f');
        let is_plain = id.len() == ID_DIGITS && id.bytes().all(is_digit);
        let number = u128::from_str_radix(id, 16).ok().filter(|_| is_plain);
        let number = number.unwrap_or_else(|| {
            *self.places.entry(id.into()).or_insert_with_key(|id| {
                self.other_ids.push(id.clone());
                FIRST_OTHER + self.other_ids.len() as u128 - 1
            })
        });
        let [_, _, _, packed @ ..] = number.to_be_bytes();
        packed
    }

    fn unpack(&self, id: Id) -> String {
        let number = (id.into_iter()).fold(0, |sum, byte| sum << 8 | u128::from(byte));
        let place = number.checked_sub(FIRST_OTHER);
        match place.and_then(|it| self.other_ids.get(usize::try_from(it).ok()?)) {
            Some(other) => other.to_string(),
            None => format!("{number:0ID_DIGITS$x}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_old_dated_tags_are_dropped() {
        let (mut tags, id) = (Tags::default(), "0".repeat(24) + "a");
        let scope = Scope {
            ledger: "local".to_owned(),
            payer: "0.0.2".to_owned(),
            agent: String::new(),
        };
        let at = |second: i64| Timestamp::from_second(second).ok();
        let dated = (0..=MAX_DATED as i64).map(|it| (format!("same:{it}"), at(it)));
        let kept = [("key:k", Some(Timestamp::MAX)), ("overdue:r", at(-5))];
        let kept = kept.map(|(tag, time)| (tag.to_owned(), time));
        tags.change(&scope, &id, &dated.chain(kept).collect::<Vec<_>>());
        tags.thin();
        let holder = |tag: &str| tags.holders(&scope, &(tag.into(), Timestamp::MIN)).next();
        for tag in ["key:k", "overdue:r", "same:70000"] {
            assert_eq!(holder(tag).as_ref(), Some(&id), "{tag}");
        }
        assert_eq!(holder("same:60000"), None);
    }
}
