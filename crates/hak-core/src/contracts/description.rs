//! A `[[contract]]` table as it is written. The comments on fields are in `hak.toml`'s JSON Schema.

use std::collections::BTreeMap;
use std::fmt::Display;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::one_or_list::list;

/// What the calls of one contract give away. It is read from any serde format, with the keys of a
/// `[[contract]]` table, and is checked when the toolkit is built.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ContractDescription {
    /// The contract's id, such as "0.0.3949434".
    pub(super) id: String,
    /// A built-in kind of contract, whose functions need no description.
    #[schemars(extend("enum" = super::kinds::NAMES))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) kind: Option<String>,
    /// For a router, how much worse than a fresh quote a swap's price may be. The default is "1%".
    #[schemars(with = "Option<String>")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) max_slippage: Option<Value>,
    /// For a v3 router, the id of the contract that gives quotes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) quoter: Option<String>,
    /// For a router, the only pools that a swap may use.
    #[serde(
        default,
        deserialize_with = "list",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub(super) pools: Vec<PoolDescription>,
    /// Who may get what a call yields, beside the user: ids, EVM addresses or contacts.
    #[serde(
        default,
        deserialize_with = "list",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub(super) recipients: Vec<String>,
    /// Functions, one by one.
    #[serde(
        default,
        deserialize_with = "list",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub(super) function: Vec<FunctionDescription>,
}

/// One pool of a router.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with the key pair")]
pub(super) struct PoolDescription {
    /// Its two assets in either order, each a token's id or name, or "HBAR".
    pub(super) pair: Vec<String>,
    /// For a v3 pool, its fee tier, such as "0.3%", or 3000 in millionths.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) fee: Option<Value>,
}

/// What one function does with its arguments.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table with the key signature")]
pub(super) struct FunctionDescription {
    /// Its Solidity signature with the names of its arguments, such as "stake(uint256 amount)".
    pub(super) signature: String,
    /// What it may take from the user.
    #[schemars(with = "OneOrList<AmountDescription>")]
    #[serde(
        default,
        deserialize_with = "list",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub(super) spends: Vec<AmountDescription>,
    /// What it pays out of the user's holdings in the contract. That is given away if it goes to someone else.
    #[schemars(with = "OneOrList<AmountDescription>")]
    #[serde(
        default,
        deserialize_with = "list",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub(super) withdraws: Vec<AmountDescription>,
    /// The arguments that say who benefits. Each must be the user, or be under `recipients`.
    #[schemars(with = "OneOrList<String>")]
    #[serde(
        default,
        deserialize_with = "list",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub(super) recipient: Vec<String>,
    /// What arguments must be: a value, a list of values, { min = 1, max = 5 }, or "any".
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) require: BTreeMap<String, Value>,
}

/// An amount of an asset.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a table with the keys amount and asset"
)]
pub(super) struct AmountDescription {
    /// The argument that holds the amount, in base units.
    pub(super) amount: String,
    /// The argument that holds the token's address, or else a token's id or name, or "HBAR".
    pub(super) asset: String,
}

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "it is here for its schema")]
enum OneOrList<T> {
    One(T),
    List(Vec<T>),
}

impl ContractDescription {
    /// A router with the functions of Uniswap v2's, such as SaucerSwap's first. A swap may use only
    /// `pools`. Each is a pair of assets: a token's id or name, or `"HBAR"`.
    pub fn uniswap_v2_router(
        id: impl Display,
        pools: impl IntoIterator<Item = (impl Display, impl Display)>,
    ) -> Self {
        let pools = pools.into_iter().map(|(one, other)| PoolDescription {
            pair: vec![one.to_string(), other.to_string()],
            fee: None,
        });
        Self {
            id: id.to_string(),
            kind: Some(super::kinds::V2.to_owned()),
            pools: pools.collect(),
            ..Self::default()
        }
    }

    /// A router with the functions of Uniswap v3's, such as SaucerSwap's second. A swap may use only
    /// `pools`. Each is a pair of assets and a fee tier in millionths, so 3000 is 0.3%.
    pub fn uniswap_v3_router(
        id: impl Display,
        quoter: impl Display,
        pools: impl IntoIterator<Item = (impl Display, impl Display, u32)>,
    ) -> Self {
        let pools = pools.into_iter().map(|(one, other, fee)| PoolDescription {
            pair: vec![one.to_string(), other.to_string()],
            fee: Some(fee.into()),
        });
        Self {
            id: id.to_string(),
            kind: Some(super::kinds::V3.to_owned()),
            quoter: Some(quoter.to_string()),
            pools: pools.collect(),
            ..Self::default()
        }
    }

    /// How much worse than a fresh quote a swap's price may be, such as `"0.5%"`. The default is 1%.
    #[must_use]
    pub fn max_slippage(self, percentage: impl Display) -> Self {
        Self {
            max_slippage: Some(percentage.to_string().into()),
            ..self
        }
    }

    /// Lets these accounts get what a call yields, beside the user.
    #[must_use]
    pub fn recipients(mut self, accounts: impl IntoIterator<Item = impl Display>) -> Self {
        (self.recipients).extend(accounts.into_iter().map(|it| it.to_string()));
        self
    }
}
