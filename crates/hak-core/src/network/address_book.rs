//! A network's nodes, with their addresses and the pins of their certificates.

use std::net::IpAddr;

use http::uri::Authority;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::channel::Endpoint;
use super::mirror::MirrorClient;
use super::records::Links;
use super::tls::Pin;
use crate::{EntityId, Error, Result, codes};

pub(super) const TLS_PORT: u16 = 50212;
const PLAINTEXT_PORT: u16 = 50211;
const FORMAT: u32 = 1;
const MAX_PAGES: usize = 40;

/// Hedera's address books of August 2026. A line is a node's account, its pin, and its hosts.
pub(super) const MAINNET: &str = include_str!("address_book/mainnet.txt");
pub(super) const TESTNET: &str = include_str!("address_book/testnet.txt");
pub(super) const PREVIEWNET: &str = include_str!("address_book/previewnet.txt");

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct AddressBook {
    format: u32,
    /// When a mirror node gave it. The built-in ones are as old as can be.
    pub(super) read_at: Timestamp,
    nodes: Vec<Node>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Node {
    account: EntityId,
    pin: Option<Pin>,
    addresses: Vec<(String, u16)>,
}

#[derive(Deserialize)]
struct Page {
    nodes: Vec<ListedNode>,
    #[serde(default)]
    links: Links,
}

#[derive(Deserialize)]
struct ListedNode {
    node_account_id: Option<EntityId>,
    node_cert_hash: Option<String>,
    service_endpoints: Option<Vec<ListedEndpoint>>,
}

#[derive(Deserialize)]
struct ListedEndpoint {
    domain_name: Option<String>,
    ip_address_v4: Option<String>,
    port: Option<u16>,
}

impl AddressBook {
    pub(super) fn built_in(lines: &str) -> Self {
        let node = |line: &str| {
            let mut words = line.split(' ');
            Some(Node {
                account: words.next()?.parse().ok()?,
                pin: Some(words.next()?.parse().ok()?),
                addresses: words.map(|host| (host.to_owned(), TLS_PORT)).collect(),
            })
        };
        Self {
            nodes: lines.lines().filter_map(node).collect(),
            ..Self::default()
        }
    }

    /// Whether the built-in `lines` have this node.
    pub(super) fn lists(lines: &str, node: EntityId) -> bool {
        let start = format!("{node} ");
        lines.lines().any(|line| line.starts_with(&start))
    }

    pub(super) async fn read(mirror: &MirrorClient) -> Result<Self> {
        let (mut nodes, mut next) = (Vec::new(), Some("/api/v1/network/nodes".to_owned()));
        for _ in 0..MAX_PAGES {
            let Some(path) = next.take() else { break };
            let page = mirror.get_first::<Page>(&path).await?;
            let none = || Error::new(codes::MIRROR_UNAVAILABLE, "the mirror node lists no nodes");
            let page = page.ok_or_else(none)?;
            nodes.extend(page.nodes.into_iter().filter_map(ListedNode::into_node));
            next = page.links.next();
        }
        Ok(Self {
            format: FORMAT,
            read_at: Timestamp::now(),
            nodes,
        })
    }

    /// One that was kept as JSON, unless in another format.
    pub(super) fn from_json(json: &str) -> Option<Self> {
        let book = serde_json::from_str::<Self>(json).ok();
        book.filter(|book| book.format == FORMAT)
    }

    pub(super) fn has_host(&self, host: &str) -> bool {
        let mut addresses = self.nodes.iter().flat_map(|node| &node.addresses);
        addresses.any(|(known, _)| known == host)
    }

    pub(super) fn shares_a_pin(&self, other: &Self) -> bool {
        let mut pins = self.nodes.iter().filter_map(|node| node.pin);
        pins.any(|pin| other.nodes.iter().any(|node| node.pin == Some(pin)))
    }

    pub(super) fn pin_of(&self, account: EntityId) -> Option<Pin> {
        self.nodes.iter().find(|it| it.account == account)?.pin
    }

    /// The nodes that can be reached. One that has a pin is reached by TLS alone, and one that has
    /// none only at the addresses for which plaintext is allowed.
    pub(super) fn endpoints(
        &self,
        allows_plaintext: impl Fn(&Authority) -> bool,
    ) -> Vec<(EntityId, Vec<Endpoint>)> {
        let endpoints = |node: &Node| {
            let mut all = Vec::new();
            for (host, port) in &node.addresses {
                let port = match (node.pin, *port) {
                    (Some(_), PLAINTEXT_PORT) => TLS_PORT,
                    (None, TLS_PORT) => continue,
                    (_, port) => port,
                };
                let address = format!("{host}:{port}").parse().ok();
                let address = address.filter(|it| node.pin.is_some() || allows_plaintext(it));
                let pin = node.pin;
                let endpoint = address.map(|address| Endpoint { address, pin });
                all.extend(endpoint.filter(|it| !all.contains(it)));
            }
            (!all.is_empty()).then_some((node.account, all))
        };
        self.nodes.iter().filter_map(endpoints).collect()
    }
}

impl ListedNode {
    /// `None` if it has a hash that cannot be read, which must not pass for having none.
    fn into_node(self) -> Option<Node> {
        let address = |it: ListedEndpoint| {
            let mut hosts = [it.ip_address_v4, it.domain_name].into_iter().flatten();
            Some((hosts.find(|host| !host.is_empty())?, it.port?))
        };
        let hash = self.node_cert_hash;
        let hash = hash.filter(|hash| !hash.trim_start_matches("0x").is_empty());
        let endpoints = self.service_endpoints.into_iter().flatten();
        Some(Node {
            account: self.node_account_id?,
            pin: hash.map(|hash| hash.parse()).transpose().ok()?,
            addresses: endpoints.filter_map(address).collect(),
        })
    }
}

/// Whether `host`, as a URL spells it, is this machine.
pub(super) fn is_loopback(host: &str) -> bool {
    let ip = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost") || ip.is_ok_and(|ip| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_node_is_reached_by_tls_alone() {
        for (lines, count) in [(MAINNET, 29), (TESTNET, 7), (PREVIEWNET, 7)] {
            let nodes = AddressBook::built_in(lines).endpoints(|_| true);
            assert_eq!(nodes.len(), count);
            let is_mainnet =
                AddressBook::built_in(lines).shares_a_pin(&AddressBook::built_in(MAINNET));
            assert_eq!(is_mainnet, lines == MAINNET);
            for endpoint in nodes.iter().flat_map(|(_, endpoints)| endpoints) {
                assert!(endpoint.pin.is_some() && endpoint.address.port_u16() == Some(TLS_PORT));
            }
        }
    }

    #[test]
    fn plaintext_is_left_only_to_a_node_with_no_hash_at_an_allowed_address() {
        let ports = |hash: serde_json::Value, host: &str| {
            let endpoint = |port| serde_json::json!({ "ip_address_v4": "", "domain_name": host, "port": port });
            let listed = serde_json::json!({ "node_account_id": "0.0.3", "node_cert_hash": hash, "service_endpoints": [endpoint(50211), endpoint(50212)] });
            let listed: ListedNode = serde_json::from_value(listed).unwrap();
            let book = AddressBook {
                nodes: Vec::from_iter(listed.into_node()),
                ..AddressBook::default()
            };
            let nodes = book.endpoints(|it| is_loopback(it.host()));
            let endpoints = nodes.into_iter().flat_map(|(_, endpoints)| endpoints);
            Vec::from_iter(endpoints.map(|it| (it.address.port_u16().unwrap(), it.pin.is_some())))
        };
        assert_eq!(ports("ab".repeat(48).into(), "localhost"), [(50212, true)]);
        assert_eq!(ports(().into(), "localhost"), [(50211, false)]);
        assert_eq!(ports(().into(), "node.example"), []);
        assert_eq!(ports("0xabcd".into(), "localhost"), []);
    }
}
