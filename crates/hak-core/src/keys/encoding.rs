//! The forms in which Hedera's SDKs and OpenSSL write a private key. No error repeats any of it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use pkcs8::der::asn1::{AnyRef, BitStringRef, ContextSpecific, OctetStringRef};
use pkcs8::der::{self, Decode, Reader, TagNumber};
use pkcs8::spki::{AlgorithmIdentifierRef, SubjectPublicKeyInfoRef};
use pkcs8::{ObjectIdentifier, PrivateKeyInfo};
use secp256k1::constants::{CURVE_ORDER, FIELD_SIZE};
use zeroize::Zeroizing;

use crate::text::unhex;
use crate::{Error, Result};

pub(super) const ED25519: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.101.112");
pub(super) const SECP256K1: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.132.0.10");
pub(super) const EC_PUBLIC_KEY: ObjectIdentifier =
    ObjectIdentifier::new_unwrap("1.2.840.10045.2.1");

/// What a key's text says.
pub(super) struct Decoded {
    pub(super) secret: Zeroizing<[u8; 32]>,
    /// `None` for raw bytes, which could be of either type.
    pub(super) is_ecdsa: Option<bool>,
    /// The public key that came with it.
    pub(super) public: Option<Vec<u8>>,
}

/// Reads PEM, DER as hex or base64, or raw hex.
pub(super) fn decode(text: &str) -> Result<Decoded> {
    if text.contains("-----BEGIN") {
        return from_der(&from_pem(text)?);
    }
    let joined = Zeroizing::new(text.split_whitespace().collect::<String>());
    let Some(bytes) = unhex(&joined).map(Zeroizing::new) else {
        let bytes = BASE64_STANDARD.decode(&*joined).map_err(|_| malformed())?;
        return from_der(&Zeroizing::new(bytes));
    };
    match bytes.split_first_chunk::<32>() {
        Some((secret, [])) => Decoded::new(secret, None, None),
        // NaCl's form, which the older SDKs write.
        Some((secret, public)) if public.len() == 32 => {
            from_der(&bytes).or_else(|_| Decoded::new(secret, Some(false), Some(public)))
        }
        _ => from_der(&bytes),
    }
}

fn from_pem(text: &str) -> Result<Zeroizing<Vec<u8>>> {
    if text.contains("ENCRYPTED") {
        return Err(encrypted());
    }
    // A variable often has `\n` for each line break, and the parser takes a blank line to end headers.
    let text = Zeroizing::new(text.replace(r"\r", " ").replace(r"\n", " "));
    let text = Zeroizing::new(text.split_whitespace().collect::<Vec<_>>().join(" "));
    let damaged = || {
        Error::config(
            "the PEM text is cut short or damaged; give all of it, from its BEGIN line to its END line",
        )
    };
    let blocks = pem::parse_many(&*text).map_err(|_| damaged())?;
    let (mut keys, others): (Vec<_>, Vec<_>) = blocks
        .into_iter()
        .partition(|block| block.tag().ends_with("PRIVATE KEY"));
    match (keys.pop(), keys.is_empty()) {
        (Some(_), false) => Err(Error::config(
            "the PEM text holds several private keys; keep only the account's key",
        )),
        (Some(key), true) if ["PRIVATE KEY", "EC PRIVATE KEY"].contains(&key.tag()) => {
            Ok(Zeroizing::new(key.into_contents()))
        }
        (Some(_), true) => Err(Error::config(
            "the PEM text holds an RSA, OpenSSH or other kind of key; give an ED25519 or secp256k1 key as PKCS #8 or SEC1",
        )),
        (None, _) if others.is_empty() => Err(damaged()),
        (None, _) => Err(Error::config(
            "the PEM text holds a public key, a certificate or parameters, and no private key",
        )),
    }
}

fn from_der(bytes: &[u8]) -> Result<Decoded> {
    let Ok(info) = PrivateKeyInfo::from_der(bytes) else {
        return from_sec1(bytes);
    };
    // The SDKs put the bare secret where OpenSSL puts a SEC1 structure.
    let bare = |is_ecdsa| match OctetStringRef::from_der(info.private_key) {
        Ok(secret) => Decoded::new(secret.as_bytes(), Some(is_ecdsa), info.public_key),
        Err(_) if is_ecdsa => from_sec1(info.private_key),
        Err(_) => Err(malformed()),
    };
    match (info.algorithm.oid, info.algorithm.parameters) {
        (ED25519, _) => bare(false),
        (SECP256K1, _) => bare(true),
        (EC_PUBLIC_KEY, curve) if curve.is_none_or(is_secp256k1) => bare(true),
        _ => Err(other_curve()),
    }
}

/// RFC 5915. The `sec1` crate cannot read a curve that is spelled out, as `-param_enc explicit` writes it.
fn from_sec1(bytes: &[u8]) -> Result<Decoded> {
    let fields = read_sequence(bytes, |fields| {
        u8::decode(fields)?;
        let secret = OctetStringRef::decode(fields)?;
        let curve = ContextSpecific::<AnyRef<'_>>::decode_explicit(fields, TagNumber::N0)?;
        let public = ContextSpecific::<BitStringRef<'_>>::decode_explicit(fields, TagNumber::N1)?;
        Ok((secret, curve, public))
    });
    let (secret, curve, public) = fields.map_err(|_| what_it_is_instead(bytes))?;
    if curve.is_some_and(|curve| !is_secp256k1(curve.value)) {
        return Err(other_curve());
    }
    let public = public.map(|public| public.value.raw_bytes());
    Decoded::new(secret.as_bytes(), Some(true), public)
}

fn read_sequence<'a, T>(
    bytes: &'a [u8],
    read: impl FnOnce(&mut der::SliceReader<'a>) -> der::Result<T>,
) -> der::Result<T> {
    AnyRef::from_der(bytes)?.sequence(read)
}

pub(super) fn is_secp256k1(parameters: AnyRef<'_>) -> bool {
    let has = |number: &[u8; 32]| parameters.value().windows(32).any(|part| part == number);
    match parameters.decode_as::<ObjectIdentifier>() {
        Ok(name) => name == SECP256K1,
        Err(_) => has(&FIELD_SIZE) && has(&CURVE_ORDER),
    }
}

impl Decoded {
    fn new(bytes: &[u8], is_ecdsa: Option<bool>, public: Option<&[u8]>) -> Result<Self> {
        // Java writes an ECDSA secret as a number: with a sign byte, or without a leading zero.
        let bytes = match (bytes, bytes.len(), is_ecdsa) {
            ([0, rest @ ..], 33, Some(true)) => rest,
            (_, 32, _) | (_, 30 | 31, Some(true)) => bytes,
            _ => return Err(malformed()),
        };
        let mut secret = Zeroizing::new([0; 32]);
        secret[32 - bytes.len()..].copy_from_slice(bytes);
        Ok(Self {
            secret,
            is_ecdsa,
            public: public.map(<[u8]>::to_vec),
        })
    }
}

fn what_it_is_instead(bytes: &[u8]) -> Error {
    let is_encrypted = read_sequence(bytes, |fields| {
        fields.decode::<AlgorithmIdentifierRef<'_>>()?;
        fields.decode::<OctetStringRef<'_>>()
    });
    if is_encrypted.is_ok() {
        encrypted()
    } else if SubjectPublicKeyInfoRef::from_der(bytes).is_ok() {
        Error::config("this is a public key; give the account's private key")
    } else {
        malformed()
    }
}

pub(super) fn malformed() -> Error {
    Error::config("the private key is not PEM, DER hex or 32 bytes of raw hex")
}

fn encrypted() -> Error {
    Error::config(
        "the private key is encrypted with a passphrase; decrypt it with `openssl pkey -in FILE -out NEW_FILE`",
    )
}

fn other_curve() -> Error {
    Error::config(
        "the private key is of a type or curve that Hedera does not use; give an ED25519 or secp256k1 key",
    )
}
