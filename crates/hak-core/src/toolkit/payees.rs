//! Telling which of the recipients in the store are one payee.
//!
//! A spend is recorded under its recipient's number, or under an address or key if no account had
//! that yet. Such an alias and the account that it has become must be counted together.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;

use crate::journal::sameness::name_of;
use crate::network::{AT_ONCE, records};
use crate::store::{Meter, Recipients, Shares, Store};
use crate::{Address, Context, EntityId, Error, Party, Result, codes};

/// How the name of an EVM address begins, and that of an Ed25519 key. An ECDSA key has its address's.
const ALIAS_STARTS: [&str; 2] = ["0x", "0.0.302a"];

#[derive(Deserialize)]
struct Account {
    alias: Option<String>,
    evm_address: Option<Address>,
    key: Option<records::Key>,
}

impl Account {
    /// The addresses that are this account's alone, and for good.
    fn aliases(&self) -> impl Iterator<Item = Party> + use<> {
        let alias = self.alias.as_ref().and_then(|it| it.parse().ok());
        (alias.into_iter().chain(self.evm_address)).map(Party::Account)
    }

    /// A new account's initial balance is recorded under its key.
    fn names(self) -> BTreeSet<String> {
        let keys = self.key.iter().flat_map(records::Key::members);
        let parties = self.aliases().chain(keys.map(Party::Key));
        parties.map(name_of).collect()
    }
}

async fn account(id: EntityId, cx: &Context) -> Result<Option<Account>> {
    let path = format!("/api/v1/accounts/{id}?transactions=false");
    cx.mirror().look_up(&path).await
}

/// What `meter` has counted for addresses and keys that no account had.
async fn paid_aliases(meter: &Meter, store: &dyn Store) -> Result<Shares> {
    let mut paid = Shares::new();
    for start in ALIAS_STARTS {
        let aliases = Recipients::starting_with(start);
        paid.append(&mut store.shares(meter, &aliases).await?);
    }
    paid.retain(|name, _| name.parse::<Address>().is_ok_and(|it| it.id().is_none()));
    Ok(paid)
}

/// Those of `payees` for which `meter` has counted no settled spend, under any address of theirs.
/// An account's key does not stand for it here, since anyone can open an account under any key.
pub(super) async fn never_paid(
    payees: &[Party],
    meter: &Meter,
    store: &dyn Store,
    cx: &Context,
) -> Result<Vec<Party>> {
    let is_in = |paid: &Shares, payee| paid.get(&name_of(payee)).is_some_and(|it| it.spent > 0);
    let names = Recipients::Named(payees.iter().copied().map(name_of).collect());
    let paid = store.shares(meter, &names).await?;
    let mut rest = payees.to_vec();
    rest.retain(|payee| !is_in(&paid, *payee));
    if rest.is_empty() {
        return Ok(rest);
    }
    let paid = &paid_aliases(meter, store).await?;
    if paid.is_empty() {
        return Ok(rest);
    }
    let unless_paid = |payee| async move {
        let Party::Account(Address::Id(id)) = payee else {
            return Ok::<_, Error>(Some(payee));
        };
        let record = account(id, cx).await?;
        let mut aliases = record.iter().flat_map(Account::aliases);
        Ok((!aliases.any(|it| is_in(paid, it))).then_some(payee))
    };
    let rest = stream::iter(rest).map(unless_paid).buffered(AT_ONCE);
    let rest: Vec<_> = rest.try_collect().await?;
    Ok(rest.into_iter().flatten().collect())
}

/// For each of `payees`, the aliases under which `meter` has also counted it. It asks the mirror
/// node once, and once more for each payee only if an alias was paid in the window.
pub(super) async fn aliases_of(
    payees: &[&str],
    meter: &Meter,
    store: &dyn Store,
    cx: &Context,
) -> Result<BTreeMap<String, Vec<String>>> {
    let mut ids: Vec<EntityId> = payees.iter().filter_map(|it| it.parse().ok()).collect();
    ids.sort_unstable();
    let Some(newest) = ids.pop() else {
        return Ok(BTreeMap::new());
    };
    // A mirror node that knows the newest knows them all, and whatever created them is in the store
    // by now. An account that it lacks may be one that a payment under way is creating.
    let record = account(newest, cx).await?;
    if record.is_none() && !cx.dry_run {
        let message = format!(
            "the mirror node shows no account {newest}, so the kit cannot count what that account has been paid; check the id. If the account is new, try again shortly"
        );
        return Err(Error::new(codes::NOT_FOUND, message));
    }
    let paid = paid_aliases(meter, store).await?;
    if paid.is_empty() {
        return Ok(BTreeMap::new());
    }

    let look_up = |id| async move { Ok::<_, Error>((id, account(id, cx).await?)) };
    let records = stream::iter(ids).map(look_up).buffer_unordered(AT_ONCE);
    let records: Vec<_> = records.try_collect().await?;
    let aliases = |(id, record): (EntityId, Option<Account>)| {
        let names = record?.names().into_iter();
        let names = names.filter(|it| paid.contains_key(it));
        Some((id.to_string(), names.collect()))
    };
    let all = records.into_iter().chain([(newest, record)]);
    Ok(all.filter_map(aliases).collect())
}

/// For each of `payees` that is an alias, the account that has it.
pub(super) async fn accounts_of(
    payees: &[&str],
    cx: &Context,
) -> Result<BTreeMap<String, Vec<String>>> {
    let mut accounts = BTreeMap::new();
    for payee in payees {
        if let Some(alias) = payee.parse::<Address>().ok().filter(|it| it.id().is_none())
            && let Some(id) = cx.mirror().resolve(alias).await?
        {
            accounts.insert((*payee).to_owned(), vec![id.to_string()]);
        }
    }
    Ok(accounts)
}

/// The name under which a payment to `address` would be recorded now.
pub(super) async fn present_name(address: Address, cx: &Context) -> Result<String> {
    let id = cx.mirror().resolve(address).await?;
    Ok(name_of(Party::Account(id.map_or(address, Address::Id))))
}

/// Moves the shares of the `most` largest aliases to the accounts that they have become.
pub(super) async fn merge_aliases(shares: &mut Shares, most: usize, cx: &Context) -> Result<()> {
    let alias = |name: &String| name.parse::<Address>().ok().filter(|it| it.id().is_none());
    let mut aliases: Vec<_> = (shares.iter())
        .filter_map(|(name, usage)| Some((usage.total(), name.clone(), alias(name)?)))
        .collect();
    aliases.sort_by_key(|(total, ..)| std::cmp::Reverse(*total));
    aliases.truncate(most);
    let resolve = |(_, name, address)| async move {
        Ok::<(String, _), Error>((name, present_name(address, cx).await?))
    };
    let names = stream::iter(aliases).map(resolve).buffer_unordered(AT_ONCE);
    for (old, new) in names.try_collect::<Vec<_>>().await? {
        let usage = shares.remove(&old).unwrap_or_default();
        let share = shares.entry(new).or_default();
        *share = share.plus(usage);
    }
    Ok(())
}
