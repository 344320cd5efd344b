//! Accounts that come into being when something is sent to an alias.

use crate::handling::{Child, Draft, Tx};
use crate::ledger::account::{Account, UNLIMITED_ASSOCIATIONS, alias_key};
use crate::ledger::ids::{Address, Num, id, long_zero_num};
use crate::ledger::keys;
use crate::ledger::{Outcome, Status, ensure};
use crate::pb::{self, transaction_body::Data};
use crate::pricing::Surcharge;

/// Of the children that come before a transaction. Each new account is one.
const MAX_PRECEDING: usize = 3;

/// Creates the account of an unknown alias at the payer's cost: with the key that the alias
/// spells, or hollow for an EVM address.
pub(crate) fn create_for_alias(tx: &mut Tx, alias: &[u8]) -> Outcome<Num> {
    let key = alias_key(alias);
    let is_address = alias.len() == size_of::<Address>() && long_zero_num(alias).is_none();
    ensure(key.is_some() || is_address, Status::InvalidAliasKey)?;
    ensure(
        tx.draft.preceding.len() < MAX_PRECEDING,
        Status::MaxChildRecordsExceeded,
    )?;

    let account = Account {
        alias: alias.to_vec(),
        max_auto_associations: UNLIMITED_ASSOCIATIONS,
        ..Account::new(tx.state.new_entity(), key, tx.now)
    };
    tx.state.add_account(&account);

    // The fee goes in the child's record, and not in its parent's.
    let parent = std::mem::replace(&mut tx.draft, child_draft(account.num));
    let paid = tx.surcharge(Surcharge::NewAccount);
    let mut draft = std::mem::replace(&mut tx.draft, parent);
    paid?;
    draft.record.evm_address = account
        .key
        .as_ref()
        .and_then(keys::evm_address)
        .map(Vec::from)
        .unwrap_or_default();
    if is_address {
        draft.record.evm_address = alias.to_vec();
    }
    let body = pb::CryptoCreateTransactionBody {
        key: account.key,
        alias: account.alias,
        max_automatic_token_associations: UNLIMITED_ASSOCIATIONS,
        ..Default::default()
    };
    tx.draft.preceding.push(Child {
        data: Data::CryptoCreateAccount(body),
        draft,
    });
    Ok(account.num)
}

/// Gives the hollow account at an address its key, if that key signed.
pub(crate) fn complete_hollow_account(tx: &mut Tx, address: &Address) {
    if let Some(account) = tx
        .state
        .account_by_alias(address)
        .filter(|account| account.key.is_none())
        && let key @ Some(_) = tx.signatures.key_of_address(address)
    {
        let body = pb::CryptoUpdateTransactionBody {
            account_id_to_update: id(account.num),
            key: key.clone(),
            ..Default::default()
        };
        tx.draft.preceding.push(Child {
            data: Data::CryptoUpdateAccount(body),
            draft: child_draft(account.num),
        });
        tx.state.save_account(&Account { key, ..account });
    }
}

fn child_draft(account: Num) -> Draft {
    let receipt = pb::TransactionReceipt {
        account_id: id(account),
        ..Default::default()
    };
    Draft {
        receipt,
        created: Some(account),
        ..Draft::default()
    }
}
