//! The ledger as the EVM sees it.

use std::convert::Infallible;

use revm::Database;
use revm::bytecode::{Bytecode, opcode};
use revm::primitives::{self, B256, U256};
use revm::state::AccountInfo;

use crate::ledger::account::Account;
use crate::ledger::contract::{CONTRACTS, SLOTS};
use crate::ledger::ids::{Address, long_zero_num};
use crate::ledger::schedule::SCHEDULES;
use crate::ledger::token::TOKENS;
use crate::store::State;

impl State {
    /// The live account that the EVM knows by an address. One with an alias is known by that alone.
    pub(crate) fn evm_account(&self, address: &Address) -> Option<Account> {
        self.account_by_alias(address)
            .filter(|account| !account.deleted && account.evm_address() == *address)
    }

    /// The address that the EVM knows an account by, given either of its two.
    pub(crate) fn evm_spelling(&self, address: Address) -> Address {
        self.account_by_alias(&address)
            .map_or(address, |account| account.evm_address())
    }

    /// Hedera passes a call to a token or a schedule on to a system contract.
    pub(crate) fn is_system_proxy(&self, address: &Address) -> bool {
        long_zero_num(address).is_some_and(|num| {
            self.get(TOKENS, num).is_some() || self.get(SCHEDULES, num).is_some()
        })
    }
}

pub(super) struct World<'a>(pub &'a State);

impl Database for World<'_> {
    type Error = Infallible;

    fn basic(&mut self, address: primitives::Address) -> Result<Option<AccountInfo>, Infallible> {
        let Some(account) = self.0.evm_account(&address.into()) else {
            // A proxy has code on Hedera. Without any, Solidity would revert before making the
            // call that is refused as unsupported.
            let stub =
                || AccountInfo::from_bytecode(Bytecode::new_legacy([opcode::INVALID].into()));
            return Ok(self.0.is_system_proxy(&address.into()).then(stub));
        };
        let code = self.0.get(CONTRACTS, account.num).unwrap_or_default().code;
        let info = AccountInfo::default().with_code(Bytecode::new_legacy(code.into()));
        Ok(Some(
            info.with_balance(U256::from(account.balance.unsigned_abs()))
                .with_nonce(account.ethereum_nonce.unsigned_abs()),
        ))
    }

    /// Never needed, since `basic` brings the code.
    fn code_by_hash(&mut self, _: B256) -> Result<Bytecode, Infallible> {
        Ok(Bytecode::default())
    }

    fn storage(&mut self, address: primitives::Address, slot: U256) -> Result<U256, Infallible> {
        let slot = self
            .0
            .evm_account(&address.into())
            .and_then(|account| self.0.get(SLOTS, (account.num, slot.to_be_bytes())));
        Ok(slot
            .and_then(|slot| U256::try_from_be_slice(&slot.value))
            .unwrap_or_default())
    }

    fn block_hash(&mut self, number: u64) -> Result<B256, Infallible> {
        Ok(self
            .0
            .block_hash(number.cast_signed())
            .first_chunk()
            .map(B256::from)
            .unwrap_or_default())
    }
}
