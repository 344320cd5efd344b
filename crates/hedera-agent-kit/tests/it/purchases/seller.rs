//! A seller on this machine that does as a test tells it.

use std::collections::VecDeque;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::response::Response;
use base64::prelude::*;
use futures_util::{StreamExt, stream};
use hedera_agent_kit::proto;
use hedera_agent_kit::sandbox::Sandbox;
use parking_lot::Mutex;
use prost::Message;
use serde_json::{Value, json};

pub(super) const PAYEE: &str = "0.0.1003";

/// What it does with a payment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Deal {
    /// It settles, and serves if that payment is now on the ledger.
    Honest,
    /// It settles, and answers with this status.
    Takes(u16),
    /// It keeps the payment, and answers with this status and a claim to have settled.
    Keeps(u16),
    TakesAndStalls,
    TakesAndBreaksOff,
}

/// A request that it was sent.
#[derive(Clone)]
pub(super) struct Visit {
    pub(super) path: String,
    pub(super) method: String,
    pub(super) headers: HeaderMap,
    pub(super) body: Bytes,
    pub(super) payment: Option<Value>,
}

type Greeting = dyn Fn(&Visit) -> Option<Response> + Send + Sync;
type Dealer = dyn Fn(&Visit) -> Deal + Send + Sync;

#[derive(Clone)]
pub(super) struct Seller(Arc<Shop>);

struct Shop {
    sandbox: Sandbox,
    host: String,
    offers: Mutex<Value>,
    deals: Mutex<VecDeque<Deal>>,
    greeting: Mutex<Arc<Greeting>>,
    dealer: Mutex<Arc<Dealer>>,
    visits: Mutex<Vec<Visit>>,
}

impl Seller {
    /// It asks for 2 HBAR, and sells each path's own name.
    pub(super) async fn start(sandbox: &Sandbox) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let seller = Self(Arc::new(Shop {
            sandbox: sandbox.clone(),
            host: listener.local_addr().unwrap().to_string(),
            offers: Mutex::new(json!([offer(json!({}))])),
            deals: Mutex::default(),
            greeting: Mutex::new(Arc::new(|_| None)),
            dealer: Mutex::new(Arc::new(|_| Deal::Honest)),
            visits: Mutex::default(),
        }));
        let service = axum::Router::new()
            .fallback(answer)
            .with_state(seller.clone());
        tokio::spawn(axum::serve(listener, service).into_future());
        seller
    }

    pub(super) fn host(&self) -> &str {
        &self.0.host
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.host())
    }

    /// Lists an [`offer`] with each of these changes.
    pub(super) fn asks(&self, changes: impl IntoIterator<Item = Value>) {
        *self.0.offers.lock() = changes.into_iter().map(offer).collect();
    }

    pub(super) fn script(&self, deals: impl IntoIterator<Item = Deal>) {
        *self.0.deals.lock() = deals.into_iter().collect();
    }

    /// Lets `dealer` decide once the script has run out.
    pub(super) fn deals_by(&self, dealer: impl Fn(&Visit) -> Deal + Send + Sync + 'static) {
        *self.0.dealer.lock() = Arc::new(dealer);
    }

    /// Lets `greeting` answer any request in its place.
    pub(super) fn answers(
        &self,
        greeting: impl Fn(&Visit) -> Option<Response> + Send + Sync + 'static,
    ) {
        *self.0.greeting.lock() = Arc::new(greeting);
    }

    pub(super) fn visits(&self) -> Vec<Visit> {
        self.0.visits.lock().clone()
    }

    pub(super) fn payments(&self) -> Vec<Value> {
        Vec::from_iter(self.visits().into_iter().filter_map(|it| it.payment))
    }

    /// Whether the facilitator has settled it, now or before.
    pub(super) fn settle(&self, payment: &Value) -> bool {
        let request = json!({ "x402Version": 2, "paymentPayload": payment, "paymentRequirements": payment["accepted"] });
        let reply = (self.0.sandbox).rest("POST", "/x402/settle", request.to_string().as_bytes());
        let reply: Value = serde_json::from_slice(&reply.body).unwrap();
        reply["success"] == true || reply["errorReason"] == "duplicate_settlement"
    }
}

/// An offer of 2 HBAR, with the keys of `changes` in place of its own.
pub(super) fn offer(changes: Value) -> Value {
    let mut offer = json!({
        "scheme": "exact",
        "network": "hedera:devnet",
        "amount": "200000000",
        "asset": "0.0.0",
        "payTo": PAYEE,
        "maxTimeoutSeconds": 120,
        "extra": { "feePayer": "0.0.402" },
    });
    (offer.as_object_mut().unwrap()).extend(changes.as_object().unwrap().clone());
    offer
}

pub(super) fn encoded(json: &Value) -> String {
    BASE64_STANDARD.encode(json.to_string())
}

pub(super) fn response(status: u16, header: (&str, &str), body: impl Into<Body>) -> Response {
    let response = Response::builder()
        .status(status)
        .header(header.0, header.1);
    response.body(body.into()).unwrap()
}

pub(super) fn required(offers: Value, body: impl Into<Body>) -> Response {
    let json = json!({ "x402Version": 2, "error": "pay up", "resource": { "url": "here" }, "accepts": offers });
    response(402, ("payment-required", &encoded(&json)), body)
}

pub(super) fn endless() -> Body {
    Body::from_stream(stream::repeat_with(|| {
        Ok::<_, std::io::Error>(vec![b'x'; 1 << 16])
    }))
}

pub(super) fn stalled() -> Body {
    Body::from_stream(stream::iter([Ok::<_, std::io::Error>("so")]).chain(stream::pending()))
}

/// The transactions in a payment, one for each node.
pub(super) fn copies(payment: &Value) -> Vec<proto::SignedTransaction> {
    #[derive(Message)]
    struct List {
        #[prost(message, repeated, tag = "1")]
        all: Vec<proto::Transaction>,
    }
    let bytes = BASE64_STANDARD.decode(payment["payload"]["transaction"].as_str().unwrap());
    let list = List::decode(&*bytes.unwrap()).unwrap().all;
    let signed = |it: proto::Transaction| Message::decode(&*it.signed_transaction_bytes).unwrap();
    list.into_iter().map(signed).collect()
}

pub(super) fn body_of(payment: &Value) -> proto::TransactionBody {
    Message::decode(&*copies(payment)[0].body_bytes).unwrap()
}

async fn answer(State(seller): State<Seller>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let payment = head.headers.get("payment-signature");
    let visit = Visit {
        path: head.uri.to_string(),
        method: head.method.to_string(),
        payment: payment
            .map(|it| serde_json::from_slice(&BASE64_STANDARD.decode(it).unwrap()).unwrap()),
        headers: head.headers,
        body: axum::body::to_bytes(body, usize::MAX).await.unwrap(),
    };
    let shop = &seller.0;
    shop.visits.lock().push(visit.clone());
    let (greeting, dealer) = (shop.greeting.lock().clone(), shop.dealer.lock().clone());
    if let Some(response) = greeting(&visit) {
        return response;
    }
    let ask = || required(shop.offers.lock().clone(), "{}");
    let Some(payment) = &visit.payment else {
        return ask();
    };
    let deal = (shop.deals.lock().pop_front()).unwrap_or_else(|| dealer(&visit));
    let is_settled = !matches!(deal, Deal::Keeps(_)) && seller.settle(payment);
    let claim = encoded(&json!({ "success": true }));
    let serve = |status, body: Body| response(status, ("payment-response", &claim), body);
    match deal {
        Deal::Honest if is_settled => serve(200, visit.path.into()),
        Deal::Honest | Deal::Takes(402) | Deal::Keeps(402) => ask(),
        Deal::Takes(status) | Deal::Keeps(status) => serve(status, visit.path.into()),
        Deal::TakesAndStalls => std::future::pending().await,
        Deal::TakesAndBreaksOff => {
            let parts = [Ok("so"), Err(std::io::Error::other("gone"))];
            serve(200, Body::from_stream(stream::iter(parts)))
        }
    }
}
