//! The rows of each kind of transaction.

use hedera_agent_kit::sandbox::{self, Fault};
use hedera_agent_kit::{AgentMode, Call, proto};
use serde_json::json;

use super::*;
use crate::support::{HBAR, succeeded};

const FEE: &str = "fee 0 HBAR +fee kit";

#[tokio::test]
async fn nine_payees_have_a_row_each_and_one_fee() {
    let world = World::new();
    let ask = json!({ "type": "max_amount", "limits": { "HBAR": "10" }, "action": "ask", "approvers": ["ana", "ben"], "quorum": 2 });
    let names = hedera_agent_kit::Names::default().with_contact("Bob", id(BOB));
    let address: hedera_agent_kit::Address = world.evm_address(CAROL).parse().unwrap();
    let names = names.unwrap().with_contact("Carol", address).unwrap();
    let kit = world.builder(&ask).names(names).build().unwrap();
    let payees = (1..=9).map(|n| json!({ "accountId": format!("0.0.{}", 1002 + n), "amount": n }));
    let params = json!({ "transfers": Vec::from_iter(payees), "transactionMemo": "März" });
    let approval = text(&kit.call(PAY, params).await, "approvalId");
    kit.approve(&approval, "ana").await.unwrap();
    let paid = succeeded(kit.approve(&approval, "ben").await.unwrap().unwrap());

    let rows = checked(&world, &kit).await.rows;
    let charged = &mirror(&world.sandbox, "transactions?limit=1")["transactions"][0];
    assert_eq!(rows.len(), 9);
    for (n, row) in (1..).zip(&rows) {
        let fee = if n == 1 { " +fee" } else { "" };
        let expected = format!("transfer -{n} HBAR 0.0.{}{fee} kit", 1002 + n);
        assert_eq!(brief(row), expected);
        assert_eq!(row.approvers, ["ana", "ben"]);
        assert_eq!(row.transaction_id.to_string(), text(&paid, "transactionId"));
        assert_eq!(
            (&*row.memo, row.agent.as_deref()),
            ("März", Some("default"))
        );
    }
    assert_eq!(
        units(rows[0].fee.as_ref().unwrap(), 8),
        charged["charged_tx_fee"]
    );
    assert_eq!(rows[1].usd.as_deref(), Some("-0.24"));
    let names: Vec<_> = rows[..3].iter().map(|it| it.name.as_deref()).collect();
    assert_eq!(names, [Some("Bob"), Some("Carol"), None]);

    let payee = world.builder_as(CAROL).build().unwrap();
    let rows = checked(&world, &payee).await.rows;
    assert_eq!(
        Vec::from_iter(rows.iter().map(brief)),
        ["transfer 2 HBAR 0.0.1002 outside"]
    );
}

#[tokio::test]
async fn hbar_moves_in_every_way() {
    let world = World::new();
    let kit = world.kit(json!([]));
    let mut watch = Watch::new(&world, &kit).await;

    world.run_as(ME, PAY, pay_to(BOB, 1)).await;
    world.run_as(BOB, PAY, pay_to(ME, 2)).await;
    let expected = [
        "transfer -1 HBAR 0.0.1003 +fee outside",
        "transfer 2 HBAR 0.0.1003 outside",
    ];
    assert_eq!(watch.news().await, expected);

    // It fails at consensus, for want of an allowance.
    let mut draw = pay_to(CAROL, 3);
    draw["sourceAccountId"] = BOB.into();
    kit.call("transfer_hbar_with_allowance_tool", &draw).await;
    assert_eq!(watch.news().await, ["failed 0 HBAR +fee kit"]);

    let allow = json!({ "spenderAccountId": BOB, "amount": 10 });
    passes(&kit, "approve_hbar_allowance_tool", allow).await;
    draw["sourceAccountId"] = ME.into();
    world
        .run_as(BOB, "transfer_hbar_with_allowance_tool", draw)
        .await;
    assert_eq!(
        watch.news().await,
        [FEE, "allowance -3 HBAR 0.0.1004 outside"]
    );

    let made = passes(&kit, "create_account_tool", json!({ "initialBalance": 4 })).await;
    let made = text(&made, "accountId");
    passes(&kit, "delete_account_tool", json!({ "accountId": made })).await;
    let expected = [
        format!("account creation -4 HBAR {made} +fee kit"),
        format!("account deletion 4 HBAR {made} +fee kit"),
    ];
    assert_eq!(watch.news().await, expected);
    let gone = Toolkit::builder(sandbox::network(&world.sandbox)).mode(AgentMode::ReturnBytes);
    let life = checked(&world, &gone.account(id(&made)).build().unwrap()).await;
    assert_eq!((&*life.assets[0].opening, life.rows.len()), ("0", 2));

    // The child that makes the account has a fee of its own.
    let stranger = format!("0x{}", "ab".repeat(20));
    passes(&kit, PAY, pay_to(&stranger, 5)).await;
    let stranger = &mirror(&world.sandbox, &format!("accounts/{stranger}"))["account"];
    let paid = format!("transfer -5 HBAR {} +fee kit", stranger.as_str().unwrap());
    assert_eq!(watch.news().await, [FEE, &paid]);

    let deploy = json!({ "bytecode": "0x60016000f3" });
    let contract = text(
        &passes(&kit, "deploy_contract_tool", deploy).await,
        "contractId",
    );
    let call = json!({ "contractId": contract, "function": "deposit()", "payableAmount": 6 });
    passes(&kit, "call_contract_tool", call).await;
    let paid = format!("contract -6 HBAR {contract} +fee kit");
    assert_eq!(watch.news().await, [FEE, &paid]);

    let topic = world.paid_topic(7 * HBAR).await;
    passes(&kit, POST, json!({ "topicId": topic, "message": "hello" })).await;
    assert_eq!(watch.news().await, ["custom fee -7 HBAR 0.0.1005 +fee kit"]);

    let topic = proto::ConsensusCreateTopicTransactionBody {
        auto_renew_period: Some(proto::Duration { seconds: 7_776_000 }),
        ..Default::default()
    };
    let topic = proto::transaction_body::Data::ConsensusCreateTopic(topic);
    kit.housekeeping().submit(topic).await.unwrap();
    assert_eq!(watch.news().await, [FEE]);
    let last = checked(&world, &kit).await.rows.pop().unwrap();
    assert_eq!(last.tool.as_deref(), Some("housekeeping"));
}

#[tokio::test]
async fn a_schedule_charges_whoever_it_names() {
    let world = World::new();
    let kit = world.kit(json!([]));
    let mut watch = Watch::new(&world, &kit).await;
    let payers = [
        (7, json!({}), ""),
        (8, json!({ "payerAccountId": ME }), " +fee"),
    ];
    for (hbar, scheduling, fee) in payers {
        let schedule = world.invoice(hbar, scheduling).await;
        passes(&kit, SIGN, json!({ "scheduleId": schedule })).await;
        let paid = format!("scheduled -{hbar} HBAR 0.0.1003{fee} kit");
        assert_eq!(watch.news().await, [FEE, &paid]);
    }

    let mut params = pay_to(CAROL, 9);
    params["schedulingParams"] = json!({ "isScheduled": true, "payerAccountId": BOB });
    let schedule = text(&passes(&kit, PAY, params).await, "scheduleId");
    world
        .run_as(BOB, SIGN, json!({ "scheduleId": schedule }))
        .await;
    assert_eq!(watch.news().await, [FEE, "scheduled -9 HBAR 0.0.1004 kit"]);
}

#[tokio::test]
async fn a_duplicate_costs_a_fee_and_pays_nobody() {
    let world = World::new();
    let kit = world.kit(json!([]));
    let mut watch = Watch::new(&world, &kit).await;
    // A second node takes it before the first has brought it to consensus.
    let delay = std::time::Duration::from_millis(600);
    world.sandbox.set_consensus_delay(delay).unwrap();
    world.sandbox.inject(Fault::DropReply { count: 1 }).unwrap();
    passes(&kit, PAY, pay_to(BOB, 1)).await;
    world.sandbox.advance_clock(delay).unwrap();
    let expected = [
        "transfer -1 HBAR 0.0.1003 +fee kit",
        "failed 0 HBAR +fee kit",
    ];
    assert_eq!(watch.news().await, expected);
}

#[tokio::test]
async fn bytes_that_a_wallet_sends_are_marked_as_the_wallets() {
    use hedera_agent_kit::Signer;
    use prost::Message;

    let world = World::new();
    let builder = world.builder(&json!([])).mode(AgentMode::ReturnBytes);
    let kit = builder.account(id(ME)).build().unwrap();
    let call = || Call::new(PAY, pay_to(BOB, 1).to_string());
    let _never_sent = succeeded(kit.run(call()).await);
    let prepared = succeeded(kit.run(call()).await);

    #[derive(Message)]
    struct List {
        #[prost(message, repeated, tag = "1")]
        all: Vec<proto::Transaction>,
    }
    let mut sent = List::decode(prepared.bytes().unwrap())
        .unwrap()
        .all
        .remove(0);
    let mut signed = proto::SignedTransaction::decode(&*sent.signed_transaction_bytes).unwrap();
    let node = proto::TransactionBody::decode(&*signed.body_bytes)
        .unwrap()
        .node_account_id;
    let Some(proto::account_id::Account::AccountNum(node)) = node.unwrap().account else {
        panic!("no node");
    };
    let key = sandbox::key_of(&world.sandbox, id(ME)).unwrap();
    let signature = key.sign(&signed.body_bytes).await.unwrap();
    signed
        .sig_map
        .get_or_insert_default()
        .sig_pair
        .push(proto::SignaturePair {
            pub_key_prefix: key.public_key().as_bytes().to_vec(),
            signature: Some(proto::signature_pair::Signature::EcdsaSecp256k1(signature)),
        });
    sent.signed_transaction_bytes = signed.encode_to_vec();
    let method = "/proto.CryptoService/cryptoTransfer";
    world
        .sandbox
        .call(node.unsigned_abs(), method, &sent.encode_to_vec())
        .unwrap();

    let rows = checked(&world, &kit).await.rows;
    assert_eq!(
        Vec::from_iter(rows.iter().map(brief)),
        ["transfer -1 HBAR 0.0.1003 +fee wallet"]
    );
}

#[tokio::test]
async fn tokens_move_in_every_way() {
    let world = World::new();
    let kit = world.kit(json!([]));
    let mut watch = Watch::new(&world, &kit).await;
    let gold = world.token().await;
    let created = format!("mint 1000000 {gold} outside");
    assert_eq!(watch.news().await, [&created, "fee 0 HBAR +fee outside"]);

    let airdrop = json!({ "tokenId": gold, "recipients": [{ "accountId": CAROL, "amount": 4 }] });
    for (tool, params, row) in [
        (
            "mint_fungible_token_tool",
            json!({ "tokenId": gold, "amount": 1 }),
            format!("mint 1 {gold}"),
        ),
        (
            "burn_token_tool",
            json!({ "tokenId": gold, "amount": 2 }),
            format!("burn -2 {gold}"),
        ),
        (
            SEND,
            send(&gold, BOB, "3.05"),
            format!("transfer -3.05 {gold} {BOB}"),
        ),
        (
            "airdrop_fungible_token_tool",
            airdrop,
            format!("airdrop -4 {gold} {CAROL}"),
        ),
    ] {
        passes(&kit, tool, params).await;
        assert_eq!(watch.news().await, [&format!("{row} kit"), FEE]);
    }

    let fees = json!({ "fixed": [{ "amount": 2 }], "fractional": [{ "percent": 10 }] });
    let taxed = world.token_of(DAVE, json!({ "customFees": fees })).await;
    world.run_as(DAVE, SEND, send(&taxed, ME, 500)).await;
    watch.news().await;
    passes(&kit, SEND, send(&taxed, BOB, 100)).await;
    let paid = format!("transfer -100 {taxed} {BOB} kit");
    assert_eq!(
        watch.news().await,
        [&paid, "custom fee -2 HBAR 0.0.1005 +fee kit"]
    );
    world.run_as(BOB, SEND, send(&taxed, ME, 50)).await;
    let wipe = json!({ "tokenId": taxed, "accountId": ME, "amount": 7 });
    world.run_as(DAVE, "wipe_token_tool", wipe).await;
    let expected = [
        format!("transfer 50 {taxed} {BOB} outside"),
        format!("custom fee -5 {taxed} {DAVE} outside"),
        format!("wipe -7 {taxed} outside"),
    ];
    assert_eq!(watch.news().await, expected);
    checked(&world, &world.builder_as(DAVE).build().unwrap()).await;

    let nfts = world.nfts_of(ME, json!({})).await;
    assert!(
        watch
            .news()
            .await
            .contains(&format!("mint 1 {nfts} #10 outside"))
    );
    let give =
        json!({ "tokenId": nfts, "recipients": [{ "recipientId": BOB, "serialNumber": 3 }] });
    passes(&kit, "transfer_non_fungible_token_tool", give).await;
    let given = format!("transfer -1 {nfts} #3 {BOB} kit");
    assert_eq!(watch.news().await, [&given, FEE]);
}
