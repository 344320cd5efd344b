//! A list, or one entry on its own.

use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// Each entry is read straight from `from`, whose errors then keep their own words and their place.
pub(super) fn list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    from.deserialize_any(Entries(PhantomData))
}

struct Entries<T>(PhantomData<T>);

fn one<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Vec<T>, D::Error> {
    Ok(vec![T::deserialize(from)?])
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Entries<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list, or one entry")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, entries: A) -> Result<Vec<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(entries))
    }

    fn visit_map<A: MapAccess<'de>>(self, entry: A) -> Result<Vec<T>, A::Error> {
        one(MapAccessDeserializer::new(entry))
    }

    fn visit_str<E: Error>(self, entry: &str) -> Result<Vec<T>, E> {
        one(entry.into_deserializer())
    }

    fn visit_i64<E: Error>(self, entry: i64) -> Result<Vec<T>, E> {
        one(entry.into_deserializer())
    }

    fn visit_u64<E: Error>(self, entry: u64) -> Result<Vec<T>, E> {
        one(entry.into_deserializer())
    }
}
