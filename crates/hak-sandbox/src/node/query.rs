//! Queries: their cost, their payment and their answer.

use prost::Message;

use super::{Door, payments, precheck, queue};
use crate::handling::{Asked, Question, Signers};
use crate::ledger::time::Nanos;
use crate::ledger::{Outcome, Status, TREASURY, ensure};
use crate::pb::{self, ResponseType, transaction_body::Data};
use crate::pricing::Tariff;
use crate::services;
use crate::services::consensus::Submission;
use crate::store::State;

pub(crate) struct Inquiry<'a> {
    pub state: &'a mut State,
    pub door: Door<'a>,
    pub now: Nanos,
    /// A status to give whatever is asked.
    pub refusal: Option<Status>,
}

impl Inquiry<'_> {
    pub(crate) fn respond<Q: Question>(
        self,
        question: &Q,
        header: &Option<pb::QueryHeader>,
    ) -> (pb::ResponseHeader, Q::Answer) {
        let cost = Tariff::of(self.state).tinybars(question.price(self.state));
        let response_type = header.as_ref().map_or(0, |header| header.response_type);
        let (status, answer) = match self.answer(question, header, cost) {
            Ok(answer) => (Status::Ok, answer),
            Err(status) => (status, Q::Answer::default()),
        };
        let header = pb::ResponseHeader {
            node_transaction_precheck_code: status.into(),
            response_type,
            cost: cost.unsigned_abs(),
            state_proof: Vec::new(),
        };
        (header, answer)
    }

    fn answer<Q: Question>(
        self,
        question: &Q,
        header: &Option<pb::QueryHeader>,
        cost: i64,
    ) -> Outcome<Q::Answer> {
        let Self {
            state,
            door,
            now,
            refusal,
        } = self;
        let node = door.node;
        refusal.map_or(Ok(()), Err)?;
        let payment = match header
            .as_ref()
            .map_or(ResponseType::AnswerOnly, pb::QueryHeader::response_type)
        {
            ResponseType::AnswerStateProof | ResponseType::CostAnswerStateProof => {
                return Err(Status::NotSupported);
            }
            ResponseType::CostAnswer => {
                state.rehearse(|state| {
                    question.validate(&mut Asked {
                        state,
                        now,
                        node,
                        payer: None,
                    })
                })?;
                return Ok(Q::Answer::default());
            }
            ResponseType::AnswerOnly if cost == 0 => None,
            ResponseType::AnswerOnly => Some(admit_payment(state, header, cost, door, now)?),
        };
        let payer = payment.as_ref().map(|(payment, _)| payment.payer);
        let answer = state.rehearse(|state| {
            question.answer(&mut Asked {
                state,
                now,
                node,
                payer,
            })
        })?;
        if let Some((payment, bytes)) = payment.filter(|_| payer != Some(TREASURY)) {
            match state.settings().consensus_delay {
                0 => payments::hold(state, payment.payer, bytes, now),
                delay => queue::enter(state, &payment, bytes, node, now, delay),
            }
        }
        Ok(answer)
    }
}

/// Returns the payment and its bytes.
fn admit_payment(
    state: &mut State,
    header: &Option<pb::QueryHeader>,
    cost: i64,
    door: Door,
    now: Nanos,
) -> Outcome<(Submission, Vec<u8>)> {
    let header = header.as_ref().ok_or(Status::MissingQueryHeader)?;
    let bytes = header
        .payment
        .as_ref()
        .ok_or(Status::InsufficientTxFee)?
        .encode_to_vec();
    let payment = precheck::parse(&bytes)?;
    payments::release(state, payment.payer, now);
    precheck::admit(state, &payment, door, now)?;
    let Some(Data::CryptoTransfer(transfer)) = &payment.body.data else {
        return Err(Status::InsufficientTxFee);
    };
    if payment.payer == TREASURY {
        return Ok((payment, bytes));
    }

    let entries = transfer
        .transfers
        .as_ref()
        .map_or(&[][..], |list| &list.account_amounts);
    ensure(!entries.is_empty(), Status::InvalidAccountAmounts)?;
    let to_node = entries
        .iter()
        .find(|entry| entry.account_id == payment.body.node_account_id);
    ensure(
        to_node.ok_or(Status::InvalidReceivingNodeAccount)?.amount >= cost,
        Status::InsufficientTxFee,
    )?;
    for entry in entries {
        let account = state.live_account(&entry.account_id, Status::AccountIdDoesNotExist)?;
        ensure(
            account.balance.saturating_add(entry.amount) >= 0,
            Status::InsufficientPayerBalance,
        )?;
    }
    let mut signers = Signers::new(state, payment.payer, now);
    services::operation(&payment.body)?.signers(&mut signers)?;
    ensure(
        signers
            .required
            .iter()
            .all(|signer| signer.has_signed(&payment.signatures)),
        Status::InvalidSignature,
    )?;
    Ok((payment, bytes))
}
