//! `max_recipients`.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use hak_core::{
    Amount, Context, Effect, EffectKind, Error, Needs, Policy, PostCoreAction,
    PostParamsNormalization, Result, RuleInfo, Verdict,
};
use serde_json::Value;

use super::raise::{Usual, raisable};
use super::rule::{Rule, all_of, rule_options};

/// Limits how many others one call gives value or authority to. An account counts once however
/// it is spelled, and the collectors of a token's or topic's fees do not count.
///
/// Recipients are read from the transaction, so a custom tool needs a [`RecipientStrategy`] only
/// if it pays in a way that the kit cannot see, such as through a contract of its own.
#[derive(Clone, Debug)]
pub struct MaxRecipientsPolicy {
    pub(super) rule: Rule,
    max: usize,
    /// By method name without `_tool`.
    strategies: BTreeMap<String, RecipientStrategy>,
}

/// Counts a tool's recipients from its normalised parameters. An error blocks the call.
#[derive(Clone)]
pub struct RecipientStrategy(Arc<Count>);

type Count = dyn Fn(&Value) -> Result<usize> + Send + Sync;

impl RecipientStrategy {
    /// A strategy that asks `count`.
    pub fn new(count: impl Fn(&Value) -> Result<usize> + Send + Sync + 'static) -> Self {
        Self(Arc::new(count))
    }
}

impl fmt::Debug for RecipientStrategy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RecipientStrategy").finish_non_exhaustive()
    }
}

impl MaxRecipientsPolicy {
    /// At most `max` recipients a call.
    pub fn new(max: usize) -> Self {
        Self {
            rule: Rule::new("max_recipients"),
            max,
            strategies: BTreeMap::new(),
        }
    }

    /// As [`new`](Self::new), with tools whose recipients are counted by a strategy in place of
    /// the transaction. It is an error if one of `additional_tools` has none.
    pub fn with_strategies(
        max: usize,
        additional_tools: impl IntoIterator<Item = impl AsRef<str>>,
        custom_strategies: impl IntoIterator<Item = (impl AsRef<str>, RecipientStrategy)>,
    ) -> Result<Self> {
        let by_stem = custom_strategies
            .into_iter()
            .map(|(tool, strategy)| (stem(tool.as_ref()).to_owned(), strategy));
        let strategies: BTreeMap<_, _> = by_stem.collect();
        match additional_tools
            .into_iter()
            .find(|tool| !strategies.contains_key(stem(tool.as_ref())))
        {
            Some(tool) => Err(Error::config(format!(
                "max_recipients: the additional tool \"{}\" has no strategy; give it a function that counts its recipients",
                tool.as_ref()
            ))),
            None => Ok(Self {
                strategies,
                ..Self::new(max)
            }),
        }
    }

    async fn judge(&self, count: usize, cx: &Context) -> Result<Verdict> {
        let usual = Amount::from_units(self.max as u128, 0);
        let max = self.rule.raises.max(usual, cx).await?;
        if count as u128 <= max.floor_units(0) {
            return Ok(Verdict::Allow);
        }
        let facts = format!("This call has {count} recipients");
        let terms = format!(", over the limit for one call. Up to {max} would pass.");
        Ok(Verdict::Block(self.rule.reason(facts, terms, max, count)))
    }

    fn usual(&self) -> Usual<'_> {
        Usual {
            max: Some(Amount::from_units(self.max as u128, 0)),
            is_count: true,
            ..Usual::default()
        }
    }
}

rule_options!(MaxRecipientsPolicy);
raisable!(MaxRecipientsPolicy);

fn stem(method: &str) -> &str {
    method.trim().strip_suffix("_tool").unwrap_or(method.trim())
}

#[async_trait]
impl Policy for MaxRecipientsPolicy {
    fn info(&self) -> RuleInfo {
        let mut info = self
            .rule
            .info(format!("A call may have at most {} recipients.", self.max));
        if !self.strategies.is_empty() {
            info.description += &format!(
                " Custom strategies count those of {}.",
                all_of(self.strategies.keys())
            );
            // Listed even beside `*`, so that a misspelled name is found at start-up.
            info.relevant_tools.extend(self.strategies.keys().cloned());
        }
        info
    }

    fn needs(&self) -> Needs {
        Needs::default().complete_effects()
    }

    async fn should_block_post_params_normalization(
        &self,
        call: &PostParamsNormalization<'_>,
    ) -> Result<Verdict> {
        match self.strategies.get(stem(call.method)) {
            Some(RecipientStrategy(count)) => {
                self.judge(count(call.normalised_params)?, call.context)
                    .await
            }
            None => Ok(Verdict::Allow),
        }
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        let items = call.effects.items();
        if items.len() <= self.max || self.strategies.contains_key(stem(call.method)) {
            return Ok(Verdict::Allow);
        }
        let chosen = items
            .iter()
            .filter(|effect| effect.kind != EffectKind::CustomFee)
            .filter_map(Effect::recipient);
        let count = chosen.collect::<HashSet<_>>().len();
        self.judge(count, call.context).await
    }
}
