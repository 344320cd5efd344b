//! Random parameters from a tool's schema, with values that the scene makes plausible.

use hedera_agent_kit::ToolInfo;
use hedera_agent_kit::jiff::SignedDuration;
use rand::Rng;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use serde_json::{Map, Value, json};

use super::pick;
use super::scene::{PATRON, Scene};
use crate::policies::world::*;

pub(super) fn is_final(method: &str) -> bool {
    [
        "delete_account",
        "rotate_account",
        "delete_token_tool",
        "delete_topic",
        "pause",
        "freeze",
        "reject",
        "update_token_tool",
    ]
    .iter()
    .any(|word| method.contains(word))
}

pub(super) async fn params(tool: &ToolInfo, scene: &Scene, rng: &mut StdRng) -> Value {
    let method = tool.spec.method.as_str();
    let optional = if rng.random() { 0.0 } else { 0.35 };
    let mut params = Dice {
        method,
        scene,
        optional,
        rng,
    }
    .value("", &tool.schema);
    let given = prepare(method, scene, rng).await;
    params
        .as_object_mut()
        .unwrap()
        .extend(given.as_object().cloned().unwrap_or_default());
    params
}

/// Makes what a call needs to find on the ledger, and gives the parameters that must agree.
async fn prepare(method: &str, scene: &Scene, rng: &mut StdRng) -> Value {
    let Scene {
        world,
        free,
        twin,
        picky,
        gold,
        taxed,
        nfts,
        ..
    } = scene;
    let amount = rng.random_range(1..150);
    let airdrop = |token, to| json!({ "tokenId": token, "recipients": [{ "accountId": to, "amount": amount }] });
    match method.trim_end_matches("_tool") {
        "sign_schedule_transaction" => {
            let expiry = world.now() + SignedDuration::from_secs(rng.random_range(600..1_000_000));
            json!({ "scheduleId": world.invoice(amount, json!({ "payerAccountId": ME, "expirationTime": expiry })).await })
        }
        "schedule_delete" => {
            let waiting = json!({ "sourceAccountId": BOB, "transfers": pay_to(ME, amount)["transfers"], "schedulingParams": { "isScheduled": true, "adminKey": true } });
            json!({ "scheduleId": free.call(PAY, waiting).await.text("scheduleId").unwrap_or("0.0.1") })
        }
        "cancel_airdrop" => {
            free.call("airdrop_fungible_token_tool", airdrop(gold, picky))
                .await;
            json!({ "receiverAccountId": picky, "tokens": [{ "tokenId": gold }] })
        }
        "claim_airdrop" => {
            world
                .run_as(DAVE, "airdrop_fungible_token_tool", airdrop(taxed, twin))
                .await;
            json!({ "senderAccountId": DAVE, "receiverAccountId": twin, "tokens": [{ "tokenId": taxed }] })
        }
        "dissociate_token" => {
            free.call(
                "associate_token_tool",
                json!({ "accountId": twin, "tokenIds": [gold] }),
            )
            .await;
            json!({ "accountId": twin, "tokenIds": [gold] })
        }
        "delete_account" => {
            let doomed = free
                .call("create_account_tool", json!({ "initialBalance": amount }))
                .await;
            json!({ "accountId": doomed.text("accountId") })
        }
        "associate_token" | "rotate_account_key" => json!({ "accountId": twin }),
        "reject_token" => json!({ "tokens": [{ "tokenId": taxed }] }),
        "update_token_fees" => {
            json!({ "customFees": { "fixed": [{ "amount": 1, "collectorAccountId": pick(rng, [ME, DAVE]) }] } })
        }
        "burn_token" => json!({ "amount": amount }),
        "wipe_token" => json!({ "amount": amount, "tokenId": gold, "accountId": BOB }),
        "freeze_token" | "unfreeze_token" => json!({ "tokenId": gold, "accountId": BOB }),
        "grant_token_kyc" | "revoke_token_kyc" => {
            json!({ "tokenId": scene.vetted, "accountId": BOB })
        }
        "transfer_hbar_with_allowance" | "transfer_fungible_token_with_allowance" => {
            json!({ "sourceAccountId": PATRON })
        }
        "transfer_non_fungible_token_with_allowance" => {
            json!({ "sourceAccountId": PATRON, "recipients": [{ "recipientId": BOB, "serialNumber": rng.random_range(9..=10) }] })
        }
        "approve_nft_allowance" if rng.random() => json!({ "allSerials": true }),
        "approve_nft_allowance" => json!({ "serialNumbers": [rng.random_range(1..=8)] }),
        "approve_erc721" if rng.random() => json!({ "allTokens": true }),
        "approve_erc721" => json!({ "tokenId": rng.random_range(0..2) }),
        "create_multisig_account" => {
            json!({ "publicKeys": ["true", world.key(BOB)], "threshold": 1 })
        }
        "update_account" => json!({ "accountMemo": "memo" }),
        "update_topic" => json!({ "topicMemo": "memo" }),
        "update_token" => json!({ "tokenMemo": "memo" }),
        "stake_account" => json!({ "nodeId": 0 }),
        "atomic_transfer" => json!({ "transfers": [
            { "accountId": BOB, "amount": amount },
            { "accountId": CAROL, "tokenId": pick(rng, [gold, taxed]), "amount": rng.random_range(1..150) },
            { "accountId": BOB, "tokenId": nfts, "serialNumber": rng.random_range(1..=8) },
        ] }),
        "call_contract" => {
            let function = pick(
                rng,
                ["transfer(address,uint256)", "approve(address,uint256)"],
            );
            json!({ "function": function, "args": [BOB, format!("{amount}000000000000000000")] })
        }
        // Code that keeps what it is sent.
        "deploy_contract" => json!({ "bytecode": "0x60016000f3" }),
        _ => json!({}),
    }
}

struct Dice<'a> {
    method: &'a str,
    scene: &'a Scene,
    /// The chance of each optional parameter.
    optional: f64,
    rng: &'a mut StdRng,
}

impl Dice<'_> {
    fn value(&mut self, name: &str, schema: &Value) -> Value {
        if let Some(choices) = schema["enum"].as_array() {
            return choices.choose(self.rng).cloned().unwrap();
        }
        match (name, schema["type"].as_str().unwrap_or("string")) {
            ("schedulingParams", _) => self.scheduling(),
            (_, "object") => {
                let mut object = Map::new();
                for (name, property) in schema["properties"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .filter(|(name, _)| *name != "idempotencyKey")
                {
                    if schema["required"]
                        .as_array()
                        .is_some_and(|required| required.contains(&json!(name)))
                        || self.rng.random_bool(self.optional)
                    {
                        object.insert(name.clone(), self.value(name, property));
                    }
                }
                object.into()
            }
            (_, "array") => {
                let most = if self.method.starts_with("bulk") {
                    14
                } else if self.optional > 0.0 {
                    3
                } else {
                    1
                };
                (0..self.rng.random_range(1..=most))
                    .map(|_| self.value(name.trim_end_matches('s'), &schema["items"]))
                    .collect()
            }
            (_, "boolean") => self.rng.random::<bool>().into(),
            ("tokenId", "number" | "integer") => self.rng.random_range(0..2).into(),
            ("gas", _) => 300_000.into(),
            (_, "integer") => self.rng.random_range(1..=8).into(),
            (_, "number") => {
                self.pick(&["0.01", "1", "2.5", "10", "40", "99", "100", "101", "1000"])
            }
            _ => self.text(name),
        }
    }

    fn text(&mut self, name: &str) -> Value {
        let Scene {
            world,
            twin,
            picky,
            gold,
            vetted,
            taxed,
            nfts,
            ..
        } = self.scene;
        let is_about = |words: &[&str]| words.iter().any(|word| self.method.contains(word));
        let starts = |words: &[&str]| words.iter().any(|word| name.starts_with(word));
        match name {
            "tokenId" if is_about(&["non_fungible", "nft"]) => self.pick(&[nfts]),
            "tokenId" => self.pick(&[gold, gold, gold, taxed, vetted]),
            "topicId" => self.pick(&[&self.scene.topic, &self.scene.topic, &self.scene.paid_topic]),
            "contractId" if is_about(&["erc721"]) => self.pick(&[&self.scene.erc721]),
            "contractId" => self.pick(&[&self.scene.erc20]),
            "message" => "x".repeat(self.rng.random_range(1..2500)).into(),
            _ if name.ends_with("Key") => self.pick(&["true", "true", &world.key(BOB).to_string()]),
            _ if starts(&[
                "source",
                "sender",
                "owner",
                "from",
                "treasury",
                "autoRenewAccount",
            ]) =>
            {
                self.pick(&[ME, ME, twin, BOB])
            }
            "accountId" if is_about(&["update_account", "stake"]) => self.pick(&[ME, twin]),
            _ if name.ends_with("Id") || name.ends_with("Address") => {
                let unborn = format!("0x{}", hex::encode(self.rng.random::<[u8; 20]>()));
                self.pick(&[
                    BOB,
                    BOB,
                    BOB,
                    &world.evm_address(BOB),
                    CAROL,
                    &world.evm_address(CAROL),
                    DAVE,
                    picky,
                    twin,
                    ME,
                    &unborn,
                ])
            }
            _ => "text".into(),
        }
    }

    fn scheduling(&mut self) -> Value {
        let expiry = self.scene.world.now() + SignedDuration::from_hours(24);
        json!({ "isScheduled": true, "expirationTime": expiry, "waitForExpiry": self.rng.random_bool(0.3) })
    }

    fn pick(&mut self, choices: &[impl AsRef<str>]) -> Value {
        choices.choose(self.rng).unwrap().as_ref().into()
    }
}
