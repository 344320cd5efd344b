//! A second set of books, kept from the mirror's history alone.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::network::Network;

pub(super) fn num(id: &Value) -> i64 {
    id.as_str()
        .map_or(0, |id| id.strip_prefix("0.0.").unwrap().parse().unwrap())
}

fn items<'a>(value: &'a Value, field: &str) -> &'a [Value] {
    value[field].as_array().unwrap()
}

pub(super) fn hbar_balances(network: &Network) -> BTreeMap<i64, i64> {
    let balances = network.all("balances?limit=100", "balances");
    balances
        .iter()
        .map(|entry| (num(&entry["account"]), entry["balance"].as_i64().unwrap()))
        .collect()
}

/// The ledger that the mirror's history adds up to.
#[derive(Default)]
pub(super) struct Replay {
    pub(super) hbar: BTreeMap<i64, i64>,
    /// By token and account.
    pub(super) units: BTreeMap<(i64, i64), i64>,
    /// By token and serial. 0 is nobody.
    pub(super) owners: BTreeMap<(i64, i64), i64>,
}

impl Replay {
    pub(super) fn apply(&mut self, transaction: &Value) {
        let amount = |entry: &Value| entry["amount"].as_i64().unwrap();
        let [hbar, units, nfts] = ["transfers", "token_transfers", "nft_transfers"]
            .map(|field| items(transaction, field));
        assert_eq!(hbar.iter().map(amount).sum::<i64>(), 0, "{transaction}");
        if transaction["result"] != "SUCCESS" {
            let taken: i64 = hbar.iter().map(|entry| amount(entry).max(0)).sum();
            assert!(
                transaction["charged_tx_fee"] == taken && units.is_empty() && nfts.is_empty(),
                "{transaction}"
            );
        }
        let changes_supply = [
            "TOKENCREATION",
            "TOKENMINT",
            "TOKENBURN",
            "TOKENWIPE",
            "TOKENDISSOCIATE",
        ]
        .iter()
        .any(|name| transaction["name"] == *name);
        for entry in hbar {
            *self.hbar.entry(num(&entry["account"])).or_default() += amount(entry);
        }
        for entry in units {
            let net: i64 = units
                .iter()
                .filter(|other| other["token_id"] == entry["token_id"])
                .map(amount)
                .sum();
            assert!(net == 0 || changes_supply, "{transaction}");
            *self
                .units
                .entry((num(&entry["token_id"]), num(&entry["account"])))
                .or_default() += amount(entry);
        }
        for entry in nfts {
            let [token, from, to] = ["token_id", "sender_account_id", "receiver_account_id"]
                .map(|field| num(&entry[field]));
            assert!((from != 0 && to != 0) || changes_supply, "{transaction}");
            assert_eq!(
                self.owners
                    .insert((token, entry["serial_number"].as_i64().unwrap()), to)
                    .unwrap_or(0),
                from
            );
            *self.units.entry((token, from)).or_default() -= 1;
            *self.units.entry((token, to)).or_default() += 1;
        }
    }

    pub(super) fn agrees_on_token(&self, network: &Network, token: i64) {
        let mut total = 0;
        for &holder in self.hbar.keys() {
            let held = network.holds(holder, token).unwrap_or(0);
            assert_eq!(held, self.units.get(&(token, holder)).copied().unwrap_or(0));
            total += held;
        }
        let listed = network.all(&format!("tokens/{token}/balances"), "balances");
        assert!(
            listed
                .iter()
                .all(|entry| entry["balance"].as_i64()
                    == network.holds(num(&entry["account"]), token))
        );
        assert_eq!(
            listed
                .iter()
                .map(|entry| entry["balance"].as_i64().unwrap())
                .sum::<i64>(),
            total
        );
        assert_eq!(network.token_info(token).total_supply.cast_signed(), total);
        assert_eq!(
            network.get(&format!("tokens/{token}"))["total_supply"],
            total.to_string()
        );
        for nft in network.all(&format!("tokens/{token}/nfts"), "nfts") {
            assert_eq!(
                self.owners[&(token, nft["serial_number"].as_i64().unwrap())],
                num(&nft["account_id"])
            );
        }
    }
}
