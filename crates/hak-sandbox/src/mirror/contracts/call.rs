//! `POST contracts/call`: runs a call or a deployment, free and without keeping what it does.

use alloy_sol_types::{Revert, SolError};
use serde_json::{Map, Value, json};

use crate::evm::{self, Execution, MAX_GAS, Message, Target};
use crate::handling::Signatures;
use crate::ledger::account::Account;
use crate::ledger::ids::{Address, long_zero_address};
use crate::ledger::time::Nanos;
use crate::ledger::{Status, TREASURY, keys};
use crate::mirror::request::{self, Request};
use crate::mirror::{Answer, Refusal, render};
use crate::services::contract::Services;
use crate::store::State;

/// The names of the newest block. Any other asks for a past state.
const PRESENT: [&str; 4] = ["latest", "pending", "safe", "finalized"];

struct Fields(Map<String, Value>);

impl Fields {
    /// `None` for a field that is absent, null or empty. SDKs send numbers as strings too.
    fn get<T>(&self, name: &str, parse: impl FnOnce(&str) -> Option<T>) -> Answer<Option<T>> {
        let text = match self.0.get(name) {
            None | Some(Value::Null) => return Ok(None),
            Some(Value::String(text)) if text.is_empty() => return Ok(None),
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
        };
        parse(&text)
            .map(Some)
            .ok_or_else(|| Refusal::bad_request(format!("{name} field is invalid")))
    }
}

pub(super) fn simulate(request: &mut Request) -> Answer {
    let unreadable = |error: serde_json::Error| {
        Refusal::bad_request("Unable to parse JSON").with_detail(error.to_string())
    };
    let fields = Fields(serde_json::from_slice(request.body).map_err(unreadable)?);
    fields
        .get("block", |block| {
            PRESENT.iter().find(|name| name.eq_ignore_ascii_case(block))
        })
        .map_err(|refusal| refusal.with_detail("The sandbox does not keep past states"))?;
    let input = fields
        .get("data", |text| {
            hex::decode(text.strip_prefix("0x").unwrap_or(text)).ok()
        })?
        .unwrap_or_default();
    let tinybars = fields
        .get("value", request::number)?
        .unwrap_or(0)
        .unsigned_abs();
    let gas = fields.get("gas", |text| {
        text.parse()
            .ok()
            .filter(|gas| (evm::intrinsic_gas(&[])..=MAX_GAS).contains(gas))
    })?;
    let wants_estimate = fields
        .get("estimate", |text| text.parse().ok())?
        .unwrap_or(false);

    let address = |name| {
        Ok::<_, Refusal>(
            fields
                .get(name, request::address)?
                .map(|address| request.state.evm_spelling(address)),
        )
    };
    let (from, to) = (address("from")?, address("to")?);
    // EVM tools send the zero address when they mean no sender.
    let from = from.filter(|from| *from != Address::default());
    if from.is_some_and(|from| request.state.evm_account(&from).is_none()) {
        return Err(failure(Status::PayerAccountNotFound, &[]));
    }
    if from.is_none() && tinybars > 0 {
        return Err(Refusal::bad_request(
            "from field must not be empty when value is given",
        ));
    }
    let target = match to {
        Some(to) => Target::Call(to),
        None if input.is_empty() || tinybars > 0 => {
            return Err(Refusal::bad_request("to field must not be empty"));
        }
        None => {
            let account = Account {
                ethereum_nonce: 0,
                ..Account::of_contract(request.state.new_entity(), request.now)
            };
            request.state.add_account(&account);
            Target::Create(account.evm_address())
        }
    };

    let message = Message {
        sender: from.unwrap_or(long_zero_address(TREASURY)),
        target,
        input: &input,
        tinybars,
        gas: gas.unwrap_or(MAX_GAS),
        deposit: 0,
    };
    let execution = rehearse(request.state, request.now, message);
    if let Err(status) = execution.outcome {
        let children = execution.trail.following.iter();
        let failed = children
            .filter_map(|child| child.draft.failure)
            .filter(|status| *status != Status::RevertedSuccess);
        let refusal = failure(status, &execution.output);
        return Err(failed.fold(refusal, |refusal, child| refusal.and(child.as_str_name())));
    }
    if tinybars == 0 && to.is_some_and(|to| request.state.entity_at(&to).is_none()) {
        return Err(failure(Status::InvalidContractId, &[]));
    }
    let result = if wants_estimate {
        format!(
            "{:#x}",
            least_gas(request.state, request.now, message, execution.gas_used)
        )
    } else {
        render::hex(&execution.output)
    };
    Ok(json!({ "result": result }))
}

/// Runs a message as if its sender had signed it.
fn rehearse(state: &mut State, now: Nanos, message: Message) -> Execution {
    let key = state.evm_account(&message.sender).and_then(|it| it.key);
    let signatures = &Signatures::trusting(key.iter().flat_map(keys::leaves));
    state.rehearse(|state| evm::run(state, &Services { now, signatures }, now, message))
}

/// Within about 3%. A call can need more gas than it uses, for refunds come only at its end and
/// each inner call holds a share back.
fn least_gas(state: &mut State, now: Nanos, message: Message, used: u64) -> u64 {
    let (mut too_little, mut enough) = (used - 1, message.gas);
    let mut gas = used;
    while enough - too_little > enough / 32 {
        match rehearse(state, now, Message { gas, ..message }).outcome {
            Ok(()) => enough = gas,
            Err(_) => too_little = gas,
        }
        gas = too_little.midpoint(enough).min(too_little * 2);
    }
    enough
}

fn failure(status: Status, output: &[u8]) -> Refusal {
    if status == Status::NotSupported {
        return Refusal::new(501, status.as_str_name())
            .with_detail("The sandbox lacks this function of a system contract");
    }
    let reason = Revert::abi_decode(output)
        .map(|revert| revert.reason)
        .unwrap_or_default();
    Refusal::bad_request(status.as_str_name())
        .with_detail(reason)
        .with("data", render::hex(output))
}
