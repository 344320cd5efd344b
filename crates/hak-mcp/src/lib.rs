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

#[doc(hidden)]
pub mod access;
mod arguments;
mod call;
mod elicit;
mod first_id;
mod form;
mod gauges;
mod handler;
mod http;
mod metrics;
mod revision;
mod server;
mod stdio;

pub use crate::http::{HttpListener, HttpServer};
pub use crate::server::McpServer;
#[doc(hidden)]
pub use crate::{http::serve_router, metrics::Metrics};
