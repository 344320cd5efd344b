//! What the transaction tools share: the parts from which they draft their bodies.

pub(super) mod allowance;
pub(super) mod custom_fees;
pub(super) mod new_token;
pub(super) mod nfts;
pub(super) mod payment;
pub(super) mod roles;

use std::collections::BTreeSet;
use std::fmt::Display;

use self::prelude::*;

/// What every transaction tool imports.
pub(super) mod prelude {
    pub(crate) use async_trait::async_trait;
    pub(crate) use hak_core::sdk::v0_45::proto as pb;
    pub(crate) use hak_core::sdk::v0_45::proto::transaction_body::Data;
    pub(crate) use hak_core::{
        Address, Amount, Context, CoreAction, EntityId, Error, Output, Receipt, Result, Tool,
        ToolSpec, tool_names,
    };
    pub(crate) use schemars::JsonSchema;
    pub(crate) use serde::{Deserialize, Serialize};

    pub(crate) use super::{listed, propose};
}

/// Ninety days, which every SDK uses.
pub(super) const AUTO_RENEW_PERIOD: pb::Duration = pb::Duration { seconds: 7_776_000 };

/// A body whose price at Hedera is `cents` US cents, or under one if that is 0.
///
/// Its maximum fee covers that price for as long as an HBAR is worth 2.5 cents. The network
/// charges only the price, and a budget or `max_fee` policy lowers the maximum.
pub(super) fn body(data: Data, memo: Option<&str>, cents: usize) -> pb::TransactionBody {
    const HBAR: u64 = 100_000_000;
    pb::TransactionBody {
        transaction_fee: (cents as u64)
            .saturating_mul(HBAR * 2 / 5)
            .saturating_add(HBAR),
        memo: memo.unwrap_or_default().to_owned(),
        data: Some(data),
        ..Default::default()
    }
}

/// Proposes one [`body`].
pub(crate) fn propose(data: Data, memo: Option<&str>, cents: usize) -> Result<CoreAction> {
    CoreAction::transaction(body(data, memo, cents))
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
    if cx.mirror().is_nft(token).await? {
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

/// A recipient by number, so that policies see one spelling. An EVM address that is nobody's yet
/// stays as it is: paying it creates the account.
pub(super) async fn recipient(address: Address, cx: &Context) -> Result<Address> {
    Ok(cx
        .mirror()
        .resolve(address)
        .await?
        .map_or(address, Address::Id))
}

/// The refusal of an update that would change nothing and still cost a fee.
pub(super) fn nothing_to_change(choices: &str) -> Error {
    Error::invalid_param(
        "parameters",
        format!("there is nothing to change; give {choices}"),
    )
}
