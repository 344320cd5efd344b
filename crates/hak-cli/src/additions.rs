//! What a program adds to the command.

use std::sync::Arc;

use hedera_agent_kit::{Hook, Plugin, Policy, ToolkitBuilder};

#[derive(Clone)]
pub(crate) struct Additions {
    pub(crate) plugins: Vec<Plugin>,
    pub(crate) default_plugins: Vec<String>,
    pub(crate) rules: Vec<Rule>,
}

#[derive(Clone)]
pub(crate) enum Rule {
    Policy(Arc<dyn Policy>),
    Hook(Arc<dyn Hook>),
}

impl Default for Additions {
    fn default() -> Self {
        Self {
            plugins: Vec::new(),
            default_plugins: vec!["core".to_owned(), "guard".to_owned()],
            rules: Vec::new(),
        }
    }
}

impl Additions {
    pub(crate) fn add_rules(&self, builder: ToolkitBuilder) -> ToolkitBuilder {
        self.rules
            .iter()
            .cloned()
            .fold(builder, |builder, rule| match rule {
                Rule::Policy(policy) => builder.policy(policy),
                Rule::Hook(hook) => builder.hook(hook),
            })
    }
}
