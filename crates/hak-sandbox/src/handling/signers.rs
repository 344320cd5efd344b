use super::signatures::Signatures;
use crate::ledger::account::Account;
use crate::ledger::ids::{Address, Num};
use crate::ledger::keys;
use crate::ledger::time::Nanos;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::store::State;

/// Collects who must sign a transaction besides its payer.
pub(crate) struct Signers<'a> {
    pub state: &'a State,
    pub payer: Num,
    pub now: Nanos,
    pub required: Vec<Signer>,
}

pub(crate) enum Signer {
    Key(pb::Key),
    /// Whoever holds the key behind an EVM address.
    Address(Address),
}

impl Signer {
    pub(crate) fn of(account: &Account) -> Self {
        account
            .key
            .clone()
            .map_or_else(|| Self::Address(account.evm_address()), Self::Key)
    }

    pub(crate) fn has_signed(&self, signatures: &Signatures) -> bool {
        match self {
            Self::Key(key) => signatures.satisfy(key),
            Self::Address(address) => signatures.key_of_address(address).is_some(),
        }
    }
}

impl<'a> Signers<'a> {
    pub(crate) fn new(state: &'a State, payer: Num, now: Nanos) -> Self {
        Self {
            state,
            payer,
            now,
            required: Vec::new(),
        }
    }

    /// Requires a key, if there is one.
    pub(crate) fn key(&mut self, key: &Option<pb::Key>) {
        self.required.extend(
            key.clone()
                .filter(|key| !keys::is_empty(key))
                .map(Signer::Key),
        );
    }

    /// Requires an account's key. One that does not exist, or has no key at all, is `missing`.
    pub(crate) fn account(&mut self, id: &Option<pb::AccountId>, missing: Status) -> Outcome {
        let account = self.state.find_account(id).ok_or(missing)?;
        ensure(!account.key.as_ref().is_some_and(keys::is_empty), missing)?;
        self.owner_of(&account);
        Ok(())
    }

    /// Requires an account's key if it asks to sign for what it receives.
    pub(crate) fn receiver(&mut self, id: &Option<pb::AccountId>, missing: Status) -> Outcome {
        let account = self.state.find_account(id).ok_or(missing)?;
        if account.receiver_sig_required {
            self.owner_of(&account);
        }
        Ok(())
    }

    pub(crate) fn owner_of(&mut self, account: &Account) {
        if account.num != self.payer {
            self.required.push(Signer::of(account));
        }
    }
}
