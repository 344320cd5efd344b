//! A guard's answers to its clients.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::declarations::WireDeclarations;
use super::proxy::{Proxy, Question};
use crate::remote::Envelope;
use crate::remote::protocol::{
    Answer, Description, PROTOCOL, ProgramTool, Request, Step, Task, ToolDescription, Turn,
};
use crate::tool::TOOL_TIMEOUT;
use crate::tool_names::X402_FETCH_TOOL;
use crate::toolkit::catalog::Entry;
use crate::toolkit::{Call, Inner, Toolkit};
use crate::{Context, Error, Result, ToolInfo, ToolKind, ToolResult, codes};

/// How many calls may wait for their clients at a time.
const MAX_WAITING: usize = 4096;
const MAX_AUDIT_ENTRIES: u32 = 10_000;

type Observer = dyn Fn(&str, Option<&ToolInfo>, &ToolResult, Duration) + Send + Sync;

/// The calls that a guard is running for its clients.
#[doc(hidden)]
pub struct Sessions {
    /// Those that wait for their client's next request. One that is being answered is not here, so
    /// that a client which hangs up drops it.
    waiting: Mutex<HashMap<String, Session>>,
    generation: AtomicU64,
    observer: Arc<Observer>,
}

struct Session {
    questions: mpsc::UnboundedReceiver<Question>,
    run: AbortOnDropHandle<Result<ToolResult>>,
    reply: Option<oneshot::Sender<Answer>>,
    /// For a program's tool, with the generation in which it began.
    proxy: Option<(Arc<Proxy>, u64)>,
    since: Instant,
}

impl Sessions {
    /// `observer` is told of each call's agent, tool, result and duration.
    pub fn new(
        observer: impl Fn(&str, Option<&ToolInfo>, &ToolResult, Duration) + Send + Sync + 'static,
    ) -> Self {
        Self {
            waiting: Mutex::default(),
            generation: AtomicU64::new(0),
            observer: Arc::new(observer),
        }
    }

    /// Ends the calls of programs' tools. A program could otherwise keep one open, and with it
    /// rules that have since been replaced.
    pub fn end_programs(&self) {
        self.generation.fetch_add(1, Ordering::SeqCst);
        self.waiting.lock().retain(|_, it| it.proxy.is_none());
    }

    /// Drops the calls whose clients have gone.
    pub fn tidy(&self) {
        self.waiting
            .lock()
            .retain(|_, it| it.since.elapsed() < TOOL_TIMEOUT);
    }

    /// Answers a request, with the toolkit that `kit_of` gives for its agent.
    pub async fn answer(
        &self,
        envelope: Envelope,
        kit_of: impl FnOnce(&str) -> Result<Toolkit>,
    ) -> Result<Box<RawValue>> {
        fn json(value: impl Serialize) -> Result<Box<RawValue>> {
            Ok(to_raw_value(&value)?)
        }
        if envelope.protocol != PROTOCOL {
            return Err(Error::config(
                "the guard and this program use different versions of hak; upgrade both, and restart the guard",
            ));
        }
        // Read first, so that no toolkit is older than its session's generation.
        let generation = self.generation.load(Ordering::SeqCst);
        let kit = kit_of(&envelope.agent)?.current();
        match envelope.request {
            Request::Start { task, program } => {
                json(self.start(&kit, task, program, generation).await?)
            }
            Request::Continue { session, answer } => json(self.go_on(session, answer).await?),
            Request::Describe => json(describe(&kit)),
            Request::Declarations(known) => json(WireDeclarations::unless_known(
                &known,
                &kit.0.names,
                &kit.0.contracts,
            )?),
            Request::Ledger => json(kit.ledger().await?),
            Request::Budgets { as_agent } => json(kit.budgets_for(&kit.context(), as_agent).await?),
            Request::Approvals => json(kit.approvals().await?),
            Request::Approval(id) => json(kit.approval(&id).await?),
            Request::OpenCalls => json(kit.open_calls().await?),
            Request::CallRecord(id) => json(kit.call_record(&id).await?),
            Request::StatusOf { id, dry_run } => json(
                Context {
                    dry_run,
                    ..kit.context()
                }
                .guard()?
                .status_of(&id)
                .await?,
            ),
            Request::Audit(mut query) => {
                query.limit = query.limit.min(MAX_AUDIT_ENTRIES);
                json(kit.store().audit(query).await?)
            }
            Request::AuditHead => json(kit.store().audit_head().await?),
            Request::Statement { from, to } => json(kit.statement(from, to).await?),
            Request::ClaimOf(order) => json(
                kit.context()
                    .guard()?
                    .into_claims()
                    .of_order(&order)
                    .await?,
            ),
            Request::Claim {
                order,
                payment,
                dry_run,
            } => {
                let context = Context {
                    dry_run,
                    ..kit.context()
                };
                json(context.guard()?.into_claims().take(&order, payment).await?)
            }
            Request::Paused => json(kit.paused().await?),
            Request::PausedContracts => json(kit.paused_contracts().await?),
            Request::Pause { by, reason } => json(kit.pause(&by, &reason).await?),
        }
    }

    async fn start(
        &self,
        kit: &Toolkit,
        task: Task,
        program: Option<ProgramTool>,
        generation: u64,
    ) -> Result<Turn> {
        if self.waiting.lock().len() >= MAX_WAITING {
            let message = "the guard has too many calls under way, so it signed nothing for this call; try again shortly";
            return Err(Error::new(codes::CANCELLED, message));
        }
        let (ask, questions) = mpsc::unbounded_channel();
        let (kit, proxy, method) = match program {
            Some(tool) => {
                let (kit, proxy, method) = with_proxy(kit, tool, ask.clone())?;
                (kit, Some((proxy, generation)), Some(method))
            }
            None => (kit.clone(), None, None),
        };
        let observer = self.observer.clone();
        let run = async move {
            let wire = match task {
                Task::Resume(id) => return kit.resume(&id).await,
                Task::Call(wire) => wire,
            };
            let (wants_progress, began) = (wire.wants_progress, Instant::now());
            let mut call = Call::from_wire(wire);
            let tool = kit.tool(&call.method).ok().filter(|_| method.is_none());
            call.method = method.unwrap_or(call.method);
            if wants_progress {
                call = call.on_progress(move |done, total| {
                    if done < total {
                        ask.send((0, Step::Progress(done, total), None)).ok();
                    }
                });
            }
            let result = kit.run(call).await;
            observer(kit.context().agent(), tool, &result, began.elapsed());
            Ok(result)
        };
        let session = Session {
            questions,
            run: AbortOnDropHandle::new(tokio::spawn(run)),
            reply: None,
            proxy,
            since: Instant::now(),
        };
        self.next_turn(format!("{:032x}", rand::random::<u128>()), session)
            .await
    }

    async fn go_on(&self, id: String, answer: Answer) -> Result<Turn> {
        let generation = self.generation.load(Ordering::SeqCst);
        let is_live = |it: &Session| {
            it.proxy
                .as_ref()
                .is_none_or(|(_, began)| *began == generation)
        };
        let mut session = self.waiting.lock().remove(&id).filter(is_live).ok_or_else(|| {
            let message = "the guard was restarted, or its rules were replaced, while the call was under way";
            Error::new(codes::CANCELLED, message)
        })?;
        if let Some(reply) = session.reply.take() {
            reply.send(answer).ok();
        }
        self.next_turn(id, session).await
    }

    async fn next_turn(&self, id: String, mut session: Session) -> Result<Turn> {
        tokio::select! {
            biased;
            Some((run, step, reply)) = session.questions.recv() => {
                (session.reply, session.since) = (reply, Instant::now());
                self.waiting.lock().insert(id.clone(), session);
                Ok(Turn::Step { session: id, run, step })
            }
            ended = &mut session.run => {
                let crashed = || Error::new(codes::GUARD_UNAVAILABLE, "the call was interrupted in the guard");
                let result = ended.unwrap_or_else(|_| Ok(super::client::unanswered(crashed(), true)))?;
                let proxy = session.proxy.map(|(proxy, _)| proxy);
                Ok(Turn::Finished {
                    result: Box::new(result.into()),
                    effects: proxy.as_ref().and_then(|it| it.effects.lock().take()),
                    steps: proxy.map(|it| std::mem::take(&mut *it.steps.lock())).unwrap_or_default(),
                })
            }
        }
    }
}

/// `kit` with a proxy for `tool` among its tools, and that proxy's method.
fn with_proxy(
    kit: &Toolkit,
    tool: ProgramTool,
    ask: mpsc::UnboundedSender<Question>,
) -> Result<(Toolkit, Arc<Proxy>, String)> {
    let twin = kit.entry(&tool.method).ok().map(|it| it.tool.clone());
    let proxy = Arc::new(Proxy::new(tool.method, twin, ask));
    let mut entry = if tool.buys {
        let mut entry = Entry::clone(kit.entry(X402_FETCH_TOOL).map_err(|_| {
            let message = "the guard does not offer x402_fetch_tool; its owner can add the plugin x402 to hak.toml";
            Error::new(codes::UNKNOWN_TOOL, message)
        })?);
        entry.tool = proxy.clone();
        entry
    } else {
        let mut entry = kit.as_programs(Entry::new(proxy.clone(), "program", &kit.context())?)?;
        (entry.takes_key, entry.takes_paid_rows) = (tool.takes_key, tool.takes_paid_rows);
        entry.takes_scheduling = tool.takes_scheduling;
        entry
    };
    entry.needs.merge(&crate::Needs {
        complete_effects: tool.complete_effects,
        fee_estimate: tool.fee_estimate || tool.fee_ceiling.is_some(),
        fee_ceilings: Vec::from_iter(tool.fee_ceiling.map(|it| (it, jiff::Timestamp::MIN))),
        transaction_fee_cap: tool.transaction_fee_cap,
        ..crate::Needs::default()
    });
    let (method, mut inner) = (entry.method().to_owned(), Inner::clone(&kit.0));
    inner.entries.retain(|it| it.method() != method);
    inner.entries.push(Arc::new(entry));
    Ok((Toolkit(Arc::new(inner)), proxy, method))
}

fn describe(kit: &Toolkit) -> Description {
    let tool = |ToolInfo {
                    spec,
                    plugin,
                    schema,
                    manual_schema,
                }: &ToolInfo| ToolDescription {
        method: spec.method.clone(),
        name: spec.name.clone(),
        description: spec.description.clone(),
        plugin: plugin.clone(),
        is_query: spec.kind == ToolKind::Query,
        destructive: spec.destructive,
        schema: schema.clone(),
        manual_schema: Some(manual_schema).filter(|it| *it != schema).cloned(),
    };
    Description {
        tools: kit.tools().map(tool).collect(),
        policies: kit.policies(),
    }
}

impl std::fmt::Debug for Sessions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Sessions").finish_non_exhaustive()
    }
}
