//! A toolkit's tools and rules, matched up and checked once, at start-up.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

use crate::journal::entries;
use crate::params::{self, Node, Reader, scheduling};
use crate::text::{misspelt, quote};
use crate::tool::{ErasedTool, Scheduling};
use crate::{
    Action, Context, EntityId, Error, Hook, Needs, Plugin, Policy, Result, RuleInfo, ToolKind,
    ToolSpec, tool_names, x402,
};

pub(super) const KEY_PARAM: &str = "idempotencyKey";
pub(super) const PAID_ROWS_PARAM: &str = "paidRows";
pub(super) const MAX_KEY_LENGTH: usize = 200;

/// What a guard counts the spends of programs' tools under. A call's tool is this, a colon and the
/// name that the program gave.
pub const PROGRAM: &str = entries::PROGRAM;

/// The name that a program gave its tool, if `method` is such a tool's at a guard.
pub fn claimed_tool(method: &str) -> Option<&str> {
    method.strip_prefix(PROGRAM)?.strip_prefix(':')
}

/// A tool as a model or a person is told of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ToolInfo {
    /// Its names, description and kind.
    pub spec: ToolSpec,
    /// The name of the plugin that it comes from.
    pub plugin: String,
    /// The JSON Schema of its parameters, in the dialect that every model provider accepts.
    pub schema: Value,
    /// The same for people, with what each description has after `@manual`.
    pub manual_schema: Value,
}

#[derive(Clone)]
pub(crate) struct Entry {
    pub(super) info: ToolInfo,
    pub(super) tool: Arc<dyn ErasedTool>,
    pub(super) params: Node,
    /// Whether the runner added these parameters, and so takes them out again.
    pub(super) takes_key: bool,
    pub(super) takes_paid_rows: bool,
    pub(super) takes_scheduling: bool,
    /// Whether its messages quote all that others wrote, so that their ids can be given names.
    pub(super) labels_ids: bool,
    /// The rules that apply to it, in order.
    pub(super) rules: Vec<Arc<Rule>>,
    pub(super) needs: Needs,
    pub(super) hidden: bool,
}

#[derive(Clone)]
pub(super) enum Code {
    Hook(Arc<dyn Hook>),
    Policy(Arc<dyn Policy>),
}

pub(crate) struct Rule {
    pub(super) info: RuleInfo,
    pub(super) code: Code,
    /// Full method names; `None` is every tool.
    pub(super) tools: Option<Vec<String>>,
    pub(super) needs: Needs,
    /// Whether its quotas count this agent's spends alone.
    pub(super) per_agent: bool,
}

impl Rule {
    pub(super) fn new(code: Code, per_agent: bool, loaded: &[Entry]) -> Result<Self> {
        let (mut info, mut needs) = match &code {
            Code::Hook(hook) => (hook.info(), Needs::default()),
            Code::Policy(policy) => (policy.info(), policy.needs()),
        };
        info.check_quorum()?;
        if info.action != Action::Block {
            // A rule that does not refuse must not change or hide anything.
            (needs.fee_ceilings, needs.hides_tools) = (Vec::new(), false);
        }
        let is_all = |name: &str| name.trim() == "*";
        for name in info.relevant_tools.iter_mut().filter(|name| !is_all(name)) {
            *name = known_method(name, loaded)
                .map_err(|error| Error::config(format!("{}: {error}", quote(&info.name))))?;
        }
        let tools = (!info.relevant_tools.iter().any(|name| is_all(name)))
            .then(|| info.relevant_tools.clone());
        Ok(Self {
            info,
            code,
            tools,
            needs,
            per_agent,
        })
    }

    pub(super) fn policy(&self) -> Option<&Arc<dyn Policy>> {
        match &self.code {
            Code::Policy(policy) => Some(policy),
            Code::Hook(_) => None,
        }
    }
}

impl Entry {
    pub(super) fn new(tool: Arc<dyn ErasedTool>, plugin: &str, cx: &Context) -> Result<Self> {
        let mut spec = tool.describe(cx);
        let refuse = |problem: &dyn std::fmt::Display, method: &str| {
            Error::config(format!(
                "tool {} of plugin {}: {problem}",
                quote(method),
                quote(plugin)
            ))
        };
        let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
        if !(1..=64).contains(&spec.method.len()) || !spec.method.bytes().all(is_legal) {
            return Err(refuse(
                &"a method name is 1 to 64 letters, digits, _ or -",
                &spec.method,
            ));
        }
        let schema = spec.schema.take().unwrap_or_else(|| tool.derive_schema());
        let mut params = params::compile(&schema).map_err(|error| refuse(&error, &spec.method))?;
        let takes_scheduling = spec.scheduling != Scheduling::Refused
            && params.add_field(
                scheduling::NAME,
                scheduling::node(),
                spec.scheduling == Scheduling::Unlisted,
            );
        let key = Node::text(
            "Such as an invoice number; keep on retry. @manual The key names what the call is for. Give a new key only to pay again.",
            MAX_KEY_LENGTH as u64,
        );
        let takes_key =
            spec.kind == ToolKind::Transaction && params.add_field(KEY_PARAM, key, false);
        let paid_rows = Node::choice(
            "Only if a result says an unfinished call paid some rows: skip them, or pay them twice.",
            &["skip", "pay_again"],
        );
        if spec.buys {
            params.add_field(x402::BINARY_BODY, Node::text("", u64::MAX), true);
            params.add_field(x402::WHOLE, Node::flag(), true);
            params.add_field(x402::GENERATED_KEY, Node::flag(), true);
        }
        let takes_paid_rows = spec.kind == ToolKind::Transaction
            && !spec.buys
            && params.add_field(PAID_ROWS_PARAM, paid_rows, !spec.has_rows);
        let info = ToolInfo {
            spec,
            plugin: plugin.to_owned(),
            schema: params.portable(Reader::Model),
            manual_schema: params.portable(Reader::Person),
        };
        Ok(Self {
            info,
            tool,
            params,
            takes_key,
            takes_paid_rows,
            takes_scheduling,
            labels_ids: false,
            rules: Vec::new(),
            needs: Needs::default(),
            hidden: false,
        })
    }

    pub(super) fn method(&self) -> &str {
        &self.info.spec.method
    }

    pub(super) fn claimed(&self) -> Option<&str> {
        claimed_tool(self.method())
    }

    pub(super) fn buys(&self) -> bool {
        self.info.spec.buys
    }

    pub(super) fn can_transact(&self) -> bool {
        !self.hidden && self.info.spec.kind == ToolKind::Transaction
    }

    /// Takes on those of `rules` that apply to it.
    pub(super) fn apply(&mut self, rules: &[Arc<Rule>], trusted_issuers: &BTreeSet<EntityId>) {
        self.needs.trusted_issuers.clone_from(trusted_issuers);
        rules.iter().for_each(|rule| self.apply_one(rule));
    }

    fn apply_one(&mut self, rule: &Arc<Rule>) {
        let spec = &self.info.spec;
        let name = self.claimed().unwrap_or(&spec.method);
        let is_listed = (rule.tools.as_ref()).is_none_or(|tools| tools.iter().any(|it| it == name));
        // A program can give its tool any name, so no policy is left out on account of that.
        let is_binding =
            rule.needs.every_transaction || (self.claimed().is_some() && rule.policy().is_some());
        if is_listed || (is_binding && spec.kind == ToolKind::Transaction) {
            self.needs.merge(&rule.needs);
            self.hidden |= is_listed && rule.needs.hides_tools;
            self.rules.push(rule.clone());
        }
    }
}

pub(super) fn load(plugins: &[Plugin], cx: &Context) -> Result<Vec<Entry>> {
    let mut entries = Vec::<Entry>::new();
    for (place, plugin) in plugins.iter().enumerate() {
        let is_kin =
            |it: &&Plugin| it.name() == plugin.name() && (it.is_part() || plugin.is_part());
        let earlier: Vec<_> = plugins.iter().take(place).filter(is_kin).collect();
        for tool in plugin.tools(cx) {
            let mut entry = Entry::new(tool.0, plugin.name(), cx)?;
            if !plugin.offers(entry.method()) || earlier.iter().any(|it| it.offers(entry.method()))
            {
                continue;
            }
            entry.labels_ids = plugin.labels_ids;
            if let Some(first) = entries
                .iter()
                .find(|other| is_named(other.method(), stem(entry.method())))
            {
                return Err(Error::config(format!(
                    "plugins {} and {} both have a tool called {}; load one of them, or rename it",
                    quote(&first.info.plugin),
                    quote(plugin.name()),
                    entry.method()
                )));
            }
            entries.push(entry);
        }
    }
    Ok(entries)
}

fn stem(name: &str) -> &str {
    name.strip_suffix("_tool").unwrap_or(name)
}

/// Whether `name` means `method`, forgiving space, letter case and the `_tool` suffix.
pub(super) fn is_named(method: &str, name: &str) -> bool {
    let name = name.trim();
    method.eq_ignore_ascii_case(name) || stem(method).eq_ignore_ascii_case(stem(name))
}

pub(super) fn no_such_tool<'a>(name: &str, methods: impl IntoIterator<Item = &'a str>) -> String {
    let methods: Vec<_> = methods.into_iter().collect();
    let guess = misspelt(stem(name.trim()), methods.iter().copied().map(stem));
    let advice = match methods.iter().find(|method| Some(stem(method)) == guess) {
        Some(method) => format!("did you mean \"{method}\"?"),
        None if methods.is_empty() => "no tools are loaded".to_owned(),
        None => format!("the tools are {}", methods.join(", ")),
    };
    format!("there is no tool {}; {advice}", quote(name))
}

/// The full name of a tool that is loaded or built in.
pub(super) fn known_method(name: &str, loaded: &[Entry]) -> Result<String> {
    let known = || {
        loaded
            .iter()
            .map(Entry::method)
            .chain(tool_names::ALL.iter().copied())
    };
    let method = known().find(|method| is_named(method, name));
    method
        .map(str::to_owned)
        .ok_or_else(|| Error::config(no_such_tool(name, known())))
}
