//! Hedera's keys: ED25519 and secp256k1 keys and contract ids, nested in lists and thresholds.

use sha3::{Digest, Keccak256};

use crate::ledger::ids::Address;
use crate::pb::{self, key::Key as Kind, signature_pair::Signature};

const MAX_DEPTH: usize = 15;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scheme {
    Ed25519,
    Ecdsa,
}

impl Scheme {
    pub(crate) fn key_length(self) -> usize {
        match self {
            Self::Ed25519 => 32,
            Self::Ecdsa => 33,
        }
    }

    pub(crate) fn key(self, bytes: &[u8]) -> pb::Key {
        let kind = match self {
            Self::Ed25519 => Kind::Ed25519,
            Self::Ecdsa => Kind::EcdsaSecp256k1,
        };
        pb::Key {
            key: Some(kind(bytes.to_vec())),
        }
    }
}

pub(crate) fn primitive(key: &pb::Key) -> Option<(Scheme, &[u8])> {
    match key.key.as_ref()? {
        Kind::Ed25519(bytes) => Some((Scheme::Ed25519, bytes)),
        Kind::EcdsaSecp256k1(bytes) => Some((Scheme::Ecdsa, bytes)),
        _ => None,
    }
}

/// The members of a list or threshold key, and how many of them must sign.
pub(crate) fn members(key: &pb::Key) -> Option<(&[pb::Key], usize)> {
    match key.key.as_ref()? {
        Kind::KeyList(list) => Some((&list.keys, list.keys.len())),
        Kind::ThresholdKey(key) => Some((
            key.keys.as_ref().map_or(&[], |list| &list.keys),
            key.threshold as usize,
        )),
        _ => None,
    }
}

/// The keys that are no lists, at any depth.
pub(crate) fn leaves(key: &pb::Key) -> Vec<&pb::Key> {
    members(key).map_or_else(
        || vec![key],
        |(keys, _)| keys.iter().flat_map(leaves).collect(),
    )
}

/// The key of a signature whose prefix is whole.
pub(crate) fn of_pair(pair: &pb::SignaturePair) -> Option<pb::Key> {
    let scheme = match pair.signature.as_ref()? {
        Signature::Ed25519(_) => Scheme::Ed25519,
        Signature::EcdsaSecp256k1(_) => Scheme::Ecdsa,
        _ => return None,
    };
    (pair.pub_key_prefix.len() == scheme.key_length()).then(|| scheme.key(&pair.pub_key_prefix))
}

pub(crate) fn all_of(keys: Vec<pb::Key>) -> pb::Key {
    pb::Key {
        key: Some(Kind::KeyList(pb::KeyList { keys })),
    }
}

pub(crate) fn any_of(keys: Vec<pb::Key>) -> pb::Key {
    pb::Key {
        key: Some(Kind::ThresholdKey(pb::ThresholdKey {
            threshold: 1,
            keys: Some(pb::KeyList { keys }),
        })),
    }
}

/// The empty list, which removes a key in an update and makes an entity immutable.
pub(crate) fn is_removal(key: &pb::Key) -> bool {
    matches!(&key.key, Some(Kind::KeyList(list)) if list.keys.is_empty())
}

/// Whether there is no key material anywhere in it.
pub(crate) fn is_empty(key: &pb::Key) -> bool {
    match (primitive(key), members(key)) {
        (Some((_, bytes)), _) => bytes.is_empty(),
        (_, Some((keys, _))) => keys.iter().all(is_empty),
        _ => key.key.is_none(),
    }
}

/// Whether it is well formed. Like Hedera, this does not ask whether a point is on its curve.
pub(crate) fn is_valid(key: &pb::Key) -> bool {
    is_valid_within(key, MAX_DEPTH)
}

fn is_valid_within(key: &pb::Key, depth: usize) -> bool {
    if let Some((keys, needed)) = members(key) {
        return depth > 1
            && (1..=keys.len()).contains(&needed)
            && keys.iter().all(|key| is_valid_within(key, depth - 1));
    }
    match &key.key {
        Some(Kind::Ed25519(bytes)) => bytes.len() == Scheme::Ed25519.key_length(),
        Some(Kind::EcdsaSecp256k1(bytes)) => {
            bytes.len() == Scheme::Ecdsa.key_length() && matches!(bytes.first(), Some(2 | 3))
        }
        Some(Kind::ContractId(id) | Kind::DelegatableContractId(id)) => id.contract.is_some(),
        _ => false,
    }
}

/// The address of an ECDSA key.
pub(crate) fn evm_address(key: &pb::Key) -> Option<Address> {
    let (Scheme::Ecdsa, bytes) = primitive(key)? else {
        return None;
    };
    let point = secp256k1::PublicKey::from_slice(bytes)
        .ok()?
        .serialize_uncompressed();
    Keccak256::digest(&point[1..]).last_chunk().copied()
}
