//! Public keys, and the parameter that names one.

use std::fmt;
use std::str::FromStr;

use pkcs8::der::Decode;
use pkcs8::spki::SubjectPublicKeyInfoRef;
use sha3::{Digest, Keccak256};

use super::encoding::{EC_PUBLIC_KEY, ED25519, SECP256K1, is_secp256k1};
use crate::text::{schema_as, serde_as_text, unhex};
use crate::{Error, Result};

const ED25519_DER: &str = "302a300506032b6570032100";
const ECDSA_DER: &str = "302d300706052b8104000a032200";

/// An ED25519 or ECDSA (secp256k1) public key. It reads DER or raw hex, with or without `0x`,
/// and prints as DER hex.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PublicKey(pub(crate) Curve);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Curve {
    Ed25519([u8; 32]),
    Ecdsa([u8; 33]),
}

impl PublicKey {
    /// Reads DER or raw bytes.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let curve = match bytes.len() {
            32 => ed25519_dalek::VerifyingKey::try_from(bytes)
                .ok()
                .map(|key| Curve::Ed25519(key.to_bytes())),
            33 | 65 => secp256k1::PublicKey::from_slice(bytes)
                .ok()
                .map(|key| Curve::Ecdsa(key.serialize())),
            _ => from_der(bytes),
        };
        curve.map(Self).ok_or_else(not_a_key)
    }

    /// The 32 bytes of an ED25519 key, or the 33 of a compressed ECDSA key.
    pub fn as_bytes(&self) -> &[u8] {
        match &self.0 {
            Curve::Ed25519(bytes) => bytes,
            Curve::Ecdsa(bytes) => bytes,
        }
    }

    /// Whether it is an ECDSA key.
    pub fn is_ecdsa(&self) -> bool {
        matches!(self.0, Curve::Ecdsa(_))
    }

    /// `signature` in the form that Hedera takes, if it is this key's for `body`. A device may give
    /// an ECDSA signature with the higher of its two values of s.
    #[doc(hidden)]
    pub fn verified(&self, body: &[u8], signature: &[u8]) -> Option<Vec<u8>> {
        match &self.0 {
            Curve::Ed25519(key) => {
                let key = ed25519_dalek::VerifyingKey::from_bytes(key).ok()?;
                key.verify_strict(body, &signature.try_into().ok()?).ok()?;
                Some(signature.to_vec())
            }
            Curve::Ecdsa(key) => {
                let mut signature = secp256k1::ecdsa::Signature::from_compact(signature).ok()?;
                signature.normalize_s();
                let digest = secp256k1::Message::from_digest(Keccak256::digest(body).into());
                signature
                    .verify(digest, &secp256k1::PublicKey::from_slice(key).ok()?)
                    .ok()?;
                Some(signature.serialize_compact().to_vec())
            }
        }
    }
}

/// The SDKs name secp256k1 as the algorithm, where OpenSSL names it as the curve.
fn from_der(bytes: &[u8]) -> Option<Curve> {
    let info = SubjectPublicKeyInfoRef::from_der(bytes).ok()?;
    let raw = info.subject_public_key.as_bytes()?;
    let is_plausible = match (info.algorithm.oid, info.algorithm.parameters) {
        (ED25519, _) => raw.len() == 32,
        (SECP256K1, _) => [33, 65].contains(&raw.len()),
        (EC_PUBLIC_KEY, curve) => [33, 65].contains(&raw.len()) && curve.is_none_or(is_secp256k1),
        _ => false,
    };
    Some(PublicKey::from_bytes(is_plausible.then_some(raw)?).ok()?.0)
}

/// The value is left out, since it may be a private key given by mistake.
fn not_a_key() -> Error {
    Error::invalid(
        "not a public key; give an ED25519 or ECDSA public key as DER or raw hex, never a private one",
    )
}

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::from_bytes(&unhex(text).ok_or_else(not_a_key)?)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = if self.is_ecdsa() {
            ECDSA_DER
        } else {
            ED25519_DER
        };
        write!(f, "{prefix}{}", hex::encode(self.as_bytes()))
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

serde_as_text!(PublicKey);
schema_as!(PublicKey, "string", "hak-text");

/// A parameter that is `true` for the user's own key, `false` for none, or a public key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum KeyParam {
    /// `false` or absent: no key, or no change.
    #[default]
    Unset,
    /// `true`: [`Context::default_key`](crate::Context::default_key).
    Own,
    /// This key.
    Given(PublicKey),
}

impl FromStr for KeyParam {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.trim().to_ascii_lowercase().as_str() {
            "true" => Ok(Self::Own),
            "false" => Ok(Self::Unset),
            key => key.parse().map(Self::Given),
        }
    }
}

impl fmt::Display for KeyParam {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unset => f.write_str("false"),
            Self::Own => f.write_str("true"),
            Self::Given(key) => write!(f, "{key}"),
        }
    }
}

serde_as_text!(KeyParam);
schema_as!(KeyParam, "string", "hak-text");
