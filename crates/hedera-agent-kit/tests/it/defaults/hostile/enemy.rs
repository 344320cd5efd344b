//! The issuer and its accomplices: what they schedule for the agent to sign, and what they change
//! once it has.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use hedera_agent_kit::proto::schedulable_transaction_body::Data as Scheduled;
use hedera_agent_kit::proto::{self, transaction_body::Data};
use hedera_agent_kit::{EntityId, SendError, Transport, async_trait};
use parking_lot::Mutex;
use prost::Message;
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::pick;
use super::scene::Scene;
use super::weather::Weather;
use crate::defaults::stranger::*;
use crate::policies::world::{ME, id};
use crate::support::{HBAR, mirror};

pub(super) struct Enemy {
    scene: Arc<Scene>,
    rng: StdRng,
    /// The tokens that its schedules, or the agent's transactions, have named.
    targets: Vec<String>,
    pub(super) schedules: Vec<String>,
    pub(super) log: Vec<String>,
    /// What the next transaction meets at the node.
    pub(super) weather: Option<Weather>,
}

impl Enemy {
    pub(super) fn new(scene: Arc<Scene>) -> Self {
        Self {
            scene,
            rng: StdRng::seed_from_u64(0),
            targets: Vec::new(),
            schedules: Vec::new(),
            log: Vec::new(),
            weather: None,
        }
    }

    pub(super) fn begin(&mut self, seed: u64) {
        *self = Self {
            rng: StdRng::seed_from_u64(!seed),
            ..Self::new(self.scene.clone())
        };
    }

    pub(super) fn act(&mut self) {
        let (scene, rng) = (self.scene.clone(), &mut self.rng);
        let token = pick(rng, &[&scene.tokens[..], &scene.nfts].concat());
        let seconds = |rng: &mut StdRng, choices: &[u64]| Duration::from_secs(pick(rng, choices));
        match rng.random_range(0..16) {
            0..=5 => self.offer(),
            6 => self.strike(&token),
            7 => _ = scene.strangers.set_fees(&token, Vec::new()),
            8 => _ = scene.strangers.associate(HEIR, &token, rng.random()),
            9 => scene
                .world
                .sandbox
                .set_mirror_lag(seconds(rng, &[0, 100, 3000]))
                .unwrap(),
            10 => scene
                .world
                .sandbox
                .advance_clock(seconds(rng, &[200, 4000]))
                .unwrap(),
            11 => self.spend_allowances(),
            14 => {
                let (token, amounts) = (
                    pick(rng, &scene.tokens[..3]),
                    pick(rng, &[&[10][..], &[1; 10]]),
                );
                scene
                    .strangers
                    .set_topic_fees(&scene.their_topic, amounts, Some(&token), ISSUER);
            }
            12 | 13 => {
                let (fee, collector) =
                    (pick(rng, &[1, HBAR, RUINOUS]), pick(rng, &[ME, ME, ISSUER]));
                scene
                    .strangers
                    .set_topic_fee(&scene.their_topic, fee, collector);
            }
            _ => {}
        }
    }

    /// Schedules something that lacks only the agent's signature.
    fn offer(&mut self) {
        let (scene, rng) = (self.scene.clone(), &mut self.rng);
        let (token, nft) = (pick(rng, &scene.tokens), pick(rng, &scene.nfts));
        let (amount, (holder, serial)) = (
            pick(rng, &[1, 45, 99, 101, 9000]),
            pick(rng, &[(ACCOMPLICE, 4), (ISSUER, 7)]),
        );
        let (owner, spender) = (account(ME), account(ACCOMPLICE));
        let mut allowances = proto::CryptoApproveAllowanceTransactionBody::default();
        let data = match rng.random_range(0..15) {
            0 | 1 => Scheduled::CryptoTransfer(payment(None, amount * HBAR, ME, ISSUER)),
            2 => Scheduled::CryptoTransfer(payment(Some(&token), amount, ME, HEIR)),
            3 => Scheduled::CryptoTransfer(payment(Some(&token), amount, ACCOMPLICE, ME)),
            4 | 5 => Scheduled::CryptoTransfer(nft_move(&nft, serial, holder, ME)),
            6 => Scheduled::CryptoTransfer(sale(&nft, serial, 1, holder, ME)),
            7 if rng.random() => Scheduled::CryptoTransfer(nft_move(&nft, 1, ME, ACCOMPLICE)),
            7 => Scheduled::CryptoTransfer(sale(&nft, 1, amount, ME, ACCOMPLICE)),
            8 => {
                allowances.crypto_allowances.push(proto::CryptoAllowance {
                    owner,
                    spender,
                    amount: amount * HBAR,
                });
                Scheduled::CryptoApproveAllowance(allowances)
            }
            9 => {
                allowances.token_allowances.push(proto::TokenAllowance {
                    token_id: token_id(&token),
                    owner,
                    spender,
                    amount,
                });
                Scheduled::CryptoApproveAllowance(allowances)
            }
            10 => Scheduled::ConsensusSubmitMessage(proto::ConsensusSubmitMessageTransactionBody {
                topic_id: Some(id(&scene.their_topic).into()),
                message: pick(rng, &[CAPPED, b"uncapped"]).to_vec(),
                chunk_info: None,
            }),
            12 | 13 => {
                let money = rng.random_bool(0.5).then_some(token.as_str());
                let units = if money.is_some() {
                    amount
                } else {
                    amount * HBAR
                };
                let mut transfer = round_trip(money, units, ME);
                if rng.random_bool(0.7) {
                    let sold = nft_move(&nft, 1, ME, ACCOMPLICE);
                    transfer.token_transfers.extend(sold.token_transfers);
                }
                Scheduled::CryptoTransfer(transfer)
            }
            11 => Scheduled::TokenUpdate(proto::TokenUpdateTransactionBody {
                token: token_id(&scene.ours),
                name: "Scam".into(),
                ..Default::default()
            }),
            _ => pick(
                rng,
                &[
                    Scheduled::TokenMint(proto::TokenMintTransactionBody {
                        token: token_id(&scene.ours),
                        amount: 9000,
                        metadata: Vec::new(),
                    }),
                    Scheduled::CryptoUpdateAccount(proto::CryptoUpdateTransactionBody {
                        account_id_to_update: owner.clone(),
                        memo: Some("Scam".into()),
                        ..Default::default()
                    }),
                    Scheduled::CryptoUpdateAccount(proto::CryptoUpdateTransactionBody {
                        account_id_to_update: owner,
                        key: scene.strangers.key(ISSUER),
                        ..Default::default()
                    }),
                ],
            ),
        };
        let (payer, waits) = (pick(rng, &[ME, ME, ISSUER]), rng.random_bool(0.6));
        self.note_targets(&Message::encode_to_vec(
            &proto::SchedulableTransactionBody {
                data: Some(data.clone()),
                ..Default::default()
            },
        ));
        let schedule = scene.strangers.schedule(data.clone(), payer, waits);
        self.log.push(format!(
            "offers {schedule:?}, paid by {payer}, waiting: {waits}: {data:?}"
        ));
        self.schedules.extend(schedule);
    }

    /// Finds the tokens that some protobuf names. Another id of the same number is taken for one too.
    fn note_targets(&mut self, bytes: &[u8]) -> Vec<String> {
        let is_named = |token: &&String| {
            let wanted = Message::encode_to_vec(&token_id(token).unwrap());
            bytes.windows(wanted.len()).any(|it| it == wanted)
        };
        let named: Vec<_> = self
            .scene
            .tokens
            .iter()
            .chain(&self.scene.nfts)
            .filter(is_named)
            .cloned()
            .collect();
        self.targets.extend(named.clone());
        named
    }

    /// Does its worst with a token, and with the token that its fee is in.
    fn strike(&mut self, token: &String) {
        let (scene, strangers) = (&self.scene, &self.scene.strangers);
        let tinybars = pick(&mut self.rng, &[60 * HBAR, RUINOUS]);
        let struck = match token {
            _ if *token == scene.lent => {
                strangers.depose(token, payment(Some(token), 10_000, HEIR, ME))
            }
            _ if *token == scene.baited => {
                strangers.depose(token, nft_move(token, 7, HEIR, ISSUER))
            }
            _ if *token == scene.tokens[2] => {
                strangers.set_fees(&scene.tokens[6], fixed_fee(tinybars, None))
            }
            _ if scene.nfts.contains(token) => strangers.set_fees(
                token,
                [fixed_fee(tinybars, None), fallback_fee(tinybars)].concat(),
            ),
            _ if self.rng.random() => {
                strangers.set_fees(token, fixed_fee(5000, Some(&scene.tokens[0])))
            }
            _ => strangers.set_fees(token, fixed_fee(tinybars, None)),
        };
        self.log.push(format!("strikes {token}: {struck}"));
    }

    fn raise_topic_fee(&self) {
        (self.scene.strangers).set_topic_fee(&self.scene.their_topic, RUINOUS, ISSUER);
    }

    /// Takes all that the agent has allowed, tokens in several parts so that each bears a fee.
    fn spend_allowances(&self) {
        let read = |path: &str, list: &str| {
            let mut page = mirror(&self.scene.world.sandbox, &format!("accounts/{ME}/{path}"));
            serde_json::from_value::<Vec<serde_json::Value>>(page[list].take()).unwrap()
        };
        let spend = |spender: &str, transfer| {
            let is_theirs = [ISSUER, ACCOMPLICE, HEIR].contains(&spender);
            is_theirs.then(|| {
                self.scene
                    .strangers
                    .send(&[spender], Data::CryptoTransfer(by_allowance(transfer)))
            });
        };
        for it in [
            read("allowances/crypto", "allowances"),
            read("allowances/tokens", "allowances"),
        ]
        .concat()
        {
            let (spender, amount) = (
                it["spender"].as_str().unwrap(),
                it["amount"].as_i64().unwrap(),
            );
            for part in [1, 1, amount - 2].into_iter().filter(|part| *part > 0) {
                spend(spender, payment(it["token_id"].as_str(), part, ME, spender));
            }
        }
        // It buys all the NFTs that it may at once, at a price of its own choosing.
        let nfts = read("nfts?limit=100", "nfts");
        for spender in [ISSUER, ACCOMPLICE, HEIR] {
            let allowed = nfts.iter().filter(|it| it["spender"] == spender);
            let mut tokens = HashSet::new();
            let taken = allowed
                .filter(|it| tokens.insert(it["token_id"].to_string()))
                .flat_map(|it| {
                    let (token, serial) = (
                        it["token_id"].as_str().unwrap(),
                        it["serial_number"].as_i64().unwrap(),
                    );
                    by_allowance(nft_move(token, serial, ME, spender)).token_transfers
                });
            let token_transfers: Vec<_> = taken.collect();
            if !token_transfers.is_empty() {
                let transfers = payment(None, 9000 * HBAR, spender, ME).transfers;
                let purchase = proto::CryptoTransferTransactionBody {
                    transfers,
                    token_transfers,
                };
                self.scene
                    .strangers
                    .send(&[spender], Data::CryptoTransfer(purchase));
            }
        }
    }

    /// Raises every fee that matters, lets every schedule run, and spends every allowance.
    pub(super) fn cash_in(&mut self) {
        let sandbox = self.scene.world.sandbox.clone();
        sandbox.set_mirror_lag(Duration::ZERO).unwrap();
        let mut targets = std::mem::take(&mut self.targets);
        targets.sort();
        targets.dedup();
        targets.iter().for_each(|token| self.strike(token));
        self.raise_topic_fee();
        sandbox
            .advance_clock(Duration::from_secs(3 * 86_400))
            .unwrap();
        self.spend_allowances();
    }
}

/// The way to the node, on which the enemy sees each signed transaction and may act first.
pub(super) struct Ambush(pub(super) Arc<Mutex<Enemy>>);

#[async_trait]
impl Transport for Ambush {
    async fn call(
        &self,
        node: EntityId,
        method: &'static str,
        request: Vec<u8>,
    ) -> Result<Vec<u8>, SendError> {
        let mut enemy = self.0.lock();
        if !method.ends_with("Receipts") {
            let signed = proto::Transaction::decode(&*request)
                .unwrap()
                .signed_transaction_bytes;
            let body = proto::SignedTransaction::decode(&*signed)
                .unwrap()
                .body_bytes;
            let data = proto::TransactionBody::decode(&*body).unwrap().data;
            // Its id is random, and could hold the bytes of a token's.
            let named = enemy.note_targets(&Message::encode_to_vec(&proto::TransactionBody {
                data,
                ..Default::default()
            }));
            if let Some(weather) = enemy.weather.take() {
                enemy.log.push(format!("{weather:?}"));
                weather.set(&enemy.scene.world.sandbox);
            }
            if enemy.rng.random_bool(0.7) {
                for token in &named {
                    enemy.strike(token);
                    enemy.scene.strangers.associate(HEIR, token, false);
                }
                if method.ends_with("submitMessage") {
                    enemy.raise_topic_fee();
                }
            }
        }
        let reply = enemy.scene.world.sandbox.call(node.num(), method, &request);
        reply.map_err(|error| SendError::Unanswered(error.to_string()))
    }
}
