//! What a client before 2026-07-28 sends about a call on another connection: a cancellation, or
//! the answer to a question. rmcp passes these on only if it keeps each client's session in
//! memory, and then a client could use only one replica.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use axum::body::{Body, Bytes};
use axum::http::HeaderValue;
use axum::response::Response;
use futures_util::stream;
use parking_lot::Mutex;
use rmcp::model::{ElicitResult, RequestId, ServerJsonRpcMessage};
use tokio::sync::{mpsc, oneshot};

use crate::call::Caller;
use crate::form::Relayed;

/// A client sends this back with every request. It names nothing on the server: it tells one
/// client's request ids from another's, and its prefix says whether the client shows forms.
pub(super) const HEADER: &str = "mcp-session-id";
const SHOWS_FORMS: &str = "forms-";

pub(super) fn new_id(shows_forms: bool) -> String {
    let prefix = if shows_forms { SHOWS_FORMS } else { "" };
    format!("{prefix}{:032x}", rand::random::<u128>())
}

pub(super) fn shows_forms(session: &HeaderValue) -> bool {
    session.as_bytes().starts_with(SHOWS_FORMS.as_bytes())
}

/// One agent's calls and questions that are open.
#[derive(Default)]
pub(super) struct Sessions {
    calls: Mutex<HashMap<(HeaderValue, RequestId), Weak<Caller>>>,
    questions: Arc<Mutex<HashMap<RequestId, oneshot::Sender<ElicitResult>>>>,
}

impl Sessions {
    pub(super) fn add_call(&self, session: HeaderValue, id: RequestId, caller: &Arc<Caller>) {
        let mut calls = self.calls.lock();
        calls.retain(|_, caller| caller.strong_count() > 0);
        calls.insert((session, id), Arc::downgrade(caller));
    }

    pub(super) fn cancel(&self, session: HeaderValue, id: RequestId) {
        let caller = self.calls.lock().remove(&(session, id));
        if let Some(caller) = caller.and_then(|caller| caller.upgrade()) {
            caller.cancelled.cancel();
        }
    }

    /// Puts the question of a call, and its withdrawal, among the events of its response.
    pub(super) fn relay(&self, mut asked: mpsc::Receiver<Relayed>, response: Response) -> Response {
        let open = self.questions.clone();
        let event = move |relayed| {
            let message = match relayed {
                Relayed::Question(id, question, answer) => {
                    let mut open = open.lock();
                    open.retain(|_, answer| !answer.is_closed());
                    open.insert(id.clone(), answer);
                    ServerJsonRpcMessage::request(question.into(), id)
                }
                Relayed::Withdrawal(notice) => ServerJsonRpcMessage::notification(notice),
            };
            let json = serde_json::to_string(&message).map_err(axum::Error::new)?;
            Ok(Bytes::from(format!("data: {json}\n\n")))
        };
        let questions = stream::poll_fn(move |cx| asked.poll_recv(cx).map(|it| it.map(&event)));
        response
            .map(|events| Body::from_stream(stream::select(questions, events.into_data_stream())))
    }

    /// Takes the client's response. With no `result`, the call stays undecided.
    pub(super) fn answer(&self, id: &RequestId, result: Option<ElicitResult>) {
        if let Some((answer, result)) = self.questions.lock().remove(id).zip(result) {
            let _ = answer.send(result);
        }
    }
}
