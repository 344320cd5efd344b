//! A toolkit that offers its guard's tools, and passes each call on whole.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::client::{Remote, unanswered};
use crate::context::Setting;
use crate::remote::GuardClient;
use crate::remote::protocol::{Answer, DEFAULT_AGENT, Request, Step, Task, ToolDescription, Turn};
use crate::toolkit::catalog::Entry;
use crate::toolkit::request::Progress;
use crate::toolkit::{Call, Inner, ToolInfo, Toolkit};
use crate::{
    Context, CoreAction, Error, Network, Result, Scratch, Tool, ToolKind, ToolResult, ToolSpec,
};

type Narrowing = Box<dyn Fn(&ToolInfo) -> bool + Send + Sync>;

pub(in crate::toolkit) struct Thin {
    /// As the guard last told of them.
    tools: Mutex<Vec<Arc<Entry>>>,
    keeps: Option<Narrowing>,
}

impl Thin {
    pub(super) fn tools(&self) -> Vec<Arc<Entry>> {
        self.tools.lock().clone()
    }

    pub(super) fn set_tools(&self, tools: Vec<ToolDescription>, cx: &Context) -> Result<()> {
        let mut entries = Vec::new();
        for tool in tools {
            let new = if tool.is_query {
                ToolSpec::query
            } else {
                ToolSpec::transaction
            };
            let mut spec = new(tool.method, tool.name, tool.description);
            spec.destructive = tool.destructive;
            let mut entry = Entry::new(Arc::new(Described(spec)), &tool.plugin, cx)?;
            entry.info.manual_schema = tool.manual_schema.unwrap_or_else(|| tool.schema.clone());
            entry.info.schema = tool.schema;
            if self.keeps.as_ref().is_none_or(|keeps| keeps(&entry.info)) {
                entries.push(Arc::new(entry));
            }
        }
        *self.tools.lock() = entries;
        Ok(())
    }
}

impl Toolkit {
    /// The toolkit that `client`'s guard has for `agent`, with only the tools that `keeps` holds
    /// for. It lists none until it is [refreshed](Self::refresh).
    #[doc(hidden)]
    pub fn thin(
        client: Arc<GuardClient>,
        agent: Option<&str>,
        keeps: Option<Narrowing>,
    ) -> Result<Self> {
        let (network, agent) = (
            Network::of_guard(&client.address().network)?,
            agent.unwrap_or(DEFAULT_AGENT),
        );
        let remote = Remote::new(
            client,
            agent,
            Some(Thin {
                tools: Mutex::default(),
                keeps,
            }),
        );
        let empty = Self::builder(network.clone()).build()?;
        let setting = Setting {
            network,
            mode: empty.0.setting.mode,
            agent: agent.to_owned(),
            account: None,
            public_key: None,
            operator: Some(remote.operator()),
            state: Scratch::default(),
        };
        Ok(Self(Arc::new(Inner {
            setting: Arc::new(setting),
            remote: Some(remote),
            ..Inner::clone(&empty.0)
        })))
    }

    pub(super) async fn pass_on(&self, remote: &Remote, thin: &Thin, call: &Call) -> ToolResult {
        let kind = |kit: &Self| kit.entry(&call.method).map(|it| it.info.spec.kind);
        if thin.keeps.is_some() && kind(self).is_err() {
            let refreshed = self.refresh().await;
            if let Err(error) = refreshed.and_then(|()| kind(&self.current())) {
                return error.into();
            }
        }
        let may_pay = !call.dry_run && !matches!(kind(self), Ok(ToolKind::Query));
        let answered = follow(remote, Task::Call(call.to_wire()), call.progress.as_ref()).await;
        answered
            .unwrap_or_else(|(error, may_have_acted)| unanswered(error, may_pay && may_have_acted))
    }

    pub(super) async fn resume_thinly(&self, remote: &Remote, id: String) -> Result<ToolResult> {
        match follow(remote, Task::Resume(id), None).await {
            Err((error, true)) => Ok(unanswered(error, true)),
            answered => answered.map_err(|(error, _)| error),
        }
    }
}

/// A failure comes with whether the guard may have acted.
async fn follow(
    remote: &Remote,
    task: Task,
    progress: Option<&Progress>,
) -> Result<ToolResult, (Error, bool)> {
    let (mut request, mut has_begun) = (
        Request::Start {
            task,
            program: None,
        },
        false,
    );
    loop {
        match remote.ask(request).await {
            Ok(Turn::Finished { result, .. }) => return Ok((*result).into()),
            Ok(Turn::Step { session, step, .. }) => {
                if let (Step::Progress(done, total), Some(report)) = (step, progress) {
                    report(done, total);
                }
                (request, has_begun) = (
                    Request::Continue {
                        session,
                        answer: Answer::Done,
                    },
                    true,
                );
            }
            Err(error) => {
                let may_have_acted = has_begun || GuardClient::may_have_acted(&error);
                return Err((error, may_have_acted));
            }
        }
    }
}

/// A tool of the guard's, which is listed here and never run.
struct Described(ToolSpec);

#[async_trait]
impl Tool for Described {
    type Params = Value;
    type Normalised = ();

    fn spec(&self, _: &Context) -> ToolSpec {
        self.0.clone().with_schema(json!({ "type": "object" }))
    }

    async fn normalize_params(&self, _: Value, _: &Context) -> Result<()> {
        Ok(())
    }

    async fn core_action(&self, (): &(), _: &Context) -> Result<CoreAction> {
        Err(Error::msg("only the guard runs this tool"))
    }
}
