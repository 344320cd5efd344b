//! The parameters that the two tools share.

use hak_core::text::is_placeholder;
use hak_core::{Address, Amount, Context, EntityId, Error, Exact, Result, Router, Slippage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::traded::Traded;
use crate::plugins::draft::listed;
use crate::plugins::solidity::Contract;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Params {
    /// HBAR, or a token's id or name. @manual It may be a Hedera token or an ERC-20 token.
    sell_asset: String,
    /// HBAR, or a token's id or name.
    buy_asset: String,
    /// Exactly how much to sell, in display units. Give this or buyAmount.
    sell_amount: Option<Amount>,
    /// Exactly how much to buy, in display units.
    buy_amount: Option<Amount>,
    /// With sellAmount: the least to get, only if the user has named it.
    min_buy_amount: Option<Amount>,
    /// With buyAmount: the most to pay, only if the user has named it.
    max_sell_amount: Option<Amount>,
    /// How much worse than the quote the price may be, such as "0.5%". Default: half of what the owner allows.
    slippage: Option<String>,
    /// Default: the router with the best price. @manual It must be a router that the owner has described.
    router_id: Option<Address>,
}

/// A swap as it was asked for.
pub(super) struct Order<'a> {
    pub(super) sell: Traded,
    pub(super) buy: Traded,
    pub(super) exact: Exact,
    /// The least output or most input that the caller named, in base units.
    pub(super) own_limit: Option<u128>,
    pub(super) slippage: Option<Slippage>,
    /// Those that it may use.
    pub(super) routers: Vec<&'a Router>,
}

impl Params {
    pub(super) async fn read<'a>(&self, cx: &'a Context) -> Result<Order<'a>> {
        let slippage = self
            .slippage
            .as_deref()
            .filter(|it| !is_placeholder(it.trim()));
        let slippage = slippage.map(str::parse).transpose();
        let slippage = slippage.map_err(|it: Error| it.for_param("slippage"))?;
        let routers = allowing(slippage, routers(self.router_id, cx).await?)?;
        let sell = Traded::named("sellAsset", &self.sell_asset, cx).await?;
        let buy = Traded::named("buyAsset", &self.buy_asset, cx).await?;
        if sell.name() == buy.name() {
            let problem = "is the same as sellAsset; name another asset";
            return Err(Error::invalid_param("buyAsset", problem));
        }
        let (exact, own_limit) = self.amounts(&sell, &buy)?;
        Ok(Order {
            sell,
            buy,
            exact,
            own_limit,
            slippage,
            routers,
        })
    }

    fn amounts(&self, sell: &Traded, buy: &Traded) -> Result<(Exact, Option<u128>)> {
        let (least, most) = (self.min_buy_amount, self.max_sell_amount);
        match (self.sell_amount, self.buy_amount) {
            (Some(amount), None) if most.is_none() => Ok((
                Exact::Input(sell.units("sellAmount", amount)?),
                least.map(|it| buy.units("minBuyAmount", it)).transpose()?,
            )),
            (None, Some(amount)) if least.is_none() => Ok((
                Exact::Output(buy.units("buyAmount", amount)?),
                most.map(|it| sell.units("maxSellAmount", it)).transpose()?,
            )),
            (Some(_), None) => Err(Error::invalid_param(
                "maxSellAmount",
                "goes with buyAmount; with sellAmount, give minBuyAmount or neither",
            )),
            (None, Some(_)) => Err(Error::invalid_param(
                "minBuyAmount",
                "goes with sellAmount; with buyAmount, give maxSellAmount or neither",
            )),
            _ => Err(Error::invalid_param(
                "sellAmount",
                "give exactly one of sellAmount and buyAmount; the price decides the other",
            )),
        }
    }
}

async fn routers(named: Option<Address>, cx: &Context) -> Result<Vec<&Router>> {
    let all: Vec<_> = cx.contracts().routers().collect();
    if all.is_empty() {
        return Err(Error::config(
            "the owner has described no router, so nothing can be swapped or quoted. The owner must add a [[contract]] table to hak.toml, with the router's id, its pools and kind = \"uniswap-v2-router\" or \"uniswap-v3-router\", and list the tokens in a policy's limits",
        ));
    }
    let Some(named) = named else {
        return Ok(all);
    };
    let id: Option<EntityId> = match named.id() {
        None => Contract::look_up(cx, named).await?.map(|it| it.id),
        id => id,
    };
    let found = all.iter().find(|it| Some(it.id) == id);
    found.map(|it| vec![*it]).ok_or_else(|| {
        let ids = listed(all.iter().map(|it| it.id));
        let problem = format!(
            "{named} is not a router that the owner has described; leave out routerId, or name one of {ids}"
        );
        Error::invalid_param("routerId", problem)
    })
}

/// Those of `routers` on which the owner allows so much slippage.
fn allowing(slippage: Option<Slippage>, mut routers: Vec<&Router>) -> Result<Vec<&Router>> {
    let most = routers.iter().map(|it| it.max_slippage).max();
    if let Some((asked, most)) = slippage.zip(most).filter(|(asked, most)| asked > most) {
        let problem = format!(
            "{asked} is more than the owner's max_slippage of {most}; give less, or leave it out"
        );
        return Err(Error::invalid_param("slippage", problem));
    }
    routers.retain(|it| slippage <= Some(it.max_slippage));
    Ok(routers)
}
