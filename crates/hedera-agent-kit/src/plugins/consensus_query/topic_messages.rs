//! `get_topic_messages_query_tool`

use hak_core::{
    Context, CoreAction, EntityId, Output, Result, Tool, ToolSpec, async_trait, tool_names,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::chunks::Rows;
use crate::plugins::reading::pages::{List, PAGE_ROWS, Rest};
use crate::plugins::reading::size::Limit;
use crate::plugins::reading::words::{listed, plain, quoted_field, time};
use crate::plugins::reading::{End, Moment, Period, record};

/// Keeps one result to about a megabyte, however long the messages are.
const MAX_PAGES: usize = 11;

pub(super) struct GetTopicMessages;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// @manual The topic's id.
    topic_id: EntityId,
    /// ISO 8601. @manual The earliest time to include: a time with an offset, or a UTC date.
    start_time: Option<Moment>,
    /// @manual Not after this; a date includes that whole day.
    end_time: Option<End>,
    /// @manual Most messages to list. Default: a short page.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u16>,
    /// A result's nextCursor. @manual The list continues from there.
    #[schemars(extend("format" = "hak-text"))]
    cursor: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Normalised {
    topic_id: EntityId,
    #[serde(flatten)]
    period: Period,
    #[serde(flatten)]
    limit: Limit,
    cursor: Option<String>,
}

#[async_trait]
impl Tool for GetTopicMessages {
    type Params = Params;
    type Normalised = Normalised;

    fn spec(&self, _: &Context) -> ToolSpec {
        let description =
            "Lists a topic's messages, newest first, with the chunks of long ones joined.";
        ToolSpec::query(
            tool_names::GET_TOPIC_MESSAGES_QUERY_TOOL,
            "Get Topic Messages",
            description,
        )
    }

    async fn normalize_params(&self, params: Params, _: &Context) -> Result<Normalised> {
        Ok(Normalised {
            topic_id: params.topic_id,
            period: Period::new(params.start_time, params.end_time)?,
            limit: Limit::new(params.limit, 50),
            cursor: params.cursor,
        })
    }

    async fn core_action(&self, params: &Normalised, cx: &Context) -> Result<CoreAction> {
        params.limit.page(|limit| page(params, limit, cx)).await
    }
}

async fn page(params: &Normalised, limit: u16, cx: &Context) -> Result<(Output, usize)> {
    let topic = params.topic_id;
    let (messages, rest) = read(params, limit, cx).await?;
    if messages.is_empty() {
        record(cx, &format!("/api/v1/topics/{topic}"), "topic", topic).await?;
    }
    let none = format!("No messages found for topic {topic}.");
    let count = messages.len();
    let output = Output::new(listed(
        format!("Messages of topic {topic}, newest first:"),
        messages.iter().map(line),
        none,
    ));
    let output = output.with("topicId", topic).with("messages", messages);
    Ok((rest.finish(output, &["messages[].message"]), count))
}

async fn read(params: &Normalised, limit: u16, cx: &Context) -> Result<(Vec<Value>, Rest)> {
    let limit = usize::from(limit);
    let all = |order| {
        List::new(
            format!("/api/v1/topics/{}/messages", params.topic_id),
            "messages",
        )
        .filter("order", [order])
    };
    let list = all("desc").filter("timestamp", params.period.bounds());
    let mut list = list.resume(params.cursor.as_deref(), &["sequencenumber"])?;
    let mut rows = Rows::default();
    for wanted in std::iter::once(limit).chain([PAGE_ROWS; MAX_PAGES]) {
        let Some(page) = list.next(cx.mirror(), wanted).await? else {
            break;
        };
        rows.add(page)?;
        if rows.beginnings() >= limit {
            break;
        }
    }
    let Some((oldest, newest)) = rows.span() else {
        return Ok((Vec::new(), Rest(None)));
    };

    // The rest of a message can lie on either side of the rows that were asked for.
    for (order, bound) in [
        ("asc", format!("gt:{newest}")),
        ("desc", format!("lt:{oldest}")),
    ] {
        if rows.messages().iter().any(|message| !message.is_whole()) {
            let mut beside = all(order).filter("sequencenumber", [bound]);
            rows.add(
                beside
                    .next(cx.mirror(), PAGE_ROWS)
                    .await?
                    .unwrap_or_default(),
            )?;
        }
    }
    let mut messages = rows.messages();
    messages.retain(|message| (oldest..=newest).contains(&message.sequence()));
    let reached = match messages.get(limit) {
        Some(first_left_out) => Some(first_left_out.sequence().saturating_add(1)),
        None => list.cursor().map(|_| oldest).filter(|oldest| *oldest > 1),
    };
    let shown = messages
        .iter()
        .take(limit)
        .map(|message| message.to_row())
        .collect::<Result<_>>()?;
    Ok((
        shown,
        Rest(reached.map(|sequence| format!("sequencenumber=lt:{sequence}"))),
    ))
}

fn line(message: &Value) -> String {
    format!(
        "#{} at {} from {}{}{}: {}",
        plain(&message["sequence_number"]),
        time(&message["consensus_timestamp"]),
        plain(&message["payer_account_id"]),
        if message["complete"] == false {
            ", with chunks missing"
        } else {
            ""
        },
        if message["encoding"] == "base64" {
            ", binary, in base64"
        } else {
            ""
        },
        quoted_field(&message["message"]),
    )
}
