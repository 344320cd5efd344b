//! The keys of the sandbox's own accounts.

use std::sync::LazyLock;

use ed25519_dalek::SigningKey;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::ledger::ids::{Num, long_zero_address};
use crate::ledger::keys::{self, Scheme};
use crate::ledger::{TREASURY, X402_FEE_PAYER};
use crate::pb;

const ED25519_DER_PREFIX: &str = "302e020100300506032b657004220420";
const ECDSA_DER_PREFIX: &str = "3030020100300706052b8104000a04220420";

/// A funded account with its key. The key is no secret: never use it on a public network.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct GenesisAccount {
    /// As `0.0.N`.
    pub account_id: String,
    /// `ECDSA` or `ED25519`.
    pub key_type: String,
    /// DER, in hex.
    pub private_key: String,
    /// With `0x`: the alias of an ECDSA account, and the long-zero address of an ED25519 one.
    pub evm_address: String,
}

pub(crate) struct KeyPair {
    secret: [u8; 32],
    pub public: pb::Key,
    /// The EVM address of an ECDSA key, else empty.
    pub alias: Vec<u8>,
}

impl KeyPair {
    /// The secret is the SHA-256 of `seed`.
    pub(crate) fn derive(scheme: Scheme, seed: &[u8]) -> Self {
        let secret: [u8; 32] = Sha256::digest(seed).into();
        let public = match scheme {
            Scheme::Ed25519 => {
                scheme.key(SigningKey::from_bytes(&secret).verifying_key().as_bytes())
            }
            Scheme::Ecdsa => match secp256k1::SecretKey::from_byte_array(secret) {
                Ok(secret) => scheme.key(&secret.public_key(secp256k1::SECP256K1).serialize()),
                // One hash in 2^128 is beyond the curve's order.
                Err(_) => return Self::derive(scheme, &secret),
            },
        };
        Self {
            secret,
            alias: keys::evm_address(&public)
                .map(Vec::from)
                .unwrap_or_default(),
            public,
        }
    }

    pub(crate) fn well_known(scheme: Scheme, account: Num) -> Self {
        Self::derive(scheme, format!("hak sandbox account {account}").as_bytes())
    }

    pub(crate) fn describe(&self, account: Num) -> GenesisAccount {
        let (key_type, prefix, address) = if self.alias.is_empty() {
            (
                "ED25519",
                ED25519_DER_PREFIX,
                hex::encode(long_zero_address(account)),
            )
        } else {
            ("ECDSA", ECDSA_DER_PREFIX, hex::encode(&self.alias))
        };
        GenesisAccount {
            account_id: format!("0.0.{account}"),
            key_type: key_type.to_owned(),
            private_key: format!("{prefix}{}", hex::encode(self.secret)),
            evm_address: format!("0x{address}"),
        }
    }
}

/// The key of the system accounts.
pub(crate) static SYSTEM_KEY: LazyLock<pb::Key> =
    LazyLock::new(|| KeyPair::well_known(Scheme::Ed25519, TREASURY).public);

/// The key of the x402 facilitator's account, and of no other.
pub(crate) static X402_FEE_PAYER_KEY: LazyLock<SigningKey> = LazyLock::new(|| {
    SigningKey::from_bytes(&KeyPair::well_known(Scheme::Ed25519, X402_FEE_PAYER).secret)
});
