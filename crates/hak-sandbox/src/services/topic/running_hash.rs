//! The hash that chains a topic's messages. A node feeds the fields through Java's
//! `ObjectOutputStream`, so that stream's framing is part of what is hashed.

use sha2::{Digest, Sha384};

use crate::ledger::ids::Num;
use crate::ledger::time::{Nanos, timestamp};
use crate::ledger::topic::Topic;

pub(super) const VERSION: u64 = 3;
pub(super) const INITIAL: [u8; 48] = [0; 48];

/// The stream's header, and the start of a `byte[48]` with its class described.
const FIRST_ARRAY: &[u8] = b"\xac\xed\x00\x05\x75\x72\x00\x02[B\xac\xf3\x17\xf8\x06\x08\x54\xe0\x02\x00\x00\x78\x70\x00\x00\x00\x30";
/// The start of a block of 76 bytes.
const NUMBERS: &[u8] = b"\x77\x4c";
/// The start of a `byte[48]` that refers back to the first one's class.
const SECOND_ARRAY: &[u8] = b"\x75\x71\x00\x7e\x00\x00\x00\x00\x00\x30";

/// `topic` already has the message's sequence number, and still the previous hash.
pub(super) fn after(topic: &Topic, payer: Num, now: Nanos, message: &[u8]) -> Vec<u8> {
    let time = timestamp(now);
    let mut hash = Sha384::new()
        .chain_update(FIRST_ARRAY)
        .chain_update(&topic.running_hash)
        .chain_update(NUMBERS);
    for number in [
        VERSION.cast_signed(),
        0,
        0,
        payer,
        0,
        0,
        topic.num,
        time.seconds,
    ] {
        hash.update(number.to_be_bytes());
    }
    hash.chain_update(time.nanos.to_be_bytes())
        .chain_update(topic.sequence_number.to_be_bytes())
        .chain_update(SECOND_ARRAY)
        .chain_update(Sha384::digest(message))
        .finalize()
        .to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_a_hash_computed_with_javas_stream() {
        let topic = Topic {
            num: 1003,
            sequence_number: 1,
            running_hash: INITIAL.to_vec(),
            ..Topic::default()
        };
        assert_eq!(
            hex::encode(after(&topic, 1002, 1_700_000_000_123_456_789, b"hello")),
            "513c706635aaf01fcb1b6ab1cdba52a2767eae8ee8daba101669b87a7b3dbc7bf9ec8cfa1e5e2540284b661625937691"
        );
    }
}
