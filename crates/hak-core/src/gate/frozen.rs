//! A part of the journal's document that is replaced whole or not at all.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

/// A value whose JSON is made once, although its record is written at each change.
#[derive(Clone, Debug, Default)]
pub(crate) struct Frozen<T> {
    value: Arc<T>,
    json: OnceLock<Arc<RawValue>>,
}

impl<T> Frozen<T> {
    pub(crate) fn shared(&self) -> Arc<T> {
        self.value.clone()
    }

    /// Whether it was made from this very `value`.
    pub(crate) fn is(&self, value: &Arc<T>) -> bool {
        Arc::ptr_eq(&self.value, value)
    }
}

impl<T> From<Arc<T>> for Frozen<T> {
    fn from(value: Arc<T>) -> Self {
        Self {
            value,
            json: OnceLock::new(),
        }
    }
}

impl<T> Deref for Frozen<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Serialize> Serialize for Frozen<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Some(json) = self.json.get() {
            return json.serialize(serializer);
        }
        let json = to_raw_value(&*self.value).map_err(S::Error::custom)?;
        self.json.get_or_init(|| json.into()).serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Frozen<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(|value| Arc::new(value).into())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn it_is_written_as_its_value_each_time() {
        let value = json!({ "memo": "a \"b\"\n", "amounts": [u64::MAX, -1, null] });
        let frozen = Frozen::from(Arc::new(value.clone()));
        for _ in 0..2 {
            let text = serde_json::to_string(&frozen).unwrap();
            assert_eq!(text, value.to_string());
            assert_eq!(
                *serde_json::from_str::<Frozen<Value>>(&text).unwrap(),
                value
            );
        }
    }
}
