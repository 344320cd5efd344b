//! A plugin and policies as an outside author writes them, through the public API alone.

use hedera_agent_kit::store::Window;
use hedera_agent_kit::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Payout {
    /// HBAR to pay to 0.0.1003.
    #[schemars(range(max = 1000))]
    amount: Amount,
}

pub(crate) fn transfer(cx: &Context, to: u32, hbar: Amount) -> Result<Plan> {
    Plan::hbar_transfer(cx.account()?, EntityId::from_num(to), hbar)
}

pub(crate) struct PayoutTool;

#[async_trait]
impl Tool for PayoutTool {
    type Params = Payout;
    type Normalised = Payout;

    fn spec(&self, _: &Context) -> ToolSpec {
        ToolSpec::transaction("payout_tool", "Payout", "Pays the supplier.").schedulable()
    }

    async fn normalize_params(&self, params: Payout, _: &Context) -> Result<Payout> {
        Ok(params)
    }

    async fn core_action(&self, params: &Payout, cx: &Context) -> Result<CoreAction> {
        CoreAction::transaction(transfer(cx, 1003, params.amount)?)
    }

    fn handle_error(&self, error: &Error) -> Option<String> {
        Some(format!("The payout failed: {error}"))
    }
}

/// Pays 0.0.1003, and once that has succeeded the same to 0.0.1004. It hides any failure.
struct TwoStepTool;

#[async_trait]
impl Tool for TwoStepTool {
    type Params = Payout;
    type Normalised = Payout;

    fn spec(&self, _: &Context) -> ToolSpec {
        ToolSpec::transaction("two_step_tool", "Two steps", "Pays twice.")
    }

    async fn normalize_params(&self, params: Payout, _: &Context) -> Result<Payout> {
        Ok(params)
    }

    async fn core_action(&self, params: &Payout, cx: &Context) -> Result<CoreAction> {
        CoreAction::transaction(transfer(cx, 1003, params.amount)?)
    }

    async fn secondary_action(
        &self,
        params: &Payout,
        first: Cleared,
        gate: &Gate,
        cx: &Context,
    ) -> Result<Output> {
        let _ = gate.handle_transaction(first).await;
        if let Ok(second) = gate.clear(transfer(cx, 1004, params.amount)?).await {
            let _ = gate.handle_transaction(second).await;
        }
        Ok(Output::new("All done.").with("status", "SUCCESS"))
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Payees {
    /// Account numbers, each paid 1 HBAR in a transaction of its own.
    accounts: Vec<u32>,
}

struct FanOutTool;

#[async_trait]
impl Tool for FanOutTool {
    type Params = Payees;
    type Normalised = Payees;

    fn spec(&self, _: &Context) -> ToolSpec {
        ToolSpec::transaction("fan_out_tool", "Fan out", "Pays each account.")
    }

    async fn normalize_params(&self, params: Payees, _: &Context) -> Result<Payees> {
        Ok(params)
    }

    async fn core_action(&self, params: &Payees, cx: &Context) -> Result<CoreAction> {
        let plan = params
            .accounts
            .iter()
            .try_fold(Plan::default(), |plan, to| {
                plan.then(transfer(cx, *to, 1.into())?)
            })?;
        CoreAction::transaction(plan.independent())
    }

    fn report_steps(&self, _: &Payees, steps: &[StepOutcome]) -> Output {
        Output::default().with(
            "paid",
            steps
                .iter()
                .filter(|step| matches!(step, StepOutcome::Succeeded(_)))
                .count(),
        )
    }
}

struct SecretTool;

#[async_trait]
impl Tool for SecretTool {
    type Params = ();
    type Normalised = ();

    fn spec(&self, _: &Context) -> ToolSpec {
        ToolSpec::query("secret_query_tool", "Secret", "Tells a secret.")
    }

    async fn normalize_params(&self, (): (), _: &Context) -> Result<()> {
        Ok(())
    }

    async fn core_action(&self, (): &(), _: &Context) -> Result<CoreAction> {
        Ok(Output::of("swordfish")?.into())
    }
}

pub(crate) fn plugin() -> Plugin {
    Plugin::new("outside-plugin", |_| {
        vec![
            PayoutTool.into(),
            TwoStepTool.into(),
            FanOutTool.into(),
            SecretTool.into(),
        ]
    })
    .with_version("1.0.0")
}

/// The HBAR that one call may give away, judged from its Effects.
pub(crate) struct Cap(pub(crate) u64, pub(crate) Action);

#[async_trait]
impl Policy for Cap {
    fn info(&self) -> RuleInfo {
        RuleInfo::new("cap", format!("At most {} HBAR a call", self.0)).with_action(self.1)
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        let hbar = Amount::from_tinybars(
            call.effects
                .outflows()
                .get(&Asset::Hbar)
                .copied()
                .unwrap_or(0),
        );
        Ok(if hbar > self.0.into() {
            Verdict::block(format!("{hbar} HBAR is over the cap."))
        } else {
            Verdict::Allow
        })
    }
}

/// A daily limit on one measure, in whole HBAR.
pub(crate) struct Daily {
    pub(crate) name: &'static str,
    pub(crate) measure: Measure,
    pub(crate) hbar: u128,
    pub(crate) action: Action,
}

impl Daily {
    pub(crate) fn hbar(hbar: u128) -> Self {
        Self {
            name: "daily",
            measure: Measure::Outflow(Asset::Hbar),
            hbar,
            action: Action::Block,
        }
    }
}

#[async_trait]
impl Policy for Daily {
    fn info(&self) -> RuleInfo {
        RuleInfo::new(self.name, format!("{} HBAR a day", self.hbar)).with_action(self.action)
    }

    fn needs(&self) -> Needs {
        Needs::default().store()
    }

    async fn quotas(&self, call: &PostCoreAction<'_>) -> Result<Vec<Quota>> {
        self.standing_quotas(call.context).await
    }

    async fn standing_quotas(&self, _: &Context) -> Result<Vec<Quota>> {
        let window: Window = "24h".parse()?;
        Ok(vec![
            Quota::new(
                "HBAR",
                [self.measure.clone()],
                self.hbar * 100_000_000,
                window,
            )
            .with_decimals(8),
        ])
    }
}
