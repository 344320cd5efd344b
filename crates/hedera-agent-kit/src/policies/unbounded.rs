//! What becomes of a call that no amount bounds.

use hak_core::{Effect, EffectKind, Effects, Needs, Reason, Verdict};

use super::rule::Rule;

/// What a limit makes of a key handed over, approve-all, a deleted account or an opaque call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unbounded {
    /// It exceeds every limit.
    #[default]
    Block,
    /// A human decides.
    Ask,
    /// It passes. The rest of the call is still judged.
    Allow,
}

impl Unbounded {
    /// The verdict on a call whose bounded part is within the limits.
    pub(super) fn judge(
        self,
        rule: &Rule,
        limit: &impl std::fmt::Display,
        effects: &Effects,
    ) -> Verdict {
        let first = effects.unbounded().next();
        first.map_or(Verdict::Allow, |it| {
            self.verdict(reason(rule, limit, it, effects))
        })
    }

    pub(super) fn verdict(self, reason: Reason) -> Verdict {
        match self {
            Self::Block => Verdict::Block(reason),
            Self::Ask => Verdict::Ask(reason),
            Self::Allow => Verdict::Allow,
        }
    }

    pub(super) fn add_to(self, needs: Needs) -> Needs {
        if self == Self::Ask {
            needs.store()
        } else {
            needs
        }
    }

    pub(super) fn in_words(self) -> &'static str {
        match self {
            Self::Block => {
                "What has no bound, such as handing over a key or an opaque contract call, is over the limit."
            }
            Self::Ask => {
                "What has no bound, such as handing over a key or an opaque contract call, needs approval."
            }
            Self::Allow => {
                "What has no bound, such as handing over a key or an opaque contract call, passes."
            }
        }
    }
}

pub(super) fn reason(
    rule: &Rule,
    limit: &impl std::fmt::Display,
    effect: &Effect,
    effects: &Effects,
) -> Reason {
    let would_pass = match effect.kind {
        EffectKind::Allowance => {
            "An allowance of a stated amount, or of listed serial numbers, could pass."
        }
        EffectKind::Call => {
            "Two kinds of contract call could pass: a function that the owner has described under [[contract]], and a standard ERC-20 or ERC-721 call to a contract that the owner has listed."
        }
        EffectKind::Authority => "A change that hands over no key or role could pass.",
        _ => "Only a call that gives away a stated amount could pass.",
    };
    let would_pass = how_to_trust(effect).unwrap_or(would_pass.to_owned());
    let reason = rule.reason(
        format!(
            "This call {}. What that could give away has no bound",
            effects.describe(effect)
        ),
        format!(", and so exceeds every limit. {would_pass}"),
        limit,
        "unbounded",
    );
    match effect.asset {
        Some(asset) => reason.with("asset", asset.to_string()),
        None => reason,
    }
}

/// The owner's way to let `effect` pass, if it is a fee that a token's issuer can raise.
pub(super) fn how_to_trust(effect: &Effect) -> Option<String> {
    let token = effect.untrusted_issuer()?;
    Some(format!(
        "The call could pass only if the owner trusts that token's issuer and puts trusted_issuers = [\"{token}\"] at the top of hak.toml."
    ))
}
