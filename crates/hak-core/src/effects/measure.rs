//! What budgets count.

use std::fmt;

use super::Asset;

/// Something that the Gate counts for each payer. It records all but the unapproved ones and `Custom` for every
/// transaction, so a budget that is added, renamed or edited still sees what was spent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Measure {
    /// Base units given away: [`Effects::outflows`](crate::Effects::outflows).
    Outflow(Asset),
    /// The part of `Outflow` that no human approved. It is recorded where a quota counts it.
    Unapproved(Asset),
    /// Base units of new supply.
    Minted(Asset),
    /// Network fees and gas, in tinybars: the maximum until the mirror node shows what was charged.
    Fees,
    /// The part of `Fees` that no human approved. It is recorded where a quota counts it.
    UnapprovedFees,
    /// Tinybars that a receiver can add to `Fees` at the last moment, by dissociating or by
    /// deleting its account. They count until the mirror node shows what was charged.
    ContingentFees,
    /// Transactions sent or handed out.
    Transactions,
    /// Tinybars spent on audit messages and query payments.
    Housekeeping,
    /// Something that a policy counts itself; see [`Quota::counting`](crate::Quota::counting).
    Custom(String),
}

impl Measure {
    /// How the name of each `Unapproved` begins.
    pub(crate) const UNAPPROVED: &str = "unapproved:";
    /// How the name begins of an asset's custom fees by collector. They are in its `Outflow` too,
    /// with no recipient, since that part is corrected to what the ledger took. What a described
    /// contract gives to someone else is here too, since only that person's own limit counts it.
    pub(crate) const COLLECTED: &str = "collected:";
    /// One for each new payee of an approved transaction. It is what makes the payee known.
    pub(crate) const APPROVED_PAYEE: &str = "approved-payee";
    pub(crate) const CUSTOM: &str = "custom:";
    pub(crate) const FEES: &str = "fees";
    pub(crate) const CONTINGENT_FEES: &str = "contingent-fees";
    pub(crate) const TRANSACTIONS: &str = "transactions";
    pub(crate) const HOUSEKEEPING: &str = "housekeeping";
}

/// Stored with each spend, so these spellings are part of the store's format.
impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Outflow(asset) => write!(f, "out:{asset}"),
            Self::Unapproved(asset) => write!(f, "{}{asset}", Self::UNAPPROVED),
            Self::Minted(asset) => write!(f, "mint:{asset}"),
            Self::Fees => f.write_str(Self::FEES),
            Self::UnapprovedFees => write!(f, "{}{}", Self::UNAPPROVED, Self::FEES),
            Self::ContingentFees => f.write_str(Self::CONTINGENT_FEES),
            Self::Transactions => f.write_str(Self::TRANSACTIONS),
            Self::Housekeeping => f.write_str(Self::HOUSEKEEPING),
            Self::Custom(name) => write!(f, "{}{name}", Self::CUSTOM),
        }
    }
}
