use std::cell::Cell;

use ed25519_dalek::VerifyingKey;
use secp256k1::{PublicKey, SECP256K1, ecdsa};
use sha3::{Digest, Keccak256};

use crate::ledger::account::Account;
use crate::ledger::ids::{Address, id};
use crate::ledger::keys::{self, Scheme};
use crate::ledger::{Outcome, Status, ensure};
use crate::pb::{self, key::Key as Kind, signature_pair::Signature};

/// Who signed a transaction.
#[derive(Clone, Default)]
pub(crate) struct Signatures {
    message: Vec<u8>,
    pairs: Vec<Pair>,
    /// The contract keys of the contracts that have given their consent.
    contracts: Vec<pb::Key>,
}

#[derive(Clone)]
struct Pair {
    scheme: Scheme,
    prefix: Vec<u8>,
    signature: Vec<u8>,
    /// Known from the start when the prefix is a whole key, which is how SDKs send it. That puts
    /// the dearest step outside the ledger's lock, and makes it once.
    valid: Option<bool>,
}

impl Signatures {
    pub(crate) fn read(message: Vec<u8>, map: pb::SignatureMap) -> Outcome<Self> {
        let mut pairs: Vec<_> = map.sig_pair.into_iter().filter_map(Pair::read).collect();
        pairs.sort_by(|a, b| (a.scheme as u8, &a.prefix).cmp(&(b.scheme as u8, &b.prefix)));
        let ambiguous = pairs
            .array_windows()
            .any(|[a, b]| a.scheme == b.scheme && b.prefix.starts_with(&a.prefix));
        ensure(!ambiguous, Status::KeyPrefixMismatch)?;
        for pair in pairs
            .iter_mut()
            .filter(|pair| pair.prefix.len() == pair.scheme.key_length())
        {
            pair.valid = Some(pair.verifies(&pair.prefix, &message));
        }
        Ok(Self {
            message,
            pairs,
            contracts: Vec::new(),
        })
    }

    /// Keys whose signatures were verified earlier.
    pub(crate) fn trusting<'a>(keys: impl IntoIterator<Item = &'a pb::Key>) -> Self {
        let (primitives, contracts): (Vec<_>, Vec<_>) = keys
            .into_iter()
            .partition(|key| keys::primitive(key).is_some());
        let pairs = primitives
            .into_iter()
            .filter_map(keys::primitive)
            .map(|(scheme, key)| Pair {
                scheme,
                prefix: key.to_vec(),
                signature: Vec::new(),
                valid: Some(true),
            });
        Self {
            message: Vec::new(),
            pairs: pairs.collect(),
            contracts: contracts.into_iter().cloned().collect(),
        }
    }

    /// Adds the keys that name a calling contract. Code that it runs by `delegatecall` has only the
    /// delegatable ones, and an account has none.
    pub(crate) fn with_contract(mut self, caller: &Account, is_from_library: bool) -> Self {
        let by_address = pb::ContractId {
            contract: Some(pb::contract_id::Contract::EvmAddress(
                caller.evm_address().to_vec(),
            )),
            ..Default::default()
        };
        let names = [id(caller.num), by_address].into_iter();
        for name in names.filter(|_| caller.is_contract) {
            let plain = (!is_from_library).then(|| Kind::ContractId(name.clone()));
            let kinds = plain.into_iter().chain([Kind::DelegatableContractId(name)]);
            self.contracts
                .extend(kinds.map(|kind| pb::Key { key: Some(kind) }));
        }
        self
    }

    pub(crate) fn satisfy(&self, key: &pb::Key) -> bool {
        match keys::members(key) {
            Some((members, needed)) => {
                let needed = needed.clamp(1, members.len().max(1));
                members
                    .iter()
                    .filter(|member| self.satisfy(member))
                    .take(needed)
                    .count()
                    == needed
            }
            None => self.signature_by(key).is_some() || self.contracts.contains(key),
        }
    }

    /// The valid signature of a primitive key.
    pub(crate) fn signature_by(&self, key: &pb::Key) -> Option<&[u8]> {
        let (scheme, key) = keys::primitive(key)?;
        let pair = self
            .pairs
            .iter()
            .find(|pair| pair.scheme == scheme && key.starts_with(&pair.prefix))?;
        pair.valid
            .unwrap_or_else(|| pair.verifies(key, &self.message))
            .then_some(&pair.signature)
    }

    /// The signatures as they were sent, but for those known to be false.
    pub(crate) fn pairs(&self) -> impl Iterator<Item = pb::SignaturePair> {
        self.pairs
            .iter()
            .filter(|pair| pair.valid != Some(false))
            .map(|pair| pb::SignaturePair {
                pub_key_prefix: pair.prefix.clone(),
                signature: Some(match pair.scheme {
                    Scheme::Ed25519 => Signature::Ed25519(pair.signature.clone()),
                    Scheme::Ecdsa => Signature::EcdsaSecp256k1(pair.signature.clone()),
                }),
            })
    }

    /// The key behind an EVM address, if it signed and was given whole.
    pub(crate) fn key_of_address(&self, address: &Address) -> Option<pb::Key> {
        self.pairs
            .iter()
            .filter(|pair| pair.valid == Some(true))
            .map(|pair| pair.scheme.key(&pair.prefix))
            .find(|key| keys::evm_address(key).as_ref() == Some(address))
    }
}

impl Pair {
    fn read(pair: pb::SignaturePair) -> Option<Self> {
        let (scheme, signature) = match pair.signature? {
            Signature::Ed25519(signature) => (Scheme::Ed25519, signature),
            Signature::EcdsaSecp256k1(signature) => (Scheme::Ecdsa, signature),
            _ => return None,
        };
        Some(Self {
            scheme,
            prefix: pair.pub_key_prefix,
            signature,
            valid: None,
        })
    }

    fn verifies(&self, key: &[u8], message: &[u8]) -> bool {
        match self.scheme {
            Scheme::Ed25519 => verify_ed25519(key, message, &self.signature).is_ok(),
            Scheme::Ecdsa => verify_ecdsa(key, message, &self.signature).is_ok(),
        }
    }
}

thread_local! {
    // Unpacking a key is a tenth of a verification, and a payer mostly signs many times in a row.
    static LAST_ED25519: Cell<Option<VerifyingKey>> = const { Cell::new(None) };
    static LAST_ECDSA: Cell<Option<PublicKey>> = const { Cell::new(None) };
}

/// Strictly, so that nobody can sign for the all-zero key, which owners use to lock a role.
fn verify_ed25519(
    key: &[u8],
    message: &[u8],
    signature: &[u8],
) -> Result<(), ed25519_dalek::SignatureError> {
    let last = LAST_ED25519.get().filter(|last| last.as_bytes() == key);
    let key = last.map_or_else(|| VerifyingKey::try_from(key), Ok)?;
    LAST_ED25519.set(Some(key));
    key.verify_strict(message, &signature.try_into()?)
}

fn verify_ecdsa(key: &[u8], message: &[u8], signature: &[u8]) -> Result<(), secp256k1::Error> {
    let mut signature = ecdsa::Signature::from_compact(signature)?;
    signature.normalize_s();
    let digest = secp256k1::Message::from_digest(Keccak256::digest(message).into());
    let last = LAST_ECDSA.get().filter(|last| last.serialize() == key);
    let key = last.map_or_else(|| PublicKey::from_slice(key), Ok)?;
    LAST_ECDSA.set(Some(key));
    SECP256K1.verify_ecdsa(digest, &signature, &key)
}
