use super::save;
use crate::handling::{Operation, Signers, Tx, rules};
use crate::ledger::ids::{EntityId, Num};
use crate::ledger::token::{HOLDERS, HOLDINGS, Holding, NFTS_BY_OWNER, Token};
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::store::State;

fn check(account: &Option<pb::AccountId>, tokens: &[pb::TokenId]) -> Outcome {
    ensure(account.is_some(), Status::InvalidAccountId)?;
    ensure(
        !tokens.contains(&pb::TokenId::default()),
        Status::InvalidTokenId,
    )?;
    rules::distinct(tokens, Status::TokenIdRepeatedInTokenList)
}

impl Operation for pb::TokenAssociateTransactionBody {
    fn check(&self) -> Outcome {
        check(&self.account, &self.tokens)
    }

    fn subject(&self, state: &State) -> Option<Num> {
        Some(state.find_account(&self.account)?.num)
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        signers.account(&self.account, Status::InvalidAccountId)
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let account = tx
            .state
            .live_account(&self.account, Status::InvalidAccountId)?
            .num;
        let tokens = self
            .tokens
            .iter()
            .map(|token| tx.state.usable_token(&Some(*token)));
        for token in tokens.collect::<Outcome<Vec<_>>>()? {
            ensure(
                tx.state.holding(account, token.num).is_err(),
                Status::TokenAlreadyAssociatedToAccount,
            )?;
            tx.state
                .add_holding(account, token.num, &token.new_holding(tx.now));
        }
        Ok(())
    }
}

impl Operation for pb::TokenDissociateTransactionBody {
    fn check(&self) -> Outcome {
        check(&self.account, &self.tokens)
    }

    fn subject(&self, state: &State) -> Option<Num> {
        Some(state.find_account(&self.account)?.num)
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        signers.account(&self.account, Status::InvalidAccountId)
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let mut account = tx
            .state
            .live_account(&self.account, Status::InvalidAccountId)?;
        for id in &self.tokens {
            let num = id.num().ok_or(Status::TokenNotAssociatedToAccount)?;
            let holding = tx.state.holding(account.num, num)?;
            let token = tx.state.token(&Some(*id))?;
            ensure(!token.paused, Status::TokenIsPaused)?;
            account.used_auto_associations -= i32::from(holding.automatic);
            if token.deleted {
                forfeit(tx, account.num, token, holding)?;
            } else {
                ensure(token.treasury != account.num, Status::AccountIsTreasury)?;
                ensure(!holding.frozen, Status::AccountFrozenForToken)?;
                let not_empty = if token.is_nft {
                    Status::AccountStillOwnsNfts
                } else {
                    Status::TransactionRequiresZeroTokenBalances
                };
                ensure(holding.balance == 0, not_empty)?;
            }
            tx.state.remove(HOLDINGS, (account.num, num));
            tx.state.remove(HOLDERS, (num, account.num));
        }
        tx.state.save_account(&account);
        Ok(())
    }
}

/// What an account still holds of a deleted token leaves the supply, frozen or not.
fn forfeit(tx: &mut Tx, account: Num, token: Token, holding: Holding) -> Outcome {
    let balance = holding.balance;
    tx.state.put(
        HOLDINGS,
        (account, token.num),
        &Holding {
            frozen: false,
            kyc_granted: true,
            ..holding
        },
    );
    if token.is_nft {
        for ((_, _, serial), ()) in tx
            .state
            .under(NFTS_BY_OWNER, (account, token.num))
            .collect::<Vec<_>>()
        {
            tx.move_nft(token.num, serial, Some(account), None)?;
        }
    } else {
        tx.adjust_token(account, token.num, -balance, Status::FailInvalid)?;
    }
    save(
        tx,
        Token {
            total_supply: token.total_supply - balance,
            ..token
        },
    );
    Ok(())
}
