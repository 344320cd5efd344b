//! From a judged body to the bytes that leave the process, and from outside bytes to bodies.

use hak_proto::sdk::TransactionList;
use jiff::{SignedDuration, Timestamp};
use prost::Message;
use sha2::{Digest, Sha256};

use super::convert::{self, Numbered};
use super::{Body, Data, decode_whole, pb};
use crate::clock::shift;
use crate::{EntityId, Error, PublicKey, Result, TransactionId};

/// A valid start lies this far back, so that a node whose clock is a little behind accepts it.
/// It lies up to a second further, at random, which keeps the ids of different stores apart.
pub(crate) const BACKDATE: SignedDuration = SignedDuration::from_secs(10);

/// The only things that are added to a body after it has been judged, beside the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Stamp {
    pub(crate) id: TransactionId,
    /// The id of the message's first chunk, if this is a later one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) first_chunk: Option<TransactionId>,
}

impl Stamp {
    /// The bytes to sign for `node`.
    pub(crate) fn apply(self, body: &Body, node: EntityId) -> Vec<u8> {
        let mut body = body.clone();
        body.transaction_id = Some(self.id.into());
        body.node_account_id = Some(node.into());
        if let Some(chunk) = chunk_info(&mut body) {
            chunk.initial_transaction_id = Some(self.first_chunk.unwrap_or(self.id).into());
        }
        body.encode_to_vec()
    }

    /// Whether `bytes` are the body that had the [`digest`] `judged`, under this stamp and nothing more.
    pub(crate) fn is_all_that_differs(self, bytes: &[u8], judged: &str) -> bool {
        decode_whole::<Body>(bytes).is_some_and(|mut body| {
            let has_our_id = body.transaction_id == Some(self.id.into());
            unstamp(&mut body);
            has_our_id && digest(&body.encode_to_vec()) == judged
        })
    }

    /// The id in a `TransactionList` that holds `judged` under one id, for any nodes and with any
    /// signatures, and the list without whatever else it had.
    pub(crate) fn find_in(self, judged: &Body, list: &[u8]) -> Option<(TransactionId, Vec<u8>)> {
        let (mut found, mut transaction_list) = (None, Vec::new());
        for copy in TransactionList::decode(list).ok()?.transaction_list {
            let signed = pb::SignedTransaction::decode(&*copy.signed_transaction_bytes).ok()?;
            let body = decode_whole::<Body>(&signed.body_bytes)?;
            let id = convert::transaction_id(body.transaction_id.as_ref()?)?;
            let id = *found.get_or_insert(id);
            let expected = Self { id, ..self }.apply(judged, body.node_account_id.entity()?);
            if body.encode_to_vec() != expected {
                return None;
            }
            let signatures = signed.sig_map.unwrap_or_default().sig_pair;
            transaction_list.push(transaction(signed.body_bytes, signatures));
        }
        Some((found?, TransactionList { transaction_list }.encode_to_vec()))
    }
}

/// The last moment at which `body` can execute under `id`.
pub(crate) fn expiry(id: TransactionId, body: &Body) -> Timestamp {
    let seconds = (body.transaction_valid_duration).map_or(0, |duration| duration.seconds);
    shift(id.valid_start, SignedDuration::from_secs(seconds))
}

/// Taken of a body's bytes when it is judged.
pub(crate) fn digest(body: &[u8]) -> String {
    hex::encode(Sha256::digest(body))
}

pub(crate) fn unstamp(body: &mut Body) {
    body.transaction_id = None;
    body.node_account_id = None;
    if let Some(chunk) = chunk_info(body) {
        chunk.initial_transaction_id = None;
    }
}

fn chunk_info(body: &mut Body) -> Option<&mut pb::ConsensusMessageChunkInfo> {
    match &mut body.data {
        Some(Data::ConsensusSubmitMessage(submit)) => submit.chunk_info.as_mut(),
        _ => None,
    }
}

/// How many chunks of the same message come before `body`.
pub(crate) fn earlier_chunks(body: &Body) -> usize {
    let Some(Data::ConsensusSubmitMessage(submit)) = &body.data else {
        return 0;
    };
    let number = submit.chunk_info.as_ref().map_or(1, |chunk| chunk.number);
    usize::try_from(number).unwrap_or(1).saturating_sub(1)
}

/// A key, and its signature of some body.
pub(crate) type Signed = (PublicKey, Vec<u8>);

/// A `Transaction` for a node.
pub(crate) fn signed(body_bytes: Vec<u8>, signatures: impl IntoIterator<Item = Signed>) -> Vec<u8> {
    transaction(body_bytes, signatures.into_iter().map(pair).collect()).encode_to_vec()
}

/// A `TransactionList` for a seller, of one body for each node with its signature.
pub(crate) fn signed_list(copies: Vec<(Vec<u8>, Signed)>) -> Vec<u8> {
    let signed = |(body, signature)| transaction(body, vec![pair(signature)]);
    let transaction_list = copies.into_iter().map(signed).collect();
    TransactionList { transaction_list }.encode_to_vec()
}

fn pair((key, signature): Signed) -> pb::SignaturePair {
    use pb::signature_pair::Signature;
    pb::SignaturePair {
        pub_key_prefix: key.as_bytes().to_vec(),
        signature: Some(match key.is_ecdsa() {
            true => Signature::EcdsaSecp256k1(signature),
            false => Signature::Ed25519(signature),
        }),
    }
}

/// A `Transaction` of the size that it would have when signed, for asking what it costs.
pub(crate) fn blank_signed(body_bytes: Vec<u8>) -> Vec<u8> {
    let pair = pb::SignaturePair {
        pub_key_prefix: vec![0; 32],
        signature: Some(pb::signature_pair::Signature::Ed25519(vec![0; 64])),
    };
    transaction(body_bytes, vec![pair]).encode_to_vec()
}

/// A `TransactionList` with no signature, for a wallet.
pub(crate) fn unsigned_list(bodies: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let transaction_list = bodies
        .into_iter()
        .map(|body| transaction(body, Vec::new()))
        .collect();
    TransactionList { transaction_list }.encode_to_vec()
}

/// Fills `signedTransactionBytes` alone: the JavaScript SDK refuses it beside the deprecated fields.
fn transaction(body_bytes: Vec<u8>, sig_pair: Vec<pb::SignaturePair>) -> pb::Transaction {
    let signed = pb::SignedTransaction {
        body_bytes,
        sig_map: Some(pb::SignatureMap { sig_pair }),
        ..Default::default()
    };
    pb::Transaction {
        signed_transaction_bytes: signed.encode_to_vec(),
        ..Default::default()
    }
}

/// The bodies in a `TransactionList`.
#[expect(
    deprecated,
    reason = "the JavaScript SDK writes an unfrozen transaction to these fields"
)]
pub(super) fn unsigned_bodies(bytes: &[u8]) -> Result<Vec<Body>> {
    let unreadable = |error| Error::msg(format!("the bytes are not a Hedera transaction: {error}"));
    let list = TransactionList::decode(bytes)
        .map_err(unreadable)?
        .transaction_list;
    if list.is_empty() {
        return Err(Error::msg("the bytes hold no transaction"));
    }
    let read = |transaction: pb::Transaction| {
        let (body, signatures) = if transaction.signed_transaction_bytes.is_empty() {
            (transaction.body_bytes, transaction.sig_map)
        } else {
            let signed = pb::SignedTransaction::decode(&*transaction.signed_transaction_bytes)
                .map_err(unreadable)?;
            (signed.body_bytes, signed.sig_map)
        };
        if signatures.is_some_and(|map| !map.sig_pair.is_empty()) {
            return Err(Error::msg(
                "the transaction is already signed, and the kit gives it a new id, which would invalidate the signature; return the transaction unsigned",
            ));
        }
        Body::decode(&*body).map_err(unreadable)
    };
    list.into_iter().map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stamp() -> Stamp {
        Stamp {
            id: "0.0.5@1700000000.000000001".parse().unwrap(),
            first_chunk: None,
        }
    }

    #[test]
    fn any_change_but_the_stamp_is_noticed() {
        let judged = Body {
            memo: "a".into(),
            transaction_fee: 1,
            ..Body::default()
        };
        let (node, seen) = (EntityId::from_num(3), digest(&judged.encode_to_vec()));
        assert!(stamp().is_all_that_differs(&stamp().apply(&judged, node), &seen));
        let dearer = Body {
            transaction_fee: 2,
            ..judged.clone()
        };
        assert!(!stamp().is_all_that_differs(&stamp().apply(&dearer, node), &seen));
        let other_payer = Stamp {
            id: "0.0.6@1700000000.000000001".parse().unwrap(),
            ..stamp()
        };
        assert!(!stamp().is_all_that_differs(&other_payer.apply(&judged, node), &seen));
    }
}
