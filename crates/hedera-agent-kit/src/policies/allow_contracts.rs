//! `allow_contracts`.

use std::fmt::{self, Display};

use async_trait::async_trait;
use hak_core::Declaration;
use hak_core::text::quote;
use hak_core::{
    Address, Context, Effect, EffectKind, Error, Needs, Policy, PostCoreAction, Result, RuleInfo,
    Subject, Verdict,
};
use serde_json::Value;

use super::listed::parse_address;
use super::rule::{Rule, all_of, rule_options, some_of};

/// Functions that may be given by name alone.
const STANDARD_FUNCTIONS: [&str; 11] = [
    "transfer(address,uint256)",
    "transferFrom(address,address,uint256)",
    "safeTransferFrom(address,address,uint256)",
    "safeTransferFrom(address,address,uint256,bytes)",
    "approve(address,uint256)",
    "increaseAllowance(address,uint256)",
    "setApprovalForAll(address,bool)",
    "mint(address,uint256)",
    "safeMint(address)",
    "deployToken(string,string,uint8,uint256)",
    "deployToken(string,string,string)",
];

/// Lets only listed contracts be called, and optionally only some of their functions. Deploying a
/// contract is refused, since its constructor could call any other.
///
/// Every policy then takes ERC-20 and ERC-721 calls to these contracts at their word.
#[derive(Clone, Debug)]
pub struct AllowContractsPolicy {
    pub(super) rule: Rule,
    contracts: Vec<Allowed>,
    /// The functions as they were written, with any names of arguments.
    signatures: Vec<String>,
}

#[derive(Clone, Debug)]
struct Allowed {
    address: Address,
    /// Each as written, with its selector. `None` is every function.
    functions: Option<Vec<(String, [u8; 4])>>,
}

impl AllowContractsPolicy {
    /// Allows every function of these contracts, each an id or an EVM address.
    pub fn new(contracts: impl IntoIterator<Item = impl Display>) -> Result<Self> {
        let allowed = |contract: String| {
            Ok(Allowed {
                address: parse_address(&contract)?,
                functions: None,
            })
        };
        let contracts = contracts
            .into_iter()
            .map(|contract| allowed(contract.to_string()))
            .collect::<Result<_>>()?;
        Ok(Self {
            rule: Rule::new("allow_contracts"),
            contracts,
            signatures: Vec::new(),
        })
    }

    /// Allows only these functions of `contract`. A function is a signature such as
    /// `swap(address,uint256)`, a selector such as `0xa9059cbb`, or the name of an ERC-20 or
    /// ERC-721 function.
    pub fn with_functions(
        mut self,
        contract: impl Display,
        functions: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        let address = parse_address(&contract.to_string())?;
        let mut allowed = Vec::new();
        for function in functions {
            allowed.extend(selectors(function.as_ref().trim())?);
            self.signatures.push(function.as_ref().to_owned());
        }
        self.contracts
            .retain(|listed| listed.address != address || listed.functions.is_some());
        self.contracts.push(Allowed {
            address,
            functions: Some(allowed),
        });
        Ok(self)
    }

    async fn allows(&self, effect: &Effect, cx: &Context) -> Result<bool> {
        let Some(Subject::Contract(Some(called))) = effect.subject else {
            return Ok(false);
        };
        let lists = |address| {
            self.contracts
                .iter()
                .any(|listed| listed.address == address && listed.covers(effect.selector))
        };
        if lists(called)
            || self
                .contracts
                .iter()
                .all(|listed| listed.address.id().is_some())
        {
            return Ok(lists(called));
        }
        let contract = cx
            .mirror()
            .look_up::<Value>(&format!("/api/v1/contracts/{called}"))
            .await?;
        Ok(contract
            .and_then(|contract| contract["evm_address"].as_str()?.parse().ok())
            .is_some_and(lists))
    }
}

rule_options!(AllowContractsPolicy);

fn selectors(function: &str) -> Result<Vec<(String, [u8; 4])>> {
    let signed = |text: &str| {
        Declaration::parse(text)
            .filter(|parsed| parsed.results().is_some())
            .map(|parsed| (parsed.canonical(), parsed.selector()))
    };
    let selectors: Vec<_> = match function.strip_prefix("0x").or(function.strip_prefix("0X")) {
        Some(digits) => {
            let selector = hex::decode(digits)
                .ok()
                .and_then(|bytes| bytes.try_into().ok());
            selector
                .map(|selector| (function.to_ascii_lowercase(), selector))
                .into_iter()
                .collect()
        }
        None if function.contains('(') => signed(function).into_iter().collect(),
        None => STANDARD_FUNCTIONS
            .into_iter()
            .filter(|known| known.split('(').next() == Some(function))
            .filter_map(signed)
            .collect(),
    };
    if selectors.is_empty() {
        let forms = "write its signature, such as \"swap(address,uint256)\", or its selector, such as \"0xa9059cbb\"";
        return Err(Error::config(format!(
            "{} does not identify a function; {forms}",
            quote(function)
        )));
    }
    Ok(selectors)
}

impl Allowed {
    fn covers(&self, selector: Option<[u8; 4]>) -> bool {
        self.functions.as_ref().is_none_or(|functions| {
            functions
                .iter()
                .any(|(_, allowed)| Some(*allowed) == selector)
        })
    }
}

impl Display for Allowed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.functions {
            Some(functions) => write!(
                f,
                "{} (functions: {})",
                self.address,
                all_of(functions.iter().map(|(name, _)| name))
            ),
            None => write!(f, "{}", self.address),
        }
    }
}

#[async_trait]
impl Policy for AllowContractsPolicy {
    fn info(&self) -> RuleInfo {
        self.rule.info(format!(
            "No contract may be deployed, and only these may be called: {}.",
            all_of(&self.contracts)
        ))
    }

    fn needs(&self) -> Needs {
        Needs::default()
            .complete_effects()
            .trusted_contracts(self.contracts.iter().map(|listed| listed.address))
            .known_functions(self.signatures.clone())
    }

    async fn should_block_post_core_action(&self, call: &PostCoreAction<'_>) -> Result<Verdict> {
        for effect in call
            .effects
            .items()
            .iter()
            .filter(|effect| effect.kind == EffectKind::Call || effect.is_opaque())
        {
            if !self.allows(effect, call.context).await? {
                let listed = some_of(self.contracts.iter());
                let deed = call.effects.describe(effect);
                let facts = format!(
                    "This call {deed}. The owner has not listed that among the allowed contract calls"
                );
                let terms = format!(". Only calls to these contracts would pass: {listed}.");
                let actual = match effect.subject {
                    Some(Subject::Contract(Some(contract))) => contract.to_string(),
                    _ => "opaque".to_owned(),
                };
                return Ok(Verdict::Block(
                    self.rule.reason(facts, terms, listed, actual),
                ));
            }
        }
        Ok(Verdict::Allow)
    }
}
