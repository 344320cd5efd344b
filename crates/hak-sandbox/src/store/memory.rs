use std::collections::BTreeMap;
use std::ops::Bound::Included;

use super::{Backend, Entry, Order, Stored};

type Rows = BTreeMap<Box<[u8]>, Box<[u8]>>;

/// A tree for each table, so that a long history does not slow the reading of an account.
#[derive(Default)]
pub(super) struct Memory(BTreeMap<u8, Rows>);

impl Backend for Memory {
    fn begin(&mut self) -> Stored<()> {
        Ok(())
    }

    fn commit(&mut self) -> Stored<()> {
        Ok(())
    }

    fn abort(&mut self) -> bool {
        false
    }

    fn get(&self, space: u8, key: &[u8]) -> Stored<Option<Vec<u8>>> {
        Ok(self
            .0
            .get(&space)
            .and_then(|rows| rows.get(key))
            .map(|value| value.to_vec()))
    }

    fn swap(&mut self, space: u8, key: &[u8], value: Option<Vec<u8>>) -> Stored<Option<Vec<u8>>> {
        let rows = self.0.entry(space).or_default();
        let before = match value {
            Some(value) => rows.insert(key.into(), value.into()),
            None => rows.remove(key),
        };
        Ok(before.map(Vec::from))
    }

    fn page(
        &self,
        space: u8,
        low: &[u8],
        high: &[u8],
        order: Order,
        limit: u32,
    ) -> Stored<Vec<Entry>> {
        let Some(rows) = self.0.get(&space) else {
            return Ok(Vec::new());
        };
        let range = rows
            .range::<[u8], _>((Included(low), Included(high)))
            .map(|(key, value)| (key.to_vec(), value.to_vec()));
        Ok(match order {
            Order::Ascending => range.take(limit as usize).collect(),
            Order::Descending => range.rev().take(limit as usize).collect(),
        })
    }

    fn clear(&mut self) -> Stored<()> {
        self.0.clear();
        Ok(())
    }
}
