//! Airdrops that wait: the receiver claims them, or the sender cancels them.

use prost::Message;

use super::MAX_BATCH;
use crate::handling::{Operation, Signers, Tx, rules};
use crate::ledger::ids::{Num, id};
use crate::ledger::token::{AIRDROPS, AIRDROPS_BY_RECEIVER, Airdrop};
use crate::ledger::{Outcome, Status, ensure};
use crate::pb::{self, pending_airdrop_id::TokenReference};
use crate::services::transfer::custom_fees;
use crate::store::State;

#[derive(Clone, Copy)]
pub(super) struct Pending {
    pub sender: Num,
    pub receiver: Num,
    pub token: Num,
    /// 0 for a fungible token.
    pub serial: i64,
}

impl Pending {
    /// `None` if no such airdrop waits.
    pub(super) fn amount(self, state: &State) -> Option<i64> {
        Some(
            state
                .get(
                    AIRDROPS,
                    (self.sender, self.receiver, self.token, self.serial),
                )?
                .amount,
        )
    }

    pub(super) fn save(self, tx: &mut Tx, amount: i64) {
        let Self {
            sender,
            receiver,
            token,
            serial,
        } = self;
        let airdrop = Airdrop {
            amount,
            since: tx.now,
        };
        tx.state
            .put(AIRDROPS, (sender, receiver, token, serial), &airdrop);
        tx.state.put(
            AIRDROPS_BY_RECEIVER,
            (receiver, sender, token, serial),
            &airdrop,
        );
        let reference = match serial {
            0 => TokenReference::FungibleTokenType(id(token)),
            _ => TokenReference::NonFungibleToken(pb::NftId {
                token_id: id(token),
                serial_number: serial,
            }),
        };
        tx.draft
            .record
            .new_pending_airdrops
            .push(pb::PendingAirdropRecord {
                pending_airdrop_id: Some(pb::PendingAirdropId {
                    sender_id: id(sender),
                    receiver_id: id(receiver),
                    token_reference: Some(reference),
                }),
                pending_airdrop_value: (serial == 0).then(|| pb::PendingAirdropValue {
                    amount: amount.unsigned_abs(),
                }),
            });
    }

    /// Removes the airdrop that an id names, and returns it with its amount.
    fn take(state: &mut State, id: &pb::PendingAirdropId) -> Outcome<(Self, i64)> {
        const UNKNOWN: Status = Status::InvalidPendingAirdropId;
        let (token, serial) = match id.token_reference.ok_or(UNKNOWN)? {
            TokenReference::FungibleTokenType(token) => (Some(token), 0),
            TokenReference::NonFungibleToken(nft) => (nft.token_id, nft.serial_number),
        };
        let sender = state.find_account(&id.sender_id).ok_or(UNKNOWN)?.num;
        let receiver = state.find_account(&id.receiver_id).ok_or(UNKNOWN)?.num;
        let token = state.token(&token).or(Err(UNKNOWN))?.num;
        let pending = Self {
            sender,
            receiver,
            token,
            serial,
        };
        let amount = pending.amount(state).ok_or(UNKNOWN)?;
        state.remove(AIRDROPS, (sender, receiver, token, serial));
        state.remove(AIRDROPS_BY_RECEIVER, (receiver, sender, token, serial));
        Ok((pending, amount))
    }
}

fn check(ids: &[pb::PendingAirdropId]) -> Outcome {
    ensure(!ids.is_empty(), Status::EmptyPendingAirdropIdList)?;
    rules::distinct(
        ids.iter().map(Message::encode_to_vec),
        Status::PendingAirdropIdRepeated,
    )?;
    ids.iter().try_for_each(|id| {
        ensure(
            id.sender_id.is_some() && id.receiver_id.is_some(),
            Status::InvalidPendingAirdropId,
        )?;
        match id.token_reference.ok_or(Status::InvalidPendingAirdropId)? {
            TokenReference::FungibleTokenType(token) => {
                ensure(token != pb::TokenId::default(), Status::InvalidTokenId)
            }
            TokenReference::NonFungibleToken(nft) => {
                ensure(nft.token_id.is_some(), Status::InvalidNftId)?;
                ensure(nft.serial_number > 0, Status::InvalidTokenNftSerialNumber)
            }
        }
    })
}

fn within_limit(ids: &[pb::PendingAirdropId]) -> Outcome {
    ensure(ids.len() <= MAX_BATCH, Status::PendingAirdropIdListTooLong)
}

impl Operation for pb::TokenClaimAirdropTransactionBody {
    fn check(&self) -> Outcome {
        check(&self.pending_airdrops)
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        self.pending_airdrops
            .iter()
            .try_for_each(|id| signers.account(&id.receiver_id, Status::InvalidAccountId))
    }

    /// The airdrop has already paid the custom fees and the association.
    fn apply(&self, tx: &mut Tx) -> Outcome {
        within_limit(&self.pending_airdrops)?;
        for claimed in &self.pending_airdrops {
            tx.state
                .live_account(&claimed.receiver_id, Status::InvalidAccountId)?;
            let (
                Pending {
                    sender,
                    receiver,
                    token,
                    serial,
                },
                amount,
            ) = Pending::take(tx.state, claimed)?;
            let token = tx.state.usable_token(&id(token))?;
            ensure(
                !custom_fees::has_fallback_for(&token, receiver),
                Status::TokenAirdropWithFallbackRoyalty,
            )?;
            if tx.state.holding(receiver, token.num).is_err() {
                tx.add_association(receiver, token.num, &token.new_holding(tx.now));
            }
            if token.is_nft {
                tx.state.nft(token.num, serial)?;
                tx.move_nft(token.num, serial, Some(sender), Some(receiver))?;
            } else {
                tx.adjust_token(sender, token.num, -amount, Status::InsufficientTokenBalance)?;
                tx.adjust_token(receiver, token.num, amount, Status::FailInvalid)?;
            }
        }
        Ok(())
    }
}

impl Operation for pb::TokenCancelAirdropTransactionBody {
    fn check(&self) -> Outcome {
        check(&self.pending_airdrops)
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        self.pending_airdrops
            .iter()
            .try_for_each(|id| signers.account(&id.sender_id, Status::InvalidPendingAirdropId))
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        within_limit(&self.pending_airdrops)?;
        self.pending_airdrops
            .iter()
            .try_for_each(|id| Pending::take(tx.state, id).map(drop))
    }
}
