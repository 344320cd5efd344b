//! Serving on rmcp's stdio transport.

use std::collections::HashSet;
use std::io;
use std::pin::pin;

use futures_util::TryFutureExt;
use hak_core::{Error, Result};
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServiceExt};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio_util::sync::CancellationToken;

use crate::arguments::SetAside;
use crate::first_id;
use crate::handler::Handler;
use crate::server::{LAST_WRITES, MAX_REQUEST_BYTES, McpServer};

impl McpServer {
    /// Serves on stdin and stdout until stdin ends or `stop` completes, then finishes the payments
    /// under way and shuts the toolkit down. Nothing else in the process may write to stdout.
    pub async fn serve_stdio(self, stop: impl Future<Output = ()>) -> Result<()> {
        #[cfg(unix)]
        if let Some((input, output)) = sockets().map_err(failed)? {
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
        let agent = self.into_agent(None);
        // rmcp drops a last line that has no end, and counts the end against the limit.
        let (input, limit) = (input.chain(&b"\n"[..]), MAX_REQUEST_BYTES + 1);
        let arguments = SetAside::default();
        let transport =
            AsyncRwTransport::new(arguments.read(input, limit), output).with_max_line_length(limit);
        let transport = Draining {
            transport,
            arguments,
            unanswered: HashSet::new(),
            stopping: agent.stopping.clone(),
        };

        let mut session = pin!(async {
            match Handler(agent.clone()).serve(transport).await {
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
        if ended.is_none() {
            let _ = tokio::time::timeout(LAST_WRITES, session).await;
        }
        ended.unwrap_or(Ok(()))
    }
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::msg(format!("the MCP connection failed: {error}"))
}

/// Stdin and stdout, if both are sockets, as Node gives a child process. rmcp polls only pipes, and
/// would send each message through the pool of blocking threads.
#[cfg(unix)]
fn sockets() -> io::Result<Option<(tokio::net::UnixStream, tokio::net::UnixStream)>> {
    use std::os::fd::{AsFd, BorrowedFd};
    use std::os::unix::net::UnixStream;

    let socket = |stream: BorrowedFd<'_>| {
        let socket = UnixStream::from(stream.try_clone_to_owned().ok()?);
        socket.local_addr().is_ok().then_some(socket)
    };
    let polled = |socket: UnixStream| {
        socket.set_nonblocking(true)?;
        tokio::net::UnixStream::from_std(socket)
    };
    let both = socket(io::stdin().as_fd()).zip(socket(io::stdout().as_fd()));
    both.map(|(input, output)| Ok((polled(input)?, polled(output)?)))
        .transpose()
}

/// Hides the end of the input until each request has its answer. Told of it, rmcp waits only five
/// seconds, and a payment can take longer.
struct Draining<T> {
    transport: T,
    arguments: SetAside,
    unanswered: HashSet<RequestId>,
    stopping: CancellationToken,
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Draining<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        mut message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        first_id::disguise(&mut message);
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        if let Some(id) = answered {
            self.unanswered.remove(id);
        }
        // A client that takes no more results is read no further.
        let stopping = self.stopping.clone();
        let sending = self.transport.send(message);
        sending.inspect_err(move |_| stopping.cancel())
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let stopping = &self.stopping;
        while let Some(Some(mut message)) =
            stopping.run_until_cancelled(self.transport.receive()).await
        {
            first_id::restore(&mut message);
            match &message {
                // rmcp would run both, and answer one.
                JsonRpcMessage::Request(it) if !self.unanswered.insert(it.id.clone()) => {
                    let error = "A request with this id is still in flight.";
                    let error = ErrorData::invalid_request(error, None);
                    let refusal = ServerJsonRpcMessage::error(error, Some(it.id.clone()));
                    tokio::spawn(self.transport.send(refusal));
                    continue;
                }
                JsonRpcMessage::Notification(it) => {
                    if let ClientNotification::CancelledNotification(it) = &it.notification
                        && let Some(id) = &it.params.request_id
                    {
                        self.unanswered.remove(id);
                    }
                }
                _ => {}
            }
            if let JsonRpcMessage::Request(it) = &mut message
                && let ClientRequest::CallToolRequest(call) = &mut it.request
                && let Some(arguments) = call
                    .params
                    .arguments
                    .as_ref()
                    .and_then(|it| self.arguments.take(it))
            {
                call.extensions.insert(arguments);
            }
            return Some(message);
        }
        stopping.cancel();
        if !self.unanswered.is_empty() {
            // rmcp drops this future to send an answer, and then asks again.
            std::future::pending::<()>().await;
        }
        None
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}
