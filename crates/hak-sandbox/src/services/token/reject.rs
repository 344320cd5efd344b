//! Sending unwanted tokens back to their treasury, free of custom fees.

use prost::Message;

use super::MAX_BATCH;
use crate::handling::{Operation, Signers, Tx, rules};
use crate::ledger::ids::Num;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb::{self, token_reference::TokenIdentifier};
use crate::store::State;

impl Operation for pb::TokenRejectTransactionBody {
    fn check(&self) -> Outcome {
        ensure(!self.rejections.is_empty(), Status::EmptyTokenReferenceList)?;
        rules::distinct(
            self.rejections.iter().map(Message::encode_to_vec),
            Status::TokenReferenceRepeated,
        )?;
        self.rejections
            .iter()
            .try_for_each(|rejection| match rejection.token_identifier {
                Some(TokenIdentifier::FungibleToken(token)) => {
                    ensure(token != pb::TokenId::default(), Status::InvalidTokenId)
                }
                Some(TokenIdentifier::Nft(nft)) => {
                    ensure(nft.token_id.is_some(), Status::InvalidNftId)?;
                    ensure(nft.serial_number > 0, Status::InvalidTokenNftSerialNumber)
                }
                None => Err(Status::InvalidTransactionBody),
            })
    }

    fn subject(&self, state: &State) -> Option<Num> {
        Some(state.find_account(&self.owner)?.num)
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        if self.owner.is_some() {
            signers.account(&self.owner, Status::InvalidOwnerId)?;
        }
        Ok(())
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        ensure(
            self.rejections.len() <= MAX_BATCH,
            Status::TokenReferenceListSizeLimitExceeded,
        )?;
        let owner = match self.owner {
            Some(_) => {
                tx.state
                    .live_account(&self.owner, Status::InvalidAccountId)?
                    .num
            }
            None => tx.payer,
        };
        self.rejections
            .iter()
            .filter_map(|rejection| rejection.token_identifier)
            .try_for_each(|rejected| match rejected {
                TokenIdentifier::FungibleToken(token) => reject_balance(tx, owner, token),
                TokenIdentifier::Nft(nft) => reject_nft(tx, owner, nft),
            })
    }
}

fn reject_balance(tx: &mut Tx, owner: Num, token: pb::TokenId) -> Outcome {
    let token = tx.state.usable_token(&Some(token))?;
    let balance = tx.state.usable_holding(owner, token.num)?.balance;
    ensure(token.treasury != owner, Status::AccountIsTreasury)?;
    ensure(balance > 0, Status::InsufficientTokenBalance)?;
    ensure(
        !token.is_nft,
        Status::AccountAmountTransfersOnlyAllowedForFungibleCommon,
    )?;
    tx.adjust_token(owner, token.num, -balance, Status::FailInvalid)?;
    tx.adjust_token(token.treasury, token.num, balance, Status::FailInvalid)
}

fn reject_nft(tx: &mut Tx, owner: Num, id: pb::NftId) -> Outcome {
    let token = tx.state.token(&id.token_id).or(Err(Status::InvalidNftId))?;
    let nft = tx.state.nft(token.num, id.serial_number)?;
    token.ensure_usable()?;
    ensure(token.treasury != owner, Status::AccountIsTreasury)?;
    ensure(nft.owner == Some(owner), Status::InvalidOwnerId)?;
    tx.move_nft(
        token.num,
        id.serial_number,
        Some(owner),
        Some(token.treasury),
    )
}
