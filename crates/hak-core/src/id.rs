//! Names of things on the ledger.

use std::fmt;
use std::str::FromStr;

use data_encoding::BASE32_NOPAD;
use hak_proto::services as pb;
use jiff::Timestamp;
use prost::Message;
use serde_json::Value;

use crate::keys::Curve;
use crate::text::{quote, schema_as, serde_as_text, unhex};
use crate::{Error, PublicKey, Result};

/// An account, token, topic, schedule, file or contract by number: `0.0.1234`.
///
/// As a parameter it may carry a checksum, which is verified against the network.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityId {
    pub(crate) shard: i64,
    pub(crate) realm: i64,
    pub(crate) num: i64,
}

impl EntityId {
    /// `0.0.num`.
    pub const fn from_num(num: u32) -> Self {
        Self {
            shard: 0,
            realm: 0,
            num: num as i64,
        }
    }

    /// The last of the three numbers.
    pub fn num(self) -> u64 {
        self.num.unsigned_abs()
    }

    /// The "long-zero" EVM address: the number, padded to 20 bytes.
    pub fn to_evm_address(self) -> [u8; 20] {
        let mut address = [0; 20];
        address[12..].copy_from_slice(&self.num.to_be_bytes());
        address
    }
}

impl FromStr for EntityId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut parts = text.trim().split('.').map(|part| {
            part.parse::<i64>()
                .ok()
                .filter(|_| part.bytes().all(|byte| byte.is_ascii_digit()))
        });
        match (parts.next(), parts.next(), parts.next(), parts.next()) {
            (Some(Some(shard)), Some(Some(realm)), Some(Some(num)), None) => {
                Ok(Self { shard, realm, num })
            }
            _ => Err(Error::invalid(format!(
                "{} is not an id; write it like 0.0.1234",
                quote(text)
            ))),
        }
    }
}

impl fmt::Display for EntityId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.shard, self.realm, self.num)
    }
}

/// An account or contract, by number, by EVM address or by public-key alias.
///
/// An EVM address in mixed case must carry the right EIP-55 checksum.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Address {
    /// By number. A long-zero EVM address is read as this.
    Id(EntityId),
    /// By EVM alias; only the mirror node knows whose it is.
    Evm([u8; 20]),
    /// By public-key alias: `0.0.` and the key in hex, as the SDKs write it, or the mirror node's base32.
    Key(PublicKey),
}

impl Address {
    /// The address that these 20 bytes mean.
    pub fn from_evm(bytes: [u8; 20]) -> Self {
        let num = bytes
            .strip_prefix(&[0; 12])
            .and_then(|num| num.try_into().ok());
        match num.map(i64::from_be_bytes) {
            Some(num) if num >= 0 => Self::Id(EntityId {
                shard: 0,
                realm: 0,
                num,
            }),
            _ => Self::Evm(bytes),
        }
    }

    /// The number, if the address is spelled as one.
    pub fn id(self) -> Option<EntityId> {
        match self {
            Self::Id(id) => Some(id),
            Self::Evm(_) | Self::Key(_) => None,
        }
    }
}

impl From<EntityId> for Address {
    fn from(id: EntityId) -> Self {
        Self::Id(id)
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        if let Ok(id) = text.parse() {
            return Ok(Self::Id(id));
        }
        let text = text.trim();
        let alias = text.strip_prefix("0.0.").unwrap_or(text);
        let key = match unhex(alias) {
            Some(bytes) => match bytes.as_slice().try_into() {
                Ok(bytes) => return checked_evm(alias, bytes),
                // A private key or a hash has 32 bytes too, and nobody could spend what went to it.
                Err(_) if bytes.len() <= 32 || alias == text => None,
                Err(_) => PublicKey::from_bytes(&bytes).ok(),
            },
            None => key_in_base32(alias),
        };
        key.map(Self::Key).ok_or_else(|| {
            Error::invalid(format!(
                "{} is not an id or address; write it like 0.0.1234, as 0x and 40 hex digits, or as 0.0. and a public key in DER",
                quote(text)
            ))
        })
    }
}

/// The message does not give the right letter case, which would only make a mistyped address pass.
fn checked_evm(text: &str, bytes: [u8; 20]) -> Result<Address> {
    let digits = text.trim();
    let digits = digits
        .get(digits.len().saturating_sub(40)..)
        .unwrap_or(digits);
    let is_mixed = digits.contains(char::is_lowercase) && digits.contains(char::is_uppercase);
    if is_mixed
        && !alloy_primitives::Address::from(bytes)
            .to_checksum(None)
            .ends_with(digits)
    {
        return Err(Error::invalid(format!(
            "the checksum in the letter case of {} is wrong, so the address is probably mistyped; copy it again from its source, and do not change its case",
            quote(text)
        )));
    }
    Ok(Address::from_evm(bytes))
}

impl PublicKey {
    /// The EVM address that an ECDSA key controls.
    pub fn to_evm_address(&self) -> Option<Address> {
        let Curve::Ecdsa(bytes) = &self.0 else {
            return None;
        };
        let [_, point @ ..] = secp256k1::PublicKey::from_slice(bytes)
            .ok()?
            .serialize_uncompressed();
        Some(Address::from_evm(
            alloy_primitives::Address::from_raw_public_key(&point).into_array(),
        ))
    }
}

fn key_in_base32(text: &str) -> Option<PublicKey> {
    let bytes = BASE32_NOPAD
        .decode(text.to_ascii_uppercase().as_bytes())
        .ok()?;
    let (pb::key::Key::Ed25519(raw) | pb::key::Key::EcdsaSecp256k1(raw)) =
        pb::Key::decode(&*bytes).ok()?.key?
    else {
        return None;
    };
    PublicKey::from_bytes(&raw)
        .ok()
        .filter(|key| key_alias(*key) == bytes)
}

/// The bytes by which the network knows the account that was created under `key`.
pub(crate) fn key_alias(key: PublicKey) -> Vec<u8> {
    pb::Key::from(key).encode_to_vec()
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "{id}"),
            Self::Evm(bytes) => write!(f, "0x{}", hex::encode(bytes)),
            Self::Key(key) => write!(f, "0.0.{key}"),
        }
    }
}

/// A transaction's payer and the start of its validity: `0.0.1234@1700000000.000000001`.
///
/// The mirror node's spelling, `0.0.1234-1700000000-000000001`, parses too.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TransactionId {
    pub(crate) payer: EntityId,
    pub(crate) valid_start: Timestamp,
}

impl TransactionId {
    /// The account that pays the network fee.
    pub fn payer(self) -> EntityId {
        self.payer
    }

    /// The earliest time at which the transaction can execute.
    pub fn valid_start(self) -> Timestamp {
        self.valid_start
    }

    /// The spelling that the mirror node's routes take.
    pub fn to_mirror_form(self) -> String {
        let start = self.valid_start;
        format!(
            "{}-{}-{:09}",
            self.payer,
            start.as_second(),
            start.subsec_nanosecond()
        )
    }
}

impl FromStr for TransactionId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (payer, start) = text.trim().split_once(['@', '-'])?;
            let valid_start = ledger_time(&start.replacen('-', ".", 1))?;
            Some(Self {
                payer: payer.parse().ok()?,
                valid_start,
            })
        };
        parse().ok_or_else(|| {
            Error::invalid(format!(
                "{} is not a transaction id; write it like 0.0.1234@1700000000.000000001",
                quote(text)
            ))
        })
    }
}

impl fmt::Display for TransactionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let start = self.valid_start;
        write!(
            f,
            "{}@{}.{:09}",
            self.payer,
            start.as_second(),
            start.subsec_nanosecond()
        )
    }
}

/// Reads Hedera's `seconds.nanoseconds`, where the second part is a count and not a fraction.
pub(crate) fn ledger_time(text: &str) -> Option<Timestamp> {
    let (seconds, nanos) = text.split_once('.')?;
    let nanos = nanos
        .parse::<u32>()
        .ok()
        .filter(|nanos| *nanos < 1_000_000_000)?;
    Timestamp::new(
        seconds.parse::<u64>().ok()?.try_into().ok()?,
        nanos.try_into().ok()?,
    )
    .ok()
}

macro_rules! ids_as_text {
    ($($type:ty),*) => {$(
        serde_as_text!($type);

        impl fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl From<$type> for Value {
            fn from(id: $type) -> Self {
                Self::String(id.to_string())
            }
        }
    )*};
}

ids_as_text!(EntityId, Address, TransactionId);
schema_as!(EntityId, "string", "hak-id");
schema_as!(Address, "string", "hak-address");
schema_as!(TransactionId, "string", "hak-text");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_address_are_equal() {
        let long_zero: Address = "0x00000000000000000000000000000000000003EA"
            .parse()
            .unwrap();
        assert_eq!(long_zero, " 0.0.1002 ".parse().unwrap());
        let alias = "0xfb96fb72b8626fa92f2b06061f843d20c64f5c4d";
        for text in [
            alias.to_uppercase(),
            alias[2..].to_owned(),
            format!("0.0.{}", &alias[2..]),
        ] {
            assert_eq!(text.parse::<Address>().unwrap().to_string(), alias);
        }
    }

    #[test]
    fn refuses_what_is_no_address() {
        for text in [
            "1003",
            "0.0.",
            "0.0.-1",
            "0.0.+1",
            "0.0.18446744073709551615",
            "0x12",
            "0.0.1.2",
        ] {
            assert!(text.parse::<Address>().is_err(), "{text}");
        }
    }

    #[test]
    fn transaction_ids_read_both_forms() {
        let id: TransactionId = "0.0.5-1700000000-000000001".parse().unwrap();
        assert_eq!(id.to_string(), "0.0.5@1700000000.000000001");
        assert_eq!(id.to_mirror_form().parse::<TransactionId>().unwrap(), id);
    }
}
