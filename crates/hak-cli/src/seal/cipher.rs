//! Passphrases and encryption: Argon2id and XChaCha20-Poly1305.

use argon2::{Algorithm, Argon2, Params, Version};
use base64::prelude::*;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use hedera_agent_kit::{Error, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

/// These are part of format 1 of `hak.key`, so that no edit of the file can lower them.
const MEMORY_KIB: u32 = 128 << 10;
const PASSES: u32 = 3;
const NONCE_BYTES: usize = 24;

pub(crate) type Salt = [u8; 16];

/// A key for encryption.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Key(Zeroizing<[u8; 32]>);

/// What one person's passphrase stretches to, and the salt with which it does.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Credential {
    pub(crate) salt: Salt,
    pub(crate) key: Key,
}

impl Credential {
    pub(crate) fn new(passphrase: &str) -> Result<Self> {
        Self::stretch(passphrase, rand::random())
    }

    /// It is slow. Keyboards differ in how they spell an accent, and a phone may add a space.
    pub(crate) fn stretch(passphrase: &str, salt: Salt) -> Result<Self> {
        let failed =
            |error| Error::msg(format!("cannot derive a key from the passphrase: {error}"));
        let passphrase = Zeroizing::new(passphrase.trim().nfkc().collect::<String>());
        let params = Params::new(MEMORY_KIB, PASSES, 1, None).map_err(failed)?;
        let mut key = Zeroizing::new([0; 32]);
        let argon2 = Argon2::new(Algorithm::Argon2id, Version::V0x13, params);
        (argon2.hash_password_into(passphrase.as_bytes(), &salt, &mut *key)).map_err(failed)?;
        Ok(Self {
            salt,
            key: Key(key),
        })
    }

    pub(crate) fn is_opened_by(&self, passphrase: &str) -> Result<bool> {
        Ok(Self::stretch(passphrase, self.salt)?
            .key
            .0
            .ct_eq(&*self.key.0)
            .into())
    }
}

impl Key {
    pub(crate) fn new(bytes: [u8; 32]) -> Self {
        Self(bytes.into())
    }

    /// `value` as base64 that only this key opens, and only for this `purpose`.
    pub(crate) fn encrypt(&self, purpose: &str, value: &impl Serialize) -> Result<String> {
        let (nonce, json) = (
            rand::random::<[u8; NONCE_BYTES]>(),
            Zeroizing::new(serde_json::to_vec(value)?),
        );
        let payload = Payload {
            msg: &json,
            aad: purpose.as_bytes(),
        };
        let sealed = self.cipher().encrypt(&XNonce::from(nonce), payload);
        let sealed = sealed.map_err(|_| Error::msg("cannot encrypt"))?;
        Ok(BASE64_STANDARD.encode([&nonce[..], &sealed].concat()))
    }

    pub(crate) fn decrypt<T: DeserializeOwned>(&self, purpose: &str, text: &str) -> Option<T> {
        let bytes = BASE64_STANDARD.decode(text).ok()?;
        let (nonce, msg) = bytes.split_first_chunk::<NONCE_BYTES>()?;
        let payload = Payload {
            msg,
            aad: purpose.as_bytes(),
        };
        let json = Zeroizing::new(self.cipher().decrypt(&XNonce::from(*nonce), payload).ok()?);
        serde_json::from_slice(&json).ok()
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new((&*self.0).into())
    }
}
