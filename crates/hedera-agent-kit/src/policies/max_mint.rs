//! `max_mint`.

use async_trait::async_trait;
use hak_core::store::Window;
use hak_core::{
    Address, Asset, Context, Effect, EffectKind, Error, Measure, Needs, Policy, PostCoreAction,
    Quota, Result, Role, RuleInfo, Subject, Verdict,
};

use super::limits::{Limit, decimals, look_up_decimals};
use super::raise::{Usual, raisable};
use super::rule::{Rule, rule_options};
use super::{Limits, unbounded};

/// Contracts below this number are the network's own, and one of them mints Hedera tokens.
const FIRST_USER_ENTITY: u64 = 1000;

/// Limits new supply, per call or per window. A new token's initial supply comes under `*`.
///
/// Handing over a limited token's supply or admin key would get round the limit, and is refused.
#[derive(Clone, Debug)]
pub struct MaxMintPolicy {
    pub(super) rule: Rule,
    limits: Limits,
    per: Option<Window>,
}

impl MaxMintPolicy {
    /// At most `limits` a call. It is an error if they list HBAR or USD.
    pub fn new(limits: Limits) -> Result<Self> {
        if limits.lists_hbar() {
            return Err(Error::config(
                "HBAR cannot be minted; list token ids, or \"*\" for every other token",
            ));
        }
        Ok(Self {
            rule: Rule::new("max_mint"),
            limits,
            per: None,
        })
    }

    /// Applies the limits to all the calls of each window together.
    #[must_use]
    pub fn per(self, per: Window) -> Self {
        Self {
            per: Some(per),
            ..self
        }
    }

    /// Whether something unbounded could add to a supply that is limited.
    fn could_mint(&self, effect: &Effect) -> bool {
        let is_limited = |asset| self.limits.of(asset) != Some(Limit::Unlimited);
        match (effect.kind, effect.subject) {
            (EffectKind::Mint, _) => effect.asset.is_some_and(is_limited),
            (EffectKind::Authority, Some(Subject::Token(Some(token)))) => {
                matches!(effect.role, Some(Role::SupplyKey | Role::AdminKey))
                    && is_limited(Asset::Token(token))
            }
            (EffectKind::Call, Some(Subject::Contract(Some(Address::Id(contract))))) => {
                let is_listed = self.limits.tokens().any(|token| token == contract);
                contract.num() < FIRST_USER_ENTITY
                    || (is_listed && is_limited(Asset::Token(contract)))
            }
            (kind, _) => kind == EffectKind::Unread,
        }
    }

    async fn quota(
        &self,
        asset: Asset,
        decimals: u32,
        per: &Window,
        cx: &Context,
    ) -> Result<Option<Quota>> {
        let Some(bound) = self.limits.bound(asset, decimals, cx).await? else {
            return Ok(None);
        };
        let (unit, measures) = (format!("{asset} minted"), [Measure::Minted(asset)]);
        let quota = Quota::new(unit, measures, bound.units, per.clone()).with_decimals(decimals);
        let raised = self
            .rule
            .raises
            .of_asset(quota, &self.limits, (asset, decimals), cx);
        raised.await.map(Some)
    }

    fn usual(&self) -> Usual<'_> {
        Usual {
            limits: Some(&self.limits),
            ..Usual::default()
        }
    }
}

rule_options!(MaxMintPolicy);
raisable!(MaxMintPolicy);

#[async_trait]
impl Policy for MaxMintPolicy {
    fn info(&self) -> RuleInfo {
        self.rule.info(match &self.per {
            Some(per) => format!("Per {per}, calls may mint {}.", self.limits),
            None => format!("One call may mint {}.", self.limits),
        })
    }

    fn needs(&self) -> Needs {
        if self.per.is_some() {
            self.limits.needs().store()
        } else {
            self.limits.needs()
        }
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        for minted in call.effects.minted() {
            let objection = if self.per.is_some() && minted.0 != Asset::NewToken {
                self.limits
                    .objection_to_asset(&self.rule, "mints", minted, call.effects)
            } else {
                let asset = (minted.0, decimals(call.effects, minted.0));
                let limits = self.rule.raises.limits(&self.limits, asset, call.context);
                limits
                    .await?
                    .objection(&self.rule, "mints", minted, call.effects, call.context)
                    .await?
            };
            if let Some(reason) = objection {
                return Ok(Verdict::Block(reason));
            }
        }
        let effect = call
            .effects
            .unbounded()
            .find(|effect| self.could_mint(effect));
        Ok(effect.map_or(Verdict::Allow, |effect| {
            Verdict::Block(unbounded::reason(
                &self.rule,
                &self.limits,
                effect,
                call.effects,
            ))
        }))
    }

    async fn quotas(&self, call: &PostCoreAction<'_>) -> Result<Vec<Quota>> {
        let mut quotas = Vec::new();
        let Some(per) = &self.per else {
            return Ok(quotas);
        };
        for asset in call
            .effects
            .minted()
            .into_keys()
            .filter(|asset| *asset != Asset::NewToken)
        {
            quotas.extend(
                self.quota(asset, decimals(call.effects, asset), per, call.context)
                    .await?,
            );
        }
        Ok(quotas)
    }

    async fn standing_quotas(&self, cx: &Context) -> Result<Vec<Quota>> {
        let mut quotas = Vec::new();
        let Some(per) = &self.per else {
            return Ok(quotas);
        };
        for token in self.limits.tokens() {
            quotas.extend(
                self.quota(
                    Asset::Token(token),
                    look_up_decimals(token, cx).await?,
                    per,
                    cx,
                )
                .await?,
            );
        }
        Ok(quotas)
    }
}
