//! The mirror node's REST API, answered from the ledger's own tables.

mod accounts;
mod airdrops;
mod allowances;
mod blocks;
mod contracts;
mod estimate;
mod network;
mod nfts;
mod page;
mod refusal;
pub(crate) mod render;
mod request;
mod schedules;
mod snapshots;
mod tokens;
mod topics;
mod transactions;

use serde_json::Value;

pub(crate) use network::address_book;
pub(crate) use refusal::Refusal;

use crate::Fault;
use crate::controls::Session;
use crate::ledger::address_book::Endpoint;
use crate::ledger::bucket::Bucket;
use crate::ledger::time::SECOND;
use request::Request;

pub(crate) const MAX_BODY_BYTES: usize = 1 << 20;

/// A second's requests may come at once.
const RATE_LIMIT: Bucket = Bucket {
    owner: 0,
    number: 0,
    size: SECOND,
};

pub(crate) type Answer<T = Value> = Result<T, Refusal>;

/// Of two routes that match a path, the first wins.
const ROUTES: &[&[Route]] = &[
    accounts::ROUTES,
    airdrops::ROUTES,
    allowances::ROUTES,
    blocks::ROUTES,
    contracts::ROUTES,
    estimate::ROUTES,
    network::ROUTES,
    nfts::ROUTES,
    schedules::ROUTES,
    tokens::ROUTES,
    topics::ROUTES,
    transactions::ROUTES,
];

struct Route {
    method: &'static str,
    /// Under `/api/v1/`, with `{}` for each argument.
    pattern: &'static str,
    /// The query parameters that it takes, apart by spaces. Any other is refused.
    parameters: &'static str,
    answer: fn(&mut Request) -> Answer,
}

impl Route {
    const fn get(
        pattern: &'static str,
        parameters: &'static str,
        answer: fn(&mut Request) -> Answer,
    ) -> Self {
        Self {
            method: "GET",
            pattern,
            parameters,
            answer,
        }
    }

    fn arguments<'a>(&self, path: &'a str) -> Option<Vec<&'a str>> {
        let mut segments = path.split('/');
        let mut arguments = Vec::new();
        for expected in self.pattern.split('/') {
            match segments.next()? {
                segment if expected == "{}" => arguments.push(segment),
                segment if segment == expected => {}
                _ => return None,
            }
        }
        segments.next().is_none().then_some(arguments)
    }
}

pub(crate) fn answer(
    session: &mut Session,
    endpoints: &[Endpoint],
    method: &str,
    path: &str,
    query: &str,
    body: &[u8],
) -> Answer {
    let settings = session.state.settings();
    if let Some(per_second) = settings.mirror_rate {
        let request = (RATE_LIMIT, SECOND / i64::from(per_second.max(1)));
        if !session.state.pour(&[request], session.now) {
            return Err(Refusal::bare(429));
        }
    }
    if session.suffers(|fault| matches!(fault, Fault::MirrorThrottled { .. })) {
        return Err(Refusal::new(429, "Too Many Requests"));
    }
    if session.suffers(|fault| matches!(fault, Fault::MirrorDown { .. })) {
        return Err(Refusal::new(503, "Service Unavailable"));
    }
    let path = path.trim_end_matches('/');
    let relative = path
        .strip_prefix("/api/v1/")
        .ok_or_else(Refusal::not_found)?;
    let (route, arguments) = ROUTES
        .iter()
        .copied()
        .flatten()
        .filter(|route| route.method == method)
        .find_map(|route| Some((route, route.arguments(relative)?)))
        .ok_or_else(|| Refusal::not_found().with_detail("The sandbox does not serve this route"))?;
    let parameters = request::parameters(query, route.parameters)?;
    session.as_mirror(|state, now| {
        (route.answer)(&mut Request {
            now: blocks::head(state, &settings, now),
            history_start: settings.history_start,
            state,
            endpoints,
            path,
            arguments,
            parameters,
            body,
        })
    })
}
