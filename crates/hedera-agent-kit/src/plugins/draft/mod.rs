//! What the transaction tools share: the parts from which they draft their bodies.

pub(super) mod airdrop;
pub(super) mod allowance;
pub(super) mod custom_fees;
pub(super) mod list;
pub(super) mod new_token;
pub(super) mod nfts;
pub(super) mod payment;
pub(super) mod roles;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use futures_util::{StreamExt, TryStreamExt, stream};
use hak_core::codes;

use self::prelude::*;
use super::solidity::holding::no_such_token;

/// What every transaction tool imports.
pub(super) mod prelude {
    pub(crate) use async_trait::async_trait;
    pub(crate) use hak_core::proto as pb;
    pub(crate) use hak_core::proto::transaction_body::Data;
    pub(crate) use hak_core::{
        Address, Amount, Context, CoreAction, EntityId, Error, Output, Receipt, Result, Tool,
        ToolSpec, tool_names,
    };
    pub(crate) use schemars::JsonSchema;
    pub(crate) use serde::{Deserialize, Serialize};

    pub(crate) use super::{listed, propose};
}

const LOOK_UPS_AT_ONCE: usize = 16;
/// Ninety days, which every SDK uses.
pub(super) const AUTO_RENEW_PERIOD: pb::Duration = pb::Duration { seconds: 7_776_000 };

/// A body whose maximum fee is left to the kit.
pub(super) fn body(data: Data, memo: Option<&str>) -> pb::TransactionBody {
    pb::TransactionBody {
        memo: memo.unwrap_or_default().to_owned(),
        data: Some(data),
        ..Default::default()
    }
}

/// Proposes one [`body`].
pub(crate) fn propose(data: Data, memo: Option<&str>) -> Result<CoreAction> {
    CoreAction::transaction(body(data, memo))
}

/// The first ten items with commas between them, and a count of the rest.
pub(crate) fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let shown = items
        .by_ref()
        .take(10)
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// Refuses a list in `field` that names something twice.
pub(super) fn distinct<T: Ord + Display>(
    field: &str,
    items: impl IntoIterator<Item = T>,
) -> Result<()> {
    let mut seen = BTreeSet::new();
    match items.into_iter().find_map(|item| seen.replace(item)) {
        Some(item) => Err(Error::invalid_param(
            field,
            format!("{item} is listed twice; list it once"),
        )),
        None => Ok(()),
    }
}

/// The base units of the amount in `field`.
pub(super) fn units(field: &str, amount: Amount, decimals: u32) -> Result<i64> {
    amount
        .to_units(decimals)
        .map_err(|error| error.for_param(field))
}

/// The decimals of the token in `field`, which must be fungible.
pub(super) async fn fungible_decimals(field: &str, token: EntityId, cx: &Context) -> Result<u32> {
    let is_nft = match cx.mirror().is_nft(token).await {
        Err(error) if error.code() == codes::NOT_FOUND => {
            return Err(no_such_token(cx, token).await);
        }
        is_nft => is_nft?,
    };
    if is_nft {
        return Err(Error::invalid_param(
            field,
            format!("{token} is an NFT collection, which has serial numbers and no amounts"),
        ));
    }
    cx.mirror().token_decimals(token).await
}

/// The number of an account that may be absent.
pub(super) async fn optional_account(
    address: Option<Address>,
    cx: &Context,
) -> Result<Option<EntityId>> {
    match address {
        Some(address) => cx.existing_account(address).await.map(Some),
        None => Ok(None),
    }
}

/// A recipient by number, so that policies see one spelling. An alias that is nobody's yet
/// stays as it is: paying it creates the account.
pub(super) async fn recipient(address: Address, cx: &Context) -> Result<Address> {
    Ok(cx
        .mirror()
        .resolve(address)
        .await?
        .map_or(address, Address::Id))
}

/// The [`recipient`] of each alias among `payees`.
pub(super) async fn recipients(
    payees: impl Iterator<Item = Address>,
    cx: &Context,
) -> Result<BTreeMap<Address, Address>> {
    let aliases: BTreeSet<_> = payees.filter(|it| it.id().is_none()).collect();
    let look_ups = stream::iter(aliases)
        .map(|alias| async move { Ok::<_, Error>((alias, recipient(alias, cx).await?)) });
    look_ups.buffered(LOOK_UPS_AT_ONCE).try_collect().await
}

/// Refuses a [`recipient`] with whom `token` would be lost, or would only stay where it is.
pub(super) fn check_recipient(
    field: &str,
    to: Address,
    sender: Option<Address>,
    token: Option<EntityId>,
) -> Result<()> {
    let problem = recipient_problem(to, sender, token);
    problem.map_or(Ok(()), |it| Err(Error::invalid_param(field, it)))
}

/// Why [`check_recipient`] refuses.
pub(super) fn recipient_problem(
    to: Address,
    sender: Option<Address>,
    token: Option<EntityId>,
) -> Option<String> {
    let problem = if to == EntityId::from_num(0).into() {
        "is the zero address, which nobody owns, so anything sent to it is lost"
    } else if token.is_some_and(|token| to == token.into()) {
        "is the token itself and not a holder, so anything sent to it is lost"
    } else if Some(to) == sender {
        "is the sender, so nothing would change hands"
    } else {
        return None;
    };
    Some(format!("{to} {problem}; name another account"))
}

/// `lead`, then the name and value of each setting that has one.
pub(super) fn with_settings(
    lead: &str,
    settings: impl IntoIterator<Item = (&'static str, Option<String>)>,
) -> Output {
    let lines = settings
        .into_iter()
        .filter_map(|(name, value)| Some(format!("\n- {name}: {}", value?)));
    Output::new(lead.to_owned() + &lines.collect::<String>())
}

/// An account's `maxAutomaticTokenAssociations`.
pub(super) fn associations(most: i32) -> String {
    match most {
        -1 => "unlimited".to_owned(),
        most => most.to_string(),
    }
}

/// An account's `declineStakingReward`.
pub(super) fn rewards(are_declined: bool) -> String {
    if are_declined { "declined" } else { "accepted" }.to_owned()
}

/// The refusal of an update that would change nothing and still cost a fee.
pub(super) fn nothing_to_change(choices: &str) -> Error {
    Error::invalid_param(
        "parameters",
        format!("there is nothing to change; give {choices}"),
    )
}
