//! Child records, gas, and the mirror's view of both.

use super::*;

#[test]
fn a_child_shows_its_transfers_and_custom_fees_on_the_mirror() {
    let network = Network::new();
    let token = network.new_token(pb::TokenCreateTransactionBody {
        custom_fees: vec![ask::fee(BOB, ask::percent(10, (0, 0), false))],
        ..ask::fungible()
    });
    let runner = new_runner(&network);
    network.ok(ask::give(token, OPERATOR, runner, 100), &[]);
    let steps = vec![
        send_erc(token, alias(ALICE), 50),
        send_classic(token, long_zero(runner), alias(ALICE), 51),
        to(token, &Erc::decimalsCall {}),
    ];
    let ran = perform(&network, runner, steps);
    assert_eq!(ran.codes(), [1, 178, 2]);
    let held = [ALICE, BOB].map(|holder| network.holds(holder, token));
    assert_eq!(held, [Some(45), Some(5)]);
    assert!(ran.record.token_transfer_lists.is_empty());

    let family = ran.on_mirror(&network, "transactions/{}");
    let [parent, children @ ..] = &family["transactions"].as_array().unwrap()[..] else {
        panic!("{family}")
    };
    let summary = children.iter().map(|child| {
        let is_own = child["parent_consensus_timestamp"] == parent["consensus_timestamp"];
        json!([
            child["nonce"],
            child["name"],
            child["result"],
            child["entity_id"],
            is_own
        ])
    });
    assert_eq!(
        summary.collect::<Value>(),
        json!([
            [1, "CRYPTOTRANSFER", "SUCCESS", null, true],
            [
                2,
                "CRYPTOTRANSFER",
                "INSUFFICIENT_TOKEN_BALANCE",
                null,
                true
            ],
            [3, "CONTRACTCALL", "SUCCESS", "0.0.359", true],
        ])
    );
    assert_eq!(children[0]["charged_tx_fee"], 0);
    assert_eq!(children[0]["token_transfers"].as_array().unwrap().len(), 3);
    assert_eq!(children[0]["assessed_custom_fees"][0]["amount"], 5);
    let listed = network.get(&format!("transactions?account.id=0.0.{ALICE}&limit=1"));
    assert_eq!(listed["transactions"][0]["nonce"], 1);

    let failed = ran.on_mirror(&network, "contracts/results/{}?nonce=2");
    assert_eq!(failed["error_message"], "INSUFFICIENT_TOKEN_BALANCE");
    let logs = network.get(&format!("contracts/0.0.{token}/results/logs"));
    assert_eq!(logs["logs"][0]["root_contract_id"], format!("0.0.{runner}"));
}

#[test]
fn work_is_paid_for_in_gas() {
    let (network, token, runner) = funded_runner();
    let steps = vec![
        send_erc(token, Address::repeat_byte(7), 1),
        send_erc(token, alias(ALICE), 1),
        send_erc(token, alias(ALICE), 1),
        to(token, &Erc::dissociateCall {}),
        to(token, &Erc::decimalsCall {}),
    ];
    let ran = perform(&network, runner, steps);
    let [account, calls @ ..] = &ran.children[..] else {
        panic!("no children")
    };
    assert_eq!(account.evm_address, [7; 20]);
    let gas: Vec<_> = calls.iter().map(|child| result(child).gas_used).collect();
    let (transfer, dear) = (15_284, 705_424);
    let expected = [transfer + 2 * dear, transfer + dear, transfer, dear, 2607];
    assert_eq!(gas, expected);
    assert!(result(&ran.record).gas_used > gas.iter().sum());
    assert!(ran.children.iter().all(|child| child.transaction_fee == 0));
    assert_eq!(network.balance(runner), 1000);

    let short = pb::ContractCallTransactionBody {
        gas: 700_000,
        ..call_body(token, &Erc::associateCall {})
    };
    let ran = transact(&network, BOB, Data::ContractCall(short), &[]);
    assert_eq!(ran.status(), Status::InsufficientGas);
    assert_eq!(ran.child_statuses(), [Status::InsufficientGas]);
    assert_eq!(network.holds(BOB, token), None);
}

#[test]
fn a_transaction_has_at_most_fifty_children() {
    let (network, token, runner) = funded_runner();
    let other = new_runner(&network);
    network.ok(ask::give(token, OPERATOR, ALICE, 1), &[]);
    // Calls the token with its own call data 50 times: too many steps would not fit a transaction.
    let repeater = format!("365f5f376032 5b 5f5f365f5f63{token:08x}5af150 60019003 80600657 00");
    let runtime = hex::decode(repeater.replace(' ', "")).unwrap();
    let length = runtime.len() as u8;
    let prefix = [0x60, length, 0x80, 0x60, 9, 0x5f, 0x39, 0x5f, 0xf3];
    let repeater = deploy(&network, with_code([&prefix[..], &runtime].concat()));
    let fifty = to(repeater, &Erc::decimalsCall {});
    assert_eq!(
        perform(&network, other, vec![fifty.clone()]).children.len(),
        50
    );

    let ran = perform(
        &network,
        runner,
        vec![send_erc(token, alias(ALICE), 1), fifty],
    );
    assert_eq!(ran.status(), Status::MaxChildRecordsExceeded);
    assert_eq!(network.holds(runner, token), Some(100));
}

#[test]
fn the_mirror_simulates_writes_and_keeps_nothing() {
    let (network, token, runner) = funded_runner();
    let owner = alias(ALICE);
    let steps = vec![
        send_erc(token, owner, 60),
        to(token, &Erc::balanceOfCall { owner }),
    ];
    let run = runCall { steps };
    let endings = read(&network, long_zero(runner), &run);
    assert_eq!(first_word(&endings[1].output), 60);
    assert_eq!(network.holds(ALICE, token), None);

    let send = |amount, estimate: bool| {
        let value = n(amount);
        let mut body = request(long_zero(token), &Erc::transferCall { to: owner, value });
        body["from"] = alias(OPERATOR).to_string().into();
        body["estimate"] = estimate.into();
        simulate(&network, &body)
    };
    // Each trial of an estimate starts afresh, or the second would lack the tokens.
    let estimate = send(SUPPLY - 100, true).1["result"].clone();
    let gas = i64::from_str_radix(&estimate.as_str().unwrap()[2..], 16).unwrap();
    assert!((740_000..770_000).contains(&gas), "{gas}");
    let (status, reply) = send(SUPPLY, false);
    let messages = reply["_status"]["messages"].as_array().unwrap();
    let names: Vec<_> = messages.iter().map(|it| &it["message"]).collect();
    assert_eq!(status, 400);
    assert_eq!(
        names,
        ["CONTRACT_REVERT_EXECUTED", "INSUFFICIENT_TOKEN_BALANCE"]
    );
}
