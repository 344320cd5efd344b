//! What a call and a creation share: gas, and the result in the record.

use alloy_primitives::logs_bloom;

use super::Services;
use super::settle::settle;
use crate::evm::{self, Execution, MAX_GAS, Mark, Message, Target};
use crate::handling::Tx;
use crate::ledger::ids::id;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb::{self, transaction_record::Body};

pub(super) fn check_gas(gas: i64, least: u64) -> Outcome {
    let gas = u64::try_from(gas)
        .ok()
        .filter(|gas| *gas >= least)
        .ok_or(Status::InsufficientGas)?;
    ensure(gas <= MAX_GAS, Status::MaxGasLimitExceeded)
}

/// The payer must be able to afford all the gas offered, though only what is used is charged.
pub(super) fn outlay(gas: i64, gas_price: i64, tinybars: i64) -> i64 {
    gas.max(0)
        .saturating_mul(gas_price)
        .saturating_add(tinybars.max(0))
}

/// Runs the payer's message, and gives the record its result whether or not that succeeds.
pub(super) fn execute(
    tx: &mut Tx,
    target: Target,
    input: &[u8],
    tinybars: i64,
    gas: i64,
) -> Outcome {
    let message = Message {
        sender: tx.state.account(tx.payer)?.evm_address(),
        target,
        input,
        tinybars: tinybars.try_into().or(Err(Status::ContractNegativeValue))?,
        gas: gas.try_into().or(Err(Status::ContractNegativeGas))?,
        deposit: outlay(gas, tx.tariff.gas_price(), 0),
    };
    let services = Services {
        now: tx.now,
        signatures: tx.signatures,
    };
    let mut execution = evm::run(tx.state, &services, tx.now, message);
    tx.gas_fee = execution.gas_used.cast_signed() * tx.tariff.gas_price();
    let settled = execution.outcome.and_then(|()| settle(tx, &execution));
    execution.outcome = settled.as_ref().map(drop).map_err(|status| *status);

    let mut result = pb::ContractFunctionResult {
        sender_id: id(tx.payer),
        ..summary(&execution)
    };
    if let Ok(settled) = settled {
        #[expect(deprecated, reason = "nodes still fill it in, and the mirror shows it")]
        {
            result.created_contract_i_ds = settled.created;
        }
        result.contract_nonces = settled.nonces;
        result.bloom = logs_bloom(&execution.logs).to_vec();
        let logs = execution.logs.iter().map(|log| pb::ContractLoginfo {
            contract_id: tx.state.entity_at(&log.address.into()).map(id),
            bloom: logs_bloom([log]).to_vec(),
            topic: log.topics().iter().map(|topic| topic.to_vec()).collect(),
            data: log.data.data.to_vec(),
        });
        result.log_info = logs.collect();
    }

    let draft = if execution.outcome.is_ok() {
        &mut tx.draft
    } else {
        execution.trail.revert(Mark::default());
        tx.draft_on_failure.following = execution.trail.following;
        &mut tx.draft_on_failure
    };
    draft.record.body = Some(match target {
        Target::Create(address) => {
            result.contract_id = draft.created.map(id);
            result.evm_address = draft.created.map(|_| address.to_vec());
            draft.receipt.contract_id.clone_from(&result.contract_id);
            Body::ContractCreateResult(result)
        }
        Target::Call(address) | Target::Read(address) => {
            result.contract_id = tx.state.entity_at(&address).map(id);
            draft.receipt.contract_id.clone_from(&result.contract_id);
            Body::ContractCallResult(result)
        }
    });
    execution.outcome
}

/// The part of a result that a query has too.
pub(super) fn summary(execution: &Execution) -> pb::ContractFunctionResult {
    let (output, error_message) = match execution.outcome {
        Ok(()) => (execution.output.to_vec(), String::new()),
        Err(Status::ContractRevertExecuted) => {
            (execution.output.to_vec(), execution.output.to_string())
        }
        Err(status) => (Vec::new(), status.as_str_name().to_owned()),
    };
    pb::ContractFunctionResult {
        contract_call_result: output,
        error_message,
        gas_used: execution.gas_used,
        ..Default::default()
    }
}
