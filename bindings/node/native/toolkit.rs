//! A toolkit, as JavaScript holds it.

use futures_util::FutureExt;
use hedera_agent_kit::remote::GuardAddress;
use hedera_agent_kit::{
    AgentMode, Call, Decision, Dialect, EntityId, Error, Network, ToolKind, ToolResult, Toolkit,
    plugins,
};
use napi::Either;
use napi::bindgen_prelude::{Buffer, within_runtime_if_available};
use napi_derive::napi;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::host::Dispatch;
use crate::settings::Settings;
use crate::{NativeSandbox, Running, thrown};

/// Every built-in plugin and tool, as JSON.
#[napi(catch_unwind)]
pub fn catalogue() -> napi::Result<String> {
    let all = plugins::all_plugins();
    let kit = Toolkit::builder(Network::named("local").map_err(thrown)?)
        .mode(AgentMode::ReturnBytes)
        .plugins(all.clone());
    let plugins = all.iter().map(
        |it| json!({ "name": it.name(), "version": it.version(), "description": it.description() }),
    );
    Ok(json!({ "plugins": plugins.collect::<Value>(), "tools": describe(&kit.build().map_err(thrown)?) }).to_string())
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

/// A toolkit whose JavaScript parts are reached through one function.
#[napi]
pub struct NativeToolkit {
    kit: Toolkit,
    guard: Option<GuardAddress>,
}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "camelCase")]
enum Request {
    Budgets,
    Approvals,
    Approve { id: String, by: String },
    Deny { id: String, by: String },
    Decimals { token: EntityId },
    Pause { by: String, reason: String },
    Sweep,
    Shutdown,
}

#[napi]
impl NativeToolkit {
    /// Builds it from JSON settings.
    #[napi(constructor, catch_unwind)]
    pub fn new(
        settings: String,
        sandbox: Option<&NativeSandbox>,
        dispatch: Dispatch,
    ) -> napi::Result<Self> {
        let settings: Settings = serde_json::from_str(&settings).map_err(|error| {
            let place = format!(" at line {} column {}", error.line(), error.column());
            thrown(Error::config(error.to_string().replace(&place, "")))
        })?;
        within_runtime_if_available(|| {
            let guard = settings.guard().map(|file| GuardAddress::read(&file));
            let guard = guard.transpose().map_err(thrown)?;
            let kit = settings
                .build(sandbox.map(NativeSandbox::inner), dispatch)
                .map_err(thrown)?;
            kit.keep_sweeping();
            Ok(Self { kit, guard })
        })
    }

    /// The tools that it offers, as JSON.
    #[napi(catch_unwind)]
    pub fn tools(&self) -> String {
        describe(&self.kit).to_string()
    }

    /// The account and public key of its guard, if it has one.
    #[napi(catch_unwind)]
    pub fn guard_operator(&self) -> Option<Vec<String>> {
        (self.guard.as_ref()).map(|it| vec![it.account.to_string(), it.public_key.to_string()])
    }

    /// What a model should be told before it uses the tools.
    #[napi(catch_unwind)]
    pub fn instructions(&self) -> String {
        self.kit.instructions()
    }

    /// Whether a call could have it sign, anywhere but on a sandbox in this process.
    #[napi(catch_unwind)]
    pub fn needs_token(&self) -> bool {
        self.kit.can_sign() && !self.kit.context().network().is_in_process()
    }

    /// The tools in a model provider's form, as JSON.
    #[napi(catch_unwind)]
    pub fn definitions(&self, dialect: String) -> napi::Result<String> {
        Ok(Value::from(
            self.kit
                .definitions(dialect.parse::<Dialect>().map_err(thrown)?),
        )
        .to_string())
    }

    /// Starts a call, and gives its result at once if nothing has to be waited for, which saves
    /// two changes of thread.
    #[napi(catch_unwind)]
    pub fn start(
        &self,
        method: String,
        params: String,
        key: Option<String>,
        call_id: Option<String>,
        dry_run: bool,
        account: Option<String>,
    ) -> Either<String, Running> {
        let mut call = Call::new(method, params)
            .numbers_are_doubles()
            .dry_run(dry_run);
        call = key.into_iter().fold(call, Call::idempotency_key);
        call = call_id.into_iter().fold(call, Call::call_id);
        match account
            .map(|account| self.kit.context().network().parse_id(&account))
            .transpose()
        {
            Ok(account) => call = account.into_iter().fold(call, Call::for_account),
            Err(error) => return Either::A(ToolResult::from(error).to_json()),
        }
        Running::start(self.kit.clone(), call)
    }

    /// Does something on the owner's behalf. The request and the answer are JSON.
    #[napi]
    pub async fn manage(&self, request: String) -> napi::Result<String> {
        let kit = &self.kit;
        let answer = match serde_json::from_str(&request).map_err(thrown)? {
            Request::Budgets => kit.budgets().await.map(|it| json!(it)),
            Request::Approvals => kit.approvals().await.map(|it| json!(it)),
            Request::Approve { id, by } => kit.approve(&id, &by).await.map(|it| json!(it)),
            Request::Deny { id, by } => kit
                .decide(&id, Decision::Deny, &by)
                .await
                .map(|it| json!(it)),
            Request::Decimals { token } => kit
                .context()
                .mirror()
                .token_decimals(token)
                .await
                .map(Value::from),
            Request::Pause { by, reason } => kit.pause(&by, &reason).await.map(|it| json!(it)),
            Request::Sweep => kit.sweep().await.map(|()| Value::Null),
            Request::Shutdown => Ok(kit.shutdown().map(|()| Value::Null).await),
        };
        Ok(answer.map_err(thrown)?.to_string())
    }

    /// Signs the payment of a query that a tool makes with the SDK, and nothing else.
    #[napi]
    pub async fn sign_query_payment(&self, body: Buffer) -> napi::Result<Buffer> {
        Ok(self
            .kit
            .housekeeping()
            .sign_query_payment(&body)
            .await
            .map_err(thrown)?
            .into())
    }
}
