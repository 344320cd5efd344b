//! The mirror node's stream of a topic's messages.
#![allow(
    clippy::result_large_err,
    reason = "tonic's status is what a stream must yield"
)]

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use hak_proto::mirror::{ConsensusTopicQuery, ConsensusTopicResponse};
use prost::Message;
use tonic::Status;

use super::grpc::Replies;
use crate::Sandbox;
use crate::controls::Sessions;
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::time::{Nanos, nanos, timestamp};
use crate::ledger::topic::{TOPICS, TopicMessage};
use crate::store::{Order, State};

/// Another process may write to the ledger, and a lagging mirror catches up with no write at all,
/// so there is no event to wait for.
const POLL: Duration = Duration::from_millis(50);
const BATCH: u64 = 100;

/// Some messages, and where to go on from.
type Batch = (Vec<TopicMessage>, Cursor);

#[derive(Clone, Copy)]
struct Cursor {
    topic: Num,
    /// `None` until the first read, for a subscription that starts at the present.
    from: Option<Nanos>,
    /// Excluded.
    until: Nanos,
    remaining: u64,
}

pub(super) async fn open(sandbox: Sandbox, query: &ConsensusTopicQuery) -> Result<Replies, Status> {
    let topic = query
        .topic_id
        .ok_or_else(|| Status::invalid_argument("topicId: must not be null"))?;
    let cursor = Cursor {
        topic: topic
            .num()
            .ok_or_else(|| Status::not_found("Topic does not exist"))?,
        from: query.consensus_start_time.map(nanos),
        until: query.consensus_end_time.map_or(Nanos::MAX, nanos),
        remaining: if query.limit == 0 {
            u64::MAX
        } else {
            query.limit
        },
    };
    if cursor.from.is_some_and(|from| from >= cursor.until) {
        return Err(Status::invalid_argument(
            "End time must be after start time",
        ));
    }
    // Read before replying, so that "the present" is no later than the client's next message.
    let (first, cursor) = read(sandbox.clone(), cursor).await?;
    let later = stream::try_unfold(cursor, move |cursor| next_batch(sandbox.clone(), cursor));
    let batches = stream::iter([Ok(first)]).chain(later);
    Ok(batches
        .map_ok(|batch| stream::iter(batch).map(reply).map(Ok))
        .try_flatten()
        .boxed())
}

async fn next_batch(sandbox: Sandbox, cursor: Cursor) -> Result<Option<Batch>, Status> {
    if cursor.remaining == 0 {
        return Ok(None);
    }
    let (batch, cursor) = read(sandbox, cursor).await?;
    if batch.is_empty() && cursor.remaining > 0 {
        tokio::time::sleep(POLL).await;
    }
    Ok(Some((batch, cursor)))
}

async fn read(sandbox: Sandbox, cursor: Cursor) -> Result<Batch, Status> {
    let read =
        move || sandbox.session(|session| session.as_mirror(|state, now| cursor.read(state, now)));
    let read = tokio::task::spawn_blocking(read)
        .await
        .map_err(|error| Status::internal(error.to_string()))?;
    read.map_err(|error| Status::internal(error.to_string()))?
}

impl Cursor {
    fn read(self, state: &State, now: Nanos) -> Result<Batch, Status> {
        state
            .get(TOPICS, self.topic)
            .ok_or_else(|| Status::not_found(format!("Topic 0.0.{} does not exist", self.topic)))?;
        let from = self.from.unwrap_or(now);
        let messages = state.messages(
            self.topic,
            from..=self.until.saturating_sub(1),
            Order::Ascending,
        );
        let batch: Vec<_> = messages.take(self.remaining.min(BATCH) as usize).collect();
        let is_over = batch.is_empty() && now >= self.until;
        let next = Self {
            from: Some(batch.last().map_or(from, |last| last.time + 1)),
            remaining: if is_over {
                0
            } else {
                self.remaining - batch.len() as u64
            },
            ..self
        };
        Ok((batch, next))
    }
}

fn reply(
    TopicMessage {
        time,
        body,
        receipt,
        ..
    }: TopicMessage,
) -> Vec<u8> {
    let response = ConsensusTopicResponse {
        consensus_timestamp: Some(timestamp(time)),
        message: body.message,
        running_hash: receipt.topic_running_hash,
        sequence_number: receipt.topic_sequence_number,
        running_hash_version: receipt.topic_running_hash_version,
        chunk_info: body.chunk_info,
    };
    response.encode_to_vec()
}
