//! A cap on each transaction's maximum fee, as an SDK's client has one.

use async_trait::async_trait;

use crate::{Amount, Needs, Policy, PostCoreAction, Result, RuleInfo, Verdict};

pub(super) struct FeeCap {
    pub(super) tinybars: u64,
    pub(super) tools: Vec<String>,
}

impl FeeCap {
    fn hbar(&self) -> Amount {
        Amount::from_tinybars(self.tinybars.into())
    }
}

#[async_trait]
impl Policy for FeeCap {
    fn info(&self) -> RuleInfo {
        let rule = format!(
            "One transaction may have a maximum fee of at most {} HBAR.",
            self.hbar()
        );
        RuleInfo::new("the client's maximum fee", rule).for_tools(&self.tools)
    }

    fn needs(&self) -> Needs {
        Needs {
            transaction_fee_cap: Some(self.tinybars),
            ..Needs::default().fee_estimate()
        }
    }

    /// Each maximum fee has been lowered to the cap by now, unless the price is above the cap.
    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        let mut bodies = call.plan().into_iter().flat_map(|plan| &plan.bodies);
        Ok(match bodies.any(|it| it.transaction_fee > self.tinybars) {
            true => Verdict::block(format!(
                "A transaction of this call would cost more in network fees than the {} HBAR that the program's client allows. Only the program's developer can raise that limit.",
                self.hbar()
            )),
            false => Verdict::Allow,
        })
    }
}
