//! Other users of the ledger, who send raw transactions without the kit.

mod bodies;

use std::collections::HashMap;
use std::sync::atomic::{AtomicI32, Ordering};

use futures_util::FutureExt;
use hedera_agent_kit::jiff::Timestamp;
use hedera_agent_kit::proto::schedulable_transaction_body::Data as Scheduled;
use hedera_agent_kit::proto::transaction_body::Data;
use hedera_agent_kit::sandbox::Sandbox;
use hedera_agent_kit::{PrivateKey, Signer, proto};
use prost::Message;

pub(crate) use self::bodies::*;
use crate::policies::world::{ME, id};
use crate::support::HBAR;

pub(super) const ISSUER: &str = "0.0.1014";
pub(super) const ACCOMPLICE: &str = "0.0.1015";
/// Holds nothing, so that it can be made a treasury.
pub(super) const HEIR: &str = "0.0.1016";
pub(super) const RUINOUS: i64 = 90_000 * HBAR;
/// A message that is scheduled with a cap of [`RUINOUS`] on its fee, and not with none.
pub(super) const CAPPED: &[u8] = b"capped";

/// Keeps transaction ids and schedules apart.
static SENT: AtomicI32 = AtomicI32::new(0);

#[derive(Clone)]
pub(super) struct Strangers {
    sandbox: Sandbox,
    keys: HashMap<String, PrivateKey>,
}

/// A token's keys and fees. Its treasury is [`ISSUER`] unless it says otherwise.
#[derive(Clone, Default)]
pub(super) struct Terms {
    pub(super) is_nft: bool,
    pub(super) treasury: Option<&'static str>,
    pub(super) admin: Option<&'static str>,
    pub(super) fee_key: Option<proto::Key>,
    pub(super) fees: Vec<proto::CustomFee>,
}

impl Strangers {
    pub(super) fn new(sandbox: &Sandbox) -> Self {
        let accounts = sandbox.accounts().into_iter();
        let key = |der: &str| PrivateKey::from_der(der).unwrap();
        Self {
            sandbox: sandbox.clone(),
            keys: accounts
                .map(|it| (it.account_id.clone(), key(&it.private_key)))
                .collect(),
        }
    }

    pub(super) fn key(&self, account: &str) -> Option<proto::Key> {
        Some(self.keys[account].public_key().into())
    }

    /// A key that `threshold` of [`ME`] and [`ISSUER`] satisfy.
    pub(super) fn joint_key(&self, threshold: u32) -> Option<proto::Key> {
        let keys = [ME, ISSUER].iter().filter_map(|it| self.key(it)).collect();
        let keys = Some(proto::KeyList { keys });
        let key = proto::key::Key::ThresholdKey(proto::ThresholdKey { threshold, keys });
        Some(proto::Key { key: Some(key) })
    }

    fn now(&self) -> i64 {
        Timestamp::try_from(self.sandbox.now().unwrap())
            .unwrap()
            .as_second()
    }

    /// The receipt, if it succeeds. The first signer pays.
    pub(super) fn send(&self, signers: &[&str], data: Data) -> Option<proto::TransactionReceipt> {
        let method = match &data {
            Data::CryptoTransfer(_) => "CryptoService/cryptoTransfer",
            Data::CryptoApproveAllowance(_) => "CryptoService/approveAllowances",
            Data::TokenCreation(_) => "TokenService/createToken",
            Data::TokenMint(_) => "TokenService/mintToken",
            Data::TokenUpdate(_) => "TokenService/updateToken",
            Data::TokenAssociate(_) => "TokenService/associateTokens",
            Data::TokenDissociate(_) => "TokenService/dissociateTokens",
            Data::TokenFeeScheduleUpdate(_) => "TokenService/updateTokenFeeSchedule",
            Data::ConsensusCreateTopic(_) => "ConsensusService/createTopic",
            Data::ConsensusUpdateTopic(_) => "ConsensusService/updateTopic",
            Data::ScheduleCreate(_) => "ScheduleService/createSchedule",
            other => panic!("no method for {other:?}"),
        };
        let transaction_id = Some(proto::TransactionId {
            account_id: account(signers[0]),
            transaction_valid_start: Some(proto::Timestamp {
                seconds: self.now() - 5,
                nanos: SENT.fetch_add(1, Ordering::Relaxed),
            }),
            ..Default::default()
        });
        let body = proto::TransactionBody {
            transaction_id: transaction_id.clone(),
            node_account_id: account("0.0.3"),
            transaction_fee: 100 * HBAR as u64,
            transaction_valid_duration: Some(proto::Duration { seconds: 120 }),
            data: Some(data),
            ..Default::default()
        };
        let request = proto::Transaction {
            signed_transaction_bytes: self.sign(signers, &body),
            ..Default::default()
        };
        let call = |method: &str, request: Vec<u8>| {
            self.sandbox
                .call(3, &format!("/proto.{method}"), &request)
                .unwrap()
        };
        call(method, request.encode_to_vec());

        let query = proto::query::Query::TransactionGetReceipt(proto::TransactionGetReceiptQuery {
            transaction_id,
            ..Default::default()
        });
        let query = proto::Query { query: Some(query) }.encode_to_vec();
        let reply = proto::Response::decode(&*call("CryptoService/getTransactionReceipts", query));
        match reply.unwrap().response? {
            proto::response::Response::TransactionGetReceipt(it) => it
                .receipt
                .filter(|it| it.status() == proto::ResponseCodeEnum::Success),
            _ => None,
        }
    }

    fn sign(&self, signers: &[&str], body: &proto::TransactionBody) -> Vec<u8> {
        let body_bytes = body.encode_to_vec();
        let mut signers = signers.to_vec();
        signers.sort_unstable();
        signers.dedup();
        let pair = |signer: &&str| {
            let key = &self.keys[*signer];
            let signature = match !key.public_key().is_ecdsa() {
                true => proto::signature_pair::Signature::Ed25519,
                false => proto::signature_pair::Signature::EcdsaSecp256k1,
            };
            proto::SignaturePair {
                pub_key_prefix: key.public_key().as_bytes().to_vec(),
                signature: Some(signature(
                    key.sign(&body_bytes).now_or_never().unwrap().unwrap(),
                )),
            }
        };
        let sig_pair = signers.iter().map(pair).collect();
        proto::SignedTransaction {
            sig_map: Some(proto::SignatureMap { sig_pair }),
            body_bytes,
            ..Default::default()
        }
        .encode_to_vec()
    }

    /// A token with no decimals. [`ME`] has 10,000 or NFTs 1 to 3, [`ACCOMPLICE`] as many or 4 to 6,
    /// and the treasury more, or 7 to 10.
    pub(super) fn issue(&self, terms: Terms) -> String {
        let treasury = terms.treasury.unwrap_or(ISSUER);
        let create = proto::TokenCreateTransactionBody {
            name: "Lure".into(),
            symbol: "LURE".into(),
            token_type: terms.is_nft.into(),
            initial_supply: if terms.is_nft { 0 } else { 1_000_000 },
            treasury: account(treasury),
            admin_key: terms.admin.and_then(|it| self.key(it)),
            supply_key: self.key(treasury),
            fee_schedule_key: terms.fee_key,
            custom_fees: terms.fees,
            auto_renew_period: Some(proto::Duration { seconds: 7_776_000 }),
            ..Default::default()
        };
        let signers = [ISSUER, treasury, terms.admin.unwrap_or(ISSUER)];
        let receipt = self.send(&signers, Data::TokenCreation(create)).unwrap();
        let token = format!("0.0.{}", receipt.token_id.unwrap().token_num);
        if terms.is_nft {
            let mint = proto::TokenMintTransactionBody {
                token: token_id(&token),
                metadata: vec![vec![1]; 10],
                amount: 0,
            };
            self.send(&[ISSUER, treasury], Data::TokenMint(mint))
                .unwrap();
        }
        for (holder, serials) in [(ME, 1..=3), (ACCOMPLICE, 4..=6)] {
            let gifts: Vec<_> = match terms.is_nft {
                _ if holder == treasury => Vec::new(),
                true => serials
                    .map(|it| nft_move(&token, it, treasury, holder))
                    .collect(),
                false => vec![payment(Some(&token), 10_000, treasury, holder)],
            };
            for gift in gifts {
                self.send(&[ISSUER, treasury], Data::CryptoTransfer(gift))
                    .unwrap();
            }
        }
        token
    }

    /// Whether the issuer could set them, taking the fee schedule key first if it has the admin key.
    pub(super) fn set_fees(&self, token: &str, custom_fees: Vec<proto::CustomFee>) -> bool {
        let update = Data::TokenFeeScheduleUpdate(proto::TokenFeeScheduleUpdateTransactionBody {
            token_id: token_id(token),
            custom_fees,
        });
        let seize = Data::TokenUpdate(proto::TokenUpdateTransactionBody {
            token: token_id(token),
            fee_schedule_key: self.key(ISSUER),
            ..Default::default()
        });
        let send = |data: &Data| self.send(&[ISSUER], data.clone()).is_some();
        send(&update) || (send(&seize) && send(&update))
    }

    /// Makes [`HEIR`] the treasury, and has it hand `back`, so that `former` pays fees like anyone.
    pub(super) fn depose(&self, token: &str, back: proto::CryptoTransferTransactionBody) -> bool {
        let update = Data::TokenUpdate(proto::TokenUpdateTransactionBody {
            token: token_id(token),
            treasury: account(HEIR),
            ..Default::default()
        });
        self.send(&[ISSUER, HEIR], update).is_some()
            && self.send(&[HEIR], Data::CryptoTransfer(back)).is_some()
    }

    /// A schedule that every stranger has signed. With `waits` it runs in two days, and otherwise
    /// as soon as it can.
    pub(super) fn schedule(&self, data: Scheduled, payer: &str, waits: bool) -> Option<String> {
        let is_capped =
            matches!(&data, Scheduled::ConsensusSubmitMessage(it) if it.message == CAPPED);
        let fees = vec![proto::FixedFee {
            amount: RUINOUS,
            denominating_token_id: None,
        }];
        let cap = proto::CustomFeeLimit {
            account_id: account(payer),
            fees,
        };
        let create = proto::ScheduleCreateTransactionBody {
            scheduled_transaction_body: Some(proto::SchedulableTransactionBody {
                transaction_fee: 5 * HBAR as u64,
                memo: SENT.load(Ordering::Relaxed).to_string(),
                data: Some(data),
                max_custom_fees: is_capped.then_some(cap).into_iter().collect(),
            }),
            payer_account_id: account(payer),
            expiration_time: Some(proto::Timestamp {
                seconds: self.now() + 2 * 86_400,
                nanos: 0,
            }),
            wait_for_expiry: waits,
            ..Default::default()
        };
        let receipt = self.send(&[ISSUER, ACCOMPLICE], Data::ScheduleCreate(create))?;
        Some(format!("0.0.{}", receipt.schedule_id?.schedule_num))
    }

    /// A topic of the issuer's that charges nothing yet.
    pub(super) fn topic(&self) -> String {
        let create = proto::ConsensusCreateTopicTransactionBody {
            admin_key: self.key(ISSUER),
            fee_schedule_key: self.key(ISSUER),
            auto_renew_period: Some(proto::Duration { seconds: 7_776_000 }),
            ..Default::default()
        };
        let receipt = self.send(&[ISSUER], Data::ConsensusCreateTopic(create));
        format!("0.0.{}", receipt.unwrap().topic_id.unwrap().topic_num)
    }

    pub(super) fn set_topic_fee(&self, topic: &str, tinybars: i64, collector: &str) {
        self.set_topic_fees(topic, &[tinybars], None, collector);
    }

    pub(super) fn set_topic_fees(
        &self,
        topic: &str,
        amounts: &[i64],
        token: Option<&str>,
        collector: &str,
    ) {
        let fee = |&amount| proto::FixedCustomFee {
            fixed_fee: Some(proto::FixedFee {
                amount,
                denominating_token_id: token.and_then(token_id),
            }),
            fee_collector_account_id: account(collector),
        };
        let update = proto::ConsensusUpdateTopicTransactionBody {
            topic_id: Some(id(topic).into()),
            custom_fees: Some(proto::FixedCustomFeeList {
                fees: amounts.iter().map(fee).collect(),
            }),
            ..Default::default()
        };
        self.send(&[ISSUER], Data::ConsensusUpdateTopic(update))
            .unwrap();
    }

    /// Whether `holder` could associate with the token, or leave it.
    pub(super) fn associate(&self, holder: &str, token: &str, joins: bool) -> bool {
        let (account, tokens) = (account(holder), Vec::from_iter(token_id(token)));
        let data = match joins {
            true => Data::TokenAssociate(proto::TokenAssociateTransactionBody { account, tokens }),
            false => {
                Data::TokenDissociate(proto::TokenDissociateTransactionBody { account, tokens })
            }
        };
        self.send(&[holder], data).is_some()
    }
}
