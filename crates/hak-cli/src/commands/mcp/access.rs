//! Who may call over HTTP. A server keeps the callers that it started with, so an edit can take one
//! away but not add one.

use hedera_agent_kit::config::Config;
use hedera_agent_kit::{Error, Result, Toolkit, ToolkitBuilder};

#[derive(Clone)]
pub(super) struct Access {
    /// `--agent`.
    chosen: Option<String>,
    origins: Vec<String>,
    pub(super) callers: Vec<Caller>,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Caller {
    pub(super) agent: Option<String>,
    pub(super) token: Option<String>,
}

impl Access {
    pub(super) fn of(config: &Config) -> Result<Self> {
        let chosen = config.agent().map(str::to_owned);
        let callers = callers(chosen.as_deref(), config).collect::<Result<Vec<_>>>()?;
        if callers.is_empty() {
            return Err(Error::config(
                "no agent has a token; give an agent a token_env, set HAK_HTTP_TOKEN, or choose one with --agent",
            ));
        }
        Ok(Self {
            chosen,
            origins: config.http().allowed_origins.clone(),
            callers,
        })
    }

    pub(super) fn serves(&self, name: &str) -> bool {
        let mut agents = self.callers.iter().flat_map(|caller| &caller.agent);
        agents.any(|agent| agent == name)
    }

    /// The toolkit of `caller` under `config`, which may have been edited since the server started.
    pub(super) fn build(
        &self,
        caller: &Caller,
        config: &Config,
        builder: ToolkitBuilder,
    ) -> Result<Toolkit> {
        let wanted = || callers(self.chosen.as_deref(), config);
        if !wanted().flatten().any(|wanted| wanted == *caller) {
            let no_tools = config.build(builder.tools([""; 0]))?;
            return Ok(no_tools.suspended(
                "the configuration no longer lets this caller in; restart the server to use its new tokens",
            ));
        }
        let wanted = wanted().collect::<Result<Vec<_>>>()?;
        let change = if wanted.iter().any(|it| !self.callers.contains(it)) {
            "an agent or a token has been added"
        } else if config.http().allowed_origins != self.origins {
            "allowed_origins has changed"
        } else {
            return config.build(builder);
        };
        Ok(config.build(builder)?.suspended(format!(
            "{change} in the configuration, which a running server cannot pick up; restart the server, or undo the edit"
        )))
    }
}

/// A named agent with no token is left out, so naming agents never leaves the server open.
fn callers(chosen: Option<&str>, config: &Config) -> impl Iterator<Item = Result<Caller>> {
    let caller = |agent: Option<&str>, token| Caller {
        agent: agent.map(str::to_owned),
        token,
    };
    let token_of = |name| config.for_agent(name)?.token();
    let own_token = || {
        let own = chosen.map(token_of).transpose()?.flatten();
        Ok(own.or(config.for_no_agent().token()?))
    };
    let mut callers = vec![own_token().map(|token| caller(chosen, token))];
    if chosen.is_none() && config.agents().next().is_some() {
        let named = config.agents();
        callers.extend(named.map(|name| Ok(caller(Some(name), token_of(name)?))));
        callers.retain(|caller| !matches!(caller, Ok(Caller { token: None, .. })));
    }
    callers.into_iter()
}
