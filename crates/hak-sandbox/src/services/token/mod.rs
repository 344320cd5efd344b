//! The token service. Transfers are in `services::transfer`.

mod airdrop;
mod association;
mod create;
mod fee_schedule;
mod pending;
mod queries;
mod reject;
mod roles;
mod supply;
mod switches;
mod update;

use crate::handling::{Tx, rules};
use crate::ledger::token::{TOKENS, Token};
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;

/// Of serials, pending airdrops or rejections in one transaction.
const MAX_BATCH: usize = 10;

fn names_token(token: &Option<pb::TokenId>) -> Outcome {
    ensure(token.is_some(), Status::InvalidTokenId)
}

fn check_metadata(metadata: &[u8]) -> Outcome {
    ensure(
        metadata.len() <= rules::MAX_TEXT_BYTES,
        Status::MetadataTooLong,
    )
}

fn save(tx: &mut Tx, token: Token) {
    tx.state.put(
        TOKENS,
        token.num,
        &Token {
            modified: tx.now,
            ..token
        },
    );
}
