//! The log. It goes to standard error: on standard output it would corrupt results and MCP.

use hedera_agent_kit::text::EVENTS;
use hedera_agent_kit::{Error, Result};
use tracing::Level;
use tracing_appender::non_blocking::{NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::prelude::*;

/// A server drops lines beyond these if nobody reads its log, and holds up no payment.
const UNWRITTEN_LINES: usize = 16_384;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    Text,
    Json,
}

/// Starts it. Dropping the result writes what is left.
pub(crate) fn start(format: Option<Format>, is_service: bool) -> Result<Option<WorkerGuard>> {
    let filter = match std::env::var("HAK_LOG")
        .ok()
        .filter(|it| !it.trim().is_empty())
    {
        Some(filter) => {
            (filter.trim().parse()).map_err(|error| Error::config(format!("HAK_LOG: {error}")))?
        }
        None if is_service || format.is_some() => Targets::new()
            .with_default(Level::WARN)
            .with_target(EVENTS, Level::INFO),
        None => Targets::new().with_default(Level::WARN),
    };
    let (writer, flushes) = match is_service {
        true => {
            let (writer, flushes) = NonBlockingBuilder::default()
                .buffered_lines_limit(UNWRITTEN_LINES)
                .finish(std::io::stderr());
            (BoxMakeWriter::new(writer), Some(flushes))
        }
        false => (BoxMakeWriter::new(std::io::stderr), None),
    };
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(writer)
        .with_ansi(false)
        .log_internal_errors(false);
    let layer = match format {
        Some(Format::Json) => layer
            .json()
            .flatten_event(true)
            .with_span_list(false)
            .boxed(),
        _ => layer.boxed(),
    };
    // At these levels rmcp quotes a client's messages, which could hold a key.
    let is_safe = filter_fn(|it| !it.target().starts_with("rmcp") || *it.level() <= Level::INFO);
    // A program that has set a subscriber of its own keeps it.
    let _ = tracing_subscriber::registry()
        .with(layer)
        .with(is_safe)
        .with(filter)
        .try_init();
    Ok(flushes)
}
