//! Serves a sandbox in memory on the ports that the SDKs' local presets and Solo use.

use hak_sandbox::{Error, Sandbox, ServeOptions};

#[tokio::main]
async fn main() -> Result<(), Error> {
    let options = ServeOptions {
        ports: vec![50211, 35211, 5600],
        mirror_ports: vec![5551, 38081, 8084, 8545],
        ..ServeOptions::default()
    };
    let server = Sandbox::ephemeral().serve(options).await?;
    println!("{}", server.ready_line());
    std::future::pending().await
}
