//! The account that pays the network's fee for each payment.

use ed25519_dalek::Signer;
use prost::Message;

use crate::controls::{self, Session};
use crate::handling::{Envelope, Signatures};
use crate::key_pair::{SYSTEM_KEY, X402_FEE_PAYER_KEY};
use crate::ledger::ids::id;
use crate::ledger::time::timestamp;
use crate::ledger::{TREASURY, X402_FEE_PAYER};
use crate::services::consensus::{self, Submission};
use crate::{genesis, pb};

/// The bytes of a `Transaction` with the fee payer's signature added.
pub(super) fn countersign(envelope: Envelope) -> Vec<u8> {
    let mut signatures = envelope.signatures;
    let signature = X402_FEE_PAYER_KEY.sign(&envelope.body_bytes).to_vec();
    signatures.sig_pair.push(pb::SignaturePair {
        pub_key_prefix: X402_FEE_PAYER_KEY.verifying_key().to_bytes().to_vec(),
        signature: Some(pb::signature_pair::Signature::Ed25519(signature)),
    });
    let signed = pb::SignedTransaction {
        body_bytes: envelope.body_bytes,
        sig_map: Some(signatures),
        ..Default::default()
    };
    pb::Transaction {
        signed_transaction_bytes: signed.encode_to_vec(),
        ..Default::default()
    }
    .encode_to_vec()
}

/// A ledger that an earlier release began may lack the account. The treasury funds it in an ordinary
/// transfer, so that the history still adds up to the balances.
pub(super) fn open_if_missing(session: &mut Session) {
    let (state, now) = (&mut *session.state, session.now);
    if state.account(X402_FEE_PAYER).is_ok() {
        return;
    }
    let account = genesis::x402_fee_payer(now);
    let available = state.account(TREASURY).map_or(0, |it| it.balance);
    let funds = genesis::X402_FEE_PAYER_BALANCE.min(available);
    let entry = |(account, amount)| pb::AccountAmount {
        account_id: id(account),
        amount,
        ..Default::default()
    };
    let transfer = pb::CryptoTransferTransactionBody {
        transfers: Some(pb::TransferList {
            account_amounts: [(TREASURY, -funds), (account.num, funds)].map(entry).into(),
        }),
        ..Default::default()
    };
    let body = pb::TransactionBody {
        transaction_id: Some(pb::TransactionId {
            transaction_valid_start: Some(timestamp(state.next_consensus_time(now))),
            account_id: id(TREASURY),
            ..Default::default()
        }),
        data: Some(pb::transaction_body::Data::CryptoTransfer(transfer)),
        ..Default::default()
    };
    let funding = Submission::synthetic(body, Signatures::trusting([&*SYSTEM_KEY]), TREASURY);
    controls::step(state, now, |state| {
        state.add_account(&account);
        consensus::execute(state, funding, now, None);
    });
}
