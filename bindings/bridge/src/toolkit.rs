//! A toolkit, as a host language holds it.

use futures_util::FutureExt;
use hedera_agent_kit::remote::GuardAddress;
use hedera_agent_kit::{
    AgentMode, Approval, ApprovalState, Call, Decision, Dialect, EntityId, Error, Network, Result,
    ToolKind, ToolResult, Toolkit, plugins,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::host::{CALLER, Dispatch};
use crate::running::Running;
use crate::sandbox::ServedSandbox;
use crate::settings::Settings;

/// Who answers a question that a framework asks in its own way.
const USER: &str = "the application's user";

/// Every built-in plugin and tool, as JSON.
pub fn catalogue() -> Result<String> {
    let all = plugins::all_plugins();
    let kit = Toolkit::builder(Network::named("local")?)
        .mode(AgentMode::ReturnBytes)
        .plugins(all.clone());
    let plugins = all.iter().map(
        |it| json!({ "name": it.name(), "version": it.version(), "description": it.description() }),
    );
    let (plugins, tools) = (plugins.collect::<Value>(), describe(&kit.build()?));
    Ok(
        json!({ "plugins": plugins, "tools": tools, "treasury": plugins::TREASURY_TOOLS })
            .to_string(),
    )
}

/// A result's JSON as a model is to read it, with the message that is under `key` shortened.
pub fn for_model(result: &str, key: &str) -> Result<String> {
    let mut result = serde_json::from_str(result)?;
    hedera_agent_kit::remove_repeats(&mut result, key);
    Ok(Value::Object(result).to_string())
}

fn describe(kit: &Toolkit) -> Value {
    let tools = kit.tools().map(|tool| {
        let spec = &tool.spec;
        json!({
            "method": spec.method,
            "name": spec.name,
            "description": spec.description,
            "plugin": tool.plugin,
            "toolType": if spec.kind == ToolKind::Query { "query" } else { "transaction" },
            "destructive": spec.destructive,
            "schema": tool.schema,
        })
    });
    tools.collect()
}

/// A toolkit whose parts in the host language are reached through one [`Dispatch`].
#[derive(Clone)]
pub struct HostedToolkit {
    kit: Toolkit,
    guard: Option<GuardAddress>,
}

/// A call of one tool.
pub struct CallRequest {
    /// The tool.
    pub method: String,
    /// Its parameters, as JSON.
    pub params: String,
    /// Whether the host wrote every number from a double.
    pub numbers_are_doubles: bool,
    /// The idempotency key.
    pub key: Option<String>,
    /// The framework's id of the call.
    pub call_id: Option<String>,
    /// Whether it is only a preview.
    pub dry_run: bool,
    /// In return-bytes mode, the account to prepare the transaction for.
    pub account: Option<String>,
    /// Comes back as `caller` in the requests that the call makes before stage 6.
    pub caller: Option<u64>,
}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "camelCase")]
enum Request {
    Budgets,
    Approvals,
    Approve { id: String, by: String },
    Deny { id: String, by: String },
    Question { id: String },
    Answer { id: String, approve: bool },
    Decimals { token: EntityId },
    Pause { by: String, reason: String },
    Sweep,
    Shutdown,
}

impl HostedToolkit {
    /// Builds it from JSON settings, within a runtime.
    pub fn new(
        settings: &str,
        sandbox: Option<&ServedSandbox>,
        dispatch: impl Dispatch,
    ) -> Result<Self> {
        let settings: Settings = serde_json::from_str(settings).map_err(|error| {
            let place = format!(" at line {} column {}", error.line(), error.column());
            Error::config(error.to_string().replace(&place, ""))
        })?;
        let guard = settings.guard().map(|file| GuardAddress::read(&file));
        let guard = guard.transpose()?;
        let kit = settings.build(sandbox.map(|it| &it.sandbox), Box::new(dispatch))?;
        kit.keep_sweeping();
        Ok(Self { kit, guard })
    }

    /// The toolkit under its configuration file as that now is.
    fn in_force(&self) -> Toolkit {
        match self.guard {
            Some(_) => self.kit.clone(),
            None => self.kit.current(),
        }
    }

    /// The tools that it offers, as JSON.
    pub fn tools(&self) -> String {
        describe(&self.in_force()).to_string()
    }

    /// The account and public key of its guard, if it has one.
    pub fn guard_operator(&self) -> Option<Vec<String>> {
        (self.guard.as_ref()).map(|it| vec![it.account.to_string(), it.public_key.to_string()])
    }

    /// What a model should be told before it uses the tools.
    pub fn instructions(&self) -> String {
        self.in_force().instructions()
    }

    /// Whether a call could have it sign, anywhere but on a sandbox in this process.
    pub fn needs_token(&self) -> bool {
        self.kit.can_sign() && !self.kit.context().network().is_in_process()
    }

    /// The tools in a model provider's form, as JSON.
    pub fn definitions(&self, dialect: &str) -> Result<String> {
        Ok(Value::from(self.in_force().definitions(dialect.parse::<Dialect>()?)).to_string())
    }

    /// Makes a call.
    pub fn call(&self, request: CallRequest) -> Running {
        let (kit, caller) = (self.kit.clone(), request.caller);
        let call = self.read(request);
        Running::new(CALLER.scope(caller, async move {
            match call {
                Ok(call) => kit.run(call).await.to_json(),
                Err(error) => ToolResult::from(error).to_json(),
            }
        }))
    }

    fn read(&self, request: CallRequest) -> Result<Call> {
        let mut call = Call::new(request.method, request.params).dry_run(request.dry_run);
        if request.numbers_are_doubles {
            call = call.numbers_are_doubles();
        }
        call = request.key.into_iter().fold(call, Call::idempotency_key);
        call = request.call_id.into_iter().fold(call, Call::call_id);
        Ok(match request.account {
            Some(account) => call.for_account(self.kit.context().network().parse_id(&account)?),
            None => call,
        })
    }

    /// Does something on the owner's behalf. The request and the answer are JSON.
    pub async fn manage(&self, request: &str) -> Result<String> {
        let kit = &self.kit;
        let answer = match serde_json::from_str(request)? {
            Request::Budgets => json!(kit.budgets().await?),
            Request::Approvals => json!(kit.approvals().await?),
            Request::Approve { id, by } => json!(kit.approve(&id, &by).await?),
            Request::Deny { id, by } => json!(kit.decide(&id, Decision::Deny, &by).await?),
            Request::Question { id } => json!(self.question(&id).await?),
            Request::Answer { id, approve } => json!(self.answer(&id, approve).await?),
            Request::Decimals { token } => {
                json!(kit.context().mirror().token_decimals(token).await?)
            }
            Request::Pause { by, reason } => json!(kit.pause(&by, &reason).await?),
            Request::Sweep => json!(kit.sweep().await?),
            Request::Shutdown => kit.shutdown().map(|()| Value::Null).await,
        };
        Ok(answer.to_string())
    }

    /// The approval, if it waits for someone whom the application's user can be.
    async fn question(&self, id: &str) -> Result<Option<Approval>> {
        if self.guard.is_some() {
            return Ok(None);
        }
        let approval = self.kit.approval(id).await?;
        Ok(Some(approval).filter(is_open_to_user))
    }

    /// Records the user's decision, unless the question has closed meanwhile. A no also withdraws
    /// an approval that someone else has given and that has not been used.
    async fn answer(&self, id: &str, approves: bool) -> Result<Approval> {
        let approval = self.kit.approval(id).await?;
        let withdraws = !approves && approval.state == ApprovalState::Approved;
        if self.guard.is_some() || !(withdraws || is_open_to_user(&approval)) {
            return Ok(approval);
        }
        let decision = match approves {
            true => Decision::Approve,
            false => Decision::Deny,
        };
        self.kit.decide(id, decision, USER).await
    }

    /// Signs the payment of a query that a tool makes with the SDK, and nothing else.
    pub async fn sign_query_payment(&self, body: &[u8]) -> Result<Vec<u8>> {
        self.in_force()
            .housekeeping()
            .sign_query_payment(body)
            .await
    }

    /// Refuses new calls and waits for the payments that are under way.
    pub async fn shutdown(&self) {
        self.kit.shutdown().await;
    }
}

fn is_open_to_user(approval: &Approval) -> bool {
    approval.state == ApprovalState::Pending
        && approval.waits_for.iter().all(|it| it.approvers.is_empty())
        && !approval.approved_by.iter().any(|name| name == USER)
}
