//! The token service returns a code where another contract would revert.

use std::time::Duration;

use hedera_agent_kit::Plugin;
use hedera_agent_kit::sandbox::Fault;

use super::*;
use crate::policies::world::{RAW, RawTool};
use crate::support::tinybars;

const ASSOCIATED: &str = "TOKEN_ALREADY_ASSOCIATED_TO_ACCOUNT";

#[tokio::test(start_paused = true)]
async fn a_failure_code_is_an_error_by_node_and_by_mirror_node_and_its_gas_counts() {
    for has_receipts in [true, false] {
        let site = Site::new().await;
        let coin = site.owner.token("COIN", 0, "1000").await;
        let budget = json!({ "type": "budget", "limits": { "HBAR": "9" }, "per": "24h", "fees": "100", "unbounded": "allow" });
        let agent = site.owner.with(|it| {
            (it.store(site.store.clone()).policy(policy(budget)))
                .repeat_window(Duration::from_secs(600))
        });
        let count = if has_receipts { 0 } else { u32::MAX };
        agent
            .sandbox
            .inject(Fault::ReceiptsUnavailable { count })
            .unwrap();
        let before = tinybars(&agent.sandbox, ME);
        let pay = call(
            "0.0.359",
            "transferToken(address,address,address,int64)",
            json!([coin, ME, ALICE, 2000]),
        );
        (site
            .owner
            .acting_as(ALICE)
            .ok("associate_token_tool", json!({ "tokenIds": [coin] })))
        .await;
        for (params, code, hint) in [
            (
                call(&coin, "associate()", json!([])),
                ASSOCIATED,
                "already associated",
            ),
            (
                call(
                    "0.0.359",
                    "associateToken(address,address)",
                    json!([ME, coin]),
                ),
                ASSOCIATED,
                "already associated",
            ),
            (pay, "INSUFFICIENT_TOKEN_BALANCE", "holds less"),
        ] {
            // The repeat is tried afresh, and is not told that it was paid.
            for _ in 0..2 {
                let result = agent.fails(CALL, params.clone(), code, hint).await;
                assert!(!result.is_replay());
                let record = agent
                    .kit
                    .call_record(result.text("transactionId").unwrap())
                    .await;
                assert_eq!(record.unwrap().outcome, "ERROR");
            }
        }
        agent
            .sandbox
            .advance_clock(Duration::from_secs(300))
            .unwrap();
        let budgets = agent.kit.budgets().await.unwrap();
        let fees = budgets
            .iter()
            .find(|it| it.limit.to_string() == "100")
            .unwrap();
        assert_eq!(
            fees.spent.to_tinybars().unwrap(),
            before - tinybars(&agent.sandbox, ME)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_in_a_batch_is_an_error_unless_the_batch_did_something_else() {
    for count in [0, u32::MAX] {
        let owner = Agent::new();
        let coin = owner.token("COIN", 0, "1000").await;
        let other = owner.acting_as(ALICE).token("OTHER", 0, "1000").await;
        let agent = owner.with(|it| it.plugin(Plugin::new("raw", |_| vec![RawTool.into()])));
        (agent.sandbox.inject(Fault::ReceiptsUnavailable { count })).unwrap();
        let refused = contract_call(&coin, hex::decode("0a754de6").unwrap());
        let alone = batch(&agent, vec![refused.clone()]).await;
        agent.fails(RAW, alone, ASSOCIATED, ASSOCIATED).await;

        let associate = Data::TokenAssociate(proto::TokenAssociateTransactionBody {
            account: Some(id(ME).into()),
            tokens: vec![id(&other).into()],
        });
        let result = agent
            .ok(RAW, batch(&agent, vec![associate, refused]).await)
            .await;
        assert_eq!(result["refusedSteps"], json!([ASSOCIATED]));
        let held = owner.ledger(&format!("accounts/{ME}/tokens?token.id={other}"));
        assert_eq!(held["tokens"][0]["token_id"], other);
    }
}

#[tokio::test]
async fn a_success_code_is_a_success() {
    let owner = Agent::new();
    let coin = owner.acting_as(ALICE).token("COIN", 0, "1000").await;
    let result = owner.ok(CALL, call(&coin, "associate()", json!([]))).await;
    assert_eq!(result.get("refusedSteps"), None);
    let held = owner.ledger(&format!("accounts/{ME}/tokens?token.id={coin}"));
    assert_eq!(held["tokens"][0]["token_id"], coin);
}

#[tokio::test]
async fn a_scheduled_failure_code_is_the_schedules_result() {
    let owner = Agent::new();
    let mut params = call(
        &owner.token("COIN", 0, "1000").await,
        "associate()",
        json!([]),
    );
    params["schedulingParams"] = json!({ "isScheduled": true });
    assert_eq!(owner.ok(CALL, params).await["scheduledResult"], ASSOCIATED);
}

#[tokio::test]
async fn a_contract_that_swallows_a_refusal_has_succeeded_and_its_result_tells_of_that() {
    let site = Site::new().await;
    let coin = site.owner.token("COIN", 0, "1000").await;
    let associate = hex::decode("0a754de6").unwrap();
    let result = site
        .owner
        .ok(
            CALL,
            site.run(&[(&coin, associate.clone()), (&coin, associate)]),
        )
        .await;
    assert_eq!(result["refusedSteps"], json!([ASSOCIATED]));
    assert_says(&result, ASSOCIATED);

    // Its own `associate()` writes to its storage, asks the token service in vain, and stops.
    let (token, dissociate) = (hex::encode(id(&coin).to_evm_address()), "5c9217e0");
    let code = format!("600160005563{dissociate}60e01b6000526000600060046000600073{token}5af100");
    let code = json!({ "bytecode": format!("60{:02x}80600b6000396000f3{code}", code.len() / 2) });
    let lookalike = site
        .owner
        .make("deploy_contract_tool", code, "contractId")
        .await;
    let result = site
        .owner
        .ok(CALL, call(&lookalike, "associate()", json!([])))
        .await;
    assert_eq!(
        result["refusedSteps"],
        json!(["TOKEN_NOT_ASSOCIATED_TO_ACCOUNT"])
    );
}

#[tokio::test]
async fn a_transfer_that_returns_false_is_not_said_to_have_paid() {
    let owner = Agent::new();
    // Deploys code that answers every call with a word of zeros.
    let code = json!({ "bytecode": "6460206000f36000526005601bf3" });
    let token = owner.make("deploy_contract_tool", code, "contractId").await;
    let result = (owner.ok(
        CALL,
        call(&token, "transfer(address,uint256)", json!([BOB, 1])),
    ))
    .await;
    assert_eq!(result["declined"], true);
    assert_says(&result, "returning false");
}
