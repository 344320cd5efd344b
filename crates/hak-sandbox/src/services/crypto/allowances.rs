use crate::handling::{Operation, Signers, Tx};
use crate::ledger::allowance::Allowance;
use crate::ledger::ids::Num;
use crate::ledger::token::{NFTS, Nft, Token};
use crate::ledger::{Outcome, Status, ensure};
use crate::pb;
use crate::store::State;

const MAX_PER_TRANSACTION: usize = 20;
const MAX_PER_ACCOUNT: usize = 100;

type Party = Option<pb::AccountId>;

impl Operation for pb::CryptoApproveAllowanceTransactionBody {
    fn check(&self) -> Outcome {
        let count =
            self.crypto_allowances.len() + self.token_allowances.len() + self.nft_allowances.len();
        ensure(count > 0, Status::EmptyAllowances)?;
        let hbar = self
            .crypto_allowances
            .iter()
            .map(|grant| (grant.amount, &grant.spender));
        let tokens = self
            .token_allowances
            .iter()
            .map(|grant| (grant.amount, &grant.spender));
        let nfts = self.nft_allowances.iter().map(|grant| (0, &grant.spender));
        for (amount, spender) in hbar.chain(tokens).chain(nfts) {
            ensure(amount >= 0, Status::NegativeAllowanceAmount)?;
            ensure(spender.is_some(), Status::InvalidAllowanceSpenderId)?;
        }
        Ok(())
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        let hbar = self.crypto_allowances.iter().map(|grant| &grant.owner);
        for owner in hbar.chain(self.token_allowances.iter().map(|grant| &grant.owner)) {
            require_owner(signers, owner)?;
        }
        for grant in &self.nft_allowances {
            if grant.delegating_spender.is_some() && grant.approved_for_all != Some(true) {
                signers.account(&grant.delegating_spender, Status::InvalidDelegatingSpender)?;
            } else {
                require_owner(signers, &grant.owner)?;
            }
        }
        Ok(())
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let serials: usize = self
            .nft_allowances
            .iter()
            .map(|grant| grant.serial_numbers.len().max(1))
            .sum();
        let count = self.crypto_allowances.len() + self.token_allowances.len() + serials;
        ensure(count <= MAX_PER_TRANSACTION, Status::MaxAllowancesExceeded)?;

        for grant in &self.crypto_allowances {
            approve_amount(tx, &grant.owner, &grant.spender, None, grant.amount)?;
        }
        for grant in &self.token_allowances {
            let token = tx.state.live_token(&grant.token_id)?;
            ensure(!token.is_nft, Status::NftInFungibleTokenAllowances)?;
            approve_amount(tx, &grant.owner, &grant.spender, Some(&token), grant.amount)?;
        }
        self.nft_allowances
            .iter()
            .try_for_each(|grant| approve_nfts(tx, grant))
    }
}

fn approve_amount(
    tx: &mut Tx,
    owner: &Party,
    spender: &Party,
    token: Option<&Token>,
    amount: i64,
) -> Outcome {
    let owner = owner_or_payer(tx, owner)?;
    let spender = spender_for(tx.state, spender, amount > 0)?;
    // As with an ERC-20, the owner of a fungible token may approve itself.
    ensure(
        spender != owner || token.is_some(),
        Status::SpenderAccountSameAsOwner,
    )?;
    if let Some(token) = token {
        ensure(
            token.max_supply.is_none_or(|max| amount <= max),
            Status::AmountExceedsTokenMaxSupply,
        )?;
        tx.state.holding(owner, token.num)?;
    }
    let allowance = Allowance {
        remaining: amount,
        granted: amount,
        since: tx.now,
    };
    tx.state
        .save_allowance(owner, spender, token.map(|token| token.num), &allowance);
    ensure(
        tx.state.count_allowances(owner) <= MAX_PER_ACCOUNT,
        Status::MaxAllowancesExceeded,
    )
}

fn approve_nfts(tx: &mut Tx, grant: &pb::NftAllowance) -> Outcome {
    let (token, owner) = collection_and_owner(tx, &grant.token_id, &grant.owner)?;
    let grants = grant.approved_for_all == Some(true) || !grant.serial_numbers.is_empty();
    let spender = spender_for(tx.state, &grant.spender, grants)?;
    ensure(spender != owner, Status::SpenderAccountSameAsOwner)?;

    let mut delegating_spender = None;
    if grant.delegating_spender.is_some() {
        ensure(
            grant.approved_for_all != Some(true),
            Status::DelegatingSpenderCannotGrantApproveForAll,
        )?;
        let operator = tx
            .state
            .usable_account(&grant.delegating_spender, Status::InvalidDelegatingSpender)?
            .num;
        ensure(
            tx.state.is_nft_operator(owner, operator, token),
            Status::DelegatingSpenderDoesNotHaveApproveForAll,
        )?;
        delegating_spender = Some(operator);
    } else if let Some(approved) = grant.approved_for_all {
        tx.state
            .set_nft_operator(owner, spender, token, approved.then_some(tx.now));
        ensure(
            tx.state.count_allowances(owner) <= MAX_PER_ACCOUNT,
            Status::MaxAllowancesExceeded,
        )?;
    }
    set_spender(
        tx,
        owner,
        token,
        &grant.serial_numbers,
        Some(spender),
        delegating_spender,
    )
}

impl Operation for pb::CryptoDeleteAllowanceTransactionBody {
    fn check(&self) -> Outcome {
        let names_serials = |removal: &pb::NftRemoveAllowance| !removal.serial_numbers.is_empty();
        ensure(
            !self.nft_allowances.is_empty() && self.nft_allowances.iter().all(names_serials),
            Status::EmptyAllowances,
        )
    }

    fn signers(&self, signers: &mut Signers) -> Outcome {
        self.nft_allowances
            .iter()
            .try_for_each(|removal| require_owner(signers, &removal.owner))
    }

    fn apply(&self, tx: &mut Tx) -> Outcome {
        let serials: usize = self
            .nft_allowances
            .iter()
            .map(|removal| removal.serial_numbers.len())
            .sum();
        ensure(
            serials <= MAX_PER_TRANSACTION,
            Status::MaxAllowancesExceeded,
        )?;
        for removal in &self.nft_allowances {
            let (token, owner) = collection_and_owner(tx, &removal.token_id, &removal.owner)?;
            set_spender(tx, owner, token, &removal.serial_numbers, None, None)?;
        }
        Ok(())
    }
}

fn require_owner(signers: &mut Signers, owner: &Party) -> Outcome {
    if owner.is_some() {
        signers.account(owner, Status::InvalidAllowanceOwnerId)
    } else {
        Ok(())
    }
}

fn owner_or_payer(tx: &Tx, owner: &Party) -> Outcome<Num> {
    if owner.is_none() {
        return Ok(tx.payer);
    }
    Ok(tx
        .state
        .usable_account(owner, Status::InvalidAllowanceOwnerId)?
        .num)
}

/// A deleted spender's allowance can still be revoked.
fn spender_for(state: &State, spender: &Party, grants: bool) -> Outcome<Num> {
    let spender = state
        .find_account(spender)
        .filter(|spender| !(grants && spender.deleted));
    Ok(spender.ok_or(Status::InvalidAllowanceSpenderId)?.num)
}

fn collection_and_owner(
    tx: &Tx,
    token: &Option<pb::TokenId>,
    owner: &Party,
) -> Outcome<(Num, Num)> {
    let token = tx.state.live_token(token)?;
    ensure(token.is_nft, Status::FungibleTokenInNftAllowances)?;
    let owner = owner_or_payer(tx, owner)?;
    tx.state.holding(owner, token.num)?;
    Ok((token.num, owner))
}

fn set_spender(
    tx: &mut Tx,
    owner: Num,
    token: Num,
    serials: &[i64],
    spender: Option<Num>,
    delegating_spender: Option<Num>,
) -> Outcome {
    for &serial in serials {
        let nft = tx
            .state
            .nft(token, serial)
            .or(Err(Status::InvalidTokenNftSerialNumber))?;
        ensure(
            nft.owner == Some(owner),
            Status::SenderDoesNotOwnNftSerialNo,
        )?;
        tx.state.put(
            NFTS,
            (token, serial),
            &Nft {
                spender,
                delegating_spender,
                modified: tx.now,
                ..nft
            },
        );
    }
    Ok(())
}
