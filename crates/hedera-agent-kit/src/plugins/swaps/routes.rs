//! Finding the route with the best price.

use futures_util::future::try_join_all;
use hak_core::{Address, Context, EntityId, Error, Exact, Result, Route, Router, codes};

use super::order::Order;
use super::traded::{Token, Traded};
use crate::plugins::solidity::Contract;

/// The most quotes that one search asks the mirror node for.
const MAX_QUOTES: usize = 48;
/// The most listed tokens that are looked up to stand in the middle of a path.
const MAX_MIDDLES: usize = 8;

/// A route, and what it gives for an exact input or asks for an exact output.
pub(super) struct Found<'a> {
    pub(super) router: &'a Router,
    /// From the token that is sold to the one that is bought, with HBAR as its wrapped token.
    pub(super) path: Vec<Contract>,
    pub(super) fees: Vec<u32>,
    pub(super) quoted: u128,
}

/// The ends of the swap as one router knows them.
struct Ends<'a> {
    router: &'a Router,
    sell: Contract,
    buy: Contract,
    wrapped: Option<Contract>,
}

pub(super) fn route(path: &[Contract], fees: &[u32]) -> Route {
    Route {
        tokens: path.iter().map(|it| it.evm_address().into()).collect(),
        fees: fees.to_vec(),
    }
}

/// Of two with one price, it is the one with fewer pools.
pub(super) async fn best<'a>(order: &Order<'a>, cx: &Context) -> Result<Found<'a>> {
    let routers = ends(order, cx).await?;
    let middles = middles(&routers, cx).await?;
    let mut paths = Vec::from_iter(routers.iter().map(|it| (it, vec![it.sell, it.buy])));
    for middle in [None].into_iter().chain(middles.into_iter().map(Some)) {
        for ends in &routers {
            let is_wrapped = |it: &Contract| ends.wrapped.is_some_and(|other| other.id == it.id);
            let middle = middle.map_or(ends.wrapped, |it| Some(it).filter(|it| !is_wrapped(it)));
            let middle = middle.filter(|it| ends.meet_at(it.id));
            paths.extend(middle.map(|it| (ends, vec![ends.sell, it, ends.buy])));
        }
    }
    let mut left = MAX_QUOTES;
    paths.retain(|(ends, path)| {
        let hops = path.windows(2).map(|it| ends.pools(it[0].id, it[1].id));
        let rest = left.checked_sub(hops.map(|it| it.len()).sum());
        left = rest.unwrap_or(left);
        rest.is_some()
    });

    let quotes = paths
        .iter()
        .map(|(ends, path)| along(ends, path, order.exact, cx));
    let found = try_join_all(quotes.collect::<Vec<_>>()).await?;
    let found = found.into_iter().flatten();
    (found.min_by_key(|it| cost(order.exact, it.quoted))).ok_or_else(|| no_route(order))
}

/// Lower is better.
fn cost(exact: Exact, quoted: u128) -> u128 {
    match exact {
        Exact::Input(_) => u128::MAX - quoted,
        Exact::Output(_) => quoted,
    }
}

/// Takes the best pool at each step from the exact end, which gives the best of all their combinations.
async fn along<'a>(
    ends: &Ends<'a>,
    path: &[Contract],
    exact: Exact,
    cx: &Context,
) -> Result<Option<Found<'a>>> {
    let (Exact::Input(mut units) | Exact::Output(mut units)) = exact;
    let (mut pairs, mut fees) = (Vec::from_iter(path.windows(2)), Vec::new());
    let (router, is_backwards) = (ends.router, matches!(exact, Exact::Output(_)));
    if is_backwards {
        pairs.reverse();
    }
    for pair in pairs {
        let (step, tiers) = (resized(exact, units), ends.pools(pair[0].id, pair[1].id));
        let routes = Vec::from_iter(tiers.iter().map(|fee| route(pair, fee.as_slice())));
        let quotes = routes.iter().map(|it| router.quote(it, step, cx.mirror()));
        let quotes = try_join_all(quotes.collect::<Vec<_>>()).await?;
        let quotes = (quotes.into_iter().zip(tiers)).filter_map(|(it, fee)| Some((it?, fee)));
        let Some((quoted, fee)) = quotes.min_by_key(|(quoted, _)| cost(exact, *quoted)) else {
            return Ok(None);
        };
        units = quoted;
        fees.extend(fee);
    }
    if is_backwards {
        fees.reverse();
    }
    Ok(Some(Found {
        router,
        path: path.to_vec(),
        fees,
        quoted: units,
    }))
}

/// The same side, with another amount.
pub(super) fn resized(exact: Exact, units: u128) -> Exact {
    match exact {
        Exact::Input(_) => Exact::Input(units),
        Exact::Output(_) => Exact::Output(units),
    }
}

/// For each router that may make this swap. If none may, the error is the first one's.
async fn ends<'a>(order: &Order<'a>, cx: &Context) -> Result<Vec<Ends<'a>>> {
    let wrapped = order.routers.iter().map(|it| wrapped_hbar(it, cx));
    let wrapped = try_join_all(wrapped.collect::<Vec<_>>()).await?;
    let (mut all, mut refusal) = (Vec::new(), None);
    for (router, wrapped) in order.routers.iter().copied().zip(wrapped) {
        match Ends::new(router, wrapped, order, cx) {
            Ok(ends) => all.push(ends),
            Err(error) => refusal = refusal.or(Some(error)),
        }
    }
    refusal.filter(|_| all.is_empty()).map_or(Ok(all), Err)
}

impl<'a> Ends<'a> {
    fn new(
        router: &'a Router,
        wrapped: Option<Contract>,
        order: &Order<'_>,
        cx: &Context,
    ) -> Result<Self> {
        let end = |field: &str, traded: &Traded| {
            let Some(token) = &traded.0 else {
                let problem = format!(
                    "router {} has no wrapped HBAR token, so it cannot swap HBAR",
                    router.id
                );
                return wrapped.ok_or_else(|| Error::invalid_param(field, problem));
            };
            let id = token.id();
            let mut usable = cx
                .contracts()
                .listed_tokens()
                .chain(wrapped.map(|it| it.id));
            let problem = format!(
                "the owner has not listed token {id}, and a swap may use only listed tokens. The owner must name it in the limits of a budget or max_amount policy; \"*\" does not list a token"
            );
            (usable.any(|it| it == id).then_some(token.contract))
                .ok_or_else(|| Error::invalid_param(field, problem))
        };
        let (sell, buy) = (end("sellAsset", &order.sell)?, end("buyAsset", &order.buy)?);
        if sell.id == buy.id {
            let problem = format!(
                "{} is wrapped HBAR, and no pool exchanges that for HBAR",
                sell.id
            );
            return Err(Error::invalid_param("buyAsset", problem));
        }
        Ok(Self {
            router,
            sell,
            buy,
            wrapped,
        })
    }

    /// The fee tier of each pool of two tokens that the owner lists. A v2 pool has none.
    fn pools(&self, one: EntityId, other: EntityId) -> Vec<Option<u32>> {
        (self.router).pools_of([one, other], self.wrapped.map(|it| it.id))
    }

    /// Whether listed pools join both ends to `middle`.
    fn meet_at(&self, middle: EntityId) -> bool {
        let joins = |end: Contract| end.id != middle && !self.pools(end.id, middle).is_empty();
        joins(self.sell) && joins(self.buy)
    }
}

async fn wrapped_hbar(router: &Router, cx: &Context) -> Result<Option<Contract>> {
    let Some(address) = router.wrapped_hbar(cx.mirror()).await? else {
        return Ok(None);
    };
    let token = Token::look_up(Address::from_evm(address), cx).await?;
    Ok(token.map(|it| it.contract))
}

/// The listed tokens that a path may go through.
async fn middles(routers: &[Ends<'_>], cx: &Context) -> Result<Vec<Contract>> {
    let mut ids = Vec::from_iter(cx.contracts().listed_tokens());
    ids.retain(|id| routers.iter().any(|it| it.meet_at(*id)));
    ids.truncate(MAX_MIDDLES);
    let mut look_ups = Vec::new();
    for id in ids {
        look_ups.push(async move {
            match Token::look_up(id.into(), cx).await {
                // It has been deleted.
                Err(error) if error.code() == codes::NOT_FOUND => Ok(None),
                token => token,
            }
        });
    }
    let tokens = try_join_all(look_ups).await?.into_iter().flatten();
    let usable = tokens.filter(|it| it.problem().is_none());
    Ok(usable.map(|it| it.contract).collect())
}

fn no_route(order: &Order<'_>) -> Error {
    let pools = |it: &&Router| {
        format!(
            "Router {} may use only these pools: {}.",
            it.id,
            it.pools_in_words()
        )
    };
    let message = format!(
        "there is no quote from {} to {}, directly or through one other token. The owner has listed no pools for this swap, or the amount is too large or too small for them. To go through another token, the owner must also name that token in a policy's limits. {}",
        order.sell.name(),
        order.buy.name(),
        Vec::from_iter(order.routers.iter().map(pools)).join(" "),
    );
    Error::new(codes::NOT_FOUND, message)
}
