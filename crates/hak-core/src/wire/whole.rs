//! Decoding bytes that someone else will execute as they are.

use std::collections::BTreeMap;
use std::ops::Range;

use prost::Message;
use prost::encoding::{WireType, decode_key, decode_varint};

/// One field of an encoded message, as places in its bytes.
struct Field {
    key: usize,
    value: Range<usize>,
    wire_type: WireType,
}

/// `None` if the bytes hold anything that decoding would hide, such as a field that the kit does not
/// know. The JavaScript SDK writes out zeros and empty texts, which hide nothing.
pub(crate) fn decode_whole<M: Message + Default + PartialEq>(bytes: &[u8]) -> Option<M> {
    let message = M::decode(bytes).ok()?;
    let again = message.encode_to_vec();
    let mut zeros = Vec::new();
    find_zeros(bytes, 0..bytes.len(), &again, &mut zeros)?;
    // A zero and an empty text differ in one bit. Only a field that is not known can take either.
    let is_known = |key: &usize| {
        let mut other = bytes.to_vec();
        other.get_mut(*key).into_iter().for_each(|key| *key ^= 2);
        !M::decode(&*other).is_ok_and(|other| other == message)
    };
    zeros.iter().all(is_known).then_some(message)
}

/// Notes the keys of the empty fields in `part` that `again` leaves out. `None` if they differ otherwise.
fn find_zeros(
    bytes: &[u8],
    part: Range<usize>,
    again: &[u8],
    zeros: &mut Vec<usize>,
) -> Option<()> {
    if bytes.get(part.clone())? == again {
        return Some(());
    }
    let mut kept = fields(again, 0..again.len())?;
    for (number, written) in fields(bytes, part)? {
        let kept = kept.remove(&number).unwrap_or_default();
        if let ([field], []) = (&written[..], &kept[..]) {
            let value = bytes.get(field.value.clone())?;
            matches!(
                (field.wire_type, value),
                (WireType::Varint, [0]) | (WireType::LengthDelimited, [])
            )
            .then(|| zeros.push(field.key))?;
            continue;
        }
        (written.len() == kept.len()).then_some(())?;
        for (written, kept) in written.into_iter().zip(kept) {
            let value = again.get(kept.value)?;
            match (written.wire_type, kept.wire_type) {
                (WireType::LengthDelimited, WireType::LengthDelimited) => {
                    find_zeros(bytes, written.value, value, zeros)?;
                }
                (one, other) => {
                    (one == other && bytes.get(written.value)? == value).then_some(())?
                }
            }
        }
    }
    kept.is_empty().then_some(())
}

/// The fields in `part` of `bytes`, by number.
fn fields(bytes: &[u8], part: Range<usize>) -> Option<BTreeMap<u32, Vec<Field>>> {
    let (mut rest, mut fields) = (bytes.get(part.clone())?, BTreeMap::<_, Vec<_>>::new());
    let place = |rest: &[u8]| part.end - rest.len();
    while !rest.is_empty() {
        let key = place(rest);
        let (number, wire_type) = decode_key(&mut rest).ok()?;
        let length = match wire_type {
            WireType::Varint => rest.iter().position(|byte| *byte < 0x80)? + 1,
            WireType::LengthDelimited => decode_varint(&mut rest).ok()?.try_into().ok()?,
            WireType::ThirtyTwoBit => 4,
            WireType::SixtyFourBit => 8,
            WireType::StartGroup | WireType::EndGroup => return None,
        };
        let start = place(rest);
        rest.split_off(..length)?;
        let value = start..place(rest);
        fields.entry(number).or_default().push(Field {
            key,
            value,
            wire_type,
        });
    }
    Some(fields)
}

#[cfg(test)]
mod tests {
    use super::decode_whole;
    use crate::wire::Body;

    const NODE_WITH_ZEROS: [u8; 8] = [0x12, 6, 0x08, 0, 0x10, 0, 0x18, 3];

    #[test]
    fn written_zeros_and_empty_texts_are_read() {
        let bytes = [&NODE_WITH_ZEROS[..], &[0x32, 0, 0x18, 0]].concat();
        let node = decode_whole::<Body>(&bytes).unwrap().node_account_id;
        assert_eq!(node, Some(crate::EntityId::from_num(3).into()));
    }

    #[test]
    fn nothing_is_hidden() {
        let (unknown, unknown_zero, unknown_empty) =
            ([0xf8, 0x7f, 1], [0xf8, 0x7f, 0], [0xfa, 0x7f, 0]);
        let (twice, unknown_inside) = ([0x12, 2, 0x18, 4], [0x22, 2, 0x7a, 0]);
        let overwritten = [0x18, 9, 0x18, 0];
        for more in [
            &unknown[..],
            &unknown_zero,
            &unknown_empty,
            &twice,
            &unknown_inside,
            &overwritten,
        ] {
            let bytes = [&NODE_WITH_ZEROS, more].concat();
            assert_eq!(decode_whole::<Body>(&bytes), None, "{more:?}");
        }
    }
}
