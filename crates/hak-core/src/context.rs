//! What tools, hooks and policies know of their surroundings. It never holds a private key.

use std::any::Any;
use std::fmt;
use std::str::FromStr;
use std::sync::{Arc, Weak};

use jiff::Timestamp;

use crate::network::not_found;
use crate::text::quote;
use crate::{
    Address, Contracts, EntityId, Error, MirrorClient, Names, Network, PublicKey, Result, Scratch,
};

/// Who signs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AgentMode {
    /// The kit signs and sends.
    #[default]
    Autonomous,
    /// The kit returns unsigned bytes for the user's wallet.
    ReturnBytes,
    /// The program's [strategy](crate::TransactionStrategy) signs and sends.
    CustomExecuteTx,
    /// The program's [strategy](crate::TransactionStrategy) makes the bytes for the user's wallet.
    CustomReturnBytes,
}

impl AgentMode {
    /// Whether a transaction comes back as bytes, and is not executed.
    pub fn returns_bytes(self) -> bool {
        matches!(self, Self::ReturnBytes | Self::CustomReturnBytes)
    }

    /// Whether it needs a [strategy](crate::TransactionStrategy).
    pub fn is_custom(self) -> bool {
        matches!(self, Self::CustomExecuteTx | Self::CustomReturnBytes)
    }
}

impl FromStr for AgentMode {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text
            .trim()
            .to_ascii_lowercase()
            .replace(['_', '-'], "")
            .as_str()
        {
            "autonomous" => Ok(Self::Autonomous),
            "returnbytes" => Ok(Self::ReturnBytes),
            "customexecutetx" => Ok(Self::CustomExecuteTx),
            "customreturnbytes" => Ok(Self::CustomReturnBytes),
            _ => Err(Error::config(format!(
                "{} is not a mode; write autonomous or return_bytes",
                quote(text)
            ))),
        }
    }
}

impl fmt::Display for AgentMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Autonomous => "autonomous",
            Self::ReturnBytes => "return_bytes",
            Self::CustomExecuteTx => "custom_execute_tx",
            Self::CustomReturnBytes => "custom_return_bytes",
        })
    }
}

/// The account, mode, network and scratch state of a toolkit, as one call sees them.
#[derive(Clone, Debug)]
pub struct Context {
    pub(crate) setting: Arc<Setting>,
    /// An account that this call names in place of the toolkit's.
    pub(crate) caller: Option<EntityId>,
    pub(crate) dry_run: bool,
    pub(crate) names: Names,
    pub(crate) contracts: Contracts,
    pub(crate) scratch: Arc<Scratch>,
    /// The toolkit that made it. Only that knows its type.
    pub(crate) toolkit: Weak<dyn Any + Send + Sync>,
}

#[derive(Debug)]
pub(crate) struct Setting {
    pub(crate) network: Network,
    pub(crate) mode: AgentMode,
    pub(crate) agent: String,
    pub(crate) account: Option<EntityId>,
    pub(crate) public_key: Option<PublicKey>,
    pub(crate) operator: Option<(EntityId, PublicKey)>,
    pub(crate) state: Scratch,
}

impl Context {
    pub(crate) fn new(
        setting: Arc<Setting>,
        names: Names,
        toolkit: Weak<dyn Any + Send + Sync>,
    ) -> Self {
        Self {
            setting,
            caller: None,
            dry_run: false,
            names,
            contracts: Contracts::default(),
            scratch: Arc::default(),
            toolkit,
        }
    }

    /// The user's account: the default for every parameter that names an owner or sender.
    pub fn account(&self) -> Result<EntityId> {
        let operator = self.setting.operator.map(|(account, _)| account);
        self.caller
            .or(self.setting.account)
            .or(operator)
            .ok_or_else(|| {
                Error::config(
                    "no account is set for this call; the owner must configure an account id",
                )
            })
    }

    /// The account that pays network fees: the operator if the kit signs, and otherwise the user.
    pub fn payer(&self) -> Result<EntityId> {
        match (self.setting.mode, self.setting.operator) {
            (AgentMode::Autonomous, Some((operator, _))) => Ok(operator),
            _ => self.account(),
        }
    }

    /// The number of the account at `address`, which must exist if it is given as an alias.
    pub async fn existing_account(&self, address: Address) -> Result<EntityId> {
        self.mirror()
            .resolve(address)
            .await?
            .ok_or_else(|| not_found("account", address))
    }

    /// [`existing_account`](Self::existing_account), or the user's if there is no `address`.
    pub async fn account_or_default(&self, address: Option<Address>) -> Result<EntityId> {
        match address {
            Some(address) => self.existing_account(address).await,
            None => self.account(),
        }
    }

    /// The token of this name or id. `None` is HBAR.
    #[doc(hidden)]
    pub fn token_or_hbar(&self, text: &str) -> Result<Option<EntityId>> {
        if text.trim().eq_ignore_ascii_case("HBAR") {
            return Ok(None);
        }
        match self.names().resolve(text, crate::Named::Token)? {
            Some(named) => Ok(named.id()),
            None if text.trim().starts_with(|c: char| c.is_ascii_digit()) => {
                self.network().parse_id(text).map(Some)
            }
            None => Err(Error::invalid(format!(
                "{} is not HBAR, a token's id, or a name in the owner's [tokens]",
                quote(text)
            ))),
        }
    }

    /// The user's public key: the signer's, the configured one, or the account's on the mirror node.
    pub async fn default_key(&self) -> Result<PublicKey> {
        if let Some(key) = self.known_key() {
            return Ok(key);
        }
        let account = self.account()?;
        match self.mirror().account_keys(account).await?.as_slice() {
            [key] => Ok(*key),
            _ => Err(Error::invalid(format!(
                "account {account} has no single key to use as the default; give a public key"
            ))),
        }
    }

    /// The payer's public key, if it is known without a look-up.
    pub(crate) fn known_key(&self) -> Option<PublicKey> {
        let setting = &self.setting;
        let account = self.account().ok();
        let configured = setting
            .public_key
            .filter(|_| self.caller.is_none() || self.caller == setting.account);
        let signers = setting.operator.filter(|(operator, _)| {
            setting.mode == AgentMode::Autonomous || Some(*operator) == account
        });
        signers.map(|(_, key)| key).or(configured)
    }

    /// Who signs.
    pub fn mode(&self) -> AgentMode {
        self.setting.mode
    }

    /// The name of the agent that the toolkit serves.
    pub fn agent(&self) -> &str {
        &self.setting.agent
    }

    /// The owner's contacts and tokens, as they were when the call began.
    pub fn names(&self) -> &Names {
        &self.names
    }

    /// The contracts that the owner has described, as they were when the call began.
    #[doc(hidden)]
    pub fn contracts(&self) -> &Contracts {
        &self.contracts
    }

    /// The contact that `account` is, also if that is listed by an EVM address that has been looked up.
    pub(crate) fn contact_of(&self, account: Address) -> Option<&str> {
        let by_alias = || (self.names).of_account(self.mirror().known_alias(account.id()?)?);
        self.names.of_account(account).or_else(by_alias)
    }

    /// [`Names::label`], with the same reach.
    pub(crate) fn label(&self, text: &str) -> String {
        (self.names).label_with(text, |id| self.mirror().known_alias(id))
    }

    /// The network.
    pub fn network(&self) -> &Network {
        &self.setting.network
    }

    /// The network's mirror node.
    pub fn mirror(&self) -> &MirrorClient {
        self.setting.network.mirror()
    }

    /// The time by the network's clock.
    pub fn now(&self) -> Timestamp {
        self.setting.network.clock().now()
    }

    /// Whether the call is a preview, which signs nothing and should be counted by nothing.
    pub fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    /// State that lasts for this call.
    pub fn scratch(&self) -> &Scratch {
        &self.scratch
    }

    /// State that lasts as long as the toolkit. For a count that must hold across processes
    /// and restarts, use a [`Quota`](crate::Quota).
    pub fn state(&self) -> &Scratch {
        &self.setting.state
    }
}
