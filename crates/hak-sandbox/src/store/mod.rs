//! Ordered tables of protobuf rows, in memory or in SQLite, with nested rollback.
//!
//! Nothing is cached between operations, so opening costs the same at any size and several
//! processes can share a file. A storage failure is remembered instead of returned: reads then
//! find nothing, and [`State::transact`] discards the work and reports it.

mod key;
mod memory;
mod sqlite;
mod table;

use std::cell::RefCell;
use std::ops::RangeInclusive;
use std::path::Path;

use prost::Message;

pub(crate) use key::StoreKey;
pub(crate) use sqlite::remove_files;
pub(crate) use table::{Space, Table};

use crate::Error;

type Entry = (Vec<u8>, Vec<u8>);
type Stored<T> = Result<T, String>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    Ascending,
    Descending,
}

trait Backend: Send {
    /// Excludes every other process until `commit` or `abort`.
    fn begin(&mut self) -> Stored<()>;
    fn commit(&mut self) -> Stored<()>;
    /// Returns whether that undid the writes since `begin`.
    fn abort(&mut self) -> bool;
    fn get(&self, space: u8, key: &[u8]) -> Stored<Option<Vec<u8>>>;
    /// Writes or removes a value, and returns the one before.
    fn swap(&mut self, space: u8, key: &[u8], value: Option<Vec<u8>>) -> Stored<Option<Vec<u8>>>;
    /// The first `limit` entries from `low` to `high`, both included.
    fn page(
        &self,
        space: u8,
        low: &[u8],
        high: &[u8],
        order: Order,
        limit: u32,
    ) -> Stored<Vec<Entry>>;
    fn clear(&mut self) -> Stored<()>;
}

/// What a row held before a write.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct Change {
    #[prost(uint32, tag = "1")]
    space: u32,
    #[prost(bytes, tag = "2")]
    key: Vec<u8>,
    #[prost(bytes, optional, tag = "3")]
    before: Option<Vec<u8>>,
}

/// A point to which [`State::rollback`] returns.
#[derive(Clone, Copy)]
pub(crate) struct Savepoint(usize);

pub(crate) struct State {
    backend: Box<dyn Backend>,
    journal: Vec<Change>,
    failure: RefCell<Option<String>>,
}

impl State {
    pub(crate) fn in_memory() -> Self {
        Self::new(Box::<memory::Memory>::default())
    }

    pub(crate) fn on_disk(dir: &Path) -> Result<Self, Error> {
        Ok(Self::new(Box::new(sqlite::Sqlite::open(dir)?)))
    }

    fn new(backend: Box<dyn Backend>) -> Self {
        Self {
            backend,
            journal: Vec::new(),
            failure: RefCell::default(),
        }
    }

    /// Runs `work` alone and stores all of its writes or none, even if it panics.
    pub(crate) fn transact<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Result<T, Error> {
        self.backend.begin().map_err(Error::Storage)?;
        let mut open = Open {
            state: self,
            committed: false,
        };
        let result = work(open.state);
        if let Some(failure) = open.state.failure.take() {
            return Err(Error::Storage(failure));
        }
        open.state.backend.commit().map_err(Error::Storage)?;
        open.committed = true;
        Ok(result)
    }

    pub(crate) fn get<K: StoreKey, V: Message + Default>(
        &self,
        table: Table<K, V>,
        key: K,
    ) -> Option<V> {
        let bytes = self.noting(self.backend.get(table.space(), &key.to_bytes()))??;
        self.decode(&bytes)
    }

    pub(crate) fn put<K: StoreKey, V: Message>(&mut self, table: Table<K, V>, key: K, value: &V) {
        self.write(table.space(), key.to_bytes(), Some(value.encode_to_vec()));
    }

    pub(crate) fn remove<K: StoreKey, V>(&mut self, table: Table<K, V>, key: K) {
        self.write(table.space(), key.to_bytes(), None);
    }

    /// The rows of a range of keys, read as they are consumed.
    pub(crate) fn scan<K: StoreKey, V: Message + Default>(
        &self,
        table: Table<K, V>,
        range: RangeInclusive<K>,
        order: Order,
    ) -> impl Iterator<Item = (K, V)> + use<'_, K, V> {
        self.rows(
            table,
            range.start().to_bytes(),
            range.end().to_bytes(),
            order,
        )
    }

    /// The rows whose keys start with the columns of `prefix`, in ascending order.
    pub(crate) fn under<P: StoreKey, K: StoreKey, V: Message + Default>(
        &self,
        table: Table<K, V>,
        prefix: P,
    ) -> impl Iterator<Item = (K, V)> + use<'_, P, K, V> {
        let low = prefix.to_bytes();
        let high = [&low[..], &key::AFTER_ANY_SUFFIX].concat();
        self.rows(table, low, high, Order::Ascending)
    }

    pub(crate) fn savepoint(&self) -> Savepoint {
        Savepoint(self.journal.len())
    }

    pub(crate) fn rollback(&mut self, to: Savepoint) {
        for change in self
            .journal
            .split_off(to.0.min(self.journal.len()))
            .into_iter()
            .rev()
        {
            let result = self
                .backend
                .swap(change.space as u8, &change.key, change.before);
            self.noting(result);
        }
    }

    /// Runs `work` and undoes whatever it wrote.
    pub(crate) fn rehearse<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.savepoint();
        let result = work(self);
        self.rollback(start);
        result
    }

    /// What [`State::revert`] needs, in a later operation, to undo the writes since a savepoint.
    pub(crate) fn changes_since(&self, start: Savepoint) -> Vec<Change> {
        self.journal.get(start.0..).unwrap_or_default().to_vec()
    }

    pub(crate) fn revert(&mut self, changes: Vec<Change>) {
        for change in changes.into_iter().rev() {
            self.write(change.space as u8, change.key, change.before);
        }
    }

    /// Empties every table. No savepoint undoes this.
    pub(crate) fn clear(&mut self) {
        let result = self.backend.clear();
        self.noting(result);
    }

    fn write(&mut self, space: u8, key: Vec<u8>, value: Option<Vec<u8>>) {
        let result = self.backend.swap(space, &key, value);
        if let Some(before) = self.noting(result) {
            self.journal.push(Change {
                space: space.into(),
                key,
                before,
            });
        }
    }

    fn rows<K: StoreKey, V: Message + Default>(
        &self,
        table: Table<K, V>,
        mut low: Vec<u8>,
        mut high: Vec<u8>,
        order: Order,
    ) -> impl Iterator<Item = (K, V)> + use<'_, K, V> {
        // Most scans want a row or two, so pages start small. Each starts on the last one's end.
        let (mut limit, mut repeated, mut more) = (4, 0, low <= high);
        let pages = std::iter::from_fn(move || {
            if !more {
                return None;
            }
            let page = self.noting(self.backend.page(table.space(), &low, &high, order, limit))?;
            more = page.len() == limit as usize;
            limit = (limit * 4).min(256);
            let resume = if order == Order::Ascending {
                &mut low
            } else {
                &mut high
            };
            resume.clone_from(&page.last()?.0);
            Some(page.into_iter().skip(std::mem::replace(&mut repeated, 1)))
        });
        pages.flatten().map_while(|(key, value)| {
            let key = self.noting(K::read(&mut &key[..]).ok_or("a stored key is damaged"))?;
            Some((key, self.decode(&value)?))
        })
    }

    fn decode<V: Message + Default>(&self, bytes: &[u8]) -> Option<V> {
        self.noting(V::decode(bytes))
    }

    fn noting<T>(&self, result: Result<T, impl ToString>) -> Option<T> {
        result
            .map_err(|failure| {
                self.failure
                    .borrow_mut()
                    .get_or_insert_with(|| failure.to_string());
            })
            .ok()
    }
}

/// An open transaction, which is undone unless it was committed.
struct Open<'a> {
    state: &'a mut State,
    committed: bool,
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        if !self.committed && !self.state.backend.abort() {
            self.state.rollback(Savepoint(0));
        }
        self.state.journal.clear();
        self.state.failure.take();
    }
}
