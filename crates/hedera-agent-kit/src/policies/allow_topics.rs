//! `allow_topics`.

use std::collections::BTreeSet;
use std::fmt::Display;

use async_trait::async_trait;
use hak_core::{
    EffectKind, EntityId, Needs, Policy, PostCoreAction, Result, RuleInfo, Subject, Verdict,
};

use super::listed::parse_id;
use super::rule::{Rule, all_of, rule_options, some_of};

/// Lets only listed topics be written to, changed or deleted. Reading a topic and creating one
/// are left alone.
#[derive(Clone, Debug)]
pub struct AllowTopicsPolicy {
    pub(super) rule: Rule,
    topics: BTreeSet<EntityId>,
}

impl AllowTopicsPolicy {
    /// Allows the topics with these ids.
    pub fn new(topics: impl IntoIterator<Item = impl Display>) -> Result<Self> {
        let topics = topics
            .into_iter()
            .map(|topic| parse_id(&topic.to_string()))
            .collect::<Result<_>>()?;
        Ok(Self {
            rule: Rule::new("allow_topics"),
            topics,
        })
    }
}

rule_options!(AllowTopicsPolicy);

#[async_trait]
impl Policy for AllowTopicsPolicy {
    fn info(&self) -> RuleInfo {
        self.rule.info(format!(
            "Only these topics may be written to: {}.",
            all_of(&self.topics)
        ))
    }

    fn needs(&self) -> Needs {
        Needs::default().complete_effects()
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        for effect in call.effects.items() {
            let actual = match (effect.kind, effect.subject) {
                (_, Some(Subject::Topic(Some(topic)))) if !self.topics.contains(&topic) => {
                    topic.to_string()
                }
                (EffectKind::Unread, _) => "opaque".to_owned(),
                _ => continue,
            };
            let (deed, listed) = (call.effects.describe(effect), some_of(self.topics.iter()));
            let facts =
                format!("This call {deed}. The owner has not listed that among the allowed topics");
            let terms = format!(". Only these topics would pass: {listed}.");
            return Ok(Verdict::Block(
                self.rule.reason(facts, terms, listed, actual),
            ));
        }
        Ok(Verdict::Allow)
    }
}
