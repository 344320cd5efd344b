//! What `hak.toml` may hold. The comments on fields are the descriptions in its JSON Schema.

use std::collections::BTreeMap;

use hak_core::{Amount, ContractDescription};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use serde_json::{Map, Value};

use crate::policies::parse_limit;

/// The keys of [`File`] that are not tables, and that no table has too.
pub(super) const TOP_KEYS: [&str; 10] = [
    "mode",
    "account_id",
    "public_key",
    "key_file",
    "plugins",
    "read_only",
    "housekeeping_fees",
    "repeat_window",
    "unguarded",
    "trusted_issuers",
];

/// The configuration of hak, the Hedera Agent Kit for Rust.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "hak.toml")]
pub(super) struct File {
    /// Who signs: hak itself (the default), or the user's wallet, to which hak returns unsigned bytes.
    #[schemars(extend("enum" = ["autonomous", "return_bytes"]))]
    pub(super) mode: Option<String>,
    /// The account that pays, such as "0.0.1234".
    pub(super) account_id: Option<String>,
    /// The account's public key, in return-bytes mode. By default the mirror node is asked.
    pub(super) public_key: Option<String>,
    /// A file that holds the private key as PEM, DER or hex, relative to this one.
    pub(super) key_file: Option<String>,
    /// Plugins to load: "core" is the official ten, and "all" is every built-in one.
    pub(super) plugins: Option<Vec<String>>,
    /// Offers only these tools. An empty list offers none.
    pub(super) tools: Option<Vec<String>>,
    /// Offers only tools that read.
    pub(super) read_only: bool,
    /// HBAR a day for audit messages and query payments. The default is 5.
    #[schemars(schema_with = "super::schema::amount")]
    #[serde(deserialize_with = "limit")]
    pub(super) housekeeping_fees: Option<Amount>,
    /// For how long a call with no key is taken to repeat one that did the same thing. The default is "1h", and "0s" turns it off.
    pub(super) repeat_window: Option<String>,
    /// Lets hak sign on mainnet with no budget that limits HBAR.
    pub(super) unguarded: bool,
    /// Ids or names of tokens whose issuers you trust not to raise their fees, such as ["0.0.456858"].
    pub(super) trusted_issuers: Vec<String>,
    /// The network. The default is the embedded sandbox.
    pub(super) network: NetworkTable,
    /// Where the journal, budgets, approvals and audit trail are kept.
    pub(super) store: StoreTable,
    /// Names for accounts, such as ana = "0.0.1003". A name works wherever its id does.
    #[schemars(with = "BTreeMap<String, String>")]
    contacts: BTreeMap<String, de::IgnoredAny>,
    /// Names for tokens, such as USDC = "0.0.456858".
    #[schemars(with = "BTreeMap<String, String>")]
    tokens: BTreeMap<String, de::IgnoredAny>,
    /// Contracts whose calls then have bounds, such as a router or a lending pool.
    pub(super) contract: Vec<ContractDescription>,
    /// Rules for every call, run in order.
    pub(super) policy: Vec<PolicyTable>,
    /// Calls that `hak policy check` tries, each with the decision that it should get.
    pub(super) example: Vec<Example>,
    /// How a human is asked.
    pub(super) approvals: ApprovalsTable,
    /// Where agents may buy from paid web services.
    pub(super) x402: X402Table,
    /// Public copies of the audit trail.
    pub(super) audit: AuditTable,
    /// The MCP server over HTTP.
    pub(super) http: HttpSettings,
    /// Where the guard serves its console.
    pub(super) console: ConsoleSettings,
    /// A key in hardware, in place of a private key. Its PIN is in HAK_PKCS11_PIN.
    pub(super) pkcs11: Option<Pkcs11Table>,
    /// Named agents, each with its own token, tools and further policies.
    pub(super) agents: BTreeMap<String, AgentTable>,
}

/// A `[[policy]]` table as it is written.
#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct PolicyTable(pub(super) Map<String, Value>);

fn limit<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Amount>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(text) => parse_limit(&text).map_err(de::Error::custom),
        other => Amount::deserialize(other).map_err(de::Error::custom),
    }
    .map(Some)
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct NetworkTable {
    /// Which network.
    #[schemars(extend("enum" = super::network::NAMES))]
    pub(super) name: Option<String>,
    /// Consensus nodes in place of the network's own, such as { "127.0.0.1:50211" = "0.0.3" }.
    pub(super) nodes: Option<BTreeMap<String, String>>,
    /// A mirror node in place of the network's own.
    pub(super) mirror_url: Option<String>,
    /// Take a local network's nodes from its mirror node, as is done on a public one, and not from `nodes`.
    pub(super) discover_nodes: bool,
    /// Reach nodes on other machines without TLS. Anyone on the way can then have a payment made twice.
    pub(super) allow_plaintext: bool,
    /// How many requests a second the mirror node allows. The default is the public one's 50.
    pub(super) mirror_rate: Option<std::num::NonZeroU32>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct StoreTable {
    /// "postgres://…", "sqlite:PATH" or "memory". The default is SQLite in HAK_HOME.
    pub(super) url: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ApprovalsTable {
    /// How long a request waits for a human, such as "15m". The default is "24h".
    pub(super) expire_after: Option<String>,
    /// How many requests of one agent may wait at a time. The default is 50.
    pub(super) max_waiting: Option<std::num::NonZeroU32>,
    /// A URL that is told of waiting requests, unknown outcomes, pauses and budgets nearly spent.
    pub(super) webhook: Option<String>,
    /// Lets the MCP client's user approve.
    pub(super) elicit: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct X402Table {
    /// The sellers, such as ["api.example.com", "127.0.0.1:4021"]. "*" is any public host over HTTPS. The default is none.
    pub(super) hosts: Vec<String>,
    /// The name by which sellers know the sandbox or a local network. The default is "hedera:devnet".
    pub(super) network: Option<String>,
    /// How long a seller has to answer a payment. The default is "30s".
    pub(super) timeout: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct AuditTable {
    /// A topic that gets a message for each call.
    pub(super) hcs_topic: Option<String>,
    /// An HCS-2 registry topic that lists an HCS-1 file for each call.
    pub(super) hol_session: Option<String>,
    /// A topic that gets the head of the audit chain.
    pub(super) anchor_topic: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(super) struct AgentTable {
    /// The name of the environment variable that holds this agent's bearer token.
    pub(super) token_env: Option<String>,
    /// Offers this agent only these tools, of any built-in plugin.
    pub(super) tools: Option<Vec<String>>,
    /// Rules for this agent, run after those for every call.
    pub(super) policy: Vec<PolicyTable>,
}

#[derive(Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Pkcs11Table {
    /// The path of the PKCS #11 module, such as "/usr/lib/softhsm/libsofthsm2.so".
    pub(super) module: String,
    /// The token's label.
    pub(super) token_label: String,
    /// The label of the ED25519 or secp256k1 key pair.
    pub(super) key_label: String,
}

/// The `[console]` table.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[doc(hidden)]
pub struct ConsoleSettings {
    /// Where the guard listens, as HOST:PORT. The default is 127.0.0.1:7546, or a free port if that is taken.
    pub listen: Option<String>,
    /// The address at which a TLS proxy serves the console, such as `https://hak.example.com`.
    pub url: Option<String>,
}

/// The `[http]` table.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct HttpSettings {
    /// Origins of web pages that may call the server, such as `https://app.example.com`.
    pub allowed_origins: Vec<String>,
}

/// A call with the decision that the policies should give it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Example {
    /// What the example shows.
    pub name: Option<String>,
    /// The agent that makes the call.
    pub agent: Option<String>,
    /// The tool's name.
    pub tool: String,
    /// Its parameters.
    #[serde(default)]
    pub params: Map<String, Value>,
    /// The decision.
    pub expect: Expected,
}

/// What the policies should make of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Expected {
    /// It goes ahead.
    Allow,
    /// It waits for a human.
    Ask,
    /// It is refused.
    Block,
}

impl Expected {
    /// The word for it in `hak.toml`, and in the `decision` of a dry run.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Block => "block",
        }
    }
}
