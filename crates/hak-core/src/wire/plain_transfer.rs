//! Reading a body that someone else encoded and that is to be signed as it is. The JavaScript SDK
//! writes zeros that prost leaves out, so encoding it again would not show a hidden field.

use prost::Message;
use prost::encoding::{WireType, decode_key, decode_varint};

use super::Body;

/// The field numbers that a message may have. One with no fields of its own is a varint.
struct Shape(&'static [(u32, Shape)]);

const NUMBER: Shape = Shape(&[]);
const ACCOUNT: Shape = Shape(&[(1, NUMBER), (2, NUMBER), (3, NUMBER)]);
const TIME: Shape = Shape(&[(1, NUMBER), (2, NUMBER)]);
const ID: Shape = Shape(&[(1, TIME), (2, ACCOUNT), (3, NUMBER), (4, NUMBER)]);
const ENTRY: Shape = Shape(&[(1, ACCOUNT), (2, NUMBER)]);
const TRANSFER: Shape = Shape(&[(1, Shape(&[(1, ENTRY)]))]);
const BODY: Shape = Shape(&[
    (1, ID),
    (2, ACCOUNT),
    (3, NUMBER),
    (4, TIME),
    (14, TRANSFER),
]);

/// The body, if it has nothing but an id, a node, a fee, a duration and HBAR transfers.
pub(crate) fn decode(bytes: &[u8]) -> Option<Body> {
    check(bytes, &BODY)?;
    Body::decode(bytes).ok()
}

fn check(mut bytes: &[u8], shape: &Shape) -> Option<()> {
    while !bytes.is_empty() {
        let (number, wire_type) = decode_key(&mut bytes).ok()?;
        let (_, field) = shape.0.iter().find(|(known, _)| *known == number)?;
        let value = decode_varint(&mut bytes).ok()?;
        match (wire_type, field.0) {
            (WireType::Varint, []) => {}
            (WireType::LengthDelimited, [_, ..]) => {
                check(bytes.split_off(..usize::try_from(value).ok()?)?, field)?
            }
            _ => return None,
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn written_zeros_are_read_and_any_other_field_is_not() {
        let node_0_0_3 = [0x12, 6, 0x08, 0, 0x10, 0, 0x18, 3];
        assert!(decode(&node_0_0_3).is_some_and(|body| body.node_account_id.is_some()));
        let (memo, in_the_account, cut_short) =
            ([0x32, 1, b'x'], [0x12, 2, 0x28, 1], [0x12, 9, 0x08]);
        for more in [&memo[..], &in_the_account, &cut_short] {
            assert_eq!(decode(&[&node_0_0_3, more].concat()), None);
        }
    }
}
