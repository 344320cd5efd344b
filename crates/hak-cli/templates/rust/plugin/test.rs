use __snake__::*;

use hedera_agent_kit::Result;
use hedera_agent_kit::serde_json::json;
use hedera_agent_kit::testing::{self, TestKit};

#[test]
fn it_follows_the_conventions() {
    let plugin = __snake__();
    assert_eq!(testing::check_plugin(&plugin), [""; 0]);
}

#[tokio::test]
async fn a_tip_arrives() -> Result<()> {
    let kit = TestKit::plugin(__snake__())?;
    let friend = kit.sandbox().create_account(0).expect("an account");
    let tip = json!({ "accountId": friend.account_id, "amount": "2.5" });
    let result = kit.call(SEND_TIP_TOOL, tip).await;
    assert!(result.is_success(), "{}", result.human_message());
    assert_eq!(kit.balance(&friend.account_id).await?, "2.5".parse()?);
    Ok(())
}

#[tokio::test]
async fn a_memo_is_read() -> Result<()> {
    let kit = TestKit::plugin(__snake__())?;
    let result = kit.call(GET_MEMO_TOOL, json!({})).await;
    assert_eq!(result.text("memo"), Some(""));
    Ok(())
}
