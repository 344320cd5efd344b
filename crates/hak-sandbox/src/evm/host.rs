//! What the EVM asks of Hedera's services while it runs.

use revm::primitives::Log;

use crate::handling::Child;
use crate::ledger::ids::{Address, Num};
use crate::ledger::{Outcome, Status};
use crate::store::State;

/// The EVM undoes whatever these write if the frame that asked, or one around it, fails.
pub(crate) trait Host {
    /// Gives a contract that another is creating its account, before its constructor runs.
    fn add_contract(&self, state: &mut State, address: Address, parent: Address) -> Outcome<Child>;

    /// HBAR may move only as the reply's child record says.
    fn answer(&self, state: &mut State, call: &SystemCall) -> Reply;
}

/// An address that Hedera answers for itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Callee {
    Service(Num),
    Token(Num),
    Schedule(Num),
    Account(Num),
}

pub(crate) struct SystemCall<'a> {
    pub callee: Callee,
    pub caller: Address,
    pub input: &'a [u8],
    pub gas: u64,
    pub has_value: bool,
    pub is_static: bool,
    /// It is itself a `delegatecall` or `callcode`.
    pub is_delegated: bool,
    /// It comes from code that the caller runs by `delegatecall` or `callcode`.
    pub is_from_library: bool,
}

pub(crate) struct Reply {
    pub ending: Ending,
    pub gas_used: u64,
    pub logs: Vec<Log>,
    pub child: Option<Child>,
}

pub(crate) enum Ending {
    Return(Vec<u8>),
    Revert(Vec<u8>),
    /// Uses up the call's gas.
    Halt(Status),
}
