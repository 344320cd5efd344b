//! The five letters after an id, as in `0.0.123-vfmkw` (HIP-15).

use crate::EntityId;

const THREE_LETTERS: u64 = 26u64.pow(3);
const FIVE_LETTERS: u64 = 26u64.pow(5);
const WEIGHT: u64 = 31;
const SCRAMBLER: u64 = 1_000_003;

/// The checksum that `id` has on the ledger with this id.
pub(super) fn of(id: EntityId, ledger_id: u8) -> String {
    let digit = |symbol: char| symbol.to_digit(10).map_or(10, u64::from);
    let digits: Vec<_> = id.to_string().chars().map(digit).collect();
    let every_other = |first| digits.iter().skip(first).step_by(2).sum::<u64>() % 11;
    let weighted = |digits: &[u64], modulus| {
        (digits.iter()).fold(0, |sum, digit| (sum * WEIGHT + digit) % modulus)
    };
    let ledger = weighted(&[ledger_id.into(), 0, 0, 0, 0, 0, 0], FIVE_LETTERS);
    let shape = (digits.len() as u64 % 5 * 11 + every_other(0)) * 11 + every_other(1);
    let sum = (shape * THREE_LETTERS + weighted(&digits, THREE_LETTERS) + ledger) % FIVE_LETTERS;
    let scrambled = sum * SCRAMBLER % FIVE_LETTERS;
    let letter = |place| char::from(b'a' + (scrambled / 26u64.pow(place) % 26) as u8);
    (0..5).rev().map(letter).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checksums_differ_by_ledger() {
        assert_eq!(of(EntityId::from_num(123), 0), "vfmkw");
        assert_eq!(of(EntityId::from_num(123), 1), "esxsf");
    }
}
