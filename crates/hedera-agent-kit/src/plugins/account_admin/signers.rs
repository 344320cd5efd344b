//! An account's key: one public key, or a threshold of several.

use hak_core::{KeyParam, PublicKey};

use crate::plugins::draft::distinct;
use crate::plugins::draft::prelude::*;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Signers {
    public_keys: Vec<PublicKey>,
    threshold: u32,
}

impl Signers {
    pub(super) async fn resolve(
        keys: Vec<KeyParam>,
        threshold: Option<u32>,
        cx: &Context,
    ) -> Result<Self> {
        let mut public_keys = Vec::new();
        for key in keys {
            let key = key.resolve(cx).await?;
            public_keys.push(key.ok_or_else(|| {
                Error::invalid_param(
                    "publicKeys",
                    "each item must be a public key, or \"true\" for your own key",
                )
            })?);
        }
        // One signature would count for every copy of a key, and so undercut the threshold.
        distinct("publicKeys", public_keys.iter().map(PublicKey::to_string))?;
        let count = public_keys.len();
        match threshold.or((count == 1).then_some(1)) {
            Some(threshold) if threshold as usize <= count => Ok(Self {
                public_keys,
                threshold,
            }),
            _ => Err(Error::invalid_param(
                "threshold",
                format!("say how many of the {count} keys must sign, from 1 to {count}"),
            )),
        }
    }

    pub(super) fn to_key(&self) -> pb::Key {
        if let [only] = self.public_keys.as_slice() {
            return (*only).into();
        }
        let keys = pb::KeyList {
            keys: self.public_keys.iter().copied().map(Into::into).collect(),
        };
        let key = pb::ThresholdKey {
            threshold: self.threshold,
            keys: Some(keys),
        };
        pb::Key {
            key: Some(pb::key::Key::ThresholdKey(key)),
        }
    }

    pub(super) fn in_words(&self) -> String {
        match self.public_keys.as_slice() {
            [only] => format!("the key {only}"),
            keys => format!("any {} of {} keys", self.threshold, keys.len()),
        }
    }
}
