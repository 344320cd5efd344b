//! How far a price may be from its quote.

use std::fmt;
use std::str::FromStr;

use alloy_primitives::U256;

use crate::text::quote;
use crate::{Amount, Error, Result};

const WHOLE: u32 = 1_000_000;
/// The decimals of a percentage that is counted in millionths.
const DECIMALS: u32 = 4;

/// A share below 100%, such as `0.5%`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slippage(u32);

impl Slippage {
    pub(super) const DEFAULT: Self = Self(WHOLE / 100);

    pub(super) fn from_millionths(millionths: u128) -> Option<Self> {
        let millionths = u32::try_from(millionths).ok()?;
        (millionths < WHOLE).then_some(Self(millionths))
    }

    pub(super) fn millionths(self) -> u32 {
        self.0
    }

    /// Half as much.
    #[must_use]
    pub fn half(self) -> Self {
        Self(self.0 / 2)
    }

    /// The least output that is within it of `quoted`. It is never zero, which would accept any price.
    pub fn least(self, quoted: u128) -> u128 {
        quoted.saturating_sub(self.of(quoted)).max(1)
    }

    /// The most input that is within it of `quoted`.
    pub fn most(self, quoted: u128) -> u128 {
        quoted.saturating_add(self.of(quoted))
    }

    /// Most programs round this up, which is let pass unless it adds over a tenth, as it can to a few units.
    fn of(self, quoted: u128) -> u128 {
        let (scaled, whole) = (U256::from(quoted) * U256::from(self.0), U256::from(WHOLE));
        let most = (scaled + scaled / U256::from(10)) / whole;
        scaled.div_ceil(whole).min(most).saturating_to()
    }
}

/// A bare number is refused: 0.01 is one per cent to some people, and a hundredth of that to others.
impl FromStr for Slippage {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let share = |number: &str| {
            let number: Amount = number.trim().replace(',', ".").parse().ok()?;
            Self::from_millionths(number.to_wide_units(DECIMALS).ok()?)
        };
        let number = text.trim().strip_suffix('%');
        number.and_then(share).ok_or_else(|| {
            Error::invalid(format!(
                "{} is not a percentage below 100; write it with its sign, as in \"0.5%\"",
                quote(text)
            ))
        })
    }
}

impl fmt::Display for Slippage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", Amount::from_units(self.0.into(), DECIMALS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_gives_away_little() {
        let one: Slippage = "1 %".parse().unwrap();
        for (quoted, least, most) in [(1, 1, 1), (2, 2, 2), (150, 149, 151), (1974, 1954, 1994)] {
            assert_eq!((one.least(quoted), one.most(quoted)), (least, most));
        }
        assert_eq!(one.most(u128::MAX), u128::MAX);
    }
}
