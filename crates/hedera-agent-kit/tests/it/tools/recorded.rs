//! The bodies that the official kit builds, or should have, in a fixed world.

use hedera_agent_kit::proto as pb;
use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::{
    AgentMode, Call, Clock, Mirror, MirrorReply, Result, Toolkit, async_trait, plugins,
};
use pb::schedulable_transaction_body::Data as Scheduled;
use pb::transaction_body::Data;
use prost::Message;
use serde_json::{Value, json};

use super::user::pay;
use super::wallet;

#[derive(Clone)]
struct World(Value);

#[async_trait]
impl Mirror for World {
    async fn request(&self, path: &str, body: Option<&[u8]>) -> Result<MirrorReply> {
        let path = path.split('?').next().unwrap();
        let found = match body {
            None => self.0["get"].get(path),
            Some(body) => {
                let sent: Value = serde_json::from_slice(body).unwrap();
                let matches = |it: &&Value| {
                    ["to", "data"]
                        .iter()
                        .all(|key| it["match"][key] == sent[key])
                };
                self.0["post"][path]
                    .as_array()
                    .unwrap()
                    .iter()
                    .find(matches)
                    .map(|it| &it["response"])
            }
        };
        let (status, reply) =
            found.map_or((404, &self.0["notFound"]["body"]), |reply| (200, reply));
        Ok(MirrorReply::new(status, reply.to_string().into_bytes()))
    }
}

impl World {
    fn load() -> Self {
        let mut file: Value =
            serde_json::from_str(include_str!("../../cases/mirror-world.json")).unwrap();
        Self(file["mirror"].take())
    }

    /// A server that returns bytes and holds no key, a month before the times in the cases.
    fn toolkit(&self) -> Toolkit {
        let clock = Clock::new(|| "2029-12-01T00:00:00Z".parse().unwrap());
        let network = sandbox::network(&Sandbox::ephemeral())
            .with_mirror(self.clone())
            .with_clock(clock);
        let builder = Toolkit::builder(network)
            .mode(AgentMode::ReturnBytes)
            .account("0.0.1001".parse().unwrap());
        builder
            .plugins(plugins::all_core_plugins())
            .build()
            .unwrap()
    }

    /// Removes what the cases do not compare.
    fn comparable(&self, mut body: pb::TransactionBody) -> pb::TransactionBody {
        (
            body.transaction_id,
            body.node_account_id,
            body.transaction_fee,
        ) = (None, None, 0);
        body.max_custom_fees.clear();
        match body.data.as_mut().unwrap() {
            Data::CryptoTransfer(transfer) => self.transfer(transfer),
            Data::TokenAirdrop(airdrop) => self.token_lists(&mut airdrop.token_transfers),
            Data::CryptoCreateAccount(create) => without_thresholds(create),
            Data::ContractCall(call) => call.gas = 0,
            Data::ConsensusSubmitMessage(submit) => {
                let chunk = submit.chunk_info.take().filter(|chunk| chunk.total > 1);
                submit.chunk_info = chunk.map(|chunk| pb::ConsensusMessageChunkInfo {
                    initial_transaction_id: None,
                    ..chunk
                });
            }
            Data::ScheduleCreate(create) => {
                let inner = create.scheduled_transaction_body.as_mut().unwrap();
                inner.transaction_fee = 0;
                match inner.data.as_mut().unwrap() {
                    Scheduled::CryptoTransfer(transfer) => self.transfer(transfer),
                    Scheduled::CryptoCreateAccount(create) => without_thresholds(create),
                    Scheduled::ContractCall(call) => call.gas = 0,
                    _ => {}
                }
            }
            _ => {}
        }
        body
    }

    fn transfer(&self, transfer: &mut pb::CryptoTransferTransactionBody) {
        transfer
            .transfers
            .iter_mut()
            .for_each(|list| self.entries(&mut list.account_amounts));
        self.token_lists(&mut transfer.token_transfers);
    }

    fn token_lists(&self, lists: &mut [pb::TokenTransferList]) {
        for list in lists {
            list.expected_decimals = None;
            list.nft_transfers.sort_by_key(|nft| nft.serial_number);
            self.entries(&mut list.transfers);
        }
    }

    fn entries(&self, entries: &mut [pb::AccountAmount]) {
        for id in entries
            .iter_mut()
            .filter_map(|entry| entry.account_id.as_mut())
        {
            if let Some(pb::account_id::Account::Alias(alias)) = &id.account {
                let known =
                    &self.0["get"][format!("/api/v1/accounts/0x{}", hex::encode(alias))]["account"];
                *id = known
                    .as_str()
                    .unwrap()
                    .parse::<hedera_agent_kit::EntityId>()
                    .unwrap()
                    .into();
            }
        }
        entries.sort_by_key(Message::encode_to_vec);
    }
}

#[expect(deprecated, reason = "the JavaScript SDK still sets them")]
fn without_thresholds(create: &mut pb::CryptoCreateTransactionBody) {
    (
        create.send_record_threshold,
        create.receive_record_threshold,
    ) = (0, 0);
}

#[tokio::test]
async fn every_recorded_case_gives_an_accepted_body_or_refusal() {
    let file: Value = serde_json::from_str(include_str!("../../cases/transactions.json")).unwrap();
    let (cases, world) = (file["cases"].as_array().unwrap(), World::load());
    assert_eq!(cases.len(), 113);
    let kit = world.toolkit();
    let mut failures = Vec::new();
    for case in cases {
        let mut call = Call::new(
            case["tool"].as_str().unwrap(),
            case["paramsJson"].as_str().unwrap(),
        );
        if let Some(account) = case["accountId"].as_str() {
            call = call.for_account(account.parse().unwrap());
        }
        let result = kit.run(call).await;
        let built = result.bytes().map(|bytes| {
            wallet::bodies(bytes)
                .into_iter()
                .map(|it| world.comparable(it))
                .collect::<Vec<_>>()
        });
        let decode = |text: &Value| {
            world.comparable(
                Message::decode(&*hex::decode(text.as_str().unwrap()).unwrap()).unwrap(),
            )
        };
        let passes = |accept: &Value| match accept["bodiesHex"].as_array() {
            Some(bodies) => built == Some(bodies.iter().map(decode).collect()),
            None => matches!(result.error_code(), Some("INVALID_PARAMS" | "NOT_FOUND")),
        };
        if !case["accept"].as_array().unwrap().iter().any(passes) {
            failures.push(format!(
                "{}: {} {built:?}",
                case["id"],
                result.human_message()
            ));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[tokio::test]
async fn unknown_decimals_are_never_taken_for_zero() {
    let mut world = World::load();
    world.0["get"]["/api/v1/tokens/0.0.2002"]
        .as_object_mut()
        .unwrap()
        .remove("decimals");
    let kit = world.toolkit();
    for (tool, params) in [
        (
            "transfer_fungible_token_tool",
            json!({ "tokenId": "0.0.2002", "transfers": pay("0.0.1003", 5) }),
        ),
        (
            "airdrop_fungible_token_tool",
            json!({ "tokenId": "0.0.2002", "recipients": pay("0.0.1003", 5) }),
        ),
        (
            "mint_fungible_token_tool",
            json!({ "tokenId": "0.0.2002", "amount": 5 }),
        ),
    ] {
        let result = kit.call(tool, params).await;
        assert!(
            result.bytes().is_none() && result.human_message().contains("decimals"),
            "{}",
            result.to_json()
        );
    }
}
