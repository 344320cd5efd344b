//! The ledger as the EVM sees it.

use std::convert::Infallible;
use std::ops::RangeInclusive;

use revm::Database;
use revm::bytecode::{Bytecode, opcode};
use revm::handler::MainnetContext;
use revm::primitives::{self, B256, U256};
use revm::state::AccountInfo;

use super::host::Callee;
use crate::ledger::account::Account;
use crate::ledger::contract::{CONTRACTS, SLOTS};
use crate::ledger::ids::{Address, Num, long_zero_num};
use crate::ledger::schedule::SCHEDULES;
use crate::ledger::token::TOKENS;
use crate::store::State;

/// The token, exchange rate, random number, account and schedule services, and hooks.
const SYSTEM_CONTRACTS: RangeInclusive<Num> = 0x167..=0x16d;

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

    /// A system contract, or a token or a schedule, whose calls Hedera passes on to one.
    pub(crate) fn system_callee(&self, address: &Address) -> Option<Callee> {
        let num = long_zero_num(address)?;
        if SYSTEM_CONTRACTS.contains(&num) {
            return Some(Callee::Service(num));
        }
        let token = self.get(TOKENS, num).map(|_| Callee::Token(num));
        token.or_else(|| self.get(SCHEDULES, num).map(|_| Callee::Schedule(num)))
    }

    /// The account, contract, token, schedule or system contract at an address.
    pub(crate) fn entity_at(&self, address: &Address) -> Option<Num> {
        let account = self.account_by_alias(address).map(|account| account.num);
        account.or_else(|| self.system_callee(address).and(long_zero_num(address)))
    }
}

pub(super) struct World<'a>(pub &'a mut State);

pub(super) type Machine<'a> = MainnetContext<World<'a>>;

impl Database for World<'_> {
    type Error = Infallible;

    fn basic(&mut self, address: primitives::Address) -> Result<Option<AccountInfo>, Infallible> {
        let Some(account) = self.0.evm_account(&address.into()) else {
            // A token or a schedule has code on Hedera, and Solidity looks for it before a call.
            let has_code = matches!(
                self.0.system_callee(&address.into()),
                Some(Callee::Token(_) | Callee::Schedule(_))
            );
            let stub =
                || AccountInfo::from_bytecode(Bytecode::new_legacy([opcode::INVALID].into()));
            return Ok(has_code.then(stub));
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
