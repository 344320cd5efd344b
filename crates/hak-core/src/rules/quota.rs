//! Limits over time.

use jiff::Timestamp;

use crate::store::Window;
use crate::{Address, Measure, Party};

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
    pub(crate) is_for_each_recipient: bool,
    pub(crate) raises: Vec<RaisedLimit>,
    /// If there are any, it allows them nothing until a payment to them has been approved.
    pub(crate) unlisted_payees: Vec<Party>,
}

#[derive(Clone, Debug)]
pub(crate) struct RaisedLimit {
    pub(crate) recipient: Option<Address>,
    pub(crate) limit: u128,
    pub(crate) until: Timestamp,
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
            is_for_each_recipient: false,
            raises: Vec::new(),
            unlisted_payees: Vec::new(),
        }
    }

    /// Nothing for any of `payees` that has not been paid before with a human's approval.
    #[doc(hidden)]
    pub fn only_if_approved_before(payees: Vec<Party>) -> Self {
        Self {
            unlisted_payees: payees,
            ..Self::new("payees", [], 0, Window::since(Timestamp::UNIX_EPOCH))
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

    /// Holds each recipient to the limit apart. Only [`Measure::Outflow`] and
    /// [`Measure::Unapproved`] have recipients. What went to an unknown party counts for every one.
    #[must_use]
    pub fn for_each_recipient(self) -> Self {
        Self {
            is_for_each_recipient: true,
            ..self
        }
    }

    /// Allows `limit` until the store's clock shows `until`, to everyone or to one recipient of a
    /// quota [for each](Self::for_each_recipient). Of several limits the highest holds.
    #[must_use]
    pub fn raised(mut self, limit: u128, until: Timestamp, recipient: Option<Address>) -> Self {
        self.raises.push(RaisedLimit {
            recipient,
            limit,
            until,
        });
        self
    }

    /// The stored names of what it counts.
    pub(crate) fn measure_names(&self) -> Vec<String> {
        let fees = self.measures.iter().filter_map(|measure| match measure {
            _ if !self.is_for_each_recipient => None,
            Measure::Outflow(asset) => Some(format!("{}{asset}", Measure::COLLECTED)),
            Measure::Unapproved(asset) => Some(format!(
                "{}{}{asset}",
                Measure::UNAPPROVED,
                Measure::COLLECTED
            )),
            _ => None,
        });
        self.measures
            .iter()
            .map(Measure::to_string)
            .chain(fees)
            .collect()
    }
}
