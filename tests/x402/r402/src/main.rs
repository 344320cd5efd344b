//! An x402 peer made of the r402 crates. Its settings are environment variables, and none has a
//! default, because the crates' own defaults are public services.

mod buy;
mod sell;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

#[tokio::main]
async fn main() -> Result {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match &arguments[..] {
        [command] if command == "sell" => sell::run().await,
        [command, url] if command == "buy" => buy::run(url).await,
        _ => Err("usage: r402-peer sell | r402-peer buy URL".into()),
    }
}

fn setting(name: &str) -> Result<String> {
    std::env::var(name).map_err(|_| format!("set {name}").into())
}
