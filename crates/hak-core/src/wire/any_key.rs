//! A key of any shape that Hedera allows.

use std::fmt;

use prost::Message;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{convert, pb};
use crate::{Error, PublicKey, Result};

/// One public key, a list, a threshold or a contract.
///
/// One public key is serialised as [`PublicKey`] is, and any other as `{"protobufEncoded": hex}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct AnyKey(pb::Key);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Single(PublicKey),
    Other {
        #[serde(rename = "protobufEncoded")]
        hex: String,
    },
}

impl AnyKey {
    /// Reads a key field of a mirror node's record. `None` if it is null or cannot be read.
    pub fn from_mirror(field: &Value) -> Option<Self> {
        let hex = field["key"].as_str()?;
        match field["_type"] == "ProtobufEncoded" {
            true => Self::decode(hex),
            false => hex.parse::<PublicKey>().ok().map(Self::from),
        }
    }

    fn decode(hex: &str) -> Option<Self> {
        pb::Key::decode(&*hex::decode(hex).ok()?).ok().map(Self)
    }

    fn single(&self) -> Option<PublicKey> {
        match self.0.key.as_ref()? {
            pb::key::Key::Ed25519(bytes) | pb::key::Key::EcdsaSecp256k1(bytes) => {
                PublicKey::from_bytes(bytes).ok()
            }
            _ => None,
        }
    }
}

impl From<PublicKey> for AnyKey {
    fn from(key: PublicKey) -> Self {
        Self(key.into())
    }
}

impl From<&AnyKey> for pb::Key {
    fn from(key: &AnyKey) -> Self {
        key.0.clone()
    }
}

impl From<AnyKey> for Stored {
    fn from(key: AnyKey) -> Self {
        let encoded = || Self::Other {
            hex: hex::encode(key.0.encode_to_vec()),
        };
        key.single().map_or_else(encoded, Self::Single)
    }
}

impl TryFrom<Stored> for AnyKey {
    type Error = Error;

    fn try_from(stored: Stored) -> Result<Self> {
        match stored {
            Stored::Single(key) => Ok(key.into()),
            Stored::Other { hex } => {
                Self::decode(&hex).ok_or_else(|| Error::invalid("not a key in Hedera's encoding"))
            }
        }
    }
}

/// Who must sign, such as `any 2 of (key, key, key)`.
impl fmt::Display for AnyKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use pb::key::Key;
        let members = |list: &pb::KeyList| {
            let each = list.keys.iter().map(|key| Self(key.clone()).to_string());
            each.collect::<Vec<_>>().join(", ")
        };
        match (self.single(), &self.0.key) {
            (Some(key), _) => write!(f, "{key}"),
            (_, Some(Key::KeyList(list))) if !list.keys.is_empty() => {
                write!(f, "all of ({})", members(list))
            }
            (
                _,
                Some(Key::ThresholdKey(pb::ThresholdKey {
                    threshold,
                    keys: Some(list),
                })),
            ) => {
                write!(f, "any {threshold} of ({})", members(list))
            }
            (_, Some(Key::ContractId(id) | Key::DelegatableContractId(id))) => {
                match convert::contract_address(id) {
                    Some(contract) => write!(f, "contract {contract}"),
                    None => f.write_str("an unnamed contract"),
                }
            }
            _ => f.write_str("a key with which nobody can sign"),
        }
    }
}
