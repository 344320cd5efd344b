//! Random policies, and the same rules again as checks on the ledger alone.

use std::collections::BTreeMap;

use hedera_agent_kit::policies::PolicyConfig;
use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::{Map, Value, json};

use super::ledger::Change;
use super::scene::Scene;
use super::{ensure, pick};
use crate::policies::world::{BOB, CAROL, DAVE, ME};
use crate::support::HBAR;

#[derive(Default)]
pub(super) struct Rules {
    pub(super) tables: Vec<Value>,
    given: BTreeMap<String, u128>,
    minted: BTreeMap<String, u128>,
    fees: u128,
    paid_calls: u64,
}

impl Rules {
    pub(super) fn random(scene: &Scene, rng: &mut StdRng) -> Self {
        let mut tables = Vec::new();
        for kind in PolicyConfig::TYPES {
            let Some(mut table) = table(kind, scene, rng).filter(|_| rng.random_bool(0.4)) else {
                continue;
            };
            table["type"] = (*kind).into();
            table["action"] = json!(pick(
                rng,
                ["block", "block", "block", "block", "ask", "log"]
            ));
            tables.push(table);
        }
        Self {
            tables,
            ..Self::default()
        }
    }

    /// Nobody approves anything, so a policy that asks holds like one that blocks.
    pub(super) fn check(&mut self, change: &Change, scene: &Scene) -> Result<(), String> {
        let given = change.given(scene);
        for (totals, more) in [
            (&mut self.given, &given),
            (&mut self.minted, &change.minted),
        ] {
            more.iter()
                .for_each(|(asset, units)| *totals.entry(asset.clone()).or_default() += units);
        }
        self.fees += change.fee;
        self.paid_calls += u64::from(change.fee > 0);

        let gainers = change.gainers(scene);
        let own_key = hex::encode(scene.world.key(ME).as_bytes());
        let keeps_control = change
            .control
            .iter()
            .all(|(_, holder)| holder == ME || *holder == own_key);
        for table in self.tables.iter().filter(|table| table["action"] != "log") {
            let lists =
                |key: &str, entry: &String| table[key].as_array().unwrap().contains(&json!(entry));
            let hbar = |key: &str| {
                table[key]
                    .as_u64()
                    .map(|hbar| u128::from(hbar) * HBAR as u128)
            };
            let holds = match table["type"].as_str().unwrap() {
                "max_amount" => keeps_control && is_within(&given, table, scene),
                "budget" => {
                    let mut used = self.given.clone();
                    *used.entry("HBAR".into()).or_default() += if table["fees"].is_null() {
                        self.fees
                    } else {
                        0
                    };
                    keeps_control
                        && is_within(&used, table, scene)
                        && hbar("fees").is_none_or(|most| self.fees <= most)
                }
                "max_mint" => is_within(
                    if table["per"].is_null() {
                        &change.minted
                    } else {
                        &self.minted
                    },
                    table,
                    scene,
                ),
                "max_fee" => Some(change.fee) <= hbar("max"),
                // Dave collects the custom fees.
                "max_recipients" => {
                    gainers.iter().filter(|it| *it != DAVE).count() as u64
                        <= table["max"].as_u64().unwrap()
                }
                "allow_recipients" => gainers
                    .iter()
                    .all(|it| lists("accounts", it) || is_own_account(it, &own_key, scene)),
                "block_recipients" => !gainers.iter().any(|it| lists("accounts", it)),
                "allow_contracts" => [&scene.erc20, &scene.erc721]
                    .iter()
                    .all(|it| lists("contracts", it) || !given.contains_key(*it)),
                "allow_topics" => change.written_topics.iter().all(|it| lists("topics", it)),
                "rate_limit" => Some(self.paid_calls) <= table["max"].as_u64(),
                other => panic!("no check for {other}"),
            };
            ensure(holds, || format!("{table} was passed"))?;
        }
        Ok(())
    }
}

/// `None` for a policy that the ledger cannot witness.
fn table(kind: &str, scene: &Scene, rng: &mut StdRng) -> Option<Value> {
    let mut limits = |sizes: &[u64], skip: usize| {
        let mut limits = Map::new();
        for (asset, decimals) in scene.assets().into_iter().skip(skip) {
            if asset == "HBAR" || rng.random_bool(0.8) {
                let size = sizes.choose(rng).unwrap();
                limits.insert(
                    asset.into(),
                    json!(if decimals == 0 { size / 40 } else { *size }),
                );
            }
        }
        if rng.random() {
            limits.insert("*".into(), "unlimited".into());
        }
        limits
    };
    Some(match kind {
        "max_amount" => {
            json!({ "limits": limits(&[10, 40, 100, 101], 0), "unbounded": pick(rng, ["block", "ask"]) })
        }
        "budget" => {
            let mut table = json!({ "limits": limits(&[100, 250, 1200], 0), "per": "24h" });
            if rng.random() {
                table["fees"] = json!(rng.random_range(2..60));
            }
            table
        }
        "max_mint" => {
            let mut table = json!({ "limits": limits(&[2, 40, 100], 1) });
            if rng.random() {
                table["per"] = "24h".into();
            }
            table
        }
        "max_fee" => json!({ "max": pick(rng, [1, 2, 5]) }),
        "max_recipients" => json!({ "max": rng.random_range(1..3) }),
        "allow_recipients" => json!({ "accounts": [BOB, pick(rng, [CAROL, DAVE])] }),
        "block_recipients" => json!({ "accounts": [pick(rng, [BOB, CAROL, DAVE])] }),
        "allow_contracts" => {
            json!({ "contracts": [pick(rng, [&scene.erc20, &scene.erc721]), "0.0.1012", "0.0.1013"] })
        }
        "allow_topics" => json!({ "topics": [pick(rng, [&scene.topic, &scene.paid_topic])] }),
        "rate_limit" => json!({ "max": rng.random_range(15..50), "per": "1h" }),
        _ => return None,
    })
}

fn is_within(used: &BTreeMap<String, u128>, table: &Value, scene: &Scene) -> bool {
    used.iter().all(|(asset, units)| {
        match (table["limits"][asset].as_u64(), scene.decimals(asset)) {
            (Some(limit), Some(decimals)) => *units <= u128::from(limit) * 10u128.pow(decimals),
            _ => table["limits"]["*"] == "unlimited",
        }
    })
}

fn is_own_account(account: &str, own_key: &str, scene: &Scene) -> bool {
    crate::support::mirror(&scene.world.sandbox, &format!("accounts/{account}"))["key"]["key"]
        == own_key
}
