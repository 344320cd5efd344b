use super::*;

/// One field of each item, on every page of a list.
fn column(network: &Network, route: &str, list: &str, field: &str) -> Vec<Value> {
    let (mut route, mut values) = (Some(route.to_owned()), Vec::new());
    while let Some(page) = route.map(|route| network.get(&route)) {
        values.extend(
            page[list]
                .as_array()
                .unwrap()
                .iter()
                .map(|item| item[field].clone()),
        );
        route = page["links"]["next"]
            .as_str()
            .map(|next| next.strip_prefix("/api/v1/").unwrap().to_owned());
    }
    values
}

fn word(value: u64) -> Value {
    format!("{value:#066x}").into()
}

#[test]
fn a_result_is_found_by_id_hash_and_time() {
    let network = Network::new();
    let probe = deploy(&network, probe(1));
    let record = network.ok(call(probe, &store(2), 3), &[]);
    let start = record
        .transaction_id
        .clone()
        .unwrap()
        .transaction_valid_start
        .unwrap();
    let shown = network.get(&format!(
        "contracts/results/0.0.1002-{}-{:09}",
        start.seconds, start.nanos
    ));
    assert_eq!(shown["gas_used"], result(&record).gas_used);
    assert_eq!(
        (&shown["amount"], &shown["status"], &shown["result"]),
        (&json!(3), &json!("0x1"), &json!("SUCCESS"))
    );
    assert_eq!(shown["logs"][0]["data"], word(2));
    assert_eq!(
        network.get(&format!(
            "contracts/results/{}",
            shown["hash"].as_str().unwrap()
        )),
        shown
    );
    assert_eq!(
        network.get(&format!(
            "contracts/{probe}/results/{}",
            shown["timestamp"].as_str().unwrap()
        )),
        shown
    );
    assert_eq!(
        network.get(&format!("blocks/{}", shown["block_number"]))["hash"],
        shown["block_hash"]
    );
}

#[test]
fn results_and_logs_are_paged_and_filtered() {
    let network = Network::new();
    let (first, second) = (deploy(&network, probe(1)), deploy(&network, probe(1)));
    for (payer, to, value) in [(OPERATOR, first, 2), (ALICE, second, 3), (ALICE, first, 4)] {
        assert_eq!(
            network.send(&network.body(payer, call(to, &store(value), 0)), &[]),
            SUCCESS
        );
    }
    network.run(
        call(first, &storeThenRevertCall { value: U256::ZERO }, 0),
        &[],
    );

    let statuses = column(
        &network,
        &format!("contracts/{first}/results?limit=1"),
        "results",
        "status",
    );
    assert_eq!(statuses, ["0x0", "0x1", "0x1", "0x1"]);
    assert_eq!(
        column(
            &network,
            "contracts/results?from=0.0.1003&order=asc",
            "results",
            "contract_id"
        ),
        [second, first].map(|num| format!("0.0.{num}"))
    );

    let by_alice = format!(
        "topic1={}&timestamp=gte:{}&timestamp=lte:{}",
        alias(ALICE),
        network.now() - 600,
        network.now() + 1
    );
    for (route, values) in [
        ("contracts/results/logs?limit=2".to_owned(), &[4, 3, 2][..]),
        (
            format!("contracts/{first}/results/logs?limit=1&order=asc"),
            &[2, 4],
        ),
        (format!("contracts/results/logs?{by_alice}"), &[4, 3]),
    ] {
        assert_eq!(
            column(&network, &route, "logs", "data"),
            values.iter().copied().map(word).collect::<Vec<_>>(),
            "{route}"
        );
    }
    assert_eq!(
        column(
            &network,
            &format!("contracts/{first}/state?limit=1"),
            "state",
            "value"
        ),
        [word(4)]
    );
    assert_eq!(
        column(&network, "contracts?limit=3", "contracts", "contract_id"),
        [second, first, 1013, 1012].map(|num| format!("0.0.{num}"))
    );
}

#[test]
fn a_simulated_call_keeps_nothing_and_tells_why_it_reverted() {
    let network = Network::new();
    let probe = deploy(&network, probe(1));
    assert_eq!(
        simulate(&network, &request(long_zero(probe), &store(2))),
        (200, json!({ "result": "0x" }))
    );
    assert_eq!(stored(&network, probe), 1);

    let (status, reply) = simulate(
        &network,
        &request(long_zero(probe), &storeThenRevertCall { value: U256::ZERO }),
    );
    let error = &reply["_status"]["messages"][0];
    assert_eq!(
        (status, &error["message"], &error["detail"]),
        (
            400,
            &json!("CONTRACT_REVERT_EXECUTED"),
            &json!("changed my mind")
        )
    );

    let (status, reply) = simulate(&network, &json!({ "data": hex::encode(probe_code(1)) }));
    assert_eq!(
        (status, &reply["result"]),
        (
            200,
            &network.get(&format!("contracts/{probe}"))["runtime_bytecode"]
        )
    );
    assert_eq!(deploy(&network, super::probe(1)), probe + 1);
}

#[test]
fn an_estimate_is_enough_and_not_much_more() {
    let network = Network::new();
    let probe = deploy(&network, probe(1));
    // Clearing a slot is refunded, so it needs more gas than it uses.
    let mut asked = request(long_zero(probe), &store(0));
    asked["estimate"] = true.into();
    let reply = simulate(&network, &asked).1;
    let estimate = i64::from_str_radix(&reply["result"].as_str().unwrap()[2..], 16).unwrap();
    for (gas, end) in [
        (estimate * 9 / 10, End::Receipt(Status::InsufficientGas)),
        (estimate, SUCCESS),
    ] {
        assert_eq!(
            network.run(
                Data::ContractCall(pb::ContractCallTransactionBody {
                    gas,
                    ..call_body(probe, &store(0))
                }),
                &[]
            ),
            end
        );
    }
}

#[test]
fn malformed_requests_get_400_and_unknown_things_404() {
    let network = Network::new();
    for (field, value) in [
        ("to", json!("0x12")),
        ("data", json!("0xzz")),
        ("gas", json!(15_000_001)),
        ("value", json!(-1)),
        ("value", json!(1)),
        ("block", json!("0x1")),
        ("estimate", json!([])),
    ] {
        let mut asked = request(alias(ALICE), &storedCall {});
        assert_eq!(simulate(&network, &asked).0, 200);
        asked[field] = value;
        assert_eq!(simulate(&network, &asked).0, 400, "{asked}");
    }
    assert_eq!(network.rest("POST", "/api/v1/contracts/call", "{").0, 400);
    for (route, status) in [
        ("0.0.1002", 404),
        ("999999", 404),
        ("nonsense", 400),
        ("results/0.0.1002-1-1", 404),
        ("results/12", 400),
        ("results/logs?topic0=0x1", 400),
        ("results/logs?topic0=0x1&timestamp=gt:1", 400),
        ("1012/state?slot=xyz", 400),
    ] {
        assert_eq!(
            network
                .rest("GET", &format!("/api/v1/contracts/{route}"), "")
                .0,
            status,
            "{route}"
        );
    }
}

#[test]
fn a_simulation_fails_with_hederas_names() {
    let network = Network::new();
    let probe = deploy(&network, probe(1));
    let stranger = json!(Address::repeat_byte(7).to_string());
    for (field, value, name) in [
        ("from", stranger.clone(), "PAYER_ACCOUNT_NOT_FOUND"),
        ("to", stranger, "INVALID_CONTRACT_ID"),
        ("gas", json!(21_000), "INSUFFICIENT_GAS"),
    ] {
        let mut asked = request(long_zero(probe), &store(2));
        asked[field] = value;
        let (status, reply) = simulate(&network, &asked);
        assert_eq!(status, 400);
        assert_eq!(reply["_status"]["messages"][0]["message"], name);
    }
}

#[test]
fn congestion_multiplies_the_fee_and_gas_but_not_the_mirrors_price() {
    let network = Network::new();
    let probe = deploy(&network, probe(1));
    network.sandbox.set_congestion(25).unwrap();
    let before = network.balance(OPERATOR);
    let mut body = network.body(OPERATOR, call(probe, &store(2), 0));
    body.transaction_fee = 2_083_333;
    assert_eq!(network.send(&body, &[]), SUCCESS);
    let result = &network.get("contracts/results")["results"][0];
    let gas = result["gas_used"].as_i64().unwrap();
    assert_eq!(
        network.balance(OPERATOR),
        before - 2_083_333 - gas * 71 * 25
    );
    assert_eq!(result["gas_price"], format!("{:#x}", 71 * 25));
    assert_eq!(network.get("network/fees")["fees"][0]["gas"], 71);
}
