use super::execute::{check_gas, summary};
use super::{Services, callee};
use crate::evm::{self, MAX_GAS, Message, Target};
use crate::handling::{Asked, Question, Signatures};
use crate::ledger::contract::{SLOTS, Word};
use crate::ledger::ids::id;
use crate::ledger::time::at_second;
use crate::ledger::{LEDGER_ID, Outcome, Status, ensure};
use crate::pb;
use crate::pricing::Price;
use crate::services::crypto::token_relationships;
use crate::store::State;

/// A slot's key and its value.
const SLOT_BYTES: usize = 2 * size_of::<Word>();

impl Question for pb::ContractCallLocalQuery {
    type Answer = pb::ContractCallLocalResponse;

    /// A query is paid for in advance, so all the gas offered is charged.
    fn price(&self, _: &State) -> Price {
        let gas = self.gas.clamp(0, MAX_GAS.cast_signed());
        Price::milli_usd(1).plus(Price::GAS.times(gas))
    }

    fn validate(&self, asked: &mut Asked) -> Outcome {
        ensure(self.gas >= 0, Status::ContractNegativeGas)?;
        let address = callee(asked.state, &self.contract_id)?;
        let exists = asked.state.find_contract(&self.contract_id).is_some()
            || asked.state.system_callee(&address).is_some();
        ensure(exists, Status::InvalidContractId)?;
        check_gas(self.gas, evm::intrinsic_gas(&self.function_parameters))
    }

    fn answer(&self, asked: &mut Asked) -> Outcome<Self::Answer> {
        self.validate(asked)?;
        let sender = self.sender_id.clone().or(asked.payer.map(id));
        let address = callee(asked.state, &self.contract_id)?;
        let message = Message {
            sender: asked
                .state
                .live_account(&sender, Status::InvalidAccountId)?
                .evm_address(),
            target: Target::Read(address),
            input: &self.function_parameters,
            tinybars: 0,
            gas: self.gas.unsigned_abs(),
            deposit: 0,
        };
        let services = Services {
            now: asked.now,
            signatures: &Signatures::default(),
        };
        let execution = evm::run(asked.state, &services, asked.now, message);
        let status = execution.outcome.err().unwrap_or(Status::Ok);
        let contract_id = asked
            .state
            .find_contract(&self.contract_id)
            .map(|contract| contract.num)
            .or_else(|| asked.state.entity_at(&address))
            .map(id);
        Ok(Self::Answer {
            header: Some(pb::ResponseHeader {
                node_transaction_precheck_code: status.into(),
                ..Default::default()
            }),
            function_result: Some(pb::ContractFunctionResult {
                contract_id,
                ..summary(&execution)
            }),
        })
    }
}

impl Question for pb::ContractGetInfoQuery {
    type Answer = pb::ContractGetInfoResponse;

    #[expect(
        deprecated,
        reason = "nodes still list token balances, and SDKs still read them"
    )]
    fn answer(&self, asked: &mut Asked) -> Outcome<Self::Answer> {
        let (account, contract) = asked.state.contract(&self.contract_id)?;
        let info = pb::contract_get_info_response::ContractInfo {
            contract_id: id(account.num),
            account_id: id(account.num),
            contract_account_id: hex::encode(account.evm_address()),
            expiration_time: Some(at_second(account.expiry)),
            auto_renew_period: Some(pb::Duration {
                seconds: account.auto_renew_period,
            }),
            auto_renew_account_id: contract.auto_renew_account.map(id),
            storage: (asked.state.under(SLOTS, account.num).count() * SLOT_BYTES) as i64,
            balance: account.balance.unsigned_abs(),
            deleted: account.deleted,
            token_relationships: token_relationships(asked.state, account.num),
            ledger_id: LEDGER_ID.to_vec(),
            max_automatic_token_associations: account.max_auto_associations,
            staking_info: Some(account.staking_info()),
            admin_key: account.key,
            memo: account.memo,
        };
        Ok(Self::Answer {
            header: None,
            contract_info: Some(info),
        })
    }
}

impl Question for pb::ContractGetBytecodeQuery {
    type Answer = pb::ContractGetBytecodeResponse;

    fn price(&self, _: &State) -> Price {
        Price::cents(5)
    }

    fn answer(&self, asked: &mut Asked) -> Outcome<Self::Answer> {
        let (account, contract) = asked.state.contract(&self.contract_id)?;
        ensure(!account.deleted, Status::ContractDeleted)?;
        Ok(Self::Answer {
            header: None,
            bytecode: contract.code,
        })
    }
}
