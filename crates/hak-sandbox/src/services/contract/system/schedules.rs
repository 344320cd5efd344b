//! Signing a schedule, at the schedule service and at a schedule's own address.

use alloy_sol_types::{SolValue, sol};

use super::call::{Answer, Call, Stop, code};
use crate::handling::Signatures;
use crate::ledger::ids::{Num, id, long_zero_num};
use crate::pb::{self, transaction_body::Data};

sol! {
    interface Service {
        function authorizeSchedule(address schedule);
    }

    interface Facade {
        function signSchedule();
    }
}

pub(super) fn answer(call: &mut Call, signatures: &Signatures) -> Answer {
    let Service::ServiceCalls::authorizeSchedule(it) = call.function()?;
    let num = long_zero_num(it.schedule.as_slice()).unwrap_or_default();
    sign(call, num, signatures)
}

pub(super) fn answer_at(call: &mut Call, schedule: Num, signatures: &Signatures) -> Answer {
    let Facade::FacadeCalls::signSchedule(_) = call.function()?;
    sign(call, schedule, signatures)
}

/// A contract signs with its contract keys, and an account with the transaction's signatures.
fn sign(call: &mut Call, schedule: Num, signatures: &Signatures) -> Answer {
    let schedule_id = id(schedule);
    let found = call.state.schedule(&schedule_id, call.now);
    found.map_err(Stop::Refused)?;
    let data = Data::ScheduleSign(pb::ScheduleSignTransactionBody { schedule_id });
    let outcome = if call.caller.is_contract {
        call.dispatch(data)
    } else {
        call.dispatch_signed(data, signatures)
    };
    Ok(code(outcome?.map(drop)).abi_encode())
}
