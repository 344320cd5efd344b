//! `POST network/fees`: what a transaction would cost, in tinycents.

use serde_json::{Value, json};

use super::request::Request;
use super::{Answer, Refusal, Route};
use crate::handling::Envelope;
use crate::ledger::transaction::Transaction;
use crate::pricing::{Component, Fee, NETWORK_MULTIPLIER, Tariff};

pub(super) const ROUTES: &[Route] = &[Route {
    method: "POST",
    pattern: "network/fees",
    parameters: "mode",
    answer: estimate,
}];

fn estimate(request: &mut Request) -> Answer {
    let reads_state = request
        .choice("mode", &[("intrinsic", false), ("state", true)])?
        .unwrap_or(false);
    let unreadable = || Refusal::bad_request("Unable to parse transaction");
    let envelope = Envelope::open(request.body).map_err(|_| unreadable())?;
    let body = Transaction::decode_body(&envelope.body_bytes)
        .filter(|body| body.data.is_some())
        .ok_or_else(unreadable)?;
    let state = &*request.state;
    let fee = Fee::of(
        &body,
        envelope.load,
        Tariff::of(state).without_congestion(),
        reads_state.then_some(state),
    );
    Ok(json!({
        "high_volume_multiplier": fee.multiplier,
        "network": { "multiplier": NETWORK_MULTIPLIER, "subtotal": fee.network().tinycents() },
        "node": show(&fee.node),
        "service": show(&fee.service),
        "total": fee.total().tinycents(),
    }))
}

fn show(component: &Component) -> Value {
    let extras = component.extras.iter().map(|line| {
        json!({
            "charged": line.charged(),
            "count": line.count,
            "fee_per_unit": line.each.tinycents(),
            "included": line.included,
            "name": line.name,
            "subtotal": line.subtotal().tinycents(),
        })
    });
    json!({ "base": component.base.tinycents(), "extras": extras.collect::<Value>() })
}
