//! Whether the ids that a configuration lists are on the ledger.

use std::collections::HashSet;
use std::pin::pin;

use futures_util::{StreamExt, stream};
use hedera_agent_kit::config::Config;
use hedera_agent_kit::text::quote;
use hedera_agent_kit::{Address, MirrorClient, Network, Result};
use serde::Serialize;
use serde_json::Value;

/// A public mirror node allows about 50 requests a second.
const PARALLEL_LOOK_UPS: usize = 8;
/// The kind of a contract that a description names. No Hedera token can stand in for it.
const DESCRIBED: &str = "id";

#[derive(Default, Serialize)]
pub(crate) struct Findings {
    pub(crate) checked: usize,
    pub(crate) missing: Vec<Missing>,
    /// Why the rest were not checked.
    pub(crate) unchecked: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Missing {
    id: Address,
    pub(crate) message: String,
    /// Whether it fails the check. A policy may list what has yet to be made, and an EVM address
    /// gets its account when it is first paid.
    pub(crate) fails: bool,
}

struct Listing {
    /// `account`, `token`, `contract`, `topic` or [`DESCRIBED`].
    kind: &'static str,
    id: Address,
    /// Where it is listed, such as `contact "ana"`.
    place: String,
    is_named: bool,
}

pub(crate) async fn check(config: &Config) -> Result<Findings> {
    let findings = look_up(listings(config)?, config.network()).await?;
    Ok(with_pools(findings, config).await)
}

/// [`check`] for the `[[contract]]` tables alone.
pub(crate) async fn check_contracts(config: &Config) -> Result<Findings> {
    let findings = look_up(of_contracts(config), config.network()).await?;
    Ok(with_pools(findings, config).await)
}

/// Adds the listed pools that do not exist, since anyone could create one and set its price.
async fn with_pools(mut findings: Findings, config: &Config) -> Findings {
    let network = config.network();
    for router in config.contracts().routers() {
        if findings.unchecked.is_some() {
            break;
        }
        let missing = |pool| Missing {
            id: router.id.into(),
            message: format!(
                "The pools of {}: the pool of {pool} does not exist on {}. Anyone could create it and set its price, so correct it or remove it.",
                router.id,
                network.name()
            ),
            fails: true,
        };
        match router.missing_pools(network.mirror()).await {
            Ok(pools) => findings.missing.extend(pools.into_iter().map(missing)),
            Err(error) => {
                findings.unchecked =
                    Some(format!("The routers' pools could not be checked: {error}"));
            }
        }
    }
    findings
}

/// The tokens and contracts that the configuration names.
pub(crate) fn tokens(config: &Config) -> Result<Vec<Address>> {
    let all = listings(config)?.into_iter();
    let tokens = all.filter(|it| matches!(it.kind, "token" | "contract"));
    Ok(tokens.map(|it| it.id).collect())
}

async fn look_up(mut listings: Vec<Listing>, network: &Network) -> Result<Findings> {
    // Each id is reported once, at the first place that lists it.
    let mut seen = HashSet::new();
    listings.retain(|it| seen.insert((it.kind, it.id)));
    let (mut findings, count) = (Findings::default(), listings.len());
    let answers =
        stream::iter(listings).map(|it| async move { (fault(&it, network.mirror()).await, it) });
    let mut answers = pin!(answers.buffered(PARALLEL_LOOK_UPS));
    while let Some((fault, it)) = answers.next().await {
        let (place, id, network) = (it.place, it.id, network.name());
        match fault {
            Ok(fault) => findings.missing.extend(fault.map(|fault| Missing {
                id,
                message: format!("{place}: {} {id} {fault} on {network}.", it.kind),
                fails: it.is_named && id.id().is_some(),
            })),
            Err(error) => {
                findings.unchecked = Some(format!(
                    "The request to the mirror node failed, so {} of {count} ids were not checked: {error}",
                    count - findings.checked
                ));
                break;
            }
        }
        findings.checked += 1;
    }
    Ok(findings)
}

fn listings(config: &Config) -> Result<Vec<Listing>> {
    let mut all = Vec::new();
    let mut add = |kind, id, place, is_named| {
        all.push(Listing {
            kind,
            id,
            place,
            is_named,
        });
    };
    for (name, id) in config.names().contacts() {
        add("account", id, format!("Contact {}", quote(name)), true);
    }
    for (name, id) in config.names().tokens() {
        add("token", id.into(), format!("Token {}", quote(name)), true);
    }
    for id in config.trusted_issuers() {
        add("token", (*id).into(), "trusted_issuers".to_owned(), false);
    }
    let mut policies = config.for_no_agent().policies();
    let shared = policies.len();
    for agent in config.agents() {
        policies.extend(config.for_agent(agent)?.policies().split_off(shared));
    }
    for policy in policies {
        let place = format!("Policy {}", quote(&policy.build()?.info().name));
        for (kind, id) in policy.listed_ids() {
            add(kind, id, place.clone(), false);
        }
    }
    all.extend(of_contracts(config));
    Ok(all)
}

fn of_contracts(config: &Config) -> Vec<Listing> {
    let listing = |kind, id, place| Listing {
        kind,
        id,
        place,
        is_named: false,
    };
    let contracts = config.contracts();
    let ids = (contracts.ids()).map(|id| listing(DESCRIBED, id.into(), "[[contract]]".to_owned()));
    let quoters = (contracts.routers()).map(|it| {
        listing(
            DESCRIBED,
            it.quoter.into(),
            format!("The quoter of {}", it.id),
        )
    });
    let recipients = (contracts.listed_recipients())
        .map(|(id, account)| listing("account", account, format!("The recipients of {id}")));
    ids.chain(quoters).chain(recipients).collect()
}

/// A contract can be paid, and can be an ERC token. A Hedera token can be called as a contract.
async fn fault(listing: &Listing, mirror: &MirrorClient) -> Result<Option<&'static str>> {
    let id = listing.id;
    let account = format!("/api/v1/accounts/{id}?transactions=false");
    let [token, contract, topic] =
        ["tokens", "contracts", "topics"].map(|route| format!("/api/v1/{route}/{id}"));
    let paths = match listing.kind {
        "account" => vec![account, contract],
        "token" => vec![token, contract],
        "contract" if id.id().is_some() => vec![contract, token],
        "contract" | DESCRIBED => vec![contract],
        _ => vec![topic],
    };
    for path in paths {
        if let Some(record) = mirror.look_up::<Value>(&path).await? {
            return Ok((record["deleted"] == true).then_some("has been deleted"));
        }
    }
    Ok(Some(match listing.kind {
        DESCRIBED => "does not belong to a contract",
        _ => "does not exist",
    }))
}
