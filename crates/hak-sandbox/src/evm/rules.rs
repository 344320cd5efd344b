//! Where Hedera's calls and creations differ from Ethereum's.

use std::ops::RangeInclusive;

use alloy_sol_types::{SolInterface, sol};
use revm::Inspector;
use revm::context::ContextTr;
use revm::interpreter::{CallInputs, CallOutcome, CreateInputs, CreateOutcome, CreateScheme};
use revm::primitives::Bytes;

use super::Target;
use crate::ledger::ids::{Address, Num, long_zero_num};
use crate::ledger::{Outcome, Status, ensure};
use crate::store::State;

/// The token, exchange rate, random number, account and schedule services, and hooks.
const SYSTEM_CONTRACTS: RangeInclusive<Num> = 0x167..=0x16d;
/// These numbers, which include Ethereum's precompiles, take no HBAR from the EVM.
const RESERVED: RangeInclusive<Num> = 0..=750;

sol! {
    /// What Hedera redirects to a system contract when it is called on a plain account.
    interface AccountFacade {
        function hbarAllowance(address spender);
        function hbarApprove(address spender, int256 amount);
        function setUnlimitedAutomaticAssociations(bool enabled);
    }
}

pub(crate) struct Creation {
    pub parent: Address,
    /// `None` if it failed before it had one.
    pub address: Option<Address>,
    pub initcode: Bytes,
}

pub(super) struct Rules<'a> {
    state: &'a State,
    target: Target,
    /// Fails the whole transaction, whatever its code made of the failed call.
    pub refusal: Option<Status>,
    pub creations: Vec<Creation>,
    /// The places in `creations` of those still running.
    unfinished: Vec<usize>,
    started: bool,
}

impl<'a> Rules<'a> {
    pub(super) fn new(state: &'a State, target: Target) -> Self {
        Self {
            state,
            target,
            refusal: None,
            creations: Vec::new(),
            unfinished: Vec::new(),
            started: false,
        }
    }

    /// Whether this is the transaction's own frame.
    fn begin_frame(&mut self) -> bool {
        !std::mem::replace(&mut self.started, true)
    }

    fn admit(&self, call: &CallInputs, input: &[u8]) -> Outcome {
        let callee = call.bytecode_address.into();
        ensure(
            !self.needs_system_contract(&callee, input),
            Status::NotSupported,
        )?;
        let Some(num) = long_zero_num(&callee).filter(|_| call.transfers_value()) else {
            return Ok(());
        };
        ensure(!RESERVED.contains(&num), Status::InvalidContractId)?;
        // Any other unknown address becomes a hollow account, but an entity number cannot.
        ensure(
            self.state.evm_account(&callee).is_some(),
            Status::InvalidAliasKey,
        )
    }

    fn needs_system_contract(&self, callee: &Address, input: &[u8]) -> bool {
        let is_facade_call = input
            .first_chunk()
            .is_some_and(|selector| AccountFacade::AccountFacadeCalls::valid_selector(*selector));
        long_zero_num(callee).is_some_and(|num| SYSTEM_CONTRACTS.contains(&num))
            || self.state.is_system_proxy(callee)
            || (is_facade_call
                && self
                    .state
                    .evm_account(callee)
                    .is_some_and(|account| !account.is_contract))
    }
}

impl<C: ContextTr> Inspector<C> for Rules<'_> {
    fn call(&mut self, context: &mut C, call: &mut CallInputs) -> Option<CallOutcome> {
        let is_outermost = self.begin_frame();
        call.is_static |= matches!(self.target, Target::Read(_));
        let status = self.admit(call, &call.input.as_bytes(context)).err()?;
        // A contract that caught an unsupported call would report a failure that Hedera might not have.
        if is_outermost || status == Status::NotSupported {
            self.refusal.get_or_insert(status);
        }
        let mut halt = CallOutcome::new_oog(
            call.gas_limit,
            call.return_memory_offset.clone(),
            call.reservoir,
        );
        halt.result.gas.spend_all();
        Some(halt)
    }

    fn create(&mut self, _: &mut C, create: &mut CreateInputs) -> Option<CreateOutcome> {
        if let (true, Target::Create(address)) = (self.begin_frame(), self.target) {
            create.set_scheme(CreateScheme::Custom {
                address: address.into(),
            });
        }
        self.unfinished.push(self.creations.len());
        self.creations.push(Creation {
            parent: create.caller().into(),
            address: None,
            initcode: create.init_code().clone(),
        });
        None
    }

    fn create_end(&mut self, _: &mut C, _: &CreateInputs, outcome: &mut CreateOutcome) {
        if let Some(creation) = self
            .unfinished
            .pop()
            .and_then(|place| self.creations.get_mut(place))
        {
            creation.address = outcome
                .address
                .filter(|_| outcome.result.is_ok())
                .map(Into::into);
        }
    }
}
