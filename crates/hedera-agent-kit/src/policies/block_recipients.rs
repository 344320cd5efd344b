//! `block_recipients`.

use std::fmt::Display;

use async_trait::async_trait;
use hak_core::{
    Context, Effect, EffectKind, Error, Needs, Party, Policy, PostCoreAction, Result, RuleInfo,
    Subject, Verdict,
};

use super::listed::Listed;
use super::rule::{Rule, all_of, rule_options};

/// Keeps value and authority from listed accounts, their present keys, and listed keys.
///
/// Anyone can open another account, and an opaque contract call can pay anyone. An
/// [`AllowRecipientsPolicy`](super::AllowRecipientsPolicy) stops both.
#[derive(Clone, Debug)]
pub struct BlockRecipientsPolicy {
    pub(super) rule: Rule,
    listed: Listed,
}

impl BlockRecipientsPolicy {
    /// Blocks these account ids, EVM addresses and public keys.
    pub fn new(accounts: impl IntoIterator<Item = impl Display>) -> Result<Self> {
        let listed = Listed::parse(accounts)?;
        if listed.has_contacts {
            return Err(Error::config(
                "\"my contacts\" cannot be used in block_recipients; name each account that is blocked",
            ));
        }
        Ok(Self {
            rule: Rule::new("block_recipients"),
            listed,
        })
    }

    async fn blocked(&self, parties: Vec<Party>, cx: &Context) -> Result<Option<Party>> {
        let keys: Vec<_> = parties
            .iter()
            .copied()
            .filter(|party| matches!(party, Party::Key(_)))
            .collect();
        let blocked = self.listed.find(parties, true, cx).await?;
        if blocked.is_some() || keys.is_empty() {
            return Ok(blocked);
        }
        Ok(self
            .listed
            .account_keys(cx)
            .await?
            .into_iter()
            .map(Party::Key)
            .find(|key| keys.contains(key)))
    }
}

rule_options!(BlockRecipientsPolicy);

/// A contract that is called acts in our name, so it counts as reached.
fn reached(effect: &Effect) -> Option<Party> {
    match (effect.kind, effect.subject) {
        (EffectKind::Call, Some(Subject::Contract(contract))) => contract.map(Party::Account),
        (EffectKind::Unread, _) => Some(Party::Unknown),
        _ => effect.recipient(),
    }
}

#[async_trait]
impl Policy for BlockRecipientsPolicy {
    fn info(&self) -> RuleInfo {
        self.rule.info(format!(
            "These may not receive value or authority: {}.",
            all_of(&self.listed.in_order)
        ))
    }

    fn needs(&self) -> Needs {
        Needs::default().complete_effects()
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        let items = call.effects.items();
        let mut parties: Vec<_> = items.iter().filter_map(reached).collect();
        parties.dedup();
        let (party, problem, would_pass) = if parties.contains(&Party::Unknown) {
            let problem = "The kit cannot check who would receive value from it".to_owned();
            (Party::Unknown, problem, "whose recipients are known")
        } else if let Some(party) = self.blocked(parties, call.context).await? {
            let problem = format!("The owner has blocked {party} as a recipient");
            (party, problem, "that gives that recipient nothing")
        } else {
            return Ok(Verdict::Allow);
        };
        let deed = items
            .iter()
            .find(|effect| reached(effect) == Some(party))
            .map(|effect| call.effects.describe(effect));
        Ok(Verdict::Block(self.rule.reason(
            format!("This call {}. {problem}", deed.unwrap_or_default()),
            format!(". Only a call {would_pass} would pass."),
            "no blocked recipient",
            party,
        )))
    }
}
