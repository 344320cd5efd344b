//! What descriptions of contracts leave open, or cannot do, beside a set of policies.

use std::collections::BTreeSet;

use hak_core::{Action, Address, Contracts};

use super::{PolicyConfig, Type};
use crate::policies::listed::parse_address;

pub(super) fn find(policies: &[PolicyConfig], contracts: &Contracts) -> Vec<String> {
    let mut gaps = Vec::new();
    let limits = || policies.iter().flat_map(|policy| &policy.keys.limits);
    let tokens: BTreeSet<_> = limits().flat_map(|it| it.tokens()).collect();
    let assets = tokens.len() + usize::from(limits().any(|it| it.lists_hbar()));
    for router in contracts.routers().filter(|_| assets < 2) {
        gaps.push(format!(
            "Router {} can swap only assets that are listed in a policy's limits, and your policies list fewer than two assets. Add each token by its id or name; \"*\" does not list a token.",
            router.id
        ));
    }

    let binds =
        |it: &&PolicyConfig| it.kind == Type::AllowContracts && it.keys.action != Action::Log;
    for policy in policies.iter().filter(binds) {
        let listed = policy.keys.contracts.iter().flatten();
        let ids = listed.map(|(id, _)| parse_address(id).ok().and_then(Address::id));
        // An EVM address may be that of any contract.
        let Some(allowed) = ids.collect::<Option<BTreeSet<_>>>() else {
            continue;
        };
        for id in contracts.ids().filter(|id| !allowed.contains(id)) {
            gaps.push(format!(
                "Contract {id} is described, but \"{}\" does not list it, so that policy objects to every call of the contract.",
                policy.rule().name
            ));
        }
    }

    for (id, function, argument) in contracts.uncounted_amounts() {
        gaps.push(format!(
            "Function {function} of contract {id} is described as spending nothing, so no limit counts its argument {argument}. If the contract takes that amount from you, list the argument under spends. If not, give the argument a value or \"any\" under require."
        ));
    }
    gaps
}
