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
    if has(SPENDING) {
        if has(&[Type::Budget]) && !has_a_total && !has(&[Type::AllowRecipients]) {
            gaps.push("A limit for each recipient is on each account, and anyone can open another. Add a budget for everyone together.".to_owned());
        } else if !has(&[Type::Budget]) {
            gaps.push("There is no budget, so a large payment can be made as many small ones. Add a budget policy.".to_owned());
        }
        if of(SPENDING).all(|policy| policy.keys.unbounded == Unbounded::Allow) {
            gaps.push(
                "With unbounded = \"allow\", handing over a key, approve-all, deleting an account or an opaque contract call \
                 can give away everything. Write \"ask\" to have a human decide."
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
            format!("Any amount of {name} can leave, since it is \"unlimited\".")
        }));
    } else {
        gaps.push("Nothing limits what the agent can give away with all of its tools. Add a max_amount and a budget policy.".to_owned());
    }

    let asks = |policy: &PolicyConfig| policy.keys.action == Action::Ask;
    if of(&[Type::MaxAmount]).any(asks) && !of(&[Type::Budget]).any(asks) {
        gaps.push(
            "A max_amount asks about one call at a time, so a payment that is split avoids it. \
             Make it a budget with counts = \"unapproved\"."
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
    if !has(&[Type::AllowRecipients]) {
        gaps.push(if has(&[Type::BlockRecipients]) {
            "Anyone who is not blocked can be paid, and a blocked party can open another account. allow_recipients closes that.".to_owned()
        } else {
            "Anyone can be paid. To name the payees, add an allow_recipients policy.".to_owned()
        });
    }
    let is_free = |act: &&AdminAct| of(&[Type::AdminActs]).all(|it| !it.acts().contains(act));
    let (mint, free): (Vec<&AdminAct>, Vec<_>) =
        (AdminAct::ALL.iter().filter(is_free)).partition(|act| **act == AdminAct::Mint);
    if !free.is_empty() {
        gaps.push(format!(
            "The agent may perform these administrative acts by itself: {}. An admin_acts policy can ask first.",
            all_of(free)
        ));
    }
    if !mint.is_empty() && !has(&[Type::MaxMint]) {
        gaps.push("Any amount can be minted of a token whose supply key the agent holds. To limit that, add a max_mint policy.".to_owned());
    }

    for policy in policies {
        let rule = policy.rule();
        if rule.action == Action::Log {
            gaps.push(format!("\"{}\" only logs, and stops nothing.", rule.name));
        } else if policy.kind != Type::RejectTools && !rule.covers_all_tools() {
            gaps.push(format!(
                "\"{}\" applies only to {}; other tools are not held to it.",
                rule.name,
                all_of(&rule.tools)
            ));
        }
    }
    gaps
}

fn is_unlimited(policy: &PolicyConfig, asset: Asset) -> bool {
    policy
        .keys
        .limits
        .as_ref()
        .is_some_and(|limits| limits.of(asset) == Some(Limit::Unlimited))
}
