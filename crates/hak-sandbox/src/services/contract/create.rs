use super::execute::{check_gas, execute, outlay};
use super::{auto_renew_account, check_renewal_period, names_account};
use crate::evm::{self, Target};
use crate::handling::{Operation, Signers, Tx, rules};
use crate::ledger::account::Account;
use crate::ledger::contract::{CONTRACTS, Contract};
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::keys;
use crate::ledger::time::SECOND;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::pb::contract_create_transaction_body::{InitcodeSource, StakedId};
use crate::services::crypto::set_max_auto_associations;
use crate::services::crypto::staking::{NO_NODE, stake_to_account, stake_to_node};
use crate::store::State;

type Create = pb::ContractCreateTransactionBody;

/// What a creation costs on top of a call.
const CREATION_GAS: u64 = 32_000;

impl Operation for Create {
    fn check(&self) -> Outcome {
        ensure(self.hook_creation_details.is_empty(), Status::NotSupported)?;
        check_gas(self.gas, evm::intrinsic_gas(&[]) + CREATION_GAS)
    }

    fn payer_outlay(&self, _: Num, gas_price: i64) -> i64 {
        outlay(self.gas, gas_price, self.initial_balance)
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        signers.key(
            &Account {
                key: self.admin_key.clone(),
                ..Account::default()
            }
            .admin_key(),
        );
        if names_account(&self.auto_renew_account_id) {
            signers.account(&self.auto_renew_account_id, Status::InvalidAutorenewAccount)?;
        }
        Ok(())
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let account = new_account(self, tx)?;
        let mut contract = Contract {
            auto_renew_account: auto_renew_account(tx.state, &self.auto_renew_account_id)?,
            modified: tx.now,
            ..Contract::default()
        };
        let initcode = match &self.initcode_source {
            // Like a node, this ignores the constructor's parameters when the code is inline.
            Some(InitcodeSource::Initcode(code)) if !code.is_empty() => code.clone(),
            Some(InitcodeSource::FileId(file)) => {
                contract.file = file.num();
                [
                    code_in_file(tx.state, *file)?,
                    self.constructor_parameters.clone(),
                ]
                .concat()
            }
            Some(InitcodeSource::Initcode(_)) => return Err(Status::ContractBytecodeEmpty),
            None => return Err(Status::InvalidFileId),
        };
        tx.state.add_account(&account);
        tx.state.put(CONTRACTS, account.num, &contract);
        execute(
            tx,
            Target::Create(account.evm_address()),
            &initcode,
            self.initial_balance,
            self.gas,
        )
    }
}

fn new_account(create: &Create, tx: &mut Tx) -> Outcome<Account> {
    let auto_renew_period = create.auto_renew_period.unwrap_or_default().seconds;
    check_renewal_period(auto_renew_period)?;
    ensure(create.initial_balance >= 0, Status::ContractNegativeValue)?;
    rules::memo(&create.memo)?;

    let mut account = Account {
        memo: create.memo.clone(),
        auto_renew_period,
        expiry: tx.now / SECOND + auto_renew_period,
        decline_reward: create.decline_reward,
        // To the EVM, an address with a nonce is taken.
        ethereum_nonce: 0,
        ..Account::of_contract(tx.create_entity(), tx.now)
    };
    if let Some(key) = create.admin_key.as_ref().filter(|key| !keys::is_empty(key)) {
        ensure(keys::is_valid(key), Status::SerializationFailed)?;
        account.key = Some(key.clone());
    }
    set_max_auto_associations(&mut account, create.max_automatic_token_associations)?;
    match &create.staked_id {
        Some(StakedId::StakedAccountId(target)) => {
            stake_to_account(tx.state, &mut account, target)?
        }
        Some(StakedId::StakedNodeId(NO_NODE)) => return Err(Status::InvalidStakingId),
        Some(StakedId::StakedNodeId(node)) => stake_to_node(tx.state, &mut account, *node, tx.now)?,
        None => {}
    }
    Ok(account)
}

/// A file holds code as hex text.
fn code_in_file(state: &State, file: pb::FileId) -> Outcome<Vec<u8>> {
    let text = state.live_file(&Some(file))?.contents;
    ensure(!text.is_empty(), Status::ContractFileEmpty)?;
    hex::decode(text.strip_prefix(b"0x").unwrap_or(&text)).or(Err(Status::ErrorDecodingBytestring))
}
