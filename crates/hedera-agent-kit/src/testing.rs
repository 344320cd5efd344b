//! For the tests of plugins and policies.
//!
//! ```
//! # use hedera_agent_kit::{policies::{Limits, MaxAmountPolicy}, serde_json::json, testing::TestKit};
//! # #[tokio::main] async fn main() -> hedera_agent_kit::Result<()> {
//! let kit = TestKit::policy(MaxAmountPolicy::new(Limits::hbar(10)))?;
//! let result = kit.call("transfer_hbar", json!({ "transfers": [{ "accountId": "0.0.1003", "amount": 11 }] })).await;
//! assert_eq!(result.error_code(), Some("POLICY_BLOCKED"));
//! # Ok(()) }
//! ```

use std::ops::Deref;
use std::sync::Arc;

use hak_core::store::MemoryStore;
use hak_core::{Amount, Error, Plugin, Policy, Result, Toolkit, ToolkitBuilder, codes};
use serde_json::Value;

use crate::plugins::all_plugins;
use crate::sandbox::{self, Sandbox};

/// A [`Toolkit`] on a sandbox of its own, which pays from 0.0.1002 and keeps its store in memory.
#[derive(Clone, Debug)]
pub struct TestKit {
    toolkit: Toolkit,
    sandbox: Sandbox,
}

impl TestKit {
    /// With whatever `add` gives the builder.
    pub fn new(add: impl FnOnce(ToolkitBuilder) -> ToolkitBuilder) -> Result<Self> {
        let sandbox = Sandbox::ephemeral();
        let store = MemoryStore::with_clock(sandbox::network(&sandbox).clock().clone());
        let toolkit = add(sandbox::toolkit(&sandbox).store(Arc::new(store))).build()?;
        Ok(Self { toolkit, sandbox })
    }

    /// With the tools of `plugin` alone.
    pub fn plugin(plugin: Plugin) -> Result<Self> {
        Self::new(|builder| builder.plugin(plugin))
    }

    /// With every built-in tool, under `policy`.
    pub fn policy(policy: impl Policy) -> Result<Self> {
        Self::new(|builder| builder.plugins(all_plugins()).policy(policy))
    }

    /// The ledger, to make accounts, move the clock or stage faults.
    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// The HBAR in an account.
    pub async fn balance(&self, account: &str) -> Result<Amount> {
        let cx = self.toolkit.context();
        let account = cx.existing_account(account.parse()?).await?;
        let found: Option<Value> = cx
            .mirror()
            .get(&format!("/api/v1/accounts/{account}"))
            .await?;
        let tinybars = found.and_then(|found| found["balance"]["balance"].as_u64());
        let missing = || Error::new(codes::NOT_FOUND, format!("there is no account {account}"));
        Ok(Amount::from_tinybars(tinybars.ok_or_else(missing)?.into()))
    }
}

impl Deref for TestKit {
    type Target = Toolkit;

    fn deref(&self) -> &Toolkit {
        &self.toolkit
    }
}

/// Where a plugin departs from the conventions on names, descriptions and schemas; empty if nowhere.
pub fn check_plugin(plugin: &Plugin) -> Vec<String> {
    let mut problems = Vec::new();
    if !is_joined_by('-', plugin.name()) {
        problems.push(format!("{} is not in kebab-case", plugin.name()));
    }
    let kit = match TestKit::plugin(plugin.clone()) {
        Ok(kit) => kit,
        Err(error) => return [problems, vec![error.to_string()]].concat(),
    };
    for tool in kit.tools() {
        let method = &tool.spec.method;
        if !is_joined_by('_', method) || !method.ends_with("_tool") {
            problems.push(format!(
                "{method} is not in snake_case with _tool at the end"
            ));
        }
        if tool.spec.description.trim().is_empty() {
            problems.push(format!("{method} has no description"));
        }
        check_schema(&tool.manual_schema, method, &mut problems);
    }
    problems
}

fn is_joined_by(separator: char, name: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty()
            && word
                .bytes()
                .all(|it| it.is_ascii_lowercase() || it.is_ascii_digit())
    };
    name.split(separator).all(is_word)
}

fn check_schema(schema: &Value, path: &str, problems: &mut Vec<String>) {
    if !schema["type"].is_string() {
        problems.push(format!(
            "{path} has no single type, which some model providers refuse"
        ));
    }
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{path}.{name}");
        // The kit itself lists a name such as `constructor` with an underscore after it.
        let name = name.strip_suffix('_').unwrap_or(name);
        if !name.starts_with(|it: char| it.is_ascii_lowercase())
            || !name.bytes().all(|it| it.is_ascii_alphanumeric())
        {
            problems.push(format!("{path} is not in camelCase"));
        }
        if field["description"]
            .as_str()
            .is_none_or(|text| text.trim().is_empty())
        {
            problems.push(format!("{path} has no description"));
        }
        check_schema(field, &path, problems);
    }
    if let Some(items) = schema.get("items") {
        check_schema(items, &format!("{path}[]"), problems);
    }
}
