//! One call to a system contract: its arguments, its authority, its gas and its child record.

use alloy_primitives::{Address, Log, U256};
use alloy_sol_types::{SolEvent, SolInterface, SolValue};

use crate::evm::{Ending, Reply, SystemCall};
use crate::handling::{Child, Draft, Signatures, Signer, Signers, Tx};
use crate::ledger::account::Account;
use crate::ledger::ids::{EntityId, Num, id, long_zero_address, long_zero_num};
use crate::ledger::time::Nanos;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb::{self, transaction_body::Data, transaction_record::Body};
use crate::pricing::{Surcharge, Tariff, VIEW_GAS, operation_gas, surcharge_gas};
use crate::services;
use crate::store::State;

/// Twice what the longest valid transfer takes. Nested lists can decode to far more than this.
const MAX_INPUT_BYTES: usize = 16 * 1024;

/// What a call returns.
pub(super) type Answer = Result<Vec<u8>, Stop>;

pub(super) enum Stop {
    /// A revert before any operation, with the status's name as its data.
    Refused(Status),
    /// A revert after a failed operation, with the status's number as its data.
    Failed(Status),
    Halt(Status),
}

/// For arguments that a node cannot read.
pub(super) const MALFORMED: Stop = Stop::Halt(Status::ContractExecutionException);
pub(super) const UNSUPPORTED: Stop = Stop::Halt(Status::NotSupported);

pub(super) struct Call<'a> {
    pub state: &'a mut State,
    pub request: &'a SystemCall<'a>,
    pub now: Nanos,
    pub caller: Account,
    pub gas_used: u64,
    /// Unless an operation replaces it, this is the record of a view.
    pub child: Option<Child>,
    logs: Vec<Log>,
}

impl<'a> Call<'a> {
    pub(super) fn new(state: &'a mut State, request: &'a SystemCall<'a>, now: Nanos) -> Self {
        let view = Child {
            data: Data::ContractCall(Default::default()),
            draft: Draft::default(),
        };
        Self {
            caller: state.evm_account(&request.caller).unwrap_or_default(),
            state,
            request,
            now,
            gas_used: VIEW_GAS,
            child: Some(view),
            logs: Vec::new(),
        }
    }

    pub(super) fn is_for<I: SolInterface>(&self) -> bool {
        let selector = self.request.input.first_chunk();
        selector.is_some_and(|selector| I::valid_selector(*selector))
    }

    /// The function called, of an interface that acts for its caller and so cannot be delegated to.
    pub(super) fn function<I: SolInterface>(&self) -> Result<I, Stop> {
        if self.request.is_delegated {
            return Err(MALFORMED);
        }
        self.decode()
    }

    pub(super) fn decode<I: SolInterface>(&self) -> Result<I, Stop> {
        if !self.is_for::<I>() {
            Err(UNSUPPORTED)
        } else if self.request.has_value {
            Err(Stop::Halt(Status::InvalidContractId))
        } else if self.request.gas < self.gas_used {
            Err(Stop::Halt(Status::InsufficientGas))
        } else if self.request.input.len() > MAX_INPUT_BYTES {
            Err(MALFORMED)
        } else {
            I::abi_decode_validate(self.request.input).or(Err(MALFORMED))
        }
    }

    /// The account that the EVM knows by an address, even a deleted one.
    pub(super) fn account(&self, address: Address) -> Option<Account> {
        self.state
            .account_by_alias(address.as_slice())
            .filter(|account| account.evm_address() == address.0.0)
    }

    /// The long-zero address of an account that has an alias names no account.
    pub(super) fn account_id(&self, address: Address) -> Option<pb::AccountId> {
        match (self.account(address), long_zero_num(address.as_slice())) {
            (Some(account), _) => id(account.num),
            (None, Some(_)) => id(0),
            (None, None) => Some(pb::AccountId {
                account: Some(pb::account_id::Account::Alias(address.to_vec())),
                ..Default::default()
            }),
        }
    }

    /// The zero address for no account.
    pub(super) fn address_of(&self, account: Option<Num>) -> Address {
        let address = long_zero_address(account.unwrap_or_default());
        self.state.evm_spelling(address).into()
    }

    /// What the caller signs with. The transaction's own signatures give a contract no power.
    pub(super) fn contract_keys(&self) -> Signatures {
        Signatures::default().with_contract(&self.caller, self.request.is_from_library)
    }

    pub(super) fn log(&mut self, token: Address, event: &impl SolEvent) {
        self.logs.push(Log {
            address: token,
            data: event.encode_log_data(),
        });
    }

    /// Carries out an operation with the caller as its payer, and charges its price as gas.
    pub(super) fn dispatch(&mut self, data: Data) -> Result<Outcome<pb::TransactionReceipt>, Stop> {
        self.dispatch_signed(data, &self.contract_keys())
    }

    pub(super) fn dispatch_signed(
        &mut self,
        data: Data,
        signatures: &Signatures,
    ) -> Result<Outcome<pb::TransactionReceipt>, Stop> {
        self.begin(&data)?;
        let body = pb::TransactionBody {
            data: Some(data.clone()),
            ..Default::default()
        };
        let operation = services::operation(&body).map_err(Stop::Halt)?;
        let (before, subject) = (self.state.savepoint(), operation.subject(self.state));
        let mut tx = Tx {
            tariff: Tariff::of(self.state).waived(),
            state: self.state,
            body: &body,
            signatures,
            payer: self.caller.num,
            now: self.now,
            draft: Draft::default(),
            draft_on_failure: Draft::default(),
            gas_fee: 0,
        };
        let outcome = operation.check().and_then(|()| {
            let mut signers = Signers::new(tx.state, tx.payer, tx.now);
            operation.signers(&mut signers)?;
            let has_signed =
                |signer: &Signer| signer.has_signed(signatures) || is_own_key(&self.caller, signer);
            ensure(
                signers.required.iter().all(has_signed),
                Status::InvalidFullPrefixSignatureForPrecompile,
            )?;
            operation.apply(&mut tx)
        });
        let mut draft = tx.draft;
        if let Err(status) = outcome {
            self.state.rollback(before);
            draft = failed(status);
        }
        let associations = draft.record.automatic_token_associations.len() as u64;
        self.gas_used += associations * surcharge_gas(Surcharge::Association)
            + draft.preceding.len() as u64 * surcharge_gas(Surcharge::NewAccount);
        let receipt = draft.receipt.clone();
        draft.subject = subject;
        self.child = Some(Child { data, draft });
        Ok(outcome.map(|()| receipt))
    }

    /// Records an operation as failed without trying it.
    pub(super) fn preempt(&mut self, data: Data, status: Status) -> Result<(), Stop> {
        self.begin(&data)?;
        let draft = failed(status);
        self.child = Some(Child { data, draft });
        Ok(())
    }

    fn begin(&mut self, data: &Data) -> Result<(), Stop> {
        ensure(
            !self.request.is_static,
            Status::LocalCallModificationException,
        )
        .map_err(Stop::Halt)?;
        self.gas_used = operation_gas(data, self.state);
        Ok(())
    }

    pub(super) fn reply(mut self, service: Num, answer: Answer) -> Reply {
        let (mut ending, mut failure) = match answer {
            Ok(output) => (Ending::Return(output), None),
            Err(Stop::Refused(status)) => {
                (Ending::Revert(status.as_str_name().into()), Some(status))
            }
            Err(Stop::Failed(status)) => {
                (Ending::Revert(code(Err(status)).abi_encode()), Some(status))
            }
            Err(Stop::Halt(status)) => {
                self.child = None;
                (Ending::Halt(status), None)
            }
        };
        if self.child.is_some() && self.gas_used > self.request.gas {
            failure = Some(Status::InsufficientGas);
            ending = Ending::Halt(Status::InsufficientGas);
        }
        if let Some(Child { data, draft }) = &mut self.child {
            let (gas, input) = (self.request.gas.cast_signed(), self.request.input);
            if let Data::ContractCall(view) = data {
                (view.contract_id, view.gas) = (id(service), gas);
                view.function_parameters = input.to_vec();
                draft.subject = Some(service);
            }
            draft.failure = failure.or(draft.failure);
            draft.record.body = Some(Body::ContractCallResult(pb::ContractFunctionResult {
                contract_id: id(service),
                sender_id: id(self.caller.num),
                contract_call_result: match &ending {
                    Ending::Return(output) | Ending::Revert(output) => output.clone(),
                    Ending::Halt(_) => Vec::new(),
                },
                error_message: (draft.failure)
                    .map_or_else(String::new, |status| status.as_str_name().to_owned()),
                gas_used: self.gas_used,
                gas,
                function_parameters: input.to_vec(),
                ..Default::default()
            }));
        }
        Reply {
            ending,
            gas_used: self.gas_used,
            logs: self.logs,
            child: self.child,
        }
    }
}

/// An account that calls directly has signed as the payer. A contract's admin has not.
fn is_own_key(caller: &Account, signer: &Signer) -> bool {
    !caller.is_contract && matches!(signer, Signer::Key(key) if caller.key.as_ref() == Some(key))
}

fn failed(status: Status) -> Draft {
    Draft {
        failure: Some(status),
        ..Draft::default()
    }
}

/// The response code that most functions return first.
pub(super) fn code(outcome: Outcome) -> i64 {
    i32::from(outcome.err().unwrap_or(Status::Success)).into()
}

pub(super) const SUCCESS: i64 = Status::Success as i64;

/// The answer of a function that returns only a response code.
pub(super) fn respond(call: &mut Call, data: Data) -> Answer {
    Ok(code(call.dispatch(data)?.map(drop)).abi_encode())
}

/// An address that is not long-zero names no token, as 0.0.0 does.
pub(super) fn token_id(address: Address) -> Option<pb::TokenId> {
    EntityId::of(long_zero_num(address.as_slice()).unwrap_or_default())
}

/// Hedera's amounts and serial numbers have 64 bits.
pub(super) fn narrow(number: U256) -> Result<i64, Stop> {
    number.try_into().or(Err(MALFORMED))
}
