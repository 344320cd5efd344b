use serde_json::{Value, json};

use super::request::{self, Request};
use super::{Answer, Route, render};
use crate::evm::GAS_PRICE;
use crate::handling::fees::{CENT_EQUIVALENT, HBAR_EQUIVALENT, NEXT_CENT_EQUIVALENT, RATE_EXPIRY};
use crate::key_pair::SYSTEM_KEY;
use crate::ledger::address_book::{ADDRESS_BOOK_FILES, Endpoint};
use crate::ledger::ids::Num;
use crate::ledger::{NODES, TOTAL_TINYBARS, TREASURY};
use crate::store::Order;

pub(super) const ROUTES: &[Route] = &[
    Route::get("network/exchangerate", "timestamp", exchange_rate),
    Route::get("network/fees", "order timestamp", gas_prices),
    Route::get("network/nodes", "file.id limit node.id order", nodes),
    Route::get("network/supply", "timestamp", supply),
];

/// Each node's id, account and ports. When served, a node without a port is left out, since an
/// SDK would try to use it.
pub(crate) fn address_book(
    endpoints: &[Endpoint],
) -> impl Iterator<Item = (i64, Num, Vec<Endpoint>)> {
    let ports_of = |node| {
        endpoints
            .iter()
            .copied()
            .filter(|endpoint| endpoint.node == node)
            .collect::<Vec<_>>()
    };
    let nodes = (0..)
        .zip(NODES)
        .map(move |(id, account)| (id, account, ports_of(account)));
    nodes.filter(|(.., ports)| endpoints.is_empty() || !ports.is_empty())
}

fn exchange_rate(request: &mut Request) -> Answer {
    // The rate never changes, so any well-formed time has the same answer.
    request.filter("timestamp")?;
    let rate = |cents| json!({ "cent_equivalent": cents, "expiration_time": RATE_EXPIRY, "hbar_equivalent": HBAR_EQUIVALENT });
    Ok(json!({
        "current_rate": rate(CENT_EQUIVALENT),
        "next_rate": rate(NEXT_CENT_EQUIVALENT),
        "timestamp": render::time(request.state.counters().genesis),
    }))
}

fn gas_prices(request: &mut Request) -> Answer {
    let order = request.page(["timestamp"], Order::Ascending)?.order;
    let mut fees = ["ContractCall", "ContractCreate", "EthereumTransaction"]
        .map(|kind| json!({ "gas": GAS_PRICE, "transaction_type": kind }));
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
    let mut nodes: Vec<_> = address_book(request.endpoints)
        .filter(|_| ADDRESS_BOOK_FILES.contains(&file))
        .collect();
    if page.order == Order::Descending {
        nodes.reverse();
    }
    let rows = nodes
        .into_iter()
        .map(|(id, account, ports)| ([id], (account, ports)));
    Ok(page.list("nodes", rows, |[id], (account, ports)| {
        Some(json!({
            "admin_key": render::key(&Some(SYSTEM_KEY.clone())),
            "decline_reward": true,
            "description": format!("Sandbox node {id}"),
            "file_id": render::entity(file),
            "grpc_proxy_endpoint": null,
            "max_stake": null,
            "memo": render::entity(account),
            "min_stake": null,
            "node_account_id": render::entity(account),
            "node_cert_hash": null,
            "node_id": id,
            "public_key": null,
            "reward_rate_start": null,
            "service_endpoints": ports.iter().map(service_endpoint).collect::<Vec<_>>(),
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
