//! `allow_recipients`.

use std::collections::HashSet;
use std::fmt::Display;

use async_trait::async_trait;
use hak_core::{Effect, Needs, Policy, PostCoreAction, Result, RuleInfo, Verdict};

use super::listed::Listed;
use super::rule::{Rule, all_of, rule_options, some_of};
use super::unbounded::how_to_trust;

/// Lets value and authority go only to the user and to listed accounts and keys. Anything opaque
/// is refused, since it could reach anyone, and so is a fee that someone else can change.
#[derive(Clone, Debug)]
pub struct AllowRecipientsPolicy {
    pub(super) rule: Rule,
    listed: Listed,
}

impl AllowRecipientsPolicy {
    /// Allows these account ids, EVM addresses and public keys. Listing an account does not list its key.
    /// The entry `my contacts` stands for every one of the toolkit's [contacts](hak_core::Names).
    pub fn new(accounts: impl IntoIterator<Item = impl Display>) -> Result<Self> {
        Ok(Self {
            rule: Rule::new("allow_recipients"),
            listed: Listed::parse(accounts)?,
        })
    }
}

rule_options!(AllowRecipientsPolicy);

#[async_trait]
impl Policy for AllowRecipientsPolicy {
    fn info(&self) -> RuleInfo {
        self.rule.info(format!(
            "Only these may receive value or authority, beside the user: {}.",
            all_of(self.listed.entries())
        ))
    }

    fn needs(&self) -> Needs {
        Needs::default().complete_effects()
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        let items = call.effects.items();
        // By describing a contract the owner lets it be paid. Whoever benefits has an effect of their own.
        let mut judged = items.iter().filter(|it| it.through.is_none());
        let mut seen = HashSet::new();
        let recipients = judged.clone().filter_map(Effect::recipient);
        let recipients = recipients.filter(|it| seen.insert(*it)).collect();
        let stranger = self.listed.find(recipients, false, call.context).await?;
        let culprit = match stranger {
            Some(stranger) => judged.find(|effect| effect.recipient() == Some(stranger)),
            None => items
                .iter()
                .find(|effect| effect.is_opaque() || effect.untrusted_issuer().is_some()),
        };
        let Some(effect) = culprit else {
            return Ok(Verdict::Allow);
        };
        let (actual, problem) = match stranger {
            Some(stranger) => (
                stranger.to_string(),
                format!("The owner has not listed {stranger} as a recipient"),
            ),
            None => (
                "opaque".to_owned(),
                "The kit cannot check who would receive value from it".to_owned(),
            ),
        };
        let listed = some_of(self.listed.entries().iter());
        let would_pass = how_to_trust(effect)
            .unwrap_or_else(|| format!("Only these recipients would pass: {listed}."));
        let facts = format!("This call {}. {problem}", call.effects.describe(effect));
        let terms = format!(". {would_pass}");
        Ok(Verdict::Block(
            self.rule.reason(facts, terms, listed, actual),
        ))
    }
}
