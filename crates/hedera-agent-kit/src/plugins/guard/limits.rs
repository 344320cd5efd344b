//! `get_limits_tool`

use hak_core::{
    Action, Budget, Context, CoreAction, Output, Result, RuleInfo, Tool, ToolSpec, async_trait,
    tool_names,
};
use serde_json::json;

use crate::plugins::reading::words::listed;

pub(super) struct GetLimits;

#[async_trait]
impl Tool for GetLimits {
    type Params = ();
    type Normalised = ();

    fn spec(&self, _: &Context) -> ToolSpec {
        let description = "Lists the rules that your owner set for you, and what remains of each budget, in display units.";
        ToolSpec::query(tool_names::GET_LIMITS_TOOL, "Get Limits", description)
    }

    async fn normalize_params(&self, (): (), _: &Context) -> Result<()> {
        Ok(())
    }

    async fn core_action(&self, (): &(), cx: &Context) -> Result<CoreAction> {
        let guard = cx.guard()?;
        let (policies, budgets) = (guard.policies(), guard.budgets().await?);
        let rules = listed(
            "Your rules:".to_owned(),
            policies.iter().map(rule),
            "No policy limits your calls.".to_owned(),
        );
        let message = listed(
            format!("{rules}\nYour budgets:"),
            budgets.iter().map(budget),
            rules,
        );
        Ok(Output::new(message)
            .with("policies", json!(policies))
            .with("budgets", json!(budgets))
            .into())
    }
}

fn rule(policy: &RuleInfo) -> String {
    let otherwise = match policy.action {
        Action::Ask => "a human decides the rest",
        Action::Log => "on trial, so it stops nothing",
        _ => "enforced",
    };
    let is_general = policy.relevant_tools.iter().any(|tool| tool == "*");
    let scope = if is_general {
        String::new()
    } else {
        format!("; for {}", policy.relevant_tools.join(", "))
    };
    format!(
        "{} ({otherwise}{scope}): {}",
        policy.name, policy.description
    )
}

fn budget(budget: &Budget) -> String {
    let Budget {
        policy,
        unit,
        per,
        limit,
        spent,
        held,
        remaining,
        ..
    } = budget;
    format!(
        "{policy}: {remaining} of {limit} {unit} remain per {per}; {spent} spent and {held} held"
    )
}
