//! JSON that the machine stores and never reads.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

/// A JSON value, kept as its text. The default is `null`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Json(Option<Arc<RawValue>>);

impl Json {
    /// The JSON of `value`.
    pub fn of(value: &impl Serialize) -> serde_json::Result<Self> {
        Ok(Self(Some(to_raw_value(value)?.into())))
    }

    /// Reads the value back.
    pub fn parse<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(self.as_str())
    }

    /// Its text.
    pub fn as_str(&self) -> &str {
        self.0.as_deref().map_or("null", RawValue::get)
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
    }
}

impl Eq for Json {}

impl Hash for Json {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}

/// What most payments leave as it is stays out of their document.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
