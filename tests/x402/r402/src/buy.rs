//! Buys a URL as `ACCOUNT_ID` with `PRIVATE_KEY`, addressed to the node at `NODE`, and prints the
//! reply as JSON.

use r402_hedera::{HederaExactClient, HederaSigner};
use r402_http::{PAYMENT_RESPONSE, X402Client};
use serde_json::json;

use crate::{Result, setting};

pub async fn run(url: &str) -> Result {
    let signer = HederaSigner::from_secret(setting("ACCOUNT_ID")?, setting("PRIVATE_KEY")?)?
        .with_node_url(setting("NODE")?);
    // The spend controls allow only the assets that the crate knows, and a sandbox's token is new.
    let client = X402Client::new()
        .register(HederaExactClient::new(signer))
        .disable_spend_controls()
        .wrap(reqwest::Client::new());
    let reply = client.get(url).send().await?;
    let receipt = reply.headers().get(PAYMENT_RESPONSE).cloned();
    let outcome = json!({
        "status": reply.status().as_u16(),
        "paymentResponse": receipt.as_ref().map(|value| value.to_str()).transpose()?,
        "body": reply.text().await?,
    });
    println!("{outcome}");
    Ok(())
}
