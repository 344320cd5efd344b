//! Which network a configuration means.

use std::net::IpAddr;
use std::path::PathBuf;

use hak_core::{EntityId, Network, Result};

use super::document::Document;
use super::environment::Given;
use super::file::NetworkTable;
use super::node::not_one_of;

pub(super) const NAMES: [&str; 5] = ["sandbox", "local", "testnet", "previewnet", "mainnet"];

#[derive(Clone)]
pub(super) struct Chosen {
    pub(super) network: Network,
    /// One of [`NAMES`].
    pub(super) name: &'static str,
}

/// `overriding` is a name from a flag or the environment, and `identity` an account or key.
pub(super) fn choose(
    overriding: Option<Given>,
    table: &NetworkTable,
    identity: Option<&Given>,
    document: &Document,
    home: &Result<PathBuf>,
) -> Result<Chosen> {
    let written = document
        .given(&["network", "name"], table.name.clone())
        .as_ref()
        .map(read_name)
        .transpose()?;
    let has_endpoints = table.nodes.is_some() || table.mirror_url.is_some();
    let name = match (
        overriding.as_ref().map(read_name).transpose()?.or(written),
        identity,
    ) {
        (Some(name), _) => name,
        (None, Some(given)) => {
            return Err(given.blame(format!(
                "an account or key is set, but no network is named; set HEDERA_NETWORK, or the key `name` under [network], to one of {}",
                NAMES.join(", ")
            )));
        }
        (None, None) if has_endpoints => {
            return Err(document.error(
                &["network"],
                "say which network these addresses belong to, such as name = \"local\"",
            ));
        }
        (None, None) => "sandbox",
    };

    // The file's addresses are those of the network that the file names.
    if let Some((given, written)) = overriding
        .zip(written)
        .filter(|(_, written)| has_endpoints && *written != name)
    {
        if name == "sandbox" {
            return Ok(Chosen {
                network: embedded(home)?,
                name,
            });
        }
        let nodes = table.nodes.iter().flat_map(|nodes| nodes.keys());
        if !nodes
            .chain(&table.mirror_url)
            .all(|address| is_loopback(address))
        {
            return Err(given.blame(format!(
                "the file's nodes or mirror_url belong to {written}, not {name}; use a separate file for each network"
            )));
        }
    }

    let mut network = match name {
        // One that `hak sandbox` serves.
        "sandbox"
            if (table.nodes.is_some() || table.discover_nodes) && table.mirror_url.is_some() =>
        {
            Network::named("local")?
        }
        "sandbox" => embedded(home)?,
        name => Network::named(name)?,
    };
    if table.allow_plaintext {
        network = network.allow_plaintext();
    }
    if table.discover_nodes && !network.is_in_process() {
        network = network.discover_nodes();
    } else if let Some(nodes) = &table.nodes {
        let blame = |error| document.error(&["network", "nodes"], error);
        let nodes = nodes.iter().map(|(address, node)| {
            match (network.parse_id(node), address.parse::<EntityId>()) {
                (Ok(node), _) => Ok((address.clone(), node)),
                (Err(_), Ok(_)) => Err(document.error(
                    &["network", "nodes"],
                    "put the address first: \"host:port\" = \"0.0.3\"",
                )),
                (Err(error), _) => Err(blame(error)),
            }
        });
        let nodes = nodes.collect::<Result<Vec<_>>>()?;
        network = network.with_nodes(nodes).map_err(blame)?;
    }
    if let Some(url) = &table.mirror_url {
        network = network
            .with_mirror_url(url)
            .map_err(|error| document.error(&["network", "mirror_url"], error))?;
    }
    let network = table
        .mirror_rate
        .into_iter()
        .fold(network, Network::with_mirror_rate);
    Ok(Chosen { network, name })
}

fn read_name(given: &Given) -> Result<&'static str> {
    match given.value.trim().to_ascii_lowercase().as_str() {
        // The SDKs' names for it.
        "local-node" | "localhost" => Ok("local"),
        name => NAMES
            .into_iter()
            .find(|known| *known == name)
            .ok_or_else(|| given.blame(not_one_of(&given.value, "a network", &NAMES))),
    }
}

pub(super) fn is_loopback(address: &str) -> bool {
    let address = address.trim();
    let url = reqwest::Url::parse(&if address.contains("://") {
        address.to_owned()
    } else {
        format!("http://{address}")
    });
    let host = url
        .as_ref()
        .ok()
        .and_then(reqwest::Url::host_str)
        .unwrap_or_default();
    host == "localhost"
        || host
            .trim_matches(['[', ']'])
            .parse::<IpAddr>()
            .is_ok_and(|ip| ip.is_loopback())
}

#[cfg(feature = "sandbox")]
fn embedded(home: &Result<PathBuf>) -> Result<Network> {
    Ok(crate::sandbox::network_at(super::sandbox_folder(
        &home.clone()?,
    )))
}

#[cfg(not(feature = "sandbox"))]
fn embedded(_: &Result<PathBuf>) -> Result<Network> {
    Err(hak_core::Error::config(
        "this build has no embedded sandbox; name another network, or turn on the feature `sandbox`",
    ))
}
