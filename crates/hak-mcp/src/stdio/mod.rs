//! The stdio transport: one JSON-RPC message to a line.

mod session;
#[cfg(unix)]
mod socket;

use std::collections::HashMap;
use std::io;
use std::pin::pin;
use std::sync::{Arc, Weak};

use hak_core::{Error, Result};
use rmcp::model::{
    CallToolRequest, ClientJsonRpcMessage, GetExtensions, JsonRpcMessage, JsonRpcRequest,
    RequestId, ServerJsonRpcMessage, ServerResult,
};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer, ServiceExt};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio_util::task::TaskTracker;

use self::session::SessionCall;
use crate::McpServer;
use crate::exchange::{Caller, Exchange, Outgoing};
use crate::handler::Handler;
use crate::message::{self, Incoming};
use crate::server::{Agent, LAST_WRITES};

/// With this many messages unwritten, no more are read.
const OUTBOX: usize = 256;
/// A line up to this many times the limit is still read, to find the id for its refusal.
const OVERSHOOT: usize = 16;

impl McpServer {
    /// Serves on stdin and stdout until stdin ends or `stop` completes, then finishes the payments
    /// under way and shuts the toolkit down. Nothing else in the process may write to stdout.
    pub async fn serve_stdio(self, stop: impl Future<Output = ()>) -> Result<()> {
        #[cfg(unix)]
        if let Some((input, output)) = socket::streams().map_err(failed)? {
            return self.serve(input, output, stop).await;
        }
        let (input, output) = rmcp::transport::io::stdio_pipes();
        self.serve(input, output, stop).await
    }

    /// Like [`serve_stdio`](Self::serve_stdio), on any pair of streams.
    pub async fn serve(
        self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
        stop: impl Future<Output = ()>,
    ) -> Result<()> {
        let agent = self.into_agent();
        let (outbox, unwritten) = mpsc::channel(OUTBOX);
        let stops = agent.stopping.clone().drop_guard();
        let writer = tokio::spawn(async move {
            // A client that takes no more results is read no further.
            let _stops = stops;
            write_lines(unwritten, output).await
        });
        let lines = Lines {
            agent: agent.clone(),
            input: BufReader::new(Box::new(input)),
            line: Vec::new(),
            outbox,
            caller: Caller::default(),
            has_session: false,
            calls: HashMap::new(),
            with_rmcp: HashMap::new(),
            session_calls: TaskTracker::new(),
        };

        let mut session = pin!(async {
            match Handler(agent.clone()).serve(lines).await {
                Ok(session) => session.waiting().await.map(drop).map_err(failed),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(failed(error)),
            }
        });
        let ended = tokio::select! {
            ended = &mut session => Some(ended),
            () = stop => None,
        };
        agent.finish_payments().await;
        let last_writes = tokio::time::timeout(LAST_WRITES, async {
            if ended.is_none() {
                let _ = session.await;
            }
            let _ = writer.await;
        });
        let _ = last_writes.await;
        agent.finish_receipts().await;
        ended.unwrap_or(Ok(()))
    }
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::msg(format!("the MCP connection failed: {error}"))
}

async fn write_lines(
    mut unwritten: mpsc::Receiver<Outgoing>,
    mut output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    while let Some(Outgoing { mut json, ends }) = unwritten.recv().await {
        if ends.as_ref().is_some_and(|it| it.cancelled.is_cancelled()) {
            continue;
        }
        json.push('\n');
        output.write_all(json.as_bytes()).await?;
        output.flush().await?;
        if let Some(exchange) = ends {
            exchange.written();
        }
    }
    Ok(())
}

struct Lines {
    agent: Arc<Agent>,
    input: BufReader<Box<dyn AsyncRead + Send + Unpin>>,
    /// The line so far: rmcp drops `receive` whenever it has something else to do.
    line: Vec<u8>,
    outbox: mpsc::Sender<Outgoing>,
    caller: Caller,
    /// Whether `initialize` has been answered.
    has_session: bool,
    /// Each call, until its result is written.
    calls: HashMap<RequestId, Weak<Exchange>>,
    /// Those that rmcp has yet to answer.
    with_rmcp: HashMap<RequestId, Arc<Exchange>>,
    session_calls: TaskTracker,
}

impl Lines {
    /// The next line, cut short if it is far past the limit; `None` at the end of the input.
    async fn read_line(&mut self) -> Option<Vec<u8>> {
        let kept = self.agent.max_request_bytes.saturating_mul(OVERSHOOT);
        loop {
            let available = self
                .agent
                .stopping
                .run_until_cancelled(self.input.fill_buf())
                .await?
                .ok()?;
            if available.is_empty() {
                return Some(std::mem::take(&mut self.line)).filter(|line| !line.is_empty());
            }
            let end = available.iter().position(|byte| *byte == b'\n');
            let part = &available[..end.unwrap_or(available.len())];
            if self.line.len() <= kept {
                self.line.extend_from_slice(part);
            }
            let used = part.len() + usize::from(end.is_some());
            self.input.consume(used);
            if end.is_some() {
                return Some(std::mem::take(&mut self.line));
            }
        }
    }

    /// The message for rmcp, if the line holds one, or the refusal to write back.
    #[expect(clippy::result_large_err, reason = "the message is larger still")]
    fn take(
        &mut self,
        line: &[u8],
    ) -> Result<Option<ClientJsonRpcMessage>, (ErrorData, Option<RequestId>)> {
        let text = str::from_utf8(line).map(|text| text.trim_start_matches('\u{feff}').trim());
        let incoming = text.map_or(Incoming::Other(None), Incoming::read);
        let request_id = incoming.request_id();
        let refuse = |error| (error, request_id.clone());
        if line.len() > self.agent.max_request_bytes {
            return Err(refuse(message::too_large(self.agent.max_request_bytes)));
        }
        let text = text.map_err(|_| refuse(message::not_utf8()))?;

        match incoming {
            Incoming::Call { id, .. } if self.is_in_flight(&id) => {
                return Err(refuse(ErrorData::invalid_request(
                    "A call with this id is still in flight.",
                    None,
                )));
            }
            Incoming::Call {
                id,
                arguments,
                rest,
            } => {
                if self.has_session
                    && let Some(call) = SessionCall::read(&rest)
                {
                    let exchange = self.open(&id, arguments).map_err(refuse)?;
                    self.answer(call, id, exchange);
                    return Ok(None);
                }
                let mut message = parse_call(&rest).map_err(refuse)?;
                if let JsonRpcMessage::Request(request) = &mut message {
                    let exchange = self.open(&id, arguments).map_err(refuse)?;
                    request.request.extensions_mut().insert(exchange.clone());
                    self.with_rmcp.insert(id, exchange);
                }
                return Ok(Some(message));
            }
            Incoming::Answer { id, result } => {
                self.agent
                    .questions
                    .iter()
                    .for_each(|questions| questions.answer(&id, result));
                return Ok(None);
            }
            Incoming::Initialize { shows_forms } => self.caller.shows_forms = shows_forms,
            Incoming::Cancel(id) => {
                if let Some(exchange) = self.calls.remove(&id).and_then(|it| it.upgrade()) {
                    exchange.cancel();
                }
                self.with_rmcp.remove(&id);
            }
            Incoming::Other(_) if text.is_empty() => return Ok(None),
            Incoming::Other(_) => {}
        }
        parse(text).map(Some).map_err(refuse)
    }

    fn is_in_flight(&self, id: &RequestId) -> bool {
        let call = self.calls.get(id).and_then(Weak::upgrade);
        self.with_rmcp.contains_key(id) || call.is_some_and(|it| it.is_in_flight())
    }

    fn open(&mut self, id: &RequestId, arguments: &str) -> Result<Arc<Exchange>, ErrorData> {
        let exchange = Exchange::open(&self.agent, arguments, self.caller, self.outbox.clone())?;
        if self.calls.len() > 2 * self.agent.calls_in_flight() {
            self.calls.retain(|_, call| call.strong_count() > 0);
        }
        self.calls.insert(id.clone(), Arc::downgrade(&exchange));
        Ok(exchange)
    }

    fn answer(&self, call: SessionCall, id: RequestId, exchange: Arc<Exchange>) {
        let agent = self.agent.clone();
        self.session_calls.spawn(async move {
            let answer = Box::pin(call.answer(&agent, &id, &exchange));
            // The toolkit finishes a payment that it has begun, whether or not anyone waits for it.
            if let Some(json) = exchange.cancelled.run_until_cancelled(answer).await {
                let (outbox, ends) = (exchange.outbox.clone(), Some(exchange));
                let _ = outbox.send(Outgoing { json, ends }).await;
            }
        });
    }
}

/// Unless it is told what to expect, rmcp tries a dozen other kinds of request first.
fn parse_call(text: &str) -> Result<ClientJsonRpcMessage, ErrorData> {
    match serde_json::from_str::<JsonRpcRequest<CallToolRequest>>(text) {
        Ok(call) => Ok(JsonRpcMessage::request(call.request.into(), call.id)),
        Err(_) => parse(text),
    }
}

/// The error does not quote the line, which could hold a key.
fn parse(text: &str) -> Result<ClientJsonRpcMessage, ErrorData> {
    serde_json::from_str(text).map_err(|error| match error.is_data() {
        true => ErrorData::invalid_request("The line is not one JSON-RPC 2.0 message.", None),
        false => ErrorData::parse_error(format!("The line is not JSON: {error}."), None),
    })
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let id = match &message {
            JsonRpcMessage::Response(response) => {
                self.has_session |= matches!(response.result, ServerResult::InitializeResult(_));
                Some(&response.id)
            }
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        let ends = id.and_then(|id| self.with_rmcp.remove(id));
        let json = message::to_json(&message);
        let outbox = self.outbox.clone();
        async move {
            outbox
                .send(Outgoing { json, ends })
                .await
                .map_err(|_| io::ErrorKind::BrokenPipe.into())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let room = self.outbox.clone().reserve_owned().await.ok()?;
            let Some(line) = self.read_line().await else {
                break;
            };
            match self.take(&line) {
                Ok(Some(message)) => return Some(message),
                Ok(None) => {}
                Err((error, id)) => drop(room.send(ServerJsonRpcMessage::error(error, id).into())),
            }
        }
        self.agent.stopping.cancel();
        self.session_calls.close();
        self.session_calls.wait().await;
        // Told of the end, rmcp would give its calls in flight only five seconds. It asks again
        // after each result that it sends.
        if !self.with_rmcp.is_empty() {
            self.outbox.closed().await;
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
