//! Contracts. The body bounds only the HBAR that is sent and the gas.

use alloy_sol_types::{SolCall, sol};

use super::Reader;
use crate::effects::{AdminAct, Asset, Effect, EffectKind, Party, Quantity, Role, Subject};
use crate::wire::pb;
use crate::{Address, EntityId, FunctionCall};

const SCHEDULE_SERVICE: u32 = 0x16b;

sol! {
    function signSchedule();
    function authorizeSchedule(address schedule);
}

/// The schedule that a call signs, if no contract's own code answers it.
fn signed_schedule(called: Address, data: &[u8]) -> Option<EntityId> {
    if called != EntityId::from_num(SCHEDULE_SERVICE).into() {
        return called
            .id()
            .filter(|_| data.starts_with(&signScheduleCall::SELECTOR));
    }
    let schedule = authorizeScheduleCall::abi_decode(data).ok()?.schedule;
    Address::from_evm(schedule.into_array()).id()
}

impl Reader<'_> {
    pub(super) fn call(&mut self, call: &pb::ContractCallTransactionBody) -> Option<()> {
        self.frame.gas = call.gas.unsigned_abs().into();
        let (contract, evm_address) = self.contract(call.contract_id.as_ref()?)?;
        let (data, facts) = (&call.function_parameters[..], self.facts);
        let value = call.amount.unsigned_abs().into();
        if let Some(described) = contract.id().and_then(|id| facts.contracts.get(id))
            && let Some(terms) = self.terms(described, evm_address, data, value)
        {
            self.push_call(contract, data, !terms.is_opaque);
            self.keep_terms(described, terms, value);
            return Some(());
        }

        let is_named = |named: &Address| {
            *named == contract || Some(*named) == evm_address.map(Address::from_evm)
        };
        let is_trusted = self.facts.trusted.iter().any(is_named);
        let promise = self.promise(contract, evm_address, data);
        let is_believed = is_trusted && promise.as_ref().is_some_and(|promise| promise.is_certain);

        self.push_call(contract, data, is_believed);
        if call.amount != 0 {
            // A call can pay a plain account too.
            let to = self.resolved(Party::Account(contract));
            let sent = Effect::flow(EffectKind::Transfer, Asset::Hbar, Quantity::Exact(value));
            self.push(sent.between(self.frame.payer, to));
        }
        if let Some(promise) = promise {
            self.keep(promise, is_believed);
        }
        match signed_schedule(contract, data).filter(|_| evm_address.is_none()) {
            Some(schedule) => self.sign_schedule(&pb::ScheduleSignTransactionBody {
                schedule_id: Some(schedule.into()),
            }),
            None => Some(()),
        }
    }

    fn push_call(&mut self, contract: Address, data: &[u8], is_bounded: bool) {
        let (facts, selector) = (self.facts, data.first_chunk().copied());
        let signature = |selector| facts.signature(contract, selector);
        let function =
            FunctionCall::read(data, &|it| Some(signature(it)?.0), &|it| facts.known_id(it));
        let function = function.map(|function| FunctionCall {
            named_by_agent: selector.and_then(signature).is_some_and(|it| it.1),
            ..function
        });
        self.push(Effect {
            selector,
            function: function.map(Box::new),
            quantity: (!is_bounded).then_some(Quantity::Unbounded),
            ..Effect::on(EffectKind::Call, Subject::Contract(Some(contract)))
        });
    }

    pub(super) fn create_contract(
        &mut self,
        create: &pb::ContractCreateTransactionBody,
    ) -> Option<()> {
        use pb::contract_create_transaction_body::StakedId;
        self.frame.gas = create.gas.unsigned_abs().into();
        let contract = Subject::Contract(None);
        self.push(Effect::on(EffectKind::Create, contract));
        self.code("runs a new contract's constructor");
        self.fund(contract, create.initial_balance.unsigned_abs().into());
        self.grant_key(Role::AdminKey, contract, &create.admin_key);
        if let Some(StakedId::StakedAccountId(staked)) = &create.staked_id {
            self.grant_account(Role::StakingRewards, contract, Some(staked))?;
        }
        self.hooks(&create.hook_creation_details, &[]);
        self.grant_account(
            Role::AutoRenewAccount,
            contract,
            create.auto_renew_account_id.as_ref(),
        )
    }

    pub(super) fn update_contract(
        &mut self,
        update: &pb::ContractUpdateTransactionBody,
    ) -> Option<()> {
        use pb::contract_update_transaction_body::StakedId;
        let contract = Subject::Contract(Some(self.contract(update.contract_id.as_ref()?)?.0));
        let stakes = update.staked_id.is_some() || update.decline_reward.is_some();
        let acts = [AdminAct::Update]
            .into_iter()
            .chain(stakes.then_some(AdminAct::Staking));
        self.change(acts, "changes the settings of", contract);
        self.grant_key(Role::AdminKey, contract, &update.admin_key);
        if let Some(StakedId::StakedAccountId(staked)) = &update.staked_id {
            self.grant_account(Role::StakingRewards, contract, Some(staked))?;
        }
        self.hooks(&update.hook_creation_details, &[]);
        self.grant_account(
            Role::AutoRenewAccount,
            contract,
            update.auto_renew_account_id.as_ref(),
        )
    }

    pub(super) fn delete_contract(
        &mut self,
        delete: &pb::ContractDeleteTransactionBody,
    ) -> Option<()> {
        use pb::contract_delete_transaction_body::Obtainers;
        let (contract, _) = self.contract(delete.contract_id.as_ref()?)?;
        let heir = match delete.obtainers.as_ref()? {
            Obtainers::TransferAccountId(account) => self.account(&Some(account.clone()))?,
            Obtainers::TransferContractId(heir) => Party::Account(self.contract(heir)?.0),
        };
        self.delete(Subject::Contract(Some(contract)));
        self.push(
            Effect::flow(EffectKind::Sweep, Asset::Hbar, Quantity::Unbounded)
                .between(Party::Account(contract), heir),
        );
        Some(())
    }

    pub(super) fn ethereum(&mut self, ethereum: &pb::EthereumTransactionBody) -> Option<()> {
        self.frame.allowance = ethereum.max_gas_allowance.unsigned_abs().into();
        self.code("relays an Ethereum transaction");
        Some(())
    }
}
