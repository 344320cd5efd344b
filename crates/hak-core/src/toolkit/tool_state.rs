//! What the journal keeps so that another process can finish a call, and the way back from it.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use hak_payment::Payment;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Toolkit;
use super::call_run::CallRun;
use super::catalog::{Entry, PROGRAM, claimed_tool};
use super::request::ReadCall;
use crate::contain::unless_panic;
use crate::params::scheduling::Scheduling;
use crate::tool::Normalised;
use crate::x402::Order;
use crate::{
    Address, AnyTool, Cleared, Context, CoreAction, EntityId, Error, Gate, Output, Plan, Result,
    Tool, ToolKind, ToolSpec, codes,
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct ToolState {
    pub(super) normalised: Arc<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) scheduling: Option<Scheduling>,
    /// The account that the caller named in place of the toolkit's.
    #[serde(skip_serializing_if = "Option::is_none")]
    caller: Option<EntityId>,
    /// The journal ids of the calls whose every paid row is on its list.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) mends: Vec<String>,
    /// What the owner called its payees and tokens when it was made.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) names: BTreeMap<Address, String>,
}

impl ToolState {
    pub(super) fn new(scheduling: Option<Scheduling>, caller: Option<EntityId>) -> Self {
        Self {
            scheduling,
            caller,
            ..Self::default()
        }
    }

    /// Its `names`, without the cost of reading the rest.
    pub(super) fn names_of(payment: &Payment) -> BTreeMap<Address, String> {
        #[derive(Deserialize)]
        struct Part {
            names: BTreeMap<Address, String>,
        }
        let part = payment.request.tool_state.parse::<Part>();
        part.map(|it| it.names).unwrap_or_default()
    }

    pub(super) fn of(payment: &Payment) -> Self {
        payment.request.tool_state.parse().unwrap_or_default()
    }
}

impl Toolkit {
    /// A run of the call that made `payment`, on behalf of `by`.
    pub(super) fn call_run_of(
        &self,
        payment: &Payment,
        entry: &Arc<Entry>,
        by: &ReadCall,
    ) -> Result<Arc<CallRun>> {
        let context = Context {
            caller: ToolState::of(payment).caller,
            ..self.context()
        };
        let params = payment.request.params.parse()?;
        let stored_order = || Order::read(&params).ok().filter(|_| payment.is_purchase());
        let call = ReadCall {
            order: by.order.clone().or_else(|| stored_order().map(Arc::new)),
            params: Arc::new(params),
            key: payment.request.key.clone(),
            ..by.clone()
        };
        Ok(Arc::new(CallRun::new(self, entry, context, call)))
    }

    /// Stands in for a tool that is not loaded, under the rules that apply to every tool.
    pub(super) fn entry_from_journal(&self, payment: &Payment) -> Result<Arc<Entry>> {
        let claimed = claimed_tool(&payment.request.tool);
        let tool = match payment.is_purchase() {
            true => super::x402_fetch_tool(),
            false => AnyTool::from(FromJournal {
                method: claimed.unwrap_or(&payment.request.tool).to_owned(),
                plans: payment.steps.last().map_or(0, |step| step.plan + 1),
                has_last_plan: payment.has_last_plan,
            }),
        };
        let mut entry = Entry::new(tool.0, "journal", &self.context())?;
        if claimed.is_some() {
            return self.as_programs(entry).map(Arc::new);
        }
        entry.apply(&self.0.rules, &self.0.trusted_issuers);
        Ok(Arc::new(entry))
    }

    /// The tool that can finish `payment`. For a program's call, a guard's own tool of the same name
    /// will do, under the rules for programs.
    pub(super) fn entry_of(&self, payment: &Payment) -> Result<Arc<Entry>> {
        let own = self.entry(&payment.request.tool).cloned();
        let Some(claimed) = claimed_tool(&payment.request.tool).filter(|_| own.is_err()) else {
            return own;
        };
        let normalised = Value::clone(&ToolState::of(payment).normalised);
        let twin = self.entry(claimed).ok().map(|it| it.tool.clone());
        let twin = twin.filter(|it| unless_panic(|| it.restore(normalised).is_ok()) == Some(true));
        let twin = twin.ok_or_else(|| {
            let message =
                format!("only the program that has the tool {claimed} can finish this call");
            Error::new(codes::UNKNOWN_TOOL, message)
        })?;
        self.as_programs(Entry::new(twin, "journal", &self.context())?)
            .map(Arc::new)
    }

    /// `entry` as the tool of a program, under every policy.
    pub(super) fn as_programs(&self, mut entry: Entry) -> Result<Entry> {
        let rule = self.0.program_rule.clone();
        let rule =
            rule.ok_or_else(|| Error::config("only a guard takes the plans of other programs"))?;
        let spec = &mut entry.info.spec;
        (spec.method, spec.kind) = (format!("{PROGRAM}:{}", spec.method), ToolKind::Transaction);
        entry.apply(
            &[vec![rule], self.0.rules.clone()].concat(),
            &self.0.trusted_issuers,
        );
        entry.hidden = true;
        Ok(entry)
    }
}

impl CallRun {
    /// The normalised parameters, as stage 2 once gave them.
    pub(super) fn restore(&self, payment: &Payment) -> Result<Normalised> {
        if payment.is_purchase() {
            return self.show_order();
        }
        let state = ToolState::of(payment);
        let restored = unless_panic(|| self.entry.tool.restore(Value::clone(&state.normalised)));
        let params = restored.unwrap_or_else(|| Err(Error::msg("the tool crashed")))?;
        self.show(&params, state.scheduling.as_ref())?;
        Ok(params)
    }
}

/// Carries out the plans that the journal holds, with none of the code that built them.
struct FromJournal {
    method: String,
    plans: u32,
    has_last_plan: bool,
}

#[async_trait]
impl Tool for FromJournal {
    type Params = ();
    type Normalised = Value;

    fn spec(&self, _: &Context) -> ToolSpec {
        ToolSpec::transaction(&self.method, &self.method, "")
    }

    async fn normalize_params(&self, (): (), _: &Context) -> Result<Value> {
        Ok(Value::Null)
    }

    async fn core_action(&self, _: &Value, _: &Context) -> Result<CoreAction> {
        Ok(CoreAction::Plan(Plan::default()))
    }

    async fn secondary_action(
        &self,
        _: &Value,
        first: Cleared,
        gate: &Gate,
        _: &Context,
    ) -> Result<Output> {
        gate.handle_transaction(first).await?;
        for _ in 1..self.plans {
            gate.handle_transaction(gate.clear(Plan::default()).await?)
                .await?;
        }
        match self.has_last_plan {
            true => Ok(Output::default()),
            false => Err(Error::msg(format!(
                "only a program that has the tool {} can tell whether the call has more to do",
                self.method
            ))),
        }
    }
}
