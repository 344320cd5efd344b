//! `new_payees`.

use std::collections::HashSet;
use std::fmt::Display;

use async_trait::async_trait;
use hak_core::{
    Action, Effect, Effects, Needs, Party, Policy, PostCoreAction, Quota, Result, RuleInfo, Verdict,
};

use super::listed::Listed;
use super::rule::{Rule, all_of, rule_options};

/// Asks a human before value or authority first goes to someone. A payee is known once an approved
/// payment to it has taken effect. The user and the owner's contacts are known from the start.
#[derive(Clone, Debug)]
pub struct NewPayeesPolicy {
    pub(super) rule: Rule,
    listed: Listed,
}

impl NewPayeesPolicy {
    /// Also knows these account ids, EVM addresses and public keys from the start.
    pub fn knowing(accounts: impl IntoIterator<Item = impl Display>) -> Result<Self> {
        Ok(Self {
            listed: Listed::parse(accounts)?.with_contacts(),
            ..Self::default()
        })
    }
}

impl Default for NewPayeesPolicy {
    fn default() -> Self {
        let policy = Self {
            rule: Rule::new("new_payees"),
            listed: Listed::default().with_contacts(),
        };
        policy.with_action(Action::Ask)
    }
}

rule_options!(NewPayeesPolicy);

#[async_trait]
impl Policy for NewPayeesPolicy {
    fn info(&self) -> RuleInfo {
        self.rule.info(format!(
            "The first payment, allowance or key that goes to someone needs approval. Once an approved call has paid a payee, or promised it a payment, \
             only the other policies limit what the agent pays it. These need no approval: {}.",
            all_of(self.listed.entries())
        ))
    }

    fn needs(&self) -> Needs {
        Needs::default().complete_effects().store()
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        let Some(effect) = hiding_a_payee(call.effects) else {
            return Ok(Verdict::Allow);
        };
        let facts = format!(
            "This call {}. The kit cannot tell who would be paid",
            call.effects.describe(effect)
        );
        let terms = ". Only a call that names its payees would pass.";
        let reason = self.rule.reason(facts, terms, "known payees", "opaque");
        Ok(Verdict::Block(reason))
    }

    async fn quotas(&self, call: &PostCoreAction<'_>) -> Result<Vec<Quota>> {
        // The owner is asked about that, and approving it makes nobody known.
        if hiding_a_payee(call.effects).is_some() {
            return Ok(Vec::new());
        }
        // By describing a contract the owner lets it be paid. Whoever benefits has an effect of their own.
        let direct = (call.effects.items().iter()).filter(|it| it.through.is_none());
        let mut seen = HashSet::from([Party::Nobody]);
        let payees = direct.filter_map(Effect::recipient);
        let payees = payees.filter(|it| seen.insert(*it)).collect();
        let unlisted = self.listed.without(payees, call.context).await?;
        Ok(Vec::from_iter(
            (!unlisted.is_empty()).then(|| Quota::only_if_approved_before(unlisted)),
        ))
    }
}

fn hiding_a_payee(effects: &Effects) -> Option<&Effect> {
    (effects.items().iter()).find(|it| {
        it.is_opaque() || it.untrusted_issuer().is_some() || it.to == Some(Party::Unknown)
    })
}
