//! Limits over time.

use crate::Measure;
use crate::store::Window;

/// The most of some measures that the policy's tools may use in a window.
#[derive(Clone, Debug)]
pub struct Quota {
    pub(crate) unit: String,
    pub(crate) measures: Vec<Measure>,
    pub(crate) limit: u128,
    pub(crate) window: Window,
    pub(crate) decimals: u32,
    /// What this call adds to a custom measure.
    pub(crate) adds: u128,
}

impl Quota {
    /// At most `limit` base units of the sum of `measures`. `unit`, such as `HBAR` or a token's
    /// id, names it in messages.
    pub fn new(
        unit: impl Into<String>,
        measures: impl IntoIterator<Item = Measure>,
        limit: u128,
        window: Window,
    ) -> Self {
        Self {
            unit: unit.into(),
            measures: measures.into_iter().collect(),
            limit,
            window,
            decimals: 0,
            adds: 0,
        }
    }

    /// At most `limit` of something of your own called `name`, of which this call uses `amount`.
    pub fn counting(name: &str, amount: u128, limit: u128, window: Window) -> Self {
        Self {
            adds: amount,
            ..Self::new(name, [Measure::Custom(name.to_owned())], limit, window)
        }
    }

    /// Shows its figures with this many decimals.
    #[must_use]
    pub fn with_decimals(self, decimals: u32) -> Self {
        Self { decimals, ..self }
    }
}
