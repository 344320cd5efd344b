//! The rule by which a guard holds other programs to the tools that its configuration offers.

use async_trait::async_trait;
use hak_core::proto::transaction_body::Data;
use hak_core::tool_names::{self, CREATE_ERC20_TOOL, CREATE_ERC721_TOOL, DEPLOY_CONTRACT_TOOL};
use hak_core::{Contracts, Policy, PostCoreAction, Reason, Result, RuleInfo, Verdict};

use super::senders::{self, Senders};

/// Passes a program's plan only if, for each thing in it, the agent is offered a built-in tool that
/// does that. Without it, `tools`, `plugins` and `read_only` would bind only those who choose to be bound.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct OfferedToolsPolicy;

#[async_trait]
impl Policy for OfferedToolsPolicy {
    fn info(&self) -> RuleInfo {
        RuleInfo::new(
            "offered tools",
            "A program may send only what an offered tool could.",
        )
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        let (Some(plan), guard) = (call.plan(), call.context.guard()?) else {
            return Ok(Verdict::Allow);
        };
        let is_offered = |tool: &&str| guard.tools().any(|it| it == *tool);
        if tool_names::ALL.iter().all(is_offered) {
            return Ok(Verdict::Allow);
        }
        let own = plan.transactions().cloned().map(Some);
        let all = own.chain(plan.held_transactions(call.context).await?);
        let mut needs = all.flat_map(|data| {
            data.map_or_else(|| vec![&[][..]], |it| needs(&it, call.context.contracts()))
        });
        let Some(senders) = needs.find(|senders| !senders.iter().any(is_offered)) else {
            return Ok(Verdict::Allow);
        };
        let refusal = match senders.first() {
            Some(tool) => format!("This call sends the kind of transaction that {tool} sends, and the guard does not offer that tool. The owner can add that tool's plugin to hak.toml."),
            None => "This call sends a transaction that no built-in tool sends. The guard accepts such a transaction only if hak.toml has plugins = [\"all\"] and leaves out no tool.".to_owned(),
        };
        Ok(Verdict::Block(Reason::new(refusal)))
    }
}

fn needs(data: &Data, contracts: &Contracts) -> Vec<Senders> {
    match data {
        // What these hold is judged by itself.
        Data::ScheduleCreate(_) | Data::AtomicBatch(_) => Vec::new(),
        Data::FileCreate(_) | Data::FileAppend(_) | Data::FileDelete(_) => {
            vec![&[DEPLOY_CONTRACT_TOOL, CREATE_ERC20_TOOL, CREATE_ERC721_TOOL]]
        }
        // One that does nothing still costs a fee.
        _ => Some(senders::of(data, contracts))
            .filter(|it| !it.is_empty())
            .unwrap_or(vec![&[]]),
    }
}
