use serde_json::{Value, json};

use super::request::{self, Request};
use super::{Answer, Route, render};
use crate::key_pair::SYSTEM_KEY;
use crate::ledger::address_book::{ADDRESS_BOOK_FILES, CertificateHash, Endpoint, node_id};
use crate::ledger::ids::Num;
use crate::ledger::settings::RATES;
use crate::ledger::{TOTAL_TINYBARS, TREASURY};
use crate::pb;
use crate::pricing::{RATE_EXPIRY, Tariff, exchange_rates};
use crate::store::{Order, State};

pub(super) const ROUTES: &[Route] = &[
    Route::get("network/exchangerate", "timestamp", exchange_rate),
    Route::get("network/fees", "order timestamp", gas_prices),
    Route::get("network/nodes", "file.id limit node.id order", nodes),
    Route::get("network/supply", "timestamp", supply),
];

/// A node as the address book lists it.
pub(crate) struct Listing {
    pub id: i64,
    pub account: Num,
    pub ports: Vec<Endpoint>,
}

impl Listing {
    pub(crate) fn certificate_hash(&self) -> Option<CertificateHash> {
        self.ports.first()?.certificate_hash
    }
}

/// When served, a node without a port is left out, since an SDK would try to use it.
pub(crate) fn address_book(state: &State, endpoints: &[Endpoint]) -> Vec<Listing> {
    let listing = |account| {
        let ports = endpoints.iter().filter(|endpoint| endpoint.node == account);
        Listing {
            id: node_id(account),
            account,
            ports: ports.copied().collect(),
        }
    };
    let settings = state.settings();
    let nodes = settings.nodes().map(listing);
    nodes
        .filter(|node| endpoints.is_empty() || !node.ports.is_empty())
        .collect()
}

fn exchange_rate(request: &mut Request) -> Answer {
    let genesis = request.state.counters().genesis;
    let until = genesis.max(*request.filter("timestamp")?.range().end());
    let latest = (request.state.scan(RATES, 0..=until, Order::Descending)).next();
    let (since, cents) = latest.unwrap_or((genesis, Tariff::of(request.state).cents_per_hbar));
    let rates = exchange_rates(cents);
    let show = |rate: pb::ExchangeRate| json!({ "cent_equivalent": rate.cent_equiv, "expiration_time": RATE_EXPIRY, "hbar_equivalent": rate.hbar_equiv });
    Ok(json!({
        "current_rate": rates.current_rate.map(show),
        "next_rate": rates.next_rate.map(show),
        "timestamp": render::time(since),
    }))
}

/// A mirror node reads the fee schedule, and knows nothing of congestion.
fn gas_prices(request: &mut Request) -> Answer {
    let order = request.page(["timestamp"], Order::Ascending)?.order;
    let gas = Tariff::of(request.state).listed_gas_price();
    let mut fees = ["ContractCall", "ContractCreate", "EthereumTransaction"]
        .map(|kind| json!({ "gas": gas, "transaction_type": kind }));
    if order == Order::Descending {
        fees.reverse();
    }
    Ok(json!({ "fees": fees, "timestamp": render::time(request.state.counters().genesis) }))
}

fn nodes(request: &mut Request) -> Answer {
    let file = request
        .parameter("file.id", |text| {
            request::entity(text.trim_start_matches("eq:"))
        })?
        .unwrap_or(102);
    let page = request.page(["node.id"], Order::Ascending)?;
    let mut nodes = address_book(request.state, request.endpoints);
    nodes.retain(|_| ADDRESS_BOOK_FILES.contains(&file));
    if page.order == Order::Descending {
        nodes.reverse();
    }
    let rows = nodes.into_iter().map(|node| ([node.id], node));
    Ok(page.list("nodes", rows, |[id], node| {
        Some(json!({
            "admin_key": render::key(&Some(SYSTEM_KEY.clone())),
            "decline_reward": true,
            "description": format!("Sandbox node {id}"),
            "file_id": render::entity(file),
            "grpc_proxy_endpoint": null,
            "max_stake": null,
            "memo": render::entity(node.account),
            "min_stake": null,
            "node_account_id": render::entity(node.account),
            "node_cert_hash": node.certificate_hash().map(render::hex),
            "node_id": id,
            "public_key": null,
            "reward_rate_start": null,
            "service_endpoints": node.ports.iter().map(service_endpoint).collect::<Vec<_>>(),
            "stake": null,
            "stake_not_rewarded": null,
            "stake_rewarded": null,
            "staking_period": null,
            "timestamp": render::since(request.state.counters().genesis),
        }))
    }))
}

fn service_endpoint(endpoint: &Endpoint) -> Value {
    let ip = endpoint.address.ip();
    let (v4, domain) = if ip.is_ipv4() {
        (ip.to_string(), String::new())
    } else {
        (String::new(), format!("[{ip}]"))
    };
    json!({ "domain_name": domain, "ip_address_v4": v4, "port": endpoint.address.port() })
}

fn supply(request: &mut Request) -> Answer {
    request.present_only()?;
    let unreleased = request
        .state
        .account(TREASURY)
        .map_or(0, |treasury| treasury.balance);
    Ok(json!({
        "released_supply": (TOTAL_TINYBARS - unreleased).to_string(),
        "timestamp": render::time(request.now),
        "total_supply": TOTAL_TINYBARS.to_string(),
    }))
}
