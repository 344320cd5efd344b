//! A limit that the owner has raised until a stated time.

use std::fmt::{self, Display};

use hak_core::text::quote;
use hak_core::{Address, Amount, Asset, Context, Error, Quota, Result};
use jiff::Timestamp;

use super::limits::Limits;
use super::listed::parse_address;

/// Higher limits for a policy, which lapse by the store's clock. It sets the policy's own keys.
///
/// ```
/// use hedera_agent_kit::policies::{Limits, MaxAmountPolicy, Raise};
///
/// let raise = Raise::until("2027-01-31T18:00:00Z".parse().unwrap()).limits(Limits::hbar(5000));
/// let cap = MaxAmountPolicy::new(Limits::hbar(100)).with_raise(raise)?;
/// # Ok::<(), hedera_agent_kit::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Raise {
    pub(super) until: Timestamp,
    pub(super) limits: Option<Limits>,
    pub(super) max: Option<Amount>,
    pub(super) fees: Option<Amount>,
    pub(super) recipient: Option<String>,
}

/// What a policy has that can be raised.
#[derive(Clone, Copy, Default)]
pub(super) struct Usual<'a> {
    pub(super) limits: Option<&'a Limits>,
    pub(super) max: Option<Amount>,
    pub(super) is_count: bool,
    pub(super) fees: Option<Amount>,
    pub(super) is_for_each_recipient: bool,
}

impl Raise {
    /// A raise that lapses at `time`, and raises nothing yet.
    pub fn until(time: Timestamp) -> Self {
        Self {
            until: time,
            limits: None,
            max: None,
            fees: None,
            recipient: None,
        }
    }

    /// Raises the limits of these assets. The others stay as they are.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Self {
            limits: Some(limits),
            ..self
        }
    }

    /// Raises the policy's `max`.
    #[must_use]
    pub fn max(self, max: impl Into<Amount>) -> Self {
        Self {
            max: Some(max.into()),
            ..self
        }
    }

    /// Raises a budget's `fees`.
    #[must_use]
    pub fn fees(self, fees: impl Into<Amount>) -> Self {
        Self {
            fees: Some(fees.into()),
            ..self
        }
    }

    /// Raises a budget for each recipient for this one only: an id, an EVM address or a contact's name.
    #[must_use]
    pub fn for_recipient(self, recipient: impl Display) -> Self {
        Self {
            recipient: Some(recipient.to_string()),
            ..self
        }
    }

    /// Refuses a raise that would do nothing, or something other than raise.
    pub(super) fn check(&self, usual: Usual<'_>) -> Result<()> {
        let refuse = |problem: String| Err(Error::config(format!("raise: {problem}")));
        let lacks = |key| refuse(format!("the policy has no `{key}` to raise"));
        match (&self.limits, usual.limits) {
            (Some(raised), Some(usual)) => usual.check_raise(raised).or_else(refuse)?,
            (Some(_), None) => return lacks("limits"),
            (None, _) if self.max.is_some() || self.fees.is_some() => {}
            (None, Some(_)) => {
                return refuse("it needs `limits`, such as limits = { HBAR = \"5000\" }".into());
            }
            (None, None) => return refuse("it needs `max`, such as max = 50".into()),
        }
        for (key, raised, usual) in [
            ("max", self.max, usual.max),
            ("fees", self.fees, usual.fees),
        ] {
            match (raised, usual) {
                (Some(_), None) => return lacks(key),
                (Some(raised), Some(usual)) if raised <= usual => {
                    return refuse(format!(
                        "`{key}` of {raised} is not above the usual {usual}"
                    ));
                }
                _ => {}
            }
        }
        if let Some(max) = self
            .max
            .filter(|it| usual.is_count && it.to_units(0).is_err())
        {
            return refuse(format!("`max` is {max}; it must be a whole number"));
        }
        match self.recipient {
            Some(_) if !usual.is_for_each_recipient => refuse(
                "`recipient` is for a budget with each = \"recipient\"; other limits apply to all recipients together".into(),
            ),
            Some(_) if self.fees.is_some() => {
                refuse("`fees` cannot be raised for one recipient; put `fees` in another raise that has no `recipient`".into())
            }
            _ => Ok(()),
        }
    }

    fn recipient(&self, cx: &Context) -> Result<Option<Address>> {
        let address = |text: &String| match cx.names().account(text) {
            Some(address) => Ok(address),
            None => parse_address(text).map_err(|_| {
                Error::config(format!(
                    "a raise is for {}, which is neither a contact nor an account",
                    quote(text)
                ))
            }),
        };
        self.recipient.as_ref().map(address).transpose()
    }
}

/// A sentence for the policy's description.
impl Display for Raise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limits = self.limits.as_ref().map(Limits::listed);
        let max = self.max.map(|max| max.to_string());
        let fees = self.fees.map(|fees| format!("{fees} HBAR in network fees"));
        let raised: Vec<_> = [limits, max, fees].into_iter().flatten().collect();
        let whom = self.recipient.as_ref().map(|it| format!(" for {it}"));
        let (until, whom) = (self.until, whom.unwrap_or_default());
        write!(
            f,
            "Until {until}, the limit{whom} is raised to {}.",
            raised.join(", ")
        )
    }
}

/// The raises of one policy. Each stands alone, and the highest limit in force holds.
#[derive(Clone, Debug, Default)]
pub(super) struct Raises(pub(super) Vec<Raise>);

impl Raises {
    async fn in_force(&self, cx: &Context) -> Result<Vec<&Raise>> {
        if self.0.is_empty() {
            return Ok(Vec::new());
        }
        let now = cx.guard()?.now().await?;
        Ok(self.0.iter().filter(|it| it.until > now).collect())
    }

    /// The policy's `max` now.
    pub(super) async fn max(&self, usual: Amount, cx: &Context) -> Result<Amount> {
        let raised = self.in_force(cx).await?.into_iter().filter_map(|it| it.max);
        Ok(raised.fold(usual, Amount::max))
    }

    /// The limits now under which a call may use the most of `asset`.
    pub(super) async fn limits(
        &self,
        usual: &Limits,
        (asset, decimals): (Asset, u32),
        cx: &Context,
    ) -> Result<Limits> {
        let mut best = usual.clone();
        for raise in self.in_force(cx).await? {
            let Some(raised) = raise.limits.as_ref().filter(|_| raise.recipient.is_none()) else {
                continue;
            };
            let raised = usual.raised_by(raised);
            let units = |bound: Option<super::limits::Bound>| bound.map(|it| it.units);
            if units(raised.bound(asset, decimals, cx).await?)
                > units(best.bound(asset, decimals, cx).await?)
            {
                best = raised;
            }
        }
        Ok(best)
    }

    /// `quota`, which limits `asset` as `usual` does, with the raises of that.
    pub(super) async fn of_asset(
        &self,
        mut quota: Quota,
        usual: &Limits,
        (asset, decimals): (Asset, u32),
        cx: &Context,
    ) -> Result<Quota> {
        for raise in &self.0 {
            if let Some(raised) = &raise.limits
                && let Some(bound) = usual.raised_by(raised).bound(asset, decimals, cx).await?
            {
                quota = quota.raised(bound.units, raise.until, raise.recipient(cx)?);
            }
        }
        Ok(quota)
    }

    /// `quota` with the limit, in base units, that each raise gives it.
    pub(super) fn of(&self, quota: Quota, limit: impl Fn(&Raise) -> Option<u128>) -> Quota {
        let raised = self.0.iter().filter_map(|it| Some((limit(it)?, it.until)));
        raised.fold(quota, |quota, (limit, until)| {
            quota.raised(limit, until, None)
        })
    }
}

/// Gives `with_raise` to a policy that has a `rule` field and a method `usual`.
macro_rules! raisable {
    ($policy:ident) => {
        impl $policy {
            /// Raises its limits for a time. It is an error if `raise` sets a limit that the policy
            /// lacks, or one that is not higher.
            pub fn with_raise(mut self, raise: super::raise::Raise) -> hak_core::Result<Self> {
                raise.check(self.usual())?;
                self.rule.raises.0.push(raise);
                Ok(self)
            }
        }
    };
}
pub(super) use raisable;
