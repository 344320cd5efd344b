//! Where Hedera's calls and creations differ from Ethereum's.

use std::ops::RangeInclusive;

use alloy_sol_types::{SolInterface, sol};
use revm::Inspector;
use revm::context::{ContextTr, JournalTr};
use revm::interpreter::{
    CallInputs, CallOutcome, CallScheme, CreateInputs, CreateOutcome, CreateScheme,
    InstructionResult, Interpreter,
};
use revm::primitives::Bytes;

use super::balances::answer_with_balances;
use super::host::{Callee, Ending, Host, SystemCall};
use super::trail::{Creation, Mark, Payment, Trail};
use super::world::Machine;
use super::{Message, Target};
use crate::handling::Child;
use crate::ledger::ids::{Address, Num, long_zero_num};
use crate::ledger::{Outcome, Status, ensure};
use crate::store::{Savepoint, State};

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

/// A call or creation that is still running.
struct Frame {
    ledger: Savepoint,
    trail: Mark,
    is_delegated: bool,
    /// A creation's maker and code, until its constructor starts.
    creation: Option<(Address, Bytes)>,
}

pub(super) struct Rules<'a> {
    host: &'a dyn Host,
    target: Target,
    deposit: i64,
    /// Fails the whole transaction, whatever its code made of the failed call.
    pub refusal: Option<Status>,
    pub trail: Trail,
    frames: Vec<Frame>,
}

impl<'a> Rules<'a> {
    pub(super) fn new(host: &'a dyn Host, message: &Message) -> Self {
        Self {
            host,
            target: message.target,
            deposit: message.deposit,
            refusal: None,
            trail: Trail::default(),
            frames: Vec::new(),
        }
    }

    fn enter(&mut self, state: &State, is_delegated: bool, creation: Option<(Address, Bytes)>) {
        self.frames.push(Frame {
            ledger: state.savepoint(),
            trail: self.trail.mark(),
            is_delegated,
            creation,
        });
    }

    fn leave(&mut self, state: &mut State, has_succeeded: bool) {
        if let Some(frame) = self.frames.pop().filter(|_| !has_succeeded) {
            state.rollback(frame.ledger);
            self.trail.revert(frame.trail);
        }
    }

    /// A query has no records, and so no limit to them.
    fn record(&mut self, child: Child) -> Outcome {
        let fits = matches!(self.target, Target::Read(_)) || self.trail.add_child(child);
        ensure(fits, Status::MaxChildRecordsExceeded)
    }

    fn call_system(
        &mut self,
        machine: &mut Machine,
        call: &SystemCall,
        outcome: &mut CallOutcome,
    ) -> Outcome {
        self.refusal.map_or(Ok(()), Err)?;
        let reply = if call.is_static {
            self.host.answer(machine.db_mut().0, call)
        } else {
            answer_with_balances(machine, self.host, call, self.deposit)
        };
        reply.child.map_or(Ok(()), |child| self.record(child))?;
        let (result, output) = match reply.ending {
            Ending::Return(output) => (InstructionResult::Return, output),
            Ending::Revert(output) => (InstructionResult::Revert, output),
            Ending::Halt(status) => return Err(status),
        };
        ensure(
            outcome.result.gas.record_regular_cost(reply.gas_used),
            Status::InsufficientGas,
        )?;
        for log in reply.logs {
            machine.journal_mut().log(log);
        }
        outcome.result.result = result;
        outcome.result.output = output.into();
        Ok(())
    }

    /// `None` if the EVM is to make the call itself.
    fn intercept(
        &mut self,
        machine: &mut Machine,
        call: &CallInputs,
        is_from_library: bool,
    ) -> Outcome<Option<CallOutcome>> {
        let (state, address) = (&*machine.db_ref().0, call.bytecode_address.into());
        let selector = call.input.as_bytes(machine).first_chunk().copied();
        let Some(callee) = system_callee(state, &address, selector) else {
            if call.transfers_value() {
                admit_payment(state, &address)?;
                self.trail.payments.push(Payment {
                    from: call.caller.into(),
                    to: call.target_address.into(),
                    is_from_library,
                });
            }
            return Ok(None);
        };
        let system_call = SystemCall {
            callee,
            caller: call.caller.into(),
            input: &call.input.bytes(machine),
            gas: call.gas_limit,
            has_value: call.transfers_value(),
            is_static: call.is_static,
            is_delegated: is_delegated(call),
            is_from_library,
        };
        let mut outcome = halted(call);
        outcome.result.gas.erase_cost(call.gas_limit);
        // The EVM makes no frame for this call, so nothing else would take back the HBAR it moved.
        let checkpoint = machine.journal_mut().checkpoint();
        let ended = self.call_system(machine, &system_call, &mut outcome);
        if outcome.result.is_ok() {
            machine.journal_mut().checkpoint_commit();
        } else {
            machine.journal_mut().checkpoint_revert(checkpoint);
        }
        ended.map(|()| Some(outcome))
    }
}

fn is_delegated(call: &CallInputs) -> bool {
    matches!(call.scheme, CallScheme::DelegateCall | CallScheme::CallCode)
}

/// With all of its gas spent.
fn halted(call: &CallInputs) -> CallOutcome {
    CallOutcome::new_oog(
        call.gas_limit,
        call.return_memory_offset.clone(),
        call.reservoir,
    )
}

fn admit_payment(state: &State, receiver: &Address) -> Outcome {
    let Some(num) = long_zero_num(receiver) else {
        return Ok(());
    };
    ensure(!RESERVED.contains(&num), Status::InvalidContractId)?;
    // Any other unknown address becomes a hollow account, but an entity number cannot.
    ensure(
        state.evm_account(receiver).is_some(),
        Status::InvalidAliasKey,
    )
}

fn system_callee(state: &State, address: &Address, selector: Option<[u8; 4]>) -> Option<Callee> {
    state.system_callee(address).or_else(|| {
        selector.filter(|it| AccountFacade::AccountFacadeCalls::valid_selector(*it))?;
        let account = state.evm_account(address)?;
        (!account.is_contract).then_some(Callee::Account(account.num))
    })
}

impl<'w> Inspector<Machine<'w>> for Rules<'_> {
    fn call(&mut self, machine: &mut Machine<'w>, call: &mut CallInputs) -> Option<CallOutcome> {
        let is_outermost = self.frames.is_empty();
        let is_from_library = self.frames.last().is_some_and(|it| it.is_delegated);
        self.enter(machine.db_ref().0, is_delegated(call), None);
        call.is_static |= matches!(self.target, Target::Read(_));
        self.intercept(machine, call, is_from_library)
            .unwrap_or_else(|status| {
                // A contract that caught an unsupported call would report a failure that Hedera
                // might not have. Hedera itself lets none catch a lack of records.
                let is_fatal = matches!(
                    status,
                    Status::NotSupported | Status::MaxChildRecordsExceeded
                );
                if is_outermost || is_fatal {
                    self.refusal.get_or_insert(status);
                }
                Some(halted(call))
            })
    }

    fn call_end(&mut self, machine: &mut Machine<'w>, _: &CallInputs, outcome: &mut CallOutcome) {
        self.leave(machine.db_mut().0, outcome.result.is_ok());
    }

    fn create(
        &mut self,
        machine: &mut Machine<'w>,
        create: &mut CreateInputs,
    ) -> Option<CreateOutcome> {
        if let (true, Target::Create(address)) = (self.frames.is_empty(), self.target) {
            create.set_scheme(CreateScheme::Custom {
                address: address.into(),
            });
        }
        let creation = (create.caller().into(), create.init_code().clone());
        self.enter(machine.db_ref().0, false, Some(creation));
        None
    }

    /// A constructor may associate its contract with a token, so the account must be there first.
    fn initialize_interp(&mut self, interpreter: &mut Interpreter, machine: &mut Machine<'w>) {
        let Some((parent, initcode)) = self.frames.last_mut().and_then(|it| it.creation.take())
        else {
            return;
        };
        let address = interpreter.input.target_address.into();
        self.trail.creations.push(Creation { address, initcode });
        // The transaction's own contract has its account already.
        if self.frames.len() > 1
            && let Err(status) = (self.host)
                .add_contract(machine.db_mut().0, address, parent)
                .and_then(|child| self.record(child))
        {
            self.refusal.get_or_insert(status);
        }
    }

    fn create_end(
        &mut self,
        machine: &mut Machine<'w>,
        _: &CreateInputs,
        outcome: &mut CreateOutcome,
    ) {
        // A creation that could not start for its maker's nonce succeeds without an address.
        let has_succeeded = outcome.result.is_ok() && outcome.address.is_some();
        self.leave(machine.db_mut().0, has_succeeded);
    }
}
