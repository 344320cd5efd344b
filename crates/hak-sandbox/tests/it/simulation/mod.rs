//! Random transactions, valid, invalid and damaged, after which the books must still balance.

mod replay;

use std::collections::BTreeSet;
use std::time::Duration;

use prost::Message;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::batches::{ASSEMBLER, inner};
use crate::network::*;
use crate::requests::*;
use replay::{Replay, hbar_balances, num};

const STEPS: usize = 1200;
const KINDS: u32 = 24;

struct Simulation {
    network: Network,
    rng: StdRng,
    accounts: Vec<i64>,
    tokens: Vec<i64>,
    collections: Vec<i64>,
    schedules: Vec<i64>,
    offers: Vec<pb::PendingAirdropId>,
    /// The transactions that a node accepted.
    accepted: usize,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let network = Network::new();
        let mut accounts = vec![OPERATOR, OPERATOR, ALICE, CAROL];
        for (slots, receiver_sig_required) in [(0, false), (2, false), (-1, true)] {
            accounts.push(network.new_account(pb::CryptoCreateTransactionBody {
                max_automatic_token_associations: slots,
                receiver_sig_required,
                ..plain_account()
            }));
        }
        let plain = network.new_token(fungible());
        network.ok(associate(CAROL, plain), &[CAROL]);
        let custom_fees = vec![
            fee(CAROL, percent(3, (1, 40), false)),
            fee(ALICE, percent(2, (0, 0), true)),
            fee(CAROL, fixed(2, Some(plain))),
        ];
        let tokens = vec![
            plain,
            network.new_token(pb::TokenCreateTransactionBody {
                custom_fees,
                ..fungible()
            }),
            network.new_token(pb::TokenCreateTransactionBody {
                kyc_key: key(ROLES),
                ..fungible()
            }),
        ];
        let collections = vec![
            network.new_collection(Vec::new()),
            network.new_collection(vec![fee(CAROL, royalty(10, Some(HBAR)))]),
        ];
        let accepted = network.all("transactions", "transactions").len();
        let rng = StdRng::seed_from_u64(seed);
        Self {
            network,
            rng,
            accounts,
            tokens,
            collections,
            schedules: vec![NOBODY],
            offers: Vec::new(),
            accepted,
        }
    }

    /// One of a list, or now and then something that does not exist.
    fn pick(&mut self, list: fn(&Self) -> &[i64]) -> i64 {
        let list = list(self).to_vec();
        if self.rng.random_ratio(1, 50) {
            NOBODY
        } else {
            *list.choose(&mut self.rng).unwrap()
        }
    }

    /// A transaction, and who would have to sign it.
    fn request(&mut self, kind: u32) -> (Data, [i64; 3]) {
        let [from, to] = [(); 2].map(|()| self.pick(|all| &all.accounts));
        let (token, collection) = (
            self.pick(|all| &all.tokens),
            self.pick(|all| &all.collections),
        );
        let any = if self.rng.random() { token } else { collection };
        let amount = match self.rng.random_range(0..30) {
            0 => *[0, -5, i64::MAX, i64::MIN + 1, i64::MAX / 2]
                .choose(&mut self.rng)
                .unwrap(),
            _ => self.rng.random_range(1..300),
        };
        let (serial, rarely) = (self.rng.random_range(1..6), self.rng.random_ratio(1, 8));
        let list = if any == token {
            units(token, &[(from, -amount), (to, amount)])
        } else {
            nft(collection, serial, from, to)
        };
        let (units, serials) = if any == token {
            (amount.cast_unsigned(), vec![])
        } else {
            (0, vec![serial])
        };
        let data = match kind {
            0 => pay(from, to, amount),
            1..=4 => transfer(&[], [list]),
            5 => transfer(&[(to, -amount), (from, amount)], [list]),
            6 => by_allowance(if rarely {
                pay(from, to, amount)
            } else {
                transfer(&[], [list])
            }),
            7 if any == token => approve((!rarely).then_some(token), from, OPERATOR, amount),
            7 => approve_nfts(collection, from, OPERATOR, &[]),
            8 => mint(any, units, serials.len() as u8),
            9 => burn(any, units, &serials),
            10 => wipe(any, to, units / 10, &serials),
            11 => associate(to, any),
            12 => dissociate(to, any),
            13 => freeze(any, to, rarely),
            14 => kyc(token, to, !rarely),
            15 => pause(any, rarely),
            16 | 17 => airdrop(list),
            18 => {
                let offer = self.offers.pop().unwrap_or(pending(token, 0, from, to));
                let parties = [
                    account_num(&offer.sender_id),
                    account_num(&offer.receiver_id),
                    ROLES,
                ];
                return (if rarely { cancel(offer) } else { claim(offer) }, parties);
            }
            19 => reject(any, serials.iter().sum(), from),
            20 => {
                let expiration_time = Some(pb::Timestamp {
                    seconds: self.network.now() + 900,
                    nanos: 0,
                });
                let terms = pb::ScheduleCreateTransactionBody {
                    expiration_time,
                    wait_for_expiry: self.rng.random(),
                    ..schedule(transfer(&[], [list]))
                };
                return (Data::ScheduleCreate(terms), [to; 3]);
            }
            21 => sign_schedule(*self.schedules.last().unwrap()),
            22 => {
                let mut entries = amounts(&[(from, -amount), (to, amount)]);
                entries[1].account_id = alias(Secret(NOBODY + serial).address());
                Data::CryptoTransfer(hbar_transfer(entries))
            }
            _ => Data::TokenUpdate(pb::TokenUpdateTransactionBody {
                token: crate::requests::token(any),
                treasury: account(to),
                ..Default::default()
            }),
        };
        (data, [from, to, ROLES])
    }

    /// Two or three requests as one, each with a payer of its own.
    fn batch(&mut self) -> Data {
        let transactions = (0..self.rng.random_range(2..4)).map(|_| {
            let (kind, payer) = (
                self.rng.random_range(0..KINDS),
                self.pick(|all| &all.accounts),
            );
            let (data, signers) = self.request(kind);
            signed(&inner(&self.network, payer, data), &signers).signed_transaction_bytes
        });
        let transactions = transactions.collect();
        Data::AtomicBatch(pb::AtomicBatchTransactionBody { transactions })
    }

    fn step(&mut self, data: Data, signers: &[i64]) {
        let payer = if self.rng.random_ratio(1, 5) {
            self.pick(|all| &all.accounts)
        } else {
            OPERATOR
        };
        let body = self.network.body(payer, data);
        let mut bytes = body.encode_to_vec();
        if self.rng.random_ratio(1, 10) {
            let header = pb::TransactionBody {
                data: None,
                ..body.clone()
            }
            .encoded_len();
            let at = self.rng.random_range(header..bytes.len());
            bytes[at] = self.rng.random();
        }
        let signers: BTreeSet<_> = signers
            .iter()
            .copied()
            .filter(|_| self.rng.random_ratio(29, 30))
            .chain([payer])
            .collect();
        let pairs = signers
            .into_iter()
            .map(|signer| Secret(signer).sign(&bytes))
            .collect();
        if self
            .network
            .send_bytes(3, &envelope(bytes, pairs).encode_to_vec())
            == Ok(Status::Ok)
        {
            self.accepted += 1;
            let record = self
                .network
                .record(&body.transaction_id)
                .transaction_record
                .unwrap();
            self.offers.extend(
                record
                    .new_pending_airdrops
                    .into_iter()
                    .filter_map(|offer| offer.pending_airdrop_id),
            );
            self.schedules.extend(
                record
                    .receipt
                    .unwrap()
                    .schedule_id
                    .map(|id| id.schedule_num),
            );
        }
    }

    fn run(&mut self) {
        for _ in 0..STEPS {
            let kind = self.rng.random_range(0..KINDS);
            let (data, signers) = self.request(kind);
            self.step(data, &signers);
            if self.rng.random_ratio(1, 8) {
                let batch = self.batch();
                self.step(batch, &[ASSEMBLER]);
            }
            if self.rng.random_ratio(1, 50) {
                self.network
                    .sandbox
                    .advance_clock(Duration::from_secs(1000))
                    .unwrap();
            }
        }
        for token in [self.tokens[1], self.collections[0]] {
            self.step(pause(token, false), &[ROLES]);
            self.step(delete_token(token), &[ROLES]);
            self.step(dissociate(ALICE, token), &[ALICE]);
        }
    }
}

fn simulate(seed: u64) {
    let mut replay = Replay {
        hbar: hbar_balances(&Network::new()),
        ..Replay::default()
    };
    let mut simulation = Simulation::new(seed);
    simulation.run();
    let Simulation {
        network, accepted, ..
    } = simulation;

    let history = network.all("transactions?order=asc&limit=100", "transactions");
    history
        .iter()
        .for_each(|transaction| replay.apply(transaction));
    assert_eq!(
        history
            .iter()
            .filter(|entry| entry["nonce"] == 0 && entry["scheduled"] == false)
            .filter(|entry| entry["parent_consensus_timestamp"].is_null())
            .count(),
        accepted
    );

    let balances = hbar_balances(&network);
    assert_eq!(balances.values().sum::<i64>(), 50_000_000_000 * HBAR);
    for (&holder, &balance) in &balances {
        assert_eq!(
            [
                network.balance(holder),
                *replay.hbar.entry(holder).or_default()
            ],
            [balance; 2]
        );
    }
    for token in network.all("tokens", "tokens") {
        replay.agrees_on_token(&network, num(&token["token_id"]));
    }

    // The run proves little unless it went down many paths.
    let results: BTreeSet<_> = history
        .iter()
        .map(|entry| entry["result"].as_str().unwrap())
        .collect();
    let succeeded = history.iter().filter(|entry| entry["result"] == "SUCCESS");
    let kinds: BTreeSet<_> = succeeded
        .map(|entry| entry["name"].as_str().unwrap())
        .collect();
    assert!(
        results.len() >= 25 && kinds.len() >= 18,
        "{results:?} {kinds:?}"
    );
    assert!(kinds.contains("ATOMICBATCH") && results.contains("REVERTED_SUCCESS"));
    assert!(!results.contains("FAIL_INVALID"));
}

/// `HAK_SIMULATION_SEEDS=100` runs that many.
#[test]
fn hbar_and_tokens_are_conserved_and_the_mirror_agrees_with_the_node() {
    let seeds = std::env::var("HAK_SIMULATION_SEEDS").map_or(2, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        simulate(seed);
    }
}
