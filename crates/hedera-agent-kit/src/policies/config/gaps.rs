//! What a set of policies leaves open.

use hak_core::{Action, AdminAct, Asset};

use super::{PolicyConfig, Type};
use crate::policies::Unbounded;
use crate::policies::limits::Limit;
use crate::policies::rule::all_of;

pub(super) fn find(policies: &[PolicyConfig]) -> Vec<String> {
    let mut gaps = Vec::new();
    let enforced: Vec<_> = policies
        .iter()
        .filter(|policy| policy.keys.action != Action::Log)
        .collect();
    // Only a policy on every tool closes a gap: another tool can do what a named one does.
    let general: Vec<_> = enforced
        .iter()
        .copied()
        .filter(|policy| policy.rule().covers_all_tools())
        .collect();
    let of = |kinds: &'static [Type]| {
        general
            .iter()
            .copied()
            .filter(move |policy| kinds.contains(&policy.kind))
    };
    let has = |kinds| of(kinds).next().is_some();
    if has(&[Type::RejectTools]) {
        return gaps;
    }

    let has_a_total = of(&[Type::Budget]).any(|it| !it.keys.is_for_each_recipient);
    const SPENDING: &[Type] = &[Type::MaxAmount, Type::Budget];
    const PAYEES: &[Type] = &[Type::AllowRecipients, Type::NewPayees];
    if has(SPENDING) {
        if has(&[Type::Budget]) && !has_a_total && !has(PAYEES) {
            gaps.push("A limit for each recipient applies to each account separately, and anyone can open another account. Add a budget for all recipients together.".to_owned());
        } else if !has(&[Type::Budget]) {
            gaps.push("There is no budget, so a large payment can be made as many small ones. Add a budget policy.".to_owned());
        }
        if of(SPENDING).all(|policy| policy.keys.unbounded == Unbounded::Allow) {
            gaps.push(
                "With unbounded = \"allow\", the agent can give away everything: it can hand over a key, approve a spender for all NFTs, delete an account, or make a contract call whose effects the kit cannot read. Write \"ask\" to have a human decide."
                    .to_owned(),
            );
        }
        let listed = of(SPENDING)
            .flat_map(|policy| &policy.keys.limits)
            .flat_map(|limits| limits.tokens());
        let tokens = listed.map(|id| (Asset::Token(id), format!("token {id}")));
        let mut open: Vec<_> = [(Asset::Hbar, "HBAR".to_owned())]
            .into_iter()
            .chain(tokens)
            .collect();
        open.push((Asset::NewToken, "a token that is not listed".to_owned()));
        open.sort();
        open.dedup();
        open.retain(|(asset, _)| of(SPENDING).all(|policy| is_unlimited(policy, *asset)));
        gaps.extend(open.into_iter().map(|(_, name)| {
            format!("Any amount of {name} can leave the account, since its limit is \"unlimited\".")
        }));
    } else {
        gaps.push("Nothing limits what the agent can give away with all of its tools. Add a max_amount and a budget policy.".to_owned());
    }

    let asks = |policy: &PolicyConfig| policy.keys.action == Action::Ask;
    if of(&[Type::MaxAmount]).any(asks) && !of(&[Type::Budget]).any(asks) {
        gaps.push(
            "A max_amount asks about one call at a time, so the agent can avoid the question by splitting a payment. Replace that policy with a budget that has counts = \"unapproved\"."
                .to_owned(),
        );
    }
    if !of(&[Type::Budget])
        .filter(|budget| !budget.keys.counts_unapproved)
        .filter(|budget| budget.keys.fees.is_some() || !budget.keys.is_for_each_recipient)
        .any(|budget| budget.keys.fees.is_some() || !is_unlimited(budget, Asset::Hbar))
    {
        gaps.push(
            "Network fees have no limit over time. Give a budget `fees` or an HBAR limit."
                .to_owned(),
        );
    }
    if !has(PAYEES) {
        gaps.push(if has(&[Type::BlockRecipients]) {
            "Anyone who is not blocked can be paid, and a blocked party can open another account. To prevent that, add an allow_recipients policy.".to_owned()
        } else {
            "Anyone can be paid. Add a new_payees policy to be asked about each new payee, or an allow_recipients policy to name them all.".to_owned()
        });
    }
    let is_free = |act: &&AdminAct| of(&[Type::AdminActs]).all(|it| !it.acts().contains(act));
    let (mint, free): (Vec<&AdminAct>, Vec<_>) =
        (AdminAct::ALL.iter().filter(is_free)).partition(|act| **act == AdminAct::Mint);
    if !free.is_empty() {
        gaps.push(format!(
            "The agent may perform these administrative acts by itself: {}. To be asked first, add an admin_acts policy.",
            all_of(free)
        ));
    }
    if !mint.is_empty() && !has(&[Type::MaxMint]) {
        gaps.push("The agent can mint any amount of a token whose supply key it holds. To limit that, add a max_mint policy.".to_owned());
    }

    for policy in policies {
        let rule = policy.rule();
        if rule.action == Action::Log {
            gaps.push(format!("\"{}\" only logs, and stops nothing.", rule.name));
        } else if policy.kind != Type::RejectTools && !rule.covers_all_tools() {
            gaps.push(format!(
                "\"{}\" applies only to {}; the policy does not limit other tools.",
                rule.name,
                all_of(&rule.tools)
            ));
        }
    }
    gaps
}

pub(super) fn is_unlimited(policy: &PolicyConfig, asset: Asset) -> bool {
    policy
        .keys
        .limits
        .as_ref()
        .is_some_and(|limits| limits.of(asset) == Some(Limit::Unlimited))
}
