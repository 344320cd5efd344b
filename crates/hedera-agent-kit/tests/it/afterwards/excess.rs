//! What counts as taken, and what does not.

use super::*;

/// Deploys code that logs a transfer of 100 from whoever signed the transaction.
const FORGER: &str = "602f80600b6000396000f360646000526001327fddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef60206000a300";

#[tokio::test]
async fn an_excess_is_counted_once_and_nothing_is_lowered() {
    let site = Site::new().await;
    let agent = site.agent(&[]);
    for (said, taken) in [(10, 10), (10, 4)] {
        let result = agent.ok(CALL, site.deposit(said, taken)).await;
        assert_eq!(result.get("pausedContracts"), None);
    }
    assert_eq!(spent(&agent, &site.gold).await, "20");

    // The allowance counts 30, of which the deposit draws the 10 that it says.
    let approve = call(
        &site.gold,
        "approve(address,uint256)",
        json!([site.pool, 30]),
    );
    agent.ok(CALL, approve).await;
    let result = agent.ok(CALL, site.deposit(10, 30)).await;
    assert_eq!(result["pausedContracts"], json!([site.pool]));
    let gold = &site.gold;
    assert_says(
        &result,
        &format!("took 30 of token {gold} where the kit expected at most 10"),
    );
    assert_eq!(site.holds(gold).await, "956");
    agent.kit.sweep().await.unwrap();
    assert_eq!(spent(&agent, gold).await, "70");
    assert_eq!(spent(&agent, "HBAR").await, "0");
    assert_eq!(site.audited("contract_paused").await, 1);
}

#[tokio::test]
async fn a_gain_hides_no_loss_of_another_token_or_nft() {
    let site = Site::new().await;
    let (owner, runner, silver) = (&site.owner, &*site.runner, erc20(&site.owner).await);
    let art = json!({ "tokenName": "Art", "tokenSymbol": "ART", "baseURI": "ipfs://art/" });
    let art = owner.make("create_erc721_tool", art, "contractId").await;
    for _ in 0..2 {
        owner
            .ok("mint_erc721_tool", json!({ "contractId": art }))
            .await;
    }
    let give = call(
        &art,
        "transferFrom(address,address,uint256)",
        json!([ME, runner, 1]),
    );
    owner.ok(CALL, give).await;
    (owner.ok(
        CALL,
        call(
            &art,
            "setApprovalForAll(address,bool)",
            json!([runner, true]),
        ),
    ))
    .await;
    (owner.ok(
        CALL,
        call(&silver, "transfer(address,uint256)", json!([runner, 500])),
    ))
    .await;

    let (from, to) = (site.address(runner), site.address(ME));
    let gift = transferCall {
        to,
        units: U256::from(500),
    };
    let other_nft = transferFromCall {
        from,
        to,
        units: U256::ONE,
    };
    let agent = site.agent(&[&silver, &art]);
    let steps = [
        (&*silver, gift.abi_encode()),
        (&site.gold, site.taking(7)),
        (&art, other_nft.abi_encode()),
        (&art, site.taking(0)),
    ];
    agent.ok(CALL, site.run(&steps)).await;
    for (token, held, counted) in [
        (&silver, "1000", "0"),
        (&site.gold, "993", "7"),
        (&art, "1", "1"),
    ] {
        assert_eq!(site.holds(token).await, held);
        assert_eq!(spent(&agent, token).await, counted);
    }
    assert_eq!(paused(&agent).await, [runner]);
}

#[tokio::test]
async fn hedera_tokens_and_nfts_count_by_their_records_and_not_again_by_their_logs() {
    let site = Site::new().await;
    let owner = &site.owner;
    let (coin, art) = (
        owner.token("COIN", 0, "1000").await,
        owner.nfts(&["a"]).await,
    );
    let alice = owner.acting_as(ALICE);
    (alice.ok("associate_token_tool", json!({ "tokenIds": [coin, art] }))).await;
    site.approve(&coin, &site.runner).await;
    let all = call(
        &art,
        "setApprovalForAll(address,bool)",
        json!([site.runner, true]),
    );
    owner.ok(CALL, all).await;

    let agent = site.agent(&[&coin, &art]);
    let refused = agent
        .ok(CALL, site.run(&[(&coin, site.taking(1001))]))
        .await;
    assert_eq!(refused.get("pausedContracts"), None);
    let steps = [(&*coin, site.taking(12)), (&art, site.taking(1))];
    agent.ok(CALL, site.run(&steps)).await;
    for (token, held, counted) in [(&coin, "988", "12"), (&art, "0", "1")] {
        assert_eq!(site.holds(token).await, held);
        assert_eq!(spent(&agent, token).await, counted);
    }
    assert_eq!(paused(&agent).await, [&*site.runner]);
}

#[tokio::test]
async fn a_strangers_logs_pause_nothing_and_fill_no_budget() {
    let site = Site::new().await;
    let code = json!({ "bytecode": FORGER });
    let forger = (site
        .owner
        .acting_as(BOB)
        .make("deploy_contract_tool", code, "contractId"))
    .await;
    let agent = site.agent(&[]);
    let result = agent.ok(CALL, site.run(&[(&forger, Vec::new())])).await;
    let id: hedera_agent_kit::TransactionId =
        result["transactionId"].as_str().unwrap().parse().unwrap();
    let logs = &agent.ledger(&format!("contracts/results/{}", id.to_mirror_form()))["logs"];
    assert_eq!(
        logs[0]["topics"][1],
        site.address(ME).into_word().to_string()
    );
    assert!(paused(&agent).await.is_empty());
    assert_eq!(spent(&agent, &site.gold).await, "0");
}

/// The sandbox pays no staking rewards, so these rows are added to what its mirror node says.
#[tokio::test]
async fn rewards_failed_children_and_an_issuers_wipe_pause_nothing_and_hide_nothing() {
    let entry = |amount: i64| json!([{ "account": ME, "amount": amount }]);
    let wipe = json!([{ "account": ME, "token_id": "0.0.7777", "amount": -5 }]);
    for (child, hbar) in [
        (
            json!({ "transfers": entry(500), "staking_reward_transfers": entry(500) }),
            "0",
        ),
        (
            json!({ "result": "REVERTED_SUCCESS", "transfers": entry(-500) }),
            "0",
        ),
        (json!({ "name": "TOKENWIPE", "token_transfers": wipe }), "0"),
        (
            json!({ "transfers": entry(200), "staking_reward_transfers": entry(500) }),
            "0.000003",
        ),
    ] {
        let site = Site::new().await;
        let agent = site.agent_behind(move |path, mut reply| {
            if let Some(reply) = reply.as_mut().filter(|_| path.contains("/transactions/")) {
                let parent = &reply["transactions"][0]["consensus_timestamp"];
                let mut row = json!({ "name": "CRYPTOTRANSFER", "result": "SUCCESS", "nonce": 1, "charged_tx_fee": 0, "parent_consensus_timestamp": parent });
                (row.as_object_mut().unwrap()).extend(child.as_object().unwrap().clone());
                reply["transactions"].as_array_mut().unwrap().push(row);
            }
            reply
        });
        agent.ok(CALL, site.deposit(5, 5)).await;
        assert_eq!(spent(&agent, "HBAR").await, hbar);
        assert_eq!(paused(&agent).await.is_empty(), hbar == "0");
    }
}

#[tokio::test]
async fn an_opaque_call_is_counted_and_pauses_nothing() {
    let site = Site::new().await;
    let budget = json!({ "type": "budget", "limits": { &site.gold: "100" }, "per": "24h", "fees": "100", "unbounded": "allow" });
    let agent = (site.owner).with(|it| it.store(site.store.clone()).policy(policy(budget)));
    for _ in 0..2 {
        agent.ok(CALL, site.deposit(0, 30)).await;
    }
    assert_eq!(site.holds(&site.gold).await, "940");
    assert_eq!(spent(&agent, &site.gold).await, "60");
    assert!(paused(&agent).await.is_empty());
}

#[tokio::test]
async fn a_scheduled_call_is_compared_when_it_has_run() {
    let site = Site::new().await;
    let agent = site.agent(&[]);
    let hour = std::time::Duration::from_secs(3600);
    let mut later = site.deposit(10, 30);
    let time = agent.kit.context().now() + hour;
    later["schedulingParams"] = json!({ "isScheduled": true, "waitForExpiry": true, "expirationTime": format!("{time:.0}") });
    agent.ok(CALL, later).await;
    agent.ok(CALL, site.deposit(1, 1)).await;
    assert_eq!(spent(&agent, &site.gold).await, "11");

    agent.sandbox.advance_clock(hour * 2).unwrap();
    agent
        .fails(CALL, site.deposit(1, 1), PAUSED, &site.pool)
        .await;
    assert_eq!(site.holds(&site.gold).await, "969");
    assert_eq!(spent(&agent, &site.gold).await, "31");
}
