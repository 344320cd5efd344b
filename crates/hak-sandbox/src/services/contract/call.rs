use super::callee;
use super::execute::{check_gas, execute, outlay};
use crate::evm::{self, Target};
use crate::handling::{Operation, Price, Tx};
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::store::State;

impl Operation for pb::ContractCallTransactionBody {
    fn check(&self) -> Outcome {
        ensure(self.contract_id.is_some(), Status::InvalidContractId)?;
        check_gas(self.gas, evm::intrinsic_gas(&self.function_parameters))
    }

    /// The rest is gas.
    fn price(&self, _: &State) -> Price {
        Price::BASE
    }

    fn payer_outlay(&self, _: Num) -> i64 {
        outlay(self.gas, self.amount)
    }

    fn subject(&self, state: &State) -> Option<Num> {
        self.contract_id
            .num()
            .or_else(|| Some(state.find_contract(&self.contract_id)?.num))
    }

    /// As on Ethereum, calling an address that has no code succeeds and does nothing.
    fn apply(&self, tx: &mut Tx) -> Outcome {
        let target = Target::Call(callee(tx.state, &self.contract_id)?);
        execute(tx, target, &self.function_parameters, self.amount, self.gas)
    }
}
