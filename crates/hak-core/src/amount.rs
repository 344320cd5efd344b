//! Exact decimal amounts.

mod spelling;

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use alloy_primitives::U256;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use crate::text::{quote, schema_as};
use crate::{Error, Result};

/// How many decimals HBAR has: one tinybar is 10⁻⁸ HBAR.
pub const HBAR_DECIMALS: u32 = 8;

/// More decimals than any asset has; it bounds the work that a hostile value can cause.
const MAX_SCALE: u32 = 255;
const TEN: U256 = U256::from_limbs([10, 0, 0, 0]);

/// A non-negative decimal in display units, such as `1.5` HBAR, whose digits fit in 256 bits.
///
/// It never passes through a float. As a parameter it is read from a JSON number or a decimal
/// string, and it is written as a decimal string.
///
/// ```
/// # use hak_core::Amount;
/// let amount: Amount = "1234567890.12345678".parse()?;
/// assert_eq!(amount.to_tinybars()?, 123_456_789_012_345_678);
/// # Ok::<(), hak_core::Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Amount {
    digits: U256,
    /// The value is `digits / 10^scale`, with no trailing zero in the fraction.
    scale: u32,
}

impl Amount {
    /// Nothing.
    pub const ZERO: Self = Self {
        digits: U256::ZERO,
        scale: 0,
    };

    /// The display value of `units` of an asset with `decimals` decimals.
    pub fn from_units(units: u128, decimals: u32) -> Self {
        Self::from_digits(U256::from(units), decimals)
    }

    fn from_digits(mut digits: U256, mut scale: u32) -> Self {
        if digits.is_zero() {
            return Self::ZERO;
        }
        while scale > 0
            && let (tens, U256::ZERO) = digits.div_rem(TEN)
        {
            digits = tens;
            scale -= 1;
        }
        Self { digits, scale }
    }

    /// The HBAR value of `tinybars`.
    pub fn from_tinybars(tinybars: u128) -> Self {
        Self::from_units(tinybars, HBAR_DECIMALS)
    }

    /// Whether this is nothing.
    pub fn is_zero(self) -> bool {
        self.digits.is_zero()
    }

    pub(crate) fn is_whole(self) -> bool {
        self.scale == 0
    }

    /// Base units as Hedera holds them, in a signed 64-bit integer. Refuses to round or overflow.
    pub fn to_units(self, decimals: u32) -> Result<i64> {
        self.check_decimals(decimals)?;
        i64::try_from(self.floor_units(decimals)).map_err(|_| {
            let most = Self::from_units(i64::MAX.unsigned_abs().into(), decimals);
            Error::invalid(format!(
                "{self} is too large; the most is {most} ({} base units)",
                i64::MAX
            ))
        })
    }

    /// [`to_units`](Self::to_units) for HBAR.
    pub fn to_tinybars(self) -> Result<i64> {
        self.to_units(HBAR_DECIMALS)
    }

    /// Base units in up to 128 bits. Refuses to round or overflow.
    pub fn to_wide_units(self, decimals: u32) -> Result<u128> {
        self.check_decimals(decimals)?;
        self.scaled_up(decimals)
            .and_then(|units| units.try_into().ok())
            .ok_or_else(|| {
                Error::invalid(format!(
                    "{self} is too large; the most is {} base units",
                    u128::MAX
                ))
            })
    }

    /// Base units of an ERC-20 token, as a big-endian `uint256`. Refuses to round or overflow.
    pub fn to_evm_units(self, decimals: u32) -> Result<[u8; 32]> {
        self.check_decimals(decimals)?;
        let units = self.scaled_up(decimals).ok_or_else(|| {
            Error::invalid(format!(
                "{self} is too large; in base units it does not fit in 256 bits"
            ))
        })?;
        Ok(units.to_be_bytes())
    }

    /// The most base units that do not pass this amount: what a limit needs.
    pub fn floor_units(self, decimals: u32) -> u128 {
        let units = match self.scale.checked_sub(decimals) {
            Some(excess) => power_of_ten(excess).map_or(U256::ZERO, |unit| self.digits / unit),
            None => self.scaled_up(decimals).unwrap_or(U256::MAX),
        };
        units.saturating_to()
    }

    /// The sum, unless its digits pass 256 bits.
    pub fn checked_add(self, other: Self) -> Option<Self> {
        let scale = self.scale.max(other.scale);
        let sum = self
            .scaled_up(scale)?
            .checked_add(other.scaled_up(scale)?)?;
        Some(Self::from_digits(sum, scale))
    }

    fn check_decimals(self, decimals: u32) -> Result<()> {
        if self.scale <= decimals {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "{self} has too many decimals; at most {decimals} are possible. Check that the amount is in the right unit, and find out which amount is meant"
        )))
    }

    fn scaled_up(self, scale: u32) -> Option<U256> {
        if self.is_zero() {
            return Some(U256::ZERO);
        }
        self.digits
            .checked_mul(power_of_ten(scale.checked_sub(self.scale)?)?)
    }

    /// Reads a decimal with an optional sign and exponent, as whether it is negative and its size.
    pub(crate) fn parse_signed(text: &str) -> Result<(bool, Self)> {
        let text = text.trim();
        let malformed = || spelling::malformed(text);
        let out_of_range = || Error::invalid(format!("{} is out of range", quote(text)));

        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (number, exponent) = match unsigned.split_once(['e', 'E']) {
            Some((number, exponent)) => (number, exponent.parse::<i32>().map_err(|_| malformed())?),
            None => (unsigned, 0),
        };
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
        if !is_digits(whole) || !is_digits(fraction) || whole.len() + fraction.len() == 0 {
            return Err(malformed());
        }

        let fraction = fraction.trim_end_matches('0');
        let digits = whole
            .bytes()
            .chain(fraction.bytes())
            .try_fold(U256::ZERO, |sum, digit| {
                sum.checked_mul(TEN)?.checked_add(U256::from(digit - b'0'))
            })
            .ok_or_else(out_of_range)?;
        if digits.is_zero() {
            return Ok((false, Self::ZERO));
        }
        let scale = i64::try_from(fraction.len())
            .unwrap_or(i64::MAX)
            .saturating_sub(exponent.into());
        let shift = u32::try_from(scale.unsigned_abs())
            .ok()
            .filter(|shift| *shift <= MAX_SCALE);
        let amount = match shift.ok_or_else(out_of_range)? {
            shift if scale >= 0 => Self::from_digits(digits, shift),
            shift => {
                let digits = Self::from_digits(digits, 0)
                    .scaled_up(shift)
                    .ok_or_else(out_of_range)?;
                Self::from_digits(digits, 0)
            }
        };
        Ok((text.starts_with('-'), amount))
    }

    /// Whether a double holds this value well enough to give the same digits back.
    pub(crate) fn survives_a_double(self) -> bool {
        self.digits.to_string().trim_end_matches('0').len() <= 15
    }
}

fn power_of_ten(exponent: u32) -> Option<U256> {
    // Every asset of Hedera's own is served by the machine's arithmetic, which is much faster.
    let small = 10u128.checked_pow(exponent).map(U256::from);
    small.or_else(|| TEN.checked_pow(U256::from(exponent)))
}

impl From<u64> for Amount {
    fn from(whole: u64) -> Self {
        Self::from_units(whole.into(), 0)
    }
}

impl From<Amount> for Value {
    fn from(amount: Amount) -> Self {
        Self::String(amount.to_string())
    }
}

impl FromStr for Amount {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match Self::parse_signed(text)? {
            (true, amount) => Err(Error::invalid(format!(
                "-{amount} is negative; give an amount of zero or more"
            ))),
            (false, amount) => Ok(amount),
        }
    }
}

impl Ord for Amount {
    fn cmp(&self, other: &Self) -> Ordering {
        // Only the side with fewer decimals is scaled up, so the side that overflows is larger.
        let scale = self.scale.max(other.scale);
        match (self.scaled_up(scale), other.scaled_up(scale)) {
            (Some(left), Some(right)) => left.cmp(&right),
            (None, _) => Ordering::Greater,
            (_, None) => Ordering::Less,
        }
    }
}

impl PartialOrd for Amount {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scale {
            0 => write!(f, "{}", self.digits),
            // A token on the ledger may claim two thousand million decimals.
            scale if scale > MAX_SCALE => write!(f, "{}e-{scale}", self.digits),
            scale => {
                let places = scale as usize;
                let digits = format!("{:0>width$}", self.digits.to_string(), width = places + 1);
                let (whole, fraction) = digits.split_at(digits.len() - places);
                write!(f, "{whole}.{fraction}")
            }
        }
    }
}

impl fmt::Debug for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let parsed = match Value::deserialize(deserializer)? {
            Value::String(text) => text.parse(),
            Value::Number(number) => number.to_string().parse().and_then(|amount: Self| {
                // Another parser may already have made this number a double.
                if number.is_u64() || amount.survives_a_double() {
                    return Ok(amount);
                }
                Err(Error::invalid(
                    "write an amount of over 15 digits as a string",
                ))
            }),
            _ => Err(Error::invalid("expected an amount, such as \"1.5\"")),
        };
        parsed.map_err(serde::de::Error::custom)
    }
}

schema_as!(Amount, "number", "hak-amount");

#[cfg(test)]
mod tests {
    use super::*;

    fn amount(text: &str) -> Amount {
        text.parse().unwrap()
    }

    #[test]
    fn reads_every_plain_spelling_exactly() {
        for (text, tinybars) in [
            ("1", 100_000_000),
            (" +1.50 ", 150_000_000),
            (".5", 50_000_000),
            ("1e-8", 1),
            ("1.5E2", 15_000_000_000),
            ("-0", 0),
            ("0e999999", 0),
            ("92233720368.54775807", i64::MAX),
        ] {
            assert_eq!(amount(text).to_tinybars().unwrap(), tinybars, "{text}");
        }
    }

    #[test]
    fn refuses_with_the_cause() {
        for (text, cause) in [
            ("1,000", "decimals or thousands"),
            ("5 HBAR", "Convert"),
            ("", "not a plain decimal"),
            ("0x10", "not a plain decimal"),
            ("NaN", "not a plain decimal"),
            ("-1", "negative"),
            ("1e400", "out of range"),
            ("1e-2147483648", "out of range"),
            ("0.30000000000000004", "too many decimals"),
            ("184467440738", "9223372036854775807"),
        ] {
            let error = text.parse().and_then(Amount::to_tinybars).unwrap_err();
            assert!(error.message().contains(cause), "{text}: {error}");
        }
    }

    #[test]
    fn adds_compares_and_prints_without_rounding() {
        assert_eq!(
            amount("0.1").checked_add(amount("0.2")),
            Some(amount("0.3"))
        );
        assert!(amount("1e38") > amount("1e-38"));
        assert_eq!(amount("2.59").floor_units(1), 25);
        assert_eq!(Amount::from_tinybars(1).to_string(), "0.00000001");
        assert_eq!(
            Amount::from_units(5, 2_000_000_000).to_string(),
            "5e-2000000000"
        );
    }
}
