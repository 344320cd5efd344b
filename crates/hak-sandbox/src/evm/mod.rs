//! Hedera's EVM: revm at Cancun, counting in tinybars, over the ledger's accounts.
//!
//! What a [`Host`] does for [`run`] goes into the ledger at once. Gas is charged, and the EVM's own
//! changes are stored, by the caller.

mod balances;
mod host;
mod rules;
mod trail;
mod world;

use std::convert::Infallible;
use std::marker::PhantomData;

use revm::context::result::{EVMError, ExecutionResult, HaltReason, InvalidTransaction};
use revm::context::{BlockEnv, CfgEnv, ContextTr, JournalTr, TxEnv};
use revm::handler::{FrameResult, Handler, MainnetEvm};
use revm::inspector::InspectorHandler;
use revm::interpreter::InitialAndFloorGas;
use revm::interpreter::interpreter::EthInterpreter;
use revm::primitives::hardfork::SpecId;
use revm::primitives::{B256, Bytes, Log, TxKind, U256, keccak256};
use revm::state::EvmState;
use revm::{Context, ExecuteEvm, MainBuilder, MainContext};

pub(crate) use host::{Callee, Ending, Host, Reply, SystemCall};
pub(crate) use trail::{Creation, Mark, Payment, Trail};

use crate::ledger::ids::{Address, long_zero_address};
use crate::ledger::time::{Nanos, SECOND};
use crate::ledger::{FEE_ACCOUNT, Outcome, Status};
use crate::pricing::Tariff;
use crate::store::State;
use rules::Rules;
use world::{Machine, World};

/// The id that wallets know as a local Hedera network's.
pub(crate) const CHAIN_ID: u64 = 298;
pub(crate) const MAX_GAS: u64 = 15_000_000;

#[derive(Clone, Copy)]
pub(crate) enum Target {
    Call(Address),
    /// A call that may change nothing.
    Read(Address),
    /// Hedera gives a new contract its long-zero address, not one derived from the sender's.
    Create(Address),
}

#[derive(Clone, Copy)]
pub(crate) struct Message<'a> {
    pub sender: Address,
    pub target: Target,
    pub input: &'a [u8],
    pub tinybars: u64,
    pub gas: u64,
    /// Tinybars of the sender's that no system contract may move, since they are for the gas.
    pub deposit: i64,
}

pub(crate) struct Execution {
    pub outcome: Outcome,
    /// What it returned, or reverted with.
    pub output: Bytes,
    pub gas_used: u64,
    pub logs: Vec<Log>,
    /// Every address that it touched, as it left it.
    pub accounts: EvmState,
    pub trail: Trail,
}

/// What a call costs before any code runs.
pub(crate) fn intrinsic_gas(input: &[u8]) -> u64 {
    21_000
        + input
            .iter()
            .map(|byte| if *byte == 0 { 4 } else { 16 })
            .sum::<u64>()
}

pub(crate) fn random_seed(now: Nanos) -> B256 {
    keccak256(now.to_be_bytes())
}

/// If it fails, the ledger is as it was.
pub(crate) fn run(state: &mut State, host: &dyn Host, now: Nanos, message: Message) -> Execution {
    let start = state.savepoint();
    let block = BlockEnv {
        number: U256::from(state.block_at(now).unsigned_abs()),
        beneficiary: long_zero_address(FEE_ACCOUNT).into(),
        timestamp: U256::from((now / SECOND).unsigned_abs()),
        gas_limit: message.gas,
        prevrandao: Some(random_seed(now)),
        ..BlockEnv::default()
    };
    let transaction = TxEnv {
        caller: message.sender.into(),
        kind: match message.target {
            Target::Call(address) | Target::Read(address) => TxKind::Call(address.into()),
            Target::Create(_) => TxKind::Create,
        },
        data: Bytes::copy_from_slice(message.input),
        value: U256::from(message.tinybars),
        gas_limit: message.gas,
        gas_price: Tariff::of(state).gas_price().unsigned_abs().into(),
        chain_id: Some(CHAIN_ID),
        ..TxEnv::default()
    };
    let mut evm = Context::mainnet()
        .with_db(World(state))
        .with_cfg(CfgEnv::new_with_spec(SpecId::CANCUN).with_chain_id(CHAIN_ID))
        .with_block(block)
        .with_tx(transaction)
        .build_mainnet_with_inspector(Rules::new(host, &message));
    let result = Prepaid(PhantomData).inspect_run(&mut evm);
    let accounts = evm.finalize();

    let gas_used = result
        .as_ref()
        .map_or(message.gas, ExecutionResult::tx_gas_used);
    let failed = |status| (Err(status), Bytes::new(), Vec::new());
    let (outcome, output, logs) = match (evm.inspector.refusal, result) {
        (Some(status), _) => failed(status),
        (None, Ok(ExecutionResult::Success { output, logs, .. })) => {
            (Ok(()), output.into_data(), logs)
        }
        (None, Ok(ExecutionResult::Revert { output, .. })) => {
            (Err(Status::ContractRevertExecuted), output, Vec::new())
        }
        (None, Ok(ExecutionResult::Halt { reason, .. })) => failed(halt_status(&reason)),
        (None, Err(error)) => failed(rejection_status(&error)),
    };
    let mut trail = evm.inspector.trail;
    if outcome.is_err() {
        evm.ctx.db_mut().0.rollback(start);
        trail.revert(Mark::default());
    }
    Execution {
        outcome,
        output,
        gas_used,
        logs,
        accounts,
        trail,
    }
}

fn halt_status(reason: &HaltReason) -> Status {
    match reason {
        HaltReason::OutOfGas(_) => Status::InsufficientGas,
        HaltReason::OutOfFunds => Status::InsufficientPayerBalance,
        HaltReason::StateChangeDuringStaticCall | HaltReason::CallNotAllowedInsideStatic => {
            Status::LocalCallModificationException
        }
        HaltReason::CreateContractSizeLimit | HaltReason::CreateInitCodeSizeLimit => {
            Status::ContractSizeLimitExceeded
        }
        _ => Status::ContractExecutionException,
    }
}

fn rejection_status(error: &EVMError<Infallible>) -> Status {
    match error {
        EVMError::Transaction(InvalidTransaction::CallGasCostMoreThanGasLimit { .. }) => {
            Status::InsufficientGas
        }
        EVMError::Transaction(InvalidTransaction::CreateInitCodeSizeLimit) => {
            Status::ContractSizeLimitExceeded
        }
        _ => Status::ContractExecutionException,
    }
}

/// Ethereum's handling of a transaction, without its nonce and its payment for gas.
struct Prepaid<'a>(PhantomData<World<'a>>);

impl<'a> Handler for Prepaid<'a> {
    type Evm = MainnetEvm<Machine<'a>, Rules<'a>>;
    type Error = EVMError<Infallible>;
    type HaltReason = HaltReason;

    fn validate_against_state_and_deduct_caller(
        &self,
        evm: &mut Self::Evm,
        _: &mut InitialAndFloorGas,
    ) -> Result<(), Self::Error> {
        let caller = evm.ctx.tx.caller;
        evm.ctx.journal_mut().load_account(caller)?;
        Ok(())
    }

    fn reimburse_caller(&self, _: &mut Self::Evm, _: &mut FrameResult) -> Result<(), Self::Error> {
        Ok(())
    }

    fn reward_beneficiary(
        &self,
        _: &mut Self::Evm,
        _: &mut FrameResult,
    ) -> Result<(), Self::Error> {
        Ok(())
    }
}

impl InspectorHandler for Prepaid<'_> {
    type IT = EthInterpreter;
}
