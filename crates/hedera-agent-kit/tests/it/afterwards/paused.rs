//! What a contract's pause forbids, who is told, and how it ends.

use axum::http::StatusCode;
use hedera_agent_kit::{Plugin, Status};

use super::*;
use crate::agent::pay;
use crate::policies::world::{RAW, RawTool};
use crate::webhook::webhook;

#[tokio::test]
async fn nothing_is_signed_for_a_paused_contract_until_the_owner_lifts_that() {
    let site = Site::new().await;
    let Site {
        owner, gold, pool, ..
    } = &site;
    let coin = owner.token("COIN", 0, "1000").await;
    let mut waiting = site.deposit(1, 1);
    waiting["schedulingParams"] = json!({ "isScheduled": true });
    let by_alice = owner.acting_as(ALICE);
    let mut ours = waiting.clone();
    ours["schedulingParams"]["payerAccountId"] = ME.into();
    let schedule = by_alice.make(CALL, ours, "scheduleId").await;
    let agent = site.agent(&[]);
    agent.ok(CALL, site.deposit(10, 30)).await;

    // This process has no policy, and knows no description.
    let other = owner.with(|it| it.store(site.store.clone()).agent("other"));
    let sent = owner.sandbox.stats().transactions;
    for (tool, params) in [
        (CALL, site.deposit(1, 1)),
        (CALL, waiting),
        (
            CALL,
            call(gold, "approve(address,uint256)", json!([pool, 1])),
        ),
        (
            CALL,
            call(gold, "increaseAllowance(address,uint256)", json!([pool, 1])),
        ),
        (
            CALL,
            call(
                "0.0.359",
                "approve(address,address,uint256)",
                json!([coin, pool, 1]),
            ),
        ),
        (
            CALL,
            call(
                "0.0.362",
                "hbarApprove(address,address,int256)",
                json!([ME, pool, 1]),
            ),
        ),
        (
            "approve_erc20_tool",
            json!({ "contractId": gold, "spenderAddress": pool, "amount": 1 }),
        ),
        (
            "approve_hbar_allowance_tool",
            json!({ "spenderAccountId": pool, "amount": 1 }),
        ),
        (
            "sign_schedule_transaction_tool",
            json!({ "scheduleId": schedule }),
        ),
    ] {
        let remedy = format!("hak resume --contract {pool}");
        other.fails(tool, params, PAUSED, &remedy).await;
    }
    assert_eq!(owner.sandbox.stats().transactions, sent);

    let approve = |units| call(gold, "approve(address,uint256)", json!([pool, units]));
    agent.ok(CALL, approve(0)).await;
    agent.ok(CALL, site.run(&[])).await;
    agent.ok("transfer_hbar_tool", pay(1)).await;
    assert!(agent.kit.lift_pause("ana").await.unwrap().is_none());
    assert_eq!(paused(&other).await, [&**pool]);

    let lifted = other.kit.lift_contract_pause(id(pool), "ana").await;
    assert_eq!(lifted.unwrap().len(), 1);
    agent.ok(CALL, approve(5)).await;
    agent.ok(CALL, site.deposit(5, 5)).await;
    assert_eq!(site.holds(gold).await, "965");
    assert_eq!(spent(&agent, gold).await, "35");
    assert_eq!(site.audited("contract_resumed").await, 1);
}

#[tokio::test]
async fn a_call_in_a_batch_is_compared_and_then_refused() {
    let site = Site::new().await;
    let agent = site.owner.with(|it| {
        site.limited(it, &[])
            .plugin(Plugin::new("raw", |_| vec![RawTool.into()]))
    });
    sol! { function deposit(address asset, uint256 amount, address onBehalfOf, uint16 said); }
    let data = depositCall {
        asset: site.address(&site.gold),
        amount: U256::from(30),
        onBehalfOf: site.address(ME),
        said: 10,
    };
    for expected in [None, Some(PAUSED)] {
        let params = batch(&agent, vec![contract_call(&site.pool, data.abi_encode())]).await;
        let result = agent.kit.call(RAW, params).await;
        assert_eq!(result.error_code(), expected, "{}", result.to_json());
    }
    assert_eq!(site.holds(&site.gold).await, "970");
    assert_eq!(spent(&agent, &site.gold).await, "30");
    assert_eq!(spent(&agent, "HBAR").await, "0");
}

#[tokio::test]
async fn the_owner_is_told_once_and_an_earlier_approval_does_not_pass() {
    let site = Site::new().await;
    let (hook, received) = webhook(StatusCode::OK).await;
    let ask = json!({ "type": "max_amount", "limits": { &site.gold: "20", "HBAR": "20" }, "action": "ask" });
    let agent = (site.owner).with(|it| site.limited(it, &[]).policy(policy(ask)).hook(hook));
    let pending = agent.kit.call(CALL, site.deposit(25, 25)).await;
    assert_eq!(pending.status(), Status::PendingApproval);
    let result = agent.ok(CALL, site.deposit(10, 30)).await;
    let notices = || {
        let mut all = received.lock().clone();
        all.retain(|it| it["type"] == "contract.paused");
        all
    };
    let [notice] = notices().try_into().unwrap();
    assert_eq!(notice["contractId"], site.pool);
    assert_eq!(notice["transactionId"], result["transactionId"]);

    let approved = agent
        .kit
        .approve(pending.text("approvalId").unwrap(), "ana")
        .await;
    assert_eq!(approved.unwrap().unwrap().error_code(), Some(PAUSED));
    // Nobody is asked about a call that cannot pass.
    agent
        .fails(CALL, site.deposit(26, 26), PAUSED, "paused")
        .await;
    agent.kit.sweep().await.unwrap();
    assert_eq!(notices().len(), 1);
    agent
        .kit
        .lift_contract_pause(id(&site.pool), "ana")
        .await
        .unwrap();
    agent.kit.sweep().await.unwrap();
    assert_eq!(site.holds(&site.gold).await, "970");
}

#[tokio::test]
async fn two_processes_that_pause_at_once_lose_neither_pause() {
    let site = Site::new().await;
    let (first, second) = (site.agent(&[]), site.agent(&[]));
    tokio::join!(
        first.ok(CALL, site.deposit(1, 2)),
        second.ok(CALL, site.run(&[(&site.gold, site.taking(3))]))
    );
    let mut all = paused(&first).await;
    all.sort();
    assert_eq!(all, [&*site.pool, &site.runner]);
}

#[tokio::test(start_paused = true)]
async fn a_schedule_for_it_cannot_be_signed_through_the_schedule_service() {
    let site = Site::new().await;
    let mut ours = site.deposit(1, 200);
    ours["schedulingParams"] = json!({ "isScheduled": true, "payerAccountId": ME });
    let alice = site.owner.acting_as(ALICE);
    let schedule = alice.make(CALL, ours, "scheduleId").await;
    site.agent(&[]).ok(CALL, site.deposit(10, 30)).await;
    let lax = site.owner.with(|it| it.store(site.store.clone()));
    let schedule = hex::encode_prefixed(id(&schedule).to_evm_address());
    let params = call("0.0.363", "authorizeSchedule(address)", json!([schedule]));
    lax.fails(CALL, params, PAUSED, &site.pool).await;
    assert_eq!(site.holds(&site.gold).await, "970");
}

#[tokio::test(start_paused = true)]
async fn the_allowances_of_a_paused_token_can_be_revoked() {
    let site = Site::new().await;
    let agent = site.agent_behind(|path, mut reply| {
        let result = reply
            .as_mut()
            .filter(|_| path.contains("/contracts/results/"));
        if let Some(log) = result.and_then(|it| it.pointer_mut("/logs/0")) {
            log["data"] = format!("0x{:064x}", 6).into();
        }
        reply
    });
    let gold = |function, args| call(&site.gold, function, args);
    agent
        .ok(CALL, gold("transfer(address,uint256)", json!([BOB, 5])))
        .await;
    let approve = |units: u32| gold("approve(address,uint256)", json!([site.pool, units]));
    agent.fails(CALL, approve(1), PAUSED, &site.gold).await;
    agent.ok(CALL, approve(0)).await;
    let left = gold(
        "allowance(address,address) returns (uint256)",
        json!([ME, site.pool]),
    );
    assert_eq!(
        agent.ok("read_contract_query_tool", left).await["result"][0],
        "0"
    );
}

#[tokio::test(start_paused = true)]
async fn a_wallets_call_is_compared_with_no_budget() {
    let site = Site::new().await;
    let wallet = site.owner.with(|it| {
        site.described(it)
            .mode(hedera_agent_kit::AgentMode::ReturnBytes)
    });
    let unsigned = wallet.kit.call(CALL, site.deposit(10, 30)).await;
    let key = sandbox::key_of(&wallet.sandbox, id(ME)).unwrap();
    let bodies = crate::tools::wallet::bodies(unsigned.bytes().unwrap());
    crate::tools::wallet::execute(&bodies[0], &key, &wallet.sandbox).await;
    wallet
        .fails(CALL, site.deposit(11, 30), PAUSED, &site.pool)
        .await;
    assert_eq!(site.holds(&site.gold).await, "970");
}
