//! Moving HBAR, tokens and NFTs: the transfer transaction, and the steps that airdrops, claims,
//! rejections and supply changes share with it.

mod balances;
pub(crate) mod custom_fees;
mod lists;
mod plan;

pub(crate) use lists::{check_token_lists, token_list_signers};
pub(crate) use plan::{Adjustment, Plan, TokenPlan};

use crate::handling::{Operation, Signers, Tx};
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::{Outcome, Status};
use crate::pb;

fn hbar_entries(body: &pb::CryptoTransferTransactionBody) -> &[pb::AccountAmount] {
    body.transfers
        .as_ref()
        .map_or(&[], |list| &list.account_amounts)
}

impl Operation for pb::CryptoTransferTransactionBody {
    fn check(&self) -> Outcome {
        lists::check_amounts(hbar_entries(self), Status::InvalidAccountAmounts)?;
        check_token_lists(&self.token_transfers)
    }

    fn payer_outlay(&self, payer: Num, _: i64) -> i64 {
        let own = hbar_entries(self)
            .iter()
            .filter(|entry| entry.account_id.num() == Some(payer));
        own.map(|entry| entry.amount.min(0).saturating_neg())
            .fold(0, i64::saturating_add)
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        token_list_signers(signers, &self.token_transfers, true)?;
        lists::fallback_fee_signers(signers, self)?;
        lists::amount_signers(signers, hbar_entries(self), true)
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let plan = Plan::resolve(tx, hbar_entries(self), &self.token_transfers)?;
        let fees = custom_fees::assess(tx.state, &plan)?;
        plan.carry_out(tx)?;
        custom_fees::collect(tx, fees)
    }
}
