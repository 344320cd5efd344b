//! A form that a client before 2026-07-28 is showing, from when it is sent until it is answered
//! or withdrawn.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use rmcp::model::{
    ClientResult, CustomNotification, ElicitRequest, ElicitResult, RequestId, ServerNotification,
};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleServer};
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

/// What goes to a client whose answer rmcp would not receive.
pub(crate) enum Relayed {
    /// A question, and where its answer goes.
    Question(RequestId, ElicitRequest, oneshot::Sender<ElicitResult>),
    Withdrawal(ServerNotification),
}

/// Takes one call's question, and its withdrawal, to the client.
pub(crate) type Relay = mpsc::Sender<Relayed>;

pub(crate) fn relay() -> (Relay, mpsc::Receiver<Relayed>) {
    mpsc::channel(2)
}

/// `None` if the client answers with an error, or has gone.
pub(crate) type Answer = BoxFuture<'static, Option<ElicitResult>>;

/// Dropped before it has its answer, it is withdrawn.
pub(crate) struct Form {
    id: RequestId,
    route: Route,
    answer: Option<Answer>,
    /// Is given the answer of a form that is withdrawn, which a client may go on showing.
    on_withdrawal: Option<Box<dyn FnOnce(Answer) + Send>>,
}

/// How the client is reached.
pub(crate) enum Route {
    Peer(Peer<RoleServer>),
    Relay(Relay),
}

impl Form {
    /// `None` if the client has gone.
    pub(crate) async fn show(
        route: Route,
        question: ElicitRequest,
        on_withdrawal: impl FnOnce(Answer) + Send + 'static,
    ) -> Option<Self> {
        let (id, answer) = match &route {
            Route::Peer(peer) => {
                let options = PeerRequestOptions::no_options();
                let sent = peer.send_cancellable_request(question.into(), options);
                let sent = sent.await.ok()?;
                let id = sent.id.clone();
                let answer = sent.await_response().map(|response| match response {
                    Ok(ClientResult::ElicitResult(result)) => Some(result),
                    _ => None,
                });
                (id, answer.boxed())
            }
            Route::Relay(relay) => {
                // Whoever knows the id can answer, so it cannot be guessed.
                let id = RequestId::String(format!("{:032x}", rand::random::<u128>()).into());
                let (sender, answer) = oneshot::channel();
                let question = Relayed::Question(id.clone(), question, sender);
                relay.try_send(question).ok()?;
                (id, answer.map(Result::ok).boxed())
            }
        };
        Some(Self {
            id,
            route,
            answer: Some(answer),
            on_withdrawal: Some(Box::new(on_withdrawal)),
        })
    }

    pub(crate) async fn answer(mut self) -> Option<ElicitResult> {
        let result = self.answer.as_mut()?.await;
        self.answer = None;
        result
    }
}

impl Drop for Form {
    fn drop(&mut self) {
        let (Some(answer), Some(on_withdrawal), Ok(runtime)) = (
            self.answer.take(),
            self.on_withdrawal.take(),
            tokio::runtime::Handle::try_current(),
        ) else {
            return;
        };
        // Had rmcp's own type been used, rmcp would discard an answer that still comes.
        let params = json!({ "requestId": self.id, "reason": "The call has ended." });
        let notice = CustomNotification::new("notifications/cancelled", Some(params));
        let notice = ServerNotification::CustomNotification(notice);
        match &self.route {
            Route::Peer(peer) => {
                let peer = peer.clone();
                runtime.spawn(async move { peer.send_notification(notice).await });
            }
            Route::Relay(relay) => drop(relay.try_send(Relayed::Withdrawal(notice))),
        }
        on_withdrawal(answer);
    }
}
