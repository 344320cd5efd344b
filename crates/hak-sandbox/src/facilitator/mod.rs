//! An x402 version 2 facilitator for Hedera's `exact` scheme, under `/x402`.
//!
//! It reads the ledger itself, so the mirror's lag, rate limit and faults never apply to it.

mod fee_payer;
mod payment;
mod rejection;
mod request;
mod settlement;
mod transfer;
mod verification;

use serde_json::{Value, json};

use crate::Error;
use crate::controls::Sessions;
use crate::ledger::X402_FEE_PAYER;
use crate::mirror::{Answer, Refusal, render};
use payment::Payment;
use rejection::{Checked, Rejection};
use request::Request;

/// The second is for sellers whose library knows only the public networks.
const NETWORKS: [&str; 2] = ["hedera:devnet", "hedera:testnet"];

/// The HTTP status and the body.
pub(crate) fn answer(
    sandbox: &impl Sessions,
    method: &str,
    path: &str,
    body: &[u8],
) -> Answer<(u16, Value)> {
    sandbox.session(fee_payer::open_if_missing)?;
    match (method, path.trim_end_matches('/')) {
        ("GET", "supported") => Ok((200, supported())),
        ("POST", "verify") => Ok(verify(sandbox, body)?),
        ("POST", "settle") => Ok(settle(sandbox, body)?),
        _ => Err(Refusal::not_found()
            .with_detail("The facilitator serves GET supported, POST verify and POST settle")),
    }
}

fn supported() -> Value {
    let fee_payer = render::entity(X402_FEE_PAYER);
    let kinds = NETWORKS.map(|network| {
        json!({
            "x402Version": request::VERSION,
            "scheme": request::SCHEME,
            "network": network,
            "extra": { "feePayer": fee_payer },
        })
    });
    json!({ "kinds": kinds, "extensions": [], "signers": { "hedera:*": [fee_payer] } })
}

fn verify(sandbox: &impl Sessions, body: &[u8]) -> Result<(u16, Value), Error> {
    Ok(match verified(sandbox, &Request::parse(body))? {
        Ok((_, payer)) => (200, json!({ "isValid": true, "payer": payer })),
        Err(rejection) => rejection.into_verify_reply(),
    })
}

fn settle(sandbox: &impl Sessions, body: &[u8]) -> Result<(u16, Value), Error> {
    let request = Request::parse(body);
    let network = request.as_ref().map_or("", Request::network);
    let (payment, payer) = match verified(sandbox, &request)? {
        Ok(verified) => verified,
        Err(rejection) => return Ok(rejection.into_settle_reply(network, "")),
    };
    let id = payment.transaction_id();
    Ok(match settlement::settle(sandbox, &payment)? {
        Ok(()) => (
            200,
            json!({ "success": true, "transaction": id, "network": network, "payer": payer }),
        ),
        Err(rejection) => rejection.by(&payer).into_settle_reply(network, &id),
    })
}

/// The payment and its buyer's id, if it passes every check.
fn verified(
    sandbox: &impl Sessions,
    request: &Checked<Request>,
) -> Result<Checked<(Payment, String)>, Error> {
    let read = |request: &Request| Ok((request.price()?, Payment::read(request.transaction())?));
    match request.as_ref().map_err(Rejection::clone).and_then(read) {
        Ok((price, payment)) => sandbox
            .session(|session| verification::verify(session, &payment, &price))
            .map(|checked| checked.map(|payer| (payment, payer))),
        Err(rejection) => Ok(Err(rejection)),
    }
}
