//! The built-in policies. All but [`RejectToolPolicy`] judge a call's [`Effects`](hak_core::Effects),
//! so they hold for any tool, yours included.
//!
//! ```
//! use hedera_agent_kit::policies::{BudgetPolicy, Limits, MaxAmountPolicy};
//!
//! let cap = MaxAmountPolicy::new(Limits::new([("HBAR", "100"), ("0.0.456858", "250")])?);
//! let daily = BudgetPolicy::new(Limits::hbar(500), "24h".parse()?)?;
//! let review = BudgetPolicy::unapproved(Limits::hbar(50), "24h".parse()?).named("large payments");
//! # Ok::<(), hedera_agent_kit::Error>(())
//! ```

mod admin_acts;
mod allow_contracts;
mod allow_recipients;
mod allow_topics;
mod block_recipients;
mod budget;
mod business_hours;
mod config;
mod limits;
mod listed;
mod max_amount;
mod max_fee;
mod max_mint;
mod max_recipients;
mod new_payees;
mod offered_tools;
mod raise;
mod rate_limit;
mod reject_tool;
mod rule;
mod senders;
mod unbounded;

pub use self::admin_acts::AdminActsPolicy;
pub use self::allow_contracts::AllowContractsPolicy;
pub use self::allow_recipients::AllowRecipientsPolicy;
pub use self::allow_topics::AllowTopicsPolicy;
pub use self::block_recipients::BlockRecipientsPolicy;
pub use self::budget::BudgetPolicy;
pub use self::business_hours::BusinessHoursPolicy;
pub use self::config::PolicyConfig;
pub use self::limits::Limits;
pub(crate) use self::limits::parse_limit;
pub use self::max_amount::MaxAmountPolicy;
pub use self::max_fee::MaxFeePolicy;
pub use self::max_mint::MaxMintPolicy;
pub use self::max_recipients::{MaxRecipientsPolicy, RecipientStrategy};
pub use self::new_payees::NewPayeesPolicy;
pub use self::offered_tools::OfferedToolsPolicy;
pub use self::raise::Raise;
pub use self::rate_limit::RateLimitPolicy;
pub use self::reject_tool::RejectToolPolicy;
pub use self::unbounded::Unbounded;
