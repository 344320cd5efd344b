use __snake__::__Pascal__;

use hedera_agent_kit::serde_json::json;
use hedera_agent_kit::testing::TestKit;
use hedera_agent_kit::{Result, codes};

#[tokio::test]
async fn the_limit_passes_and_more_is_blocked() -> Result<()> {
    let kit = TestKit::policy(__Pascal__ { max: 100.into() })?;
    let pay = |amount| json!({ "transfers": [{ "accountId": "0.0.1003", "amount": amount }] });
    assert!(kit.call("transfer_hbar", pay("100")).await.is_success());
    let more = kit.call("transfer_hbar", pay("100.00000001")).await;
    assert_eq!(more.error_code(), Some(codes::POLICY_BLOCKED));
    Ok(())
}

#[tokio::test]
async fn an_allowance_is_no_way_round() -> Result<()> {
    let kit = TestKit::policy(__Pascal__ { max: 100.into() })?;
    let allowance = json!({ "spenderAccountId": "0.0.1003", "amount": 1_000_000 });
    let result = kit.call("approve_hbar_allowance", allowance).await;
    assert_eq!(result.error_code(), Some(codes::POLICY_BLOCKED));
    Ok(())
}
