//! One `[[policy]]` table of `hak.toml`.

mod contract_gaps;
mod gaps;
mod names;
mod raises;
mod table;
mod values;

use std::sync::Arc;

use hak_core::store::Window;
use hak_core::{Action, AdminAct, Amount, Contracts, Error, Policy, Result};

use self::values::Contract;
use super::business_hours::parse_time_zone;
use super::rule::Rule;
use super::{
    AdminActsPolicy, AllowRecipientsPolicy, AllowTopicsPolicy, BlockRecipientsPolicy, BudgetPolicy,
    BusinessHoursPolicy, Limits, MaxAmountPolicy, MaxFeePolicy, MaxMintPolicy, MaxRecipientsPolicy,
    NewPayeesPolicy, Raise, RateLimitPolicy, RejectToolPolicy, Unbounded,
};

macro_rules! types {
    ($($variant:ident $name:literal [$($key:literal),*],)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        enum Type {
            $($variant,)*
        }

        impl Type {
            const ALL: &[Self] = &[$(Self::$variant),*];
            const NAMES: &[&str] = &[$($name),*];

            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            fn keys(self) -> &'static [&'static str] {
                match self {
                    $(Self::$variant => &["type", "name", "tools", "action", "approvers", "quorum", $($key),*],)*
                }
            }
        }
    };
}

types! {
    RejectTools "reject_tools" [],
    MaxRecipients "max_recipients" ["max", "raise"],
    MaxAmount "max_amount" ["limits", "unbounded", "raise"],
    Budget "budget" ["limits", "per", "time_zone", "fees", "counts", "each", "unbounded", "raise"],
    AdminActs "admin_acts" ["acts"],
    MaxMint "max_mint" ["limits", "per", "time_zone", "raise"],
    MaxFee "max_fee" ["max", "raise"],
    AllowRecipients "allow_recipients" ["accounts"],
    NewPayees "new_payees" ["accounts"],
    BlockRecipients "block_recipients" ["accounts"],
    AllowContracts "allow_contracts" ["contracts"],
    AllowTopics "allow_topics" ["topics"],
    RateLimit "rate_limit" ["max", "per", "time_zone", "raise"],
    BusinessHours "business_hours" ["days", "from", "to", "time_zone"],
}

/// A built-in policy as data: one `[[policy]]` table, from any format that serde reads.
///
/// Reading it checks each key and value, and [`build`](Self::build) checks them together.
///
/// ```
/// # use hedera_agent_kit::policies::PolicyConfig;
/// let table = serde_json::json!({ "type": "budget", "limits": { "HBAR": "500" }, "per": "24h" });
/// let policy = serde_json::from_value::<PolicyConfig>(table)?.build()?;
/// assert_eq!(policy.info().name, "budget");
/// # Ok::<(), hedera_agent_kit::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct PolicyConfig {
    kind: Type,
    keys: Keys,
}

#[derive(Clone, Debug, Default)]
struct Keys {
    name: Option<String>,
    tools: Option<Vec<String>>,
    action: Action,
    approvers: Vec<String>,
    quorum: Option<u32>,
    max: Option<Amount>,
    limits: Option<Limits>,
    unbounded: Unbounded,
    per: Option<Window>,
    fees: Option<Amount>,
    counts_unapproved: bool,
    is_for_each_recipient: bool,
    raises: Vec<raises::Written>,
    acts: Option<Vec<AdminAct>>,
    time_zone: Option<String>,
    accounts: Option<Vec<String>>,
    contracts: Option<Vec<Contract>>,
    topics: Option<Vec<String>>,
    days: Option<Vec<String>>,
    from: Option<String>,
    to: Option<String>,
}

impl PolicyConfig {
    /// Every value of `type`.
    pub const TYPES: &[&str] = Type::NAMES;

    /// The keys that a policy of this type takes; none if there is no such type.
    pub(crate) fn keys_of(type_name: &str) -> &'static [&'static str] {
        Type::ALL
            .iter()
            .find(|kind| kind.name() == type_name)
            .map_or(&[], |kind| kind.keys())
    }

    /// Its `type`.
    pub fn type_name(&self) -> &'static str {
        self.kind.name()
    }

    /// Whether it is a `budget` that blocks or asks, and limits the HBAR that all tools together give to
    /// all recipients. A loop of calls passes any other limit.
    pub fn bounds_spending(&self) -> bool {
        self.kind == Type::Budget
            && self.keys.action != Action::Log
            && self.rule().covers_all_tools()
            && !self.keys.is_for_each_recipient
            && !gaps::is_unlimited(self, hak_core::Asset::Hbar)
    }

    /// Whether it is a `budget` with an amount under `"*"`.
    #[doc(hidden)]
    pub fn budgets_any_token(&self) -> bool {
        self.kind == Type::Budget
            && self
                .keys
                .limits
                .as_ref()
                .is_some_and(Limits::bounds_any_token)
    }

    /// What these policies together leave open, a sentence each.
    pub fn gaps(policies: &[Self]) -> Vec<String> {
        gaps::find(policies)
    }

    pub(crate) fn contract_gaps(policies: &[Self], contracts: &Contracts) -> Vec<String> {
        contract_gaps::find(policies, contracts)
    }

    /// The policy. A missing key, or values that do not go together, is an error with the fix.
    pub fn build(&self) -> Result<Arc<dyn Policy>> {
        macro_rules! with_rule {
            ($policy:expr) => {{
                let mut policy = $policy;
                policy.rule = self.rule();
                Arc::new(policy)
            }};
        }
        macro_rules! with_raises {
            ($policy:expr) => {{
                let mut policy = $policy;
                policy.rule = self.rule();
                for raise in self.raises()? {
                    policy = policy.with_raise(raise)?;
                }
                Arc::new(policy)
            }};
        }
        self.check_approvers()?;
        let keys = &self.keys;
        let limits = || {
            self.required(&keys.limits, "limits = { HBAR = \"100\" }")
                .cloned()
        };
        let accounts = || self.required(&keys.accounts, "accounts = [\"0.0.1003\"]");
        Ok(match self.kind {
            Type::RejectTools => with_rule!(RejectToolPolicy::new(
                self.required(&keys.tools, "tools = [\"delete_account_tool\"]")?
            )),
            Type::MaxRecipients => with_raises!(MaxRecipientsPolicy::new(
                self.count()?.try_into().unwrap_or(usize::MAX)
            )),
            Type::MaxAmount => {
                with_raises!(MaxAmountPolicy::new(limits()?).unbounded(keys.unbounded))
            }
            Type::Budget => with_raises!(self.budget(limits()?)?.unbounded(keys.unbounded)),
            Type::AdminActs => with_rule!(AdminActsPolicy::new(self.acts().iter().copied())),
            Type::MaxMint => {
                let policy = MaxMintPolicy::new(
                    self.required(&keys.limits, "limits = { \"0.0.5005\" = \"1000\" }")?
                        .clone(),
                )?;
                with_raises!(if keys.per.is_some() || keys.time_zone.is_some() {
                    policy.per(self.window()?)
                } else {
                    policy
                })
            }
            Type::MaxFee => {
                with_raises!(MaxFeePolicy::new(*self.required(&keys.max, "max = \"2\"")?))
            }
            Type::AllowRecipients => with_rule!(AllowRecipientsPolicy::new(accounts()?)?),
            Type::NewPayees if keys.action == Action::Block => {
                return Err(Error::config(
                    "a new_payees policy asks you about each new payee; add action = \"ask\", or use allow_recipients to refuse them",
                ));
            }
            Type::NewPayees => {
                with_rule!(NewPayeesPolicy::knowing(keys.accounts.iter().flatten())?)
            }
            Type::BlockRecipients => with_rule!(BlockRecipientsPolicy::new(accounts()?)?),
            Type::AllowContracts => with_rule!(values::allow_contracts(
                self.required(&keys.contracts, "contracts = [\"0.0.9009\"]")?
            )?),
            Type::AllowTopics => with_rule!(AllowTopicsPolicy::new(
                self.required(&keys.topics, "topics = [\"0.0.5001\"]")?
            )?),
            Type::RateLimit => with_raises!(RateLimitPolicy::new(self.count()?, self.window()?)),
            Type::BusinessHours => with_rule!(BusinessHoursPolicy::new(
                keys.days.clone().unwrap_or(vec!["mon-fri".to_owned()]),
                keys.from.as_deref().unwrap_or("09:00"),
                keys.to.as_deref().unwrap_or("17:00"),
                keys.time_zone.as_deref().unwrap_or("UTC"),
            )?),
        })
    }

    fn check_approvers(&self) -> Result<()> {
        let keys = &self.keys;
        let asks = keys.action == Action::Ask || keys.unbounded == Unbounded::Ask;
        if !asks && (keys.quorum.is_some() || !keys.approvers.is_empty()) {
            return Err(Error::config(
                "`approvers` and `quorum` are for a policy that asks; add action = \"ask\"",
            ));
        }
        Ok(())
    }

    fn budget(&self, limits: Limits) -> Result<BudgetPolicy> {
        let (keys, per) = (&self.keys, self.window()?);
        let policy = match (keys.counts_unapproved, keys.fees) {
            (false, Some(fees)) => Ok(BudgetPolicy::with_fees(limits, per, fees)),
            (false, None) if keys.is_for_each_recipient => {
                Ok(BudgetPolicy::for_each_recipient(limits, per))
            }
            (false, None) => BudgetPolicy::new(limits, per),
            (true, _) if keys.action == Action::Block => Err(Error::config(
                "with counts = \"unapproved\" a budget must ask a human about spending over its limit; add action = \"ask\"",
            )),
            (true, Some(fees)) => {
                Ok(BudgetPolicy::with_fees(limits, per, fees).counting_unapproved())
            }
            (true, None) => Ok(BudgetPolicy::unapproved(limits, per)),
        }?;
        Ok(match keys.is_for_each_recipient {
            true => policy.each_recipient(),
            false => policy,
        })
    }

    fn raises(&self) -> Result<Vec<Raise>> {
        let zone = parse_time_zone(self.keys.time_zone.as_deref().unwrap_or("UTC"))?;
        self.keys
            .raises
            .iter()
            .map(|it| it.in_zone(&zone))
            .collect()
    }

    fn acts(&self) -> &[AdminAct] {
        self.keys.acts.as_deref().unwrap_or(AdminAct::ALL)
    }

    fn rule(&self) -> Rule {
        let default = Rule::new(self.keys.name.as_deref().unwrap_or(self.type_name()));
        Rule {
            tools: self.keys.tools.clone().unwrap_or(default.tools),
            action: self.keys.action,
            approvers: self.keys.approvers.clone(),
            quorum: self.keys.quorum.unwrap_or(1),
            ..default
        }
    }

    fn required<'a, T>(&self, value: &'a Option<T>, example: &str) -> Result<&'a T> {
        let key = example.split(' ').next().unwrap_or_default();
        value.as_ref().ok_or_else(|| {
            Error::config(format!(
                "a {} policy needs `{key}`, such as {example}",
                self.type_name()
            ))
        })
    }

    fn count(&self) -> Result<u64> {
        let max = *self.required(&self.keys.max, "max = 5")?;
        let count = max
            .to_units(0)
            .ok()
            .filter(|count| *count > 0)
            .map(i64::unsigned_abs);
        count.ok_or_else(|| {
            Error::config(format!(
                "`max` is {max}; it must be a whole number, 1 or more"
            ))
        })
    }

    fn window(&self) -> Result<Window> {
        let per = self.required(&self.keys.per, "per = \"24h\"")?.clone();
        match &self.keys.time_zone {
            Some(_) if per.length().is_some() => Err(Error::config(format!(
                "a rolling period of {per} has no `time_zone`; remove it, or write per = \"day\", \"week\" or \"month\""
            ))),
            Some(zone) => Ok(per.in_time_zone(parse_time_zone(zone)?)),
            None => Ok(per),
        }
    }
}
