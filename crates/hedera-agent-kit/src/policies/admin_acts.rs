//! `admin_acts`.

use std::collections::BTreeSet;

use async_trait::async_trait;
use hak_core::{AdminAct, Effect, Needs, Policy, PostCoreAction, Result, RuleInfo, Verdict};

use super::rule::{Rule, all_of, rule_options};

/// Refuses administrative acts, which do harm without giving anything away: changing, pausing or
/// deleting something, freezing a holder, minting, and the [rest](AdminAct). It finds them in a
/// schedule or batch too. Anything opaque is refused, since it could be any of them.
#[derive(Clone, Debug)]
pub struct AdminActsPolicy {
    pub(super) rule: Rule,
    acts: BTreeSet<AdminAct>,
}

impl AdminActsPolicy {
    /// Refuses these acts.
    pub fn new(acts: impl IntoIterator<Item = AdminAct>) -> Self {
        Self {
            rule: Rule::new("admin_acts"),
            acts: acts.into_iter().collect(),
        }
    }

    /// Refuses every act.
    pub fn all() -> Self {
        Self::new(AdminAct::ALL.iter().copied())
    }

    /// What is wrong with `effect`, and the word for it in a refusal's details.
    fn objection(&self, effect: &Effect) -> Option<(&'static str, &'static str)> {
        match effect.acts.iter().find(|act| self.acts.contains(act)) {
            Some(act) => Some(("which is an administrative act", act.as_str())),
            None => {
                (effect.is_opaque()).then_some(("and so may be an administrative act", "opaque"))
            }
        }
    }
}

rule_options!(AdminActsPolicy);

#[async_trait]
impl Policy for AdminActsPolicy {
    fn info(&self) -> RuleInfo {
        self.rule.info(format!(
            "The agent may not perform these administrative acts by itself: {}. An opaque call counts as one.",
            all_of(&self.acts)
        ))
    }

    fn needs(&self) -> Needs {
        Needs::default().complete_effects()
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        let mut items = call.effects.items().iter();
        let found = items.find_map(|effect| Some((effect, self.objection(effect)?)));
        Ok(found.map_or(Verdict::Allow, |(effect, (problem, actual))| {
            Verdict::Block(self.rule.reason(
                format!("This call {}, {problem}", call.effects.describe(effect)),
                ". The owner does not allow that act, whichever tool you use.",
                format!("no {}", all_of(&self.acts)),
                actual,
            ))
        }))
    }
}
