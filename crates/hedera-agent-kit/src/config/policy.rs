//! A `[[policy]]` table, built as it is read so that its errors have a line.

use std::sync::Arc;

use hak_core::Policy;
use serde::{Deserialize, Deserializer, de};

use crate::policies::PolicyConfig;

pub(super) struct PolicyTable {
    pub(super) config: PolicyConfig,
    pub(super) policy: Arc<dyn Policy>,
}

impl<'de> Deserialize<'de> for PolicyTable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let config = PolicyConfig::deserialize(deserializer)?;
        Ok(Self {
            policy: config.build().map_err(de::Error::custom)?,
            config,
        })
    }
}
