use super::callee;
use super::execute::{check_gas, execute, outlay};
use crate::evm::{self, Target};
use crate::handling::{Operation, Tx};
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::store::State;

impl Operation for pb::ContractCallTransactionBody {
    fn check(&self) -> Outcome {
        ensure(self.contract_id.is_some(), Status::InvalidContractId)?;
        check_gas(self.gas, evm::intrinsic_gas(&self.function_parameters))
    }

    fn payer_outlay(&self, _: Num, gas_price: i64) -> i64 {
        outlay(self.gas, gas_price, self.amount)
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
