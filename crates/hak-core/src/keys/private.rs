//! A private key held in this process.

use std::fmt;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ed25519_dalek::Signer as _;
use sha2::{Digest, Sha256};
use sha3::Keccak256;
use zeroize::Zeroizing;

use super::{Curve, PublicKey, Signer, encoding};
use crate::{Error, Result};

/// Half of the base64 characters that the secret alone decides.
const BASE64_HALF: usize = 20;

/// An ED25519 or ECDSA private key. It cannot be printed.
#[derive(Clone)]
pub struct PrivateKey {
    secret: Secret,
    public: PublicKey,
    bytes: Zeroizing<[u8; 32]>,
    hex: Zeroizing<String>,
    base64: Zeroizing<Vec<[u8; BASE64_HALF]>>,
}

#[derive(Clone)]
enum Secret {
    Ed25519(Box<ed25519_dalek::SigningKey>),
    Ecdsa(secp256k1::SecretKey),
}

impl PrivateKey {
    /// Reads DER hex or PEM (PKCS #8 or SEC1), which say what type of key they hold.
    pub fn from_der(text: &str) -> Result<Self> {
        match Self::candidates(text)?.as_slice() {
            [key] => Ok(key.clone()),
            _ => Err(Error::config(
                "a raw private key does not say its type; load it with ecdsa, ed25519 or for_account",
            )),
        }
    }

    /// Reads an ECDSA key from PEM, DER hex or raw hex.
    pub fn ecdsa(text: &str) -> Result<Self> {
        let key = Self::candidates(text)?
            .into_iter()
            .find(|key| key.public.is_ecdsa());
        key.ok_or_else(|| Error::config("the private key is not an ECDSA key"))
    }

    /// Reads an ED25519 key from PEM, DER hex or raw hex.
    pub fn ed25519(text: &str) -> Result<Self> {
        let key = Self::candidates(text)?
            .into_iter()
            .find(|key| !key.public.is_ecdsa());
        key.ok_or_else(|| Error::config("the private key is not an ED25519 key"))
    }

    /// A new key, from the system's randomness.
    #[doc(hidden)]
    pub fn generate(ecdsa: bool) -> Self {
        loop {
            if let Some(key) = Self::new(rand::random(), ecdsa) {
                return key;
            }
        }
    }

    /// The key as DER hex, in the SDKs' spelling, for its owner to keep.
    #[doc(hidden)]
    pub fn reveal(&self) -> Zeroizing<String> {
        let start = match self.secret {
            Secret::Ed25519(_) => "302e020100300506032b657004220420",
            Secret::Ecdsa(_) => "3030020100300706052b8104000a04220420",
        };
        [start, &self.hex].concat().into()
    }

    pub(crate) fn candidates(text: &str) -> Result<Vec<Self>> {
        let decoded = encoding::decode(text)?;
        let keys: Vec<_> = [true, false]
            .into_iter()
            .filter(|ecdsa| decoded.is_ecdsa.is_none_or(|said| said == *ecdsa))
            .filter_map(|ecdsa| Self::new(*decoded.secret, ecdsa))
            .collect();
        let derived = keys.first().ok_or_else(encoding::malformed)?.public;
        match decoded.public.as_deref().map(PublicKey::from_bytes) {
            None => Ok(keys),
            Some(Ok(given)) if given == derived => Ok(keys),
            Some(_) => Err(Error::config(
                "the private key does not match the public key that is written with it; it is damaged, or for another curve",
            )),
        }
    }

    fn new(bytes: [u8; 32], ecdsa: bool) -> Option<Self> {
        let (secret, public) = if ecdsa {
            let key = secp256k1::SecretKey::from_byte_array(bytes).ok()?;
            (
                Secret::Ecdsa(key),
                Curve::Ecdsa(key.public_key(secp256k1::SECP256K1).serialize()),
            )
        } else {
            let key = ed25519_dalek::SigningKey::from_bytes(&bytes);
            let public = Curve::Ed25519(key.verifying_key().to_bytes());
            (Secret::Ed25519(Box::new(key)), public)
        };
        Some(Self {
            secret,
            public: PublicKey(public),
            bytes: bytes.into(),
            hex: hex::encode(bytes).into(),
            base64: base64_halves(&bytes).into(),
        })
    }
}

/// What any base64 text with `secret` in it must contain. The secret can begin at three places in
/// a group of characters, and a line break of PEM can fall in one half of it but not in both.
fn base64_halves(secret: &[u8; 32]) -> Vec<[u8; BASE64_HALF]> {
    let mut halves = Vec::with_capacity(6);
    for skipped in 0..3 {
        let text = Zeroizing::new(BASE64_STANDARD.encode(&secret[skipped..skipped + 30]));
        halves.extend_from_slice(text.as_bytes().as_chunks().0);
    }
    halves
}

#[async_trait]
impl Signer for PrivateKey {
    fn public_key(&self) -> PublicKey {
        self.public
    }

    async fn sign(&self, body: &[u8]) -> Result<Vec<u8>> {
        Ok(match &self.secret {
            Secret::Ed25519(key) => key.sign(body).to_vec(),
            Secret::Ecdsa(key) => {
                let digest = secp256k1::Message::from_digest(Keccak256::digest(body).into());
                key.sign_ecdsa(digest).serialize_compact().to_vec()
            }
        })
    }

    fn is_revealed_by(&self, data: &[u8]) -> bool {
        data.windows(32)
            .any(|window| window == self.bytes.as_slice())
            || data
                .windows(64)
                .any(|window| window.eq_ignore_ascii_case(self.hex.as_bytes()))
            || data
                .array_windows()
                .any(|window| self.base64.contains(window))
    }
}

impl fmt::Debug for PrivateKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PrivateKey")
            .field("public", &self.public)
            .finish_non_exhaustive()
    }
}

/// Whether `key` belongs to one of the sandbox's genesis accounts, whose secrets anyone can derive.
pub(crate) fn is_sandbox_key(key: PublicKey) -> bool {
    [2].into_iter().chain(1002..=1023).any(|account| {
        let secret = Sha256::digest(format!("hak sandbox account {account}"));
        PrivateKey::new(secret.into(), key.is_ecdsa()).is_some_and(|known| known.public == key)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const RAW: &str = "051a66dd021f48930631d6cd64082b8f340199692a7ba20a83e76bc2a81afbf5";
    const PUBLIC: &str = "038ed043df3fbd0e8b2e2bf0047ce6426572f3ca9511c55277fedfd54d359de2d8";

    #[test]
    fn every_spelling_gives_one_key() {
        let der = format!("3030020100300706052b8104000a04220420{RAW}");
        for text in [
            RAW.to_owned(),
            format!(" 0x{} \r\n", RAW.to_uppercase()),
            der.clone(),
            format!("0x{der}"),
        ] {
            assert_eq!(
                PrivateKey::ecdsa(&text).unwrap().public,
                PUBLIC.parse().unwrap()
            );
        }
        assert!(PrivateKey::ed25519(&der).is_err());
        assert!(PrivateKey::from_der(RAW).is_err());
        let ed25519 =
            PrivateKey::from_der(&format!("302e020100300506032b657004220420{RAW}")).unwrap();
        assert_eq!(
            ed25519.public.to_string().parse::<PublicKey>().unwrap(),
            ed25519.public
        );
    }

    #[test]
    fn the_secret_is_never_printed_and_is_noticed() {
        let key = PrivateKey::ecdsa(RAW).unwrap();
        assert!(!key.is_revealed_by(format!("{key:?}").as_bytes()));
        assert!(
            !PrivateKey::ecdsa(&RAW[1..])
                .unwrap_err()
                .to_string()
                .contains(&RAW[1..9])
        );
        assert!(key.is_revealed_by(format!("memo {}", RAW.to_uppercase()).as_bytes()));
        assert!(key.is_revealed_by(&hex::decode(format!("00{RAW}")).unwrap()));
    }
}
