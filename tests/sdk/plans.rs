//! The SDK's transactions, keys and ids as the kit reads them.

use hedera_agent_kit::proto::{TransactionBody, transaction_body::Data};
use hedera_agent_kit::sdk::v0_45::{
    self as hiero_sdk, Hbar, TopicMessageSubmitTransaction, TransferTransaction,
};
use hedera_agent_kit::{EntityId, IntoPlan, Network, Plan, PrivateKey, PublicKey, Signer, sandbox};
use prost::Message;

fn bodies(plan: &Plan) -> Vec<TransactionBody> {
    plan.body_bytes()
        .iter()
        .map(|it| Message::decode(&**it).unwrap())
        .collect()
}

fn transfer() -> TransferTransaction {
    let mut transfer = TransferTransaction::new();
    transfer.hbar_transfer(EntityId::from_num(5).into(), Hbar::new(1));
    transfer
}

#[test]
fn a_long_message_is_chunked_and_not_cut() {
    let message: Vec<u8> = (0..2500u32).map(|byte| byte as u8).collect();
    let plan = TopicMessageSubmitTransaction::new()
        .topic_id(EntityId::from_num(7))
        .message(message.clone())
        .into_plan()
        .unwrap();
    let chunks = bodies(&plan).into_iter().map(|body| match &body.data {
        Some(Data::ConsensusSubmitMessage(submit)) => submit.message.clone(),
        other => panic!("{other:?}"),
    });
    assert_eq!(plan.len(), 3);
    assert_eq!(chunks.flatten().collect::<Vec<_>>(), message);
}

#[test]
fn a_signed_transaction_is_refused() {
    let error = transfer()
        .sign(hiero_sdk::PrivateKey::generate_ed25519())
        .into_plan()
        .unwrap_err();
    assert!(error.message().contains("already signed"));
}

#[tokio::test]
async fn another_payer_is_refused_and_not_replaced() {
    let id = hiero_sdk::TransactionId::generate(EntityId::from_num(9).into());
    let kit = sandbox::toolkit(&sandbox::Sandbox::ephemeral())
        .build()
        .unwrap();
    let refusal = kit
        .housekeeping()
        .submit(transfer().transaction_id(id))
        .await;
    assert!(refusal.unwrap_err().message().contains("0.0.9"));
}

#[test]
fn damaged_bytes_never_panic() {
    let bytes = transfer().to_bytes().unwrap();
    assert_eq!(
        bodies(&Plan::from_bytes(&bytes).unwrap())[0].data,
        bodies(&transfer().into_plan().unwrap())[0].data
    );
    assert!(Plan::from_bytes(&[]).is_err());
    let refused = (0..bytes.len() * 8).filter(|bit| {
        let mut damaged = bytes.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        Plan::from_bytes(&damaged).is_err()
    });
    assert!(refused.count() > 0);
}

#[test]
fn a_maximum_fee_is_the_kits_to_choose_unless_the_author_set_one() {
    let fee = |plan: Plan| bodies(&plan)[0].transaction_fee;
    assert_eq!(fee(transfer().into_plan().unwrap()), 0);
    assert_eq!(
        fee(transfer()
            .max_transaction_fee(Hbar::from_tinybars(7))
            .into_plan()
            .unwrap()),
        7
    );
}

#[tokio::test]
async fn keys_and_signatures_pass_both_ways() {
    for theirs in [
        hiero_sdk::PrivateKey::generate_ecdsa(),
        hiero_sdk::PrivateKey::generate_ed25519(),
    ] {
        let (ours, public) = (
            PrivateKey::from_der(&theirs.to_string_der()).unwrap(),
            theirs.public_key(),
        );
        assert_eq!(
            public.to_string_der().parse::<PublicKey>().unwrap(),
            ours.public_key()
        );
        public
            .verify(b"body", &ours.sign(b"body").await.unwrap())
            .unwrap();
    }
}

#[tokio::test]
async fn checksums_are_the_sdks() {
    // A client with no nodes dials nothing.
    let client = hiero_sdk::Client::for_network(Default::default()).unwrap();
    client.set_ledger_id(Some(hiero_sdk::LedgerId::from_bytes(vec![3])));
    let local = Network::named("local").unwrap();
    for number in (0..40).map(|power| 3u64.pow(power)) {
        let id = hiero_sdk::AccountId::new(0, 0, number);
        let spelled = id.to_string_with_checksum(&client).unwrap();
        assert_eq!(local.parse_id(&spelled).unwrap().num(), number);
    }
}
