use std::sync::Arc;

use hak_mcp::McpServer;
use hedera_agent_kit::policies::PolicyConfig;
use hedera_agent_kit::sandbox::{self, Sandbox};
use hedera_agent_kit::store::MemoryStore;
use hedera_agent_kit::{
    PrivateKey, PublicKey, Result, Signer, ToolkitBuilder, async_trait, plugins,
};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines};
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinHandle;

pub(crate) const HBAR: i64 = 100_000_000;

pub(crate) fn kit(sandbox: &Sandbox) -> ToolkitBuilder {
    sandbox::toolkit(sandbox)
        .plugins(plugins::all_core_plugins())
        .store(Arc::new(MemoryStore::new()))
}

pub(crate) fn with_policy(kit: ToolkitBuilder, table: Value) -> ToolkitBuilder {
    kit.policy(
        serde_json::from_value::<PolicyConfig>(table)
            .unwrap()
            .build()
            .unwrap(),
    )
}

/// The tinybars that 0.0.1003 has gained.
pub(crate) fn received(sandbox: &Sandbox) -> i64 {
    let account: Value = serde_json::from_slice(
        sandbox
            .rest("GET", "/api/v1/accounts/0.0.1003", &[])
            .body
            .as_ref(),
    )
    .unwrap();
    account["balance"]["balance"].as_i64().unwrap() - 100_000_000 * HBAR
}

pub(crate) fn request(id: u32, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

pub(crate) fn initialize(version: &str, capabilities: Value) -> Value {
    request(
        0,
        "initialize",
        json!({ "protocolVersion": version, "capabilities": capabilities, "clientInfo": { "name": "test", "version": "1" } }),
    )
}

pub(crate) fn pay(id: u32, amount: u32) -> Value {
    request(
        id,
        "tools/call",
        json!({ "name": "transfer_hbar_tool", "arguments": { "transfers": [{ "accountId": "0.0.1003", "amount": amount }] } }),
    )
}

/// `message` as a client on revision 2026-07-28 that shows forms sends it.
pub(crate) fn on_2026(mut message: Value) -> Value {
    message["params"]["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": { "elicitation": { "form": {} } },
    });
    message
}

/// A payment whose amount a double would round, and that amount in tinybars.
pub(crate) fn pay_exactly(id: u32) -> (String, i64) {
    (
        pay(id, 77).to_string().replace("77", "90000000.00000002"),
        9_000_000_000_000_002,
    )
}

pub(crate) fn cancel(id: u32) -> Value {
    json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } })
}

pub(crate) fn raw(response: &Value) -> &Value {
    &response["result"]["structuredContent"]["raw"]
}

/// A signer that keeps each payment waiting, journalled and unsent, until it is released.
pub(crate) struct Brake {
    key: PrivateKey,
    arrived: Semaphore,
    released: Semaphore,
}

impl Brake {
    pub(crate) fn on(sandbox: &Sandbox) -> (Arc<Self>, ToolkitBuilder) {
        let key = PrivateKey::from_der(&sandbox.accounts()[0].private_key).unwrap();
        let brake = Arc::new(Self {
            key,
            arrived: Semaphore::new(0),
            released: Semaphore::new(0),
        });
        (
            brake.clone(),
            kit(sandbox).operator_arc("0.0.1002".parse().unwrap(), brake),
        )
    }

    pub(crate) async fn holds_a_payment(&self) {
        self.arrived.acquire().await.unwrap().forget();
    }

    pub(crate) fn release(&self) {
        self.released.close();
    }
}

#[async_trait]
impl Signer for Brake {
    fn public_key(&self) -> PublicKey {
        self.key.public_key()
    }

    async fn sign(&self, body: &[u8]) -> Result<Vec<u8>> {
        self.arrived.add_permits(1);
        let _ = self.released.acquire().await;
        self.key.sign(body).await
    }
}

/// A client on the stdio transport.
pub(crate) struct Pipe {
    pub(crate) input: DuplexStream,
    pub(crate) output: Lines<BufReader<DuplexStream>>,
    pub(crate) stop: oneshot::Sender<()>,
    pub(crate) server: JoinHandle<Result<()>>,
}

impl Pipe {
    pub(crate) fn open(server: McpServer) -> Self {
        let ((input, its_input), (its_output, output)) =
            (tokio::io::duplex(1 << 16), tokio::io::duplex(1 << 16));
        let (stop, stopped) = oneshot::channel();
        let server =
            tokio::spawn(server.serve(its_input, its_output, async { drop(stopped.await) }));
        Self {
            input,
            output: BufReader::new(output).lines(),
            stop,
            server,
        }
    }

    pub(crate) async fn initialized(server: McpServer) -> Self {
        let mut pipe = Self::open(server);
        pipe.ask(initialize("2025-11-25", json!({ "elicitation": {} })))
            .await;
        pipe
    }

    pub(crate) async fn send(&mut self, message: impl ToString) {
        self.input
            .write_all(format!("{}\n", message.to_string()).as_bytes())
            .await
            .unwrap();
    }

    pub(crate) async fn next(&mut self) -> Value {
        serde_json::from_str(&self.output.next_line().await.unwrap().unwrap()).unwrap()
    }

    pub(crate) async fn ask(&mut self, message: impl ToString) -> Value {
        self.send(message).await;
        self.next().await
    }
}
