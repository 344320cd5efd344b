//! The operations in which one role's key flips one flag: delete, pause, freeze and KYC.

use super::roles::Role;
use super::{names_token, save};
use crate::handling::{Operation, Signers, Tx};
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::token::{HOLDINGS, Holding, Token};
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::store::State;

macro_rules! token_switches {
    ($($body:ident: $role:ident sets $flag:ident = $value:literal;)+) => {$(
        impl Operation for pb::$body {
            fn check(&self) -> Outcome {
                names_token(&self.token)
            }

            fn subject(&self, _: &State) -> Option<Num> {
                self.token.num()
            }

            fn signers(&self, signers: &mut Signers) -> Outcome {
                Role::$role.signs(signers, &self.token)
            }

            fn apply(&self, tx: &mut Tx) -> Outcome {
                let token = switchable_token(tx.state, &self.token, Role::$role)?;
                save(tx, Token { $flag: $value, ..token });
                Ok(())
            }
        }
    )+};
}

token_switches! {
    TokenDeleteTransactionBody: Admin sets deleted = true;
    TokenPauseTransactionBody: Pause sets paused = true;
    TokenUnpauseTransactionBody: Pause sets paused = false;
}

macro_rules! holding_switches {
    ($($body:ident: $role:ident sets $flag:ident = $value:literal;)+) => {$(
        impl Operation for pb::$body {
            fn check(&self) -> Outcome {
                names_token(&self.token)?;
                ensure(self.account.is_some(), Status::InvalidAccountId)
            }

            fn subject(&self, state: &State) -> Option<Num> {
                Some(state.find_account(&self.account)?.num)
            }

            fn signers(&self, signers: &mut Signers) -> Outcome {
                Role::$role.signs(signers, &self.token)
            }

            fn apply(&self, tx: &mut Tx) -> Outcome {
                let (key, holding) = switchable_holding(tx.state, &self.account, &self.token, Role::$role)?;
                tx.state.put(HOLDINGS, key, &Holding { $flag: $value, ..holding });
                Ok(())
            }
        }
    )+};
}

holding_switches! {
    TokenFreezeAccountTransactionBody: Freeze sets frozen = true;
    TokenUnfreezeAccountTransactionBody: Freeze sets frozen = false;
    TokenGrantKycTransactionBody: Kyc sets kyc_granted = true;
    TokenRevokeKycTransactionBody: Kyc sets kyc_granted = false;
}

/// A pause stops every role but its own.
fn switchable_token(state: &State, id: &Option<pb::TokenId>, role: Role) -> Outcome<Token> {
    let token = state.live_token(id)?;
    ensure(!token.paused || role == Role::Pause, Status::TokenIsPaused)?;
    role.ensure_on(&token)?;
    Ok(token)
}

/// So does a freeze.
fn switchable_holding(
    state: &State,
    account: &Option<pb::AccountId>,
    token: &Option<pb::TokenId>,
    role: Role,
) -> Outcome<((Num, Num), Holding)> {
    let token = switchable_token(state, token, role)?.num;
    let account = state.live_account(account, Status::InvalidAccountId)?.num;
    let holding = state.holding(account, token)?;
    ensure(
        !holding.frozen || role == Role::Freeze,
        Status::AccountFrozenForToken,
    )?;
    Ok(((account, token), holding))
}
