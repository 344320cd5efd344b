//! Sells `GET /weather` on `hedera:testnet` for `PRICE` of `ASSET`, paid to `PAY_TO`, and prints
//! its URL.
//!
//! It settles through `FACILITATOR_URL`. If `FEE_PAYER` is set it uses the crate's own facilitator
//! instead, which also takes `FEE_PAYER_KEY`, `NODE` and `MIRROR_URL`.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use r402_hedera::chain::{HederaAddress, HederaChainReference, HederaTokenDeployment};
use r402_hedera::{HederaChainProvider, HederaExact, HederaExactFacilitator, HederaFeePayer};
use r402_http::X402Middleware;
use r402_protocol::network::ChainIdPattern;
use tokio::net::TcpListener;

use crate::{Result, setting};

const CHAIN: HederaChainReference = HederaChainReference::Testnet;

pub async fn run() -> Result {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let origin = format!("http://{}", listener.local_addr()?);
    // The price is in the smallest units, so the decimals play no part.
    let asset = HederaTokenDeployment::new(CHAIN, setting("ASSET")?.parse()?, 0);
    let price = HederaExact::price_tag(
        setting("PAY_TO")?.parse::<HederaAddress>()?,
        asset.amount(setting("PRICE")?.parse()?),
    );
    let paywall = middleware()?
        .with_scheme(ChainIdPattern::wildcard("hedera"), HederaExact)
        .with_base_url(origin.parse()?)
        .with_price_tag(price)?;
    let weather = async || {
        (
            [(CONTENT_TYPE, "application/json")],
            r#"{"weather":"sunny"}"#,
        )
    };
    let routes = Router::new().route("/weather", get(weather).layer(paywall));
    println!("{origin}/weather");
    Ok(axum::serve(listener, routes).await?)
}

fn middleware() -> Result<X402Middleware> {
    let Ok(account) = setting("FEE_PAYER") else {
        return Ok(X402Middleware::try_new(&setting("FACILITATOR_URL")?)?);
    };
    let fee_payer = HederaFeePayer::from_secret(account, setting("FEE_PAYER_KEY")?)?;
    let provider = HederaChainProvider::new(CHAIN, vec![fee_payer])
        .with_node_url(setting("NODE")?)
        .with_mirror_url(setting("MIRROR_URL")?);
    let facilitator = HederaExactFacilitator::try_new(provider)?;
    Ok(X402Middleware::from_facilitator(facilitator))
}
