//! The checks of a payment against the ledger. They change nothing.

use super::payment::Payment;
use super::rejection::{Checked, Rejection};
use super::request::Price;
use super::transfer;
use crate::controls::Session;
use crate::handling::Signer;
use crate::ledger::account::Account;
use crate::ledger::ids::id;
use crate::ledger::{Status, X402_FEE_PAYER};
use crate::store::State;
use crate::{node, pb};

/// The id of the buyer, who is the first account that is debited.
pub(super) fn verify(session: &mut Session, payment: &Payment, price: &Price) -> Checked<String> {
    let buyers = transfer::debits(&payment.transfer, price)?
        .into_iter()
        .map(|entry| buyer(session.state, entry, price))
        .collect::<Checked<Vec<_>>>()?;
    let payer = buyers.first().map(name).unwrap_or_default();
    check_payee(session.state, price)
        .and_then(|()| check_signatures(payment, &buyers))
        .and_then(|()| check_unused(session.state, payment))
        .and_then(|()| rehearse(session, payment))
        .map_err(|rejection| rejection.by(&payer))?;
    Ok(payer)
}

fn name(account: &Account) -> String {
    format!("0.0.{}", account.num)
}

fn buyer(state: &State, debit: &pb::AccountAmount, price: &Price) -> Checked<Account> {
    let account = state
        .live_account(&debit.account_id, Status::InvalidAccountId)
        .map_err(would_fail)?;
    if account.num == X402_FEE_PAYER {
        let reason = match price.token {
            Some(_) => "fee_payer_transferring_funds",
            None => "fee_payer_transferring_hbar",
        };
        return Err(Rejection::payload(reason, "the fee payer pays only fees"));
    }
    Ok(account)
}

fn check_payee(state: &State, price: &Price) -> Checked {
    state
        .live_account(&id(price.pay_to), Status::InvalidAccountId)
        .map(drop)
        .map_err(|_| Rejection::payload("pay_to", "`payTo` does not exist, or is deleted"))
}

fn check_signatures(payment: &Payment, buyers: &[Account]) -> Checked {
    for buyer in buyers {
        let signer = Signer::of(buyer);
        let mut copies = payment.copies.iter();
        if !copies.all(|copy| signer.has_signed(&copy.signatures)) {
            return Err(Rejection::payload(
                "signature_invalid",
                format!(
                    "{} has not signed every transaction in the list",
                    name(buyer)
                ),
            ));
        }
    }
    Ok(())
}

/// Unlike a node, it also knows what the other nodes have on the way to consensus.
fn check_unused(state: &State, payment: &Payment) -> Checked {
    let family = payment.family();
    if state.is_id_used(family) || state.is_pending(family) {
        return Err(Rejection::new(
            "duplicate_settlement",
            format!(
                "{} has been submitted already: DUPLICATE_TRANSACTION",
                payment.transaction_id()
            ),
        ));
    }
    Ok(())
}

/// Expiry, the maximum fee, balances, associations and the rest are the network's own rules.
fn rehearse(session: &mut Session, payment: &Payment) -> Checked {
    let routes = payment.routes(session.state);
    let &(node, transaction) = routes
        .first()
        .ok_or_else(|| would_fail(Status::InvalidNodeAccount))?;
    node::rehearse(session.state, node, transaction, session.now).map_err(would_fail)
}

fn would_fail(status: Status) -> Rejection {
    Rejection::payload(
        "preflight_failed",
        format!("the transaction would fail with {}", status.as_str_name()),
    )
}
