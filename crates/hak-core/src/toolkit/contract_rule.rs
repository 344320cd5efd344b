//! The policy that holds each call of a described contract to its description. A toolkit that
//! has descriptions runs it before all others.

use async_trait::async_trait;

use crate::contracts::{Exact, Router, Swap};
use crate::effects::DescribedCall;
use crate::{
    Asset, Contracts, Effects, Needs, Policy, PostCoreAction, Reason, Result, RuleInfo, Verdict,
};

const NAME: &str = "contracts";
/// How many broken rules a refusal spells out.
const SHOWN: usize = 3;

pub(super) struct ContractRule(pub(super) Contracts);

#[async_trait]
impl Policy for ContractRule {
    fn info(&self) -> RuleInfo {
        RuleInfo::new(NAME, self.0.in_words().join(" ")).for_tools(["*"])
    }

    fn needs(&self) -> Needs {
        Needs::default().complete_effects()
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        for described in &call.effects.described_calls {
            let (mut breaches, contract) =
                (self.unfair(described, call).await?, described.contract);
            for breach in &described.breaches {
                breaches.extend((!breaches.contains(breach)).then(|| breach.clone()));
            }
            if !breaches.is_empty() {
                breaches.truncate(SHOWN);
                let message = format!(
                    "Policy \"{NAME}\": This call of contract {contract} is refused. {}",
                    breaches.join(" ")
                );
                let reason = Reason::new(message).with("contract", contract.to_string());
                return Ok(Verdict::Block(reason));
            }
        }
        Ok(Verdict::Allow)
    }
}

impl ContractRule {
    /// What is wrong with the prices of its swaps. A call that breaks another rule gets no quote.
    async fn unfair(
        &self,
        described: &DescribedCall,
        call: &PostCoreAction<'_>,
    ) -> Result<Vec<String>> {
        let Some(router) = self.0.routers().find(|it| it.id == described.contract) else {
            return Ok(Vec::new());
        };
        for (swap, assets) in &described.swaps {
            let takes_any_price = matches!(swap.exact, Exact::Input(_)) && swap.limit.is_zero();
            let mut problems =
                Vec::from_iter(takes_any_price.then(|| {
                    "The swap's minimum output is 0, so it accepts any price.".to_owned()
                }));
            if described.breaches.is_empty() {
                let quoted = router.quote(&swap.route, swap.exact, call.context.mirror());
                problems.extend(match quoted.await?.zip(*assets) {
                    Some((quoted, assets)) => compare(swap, assets, quoted, router, call.effects),
                    None => Some("There is no quote for this swap, so its price cannot be checked. The path has no pool, or a pool has too little liquidity.".to_owned()),
                });
            }
            if !problems.is_empty() {
                return Ok(problems);
            }
        }
        Ok(Vec::new())
    }
}

/// Why the swap's limit does not go with `quoted`, if it does not.
fn compare(
    swap: &Swap,
    (sold, bought): (Asset, Asset),
    quoted: u128,
    router: &Router,
    effects: &Effects,
) -> Option<String> {
    let (limit, slippage) = (swap.limit.saturating_to::<u128>(), router.max_slippage);
    let (what, asset, low, high) = match swap.exact {
        Exact::Input(_) => ("minimum output", bought, slippage.least(quoted), quoted),
        Exact::Output(_) => ("maximum input", sold, quoted, slippage.most(quoted)),
    };
    if (low..=high).contains(&limit) {
        return None;
    }
    let amount = |units| effects.describe_amount(asset, units);
    let problem = match (swap.exact, limit < low) {
        (Exact::Input(_), true) | (Exact::Output(_), false) => {
            format!("is more than {slippage} worse than")
        }
        _ => "would make the swap fail at".to_owned(),
    };
    Some(format!(
        "A {what} of {} {problem} the current quote of {}. A {what} from {low} to {high} base units would pass.",
        amount(limit),
        amount(quoted)
    ))
}
