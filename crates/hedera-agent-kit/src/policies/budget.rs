//! `budget`.

use async_trait::async_trait;
use hak_core::store::Window;
use hak_core::{
    Action, Amount, Asset, Context, Effects, Error, HBAR_DECIMALS, Measure, Needs, Policy,
    PostCoreAction, Quota, Result, RuleInfo, Verdict,
};

use super::limits::{Limit, decimals, look_up_decimals, tinybars};
use super::raise::{Usual, raisable};
use super::rule::{Rule, rule_options};
use super::{Limits, Unbounded};

/// Limits what the payer gives away in a window of time, network fees included. The Gate reserves
/// it in the store, so it holds across threads, processes and restarts.
///
/// It bounds what is committed: an allowance or a schedule counts when it is signed, and several
/// windows' worth of them can leave at once later.
#[derive(Clone, Debug)]
pub struct BudgetPolicy {
    pub(super) rule: Rule,
    limits: Limits,
    per: Window,
    fees: Option<Amount>,
    unbounded: Unbounded,
    /// Whether it counts only what is given away with no human's approval.
    is_unapproved: bool,
    is_for_each_recipient: bool,
}

impl BudgetPolicy {
    /// At most `limits` in each window, with network fees counted as HBAR. It is an error if
    /// `limits` allow no HBAR, since no transaction could then be paid for.
    pub fn new(limits: Limits, per: Window) -> Result<Self> {
        if limits.of(Asset::Hbar).is_none() {
            return Err(Error::config(
                "a budget must cover network fees: give it `fees` in HBAR, such as fees = \"5\", or an HBAR limit",
            ));
        }
        Ok(Self {
            fees: None,
            ..Self::with_fees(limits, per, Amount::ZERO)
        })
    }

    /// At most `limits` in each window, and apart from them `fees` HBAR in network fees.
    pub fn with_fees(limits: Limits, per: Window, fees: impl Into<Amount>) -> Self {
        Self {
            rule: Rule::new("budget"),
            limits,
            per,
            fees: Some(fees.into()),
            unbounded: Unbounded::Block,
            is_unapproved: false,
            is_for_each_recipient: false,
        }
    }

    /// At most `limits` to each recipient in each window. Network fees count against nobody.
    pub fn for_each_recipient(limits: Limits, per: Window) -> Self {
        Self {
            fees: None,
            ..Self::with_fees(limits, per, Amount::ZERO).each_recipient()
        }
    }

    /// Lets the agent give away `limits` in each window by itself, and asks a human about the
    /// rest, however it is split. What they approve does not count, and nor do network fees.
    pub fn unapproved(limits: Limits, per: Window) -> Self {
        let policy = Self {
            fees: None,
            ..Self::with_fees(limits, per, Amount::ZERO)
        };
        policy.counting_unapproved()
    }

    /// Counts only what no human approved, of payments and of its `fees`, and asks about the rest.
    pub(super) fn counting_unapproved(self) -> Self {
        let policy = Self {
            is_unapproved: true,
            ..self
        };
        policy.with_action(Action::Ask)
    }

    /// Holds each recipient to the limits apart. Network fees then count only against those of
    /// [`with_fees`](Self::with_fees), which are for all calls together.
    #[must_use]
    pub fn each_recipient(self) -> Self {
        Self {
            is_for_each_recipient: true,
            ..self
        }
    }

    /// Asks about, or allows, what has no bound.
    #[must_use]
    pub fn unbounded(self, unbounded: Unbounded) -> Self {
        Self { unbounded, ..self }
    }

    async fn quota(&self, asset: Asset, decimals: u32, cx: &Context) -> Result<Option<Quota>> {
        let measures = match asset {
            _ if self.is_unapproved => vec![Measure::Unapproved(asset)],
            Asset::Hbar if self.counts_fees_as_hbar() => {
                vec![
                    Measure::Outflow(asset),
                    Measure::Fees,
                    Measure::ContingentFees,
                ]
            }
            _ => vec![Measure::Outflow(asset)],
        };
        let Some(bound) = self.limits.bound(asset, decimals, cx).await? else {
            return Ok(None);
        };
        let mut quota = Quota::new(asset.to_string(), measures, bound.units, self.per.clone())
            .with_decimals(decimals);
        if self.is_for_each_recipient {
            quota = quota.for_each_recipient();
        }
        let raised = self
            .rule
            .raises
            .of_asset(quota, &self.limits, (asset, decimals), cx);
        raised.await.map(Some)
    }

    fn fee_quota(&self) -> Option<Quota> {
        let quota = Quota::new(
            "HBAR in network fees",
            [match self.is_unapproved {
                true => Measure::UnapprovedFees,
                false => Measure::Fees,
            }],
            tinybars(self.fees?),
            self.per.clone(),
        );
        let quota = quota.with_decimals(HBAR_DECIMALS);
        Some(self.rule.raises.of(quota, |raise| raise.fees.map(tinybars)))
    }

    fn counts_fees(&self) -> bool {
        let limits_hbar = self.limits.of(Asset::Hbar) != Some(Limit::Unlimited);
        self.fees.is_some() || (limits_hbar && self.counts_fees_as_hbar())
    }

    fn counts_fees_as_hbar(&self) -> bool {
        self.fees.is_none() && !self.is_unapproved && !self.is_for_each_recipient
    }

    /// What a payee that cannot be told has already had is not known, so nothing bounds it.
    fn judge_unknown_payee(&self, effects: &Effects) -> Verdict {
        let is_capped = |asset| self.limits.of(asset) != Some(Limit::Unlimited);
        let mut unknown = effects.to_unknown_parties();
        let Some(effect) = unknown.find(|it| it.asset.is_some_and(is_capped)) else {
            return Verdict::Allow;
        };
        self.unbounded.verdict(self.rule.reason(
            format!(
                "This call {}. The kit cannot tell who would receive that",
                effects.describe(effect)
            ),
            ", so it cannot apply the limit for each recipient. Only a payment to a stated account could pass.",
            &self.limits,
            "unbounded",
        ))
    }

    fn usual(&self) -> Usual<'_> {
        Usual {
            limits: Some(&self.limits),
            fees: self.fees,
            is_for_each_recipient: self.is_for_each_recipient,
            ..Usual::default()
        }
    }
}

rule_options!(BudgetPolicy);
raisable!(BudgetPolicy);

#[async_trait]
impl Policy for BudgetPolicy {
    fn info(&self) -> RuleInfo {
        let approved = match self.is_unapproved {
            true => " What a human approves does not count.",
            false => "",
        };
        let fees = match self.fees {
            Some(fees) if self.limits.is_unlimited() => {
                return self.rule.info(format!(
                    "Per {}, network fees may come to {fees} HBAR.{approved} {}",
                    self.per,
                    self.unbounded.in_words()
                ));
            }
            Some(fees) => format!("Network fees may come to {fees} HBAR more.{approved}"),
            None if self.is_unapproved => {
                "What a human approves does not count, and nor do network fees.".to_owned()
            }
            None if self.is_for_each_recipient => "Network fees do not count.".to_owned(),
            None => "Network fees count as HBAR.".to_owned(),
        };
        let whom = if self.is_for_each_recipient {
            "each recipient"
        } else {
            "away"
        };
        self.rule.info(format!(
            "Per {}, calls may give {whom} {}. {fees} {}",
            self.per,
            self.limits,
            self.unbounded.in_words()
        ))
    }

    fn needs(&self) -> Needs {
        let limits_total = self.rule.action != Action::Log
            && !self.is_for_each_recipient
            && self.limits.of(Asset::Hbar) != Some(Limit::Unlimited);
        let needs = self.limits.needs().store().limits_total(limits_total);
        if self.counts_fees() {
            needs.tight_fees()
        } else {
            needs
        }
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        for outflow in call.effects.outflows() {
            let objection = match outflow {
                // Nothing of a new token has been spent before, so it needs no quota.
                (Asset::NewToken, _) => {
                    let asset = (outflow.0, decimals(call.effects, outflow.0));
                    let limits = self.rule.raises.limits(&self.limits, asset, call.context);
                    limits
                        .await?
                        .objection(
                            &self.rule,
                            "gives away",
                            outflow,
                            call.effects,
                            call.context,
                        )
                        .await?
                }
                _ => {
                    self.limits
                        .objection_to_asset(&self.rule, "gives away", outflow, call.effects)
                }
            };
            if let Some(reason) = objection {
                return Ok(Verdict::Block(reason));
            }
        }
        Ok(
            match self.unbounded.judge(&self.rule, &self.limits, call.effects) {
                Verdict::Allow if self.is_for_each_recipient => {
                    self.judge_unknown_payee(call.effects)
                }
                verdict => verdict,
            },
        )
    }

    /// Only what the call draws on, so that one exhausted asset does not stop the others.
    async fn quotas(&self, call: &PostCoreAction<'_>) -> Result<Vec<Quota>> {
        let mut quotas = Vec::new();
        if call.effects.transactions() == 0 {
            return Ok(quotas);
        }
        let mut outflows = call.effects.outflows();
        outflows.remove(&Asset::NewToken);
        if self.counts_fees_as_hbar() {
            outflows.entry(Asset::Hbar).or_default();
        }
        if self.is_for_each_recipient {
            let outputs = call.effects.outputs_to_others();
            outflows.extend(outputs.map(|(_, asset, units)| (asset, units)));
        }
        for asset in outflows.into_keys() {
            quotas.extend(
                self.quota(asset, decimals(call.effects, asset), call.context)
                    .await?,
            );
        }
        quotas.extend(self.fee_quota());
        Ok(quotas)
    }

    async fn standing_quotas(&self, cx: &Context) -> Result<Vec<Quota>> {
        let mut quotas = Vec::from_iter(self.quota(Asset::Hbar, HBAR_DECIMALS, cx).await?);
        for token in self.limits.tokens() {
            quotas.extend(
                self.quota(Asset::Token(token), look_up_decimals(token, cx).await?, cx)
                    .await?,
            );
        }
        quotas.extend(self.fee_quota());
        Ok(quotas)
    }
}
