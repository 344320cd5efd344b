//! Serves a [`Toolkit`](hak_core::Toolkit) over the Model Context Protocol, on stdio or streamable
//! HTTP, in every revision from 2024-11-05 to 2026-07-28.
//!
//! ```no_run
//! use hak_mcp::{HttpServer, McpServer};
//!
//! # async fn serve(kit: hak_core::Toolkit, token: &str) -> hak_core::Result<()> {
//! let stop = std::future::pending::<()>;
//! McpServer::new(kit.clone()).serve_stdio(stop()).await?;
//!
//! let server = HttpServer::new().agent(token, McpServer::new(kit));
//! server.bind(([127, 0, 0, 1], 8080).into()).await?.serve(stop()).await;
//! # Ok(())
//! # }
//! ```
//!
//! rmcp speaks the protocol. The transports are this crate's, because a payment needs two things
//! that rmcp's do not give: its arguments as the text that the client wrote, and word of whether
//! its result was written back. For speed, stdio also answers a session's tool calls itself.

mod call;
mod elicit;
mod exchange;
mod handler;
mod http;
mod message;
mod metrics;
mod server;
mod stdio;

pub use crate::http::{HttpListener, HttpServer};
pub use crate::server::McpServer;
