//! The built-in Hedera network, in this process. The kit sends it the bytes that it would send to
//! mainnet.

use std::path::PathBuf;
use std::sync::Arc;

use hak_core::{
    Clock, EntityId, Error, Mirror, MirrorReply, Network, PrivateKey, Result, SendError, Toolkit,
    ToolkitBuilder, Transport, async_trait, codes,
};
use hak_sandbox::CallError;
pub use hak_sandbox::{Fault, GenesisAccount, Sandbox, ServeOptions, Server, SnapshotId};
use jiff::Timestamp;
use parking_lot::Mutex;

/// The account that signs and pays unless another is named.
pub const OPERATOR: EntityId = EntityId::from_num(1002);

/// `sandbox` as a network, on the sandbox's own clock.
pub fn network(sandbox: &Sandbox) -> Network {
    let sandbox = sandbox.clone();
    Door(Arc::new(move || Ok(sandbox.clone()))).into_network()
}

/// The sandbox that is kept in `folder`, as a network. It is opened when it is first used.
pub(crate) fn network_at(folder: impl Into<PathBuf>) -> Network {
    let (folder, opened) = (folder.into(), Mutex::new(None));
    let open = move || match &mut *opened.lock() {
        Some(sandbox) => Ok(Sandbox::clone(sandbox)),
        unopened => Ok(unopened.insert(Sandbox::open(&folder)?).clone()),
    };
    Door(Arc::new(open)).into_network()
}

/// A toolkit on `sandbox` with [`OPERATOR`] as its operator.
pub fn toolkit(sandbox: &Sandbox) -> ToolkitBuilder {
    toolkit_as(sandbox, OPERATOR).unwrap_or_else(|_| Toolkit::builder(network(sandbox)))
}

/// A toolkit on `sandbox` with one of its genesis accounts as operator.
pub fn toolkit_as(sandbox: &Sandbox, account: EntityId) -> Result<ToolkitBuilder> {
    Ok(Toolkit::builder(network(sandbox)).operator(account, key_of(sandbox, account)?))
}

/// The well-known key of a genesis account.
pub fn key_of(sandbox: &Sandbox, account: EntityId) -> Result<PrivateKey> {
    let id = account.to_string();
    let genesis = sandbox
        .accounts()
        .into_iter()
        .find(|genesis| genesis.account_id == id);
    let unknown = || {
        Error::config(format!(
            "{id} is not one of the sandbox's accounts, 0.0.1002 to 0.0.1011 and 0.0.1014 to 0.0.1023"
        ))
    };
    PrivateKey::from_der(&genesis.ok_or_else(unknown)?.private_key)
}

#[derive(Clone)]
struct Door(Arc<dyn Fn() -> Result<Sandbox, hak_sandbox::Error> + Send + Sync>);

impl Door {
    fn into_network(self) -> Network {
        let (named, timed) = (self.0.clone(), self.0.clone());
        let clock = Clock::new(move || {
            let now = timed().and_then(|sandbox| sandbox.now()).ok();
            now.and_then(|now| now.try_into().ok())
                .unwrap_or_else(Timestamp::now)
        });
        let instance = move || named().map(|it| it.instance_id()).unwrap_or_default();
        let network = Network::in_process("sandbox", instance, self.clone(), self.clone());
        let nodes = Sandbox::ephemeral()
            .nodes()
            .into_iter()
            .filter_map(|node| node.try_into().ok())
            .map(EntityId::from_num);
        network
            .clone()
            .with_transport(self, nodes)
            .unwrap_or(network)
            .with_clock(clock)
    }
}

#[async_trait]
impl Transport for Door {
    async fn call(
        &self,
        node: EntityId,
        method: &'static str,
        request: Vec<u8>,
    ) -> Result<Vec<u8>, SendError> {
        self.0()
            .map_err(|error| SendError::NotSent(error.to_string()))?
            .call(node.num(), method, &request)
            .map_err(|error| match error {
                CallError::NodeDown | CallError::Unimplemented => {
                    SendError::NotSent(error.to_string())
                }
                _ => SendError::Unanswered(error.to_string()),
            })
    }
}

#[async_trait]
impl Mirror for Door {
    async fn request(&self, path: &str, body: Option<&[u8]>) -> Result<MirrorReply> {
        let unopened = |error| Error::new(codes::MIRROR_UNAVAILABLE, format!("{error}"));
        let reply = self.0().map_err(unopened)?.rest(
            if body.is_some() { "POST" } else { "GET" },
            path,
            body.unwrap_or_default(),
        );
        Ok(MirrorReply::new(reply.status, reply.body))
    }

    async fn post_protobuf(&self, path: &str, body: &[u8]) -> Result<MirrorReply> {
        self.request(path, Some(body)).await
    }
}
