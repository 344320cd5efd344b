//! `get_limits_tool`

use hak_core::{
    Action, Budget, Context, CoreAction, Output, Result, RuleInfo, Tool, ToolSpec, async_trait,
    tool_names,
};
use serde_json::{Value, json};

use crate::plugins::reading::words::listed;

/// Of each limit for each recipient. A preview tells of any other.
const RECIPIENTS_SHOWN: usize = 20;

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
        let (now, mut budgets) = (guard.now().await?, guard.budgets().await?);
        let policies: Vec<_> = (guard.policies().into_iter().map(|it| it.as_of(now))).collect();
        for recipients in budgets.iter_mut().flat_map(|it| &mut it.recipients) {
            recipients.truncate(RECIPIENTS_SHOWN);
        }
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
            .with("policies", policies.iter().map(keys).collect::<Value>())
            .with("budgets", json!(budgets))
            .into())
    }
}

/// What becomes of a call that is over its limits.
fn otherwise(policy: &RuleInfo) -> &'static str {
    match policy.action {
        Action::Ask => "asks a human for approval",
        Action::Log => "only logs, and stops nothing",
        _ => "blocks",
    }
}

fn keys(policy: &RuleInfo) -> Value {
    let mut keys = json!(policy);
    if policy.action != Action::Block {
        keys["otherwise"] = otherwise(policy).into();
    }
    keys
}

fn rule(policy: &RuleInfo) -> String {
    let otherwise = otherwise(policy);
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
    let raised =
        |until: Option<_>| until.map_or_else(String::new, |it| format!(" (raised until {it})"));
    let until = raised(budget.raised_until);
    let Some(recipients) = &budget.recipients else {
        return format!(
            "{policy}: {remaining} of {limit} {unit}{until} remain per {per}; {spent} spent and {held} held"
        );
    };
    let mut line = format!(
        "{policy}: {remaining} of {limit} {unit}{until} remain per {per} for each recipient"
    );
    for it in recipients {
        let (remaining, limit, until) = (it.remaining, it.limit, raised(it.raised_until));
        line += &format!("; {remaining} of {limit}{until} for {it}");
    }
    match budget
        .recipient_count
        .unwrap_or(0)
        .saturating_sub(recipients.len())
    {
        0 => line,
        more => format!(
            "{line}\n  {more} more recipients are not shown. None has been paid more than those above."
        ),
    }
}
