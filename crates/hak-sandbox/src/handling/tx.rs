use std::collections::BTreeMap;

use super::Signatures;
use crate::ledger::ids::{Num, id};
use crate::ledger::time::Nanos;
use crate::ledger::{FEE_ACCOUNT, Outcome, Status, TREASURY};
use crate::pb;
use crate::pricing::{Surcharge, Tariff};
use crate::store::State;

/// A transaction at consensus.
pub(crate) struct Tx<'a> {
    pub state: &'a mut State,
    pub body: &'a pb::TransactionBody,
    pub signatures: &'a Signatures,
    pub payer: Num,
    /// Its consensus time.
    pub now: Nanos,
    pub tariff: Tariff,
    /// What its record will say.
    pub draft: Draft,
    /// What its record will say instead if the operation fails.
    pub draft_on_failure: Draft,
    /// Tinybars charged to the payer at the end, whether or not the operation fails.
    pub gas_fee: i64,
}

#[derive(Clone, Default)]
pub(crate) struct Draft {
    pub receipt: pb::TransactionReceipt,
    /// The fields that are particular to the operation. Consensus fills in the rest.
    pub record: pb::TransactionRecord,
    /// The entity that it created.
    pub created: Option<Num>,
    /// Of a child: the entity that it acted on, and why it did not succeed.
    pub subject: Option<Num>,
    pub failure: Option<Status>,
    pub fee: i64,
    pub hbar: BTreeMap<Num, i64>,
    pub tokens: BTreeMap<Num, TokenMoves>,
    /// Children that take the consensus times just before this one's.
    pub preceding: Vec<Child>,
    pub following: Vec<Child>,
    /// The schedules that are now ready to run.
    pub triggered: Vec<Num>,
}

#[derive(Clone, Default)]
pub(crate) struct TokenMoves {
    pub amounts: BTreeMap<Num, i64>,
    pub nfts: Vec<pb::NftTransfer>,
}

/// A transaction that the network makes on behalf of another.
#[derive(Clone)]
pub(crate) struct Child {
    pub data: pb::transaction_body::Data,
    pub draft: Draft,
}

impl Tx<'_> {
    /// Takes a number for the entity that this transaction creates.
    pub(crate) fn create_entity(&mut self) -> Num {
        *self.draft.created.insert(self.state.new_entity())
    }

    /// Changes a balance and notes it in the record. The caller keeps the sum at zero.
    pub(crate) fn adjust_hbar(&mut self, account: Num, amount: i64, overdrawn: Status) -> Outcome {
        if amount != 0 {
            let mut row = self.state.account(account)?;
            row.balance = row
                .balance
                .checked_add(amount)
                .filter(|balance| *balance >= 0)
                .ok_or(overdrawn)?;
            self.state.save_account(&row);
            *self.draft.hbar.entry(account).or_default() += amount;
        }
        Ok(())
    }

    pub(crate) fn move_hbar(
        &mut self,
        from: Num,
        to: Num,
        amount: i64,
        overdrawn: Status,
    ) -> Outcome {
        self.adjust_hbar(from, -amount, overdrawn)?;
        self.adjust_hbar(to, amount, overdrawn)
    }

    /// Charges the payer for work that the body does not show, such as an automatic association.
    pub(crate) fn surcharge(&mut self, surcharge: Surcharge) -> Outcome {
        self.pay_fee(&[(FEE_ACCOUNT, self.tariff.surcharge(surcharge, self.body))])
    }

    /// The treasury pays no fees.
    pub(crate) fn pay_fee(&mut self, shares: &[(Num, i64)]) -> Outcome {
        if self.payer != TREASURY {
            let fee: i64 = shares.iter().map(|(_, share)| share).sum();
            self.adjust_hbar(self.payer, -fee, Status::InsufficientPayerBalance)?;
            self.draft.fee += fee;
            for (account, share) in shares {
                self.adjust_hbar(*account, *share, Status::FailInvalid)?;
            }
        }
        Ok(())
    }
}

impl Draft {
    /// The record, without what identifies the transaction.
    pub(crate) fn into_record(self, status: Status) -> pb::TransactionRecord {
        let tokens = self
            .tokens
            .into_iter()
            .map(|(token, moves)| pb::TokenTransferList {
                token: id(token),
                transfers: account_amounts(moves.amounts),
                nft_transfers: moves.nfts,
                expected_decimals: None,
            });
        pb::TransactionRecord {
            receipt: Some(pb::TransactionReceipt {
                status: status.into(),
                ..self.receipt
            }),
            transaction_fee: self.fee.unsigned_abs(),
            transfer_list: Some(pb::TransferList {
                account_amounts: account_amounts(self.hbar),
            }),
            token_transfer_lists: tokens
                .filter(|list| !list.transfers.is_empty() || !list.nft_transfers.is_empty())
                .collect(),
            ..self.record
        }
    }
}

fn account_amounts(net: BTreeMap<Num, i64>) -> Vec<pb::AccountAmount> {
    net.into_iter()
        .filter(|(_, amount)| *amount != 0)
        .map(|(account, amount)| pb::AccountAmount {
            account_id: id(account),
            amount,
            ..Default::default()
        })
        .collect()
}
