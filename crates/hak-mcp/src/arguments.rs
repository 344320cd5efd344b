//! A call's arguments as the client wrote them. rmcp would read their numbers as doubles, and keep
//! only the last value of a key that is given twice.

use std::collections::BTreeMap;
use std::io::{self, Cursor};
use std::sync::Arc;

use futures_util::stream;
use parking_lot::Mutex;
use rmcp::model::JsonObject;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio_util::io::StreamReader;

/// The one key of the arguments that rmcp reads in place of those that are set aside.
const TICKET: &str = "#";
/// How many lines may be read ahead of the one that rmcp gives us.
const MAX_SET_ASIDE: usize = 1024;

/// JSON text.
#[derive(Clone)]
pub(crate) struct Arguments(pub(crate) Arc<str>);

#[derive(Deserialize)]
struct Message<'a> {
    method: String,
    #[serde(borrow)]
    params: Params<'a>,
}

#[derive(Deserialize)]
struct Params<'a> {
    #[serde(borrow)]
    arguments: &'a RawValue,
}

/// The arguments in `message`, if it calls a tool with an object of them.
pub(crate) fn find(message: &[u8]) -> Option<&str> {
    // rmcp accepts a byte order mark.
    let message = message
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(message);
    let message: Message<'_> = serde_json::from_slice(message).ok()?;
    let arguments = message.params.arguments.get();
    (message.method == "tools/call" && arguments.starts_with('{')).then_some(arguments)
}

/// The arguments that were taken out of a stream of lines, by their tickets.
#[derive(Clone, Default)]
pub(crate) struct SetAside(Arc<Mutex<BTreeMap<u64, Arguments>>>);

impl SetAside {
    /// `input`, with a ticket in place of each call's arguments. A line of more than `limit` bytes
    /// passes as it is, for rmcp to refuse.
    pub(crate) fn read(
        &self,
        input: impl AsyncRead + Send + Unpin + 'static,
        limit: usize,
    ) -> impl AsyncRead + Send + Unpin + 'static {
        let start = (self.clone(), BufReader::new(input), 0, true);
        let lines = stream::try_unfold(
            start,
            move |(this, mut input, ticket, is_new_line)| async move {
                let mut line = Vec::new();
                if (&mut input)
                    .take(limit as u64)
                    .read_until(b'\n', &mut line)
                    .await?
                    == 0
                {
                    return io::Result::Ok(None);
                }
                let has_end = line.ends_with(b"\n");
                if is_new_line && has_end {
                    this.swap(&mut line, ticket);
                }
                Ok(Some((
                    Cursor::new(line),
                    (this, input, ticket + 1, has_end),
                )))
            },
        );
        StreamReader::new(Box::pin(lines))
    }

    fn swap(&self, line: &mut Vec<u8>, ticket: u64) {
        let Some(text) = find(line) else {
            return;
        };
        let start = text.as_ptr().addr() - line.as_ptr().addr();
        let (place, mut all) = (start..start + text.len(), self.0.lock());
        all.insert(ticket, Arguments(text.into()));
        if all.len() > MAX_SET_ASIDE {
            all.pop_first();
        }
        line.splice(place, format!(r#"{{"{TICKET}":{ticket}}}"#).into_bytes());
    }

    /// The arguments that `ticket` stands for. Earlier ones were in lines that rmcp has refused.
    pub(crate) fn take(&self, ticket: &JsonObject) -> Option<Arguments> {
        let (ticket, mut all) = (ticket.get(TICKET)?.as_u64()?, self.0.lock());
        *all = all.split_off(&ticket);
        all.remove(&ticket)
    }
}
