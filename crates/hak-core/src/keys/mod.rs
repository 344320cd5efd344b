//! Keys, and the signer that holds the private one.

mod encoding;
mod private;
mod public;

use async_trait::async_trait;

pub use self::private::PrivateKey;
pub(crate) use self::private::is_sandbox_key;
pub(crate) use self::public::Curve;
pub use self::public::{KeyParam, PublicKey};
use crate::Result;

/// Signs for the paying account. Only the Gate calls it, and only with a body that has been
/// judged and journalled.
#[async_trait]
pub trait Signer: Send + Sync + 'static {
    /// The key that verifies its signatures.
    fn public_key(&self) -> PublicKey;

    /// The 64-byte signature of a transaction body. ED25519 signs the bytes themselves, and
    /// ECDSA their Keccak-256.
    async fn sign(&self, body: &[u8]) -> Result<Vec<u8>>;

    /// Whether `data` contains the private key, as bytes, hex or base64. The kit refuses parameters
    /// and transactions that do. A signer that cannot see its key says no.
    fn is_revealed_by(&self, _data: &[u8]) -> bool {
        false
    }

    /// Whether it could sign now, for a readiness check. It signs nothing.
    #[doc(hidden)]
    async fn probe(&self) -> Result<()> {
        Ok(())
    }
}
