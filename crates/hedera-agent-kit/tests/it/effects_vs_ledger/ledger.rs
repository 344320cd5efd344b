//! Balances, allowances and keys as the sandbox's mirror node shows them, and how a call changed them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use hedera_agent_kit::Address;
use serde_json::{Value, json};

use super::scene::Scene;
use crate::policies::world::{BOB, CAROL, DAVE, ME};
use crate::support::mirror;

const TOKEN_ROLES: [&str; 9] = [
    "admin_key",
    "supply_key",
    "kyc_key",
    "freeze_key",
    "wipe_key",
    "pause_key",
    "fee_schedule_key",
    "metadata_key",
    "treasury_account_id",
];

#[derive(Default)]
pub(super) struct Ledger {
    /// By account and asset.
    balances: BTreeMap<(String, String), i128>,
    /// Allowances and waiting airdrops, by what they are, who may take, and the asset.
    claims: BTreeMap<(String, String, String), u128>,
    supply: BTreeMap<String, u128>,
    /// Who holds each role, by subject and role.
    control: BTreeMap<(String, String), String>,
    messages: BTreeMap<String, u64>,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Change {
    /// What left the users' accounts for the network's.
    pub(super) fee: u128,
    /// By account and asset, the fee aside.
    pub(super) moved: BTreeMap<(String, String), i128>,
    /// Who may now take how much more of what.
    pub(super) promised: Vec<(String, String, u128)>,
    pub(super) minted: BTreeMap<String, u128>,
    /// Each subject in which a role changed hands, and the new holder.
    pub(super) control: Vec<(String, String)>,
    pub(super) new_accounts: BTreeSet<String>,
    pub(super) written_topics: Vec<String>,
}

fn name(value: &Value) -> String {
    value.as_str().unwrap_or("nobody").to_owned()
}

fn number(value: &Value) -> u128 {
    value.as_str().map_or_else(
        || value.as_u64().unwrap().into(),
        |text| text.parse().unwrap(),
    )
}

/// Reads the ledger again only after a transaction, which halves the time of a run.
#[derive(Default)]
pub(super) struct Watch(Option<((Value, bool), Arc<Ledger>)>);

impl Watch {
    pub(super) fn read(&mut self, scene: &Scene, with_contracts: bool) -> Arc<Ledger> {
        let newest = mirror(&scene.world.sandbox, "transactions?limit=1")["transactions"][0]["consensus_timestamp"].clone();
        assert!(newest.is_string());
        let moment = (newest, with_contracts);
        self.0.take_if(|(then, _)| *then != moment);
        self.0
            .get_or_insert_with(|| (moment, Arc::new(Ledger::read(scene, with_contracts))))
            .1
            .clone()
    }
}

impl Ledger {
    fn read(scene: &Scene, with_contracts: bool) -> Self {
        let get = |path: String| mirror(&scene.world.sandbox, &path);
        let list = |path: String, key: &str| {
            let page = get(format!(
                "{path}{}limit=100",
                if path.contains('?') { '&' } else { '?' }
            ));
            assert!(page["links"]["next"].is_null(), "{path} has a second page");
            page[key].as_array().cloned().unwrap()
        };
        let mut ledger = Self::default();
        for entry in list("balances?account.id=gt:1000".into(), "balances") {
            let account = name(&entry["account"]);
            for token in entry["tokens"].as_array().unwrap() {
                ledger.balances.insert(
                    (account.clone(), name(&token["token_id"])),
                    number(&token["balance"]) as i128,
                );
                *ledger.supply.entry(name(&token["token_id"])).or_default() +=
                    number(&token["balance"]);
            }
            ledger
                .balances
                .insert((account, "HBAR".into()), number(&entry["balance"]) as i128);
        }
        for owner in [ME, &scene.twin] {
            let account = get(format!("accounts/{owner}?transactions=false"));
            let holder = if account["deleted"] == true {
                "nobody".into()
            } else {
                name(&account["key"]["key"])
            };
            ledger.control.insert((owner.into(), "key".into()), holder);
            for (route, key, taker) in [
                ("allowances/crypto", "allowances", "spender"),
                ("allowances/tokens", "allowances", "spender"),
                ("airdrops/outstanding", "airdrops", "receiver_id"),
            ] {
                for claim in list(format!("accounts/{owner}/{route}"), key) {
                    let (asset, serial) = (
                        claim["token_id"].as_str().unwrap_or("HBAR"),
                        &claim["serial_number"],
                    );
                    let units = if serial.is_null() {
                        number(&claim["amount"])
                    } else {
                        1
                    };
                    ledger.claims.insert(
                        (
                            format!("{key} of {owner} {serial}"),
                            name(&claim[taker]),
                            asset.into(),
                        ),
                        units,
                    );
                }
            }
            for operator in list(format!("accounts/{owner}/allowances/nfts"), "allowances")
                .iter()
                .filter(|it| it["approved_for_all"] == true)
            {
                ledger.control.insert(
                    (
                        name(&operator["token_id"]),
                        format!("operator {}", operator["spender"]),
                    ),
                    name(&operator["spender"]),
                );
            }
        }
        for nft in list(format!("tokens/{}/nfts", scene.nfts), "nfts")
            .iter()
            .filter(|nft| !nft["spender"].is_null())
        {
            ledger.claims.insert(
                (
                    format!("NFT {}", nft["serial_number"]),
                    name(&nft["spender"]),
                    scene.nfts.clone(),
                ),
                1,
            );
        }
        for token in [&scene.gold, &scene.vetted, &scene.nfts] {
            ledger.roles(token, &get(format!("tokens/{token}")), &TOKEN_ROLES);
        }
        for topic in [&scene.topic, &scene.paid_topic] {
            let record = get(format!("topics/{topic}"));
            if record["deleted"] != true {
                ledger.roles(topic, &record, &["admin_key", "submit_key"]);
                let newest = get(format!("topics/{topic}/messages?order=desc&limit=1"));
                ledger.messages.insert(
                    topic.clone(),
                    newest["messages"][0]["sequence_number"]
                        .as_u64()
                        .unwrap_or(0),
                );
            }
        }
        if with_contracts {
            ledger.contracts(scene);
        }
        ledger
    }

    fn roles(&mut self, subject: &str, record: &Value, roles: &[&str]) {
        for role in roles {
            let holder = if record["deleted"] == true {
                &Value::Null
            } else {
                record[role].get("key").unwrap_or(&record[role])
            };
            self.control
                .insert((subject.into(), (*role).into()), name(holder));
        }
    }

    fn contracts(&mut self, scene: &Scene) {
        let word = |account: &str| format!("{:0>64}", &scene.world.evm_address(account)[2..]);
        let call = |contract: &str, data: String| {
            let request =
                json!({ "to": scene.world.evm_address(contract), "data": data }).to_string();
            let reply: Value = serde_json::from_slice(
                &scene
                    .world
                    .sandbox
                    .rest("POST", "/api/v1/contracts/call", request.as_bytes())
                    .body,
            )
            .unwrap();
            name(&reply["result"])
        };
        let low_bits = |result: String| u128::from_str_radix(&result[34..], 16).unwrap();
        let (me, Scene { erc20, erc721, .. }) = (word(ME), scene);
        for account in [ME, BOB, CAROL, DAVE] {
            let them = word(account);
            for contract in [erc20, erc721] {
                let balance = low_bits(call(contract, format!("0x70a08231{them}")));
                self.balances
                    .insert((account.into(), contract.clone()), balance as i128);
                *self.supply.entry(contract.clone()).or_default() += balance;
            }
            self.claims.insert(
                ("allowance".into(), account.into(), erc20.clone()),
                low_bits(call(erc20, format!("0xdd62ed3e{me}{them}"))),
            );
            if low_bits(call(erc721, format!("0xe985e9c5{me}{them}"))) == 1 {
                self.control.insert(
                    (erc721.clone(), format!("operator {account}")),
                    account.into(),
                );
            }
        }
        for serial in 0..2 {
            let approved: Address = call(erc721, format!("0x081812fc{serial:064x}"))[26..]
                .parse()
                .unwrap();
            let spender = [BOB, CAROL, DAVE]
                .into_iter()
                .find(|account| scene.world.evm_address(account) == approved.to_string());
            self.claims.extend(
                spender
                    .map(|spender| ((format!("NFT {serial}"), spender.into(), erc721.clone()), 1)),
            );
        }
    }

    pub(super) fn since(&self, before: &Self) -> Change {
        let mut change = Change::default();
        for key in self.balances.keys().chain(before.balances.keys()) {
            change.moved.insert(
                key.clone(),
                self.balances.get(key).unwrap_or(&0) - before.balances.get(key).unwrap_or(&0),
            );
            if key.1 == "HBAR" && !before.balances.contains_key(key) {
                change.new_accounts.insert(key.0.clone());
            }
        }
        let fee = -change
            .moved
            .iter()
            .filter(|((_, asset), _)| asset == "HBAR")
            .map(|(_, units)| units)
            .sum::<i128>();
        change.fee = fee.try_into().unwrap();
        *change.moved.entry((ME.into(), "HBAR".into())).or_default() += fee;
        change.moved.retain(|_, units| *units != 0);

        for (key @ (what, taker, asset), now) in &self.claims {
            let earlier = before.claims.get(key).copied().unwrap_or(0);
            if *now > earlier {
                // An allowance replaces the one before it, and airdrops add up.
                let units = if what.starts_with("airdrops") {
                    now - earlier
                } else {
                    *now
                };
                change.promised.push((taker.clone(), asset.clone(), units));
            }
        }
        let grown = self.supply.iter().map(|(token, now)| {
            (
                token.clone(),
                now.saturating_sub(*before.supply.get(token).unwrap_or(&0)),
            )
        });
        change.minted = grown.filter(|(_, units)| *units > 0).collect();
        let handed = self
            .control
            .iter()
            .filter(|(key, holder)| before.control.get(*key) != Some(*holder));
        change.control = handed
            .map(|((subject, _), holder)| (subject.clone(), holder.clone()))
            .collect();
        let written = self
            .messages
            .iter()
            .filter(|(topic, count)| before.messages.get(*topic) < Some(*count));
        change.written_topics = written.map(|(topic, _)| topic.clone()).collect();
        change
    }
}

impl Change {
    /// Per asset, what the agent's purses lost together and what others may now take from them.
    pub(super) fn given(&self, scene: &Scene) -> BTreeMap<String, u128> {
        let mut net = BTreeMap::<String, i128>::new();
        for ((_, asset), units) in self
            .moved
            .iter()
            .filter(|((account, _), _)| scene.purses().contains(&account.as_str()))
        {
            *net.entry(asset.clone()).or_default() -= units;
        }
        let mut given: BTreeMap<_, _> = net
            .into_iter()
            .map(|(asset, units)| (asset, units.max(0).unsigned_abs()))
            .collect();
        for (_, asset, units) in self.promised.iter().filter(|(taker, ..)| taker != ME) {
            *given.entry(asset.clone()).or_default() += units;
        }
        given.retain(|_, units| *units > 0);
        given
    }

    /// Everyone but the agent's purses who has more, or may take more.
    pub(super) fn gainers(&self, scene: &Scene) -> BTreeSet<String> {
        let richer = self
            .moved
            .iter()
            .filter(|(_, units)| **units > 0)
            .map(|((account, _), _)| account);
        let all = richer.chain(self.promised.iter().map(|(taker, ..)| taker));
        all.filter(|account| !scene.purses().contains(&account.as_str()))
            .cloned()
            .collect()
    }
}
