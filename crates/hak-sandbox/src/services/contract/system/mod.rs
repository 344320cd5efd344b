//! Hedera's system contracts. Each function that writes builds an ordinary transaction's body and
//! hands it to the service that owns it, so the rules are those of that transaction.

mod accounts;
mod approvals;
mod call;
mod schedules;
mod token_facade;
mod token_info;
mod token_service;
mod transfers;
mod utilities;

use super::child::add_child;
use crate::evm::{Callee, Host, Reply, SystemCall};
use crate::handling::{Child, Signatures};
use crate::ledger::ids::{Address, Num};
use crate::ledger::time::Nanos;
use crate::ledger::{Outcome, Status};
use crate::store::State;
use call::{Answer, Call, Stop};

const TOKEN_SERVICE: Num = 0x167;
const EXCHANGE_RATE: Num = 0x168;
const RANDOM_SEED: Num = 0x169;
const ACCOUNT_SERVICE: Num = 0x16a;
const SCHEDULE_SERVICE: Num = 0x16b;

/// The services, as one transaction's or query's EVM reaches them.
pub(crate) struct Services<'a> {
    pub now: Nanos,
    /// They count only when the payer itself signs a schedule.
    pub signatures: &'a Signatures,
}

impl Host for Services<'_> {
    fn add_contract(&self, state: &mut State, address: Address, parent: Address) -> Outcome<Child> {
        add_child(state, address, &parent, self.now)
    }

    fn answer(&self, state: &mut State, request: &SystemCall) -> Reply {
        let service = match request.callee {
            Callee::Service(num) => num,
            Callee::Token(_) => TOKEN_SERVICE,
            Callee::Account(_) => ACCOUNT_SERVICE,
            Callee::Schedule(_) => SCHEDULE_SERVICE,
        };
        let mut call = Call::new(state, request, self.now);
        let answer = self.route(&mut call);
        call.reply(service, answer)
    }
}

impl Services<'_> {
    fn route(&self, call: &mut Call) -> Answer {
        match call.request.callee {
            Callee::Token(num) => token_facade::answer(call, num),
            Callee::Account(num) => accounts::answer_at(call, num),
            Callee::Schedule(num) => schedules::answer_at(call, num, self.signatures),
            Callee::Service(TOKEN_SERVICE) => token_service::answer(call),
            Callee::Service(EXCHANGE_RATE) => utilities::exchange(call),
            Callee::Service(RANDOM_SEED) => utilities::random_seed(call),
            Callee::Service(ACCOUNT_SERVICE) => accounts::answer(call),
            Callee::Service(SCHEDULE_SERVICE) => schedules::answer(call, self.signatures),
            Callee::Service(_) => Err(Stop::Halt(Status::NotSupported)),
        }
    }
}
