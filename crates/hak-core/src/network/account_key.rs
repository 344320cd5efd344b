//! Telling a raw private key's type from its account.

use super::Network;
use crate::{EntityId, Error, PrivateKey, Result, Signer};

impl PrivateKey {
    /// Reads PEM, DER hex or raw hex. Raw hex could be either type, so for that alone the mirror node is
    /// asked which of the two public keys `account` has.
    pub async fn for_account(text: &str, account: EntityId, network: &Network) -> Result<Self> {
        let candidates = Self::candidates(text)?;
        if let [key] = candidates.as_slice() {
            return Ok(key.clone());
        }
        network.refuse_sandbox_keys(candidates.iter().map(|key| key.public_key()))?;
        let keys = network.mirror().account_keys(account).await.map_err(|error| {
            Error::config(format!(
                "cannot tell whether the raw private key is ECDSA or ED25519 ({error}); give it as DER hex"
            ))
        })?;
        candidates.into_iter().find(|key| keys.contains(&key.public_key())).ok_or_else(|| {
            Error::config(format!(
                "the private key is not the key of {account} on {}, as ECDSA or as ED25519; check the account, key and network",
                network.name()
            ))
        })
    }
}
