//! `new_payees`.

use std::collections::HashSet;
use std::fmt::Display;

use async_trait::async_trait;
use hak_core::{
    Action, Effect, Needs, Party, Policy, PostCoreAction, Quota, Result, RuleInfo, Verdict,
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
            "The first payment, allowance or key that goes to someone needs approval. Once an approved payment has reached a payee, \
             only the other policies limit what the agent pays it. These need no approval: {}.",
            all_of(self.listed.entries())
        ))
    }

    fn needs(&self) -> Needs {
        Needs::default().complete_effects().store()
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        let hides_a_payee = |it: &&Effect| {
            it.is_opaque() || it.untrusted_issuer().is_some() || it.to == Some(Party::Unknown)
        };
        let Some(effect) = call.effects.items().iter().find(hides_a_payee) else {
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
        // By describing a contract the owner lets it be paid. Whoever benefits has an effect of their own.
        let direct = (call.effects.items().iter()).filter(|it| it.through.is_none());
        let mut seen = HashSet::from([Party::Nobody, Party::Unknown]);
        let payees = direct.filter_map(Effect::recipient);
        let payees = payees.filter(|it| seen.insert(*it)).collect();
        let unlisted = self.listed.without(payees, call.context).await?;
        Ok(Vec::from_iter(
            (!unlisted.is_empty()).then(|| Quota::only_if_approved_before(unlisted)),
        ))
    }
}
